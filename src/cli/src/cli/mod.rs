//! The command line: its flags, its output and its exit status.

mod arguments;
mod commands;
mod dispatch;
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
    let command = match cli.task {
        Task::Answer(command) => *command,
        Task::Manual(manual) => return manual.write(Cli::command()).map(|()| status::SUCCESS),
    };
    let mut options = cli.common.options();
    let rendering = Rendering { all: options.all, format: cli.format.document() };
    (options.draws, options.started) = (rendering.format == Some(Format::Html), Some(Instant::now()));
    options.is_for_text = matches!(cli.format, output::Format::Text);
    let has_findings = matches!(command, Command::Diff { .. } | Command::Check { .. } | Command::Reach { .. });
    if rendering.format.is_some() && !has_findings {
        anyhow::bail!("--format: only diff, check and reach write this format\n  hint: use text or json");
    }
    if cli.format.drawing().is_some() && !matches!(command, Command::Protocol { .. }) {
        anyhow::bail!("--format: only protocol writes this format\n  hint: use text or json");
    }
    // What `migrate` and `rollout` find on their way doesn't settle their own verdicts.
    let monitor = Arc::new(Monitor::new(has_findings && (options.timeout.is_some() || options.max_memory.is_some())));
    options.watch = Watch::new(monitor.clone());
    signals::end_cleanly(options.watch.clone());
    let limits = Limits::enforce(&options, cli.format, monitor);
    let report = dispatch::answer(command, options, rendering, cli.format.drawing());
    limits.begin_answer();
    let report = report?;
    output::print(&report, cli.format)?;
    Ok(status::of(report.verdict))
}

/// Runs the command that the process was given. It may end the process.
pub fn main() -> ExitCode {
    ExitCode::from(run(Cli::parse()).unwrap_or_else(|error| {
        output::tell(AnsiColor::Red, "error", &format!("{error:#}"));
        if error.downcast_ref().is_some_and(Error::is_limit) { status::INCONCLUSIVE } else { status::BAD_INPUT }
    }))
}
