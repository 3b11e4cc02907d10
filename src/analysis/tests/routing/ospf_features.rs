//! OSPF's drained routers, not-so-stubby areas, virtual links and kinds of network.

use crate::check;
use crate::lab::{LINE, SQUARE, lab};

const OSPF: &str = "router ospf 1;network 0.0.0.0 255.255.255.255 area 0";
const CHAIN: &[[usize; 2]] = &[[1, 2], [2, 3], [3, 4]];
const EXTERNAL: &str = "redistribute static subnets|ip route 9.0.0.0 255.0.0.0 Null0";
const NINE: &str = "9.0.0.0/8";

/// A process with these areas for the router's loopback and links, which go by the third octet of their subnets.
fn areas(router: u8, loopback: u8, links: &[(u8, u8)], lines: &str) -> String {
    let networks: String =
        links.iter().map(|(link, area)| format!(";network 10.0.{link}.0 0.0.0.255 area {area}")).collect();
    format!("router ospf 1;network {router}.0.0.0 0.255.255.255 area {loopback}{networks};{lines}")
}

#[test]
fn traffic_avoids_a_router_with_the_highest_metric_but_still_reaches_it() {
    let drain = |options| format!("router ospf 1;max-metric router-lsa {options}");
    let external = format!("{};{EXTERNAL}", drain("external-lsa"));
    check(
        SQUARE,
        OSPF,
        &[
            (&["", &drain("")], "4.4.4.4/32", "OspfIntra 3 via 3"),
            (&["", &drain("")], "2.2.2.2/32", "OspfIntra 2 via 2"),
            (&["", &drain("")], "10.0.24.0/24", "OspfIntra 3 via 3"),
            (&["", &drain("include-stub")], "2.2.2.2/32", "OspfIntra 65536 via 2"),
            (&["", &drain("on-startup 300")], "4.4.4.4/32", "OspfIntra 3 via 2 3"),
            (&["", &format!("{};no max-metric router-lsa", drain(""))], "4.4.4.4/32", "OspfIntra 3 via 2 3"),
            (&["", &external], NINE, "OspfExternal2 16711680 via 2"),
        ],
    );
    let lab = lab(SQUARE, OSPF, &["", &drain("")]);
    assert_eq!(lab.route_without(&[[1, 3]], 1, "4.4.4.4/32"), "OspfIntra 65537 via 2");
}

#[test]
fn a_not_so_stubby_area_lets_its_own_external_routes_out_and_no_others_in() {
    let network = |border: &str, far: &str, near: &str| {
        let own = [
            areas(1, 0, &[(12, 0)], near),
            areas(2, 0, &[(12, 0), (23, 1)], &format!("area 1 nssa;{border}")),
            areas(3, 1, &[(23, 1)], &format!("area 1 nssa;{far}")),
        ];
        lab(LINE, "", &own.each_ref().map(String::as_str))
    };
    let outward = network("", EXTERNAL, "");
    assert_eq!([1, 2].map(|router| outward.route(router, NINE)), ["OspfExternal2 20 via 2", "OspfNssa2 20 via 3"]);
    let costed = EXTERNAL.replace("subnets", "subnets metric-type 1");
    // The forwarding address is R3's loopback.
    assert_eq!(network("", &costed, "").route(1, NINE), "OspfExternal1 23 via 2");
    assert_eq!(
        network("area 1 nssa translate type7 suppress-fa", &costed, "").route(1, NINE),
        "OspfExternal1 21 via 2"
    );
    assert_eq!(network("area 1 range 3.0.0.0 255.0.0.0 not-advertise", EXTERNAL, "").route(1, NINE), "");
    assert_eq!(network("summary-address 9.0.0.0 255.0.0.0 not-advertise", EXTERNAL, "").route(1, NINE), "");
    let summarised = network("summary-address 8.0.0.0 254.0.0.0", EXTERNAL, "");
    assert_eq!([NINE, "8.0.0.0/7"].map(|prefix| summarised.route(1, prefix)), ["", "OspfExternal2 20 via 2"]);

    let inward =
        |border| [NINE, "1.1.1.1/32", "0.0.0.0/0"].map(|prefix| network(border, "", EXTERNAL).route(3, prefix));
    assert_eq!(inward(""), ["", "OspfInter 3 via 2", ""]);
    assert_eq!(inward("area 1 nssa no-summary"), ["", "", "OspfInter 2 via 2"]);
    assert_eq!(inward("area 1 nssa default-information-originate"), ["", "OspfInter 3 via 2", "OspfNssa2 1 via 2"]);
    assert_eq!(network(EXTERNAL, "", "").route(3, NINE), "OspfNssa2 20 via 2");
    assert_eq!(network(&format!("area 1 nssa no-redistribution;{EXTERNAL}"), "", "").route(3, NINE), "");
    assert_eq!(network("no area 1 nssa", "", "").route(1, "3.3.3.3/32"), "");
}

#[test]
fn the_border_router_with_the_highest_id_translates() {
    let network = |second: &str| {
        let suppressing = "area 1 nssa translate type7 suppress-fa";
        let own = [
            areas(1, 0, &[(12, 0), (13, 0)], ""),
            areas(2, 0, &[(12, 0), (24, 1)], &format!("{suppressing};{second}")),
            areas(3, 0, &[(13, 0), (34, 1)], suppressing),
            areas(4, 1, &[(24, 1), (34, 1)], &format!("area 1 nssa;{EXTERNAL}")),
        ];
        lab(SQUARE, "", &own.each_ref().map(String::as_str))
    };
    assert_eq!(network("").route(1, NINE), "OspfExternal2 20 via 3");
    assert_eq!(network("").route_without(&[[3, 4]], 1, NINE), "OspfExternal2 20 via 2");
    assert_eq!(network("area 1 nssa translate type7 always").route(1, NINE), "OspfExternal2 20 via 2");
}

#[test]
fn a_virtual_link_joins_an_area_to_the_backbone() {
    let network = |near: &str, far: &str| {
        let own = [
            areas(1, 0, &[(12, 0)], ""),
            areas(2, 0, &[(12, 0), (23, 1)], near),
            areas(3, 1, &[(23, 1), (34, 2)], far),
            areas(4, 2, &[(34, 2)], EXTERNAL),
        ];
        lab(CHAIN, "", &own.each_ref().map(String::as_str))
    };
    let (near, far) = ("area 1 virtual-link 3.3.3.3", "area 1 virtual-link 2.2.2.2");
    let joined = network(near, far);
    assert_eq!(joined.route(1, "4.4.4.4/32"), "OspfInter 4 via 2");
    assert_eq!(joined.route(1, NINE), "OspfExternal2 20 via 2");
    assert_eq!(joined.route(3, "1.1.1.1/32"), "OspfIntra 3 via 2");
    assert_eq!(joined.route(4, "1.1.1.1/32"), "OspfInter 4 via 3");
    assert_eq!(joined.gap(1, true), "");
    let keyed = |line, key| format!("{line} authentication message-digest message-digest-key 1 md5 {key}");
    assert_eq!(network(&keyed(near, "a"), &keyed(far, "a")).route(1, "4.4.4.4/32"), "OspfInter 4 via 2");
    for far in ["", "area 1 virtual-link 9.9.9.9", &format!("{far} hello-interval 5"), &keyed(far, "a")] {
        assert_eq!(network(near, far).route(1, "4.4.4.4/32"), "", "{far}");
    }
}

#[test]
fn kinds_of_network_must_suit_each_other() {
    let kind = |port: u8, kind: &str| format!("int g0/{port};ip ospf network {kind}");
    let listing = |near, cost| format!("{}|router ospf 1;neighbor 10.0.12.2 {cost}", kind(2, near));
    let (multipoint, quiet) = ("point-to-multipoint", "point-to-multipoint non-broadcast");
    let (far, up) = ("2.2.2.2/32", "OspfIntra 2 via 2");
    check(
        LINE,
        OSPF,
        &[
            (&[&kind(2, multipoint), &kind(1, multipoint)], far, up),
            (&[&kind(2, multipoint), &kind(1, multipoint)], "10.0.12.2/32", "OspfIntra 1 via 2"),
            (&[&kind(2, multipoint), &kind(1, "point-to-point")], far, ""),
            (&[&kind(2, multipoint), &kind(1, "point-to-point;ip ospf hello-interval 30")], far, up),
            (&[&kind(2, multipoint), &kind(1, "broadcast;ip ospf hello-interval 30")], far, ""),
            (&[&kind(2, "non-broadcast"), &kind(1, "non-broadcast")], far, ""),
            (&[&listing("non-broadcast", ""), &kind(1, "non-broadcast")], far, up),
            (&[&listing(quiet, "cost 7"), &kind(1, quiet)], far, "OspfIntra 8 via 2"),
        ],
    );
}

#[test]
fn unnumbered_interfaces_need_a_known_link() {
    let unnumbered = |port: &str| format!("int {port};ip unnumbered lo0;ip ospf network point-to-point");
    let loose = lab(&[[1, 2]], OSPF, &[&unnumbered("g0/2"), &unnumbered("g0/1")]);
    assert_eq!(loose.gap(1, false), "interface GigabitEthernet0/2");

    let end = |own: u8, far: u8| {
        let tunnel = format!("{};tunnel source 10.0.12.{own};tunnel destination 10.0.12.{far}", unnumbered("Tunnel0"));
        format!("{tunnel}|router ospf 1;network {own}.0.0.0 0.255.255.255 area 0")
    };
    let tunnelled = lab(&[[1, 2]], "", &[&end(1, 2), &end(2, 1)]);
    assert_eq!((tunnelled.route(1, "2.2.2.2/32").as_str(), tunnelled.gap(1, true)), ("OspfIntra 1001 via 2", ""));
}
