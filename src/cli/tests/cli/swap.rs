//! A hardware swap, and two captures of one router.

use serde_json::json;

use crate::sandbox::*;

fn new_box() -> String {
    let port = |number| format!("TenGigabitEthernet1/0/{number}\n mac-address 0200.0000.0a0{number}");
    CONFIG.replace("GigabitEthernet0/0", &port(4)).replace("GigabitEthernet0/1", &port(3))
}

fn swap(after: &str) -> Sandbox {
    Sandbox::new(&[("a/config", CONFIG), ("a/arp", ARP), ("b", after)])
}

#[test]
fn a_new_box_without_tables_needs_only_own_mac() {
    let sandbox = swap(&new_box());
    assert_eq!(sandbox.diff("", "different")["equivalent_ignoring"], json!(["own-mac"]));
    let report = sandbox.diff("--ignore own-mac", "equivalent");
    assert_eq!(column(&report["ports"], "after"), json!(["TenGigabitEthernet1/0/4", "TenGigabitEthernet1/0/3"]));
}

#[test]
fn a_list_that_the_new_box_lacks_is_found() {
    let report =
        swap(&new_box().replace(" ip access-group FROM-OUTSIDE in\n", "")).diff("--ignore own-mac", "different");
    assert_eq!(report["differences"][0]["kind"], "newly-permitted");
}

#[test]
fn a_drafted_pairing_is_read_back_and_an_edit_to_it_counts() {
    let sandbox = swap(&new_box());
    let found = sandbox.diff("--ignore own-mac --write-ports ports.yaml", "equivalent");
    assert_eq!(sandbox.diff("--ignore own-mac --read-ports ports.yaml", "equivalent")["ports"], found["ports"]);

    let draft = sandbox.read("ports.yaml");
    sandbox.refuses("diff a b --write-ports ports.yaml", &["ports.yaml", "exists already"]);
    assert_eq!(sandbox.read("ports.yaml"), draft);

    sandbox.write("crossed.yaml", draft.replace("0/3", "0/x").replace("0/4", "0/3").replace("0/x", "0/4"));
    sandbox.diff("--ignore own-mac --read-ports crossed.yaml", "different");
    sandbox.write("wrong.yaml", draft.replace("0/3", "0/9"));
    sandbox.refuses("diff a b --read-ports wrong.yaml", &["wrong.yaml", "TenGigabitEthernet1/0/9"]);
}

#[test]
fn ports_that_look_alike_are_drafted_as_guesses() {
    let switch = |kind| {
        let port =
            |number| format!("interface {kind}0/{number}\n switchport mode access\n switchport access vlan 10\n");
        format!("hostname s\n{}{}", port(1), port(2))
    };
    let sandbox = Sandbox::pair(&switch("FastEthernet"), &switch("GigabitEthernet"));
    sandbox.refuses("diff a b --write-ports ports.yaml", &["2 guessed pairs", "--read-ports ports.yaml"]);
    sandbox.diff("--read-ports ports.yaml", "equivalent");
}

fn with_hosts(after: &str) -> Sandbox {
    let row = |host| format!("Internet  10.1.0.{host}  4  0200.0000.0{host}  ARPA  GigabitEthernet0/1\n");
    let arp = ARP.to_owned() + &(130..230).map(row).collect::<String>();
    Sandbox::new(&[("a/config", CONFIG), ("a/arp", ARP), ("b/config", after), ("b/arp", &arp)])
}

#[test]
fn hosts_that_only_one_capture_learnt_are_one_entry() {
    let report = with_hosts(CONFIG).diff("", "different");
    assert_eq!(
        column(&report["differences"], "cause"),
        json!(["Which hosts were learnt: the tables differ in 100 hosts"])
    );
    assert_eq!(report["differences"][0]["folded"]["hosts"], 100);
}

#[test]
fn learnt_hosts_hide_no_edit() {
    let report = with_hosts(&with_entry(CONFIG, "deny tcp any any eq 443")).diff("", "different");
    assert_eq!(report["differences"][0]["kind"], "newly-dropped");
    assert!(report["differences"][0]["cause"].as_str().unwrap().contains("config:15"), "{report}");
}
