//! Writes reports to standard output, and warnings and errors to standard error.

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};

use anstyle::AnsiColor;
use anyhow::Context;
use clap::ValueEnum;
use samefate_analysis::protocol::Drawing;
use samefate_report::{Format as Document, Report};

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
    /// Returns `None` unless this is a format that only `diff`, `check` and `reach` write.
    pub fn document(self) -> Option<Document> {
        match self {
            Format::Text | Format::Json | Format::Mermaid | Format::Dot => None,
            Format::Markdown => Some(Document::Markdown),
            Format::Junit => Some(Document::Junit),
            Format::Sarif => Some(Document::Sarif),
            Format::Html => Some(Document::Html),
        }
    }

    pub fn drawing(self) -> Option<Drawing> {
        match self {
            Format::Mermaid => Some(Drawing::Mermaid),
            Format::Dot => Some(Drawing::Dot),
            _ => None,
        }
    }
}

pub fn print(report: &Report, format: Format) -> anyhow::Result<()> {
    // Someone who sends the report elsewhere would not see the warnings in it.
    if !std::io::stdout().is_terminal() {
        report.warnings.iter().take(MAX_WARNINGS).for_each(|warning| tell(AnsiColor::Yellow, "warning", warning));
    }
    let written = match format {
        Format::Text => report.body.write_text(&mut anstream::stdout().lock()),
        Format::Json => {
            let mut out = BufWriter::new(std::io::stdout().lock());
            report.body.write_json(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush())
        }
        _ => std::io::stdout().lock().write_all(report.document.as_deref().unwrap_or_default().as_bytes()),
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
