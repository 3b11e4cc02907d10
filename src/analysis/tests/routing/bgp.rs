//! Confederations, local autonomous systems, templates, summaries and conditional announcements.

use crate::lab::{LINE, TRIANGLE, lab};
use crate::{OSPF, check};

const FAR: &str = "3.3.3.3/32";
const ANNOUNCE: &str = "network 3.3.3.3 mask 255.255.255.255";

/// Lines for a BGP process that let R1 take from R2 only the paths which match a pattern.
fn only(pattern: &str) -> String {
    format!("neighbor 10.0.12.2 filter-list 1 in|ip as-path access-list 1 permit {pattern}")
}

#[test]
fn outsiders_see_a_confederation_as_one_system() {
    let member =
        |asn, peer| format!("router bgp {asn};bgp confederation identifier 100;bgp confederation peers {peer}");
    let middle = format!("{};neighbor 10.0.12.1 remote-as 1;neighbor 10.0.23.3 remote-as 65003", member(65002, 65003));
    let far = format!("{};neighbor 10.0.23.2 remote-as 65002;{ANNOUNCE}", member(65003, 65002));
    let marked = |community| {
        format!(
            "{far};neighbor 10.0.23.2 send-community;neighbor 10.0.23.2 route-map M out|route-map M;set community {community}"
        )
    };
    let outer = format!("router bgp 1;neighbor 10.0.12.2 remote-as 100;{}", only("^100$"));
    check(
        LINE,
        "",
        &[
            (&[&outer, &middle, &far], FAR, "Ebgp 0 via 2"),
            (&["router bgp 1;neighbor 10.0.12.2 remote-as 65002", &middle, &far], FAR, ""),
            (&[&outer, &middle, &marked("no-export")], FAR, ""),
        ],
    );
    assert_eq!(lab(LINE, "", &[&outer, &middle, &marked("no-export")]).route(2, FAR), "Ibgp 0 via 3");
    assert_eq!(lab(LINE, "", &[&outer, &middle, &marked("local-AS")]).route(2, FAR), "Ibgp 0 via 3");
}

#[test]
fn members_of_a_confederation_keep_next_hops_and_show_their_path() {
    let member = |id: u32| {
        format!("router bgp 6500{id};bgp confederation identifier 100;bgp confederation peers 65001 65002 65003")
    };
    let near = |lines: &str| format!("{};neighbor 10.0.12.2 remote-as 65002;{lines}", member(1));
    let middle = format!("{};neighbor 10.0.12.1 remote-as 65001;neighbor 10.0.23.3 remote-as 65003", member(2));
    let own_hop = format!("{middle};neighbor 10.0.12.1 next-hop-self");
    let far = format!("{};neighbor 10.0.23.2 remote-as 65002;{ANNOUNCE}", member(3));
    let local = format!(
        "{far};neighbor 10.0.23.2 send-community;neighbor 10.0.23.2 route-map M out|route-map M;set community local-AS"
    );
    check(
        LINE,
        "",
        &[
            (&[&near(""), &middle, &far], FAR, ""),
            (&[&near("|ip route 10.0.23.0 255.255.255.0 10.0.12.2"), &middle, &far], FAR, "Ibgp 0 via 2"),
            (&[&near(""), &own_hop, &far], FAR, "Ibgp 0 via 2"),
            (&[&near(""), &own_hop, &local], FAR, ""),
            (&[&near(&only(r"^\(65002_65003\)$")), &own_hop, &far], FAR, "Ibgp 0 via 2"),
            (&[&near(&only("^$")), &own_hop, &far], FAR, ""),
        ],
    );
}

#[test]
fn a_local_system_stands_before_the_real_one_or_in_its_place() {
    let far = format!("router bgp 3;neighbor 10.0.23.2 remote-as 2;{ANNOUNCE}");
    let middle = |terms| {
        format!(
            "router bgp 2;neighbor 10.0.23.3 remote-as 3;neighbor 10.0.12.1 remote-as 1;neighbor 10.0.12.1 local-as {terms}"
        )
    };
    let near = |asn, path| format!("router bgp 1;neighbor 10.0.12.2 remote-as {asn};{}", only(path));
    let (dual, up) = (middle("20 no-prepend replace-as dual-as"), "Ebgp 0 via 2");
    let inbound = |terms| format!("router bgp 1;neighbor 10.0.12.2 remote-as 2;neighbor 10.0.12.2 local-as 10 {terms}");
    let facing = "router bgp 2;neighbor 10.0.23.3 remote-as 3;neighbor 10.0.12.1 remote-as 10";
    check(
        LINE,
        "",
        &[
            (&[&near(20, "^20_2_3$"), &middle("20"), &far], FAR, up),
            (&[&near(2, ".*"), &middle("20"), &far], FAR, ""),
            (&[&near(20, "^20_3$"), &middle("20 no-prepend replace-as"), &far], FAR, up),
            (&[&near(20, "^20_3$"), &dual, &far], FAR, up),
            (&[&near(2, "^2_3$"), &dual, &far], FAR, up),
            (&[&format!("{};{}", inbound(""), only("^10_2_3$")), facing, &far], FAR, up),
            (&[&format!("{};{}", inbound("no-prepend"), only("^2_3$")), facing, &far], FAR, up),
        ],
    );
}

#[test]
fn a_neighbour_overrides_its_templates_and_a_later_template_an_earlier() {
    let templates = "route-map FIVE;set metric 5|route-map SIX;set metric 6|router bgp 1\
        ;template peer-session BASE; remote-as 2;exit-peer-session\
        ;template peer-session ISP; inherit peer-session BASE;exit-peer-session\
        ;template peer-policy A; route-map FIVE in;exit-peer-policy\
        ;template peer-policy B; route-map SIX in;exit-peer-policy\
        ;template peer-policy BOTH; inherit peer-policy A 20; inherit peer-policy B 10;exit-peer-policy\
        ;template peer-policy LOOP; inherit peer-policy LOOP 10;exit-peer-policy\
        ;neighbor 10.0.12.2 inherit peer-session ISP";
    let near = |lines| format!("{templates};{lines}");
    let far = "router bgp 2;neighbor 10.0.12.1 remote-as 1;network 2.2.2.2 mask 255.255.255.255";
    let (prefix, both) = ("2.2.2.2/32", "neighbor 10.0.12.2 inherit peer-policy BOTH");
    let missing = "neighbor 10.0.12.2 inherit peer-policy NONE";
    check(
        LINE,
        "",
        &[
            (&[&near(""), far], prefix, "Ebgp 0 via 2"),
            (&[&near(both), far], prefix, "Ebgp 5 via 2"),
            (&[&near(&format!("neighbor 10.0.12.2 route-map SIX in;{both}")), far], prefix, "Ebgp 6 via 2"),
            (&[&near(missing), far], prefix, missing),
            (&[&near("neighbor 10.0.12.2 inherit peer-policy LOOP"), far], prefix, "inherit peer-policy LOOP 10"),
        ],
    );
}

#[test]
fn an_automatic_summary_stands_for_subnets() {
    let near = "router bgp 1;neighbor 10.0.12.2 remote-as 2";
    let far = |lines| format!("router bgp 2;neighbor 10.0.12.1 remote-as 1;{lines}");
    check(
        LINE,
        "",
        &[
            (&[near, &far("network 2.0.0.0")], "2.0.0.0/8", ""),
            (&[near, &far("network 2.0.0.0;auto-summary")], "2.0.0.0/8", "Ebgp 0 via 2"),
            (&[near, &far("network 9.0.0.0;auto-summary")], "9.0.0.0/8", ""),
            (&[near, &far("redistribute connected;auto-summary")], "2.0.0.0/8", "Ebgp 0 via 2"),
            (&[near, &far("redistribute connected;auto-summary")], "2.2.2.2/32", ""),
            (&[near, &far("network 2.2.2.2 mask 255.255.255.255;auto-summary")], "2.2.2.2/32", "Ebgp 0 via 2"),
            (&[near, &far("network 2.2.2.2 mask 255.255.255.255;auto-summary")], "2.0.0.0/8", ""),
        ],
    );
}

const MAPS: &str = "ip prefix-list OWN permit 2.2.2.2/32|route-map OWN;match ip address prefix-list OWN\
    |ip prefix-list FAR permit 3.3.3.3/32|route-map FAR;match ip address prefix-list FAR;set metric 7\
    |ip prefix-list DEFAULT permit 0.0.0.0/0|route-map DEFAULT;match ip address prefix-list DEFAULT";

/// R1's route with every link up, and with R2 cut off from R3. R2 has these lines for R1.
fn while_far_is_heard(lines: &str, prefix: &str) -> [String; 2] {
    let middle = format!(
        "router bgp 2;network 2.2.2.2 mask 255.255.255.255;neighbor 10.0.23.3 remote-as 3\
        ;neighbor 10.0.12.1 remote-as 1;neighbor 10.0.12.1 {lines}"
    );
    let far = format!("router bgp 3;neighbor 10.0.23.2 remote-as 2;neighbor 10.0.23.2 default-originate;{ANNOUNCE}");
    let lab = lab(TRIANGLE, MAPS, &["router bgp 1;neighbor 10.0.12.2 remote-as 2", &middle, &far]);
    assert_eq!(lab.gap(1, true), "");
    [lab.route(1, prefix), lab.route_without(&[[2, 3]], 1, prefix)]
}

#[test]
fn a_conditional_announcement_follows_the_prefix_that_it_watches() {
    let heard = "Ebgp 0 via 2";
    assert_eq!(while_far_is_heard("advertise-map OWN exist-map FAR", "2.2.2.2/32"), [heard, ""]);
    assert_eq!(while_far_is_heard("advertise-map OWN non-exist-map FAR", "2.2.2.2/32"), ["", heard]);
    assert_eq!(while_far_is_heard("advertise-map OWN non-exist-map FAR", FAR), [heard, ""]);
    assert_eq!(while_far_is_heard("default-originate", "0.0.0.0/0"), [heard, heard]);
    assert_eq!(while_far_is_heard("default-originate route-map FAR", "0.0.0.0/0"), ["Ebgp 7 via 2", ""]);
    assert_eq!(while_far_is_heard("default-originate route-map DEFAULT", "0.0.0.0/0"), [heard, ""]);
}

#[test]
fn a_condition_on_routes_from_outside_is_a_gap_even_for_the_sites_own_subnets() {
    let middle = "router bgp 2;network 2.2.2.2 mask 255.255.255.255;neighbor 10.0.23.9 remote-as 9\
        ;neighbor 10.0.12.1 remote-as 1;neighbor 10.0.12.1 advertise-map OWN non-exist-map FAR";
    let lab = lab(LINE, MAPS, &["router bgp 1;neighbor 10.0.12.2 remote-as 2", middle]);
    assert!(lab.network.plane.unknown_routes(0, false).unwrap().spared.is_empty());
}

#[test]
fn maps_pick_what_an_aggregate_suppresses() {
    let near = "router bgp 1;neighbor 10.0.12.2 remote-as 2";
    let far = format!("router bgp 3;neighbor 10.0.23.2 remote-as 2;{ANNOUNCE}");
    let middle = |terms| {
        format!(
            "router bgp 2;network 2.2.2.2 mask 255.255.255.255;neighbor 10.0.23.3 remote-as 3;neighbor 10.0.12.1 remote-as 1;aggregate-address 2.0.0.0 254.0.0.0 {terms}"
        )
    };
    let unsuppressed = middle("summary-only;neighbor 10.0.12.1 unsuppress-map FAR");
    check(
        LINE,
        MAPS,
        &[
            (&[near, &middle("suppress-map OWN"), &far], "2.2.2.2/32", ""),
            (&[near, &middle("suppress-map OWN"), &far], FAR, "Ebgp 0 via 2"),
            (&[near, &unsuppressed, &far], "2.2.2.2/32", ""),
            (&[near, &unsuppressed, &far], FAR, "Ebgp 7 via 2"),
        ],
    );
}

#[test]
fn a_path_whose_next_hop_is_in_its_own_prefix_is_passed_on() {
    let (near, middle) = ("router bgp 1;neighbor 10.0.12.2 remote-as 2", "router bgp 2;neighbor 10.0.12.1 remote-as 1");
    let external = [
        format!("{middle};neighbor 10.0.23.3 remote-as 3"),
        "router bgp 3;neighbor 10.0.23.2 remote-as 2;redistribute connected".into(),
    ];
    let internal = [
        format!("{OSPF}|{middle};neighbor 3.3.3.3 remote-as 2;neighbor 3.3.3.3 update-source lo0"),
        format!("{OSPF}|router bgp 2;neighbor 2.2.2.2 remote-as 2;neighbor 2.2.2.2 update-source lo0;{ANNOUNCE}"),
    ];
    check(
        LINE,
        "",
        &[
            (&[near, &external[0], &external[1]], "10.0.23.0/24", "Ebgp 0 via 2"),
            (&[near, &internal[0], &internal[1]], FAR, "Ebgp 0 via 2"),
        ],
    );
}
