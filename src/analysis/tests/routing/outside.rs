//! Neighbours whose routes are not computed.

use samefate_device::routing::GapKind;

use crate::lab::{LINE, Lab, TRIANGLE, lab};
use crate::{OSPF, RIP, verdict};

fn kind(lab: &Lab) -> Option<GapKind> {
    lab.network.plane.unknown_routes(0, false).map(|unseen| unseen.gap.kind)
}

#[test]
fn a_neighbour_outside_is_assumed_only_where_there_is_a_sign_of_one() {
    let (lan, link) = ("int g0/9;ip address 10.9.0.1 255.255.255.248", "int g0/9;ip address 10.9.0.1 255.255.255.252");
    let chain = "ip rip authentication key-chain K|key chain K;key 1; key-string x";
    let outside = Some(GapKind::Outside);
    for (protocol, port, lines, expected) in [
        (OSPF, lan, "", None),
        (OSPF, link, "", outside),
        (OSPF, link, "|router ospf 1;passive-interface g0/9", None),
        (OSPF, lan, "ip ospf network point-to-point", outside),
        (OSPF, lan, "ip ospf authentication message-digest;ip ospf message-digest-key 1 md5 x", outside),
        (OSPF, lan, "ip ospf authentication;ip ospf authentication-key x|router ospf 1;passive-interface g0/9", None),
        (OSPF, lan, "ip ospf authentication null", None),
        (OSPF, lan, "ip ospf 1 area 9|router ospf 1;area 9 authentication", None),
        (OSPF, lan, "ip ospf 1 area 9;ip ospf authentication-key x|router ospf 1;area 9 authentication", outside),
        (OSPF, "int serial0/0;ip address 10.9.0.1 255.255.255.0", "", outside),
        (RIP, lan, "", None),
        (RIP, link, "", outside),
        (RIP, lan, chain, outside),
    ] {
        assert_eq!(kind(&lab(LINE, protocol, &[&format!("{port};{lines}")])), expected, "{port} {lines}");
    }
}

#[test]
fn routes_that_a_router_only_hears_of_lead_to_another_router() {
    let lab = lab(LINE, OSPF, &["int g0/9;ip address 10.9.0.1 255.255.255.0", "router isis"]);
    let exits = |device| lab.network.plane.unknown_routes(device, false).unwrap().exits.clone();
    assert_eq!([exits(0), exits(1)], [Some(vec![1]), None]);
}

#[test]
fn neither_a_router_nor_a_static_route_makes_a_passive_lan_an_exit() {
    let exits = |lines: &str| {
        let first = format!("router ospf 1;passive-interface g0/3|ip route 9.0.0.0 255.0.0.0 10.0.13.9|{lines}");
        let lab = lab(TRIANGLE, OSPF, &[&first, "router isis"]);
        lab.network.plane.unknown_routes(0, false).unwrap().exits.clone().unwrap()
    };
    assert_eq!(exits(""), [1]);
    assert_eq!(exits("router bgp 1;neighbor 10.0.13.9 remote-as 9"), [1, 2]);
    assert_eq!(exits("router bgp 1;neighbor 2.2.2.2 remote-as 1"), [1, 2]);
}

#[test]
fn a_neighbour_outside_may_announce_the_subnets_of_another_site() {
    let first = "int g0/9;ip address 192.0.2.1 255.255.255.252|router bgp 1;neighbor 192.0.2.2 remote-as 9";
    let spared = |third: &str| {
        let lab = lab(&[[1, 2], [3, 4]], "", &[first, "", third]);
        let spared = &lab.network.plane.unknown_routes(0, false).unwrap().spared;
        [2, 4].map(|id| spared.iter().any(|prefix| prefix.contains(&std::net::Ipv4Addr::from([id; 4]))))
    };
    assert_eq!(spared("ip route 0.0.0.0 0.0.0.0 10.0.34.9"), [true, false]);
    assert_eq!(spared("ip route 0.0.0.0 0.0.0.0 10.0.34.4"), [true, true]);
}

#[test]
fn a_change_that_the_computed_routes_do_not_show_is_undecided() {
    assert_eq!(verdict(1, &[], &["router ospf 1;timers throttle spf 1 2 3"]), "equivalent");
    assert_eq!(verdict(1, &[], &["router ospf 1;mpls ldp autoconfig"]), "inconclusive");
    assert_eq!(verdict(1, &[], &["int g0/2;bandwidth 50000"]), "equivalent");
    let ipv6 = "ipv6 unicast-routing|int g0/2;ipv6 address 2001:db8::1/64;ipv6 ospf 1 area 0";
    assert_eq!(verdict(1, &[ipv6], &[&format!("{ipv6};bandwidth 50000")]), "inconclusive");
}

#[test]
fn beside_a_neighbour_outside_only_what_no_neighbour_depends_on_is_inert() {
    let border = "router bgp 1;neighbor 10.0.12.9 remote-as 9";
    for (line, expected) in [
        ("bgp graceful-restart", "equivalent"),
        ("neighbor 10.0.12.9 soft-reconfiguration inbound", "equivalent"),
        ("no bgp enforce-first-as", "inconclusive"),
        ("neighbor 10.0.12.9 fall-over bfd", "inconclusive"),
        ("neighbor 10.0.12.9 timers 1 3", "inconclusive"),
    ] {
        assert_eq!(verdict(1, &[border], &[&format!("{border};{line}")]), expected, "{line}");
    }
}
