//! Limits, threads, replay and drawings.

use samefate_protocol::{Limit, Limits, Value, Verdict};

use crate::{built_in, expect};

#[test]
fn a_limit_never_gives_holds() {
    let (ring, none) = (built_in("ring", "N=8"), Limits::default());
    for (limits, limit) in [
        (Limits { states: Some(3071), ..none }, Limit::States),
        (Limits { memory: Some(20_000), ..none }, Limit::Memory),
        (Limits { is_out_of_time: Some(&|| true), ..none }, Limit::Time),
    ] {
        let outcome = ring.check(&[], &limits).unwrap();
        assert_eq!((outcome.limit, outcome.is_complete), (Some(limit), false));
        assert!(outcome.findings.iter().all(|finding| finding.verdict == Verdict::Inconclusive), "{outcome:?}");
    }
    let outcome = ring.check(&[], &Limits { states: Some(3072), ..none }).unwrap();
    assert_eq!((outcome.states, outcome.limit), (3072, None));
}

#[test]
fn a_failure_before_a_limit_stands() {
    let outcome = built_in("aodv", "A1=false").check(&[], &Limits { states: Some(9000), ..Limits::default() }).unwrap();
    assert_eq!([outcome.findings[0].verdict, outcome.findings[2].verdict], [Verdict::Fails, Verdict::Inconclusive]);
}

#[test]
fn the_outcome_is_the_same_on_any_number_of_threads() {
    let model = built_in("aodv", "A2=false");
    for (names, states) in [(vec![], None), (vec!["loop_free".into()], None), (vec![], Some(20_000))] {
        let [one, many] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| model.check(&names, &Limits { states, ..Limits::default() }).unwrap())
        });
        assert_eq!(one, many);
    }
}

#[test]
fn a_trace_that_is_tampered_with_does_not_replay() {
    let model = built_in("rip", "");
    let trace = expect(&model, "!converges_unfairly").findings.remove(0).trace.unwrap();
    let mut wrong = [(); 3].map(|()| trace.clone());
    wrong[0].steps[2].changes[0].1 = Value::Number(9);
    wrong[1].steps.remove(1);
    wrong[2].cycle = Some(0);
    assert!(wrong.iter().all(|trace| !model.replays(trace)));
}

#[test]
fn a_chart_draws_messages_from_their_senders() {
    let chart = expect(&built_in("aodv", "A1=false"), "!loop_free").findings[0].trace.as_ref().unwrap().mermaid();
    assert_eq!(chart[..3], ["participant p0 as destination", "participant p1 as node[A]", "participant p2 as node[B]"]);
    let arrows: Vec<_> = chart.iter().filter(|line| line.contains("->>")).map(|line| &line[..7]).collect();
    assert_eq!(arrows, ["p1->>p2", "p2->>p0", "p0->>p2", "p2->>p1", "p2->>p1", "p1->>p2"]);
}

#[test]
fn only_a_small_graph_is_drawn() {
    let dot = built_in("washer", "").dot().unwrap();
    assert_eq!(dot.matches(" -> ").count(), 5);
    assert!(dot.contains("s0 -> s1 [label=\"machine[1].close\"];") && !dot.contains("has_washed"), "{dot}");
    assert!(built_in("aodv", "").dot().unwrap_err().message.contains("500 states"));
}
