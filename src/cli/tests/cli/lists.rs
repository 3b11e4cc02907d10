//! Access lists: `--acl`, entries that can't be read, and lists that nothing uses.

use serde_json::{Value, json};

use crate::sandbox::*;

const LISTS: &str = "\
access-list 101 permit tcp any any eq www
access-list 101 permit tcp any any eq 81
ip access-list extended WEB
 permit tcp any any range 80 81
ip access-list extended NARROW
 permit tcp any any eq 80
ipv6 access-list SIX
 permit tcp any any eq 80";

fn has_note(report: &Value, words: &str) -> bool {
    report["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(words))
}

#[test]
fn two_lists_of_one_file_are_compared() {
    let sandbox = Sandbox::new(&[("a", &config_with(LISTS))]);
    sandbox.json("diff a --acl 101=WEB", 0);
    let report = sandbox.json("diff a --acl WEB=NARROW", 1);
    assert_eq!(column(&report["differences"], "kind"), json!(["newly-dropped"]));
    assert!(report["differences"][0]["example"].as_str().unwrap().contains("tp_dst=81"), "{report}");
    sandbox.json("diff a --acl WEB=NARROW --packets tcp,tp_dst=80", 0);
}

#[test]
fn lists_are_compared_across_devices_and_nothing_else_is() {
    let other = config_with(LISTS).replace("branch", "core").replace("10.1.0.1 ", "10.9.0.1 ");
    let sandbox = Sandbox::new(&[("net/branch", &config_with(LISTS)), ("net/core", &other)]);
    sandbox.json("diff net/branch net/core --acl WEB", 0);
    sandbox.json("diff net --device branch=core --acl 101=WEB", 0);
    sandbox.json("diff net --device branch=core --acl NARROW=WEB", 1);
    sandbox.refuses("diff net --acl 101=WEB", &["several devices", "--device"]);
}

#[test]
fn lists_that_cant_be_compared_are_refused() {
    let sandbox = Sandbox::new(&[("a", &config_with(LISTS)), ("flows", FLOWS)]);
    sandbox.refuses("diff a --acl WEB=NAROW", &["no access list `NAROW`", "NARROW"]);
    sandbox.refuses("diff a --acl WEB=SIX", &["IPv6"]);
    sandbox.refuses("diff a --acl WEB", &["nothing to compare with"]);
    sandbox.refuses("diff a flows --acl WEB", &["no IOS device"]);
}

#[test]
fn an_entry_that_cant_be_read_is_undecided_with_its_place_and_a_hint() {
    for entry in [
        "permit tcp any any eq htps",
        "permit tcp any any eq 80 htps",
        "permit udp any any eq www",
        "permit tcp any any eq 65536",
        "permit tcp any any eq",
        "permit tcp any any range 90",
        "permit tcp any any range 90 80",
        "permit ip any any eq 80",
        "permit ip 10.0.0.0 0.0.0.256 any",
        "permit ip 10.0.0.0 0.0.255 any",
        "permit ip 10.0.0.0/8 any",
        "permit ip 10.0.0.0 any",
        "permit ip host any",
        "permit ip any",
        "permit tpc any any",
        "permit icmp any any ech-reply",
        "permit ip any any dscp 64",
        "permit ip any any ttl eq 256",
        "permit ip any any time-range",
        "permit",
        "premit ip any any",
    ] {
        let run = Sandbox::pair(CONFIG, &with_entry(CONFIG, entry)).run("diff a b");
        assert_eq!(run.status, Some(3), "{entry}\n{}{}", run.stdout, run.stderr);
        assert!(run.stderr.contains("b:15") && run.stderr.contains("check it against"), "{entry}\n{}", run.stderr);
    }
}

#[test]
fn a_subnet_mask_in_place_of_a_wildcard_is_read_as_ios_does_with_a_warning() {
    let with = |addresses| with_entry(CONFIG, &format!("deny ip {addresses} any"));
    let sandbox = Sandbox::pair(&with("0.0.0.0 255.255.255.0"), &with("172.16.1.0 255.255.255.0"));
    for flags in ["", "--acl FROM-OUTSIDE"] {
        let report = sandbox.diff(flags, "equivalent");
        assert!(has_note(&report, "b:15") && has_note(&report, "write 0.0.0.255"), "{report}");
        assert!(!has_note(&report, "a:15"), "{report}");
    }
}

#[test]
fn a_changed_list_is_called_unused_only_if_no_feature_names_it() {
    let is_called_unused = |lines: &str| {
        let config = |host| config_with(&format!("{lines}\n!\naccess-list 9 permit 10.1.0.{host}"));
        Sandbox::pair(&config(7), &config(8)).run("diff a b").stdout.contains("nothing that is up uses it")
    };
    for lines in ["!", "route-map IDLE\n match ip address 9", "interface Gi0/2\n shutdown\n ip access-group 9 in"] {
        assert!(is_called_unused(lines), "{lines}");
    }
    for lines in [
        "interface Gi0/1\n ip access-group 9 out",
        "interface Gi0/1\n ip verify unicast source reachable-via rx 9",
        "interface Gi0/1\n ip policy route-map M\nroute-map M\n match ip address 9\n set ip next-hop 192.0.2.1",
        "interface Gi0/1\n ip nat inside\ninterface Gi0/0\n ip nat outside\nip nat inside source list 9 interface Gi0/0 overload",
        "interface Gi0/1\n service-policy input P\nclass-map C\n match access-group 9\npolicy-map P\n class C\n  set dscp ef",
        "interface Gi0/0\n crypto map V\ncrypto map V 10 ipsec-isakmp\n set peer 192.0.2.9\n match address 9",
        "interface Gi0/1\n ip multicast boundary 9",
        "control-plane\n service-policy input P\nclass-map C\n match access-group 9\npolicy-map P\n class C\n  drop",
        "router ospf 1\n distribute-list 9 in",
        "router bgp 1\n neighbor 192.0.2.1 route-map M in\nroute-map M\n match ip address 9",
        "line vty 0 4\n access-class 9 in",
        "line vty 0 4\n access-class 9 out",
        "line aux 0\n access-class 9 in",
        "snmp-server community zQx RO 9",
        "snmp-server user u g v3 access 9",
        "ntp access-group peer 9",
        "login quiet-mode access-class 9",
        "username guest access-class 9 nopassword",
        "ip dns view-list L\n view V 1\n  restrict source access-group 9",
        "ip wccp 61 redirect-list 9\ninterface Gi0/0\n ip wccp 61 redirect in",
        "dialer-list 1 protocol ip list 9",
    ] {
        assert!(!is_called_unused(lines), "{lines}");
    }
}
