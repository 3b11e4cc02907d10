//! Compares two networks under each thing that their providers are taken to announce.

use indexmap::IndexMap;
use samefate_hsa::Kind;

use super::networks::{Networks, States};
use crate::diff::answer::Difference;
use crate::diff::outcome::Outcome;
use crate::error::Error;

/// What makes a difference the same one under another supposition.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    place: [String; 2],
    kind: Kind,
    packets: (Vec<String>, Vec<String>, String),
    given: Vec<String>,
    expected_by: Option<String>,
}

impl Identity {
    fn of(difference: &Difference) -> Identity {
        let Difference { device, in_port, kind, packets, summary, count, given, expected_by, .. } = difference;
        let (place, packets) = ([device.clone(), in_port.clone()], (packets.clone(), summary.clone(), count.clone()));
        Identity { place, kind: *kind, packets, given: given.clone(), expected_by: expected_by.clone() }
    }
}

/// A difference is given under the first supposition that shows it, or under none if all do.
pub(super) fn compare_each(
    networks: &Networks,
    states: &mut States,
    mut compare: impl FnMut(&mut States) -> Result<Outcome, Error>,
) -> Result<Outcome, Error> {
    let suppositions = networks.sides[0].suppositions();
    let mut all = compare(states)?;
    if suppositions.len() < 2 {
        return Ok(all);
    }
    let mut found: IndexMap<Identity, (Vec<Difference>, usize)> = IndexMap::new();
    let mut add = |differences: Vec<Difference>, supposition: usize| {
        let mut shown: IndexMap<_, Vec<_>> = IndexMap::new();
        for difference in differences {
            shown.entry(Identity::of(&difference)).or_default().push(Difference { supposition, ..difference });
        }
        shown.into_iter().for_each(|(identity, differences)| found.entry(identity).or_insert((differences, 0)).1 += 1);
    };
    add(std::mem::take(&mut all.differences), 0);
    for (index, given) in suppositions.iter().enumerate().skip(1) {
        states.iter_mut().for_each(|state| state.suppose(index));
        let Outcome { differences, undecided, mut evidence, proved_ignoring, .. } = compare(states)?;
        add(differences, index);
        if let Some(intent) = networks.question.intent {
            evidence = evidence.apart_from_forwarding(intent);
            evidence.breaches.iter_mut().for_each(|(_, breach)| breach.given.push(given.to_string()));
        }
        all = all.merge(Outcome { undecided, evidence, proved_ignoring, ..Outcome::default() });
    }
    for (mut differences, count) in found.into_values() {
        for difference in differences.iter_mut().filter(|_| count < suppositions.len()) {
            difference.given.insert(0, suppositions[difference.supposition].into());
        }
        all.differences.append(&mut differences);
    }
    Ok(all)
}
