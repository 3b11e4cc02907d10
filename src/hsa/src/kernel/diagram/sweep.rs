//! Resolves a prioritised list of sets into one diagram, in one pass from the top.
//!
//! The sweep carries the rules that can still match, each as the part of its set that is left to
//! test. A rule with nothing left hides all of lower priority, so they are cut off at once. Equal
//! lists are resolved once, and no node is made that the result does not use.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::store::{ALL, EMPTY, Edge, Edges, Level, Node, Store};
use crate::kernel::budget::Limited;

/// The most rules that the remembered lists hold between them, at 8 bytes each.
const MAX_REMEMBERED: usize = 16_000_000;

/// Dealing out this many takes about as long as making a node.
const CURSORS_PER_STEP: usize = 16;

/// A rule. A list of them comes in order of falling priority.
#[derive(Clone, Copy)]
pub(crate) struct Contender {
    pub set: Node,
    pub priority: u32,
    pub effect: u32,
}

/// What a leaf of the result stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Winner {
    Effect(u32),
    /// Rules of this priority match, and disagree.
    Tie {
        priority: u32,
        effects: Vec<u32>,
    },
}

/// Rules that are interchangeable: one effect, and no other effect between their priorities.
#[derive(Clone, Copy)]
struct Group {
    rank: u32,
    priority: u32,
    effect: u32,
    can_tie: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cursor {
    group: u32,
    rest: Node,
}

impl std::hash::Hash for Cursor {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u64::from(self.group) << 32 | u64::from(self.rest.0));
    }
}

/// The rules that go on in one interval, and the rank of the first that is sure to match there.
#[derive(Default)]
struct Bucket {
    cursors: Vec<Cursor>,
    sure: Option<(u32, u32)>,
}

struct Sweep<'a> {
    sets: &'a Store,
    result: Store,
    groups: Vec<Group>,
    winners: IndexSet<Winner, FxBuildHasher>,
    memo: FxHashMap<Box<[Cursor]>, Node>,
    remembered: usize,
    spare: Vec<Vec<Bucket>>,
}

impl Store {
    /// A diagram in a store of its own, whose leaf `i` is the `i`-th winner. `miss` wins where no rule matches.
    pub fn sweep(&self, contenders: &[Contender], miss: u32) -> Limited<(Store, Node, Vec<Winner>)> {
        let (groups, cursors) = group(contenders, miss);
        let mut all = Bucket::default();
        cursors.into_iter().for_each(|cursor| all.add(cursor, &groups));
        let result = Store::within(self.meter.clone());
        let (winners, memo) = Default::default();
        let mut sweep = Sweep { sets: self, result, groups, winners, memo, remembered: 0, spare: vec![] };
        let root = sweep.resolve(&all.cursors)?;
        Ok((sweep.result, root, sweep.winners.into_iter().collect()))
    }
}

fn group(contenders: &[Contender], miss: u32) -> (Vec<Group>, Vec<Cursor>) {
    let (mut groups, mut cursors) = (Vec::<Group>::new(), Vec::with_capacity(contenders.len() + 1));
    let last = [Contender { set: ALL, priority: 0, effect: miss }];
    for (rank, peers) in (0..).zip(contenders.chunk_by(|a, b| a.priority == b.priority).chain([&last[..]])) {
        let mut peers = peers.to_vec();
        peers.sort_by_key(|rule| rule.effect);
        let can_tie = peers.iter().any(|rule| rule.effect != peers[0].effect);
        for Contender { set, priority, effect } in peers {
            let continues =
                |group: &Group| group.effect == effect && (group.rank == rank || !(can_tie || group.can_tie));
            if !groups.last().is_some_and(continues) {
                groups.push(Group { rank, priority, effect, can_tie });
            }
            cursors.push(Cursor { group: groups.len() as u32 - 1, rest: set });
        }
    }
    (groups, cursors)
}

impl Bucket {
    fn add(&mut self, cursor: Cursor, groups: &[Group]) {
        let rank = groups[cursor.group as usize].rank;
        let hidden = self.sure.is_some_and(|(sure_rank, sure_group)| rank > sure_rank || cursor.group == sure_group);
        if hidden || cursor.rest == EMPTY || self.cursors.last() == Some(&cursor) {
            return;
        }
        if cursor.rest == ALL {
            // Rules just before it with the same effect make no difference, unless they could tie.
            let effect = groups[cursor.group as usize].effect;
            let is_moot = |other: &mut Cursor| {
                let group = groups[other.group as usize];
                other.group == cursor.group
                    || (group.effect == effect && !group.can_tie && !groups[cursor.group as usize].can_tie)
            };
            while self.cursors.pop_if(is_moot).is_some() {}
            self.sure = Some((rank, cursor.group));
        }
        self.cursors.push(cursor);
    }
}

impl Sweep<'_> {
    fn resolve(&mut self, cursors: &[Cursor]) -> Limited<Node> {
        let level = cursors.iter().map(|cursor| self.sets.level(cursor.rest)).min().unwrap_or(Level::LEAF);
        if level == Level::LEAF {
            return Ok(self.leaf(cursors));
        }
        if let Some(&known) = self.memo.get(cursors) {
            return Ok(known);
        }
        self.result.meter.spend(cursors.len() / CURSORS_PER_STEP)?;
        let mut buckets = self.spare.pop().unwrap_or_default();
        let ends = self.distribute(cursors, level, &mut buckets);
        let mut edges = Edges::default();
        for (bucket, last) in buckets.iter_mut().zip(ends) {
            edges.push(last, self.resolve(&bucket.cursors)?);
            bucket.cursors.clear();
            bucket.sure = None;
        }
        self.spare.push(buckets);
        let node = self.result.make(level, &edges)?;
        if self.remembered > MAX_REMEMBERED {
            (self.memo, self.remembered) = Default::default();
        }
        self.remembered += cursors.len() + 4;
        self.memo.insert(cursors.into(), node);
        Ok(node)
    }

    /// Cuts the level at every rule's bounds, and deals the rules to the intervals. Returns their ends.
    fn distribute(
        &self,
        cursors: &[Cursor],
        level: Level,
        buckets: &mut Vec<Bucket>,
    ) -> impl Iterator<Item = u8> + use<> {
        let tested = |cursor: &Cursor| (self.sets.level(cursor.rest) == level).then(|| self.sets.edges(cursor.rest));
        let mut ends = [0u64; 4];
        for edge in cursors.iter().filter_map(tested).flatten() {
            ends[usize::from(edge.last / 64)] |= 1 << (edge.last % 64);
        }
        let mut before = [0; 5];
        (0..4).for_each(|word| before[word + 1] = before[word] + ends[word].count_ones() as usize);
        let interval = |last: u8| {
            before[usize::from(last / 64)]
                + (ends[usize::from(last / 64)] & ((1 << (last % 64)) - 1)).count_ones() as usize
        };
        if buckets.len() < before[4] {
            buckets.resize_with(before[4], Bucket::default);
        }
        for cursor in cursors {
            let untested = [Edge { last: u8::MAX, child: cursor.rest }];
            let mut first = 0;
            for edge in tested(cursor).unwrap_or(&untested) {
                let end = interval(edge.last) + 1;
                if edge.child != EMPTY {
                    let next = Cursor { group: cursor.group, rest: edge.child };
                    buckets[first..end].iter_mut().for_each(|bucket| bucket.add(next, &self.groups));
                }
                first = end;
            }
        }
        (0..4u8).flat_map(move |word| {
            let bits = std::iter::successors(Some(ends[usize::from(word)]), |bits| Some(bits & bits.wrapping_sub(1)));
            bits.take_while(|&bits| bits != 0).map(move |bits| word * 64 + bits.trailing_zeros() as u8)
        })
    }

    fn leaf(&mut self, cursors: &[Cursor]) -> Node {
        let group = |cursor: &Cursor| self.groups[cursor.group as usize];
        let winner = match cursors {
            [] => return EMPTY,
            [only] => Winner::Effect(group(only).effect),
            [first, ..] => Winner::Tie {
                priority: group(first).priority,
                effects: cursors.iter().map(|c| group(c).effect).collect(),
            },
        };
        Node::leaf(self.winners.insert_full(winner).0)
    }
}
