//! Shell completions and man pages, made from the same definitions as `--help`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use clap::{Command, Subcommand};
use clap_complete::Shell;

use super::output::unless_unread;

#[derive(Subcommand)]
pub enum Manual {
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Examples:\n  samefate completions bash > samefate.bash")]
    Completions {
        /// The shell that will read the script
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Write the man pages, one for each command
    #[command(after_help = "Examples:\n  samefate man ~/.local/share/man/man1")]
    Man {
        /// Where to put them. It is created if need be
        folder: PathBuf,
    },
}

impl Manual {
    pub fn write(self, mut definition: Command) -> anyhow::Result<()> {
        match self {
            Manual::Completions { shell } => {
                // The generator panics if a write fails, and one to memory can't.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut definition, "samefate", &mut script);
                unless_unread(std::io::stdout().write_all(&script)).context("can't write the script")
            }
            Manual::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(definition, &folder))
                .with_context(|| format!("can't write the man pages to {}", folder.display())),
        }
    }
}
