//! The statements about a route's attributes, as they were before any policy, on which the fate of the route turns.

use std::ops::RangeInclusive;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{
    AsNotation, Attributes, List, PrefixTest, Subject, TextPattern, write_communities,
};

use super::effect::{Attribute, Changes, Edit};
use super::limits::{Limited, at_most};

/// Work on a formula recurses once for each fact.
const MAX_FACTS: usize = 10_000;

/// An edit in a fact is made before the test. Lists and patterns are indices into [`Facts`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    InRange(Attribute, Edit, RangeInclusive<u32>),
    NextHopListed(usize),
    PathMatches(Edit, usize, AsNotation),
    HasCommunity(u32),
    CommunitiesMatch(Edit, usize),
    /// Two edits give different results.
    Differs(Attribute, [Edit; 2]),
}

impl Fact {
    pub fn attribute(&self) -> Attribute {
        match self {
            Fact::InRange(attribute, ..) | Fact::Differs(attribute, _) => *attribute,
            Fact::NextHopListed(_) => Attribute::NextHop,
            Fact::PathMatches(..) => Attribute::Path,
            Fact::HasCommunity(_) | Fact::CommunitiesMatch(..) => Attribute::Communities,
        }
    }

    pub fn edits(&self) -> &[Edit] {
        match self {
            Fact::InRange(_, edit, _) | Fact::PathMatches(edit, ..) | Fact::CommunitiesMatch(edit, _) => {
                std::slice::from_ref(edit)
            }
            Fact::Differs(_, edits) => edits,
            Fact::NextHopListed(_) | Fact::HasCommunity(_) => &[],
        }
    }
}

#[derive(Default)]
pub struct Facts {
    pub all: IndexSet<Fact, FxBuildHasher>,
    pub changes: Changes,
    /// The key is the text of the pattern's tree.
    pub patterns: IndexMap<String, TextPattern>,
    pub lists: Vec<List<PrefixTest>>,
}

impl Facts {
    pub fn index(&mut self, fact: Fact) -> Limited<usize> {
        at_most(self.all.len(), MAX_FACTS)?;
        Ok(self.all.insert_full(fact).0)
    }

    pub fn pattern_index(&mut self, pattern: &TextPattern) -> usize {
        self.patterns.insert_full(pattern.tree().to_string(), pattern.clone()).0
    }

    pub fn list_index(&mut self, list: &List<PrefixTest>) -> usize {
        self.lists.iter().position(|known| known == list).unwrap_or_else(|| {
            self.lists.push(list.clone());
            self.lists.len() - 1
        })
    }

    pub fn holds(&self, fact: &Fact, route: &Attributes) -> bool {
        let edited = |edit| self.changes.apply(edit, route);
        match fact {
            Fact::InRange(attribute, edit, range) => range.contains(&attribute.number(&edited(edit)).unwrap_or(0)),
            Fact::NextHopListed(list) => {
                let next_hop = Subject::bare(Default::default(), RouteKind::Ebgp).next_hop(route);
                self.lists[*list].permits(|test| test.matches(next_hop))
            }
            Fact::PathMatches(edit, pattern, notation) => {
                let route = edited(edit);
                self.patterns[*pattern].matches(&notation.write_path(&route.as_path, &route.as_set))
            }
            Fact::HasCommunity(community) => route.communities.contains(community),
            Fact::CommunitiesMatch(edit, pattern) => {
                self.patterns[*pattern].matches(&write_communities(&edited(edit).communities))
            }
            Fact::Differs(_, [one, other]) => edited(one) != edited(other),
        }
    }
}
