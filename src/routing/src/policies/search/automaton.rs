//! Patterns as deterministic automata over the few characters in which AS paths and communities are written.

use std::ops::RangeInclusive;
use std::sync::Arc;

use indexmap::IndexSet;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::start;
use rustc_hash::{FxHashMap, FxHashSet};
use samefate_device::routing::policy::TextPattern;
use smallvec::SmallVec;

use crate::policies::limits::{Limited, Meter, Stopped, at_most};

const ALPHABET: &[u8; 16] = b"0123456789 :.,{}";
const MAX_STATES: usize = 20_000;
const CACHE_BYTES: usize = 32 << 20;

pub type State = u16;
/// One state of each automaton of a [`Product`].
pub type States = SmallVec<[State; 8]>;

/// The pattern has matched, whatever follows.
pub const MATCHED: State = 0;
pub const START: State = 1;

pub struct Automaton {
    next: Vec<[State; ALPHABET.len()]>,
    /// Whether the pattern matches if the text ends in each state.
    accepting: Vec<bool>,
}

impl Automaton {
    fn new(pattern: &TextPattern, meter: &mut Meter) -> Limited<Automaton> {
        let settings = thompson::Config::new().which_captures(WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(settings).build_from_hir(pattern.tree()).map_err(too_large)?;
        // The ids of states last only until the cache is cleared, so a full cache is an error.
        let settings = DFA::config().cache_capacity(CACHE_BYTES).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(settings).build_from_nfa(nfa).map_err(too_large)?;
        let cache = &mut dfa.create_cache();
        let mut ids = IndexSet::from([dfa.start_state(cache, &start::Config::new()).map_err(too_large)?]);
        let mut automaton = Automaton { next: vec![[MATCHED; ALPHABET.len()]], accepting: vec![true] };
        while let Some(&id) = ids.get_index(automaton.next.len() - 1) {
            meter.spend(16 * ALPHABET.len())?;
            at_most(ids.len(), MAX_STATES)?;
            let mut next = [MATCHED; ALPHABET.len()];
            for (state, &character) in next.iter_mut().zip(ALPHABET) {
                let found = dfa.next_state(cache, id, character).map_err(too_large)?;
                if !found.is_match() {
                    *state = START + ids.insert_full(found).0 as State;
                }
            }
            automaton.next.push(next);
            automaton.accepting.push(dfa.next_eoi_state(cache, id).map_err(too_large)?.is_match());
        }
        Ok(automaton)
    }

    pub fn read(&self, state: State, text: &str) -> State {
        let symbols = text.bytes().filter_map(|character| ALPHABET.iter().position(|&known| known == character));
        symbols.fold(state, |state, symbol| self.next[usize::from(state)][symbol])
    }

    pub fn accepts(&self, state: State) -> bool {
        self.accepting[usize::from(state)]
    }
}

fn too_large<E>(_: E) -> Stopped {
    Stopped::TooLarge
}

/// The automata that have been built, each by the text of its pattern's tree.
#[derive(Default)]
pub struct Automata(FxHashMap<String, Arc<Automaton>>);

impl Automata {
    pub fn of(&mut self, pattern: &TextPattern, meter: &mut Meter) -> Limited<Arc<Automaton>> {
        let key = pattern.tree().to_string();
        if let Some(known) = self.0.get(&key) {
            return Ok(known.clone());
        }
        let automaton = Arc::new(Automaton::new(pattern, meter)?);
        self.0.insert(key, automaton.clone());
        Ok(automaton)
    }
}

/// Several automata that read the same text.
pub struct Product(pub Vec<Arc<Automaton>>);

impl Product {
    pub fn read(&self, states: &States, text: &str) -> States {
        self.0.iter().zip(states).map(|(automaton, &state)| automaton.read(state, text)).collect()
    }

    /// Each tuple of states that a number of the range leads to, with the lowest such number, in rising order.
    pub fn numbers(&self, from: &States, range: RangeInclusive<u32>, meter: &mut Meter) -> Limited<Vec<(States, u32)>> {
        let (mut found, mut reached) = (Vec::new(), FxHashSet::default());
        for digits in 1..=10 {
            let low = u64::from(*range.start()).max(if digits == 1 { 0 } else { 10_u64.pow(digits - 1) });
            let high = u64::from(*range.end()).min(10_u64.pow(digits) - 1);
            let mut layer = if low <= high { vec![(from.clone(), 0)] } else { vec![] };
            for scale in (0..digits).rev().map(|left| 10_u64.pow(left)) {
                meter.spend(layer.len() * 10 * (1 + self.0.len()))?;
                let (bounds, mut seen) = (low / scale..=high / scale, FxHashSet::default());
                for (states, first_digits) in std::mem::take(&mut layer) {
                    for value in (first_digits * 10..first_digits * 10 + 10).filter(|value| bounds.contains(value)) {
                        let step = |(automaton, &state): (&Arc<Automaton>, &State)| {
                            automaton.next[usize::from(state)][(value % 10) as usize]
                        };
                        let next: States = self.0.iter().zip(&states).map(step).collect();
                        // Digits that lie on a bound of the range leave fewer ways to go on.
                        if seen.insert((next.clone(), value == *bounds.start(), value == *bounds.end())) {
                            layer.push((next, value));
                        }
                    }
                }
            }
            let fresh = layer.into_iter().filter(|(states, _)| reached.insert(states.clone()));
            found.extend(fresh.map(|(states, value)| (states, value as u32)));
        }
        Ok(found)
    }

    /// The same for numbers that are written as their two halves, with a mark between them.
    pub fn halves(
        &self,
        from: &States,
        range: RangeInclusive<u32>,
        mark: &str,
        meter: &mut Meter,
    ) -> Limited<Vec<(States, u32)>> {
        let (mut found, mut reached) = (Vec::new(), FxHashSet::default());
        let (low, high) = range.into_inner();
        let (first, last) = (low >> 16, high >> 16);
        let parts = match (low > high, first == last) {
            (true, _) => vec![],
            (_, true) => vec![(first..=first, low & 0xffff..=high & 0xffff)],
            _ => vec![
                (first..=first, low & 0xffff..=0xffff),
                (first + 1..=last - 1, 0..=0xffff),
                (last..=last, 0..=high & 0xffff),
            ],
        };
        for (uppers, lowers) in parts {
            for (states, upper) in self.numbers(from, uppers, meter)? {
                let ends = self.numbers(&self.read(&states, mark), lowers.clone(), meter)?;
                let fresh = ends.into_iter().filter(|(states, _)| reached.insert(states.clone()));
                found.extend(fresh.map(|(states, lower)| (states, upper << 16 | lower)));
            }
        }
        Ok(found)
    }
}
