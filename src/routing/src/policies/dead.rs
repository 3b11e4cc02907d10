//! Finds the clauses and entries that decide no route, because earlier ones take all that they match.

use std::sync::Arc;

use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{
    AsNotation, Attributes, Clause, CommunityTest, List, Policy, PrefixTest, TextPattern,
};
use samefate_hsa::Budget;

use super::effect::{Edit, Effect};
use super::fact::Fact;
use super::formula::Formula;
use super::limits::{Limited, Meter};
use super::partition::Partition;
use super::run::{Outcomes, RouteSpace, Slice};

/// Past so many dead clauses of one policy, the rest count as redundant.
const MAX_EXPLAINED: usize = 100;

/// Why a clause or an entry decides no route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dead {
    /// No route can match it.
    Unmatched,
    /// Earlier ones take its routes, and do to them what it would.
    Redundant,
    /// Earlier ones take its routes, and treat some of them otherwise.
    Overruled,
}

/// The dead clauses or entries, each by its index.
type Found = Limited<Vec<(usize, Dead)>>;

impl Dead {
    fn of(is_matched: bool, is_overruled: bool) -> Dead {
        match (is_matched, is_overruled) {
            (false, _) => Dead::Unmatched,
            (true, false) => Dead::Redundant,
            (true, true) => Dead::Overruled,
        }
    }
}

pub fn dead_clauses(policy: &Policy, budget: &Budget) -> Found {
    let (kinds, as_it_is) = (policy.distinct_kinds(), [Arc::new(policy.clone())]);
    let (dead, mut found) = (unreached(policy, &kinds, budget)?, Vec::new());
    // Each dead clause is tried alone, and at the head of the policy.
    let at_head = |&index: &usize| {
        let shifted =
            |clause: &Clause| Clause { continues_at: clause.continues_at.map(|next| next + 1), ..clause.clone() };
        let head = Clause { continues_at: policy.0[index].continues_at.map(|_| 1), ..policy.0[index].clone() };
        [Arc::new(Policy([head].into_iter().chain(policy.0.iter().map(shifted)).collect()))]
    };
    let moved: Vec<_> = dead.iter().take(MAX_EXPLAINED).map(at_head).collect();
    let mut space = RouteSpace::new([policy], budget)?;
    for (nth, &index) in dead.iter().enumerate() {
        let is_matched = unreached(&Policy(vec![policy.0[index].clone()]), &kinds, budget)?.is_empty();
        let is_overruled = moved.get(nth).is_some_and(|moved| {
            kinds
                .iter()
                .any(|&kind| !space.compare([&as_it_is, moved], kind, &Attributes::default()).differences.is_empty())
        });
        found.push((index, Dead::of(is_matched, is_overruled)));
    }
    Ok(found)
}

fn unreached(policy: &Policy, kinds: &[RouteKind], budget: &Budget) -> Limited<Vec<usize>> {
    let mut space = RouteSpace::new([policy], budget)?;
    let mut is_dead = vec![true; policy.0.len()];
    // No clause tests what an earlier one sets, so the changes would only multiply the work.
    let bare = Policy(policy.0.iter().map(|clause| Clause { changes: vec![], ..clause.clone() }).collect());
    for slice in space.partition.classes().flat_map(|class| kinds.iter().map(move |&kind| Slice { class, kind })) {
        let (all, mut matches) = ((&Effect::default(), Formula::ALWAYS), Vec::new());
        space.run_policy(&bare, slice, all, &mut Outcomes::default(), &mut |index, routes| {
            matches.push((index, routes))
        })?;
        for (index, routes) in matches {
            is_dead[index] = is_dead[index] && space.example(routes, &Attributes::default())?.is_none();
        }
    }
    Ok((0..is_dead.len()).filter(|&index| is_dead[index]).collect())
}

pub fn dead_prefix_entries(list: &List<PrefixTest>, budget: &Budget) -> Found {
    let meter = &mut Meter::new(budget);
    let dead: Vec<usize> = Partition::new([list], meter)?.deciding.zeroes().collect();
    let alone: Vec<List<_>> =
        dead.iter().map(|&index| [(true, list[index].test.clone())].into_iter().collect()).collect();
    let partition = Partition::new(alone.iter().chain([list]), meter)?;
    let mut verdicts = vec![[false; 2]; dead.len()];
    for class in partition.classes() {
        let permits = usize::from(partition.permits(class, list));
        for nth in partition.permitting(class).filter(|&nth| nth < dead.len()) {
            verdicts[nth][permits] = true;
        }
    }
    let why = |(index, met): (usize, [bool; 2])| {
        (index, Dead::of(met.contains(&true), met[usize::from(!list[index].permits)]))
    };
    Ok(dead.into_iter().zip(verdicts).map(why).collect())
}

pub fn dead_path_entries(list: &List<TextPattern>, notation: AsNotation, budget: &Budget) -> Found {
    dead_entries(list, budget, |space, pattern| {
        let pattern = space.facts.pattern_index(pattern);
        space.fact(Fact::PathMatches(Edit::new(), pattern, notation))
    })
}

pub fn dead_community_entries(list: &List<CommunityTest>, budget: &Budget) -> Found {
    dead_entries(list, budget, |space, test| space.community_test(test, &Edit::new()))
}

fn dead_entries<T>(list: &List<T>, budget: &Budget, test: impl Fn(&mut RouteSpace, &T) -> Limited<Formula>) -> Found {
    let mut space = RouteSpace::new([], budget)?;
    // The routes that no entry has decided yet, and those that one has denied or permitted.
    let (mut left, mut decided, mut dead) = (Formula::ALWAYS, [Formula::NEVER; 2], Vec::new());
    for (index, entry) in list.iter().enumerate() {
        let (matching, own) = (test(&mut space, &entry.test)?, usize::from(entry.permits));
        let mut matches_any = |routes| {
            let both = space.formulas.and(matching, routes)?;
            Limited::Ok(space.example(both, &Attributes::default())?.is_some())
        };
        if !matches_any(left)? {
            dead.push((index, Dead::of(matches_any(Formula::ALWAYS)?, matches_any(decided[1 - own])?)));
            continue;
        }
        decided[own] = space.formulas.choose(left, matching, decided[own])?;
        left = space.formulas.without(left, matching)?;
    }
    Ok(dead)
}
