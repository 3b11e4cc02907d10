//! A few routes that stand for all others, for those who can only solve concrete ones.

use ipnet::Ipv4Net;
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{
    AsNotation, Attributes, Condition, Lines, List, Policy, PolicyChain, TextPattern,
};
use samefate_hsa::Budget;

use super::formula::Formula;
use super::limits::{Limited, Meter, Stopped, at_most};
use super::partition::Partition;
use super::prefix_range::PrefixRange;
use super::prefix_set::PrefixSet;
use super::run::{RouteSpace, Slice, prefix_lists};

/// Sorts all prefixes into at most `limit` classes, on each of which every list of the policies gives one verdict. Each
/// range of `apart` is a union of classes, so a single prefix there is a class of its own.
pub fn prefix_classes<'p>(
    policies: impl IntoIterator<Item = &'p Policy>,
    apart: impl IntoIterator<Item = PrefixRange>,
    limit: usize,
    budget: &Budget,
) -> Limited<Vec<PrefixSet>> {
    let apart: Vec<List<_>> = apart.into_iter().map(|range| [(true, range.test())].into_iter().collect()).collect();
    let mut lists = prefix_lists(policies);
    lists.extend(&apart);
    let mut meter = Meter::new(budget);
    let partition = Partition::new(lists, &mut meter)?;
    at_most(partition.classes().len(), limit)?;
    meter.spend(partition.classes().len().saturating_mul(partition.size()))?;
    Ok(partition.classes().map(|class| partition.select(|other| other == class)).collect())
}

/// At most `limit` sets of attributes with which an external neighbour in `first_as` may announce a prefix, the plainest
/// first. There is one for each combination of what the chains do, when each of them is given that announcement.
pub fn attribute_examples(
    chains: &[&PolicyChain],
    prefix: Ipv4Net,
    first_as: u32,
    limit: usize,
    budget: &Budget,
) -> Limited<Vec<Attributes>> {
    let policies = || chains.iter().flat_map(|chain| chain.iter()).map(|policy| &**policy);
    let notation = AsNotation::of(policies());
    let from_neighbour = TextPattern::path_from(first_as, notation).ok_or(Stopped::TooLarge)?;
    let from_neighbour = Condition::AsPath(vec![[(true, from_neighbour)].into_iter().collect()], notation);
    let from_neighbour = [Policy::only(from_neighbour, Lines::default())];
    let mut space = RouteSpace::new(policies().chain([&*from_neighbour[0]]), budget)?;
    let slice = Slice { class: space.partition.class_of(prefix), kind: RouteKind::Ebgp };
    let plain = Attributes { as_path: vec![first_as], ..Attributes::default() };
    let mut parts: Vec<_> = space.run(&from_neighbour, slice)?.into_values().map(|all| (all, plain.clone())).collect();
    for chain in chains {
        let mut outcomes: Vec<Formula> = space.run(chain, slice)?.into_values().collect();
        outcomes.push(outcomes.iter().try_fold(Formula::ALWAYS, |left, &routes| space.formulas.without(left, routes))?);
        for (part, _) in std::mem::take(&mut parts) {
            for &routes in &outcomes {
                let routes = space.formulas.and(part, routes)?;
                parts.extend(space.example(routes, &plain)?.map(|example| (routes, example)));
                at_most(parts.len(), limit)?;
            }
        }
    }
    let mut examples: Vec<Attributes> = parts.into_iter().map(|(_, example)| example).collect();
    examples.sort_by_key(|route| (*route != plain, route.as_set.len(), route.as_path.len() + route.communities.len()));
    Ok(examples)
}
