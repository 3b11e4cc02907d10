//! The two versions of each device, and the networks that mix them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;

use samefate_device::link::Node;
use samefate_device::member::{DeviceState, Forwarder, Member};
use samefate_device::routing::RoutingSettings;
use samefate_hsa::{Diagnostic, Pipeline, PortId, Source};

use super::influence::{self, Compared};
use super::stand_in::{renumbered, stand_in};
use crate::graph::{Doubt, Reason};
use crate::negotiation::negotiate_trunks;
use crate::network::Network;
use crate::reach::addresses_of;
use crate::topology::{DeviceId, End, Topology, components};

/// The devices that are switched over. Their ids are their places among the [`DevicePair`].
pub type Mix = BTreeSet<DeviceId>;

/// The devices of one name before and after the change.
pub struct DevicePair {
    /// The ids are those in the networks before and after.
    pub ids: [Option<DeviceId>; 2],
    pub is_changed: bool,
    pub ports: Vec<[PortId; 2]>,
}

/// A port under one name in every mix: its id before, unless it exists only after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Port {
    pub device: DeviceId,
    id: PortId,
    is_new: bool,
}

/// Where a packet is delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Exit {
    Edge(Port, Option<u16>),
    /// The packet goes to hosts on a link between devices, whichever of those sends it. The port is the link's first.
    Link(Port),
    /// The router that has its address receives it.
    Received,
}

struct BothVersions {
    members: [Member; 2],
    exists: [bool; 2],
    /// These map the port ids of each side to those of the other.
    partners: [HashMap<PortId, PortId>; 2],
}

#[derive(Default)]
pub struct Versions {
    devices: Vec<BothVersions>,
    pub changed: Mix,
    /// The devices whose change may reach other devices, through links, addresses or routes.
    pub(super) far_reaching: Mix,
    /// The routers that have a bridge in their place on one side.
    pub replaced: Mix,
    /// What is not known about any mix.
    pub doubts: Vec<Doubt>,
    wires: [BTreeSet<[Port; 2]>; 2],
    /// The wires that must have a switch in them, which the snapshot lacks. Each mix finds them by their subnets.
    indirect: BTreeSet<[Port; 2]>,
    first_on_link: BTreeMap<Port, Port>,
    addresses: BTreeSet<IpAddr>,
}

pub(super) struct Mixed {
    pub mix: Mix,
    pub network: Network,
    /// The addresses that routers have only in other mixes. Nobody answers for such a next hop.
    pub absent: Vec<IpAddr>,
    filters: Vec<(DeviceId, Arc<Compared>)>,
}

struct AbsentDevice;

impl Forwarder for AbsentDevice {
    fn lower(&self, _: &DeviceState) -> Result<Arc<Pipeline>, Diagnostic> {
        Ok(Arc::default())
    }
}

impl BothVersions {
    fn new(networks: [&Network; 2], pair: &DevicePair) -> BothVersions {
        let found = [0, 1].map(|side| pair.ids[side].map(|id| member(networks[side], id)));
        let name = found.iter().flatten().map(|member| member.node.name.clone()).next().unwrap_or_default();
        let absent = || Member {
            node: Node { name: name.clone(), ..Node::default() },
            routing: Default::default(),
            dependencies: Default::default(),
            forwarder: Arc::new(AbsentDevice),
        };
        let mut members = found.map(|member| member.unwrap_or_else(absent));
        let partners = [0, 1].map(|side| pair.ports.iter().map(|ids| (ids[side], ids[1 - side])).collect());
        let exists = pair.ids.map(|id| id.is_some());
        if let Ok(bridge) = members.iter().positions(|member| member.node.is_programmed).exactly_one()
            && exists == [true; 2]
        {
            members[bridge] = stand_in(&members[1 - bridge], &members[bridge], &partners[1 - bridge]);
        }
        BothVersions { members, exists, partners }
    }
}

/// A captured table that the configs explain gives way to them, so that routes can follow the mix.
fn member(network: &Network, device: DeviceId) -> Member {
    let mut member = network.member(device);
    for (table, router) in network.plane.tables(device) {
        let is_whole = network.plane.unknown_routes(router, false).is_none();
        if is_whole && network.capture(router).is_some() && network.is_capture_explained(router) {
            member.dependencies.captures.remove(table);
        }
    }
    member
}

/// Both versions' settings for each table that either has.
fn tables(members: &[Member; 2]) -> impl Iterator<Item = [&RoutingSettings; 2]> {
    static NONE: LazyLock<RoutingSettings> = LazyLock::new(RoutingSettings::default);
    let ids = members.iter().flat_map(|member| member.routing.keys()).unique();
    ids.map(|id| members.each_ref().map(|member| member.routing.get(id).unwrap_or(&NONE)))
}

/// Each two ports that one link or segment joins.
fn joined(topology: &Topology) -> impl Iterator<Item = [End; 2]> {
    let ends = topology.links().iter().flat_map(|link| link.ends());
    ends.flat_map(|&near| topology.wire_at(near).iter().filter(move |far| near < **far).map(move |&far| [near, far]))
}

impl Versions {
    pub fn new(networks: [&Network; 2], pairs: &[DevicePair]) -> Versions {
        let devices = pairs.iter().map(|pair| BothVersions::new(networks, pair)).collect_vec();
        let has_bridge = |device: &BothVersions| device.members.iter().any(|member| member.node.is_replaced);
        let members = devices.iter().flat_map(|device| &device.members);
        let mut versions = Versions {
            changed: pairs.iter().positions(|pair| pair.is_changed).collect(),
            replaced: devices.iter().positions(has_bridge).collect(),
            addresses: members.flat_map(|member| addresses_of(&member.node)).collect(),
            devices,
            ..Versions::default()
        };
        for (side, network) in networks.into_iter().enumerate() {
            versions.add_wires(side, network, pairs);
        }
        versions.find_far_reaching();
        for ports in components(versions.wires.iter().flatten()) {
            versions.first_on_link.extend(ports.iter().map(|&port| (port, ports[0])));
        }
        versions.doubts = versions.doubted_tables();
        versions
    }

    /// Adds the wires of one side, with those that a bridge inherits from the subnets of its router.
    fn add_wires(&mut self, side: usize, network: &Network, pairs: &[DevicePair]) {
        let ids: HashMap<_, _> = pairs.iter().zip(0..).filter_map(|(pair, id)| Some((pair.ids[side]?, id))).collect();
        let own = |end: End| Some(End { device: *ids.get(&end.device)?, ..end });
        let stated = joined(network.topology()).filter_map(|[near, far]| Some([own(near)?, own(far)?])).collect_vec();
        let topology =
            Topology::new(self.devices.iter().map(|device| device.members[side].node.clone()).collect(), &stated);
        let wire = |ends: [End; 2]| {
            let [near, far] = ends.map(|end| self.port_on(side, end));
            [near.min(far), near.max(far)]
        };
        // As a cable of the rebuilt topology, such a wire has a fault or parts two peers.
        let original = network.topology();
        let is_indirect = |&[near, far]: &[End; 2]| {
            let is_stated =
                original.far_end(near).and(original.link_at(near)).is_some_and(|link| original.is_stated(link));
            let link = own(near).and_then(|end| topology.link_at(end));
            let needs_switch = [near, far].into_iter().any(|end| original.rests_on_unseen_switch(end));
            !is_stated && (needs_switch || topology.faults().iter().any(|fault| Some(fault.link) == link))
        };
        let indirect = joined(original).filter(is_indirect).filter_map(|[near, far]| Some([own(near)?, own(far)?]));
        let indirect = indirect.filter(|ends| topology.far_end(ends[0]).is_some()).map(wire).collect_vec();
        self.wires[side] = joined(&topology).map(wire).collect();
        self.indirect.extend(indirect);
    }

    fn find_far_reaching(&mut self) {
        for wire in self.wires[0].symmetric_difference(&self.wires[1]) {
            let ends = wire.map(|port| port.device);
            // Moving a cable is a change too.
            if !ends.iter().any(|device| self.changed.contains(device)) {
                self.changed.insert(ends[0]);
            }
            self.far_reaching.extend(ends);
        }
        let mut all_settings = self.devices.iter().flat_map(|device| tables(&device.members)).flatten();
        let has_overlay = all_settings.any(|settings| settings.bgp.is_some() || !settings.tunnels.is_empty());
        for &id in &self.changed {
            let BothVersions { members: members @ [old, new], exists, .. } = &self.devices[id];
            let former_id = |port| Some(self.port_on(1, End { device: id, port })).filter(|port| !port.is_new);
            let renamed = renumbered(&new.node, |port| former_id(port).map_or(PortId::unlisted(0), |port| port.id));
            let is_alike = influence::look_alike([&old.node, &renamed])
                && tables(members).all(|versions| influence::announce_alike(versions, has_overlay));
            if !is_alike || *exists != [true; 2] {
                self.far_reaching.insert(id);
            }
        }
        self.far_reaching.retain(|device| self.changed.contains(device));
    }

    /// A table that can't be computed holds in a mix only if nothing moves a route.
    fn doubted_tables(&self) -> Vec<Doubt> {
        let Some(first) = self.captures().next() else { return vec![] };
        let ends = [Mix::new(), self.changed.clone()].map(|mix| self.mixed(&mix));
        for end in &ends {
            let state = end.network.state(Default::default(), false);
            end.network.plane.prefixes().for_each(|prefix| _ = state.routes.visit(prefix, |_, _| ()));
        }
        let moves_routes = !self.far_reaching.is_empty() || ends.iter().any(|end| end.steering().next().is_some());
        let has_new_statics = |&(device, _): &(DeviceId, Source)| {
            !tables(&self.devices[device].members).all(influence::have_same_statics)
        };
        let doubt = |(device, source)| Doubt::new(device, Reason::UnexplainedCapture, source);
        self.captures().find(has_new_statics).or(moves_routes.then_some(first)).into_iter().map(doubt).collect()
    }

    fn captures(&self) -> impl Iterator<Item = (DeviceId, Source)> {
        let capture = |device: &BothVersions| {
            device.members.iter().rev().find_map(|member| member.dependencies.captures.values().next().copied())
        };
        self.devices.iter().enumerate().filter_map(move |(id, device)| Some((id, capture(device)?)))
    }

    pub fn name(&self, device: DeviceId) -> &str {
        &self.devices[device].members[0].node.name
    }

    pub(super) fn device_count(&self) -> usize {
        self.devices.len()
    }

    /// A device that the mix lacks keeps its place in the network, but has no ports.
    pub fn network(&self, mix: &Mix) -> Network {
        self.mixed(mix).network
    }

    pub(super) fn mixed(&self, mix: &Mix) -> Mixed {
        let side = |id: DeviceId| usize::from(mix.contains(&id));
        let devices = self.devices.iter().enumerate();
        let mut members = devices.map(|(id, device)| device.members[side(id)].clone()).collect_vec();
        // An old cable is pulled with the first of its devices, and a new one is plugged in with the last.
        let is_in_place = |wire: &&[Port; 2]| {
            let mut changed = wire.iter().map(|port| port.device).filter(|device| self.changed.contains(device));
            changed.all(|device| self.wires[usize::from(mix.contains(&device))].contains(*wire))
        };
        let wires =
            self.wires[0].union(&self.wires[1]).filter(is_in_place).filter(|wire| !self.indirect.contains(*wire));
        let stated = wires.filter_map(|&[near, far]| Some([self.end(mix, near)?, self.end(mix, far)?])).collect_vec();
        negotiate_trunks(&mut members, &stated);
        let mut filters = Vec::new();
        for &id in self.changed.difference(&self.far_reaching) {
            // All the tables of a device have the same filters.
            let versions = [&members[id], &self.devices[id].members[1 - side(id)]];
            let [Some(own), Some(other)] = versions.map(|member| member.routing.values().next()) else { continue };
            let compared = Arc::new(Compared::new(own, other));
            members[id].routing.values_mut().for_each(|settings| settings.filters = Some(compared.clone()));
            filters.push((id, compared));
        }
        let present: BTreeSet<IpAddr> = members.iter().flat_map(|member| addresses_of(&member.node)).collect();
        let absent = self.addresses.difference(&present).copied().collect();
        Mixed { mix: mix.clone(), network: Network::without_elections(members, &stated), absent, filters }
    }

    pub(super) fn port(&self, mix: &Mix, end: End) -> Port {
        self.port_on(usize::from(mix.contains(&end.device)), end)
    }

    fn port_on(&self, side: usize, End { device, port }: End) -> Port {
        let partner = self.devices[device].partners[1].get(&port).copied();
        let has_own_ids = side == 1 && !self.devices[device].partners[1].is_empty();
        match partner {
            Some(id) if has_own_ids => Port { device, id, is_new: false },
            _ => Port { device, id: port, is_new: has_own_ids && port.as_unlisted().is_none() },
        }
    }

    /// The port's id in a mix. It has none if it belongs only to the device's other version.
    pub(super) fn end(&self, mix: &Mix, port: Port) -> Option<End> {
        let (device, side) = (&self.devices[port.device], usize::from(mix.contains(&port.device)));
        let partner = if side == 1 && !port.is_new { device.partners[0].get(&port.id) } else { None };
        let end = End { device: port.device, port: *partner.unwrap_or(&port.id) };
        (device.exists[side] && self.port_on(side, end) == port).then_some(end)
    }

    pub(super) fn exit(&self, port: Port, tag: Option<u16>) -> Exit {
        self.first_on_link.get(&port).map_or(Exit::Edge(port, tag), |&first| Exit::Link(first))
    }
}

impl Mixed {
    /// The devices whose other filters would have changed the routes that were asked for so far.
    pub fn steering(&self) -> impl Iterator<Item = DeviceId> {
        self.filters.iter().filter(|(_, filters)| filters.disagrees()).map(|&(device, _)| device)
    }
}
