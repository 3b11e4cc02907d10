//! Gives numbers to the tables that a dump calls by name, as one from a terminal does.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use samefate_hsa::syntax::tokens::{items, unquote};
use samefate_hsa::{Code, Diagnostic};

use crate::sections::Section;
use crate::words::{LAST_TABLE, table_number};

/// Only the number of the first table is known. The others keep the order of the dump, which is theirs on the switch.
#[derive(Clone, Debug, Default)]
pub struct TableNames {
    numbers: BTreeMap<String, u8>,
    /// The tables that the flows show to have no name.
    nameless: BTreeSet<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The flow's own table.
    Own,
    /// The target of `goto_table`, which is always a later table.
    Later,
    Other,
}

/// Where a line gives a table, by its name or its number.
fn mentions(line: &str) -> Vec<(Range<usize>, Role)> {
    let actions = line.find("actions=").unwrap_or(0);
    let after = |marker: &'static str| line.match_indices(marker).map(move |(at, _)| at + marker.len());
    let assigned = after("table=").map(|at| (at, if at < actions { Role::Own } else { Role::Other }));
    let resubmitted = after("resubmit(").filter_map(|at| {
        let comma = at + line[at..].find([',', ')'])?;
        line[comma..].starts_with(',').then_some((comma + 1, Role::Other))
    });
    let starts = assigned.chain(resubmitted).chain(after("goto_table:").map(|at| (at, Role::Later)));
    let span = |(start, role): (usize, Role)| {
        let rest = &line[start..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest.find([',', ' ', '\t', '(', ')']).unwrap_or(rest.len()),
        };
        (length > 0).then_some((start..start + length, role))
    };
    starts.filter_map(span).sorted_by_key(|(range, _)| range.start).collect()
}

fn is_name(text: &str) -> bool {
    let is_one_word = || items(text).is_some_and(|items| matches!(&items[..], [only] if only.value.is_empty()));
    text.starts_with('"') || text.starts_with(|c: char| c.is_alphabetic() || c == '_') && is_one_word()
}

impl TableNames {
    pub fn of(flows: &Section) -> Result<TableNames, Diagnostic> {
        let (mut own, mut targets) = (Vec::new(), Vec::new());
        for line in &flows.lines {
            let mut table = "0";
            for (range, role) in mentions(line.text) {
                match role {
                    Role::Own => table = &line.text[range],
                    _ => targets.push((&line.text[range], role)),
                }
            }
            own.push(table);
        }
        // With statistics, a dump gives each flow's table, and calls one table by one name throughout.
        let is_dump = flows.lines.iter().all(|line| line.text.contains("duration="));
        let empty_tables = if is_dump { &targets[..] } else { &[] }.iter().map(|(table, _)| *table);
        let tables = own.iter().copied().chain(empty_tables).unique_by(|table| unquote(table)).collect_vec();
        if !tables.iter().any(|table| is_name(table)) {
            return Ok(TableNames::default());
        }
        let refusal = |message| Code::Ambiguous.at(flows.place(), message).hint("dump the flows with --no-names");
        let first = first_table(&own, &targets, is_dump).ok_or_else(|| refusal("nothing shows which is table 0"))?;
        let nameless: BTreeSet<u8> = tables.iter().filter_map(|table| table_number(table)).chain([0]).collect();
        let mut free: BTreeSet<u8> = (1..=LAST_TABLE).filter(|table| !nameless.contains(table)).collect();
        let (mut names, mut last) = (TableNames { numbers: BTreeMap::new(), nameless }, 0);
        for table in tables {
            if !is_name(table) {
                last = table_number(table).unwrap_or(last);
                continue;
            }
            if table != first {
                let next = free.range(last..).next().or(free.last());
                last = *next.ok_or_else(|| refusal("this names more tables than a bridge has"))?;
                free.remove(&last);
            }
            names.numbers.insert(unquote(table).to_owned(), if table == first { 0 } else { last });
        }
        Ok(names)
    }

    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    /// The line with a number in place of each name. `None` if it has a number that may be that of a named table.
    pub fn numbered(&self, line: &str) -> Option<String> {
        let (mut text, mut done) = (String::new(), 0);
        for (range, _) in mentions(line) {
            if table_number(&line[range.clone()]).is_some_and(|table| !self.nameless.contains(&table)) {
                return None;
            }
            if range.start >= done
                && let Some(number) = self.numbers.get(unquote(&line[range.clone()]))
            {
                text += &format!("{}{number}", &line[done..range.start]);
                done = range.end;
            }
        }
        Some(text + &line[done..])
    }

    /// What reports call a table.
    pub fn label(&self, table: u8) -> String {
        let name = self.numbers.iter().find(|(_, number)| **number == table);
        name.map_or_else(|| format!("table {table}"), |(name, _)| format!("table {name}"))
    }
}

/// The table in which packets start. `own` has each flow's table.
fn first_table<'a>(own: &[&'a str], targets: &[(&str, Role)], is_dump: bool) -> Option<&'a str> {
    if own.contains(&"0") {
        return Some("0");
    }
    let called: BTreeSet<&str> = targets.iter().map(|(table, _)| *table).collect();
    let uncalled = own.iter().copied().unique().filter(|table| !called.contains(table)).collect_vec();
    // A switch lists its tables in order, but a dump that is sorted by priority can look as if it did.
    let is_in_table_order = is_dump && own.iter().dedup().all_unique();
    let leading = own.first().copied().filter(|table| is_in_table_order && !targets.contains(&(table, Role::Later)));
    let first = match (leading, &uncalled[..]) {
        (Some(leading), _) if uncalled.is_empty() || uncalled.contains(&leading) => leading,
        (None, [only]) => only,
        _ => return None,
    };
    is_name(first).then_some(first)
}
