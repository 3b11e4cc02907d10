//! The comparator: finds every packet whose fate differs between two pipelines.
//!
//! For each ingress port, one walk over both composed functions gives a diagram from header to
//! [`Class`](ending::Class). The sides are equivalent only if that diagram is the constant "same".
//! Everything after that only explains, and the interpreter must confirm each example.

mod blame;
mod brief;
mod certainty;
mod edits;
mod ending;
mod findings;
mod intent;
mod result;
#[cfg(test)]
mod tests;
mod witness;

use std::collections::HashSet;
use std::time::Instant;

use crate::compose::ports::{self, Ingress};
use crate::compose::{Composer, Exploration, Side};
use crate::coverage::{Coverage, Universe, Word};
use crate::describe::Detail;
use crate::diagram::{ALL, EMPTY, Node, Store};
use crate::exhausted::{Budget, Exhausted, Limited, Meter};
use crate::field::Field;
use crate::matching::{Match, Test};
use crate::pipeline::{Pipeline, PortId};
use crate::source::Place;
use crate::threads::with_deep_stacks;
use ending::Endings;
use findings::Arrival;

pub use intent::{Audit, Becomes, Claim, Gate, Intent, Outline};
pub use result::{Cause, Comparison, Condition, Difference, Doubt, Example, Kind, Undecided};

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub pipelines: [&'a Pipeline; 2],
    /// A listed port that is in no pair is compared with one that drops everything.
    pub pairs: &'a [[PortId; 2]],
    pub coverage: &'a Coverage,
    pub detail: Detail,
    /// Whether the other side lacks this line. It steers the blame, never the verdict.
    pub is_changed: &'a (dyn Fn(Place) -> bool + Sync),
    // TRANSITION: callers pass a `Budget` to `compare_within`, and then this field goes.
    pub deadline: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the scope leaves no packet")]
pub struct NoPackets;

/// A shortcut only narrows the packets that the composer and the comparator look at, so none changes a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shortcuts {
    None,
    /// Those that leave the list of differences complete.
    #[default]
    Complete,
    /// All of them, unless there is an [`Intent`]. The list may then be partial, which [`Doubt::Unlisted`] says.
    Brief,
}

/// How to answer a [`Question`].
#[derive(Clone, Copy, Default)]
pub struct Method<'a> {
    pub shortcuts: Shortcuts,
    pub intent: Intent<'a>,
    /// Is told the first confirmed packet that differs and that no claim covers, before any work goes into its cause.
    pub on_difference: Option<&'a (dyn Fn(&Difference) + Sync)>,
}

struct Run<'a> {
    question: Question<'a>,
    intent: Intent<'a>,
    on_difference: Option<&'a (dyn Fn(&Difference) + Sync)>,
    ledger: intent::Ledger,
    composer: Composer<'a>,
    universe: Universe,
    endings: Endings,
    found: Comparison,
    /// What `on_difference` is told. It is reported only if a limit keeps it from being explained.
    first_difference: Option<Difference>,
    doubted: HashSet<Doubt>,
    ports_done: usize,
}

#[derive(Clone, Copy)]
struct Effort<'a> {
    budget: &'a Budget,
    /// Past this many, the comparison counts as too large.
    steps: Option<usize>,
    /// Look at these packets only.
    sample: Option<&'a Match>,
}

pub fn compare(question: Question) -> Result<Comparison, NoPackets> {
    compare_by(question, Method::default())
}

/// As [`compare`], but it may list only some differences, and then adds [`Doubt::Unlisted`].
pub fn compare_briefly(question: Question) -> Result<Comparison, NoPackets> {
    compare_by(question, Method { shortcuts: Shortcuts::Brief, ..Method::default() })
}

/// As [`compare`], but no difference straddles the edge of a claim, and each claim is audited.
pub fn compare_with(question: Question, intent: Intent) -> Result<Comparison, NoPackets> {
    compare_by(question, Method { intent, ..Method::default() })
}

pub fn compare_by(question: Question, method: Method) -> Result<Comparison, NoPackets> {
    compare_within(question, method, &Budget::default().until(question.deadline))
}

/// Once the budget runs out or is cancelled, the answer has what was confirmed so far, and [`Doubt::TooSlow`].
pub fn compare_within(question: Question, method: Method, budget: &Budget) -> Result<Comparison, NoPackets> {
    let has_intent = method.intent.drafts || !method.intent.claims.is_empty();
    with_deep_stacks(|| match method.shortcuts {
        Shortcuts::Brief if !has_intent => brief::compare(question, method, budget),
        _ => attempt(question, method, Effort { budget, steps: None, sample: None }),
    })
}

fn attempt(question: Question, method: Method, effort: Effort) -> Result<Comparison, NoPackets> {
    let (exits, mut ingresses) = ports::number(question.pipelines, question.pairs);
    let coverage = question.coverage;
    let mut composer = Composer::new(question.pipelines, exits, !coverage.ignores(Word::Ttl));
    let scope = coverage
        .universe(&mut composer.store)
        .and_then(|universe| Ok((universe, keep_in_scope(&mut ingresses, &question, &mut composer.store)?)));
    let Ok((universe, other_numbers)) = scope else {
        let undecided = vec![Undecided { doubt: Doubt::TooLarge, example: None }];
        return Ok(Comparison { undecided, ..Comparison::default() });
    };
    if universe.covered == EMPTY || ingresses.is_empty() {
        return Err(NoPackets);
    }
    let mut run = Run {
        question,
        intent: method.intent,
        on_difference: method.on_difference,
        ledger: Default::default(),
        composer,
        universe,
        endings: Endings::new(coverage),
        found: Comparison { audits: vec![Audit::default(); method.intent.claims.len()], ..Comparison::default() },
        first_difference: None,
        doubted: HashSet::new(),
        ports_done: 0,
    };
    if let Err(limit) = run.compare_ports(&ingresses, other_numbers, method.shortcuts, effort) {
        run.give_up(limit, ingresses.len());
    }
    run.found.undecided.extend(changed_settings(question.pipelines));
    run.found.differences.sort_by_key(|difference| (difference.kind, difference.word));
    Ok(run.found)
}

/// Returns the port numbers in scope that [`Ingress::Others`] stands for.
fn keep_in_scope(ingresses: &mut Vec<Ingress>, question: &Question, store: &mut Store) -> Limited<Node> {
    let coverage = question.coverage;
    let mut other_numbers = ports::other_numbers(ingresses, store)?;
    if let Some(only) = coverage.ingress {
        let number = only.as_unlisted().map(|number| store.cube(&[Test::exact(Field::IN_PORT, number.into())]));
        other_numbers = store.and(other_numbers, number.unwrap_or(Ok(EMPTY))?)?;
        ingresses.retain(|ingress| match ingress {
            Ingress::Port { ports, .. } => ports[0] == Some(only),
            Ingress::Others => other_numbers != EMPTY,
        });
    }
    ingresses.retain(|ingress| !(coverage.ignores(Word::Control) && ingress.is_control(question.pipelines)));
    Ok(other_numbers)
}

impl Run<'_> {
    fn compare_ports(
        &mut self,
        ingresses: &[Ingress],
        other_numbers: Node,
        shortcuts: Shortcuts,
        effort: Effort,
    ) -> Limited<()> {
        let composer = &mut self.composer;
        let sample = effort.sample.map_or(Ok(ALL), |sample| composer.store.matching(sample))?;
        let asked = composer.store.and(self.universe.covered, sample)?;
        if shortcuts != Shortcuts::None {
            composer.restrict_to(asked)?;
            composer.bound_to(asked)?;
        }
        composer.store.meter = Meter::new(effort.steps, effort.budget);
        let others = composer.store.and(asked, other_numbers)?;
        let mut arrivals = Vec::new();
        for &ingress in ingresses {
            let starts = [ingress.start(composer, Side::Before)?, ingress.start(composer, Side::After)?];
            let packets = if matches!(ingress, Ingress::Others) { others } else { asked };
            arrivals.push(Arrival { ingress, starts, packets });
        }
        self.open_ledger()?;

        let mut walk = Exploration::default();
        // A claim is also about packets that don't differ.
        let suspects = if shortcuts == Shortcuts::None || !self.intent.claims.is_empty() {
            self.composer.prepare_filters(arrivals.iter().flat_map(|arrival| arrival.starts).collect())?;
            vec![ALL; arrivals.len()]
        } else {
            self.screen(&arrivals, &mut walk)?
        };
        for (arrival, suspects) in arrivals.into_iter().zip(suspects) {
            let care = self.composer.store.and(arrival.packets, suspects)?;
            let answer = self.answer(arrival, care, &mut walk)?;
            self.turn_to(arrival)?;
            if answer != EMPTY {
                self.examine(arrival, answer)?;
            }
            self.audit(arrival)?;
            self.ports_done += 1;
        }
        Ok(())
    }

    /// Keeps all that was confirmed, and says that the rest is not known.
    fn give_up(&mut self, limit: Exhausted, ports: usize) {
        if self.found.differences.iter().all(|difference| difference.claim.is_some()) {
            self.found.differences.extend(self.first_difference.take());
        }
        // Only a claim that was audited on every port counts as made.
        self.found.audits.iter_mut().for_each(|audit| audit.changes_something = false);
        let doubt = match limit {
            Exhausted::Time | Exhausted::Cancelled => Doubt::TooSlow { done: self.ports_done, ports },
            _ => Doubt::TooLarge,
        };
        self.found.undecided.insert(0, Undecided { doubt, example: None });
    }
    fn answer(&mut self, arrival: Arrival, care: Node, walk: &mut Exploration) -> Limited<Node> {
        let Run { composer, endings, .. } = self;
        let answer = composer.explore(arrival.starts, care, walk, &mut |at, points| endings.judge(at, points))?;
        let answer = arrival.ingress.settle(answer, &mut composer.store)?;
        composer.store.and(answer, care)
    }

    /// For each arrival, a set outside which no packet differs. The filters that those packets meet are swept.
    fn screen(&mut self, arrivals: &[Arrival], walk: &mut Exploration) -> Limited<Vec<Node>> {
        let asked = self.composer.store.or_all(arrivals.iter().map(|arrival| arrival.packets).collect())?;
        self.composer.start_screening(asked)?;
        self.composer.prepare_filters(arrivals.iter().flat_map(|arrival| arrival.starts).collect())?;
        self.composer.prepare_alignments(arrivals.iter().map(|arrival| arrival.starts))?;
        let mut rough = Vec::new();
        for &arrival in arrivals {
            let guesses = walk.guesses;
            rough.push((self.answer(arrival, arrival.packets, walk)?, walk.guesses > guesses));
        }
        let suspects = self.composer.stop_screening(rough.iter().map(|&(answer, _)| answer))?;
        walk.forget_guesses();

        let (mut by_arrival, mut unswept) = (Vec::new(), Vec::new());
        for (arrival, (answer, has_guessed)) in arrivals.iter().zip(rough) {
            by_arrival.push(match (answer, has_guessed) {
                (EMPTY, _) => EMPTY,
                // The walk met no long filter, and remembers its answer for all the port's packets.
                (_, false) => ALL,
                (_, true) => {
                    unswept.extend(arrival.starts);
                    suspects
                }
            });
        }
        self.composer.prepare_filters(unswept)?;
        Ok(by_arrival)
    }
}

fn changed_settings(pipelines: [&Pipeline; 2]) -> Vec<Undecided> {
    let keys = pipelines.map(|pipeline| pipeline.settings().iter().map(|setting| &setting.key).collect::<HashSet<_>>());
    let settings = pipelines.into_iter().flat_map(Pipeline::settings);
    let changed = settings.filter(|setting| keys.iter().any(|keys| !keys.contains(&setting.key)));
    let doubts = changed.map(|setting| Doubt::Setting { why: setting.why.clone(), source: setting.source });
    doubts.map(|doubt| Undecided { doubt, example: None }).collect()
}
