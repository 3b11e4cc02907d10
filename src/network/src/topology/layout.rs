//! The devices and links of a network, and what can be looked up among them.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_device::link::{Interface, Node, Socket, Switching, UnreadDevice};
use samefate_hsa::{Diagnostic, PortId, PortInfo};
use samefate_routing::wiring::{DeviceId, Down, End, InterfaceId, Link, LinkId, Peer};

use super::fault::{Fault, Impact};
use crate::roles::{Elections, Roles};

#[derive(Clone, Debug)]
pub struct Segment {
    pub name: String,
    pub ends: Vec<End>,
}

#[derive(Clone, Default)]
pub struct Topology {
    pub nodes: Vec<Node>,
    /// The links that can fail come first.
    pub(super) links: Vec<Link>,
    pub segments: Vec<Segment>,
    pub(super) link_at: FxHashMap<End, LinkId>,
    pub(super) interface_at: FxHashMap<(DeviceId, Socket), usize>,
    pub(super) vlan_at: FxHashMap<(DeviceId, Socket), usize>,
    /// The peers of each interface of each device.
    pub(super) peers: Vec<Vec<Vec<Peer>>>,
    /// For each interface, the interfaces of its subnets that stated links keep apart from it.
    pub(super) unheard: FxHashMap<InterfaceId, Vec<InterfaceId>>,
    /// The ports that some file links to another port.
    pub(super) stated: FxHashSet<End>,
    pub(super) faults: Vec<Fault>,
    /// The ports that faults keep down, and their links.
    pub(super) dead_ports: FxHashSet<End>,
    pub(super) dead_links: FxHashSet<LinkId>,
    pub(crate) elections: Arc<Elections>,
    /// The roles with every link up.
    pub at_rest: Arc<Roles>,
    pub warnings: Vec<Diagnostic>,
}

impl Topology {
    /// The links that carry no traffic or may not, though no failure is asked about.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// Why a frame that is sent with this tag may not get across.
    pub fn unreliable_at(&self, from: End, tag: Option<u16>) -> Option<&Fault> {
        let strikes = |fault: &&Fault| match &fault.impact {
            Impact::Unreliable => true,
            Impact::UnreliableFor(tags) => tags.contains(&tag),
            Impact::Down(_) | Impact::Misplaced => false,
        };
        self.faults.iter().filter(strikes).find(|fault| self.link_at(from) == Some(fault.link))
    }

    /// Whether a file states the link. Otherwise a subnet implies it.
    pub fn is_stated(&self, link: LinkId) -> bool {
        self.link(link).ends().iter().all(|end| self.stated.contains(end))
    }

    pub fn has_stated_links(&self, device: DeviceId) -> bool {
        self.ports(device).any(|end| self.stated.contains(&end))
    }

    /// The port at the other end of a cable.
    pub fn far_end(&self, end: End) -> Option<End> {
        let Link::Cable([near, far]) = *self.link(self.link_at(end)?) else { return None };
        Some(if near == end { far } else { near })
    }

    /// The links between devices, which are those that can fail.
    pub fn links(&self) -> &[Link] {
        &self.links[..self.links.partition_point(|link| !matches!(link, Link::Hosts(_)))]
    }

    pub fn link(&self, id: LinkId) -> &Link {
        &self.links[id as usize]
    }

    /// Returns `None` for a port that its node doesn't list.
    pub fn link_at(&self, end: End) -> Option<LinkId> {
        self.link_at.get(&end).copied()
    }

    pub fn is_edge(&self, end: End) -> bool {
        self.link_at(end).is_none_or(|id| matches!(self.link(id), Link::Hosts(_)))
    }

    /// The ports that one link or segment joins to this one, and itself.
    pub fn wire_at(&self, end: End) -> &[End] {
        match self.link_at(end).map(|id| self.link(id)) {
            Some(Link::Tap(_, segment)) => &self.segments[*segment].ends,
            link => link.map_or(&[], Link::ends),
        }
    }

    pub fn is_up(&self, end: End, down: &Down) -> bool {
        !self.dead_ports.contains(&end)
            && !down.tunnel_ports().contains(&end)
            && self.link_at(end).is_none_or(|link| !down.contains(link))
    }

    /// Whether a link carries frames: it has not failed, and no fault keeps either end down.
    pub(crate) fn is_link_up(&self, link: LinkId, down: &Down) -> bool {
        !down.contains(link) && !self.dead_links.contains(&link)
    }

    /// The ports of a device that have lost their links.
    pub fn ports_down(&self, device: DeviceId, down: &Down) -> Vec<PortId> {
        let ends = down
            .links()
            .iter()
            .flat_map(|&link| self.link(link).ends())
            .chain(&self.dead_ports)
            .chain(down.tunnel_ports());
        ends.filter(|end| end.device == device).map(|end| end.port).sorted().dedup().collect()
    }

    pub fn interface(&self, device: DeviceId, index: usize) -> &Interface {
        &self.nodes[device].interfaces[index]
    }

    pub(crate) fn interface_at(&self, device: DeviceId, socket: Socket) -> Option<usize> {
        self.interface_at.get(&(device, socket)).copied()
    }

    pub(crate) fn ports(&self, device: DeviceId) -> impl Iterator<Item = End> + Clone {
        self.nodes[device].ports.iter().map(move |&(port, _)| End { device, port })
    }

    pub(crate) fn port_info(&self, end: End) -> Option<&PortInfo> {
        self.nodes[end.device].ports.iter().find(|(port, _)| *port == end.port).map(|(_, info)| info)
    }

    /// The MAC of a port that accepts only one.
    pub(crate) fn sole_mac(&self, end: End) -> Option<u64> {
        self.port_info(end)?.macs.iter().copied().exactly_one().ok()
    }

    pub(crate) fn switching(&self, end: End) -> Option<&Switching> {
        self.nodes[end.device].terms_of(end.port)?.switching.as_ref()
    }

    /// The VLAN that a switch port puts the frames with a tag in.
    pub fn vlan_of(&self, device: DeviceId, (port, tag): Socket) -> Option<u16> {
        self.switching(End { device, port }).map(|own| tag.unwrap_or(own.untagged_vlan.value))
    }

    /// The unread device that some file links a port to, whether or not the snapshot has its config.
    pub(crate) fn unread_at(&self, end: End) -> Option<&UnreadDevice> {
        self.nodes[end.device].unread.iter().find(|unread| unread.ports.contains(&end.port))
    }

    pub fn port_name(&self, end: End) -> String {
        self.nodes[end.device].port_name(end.port)
    }

    /// The name of a port as `DEVICE:PORT`.
    pub fn end_name(&self, end: End) -> String {
        self.nodes[end.device].end_name(end.port)
    }

    pub fn link_names(&self, link: &Link) -> [String; 2] {
        match *link {
            Link::Cable(ends) => ends.map(|end| self.end_name(end)),
            Link::Tap(end, segment) => [self.end_name(end), self.segments[segment].name.clone()],
            Link::Hosts(end) => [self.end_name(end), "hosts".into()],
        }
    }
}
