//! Routes that a network of IOS routers computes, with the values of Cisco's documentation.

#![allow(clippy::unwrap_used, reason = "only tests use this")]

mod bgp;
#[allow(dead_code, reason = "these tests use a part of it")]
#[path = "../../../../translators/ios/tests/translate/common.rs"]
mod common;
mod delivery;
mod eigrp;
mod lab;
mod neighbours;
mod ospf_features;
mod outside;
mod quirks;
mod tunnels;
mod vrfs;

use lab::{LINE, Lab, SQUARE, TRIANGLE, lab};

const OSPF: &str = "router ospf 1;network 0.0.0.0 255.255.255.255 area 0";
const RIP: &str = "router rip;version 2;no auto-summary;network 0.0.0.0";
const STATIC: &str = "ip route 172.16.1.0 255.255.255.0 Null0|ip route 192.168.1.0 255.255.255.0 Null0";

/// R1's route to a prefix, for each way of configuring the routers.
#[track_caller]
fn check(links: &[[usize; 2]], shared: &str, cases: &[(&[&str], &str, &str)]) {
    let found = cases.iter().map(|&(own, prefix, expected)| {
        let lab = lab(links, shared, own);
        (own, prefix, format!("{}{}", lab.route(1, prefix), lab.gap(1, false)), expected)
    });
    let wrong: Vec<_> = found.filter(|case| case.2 != case.3).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_floating_static_takes_over() {
    let lab = lab(TRIANGLE, "", &["ip route 9.0.0.0 255.0.0.0 10.0.12.2|ip route 9.0.0.0 255.0.0.0 10.0.13.3 200"]);
    assert_eq!(lab.route(1, "9.0.0.0/8"), "Static 0 via 2");
    assert_eq!(lab.route_without(&[[1, 2]], 1, "9.0.0.0/8"), "Static 0 via 3");
    let pipeline = lab.network.lower(0, lab.situation(&[[1, 2]], 1)).unwrap().pipeline.clone();
    let packet = common::tcp("9.1.1.1", 80).with(samefate_hsa::Field::ETH_DST, pipeline.interfaces()[1].mac.into());
    let fates = samefate_hsa::trace(&pipeline, samefate_hsa::PortId::listed(1), &packet, Default::default()).unwrap();
    assert_eq!(pipeline.port_name(fates[0].outputs[0].port), "GigabitEthernet0/3");
}

#[test]
fn a_route_that_tracks_an_interface_follows_its_link() {
    let routes = "track 1 interface g0/3 line-protocol|ip route 9.0.0.0 255.0.0.0 10.0.12.2 track 1";
    let lab = lab(TRIANGLE, "", &[routes]);
    assert_eq!((lab.route(1, "9.0.0.0/8").as_str(), lab.gap(1, true)), ("Static 0 via 2", ""));
    assert_eq!(lab.route_without(&[[1, 3]], 1, "9.0.0.0/8"), "");
}

#[test]
fn stand_in_macs_differ_between_routers_but_not_between_sides() {
    let mac = |lab: &Lab, device| lab.network.topology().interface(device, 1).mac;
    let [before, after] = ["", OSPF].map(|lines| lab(LINE, lines, &[]));
    assert_ne!(mac(&before, 0), mac(&before, 2));
    assert_eq!(mac(&before, 0), mac(&after, 0));
}

#[test]
fn ospf_takes_the_cheapest_paths_between_neighbours_that_agree() {
    let (far, both, by_3) = ("4.4.4.4/32", "OspfIntra 3 via 2 3", "OspfIntra 3 via 3");
    let md5 = |key| {
        format!(
            "router ospf 1;area 0 authentication message-digest|int range g0/1 - 4;ip ospf message-digest-key 1 md5 {key}"
        )
    };
    let (plain, hidden, other) = (md5("cisco"), md5("7 0822455D0A16"), md5("other"));
    check(
        SQUARE,
        OSPF,
        &[
            (&[], far, both),
            (&["int g0/2;ip ospf cost 5"], far, by_3),
            (&["int g0/2;ip ospf cost 5;no ip ospf cost"], far, both),
            (&["int g0/2;bandwidth 10000"], "2.2.2.2/32", "OspfIntra 4 via 3"),
            (&["no router ospf 1|router ospf 1;network 10.0.13.0 255.255.255.0 area 0"], far, by_3),
            (&["no router ospf 1|router ospf 1;network 10.0.13.1 255.255.255.255 area 0"], far, both),
            (&["no router ospf 1|router ospf 1;network 0.0.0.0 0.0.0.0 area 0"], far, both),
            (&["int g0/2;speed 10"], far, by_3),
            (&["router ospf 1;auto-cost reference-bandwidth 10000"], far, "OspfIntra 12 via 2 3"),
            (&["router ospf 1;passive-interface default;no passive-int Gi0/3"], far, by_3),
            (&["int g0/2;ip ospf hello-interval 5"], far, by_3),
            (&["int g0/2;ip mtu 1400"], far, by_3),
            (&["int g0/2;ip mtu 1400;ip ospf mtu-ignore"], far, both),
            (&["int g0/2;ip mtu 1400", "int g0/1;ip ospf mtu-ignore"], far, by_3),
            (&["int g0/2;ip access-group 100 in|access-list 100 permit tcp any any"], far, by_3),
            (&["router ospf 1;network 10.0.12.1 0.0.0.0 area 7"], far, by_3),
            (&["no router ospf 1|int g0/3;ip ospf 2 area 0"], far, by_3),
            (&[&plain, &other, &hidden], "3.3.3.3/32", "OspfIntra 2 via 3"),
            (&[&plain, &other, &hidden], "2.2.2.2/32", ""),
            (&["", "int lo1;ip address 9.9.9.9 255.255.255.0"], "9.9.9.9/32", "OspfIntra 2 via 2"),
            (
                &["", "int lo1;ip address 9.9.9.9 255.255.255.0;ip ospf network point-to-point"],
                "9.9.9.0/24",
                "OspfIntra 2 via 2",
            ),
            (&["access-list 1 deny 4.4.4.4|access-list 1 permit any|router ospf 1;distribute-list 1 in"], far, ""),
            (&["ip route 4.4.4.4 255.255.255.255 Null0 100|router ospf 1;distance 90"], far, both),
        ],
    );
}

#[test]
fn ospf_carries_external_routes() {
    let (subnet, whole, default) = ("172.16.1.0/24", "192.168.1.0/24", "0.0.0.0/0");
    let r3 = |lines| format!("{STATIC}|router ospf 1;{lines}");
    let tagged = "redistribute static subnets route-map M|route-map M;match ip address prefix-list P;set metric 7|\
                  ip prefix-list P permit 172.16.0.0/12 le 24";
    check(
        LINE,
        OSPF,
        &[
            (&["", "", &r3("redistribute static")], subnet, ""),
            (&["", "", &r3("redistribute static")], whole, "OspfExternal2 20 via 2"),
            (&["", "", &r3("redistribute static|ip cef|version 17.3")], subnet, "OspfExternal2 20 via 2"),
            (&["", "", &r3("red static subnets;red static metric-type 1 metric 5")], subnet, "OspfExternal1 7 via 2"),
            (&["", "", &r3("redistribute static subnets;default-metric 9")], subnet, "OspfExternal2 9 via 2"),
            (&["", "", &r3("redistribute static subnets route-map MISSING")], subnet, ""),
            (&["", "", &r3(tagged)], subnet, "OspfExternal2 7 via 2"),
            (&["", "", &r3(tagged)], whole, ""),
            (
                &["", "", &r3("redistribute static subnets;summary-address 172.16.0.0 255.255.0.0")],
                "172.16.0.0/16",
                "OspfExternal2 20 via 2",
            ),
            (&["", "", &r3("default-information originate")], default, ""),
            (&["", "", &r3("default-information originate always")], default, "OspfExternal2 1 via 2"),
        ],
    );
}

#[test]
fn ospf_routes_cross_areas_as_their_settings_allow() {
    let shared = format!("{OSPF};network 10.0.12.0 0.0.0.255 area 1;network 1.1.1.1 0.0.0.0 area 1");
    let (stub, totally) = ("router ospf 1;area 1 stub", "router ospf 1;area 1 stub no-summary;area 1 default-cost 5");
    let external = format!("{STATIC}|router ospf 1;redistribute static");
    let filtered = "router ospf 1;area 1 filter-list prefix P in|ip prefix-list P permit 2.2.2.2/32";
    check(
        LINE,
        &shared,
        &[
            (&[], "3.3.3.3/32", "OspfInter 3 via 2"),
            (&["", "", &external], "192.168.1.0/24", "OspfExternal2 20 via 2"),
            (&[stub, stub, &external], "192.168.1.0/24", ""),
            (&[stub, stub], "0.0.0.0/0", "OspfInter 2 via 2"),
            (&[stub, totally], "0.0.0.0/0", "OspfInter 6 via 2"),
            (&[stub, totally], "3.3.3.3/32", ""),
            (&[stub], "3.3.3.3/32", ""),
            (&["", "router ospf 1;area 0 range 2.0.0.0 254.0.0.0"], "2.0.0.0/7", "OspfInter 2 via 2"),
            (&["", "router ospf 1;distribute-list 1 in"], "9.0.0.0/8", "distribute-list 1 in"),
            (&["", filtered], "3.3.3.3/32", ""),
            (&["", filtered], "2.2.2.2/32", "OspfInter 2 via 2"),
        ],
    );
}

#[test]
fn rip_counts_hops_and_obeys_its_settings() {
    let far = "4.4.4.4/32";
    let statics = format!("{STATIC}|router rip;no network 0.0.0.0;network 10.0.0.0;");
    check(
        SQUARE,
        RIP,
        &[
            (&[], far, "Rip 2 via 2 3"),
            (&["router rip;offset-list 0 in 3 Gi0/2"], far, "Rip 2 via 3"),
            (&["", "", "", "router rip;offset-list 0 out 14"], far, ""),
            (&["", "router rip;passive-interface Gi0/1"], far, "Rip 2 via 3"),
            (&["access-list 1 deny any|router rip;distribute-list 1 in Gi0/3"], far, "Rip 2 via 2"),
            (&["", "", "", "router rip;auto-summary"], far, ""),
            (&["", "", "", "router rip;auto-summary"], "4.0.0.0/8", "Rip 2 via 2 3"),
            (&["", "int g0/1;ip summary-address rip 4.4.0.0 255.255.0.0"], "4.4.0.0/16", "Rip 2 via 2"),
            (&["", "router rip;default-information originate"], "0.0.0.0/0", "Rip 1 via 2"),
            (&["", &format!("{statics}redistribute static metric 5")], "172.16.1.0/24", "Rip 5 via 2"),
            (&["", &format!("{statics}network 172.16.0.0")], "172.16.1.0/24", "Rip 1 via 2"),
            (&["", &format!("{statics}network 172.16.0.0")], "192.168.1.0/24", ""),
        ],
    );
}

/// R4 announces its loopback to R1 through R2 and R3. Each is a system of its own, unless `asn` makes two the same.
fn ebgp_square(asn: [u32; 4], own: [&str; 4]) -> Lab {
    let config = |id: usize| {
        let neighbours = SQUARE.iter().filter(|link| link.contains(&id));
        let lines: String = neighbours
            .map(|[a, b]| format!(";neighbor 10.0.{a}{b}.{0} remote-as {1}", a + b - id, asn[a + b - id - 1]))
            .collect();
        format!("router bgp {}{lines};network {id}.{id}.{id}.{id} mask 255.255.255.255;{}", asn[id - 1], own[id - 1])
    };
    lab(SQUARE, "", &[1, 2, 3, 4].map(config).each_ref().map(String::as_str))
}

#[test]
fn bgp_decides_in_order() {
    let from_3 = |terms| format!("neighbor 10.0.13.3 route-map M in|route-map M permit 10;{terms}");
    let to_1 = |terms| format!("neighbor 10.0.12.1 route-map M out|route-map M permit 10;{terms}");
    let marked = format!("neighbor 10.0.12.1 send-community;{}", to_1("set community 2:7"));
    let by_community = "neighbor 10.0.12.2 route-map M in|route-map M deny 10;match community C|route-map M permit 20|\
                        ip community-list expanded C permit _2:";
    let (apart, twins) = ([1, 2, 3, 4], [1, 2, 2, 4]);
    for (asn, own, expected) in [
        (apart, ["", "", "", ""], "Ebgp 0 via 2"),
        (apart, ["", "bgp router-id 9.9.9.9", "", ""], "Ebgp 0 via 3"),
        (apart, ["neighbor 10.0.13.3 weight 1", "", "", ""], "Ebgp 0 via 3"),
        (apart, [&from_3("set local-preference 101"), "", "", ""], "Ebgp 0 via 3"),
        (apart, ["", &to_1("set as-path prepend 2"), "", ""], "Ebgp 0 via 3"),
        (apart, ["", &to_1("set origin incomplete"), "", ""], "Ebgp 0 via 3"),
        (apart, ["", &to_1("set metric 5"), "", ""], "Ebgp 5 via 2"),
        (twins, ["", &to_1("set metric 5"), "", ""], "Ebgp 0 via 3"),
        (apart, ["bgp always-compare-med", &to_1("set metric 5"), "", ""], "Ebgp 0 via 3"),
        (apart, ["maximum-paths 2", "", "", ""], "Ebgp 0 via 2"),
        (twins, ["maximum-paths 2", "", "", ""], "Ebgp 0 via 2 3"),
        (apart, ["maximum-paths 2;bgp bestpath as-path multipath-relax", "", "", ""], "Ebgp 0 via 2 3"),
        (apart, ["neighbor 10.0.12.2 shutdown", "", "", ""], "Ebgp 0 via 3"),
        (apart, ["neighbor 10.0.12.2 password x", "", "", ""], "Ebgp 0 via 3"),
        (apart, ["address-family ipv4;no neighbor 10.0.12.2 activate", "", "", ""], "Ebgp 0 via 3"),
        (apart, ["address-family ipv6;no neighbor 10.0.12.2 activate", "", "", ""], "Ebgp 0 via 2"),
        (apart, ["address-family ipv6;exit-address-family;neighbor 10.0.12.2 shut", "", "", ""], "Ebgp 0 via 3"),
        (apart, ["neighbor 10.0.12.2 route-map MISSING in", "", "", ""], "Ebgp 0 via 3"),
        (apart, ["neighbor 10.0.12.2 prefix-list MISSING in", "", "", ""], "Ebgp 0 via 2"),
        (
            apart,
            ["neighbor 10.0.12.2 filter-list 1 in|ip as-path access-list 1 permit _3_", "", "", ""],
            "Ebgp 0 via 3",
        ),
        (
            apart,
            ["neighbor 10.0.12.2 filter-list 1 in|ip as-path access-list 1 permit ^2_4$", "", "", ""],
            "Ebgp 0 via 2",
        ),
        (
            apart,
            ["neighbor 10.0.12.2 distribute-list 100 in|access-list 100 permit ip any host 255.0.0.0", "", "", ""],
            "Ebgp 0 via 3",
        ),
        (
            apart,
            ["neighbor G peer-group;neighbor G weight 5;neighbor 10.0.13.3 peer-group G", "", "", ""],
            "Ebgp 0 via 3",
        ),
        (apart, [by_community, &marked, "", ""], "Ebgp 0 via 3"),
        (apart, [by_community, &to_1("set community 2:7"), "", ""], "Ebgp 0 via 2"),
        (apart, ["", "aggregate-address 4.0.0.0 255.0.0.0 summary-only", "", ""], "Ebgp 0 via 3"),
        ([1, 2, 3, 1], ["", "", "", ""], ""),
        ([1, 2, 3, 1], ["neighbor 10.0.13.3 allowas-in", "", "", ""], "Ebgp 0 via 3"),
    ] {
        let lab = ebgp_square(asn, own);
        assert_eq!((lab.route(1, "4.4.4.4/32").as_str(), lab.gap(1, false)), (expected, ""), "{own:?}");
    }
    let lab = ebgp_square(apart, ["", "aggregate-address 4.0.0.0 255.0.0.0", "", ""]);
    assert_eq!([1, 2].map(|router| lab.route(router, "4.0.0.0/8")), ["Ebgp 0 via 2", "Aggregate 0 via null"]);
    assert_eq!(lab.route_without(&[[2, 4]], 1, "4.4.4.4/32"), "Ebgp 0 via 3");
}

#[test]
fn ibgp_needs_a_reflector_and_loopback_sessions() {
    let peer =
        |id| format!(";neighbor {id}.{id}.{id}.{id} remote-as 1;neighbor {id}.{id}.{id}.{id} update-source Loopback0");
    let spoke = format!("router bgp 1{}", peer(2));
    let origin = format!("{STATIC}|{spoke};redistribute static");
    let hub = format!("router bgp 1{}{}", peer(1), peer(3));
    let reflector = format!("{hub};neighbor 1.1.1.1 route-reflector-client");
    let into_ospf = format!("{hub}|router ospf 1;redistribute bgp 1 subnets");
    let internal_too = format!("{into_ospf}|router bgp 1;bgp redistribute-internal;distance bgp 20 100 200");
    let inactive = format!("router bgp 1;no bgp default ipv4-unicast{}", peer(2));
    let prefix = "172.16.1.0/24";
    check(
        LINE,
        OSPF,
        &[
            (&[&spoke, &hub, &origin], prefix, ""),
            (&[&spoke, &reflector, &origin], prefix, "Ibgp 0 via 2"),
            (&[&inactive, &reflector, &origin], prefix, ""),
            (&[&spoke, &into_ospf, &origin], prefix, ""),
            (&[&spoke, &internal_too, &origin], prefix, "OspfExternal2 1 via 2"),
            (&[&spoke, &format!("{hub};neighbor 1.1.1.1 default-originate")], "0.0.0.0/0", "Ibgp 0 via 2"),
        ],
    );
}

#[test]
fn external_and_internal_paths_share_the_load_only_at_equal_cost() {
    let origin =
        format!("{STATIC}|router bgp 2;neighbor 10.0.12.1 remote-as 1;neighbor 10.0.23.3 remote-as 1;red static");
    let first = |paths| format!("router bgp 1;neighbor 10.0.12.2 remote-as 2;neighbor 10.0.13.3 remote-as 1;{paths}");
    let (mixing, apart) = (first("maximum-paths eibgp 2"), first("maximum-paths 2;maximum-paths ibgp 2"));
    // R3 passes on R2's address as the next hop, which is further from R1 than R3's own.
    let far = "router bgp 1;neighbor 10.0.23.2 remote-as 2;neighbor 10.0.13.1 remote-as 1";
    let near = format!("{far};neighbor 10.0.13.1 next-hop-self");
    let prefix = "172.16.1.0/24";
    check(
        TRIANGLE,
        OSPF,
        &[
            (&[&mixing, &origin, &near], prefix, "Ebgp 0 via 2 3"),
            (&[&mixing, &origin, far], prefix, "Ebgp 0 via 2"),
            (&[&apart, &origin, &near], prefix, "Ebgp 0 via 2"),
        ],
    );
}

#[test]
fn a_gap_spreads_through_what_rests_on_the_route_table() {
    let (line, outer) = ("area 1 sham-link 1.1.1.1 2.2.2.2", "router bgp 1;neighbor 10.0.12.2 remote-as 2");
    let gap = |terms: &str| {
        let border = format!(
            "router ospf 1;network 10.0.23.2 0.0.0.0 area 0|router bgp 2;neighbor 10.0.12.1 remote-as 1;{terms}"
        );
        lab(LINE, "", &[outer, &border, &format!("{OSPF};{line}")]).gap(1, false).to_owned()
    };
    assert_eq!(gap("network 2.2.2.2 mask 255.255.255.255"), "");
    assert_eq!(gap("network 9.0.0.0"), line);
    assert_eq!(gap("neighbor 3.3.3.3 remote-as 2"), line);
    assert_eq!(gap("redistribute static|ip route 9.0.0.0 255.0.0.0 10.0.23.3"), "");
    assert_eq!(gap("redistribute static|ip route 9.0.0.0 255.0.0.0 8.8.8.8"), line);
}

#[test]
fn bgp_takes_only_internal_ospf_routes_unless_told() {
    let border = |terms| format!("{OSPF}|router bgp 2;neighbor 10.0.12.1 remote-as 1;redistribute ospf 1 {terms}");
    let (outer, inner) =
        ("router bgp 1;neighbor 10.0.12.2 remote-as 2", format!("{STATIC}|{OSPF};redistribute static"));
    check(
        LINE,
        "",
        &[
            (&[outer, &border(""), &inner], "3.3.3.3/32", "Ebgp 2 via 2"),
            (&[outer, &border(""), &inner], "192.168.1.0/24", ""),
            (&[outer, &border("match external 2"), &inner], "192.168.1.0/24", "Ebgp 20 via 2"),
        ],
    );
}

#[test]
fn a_line_that_is_not_modelled_is_a_gap_for_all_who_hear_of_it() {
    for (context, line) in [
        ("", "router isis"),
        ("", "router isis"),
        ("", "router rip"),
        ("router ospf 1;", "area 1 nssa no-ext-capability"),
        ("router ospf 1;redistribute eigrp 1|router eigrp 1;", "eigrp stub-site 1:1"),
        ("router ospf 1;redistribute static route-map M|route-map M;", "continue 20"),
        ("int g0/2;", "ip ospf prefix-suppression"),
        ("int g0/9;", "ip address dhcp"),
        ("", "ip route 9.0.0.0 255.0.0.0 10.0.23.2 track 1"),
    ] {
        let tail = if line == "router rip" { ";network 10.0.0.0|router ospf 1;redistribute rip" } else { "" };
        assert_eq!(lab(LINE, OSPF, &["", "", &format!("{context}{line}{tail}")]).gap(1, false), line);
    }
    let permanent = "ip route 9.0.0.0 255.0.0.0 Gi0/2 10.0.23.2 permanent";
    let on_failure = lab(LINE, OSPF, &["", "", permanent]);
    assert_eq!([false, true].map(|has_failures| on_failure.gap(1, has_failures)), ["", permanent]);
    assert_eq!(lab(LINE, &format!("{OSPF};timers throttle spf 1 2 3"), &[]).gap(1, true), "");
    assert_eq!(lab(LINE, &format!("{OSPF};router-id 9.9.9.9"), &[]).gap(1, false), "router ospf 1");
}

/// The verdict on one router of a line of three.
fn verdict(router: usize, before: &[&str], after: &[&str]) -> &'static str {
    let [mut old, mut new] = [before, after].map(|own| {
        let lab = lab(LINE, OSPF, own);
        lab.routers[router - 1].in_situation(&lab.situation(&[], router))
    });
    let names: Vec<_> = old.ports().into_iter().map(|port| (port.name.clone(), port.name)).collect();
    samefate_device::reconcile(&mut old, &mut new, &names);
    common::judge(&old.lower().unwrap(), &new.lower().unwrap())
}

#[test]
fn an_edit_to_computed_routing_has_a_definite_answer() {
    assert_eq!(verdict(1, &[], &["int g0/2;ip ospf cost 9"]), "equivalent");
    assert_eq!(verdict(1, &[], &["", "", "router ospf 1;passive-interface default"]), "different");
    assert_eq!(verdict(1, &[], &["ip route 3.3.3.3 255.255.255.255 10.0.12.2"]), "equivalent");
    assert_eq!(verdict(1, &[], &["router ospf 1;prefix-suppression"]), "inconclusive");
}

#[test]
fn what_a_peer_outside_may_hear_stays_in_doubt() {
    let border = "router bgp 1;neighbor 10.0.12.9 remote-as 9";
    let filtered = format!("{border};neighbor 10.0.12.9 prefix-list P out|ip prefix-list P deny 9.0.0.0/8");
    assert_eq!(verdict(1, &[border], &[border]), "equivalent");
    assert_eq!(verdict(1, &[border], &[&filtered]), "inconclusive");
    // The cost becomes the MED of what the border router announces.
    let cost = "int g0/3;ip ospf cost 9";
    assert_eq!(verdict(2, &[border], &[border, cost]), "equivalent");
    for announcing in ["redistribute ospf 1", "network 3.3.3.3 mask 255.255.255.255"] {
        let border = format!("{border};{announcing}");
        assert_eq!(verdict(2, &[&border], &[&border, cost]), "inconclusive", "{announcing}");
    }
}

#[test]
fn a_captured_table_is_explained_by_the_same_learnt_routes() {
    let explains = |rows: &str| {
        let router = common::read_files(&[common::BASE, &format!("{}{rows}", common::CEF)], 0).unwrap();
        samefate_network::Network::new(vec![router.member("r1", false).unwrap()], &[]).is_capture_explained(0)
    };
    assert!(explains("10.0.0.1/32   receive\n"));
    assert!(!explains("9.0.0.0/8   10.0.2.2   GigabitEthernet0/2\n"));
}
