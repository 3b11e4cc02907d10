//! The command line, and the flags that all commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use samefate_analysis::options::Options;

use super::commands::Command;
use super::manuals::Manual;
use super::output::Format;

/// Proves that two routers or switches give every packet the same fate, or shows which packets differ.
///
/// A snapshot is a Cisco IOS config, a dump of OpenFlow flows, a folder of such files, or a samefate.yaml.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 equivalent or holds, 1 different or fails, 2 bad input or usage, 3 inconclusive."
)]
pub struct Cli {
    #[command(subcommand)]
    pub task: Task,
    /// How to write the report
    #[arg(long, global = true, value_enum, ignore_case = true, display_order = 99, default_value_t = Format::Text)]
    pub format: Format,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Task {
    #[command(flatten)]
    Answer(Box<Command>),
    #[command(flatten)]
    Manual(Manual),
}

// In `--help`, these follow a command's own flags.
#[derive(Args)]
#[command(next_display_order = 100)]
pub struct Common {
    /// Pick one device out of a network: NAME, or BEFORE=AFTER
    #[arg(long, global = true, value_name = "NAME")]
    device: Option<String>,
    /// Run these IOS commands first, as if they were pasted in. `diff` runs them on AFTER
    #[arg(long, global = true, value_name = "FILE")]
    apply: Option<PathBuf>,
    /// Vouch for the lines that match: they are read as if blank
    #[arg(long = "ignore-line", global = true, value_name = "REGEX")]
    ignore_lines: Vec<String>,
    /// Trust dumps in this old version of OpenFlow, such as 1.0, since the controller speaks no newer one
    #[arg(long, global = true, value_name = "VERSION")]
    assume_openflow: Option<String>,
    /// Stop after this long, and report what it covered
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Stop at this much memory, such as 500M or 2G
    #[arg(long, global = true, value_name = "SIZE", value_parser = bytes)]
    max_memory: Option<u64>,
    /// Don't cap long lists, and have diff list every difference
    #[arg(long, global = true)]
    all: bool,
}

impl Common {
    pub fn options(self) -> Options {
        let Common { device, apply, ignore_lines, assume_openflow, timeout, max_memory, all } = self;
        Options { device, apply, ignore_lines, assume_openflow, timeout, max_memory, all, ..Options::default() }
    }
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.trim().parse()?)?)
}

/// A bare number is in megabytes, as no run fits in a few bytes.
fn bytes(text: &str) -> anyhow::Result<u64> {
    let sizes = parse_size::Config::new().with_binary().with_default_factor(1 << 20);
    Ok(sizes.parse_size(text.trim())?)
}
