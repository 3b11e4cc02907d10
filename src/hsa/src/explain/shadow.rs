//! The rules of one stage that never win, and those that tie.
//!
//! Every real header is tried, whether or not earlier stages let it through. Variables stay free, so a rule that
//! depends on one hides only rules that need the same value.

use std::collections::{BTreeMap, BTreeSet};

use super::plausible::{ordinary_part, ordinary_values};
use crate::kernel::budget::Limited;
use crate::kernel::compare::Coverage;
use crate::kernel::diagram::{Contender, EMPTY, Node, Store, Winner};
use crate::kernel::model::{Field, Header, Match, Place, Rule, Stage, Test, frag};

/// The effect of a header that is not real, or that no rule matches.
const NO_LINE: u32 = u32::MAX;

/// A line that decides no packet, or only later fragments.
#[derive(Clone, Debug)]
pub struct Hidden {
    pub place: Place,
    /// Lines that between them take all its packets, the first to match first. None if it matches no packet.
    pub by: Vec<Place>,
    /// Some of its packets meet other actions than its own.
    pub is_overruled: bool,
    pub gets_later_fragments: bool,
    /// A header that it matches and doesn't get.
    pub example: Option<Header>,
}

/// Lines of one priority that match one header, and disagree on it.
#[derive(Clone, Debug)]
pub struct Tie {
    pub places: Vec<Place>,
    pub example: Header,
}

/// Rules to examine. Those that are not simply a line, such as learnt flows, are left out.
pub struct Contest<'a> {
    store: Store,
    /// They come by falling priority.
    lines: Vec<SourceRules<'a>>,
    real: Node,
}

/// The rules that come from one line of input.
struct SourceRules<'a> {
    place: Place,
    rules: &'a [Rule],
    first: &'a Rule,
    set: Node,
}

/// A header, and the variables that go with it.
struct Sample(BTreeMap<Field, u128>);

impl Sample {
    fn get(&self, field: Field) -> u128 {
        self.0.get(&field).copied().unwrap_or(0)
    }

    fn meets(&self, line: &SourceRules) -> bool {
        line.rules.iter().any(|rule| rule.matches.holds(&mut |field| self.get(field)))
    }
}

impl<'a> Contest<'a> {
    /// Only the packets `within` come to the stage.
    pub fn new(stage: &'a Stage, within: &Match) -> Limited<Contest<'a>> {
        let (mut store, mut tested) = (Store::default(), BTreeSet::from([Field::ETH_TYPE, Field::FRAG, Field::PROTO]));
        let mut lines = Vec::new();
        for rules in stage.rules.chunk_by(|a, b| a.source == b.source) {
            let first = &rules[0];
            let (Some(place), None) = (first.source.place, first.source.note) else { continue };
            rules.iter().for_each(|rule| rule.matches.visit_tests(&mut |test| _ = tested.insert(test.field())));
            let set = store.or_each(rules, |store, rule| store.matching(&rule.matches))?;
            lines.push(SourceRules { place, rules, first, set });
        }
        let real = Coverage { packets: within.clone(), ..Coverage::default() }.universe(&mut store)?.covered;
        // What real packets hold in the other fields would only make the diagram longer.
        let real = store.project(real, |field| tested.contains(&field))?;
        Ok(Contest { store, lines, real })
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.lines.iter().map(|line| line.place)
    }

    /// The lines that decide no packet. A line that only loses ties is not among them.
    pub fn hidden(&mut self) -> Limited<Vec<Hidden>> {
        let (decided, winners) = self.sweep(|index, _| (NO_LINE - 1 - index, index))?;
        let line_of = |leaf: usize| match winners.get(leaf.checked_sub(1)?)? {
            &Winner::Effect(line) if line != NO_LINE => Some(line as usize),
            _ => None,
        };
        let not_later = self.store.cube(&[Test::range(Field::FRAG, frag::NO, frag::FIRST)])?;
        let deciders = |store: &mut Store, set: Node| -> Limited<BTreeSet<usize>> {
            let (part, mut found) = (store.and(decided, set)?, BTreeSet::new());
            store.map_leaves(part, |leaf| {
                found.extend(line_of(leaf));
                EMPTY
            })?;
            Ok(found)
        };
        let live: BTreeSet<usize> = (1..=winners.len()).filter_map(line_of).collect();
        let live_for_whole = deciders(&mut self.store, not_later)?;
        let mut hidden = Vec::new();
        for index in (0..self.lines.len()).filter(|index| !live_for_whole.contains(index)) {
            let gets_later_fragments = live.contains(&index);
            let mut lost = self.store.and(self.lines[index].set, self.real)?;
            if gets_later_fragments {
                lost = self.store.and(lost, not_later)?;
                if lost == EMPTY {
                    continue;
                }
            }
            let takers = deciders(&mut self.store, lost)?;
            hidden.extend(self.explain(index, lost, &takers, gets_later_fragments)?);
        }
        Ok(hidden)
    }

    fn explain(&mut self, index: usize, lost: Node, takers: &BTreeSet<usize>, partly: bool) -> Limited<Option<Hidden>> {
        let SourceRules { place, first: own, .. } = self.lines[index];
        if takers.iter().any(|&taker| self.lines[taker].first.priority == own.priority) {
            return Ok(None);
        }
        let opponent = takers.iter().copied().find(|&taker| self.lines[taker].first.program != own.program);
        let mut cover = None;
        for &taker in takers.iter().rev() {
            if self.store.is_subset(lost, self.lines[taker].set)? {
                cover = Some(taker);
                break;
            }
        }
        let by: BTreeSet<usize> = match cover {
            Some(cover) if self.lines[cover].first.program != own.program => [cover].into(),
            Some(cover) => opponent.into_iter().chain([cover]).collect(),
            None => takers.clone(),
        };
        let mut example = None;
        let sole_cover = if by.len() == 1 { cover } else { None };
        if let Some(taker) = sole_cover.or(opponent).or(by.first().copied()) {
            let taken = self.store.and(lost, self.lines[taker].set)?;
            let sample = self.sample(taken)?;
            let is_confirmed = taker < index && sample.meets(&self.lines[index]) && sample.meets(&self.lines[taker]);
            if !is_confirmed {
                return Ok(None);
            }
            example = Some(sample.0.into_iter().collect());
        }
        let by = by.into_iter().map(|taker| self.lines[taker].place).collect();
        Ok(Some(Hidden { place, by, is_overruled: opponent.is_some(), gets_later_fragments: partly, example }))
    }

    /// Returns one tie for each priority and set of programs that disagree.
    pub fn ties(&mut self) -> Limited<Vec<Tie>> {
        let may_tie = |a: &Rule, b: &Rule| a.priority == b.priority && a.program != b.program;
        if !self.lines.iter().zip(self.lines.iter().skip(1)).any(|(a, b)| may_tie(a.first, b.first)) {
            return Ok(vec![]);
        }
        let (decided, winners) = self.sweep(|_, rule| (rule.priority, rule.program.0))?;
        let is_tie =
            |leaf: usize| matches!(leaf.checked_sub(1).and_then(|index| winners.get(index)), Some(Winner::Tie { .. }));
        let tied = self.store.map_leaves(decided, |leaf| if is_tie(leaf) { Node::leaf(leaf) } else { EMPTY })?;
        let parts = self.store.split(tied, |_| true)?.into_iter().filter(|part| part.0 != 0);
        let samples: Limited<Vec<Sample>> = parts.map(|(_, set)| self.sample(set)).collect();
        let ties = samples?.into_iter().filter_map(|sample| {
            let mut matching = self.lines.iter().filter(|line| sample.meets(line)).peekable();
            let top = matching.peek()?.first;
            let peers = matching.take_while(|line| line.first.priority == top.priority);
            // A line that may not match at all makes no sure tie.
            let peers: Vec<&SourceRules> = peers.filter(|line| !has_variable(line.first)).collect();
            let places = peers.iter().map(|line| line.place).collect();
            let disagree = peers.windows(2).any(|pair| pair[0].first.program != pair[1].first.program);
            disagree.then(|| Tie { places, example: sample.0.into_iter().collect() })
        });
        Ok(ties.collect())
    }

    /// A diagram whose leaf `i + 1` is the `i`-th winner. `rank` gives a line's priority and effect.
    fn sweep(&mut self, rank: impl Fn(u32, &Rule) -> (u32, u32)) -> Limited<(Node, Vec<Winner>)> {
        let unreal = Contender { set: self.store.not(self.real)?, priority: u32::MAX, effect: NO_LINE };
        let lines = (0..).zip(&self.lines).map(|(index, line)| {
            let (priority, effect) = rank(index, line.first);
            Contender { set: line.set, priority, effect }
        });
        let contenders: Vec<Contender> = [unreal].into_iter().chain(lines).collect();
        let (swept, root, winners) = self.store.sweep(&contenders, NO_LINE)?;
        let root = self.store.import(&swept, root)?;
        Ok((self.store.map_leaves(root, |leaf| Node::leaf(leaf + 1))?, winners))
    }

    fn sample(&mut self, set: Node) -> Limited<Sample> {
        let rest = ordinary_part(set, &mut self.store)?;
        let fields: BTreeSet<Field> = self.store.support(rest).into_iter().chain(Field::inputs()).collect();
        let mut sample = Sample(ordinary_values(rest, fields, &self.store).into_iter().collect());
        let header: Header = sample.0.clone().into_iter().collect();
        sample.0.retain(|&field, _| header.has(field));
        Ok(sample)
    }
}

fn has_variable(rule: &Rule) -> bool {
    let mut found = false;
    rule.matches.visit_tests(&mut |test| found |= test.field().as_variable().is_some());
    found
}
