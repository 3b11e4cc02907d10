//! Replays the lines that define a route map.

use nom::combinator::opt;
use nom::multi::many0;
use samefate_device::features::route_map::{Clause, Exits, RouteMap};
use samefate_device::interface_name::InterfaceName;
use samefate_device::opaque::Definition;
use samefate_syntax::Statement;

use crate::acl::marking::marking;
use crate::catalogue;
use crate::interface_name::read_name;
use crate::opaque::defining;
use crate::words::{address, after, named, number, whole, word};

const FIRST_SEQUENCE: u16 = 10;

/// A map that is not defined has no clauses. Returns `None` if we can't tell which clause a line is for.
pub fn read(definition: Option<&Definition>) -> Option<RouteMap> {
    let mut map = RouteMap::default();
    let mut open = None;
    let lines = definition.into_iter().flat_map(|definition| &definition.lines);
    for (line, statement) in lines.zip(defining(definition)) {
        if let Some(header) = statement.after("route-m[ap]") {
            open = run_header(&mut map, header)?;
        } else if is_header(line) {
            open = None;
        } else if let Some(clause) = open.and_then(|sequence| map.clauses.get_mut(&sequence))
            && run_term(clause, statement).is_none()
        {
            clause.other_terms.push((line.clone(), statement.place));
        }
    }
    Some(map)
}

/// A policy list is a clause without a number. Returns `None` if these lines of a definition don't leave exactly one.
pub fn read_policy_list<'a>(lines: impl Iterator<Item = Statement<'a>>) -> Option<Clause> {
    let (mut list, mut is_open) = (None::<Clause>, false);
    for line in lines {
        if let Some(header) = line.after("ip policy-list") {
            is_open = !header.is_negated;
            if header.is_negated {
                list = None;
                continue;
            }
            let (_, permits) = whole(header.text, (word, named(&[("p[ermit]", true), ("d[eny]", false)])))?;
            list.get_or_insert_with(|| Clause::new(line.place)).permits = permits;
        } else if is_header(line.text) {
            is_open = false;
        } else if let Some(clause) = list.as_mut().filter(|_| is_open)
            && run_term(clause, line).is_none()
        {
            let no = if line.is_negated { "no " } else { "" };
            clause.other_terms.push((format!("{no}{}", line.text), line.place));
        }
    }
    list
}

/// Returns the sequence number of the clause that the header opens, if any. The outer `None` means that we can't tell.
fn run_header(map: &mut RouteMap, line: Statement) -> Option<Option<u16>> {
    let verdict = opt(named(&[("p[ermit]", true), ("d[eny]", false)]));
    let (_, permits, sequence) = whole(line.text, (word, verdict, opt(number::<u16>)))?;
    match (line.is_negated, permits, sequence) {
        (true, _, Some(sequence)) => drop(map.clauses.remove(&sequence)),
        (true, None, None) => map.clauses.clear(),
        (true, Some(_), None) => return None,
        // Releases differ on which clause this opens.
        (false, _, None) if map.clauses.keys().any(|&sequence| sequence != FIRST_SEQUENCE) => return None,
        (false, ..) => {
            let sequence = sequence.unwrap_or(FIRST_SEQUENCE);
            let clause = map.clauses.entry(sequence).or_insert_with(|| Clause::new(line.place));
            if permits.is_none() && !clause.permits {
                return None;
            }
            clause.permits = permits.unwrap_or(true);
            return Some(Some(sequence));
        }
    }
    Some(None)
}

/// Things of several kinds can share a name, and with it a [`Definition`].
fn is_header(line: &str) -> bool {
    matches!(catalogue::global(line), Some((catalogue::Treatment::Defines, _)))
}

/// Whether a clause holds nothing but `match ip address` and `match interface`.
pub(super) fn only_matches(clause: &Clause) -> bool {
    let steers = |exits: &Exits| !exits.next_hops.is_empty() || !exits.interfaces.is_empty();
    let sets_exit = steers(&clause.exits) || steers(&clause.default_exits);
    clause.other_terms.is_empty() && clause.marking.is_none() && !sets_exit
}

/// Returns `None` if the line is not one that we model.
fn run_term(clause: &mut Clause, line: Statement) -> Option<()> {
    let Statement { is_negated: negated, place, .. } = line;
    if let Some(rest) = after(line.text, "mat[ch] ip add[ress]") {
        let lists = rest.split_whitespace().map(str::to_owned).collect();
        let is_prefix_list = after(rest, "prefix[-list]").is_some();
        clause.list_places.extend((!is_prefix_list).then_some(place));
        return (!is_prefix_list).then(|| edit(&mut clause.lists, lists, negated, String::clone))?;
    }
    if let Some(rest) = after(line.text, "mat[ch] int[erface]") {
        return edit(&mut clause.interfaces, interfaces(rest)?, negated, InterfaceName::clone);
    }
    let rest = after(line.text, "set")?;
    for (exits, next_hop, interface) in [
        (&mut clause.exits, "ip next[-hop]", "int[erface]"),
        (&mut clause.default_exits, "ip def[ault] next[-hop]", "def[ault] int[erface]"),
    ] {
        if let Some(rest) = after(rest, next_hop) {
            let given = whole(rest, many0(address))?.into_iter().map(|hop| (hop, place)).collect();
            return edit(&mut exits.next_hops, given, negated, |&(hop, _)| hop);
        }
        if let Some(rest) = after(rest, interface) {
            let given = interfaces(rest)?.into_iter().map(|name| (name, place)).collect();
            return edit(&mut exits.interfaces, given, negated, |(name, _)| name.clone());
        }
    }
    let given = whole(rest, marking).filter(|new| clause.marking.is_none_or(|(old, _)| old.mask == new.mask))?;
    clause.marking = line.stating((given, place));
    Some(())
}

fn interfaces(text: &str) -> Option<Vec<InterfaceName>> {
    let name = |typed| Some(read_name(typed)).filter(InterfaceName::is_standard);
    text.split_whitespace().map(name).collect()
}

/// A line adds to a term's values. Its `no` form removes those that it names, or else all.
fn edit<T, K: PartialEq>(values: &mut Vec<T>, given: Vec<T>, negated: bool, key: impl Fn(&T) -> K) -> Option<()> {
    match (negated, given.is_empty()) {
        (false, true) => return None,
        (false, false) => values.extend(given),
        (true, true) => values.clear(),
        (true, false) => values.retain(|value| given.iter().all(|removed| key(removed) != key(value))),
    }
    Some(())
}
