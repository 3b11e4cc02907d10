//! Everyday edits to a branch router with NAT, EIGRP, a crypto map and a service policy.

use serde_json::{Value, json};

use crate::sandbox::*;

const BEFORE: &str = include_str!("../../../../testdata/branch/before.cfg");
const AFTER: &str = include_str!("../../../../testdata/branch/after.cfg");

#[track_caller]
fn edit(old: &str, new: &str, verdict: &str) -> Value {
    assert!(BEFORE.contains(old), "no `{old}` in the config");
    Sandbox::pair(BEFORE, &BEFORE.replacen(old, new, 1)).diff("", verdict)
}

#[track_caller]
fn assert_examples_hold(report: &Value, term: &str) {
    for example in column(&report["differences"], "example").as_array().unwrap() {
        assert!(example.as_str().unwrap().contains(term), "{example}");
    }
}

#[test]
fn an_edit_to_the_inside_list_is_definite_and_quiet() {
    let sandbox = Sandbox::pair(BEFORE, AFTER);
    let report = sandbox.diff("", "different");
    assert_eq!(report["undecided"], json!([]));
    assert_examples_hold(&report, "tp_dst=25");
    let run = sandbox.run("diff a b");
    assert_eq!(run.stderr, "");
    // The whole LAN is tagged, so that word would excuse any edit.
    assert!(!run.stdout.contains("tagged"), "{}", run.stdout);
    assert!(!run.stdout.contains("NotAReal"), "{}", run.stdout);
}

#[test]
fn edits_to_the_outside_lists_are_definite() {
    let report = edit("host 203.0.113.3 eq 443", "host 203.0.113.3 eq 443 established", "different");
    assert_eq!(report["undecided"], json!([]));
    assert_examples_hold(&report, "nw_dst=203.0.113.3");
    let report = edit(" deny   tcp any any eq 445", " deny tcp any any eq 445\n deny tcp any any eq 25", "different");
    assert_examples_hold(&report, "tp_dst=25");
    edit(" permit udp any eq domain host 203.0.113.2\n", "", "different");
}

#[test]
fn an_edit_to_the_nat_list_is_definite() {
    assert_examples_hold(&edit(" permit ip 10.12.20.0 0.0.0.255 any\n", "", "different"), "nw_src=10.12.20.");
}

#[test]
fn a_reorder_that_changes_nothing_is_equivalent() {
    for [first, second] in [
        [" permit ip 10.12.10.0 0.0.0.255 any\n", " permit ip 10.12.20.0 0.0.0.255 any\n"],
        [" permit tcp 10.12.20.0 0.0.0.255 any eq www\n", " permit tcp 10.12.20.0 0.0.0.255 any eq 443\n"],
        [" permit tcp any host 203.0.113.3 eq 443\n", " permit tcp any host 203.0.113.2 established\n"],
        [" deny   tcp any any eq 445\n", " deny   udp any any eq netbios-ns\n"],
    ] {
        edit(&format!("{first}{second}"), &format!("{second}{first}"), "equivalent");
    }
}

#[test]
fn queueing_is_harmless_but_policers_and_ciphers_are_not() {
    edit("priority percent 20", "priority percent 30", "equivalent");
    edit("police 2000000", "police 1000000", "inconclusive");
    edit("eq 873", "eq 874", "inconclusive");
    edit("esp-aes 256", "esp-aes 128", "inconclusive");
}
