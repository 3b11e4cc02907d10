//! The classes of prefixes that providers may announce.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::PolicyChain;
use samefate_hsa::Budget;

use super::peers::Provider;
use crate::plane::ControlPlane;
use crate::policies::{PrefixRange, PrefixSet, prefix_classes};

const MAX_CLASSES: usize = 64;
const MAX_RANGES: usize = 2000;

/// Prefixes that are announced together.
pub struct Class {
    /// These are solved.
    pub prefixes: Vec<Ipv4Net>,
    /// The one prefix that is solved stands for all of these. There are none if each prefix stands for itself.
    pub ranges: Vec<PrefixRange>,
    pub words: String,
}

impl Class {
    fn of(prefixes: Vec<Ipv4Net>) -> Class {
        let words = match &prefixes[..] {
            [only] if only.prefix_len() == 0 => "a default route".into(),
            [only] => only.to_string(),
            all => format!(
                "{} and {} more of the snapshot's prefixes",
                all.iter().take(1).join(""),
                all.len().saturating_sub(1)
            ),
        };
        Class { prefixes, ranges: vec![], words }
    }

    /// The routes that a table gains from the class, where it has a route to the prefix that is solved. `own` are its
    /// other routes, each with whether an announcement of a longer prefix can take packets away from it.
    pub fn spread(&self, own: &BTreeMap<Ipv4Net, bool>) -> Vec<Ipv4Net> {
        let halves = |prefix: Ipv4Net| prefix.subnets(prefix.prefix_len() + 1).into_iter().flatten();
        let mut gained = Vec::new();
        for PrefixRange { prefix, lengths } in &self.ranges {
            let within = own.range(*prefix..).take_while(|(other, _)| prefix.contains(&other.addr()));
            let split = within.filter(|(other, can_yield)| {
                **can_yield && prefix.contains(*other) && other.prefix_len() < *lengths.end()
            });
            gained.extend(split.flat_map(|(&other, _)| halves(other)));
            // A source check or a policy may tell a default route from others.
            gained.extend(if prefix.prefix_len() == 0 { halves(*prefix).collect() } else { vec![*prefix] });
        }
        gained.into_iter().filter(|prefix| !own.contains_key(prefix)).sorted().dedup().collect()
    }
}

/// The default route comes first. A prefix that the snapshot has routes to is solved by itself, since it competes with those.
pub fn sort(
    planes: &[&ControlPlane],
    providers: &[Provider],
    inner: &[&PolicyChain],
    budget: &Budget,
) -> Option<Vec<Class>> {
    let entries = || planes.iter().flat_map(|plane| &plane.solver.catalogue.entries);
    let within = |prefix: Ipv4Net| PrefixRange { prefix, lengths: prefix.prefix_len()..=32 };
    let summaries = entries().filter(|entry| entry.is_summary && !entry.is_default()).map(|entry| within(entry.prefix));
    let chains = providers.iter().flat_map(|provider| &provider.imports).chain(inner.iter().copied());
    let policies = chains.flatten().map(|policy| &**policy);
    let sets = prefix_classes(policies, summaries.chain([Ipv4Net::default().into()]), MAX_CLASSES, budget).ok()?;

    let spared = providers
        .iter()
        .flat_map(|provider| &provider.spared)
        .flat_map(|own| own.iter().copied())
        .unique()
        .collect_vec();
    let known = entries()
        .map(|entry| entry.prefix)
        .chain([Ipv4Net::default()])
        .chain(planes.iter().flat_map(|plane| plane.watched_prefixes()));
    let known = known.sorted().dedup().collect_vec();
    let taken = PrefixSet::of(spared.into_iter().map(within).chain(known.iter().map(|&prefix| prefix.into()))).ok()?;
    let looked_up = planes.iter().flat_map(|plane| plane.distant_next_hops()).unique().collect_vec();
    let mut classes = Vec::new();
    for set in sets.iter().sorted_by_key(|set| !set.contains(Ipv4Net::default())) {
        let rest = set.without(&taken);
        if let Some(&example) = rest.examples().first() {
            let ranges = Some(set.ranges(MAX_RANGES)).filter(|ranges| ranges.len() <= MAX_RANGES)?;
            classes.push(Class { prefixes: vec![example], ranges, words: set.words(2) });
        }
        // A next hop may resolve through any prefix that holds it.
        let holding = |address: &Ipv4Addr| {
            std::iter::successors(Some(Ipv4Net::from(*address)), Ipv4Net::supernet)
                .find(|&prefix| rest.contains(prefix))
        };
        let exact =
            known.iter().copied().filter(|&prefix| set.contains(prefix)).chain(looked_up.iter().filter_map(holding));
        let exact = Class::of(exact.unique().collect());
        let announced =
            providers.iter().flat_map(|provider| provider.may_announce(&exact)).sorted().dedup().collect_vec();
        classes.extend((!announced.is_empty()).then(|| Class::of(announced)));
    }
    Some(classes)
}
