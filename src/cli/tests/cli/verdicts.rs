//! Edits that change a fate, and edits that don't.

use serde_json::json;

use crate::sandbox::*;

#[test]
fn the_sample_migration_holds_but_for_control_traffic_and_fragments() {
    let sandbox = Sandbox::migration(FLOWS);
    assert_eq!(sandbox.diff("", "different")["equivalent_ignoring"], json!(["control", "fragments"]));
    let proof = sandbox.diff("--ignore control,fragments", "equivalent");
    assert_eq!((&proof["differences"], &proof["undecided"]), (&json!([]), &json!([])));
}

#[test]
fn the_draft_lets_in_spoofed_packets_and_loses_part_of_a_range() {
    let report = Sandbox::migration(DRAFT).diff("--ignore control,fragments", "different");
    assert_eq!(column(&report["differences"], "in_port"), json!(["GigabitEthernet0/0", "GigabitEthernet0/0"]));
    let [permitted, dropped] = [0, 1].map(|index| &report["differences"][index]);
    assert!(permitted["packets"][0].as_str().unwrap().contains("nw_src=10.0.0.0/8"), "{permitted}");
    assert!(column(&permitted["before"][0]["because"], "line").as_array().unwrap().contains(&json!(15)));
    assert_eq!(permitted["before"][0]["outputs"], json!([]));
    assert_eq!(column(&permitted["after"][0]["outputs"], "port"), json!(["2"]));
    assert_eq!(column(&dropped["before"][0]["outputs"], "port"), json!(["GigabitEthernet0/1"]));
    assert_eq!(dropped["after"][0]["outputs"], json!([]));
}

#[test]
fn config_edits_are_judged_by_their_effect() {
    for (lines, verdict) in [
        ("ip route 8.0.0.0 255.0.0.0 Null0", "different"),
        ("ip route 0.0.0.0 0.0.0.0 10.1.0.10", "different"),
        ("int gi0/1\nshut", "different"),
        ("ip access-list extended FROM-OUTSIDE\n no 10", "different"),
        ("ip route 0.0.0.0 0.0.0.0 10.1.0.10 200", "equivalent"),
        ("ip route 8.0.0.0 255.0.0.0 192.0.2.1", "equivalent"),
        ("ip access-list resequence FROM-OUTSIDE 1 1", "equivalent"),
        ("ip options drop", "inconclusive"),
    ] {
        Sandbox::pair(CONFIG, &config_with(lines)).diff("", verdict);
    }
}

#[test]
fn a_device_on_one_side_only_is_a_difference() {
    let sandbox = Sandbox::new(&[("a/r1", CONFIG), ("a/r2", &config_of("edge")), ("b/r1", CONFIG)]);
    for command in ["diff a b", "diff b a"] {
        let devices = column(&sandbox.json(command, 1)["differences"], "device");
        assert_eq!(devices[0], "edge");
        assert!(devices.as_array().unwrap().iter().all(|device| device == "edge"), "{devices}");
    }
}

#[test]
fn output_is_the_same_at_any_thread_count() {
    let sandbox = Sandbox::migration(DRAFT);
    for command in ["diff a b", "diff a b --format json", "show a", "show b --format json"] {
        let [one, four] = [1, 4].map(|threads| sandbox.run_on_threads(command, threads));
        assert!(one.stdout.len() > 200, "{one:?}");
        assert_eq!((one.status, one.stdout, one.stderr), (four.status, four.stdout, four.stderr));
    }
}

#[test]
fn a_flow_that_drops_hairpin_traffic_is_blamed_by_its_line() {
    let flows = format!("{FLOWS}table=2,priority=99,ip,in_port=2,nw_dst=10.1.0.10 actions=drop\n");
    let report = Sandbox::migration(&flows).diff("--ignore control,fragments", "different");
    let line = flows.lines().count();
    assert_eq!(column(&report["differences"], "cause"), json!([format!("Decided by b:{line} (after)")]));
    assert_eq!(report["equivalent_ignoring"], json!(["hairpin"]));
}

#[test]
fn a_comparison_that_runs_out_of_time_proves_nothing() {
    let report = Sandbox::migration(FLOWS).diff("--ignore control,fragments --timeout 0", "inconclusive");
    assert_eq!(report["undecided"][0]["why"], "the time ran out after 0 of 2 ingress ports; raise --timeout");
}
