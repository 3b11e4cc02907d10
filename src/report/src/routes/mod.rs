//! The report of `routes`. Its tables are written a few at a time, since they may hold millions of rows.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_analysis::routes::{RouteDoubt, RouteTable, RoutesAnswer};
use samefate_analysis::text::{counted, printable};
use serde_json::json;

use crate::Rendering;
use crate::page::{BOLD, DIM, PLAIN, Page, YELLOW};
use crate::report::{Body, Report, SCHEMA};

const TABLES_AT_ONCE: usize = 16;
const MAX_DEVICES_NAMED: usize = 6;
const MAX_LISTED: usize = 12;

pub fn report(answer: RoutesAnswer, rendering: Rendering) -> Report {
    let (verdict, warnings, max_listed) = (answer.verdict, answer.warnings.clone(), rendering.cap(MAX_LISTED));
    Report { verdict, body: Arc::new(RoutesBody { answer, max_listed }), warnings, document: None }
}

struct RoutesBody {
    answer: RoutesAnswer,
    max_listed: usize,
}

impl RoutesBody {
    fn write_tables(&self, out: &mut dyn Write, between: &str, print: fn(&RouteTable) -> String) -> io::Result<()> {
        let batches = self.answer.routes.chunks(TABLES_AT_ONCE);
        let printed = batches.flat_map(|batch| batch.par_iter().map(print).collect::<Vec<_>>());
        printed.enumerate().try_for_each(|(at, text)| write!(out, "{}{text}", if at > 0 { between } else { "" }))
    }
}

impl Body for RoutesBody {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let RoutesAnswer { verdict, routes, down, undecided, notes, .. } = &self.answer;
        let mut page = Page::default();
        let routers = counted(routes.len(), "router");
        let count = counted(routes.iter().map(RouteTable::route_count).sum::<usize>(), "route");
        let state = match down.is_empty() {
            true => "every link up".into(),
            false => format!("{} down", down.iter().map(|ends| ends.join(" - ")).join(" and ")),
        };
        page.line(&[(BOLD, &format!("{count} on {routers}")), (PLAIN, &format!(", with {state}"))]);
        if verdict.is_some() {
            page.line(&[(YELLOW.bold(), "INCONCLUSIVE"), (PLAIN, ": some routes can't be computed. See the end.")]);
        }
        out.write_all(page.finish().as_bytes())?;
        self.write_tables(out, "", table_as_text)?;

        let mut page = Page::default();
        for (heading, outside) in [("Undecided", false), ("Not listed: routes from outside the snapshot", true)] {
            let doubts = undecided.iter().filter(|doubt| doubt.outside == outside);
            page.list(heading, &doubts.map(doubt_as_text).collect_vec(), self.max_listed);
        }
        page.list("Notes", notes, self.max_listed);
        out.write_all(page.finish().as_bytes())
    }

    /// This is the value that the answer serializes to, but with each route on one line.
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{{\n  \"schema\": {SCHEMA},\n  \"routes\": {{")?;
        self.write_tables(out, ",\n", table_as_json)?;
        let RoutesAnswer { captured, down, undecided, notes, .. } = &self.answer;
        let rest = json!({ "captured": captured, "down": down, "undecided": undecided, "notes": notes });
        write!(out, "\n  }},{}", format!("{rest:#}").trim_start_matches('{'))
    }
}

fn doubt_as_text(doubt: &RouteDoubt) -> String {
    let location = doubt.line.location().map(|location| location + ": ");
    let devices = match doubt.devices.len() {
        0 => String::new(),
        1..=MAX_DEVICES_NAMED => format!(" (affects {})", doubt.devices.join(", ")),
        count => format!(" (affects {count} routers)"),
    };
    format!("{}{}{devices}", location.unwrap_or_default(), doubt.why)
}

fn table_as_text(table: &RouteTable) -> String {
    let mut page = Page::default();
    page.line(&[]);
    page.line(&[(BOLD, &table.device), (DIM, if table.is_captured { " (as captured)" } else { "" })]);
    let mut text = page.finish();
    let names = table.interfaces.iter().map(|name| printable(name)).collect_vec();
    for route in table.routes() {
        let metric = route.metric.map(|metric| metric.to_string()).unwrap_or_default();
        _ = write!(text, "   {:<18}  {:<9}  {metric:>6}  ", route.prefix.to_string(), route.protocol);
        let exits = route.exits.iter().format_with(", ", |exit, print| {
            match (exit.next_hop, &names[exit.interface as usize]) {
                (Some(address), name) => print(&format_args!("via {address} on {name}")),
                (None, name) => print(&format_args!("on {name}")),
            }
        });
        _ = writeln!(text, "{exits}{}", if route.exits.is_empty() { "discard" } else { "" });
    }
    text
}

/// Only the names need escaping, and each is escaped once.
fn table_as_json(table: &RouteTable) -> String {
    let mut text = format!("    {}: {{", json!(table.device));
    let names = table.interfaces.iter().map(|name| json!(name).to_string()).collect_vec();
    for (at, route) in table.routes().enumerate() {
        let (comma, metric) = (if at > 0 { "," } else { "" }, json!(route.metric));
        _ = write!(
            text,
            "{comma}\n      \"{}\": {{\"protocol\": \"{}\", \"metric\": {metric}, \"next_hops\": [{}], \"interfaces\": [{}]}}",
            route.prefix,
            route.protocol,
            route.next_hops().format_with(", ", |address, print| print(&format_args!("\"{address}\""))),
            route.interfaces().map(|index| &names[index]).format(", "),
        );
    }
    text + "\n    }"
}

#[cfg(test)]
mod tests {
    use samefate_analysis::options::Options;
    use samefate_analysis::snapshot::Snapshot;
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_streamed_json_is_the_value_that_the_answer_serializes_to() -> Result<(), Box<dyn std::error::Error>> {
        let mut config = tempfile::NamedTempFile::with_suffix(".cfg")?;
        let routes = "ip route 10.9.0.0 255.255.0.0 10.0.0.2\nip route 10.9.0.0 255.255.0.0 10.0.0.3";
        writeln!(config, "hostname r1\ninterface Ethernet0\n ip address 10.0.0.1 255.255.255.0\n{routes}\nend")?;
        let answer = samefate_analysis::routes::routes(&Snapshot::open(config.path())?, &Options::default())?;
        let mut expected = serde_json::to_value(&answer)?;
        let route = &expected["routes"]["r1"]["10.9.0.0/16"];
        assert_eq!(route["next_hops"], json!(["10.0.0.2", "10.0.0.3"]));
        assert_eq!(route["interfaces"], json!(["Ethernet0"]));

        expected["schema"] = SCHEMA.into();
        let streamed = report(answer, Rendering { all: false, format: None }).to_json();
        assert_eq!(serde_json::from_str::<Value>(&streamed)?, expected);
        Ok(())
    }
}
