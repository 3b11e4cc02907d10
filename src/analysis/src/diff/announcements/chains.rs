//! Compares what two sides do to every possible route, on one session or in two named policies.

use std::collections::HashMap;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{Attributes, PolicyChain};
use samefate_hsa::Place;
use samefate_routing::policies::{Announcement, PolicyDifference, RouteSpace, Stopped};

use super::answer::{AnnouncementChange, SessionName};
use super::blame::Blame;
use crate::diff::question::Question;

/// What each side does to the routes of one kind.
pub(super) struct Variant {
    pub kind: RouteKind,
    pub chains: [PolicyChain; 2],
    /// The attributes of a typical route of that kind.
    pub plain: Attributes,
}

pub(super) struct Compared {
    pub changes: Vec<AnnouncementChange>,
    /// For each route that exists today, the index of the change that it falls under.
    pub explained: HashMap<Ipv4Net, usize>,
    pub doubt: Option<Stopped>,
}

impl Variant {
    pub fn results(&self, route: &Announcement) -> [Option<Attributes>; 2] {
        self.chains.each_ref().map(|chain| route.through(chain))
    }
}

/// `settings` are each side's lines that bear on every route. `today` holds the routes that exist, if they are known.
pub(super) fn compare(
    name: &SessionName,
    variants: &[Variant],
    settings: [&[Place]; 2],
    today: Option<&[Announcement]>,
    Question { sources, budget, .. }: Question,
) -> Compared {
    let mut compared = Compared { changes: vec![], explained: HashMap::new(), doubt: None };
    let policies = variants.iter().flat_map(|variant| &variant.chains).flatten().map(|policy| &**policy);
    let mut space = match RouteSpace::new(policies, budget) {
        Ok(space) => space,
        Err(stopped) => return Compared { doubt: Some(stopped), ..compared },
    };
    let mut found: Vec<(&Variant, PolicyDifference, Vec<&Announcement>)> = Vec::new();
    for variant in variants {
        let comparison = space.compare([&variant.chains[0], &variant.chains[1]], variant.kind, &variant.plain);
        compared.doubt = compared.doubt.or(comparison.doubt);
        let is_affected =
            |route: &&Announcement| route.kind == variant.kind && !variant.results(route).iter().all_equal();
        let existing = today.into_iter().flatten().filter(is_affected).collect_vec();
        for difference in comparison.differences {
            let existing = existing.iter().copied().filter(|route| space.covers(&difference, route));
            // Most policies treat all kinds of route alike, and then one change stands for all.
            match found.iter_mut().find(|(_, known, _)| known.reads_like(&difference)) {
                Some((.., routes)) => routes.extend(existing),
                None => {
                    let existing = existing.collect();
                    found.push((variant, difference, existing));
                }
            }
        }
    }
    let Some((first, ..)) = found.first() else { return compared };
    let blame = Blame::new([&first.chains[0], &first.chains[1]], settings, sources);
    for (index, (variant, difference, existing)) in found.into_iter().enumerate() {
        let PolicyDifference { prefixes, when, sets: [_, sets], examples, .. } = difference;
        let Some(example) = existing.first().copied().or(examples.first()) else { continue };
        let of_example = variants.iter().find(|variant| variant.kind == example.kind).unwrap_or(variant);
        compared.explained.extend(existing.iter().map(|route| (route.prefix, index)));
        compared.changes.push(AnnouncementChange {
            when,
            sets: sets.unwrap_or_default(),
            today: today.map(|_| {
                existing.iter().map(|route| route.prefix).sorted().dedup().map(|own| own.to_string()).collect()
            }),
            because: blame.lines([&variant.chains[0], &variant.chains[1]], &examples),
            ..AnnouncementChange::new(name.clone(), prefixes, example, of_example.results(example))
        });
    }
    compared
}
