//! One file for each command: its flags, an example for `--help`, and the call into the library.

mod check;
mod diff;
mod migrate;
mod protocol;
mod reach;
mod rollout;
mod routes;
pub mod scope;
mod show;
mod trace;

use clap::Subcommand;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_report::Report;

#[derive(Subcommand)]
pub enum Command {
    Diff(diff::Diff),
    Check(check::Check),
    Trace(trace::Trace),
    Reach(reach::Reach),
    Routes(routes::Routes),
    Show(show::Show),
    Migrate(migrate::Migrate),
    Rollout(rollout::Rollout),
    Protocol(protocol::Protocol),
}

impl Command {
    /// Whether the command has formats besides text and JSON.
    pub fn has_documents(&self) -> bool {
        matches!(self, Command::Diff(_) | Command::Check(_) | Command::Reach(_))
    }

    pub fn answer(self, options: Options) -> Result<Report, Error> {
        match self {
            Command::Diff(command) => command.answer(options),
            Command::Check(command) => command.answer(options),
            Command::Trace(command) => command.answer(options),
            Command::Reach(command) => command.answer(options),
            Command::Routes(command) => command.answer(options),
            Command::Show(command) => command.answer(options),
            Command::Migrate(command) => command.answer(options),
            Command::Rollout(command) => command.answer(options),
            Command::Protocol(command) => command.answer(options),
        }
    }
}

// TRANSITION: `Options` loses its `format`, and each command is then given the `Rendering`.
#[allow(dead_code)]
fn rendering(options: &Options) -> samefate_report::Rendering {
    samefate_report::Rendering { all: options.all, format: options.format }
}
