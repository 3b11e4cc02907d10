//! The roles of all switch ports and gateways, in one state of the links and with one way of breaking ties.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use samefate_device::link::Group;
use samefate_device::roles::{DeviceRoles, GroupState, PortState};
use samefate_hsa::Source;
use samefate_routing::wiring::InterfaceId;

use super::domains::Domain;
use super::gateway::Gateway;
use super::learning::lessons;
use super::ties::{Claim, Fact, Ties};
use super::tree::Tree;
use crate::topology::{DeviceId, Down, End, LinkId, Topology};

/// The ports that some frames enter or leave by, each with their tag.
type Sockets = FxHashSet<(End, Option<u16>)>;
/// A fact that no file gives, with a device and a line of the election that rests on it.
pub(crate) type Tie = (Fact, DeviceId, Source);

#[derive(Clone, Default)]
pub struct Roles {
    /// A VLAN has one for each set of switches that it joins, and none where no link between switches carries it.
    pub trees: Vec<Tree>,
    pub gateways: Vec<Gateway>,
    /// Those of each device that has any, and the links whose failure could change them.
    devices: BTreeMap<DeviceId, (Arc<DeviceRoles>, Vec<LinkId>)>,
    /// The links whose failure could split a VLAN, and so change any router's routes.
    splitting: Vec<LinkId>,
}

impl Roles {
    pub(crate) fn new(topology: &Topology, down: &Down, ties: &Ties) -> Roles {
        let elections = &topology.elections;
        let trees = elections.domains.iter().map(|domain| domain.tree(topology, down, ties)).collect_vec();
        let gateways = elections.contests.iter().map(|contest| contest.gateway(topology, down, ties)).collect_vec();
        let mut drafts = Drafts { topology, devices: BTreeMap::new() };
        for (domain, tree) in elections.domains.iter().zip(&trees) {
            drafts.add_tree(domain, tree, down);
        }
        for (contest, gateway) in elections.contests.iter().zip(&gateways) {
            for (member, duties) in contest.members.iter().zip(&gateway.duties) {
                let (roles, links) = drafts.of(member.id.0);
                let (interface, address) = (member.id.1, member.group.address.value);
                let is_known = gateway.is_computed && contest.is_whole;
                roles.groups.extend(duties.map(|duties| GroupState { interface, address, duties, is_known }));
                links.extend(&gateway.links);
            }
            for (device, learnt, path) in lessons(topology, down, &trees, contest, gateway) {
                let (roles, links) = drafts.of(device);
                roles.gateway_macs.push(learnt);
                links.extend(path);
            }
            // Any switch of the LAN may learn of another router once the roles change.
            let domains = contest.members.iter().flat_map(|member| elections.domains_of(topology, member.id));
            let switches = domains.flat_map(|domain| &domain.switches).map(|switch| switch.device);
            let sockets = contest.members.iter().flat_map(|member| {
                let (device, index) = member.id;
                topology.interface(device, index).sockets.iter().map(move |&(port, _)| End { device, port })
            });
            let beside =
                sockets.filter_map(|end| topology.far_end(end)).filter(|&far| topology.switching(far).is_some());
            for device in switches.chain(beside.map(|far| far.device)).unique() {
                drafts.of(device).1.extend(&gateway.links);
            }
        }
        let finish = |(device, (roles, links)): (DeviceId, (DeviceRoles, Vec<LinkId>))| {
            (device, (Arc::new(roles), links.into_iter().sorted().dedup().collect()))
        };
        let splitting = elections.domains.iter().filter(|domain| domain.may_split()).flat_map(Domain::links);
        let splitting = splitting.sorted().dedup().collect();
        Roles { trees, gateways, devices: drafts.devices.into_iter().map(finish).collect(), splitting }
    }

    pub(crate) fn of(&self, device: DeviceId) -> Option<Arc<DeviceRoles>> {
        self.devices.get(&device).map(|(roles, _)| roles.clone())
    }

    /// The links whose failure could change a device's roles, or who hears whom across a VLAN.
    pub(crate) fn links_of(&self, device: DeviceId) -> impl Iterator<Item = LinkId> {
        self.devices.get(&device).into_iter().flat_map(|(_, links)| links).chain(&self.splitting).copied()
    }

    /// Whether a port blocks the frames with this tag.
    pub fn blocks(&self, topology: &Topology, end: End, tag: Option<u16>) -> bool {
        let (Some(own), Some(vlan)) = (topology.switching(end), topology.vlan_of(end.device, (end.port, tag))) else {
            return false;
        };
        let states = self.devices.get(&end.device).into_iter().flat_map(|(roles, _)| &roles.ports);
        let state = states.into_iter().find(|state| state.port == end.port && state.computed.contains(vlan));
        state.map(|state| state.blocked).or(own.tree.captured).is_some_and(|blocked| blocked.contains(vlan))
    }

    /// Whether the router was elected to forward for a group. It is `None` if the group stays as captured.
    pub(crate) fn is_forwarder(&self, (device, index): InterfaceId, group: &Group) -> Option<bool> {
        let mut states = self.devices.get(&device)?.0.groups.iter();
        let state = states.find(|state| (state.interface, state.address) == (index, group.address.value))?;
        Some(state.duties.forwards)
    }

    pub(crate) fn forwards(&self, id: InterfaceId, group: &Group) -> bool {
        self.is_forwarder(id, group).unwrap_or(group.captured != Some(false))
    }

    /// Whether an interface has this address only as a member of a group for which it stands by.
    pub(crate) fn stands_by(&self, topology: &Topology, id: InterfaceId, address: IpAddr) -> bool {
        let mut groups = topology.interface(id.0, id.1).groups.iter();
        groups.any(|group| group.has(address) && !self.forwards(id, group))
    }

    /// The facts that the roles at these sockets rest on. What captured
    /// output shows is not among them. Without `minds_ways`, neither are those that decide only the way that frames take.
    pub(crate) fn ties_at(&self, topology: &Topology, down: &Down, sockets: &Sockets, minds_ways: bool) -> Vec<Tie> {
        let (elections, mut ties) = (&topology.elections, Vec::new());
        for (index, (domain, tree)) in
            elections.domains.iter().zip(&self.trees).enumerate().filter(|(_, (_, tree))| tree.has_tie())
        {
            let is_in_tree = |&(end, tag): &(End, Option<u16>)| {
                topology.vlan_of(end.device, (end.port, tag)).is_some_and(|vlan| domain.has(end.device, vlan))
            };
            let is_settled = down.is_empty() && elections.pinned.contains(&index);
            if (minds_ways || !domain.is_plain) && !is_settled && sockets.iter().any(is_in_tree) {
                let first = &domain.switches[0];
                ties.extend(tree.asked.iter().map(|fact| (fact.clone(), first.device, first.source)));
            }
        }
        for (contest, gateway) in elections.contests.iter().zip(&self.gateways).filter(|(_, own)| own.has_tie()) {
            let is_met = |&(device, index): &InterfaceId| {
                let mut own = topology.interface(device, index).sockets.iter();
                own.any(|&(port, tag)| sockets.contains(&(End { device, port }, tag)))
            };
            let is_open = |fact: &&Fact| match fact {
                Fact::Holds(Claim::CameFirst(..), _) => !contest.is_captured(),
                Fact::Holds(Claim::IsDown(..), _) => !contest.is_captured() || !down.is_empty(),
                _ => true,
            };
            if let Some(first) = contest.members.first().filter(|_| gateway.members.iter().any(is_met)) {
                let open = gateway.asked.iter().filter(is_open);
                ties.extend(open.map(|fact| (fact.clone(), first.id.0, first.group.address.source)));
            }
        }
        ties
    }

    pub(crate) fn has_ties(&self) -> bool {
        self.trees.iter().any(Tree::has_tie) || self.gateways.iter().any(Gateway::has_tie)
    }
}

struct Drafts<'a> {
    topology: &'a Topology,
    devices: BTreeMap<DeviceId, (DeviceRoles, Vec<LinkId>)>,
}

impl Drafts<'_> {
    fn of(&mut self, device: DeviceId) -> &mut (DeviceRoles, Vec<LinkId>) {
        let elections = &self.topology.elections;
        self.devices.entry(device).or_insert_with(|| {
            let (knows_trees, host_ports) = (elections.knows_switches[device], elections.host_ports[device].clone());
            (DeviceRoles { knows_trees, host_ports, ..DeviceRoles::default() }, vec![])
        })
    }

    fn add_tree(&mut self, domain: &Domain, tree: &Tree, down: &Down) {
        let may_move = domain.may_block() || domain.ends().any(|end| end.is_captured_blocking == Some(true));
        for switch in &domain.switches {
            let (roles, links) = self.of(switch.device);
            roles.knows_trees &= tree.is_computed;
            links.extend(domain.links().filter(|_| may_move));
        }
        // A tree that isn't computed may have opened any port since one of its links failed.
        if !may_move || !tree.is_computed && !domain.links().any(|link| down.contains(link)) {
            return;
        }
        for &end in domain.ends().flat_map(|end| &end.ports) {
            let ports = &mut self.of(end.device).0.ports;
            let index = ports.binary_search_by_key(&end.port, |state| state.port).unwrap_or_else(|index| {
                ports.insert(
                    index,
                    PortState { port: end.port, computed: Default::default(), blocked: Default::default() },
                );
                index
            });
            let state = &mut ports[index];
            state.computed = state.computed.with(domain.vlans);
            if tree.blocks(end) {
                state.blocked = state.blocked.with(domain.vlans);
            }
        }
    }
}
