//! Which routed interfaces hear one another, through links and switches.

use std::net::IpAddr;

use indexmap::IndexMap;
use itertools::{Itertools, chain};
use rustc_hash::FxBuildHasher;
use samefate_device::link::{Group, Node, Socket};
use samefate_hsa::{Code, Diagnostic, PortId};
use samefate_routing::wiring::{DeviceId, Down, End, InterfaceId, Link, LinkId, Path, Peer, Wiring};

use super::layout::Topology;
use super::links::shared_subnets;

/// Each socket that a broadcast reaches, with the place in this list of the one before it, and the links between them.
type Flood = IndexMap<(DeviceId, Socket), Option<(usize, Path)>, FxBuildHasher>;

impl Wiring for Topology {
    fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    fn links(&self) -> &[Link] {
        self.links()
    }

    fn wire_at(&self, end: End) -> &[End] {
        self.wire_at(end)
    }

    fn peers(&self, (device, index): InterfaceId) -> &[Peer] {
        self.peers(device, index)
    }

    fn unheard(&self, id: InterfaceId) -> &[InterfaceId] {
        self.unheard.get(&id).map_or(&[], Vec::as_slice)
    }

    fn keeping_up(&self, (device, index): InterfaceId, down: &Down) -> Option<Option<LinkId>> {
        let interface = self.interface(device, index);
        if interface.is_always_up || interface.sockets.is_empty() {
            return Some(None);
        }
        // The highest id is a link to hosts if there is one, and that never fails.
        let ends = interface.sockets.iter().map(|&(port, _)| End { device, port });
        ends.filter(|&end| self.is_up(end, down)).filter_map(|end| self.link_at(end)).max().map(Some)
    }

    fn path_to(&self, id: InterfaceId, peer: &Peer, down: &Down) -> Option<Path> {
        if peer.path.is_some() && !peer.is_direct {
            let split = self.elections.split_trees(self, id, down);
            if !split.is_empty() {
                return self.path_through(id, peer.id(), down, &|end, _| !split.iter().any(|tree| tree.blocks(end)));
            }
        }
        match &peer.path {
            Some(path) if path.iter().all(|&link| self.is_link_up(link, down)) => Some(path.clone()),
            Some(_) if peer.is_direct => None,
            Some(_) => self.path_through(id, peer.id(), down, &|_, _| true),
            None => Some(chain(self.keeping_up(id, down)?, self.keeping_up(peer.id(), down)?).collect()),
        }
    }
}

impl Topology {
    pub fn peers(&self, device: DeviceId, interface: usize) -> &[Peer] {
        &self.peers[device][interface]
    }

    /// The peer of an interface that answers for an address.
    pub fn owner_of(&self, device: DeviceId, interface: usize, address: IpAddr) -> Option<&Peer> {
        let answers = |peer: &&Peer| {
            self.interface(peer.device, peer.interface).mac_for(address).is_some()
                && !self.at_rest.stands_by(self, peer.id(), address)
        };
        self.peers(device, interface).iter().find(answers)
    }

    /// Whether an interface on a port has a peer that only a switch outside the snapshot could lead to.
    pub(crate) fn rests_on_unseen_switch(&self, end: End) -> bool {
        self.routed_on(end).any(|(index, ..)| self.peers(end.device, index).iter().any(|peer| peer.path.is_none()))
    }

    /// The routed interfaces that a frame which arrives on a socket can be for, nearest first. Those of
    /// devices that don't route come last.
    pub fn gateways(&self, device: DeviceId, socket: Socket) -> Vec<InterfaceId> {
        let mut sockets = self.bridged_with(device, socket);
        sockets.insert(0, socket);
        let flood = self.flood(device, &sockets, &|_, _| true);
        let reached = flood.keys().filter_map(|&(device, socket)| Some((device, self.interface_at(device, socket)?)));
        reached.unique().sorted_by_key(|&(device, _)| self.nodes[device].is_routing_off).collect()
    }

    /// The MACs that the hosts behind a socket may send to. Those behind a switch port use the addresses that routers
    /// share, if there are any. Frames on a routed port are for that router.
    pub fn gateway_macs(&self, device: DeviceId, socket: Socket) -> Vec<u64> {
        let gateways = self.gateways(device, socket);
        let groups =
            gateways.iter().flat_map(|&id| self.interface(id.0, id.1).groups.iter().map(move |group| (id, group)));
        let served = groups.filter(|&(id, group)| self.bridges(device, socket) && self.at_rest.forwards(id, group));
        let mac =
            |((router, index), group): (InterfaceId, &Group)| group.mac.unwrap_or(self.interface(router, index).mac);
        let shared = served.sorted_by_key(|(_, group)| group.address.value).map(mac).unique().collect_vec();
        let nearest = gateways.first().map(|&(router, index)| self.interface(router, index).mac);
        if shared.is_empty() { nearest.into_iter().collect() } else { shared }
    }

    /// The linked ports that an interface's broadcasts could come to.
    pub(crate) fn linked_ports_of_lan(&self, (device, index): InterfaceId) -> Vec<End> {
        let flood = self.flood(device, &self.interface(device, index).sockets, &|_, _| true);
        let ends = flood.keys().map(|&(device, (port, _))| End { device, port });
        ends.filter(|&end| !self.is_edge(end)).sorted().dedup().collect()
    }

    /// The links that lead from `to` back to `from`, by ports that are up. `passes` is asked about each of those ports,
    /// and told whether frames leave by it.
    pub(crate) fn path_through(
        &self,
        (device, index): InterfaceId,
        to: InterfaceId,
        down: &Down,
        passes: &dyn Fn(End, bool) -> bool,
    ) -> Option<Path> {
        let passes = |end, is_leaving| self.is_up(end, down) && passes(end, is_leaving);
        self.path_in(&self.flood(device, &self.interface(device, index).sockets, &passes), to)
    }

    pub(super) fn find_peers(&mut self) {
        let mut peers = self.nodes.iter().map(|node| vec![Vec::new(); node.interfaces.len()]).collect_vec();
        let (mut unwired, mut unheard) = (Vec::new(), Vec::new());
        let by_subnet = shared_subnets(&self.nodes, &mut vec![]);
        let mut candidates = by_subnet.values().flatten().copied().collect_vec();
        // A stated link joins two interfaces even if others reuse their subnet.
        for end in self.links().iter().flat_map(|link| link.ends()) {
            let interfaces = self.nodes[end.device].interfaces.iter();
            let on_it = interfaces.positions(|own| own.sockets.iter().any(|&(port, _)| port == end.port));
            candidates.extend(on_it.map(|index| (end.device, index)));
        }
        for (device, index) in candidates.into_iter().sorted().dedup() {
            let interface = self.interface(device, index);
            let flood = self.flood(device, &interface.sockets, &|_, _| true);
            let heard = flood.keys().filter_map(|&(other, socket)| Some((other, self.interface_at(other, socket)?)));
            let listed = interface.addresses.iter().filter_map(|own| by_subnet.get(&own.trunc())).flatten().copied();
            let is_direct = interface.sockets.len() == 1 && flood.keys().all(|&(other, at)| !self.bridges(other, at));
            for (other, its) in heard.chain(listed).filter(|&(other, _)| other != device).sorted().dedup() {
                let far = self.interface(other, its);
                let path = self.path_in(&flood, (other, its));
                if !(interface.shares_subnet(far) || interface.is_unnumbered() && far.is_unnumbered() && path.is_some())
                {
                    continue;
                }
                let may_be_wired = || self.has_open_socket(device, index) && self.has_open_socket(other, its);
                if path.is_some() || may_be_wired() {
                    unwired.extend(path.is_none().then_some((device, index, other)));
                    peers[device][index].push(Peer { device: other, interface: its, path, is_direct });
                } else {
                    unheard.push(((device, index), (other, its)));
                }
            }
        }
        if let Some(&(device, index, other)) = unwired.first() {
            let interface = self.interface(device, index);
            let message = format!(
                "no known link joins {} pairs of interfaces that share a subnet, such as {}:{} and one on {}: they are taken to hear each other while both are up",
                unwired.len().div_ceil(2),
                self.nodes[device].name,
                interface.name,
                self.nodes[other].name,
            );
            let hint = "add `show cdp neighbors` output, or list the links in samefate.yaml";
            self.warnings.push(Code::Missing.at(interface.source.place, message).hint(hint));
        }
        (self.peers, self.unheard) = (peers, unheard.into_iter().into_group_map().into_iter().collect());
        self.warnings.extend(self.warning_of_flows());
    }

    fn warning_of_flows(&self) -> Option<Diagnostic> {
        self.peers.iter().enumerate().find_map(|(device, interfaces)| {
            interfaces.iter().flatten().find_map(|peer| {
                let ends = peer.path.iter().flatten().flat_map(|&link| self.link(link).ends());
                let bridge = ends.map(|end| &self.nodes[end.device]).find(|node| node.is_programmed)?;
                let [near, far] = [device, peer.device].map(|router| &self.nodes[router].name);
                let message = format!(
                    "the flows of {} are taken to pass ARP and routing protocols between routers in one subnet, such as {near} and {far}",
                    bridge.name
                );
                Some(Code::Unsupported.at(None, message))
            })
        })
    }

    /// Whether a switch that the snapshot lacks could be attached to the interface.
    fn has_open_socket(&self, device: DeviceId, index: usize) -> bool {
        self.interface(device, index).sockets.iter().any(|&(port, tag)| {
            let end = End { device, port };
            match self.wire_at(end).iter().filter(|&&far| far != end).exactly_one() {
                // Unless a file states the cable, a tag that the far end lacks is added or taken off on the way.
                Ok(far) => !self.stated.contains(&end) && !self.takes(far.device, (far.port, tag)),
                Err(_) => !self.is_for_hosts(end),
            }
        })
    }

    fn is_for_hosts(&self, end: End) -> bool {
        self.is_lone_access_port(end) && self.has_stated_trunks(end.device)
    }

    /// Where files state a switch's links to other switches, an access port that they leave out has only hosts.
    pub(crate) fn host_ports(&self, device: DeviceId) -> Vec<PortId> {
        if !self.has_stated_trunks(device) {
            return vec![];
        }
        self.ports(device).filter(|&end| self.is_lone_access_port(end)).map(|end| end.port).collect()
    }

    fn is_lone_access_port(&self, end: End) -> bool {
        self.switching(end).is_some_and(|port| !port.is_trunk) && self.is_edge(end) && self.unread_at(end).is_none()
    }

    fn has_stated_trunks(&self, device: DeviceId) -> bool {
        let is_switched = |end: End| self.switching(end).is_some();
        let leads_to_switch =
            |own: End| self.stated.contains(&own) && is_switched(own) && self.far_end(own).is_some_and(is_switched);
        self.ports(device).any(leads_to_switch)
    }

    pub(crate) fn takes(&self, device: DeviceId, socket: Socket) -> bool {
        self.bridges(device, socket) || self.interface_at(device, socket).is_some()
    }

    /// Whether frames for other devices may pass through a socket.
    pub(crate) fn bridges(&self, device: DeviceId, socket: Socket) -> bool {
        self.nodes[device].is_programmed || self.vlan_at.contains_key(&(device, socket))
    }

    fn bridged_with(&self, device: DeviceId, socket @ (_, tag): Socket) -> Vec<Socket> {
        let node = &self.nodes[device];
        match self.vlan_at.get(&(device, socket)) {
            Some(&vlan) => node.vlans[vlan].clone(),
            None if node.is_programmed => node.ports.iter().map(|(port, _)| (*port, tag)).collect(),
            None => vec![],
        }
    }

    /// It crosses the ports that `passes` allows, even those that a fault keeps down.
    fn flood(&self, device: DeviceId, from: &[Socket], passes: &dyn Fn(End, bool) -> bool) -> Flood {
        let mut flood: Flood = from.iter().map(|&socket| ((device, socket), None)).collect();
        let mut next = 0;
        while let Some((&(device, socket @ (port, tag)), _)) = flood.get_index(next) {
            let near = End { device, port };
            for &far in self.wire_at(near).iter().filter(|&&far| passes(near, true) && passes(far, false)) {
                let links = [near, far].into_iter().filter_map(|end| self.link_at(end)).dedup().collect();
                flood.entry((far.device, (far.port, tag))).or_insert(Some((next, links)));
            }
            let came_by_wire = flood[next].as_ref().is_some_and(|(_, links)| !links.is_empty());
            for other in if came_by_wire { self.bridged_with(device, socket) } else { vec![] } {
                flood.entry((device, other)).or_insert(Some((next, Path::new())));
            }
            next += 1;
        }
        flood
    }

    fn path_in(&self, flood: &Flood, (device, interface): InterfaceId) -> Option<Path> {
        let sockets = self.interface(device, interface).sockets.iter();
        let nearest = sockets.filter_map(|&socket| flood.get_index_of(&(device, socket))).min()?;
        let steps = std::iter::successors(flood[nearest].as_ref(), |(before, _)| flood[*before].as_ref());
        Some(steps.flat_map(|(_, links)| links.iter().copied()).collect())
    }
}
