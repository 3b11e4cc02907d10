//! LTL on random Kripke structures, against the formula's meaning on every short lasso.
//!
//! A counterexample must be a fair lasso on which the formula is false. If there is none, no short lasso may be one.

use fastrand::Rng;
use itertools::Itertools;
use samefate_protocol::{Limits, Verdict};

use crate::written;

const STATES: usize = 4;
const ACTIONS: usize = 3;
const LONGEST_LASSO: usize = 6;

enum Formula {
    /// The states in which it is true.
    Atom(u8),
    Unary(&'static str, Box<Formula>),
    Binary(&'static str, Box<[Formula; 2]>),
}

impl Formula {
    fn random(rng: &mut Rng, depth: usize) -> Formula {
        match rng.usize(..7) {
            kind if kind == 0 || depth == 0 => Formula::Atom(rng.u8(..16)),
            1..4 => {
                let word = rng.choice(["not", "next", "always", "eventually"]).unwrap();
                Formula::Unary(word, Box::new(Formula::random(rng, depth - 1)))
            }
            _ => {
                let word = rng.choice(["and", "or", "implies", "until", "until", "leadsto"]).unwrap();
                Formula::Binary(word, Box::new([(); 2].map(|()| Formula::random(rng, depth - 1))))
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Formula::Atom(set) => format!(
                "(false{})",
                (0..STATES).filter(|state| set >> state & 1 == 1).map(|state| format!(" or s == {state}")).join("")
            ),
            Formula::Unary(word, inner) => format!("({word} {})", inner.text()),
            Formula::Binary(word, parts) => format!("({} {word} {})", parts[0].text(), parts[1].text()),
        }
    }

    /// At position `at` of a run that goes back to `cycle` after its last state.
    fn holds(&self, run: &[usize], cycle: usize, at: usize) -> bool {
        let ahead = |from: usize| (from..run.len()).chain(cycle..run.len());
        let holds = |formula: &Formula, at: usize| formula.holds(run, cycle, at);
        match self {
            Formula::Atom(set) => set >> run[at] & 1 == 1,
            Formula::Unary("not", inner) => !holds(inner, at),
            Formula::Unary("next", inner) => holds(inner, ahead(at).nth(1).unwrap()),
            Formula::Unary("always", inner) => ahead(at).all(|later| holds(inner, later)),
            Formula::Unary(_, inner) => ahead(at).any(|later| holds(inner, later)),
            Formula::Binary(word, parts) => {
                let (left, right) = (|position| holds(&parts[0], position), |position| holds(&parts[1], position));
                match *word {
                    "and" => left(at) && right(at),
                    "or" => left(at) || right(at),
                    "implies" => !left(at) || right(at),
                    "until" => ahead(at).find(|&later| right(later) || !left(later)).is_some_and(right),
                    _ => ahead(at).all(|later| !left(later) || ahead(later).any(right)),
                }
            }
        }
    }
}

/// Where each action leads from each state. The first two actions belong to one entity.
struct Kripke([[Option<usize>; STATES]; ACTIONS]);

/// The sets of actions that must not wait for ever.
type Classes = &'static [&'static [usize]];

impl Kripke {
    fn text(&self) -> String {
        let action = |at: usize| {
            let guard = self.0[at].iter().positions(Option::is_some).map(|state| format!(" or s == {state}")).join("");
            format!(
                "action a{at} when false{guard} {{ s := [{}][s] }}",
                self.0[at].iter().map(|target| target.unwrap_or(0)).join(", ")
            )
        };
        format!("var s: 0..3\nentity e {{ {} {} }}\n{}\n", action(0), action(1), action(2))
    }

    /// The run's states, of which there is one more than actions.
    fn states(&self, taken: &[usize]) -> Vec<usize> {
        taken.iter().fold(vec![0], |states, &action| {
            [&states[..], &[self.0[action][states[states.len() - 1]].unwrap()]].concat()
        })
    }

    fn refutes(&self, formula: &Formula, classes: Classes, taken: &[usize], cycle: usize) -> bool {
        let states = self.states(taken);
        if cycle == taken.len() {
            return self.0.iter().all(|targets| targets[states[cycle]].is_none()) && !formula.holds(&states, cycle, 0);
        }
        let is_fair = |class: &&[usize]| {
            taken[cycle..].iter().any(|action| class.contains(action))
                || states[cycle..].iter().any(|&state| class.iter().all(|&action| self.0[action][state].is_none()))
        };
        states[cycle] == states[taken.len()]
            && classes.iter().all(is_fair)
            && !formula.holds(&states[..taken.len()], cycle, 0)
    }

    fn has_short_refutation(&self, formula: &Formula, classes: Classes, taken: &[usize]) -> bool {
        let here = self.states(taken)[taken.len()];
        let mut enabled = (0..ACTIONS).filter(|&action| self.0[action][here].is_some() && taken.len() < LONGEST_LASSO);
        (0..=taken.len()).any(|cycle| self.refutes(formula, classes, taken, cycle))
            || enabled.any(|action| self.has_short_refutation(formula, classes, &[taken, &[action]].concat()))
    }
}

#[test]
fn verdicts_agree_with_direct_evaluation() {
    let kinds: [(&str, Classes); 3] =
        [("run", &[]), ("fair run per entity", &[&[0, 1], &[2]]), ("fair run", &[&[0], &[1], &[2]])];
    let (mut rng, mut failures) = (Rng::with_seed(8), [0; 3]);
    for _ in 0..1500 {
        let kripke =
            Kripke([(); ACTIONS].map(|()| [(); STATES].map(|()| (rng.u8(..10) < 6).then(|| rng.usize(..STATES)))));
        let formula = Formula::random(&mut rng, 3);
        let properties =
            kinds.iter().enumerate().map(|(at, kind)| format!("property p{at}: every {} {}\n", kind.0, formula.text()));
        let text = kripke.text() + &properties.collect::<String>();
        let outcome = written(&text).check(&[], &Limits::default()).unwrap();
        for ((finding, (_, classes)), failures) in outcome.findings.iter().zip(kinds).zip(&mut failures) {
            if let Some(trace) = &finding.trace {
                let names = trace.steps.iter().filter_map(|step| step.action.as_ref()?.chars().last()?.to_digit(10));
                let taken = names.map(|action| action as usize).collect_vec();
                assert!(kripke.refutes(&formula, classes, &taken, trace.cycle.unwrap()), "{text}{finding:?}");
                *failures += 1;
            } else {
                assert_eq!(finding.verdict, Verdict::Holds, "{text}{finding:?}");
                assert!(!kripke.has_short_refutation(&formula, classes, &[]), "{text}{finding:?}");
            }
        }
    }
    // Both verdicts are common, and each kind of fairness matters.
    assert!(
        1200 > failures[0] && failures[0] > failures[1] && failures[1] > failures[2] && failures[2] > 300,
        "{failures:?}"
    );
}
