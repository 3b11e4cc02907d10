//! One file for each command: its flags, an example for `--help`, and the call into the library.

mod check;
mod diff;
mod migrate;
mod protocol;
mod reach;
mod rollout;
mod routes;
mod scope;
mod show;
mod trace;

use clap::Subcommand;
use samefate_analysis::error::Error;
use samefate_analysis::options::Options;
use samefate_report::{Rendering, Report};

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

    pub fn answer(self, options: Options, rendering: Rendering) -> Result<Report, Error> {
        match self {
            Command::Diff(command) => command.answer(options, rendering),
            Command::Check(command) => command.answer(options, rendering),
            Command::Trace(command) => command.answer(options, rendering),
            Command::Reach(command) => command.answer(options, rendering),
            Command::Routes(command) => command.answer(options, rendering),
            Command::Show(command) => command.answer(options, rendering),
            Command::Migrate(command) => command.answer(options, rendering),
            Command::Rollout(command) => command.answer(options, rendering),
            Command::Protocol(command) => command.answer(options, rendering),
        }
    }
}
