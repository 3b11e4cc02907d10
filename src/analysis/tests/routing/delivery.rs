//! Whether packets cross a network: who takes them on a link, and what a router looks up besides their destination.

use ipnet::Ipv4Net;
use samefate_hsa::{Field, Match, Test};
use samefate_network::Place;
use samefate_network::reach::{Aim, Answer, Traffic, watch_every_state};
use samefate_network::states::SearchBounds;
use samefate_network::topology::{Down, End, LinkId};

use crate::lab::{LINE, Lab, TRIANGLE, lab};

const OSPF: &str = "router ospf 1;network 0.0.0.0 255.255.255.255 area 0";
const CLIENTS: &str = "int g0/0;ip address 10.1.0.1 255.255.255.0";
const SERVERS: &str = "int g0/0;ip address 10.3.0.1 255.255.255.0";
const TO_SERVERS: &str = "ip route 10.3.0.0 255.255.255.0 10.0.23.3";
const SERVER: &str = "10.3.0.5/32";

/// R1 has the clients, and R3 the servers.
fn with_lans(links: &[[usize; 2]], shared: &str, [first, second, third]: [&str; 3]) -> Lab {
    lab(links, shared, &[&format!("{CLIENTS}|{first}"), second, &format!("{SERVERS}|{third}")])
}

fn end(lab: &Lab, router: usize, port: &str) -> End {
    let ports = &lab.network.topology().nodes[router - 1].ports;
    End { device: router - 1, port: ports.iter().find(|it| it.1.name.ends_with(port)).unwrap().0 }
}

/// The verdict on the clients' packets to `destination` with these links down, as the search of all states has it.
fn verdict(lab: &Lab, destination: &str, down: &[[usize; 2]]) -> &'static str {
    let traffic = Traffic {
        from: Place::Port(end(lab, 1, "Ethernet0/0")),
        to: Some(Place::Port(end(lab, 3, "Ethernet0/0"))),
        via: None,
        both_ways: false,
        packets: Match::all([Test::prefix(Field::IP_DST, destination.parse().unwrap())]),
        aim: Aim::EveryPath,
    };
    let links: Vec<_> = (0..lab.network.topology().links().len() as LinkId).collect();
    let bounds = SearchBounds {
        links: &links,
        failures: links.len(),
        budget: samefate_hsa::Budget::default(),
        progress: &|_, _, _| (),
    };
    let classes = watch_every_state(&lab.network, &traffic, &Down::default(), bounds, &|_, _| ()).unwrap().classes;
    let down = lab.down(down);
    let class = classes.iter().find(|(cube, _)| {
        cube.down.iter().all(|&link| down.contains(link)) && !cube.up.iter().any(|&link| down.contains(link))
    });
    match class.unwrap().1 {
        Answer::Holds => "holds",
        Answer::Fails(_) => "fails",
        _ => "unknown",
    }
}

#[test]
fn a_serial_link_carries_packets_to_its_other_end() {
    let serial = |host| format!("int Serial1/0;ip address 10.9.9.{host} 255.255.255.252;no ip proxy-arp");
    for via in ["Serial1/0", "10.9.9.2"] {
        let first = format!("{}|ip route 0.0.0.0 0.0.0.0 {via}", serial(1));
        let lab = with_lans(LINE, "", [&first, "", &serial(2)]);
        assert_eq!([verdict(&lab, SERVER, &[]), verdict(&lab, SERVER, &[[1, 3]])], ["holds", "fails"], "{via}");
    }
}

#[test]
fn packets_cross_a_tunnel_while_what_carries_it_is_up() {
    let tunnel = |own, far| {
        format!(
            "int Tunnel0;ip address 10.9.9.{own} 255.255.255.0;tunnel source lo0;tunnel destination {far}.{far}.{far}.{far}"
        )
    };
    let first = format!("{}|ip route 10.3.0.0 255.255.255.0 Tunnel0", tunnel(1, 3));
    let ospf = "router ospf 1;network 0.0.0.0 255.255.255.255 area 0;passive-interface Tunnel0";
    let lab = |lines| with_lans(LINE, ospf, [&first, "", &format!("{};{lines}", tunnel(3, 1))]);
    assert_eq!([&[][..], &[[2, 3]]].map(|down| verdict(&lab(""), SERVER, down)), ["holds", "fails"]);
    assert_eq!(verdict(&lab("tunnel key 1"), SERVER, &[]), "fails");
    assert_eq!(verdict(&lab("tunnel checksum"), SERVER, &[]), "unknown");
}

#[test]
fn a_route_to_an_interface_needs_proxy_arp() {
    for (lines, expected) in [("", "holds"), ("int g0/1;no ip proxy-arp", "fails"), ("ip arp proxy disable", "fails")] {
        let lab = with_lans(LINE, "", ["ip route 0.0.0.0 0.0.0.0 Gi0/2", &format!("{TO_SERVERS}|{lines}"), ""]);
        assert_eq!(verdict(&lab, "10.3.0.0/25", &[]), expected, "{lines}");
    }
}

#[test]
fn a_router_answers_for_its_translated_addresses_and_routes_to_the_real_ones() {
    let nat = "int g0/1;ip nat outside|int g0/3;ip nat inside|ip nat inside source static 10.3.0.5 10.0.12.50";
    let lab = |option| with_lans(LINE, "", ["", &format!("{TO_SERVERS}|{nat} {option}"), ""]);
    assert_eq!(verdict(&lab(""), "10.0.12.50/32", &[]), "holds");
    assert_eq!(verdict(&lab(""), "10.0.12.51/32", &[]), "fails");
    assert_eq!(verdict(&lab("no-alias"), "10.0.12.50/32", &[]), "fails");
}

#[test]
fn a_glbp_address_leads_to_its_router() {
    let gateway = format!("{TO_SERVERS}|int g0/1;glbp 1 ip 10.0.12.9");
    assert_ne!(
        verdict(&with_lans(LINE, "", ["ip route 0.0.0.0 0.0.0.0 10.0.12.9", &gateway, ""]), SERVER, &[]),
        "fails"
    );
}

#[test]
fn a_source_check_rests_on_the_way_back() {
    let strict = "int g0/1;ip verify unicast source reachable-via rx;ip ospf cost 9";
    let lab = with_lans(TRIANGLE, OSPF, ["", "", strict]);
    assert_eq!([verdict(&lab, SERVER, &[]), verdict(&lab, SERVER, &[[1, 2]])], ["fails", "holds"]);
}

#[test]
fn a_policy_rests_on_the_link_to_its_next_hop() {
    let policy = "int g0/0;ip policy route-map P|route-map P;set ip next-hop 10.0.12.2";
    let lab = with_lans(TRIANGLE, OSPF, [policy, "ip route 10.3.0.0 255.255.255.0 Null0", ""]);
    assert_eq!([verdict(&lab, SERVER, &[]), verdict(&lab, SERVER, &[[1, 2]])], ["fails", "holds"]);
    let dependencies = lab.network.fib_dependencies(0);
    assert_eq!(dependencies.also_looks_up, ["10.0.12.2/32".parse::<Ipv4Net>().unwrap()]);
    assert_eq!(dependencies.watched, [end(&lab, 1, "Ethernet0/2").port]);
}

#[test]
fn only_a_list_that_tests_the_ttl_minds_it() {
    let minds = |entry| lab(LINE, "", &[&format!("ip access-list extended A;{entry}")]).network.minds_ttl();
    assert_eq!(["deny ip any any ttl lt 5", "deny ip any any"].map(minds), [true, false]);
}

#[test]
fn a_vlan_interface_goes_down_with_its_last_port() {
    let vlan = "vlan 10|int range g1/1 - 2;switchport;switchport mode access;switchport access vlan 10|\
                int vlan10;ip address 10.9.0.1 255.255.255.0";
    let holders = |option: &str, ports: &[&str]| {
        let lab = lab(LINE, OSPF, &[&format!("{vlan};{option}")]);
        let down = ports.iter().filter_map(|port| lab.network.topology().link_at(end(&lab, 1, port))).collect();
        let mut count = 0;
        lab.network.state(down, false).routes.visit("10.9.0.0/24".parse().unwrap(), |_, _| count += 1).unwrap();
        count
    };
    assert_eq!(holders("", &["1/2"]), 3);
    assert_eq!(holders("", &["1/1", "1/2"]), 0);
    assert_eq!(holders("no autostate", &["1/1", "1/2"]), 3);
}
