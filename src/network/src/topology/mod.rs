//! Devices, and the links between their ports.

mod carry;
mod faults;
mod peers;
#[cfg(test)]
mod tests;
mod unread;
mod wiring;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_hsa::{Diagnostic, PortId};

pub use carry::{Addressee, Arrival, Carried};
pub(crate) use carry::{HOST_MAC, TUNNEL_DOUBT};
pub use faults::{Fault, FaultKind, Impact};
pub use peers::Peer;
// TRANSITION: these have moved to `samefate_device`.
pub use samefate_device::link::{NatMapping as Translation, UnreadDevice as Unread, *};

pub type DeviceId = usize;
pub type LinkId = u32;
/// A set of links, by id.
pub type Links = fixedbitset::FixedBitSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct End {
    pub device: DeviceId,
    pub port: PortId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Cable([End; 2]),
    /// From a port into a shared segment, which itself never fails.
    Tap(End, usize),
    /// From an edge port to hosts. It is down only if the user says so.
    Hosts(End),
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub name: String,
    pub ends: Vec<End>,
}

/// The links that are down.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Down(Vec<LinkId>);

#[derive(Clone)]
pub struct Topology {
    pub nodes: Vec<Node>,
    /// Those that can fail come first.
    links: Vec<Link>,
    pub segments: Vec<Segment>,
    link_at: FxHashMap<End, LinkId>,
    interface_at: FxHashMap<(DeviceId, Socket), usize>,
    vlan_at: FxHashMap<(DeviceId, Socket), usize>,
    /// By device and interface.
    peers: Vec<Vec<Vec<Peer>>>,
    /// For a device and an interface, the interfaces of its subnets that stated links keep apart from it.
    unheard: FxHashMap<(DeviceId, usize), Vec<(DeviceId, usize)>>,
    /// The ports that some file links to another port.
    stated: FxHashSet<End>,
    faults: Vec<Fault>,
    /// The ports that faults keep down, and their links.
    dead_ports: FxHashSet<End>,
    dead_links: FxHashSet<LinkId>,
    pub warnings: Vec<Diagnostic>,
}

impl Down {
    pub fn contains(&self, link: LinkId) -> bool {
        self.0.contains(&link)
    }

    /// In rising order.
    pub fn links(&self) -> &[LinkId] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<LinkId> for Down {
    fn from_iter<I: IntoIterator<Item = LinkId>>(links: I) -> Down {
        let mut links = Vec::from_iter(links);
        links.sort_unstable();
        links.dedup();
        Down(links)
    }
}

impl Link {
    pub fn ends(&self) -> &[End] {
        match self {
            Link::Cable(ends) => ends,
            Link::Tap(end, _) | Link::Hosts(end) => std::slice::from_ref(end),
        }
    }
}

impl Topology {
    /// `stated` are pairs of ports that some file says are linked. Other ports are linked if they share a subnet.
    /// A port that is paired with itself leads to a device that the snapshot lacks.
    pub fn new(nodes: Vec<Node>, stated: &[[End; 2]]) -> Topology {
        let wiring::Wiring { mut links, segments, warnings } = wiring::wire(&nodes, stated);
        let ends = |links: &[Link]| {
            (0..).zip(links).flat_map(|(id, link)| link.ends().iter().map(move |&end| (end, id))).collect()
        };
        let linked: FxHashMap<End, LinkId> = ends(&links);
        let ports = nodes
            .iter()
            .enumerate()
            .flat_map(|(device, node)| node.ports.iter().map(move |it| End { device, port: it.0 }));
        links.extend(ports.filter(|end| !linked.contains_key(end)).map(Link::Hosts));

        let (mut interface_at, mut vlan_at) = (FxHashMap::default(), FxHashMap::default());
        for (device, node) in nodes.iter().enumerate() {
            for (index, interface) in node.interfaces.iter().enumerate() {
                interface.sockets.iter().for_each(|&socket| _ = interface_at.entry((device, socket)).or_insert(index));
            }
            for (index, vlan) in node.vlans.iter().enumerate() {
                vlan_at.extend(vlan.iter().map(|&socket| ((device, socket), index)));
            }
        }
        let link_at = ends(&links);
        let mut topology = Topology {
            stated: stated.iter().filter(|[near, far]| near != far).flatten().copied().collect(),
            peers: vec![],
            unheard: FxHashMap::default(),
            faults: vec![],
            dead_ports: FxHashSet::default(),
            dead_links: FxHashSet::default(),
            nodes,
            links,
            segments,
            link_at,
            interface_at,
            vlan_at,
            warnings,
        };
        topology.find_peers();
        topology.add_faults(topology.find_faults());
        topology
    }

    pub(crate) fn add_faults(&mut self, faults: Vec<Fault>) {
        for fault in faults {
            if let Impact::Down(ports) = &fault.impact {
                self.dead_ports.extend(ports);
                self.dead_links.insert(fault.link);
            }
            self.warnings.push(fault.warning());
            self.faults.push(fault);
        }
    }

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
        self.nodes[device].ports.iter().any(|(port, _)| self.stated.contains(&End { device, port: *port }))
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

    /// `None` for a port that its node doesn't list.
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
        !self.dead_ports.contains(&end) && self.link_at(end).is_none_or(|link| !down.contains(link))
    }

    /// Whether a link carries frames: it has not failed, and no fault keeps either end down.
    pub fn is_link_up(&self, link: LinkId, down: &Down) -> bool {
        !down.contains(link) && !self.dead_links.contains(&link)
    }

    /// The ports of a device that have lost their links.
    pub fn ports_down(&self, device: DeviceId, down: &Down) -> Vec<PortId> {
        let ends = down.links().iter().flat_map(|&link| self.link(link).ends()).chain(&self.dead_ports);
        ends.filter(|end| end.device == device).map(|end| end.port).sorted().dedup().collect()
    }

    pub fn interface(&self, device: DeviceId, index: usize) -> &Interface {
        &self.nodes[device].interfaces[index]
    }

    pub(crate) fn interface_at(&self, device: DeviceId, socket: Socket) -> Option<usize> {
        self.interface_at.get(&(device, socket)).copied()
    }

    /// `None` if an interface is down. Else the link that keeps it up, if it needs one.
    pub(crate) fn keeping_up(&self, device: DeviceId, index: usize, down: &Down) -> Option<Option<LinkId>> {
        let interface = self.interface(device, index);
        if interface.is_always_up || interface.sockets.is_empty() {
            return Some(None);
        }
        // The highest id is a link to hosts if there is one, and that never fails.
        let ends = interface.sockets.iter().map(|&(port, _)| End { device, port });
        ends.filter(|&end| self.is_up(end, down)).filter_map(|end| self.link_at(end)).max().map(Some)
    }

    pub fn port_name(&self, end: End) -> String {
        self.nodes[end.device].port_name(end.port)
    }

    /// `DEVICE:PORT`.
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
