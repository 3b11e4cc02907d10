//! The spanning tree that the switches of a domain settle on, by the rules of 802.1D.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use itertools::Itertools;
use samefate_device::interface::VlanSet;

use super::domains::{Domain, EndTerms, Trunk, TrunkEnd};
use super::ties::{Asker, Fact, Name, Ties};
use crate::topology::{DeviceId, Down, End, Topology};

const LONG_COST_OF_ONE_MEGABIT: u32 = 20_000_000;
/// The 16-bit cost of a link with at least so many megabits. A bundle goes by the sum of its members' speeds.
const SHORT_COSTS: [(u32, u32); 13] = [
    (20_000, 1),
    (10_000, 2),
    (2000, 3),
    (1000, 4),
    (800, 5),
    (600, 6),
    (500, 7),
    (400, 8),
    (300, 9),
    (200, 12),
    (100, 19),
    (20, 56),
    (0, 100),
];

/// The spanning tree that some VLANs have among the switches that they join.
#[derive(Clone, Debug)]
pub struct Tree {
    pub vlans: VlanSet,
    /// The switches with the best priority. Where there are several, the one with the lowest MAC is the root.
    pub roots: Vec<DeviceId>,
    pub blocked: Vec<BlockedPort>,
    /// Otherwise it has no roots, and its ports stay as captured until one of its links fails.
    pub is_computed: bool,
    pub(super) asked: Vec<Fact>,
}

#[derive(Clone, Debug)]
pub struct BlockedPort {
    pub device: DeviceId,
    /// The name of the port, or of the bundle.
    pub name: String,
    /// The port, or the bundle's members.
    pub ports: Vec<End>,
    /// It blocks because of its root guard or its native VLAN, and not to break a loop.
    pub is_inconsistent: bool,
}

impl Tree {
    /// Whether the MACs of the switches may decide which ports block.
    pub fn has_tie(&self) -> bool {
        !self.asked.is_empty()
    }

    pub(crate) fn blocks(&self, end: End) -> bool {
        self.blocked.iter().any(|port| port.ports.contains(&end))
    }
}

/// A trunk that is up, with the cost of each end.
struct Live<'a> {
    ends: &'a [TrunkEnd; 2],
    costs: [u64; 2],
}

/// How good a switch's root is, where the best is zero, and the cost of its way there.
type Standing = (usize, u64);

fn cost(terms: EndTerms, megabits: u32) -> u64 {
    let short = || SHORT_COSTS.iter().find(|(least, _)| megabits >= *least).map_or(1, |&(_, cost)| cost);
    let by_speed = || if terms.has_long_costs { (LONG_COST_OF_ONE_MEGABIT / megabits.max(1)).max(1) } else { short() };
    terms.cost.unwrap_or_else(by_speed).into()
}

impl Domain {
    pub fn is_computed(&self, ties: &Ties) -> bool {
        self.unread.is_none() && ties.kept_vlans.within(self.vlans).is_empty()
    }

    pub fn tree(&self, topology: &Topology, down: &Down, ties: &Ties) -> Tree {
        let mut tree = Tree { vlans: self.vlans, roots: vec![], blocked: vec![], is_computed: false, asked: vec![] };
        if !self.is_computed(ties) {
            return tree;
        }
        let best = self.switches.iter().min_set_by_key(|switch| switch.priority);
        (tree.roots, tree.is_computed) = (best.into_iter().map(|switch| switch.device).collect(), true);
        if self.may_block() {
            let mut asker = ties.asker();
            tree.blocked = self.blocked(&self.live(topology, down), &mut asker);
            let severed = self.trunks.iter().filter(|trunk| trunk.is_severed).flat_map(|trunk| &trunk.ends);
            tree.blocked.extend(severed.map(|end| self.blocking(end, true)));
            tree.asked = asker.asked;
        }
        tree
    }

    /// All that its tree is computed from, in terms that the other side of a comparison shares.
    pub fn shape(&self, topology: &Topology, down: &Down) -> impl PartialEq {
        let switches = self.switches.iter().map(|switch| (switch.name.clone(), switch.priority)).collect_vec();
        let trunks = self.live(topology, down).into_iter().map(|Live { ends, costs }| {
            (ends.each_ref().map(|end| (end.switch, end.name.clone(), end.terms.id, end.terms.has_root_guard)), costs)
        });
        (switches, trunks.sorted().collect_vec())
    }

    fn live(&self, topology: &Topology, down: &Down) -> Vec<Live<'_>> {
        let speed = |trunk: &Trunk| {
            let up = trunk.cables.iter().filter(|&&(link, _)| topology.is_link_up(link, down) && !trunk.is_severed);
            up.map(|&(_, megabits)| megabits).reduce(u32::saturating_add)
        };
        let live = self.trunks.iter().filter_map(|trunk| Some((&trunk.ends, speed(trunk)?)));
        live.map(|(ends, megabits)| Live { ends, costs: ends.each_ref().map(|end| cost(end.terms, megabits)) })
            .collect()
    }

    fn blocking(&self, end: &TrunkEnd, is_inconsistent: bool) -> BlockedPort {
        let (device, name) = (self.switches[end.switch].device, end.name.clone());
        BlockedPort { device, name, ports: end.ports.clone(), is_inconsistent }
    }

    fn blocked(&self, trunks: &[Live], asker: &mut Asker) -> Vec<BlockedPort> {
        // Each switch's ports, as the index of a trunk and of its end there.
        let mut ports = vec![vec![]; self.switches.len()];
        for ((index, trunk), side) in trunks.iter().enumerate().cartesian_product([0, 1]) {
            ports[trunk.ends[side].switch].push((index, side));
        }
        let standings = self.standings(trunks, &ports, asker);
        let root_ports = (0..self.switches.len()).map(|switch| {
            let on_best_path = ports[switch].iter().copied().filter(|&(index, side)| {
                let Live { ends, costs } = trunks[index];
                let (root, cost) = standings[ends[1 - side].switch];
                !ends[side].terms.has_root_guard && standings[switch] == (root, cost + costs[side])
            });
            let own_id = |(index, side): (usize, usize)| trunks[index].ends[side].terms.id;
            let far = |(index, side): (usize, usize)| &trunks[index].ends[1 - side];
            let far_priority = |port: &(usize, usize)| self.switches[far(*port).switch].priority;
            let candidates = on_best_path.min_set_by_key(far_priority).into_iter();
            candidates.min_by(|&a, &b| self.compare(far(a), far(b), asker).then(own_id(a).cmp(&own_id(b))))
        });
        let root_ports = root_ports.collect_vec();
        let mut blocked = Vec::new();
        for (index, &Live { ends, .. }) in trunks.iter().enumerate() {
            let by_standing = standings[ends[0].switch].cmp(&standings[ends[1].switch]);
            let loser = usize::from(by_standing.then_with(|| self.compare(&ends[0], &ends[1], asker)).is_lt());
            if root_ports[ends[loser].switch] != Some((index, loser)) {
                blocked.push(self.blocking(&ends[loser], ends[loser].terms.has_root_guard));
            }
        }
        blocked
    }

    /// The best switch is the root of all that hear it. Root guard may keep others from that, and they elect their own.
    fn standings(&self, trunks: &[Live], ports: &[Vec<(usize, usize)>], asker: &mut Asker) -> Vec<Standing> {
        let mut standings: Vec<Option<Standing>> = vec![None; self.switches.len()];
        for rank in 0.. {
            let rest = (0..self.switches.len()).filter(|&switch| standings[switch].is_none());
            let best = rest.min_set_by_key(|&switch| self.switches[switch].priority).into_iter();
            let Some(root) = best.min_by(|&a, &b| self.compare_switches(a, b, asker)) else { break };
            let mut queue = BinaryHeap::from([Reverse((0, root))]);
            while let Some(Reverse((cost, switch))) = queue.pop() {
                if standings[switch].is_some() {
                    continue;
                }
                standings[switch] = Some((rank, cost));
                for &(index, side) in &ports[switch] {
                    let (far, added) = (&trunks[index].ends[1 - side], trunks[index].costs[1 - side]);
                    queue.extend((!far.terms.has_root_guard).then_some(Reverse((cost + added, far.switch))));
                }
            }
        }
        standings.into_iter().flatten().collect()
    }

    fn compare(&self, own: &TrunkEnd, other: &TrunkEnd, asker: &mut Asker) -> Ordering {
        self.compare_switches(own.switch, other.switch, asker).then(own.terms.id.cmp(&other.terms.id))
    }

    fn compare_switches(&self, own: usize, other: usize, asker: &mut Asker) -> Ordering {
        let [own, other] = [own, other].map(|index| &self.switches[index]);
        let mut by_mac = |own: &Name, other: &Name| match () {
            () if own == other => Ordering::Equal,
            () if asker.has_lower_mac(own, other) => Ordering::Less,
            () => Ordering::Greater,
        };
        own.priority.cmp(&other.priority).then_with(|| by_mac(&own.name, &other.name))
    }
}
