//! The places between which hosts' traffic runs: LANs, the routers' own addresses, and what lies outside.

use std::collections::BTreeMap;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::link::{Interface, Socket};
use samefate_hsa::{Exhausted, Field, Set, Space, Test};

use super::traffic::{addresses_of, any_of};
use crate::topology::{DeviceId, End, Topology};

/// A zone goes by names, so that it is the same on both sides of a change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Zone {
    /// The hosts of a subnet, or with `switch`, those of them on one switch or on one `SWITCH:PORT`.
    Lan { subnet: IpNet, vrf: Option<String>, switch: Option<String> },
    /// All that no subnet of the snapshot holds. As a source, it lies behind one `DEVICE:PORT`.
    Outside(Option<String>),
    /// A device's addresses, apart from those of its links to other routers.
    Device(String),
}

/// A port and a tag by which hosts, or a router outside the snapshot, are attached.
pub(super) struct Attachment<'a> {
    pub at: End,
    pub tag: Option<u16>,
    /// The routed interface that its frames go to, and its device and index.
    pub gateway: &'a Interface,
    pub router: (DeviceId, usize),
    /// The MAC that hosts send to.
    pub mac: u64,
    /// The name of its device, if that bridges its frames.
    pub switch: Option<&'a str>,
    /// It is a link to a router outside the snapshot, and has no hosts.
    leads_out: bool,
    /// It is a link between two routers, whose IPv6 subnet has room for hosts though its IPv4 subnet has none.
    pub is_link: bool,
}

impl Zone {
    /// The zone that a part of a LAN, or one way out, belongs to.
    pub fn whole(&self) -> Zone {
        match self.clone() {
            Zone::Lan { subnet, vrf, .. } => Zone::Lan { subnet, vrf, switch: None },
            Zone::Outside(_) => Zone::Outside(None),
            device => device,
        }
    }
}

impl Attachment<'_> {
    pub fn zones(&self, topology: &Topology) -> Vec<Zone> {
        if self.leads_out {
            return vec![Zone::Outside(Some(topology.end_name(self.at)))];
        }
        let (vrf, switch) = (&self.gateway.vrf, self.switch.map(String::from));
        lans(self.gateway).map(|subnet| Zone::Lan { subnet, vrf: vrf.clone(), switch: switch.clone() }).collect()
    }
}

/// The subnets of an interface that have room for hosts.
fn lans(interface: &Interface) -> impl Iterator<Item = IpNet> {
    let has_hosts = |subnet: &IpNet| match subnet {
        _ if subnet.prefix_len() + 2 >= subnet.max_prefix_len() => false,
        IpNet::V4(_) => true,
        IpNet::V6(subnet) => !subnet.addr().is_unicast_link_local(),
    };
    let is_lan = !interface.sockets.is_empty() && !interface.is_point_to_point && !interface.is_tunnel;
    interface.addresses.iter().filter(move |subnet| is_lan && has_hosts(subnet)).map(IpNet::trunc)
}

pub(super) fn attachments(topology: &Topology) -> Vec<Attachment<'_>> {
    let sockets = topology.nodes.iter().enumerate().flat_map(|(device, node)| {
        let routed = node.interfaces.iter().flat_map(|interface| &interface.sockets);
        routed.chain(node.vlans.iter().flatten()).unique().map(move |&socket| (device, socket))
    });
    sockets.filter_map(|(device, socket)| attachment(topology, device, socket)).collect()
}

fn attachment(topology: &Topology, device: DeviceId, socket @ (port, tag): Socket) -> Option<Attachment<'_>> {
    let (at, is_bridged) = (End { device, port }, topology.bridges(device, socket));
    // A link that only a subnet implies may be a switch with hosts on it.
    let may_be_shared = !is_bridged && topology.link_at(at).is_some_and(|link| !topology.is_stated(link));
    if !topology.is_edge(at) && !may_be_shared {
        return None;
    }
    let routers = topology.gateways(device, socket).into_iter().filter(|&(at, _)| !topology.nodes[at].is_routing_off);
    let routers = routers.map(|router @ (at, index)| (router, topology.interface(at, index))).collect_vec();
    let &(router, gateway) = routers.iter().find(|(_, gateway)| !gateway.addresses.is_empty())?;
    let leads_out = gateway.is_transit() && topology.is_edge(at) && topology.peers(router.0, router.1).is_empty();
    if !leads_out && lans(gateway).next().is_none() {
        return None;
    }
    let is_link = gateway.is_transit() && !leads_out;
    let shared = routers.iter().find_map(|(_, other)| other.shared.first());
    let switch = is_bridged.then_some(topology.nodes[device].name.as_str());
    Some(Attachment {
        at,
        tag,
        gateway,
        router,
        mac: shared.map_or(gateway.mac, |&(_, mac)| mac),
        switch,
        leads_out,
        is_link,
    })
}

/// The packets whose source, or destination, is in each zone that either side has.
pub(super) fn addresses(
    topologies: [&Topology; 2],
    fields: [Field; 2],
    space: &mut Space,
) -> Result<BTreeMap<Zone, Set>, Exhausted> {
    let nodes = || topologies.into_iter().flat_map(|topology| &topology.nodes);
    let interfaces = || nodes().flat_map(|node| &node.interfaces);
    let mut within = |subnets: &mut dyn Iterator<Item = IpNet>| {
        any_of(space, subnets.unique().map(|subnet| Test::prefix(fields[usize::from(subnet.addr().is_ipv6())], subnet)))
    };
    let inner = within(&mut interfaces().flat_map(|interface| &interface.addresses).map(IpNet::trunc))?;
    let ends = interfaces().flat_map(lans).flat_map(|lan| [lan.network(), lan.broadcast()]);
    let no_hosts = within(&mut ends.chain(nodes().flat_map(addresses_of)).map(IpNet::from))?;
    let mut zones = BTreeMap::new();
    for (subnet, vrf) in interfaces().flat_map(|own| lans(own).map(|subnet| (subnet, own.vrf.clone()))).unique() {
        zones.insert(Zone::Lan { subnet, vrf, switch: None }, within(&mut [subnet].into_iter())?);
    }
    for (name, versions) in nodes().into_group_map_by(|node| &node.name) {
        let own = versions.iter().flat_map(|node| &node.interfaces).filter(|interface| !interface.is_transit());
        let mut own = own.flat_map(|interface| &interface.addresses).map(|address| address.addr().into());
        zones.insert(Zone::Device(name.clone()), within(&mut own)?);
    }
    for (_, hosts) in zones.iter_mut().filter(|(zone, _)| matches!(zone, Zone::Lan { .. })) {
        *hosts = space.minus(*hosts, no_hosts)?;
    }
    let all = space.packets(&Default::default())?;
    zones.insert(Zone::Outside(None), space.minus(all, inner)?);
    Ok(zones)
}
