//! Sorts all prefixes into classes, so that each of some lists gives one verdict on a whole class.
//!
//! One sweep over the bits of the address carries the entries that can still match, and drops those that an earlier entry
//! hides. Its time thus follows the number of entries, whatever their order.

use fixedbitset::FixedBitSet;
use ipnet::Ipv4Net;
use rustc_hash::FxHashMap;
use samefate_device::routing::policy::{List, PrefixTest};
use smallvec::{SmallVec, smallvec};

use super::limits::{Limited, Meter, at_most};
use super::prefix_set::{ALL_LENGTHS, Builder, Lengths, Part, PrefixSet, address_bit, lengths};

/// Wildcards with gaps can make the tree grow with the product of the entries.
const MAX_NODES: usize = 8_000_000;

pub type Class = usize;

#[derive(Clone, Copy)]
enum Node {
    Branch(u8, [u32; 2]),
    /// A leaf is a stretch of `runs`.
    Leaf(u32, u32),
}

#[derive(Default)]
pub struct Partition {
    /// The root is the last node.
    nodes: Vec<Node>,
    runs: Vec<(Lengths, u32)>,
    /// For each class, the sorted numbers of the lists that permit it.
    permitting: Vec<Vec<u32>>,
    /// A list is known by its address, which stays its own while the list is held here.
    numbers: FxHashMap<usize, u32>,
    held: Vec<List<PrefixTest>>,
    /// The entries of all lists, end to end, that decide some prefix.
    pub deciding: FixedBitSet,
}

/// An entry that may match the addresses below a node.
#[derive(Clone, Copy)]
struct Live {
    lengths: Lengths,
    value: u32,
    /// The bits that are still to be tested.
    untested: u32,
    list: u32,
    entry: u32,
    permits: bool,
}

fn netmask(length: u8) -> u32 {
    !u32::MAX.checked_shr(length.into()).unwrap_or(0)
}

/// The lengths that a prefix can have if it passes the test. Its address has only zeros beyond its length.
fn possible_lengths(test: &PrefixTest) -> Lengths {
    let shortest = 32 - (test.address.0 & test.address.1).trailing_zeros() as u8;
    let stated = lengths(test.lengths.clone()) & lengths(shortest..=32);
    let (value, mask) = test.netmask;
    if mask == 0 {
        return stated;
    }
    (0..=32).filter(|&length| (netmask(length) ^ value) & mask == 0).fold(0, |all, length| all | 1 << length) & stated
}

struct Sweep<'a> {
    partition: Partition,
    /// The live entries of each node on the way down, end to end.
    stack: Vec<Live>,
    /// A set of lists is a chain: a smaller set, and one more list. The first is the empty set.
    sets: Vec<(u32, u32, Option<u32>)>,
    larger: FxHashMap<(u32, u32), u32>,
    meter: &'a mut Meter,
}

impl Sweep<'_> {
    fn visit(&mut self, start: usize) -> Limited<u32> {
        let end = self.stack.len();
        self.meter.spend(1 + (end - start) / 2)?;
        at_most(self.partition.nodes.len(), MAX_NODES)?;
        let untested = self.stack[start..].iter().fold(0, |all, live| all | live.untested);
        let node = if untested == 0 {
            self.leaf(start)
        } else {
            let bit = untested.leading_zeros() as u8;
            let mut children = [0; 2];
            for (child, value) in children.iter_mut().zip([0, u32::MAX]) {
                self.narrow(start..end, bit, value);
                *child = self.visit(end)?;
                self.stack.truncate(end);
            }
            Node::Branch(bit, children)
        };
        self.partition.nodes.push(node);
        Ok(self.partition.nodes.len() as u32 - 1)
    }

    /// Pushes the entries that are still live where one bit is as in `value`.
    fn narrow(&mut self, from: std::ops::Range<usize>, bit: u8, value: u32) {
        let (tested, too_short) = (address_bit(bit), lengths(0..=bit));
        let (mut list, mut hidden) = (0, 0);
        for index in from {
            let mut live = self.stack[index];
            if live.list != list {
                (list, hidden) = (live.list, 0);
            }
            if (live.value ^ value) & live.untested & tested != 0 {
                live.lengths &= too_short;
            }
            live.lengths &= !hidden;
            let Some(longest) = live.lengths.checked_ilog2() else { continue };
            live.untested &= !tested & netmask(longest as u8);
            if live.untested == 0 {
                hidden |= live.lengths;
            }
            self.stack.push(live);
        }
    }

    fn leaf(&mut self, start: usize) -> Node {
        let mut groups: SmallVec<[(Lengths, u32); 8]> = smallvec![(ALL_LENGTHS, 0)];
        for entries in self.stack[start..].chunk_by(|a, b| a.list == b.list) {
            let (mut open, mut permitted) = (ALL_LENGTHS, 0);
            for live in entries {
                if live.lengths & open != 0 {
                    self.partition.deciding.insert(live.entry as usize);
                    permitted |= if live.permits { live.lengths & open } else { 0 };
                    open &= !live.lengths;
                }
            }
            for index in 0..groups.len() {
                let (held, set) = groups[index];
                if held & permitted == 0 {
                    continue;
                }
                let larger = *self.larger.entry((set, entries[0].list)).or_insert_with(|| {
                    self.sets.push((set, entries[0].list, None));
                    self.sets.len() as u32 - 1
                });
                groups[index] = (held & permitted, larger);
                if held & !permitted != 0 {
                    groups.push((held & !permitted, set));
                }
            }
        }
        let first = self.partition.runs.len() as u32;
        for (held, set) in groups {
            let class = self.class(set);
            self.partition.runs.push((held, class));
        }
        Node::Leaf(first, self.partition.runs.len() as u32)
    }

    fn class(&mut self, set: u32) -> u32 {
        if let Some(class) = self.sets[set as usize].2 {
            return class;
        }
        let (mut lists, mut at) = (Vec::new(), set);
        while at != 0 {
            lists.push(self.sets[at as usize].1);
            at = self.sets[at as usize].0;
        }
        lists.reverse();
        self.partition.permitting.push(lists);
        *self.sets[set as usize].2.insert(self.partition.permitting.len() as u32 - 1)
    }
}

impl Partition {
    pub fn new<'a>(lists: impl IntoIterator<Item = &'a List<PrefixTest>>, meter: &mut Meter) -> Limited<Partition> {
        let (mut partition, mut stack) = (Partition::default(), Vec::new());
        for entries in lists {
            let list = partition.held.len() as u32;
            if *partition.numbers.entry(entries.as_ptr() as usize).or_insert(list) != list {
                continue;
            }
            partition.held.push(entries.clone());
            for entry in entries.iter() {
                let ((value, untested), lengths) = (entry.test.address, possible_lengths(&entry.test));
                stack.push(Live { lengths, value, untested, list, entry: stack.len() as u32, permits: entry.permits });
            }
        }
        partition.deciding.grow(stack.len());
        let mut sweep = Sweep { partition, stack, sets: vec![(0, 0, None)], larger: FxHashMap::default(), meter };
        sweep.visit(0)?;
        Ok(sweep.partition)
    }

    pub fn classes(&self) -> std::ops::Range<Class> {
        0..self.permitting.len()
    }

    /// The list must be one of those that the partition was made for.
    pub fn permits(&self, class: Class, list: &List<PrefixTest>) -> bool {
        let number = self.numbers.get(&(list.as_ptr() as usize));
        number.is_some_and(|number| self.permitting[class].binary_search(number).is_ok())
    }

    /// The lists that permit a class, each by its place among the distinct lists that the partition was made for.
    pub fn permitting(&self, class: Class) -> impl Iterator<Item = usize> {
        self.permitting[class].iter().map(|&list| list as usize)
    }

    pub fn class_of(&self, prefix: Ipv4Net) -> Class {
        let mut at = self.nodes.len() - 1;
        loop {
            match self.nodes[at] {
                Node::Branch(bit, children) => {
                    at = children[usize::from(prefix.network().to_bits() & address_bit(bit) != 0)] as usize;
                }
                Node::Leaf(start, end) => {
                    let runs = self.runs[start as usize..end as usize].iter();
                    let mut holding = runs.filter(|(held, _)| held >> prefix.prefix_len() & 1 == 1);
                    return holding.next().map_or(0, |&(_, class)| class as Class);
                }
            }
        }
    }

    /// The steps that [`select`](Self::select) takes.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// The union of some classes.
    pub fn select(&self, is_wanted: impl Fn(Class) -> bool) -> PrefixSet {
        let wanted: Vec<bool> = self.classes().map(is_wanted).collect();
        let mut builder = Builder::default();
        let root = self.select_below(self.nodes.len() as u32 - 1, &wanted, &mut builder);
        builder.finish(root)
    }

    fn select_below(&self, at: u32, wanted: &[bool], builder: &mut Builder) -> Part {
        match self.nodes[at as usize] {
            Node::Branch(bit, children) => {
                let parts = children.map(|child| self.select_below(child, wanted, builder));
                builder.branch(bit, parts)
            }
            Node::Leaf(start, end) => {
                let runs = self.runs[start as usize..end as usize].iter();
                Part::Leaf(runs.filter(|(_, class)| wanted[*class as usize]).fold(0, |all, (held, _)| all | held))
            }
        }
    }
}
