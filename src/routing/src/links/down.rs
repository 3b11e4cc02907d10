//! One state of the links: those that have failed, and what becomes of the tunnels.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use samefate_device::routing::{Agreement, Gap};

use super::wiring::{DeviceId, End, InterfaceId, LinkId, Links};

/// The links that are down. Two states are equal if those are, whatever else follows from them or is supposed.
#[derive(Clone, Debug, Default)]
pub struct Down {
    links: Vec<LinkId>,
    /// The tracked objects that are supposed to be down.
    objects: Vec<TrackedObject>,
    tunnels: Option<Arc<TunnelStates>>,
}

/// A device, and the number of one of its tracked objects.
pub type TrackedObject = (DeviceId, u16);

/// Its interfaces are those of devices, whichever table they are in.
#[derive(Clone, Debug, Default)]
pub struct TunnelStates {
    pub ports_down: Vec<End>,
    /// Whether packets get from one end to another. The directions in which that is shown are left out.
    pub(crate) crossings: BTreeMap<[InterfaceId; 2], Agreement>,
    /// The links that all this rests on.
    pub(crate) links: Links,
    /// A doubt that the state with every link up doesn't have.
    pub(crate) doubt: Option<Gap>,
}

impl Down {
    pub fn contains(&self, link: LinkId) -> bool {
        self.links.contains(&link)
    }

    /// The links, in rising order.
    pub fn links(&self) -> &[LinkId] {
        &self.links
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// Returns `None` unless the control plane has worked them out.
    pub fn tunnels(&self) -> Option<&TunnelStates> {
        self.tunnels.as_deref()
    }

    /// The ports of the tunnels that are down, though their own links have not failed.
    pub fn tunnel_ports(&self) -> &[End] {
        self.tunnels().map_or(&[], |tunnels| &tunnels.ports_down)
    }

    pub(crate) fn objects(&self) -> &[TrackedObject] {
        &self.objects
    }

    pub(crate) fn has_object(&self, object: TrackedObject) -> bool {
        self.objects.contains(&object)
    }

    pub(crate) fn with_objects(self, objects: Vec<TrackedObject>) -> Down {
        Down { objects, ..self }
    }

    pub(crate) fn with_tunnels(self, tunnels: Arc<TunnelStates>) -> Down {
        Down { tunnels: Some(tunnels), ..self }
    }
}

impl TunnelStates {
    /// Whether packets get from the first end to the second.
    pub fn crossing(&self, ends: [InterfaceId; 2]) -> Agreement {
        self.crossings.get(&ends).copied().unwrap_or(Agreement::Shown)
    }

    pub(crate) fn both_ways(&self, [near, far]: [InterfaceId; 2]) -> Agreement {
        self.crossing([near, far]).max(self.crossing([far, near]))
    }

    /// Whether the control plane finds the same routes with either.
    pub(crate) fn routes_alike(&self, other: &TunnelStates) -> bool {
        let [ours, theirs] = [self, other].map(|states| {
            states
                .crossings
                .iter()
                .filter(|(_, crossing)| matches!(crossing, Agreement::Refuted(_)))
                .map(|(ends, _)| ends)
        });
        self.ports_down == other.ports_down && ours.eq(theirs)
    }
}

impl FromIterator<LinkId> for Down {
    fn from_iter<I: IntoIterator<Item = LinkId>>(links: I) -> Down {
        Down { links: links.into_iter().sorted_unstable().dedup().collect(), ..Down::default() }
    }
}

impl PartialEq for Down {
    fn eq(&self, other: &Down) -> bool {
        self.links == other.links
    }
}

impl Eq for Down {}

impl PartialOrd for Down {
    fn partial_cmp(&self, other: &Down) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Down {
    fn cmp(&self, other: &Down) -> Ordering {
        self.links.cmp(&other.links)
    }
}

impl Hash for Down {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.links.hash(hasher);
    }
}
