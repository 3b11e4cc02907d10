//! Compares in every state of the links, and keeps each finding with the fewest failures that show it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, Once, OnceLock, PoisonError};

use itertools::Itertools;
use samefate_hsa::Kind;
use samefate_network::states::{self, Cube, SearchBounds, count};
use samefate_network::topology::LinkId;

use super::links::PairedLinks;
use super::networks::{Networks, States, UsedLinks};
use super::{providers, ties};
use crate::diff::answer::{Difference, LinkStates, Undecided};
use crate::diff::comparison::counterexample;
use crate::diff::intent::Evidence;
use crate::diff::outcome::Outcome;
use crate::diff::overview;
use crate::diff::question::Question;
use crate::error::Error;
use crate::text::counted;

/// Compares the sides in one state, and adds the links that its answer rests on.
type Compare<'a> = dyn Fn(&States, &mut UsedLinks) -> Result<Outcome, Error> + Sync + 'a;

/// What makes a finding the same one, in whichever state it shows.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Finding {
    Difference { device: String, port: String, kind: Kind, cause: String, expected_by: Option<String> },
    Doubt { device: Option<String>, why: String, file: Option<String>, line: Option<u32> },
}

impl Finding {
    fn difference(Difference { device, in_port, kind, cause, expected_by, .. }: &Difference) -> Finding {
        let (device, port, cause) = (device.clone(), in_port.clone(), cause.clone());
        Finding::Difference { device, port, kind: *kind, cause, expected_by: expected_by.clone() }
    }

    fn doubt(Undecided { device, why, line, .. }: &Undecided) -> Finding {
        Finding::Doubt { device: device.clone(), why: why.clone(), file: line.file.clone(), line: line.line }
    }
}

/// The sets of failed links that show each finding. All smaller sets are done before a larger one starts.
#[derive(Default)]
struct Shown(Mutex<HashMap<Finding, Vec<Vec<LinkId>>>>);

impl Shown {
    /// Records these failures, unless a smaller set of them shows the finding too. Returns whether it did.
    fn add_if_minimal(&self, finding: Finding, failed: &[LinkId]) -> bool {
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let sets = shown.entry(finding).or_default();
        let is_new = !sets.iter().any(|set| set.len() < failed.len() && set.iter().all(|link| failed.contains(link)));
        sets.extend(is_new.then(|| failed.to_vec()));
        is_new
    }
}

/// Hosts' traffic is followed beside the rest of the search, from the first difference on.
pub(super) fn search(networks: &Networks, links: &PairedLinks, compare: &Compare) -> Result<Outcome, Error> {
    let (traffic, start) = (OnceLock::new(), Once::new());
    let follow = || _ = traffic.set(overview::follow(networks, [0, 1].map(|side| links.down(side, &[]))));
    let mut all = rayon::in_place_scope(|scope| {
        search_states(networks, links, &|states, used| {
            let outcome = compare(states, used)?;
            if overview::is_wanted(networks) && !outcome.differences.is_empty() {
                start.call_once(|| scope.spawn(|_| follow()));
            }
            Ok(outcome)
        })
    })?;
    overview::add_traffic(&mut all, networks, traffic.into_inner().flatten());
    Ok(all)
}

fn search_states(networks: &Networks, links: &PairedLinks, compare: &Compare) -> Result<Outcome, Error> {
    let Question { options, budget, .. } = networks.question;
    let can_fail = links.can_fail();
    let failures = options.failures(can_fail.len())?;
    let (shown, search) = (Shown::default(), options.watch.search());
    let solve = |_: &mut (), failed: &[LinkId]| {
        let mut states =
            [0, 1].map(|side| networks.sides[side].state(links.down(side, failed), failed.len() < failures));
        if let Some(edited) = &networks.edited {
            states.iter_mut().for_each(|state| state.routes.focus_on(edited));
        }
        let mut used = UsedLinks::default();
        let is_described = failed.is_empty() && overview::is_wanted(networks);
        let overview = is_described.then(|| {
            ties::break_as_usual(networks, &mut states);
            Box::new(overview::describe(networks, states.each_ref()))
        });
        let in_each_tie =
            |states: &mut States| ties::compare_each(networks, states, |states| compare(states, &mut used));
        let outcome = match providers::compare_each(networks, &mut states, in_each_tie) {
            Ok(outcome) => new_findings(networks, Outcome { overview, ..outcome }, links, failed, &shown),
            Err(error) => return (Err(error), vec![]),
        };
        let mut unexpected = outcome.differences.iter().filter(|found| found.expected_by.is_none());
        options.watch.found(|| unexpected.next().map(counterexample));
        let to_fail = if failed.len() == failures {
            vec![]
        } else if options.no_shortcuts {
            can_fail.clone()
        } else {
            links.among(&used)
        };
        // There may be millions of states, and most of them add nothing.
        let Outcome { differences, undecided, evidence, .. } = &outcome;
        let is_silent = outcome.is_proved() && differences.is_empty() && undecided.is_empty() && evidence.is_empty();
        (Ok((failed.is_empty() || !is_silent).then(|| Box::new(outcome))), to_fail)
    };
    let progress = &|failures, done, total| search.link_states(failures, done, total);
    let cover =
        states::search(SearchBounds { links: &can_fail, failures, budget: budget.clone(), progress }, || (), solve);

    let states = count([Cube::default()].iter(), can_fail.len(), failures).to_string();
    let states_covered = count(cover.classes.iter().map(|(cube, _)| cube), can_fail.len(), failures).to_string();
    let mut outcomes = cover.classes.into_iter().map(|(_, outcome)| outcome).flatten_ok();
    let mut all = outcomes.fold_ok(Outcome::equivalent(), |all, outcome| all.merge(*outcome))?;
    let (mut differences, mut doubts) = (HashSet::new(), HashSet::new());
    all.differences.retain(|found @ Difference { packets, summary, given, .. }| {
        differences.insert((Finding::difference(found), packets.clone(), summary.clone(), given.clone()))
    });
    all.undecided.retain(|doubt| doubts.insert(Finding::doubt(doubt)));
    if let Some(failures) = cover.stopped_at {
        let why = format!(
            "a limit on time or memory ended the search after {states_covered} of {states} link states, \
            among them all with at most {} down",
            counted(failures.saturating_sub(1), "link")
        );
        all = all.with_doubts(vec![Undecided { why, ..Undecided::default() }]);
    }
    let covered = LinkStates { links: can_fail.len(), failures, states, states_covered };
    Ok(Outcome { link_states: options.failures.is_some().then(|| Box::new(covered)), ..all })
}

/// Keeps what no subset of these failures shows. Only the first state gives the pairing and the notes.
fn new_findings(
    networks: &Networks,
    mut outcome: Outcome,
    links: &PairedLinks,
    failed: &[LinkId],
    shown: &Shown,
) -> Outcome {
    outcome.differences.retain(|difference| shown.add_if_minimal(Finding::difference(difference), failed));
    outcome.undecided.retain(|doubt| shown.add_if_minimal(Finding::doubt(doubt), failed));
    let names = links.names(networks, failed);
    let breaches = outcome.evidence.breaches.iter_mut().map(|(_, breach)| breach);
    outcome.differences.iter_mut().chain(breaches).for_each(|difference| difference.failed = names.clone());
    let doubts = outcome.evidence.doubts.iter_mut().map(|(_, doubt)| doubt);
    outcome.undecided.iter_mut().chain(doubts).for_each(|doubt| doubt.failed = names.clone());
    if failed.is_empty() {
        return outcome;
    }
    let Outcome { mut differences, undecided, evidence, proved_ignoring, .. } = outcome;
    let evidence = networks
        .question
        .intent
        .map(|intent| Evidence { found: BTreeSet::new(), ..evidence.apart_from_forwarding(intent) })
        .unwrap_or_default();
    differences.shrink_to_fit();
    Outcome { differences, undecided, evidence, proved_ignoring, ..Outcome::default() }
}
