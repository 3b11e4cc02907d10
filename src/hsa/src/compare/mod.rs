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
use crate::field::Field;
use crate::matching::{Match, Test};
use crate::pipeline::{Pipeline, PortId};
use crate::source::Place;
use crate::threads::with_deep_stacks;
use ending::Endings;
use findings::Arrival;

pub use brief::compare_briefly;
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
    pub deadline: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the scope leaves no packet")]
pub struct NoPackets;

struct Run<'a> {
    question: Question<'a>,
    intent: Intent<'a>,
    ledger: intent::Ledger,
    composer: Composer<'a>,
    universe: Universe,
    endings: Endings,
    found: Comparison,
    doubted: HashSet<Doubt>,
}

#[derive(Clone, Copy, Default)]
struct Effort<'a> {
    /// Past this many, the comparison counts as too large.
    steps: Option<usize>,
    /// Look at these packets only.
    sample: Option<&'a Match>,
}

pub fn compare(question: Question) -> Result<Comparison, NoPackets> {
    compare_with(question, Intent::default())
}

/// As [`compare`], but no difference straddles the edge of a claim, and each claim is audited.
pub fn compare_with(question: Question, intent: Intent) -> Result<Comparison, NoPackets> {
    compare_within(question, intent, Effort::default())
}

fn compare_within(question: Question, intent: Intent, effort: Effort) -> Result<Comparison, NoPackets> {
    with_deep_stacks(|| {
        let (exits, mut ingresses) = ports::number(question.pipelines, question.pairs);
        let coverage = question.coverage;
        let mut composer = Composer::new(question.pipelines, exits, !coverage.ignores(Word::Ttl));
        composer.deadline = question.deadline;
        let universe = coverage.universe(&mut composer.store);
        let other_numbers = keep_in_scope(&mut ingresses, &question, &mut composer.store);
        if universe.covered == EMPTY || ingresses.is_empty() {
            return Err(NoPackets);
        }
        let sample = effort.sample.map_or(ALL, |sample| composer.store.matching(sample));
        let asked = composer.store.and(universe.covered, sample);
        composer.restrict_to(asked);
        composer.bound_to(asked);
        composer.store.steps_left = effort.steps;
        let arrive =
            |ingress: Ingress| Arrival { ingress, starts: Side::BOTH.map(|side| ingress.start(&mut composer, side)) };
        let arrivals: Vec<Arrival> = ingresses.into_iter().map(arrive).collect();

        let (endings, found, doubted) = (Endings::new(coverage), Comparison::default(), HashSet::new());
        let mut run = Run { question, intent, ledger: Default::default(), composer, universe, endings, found, doubted };
        run.open_ledger();
        let others = run.composer.store.and(asked, other_numbers);
        let care_of = |arrival: &Arrival| if matches!(arrival.ingress, Ingress::Others) { others } else { asked };
        let mut walk = Exploration::default();
        let (known, suspects) = run.screen(&arrivals, care_of, &mut walk);
        let open = arrivals.iter().zip(&known).filter(|(_, known)| known.is_none());
        run.composer.prepare_filters(open.flat_map(|(arrival, _)| arrival.starts).collect());
        let ports = arrivals.len();
        for (done, (arrival, known)) in arrivals.into_iter().zip(known).enumerate() {
            let care = care_of(&arrival);
            let answer = known.unwrap_or_else(|| {
                let care = run.composer.store.and(care, suspects);
                run.answer(arrival, care, &mut walk)
            });
            let sound = run.found.differences.len();
            run.turn_to(arrival.ingress, care);
            if answer != EMPTY {
                run.examine(arrival, answer);
            }
            run.audit(arrival);
            if run.composer.store.is_exhausted() {
                run.found.differences.truncate(sound);
                run.found.audits.fill(Audit::default());
                let doubt = if run.composer.is_late() { Doubt::TooSlow { done, ports } } else { Doubt::TooLarge };
                run.found.undecided = vec![Undecided { doubt, example: None }];
                break;
            }
        }
        run.found.undecided.extend(changed_settings(question.pipelines));
        run.found.differences.sort_by_key(|difference| (difference.kind, difference.word));
        Ok(run.found)
    })
}

/// Returns the port numbers in scope that [`Ingress::Others`] stands for.
fn keep_in_scope(ingresses: &mut Vec<Ingress>, question: &Question, store: &mut Store) -> Node {
    let coverage = question.coverage;
    let mut other_numbers = ports::other_numbers(ingresses, store);
    if let Some(only) = coverage.ingress {
        let number = only.as_unlisted().map(|number| store.cube(&[Test::exact(Field::IN_PORT, number.into())]));
        other_numbers = store.and(other_numbers, number.unwrap_or(EMPTY));
        ingresses.retain(|ingress| match ingress {
            Ingress::Port { ports, .. } => ports[0] == Some(only),
            Ingress::Others => other_numbers != EMPTY,
        });
    }
    ingresses.retain(|ingress| !(coverage.ignores(Word::Control) && ingress.is_control(question.pipelines)));
    other_numbers
}

impl Run<'_> {
    fn answer(&mut self, arrival: Arrival, care: Node, walk: &mut Exploration) -> Node {
        let Run { composer, endings, .. } = self;
        let answer = composer.explore(arrival.starts, care, walk, &mut |at, points| endings.judge(at, points));
        let answer = arrival.ingress.settle(answer, &mut composer.store);
        composer.store.and(answer, care)
    }

    /// The answers that need no long filter swept, and a set outside which no packet differs.
    fn screen(
        &mut self,
        arrivals: &[Arrival],
        care_of: impl Fn(&Arrival) -> Node,
        walk: &mut Exploration,
    ) -> (Vec<Option<Node>>, Node) {
        // A claim is also about packets that don't differ.
        if !self.intent.claims.is_empty() {
            return (vec![None; arrivals.len()], ALL);
        }
        let cares = self.composer.store.or_all(arrivals.iter().map(&care_of).collect());
        self.composer.start_screening(cares);
        self.composer.prepare_filters(arrivals.iter().flat_map(|arrival| arrival.starts).collect());
        self.composer.prepare_alignments(arrivals.iter().map(|arrival| arrival.starts));
        let rough_answer = |arrival: &Arrival| {
            let guesses = walk.guesses;
            let answer = self.answer(*arrival, care_of(arrival), walk);
            (answer, answer == EMPTY || walk.guesses == guesses)
        };
        let answers: Vec<(Node, bool)> = arrivals.iter().map(rough_answer).collect();
        let suspects = self.composer.stop_screening(answers.iter().map(|it| it.0));
        walk.forget_guesses();
        (answers.into_iter().map(|(answer, is_exact)| is_exact.then_some(answer)).collect(), suspects)
    }
}

fn changed_settings(pipelines: [&Pipeline; 2]) -> Vec<Undecided> {
    let keys = pipelines.map(|pipeline| pipeline.settings().iter().map(|setting| &setting.key).collect::<HashSet<_>>());
    let settings = pipelines.into_iter().flat_map(Pipeline::settings);
    let changed = settings.filter(|setting| keys.iter().any(|keys| !keys.contains(&setting.key)));
    let doubts = changed.map(|setting| Doubt::Setting { why: setting.why.clone(), source: setting.source });
    doubts.map(|doubt| Undecided { doubt, example: None }).collect()
}
