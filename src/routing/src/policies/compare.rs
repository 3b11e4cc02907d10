//! Finds the routes that two chains treat differently.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{Attributes, Policy};

use super::effect::{Attribute, Effect};
use super::fact::Fact;
use super::formula::Formula;
use super::limits::{Limited, Stopped, at_most};
use super::partition::Class;
use super::prefix_set::PrefixSet;
use super::run::{Outcomes, RouteSpace, Slice};
use super::trail::Announcement;

const MAX_DIFFERENCES: usize = 200;
const MAX_EXAMPLES: usize = 8;

/// The chains are alike if there is neither a difference nor a doubt.
#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<PolicyDifference>,
    /// Why there may be more differences.
    pub doubt: Option<Stopped>,
}

/// Some routes that each chain treats in one way, and the two differently.
pub struct PolicyDifference {
    pub prefixes: PrefixSet,
    /// What the attributes of the routes must be like, in words. Any one alternative will do, and none means any route.
    pub when: Vec<String>,
    /// What each chain's lines set, by the name of the attribute, or `None` where it refuses the routes.
    pub sets: [Option<BTreeMap<&'static str, String>>; 2],
    /// There is at least one, and the concrete evaluator has confirmed each.
    pub examples: Vec<Announcement>,
    routes: Formula,
}

impl PolicyDifference {
    /// Whether a report would say the same of both.
    pub fn reads_like(&self, other: &PolicyDifference) -> bool {
        let [own, its] = [&self.prefixes, &other.prefixes];
        (&self.when, &self.sets) == (&other.when, &other.sets)
            && own.without(its).is_empty()
            && its.without(own).is_empty()
    }
}

/// What each side does, with `None` for a refusal, and the routes that it does that to.
type Group = ([Option<Effect>; 2], Formula);

/// The state of one comparison.
#[derive(Default)]
struct Found {
    groups: IndexMap<Group, (Attributes, Vec<Class>), FxBuildHasher>,
    examples: FxHashMap<Group, Option<Attributes>>,
    doubt: Option<Stopped>,
}

impl<'p> RouteSpace<'p> {
    /// Compares what two chains do to routes of one kind. Examples are as near to `plain` as they can be.
    pub fn compare(&mut self, chains: [&'p [Arc<Policy>]; 2], kind: RouteKind, plain: &Attributes) -> Comparison {
        let mut found = Found::default();
        // What both sides do first and unasked, such as refusing a path with a loop, goes without saying.
        let is_implied = |policy: &Policy| policy.0.iter().all(|clause| clause.lines.0.is_empty());
        let shared = chains[0].iter().zip(chains[1]).take_while(|(old, new)| is_implied(old) && old == new).count();
        let implied = self.implied_facts(&chains[0][..shared], kind);
        let mut classes = self.partition.classes();
        let ended = classes.try_for_each(|class| self.compare_slice(chains, Slice { class, kind }, plain, &mut found));
        let mut comparison = Comparison { differences: vec![], doubt: ended.err().or(found.doubt) };
        for ((effects, routes), (attributes, classes)) in found.groups {
            let prefixes = self.partition.select(|class| classes.binary_search(&class).is_ok());
            let example = |prefix| Announcement { prefix, kind, attributes: attributes.clone() };
            let examples: Vec<_> = prefixes.examples().into_iter().take(MAX_EXAMPLES).map(example).collect();
            let is_confirmed = |example: &Announcement| example.through(chains[0]) != example.through(chains[1]);
            if examples.is_empty() || !examples.iter().all(is_confirmed) {
                comparison.doubt.get_or_insert(Stopped::Unsupported);
                continue;
            }
            let sets = effects.map(|effect| effect.map(|effect| self.effect_words(&effect)));
            let when = self.condition_words(routes, implied);
            comparison.differences.push(PolicyDifference { prefixes, when, sets, examples, routes });
        }
        comparison
    }

    /// The prefixes of the routes that a chain accepts, with one such route. Returns `None` if it accepts none.
    pub fn accepted(
        &mut self,
        chain: &'p [Arc<Policy>],
        kind: RouteKind,
        plain: &Attributes,
    ) -> Limited<Option<(PrefixSet, Announcement)>> {
        let mut examples = Vec::new();
        for class in self.partition.classes() {
            let mut outcomes = self.run(chain, Slice { class, kind })?.into_values();
            let routes = outcomes.try_fold(Formula::NEVER, |all, routes| self.formulas.or(all, routes))?;
            examples.push(self.example(routes, plain)?);
        }
        let prefixes = self.partition.select(|class| examples[class].is_some());
        let Some(&prefix) = prefixes.examples().first() else { return Ok(None) };
        let example = examples[self.partition.class_of(prefix)].take().map(|attributes| Announcement {
            prefix,
            kind,
            attributes,
        });
        let confirmed = example.filter(|example| example.through(chain).is_some()).ok_or(Stopped::Unsupported)?;
        Ok(Some((prefixes, confirmed)))
    }

    /// Whether a route is among those that a difference of this space is about. It may still fare alike on both sides.
    pub fn covers(&self, difference: &PolicyDifference, route: &Announcement) -> bool {
        difference.prefixes.contains(route.prefix) && self.is_true_of(difference.routes, &route.attributes)
    }

    /// How many of the oldest facts only these policies have brought up.
    fn implied_facts(&mut self, policies: &'p [Arc<Policy>], kind: RouteKind) -> usize {
        if self.implied_facts.is_none() {
            // A limit that this meets is met again by the comparison.
            let _ = self.partition.classes().try_for_each(|class| self.run(policies, Slice { class, kind }).map(drop));
        }
        *self.implied_facts.get_or_insert(self.facts.all.len())
    }

    fn compare_slice(
        &mut self,
        chains: [&'p [Arc<Policy>]; 2],
        slice: Slice,
        plain: &Attributes,
        found: &mut Found,
    ) -> Limited<()> {
        let (before, after) = (self.run(chains[0], slice)?, self.run(chains[1], slice)?);
        if before == after {
            return Ok(());
        }
        let (before, after) = (self.unmatched(&before, &after)?, self.unmatched(&after, &before)?);
        for (old, old_routes) in &before {
            for (new, new_routes) in &after {
                self.formulas.meter.spend(1)?;
                let routes = self.formulas.and(*old_routes, *new_routes)?;
                if routes == Formula::NEVER || old == new {
                    continue;
                }
                let group = ([old.clone(), new.clone()], routes);
                if !found.examples.contains_key(&group) {
                    let example = match self.differing_route(&group, plain) {
                        Err(Stopped::Unsupported) => found.doubt.replace(Stopped::Unsupported).and(None),
                        example => example?,
                    };
                    found.examples.insert(group.clone(), example);
                }
                if let Some(example) = &found.examples[&group] {
                    found.groups.entry(group).or_insert_with(|| (example.clone(), vec![])).1.push(slice.class);
                    at_most(found.groups.len(), MAX_DIFFERENCES)?;
                }
            }
        }
        Ok(())
    }

    /// One side's outcomes and its refusal, less the routes on which the other side has the same effect.
    fn unmatched(&mut self, own: &Outcomes, other: &Outcomes) -> Limited<Vec<(Option<Effect>, Formula)>> {
        let (mut left, mut refused) = (Vec::new(), Formula::ALWAYS);
        for (effect, &routes) in own {
            refused = self.formulas.without(refused, routes)?;
            let routes = self.formulas.without(routes, other.get(effect).copied().unwrap_or(Formula::NEVER))?;
            left.extend((routes != Formula::NEVER).then(|| (Some(effect.clone()), routes)));
        }
        left.push((None, refused));
        Ok(left)
    }

    fn differing_route(&mut self, (effects, routes): &Group, plain: &Attributes) -> Limited<Option<Attributes>> {
        let [Some(old), Some(new)] = effects else { return self.example(*routes, plain) };
        let mut none = Ok(None);
        for attribute in Attribute::ALL.into_iter().filter(|&attribute| old.edit(attribute) != new.edit(attribute)) {
            let edits = [old, new].map(|effect| effect.edit(attribute).clone());
            let differs = match edits.each_ref().map(|edit| self.facts.changes.prepended(edit)) {
                [Some(one), Some(other)] => (one != other).into(),
                _ => self.fact(Fact::Differs(attribute, edits))?,
            };
            let differing = self.formulas.and(*routes, differs)?;
            match self.example(differing, plain) {
                Ok(None) => {}
                Err(Stopped::Unsupported) => none = Err(Stopped::Unsupported),
                found => return found,
            }
        }
        none
    }
}
