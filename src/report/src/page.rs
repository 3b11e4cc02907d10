//! Builds a text report, in which text from users' files can only ever be text.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use samefate_analysis::text::{counted, printable};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Pairs the first value with the label, and the rest with an empty one.
pub fn labelled<T>(label: &str, values: impl IntoIterator<Item = T>) -> impl Iterator<Item = (&str, T)> {
    [label].into_iter().chain(std::iter::repeat("")).zip(values)
}

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, pieces: &[(Style, &str)]) {
        for (style, text) in pieces {
            _ = write!(self.0, "{style}{}{style:#}", printable(text));
        }
        self.0.push('\n');
    }

    /// An indented line with a label in the margin.
    pub fn item(&mut self, label: &str, pieces: &[(Style, &str)]) {
        self.line(&[&[(DIM, format!("   {label:<8} ").as_str())], pieces].concat());
    }

    /// Plain items, with the label on the first only.
    pub fn items<S: AsRef<str>>(&mut self, label: &str, lines: impl IntoIterator<Item = S>) {
        labelled(label, lines).for_each(|(label, line)| self.item(label, &[(PLAIN, line.as_ref())]));
    }

    pub fn heading(&mut self, style: Style, text: &str) {
        self.line(&[]);
        self.line(&[(style.bold(), text)]);
    }

    /// A heading over the first `limit` lines, if there are any.
    pub fn list(&mut self, heading: &str, lines: &[String], limit: usize) {
        if !lines.is_empty() {
            self.heading(PLAIN, heading);
        }
        self.capped(lines, limit, "more line", |page, line| page.line(&[(PLAIN, " - "), (PLAIN, line)]));
    }

    /// Writes the first `limit` entries, and counts the rest with `noun`.
    pub fn capped<T>(&mut self, entries: &[T], limit: usize, noun: &str, mut write: impl FnMut(&mut Page, &T)) {
        entries.iter().take(limit).for_each(|entry| write(self, entry));
        self.more(entries.len().saturating_sub(limit), noun);
    }

    pub fn more(&mut self, hidden: usize, noun: &str) {
        if hidden > 0 {
            self.line(&[(DIM, &format!("   ... and {} (--all shows them)", counted(hidden, noun)))]);
        }
    }

    /// The lines to paste into `samefate.yaml` for these BGP neighbours.
    pub fn peers_to_state(&mut self, addresses: &[String]) {
        if !addresses.is_empty() {
            self.heading(
                PLAIN,
                "For an answer, say in samefate.yaml what the BGP peers outside announce. For example:",
            );
            self.line(&[(PLAIN, "peers:")]);
        }
        for address in addresses {
            self.line(&[(PLAIN, "  - address: "), (PLAIN, address)]);
            self.line(&[(PLAIN, "    announces: [0.0.0.0/0]")]);
        }
    }

    /// The number of its lines.
    pub fn len(&self) -> usize {
        self.0.lines().count()
    }

    pub fn append(&mut self, other: Page) {
        self.0 += &other.0;
    }

    pub fn finish(self) -> String {
        self.0
    }
}
