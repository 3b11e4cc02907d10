//! Adds up what the comparisons found and what no comparison covers, and gives the verdict.

use itertools::Itertools;

use super::answer::{Compared, DiffAnswer, LinkStates, Undecided};
use super::oddness::oddness;
use super::outcome::Outcome;
use super::pairing::DevicePair;
use super::question::Question;
use super::unread::Unread;
use super::{inert, intent};
use crate::device::NamedDevice;
use crate::error::Error;
use crate::notes;
use crate::options::{Options, word_names};
use crate::text::counted;
use crate::verdict::Verdict;

const CONNECTION_SCOPE: &str = ", in any session of one connection; timeouts, sequence numbers, helpers and clashes \
    between connections are outside the proof";

/// `equivalent` needs a proof for every pair of devices, which covers their modelled and opaque
/// lines, and an account of every other file. That nothing was listed against it is not enough.
pub(super) fn conclude(
    pairs: &[DevicePair],
    Question { snapshots, coverage, intent, sources, options, .. }: Question,
    outcome: Outcome,
    unread: Unread,
) -> Result<DiffAnswer, Error> {
    let outcome = outcome.with_doubts(unread.undecided);
    let is_proved = outcome.is_proved();
    let limits = if outcome.tracks_connections { CONNECTION_SCOPE } else { "" };
    let Outcome { ports, mut differences, mut undecided, evidence, link_states, overview, proved_ignoring, .. } =
        outcome;
    let mut announcements = outcome.announcements;
    announcements.sort_by_key(|change| (change.failed.down.len(), change.kind));
    differences.sort_by_cached_key(|found| {
        let rank = (found.folded.is_some(), found.relevance, found.supposition > 0, found.kind);
        (rank, found.ignorable_as.is_some(), oddness(found), found.session.len())
    });
    let verdict = match (differences.is_empty() && announcements.is_empty(), is_proved && undecided.is_empty()) {
        (false, _) => Verdict::Different,
        (true, true) => Verdict::Equivalent,
        (true, false) => Verdict::Inconclusive,
    };
    if verdict == Verdict::Inconclusive && undecided.is_empty() {
        undecided.push(Undecided { why: "the comparison ended without a proof".into(), ..Undecided::default() });
    }
    let devices = pairs.iter().flat_map(|pair| pair.devices).flatten().collect_vec();
    let found = (&differences[..], &mut announcements[..]);
    let judge = |intent| intent::judge(intent, evidence, found, &mut undecided, &devices, options.end_to_end);
    let intent = intent.map(judge).transpose()?;

    let set_aside = if options.is_of_named_lists() { vec![] } else { inert::set_aside(pairs, sources) };
    let warnings = notes::fold(outcome.warnings, options);
    let mut notes =
        [warnings.clone(), notes::fold(outcome.notes, options), notes::unchanged(&outcome.unchanged, options)].concat();
    notes.extend(unread.notes.into_iter().chain(inert::notes(&set_aside, options)));
    if !options.ignore_lines.is_empty() {
        notes.push(format!("--ignore-line took out {}", counted(sources.vouched, "line")));
    }
    let named = |device: &NamedDevice| (device.name.clone(), device.vendor());
    Ok(DiffAnswer {
        verdict,
        ignored: word_names(&coverage.ignored),
        scope: options.scope(coverage) + &network_scope(link_states.as_deref(), options) + limits,
        end_to_end: options.end_to_end,
        link_states,
        overview,
        ports,
        differences,
        announcements,
        undecided,
        set_aside,
        equivalent_ignoring: word_names(&proved_ignoring.unwrap_or_default()),
        intent,
        notes: notes.into_iter().unique().collect(),
        warnings,
        compared: Compared {
            paths: snapshots.map(|snapshot| snapshot.path.clone()),
            devices: [0, 1].map(|side| pairs.iter().filter_map(|pair| pair.devices[side]).map(named).collect()),
            has_several_devices: pairs.len() > 1 || options.end_to_end,
            applied: options.apply.as_ref().map(|path| path.display().to_string()),
            acl: options.acl.clone(),
            device: options.device.clone(),
            policies: options.named_policies().map(|(kind, names)| (kind, names.into())),
            home: snapshots[1].home(),
            first_after: sources.id(1, 0),
        },
        examples: vec![],
        drawing: None,
    })
}

fn network_scope(link_states: Option<&LinkStates>, options: &Options) -> String {
    let mut scope = String::from(if options.end_to_end { ", between edge ports" } else { "" });
    if !options.down.is_empty() {
        scope += &format!(", with {} down", options.down.join(", "));
    }
    if let Some(LinkStates { links, failures, states, .. }) = link_states {
        scope += &format!(", with up to {failures} of {} failed (link states: {states})", counted(*links, "link"));
    }
    scope
}
