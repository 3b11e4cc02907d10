//! Which of its paths to a prefix a router prefers. MEDs are compared deterministically, and
//! [`depends_on_arrival`] tells where a router that compares paths as they arrive could end up with another path.

use std::cmp::Reverse;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::{Attributes, Origin, Subject};
use samefate_device::routing::{Bgp, Relation, RouteKind};

use crate::links::DeviceId;

/// The neighbour that a path is learnt from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sender {
    pub peering: usize,
    pub address: Ipv4Addr,
    pub router_id: u32,
    pub relation: Relation,
    pub is_client: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub attributes: Attributes,
    /// The router's own paths have no sender.
    pub from: Option<Sender>,
    /// The table of the same device that it is imported from. Its sender and its next hop are that table's.
    pub leaked_from: Option<DeviceId>,
    pub is_aggregate: bool,
    pub originator: Option<u32>,
    pub clusters: Vec<u32>,
    /// The metric of the route to its next hop.
    pub distance: u32,
}

impl Path {
    pub fn own(attributes: Attributes, is_aggregate: bool) -> Path {
        Path {
            attributes,
            from: None,
            leaked_from: None,
            is_aggregate,
            originator: None,
            clusters: vec![],
            distance: 0,
        }
    }

    pub fn kind(&self) -> RouteKind {
        match self.from {
            Some(from) if from.relation == Relation::External => RouteKind::Ebgp,
            Some(_) => RouteKind::Ibgp,
            None if self.leaked_from.is_some() => RouteKind::Ebgp,
            None => RouteKind::Aggregate,
        }
    }

    /// Whether only a route reflector passes it on to internal neighbours.
    pub fn is_internal(&self) -> bool {
        self.from.is_some_and(|from| from.relation == Relation::Internal)
    }

    pub fn subject(&self, prefix: Ipv4Net) -> Subject<'static> {
        Subject { metric: self.attributes.metric.unwrap_or(0), ..Subject::bare(prefix, self.kind()) }
    }

    /// The steps before the MED, which no other path has a bearing on. The lowest wins.
    pub fn rank_before_med(&self) -> (Reverse<(u32, u32)>, bool, bool, usize, Origin) {
        let Attributes { weight, local_preference, origin, as_path, as_set, .. } = &self.attributes;
        let length = as_path.len() + usize::from(!as_set.is_empty());
        (Reverse((*weight, *local_preference)), self.from.is_some(), self.is_aggregate, length, *origin)
    }

    fn med(&self, bgp: &Bgp) -> u32 {
        self.attributes.metric.unwrap_or(if bgp.missing_med_is_worst { u32::MAX } else { 0 })
    }

    fn tie_break(&self) -> impl Ord + use<> {
        let sender =
            self.from.map(|from| (self.originator.unwrap_or(from.router_id), self.clusters.len(), from.address));
        let is_learnt = self.from.is_some() || self.leaked_from.is_some();
        (is_learnt, self.kind(), self.distance, sender, self.leaked_from, self.attributes.next_hop)
    }

    /// Whether it may share the load with the best path.
    fn ties_with(&self, best: &Path, bgp: &Bgp) -> bool {
        let is_as_near = self.distance == best.distance && (self.kind() == best.kind() || bgp.mixes_paths);
        self.rank_before_med() == best.rank_before_med()
            && self.med(bgp) == best.med(bgp)
            && (bgp.relaxes_as_path || self.attributes.as_path == best.attributes.as_path)
            && is_as_near
    }

    /// Whether nothing but their ages sets two paths apart.
    pub fn races(&self, best: &Path, bgp: &Bgp) -> bool {
        !bgp.compares_router_id
            && self.kind() == RouteKind::Ebgp
            && self.rank_before_med() == best.rank_before_med()
            && !self.is_outbid_by(best, bgp)
    }

    fn is_outbid_by(&self, other: &Path, bgp: &Bgp) -> bool {
        let [own, its] = [self, other].map(|path| &path.attributes);
        let is_from_member = own.as_path.is_empty() && !(own.member_path.is_empty() && its.member_path.is_empty());
        let is_comparable = bgp.always_compares_med
            || own.as_path.first() == its.as_path.first() && (bgp.compares_member_meds || !is_from_member);
        self.rank_before_med() == other.rank_before_med() && is_comparable && other.med(bgp) < self.med(bgp)
    }
}

/// Sorts the paths, the best first.
pub fn ranked(paths: Vec<Path>, bgp: &Bgp) -> Vec<Path> {
    let outbid = paths.iter().map(|path| paths.iter().any(|other| path.is_outbid_by(other, bgp))).collect_vec();
    let rank = |(path, is_outbid): &(Path, bool)| (path.rank_before_med(), *is_outbid, path.tie_break());
    paths.into_iter().zip(outbid).sorted_by_key(rank).map(|(path, _)| path).collect()
}

/// Those of the [`ranked`] paths that carry traffic.
pub fn in_use<'a>(paths: &'a [Path], bgp: &'a Bgp) -> impl Iterator<Item = &'a Path> {
    paths.first().into_iter().flat_map(move |best| {
        let limit = bgp.max_paths[usize::from(best.kind() != RouteKind::Ebgp)].max(1);
        paths
            .iter()
            .filter(|path| path.ties_with(best, bgp))
            .unique_by(|path| (path.leaked_from, path.attributes.next_hop))
            .take(limit)
    })
}

/// Whether the best of the [`ranked`] paths loses to one that is itself outbid, so that no path beats all others.
pub fn depends_on_arrival(paths: &[Path], bgp: &Bgp) -> bool {
    let Some((best, others)) = paths.split_first() else { return false };
    let beats_best = |path: &Path| {
        path.rank_before_med() == best.rank_before_med()
            && !path.is_outbid_by(best, bgp)
            && path.tie_break() < best.tie_break()
    };
    !bgp.has_deterministic_med && others.iter().any(beats_best)
}
