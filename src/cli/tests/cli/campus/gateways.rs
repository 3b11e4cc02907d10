//! Which router is active for a shared address.

use super::{FAILS, HOLDS, OPEN, assert_paths, assert_reach, campus, conditions, decided};

const BY_FIRST: &[&str] = &["acc c1 edge"];
const BY_SECOND: &[&str] = &["acc c1 c2 edge"];
const BY_EITHER: &[&str] = &["acc c1 c2 edge", "acc c1 edge"];

fn on_lan(lines: &str) -> String {
    format!("interface Vlan10\n {lines}")
}

#[test]
fn the_router_that_preempts_with_the_higher_priority_is_active() {
    assert_paths(["", &on_lan("standby 10 priority 150"), ""], "", BY_SECOND);
    decided(&campus(["", "", ""], ["", &on_lan("standby 10 priority 150"), ""]), "", "different");
    decided(
        &campus(["", "", ""], [&on_lan("standby 10 priority 150\n standby 10 timers 1 4"), "", ""]),
        "",
        "equivalent",
    );
}

#[test]
fn without_preemption_either_router_may_be_active() {
    let meek = on_lan("no standby 10 preempt");
    assert_paths([&meek, "", ""], "", BY_EITHER);
    assert_paths([&on_lan("standby 10 priority 105"), "", ""], "", BY_EITHER);
    assert_paths([&on_lan("standby 10 preempt delay minimum 60\n no standby 10 preempt delay"), "", ""], "", BY_FIRST);
    assert_reach([&meek, "", ""], "", HOLDS);
    assert_reach([&meek, "no ip route 10.5.0.0 255.255.255.0", ""], "", OPEN);
    let report = decided(&campus(["", "", ""], [&meek, "", ""]), "", "different");
    assert_eq!(conditions(&report), ["c2 was the first router of 10.0.10.1 to come up"]);
}

#[test]
fn a_tracked_uplink_hands_the_address_over_only_to_a_router_that_preempts() {
    let tracking = on_lan("standby 10 track 1 decrement 20\ntrack 1 interface Gi0/4 line-protocol");
    assert_reach(["", "", ""], "--failures 1", FAILS);
    assert_reach([&tracking, "", ""], "--failures 1", HOLDS);
    assert_reach([&on_lan("standby 10 track GigabitEthernet0/4"), "", ""], "--failures 1", HOLDS);
    assert_reach([&on_lan("standby 10 track GigabitEthernet0/4 4"), "", ""], "--failures 1", FAILS);
    assert_reach([&tracking, &on_lan("no standby 10 preempt"), ""], "--failures 1", FAILS);

    let sandbox = campus(["", "", ""], [&tracking, "", ""]);
    decided(&sandbox, "", "equivalent");
    decided(&sandbox, "--failures 1", "different");
}

#[test]
fn a_probe_is_tried_both_ways() {
    let probing = on_lan("standby 10 track 1 decrement 20\ntrack 1 ip sla 1 reachability");
    assert_paths([&probing, "", ""], "", BY_EITHER);
    assert_eq!(
        conditions(&decided(&campus(["", "", ""], [&probing, "", ""]), "", "different")),
        ["track 1 of c1 is down"]
    );
}

#[test]
fn routers_that_heed_no_hello_are_both_active() {
    let list = "access-list 100 deny udp any any eq 1985\naccess-list 100 permit ip any any\n";
    let at_second = "trace a --device c2 --at Gi0/4 --packet icmp,nw_dst=10.0.10.1";
    let is_active = |lines: &str| campus(["", lines, ""], ["", "", ""]).json(at_second, 0)["fates"][0]["local"] == true;
    assert!(!is_active(""));
    assert!(!is_active(&on_lan("standby 10 authentication cisco")));
    assert!(is_active(&on_lan("standby 10 authentication other")));
    assert!(is_active(&on_lan("standby version 2")));
    assert!(is_active(&format!("{list}{}", on_lan("ip access-group 100 in"))));
    assert!(is_active(&format!("{list}interface Port-channel1\n ip access-group 100 in")));
}

#[test]
fn the_standby_takes_over_once_it_hears_the_active_router_no_more() {
    assert_paths(["", "", ""], "--down c1:Gi0/1 --down c1:Gi0/2 --down c1:Gi0/3", &["acc c2 edge"]);
}

#[test]
fn vrrp_preempts_by_default_and_any_router_of_glbp_may_forward() {
    let group = |lines: &str| on_lan(&format!("no standby 10\n {lines}"));
    let vrrp = group("vrrp 1 ip 10.0.10.1");
    assert_paths([&group("vrrp 1 ip 10.0.10.1\n vrrp 1 priority 120"), &vrrp, ""], "", BY_FIRST);
    assert_paths([&vrrp, &group("vrrp 1 ip 10.0.10.1\n vrrp 1 priority 120"), ""], "", BY_SECOND);
    let third =
        |priority| group(&format!("vrrp 1 address-family ipv4\n  priority {priority}\n  address 10.0.10.1 primary"));
    assert_paths([&third(90), &third(120), ""], "", BY_SECOND);
    let glbp = group("glbp 1 ip 10.0.10.1");
    assert_paths([&glbp, &glbp, ""], "", BY_EITHER);
}

#[test]
fn a_group_that_leaves_the_standby_router_is_a_difference() {
    let report = decided(&campus(["", "", ""], ["", &on_lan("no standby 10"), ""]), "", "different");
    assert!(conditions(&report).iter().all(|given| given.contains("the routers that stand by are active")));
}

#[test]
fn a_priority_stays_undecided_where_the_other_router_is_not_read() {
    let gone = on_lan("no standby 10");
    campus(["", &gone, ""], [&on_lan("standby 10 priority 90"), &gone, ""]).diff("", "inconclusive");
}
