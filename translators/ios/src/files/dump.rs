//! `show tech-support`, which prints the config among dozens of sections of counters, timers and logs.

use crate::capture::Line;
use crate::tables::{CONFIGS, Command, Table};
use crate::words::{after, is_just, starts_with_any};

/// What heads each section, on either side of its title.
const RULE: &str = "------------------";

/// Passes over the sections that hold neither the config nor a whole table that we read.
#[derive(Default)]
pub(super) struct Dump {
    is_open: bool,
    skips: bool,
}

impl Dump {
    /// Whether a line is to be passed over. It must see every line.
    pub fn skips(&mut self, line: &Line, has_config: bool) -> bool {
        if line.device.is_some() {
            self.is_open = line.is_exec && after(&line.text, "sh[ow] tech[-support]").is_some();
            self.skips = self.is_open;
            return false;
        }
        if line.is_ruled && line.is_exec {
            self.is_open = true;
            self.skips = !is_wanted(&line.text, has_config);
            return false;
        }
        self.skips |= self.is_open && line.is_ruled;
        self.skips
    }

    /// Whether the output of the last command is passed over.
    pub fn is_skipping(&self) -> bool {
        self.skips
    }
}

/// Whether a row is a title between the rules that `show tech-support` prints.
pub fn is_ruled(row: &str) -> bool {
    let title = row.strip_prefix(RULE).and_then(|rest| rest.strip_suffix(RULE));
    title.is_some_and(|title| {
        title.starts_with(' ') && title.ends_with(' ') && title.trim().starts_with(char::is_alphabetic)
    })
}

fn is_wanted(command: &str, has_config: bool) -> bool {
    let Some(rest) = after(command, "sh[ow]") else { return false };
    if starts_with_any(rest, CONFIGS) {
        return !has_config || after(rest, "star[tup-config]").is_none();
    }
    match Command::read(command) {
        Some(Command { table: Some(Table::Links), .. }) => is_just(rest, "int[erfaces]"),
        Some(Command { table: Some(table), is_filtered, .. }) => table != Table::Harmless && !is_filtered,
        _ => false,
    }
}
