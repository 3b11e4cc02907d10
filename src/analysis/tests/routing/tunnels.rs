//! Tunnels as links: what their ends must agree on, and what carries them.

use crate::lab::{LINE, Lab, lab};

const EIGRP: &str =
    "version 17.9|router eigrp 1;network 10.8.0.0 0.0.0.255;network 1.0.0.0;network 2.0.0.0;network 3.0.0.0";
const IKEV2: &str = "crypto ikev2 keyring K;peer ANY; address 0.0.0.0 0.0.0.0; pre-shared-key one\
    |crypto ikev2 profile I;match identity remote any;authentication local pre-share;authentication remote pre-share;keyring local K\
    |crypto ipsec transform-set T esp-aes esp-sha-hmac|crypto ipsec profile P;set transform-set T;set ikev2-profile I\
    |int Tunnel0;tunnel protection ipsec profile P";
const IKEV1: &str = "crypto isakmp policy 1;encr aes;authentication pre-share;group 14|crypto isakmp key one address 0.0.0.0\
    |crypto ipsec transform-set T esp-aes esp-sha-hmac|crypto ipsec profile P;set transform-set T\
    |int Tunnel0;tunnel mode ipsec ipv4;tunnel protection ipsec profile P";

/// `up`, `down` or `unknown`, by R1's route to R3's loopback.
fn state(lab: &Lab, down: &[[usize; 2]]) -> &'static str {
    match (lab.gap(1, !down.is_empty()), lab.route_without(down, 1, "3.3.3.3/32").as_str()) {
        ("", "") => "down",
        ("", _) => "up",
        _ => "unknown",
    }
}

/// A tunnel from R1 to R3, which R2 carries.
fn point_to_point([first, middle, last]: [&str; 3]) -> Lab {
    let end = |own, source, destination, hop, lines| {
        format!(
            "{EIGRP}|ip route {destination} 255.255.255.255 {hop}|int Tunnel0;ip address 10.8.0.{own} 255.255.255.0;\
             tunnel source {source};tunnel destination {destination}|{lines}"
        )
    };
    let ends =
        [end(1, "10.0.12.1", "10.0.23.3", "10.0.12.2", first), end(3, "10.0.23.3", "10.0.12.1", "10.0.23.2", last)];
    lab(LINE, "", &[&ends[0], middle, &ends[1]])
}

/// R2 is the hub of R1 and R3, and a provider outside the snapshot carries their tunnel.
fn dmvpn(own: [&str; 3]) -> Lab {
    let config = |id: usize| {
        let role =
            if id == 2 { "no ip split-horizon eigrp 1" } else { "ip nhrp nhs 10.8.0.2 nbma 198.51.2.2 multicast" };
        format!(
            "{EIGRP}|int range g0/1 - 3;shutdown|int g1/0;ip address 198.51.{id}.2 255.255.255.252\
             |ip route 198.51.0.0 255.255.0.0 198.51.{id}.1|int Tunnel0;ip address 10.8.0.{id} 255.255.255.0;\
             tunnel source g1/0;tunnel mode gre multipoint;ip nhrp network-id 1;{role}|{}",
            own[id - 1]
        )
    };
    lab(LINE, "", &[1, 2, 3].map(config).each_ref().map(String::as_str))
}

fn denying(what: &str, port: &str, way: &str) -> String {
    format!("access-list 100 deny {what}|access-list 100 permit ip any any|int {port};ip access-group 100 {way}")
}

#[test]
fn a_tunnel_works_if_its_ends_agree_and_its_outer_packets_arrive() {
    let (key, ipip) = ("int Tunnel0;tunnel key 1", "int Tunnel0;tunnel mode ipip");
    let no_gre = |port, way| denying("gre any any", port, way);
    for (own, expected) in [
        (["", "", ""], "up"),
        ([key, "", key], "up"),
        ([key, "", ""], "down"),
        ([ipip, &no_gre("g0/1", "in"), ipip], "up"),
        ([ipip, "", ""], "down"),
        (["int Tunnel0;tunnel source lo0", "", ""], "down"),
        ([&no_gre("g0/2", "in"), "", ""], "down"),
        ([&no_gre("g0/2", "out"), "", ""], "unknown"),
        ([&no_gre("Tunnel0", "in"), "", ""], "up"),
        (["", &no_gre("g0/3", "in"), ""], "down"),
        (["", "ip route 10.0.23.3 255.255.255.255 Null0", ""], "down"),
        (["", "ip route 10.0.23.3 255.255.255.255 10.0.12.1", ""], "unknown"),
        (["int Tunnel0;tunnel checksum", "", ""], "unknown"),
    ] {
        assert_eq!(state(&point_to_point(own), &[]), expected, "{own:?}");
    }
}

#[test]
fn a_tunnel_fails_with_what_carries_it() {
    let statics = "ip route 9.0.0.0 255.0.0.0 Tunnel0|ip route 9.0.0.0 255.0.0.0 10.0.12.2 200";
    let [plain, watchful] =
        ["", "|int Tunnel0;keepalive 10 3"].map(|lines| point_to_point([&format!("{statics}{lines}"), "", ""]));
    assert_eq!([[1, 2], [2, 3]].map(|link| state(&plain, &[link])), ["down"; 2]);
    // Without keepalives, an end stays up while it has a route to its destination.
    assert_eq!(plain.route_without(&[[2, 3]], 1, "9.0.0.0/8"), "Static 0 via link");
    assert_eq!(watchful.route(1, "9.0.0.0/8"), "Static 0 via link");
    assert_eq!(watchful.route_without(&[[2, 3]], 1, "9.0.0.0/8"), "Static 0 via 2");
}

#[test]
fn the_ends_of_ipsec_must_share_keys_and_algorithms() {
    let new_key = format!("{IKEV2}|crypto ikev2 keyring K;peer ANY; pre-shared-key two");
    for (first, middle, last, expected) in [
        (IKEV2, "", IKEV2, "up"),
        (IKEV1, "", IKEV1, "up"),
        (IKEV2, "", "", "down"),
        (IKEV2, "", &new_key, "down"),
        (&new_key, "", &IKEV2.replace("key one", "key 0 two"), "up"),
        (IKEV2, "", &IKEV2.replace("key one", "key 6 hidden"), "up"),
        (IKEV2, "", &IKEV2.replace("esp-aes", "esp-aes 256"), "down"),
        (IKEV2, "", &IKEV2.replace("esp-aes", "esp-aes 128"), "up"),
        (IKEV2, "", &IKEV2.replace("remote any", "remote address 192.0.2.1"), "down"),
        (IKEV1, "", &IKEV1.replace("key one", "key two"), "down"),
        (IKEV1, "", &IKEV1.replace("group 14", "group 2"), "down"),
        (IKEV1, "", &format!("{IKEV1}|crypto ipsec profile P;set pfs group14"), "unknown"),
        (IKEV2, &denying("gre any any", "g0/1", "in"), IKEV2, "up"),
        (IKEV2, &denying("esp any any", "g0/1", "in"), IKEV2, "down"),
        (IKEV2, &denying("udp any any eq isakmp", "g0/1", "in"), IKEV2, "unknown"),
    ] {
        assert_eq!(state(&point_to_point([first, middle, last]), &[]), expected, "{first} {middle} {last}");
    }
}

#[test]
fn spokes_hear_each_other_through_their_hub() {
    let password = |word| format!("int Tunnel0;ip nhrp authentication {word}");
    let [one, two] = ["one", "two"].map(password);
    let first_phase = "int Tunnel0;tunnel mode gre ip;tunnel destination 198.51.2.2";
    for (own, expected) in [
        (["", "", ""], "up"),
        ([first_phase, "", first_phase], "up"),
        ([&one, &one, &one], "up"),
        ([&one, &one, &two], "down"),
        (["", "int Tunnel0;ip split-horizon eigrp 1", ""], "down"),
        (["", "int Tunnel0;no ip nhrp map multicast dynamic", ""], "down"),
        (["", "", "int Tunnel0;no ip nhrp map multicast 198.51.2.2"], "down"),
        (["", "", "int g1/0;shutdown"], "down"),
        (["", "", "no ip route 198.51.0.0 255.255.0.0 198.51.3.1"], "down"),
        (["", &denying("gre host 198.51.3.2 any", "g1/0", "in"), ""], "down"),
        (["int Tunnel0;ip nhrp nhs 10.8.0.9 nbma 198.51.9.2 multicast", "", ""], "unknown"),
    ] {
        assert_eq!(state(&dmvpn(own), &[]), expected, "{own:?}");
    }
    // The tunnel has 100 kbit/s and a delay of 50 ms.
    assert_eq!(dmvpn(["", "", ""]).route(1, "3.3.3.3/32"), "EigrpInternal 28288000 via 2");
    let direct = dmvpn(["", "int Tunnel0;no ip next-hop-self eigrp 1", ""]);
    assert_eq!(direct.route(1, "3.3.3.3/32"), "EigrpInternal 28288000 via 3");
}

#[test]
fn ospf_runs_over_a_multipoint_tunnel() {
    let route = |hub: &str, spoke: &str| {
        let ospf = |kind| {
            format!(
                "no router eigrp 1|router ospf 1|int lo0;ip ospf 1 area 0|int Tunnel0;ip ospf 1 area 0;ip ospf network {kind}"
            )
        };
        let lab = dmvpn([&ospf(spoke), &ospf(hub), &ospf(spoke)]);
        format!("{}{}", lab.route(1, "3.3.3.3/32"), lab.gap(1, false))
    };
    assert_eq!(route("point-to-multipoint", "point-to-multipoint"), "OspfIntra 2001 via 2");
    assert_eq!(route("broadcast", "broadcast;ip ospf priority 0"), "OspfIntra 1001 via 3");
}
