//! What the elections of a network rest on in every state of the links, and what captured output says of their ties.

use itertools::Itertools;
use samefate_device::digest::digest;
use samefate_device::link::Socket;
use samefate_hsa::{PortId, Source};
use samefate_routing::wiring::InterfaceId;

use super::domains::{Domain, domains, joints};
use super::groups::{Contest, Filters, contests};
use super::ties::{Claim, Fact, Name, Ties};
use super::tree::Tree;
use crate::topology::{DeviceId, Down, End, Link, Topology, components};

/// So many ways of breaking the ties of one election are tried.
pub(super) const MAX_OUTCOMES: usize = 256;

#[derive(Default)]
pub(crate) struct Elections {
    pub(super) domains: Vec<Domain>,
    pub(super) contests: Vec<Contest>,
    /// For each device, whether it has trunks, and every switch that they lead on to is read.
    pub(super) knows_switches: Vec<bool>,
    /// For each device, the switch ports that lead only to hosts.
    pub(super) host_ports: Vec<Vec<PortId>>,
    /// These give the roles that captured output shows. Those that no ties give are kept as captured.
    pub usual: Ties,
    /// The indices of the domains in which only one tree gives what captured output shows.
    pub(super) pinned: Vec<usize>,
    /// A digest of those roles, if any was captured.
    pub(super) captured: Option<u128>,
}

impl Elections {
    /// Without `filters`, no election is computed.
    pub fn new(topology: &Topology, filters: Option<&Filters>) -> Elections {
        let names = topology.nodes.iter().map(|node| Name::from(node.name.to_lowercase())).collect_vec();
        let (joints, devices) = (joints(topology), 0..topology.nodes.len());
        let mut knows_switches = vec![false; topology.nodes.len()];
        for switches in components(&joints.iter().map(|joint| joint.ends.map(|(end, _)| end.device)).collect_vec()) {
            let is_closed = switches.iter().all(|&device| is_closed(topology, device));
            switches.into_iter().for_each(|device| knows_switches[device] = is_closed);
        }
        let mut elections = Elections {
            domains: domains(topology, &joints, &names),
            contests: contests(topology, filters.unwrap_or_default(), &names),
            knows_switches,
            host_ports: devices.map(|device| topology.host_ports(device)).collect(),
            ..Elections::default()
        };
        if filters.is_none() {
            elections.domains.iter_mut().for_each(|domain| domain.unread = Some(Source::default()));
            elections.contests.iter_mut().for_each(|contest| contest.is_unread = true);
        }
        elections
    }

    /// Fills in what captured output says. The topology must hold these elections, and keeps no other copy of them.
    pub fn heed_captures(topology: &mut Topology) {
        let (own, at_rest) = (&topology.elections, Down::default());
        let (mut usual, mut rows, mut pinned) = (Ties::default(), Vec::new(), Vec::new());
        for (index, domain) in own.domains.iter().enumerate().filter(|(_, domain)| domain.is_captured()) {
            let blocking = domain.ends().filter(|end| end.is_captured_blocking == Some(true)).collect_vec();
            let name = |switch: usize| &domain.switches[switch].name;
            let ports = blocking.iter().map(|end| (name(end.switch), &end.name));
            rows.extend(ports.flat_map(|port| domain.vlans.iter().map(move |vlan| digest((port, vlan)))));
            let shows = |ties: &Ties| {
                let tree = domain.tree(topology, &at_rest, ties);
                (domain.matches_capture(&tree), tree.asked)
            };
            match explain(&usual, shows) {
                Some(facts) => {
                    usual = usual.with(&facts);
                    pinned.extend(domain.has_one_captured_tree(topology, &usual).then_some(index));
                }
                // The output may not cover these VLANs.
                None if blocking.is_empty() => {}
                None => usual.kept_vlans = usual.kept_vlans.with(domain.vlans),
            }
        }
        for contest in own.contests.iter().filter(|contest| contest.is_captured()) {
            rows.extend(
                contest.members.iter().map(|member| digest((contest.address, &member.name, member.group.captured))),
            );
            let shows = |ties: &Ties| {
                let gateway = contest.gateway(topology, &at_rest, ties);
                let mut members = contest.members.iter();
                let agrees = members
                    .all(|member| member.group.captured.is_none_or(|is| is == gateway.active.contains(&member.id)));
                (
                    agrees,
                    gateway
                        .asked
                        .into_iter()
                        .filter(|fact| !matches!(fact, Fact::Holds(Claim::Forwards(..), _)))
                        .collect(),
                )
            };
            match explain(&usual, shows) {
                Some(facts) => usual = usual.with(&facts),
                None => usual.kept_addresses.push(contest.address),
            }
        }
        let has_captures = !rows.is_empty() || own.domains.iter().any(Domain::is_captured);
        let captured = has_captures.then(|| digest(rows.into_iter().sorted().collect_vec()));
        if let Some(own) = std::sync::Arc::get_mut(&mut topology.elections) {
            (own.usual, own.pinned, own.captured) = (usual, pinned, captured);
        }
    }

    /// The domains that an interface's LAN is in.
    pub(super) fn domains_of<'a>(
        &'a self,
        topology: &Topology,
        (device, index): InterfaceId,
    ) -> impl Iterator<Item = &'a Domain> + Clone + use<'a> {
        let sockets = if self.domains.is_empty() { &[][..] } else { &topology.interface(device, index).sockets };
        let entry = sockets.iter().find_map(|&(port, tag)| {
            let own = End { device, port };
            let mut ends = [own].into_iter().chain(topology.wire_at(own).iter().copied());
            ends.find_map(|end| Some((end.device, topology.vlan_of(end.device, (end.port, tag))?)))
        });
        self.domains.iter().filter(move |domain| entry.is_some_and(|(device, vlan)| domain.has(device, vlan)))
    }

    /// The trees of an interface's LAN that leave some switches apart, though links join them.
    pub fn split_trees(&self, topology: &Topology, id: InterfaceId, down: &Down) -> Vec<Tree> {
        let domains = self.domains_of(topology, id).filter(|domain| domain.may_split());
        let trees = domains.map(|domain| domain.tree(topology, down, &self.usual));
        trees.filter(|tree| tree.blocked.iter().any(|port| port.is_inconsistent)).collect()
    }

    /// Whether the tree that a socket is in is computed.
    pub fn computes(&self, topology: &Topology, device: DeviceId, socket: Socket) -> bool {
        let Some(vlan) = topology.vlan_of(device, socket) else { return false };
        self.domains.iter().filter(|domain| domain.has(device, vlan)).all(|domain| domain.is_computed(&self.usual))
    }

    /// Whether hellos meet the same filters in another network, whose nodes and links are the same.
    pub fn hears_like(&self, other: &Elections) -> bool {
        let [ours, theirs] = [self, other].map(|side| {
            let members =
                side.contests.iter().flat_map(|contest| contest.members.iter().map(|own| (own, contest.is_whole)));
            members.map(|(member, is_whole)| (&member.heeds, &member.stopped_at, is_whole))
        });
        ours.eq(theirs)
    }
}

/// Whether none of a switch's ports may lead to a switch that isn't read.
fn is_closed(topology: &Topology, device: DeviceId) -> bool {
    let (node, host_ports) = (&topology.nodes[device], topology.host_ports(device));
    let bridges_otherwise = |end: End| {
        let far = &topology.nodes[end.device];
        far.is_programmed || far.vlans.iter().flatten().any(|socket| socket.0 == end.port)
    };
    let is_known = |end: End| match topology.link_at(end).map(|link| (topology.link(link), topology.is_stated(link))) {
        Some((Link::Cable(ends), true)) => {
            ends.iter().all(|&end| topology.switching(end).is_some() || !bridges_otherwise(end))
        }
        _ => host_ports.contains(&end.port),
    };
    node.unread.is_empty() && topology.ports(device).filter(|&end| topology.switching(end).is_some()).all(is_known)
}

/// The facts under which an election shows what was captured. `shows` tells whether it does, and what it asked.
fn explain(usual: &Ties, shows: impl Fn(&Ties) -> (bool, Vec<Fact>)) -> Option<Vec<Fact>> {
    let mut found = None;
    usual.explore(MAX_OUTCOMES, |ties| {
        if found.is_some() {
            return vec![];
        }
        let (agrees, asked) = shows(ties);
        found = agrees.then(|| asked.clone());
        asked
    });
    found
}

impl Domain {
    pub fn has(&self, device: DeviceId, vlan: u16) -> bool {
        self.vlans.contains(vlan) && self.switches.iter().any(|switch| switch.device == device)
    }

    fn is_captured(&self) -> bool {
        self.ends().any(|end| end.is_captured_blocking.is_some())
    }

    fn matches_capture(&self, tree: &Tree) -> bool {
        let blocks = |ports: &[End]| ports.iter().any(|&port| tree.blocks(port));
        self.ends().all(|end| end.is_captured_blocking.is_none_or(|is_blocking| is_blocking == blocks(&end.ports)))
    }

    fn has_one_captured_tree(&self, topology: &Topology, usual: &Ties) -> bool {
        let mut trees = Vec::new();
        let is_whole = self.ends().all(|end| end.is_captured_blocking.is_some())
            || usual.explore(MAX_OUTCOMES, |ties| {
                let tree = self.tree(topology, &Down::default(), ties);
                trees.extend(
                    self.matches_capture(&tree).then(|| tree.blocked.into_iter().map(|port| port.ports).collect_vec()),
                );
                tree.asked
            });
        is_whole && trees.iter().all_equal()
    }
}

impl Contest {
    pub fn is_captured(&self) -> bool {
        self.members.iter().any(|member| member.group.captured.is_some())
    }
}
