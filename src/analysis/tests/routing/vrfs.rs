//! VRFs with their own protocols, and leaks between the tables of one router.

use crate::lab::{LINE, Lab, TRIANGLE, lab};
use crate::{OSPF, RIP, check};

/// Puts R2's link to R1 and a loopback in the VRF `red`.
const RED: &str = "vrf definition red;rd 2:1;address-family ipv4|int g0/1;vrf forwarding red\
    ;ip address 10.0.12.2 255.255.255.0|int lo1;vrf forwarding red;ip address 9.9.9.9 255.255.255.255";
/// Puts R2's link to R3 in the VRF `blue`.
const BLUE: &str =
    "vrf definition blue;rd 2:2;address-family ipv4|int g0/3;vrf forwarding blue;ip address 10.0.23.2 255.255.255.0";
const NEAR: &str = "router bgp 1;neighbor 10.0.12.2 remote-as 2;network 1.1.1.1 mask 255.255.255.255";
const FAR: &str = "router bgp 3;neighbor 10.0.23.2 remote-as 2;network 3.3.3.3 mask 255.255.255.255\
    ;network 10.0.23.0 mask 255.255.255.0";
const MAPS: &str = "ip prefix-list FAR permit 3.3.3.3/32|route-map FAR;match ip address prefix-list FAR\
    |route-map SET;match ip address prefix-list FAR;set extcommunity rt 2:9\
    |route-map ADD;match ip address prefix-list FAR;set extcommunity rt 2:9 additive";

#[test]
fn a_global_table_hears_the_vrf_that_it_faces_and_no_other_table() {
    let with = |lines: &str| format!("{RED}|{lines}");
    let ospf = with(
        "router ospf 2 vrf red;network 0.0.0.0 255.255.255.255 area 0|router ospf 1;network 2.2.2.2 0.0.0.0 area 0",
    );
    let rip = with("router rip;version 2;no auto-summary;network 2.0.0.0;address-family ipv4 vrf red; network 0.0.0.0");
    let bgp = with(
        "router bgp 2;redistribute connected;address-family ipv4 vrf red; neighbor 10.0.12.1 remote-as 1; redistribute connected",
    );
    check(
        LINE,
        "",
        &[
            (&[OSPF, &ospf], "9.9.9.9/32", "OspfIntra 2 via 2"),
            (&[OSPF, &ospf], "2.2.2.2/32", ""),
            (&[OSPF, &with("int g0/1;ip ospf 2 area 0|int lo1;ip ospf 2 area 0")], "9.9.9.9/32", "OspfIntra 2 via 2"),
            (&[OSPF, &with(OSPF)], "9.9.9.9/32", ""),
            (&[RIP, &rip], "9.9.9.9/32", "Rip 1 via 2"),
            (&[RIP, &rip], "2.2.2.2/32", ""),
            (&[NEAR, &bgp], "9.9.9.9/32", "Ebgp 0 via 2"),
            (&[NEAR, &bgp], "2.2.2.2/32", ""),
            (&[NEAR, &with("router bgp 2;neighbor 10.0.12.1 remote-as 1;redistribute connected")], "2.2.2.2/32", ""),
        ],
    );
}

/// R2 has R1 in `red` and R3 in `blue`, each as a BGP neighbour.
fn hub(red: &str, blue: &str, more: &str) -> Lab {
    let middle = format!(
        "{RED}|{BLUE}|vrf definition red;address-family ipv4; {red}|vrf definition blue;address-family ipv4; {blue}\
        |router bgp 2;address-family ipv4 vrf red; neighbor 10.0.12.1 remote-as 1\
        ;address-family ipv4 vrf blue; neighbor 10.0.23.3 remote-as 3|{more}"
    );
    lab(LINE, MAPS, &[NEAR, &middle, FAR])
}

#[test]
fn route_targets_and_maps_decide_what_is_leaked() {
    let (both, none, only_host, only_link) = ([true; 2], [false; 2], [true, false], [false, true]);
    for (red, blue, expected) in [
        ("route-target import 2:2", "route-target export 2:2", both),
        ("route-target 2:2", "route-target both 2:2", both),
        ("route-target import 2:3", "route-target export 2:2", none),
        ("route-target export 2:2", "route-target import 2:2", none),
        ("route-target import 2:2", "route-target both 2:2; no route-target export 2:2", none),
        ("route-target import 2:2; import map FAR", "route-target export 2:2", only_host),
        ("route-target import 2:2", "route-target export 2:2; export map FAR", both),
        ("route-target import 2:2", "route-target export 2:2; export map SET", only_link),
        ("route-target import 2:2", "route-target export 2:2; export map ADD", both),
        ("route-target import 2:9", "route-target export 2:2; export map SET", only_host),
        ("route-target import 2:9", "export map ADD", only_host),
    ] {
        let lab = hub(red, blue, "");
        let found = ["3.3.3.3/32", "10.0.23.0/24"].map(|prefix| lab.route(1, prefix) == "Ebgp 0 via 2");
        assert_eq!((found, lab.gap(1, true)), (expected, ""), "{red} / {blue}");
    }
}

#[test]
fn an_imported_path_leads_into_its_own_table_and_is_not_leaked_again() {
    let green = "vrf definition green;rd 2:3;address-family ipv4; route-target import 2:1";
    let lab = hub("route-target import 2:2; route-target export 2:1", "route-target export 2:2", green);
    assert_eq!(lab.route_in("red", &[], 2, "3.3.3.3/32"), "Ebgp 0 via 3");
    assert_eq!(lab.route_in("red", &[[2, 3]], 2, "3.3.3.3/32"), "");
    assert_eq!(lab.route_in("green", &[], 2, "1.1.1.1/32"), "Ebgp 0 via 1");
    assert_eq!(lab.route_in("green", &[], 2, "3.3.3.3/32"), "");
}

#[test]
fn maps_leak_between_a_vrf_and_the_global_table() {
    let own = "ip prefix-list OWN permit 2.2.2.2/32|route-map OWN;match ip address prefix-list OWN";
    let lab = hub(
        "import ipv4 unicast map OWN",
        "export ipv4 unicast map FAR",
        &format!("{own}|router bgp 2;redistribute connected"),
    );
    assert_eq!([lab.route(1, "2.2.2.2/32"), lab.route(2, "3.3.3.3/32")], ["Ebgp 0 via 2", "Ebgp 0 via 3"]);
    assert_eq!([lab.route(1, "3.3.3.3/32"), lab.route(2, "10.0.23.0/24")], ["", ""]);
    assert_eq!(hub("import ipv4 unicast 1 map FAR", "", "").gap(1, false), "import ipv4 unicast 1 map FAR");
}

#[test]
fn a_static_route_of_a_vrf_follows_the_global_route_to_its_next_hop() {
    let routes = "vrf definition red;address-family ipv4|ip route vrf red 0.0.0.0 0.0.0.0 3.3.3.3 global\
        |ip route vrf red 3.3.3.3 255.255.255.255 3.3.3.3 global|ip route vrf red 10.0.12.0 255.255.255.0 10.0.12.2 global\
        |ip route vrf red 8.0.0.0 255.0.0.0 3.3.3.3";
    let lab = lab(TRIANGLE, OSPF, &[routes]);
    let found = |down, prefix| lab.route_in("red", down, 1, prefix);
    for prefix in ["0.0.0.0/0", "3.3.3.3/32"] {
        assert_eq!([found(&[], prefix), found(&[[1, 3]], prefix)], ["Static 0 via 3", "Static 0 via 2"], "{prefix}");
    }
    assert_eq!([found(&[], "10.0.12.0/24"), found(&[[1, 2]], "10.0.12.0/24")], ["Static 0 via 2", ""]);
    assert_eq!(found(&[], "8.0.0.0/8"), "Static 0 via 3");
}

#[test]
fn doubt_stays_in_its_table_unless_a_leak_carries_it() {
    let is_in_doubt = |lab: &Lab| {
        let plane = &lab.network.plane;
        [None, Some("red"), Some("blue")]
            .map(|vrf| plane.unknown_routes(plane.router(1, vrf).unwrap(), false).is_some())
    };
    let outside = "router bgp 2;address-family ipv4 vrf blue; neighbor 10.0.23.9 remote-as 9";
    let vpn = "router bgp 2;neighbor 5.5.5.5 remote-as 2;no neighbor 5.5.5.5 activate;address-family vpnv4; neighbor 5.5.5.5 activate";
    let (import, export) = ("route-target import 2:2", "route-target export 2:2");
    assert_eq!(is_in_doubt(&hub("", "", "router isis")), [true, false, false]);
    assert_eq!(
        is_in_doubt(&hub("", "", "router isis|ip route vrf red 8.0.0.0 255.0.0.0 7.7.7.7 global")),
        [true, true, false]
    );
    assert_eq!(is_in_doubt(&hub("", "", outside)), [false, false, true]);
    assert_eq!(is_in_doubt(&hub(import, export, outside)), [false, true, true]);
    assert_eq!(is_in_doubt(&hub(import, "", vpn)), [false, true, false]);
    assert_eq!(is_in_doubt(&hub("route-replicate from vrf blue unicast all", "", "")), [false, true, false]);
}

#[test]
fn an_address_of_an_unrelated_vrf_is_no_neighbour() {
    let twin = "vrf definition red;address-family ipv4|int lo1;vrf forwarding red;ip address 10.0.12.9 255.255.255.255";
    let line = "neighbor 10.0.12.9 remote-as 9";
    assert_eq!(lab(LINE, "", &[&format!("router bgp 1;{line}"), "", twin]).gap(1, false), line);
}

#[test]
fn ospf_carries_leaked_routes_unless_the_rules_of_a_vpn_bear_on_them() {
    let middle = |area: u32, lines: &str| {
        format!(
            "{RED}|{BLUE}|vrf def red;route-target import 2:2|vrf def blue;route-target export 2:2\
            |router ospf 3 vrf blue;network 10.0.23.2 0.0.0.0 area 0\
            |router ospf 2 vrf red;network 10.0.12.2 0.0.0.0 area {area};redistribute bgp 2 subnets;{lines}\
            |router bgp 2;address-family ipv4 vrf blue; redistribute ospf 3"
        )
    };
    let in_area_1 = "router ospf 1;network 10.0.12.1 0.0.0.0 area 1";
    let border = format!("{in_area_1};network 1.1.1.1 0.0.0.0 area 0");
    let (prefix, leaked) = ("3.3.3.3/32", "OspfExternal2 2 via 2");
    check(
        LINE,
        "",
        &[
            (&[OSPF, &middle(0, ""), OSPF], prefix, leaked),
            (&[in_area_1, &middle(1, ""), OSPF], prefix, leaked),
            (&[&border, &middle(1, ""), OSPF], prefix, &format!("{leaked}router ospf 2 vrf red")),
            (&[&border, &middle(1, "capability vrf-lite"), OSPF], prefix, "OspfExternal2 1 via 2"),
        ],
    );
    let edge = "vrf def v;address-family ipv4|int g0/2;vrf forwarding v;ip address 10.0.12.1 255.255.255.0\
        |router ospf 1 vrf v;network 10.0.12.1 0.0.0.0 area 0";
    let plane = lab(LINE, "", &[edge, &middle(0, ""), OSPF]).network.plane;
    assert!(plane.unknown_routes(plane.router(0, Some("v")).unwrap(), false).is_some());
}

#[test]
fn route_targets_go_only_to_a_neighbour_that_is_sent_extended_communities() {
    let near = format!(
        "{NEAR};neighbor 10.0.12.2 route-map M in|ip extcommunity-list standard L permit rt 2:1|route-map M;match extcommunity L"
    );
    let middle = |sent| {
        format!(
            "{RED}|vrf definition red;address-family ipv4; route-target export 2:1|router bgp 2;address-family ipv4 vrf red\
            ; redistribute connected; neighbor 10.0.12.1 remote-as 1; neighbor 10.0.12.1 send-community {sent}"
        )
    };
    let (prefix, heard) = ("9.9.9.9/32", "Ebgp 0 via 2");
    check(
        LINE,
        "",
        &[
            (&[&near, &middle("")], prefix, ""),
            (&[&near, &middle("extended")], prefix, heard),
            (&[&near, &middle("both")], prefix, heard),
            (&[&near, &middle("both; no neighbor 10.0.12.1 send-community extended")], prefix, ""),
        ],
    );
}
