//! Sorts the VLANs by the switches and links that their spanning trees span.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_device::interface::VlanSet;
use samefate_device::link::{BridgePriority, Stated, Switching};
use samefate_hsa::Source;

use super::ties::Name;
use crate::topology::{DeviceId, End, FaultKind, Impact, Link, LinkId, Topology, components};

const USUAL_BRIDGE_PRIORITY: u16 = 32768;
const USUAL_PORT_PRIORITY: u16 = 128;
const PRIORITY_STEP: u16 = 4096;

/// The switches that some VLANs join, with settings that are the same for all those VLANs.
pub(super) struct Domain {
    pub vlans: VlanSet,
    pub switches: Vec<Switch>,
    pub trunks: Vec<Trunk>,
    /// What keeps its tree from being computed.
    pub unread: Option<Source>,
    /// Frames meet the same fate whichever way they take through it.
    pub is_plain: bool,
}

pub(super) struct Switch {
    pub device: DeviceId,
    pub name: Name,
    pub priority: u16,
    pub source: Source,
}

/// A cable or a bundle between two switch ports.
pub(super) struct Trunk {
    pub ends: [TrunkEnd; 2],
    /// Each with the speed that its two ends settle on, in megabits.
    pub cables: Vec<(LinkId, u32)>,
    /// Both ends block, because they disagree on the native VLAN.
    pub is_severed: bool,
}

pub(super) struct TrunkEnd {
    /// An index into the domain's switches.
    pub switch: usize,
    pub name: String,
    pub ports: Vec<End>,
    pub terms: EndTerms,
    pub is_captured_blocking: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct EndTerms {
    pub cost: Option<u32>,
    pub has_long_costs: bool,
    /// Its priority, and its place among the switch's trunks. Bundles come after ports.
    pub id: (u16, usize),
    pub has_root_guard: bool,
}

/// The cables between two ports or bundles, in all VLANs.
pub(super) struct Joint<'a> {
    pub ends: [(End, &'a Switching); 2],
    cables: Vec<(LinkId, Option<u32>)>,
    /// The ports are on a shared segment, or disagree on more than the native VLAN.
    is_odd: bool,
}

pub(super) fn joints(topology: &Topology) -> Vec<Joint<'_>> {
    let switch_port = |end: End| Some((end, topology.switching(end)?));
    let mut joints: IndexMap<_, Joint> = IndexMap::new();
    for (id, link) in (0..).zip(topology.links()) {
        let (near, far) = match *link {
            Link::Cable([near, far]) => (near, Some(far)),
            Link::Tap(end, _) | Link::Hosts(end) => {
                (end, topology.wire_at(end).iter().copied().find(|&far| far > end && switch_port(far).is_some()))
            }
        };
        let Some((near, far)) = switch_port(near).zip(far.and_then(switch_port)) else { continue };
        let mut ends = [near, far];
        ends.sort_by_key(|(end, own)| (&topology.nodes[end.device].name, &own.tree.name));
        let is_doubtful = topology.faults().iter().any(|fault| {
            let kinds = [FaultKind::Bundling, FaultKind::Trunking, FaultKind::SpanningTree, FaultKind::BpduGuard];
            fault.link == id && fault.impact == Impact::Unreliable && kinds.contains(&fault.kind)
        });
        let key = ends.map(|(end, own)| (end.device, &own.tree.name));
        let joint = joints.entry(key).or_insert(Joint { ends, cables: vec![], is_odd: false });
        joint.cables.push((id, near.1.tree.megabits.zip(far.1.tree.megabits).map(|(own, its)| own.min(its))));
        joint.is_odd |= is_doubtful || !matches!(link, Link::Cable(_));
    }
    // A bundle that leads to two switches is one port to the tree, which the far ends may or may not be.
    let uses = joints.keys().flatten().copied().counts();
    joints.iter_mut().for_each(|(key, joint)| joint.is_odd |= key.iter().any(|end| uses[end] > 1));
    joints.into_values().collect()
}

pub(super) fn domains(topology: &Topology, joints: &[Joint], names: &[Name]) -> Vec<Domain> {
    let mut domains = Vec::new();
    for vlans in vlan_classes(joints) {
        let Some(vlan) = vlans.iter().next() else { continue };
        let spanned = joints.iter().filter(|joint| joint.spans(vlan)).collect_vec();
        let pairs = spanned.iter().map(|joint| joint.ends.map(|(end, _)| end.device)).collect_vec();
        for devices in components(&pairs) {
            let own = spanned.iter().copied().filter(|joint| devices.contains(&joint.ends[0].0.device));
            domains.push(Domain::new(topology, &own.collect_vec(), (vlans, vlan), names));
        }
    }
    domains
}

/// Splits the VLANs so that no setting of a trunk or its switch tells two of one class apart.
fn vlan_classes(joints: &[Joint]) -> Vec<VlanSet> {
    let sets = joints.iter().flat_map(|joint| joint.ends).flat_map(|(_, own)| {
        let (tree, untagged) = (&own.tree, VlanSet::from_iter([own.untagged_vlan.value]));
        let stated = tree.settings.costs.sets().chain(tree.settings.priorities.sets());
        stated.chain(tree.bridge.priorities.sets()).chain([tree.vlans, tree.bridge.off, untagged]).chain(tree.captured)
    });
    let split = |classes: Vec<VlanSet>, set: VlanSet| {
        let parts = classes.into_iter().flat_map(|class| [class.within(set), class.without(set)]);
        parts.filter(|part| !part.is_empty()).collect()
    };
    if joints.is_empty() { vec![] } else { sets.unique().fold(vec![VlanSet::all()], split) }
}

impl Joint<'_> {
    /// MST runs over a link whichever VLANs it carries.
    fn spans(&self, vlan: u16) -> bool {
        let trees = self.ends.map(|(_, own)| &own.tree);
        let is_carried = trees.iter().all(|tree| tree.vlans.contains(vlan)) || self.mixes_up(vlan);
        trees.iter().all(|tree| !tree.has_bpdu_filter)
            && (is_carried || trees.iter().any(|tree| tree.bridge.region.is_some()))
    }

    /// Whether one end sends the VLAN's frames untagged, and the other takes them for another VLAN's.
    fn mixes_up(&self, vlan: u16) -> bool {
        let is_untagged = |own: &Switching| own.untagged_vlan.value == vlan && own.tree.vlans.contains(vlan);
        let [near, far] = self.ends.map(|(_, own)| own);
        near.untagged_vlan != far.untagged_vlan && (is_untagged(near) || is_untagged(far))
    }

    fn unread(&self, topology: &Topology, vlan: u16) -> Option<Source> {
        let trees = self.ends.map(|(_, own)| &own.tree);
        let mut lines = trees.iter().flat_map(|tree| [tree.bridge.unread, tree.settings.unread]);
        let lacks_cost = trees.iter().any(|tree| tree.settings.costs.get(vlan).is_none())
            && self.cables.iter().any(|(_, megabits)| megabits.is_none());
        let is_odd = self.is_odd
            || lacks_cost
            || trees[0].bridge.region != trees[1].bridge.region
            || trees.iter().any(|tree| tree.bridge.off.contains(vlan))
            || self.mixes_up(vlan) && !self.severs(topology, vlan);
        let at_port = || topology.port_info(self.ends[0].0).map(|info| info.source).unwrap_or_default();
        lines.find(|line| line.value).map(|Stated { source, .. }| source).or_else(|| is_odd.then(at_port))
    }

    fn severs(&self, topology: &Topology, vlan: u16) -> bool {
        let [near, far] = self.ends.map(|(_, own)| own);
        self.mixes_up(vlan)
            && self.cables.iter().all(|&(link, _)| topology.is_stated(link))
            && near.checks_native_vlan_of(far)
    }
}

impl Domain {
    /// `vlan` is any one of the class.
    fn new(topology: &Topology, joints: &[&Joint], (vlans, vlan): (VlanSet, u16), names: &[Name]) -> Domain {
        let ends = || joints.iter().flat_map(|joint| joint.ends);
        let firsts = ends().unique_by(|(end, _)| end.device).sorted_by_key(|(end, _)| &names[end.device]).collect_vec();
        let stated = firsts.iter().map(|(_, own)| own.tree.bridge.priorities.get(vlan)).collect_vec();
        let priorities = resolved(&stated);
        let switch = |(index, &(end, _)): (usize, &(End, _))| Switch {
            device: end.device,
            name: names[end.device].clone(),
            priority: priorities.as_ref().map_or(USUAL_BRIDGE_PRIORITY, |all| all[index]),
            source: topology.port_info(end).map(|info| info.source).unwrap_or_default(),
        };
        let switches = firsts.iter().enumerate().map(switch).collect_vec();
        let rank = |end: End| {
            let bundling = topology.nodes[end.device].terms_of(end.port).and_then(|terms| terms.bundling);
            (end.device, bundling.map(|stated| stated.value.group), end.port)
        };
        let ranks = ends().map(|(end, _)| rank(end)).sorted().collect_vec();
        let trunk_end = |(end, own): (End, &Switching)| {
            let tree = &own.tree;
            let is_member = |port: &End| topology.switching(*port).is_some_and(|its| its.tree.name == tree.name);
            let place =
                ranks.partition_point(|other| *other < rank(end)) - ranks.partition_point(|other| other.0 < end.device);
            TrunkEnd {
                switch: switches.iter().position(|switch| switch.device == end.device).unwrap_or(0),
                name: tree.name.clone(),
                ports: if rank(end).1.is_some() {
                    topology.ports(end.device).filter(is_member).collect()
                } else {
                    vec![end]
                },
                terms: EndTerms {
                    cost: tree.settings.costs.get(vlan),
                    has_long_costs: tree.bridge.has_long_costs,
                    id: (tree.settings.priorities.get(vlan).unwrap_or(USUAL_PORT_PRIORITY), place),
                    has_root_guard: own.has_root_guard.value,
                },
                // A port that doesn't carry a VLAN has no row for it.
                is_captured_blocking: tree.captured.filter(|_| tree.vlans.contains(vlan)).map(|all| all.contains(vlan)),
            }
        };
        let trunk = |joint: &&Joint| Trunk {
            ends: joint.ends.map(trunk_end),
            cables: joint.cables.iter().map(|&(link, megabits)| (link, megabits.unwrap_or(1))).collect(),
            is_severed: joint.severs(topology, vlan),
        };
        let trunks = joints.iter().map(trunk).collect_vec();
        let is_faulty = |link| topology.faults().iter().any(|fault| fault.link == link && !fault.is_down());
        let is_plain = ends().all(|(_, own)| !own.tree.bridge.has_filters && own.tree.vlans.contains(vlan))
            && !trunks.iter().flat_map(|trunk| &trunk.cables).any(|&(link, _)| is_faulty(link));
        let mut domain = Domain { vlans, switches, trunks, unread: None, is_plain };
        domain.is_plain &= !domain.may_split();
        // A port at the edge of an MST region may block though there is no loop.
        if domain.may_block() || !ends().map(|(_, own)| own.tree.bridge.region).all_equal() {
            let unread = joints.iter().find_map(|joint| joint.unread(topology, vlan));
            domain.unread = unread.or(priorities.is_none().then(|| domain.switches[0].source));
        }
        domain
    }

    /// Whether its tree may leave two switches apart, though links join them.
    pub fn may_split(&self) -> bool {
        self.trunks.iter().any(|trunk| trunk.is_severed || trunk.ends.iter().any(|end| end.terms.has_root_guard))
    }

    pub fn may_block(&self) -> bool {
        self.trunks.len() >= self.switches.len() || self.may_split()
    }

    pub fn links(&self) -> impl Iterator<Item = LinkId> {
        self.trunks.iter().flat_map(|trunk| &trunk.cables).map(|&(link, _)| link)
    }

    pub fn ends(&self) -> impl Iterator<Item = &TrunkEnd> {
        self.trunks.iter().flat_map(|trunk| &trunk.ends)
    }
}

/// Returns `None` if several switches ask to be the best, or if no priority but zero is left for the one that does.
fn resolved(stated: &[Option<BridgePriority>]) -> Option<Vec<u16>> {
    let fixed = |priority: &Option<BridgePriority>| match *priority {
        None => Some(USUAL_BRIDGE_PRIORITY),
        Some(BridgePriority::Fixed(priority)) => Some(priority),
        Some(BridgePriority::Best(_)) => None,
    };
    let is_contested = stated.iter().filter(|priority| fixed(priority).is_none()).count() > 1;
    let lowest = stated.iter().filter_map(fixed).min().unwrap_or(USUAL_BRIDGE_PRIORITY);
    let better = lowest.checked_sub(PRIORITY_STEP).filter(|&better| better > 0 && !is_contested);
    let resolve = |priority: &Option<BridgePriority>| match *priority {
        Some(BridgePriority::Best(ceiling)) => Some(better?.min(ceiling)),
        _ => fixed(priority),
    };
    stated.iter().map(resolve).collect()
}
