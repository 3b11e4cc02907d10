//! A line is inert only where nothing in its config depends on it.

use samefate_device::LineStatus;
use samefate_ios::changed_lines;

use crate::common::*;

const OSPF: &str = "router ospf 1\n network 10.0.1.0 0.0.0.255 area 0";
const CHAP: &str =
    "interface Serial0/0\n ip address 10.9.0.1 255.255.255.252\n encapsulation ppp\n ppp authentication chap";
const ACCESS_PORT: &str = "interface Gi0/3\n switchport mode access";
const DOT1X: &str = "aaa new-model\ninterface Gi0/3\n switchport mode access\n authentication port-control auto";
const POOL: &str = "ip dhcp pool LAN\n network 10.0.0.0 255.255.255.0";

/// Something that depends on a line, something like it that doesn't, and two forms of the line.
const DEPENDENTS: &[[&str; 4]] = &[
    ["interface Gi0/1\n ip os 1 area 0", "interface Gi0/1\n ip os cost 1", "", "interface Gi0/1\n mtu 1400"],
    ["interface Gi0/3\n auth port-control auto", ACCESS_PORT, "", "radius-server host 10.0.0.9"],
    ["interface Gi0/3\n xconnect 9.9.9.9 1 encapsulation mpls", ACCESS_PORT, "", "interface Gi0/3\n mtu 1600"],
    ["interface Gi0/3\n channel-group 1 mode on", ACCESS_PORT, "", "interface Gi0/3\n mtu 1600"],
    [
        "interface Tu0\n ip ospf 1 area 0",
        "interface Tu0\n ip ospf 1 area 0\n ip mtu 1400",
        "",
        "interface Gi0/1\n ip mtu 1400",
    ],
    ["router ospf 1\n mpls ldp autoconfig", OSPF, "", "interface Gi0/1\n no mpls ip"],
    ["l2tp-class C\n authentication", "", "", "hostname r2"],
    ["ip sla 1\n http get http://example.com", "ip sla 1\n icmp-echo 10.0.0.9", "", "ip name-server 10.0.0.53"],
    ["ip access-list extended IN\n deny ip any host bad", "", "ip host bad 9.0.0.1", "ip host bad 9.0.0.2"],
    [
        "crypto ipsec profile P",
        "crypto ipsec profile P\ncrypto isakmp key k address 0.0.0.0",
        "",
        "crypto pki trustpoint T",
    ],
    [OSPF, "router bgp 1", "interface Gi0/1\n mtu 1500", "interface Gi0/1\n mtu 1400"],
    [OSPF, "router ospf 1\n network 10.0.2.0 0.0.0.255 area 0", "", "interface Gi0/1\n ip mtu 1400"],
    [
        OSPF,
        "router ospf 1\n network 0.0.0.0 255.255.255.255 area 0\n passive-interface Gi0/1",
        "",
        "interface Gi0/1\n mtu 9000",
    ],
    ["router isis\ninterface Gi0/1\n ip router isis", "router rip", "", "system mtu 9000"],
    ["interface Gi0/1\n ipv6 enable", "", "", "interface Gi0/1\n mtu 1000"],
    ["router eigrp 1", "router rip", "interface Gi0/1\n speed 100", "interface Gi0/1\n speed 10"],
    ["interface Gi0/3\n switchport mode trunk", ACCESS_PORT, "", "interface Gi0/3\n speed 100"],
    [CHAP, "", "username peer password one", "username peer password two"],
    [CHAP, "interface Serial0/0\n encapsulation ppp\n ppp authentication pap", "", "hostname r2"],
    [
        "interface Serial0/0\n encapsulation ppp\n ppp authentication pap",
        CHAP,
        "username peer secret one",
        "username peer secret two",
    ],
    ["crypto map M client authentication list X", "", "", "username guest secret two"],
    [DOT1X, ACCESS_PORT, "radius-server key one", "radius-server key two"],
    [DOT1X, ACCESS_PORT, "", "aaa group server radius G\n server name A"],
    [DOT1X, ACCESS_PORT, "vlan 5\n name staff", "vlan 5\n name guests"],
    [
        DOT1X,
        ACCESS_PORT,
        "ip access-list extended F\n deny ip any any",
        "ip access-list extended F\n permit ip any any",
    ],
    [DOT1X, ACCESS_PORT, "", "policy-map P\n class class-default\n  drop"],
    [
        "aaa new-model\naaa authentication ppp default group tacacs+\ninterface Se0/0\n ppp authentication pap",
        DOT1X,
        "",
        "tacacs-server host 10.0.0.9",
    ],
    ["snmp-server community <configuration removed>", "", "access-list 9 permit 10.0.0.9", "access-list 9 permit any"],
    [
        "crypto isakmp policy 1",
        "crypto isakmp policy 1\n authentication pre-share",
        "",
        "crypto pki trustpoint T\n revocation-check crl",
    ],
    [
        "crypto map M 1 ipsec-isakmp\n set peer hub.example.com dynamic",
        "crypto map M 1 ipsec-isakmp\n set peer 10.0.0.9",
        "",
        "ip name-server 10.0.0.53",
    ],
    ["interface Gi0/3\n switchport voice vlan 5", ACCESS_PORT, "", "no cdp run"],
    ["interface Gi0/3\n switchport voice vlan 5", ACCESS_PORT, "", "interface Gi0/3\n no cdp enable"],
    [POOL, "", "", "no service dhcp"],
    [POOL, "", "ip dhcp excluded-address 10.0.0.1 10.0.0.99", "ip dhcp excluded-address 10.0.0.1 10.0.0.254"],
    [
        "spanning-tree portfast edge bpdufilter default\ninterface Gi0/3\n switchport",
        ACCESS_PORT,
        "",
        "interface Gi0/3\n spanning-tree portfast",
    ],
    ["ip community-list 100 permit _1:1_", "ip community-list 1 permit 1:1", "", "ip bgp-community new-format"],
];

fn standings(before: &str, after: &str) -> Vec<LineStatus> {
    let [before, after] = [before, after].map(|lines| read_files(&[&base_with(lines)], 0).unwrap());
    changed_lines([&before, &after]).into_iter().map(|line| line.standing).collect()
}

#[test]
fn a_line_counts_only_beside_what_depends_on_it() {
    for [dependent, bystander, old, new] in DEPENDENTS {
        let beside = |context| [old, new].map(|line| format!("{context}\n!\n{line}"));
        let [before, after] = beside(dependent);
        assert_eq!(verdict(&before, &after), "inconclusive", "{after}");
        assert!(standings(&before, &after).contains(&LineStatus::Opaque), "{after}");
        let [before, after] = beside(bystander);
        assert_eq!(verdict(&before, &after), "equivalent", "{after}");
        let standings = standings(&before, &after);
        assert!(
            !standings.is_empty() && standings.iter().all(|standing| matches!(standing, LineStatus::Inert(_))),
            "{after}"
        );
    }
}

#[test]
fn some_lines_of_a_quiet_block_are_never_inert() {
    for (block, inert, opaque) in [
        (POOL, "dns-server 10.0.0.53\n lease 7\n option 150 ip 10.0.0.5", "option 121 hex 00.0a00.0009"),
        (POOL, "domain-name example.com", "default-router 10.0.0.9"),
        ("line aux 0", "transport input none\n exec-timeout 5", "transport input telnet"),
        ("interface Gi0/1", "keepalive 5\n duplex full\n media-type rj45", "media-type sfp"),
        ("interface Gi0/1", "ipv6 nd ra interval 30", "ipv6 nd ra suppress"),
        ("interface Gi0/1", "power inline auto", "power inline never"),
        ("interface Serial0/0", "serial restart-delay 0", "no keepalive"),
        ("interface Serial0/0", "load-interval 30", "crc 32"),
    ] {
        assert_eq!(verdict(block, &format!("{block}\n {inert}")), "equivalent", "{inert}");
        assert_eq!(verdict(block, &format!("{block}\n {opaque}")), "inconclusive", "{opaque}");
    }
}

#[test]
fn a_tracked_object_changes_with_the_route_that_it_watches() {
    let tracking = "track 1 ip route 8.8.8.8/32 reachability\nip route 9.0.0.0 255.0.0.0 10.0.2.2 track 1\n";
    assert_eq!(verdict(tracking, &format!("{tracking}ip route 8.8.8.8 255.255.255.255 10.0.1.2")), "inconclusive");
    assert_eq!(verdict(tracking, &format!("{tracking}ip route 8.8.8.9 255.255.255.255 10.0.1.2")), "equivalent");
}

#[test]
fn the_type_of_a_link_is_not_dropped() {
    assert_eq!(verdict("interface Se0/0.1 point-to-point", "interface Se0/0.1 multipoint"), "inconclusive");
}

#[test]
fn a_service_that_opens_to_more_sources_is_a_difference() {
    let vty = |lines| format!("line vty 0 4\n {lines}");
    for (before, after, wanted) in [
        (&*vty("transport input ssh"), &*vty("transport input ssh telnet"), "different"),
        (&vty("transport input telnet ssh"), &vty("transport input ssh telnet"), "equivalent"),
        (&vty("transport input ssh\n no exec"), &vty("transport input ssh"), "different"),
        (&vty("login"), &vty("transport input ssh"), "inconclusive"),
        (&vty("transport input ssh"), &vty("transport input ssh\nline vty 5 15\n transport input all"), "different"),
        (&vty("transport input ssh"), &vty("transport input ssh\nline vty 5 15\n transport input ssh"), "equivalent"),
        (&vty("transport input ssh"), &vty("transport input ssh\nline vty 5 15\n login"), "inconclusive"),
        ("no ip http server", "ip http server", "different"),
        ("", "no ip http server", "inconclusive"),
        ("ip http server", "ip http server\nip http port 8080", "inconclusive"),
        ("no ip http server", "no ip http server\nip http port 8080", "equivalent"),
        ("", "netconf-yang", "different"),
        ("", "service tcp-small", "inconclusive"),
        (
            "ntp access-group peer 9\naccess-list 9 deny any",
            "ntp access-group peer 9\naccess-list 9 deny any\nno ntp",
            "different",
        ),
        ("", "no service tcp-small-servers", "equivalent"),
        ("", "ip rcmd remote-host a 10.0.0.9 b enable", "inconclusive"),
        ("", "tftp-server flash:image", "inconclusive"),
        ("", "snmp-server community a RO", "different"),
        ("snmp-server community a RO", "snmp-server community a RW", "different"),
        ("snmp-server community a RO", "snmp-server community b RO\nsnmp-server community c", "equivalent"),
        ("snmp-server group G v3 priv", "snmp-server group G v3 priv write V", "different"),
        ("snmp-server community 7 0A1B RO", "snmp-server community 7 0A1B RW", "inconclusive"),
        ("snmp-server community a RO", "snmp-server community <secret hidden> RO", "equivalent"),
        ("snmp-server community a RO", "snmp-server community <configuration removed>", "inconclusive"),
        ("snmp-server user u G v3", "snmp-server user v G v3 auth sha x\nsnmp-server user w G v3", "equivalent"),
        ("snmp-server user u G v3", "snmp-server user u OPEN v3", "inconclusive"),
        ("snmp-server group G v3 priv", "snmp-server group G v3 noauth", "inconclusive"),
        (&vty("login"), &vty("no login"), "inconclusive"),
        ("aaa authentication login default local", "aaa authentication login default none", "inconclusive"),
        ("ip http active-session-modules none", "", "inconclusive"),
        ("voice service voip", "voice service voip\n ip address trusted list\n  ipv4 0.0.0.0 0.0.0.0", "inconclusive"),
    ] {
        assert_eq!(verdict(before, after), wanted, "{before} against {after}");
    }
}

#[test]
fn a_line_that_rancid_turned_into_a_comment_still_counts() {
    let bgp = "router bgp 1\n neighbor 10.0.1.2 remote-as 2\n";
    assert_eq!(verdict(bgp, &format!("{bgp}! neighbor 10.0.1.2 password <removed>")), "inconclusive");
    assert_eq!(verdict("", "!enable secret <removed>\n! The old key was <removed>"), "equivalent");
}
