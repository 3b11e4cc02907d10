//! The checker, through its public API.

#![allow(clippy::unwrap_used, reason = "only tests use this")]

mod language;
mod library;
mod ltl;
mod mistakes;
mod search;

use samefate_protocol::{Limits, Model, Outcome, Reason, Source, Verdict};

/// `settings` is as `A=1 B=2`.
fn built_in(name: &str, settings: &str) -> Model {
    let settings = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    let settings: Vec<_> = settings.map(|(name, value)| (name.into(), value.into())).collect();
    Model::new(&Source::open(name).unwrap(), &settings).map_err(|error| error.to_string()).unwrap()
}

fn written(text: &str) -> Model {
    Model::new(&Source::new("test", text), &[]).map_err(|error| error.to_string()).unwrap()
}

/// Checks verdicts that are given as `holds !fails`, and replays every trace.
#[track_caller]
fn expect(model: &Model, verdicts: &str) -> Outcome {
    let names: Vec<String> =
        verdicts.split_whitespace().map(|verdict| verdict.trim_start_matches('!').into()).collect();
    let outcome = model.check(&names, &Limits::default()).map_err(|error| error.to_string()).unwrap();
    assert_eq!(outcome.findings.len(), names.len());
    for finding in &outcome.findings {
        let fails = verdicts.split_whitespace().any(|verdict| verdict.strip_prefix('!') == Some(&finding.name));
        let wanted = if fails { Verdict::Fails } else { Verdict::Holds };
        assert_eq!(finding.verdict, wanted, "{:?}: {finding:?}", model.parameters());
        assert!(finding.trace.is_some() || !fails || finding.why == Some(Reason::Unreachable));
        assert!(finding.trace.iter().all(|trace| model.replays(trace)), "{finding:?}");
    }
    outcome
}

/// Of the first finding's trace.
fn actions(outcome: &Outcome) -> Vec<&str> {
    outcome.findings[0].trace.iter().flat_map(|trace| &trace.steps).filter_map(|step| step.action.as_deref()).collect()
}
