//! `--write-expect`: drafts an intent file from the differences, and tries it on them until it passes.

use std::fmt::Write;
use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::syntax::format_match;
use samefate_hsa::{Kind, Outline};

use super::file::{Becomes, GUIDE, Intent};
use super::{addresses, announcements};
use crate::diff::answer::{DiffAnswer, Difference, Undecided, Witness, kind_words};
use crate::diff::draft_file::{create, quoted};
use crate::error::{Code, Error};
use crate::text::{counted, shell_word};
use crate::watch::Watch;
use crate::yaml::{ANY_PACKET, Document};

const HEADING: &str = "\
# Drafted from the differences that were found. Keep the changes that you meant, and name them.
# Then pass this file to `diff --expect`.
version: 1
";
/// Under `--failures`, one round's differences can hide another's.
const MAX_ROUNDS: usize = 16;

struct Drafted {
    /// The kinds of difference that it covers, in words.
    only: Vec<String>,
    at: Vec<String>,
    outline: Outline,
    becomes: Option<Becomes>,
}

/// `compare` sets the two sides against an intent. Returns what to tell the user.
pub(in crate::diff) fn write(
    path: &Path,
    compare: impl Fn(&Intent) -> Result<DiffAnswer, Error>,
    watch: &Watch,
) -> Result<String, Error> {
    let (name, mut changes) = (path.display().to_string(), Vec::<Drafted>::new());
    let mut announced = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let text = text(&changes) + &announcements::draft(&announced);
        let intent = Intent::parse(Document { path: name.clone(), text: text.clone(), guide: GUIDE })?;
        let intent = Intent { is_draft: true, ..intent };
        let DiffAnswer { intent: Some(tried), compared, undecided, announcements, .. } = compare(&intent)? else {
            break;
        };
        announced.extend(tried.unexpected_announcements.iter().filter_map(|&index| announcements.get(index).cloned()));
        // A change whose fate can't be proved is tried again without one.
        let unproved = tried.missing.iter().map(|missing| &missing.change).chain(&tried.undecided).collect_vec();
        let mut is_weakened = false;
        for (drafted, read) in changes.iter_mut().zip(&intent.changes) {
            is_weakened |= unproved.iter().any(|change| change.name == read.name) && drafted.becomes.take().is_some();
        }
        if is_weakened {
            continue;
        }
        if !tried.unexpected.is_empty() {
            add(&mut changes, &tried.unexpected, compared.has_several_devices);
        } else if tried.missing.is_empty() && tried.unexpected_announcements.is_empty() {
            create(
                path,
                &(text + &to_accept(&undecided)),
                "use it with --expect, or give --write-expect another name",
                watch,
            )?;
            let (count, word) = (counted(changes.len() + announced.len(), "change"), shell_word(&name));
            return Ok(format!("the intent is drafted in {name}, with {count}: check it, then use --expect {word}"));
        }
    }
    let error = Error::of(Code::Limit, "no draft was found that covers every difference, so none is written");
    Err(error.at(name).hint("narrow the comparison with --device or --packets"))
}

/// Adds changes that cover the unexpected differences.
fn add(changes: &mut Vec<Drafted>, unexpected: &[Witness], is_network: bool) {
    let outlined = unexpected.iter().filter_map(|Witness { details, .. }| Some((details, details.outline.as_ref()?)));
    // Later fragments mostly come with the changes that cover whole packets.
    let outlined = outlined.min_set_by_key(|(_, outline)| outline.is_of_later_fragments);
    let by_port = outlined.iter().into_group_map_by(|(found, _)| (&found.device, &found.in_port));
    let mut on_ports: IndexMap<(String, &Outline), Vec<&Difference>> = IndexMap::new();
    for &(found @ Difference { device, in_port, on_unlisted_ports, .. }, outline) in &outlined {
        let mut beside = by_port.get(&(device, in_port)).into_iter().flatten();
        if !beside.any(|(other, wider)| other.kind == found.kind && wider.holds(outline) && !outline.holds(wider)) {
            let at = match (on_unlisted_ports, is_network) {
                (true, _) => device.clone(),
                (_, true) => format!("{device}:{in_port}"),
                (_, false) => in_port.clone(),
            };
            on_ports.entry((at, outline)).or_default().push(found);
        }
    }
    let settled = changes.len();
    for ((at, outline), differences) in on_ports {
        let only = differences.iter().map(|found| found.kind).sorted().map(kind_words).dedup().collect_vec();
        let becomes = fate_of(&differences);
        let (earlier, new) = changes.split_at_mut(settled);
        let is_alike = |change: &Drafted| change.outline == *outline && change.only == only;
        if let Some(change) = earlier.iter_mut().find(|change| change.outline == *outline && change.at.contains(&at))
            && only.iter().all(|kind| change.only.contains(kind))
        {
            // An earlier round listed these packets, so they go against the fate that it stated.
            change.becomes = None;
        } else if let Some(change) = new.iter_mut().find(|change| is_alike(change) && change.becomes == becomes) {
            change.at.push(at);
        } else {
            changes.push(Drafted { only, at: vec![at], outline: outline.clone(), becomes });
        }
    }
}

/// The fate to state for packets that differ in these ways.
fn fate_of(differences: &[&Difference]) -> Option<Becomes> {
    let fate = |Difference { kind, session, after, .. }: &&Difference| {
        let is_dropped = after.iter().all(|fate| fate.outputs.is_empty() && !fate.local && !fate.controller);
        match kind {
            // A stated fate is checked on first packets, and this one needs a connection.
            _ if !session.is_empty() => None,
            Kind::Dropped | Kind::Control if is_dropped => Some(Becomes::Drop),
            Kind::Permitted => Some(Becomes::Forward),
            Kind::Elsewhere => {
                let exits = after.iter().flat_map(|fate| &fate.outputs);
                let exit = exits.map(|exit| exit.interface.as_ref().unwrap_or(&exit.port)).all_equal_value().ok()?;
                Some(Becomes::ForwardTo(exit.clone()))
            }
            _ => None,
        }
    };
    // The packets that the device itself gets say nothing about those that it forwards.
    let telling = differences.iter().min_set_by_key(|found| found.kind == Kind::Control && fate(found).is_none());
    let fates = telling.into_iter().map(fate).collect::<Option<Vec<_>>>()?;
    let is_forwarded = |fate: &Becomes| *fate != Becomes::Drop;
    match fates.iter().all_equal_value() {
        Ok(only) => Some(only.clone()),
        Err(_) => fates.iter().all(is_forwarded).then_some(Becomes::Forward),
    }
}

fn text(changes: &[Drafted]) -> String {
    let mut text = format!("{HEADING}changes:{}\n", if changes.is_empty() { " []" } else { "" });
    for (Drafted { only, at, outline, becomes }, number) in changes.iter().zip(1..) {
        _ = writeln!(text, "  - name: change {number}, {}", only.join(" or "));
        _ = writeln!(text, "    at:{}", one_or_more(at));
        if outline.is_widened {
            text += "    # To be short, this also matches some packets that don't differ.\n";
        }
        let matches = outline.matches.iter().map(|tests| format_match(tests));
        let matches = matches.map(|text| if text.is_empty() { ANY_PACKET.into() } else { text }).collect_vec();
        _ = writeln!(text, "    packets:{}", one_or_more(&matches));
        for (key, fields) in addresses::KEYS {
            for (field, ranges) in outline.addresses.iter().filter(|(field, _)| fields.contains(field)) {
                let ranges = ranges.iter().map(|&range| addresses::write(*field, range)).collect_vec();
                _ = writeln!(text, "    {key}:{}", one_or_more(&ranges));
            }
        }
        _ = writeln!(text, "    only: [{}]", only.join(", "));
        if let Some(becomes) = becomes {
            _ = writeln!(text, "    becomes: {}", plain_or_quoted(&becomes.to_string()));
        }
    }
    text
}

/// The entries that would accept the changed lines that stay undecided. The user has to give each a reason.
fn to_accept(undecided: &[Undecided]) -> String {
    let changed = undecided.iter().filter(|doubt| doubt.is_of_a_change);
    let lines = changed.filter_map(|doubt| Some((doubt.device.as_deref(), doubt.line.text.as_deref()?))).unique();
    let entry = |(device, line): (Option<&str>, &str)| {
        let device = device.filter(|name| !name.is_empty()).map(|name| format!("#     device: {}\n", quoted(name)));
        format!("#   - line: {}\n{}#     reason: \"\"\n", quoted(line), device.unwrap_or_default())
    };
    match lines.map(entry).join("") {
        entries if entries.is_empty() => entries,
        entries => format!(
            "# These changed lines can't be decided. Accept those that you can vouch for.\n# accept:\n{entries}"
        ),
    }
}

fn plain_or_quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || " /.-".contains(c));
    if is_plain { text.into() } else { quoted(text) }
}

pub(super) fn one_or_more(values: &[String]) -> String {
    match values {
        [only] => format!(" {}", quoted(only)),
        _ => values.iter().map(|value| format!("\n      - {}", quoted(value))).join(""),
    }
}
