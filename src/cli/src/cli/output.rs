//! Writes reports to standard output, and warnings and errors to standard error.

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};

use anstyle::AnsiColor;
use anyhow::Context;
use clap::ValueEnum;

use samefate_analysis::report::Report;

const MAX_WARNINGS: usize = 10;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
    /// For a CI system's list of tests
    Junit,
    /// For annotations on the lines of a config
    Sarif,
    /// One page that needs no network
    Html,
    /// A counterexample of `protocol`, as a sequence chart
    Mermaid,
    /// The states of a small `protocol` model, for Graphviz
    Dot,
}

impl Format {
    /// `None` unless it is one of those of `diff`, `check` and `reach`.
    pub fn document(self) -> Option<samefate_analysis::options::Format> {
        match self {
            Format::Text | Format::Json | Format::Mermaid | Format::Dot => None,
            Format::Markdown => Some(samefate_analysis::options::Format::Markdown),
            Format::Junit => Some(samefate_analysis::options::Format::Junit),
            Format::Sarif => Some(samefate_analysis::options::Format::Sarif),
            Format::Html => Some(samefate_analysis::options::Format::Html),
        }
    }

    pub fn drawing(self) -> Option<samefate_analysis::protocol::Drawing> {
        match self {
            Format::Mermaid => Some(samefate_analysis::protocol::Drawing::Mermaid),
            Format::Dot => Some(samefate_analysis::protocol::Drawing::Dot),
            _ => None,
        }
    }
}

pub fn print(report: &Report, format: Format) -> anyhow::Result<()> {
    // Someone who sends the report elsewhere would not see the warnings in it.
    if !std::io::stdout().is_terminal() {
        report.warnings().iter().take(MAX_WARNINGS).for_each(|warning| tell(AnsiColor::Yellow, "warning", warning));
    }
    let written = match format {
        Format::Text => report.write_ansi(anstream::stdout().lock()),
        Format::Json => {
            let mut out = BufWriter::new(std::io::stdout().lock());
            report.write_json(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush())
        }
        _ => std::io::stdout().lock().write_all(report.document().unwrap_or_default().as_bytes()),
    };
    unless_unread(written).context("can't write the report")
}

/// A reader that stops early, such as `head`, does not change the exit status.
pub fn unless_unread(written: std::io::Result<()>) -> std::io::Result<()> {
    written.or_else(|problem| if problem.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(problem) })
}

pub fn tell(colour: AnsiColor, label: &str, message: &str) {
    let style = colour.on_default().bold();
    _ = writeln!(anstream::stderr(), "{style}{label}{style:#}: {message}");
}
