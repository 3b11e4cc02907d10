//! When two routers become neighbours: what they must agree on, and the filters that their packets meet.

use crate::lab::{LINE, TRIANGLE, lab};
use crate::{OSPF, RIP, check};

const PAIR: &[[usize; 2]] = &[[1, 2]];
const FAR: &str = "2.2.2.2/32";

/// A policy `P` that treats the packets which a list entry matches.
fn policy(entry: &str, action: &str) -> String {
    format!(
        "ip access-list extended L;permit {entry}|class-map C;match access-group name L|policy-map P;class C; {action}"
    )
}

fn zones(action: &str) -> String {
    format!(
        "zone security Z|class-map type inspect ALL;match protocol icmp|policy-map type inspect P;class type inspect ALL; \
         pass;class class-default; {action}|zone-pair security IN source Z destination self;service-policy type inspect P|\
         int g0/2;zone-member security Z"
    )
}

#[test]
fn hellos_meet_every_filter() {
    let (up, down) = ("OspfIntra 2 via 2", "");
    let grouped = |member| {
        format!(
            "object-group network G;{member} 255.255.255.0|ip access-list extended IN;permit ip object-group G any|\
             int g0/2;ip access-group IN in"
        )
    };
    let timed = "time-range T;periodic daily 1:00 to 2:00|ip access-list extended IN;deny ospf any any time-range T;\
                 permit ip any any|int g0/2;ip access-group IN in";
    let on = |block, way, entry, action| format!("{}|{block};service-policy {way} P", policy(entry, action));
    let dropping_policer = "police 8000 conform-action drop exceed-action drop";
    let spoofed = "ip route 10.0.12.2 255.255.255.255 Null0|int g0/2;ip verify unicast source reachable-via rx";
    check(
        PAIR,
        OSPF,
        &[
            (&[&grouped("10.0.12.0")], FAR, up),
            (&[&grouped("10.9.9.0")], FAR, down),
            (&["", &grouped("10.9.9.0").replace("g0/2", "g0/1")], FAR, down),
            (&[timed], FAR, "OspfIntra 2 via 2time-range T"),
            (&[&on("control-plane", "input", "ospf any any", "drop")], FAR, down),
            (&[&on("control-plane", "input", "ospf any any", dropping_policer)], FAR, down),
            (&[&on("control-plane", "input", "ospf any any", "police 8000")], FAR, up),
            (&[&on("control-plane", "input", "tcp any any", "drop")], FAR, up),
            (
                &[&on("control-plane host", "input", "ospf any any", "drop")],
                FAR,
                "OspfIntra 2 via 2service-policy input P",
            ),
            (&["control-plane;service-policy input system-cpp-policy"], FAR, up),
            (&[&on("int g0/2", "input", "ospf any any", "drop")], FAR, down),
            (&[&on("int g0/2", "output", "ospf any any", "drop")], FAR, "OspfIntra 2 via 2service-policy output P"),
            (&["access-list 100 deny ip any any|int g0/2;ip access-group 100 out"], FAR, up),
            (&["int g0/2;ip verify unicast source reachable-via rx"], FAR, up),
            (&[spoofed], FAR, "OspfIntra 2 via 2router ospf 1"),
            (&[&zones("pass")], FAR, up),
            (&[&zones("drop")], FAR, "OspfIntra 2 via 2zone-member security Z"),
        ],
    );
    check(
        PAIR,
        RIP,
        &[
            (&[&grouped("10.0.12.0")], FAR, "Rip 1 via 2"),
            (&[&grouped("10.9.9.0")], FAR, down),
            (&[&on("control-plane", "input", "udp any any eq 520", "drop")], FAR, down),
        ],
    );
}

#[test]
fn a_class_of_ipv6_packets_takes_no_hello() {
    let lines = "ipv6 access-list L;permit ipv6 any any|class-map C;match access-group name L|policy-map P;class C; drop|\
                 control-plane;service-policy input P";
    check(PAIR, OSPF, &[(&[lines], FAR, "OspfIntra 2 via 2")]);
}

#[test]
fn hellos_meet_the_list_of_a_switch_port() {
    let switch = |entry| {
        format!(
            "ip routing|access-list 100 {entry}|access-list 100 permit ip any any|int g0/2;no ip address;switchport;\
             switchport mode access;switchport access vlan 5;ip access-group 100 in|\
             int vlan5;ip address 10.0.12.1 255.255.255.0"
        )
    };
    let mapped = format!("{}|vlan filter M vlan-list 5", switch("deny tcp any any"));
    check(
        PAIR,
        OSPF,
        &[
            (&[&switch("deny tcp any any")], FAR, "OspfIntra 2 via 2"),
            (&[&switch("deny ospf any any")], FAR, ""),
            (
                &[&switch("deny ospf any any").replace("100 in", "100 out")],
                FAR,
                "OspfIntra 2 via 2interface GigabitEthernet0/2",
            ),
            (&[&mapped], FAR, "OspfIntra 2 via 2vlan filter M vlan-list 5"),
        ],
    );
}

#[test]
fn the_list_of_a_port_may_cover_its_subinterfaces() {
    let end = |port, id| {
        format!(
            "int g0/{port};no ip address|int g0/{port}.5;encapsulation dot1q 5;ip address 10.0.12.{id} 255.255.255.0"
        )
    };
    let filtered = format!("{}|access-list 100 deny ip any any|int g0/2;ip access-group 100 in", end(2, 1));
    check(
        PAIR,
        OSPF,
        &[
            (&[&end(2, 1), &end(1, 2)], FAR, "OspfIntra 2 via 2"),
            (&[&filtered, &end(1, 2)], FAR, "OspfIntra 2 via 2ip access-group 100 in"),
        ],
    );
}

#[test]
fn ospf_compares_mtus_on_switches_too() {
    let (up, svi) = ("OspfIntra 2 via 2", "ip routing|int vlan1;shutdown");
    let jumbo = format!("{svi}|system mtu 9000");
    check(
        PAIR,
        OSPF,
        &[
            (&[svi], FAR, up),
            (&[&format!("{svi}|int g0/2;mtu 9000"), svi], FAR, ""),
            (&[&jumbo], FAR, ""),
            (&[&jumbo, &jumbo], FAR, up),
            (&[&jumbo, "int g0/1;mtu 9000"], FAR, up),
            (&[&format!("{jumbo}|int g0/2;ip mtu 1500")], FAR, up),
        ],
    );
}

#[test]
fn a_port_costs_what_the_speed_of_the_far_end_does() {
    check(
        PAIR,
        OSPF,
        &[
            (&["", "int g0/1;speed 10"], FAR, "OspfIntra 11 via 2"),
            (&["", "int g0/1;speed auto 10"], FAR, "OspfIntra 11 via 2"),
            (&["int g0/2;bandwidth 50000", "int g0/1;speed 10"], FAR, "OspfIntra 3 via 2"),
            (&["int g0/2;ip ospf cost 4", "int g0/1;speed 10"], FAR, "OspfIntra 5 via 2"),
        ],
    );
}

#[test]
fn a_broadcast_network_needs_a_designated_router() {
    let [first, second] = [2, 1].map(|port| format!("int g0/{port};ip ospf priority 0"));
    check(PAIR, OSPF, &[(&[&first], FAR, "OspfIntra 2 via 2"), (&[&first, &second], FAR, "")]);
    let third = "int g0/2;ip address 10.0.12.3 255.255.255.0";
    let segment = lab(LINE, OSPF, &[&first, &format!("{second}|int g0/3;shutdown"), third]);
    assert_eq!(segment.route(1, FAR), "OspfIntra 2 via 2");
    assert_eq!([false, true].map(|has_failures| segment.gap(1, has_failures).is_empty()), [true, false]);
}

#[test]
fn strict_bfd_may_keep_a_neighbour_down() {
    check(
        PAIR,
        OSPF,
        &[
            (&["int g0/2;ip ospf bfd"], FAR, "OspfIntra 2 via 2"),
            (&["int g0/2;ip ospf bfd strict-mode"], FAR, "OspfIntra 2 via 2ip ospf bfd strict-mode"),
        ],
    );
}

#[test]
fn rip_routes_must_outlive_the_wait_for_an_update() {
    let (up, flapping) = ("Rip 1 via 2", "Rip 1 via 2router rip");
    check(
        PAIR,
        RIP,
        &[
            (&["router rip;timers basic 10 60 60 80"], FAR, up),
            (&["router rip;timers basic 5 15 15 20"], FAR, flapping),
            (&["", "router rip;timers basic 200 600 600 800"], FAR, flapping),
            (&["", "int g0/1;ip rip advertise 300"], FAR, flapping),
        ],
    );
}

#[test]
fn bgp_neighbours_must_accept_each_other() {
    let ends = |first: &str, second: &str| {
        [
            format!("router bgp 1;neighbor 10.0.12.2 remote-as 2;{first}"),
            format!("router bgp 2;neighbor 10.0.12.1 remote-as 1;network 2.2.2.2 mask 255.255.255.255;{second}"),
        ]
    };
    let (up, secured) = ("Ebgp 0 via 2", "neighbor 10.0.12.2 ttl-security hops 1");
    let policed = format!("|{}|control-plane;service-policy input P", policy("tcp any any", "drop"));
    let one_way = format!("|{}|control-plane;service-policy input P", policy("tcp any any eq bgp", "drop"));
    let timed = "|time-range T;periodic daily 1:00 to 2:00|access-list 100 permit ip any any time-range T|\
                 int g0/2;ip access-group 100 in";
    let selective = "neighbor 10.0.12.2 fall-over route-map M";
    for (first, second, route, gap) in [
        ("neighbor 10.0.12.2 timers 100 300 180", "", up, ""),
        ("neighbor 10.0.12.2 timers 100 300 240", "", "", ""),
        ("timers bgp 100 300 240", "", "", ""),
        ("timers bgp 100 300 240", "timers bgp 80 240", up, ""),
        ("timers bgp 100 300 240;neighbor 10.0.12.2 timers 10 30", "", up, ""),
        ("timers bgp 60 180 90", "neighbor 10.0.12.1 timers 10 30", "", ""),
        (secured, "", "", ""),
        (secured, "neighbor 10.0.12.1 ttl-security hops 1", up, ""),
        (secured, "neighbor 10.0.12.1 ebgp-multihop 255", up, ""),
        (secured, "neighbor 10.0.12.1 ebgp-multihop 5", "", ""),
        ("neighbor 10.0.12.2 fall-over bfd", "", up, ""),
        (selective, "", up, selective),
        ("neighbor 10.0.12.2 maximum-prefix 1", "", up, ""),
        ("neighbor 10.0.12.2 maximum-prefix 1", "redistribute connected", up, "neighbor 10.0.12.2 remote-as 2"),
        ("neighbor 10.0.12.2 maximum-prefix 1 warning-only", "redistribute connected", up, ""),
        (&policed, "", "", ""),
        (&one_way, "", up, ""),
        (&format!("|{}", zones("drop")), "", "", ""),
        (timed, "", up, "time-range T"),
    ] {
        let lab = lab(PAIR, "", &ends(first, second).each_ref().map(String::as_str));
        assert_eq!((lab.route(1, FAR).as_str(), lab.gap(1, false)), (route, gap), "{first} / {second}");
    }
}

#[test]
fn a_session_needs_every_kind_of_segment() {
    let second = "router bgp 2;neighbor 10.0.12.1 remote-as 1;network 2.2.2.2 mask 255.255.255.255";
    for (entry, route) in [("established", ""), ("ack", ""), ("psh", ""), ("syn", ""), ("urg", "Ebgp 0 via 2")] {
        let first = format!(
            "router bgp 1;neighbor 10.0.12.2 remote-as 2|access-list 100 deny tcp any any {entry}|\
             access-list 100 permit ip any any|int g0/2;ip access-group 100 in"
        );
        check(PAIR, "", &[(&[&first, second], FAR, route)]);
    }
}

#[test]
fn a_firewall_lets_in_the_replies_of_a_session_that_it_saw_opened() {
    let (up, down) = ("Ebgp 0 via 2", "");
    let closed = "access-list 100 deny ip any any";
    let reflexive = |entry: &str| {
        format!(
            "ip access-list extended OUT;permit {entry} any any reflect R;permit ip any any|\
             ip access-list extended IN;evaluate R|int g0/3;ip access-group OUT out;ip access-group IN in"
        )
    };
    let zoned = |from: &str, action: &str| {
        format!(
            "zone security A|zone security B|class-map type inspect C;match protocol tcp|\
             policy-map type inspect P;class type inspect C; {action}|policy-map type inspect NONE;class class-default; drop|\
             zone-pair security OUT source {from} destination B;service-policy type inspect P|\
             zone-pair security IN source B destination {from};service-policy type inspect NONE|"
        )
    };
    let between = "int g0/1;zone-member security A|int g0/3;zone-member security B";
    let ends = [(1, 3, "10.0.12.2", "10.0.23.3"), (3, 1, "10.0.23.2", "10.0.12.1")].map(|(own, far, hop, peer)| {
        format!(
            "ip route {peer} 255.255.255.255 {hop}|router bgp {own};neighbor {peer} remote-as {far};\
             neighbor {peer} ebgp-multihop 2;network {own}.{own}.{own}.{own} mask 255.255.255.255"
        )
    });
    for (middle, route) in [
        (reflexive("tcp"), up),
        (reflexive("udp"), down),
        (zoned("A", "inspect") + between, up),
        (zoned("A", "pass") + between, down),
        (format!("{closed}|ip inspect name F tcp|int g0/3;ip access-group 100 in;ip inspect F out"), up),
        (format!("{closed}|ip inspect name F udp|int g0/3;ip access-group 100 in;ip inspect F out"), down),
    ] {
        let lab = lab(LINE, "", &[&ends[0], &middle, &ends[1]]);
        assert_eq!((lab.route(1, "3.3.3.3/32").as_str(), lab.gap(1, false)), (route, ""), "{middle}");
    }
    let second = "router bgp 2;neighbor 10.0.12.1 remote-as 1;network 2.2.2.2 mask 255.255.255.255";
    let inspecting = "int g0/2;ip access-group 100 in;ip inspect F out";
    for (own, route) in [
        (zoned("self", "inspect") + "int g0/2;zone-member security B", up),
        (zoned("self", "pass") + "int g0/2;zone-member security B", down),
        (format!("{closed}|ip inspect name F tcp router-traffic|{inspecting}"), up),
        (format!("{closed}|ip inspect name F tcp|{inspecting}"), down),
        // The router's own packets meet no outbound list, so none is reflected.
        (reflexive("tcp").replace("g0/3", "g0/2"), down),
    ] {
        let lab = lab(PAIR, "", &[&format!("router bgp 1;neighbor 10.0.12.2 remote-as 2|{own}"), second]);
        assert_eq!((lab.route(1, FAR).as_str(), lab.gap(1, false)), (route, ""), "{own}");
    }
}

#[test]
fn a_session_meets_the_filters_of_the_routers_between() {
    let end = |id| format!("router bgp 1;neighbor {id}.{id}.{id}.{id} remote-as 1;neighbor {id}.{id}.{id}.{id} up lo0");
    let (first, last) = (end(3), format!("{};network 9.0.0.0|ip route 9.0.0.0 255.0.0.0 Null0", end(1)));
    let dropping = |way| format!("{}|int g0/1;service-policy {way} P", policy("tcp any any", "drop"));
    let policed = format!("{}|control-plane;service-policy input P", policy("tcp any any", "drop"));
    let checked = "int g0/1;ip verify unicast source reachable-via rx";
    let (up, prefix) = ("Ibgp 0 via 2", "9.0.0.0/8");
    check(
        LINE,
        OSPF,
        &[
            (&[&first, "", &last], prefix, up),
            (&[&first, &dropping("input"), &last], prefix, ""),
            (&[&first, &dropping("output"), &last], prefix, ""),
            (&[&first, &policed, &last], prefix, up),
            (&[&first, checked, &last], prefix, up),
        ],
    );
    // R1's packets come straight to R3, whose way back is through R2.
    let detour = format!("{last}|int g0/1;ip ospf cost 9");
    let strict = format!("{detour};ip verify unicast source reachable-via rx");
    check(TRIANGLE, OSPF, &[(&[&first, "", &detour], prefix, "Ibgp 0 via 3"), (&[&first, "", &strict], prefix, "")]);
}
