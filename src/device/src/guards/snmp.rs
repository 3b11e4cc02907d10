//! SNMP communities and groups. A community string is a credential, so what counts is which sources get which rights.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::Place;

use super::access::{Access, AccessByFamily, Guard, has_list, list_names};
use crate::acl::{Acl, full_name};
use crate::digest::digest;
use crate::routing::Family;

#[derive(Clone, Debug)]
pub struct Community {
    /// This is unknown if the tool that saved the config hid the line.
    pub access: AccessByFamily,
    pub may_write: bool,
    /// A digest of what its lists permit, whatever their names. [`Snmp::digest_sources`] fills it in.
    pub sources: u128,
    pub place: Place,
}

impl Community {
    pub(super) fn is_hidden(&self) -> bool {
        matches!(self.access[0], Access::Unknown(_))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Snmp {
    /// The key is a digest of the community string, or of the group's name.
    pub communities: IndexMap<u128, Community>,
}

/// The position of a community on each side. A community that only one side has is closed on the other.
type Positions = [Option<usize>; 2];

/// Communities go by their order, so that no report holds their strings.
fn port_name(position: usize) -> String {
    if position == 0 { "snmp".to_owned() } else { format!("snmp-{}", position + 1) }
}

impl Snmp {
    /// Lets communities be paired by what their lists permit. Call it once all the lists are known.
    pub fn digest_sources(&mut self, acls: &BTreeMap<String, Acl>) {
        for community in self.communities.values_mut() {
            let contents = Family::BOTH.into_iter().zip(list_names(&community.access)).map(|(family, name)| {
                let acl = acls.get(&full_name(family, name?))?;
                Some(acl.entries().map(|(entry, _)| entry).collect_vec())
            });
            community.sources = digest((community.is_hidden(), contents.collect_vec()));
        }
    }

    /// Pairs communities by their strings, and then those whose strings changed by ever weaker likeness.
    fn match_up(sides: [&Snmp; 2]) -> Vec<Positions> {
        let [old, new] = sides.map(|side| &side.communities);
        let mut pairs: Vec<Positions> = Vec::new();
        let mut left = sides.map(|side| (0..side.communities.len()).collect_vec());
        let likenesses: [fn(u128, &Community) -> u128; 5] = [
            |string, _| string,
            |_, community| digest((community.may_write, community.sources)),
            |_, community| digest((community.may_write, list_names(&community.access))),
            |_, community| digest(community.may_write),
            |_, _| 0,
        ];
        for (round, likeness) in likenesses.into_iter().enumerate() {
            let of = |side: usize, at: usize| {
                sides[side].communities.get_index(at).map(|(string, community)| likeness(*string, community))
            };
            let mut candidates = left[1].iter().rev().copied().into_group_map_by(|&at| of(1, at));
            left[0].retain(|&at| {
                let partner = candidates.get_mut(&of(0, at)).and_then(Vec::pop);
                pairs.extend(partner.map(|partner| [Some(at), Some(partner)]));
                partner.is_none()
            });
            left[1] = candidates.into_values().flatten().sorted().collect();
            // A further string for sources that the other side grants the same rights opens nothing.
            if round == 1 {
                let granted = [old, new]
                    .map(|side| (0..side.len()).map(|at| (likeness(0, &side[at]), at)).collect::<BTreeMap<_, _>>());
                for side in [0, 1] {
                    left[side].retain(|&at| of(side, at).is_none_or(|rights| !granted[1 - side].contains_key(&rights)));
                }
            }
        }
        let [gone, added] = left;
        pairs.extend(gone.into_iter().map(|at| [Some(at), None]).chain(added.into_iter().map(|at| [None, Some(at)])));
        pairs
    }

    pub(super) fn pair(sides: [&Snmp; 2]) -> Vec<[Guard; 2]> {
        let mut guards = Vec::new();
        for positions in Snmp::match_up(sides) {
            let communities = [0, 1].map(|side| positions[side].map(|at| &sides[side].communities[at]));
            let guard = |side: usize, suffix: &str, is_granted: fn(&Community) -> bool| {
                let spare = sides[side].communities.len() + positions[1 - side].unwrap_or(0);
                let granted = communities[side].filter(|community| is_granted(community) || community.is_hidden());
                let access = granted.map(|community| community.access.clone());
                let port = port_name(positions[side].unwrap_or(spare)) + suffix;
                Guard { place: communities[side].map(|own| own.place), ..Guard::new(&port, Vec::from_iter(access)) }
            };
            let [old, new] = communities;
            let is_limited = communities.iter().flatten().any(|community| has_list(&community.access));
            if is_limited || old.map(|old| old.sources) != new.map(|new| new.sources) {
                guards.push([0, 1].map(|side| guard(side, "", |_| true)));
            }
            if old.zip(new).is_some_and(|(old, new)| old.may_write != new.may_write) {
                guards.push([0, 1].map(|side| guard(side, "-write", |community| community.may_write)));
            }
        }
        guards
    }

    pub(super) fn named(&self, port: &str) -> Option<Guard> {
        let (name, needs_write) = port.strip_suffix("-write").map_or((port, false), |name| (name, true));
        let position = name.strip_prefix("snmp-").map_or(Some(0), |count| count.parse::<usize>().ok()?.checked_sub(1));
        let community = self.communities.get_index(position.filter(|&at| port_name(at) == name)?);
        let granted = community.map(|(_, community)| community).filter(|community| community.may_write || !needs_write);
        Some(Guard::new(port, granted.iter().map(|community| community.access.clone()).collect()))
    }
}
