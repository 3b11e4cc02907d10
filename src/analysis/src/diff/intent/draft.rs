//! `--write-expect`: drafts an intent file from the differences, and tries it on them until it passes.

use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;
use samefate_hsa::Kind;

use super::file::GUIDE;
use super::{Becomes, Intent};
use crate::diff::Findings;
use crate::diff::draft::{create, quoted};
use crate::diff::findings::Entry;
use crate::error::Error;
use crate::page::{counted, shell_word};
use crate::yaml::{ANY_PACKET, Document};

const HEADING: &str = "\
# Drafted from the differences that were found. Keep the changes that you meant, and name them.
# Then pass this file to `diff --expect`.
version: 1
";
/// Under `--failures`, one round's differences can hide another's.
const MAX_ROUNDS: usize = 12;

struct Drafted {
    kind: Kind,
    kind_name: &'static str,
    at: Vec<String>,
    packets: Vec<String>,
    is_widened: bool,
    becomes: Option<Becomes>,
}

/// `compare` sets the two sides against an intent. Returns what to tell the user.
pub(in crate::diff) fn write(
    path: &Path,
    compare: impl Fn(&Intent) -> Result<Findings, Error>,
) -> Result<String, Error> {
    let (name, mut changes) = (path.display().to_string(), Vec::new());
    for _ in 0..MAX_ROUNDS {
        let text = text(&changes);
        let intent = Intent::parse(Document { path: name.clone(), text: text.clone(), guide: GUIDE })?;
        let intent = Intent { is_draft: true, ..intent };
        let findings = compare(&intent)?;
        let Some(judgement) = &findings.intent else { break };
        let unproved = judgement.missing.iter().map(|it| &it.change).chain(&judgement.undecided).collect_vec();
        let is_unproved = |name: &String| unproved.iter().any(|it| it.name == *name);
        let weak = changes.iter_mut().zip(&intent.changes).filter(|it| is_unproved(&it.1.name));
        if weak.filter_map(|(change, _): (&mut Drafted, _)| change.becomes.take()).count() > 0 {
            continue;
        }
        if !judgement.unexpected.is_empty() {
            add(
                &mut changes,
                &judgement.unexpected.iter().map(|it| &it.entry).collect_vec(),
                findings.has_several_devices,
            );
        } else if judgement.missing.is_empty() {
            create(path, &text, "use it with --expect, or give --write-expect another name")?;
            let (count, word) = (counted(changes.len(), "change"), shell_word(&name));
            return Ok(format!("the intent is drafted in {name}, with {count}: check it, then use --expect {word}"));
        }
    }
    Err(Error::limit("no draft was found that covers every difference, so none is written")
        .at(name)
        .hint("narrow the comparison with --device or --packets"))
}

fn add(changes: &mut Vec<Drafted>, entries: &[&Entry], is_network: bool) {
    let outlined = entries.iter().filter_map(|entry| Some((entry, entry.outline.as_ref()?)));
    let settled = changes.len();
    // Later fragments mostly come with the changes that cover whole packets.
    let outlined = outlined.min_set_by_key(|it| it.1.is_of_later_fragments);
    let by_port = outlined.iter().map(|(it, outline)| ((&it.device, &it.in_port), *outline)).into_group_map();
    for &(entry, outline) in &outlined {
        let mut beside = by_port.get(&(&entry.device, &entry.in_port)).into_iter().flatten();
        if beside.any(|other| other.holds(outline) && !outline.holds(other)) {
            continue;
        }
        let written = outline.matches.iter().map(|tests| samefate_openflow::format_match(tests));
        let packets = written.map(|text| if text.is_empty() { ANY_PACKET.into() } else { text }).collect_vec();
        let at = match (entry.on_unlisted_ports, is_network) {
            (true, _) => entry.device.clone(),
            (_, true) => format!("{}:{}", entry.device, entry.in_port),
            (_, false) => entry.in_port.clone(),
        };
        let is_dropped = entry.after.iter().all(|fate| fate.outputs.is_empty() && !fate.local && !fate.controller);
        let becomes = match entry.kind {
            Kind::Dropped | Kind::Control if is_dropped => Some(Becomes::Drop),
            Kind::Permitted => Some(Becomes::Forward),
            _ => None,
        };
        let is_alike = |change: &Drafted| change.packets == packets;
        // It is there already, so these packets go against its fate.
        if let Some(earlier) = changes[..settled].iter_mut().find(|it| is_alike(it) && it.at.contains(&at)) {
            earlier.becomes = None;
            continue;
        }
        let agrees = |it: &&mut Drafted| it.kind == entry.kind || becomes.is_some() && it.becomes == becomes;
        match changes[settled..].iter_mut().filter(|it| is_alike(it)).find(agrees) {
            Some(alike) => alike.at.extend((!alike.at.contains(&at)).then_some(at)),
            None => {
                let (kind, kind_name, is_widened) = (entry.kind, entry.kind_name, outline.is_widened);
                changes.push(Drafted { kind, kind_name, at: vec![at], packets, is_widened, becomes });
            }
        }
    }
}

fn text(changes: &[Drafted]) -> String {
    let mut text = format!("{HEADING}changes:{}\n", if changes.is_empty() { " []" } else { "" });
    for (change, number) in changes.iter().zip(1..) {
        _ = writeln!(text, "  - name: change {number}, {}", change.kind_name.replace('-', " "));
        _ = writeln!(text, "    at:{}", one_or_more(&change.at));
        if change.is_widened {
            text += "    # To be short, this also matches some packets that don't differ.\n";
        }
        _ = writeln!(text, "    packets:{}", one_or_more(&change.packets));
        change.becomes.iter().for_each(|becomes| _ = writeln!(text, "    becomes: {}", becomes.words()));
    }
    text
}

fn one_or_more(values: &[String]) -> String {
    match values {
        [only] => format!(" {}", quoted(only)),
        _ => values.iter().map(|value| format!("\n      - {}", quoted(value))).join(""),
    }
}
