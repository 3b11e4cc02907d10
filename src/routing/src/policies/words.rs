//! Puts effects and formulas into words, for reports and for intent files.

use std::collections::BTreeMap;

use itertools::Itertools;
use samefate_device::routing::policy::{Change, CommunityTest, write_communities, write_community};

use super::effect::{Attribute, Edit, Effect};
use super::fact::Fact;
use super::formula::{Formula, Literal};
use super::limits::Limited;
use super::run::RouteSpace;

const MAX_ALTERNATIVES: usize = 32;
const UNLISTED: &str = "further attributes that are not listed";

impl Attribute {
    /// Its key in the JSON and in an intent file.
    fn key(self) -> &'static str {
        match self {
            Attribute::Metric => "med",
            Attribute::LocalPreference => "local_preference",
            Attribute::Weight => "weight",
            Attribute::Tag => "tag",
            Attribute::Origin => "origin",
            Attribute::MetricType => "metric_type",
            Attribute::NextHop => "next_hop",
            Attribute::Path => "as_path",
            Attribute::Communities => "communities",
            Attribute::Rest => "other",
        }
    }
}

fn change_words(change: &Change) -> String {
    match change {
        Change::Metric(value) | Change::Tag(value) | Change::LocalPreference(value) | Change::Weight(value) => {
            value.to_string()
        }
        Change::AddToMetric(more) => format!("add {more}"),
        Change::Type1(is_type_1) => if *is_type_1 { "1" } else { "2" }.into(),
        Change::Origin(origin) => origin.name().into(),
        Change::NextHop(address) if address.is_unspecified() => "self".into(),
        Change::NextHop(address) => address.to_string(),
        Change::Prepend(path) => format!("prepend {}", path.iter().join(" ")),
        Change::RepeatFirstAs(times) => format!("repeat the first AS {times} times"),
        Change::RemoveAses(_) => "remove private ASes".into(),
        Change::ReplaceAs { old, new } => format!("replace {old} with {new}"),
        Change::ClearMetric => "none".into(),
        Change::Communities(communities) if communities.is_empty() => "none".into(),
        Change::Communities(communities) => write_communities(communities),
        Change::AddCommunities(communities) => format!("add {}", write_communities(communities)),
        Change::DeleteCommunities(list) => {
            let words = |test: &CommunityTest| match test {
                CommunityTest::All(all) | CommunityTest::Exactly(all) => write_communities(all),
                CommunityTest::Pattern(pattern) => pattern.to_string(),
            };
            let verb = |permits| if permits { "delete" } else { "keep" };
            list.iter().map(|entry| format!("{} {}", verb(entry.permits), words(&entry.test))).join(", ")
        }
        other => format!("{other:?}"),
    }
}

impl RouteSpace<'_> {
    pub(super) fn effect_words(&self, effect: &Effect) -> BTreeMap<&'static str, String> {
        let changes = self.facts.changes.of(&effect.stated);
        let by_key =
            changes.map(|change| (Attribute::touched_by(change).0.key(), change_words(change))).into_group_map();
        by_key.into_iter().map(|(key, words)| (key, words.join(", "))).collect()
    }

    /// The alternatives of a formula, leaving out the `implied` oldest facts.
    pub(super) fn condition_words(&mut self, routes: Formula, implied: usize) -> Vec<String> {
        let Ok(alternatives) = self.alternatives(routes, implied) else { return vec![UNLISTED.into()] };
        let words = |literals: &Vec<Literal>| {
            literals.iter().map(|&literal| self.literal_words(literal)).sorted().join(" and ")
        };
        let listed =
            alternatives.iter().take(MAX_ALTERNATIVES).filter(|literals| !literals.is_empty()).map(words).sorted();
        listed.chain((alternatives.len() > MAX_ALTERNATIVES).then(|| UNLISTED.into())).collect()
    }

    /// Each alternative has no literal that it could do without.
    fn alternatives(&mut self, routes: Formula, implied: usize) -> Limited<Vec<Vec<Literal>>> {
        let routes = self.formulas.forget_oldest(routes, implied)?;
        let (mut left, mut found) = (routes, Vec::new());
        while left != Formula::NEVER && found.len() <= MAX_ALTERNATIVES {
            let mut literals = self.formulas.way(left, |_| false);
            // Trying each literal in turn takes too long where a long list comes before.
            for index in (0..literals.len()).rev().take(MAX_ALTERNATIVES) {
                let dropped = literals.remove(index);
                let wider = self.formulas.all(&literals)?;
                if self.formulas.without(wider, routes)? != Formula::NEVER {
                    literals.insert(index, dropped);
                }
            }
            let covered = self.formulas.all(&literals)?;
            left = self.formulas.without(left, covered)?;
            found.push(literals);
        }
        Ok(found)
    }

    fn literal_words(&self, (fact, holds): Literal) -> String {
        let not = if holds { "" } else { "not " };
        let constant = |edit: &Edit| self.facts.changes.of(edit).map(change_words).join(", ");
        match &self.facts.all[fact] {
            Fact::InRange(attribute, _, range) if range.start() == range.end() => {
                format!("{} {not}{}", attribute.key().replace('_', " "), range.start())
            }
            Fact::InRange(attribute, _, range) => {
                format!("{} {not}from {} to {}", attribute.key().replace('_', " "), range.start(), range.end())
            }
            Fact::NextHopListed(_) => format!("a next hop that is {not}listed"),
            Fact::PathMatches(_, pattern, _) => format!("an AS path {not}matching {}", self.facts.patterns[*pattern]),
            Fact::HasCommunity(community) => {
                format!("{}community {}", if holds { "" } else { "no " }, write_community(*community))
            }
            Fact::CommunitiesMatch(_, pattern) => {
                format!("communities {not}matching {}", self.facts.patterns[*pattern])
            }
            Fact::Differs(_, [_, fixed]) => {
                format!("communities {}exactly {}", if holds { "not " } else { "" }, constant(fixed))
            }
        }
    }
}
