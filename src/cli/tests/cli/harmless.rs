//! Lines that can't change a fate raise no noise, and lines that look like them are not let through.

use serde_json::json;

use crate::sandbox::*;

const BOILERPLATE: &str = include_str!("../../../../testdata/boilerplate/ios-xe.txt");

#[test]
fn the_boilerplate_of_a_production_config_adds_nothing_to_a_report() {
    let bare = Sandbox::pair(CONFIG, CONFIG).diff("--all", "equivalent");
    assert_eq!(Sandbox::pair(CONFIG, &config_with(BOILERPLATE)).diff("--all", "equivalent"), bare);
}

#[test]
fn an_edit_among_boilerplate_gets_a_definite_verdict() {
    let before = config_with(BOILERPLATE);
    let report = Sandbox::pair(&before, &with_entry(&before, "deny tcp any any eq 443")).diff("", "different");
    assert_eq!(report["undecided"], json!([]));
}

#[test]
fn the_name_and_mtu_of_a_vlan_are_harmless() {
    let switch = |lines| format!("hostname s\nvlan 10\n{lines}interface Gi0/1\n switchport access vlan 10\n");
    Sandbox::pair(&switch(""), &switch(" name users\n mtu 9000\n")).diff("", "equivalent");
    Sandbox::pair(&switch(""), &switch(" state suspend\n")).diff("", "inconclusive");
}

#[test]
fn a_line_that_only_starts_like_a_harmless_one_is_undecided() {
    for lines in [
        "no ip cef",
        "no power enable module 3",
        "ip tcp intercept list 101",
        "username guest access-class 9 nopassword",
        "line vty 0 4\nshutdown vlan 10",
        "control-plane\n service-policy input LIMIT",
        "voice source-group PEERS\n access-list 9",
        "interface Gi0/1\n ipv6 nd prefix 2001:db8::/64",
        "interface Gi0/1\n ipv6 nd raguard",
    ] {
        let run = Sandbox::pair(CONFIG, &config_with(lines)).run("diff a b");
        assert_eq!(run.status, Some(3), "{lines}\n{}", run.stdout);
    }
}

#[test]
fn a_default_counts_where_it_takes_back_an_opaque_line() {
    for (block, line, default) in [
        ("interface Gi0/1", "ip directed-broadcast", "no ip directed-broadcast"),
        ("interface Gi0/1", "mpls ip", "no mpls ip"),
        ("!", "no ip classless", "ip classless"),
    ] {
        let change = format!("{block}\n{default}\n");
        let sandbox = Sandbox::new(&[("a", CONFIG), ("change", &change)]);
        sandbox.json("diff a --apply change", 0);
        sandbox.write("a", config_with(&format!("{block}\n {line}")));
        sandbox.json("diff a --apply change", 3);
    }
}
