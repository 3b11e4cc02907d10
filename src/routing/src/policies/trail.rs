//! One route, and the lines that it meets on its way through a chain of policies.

use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_device::routing::RouteKind;
use samefate_device::routing::policy::{Attributes, Change, CommunityTest, Condition, List, Policy, Subject};
use samefate_hsa::Place;

#[derive(Clone, Debug, PartialEq)]
pub struct Announcement {
    pub prefix: Ipv4Net,
    pub kind: RouteKind,
    pub attributes: Attributes,
}

#[derive(Default)]
pub struct Trail {
    /// The lines of the clauses that match the route, and the entries that decide their conditions.
    pub matched: Vec<Place>,
    /// The same for the clauses that are tried before those, and don't match.
    pub passed: Vec<Place>,
}

impl Announcement {
    fn subject(&self) -> Subject<'static> {
        Subject { metric: self.attributes.metric.unwrap_or(0), ..Subject::bare(self.prefix, self.kind) }
    }

    /// What the concrete evaluator makes of the route.
    pub fn through(&self, chain: &[Arc<Policy>]) -> Option<Attributes> {
        self.subject().through(chain, self.attributes.clone())
    }

    pub fn trail(&self, chain: &[Arc<Policy>]) -> Trail {
        let (mut trail, mut route) = (Trail::default(), Some((self.subject(), self.attributes.clone())));
        for policy in chain {
            let Some((subject, attributes)) = route else { break };
            let (matched, mut first) = (policy.matching(subject, &attributes), 0);
            for (index, clause) in policy.0.iter().enumerate() {
                if index < first {
                    continue;
                }
                let lines = if matched.contains(&index) { &mut trail.matched } else { &mut trail.passed };
                lines.extend(&clause.lines.0);
                clause.conditions.iter().for_each(|condition| add_entries(condition, subject, &attributes, lines));
                if matched.contains(&index) {
                    lines.extend(clause.changes.iter().flat_map(|change| deleting_entries(change, &attributes)));
                    first = clause.continues_at.filter(|_| clause.permits).unwrap_or(usize::MAX);
                }
            }
            route = subject.through_one(policy, attributes);
        }
        trail
    }
}

/// The entries that decide which of a route's communities a change deletes.
fn deleting_entries(change: &Change, attributes: &Attributes) -> Vec<Place> {
    let Change::DeleteCommunities(list) = change else { return vec![] };
    let deciding = |&community: &u32| list.deciding(|test: &CommunityTest| test.matches(&[community].into()))?.place;
    attributes.communities.iter().filter_map(deciding).collect()
}

fn add_entries(condition: &Condition, subject: Subject, attributes: &Attributes, lines: &mut Vec<Place>) {
    fn deciding<T>(lists: &[List<T>], matches: impl Fn(&T) -> bool) -> Vec<Place> {
        lists.iter().filter_map(|list| list.deciding(&matches)?.place).collect()
    }
    match condition {
        Condition::Prefix(lists) => lines.extend(deciding(lists, |test| test.matches(subject.prefix))),
        Condition::NextHop(lists) => lines.extend(deciding(lists, |test| test.matches(subject.next_hop(attributes)))),
        Condition::AsPath(lists, notation) => {
            let text = notation.write_path(&attributes.as_path, &attributes.as_set);
            lines.extend(deciding(lists, |pattern| pattern.matches(&text)));
        }
        Condition::Community(lists) => lines.extend(deciding(lists, |test| test.matches(&attributes.communities))),
        Condition::Groups(groups) => {
            groups.iter().flatten().for_each(|inner| add_entries(inner, subject, attributes, lines));
        }
        _ => {}
    }
}
