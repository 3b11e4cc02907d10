//! A set of prefixes: a tree that tests bits of the address, and whose leaves hold the lengths that are in the set.
//!
//! Whether a length is in a leaf never depends on a bit beyond that length.

use std::ops::RangeInclusive;

use ipnet::Ipv4Net;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::routing::policy::List;
use samefate_hsa::Budget;

use super::limits::{Limited, Meter};
use super::partition::Partition;
use super::prefix_range::{PrefixRange, USUAL};

/// Bit `n` stands for the length `n`.
pub(super) type Lengths = u64;

pub(super) const ALL_LENGTHS: Lengths = (1 << 33) - 1;
/// A leaf counts as a test of this bit.
const LEAF: u8 = 32;
/// An example is chosen among so many ranges.
const EXAMPLE_RANGES: usize = 64;

pub(super) fn lengths(range: RangeInclusive<u8>) -> Lengths {
    ((2 << range.end().min(&32)) - 1) & (ALL_LENGTHS << range.start().min(&33))
}

/// The address that has only this bit, counted from the highest.
pub(super) fn address_bit(bit: u8) -> u32 {
    0x8000_0000_u32.checked_shr(bit.into()).unwrap_or(0)
}

#[derive(Clone, Copy, Debug)]
struct Node {
    bit: u8,
    children: [u32; 2],
    /// The lengths that every leaf below has, and those that some leaf has.
    everywhere: Lengths,
    somewhere: Lengths,
}

/// The root is the last node.
#[derive(Clone, Debug)]
pub struct PrefixSet(Vec<Node>);

/// A part of a tree that is being built. A leaf is stored only once it is known not to merge with its sibling.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Leaf(Lengths),
    Stored(u32),
}

#[derive(Default)]
pub(super) struct Builder(Vec<Node>);

impl Builder {
    fn store(&mut self, part: Part) -> u32 {
        match part {
            Part::Stored(index) => index,
            Part::Leaf(held) => self.push(Node { bit: LEAF, children: [0; 2], everywhere: held, somewhere: held }),
        }
    }

    fn push(&mut self, node: Node) -> u32 {
        self.0.push(node);
        self.0.len() as u32 - 1
    }

    pub fn branch(&mut self, bit: u8, parts: [Part; 2]) -> Part {
        if parts[0] == parts[1] {
            return parts[0];
        }
        let children = parts.map(|part| self.store(part));
        let [low, high] = children.map(|child| self.0[child as usize]);
        let (everywhere, somewhere) = (low.everywhere & high.everywhere, low.somewhere | high.somewhere);
        Part::Stored(self.push(Node { bit, children, everywhere, somewhere }))
    }

    pub fn finish(mut self, root: Part) -> PrefixSet {
        let root = self.store(root);
        self.0.truncate(root as usize + 1);
        PrefixSet(self.0)
    }
}

/// Lists the ranges of a set, or of its complement, within some lengths.
struct Listing<'a> {
    set: &'a PrefixSet,
    is_complement: bool,
    within: Lengths,
    limit: usize,
    found: Vec<PrefixRange>,
}

impl Listing<'_> {
    fn visit(&mut self, node: Node, prefix: Ipv4Net, covered: Lengths) {
        let wanted = self.within & lengths(prefix.prefix_len()..=32);
        let (everywhere, somewhere) =
            if self.is_complement { (!node.somewhere, !node.everywhere) } else { (node.everywhere, node.somewhere) };
        let mut left = everywhere & wanted;
        while left != 0 {
            let low = left.trailing_zeros() as u8;
            let run = low..=low + (left >> low).trailing_ones() as u8 - 1;
            left &= !lengths(run.clone());
            if lengths(run.clone()) & !covered != 0 {
                self.found.push(PrefixRange { prefix, lengths: run });
            }
        }
        let covered = covered | everywhere;
        for (side, half) in halves(prefix).enumerate() {
            if somewhere & wanted & !covered != 0 && self.found.len() <= self.limit {
                self.visit(self.set.child(node, prefix.prefix_len(), side), half, covered);
            }
        }
    }
}

fn halves(prefix: Ipv4Net) -> impl Iterator<Item = Ipv4Net> {
    prefix.subnets(prefix.prefix_len() + 1).into_iter().flatten()
}

impl PrefixSet {
    pub fn of(ranges: impl IntoIterator<Item = PrefixRange>) -> Limited<PrefixSet> {
        let list: List<_> = ranges.into_iter().map(|range| (true, range.test())).collect();
        let partition = Partition::new([&list], &mut Meter::new(&Budget::default()))?;
        Ok(partition.select(|class| partition.permits(class, &list)))
    }

    fn root(&self) -> Node {
        self.0[self.0.len() - 1]
    }

    fn child(&self, node: Node, bit: u8, side: usize) -> Node {
        if node.bit == bit { self.0[node.children[side] as usize] } else { node }
    }

    pub fn is_empty(&self) -> bool {
        self.root().somewhere == 0
    }

    pub fn contains(&self, prefix: Ipv4Net) -> bool {
        let mut node = self.root();
        while node.bit != LEAF {
            node = self.child(node, node.bit, usize::from(prefix.network().to_bits() & address_bit(node.bit) != 0));
        }
        node.everywhere >> prefix.prefix_len() & 1 == 1
    }

    pub fn union(&self, other: &PrefixSet) -> PrefixSet {
        self.combine(other, |own, its| own | its)
    }

    pub fn intersection(&self, other: &PrefixSet) -> PrefixSet {
        self.combine(other, |own, its| own & its)
    }

    pub fn without(&self, other: &PrefixSet) -> PrefixSet {
        self.combine(other, |own, its| own & !its)
    }

    fn combine(&self, other: &PrefixSet, join: fn(Lengths, Lengths) -> Lengths) -> PrefixSet {
        let roots = [self, other].map(|set| set.0.len() as u32 - 1);
        let mut walk = Walk { sets: [self, other], join, builder: Builder::default(), known: FxHashMap::default() };
        let root = walk.combine(roots);
        walk.builder.finish(root)
    }

    /// Ranges whose union is the set. More than `limit` of them means that the list was cut short.
    pub fn ranges(&self, limit: usize) -> Vec<PrefixRange> {
        let mut listing = Listing { set: self, is_complement: false, within: ALL_LENGTHS, limit, found: vec![] };
        listing.visit(self.root(), Ipv4Net::default(), 0);
        listing.found
    }

    /// The set as some ranges less some others, in the shorter of two ways. Returns `None` if both need more than `limit`.
    pub fn outline(&self, limit: usize) -> Option<[Vec<PrefixRange>; 2]> {
        let (mut node, mut prefix) = (self.root(), Ipv4Net::default());
        let (low, high) = (node.somewhere.trailing_zeros() as u8, node.somewhere.checked_ilog2()? as u8);
        while prefix.prefix_len() < low {
            let children = halves(prefix).zip([0, 1].map(|side| self.child(node, prefix.prefix_len(), side)));
            let Ok(only) = children.filter(|(_, child)| child.somewhere != 0).exactly_one() else { break };
            (prefix, node) = only;
        }
        let mut holes = Listing { set: self, is_complement: true, within: lengths(low..=high), limit, found: vec![] };
        holes.visit(node, prefix, 0);
        let ways = [[self.ranges(limit), vec![]], [vec![PrefixRange { prefix, lengths: low..=high }], holes.found]];
        let size = |[ranges, holes]: &[Vec<PrefixRange>; 2]| ranges.len() + holes.len();
        ways.into_iter().filter(|way| size(way) <= limit).min_by_key(size)
    }

    /// A member of each of the first ranges, the most plausible first.
    pub fn examples(&self) -> Vec<Ipv4Net> {
        let oddness = |prefix: &Ipv4Net| {
            let is_reserved = matches!(prefix.network().octets()[0], 0 | 127 | 224..) && prefix.prefix_len() > 0;
            (is_reserved, prefix.prefix_len().abs_diff(24), !prefix.contains(&USUAL[0]))
        };
        self.ranges(EXAMPLE_RANGES).iter().map(PrefixRange::example).unique().sorted_by_key(oddness).collect()
    }

    /// Such as `0.0.0.0/0 le 24 except 203.0.113.0/24`, with at most `limit` ranges.
    pub fn words(&self, limit: usize) -> String {
        let join = |ranges: &[PrefixRange]| ranges.iter().take(limit).join(", ");
        match self.outline(limit) {
            Some([ranges, holes]) if holes.is_empty() => join(&ranges),
            Some([ranges, holes]) => format!("{} except {}", join(&ranges), join(&holes)),
            None if self.is_empty() => "no prefix".into(),
            None => format!("{} and more", join(&self.ranges(limit))),
        }
    }
}

/// Walks two trees in step.
struct Walk<'a> {
    sets: [&'a PrefixSet; 2],
    join: fn(Lengths, Lengths) -> Lengths,
    builder: Builder,
    known: FxHashMap<[u32; 2], Part>,
}

impl Walk<'_> {
    fn combine(&mut self, at: [u32; 2]) -> Part {
        let nodes = [0, 1].map(|set| self.sets[set].0[at[set] as usize]);
        let bit = nodes[0].bit.min(nodes[1].bit);
        if bit == LEAF {
            return Part::Leaf((self.join)(nodes[0].everywhere, nodes[1].everywhere));
        }
        if let Some(&part) = self.known.get(&at) {
            return part;
        }
        let child = |set: usize, side: usize| if nodes[set].bit == bit { nodes[set].children[side] } else { at[set] };
        let parts = [0, 1].map(|side| self.combine([child(0, side), child(1, side)]));
        let part = self.builder.branch(bit, parts);
        self.known.insert(at, part);
        part
    }
}
