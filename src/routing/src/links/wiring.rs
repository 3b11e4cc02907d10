//! All that the control plane asks of a topology: which interfaces hear each other, and over which links.

use samefate_device::link::Node;
use samefate_hsa::PortId;
use smallvec::SmallVec;

pub use super::down::{Down, TrackedObject, TunnelStates};

pub type DeviceId = usize;
/// A device, and the index of a routed interface in its node's list.
pub type InterfaceId = (DeviceId, usize);
pub type LinkId = u32;
/// A set of links, by id.
pub type Links = fixedbitset::FixedBitSet;
pub type Path = SmallVec<[LinkId; 2]>;

pub trait Wiring: Send + Sync {
    fn nodes(&self) -> &[Node];

    /// The links between devices, by id. Only these can fail.
    fn links(&self) -> &[Link];

    /// The ports that one link or segment joins to this one, and the port itself.
    fn wire_at(&self, end: End) -> &[End];

    fn peers(&self, interface: InterfaceId) -> &[Peer];

    /// The interfaces of other devices that share a subnet with this one, though stated links keep them apart.
    fn unheard(&self, interface: InterfaceId) -> &[InterfaceId];

    /// Returns `None` if the interface is down, and otherwise the link that keeps it up, if it needs one.
    fn keeping_up(&self, interface: InterfaceId, down: &Down) -> Option<Option<LinkId>>;

    /// The links that lead from a peer to the interface, or `None` if the two can't hear each other.
    fn path_to(&self, interface: InterfaceId, peer: &Peer, down: &Down) -> Option<Path>;
}

/// One port of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct End {
    pub device: DeviceId,
    pub port: PortId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Cable([End; 2]),
    /// It leads from a port into a shared segment, which itself never fails.
    Tap(End, usize),
    /// It leads from an edge port to hosts, and is down only if the user says so.
    Hosts(End),
}

/// An interface of another device in the same subnet.
#[derive(Clone, Debug)]
pub struct Peer {
    pub device: DeviceId,
    pub interface: usize,
    /// The links that lead to it while all are up. It is `None` if only the subnet says that the peer is there.
    pub path: Option<Path>,
    /// No other links can lead to it.
    pub is_direct: bool,
}

impl Link {
    pub fn ends(&self) -> &[End] {
        match self {
            Link::Cable(ends) => ends,
            Link::Tap(end, _) | Link::Hosts(end) => std::slice::from_ref(end),
        }
    }
}

impl Peer {
    pub fn id(&self) -> InterfaceId {
        (self.device, self.interface)
    }
}
