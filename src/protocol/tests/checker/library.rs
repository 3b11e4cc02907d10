//! The built-in models, against verdicts and counts from SPIN and from a separate graph search.

use samefate_protocol::{LIBRARY, Source};

use crate::{actions, built_in, expect, written};

const REMEDIES: [&str; 3] = ["plain", "split_horizon", "poisoned_reverse"];
const LOST_NETWORK: &str = "topology=triangle failure=network";

#[track_caller]
fn row(name: &str, settings: &str, verdicts: &str, states: impl Into<Option<u64>>) {
    let outcome = expect(&built_in(name, settings), verdicts);
    if let Some(states) = states.into() {
        assert_eq!((outcome.states, outcome.is_complete), (states, true), "{name} {settings}");
    }
}

#[test]
fn every_model_has_a_summary_and_a_property() {
    for entry in LIBRARY.iter().filter(|entry| !entry.is_part()) {
        assert!(entry.text.starts_with("# ") && built_in(entry.name, "").properties().count() > 0, "{}", entry.name);
    }
}

#[test]
fn the_washer_model_has_its_known_verdicts() {
    row("washer", "", "W1 !W2 !W3 W4 deadlock_free liveness", 4);
    row("washer", "variant=lock", "W1 W2 W3 W4 deadlock_free !liveness", 3);
    row("washer", "variant=reopen", "W1 !W2 !W3 !W4", 4);
    row("washer", "machines=3", "!W5 W5_fair", None);
}

#[test]
fn the_wear_model_has_its_known_verdicts() {
    row("wear", "", "recoverable stable", 2);
    row("wear", "variant=ageing", "recoverable !stable", 9);
    row("wear", "variant=retry", "!recoverable", 2);
}

#[test]
fn the_philosophers_and_the_ring_have_their_known_verdicts() {
    row("philosophers", "", "!deadlock_free !liveness progress", 34);
    row("ring", "", "deadlock_free liveness !progress exclusive served", 96);
    benchmark(12, (39_202, 304_104), (73_728, 503_808));
}

fn benchmark(size: usize, philosophers: (u64, u64), ring: (u64, u64)) {
    for (name, verdict, counts) in [("philosophers", "!deadlock_free", philosophers), ("ring", "deadlock_free", ring)] {
        let outcome = expect(&built_in(name, &format!("N={size}")), verdict);
        assert_eq!((outcome.states, outcome.transitions), counts, "{name} {size}");
    }
}

#[test]
#[ignore = "slow"]
fn large_philosophers_and_rings() {
    benchmark(13, (94_642, 795_353), (159_744, 1_171_456));
    benchmark(14, (228_486, 2_067_856), (344_064, 2_695_168));
    benchmark(15, (551_614, 5_348_835), (737_280, 6_144_000));
    benchmark(16, (1_331_714, 13_774_112), (1_572_864, 13_893_632));
}

#[test]
fn aodv_with_its_assumptions() {
    row(
        "aodv",
        "",
        "loop_free invariant lemma3 lemma4 lemma5 complete !lemma5_at_arrival !lemma3_across_reboot",
        8_877,
    );
}

#[test]
fn aodv_without_each_assumption() {
    row("aodv", "A1=false", "!loop_free !invariant lemma3 !lemma4", 18_500);
    row("aodv", "A2=false", "!loop_free !invariant !lemma3 lemma4", 46_734);
    row("aodv", "A3=false", "!loop_free !invariant lemma3 lemma4", 45_554);
    for (setting, shortest) in [("A1=false", 9), ("A2=false", 10), ("A3=false", 9)] {
        assert_eq!(actions(&expect(&built_in("aodv", setting), "!loop_free")).len(), shortest);
        row("aodv", &format!("{setting} topology=triangle"), "!loop_free", None);
        row("aodv-pair", setting, "!invariant", None);
    }
}

#[test]
#[ignore = "slow"]
fn aodv_on_larger_topologies() {
    row("aodv", "topology=triangle", "loop_free invariant lemma3 lemma4 lemma5", 247_191);
    row("aodv", "topology=line4", "loop_free invariant", 827_830);
    row("aodv-pair", "", "invariant", None);
    for assumption in ["A1", "A2", "A3"] {
        row("aodv", &format!("{assumption}=false topology=line4"), "!loop_free", None);
    }
}

#[test]
fn aodv_is_incomplete_if_a_node_has_no_rule_for_replies() {
    let [model, rules] = ["aodv", "aodv-rules"].map(|name| Source::open(name).unwrap().text);
    let rules = rules.replace("message.kind == RREP", "message.kind == RREP and n != A");
    let outcome = expect(&written(&model.replace("import \"aodv-rules\"", &rules)), "!complete");
    assert!(outcome.findings[0].why.as_ref().unwrap().to_string().contains("link[B][A], which holds [(kind: RREP"));
}

#[test]
fn rip_after_a_link_fails() {
    for (buffered, line, triangle) in [(false, [16, 3, 3], [3, 3, 3]), (true, [244, 11, 26], [120, 40, 112])] {
        for (at, remedy) in REMEDIES.into_iter().enumerate() {
            let (settings, safe) = (format!("buffered={buffered} remedy={remedy}"), "loop_free no_counting converges");
            row("rip", &settings, if at == 0 { "!loop_free !no_counting converges" } else { safe }, line[at]);
            row("rip", &format!("{settings} topology=triangle"), safe, triangle[at]);
        }
    }
    row("rip", "", "!converges_unfairly", 16);
}

#[test]
fn rip_after_the_network_fails() {
    let (loops, in_pairs) = ("!loop_free pair_loop_free", "!loop_free !pair_loop_free");
    let both = |settings: &str, loops: &str, states: Option<u64>| {
        row("rip", &format!("{LOST_NETWORK} {settings}"), &format!("{loops} !no_counting converges"), states);
    };
    both("", in_pairs, Some(2_456));
    both("buffered=true infinity=4", in_pairs, None);
    for (remedy, states) in [("split_horizon", 8_951), ("poisoned_reverse", 10_756)] {
        both(&format!("remedy={remedy}"), loops, Some(81));
        both(&format!("remedy={remedy} buffered=true infinity=6"), in_pairs, Some(states));
    }
}

#[test]
#[ignore = "slow"]
fn plain_rip_with_buffers() {
    // A property that holds keeps the search going to the end.
    let text = Source::open("rip").unwrap().text + "property whole: invariant true";
    let settings = [("topology", "triangle"), ("failure", "network"), ("buffered", "true"), ("infinity", "6")];
    let model = samefate_protocol::Model::new(
        &Source::new("test", text),
        &settings.map(|setting| (setting.0.into(), setting.1.into())),
    );
    assert_eq!(expect(&model.unwrap(), "!pair_loop_free !no_counting whole").states, 2_999_676);
}

#[test]
fn rip_without_timeouts() {
    for (remedy, verdict) in [("split_horizon", "!converges"), ("poisoned_reverse", "converges")] {
        row("rip", &format!("{LOST_NETWORK} buffered=true infinity=6 timeout=false remedy={remedy}"), verdict, None);
    }
}

#[test]
fn floods_have_their_faults_until_repaired() {
    for (name, misses, loops) in
        [("lar1", "detour", "pair"), ("lar2", "concave", "twins"), ("dream", "detour", "twins")]
    {
        for (scene, property, repair) in [(misses, "delivery", "miss_repair"), (loops, "loop_free", "loop_repair")] {
            for scene in [scene, "cloud"] {
                row(name, &format!("scene={scene}"), &format!("!{property}"), None);
                row(name, &format!("scene={scene} {repair}=true"), property, None);
                row(name, &format!("scene={scene} repaired=true"), "delivery loop_free", None);
            }
        }
    }
}

#[test]
fn olsr_has_its_faults_until_repaired() {
    for (name, property) in [("olsr-rebuild", "no_drop"), ("olsr-wrap", "fresh"), ("olsr-relay", "heard")] {
        row(name, "", &format!("!{property}"), None);
        row(name, "repaired=true", property, None);
    }
    row("olsr-wrap", "repaired=true losses=3", "!fresh", None);
}
