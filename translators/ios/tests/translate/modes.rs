//! A line counts in the mode that it was typed in, and a pasted change leaves what the router would print.

use samefate_device::reconcile;
use samefate_hsa::{FileId, Text};

use crate::common::*;

const OUT: &str = "Gi0/1 10.0.1.2";

fn flat(lines: &str) -> String {
    lines.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

/// The verdict for a config with a change pasted in, against another config.
fn pasted(saved: &str, change: &str, printed: &str) -> &'static str {
    let text = |file, text| Text { file: FileId(file), text };
    let saved = base_with(saved);
    let mut changed = samefate_ios::read(&[text(0, &saved)], Some(text(1, change))).unwrap();
    let mut printed = read_files(&[&base_with(printed)], 2).unwrap();
    let names: Vec<_> = changed.ports().into_iter().map(|port| (port.name.clone(), port.name)).collect();
    reconcile(&mut printed, &mut changed, &names);
    judge(&printed.lower().unwrap(), &changed.lower().unwrap())
}

#[test]
fn a_shutdown_in_an_inner_mode_leaves_the_port_up() {
    for header in ["service instance 1 ethernet", "vrrp 1 address-family ipv4", "pvc 0/35", "cem 0", "frobnicate 1"] {
        let block = format!("interface Gi0/2\n {header}\n  shutdown");
        let layouts = [block.clone(), flat(&block)];
        for lines in &layouts[..if header.starts_with("frob") { 1 } else { 2 }] {
            assert_ne!(outcome(&device(lines, &[]), tcp("10.0.2.7", 80)), OUT, "{lines}");
        }
        assert_eq!(outcome(&device(&format!("{block}\n shutdown"), &[]), tcp("10.0.2.7", 80)), OUT, "{header}");
    }
}

#[test]
fn exit_leaves_only_the_innermost_mode() {
    let typed = "interface Gi0/2\nservice instance 1 ethernet\nbridge-domain 1\nexit\nshutdown";
    assert_eq!(outcome(&device(typed, &[]), tcp("10.0.2.7", 80)), OUT);
}

#[test]
fn stray_indentation_opens_no_mode() {
    let lines = "interface Gi0/2\n description x\n    ip ospf cost 5\n       shutdown";
    assert_eq!(outcome(&device(lines, &[]), tcp("10.0.2.7", 80)), OUT);
}

#[test]
fn a_line_that_moves_to_another_inner_block_is_a_change() {
    for (block, first, second, line) in [
        ("interface Gi0/2", "service instance 1 ethernet", "service instance 2 ethernet", "ip access-group 5 in"),
        ("router bgp 1", "address-family ipv4 vrf A", "address-family ipv4 vrf B", "redistribute static"),
        ("vrf definition A", "address-family ipv4", "address-family ipv6", "route-target import 1:1"),
    ] {
        let before = format!("{block}\n {first}\n  {line}\n {second}");
        assert_eq!(verdict(&before, &format!("{block}\n {first}\n {second}\n  {line}")), "inconclusive", "{line}");
    }
}

#[test]
fn a_live_group_of_vrrp_3_owns_its_address() {
    let group = "interface Gi0/0\n vrrp 1 address-family ipv4\n  address 10.0.0.254 primary\n";
    assert_eq!(outcome(&device(group, &[]), tcp("10.0.0.254", 80)), "local");
    assert_eq!(outcome(&device(&format!("{group}  shutdown"), &[]), tcp("10.0.0.254", 80)), "Gi0/0 10.0.0.254");
}

const POLICY: &str = "class-map match-any C\n match dscp ef\npolicy-map P\n class C\n  set dscp af11\n\
    interface Gi0/0\n service-policy input P\n";
const BGP: &str = "router bgp 1\n neighbor 10.0.1.2 remote-as 2\n address-family ipv4\n  network 9.0.0.0\n  \
    neighbor 10.0.1.2 activate\n  neighbor 10.0.1.2 route-map M in\n exit-address-family\n\
    route-map M permit 10\n match ip address prefix-list L\n set local-preference 50\n\
    ip prefix-list L seq 5 permit 8.0.0.0/8\n";
const CRYPTO: &str = "crypto map V 10 ipsec-isakmp\n match address 101\n set peer 9.0.0.1\n\
    access-list 101 permit ip any host 9.9.9.9\ninterface Gi0/1\n crypto map V\n";
const GATEWAY: &str =
    "interface Gi0/0\n standby 1 ip 10.0.0.254\n standby 1 priority 110\n ip helper-address 9.0.0.1\n ip ospf cost 5\n";

#[test]
fn a_pasted_change_gives_the_config_that_the_router_would_print() {
    for (saved, change, [old, new]) in [
        (POLICY, "policy-map P\n class C\n  set dscp af21", ["af11", "af21"]),
        (POLICY, "class-map C\n match dscp cs5\n no match dscp ef", ["dscp ef", "dscp cs5"]),
        (POLICY, "policy-map P\n class C\n  no set dscp\n  drop", ["set dscp af11", "drop"]),
        (POLICY, "interface Gi0/0\n no service-policy input P", [" service-policy input P", ""]),
        (BGP, "route-map M permit 10\n set local-preference 70", ["ence 50", "ence 70"]),
        (BGP, "route-map M deny 10", ["M permit", "M deny"]),
        (BGP, "router bgp 1\n address-family ipv4\n  no network 9.0.0.0", ["  network 9.0.0.0\n", ""]),
        (BGP, "no ip prefix-list L\nip prefix-list L seq 5 permit 7.0.0.0/8", ["8.0.0.0/8", "7.0.0.0/8"]),
        (CRYPTO, "crypto map V 10\n no set peer 9.0.0.1\n set peer 9.0.0.2", ["9.0.0.1", "9.0.0.2"]),
        (GATEWAY, "interface Gi0/0\n standby 1 priority 90", ["110", "90"]),
        (GATEWAY, "interface Gi0/0\n no standby 1\n standby 1 ip 10.0.0.254", [" standby 1 priority 110\n", ""]),
        (GATEWAY, "interface Gi0/0\n default ip ospf cost", [" ip ospf cost 5", ""]),
    ] {
        for change in [change, &flat(change)] {
            assert_eq!(pasted(saved, change, &saved.replace(old, new)), "equivalent", "{change}");
            assert_ne!(pasted(saved, change, saved), "equivalent", "{change}");
        }
    }
}

#[test]
fn pasting_what_is_there_changes_nothing() {
    let switch = "spanning-tree mode rapid-pvst\nip as-path access-list 1 permit ^$\nrouter bgp 1\n neighbor 10.0.1.2 filter-list 1 out\n\
        interface Gi0/3\n switchport mode access\n switchport port-security\n";
    for saved in [POLICY, BGP, CRYPTO, GATEWAY, switch] {
        assert_eq!(pasted(saved, saved, saved), "equivalent", "{saved}");
    }
    assert_eq!(pasted(switch, &format!("logging buffered 5000\n{switch}"), switch), "equivalent");
    let idle = "router bgp 1\n neighbor 10.0.1.2 description x\ninterface Gi0/0\n no ip helper-address 9.0.0.9";
    assert_eq!(pasted(BGP, idle, BGP), "equivalent");
}

#[test]
fn lines_that_hold_side_by_side_never_replace_each_other() {
    for (block, first, second) in [
        ("interface Gi0/0", "standby 1 preempt delay minimum 1", "standby 1 preempt delay reload 5"),
        ("router rip", "passive-interface Gig 0/1", "passive-interface Gig 0/2"),
        ("crypto ikev2 profile P", "match address local 10.0.0.1", "match address local 10.0.0.2"),
        ("template T", "name one 1", "name two"),
    ] {
        let lines = |first: &str| format!("{block}\n {first}\n {second}");
        let edited = first.replace('1', "0");
        assert_eq!(verdict(&lines(first), &lines(&edited)), "inconclusive", "{first}");
    }
}

#[test]
fn a_removal_that_takes_other_lines_with_it_is_not_undone_by_its_own_line() {
    let tagged = "interface Gi0/2.5\n encapsulation dot1Q 5\n ip address 10.5.0.1 255.255.255.0\n";
    let ospf = "router ospf 1\ninterface Gi0/1\n ip ospf 1 area 0\n";
    for (saved, change) in [
        (POLICY, "no policy-map P\npolicy-map P\n class C\n  set dscp af11"),
        (ospf, "no router ospf 1\nrouter ospf 1"),
        (tagged, "interface Gi0/2.5\n no encapsulation dot1Q 5\n encapsulation dot1Q 5"),
        (
            &format!("{tagged}ip route 9.0.0.0 255.0.0.0 GigabitEthernet0/2.5"),
            &format!("no interface Gi0/2.5\n{tagged}"),
        ),
        ("interface Po1\ninterface Gi0/3\n channel-group 1 mode on", "no interface Po1\ninterface Po1"),
        (BGP, "router bgp 1\n no neighbor 10.0.1.2 remote-as 2\n neighbor 10.0.1.2 remote-as 2"),
        (BGP, "router bgp 1\n no network 9.0.0.0"),
    ] {
        assert_eq!(pasted(saved, change, saved), "inconclusive", "{change}");
    }
    assert_eq!(pasted(ospf, &format!("no router ospf 1\n{ospf}"), ospf), "equivalent");
}
