//! The command line: its flags, its output and its exit status.

mod arguments;
mod commands;
mod limits;
mod manuals;
mod monitor;
mod output;
mod signals;
mod status;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anstyle::AnsiColor;
use clap::{CommandFactory, Parser};
use samefate_analysis::error::Error;
use samefate_analysis::watch::Watch;
use samefate_report::{Format, Rendering};

use self::arguments::{Cli, Task};
use self::commands::Command;
use self::limits::Limits;
use self::monitor::Monitor;

fn run(cli: Cli) -> anyhow::Result<u8> {
    let mut command = match cli.task {
        Task::Answer(command) => command,
        Task::Manual(manual) => return manual.write(Cli::command()).map(|()| status::SUCCESS),
    };
    let mut options = cli.common.options();
    let rendering = Rendering { all: options.all, format: cli.format.document() };
    (options.draws, options.started) = (rendering.format == Some(Format::Html), Some(Instant::now()));
    if rendering.format.is_some() && !command.has_documents() {
        anyhow::bail!("--format: only diff, check and reach write this format\n  hint: use text or json");
    }
    match (&mut *command, cli.format.drawing()) {
        (Command::Protocol(command), drawing) => command.drawing = drawing,
        (_, Some(_)) => anyhow::bail!("--format: only protocol writes this format\n  hint: use text or json"),
        (_, None) => {}
    }
    // What `migrate` and `rollout` find on their way doesn't settle their own verdicts.
    let keeps_findings = matches!(*command, Command::Diff(_) | Command::Reach(_) | Command::Check(_));
    let has_limit = options.timeout.is_some() || options.max_memory.is_some();
    let monitor = Arc::new(Monitor::new(keeps_findings && has_limit));
    options.watch = Watch::new(monitor.clone());
    signals::end_cleanly(options.watch.clone());
    let limits = Limits::enforce(&options, cli.format, monitor);
    let report = command.answer(options, rendering);
    limits.begin_answer();
    let report = report?;
    output::print(&report, cli.format)?;
    Ok(status::of(report.verdict()))
}

/// Runs the command that the process was given. It may end the process.
pub fn main() -> ExitCode {
    ExitCode::from(run(Cli::parse()).unwrap_or_else(|error| {
        output::tell(AnsiColor::Red, "error", &format!("{error:#}"));
        if error.downcast_ref().is_some_and(Error::is_limit) { status::INCONCLUSIVE } else { status::BAD_INPUT }
    }))
}
