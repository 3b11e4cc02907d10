//! What IOS does where the standards leave it open, or where a route map asks for more than it can do.

use crate::lab::{LINE, lab};
use crate::{OSPF, STATIC, check, ebgp_square};

const PREFIX: &str = "172.16.1.0/24";

/// R1's BGP neighbours, R2 and R3, each announce the prefix with their own lines.
fn from_two(asn: [u32; 2], own: [&str; 3]) -> String {
    let first = format!(
        "router bgp 1;neighbor 10.0.12.2 remote-as {};neighbor 10.0.13.3 remote-as {};{}",
        asn[0], asn[1], own[0]
    );
    let [second, third] = [2, 3]
        .map(|id| format!("{STATIC}|router bgp {};neighbor 10.0.1{id}.1 remote-as 1;{}", asn[id - 2], own[id - 1]));
    let lab = lab(&[[1, 2], [1, 3]], "", &[&first, &second, &third]);
    format!("{}{}", lab.route(1, PREFIX), lab.gap(1, false))
}

#[test]
fn a_path_is_prepended_only_on_an_external_session() {
    let (network, map) = ("network 172.16.1.0 mask 255.255.255.0", "|route-map M;set as-path prepend 7 7");
    let (outward, inward) = (
        format!("{network};neighbor 10.0.12.1 route-map M out{map}"),
        format!("neighbor 10.0.12.2 route-map M in{map}"),
    );
    assert_eq!(from_two([2, 3], ["", &outward, network]), "Ebgp 0 via 3");
    assert_eq!(from_two([2, 3], [&inward, network, network]), "Ebgp 0 via 3");
    assert_eq!(from_two([1, 1], ["", &outward, network]), "Ibgp 0 via 2");
    assert_eq!(from_two([1, 1], [&inward, network, network]), "Ibgp 0 via 2");
    assert_eq!(from_two([2, 3], ["", &format!("{network} route-map M{map}"), network]), "Ebgp 0 via 2");
    assert_eq!(from_two([2, 3], ["", &format!("red static route-map M{map}"), "red static"]), "Ebgp 0 via 2");
}

#[test]
fn a_redistributed_route_matches_any_community_and_any_path() {
    let lists = "ip community-list standard L permit 2:7|ip as-path access-list 1 permit ^9$";
    for term in ["match community L", "match as-path 1"] {
        let mapped = |verdict| format!("redistribute static route-map M|{lists}|route-map M {verdict} 10;{term}");
        assert_eq!(from_two([2, 3], ["", &mapped("permit"), ""]), "Ebgp 0 via 2");
        assert_eq!(from_two([2, 3], ["", &format!("{}|route-map M permit 20", mapped("deny")), ""]), "");
    }
}

#[test]
fn a_match_that_a_session_may_not_support_is_a_gap() {
    let tagged = "neighbor 10.0.12.2 route-map M in|route-map M;match tag 5";
    assert_eq!(from_two([2, 3], [tagged, "red static", ""]), "match tag 5");
}

#[test]
fn patterns_see_a_path_in_the_routers_notation() {
    let filtered = |notation, pattern| {
        let lines = format!("{notation};neighbor 10.0.12.2 filter-list 1 in|ip as-path access-list 1 permit {pattern}");
        from_two([65546, 3], [&lines, "red static", ""])
    };
    let (dot, undone) = ("bgp asnotation dot", "bgp asnotation dot;no bgp asnotation dot");
    assert_eq!([filtered(undone, "^65546$"), filtered(undone, r"^1\.10$")], ["Ebgp 0 via 2", ""]);
    assert_eq!([filtered(dot, "^65546$"), filtered(dot, r"^1\.10$")], ["", "Ebgp 0 via 2"]);
}

#[test]
fn an_external_neighbour_must_give_a_connected_next_hop() {
    let first = "|ip route 9.0.0.0 255.0.0.0 10.0.13.3";
    let second =
        |address| format!("red static;neighbor 10.0.12.1 route-map M out|route-map M;set ip next-hop {address}");
    assert_eq!(from_two([2, 3], [first, &second("10.0.12.7"), ""]), "Ebgp 0 via 7");
    assert_eq!(from_two([2, 3], [first, &second("9.9.9.9"), ""]), "");
}

#[test]
fn a_bgp_next_hop_resolves_through_the_default_route() {
    let inner = "router bgp 1;neighbor 10.0.12.2 remote-as 1";
    let border = "router bgp 1;neighbor 10.0.12.1 remote-as 1;neighbor 10.0.23.3 remote-as 3";
    let outer = format!("{STATIC}|router bgp 3;neighbor 10.0.23.2 remote-as 1;red static");
    let with_default = format!("{inner}|ip route 0.0.0.0 0.0.0.0 10.0.12.2");
    let originating = format!("{border};neighbor 10.0.12.1 default-originate");
    check(
        LINE,
        "",
        &[
            (&[inner, border, &outer], PREFIX, ""),
            (&[&with_default, border, &outer], PREFIX, "Ibgp 0 via 2"),
            (&[inner, &originating, &outer], PREFIX, "Ibgp 0 via 2"),
        ],
    );
}

#[test]
fn a_router_that_shares_the_load_is_the_next_hop_for_its_internal_neighbours() {
    let route = |paths| {
        let border = format!(
            "router bgp 1;neighbor 10.0.12.1 remote-as 1;neighbor 10.0.23.3 remote-as 9;neighbor 10.0.24.4 remote-as 9;\
             maximum-paths {paths}"
        );
        let [third, fourth] =
            [3, 4].map(|id| format!("{STATIC}|router bgp 9;neighbor 10.0.2{id}.2 remote-as 1;red static"));
        let inner = "router bgp 1;neighbor 10.0.12.2 remote-as 1";
        lab(&[[1, 2], [2, 3], [2, 4]], "", &[inner, &border, &third, &fourth]).route(1, PREFIX)
    };
    assert_eq!([route(1), route(2)], ["", "Ibgp 0 via 2"]);
}

#[test]
fn meds_that_rank_paths_in_a_circle_depend_on_timing() {
    // R2 beats R3 and R3 beats R4 by router id, and R4 beats R2 by MED.
    let route = |option| {
        let first = format!(
            "router bgp 1;neighbor 10.0.12.2 remote-as 8;neighbor 10.0.13.3 remote-as 9;neighbor 10.0.14.4 remote-as 8;\
             bgp bestpath compare-routerid;{option}"
        );
        let [second, third, fourth] = [(2, 8, 50), (3, 9, 0), (4, 8, 10)].map(|(id, asn, med)| {
            format!("{STATIC}|router bgp {asn};neighbor 10.0.1{id}.1 remote-as 1;red static metric {med}")
        });
        lab(&[[1, 2], [1, 3], [1, 4]], "", &[&first, &second, &third, &fourth]).route(1, PREFIX)
    };
    assert_eq!(
        ["", "bgp deterministic-med", "bgp always-compare-med"].map(route),
        ["unsettled", "Ebgp 0 via 3", "Ebgp 0 via 3"]
    );
}

#[test]
fn an_attribute_map_does_not_withhold_an_aggregate() {
    let lines = "aggregate-address 4.0.0.0 255.0.0.0 attribute-map MISSING";
    assert_eq!(ebgp_square([1, 2, 3, 4], ["", lines, "", ""]).route(1, "4.0.0.0/8"), "Ebgp 0 via 2");
}

#[test]
fn a_router_that_always_originates_a_default_takes_no_other() {
    let other = "router ospf 1;default-information originate|ip route 0.0.0.0 0.0.0.0 Null0";
    check(
        LINE,
        OSPF,
        &[
            (&["router ospf 1;default-information originate", other], "0.0.0.0/0", "OspfExternal2 1 via 2"),
            (&["router ospf 1;default-information originate always metric-type 1", other], "0.0.0.0/0", ""),
        ],
    );
}
