//! EIGRP. A gigabit link has a delay of 256 and a loopback one of 128,000, and a gigabit path's bandwidth costs 2,560.

use crate::check;
use crate::lab::{LINE, SQUARE, TRIANGLE, lab};

const CLASSIC: &str = "version 15.6|router eigrp 1;network 0.0.0.0";
const NAMED: &str = "version 17.9|router eigrp N;address-family ipv4 unicast autonomous-system 1; network 0.0.0.0";
const FAMILY: &str = "router eigrp N;address-family ipv4 unicast autonomous-system 1";
const FAR: &str = "4.4.4.4/32";
const BY_3: &str = "EigrpInternal 131072 via 3";
const BY_BOTH: &str = "EigrpInternal 131072 via 2 3";

#[test]
fn the_metric_is_the_least_bandwidth_plus_the_delays() {
    check(
        SQUARE,
        CLASSIC,
        &[
            (&[], FAR, BY_BOTH),
            (&["int g0/2;delay 2"], FAR, BY_3),
            (&["", "int g0/4;bandwidth 100000"], FAR, BY_3),
            (&["int range g0/2 - 3;bandwidth 1544"], FAR, "EigrpInternal 1786368 via 2 3"),
            // The far end's speed gives a bandwidth of 25,600 and a delay of 2,560.
            (&["", "int g0/1;speed 100"], "2.2.2.2/32", "EigrpInternal 131328 via 3"),
            (&["router eigrp 1;offset-list 0 in 5 g0/2"], FAR, BY_3),
            (&["", "", "", "router eigrp 1;offset-list 0 out 5"], FAR, "EigrpInternal 131077 via 2 3"),
            (&["router eigrp 1;metric maximum-hops 1"], FAR, ""),
            (&["router eigrp 1;metric weights 0 0 0 1 0 0"; 4], FAR, "EigrpInternal 128512 via 2 3"),
        ],
    );
}

#[test]
fn named_mode_has_wide_metrics() {
    let scaled = format!("{FAMILY}; metric rib-scale 64");
    let passive =
        format!("{FAMILY}; af-interface default;  passive-interface; af-interface g0/3;  no passive-interface");
    let summary = format!("{FAMILY}; af-interface g0/1;  summary-address 4.0.0.0/8");
    check(
        SQUARE,
        NAMED,
        &[
            (&[], "2.2.2.2/32", "EigrpInternal 10880 via 2"),
            (&[], "10.0.24.0/24", "EigrpInternal 15360 via 2"),
            (&[&scaled], "2.2.2.2/32", "EigrpInternal 21760 via 2"),
            (&[&passive], FAR, "EigrpInternal 16000 via 3"),
            (&["", &summary], "4.0.0.0/8", "EigrpInternal 16000 via 2"),
            (&["", &summary], FAR, "EigrpInternal 16000 via 3"),
        ],
    );
    let mixed = lab(&[[1, 2]], "", &[CLASSIC, NAMED]);
    assert_eq!(mixed.route(1, "2.2.2.2/32"), "EigrpInternal 2848 via 2");
    assert_eq!(mixed.route(2, "1.1.1.1/32"), "EigrpInternal 2570240 via 1");
}

#[test]
fn neighbours_must_agree_and_hear_each_other() {
    let md5 = |link: u8, key: &str| {
        let lines = "ip authentication mode eigrp 1 md5;ip authentication key-chain eigrp 1 K";
        format!("key chain K;key 1; key-string {key}|int g0/{link};{lines}")
    };
    let filter = |entry| format!("access-list 100 permit {entry}|int g0/2;ip access-group 100 in");
    check(
        SQUARE,
        CLASSIC,
        &[
            (&["router eigrp 1;passive-interface g0/2"], FAR, BY_3),
            (&["", "router eigrp 1;passive-interface g0/1"], FAR, BY_3),
            (&["", "router eigrp 1;metric weights 0 1 1 1 0 0"], FAR, BY_3),
            (&["", "no router eigrp 1|router eigrp 2;network 0.0.0.0"], FAR, BY_3),
            (&["", "router eigrp 1;shutdown"], FAR, BY_3),
            (&[&md5(2, "cisco"), &md5(1, "7 0822455D0A16")], FAR, BY_BOTH),
            (&[&md5(2, "cisco"), &md5(1, "other")], FAR, BY_3),
            (&[&md5(2, "cisco")], FAR, BY_3),
            (&["router eigrp 1;neighbor 10.0.12.2 g0/2"], FAR, BY_3),
            (&["router eigrp 1;neighbor 10.0.12.2 g0/2", "router eigrp 1;neighbor 10.0.12.1 g0/1"], FAR, BY_BOTH),
            (&["int g0/2;ip hello-interval eigrp 1 2"], FAR, BY_BOTH),
            (&["int g0/2;ip hello-interval eigrp 1 20"], FAR, "EigrpInternal 131072 via 2 3router eigrp 1"),
            (&[&filter("eigrp any any")], FAR, BY_BOTH),
            (&[&filter("eigrp any host 224.0.0.10")], FAR, BY_3),
            (&[&filter("tcp any any")], FAR, BY_3),
        ],
    );
}

#[test]
fn variance_takes_only_feasible_paths() {
    let (far, slow) = ("3.3.3.3/32", "int g0/3;delay 100|router eigrp 1");
    let [varied, limited] = ["variance 2", "variance 2;maximum-paths 1"].map(|lines| format!("{slow};{lines}"));
    check(
        TRIANGLE,
        CLASSIC,
        &[
            (&[slow], far, "EigrpInternal 131072 via 2"),
            (&[&varied], far, "EigrpInternal 131072 via 2 3"),
            (&[&limited], far, "EigrpInternal 131072 via 2"),
            // R2 is as far from R3 as R1 is.
            (&["router eigrp 1;variance 2"], far, "EigrpInternal 130816 via 3"),
        ],
    );
}

#[test]
fn a_stub_announces_only_what_it_lists() {
    let stub = |kinds: &str| {
        let leaks = "ip prefix-list P permit 3.3.3.3/32|route-map L;match ip address prefix-list P";
        format!("{leaks}|ip route 9.0.0.0 255.0.0.0 10.0.23.3|router eigrp 1;redistribute static;eigrp stub {kinds}")
    };
    let (own, external) = ("EigrpInternal 130816 via 2", "EigrpExternal 3072 via 2");
    check(
        LINE,
        CLASSIC,
        &[
            (&["", &stub("")], "2.2.2.2/32", own),
            (&["", &stub("")], "3.3.3.3/32", ""),
            (&["", &stub("")], "9.0.0.0/8", ""),
            (&["", &stub("static")], "9.0.0.0/8", external),
            (&["", &stub("static")], "2.2.2.2/32", ""),
            (&["", &stub("redistributed")], "9.0.0.0/8", external),
            (&["", &stub("receive-only")], "2.2.2.2/32", ""),
            (&["", &stub("leak-map L")], "3.3.3.3/32", "EigrpInternal 131072 via 2"),
            (&["router eigrp 1;eigrp stub receive-only"], "2.2.2.2/32", own),
        ],
    );
}

#[test]
fn a_summary_stands_for_its_parts_while_it_has_one() {
    let summary = "int g0/1;ip summary-address eigrp 1 3.0.0.0 255.0.0.0";
    let (leaky, automatic) = (format!("{summary} leak-map L|route-map L"), "router eigrp 1;auto-summary");
    let by_2 = "EigrpInternal 131072 via 2";
    check(
        LINE,
        CLASSIC,
        &[
            (&["", summary], "3.0.0.0/8", by_2),
            (&["", summary], "3.3.3.3/32", ""),
            (&["", &leaky], "3.3.3.3/32", by_2),
            (&["", "", automatic], "3.0.0.0/8", by_2),
            (&["", "", automatic], "3.3.3.3/32", ""),
            // A router summarises no network that it has no subnet of.
            (&["", automatic], "3.3.3.3/32", by_2),
        ],
    );
    let lab = lab(LINE, CLASSIC, &["", summary]);
    assert_eq!(lab.route(2, "3.0.0.0/8"), "EigrpDiscard 130816 via null");
    assert_eq!([1, 2].map(|router| lab.route_without(&[[2, 3]], router, "3.0.0.0/8")), ["", ""]);
}

#[test]
fn redistribution_needs_a_metric_unless_the_route_has_one() {
    let ospf = "router ospf 1;network 0.0.0.0 255.255.255.255 area 0";
    let border = |lines: &str| format!("version 17.9|router eigrp 1;network 10.0.12.0 0.0.0.255;{lines}");
    let route = |lines: &str, far: &str| lab(LINE, "", &[CLASSIC, &border(lines), far]).route(1, "3.3.3.3/32");
    let from_ospf = |lines: &str| route(&format!("{lines}|{ospf};passive-interface g0/1"), ospf);
    let slow = "EigrpExternal 28416 via 2";
    assert_eq!(from_ospf("redistribute ospf 1"), "");
    assert_eq!(from_ospf("redistribute ospf 1 metric 100000 10 255 1 1500"), slow);
    assert_eq!(from_ospf("redistribute ospf 1;default-metric 100000 10 255 1 1500"), slow);
    assert_eq!(from_ospf("redistribute ospf 1 route-map M|route-map M;set metric 100000 10 255 1 1500"), slow);
    let second = "router eigrp 2;network 10.0.23.0 0.0.0.255;network 3.0.0.0";
    let far = format!("version 15.6|{second}");
    assert_eq!(route(&format!("redistribute eigrp 2|{second}"), &far), "EigrpExternal 131072 via 2");

    let into_ospf = border("|router ospf 1;network 10.0.23.0 0.0.0.255 area 0;redistribute eigrp 1");
    let lab = lab(LINE, "", &[CLASSIC, &into_ospf, ospf]);
    assert_eq!(["1.1.1.1/32", "10.0.12.0/24"].map(|prefix| lab.route(3, prefix)), ["OspfExternal2 20 via 2"; 2]);
}

#[test]
fn lists_distances_and_router_ids_decide_what_is_taken() {
    let external = "ip route 9.0.0.0 255.0.0.0 10.0.23.9|router eigrp 1;redistribute static;eigrp router-id 7.7.7.7";
    let refusal = "access-list 1 deny 3.3.3.3|access-list 1 permit any|router eigrp 1;distribute-list 1";
    check(
        LINE,
        CLASSIC,
        &[
            (&["", "", external], "9.0.0.0/8", "EigrpExternal 3328 via 2"),
            (&["router eigrp 1;eigrp router-id 7.7.7.7", "", external], "9.0.0.0/8", ""),
            (&[&format!("{refusal} in")], "3.3.3.3/32", ""),
            (&["", &format!("{refusal} out g0/1")], "3.3.3.3/32", ""),
            (&["", &format!("{refusal} out g0/3")], "3.3.3.3/32", "EigrpInternal 131072 via 2"),
            // A route that loses in a router's table goes no further.
            (&["", "ip route 3.3.3.3 255.255.255.255 10.0.23.3"], "3.3.3.3/32", ""),
            (&["", "router eigrp 1;distance eigrp 255 170"], "3.3.3.3/32", ""),
            (&["", "ip route 9.0.0.0 255.0.0.0 g0/3"], "9.0.0.0/8", "EigrpInternal 3072 via 2"),
        ],
    );
}

#[test]
fn a_failure_can_lower_a_metric() {
    // R2 prefers its fast, long path. R1 is slow in any case, so it would gain by the short one.
    let links = &[[1, 2], [2, 3], [2, 4], [3, 4]];
    let lab = lab(links, CLASSIC, &["int g0/2;bandwidth 10000", "int g0/4;bandwidth 100000"]);
    assert_eq!(lab.route(1, FAR), "EigrpInternal 384768 via 2");
    assert_eq!(lab.route_without(&[[3, 4]], 1, FAR), "EigrpInternal 384512 via 2");
}

#[test]
fn a_process_runs_in_a_vrf() {
    let interfaces = "ip vrf A|int g0/2;ip vrf forwarding A;ip address 10.0.12.1 255.255.255.0";
    let classic = "router eigrp 9;address-family ipv4 vrf A; autonomous-system 1; network 10.0.0.0";
    let named = "router eigrp N;address-family ipv4 unicast vrf A autonomous-system 1; network 10.0.0.0";
    // The VRF is the router after the two devices.
    let route = |process| lab(&[[1, 2]], "", &[&format!("{interfaces}|{process}"), CLASSIC]).route(3, "2.2.2.2/32");
    assert_eq!([classic, named].map(route), ["EigrpInternal 130816 via 2", "EigrpInternal 2570240 via 2"]);
}
