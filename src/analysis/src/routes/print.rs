//! Writes route tables a few at a time, as text or JSON.

use std::fmt::Write as _;
use std::io::{self, Write};

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::table::{Exit, Table};
use super::{Doubt, Routes};
use crate::page::{BOLD, DIM, PLAIN, Page, YELLOW, counted, printable};
use crate::report::{Body, SCHEMA};

const TABLES_AT_ONCE: usize = 16;
const MAX_DEVICES_NAMED: usize = 6;

impl Routes {
    fn write_tables(&self, out: &mut dyn Write, between: &str, print: fn(&Table) -> String) -> io::Result<()> {
        let printed =
            self.tables.chunks(TABLES_AT_ONCE).flat_map(|some| some.par_iter().map(print).collect::<Vec<_>>());
        printed.enumerate().try_for_each(|(at, text)| write!(out, "{}{text}", if at > 0 { between } else { "" }))
    }
}

impl Body for Routes {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut page = Page::default();
        let count = counted(self.tables.iter().map(Table::len).sum::<usize>(), "route");
        let state = match self.down.is_empty() {
            true => "every link up".into(),
            false => format!("{} down", self.down.iter().map(|ends| ends.join(" - ")).join(" and ")),
        };
        let routers = counted(self.tables.len(), "router");
        page.line(&[(BOLD, &format!("{count} on {routers}")), (PLAIN, &format!(", with {state}"))]);
        if self.undecided.iter().any(|doubt| !doubt.outside) {
            page.line(&[(YELLOW.bold(), "INCONCLUSIVE"), (PLAIN, ": some routes can't be computed. See the end.")]);
        }
        out.write_all(page.finish().as_bytes())?;
        self.write_tables(out, "", table_as_text)?;

        let mut page = Page::default();
        for (heading, outside) in [("Undecided", false), ("Not listed: routes from outside the snapshot", true)] {
            let doubts = self.undecided.iter().filter(|doubt| doubt.outside == outside);
            page.list(heading, &doubts.map(doubt_as_text).collect_vec(), self.cap);
        }
        page.list("Notes", &self.notes, self.cap);
        out.write_all(page.finish().as_bytes())
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{{\n  \"schema\": {SCHEMA},\n  \"routes\": {{")?;
        self.write_tables(out, ",\n", table_as_json)?;
        let captured = self.tables.iter().filter(|table| table.is_captured).map(|table| &table.device).collect_vec();
        let rest = json!({ "captured": captured, "down": self.down, "undecided": self.undecided, "notes": self.notes });
        write!(out, "\n  }},{}", format!("{rest:#}").trim_start_matches('{'))
    }
}

fn doubt_as_text(doubt: &Doubt) -> String {
    let location = doubt.file.as_ref().zip(doubt.line).map(|(file, line)| format!("{file}:{line}: "));
    let devices = match doubt.devices.len() {
        0 => String::new(),
        1..=MAX_DEVICES_NAMED => format!(" (affects {})", doubt.devices.join(", ")),
        count => format!(" (affects {count} routers)"),
    };
    format!("{}{}{devices}", location.unwrap_or_default(), doubt.why)
}

fn table_as_text(table: &Table) -> String {
    let mut page = Page::default();
    page.line(&[]);
    page.line(&[(BOLD, &table.device), (DIM, if table.is_captured { " (as captured)" } else { "" })]);
    let mut text = page.finish();
    let names = table.interfaces.iter().map(|name| printable(name)).collect_vec();
    for (row, exits) in table.rows() {
        let metric = row.metric.map(|metric| metric.to_string()).unwrap_or_default();
        _ = write!(text, "   {:<18}  {:<9}  {metric:>6}  ", row.prefix.to_string(), row.protocol());
        let way =
            exits.iter().format_with(", ", |exit, print| match (exit.next_hop, &names[exit.interface as usize]) {
                (Some(address), name) => print(&format_args!("via {address} on {name}")),
                (None, name) => print(&format_args!("on {name}")),
            });
        _ = writeln!(text, "{way}{}", if exits.is_empty() { "discard" } else { "" });
    }
    text
}

/// A route to a line. Only names need escaping.
fn table_as_json(table: &Table) -> String {
    let mut text = format!("    {}: {{", json!(table.device));
    let names = table.interfaces.iter().map(|name| json!(name).to_string()).collect_vec();
    for (at, (row, exits)) in table.rows().enumerate() {
        let (comma, metric) = (if at > 0 { "," } else { "" }, json!(row.metric));
        let next_hops = exits.iter().filter_map(|exit| exit.next_hop).dedup();
        let is_first = |(at, exit): &(usize, &Exit)| exits[..*at].iter().all(|it| it.interface != exit.interface);
        let interfaces = exits.iter().enumerate().filter(is_first).map(|(_, exit)| &names[exit.interface as usize]);
        _ = write!(
            text,
            "{comma}\n      \"{}\": {{\"protocol\": \"{}\", \"metric\": {metric}, \"next_hops\": [{}], \"interfaces\": [{}]}}",
            row.prefix,
            row.protocol(),
            next_hops.format_with(", ", |address, print| print(&format_args!("\"{address}\""))),
            interfaces.format(", "),
        );
    }
    text + "\n    }"
}
