//! Which port is which, and which device.

use serde_json::json;

use crate::sandbox::*;

fn network() -> Sandbox {
    let edge = config_of("edge");
    let changed = with_entry(&edge, "deny ip any any");
    Sandbox::new(&[("a/r1", CONFIG), ("a/r2", &edge), ("b/r1", CONFIG), ("b/r2", &changed)])
}

#[test]
fn ports_are_paired_by_the_mac_that_they_accept() {
    let ports = &Sandbox::migration(FLOWS).diff("--ignore exodus", "equivalent")["ports"];
    assert_eq!(column(ports, "before"), json!(["GigabitEthernet0/0", "GigabitEthernet0/1"]));
    assert_eq!(column(ports, "after"), json!(["1", "2"]));
}

#[test]
fn a_stated_pair_overrides_the_evidence() {
    let report = Sandbox::migration(FLOWS).diff("--ignore exodus --port Gi0/0=2 --port gi0/1=1", "different");
    assert_eq!(column(&report["ports"], "after"), json!(["2", "1"]));
}

#[test]
fn a_pairing_that_would_be_a_guess_is_refused_with_flags_that_settle_it() {
    let sandbox = Sandbox::pair(CONFIG, FLOWS);
    let flags = "--port GigabitEthernet0/0=1 --port GigabitEthernet0/1=2";
    sandbox.refuses("diff a b", &["no port in common", flags]);
    sandbox.diff(flags, "different");
    Sandbox::migration(&FLOWS.replace("00:02 act", "00:09 act")).refuses("diff a b", &["ambiguous", "--port"]);
}

#[test]
fn a_wrong_port_flag_is_refused() {
    let sandbox = Sandbox::migration(FLOWS);
    sandbox.refuses("diff a b --port Gi0/0", &["BEFORE=AFTER"]);
    sandbox.refuses("diff a b --port Gi0/7=1", &["Gi0/7", "GigabitEthernet0/0"]);
    sandbox.refuses("diff a b --port Gi0/0=1 --port Gi0/1=1", &["paired already"]);
    network().refuses("diff a b --port Gi0/7=Gi0/8", &["--port", "Gi0/7=Gi0/8"]);
}

#[test]
fn a_port_flag_may_name_its_device_on_either_side() {
    let report = network().diff("--port edge:Gi0/0=edge:Gi0/1 --port Gi0/1=edge:Gi0/0", "different");
    assert_eq!(column(&report["ports"], "device"), json!(["branch", "branch", "edge", "edge"]));
    let [first, second] = ["GigabitEthernet0/0", "GigabitEthernet0/1"];
    assert_eq!(column(&report["ports"], "after"), json!([first, second, second, first]));
}

#[test]
fn device_picks_one_out_of_a_network() {
    let sandbox = network();
    sandbox.diff("--device branch", "equivalent");
    sandbox.diff("--device edge", "different");
    sandbox.diff("--device edge=branch", "equivalent");
    sandbox.json("diff a/r1 b --device edge", 1);
    sandbox.refuses("diff a b --device core", &["core", "branch, edge"]);
    sandbox.refuses("diff a/r1 b --device core=edge", &["core"]);
}
