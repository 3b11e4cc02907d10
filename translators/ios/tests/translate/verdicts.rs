//! Pairs of configs, through `reconcile` and the comparator.

use crate::common::*;

const TWO_DENIES: &str = "ip access-list extended IN\n deny tcp any any eq 23\n deny udp any any\n permit ip any any\n";
const SWAPPED: &str = "ip access-list extended IN\n deny udp any any\n deny tcp any any eq 23\n permit ip any any\n";

#[test]
fn a_config_is_a_script() {
    let typed = "conf t\nIP ACCESS-L EXT IN\n30 per ip any any\n10 den tcp any any eq telnet\nden icmp any any\n\
        no den icmp any any\n15 deny ip any any\nno 15\nip access-list resequence IN 10 10\nip access-list ext IN\n\
        15 deny udp any any\nint range gi0/1 - 2\nshut\nip nat inside\nno ip nat inside\nno shut\nexit\n\
        ip route 9.0.0.0 255.0.0.0 null 0\nno ip route 9.0.0.0 255.0.0.0\nrouter rip\nnetwork 10.0.0.0\n\
        no router rip\nend";
    assert_eq!(verdict(TWO_DENIES, typed), "equivalent");
}

#[test]
fn inert_lines_and_banners_change_nothing() {
    let noise = "banner motd ^C\ninterface Gi0/1\n shutdown\n^C\nusername a secret b\nsnmp-server contact c\n\
        line vty 0 4\n exec-timeout 5\nroute-map UNUSED permit 10\n set metric 5\ninterface Gi0/1\n description x";
    assert_eq!(verdict("", noise), "equivalent");
}

#[test]
fn no_line_is_lost_in_an_inert_block() {
    assert_eq!(verdict("", "line vty 0 4\n login\n ip route 9.0.0.0 255.0.0.0 Null0"), "different");
    assert_eq!(verdict("", "line vty 0 4\nlogin\nfrobnicate"), "inconclusive");
    assert_eq!(verdict("line con 0\nfrobnicate\n level 1", "line con 0\nfrobnicate\n level 2"), "inconclusive");
    assert_eq!(
        verdict("ip route 9.0.0.0 255.0.0.0 10.0.1.2", "end\nip route 9.0.0.0 255.0.0.0 10.0.1.2"),
        "inconclusive"
    );
}

#[test]
fn an_unchanged_opaque_line_does_not_block_a_proof() {
    for line in
        ["frobnicate", "interface Gi0/0\n ip nat enable", "router ospf 1", "interface Gi0/1\n ip pim sparse-mode"]
    {
        assert_eq!(verdict(&format!("{TWO_DENIES}{line}"), &format!("{SWAPPED}{line}")), "equivalent", "{line}");
        assert_eq!(verdict(TWO_DENIES, &format!("{TWO_DENIES}{line}")), "inconclusive", "{line}");
    }
}

#[test]
fn a_line_changes_with_all_that_it_names() {
    for (uses, what) in [
        ("interface Gi0/0\n ip policy route-map M\nroute-map M\n match ip address 5\n set vrf B", "policy routing"),
        ("line vty 0 4\n access-class 5 out", "sessions from a vty"),
        ("snmp-server tftp-server-list 5", "SNMP"),
        ("router ospf 1\n distribute-list 5 in", "a route filter"),
    ] {
        let with = |host| format!("{uses}\naccess-list 5 permit {host}");
        assert_eq!(verdict(&with("1.1.1.1"), &with("1.1.1.2")), "inconclusive", "{what}");
    }
    let timed = |end| {
        format!(
            "time-range T\n periodic daily 8:00 to {end}\nip access-list extended IN\n permit ip any any time-range T"
        )
    };
    assert_eq!(verdict(&timed("9:00"), &timed("9:00")), "equivalent");
    assert_eq!(verdict(&timed("9:00"), &timed("9:30")), "inconclusive");
}

#[test]
fn a_gateway_group_names_what_it_tracks_and_no_list() {
    for setting in ["standby 5 timers 2 7", "standby 1 priority 5", "vrrp 5 preempt", "standby 5 track 9"] {
        let with = |host| format!("interface Gi0/0\n {setting}\naccess-list 5 permit {host}");
        assert_eq!(verdict(&with("1.1.1.1"), &with("1.1.1.2")), "equivalent", "{setting}");
    }
    let tracking = |port| format!("interface Gi0/0\n standby 1 track 5\ntrack 5 interface {port} line-protocol");
    assert_eq!(verdict(&tracking("Gi0/1"), &tracking("Gi0/2")), "inconclusive");
}

#[test]
fn the_order_of_unmodelled_lines_counts() {
    assert_eq!(verdict("frobnicate\nno frobnicate", "no frobnicate\nfrobnicate"), "inconclusive");
    assert_eq!(verdict("router rip", "router rip\n auto-summary\n no auto-summary"), "inconclusive");
}

/// No modelled route sends 8.8.8.8 out of Gi0/2, so only something unmodelled can bring it to that list.
#[test]
fn a_filter_change_is_never_hidden_by_what_we_cannot_see() {
    let pair = |lines: &str| {
        let start = format!("{lines}\ninterface Gi0/2\n ip access-group 150 out\n");
        let denied = "access-list 150 deny ip any host 8.8.8.8\naccess-list 150 permit ip any any";
        verdict(&start, &format!("{start}{denied}"))
    };
    assert_eq!(pair(""), "equivalent");
    assert_eq!(pair("router eigrp 1"), "different");
    assert_eq!(pair("interface Gi0/0\n ip policy route-map M\nroute-map M\n set vrf B"), "inconclusive");
    assert_eq!(pair("interface BVI1\n ip address 10.9.0.1 255.255.255.0"), "inconclusive");

    let subinterface =
        "interface Gi0/2.5\n encapsulation dot1Q 5\n ip address 10.0.5.1 255.255.255.0\n ip access-group 9 in\n";
    assert_eq!(verdict(subinterface, &format!("{subinterface}access-list 9 deny any")), "different");
}

#[test]
fn a_confirmed_difference_stands_beside_an_opaque_line() {
    let nat = "interface Gi0/2\n ip nat enable\n";
    assert_eq!(verdict(nat, &format!("{nat}{TWO_DENIES}")), "different");
}

#[test]
fn a_static_route_competes_with_learnt_ones() {
    let route = |distance| format!("ip route 9.0.0.0 255.0.0.0 10.0.2.2 {distance}\n");
    assert_eq!(verdict(&route(1), &route(200)), "equivalent");
    assert_eq!(verdict(&(route(1) + "router ospf 1"), &(route(200) + "router ospf 1")), "inconclusive");
}

#[test]
fn a_switch_may_need_ip_routing() {
    let switch = "interface Gi0/1\n no switchport\n";
    assert_eq!(verdict("", "ip routing"), "equivalent");
    assert_eq!(verdict(switch, &format!("{switch}ip routing")), "inconclusive");
}

#[test]
fn a_stale_table_hides_no_change() {
    let learnt = format!("{CEF}9.0.0.0/8 10.0.2.2 Gi0/2");
    let against_base = |lines: &str, table: &str| {
        let changed = base_with(lines);
        let (verdict, _) = diff(&[BASE, ARP, table], &[&changed, ARP, table]);
        assert_eq!(diff(&[&changed, ARP, table], &[BASE, ARP, table]).0, verdict);
        verdict
    };
    assert_eq!(against_base("ip route 9.0.0.0 255.0.0.0 Null0", CEF), "different");
    assert_eq!(against_base("no ip route 0.0.0.0 0.0.0.0 10.0.1.2", CEF), "different");
    assert_eq!(against_base("ip route 9.0.0.0 255.0.0.0 10.0.1.2", CEF), "equivalent");
    assert_eq!(against_base("ip route 9.0.0.0 255.0.0.0 10.0.1.2", &learnt), "different");
    assert_eq!(against_base("ip route 9.0.0.0 255.0.0.0 10.0.1.2 250", &learnt), "inconclusive");
    assert_eq!(against_base("ip route 7.0.0.0 255.0.0.0 9.9.9.9", &learnt), "different");
}

#[test]
fn new_hardware_borrows_macs_and_tables() {
    let renamed = BASE.replace("GigabitEthernet0/", "TenGigabitEthernet1/");
    let (verdict, notes) = diff(&[BASE, ARP], &[&renamed]);
    assert_eq!(verdict, "equivalent");
    assert_eq!(
        notes,
        [
            "no file gives AFTER's own MAC on TenGigabitEthernet1/0, TenGigabitEthernet1/1: \
             it is assumed to be the other side's",
            "AFTER has no ARP table, so it borrows BEFORE's entries",
        ]
    );
}

#[test]
fn a_changed_list_that_nothing_uses_is_a_note() {
    let [before, after] = ["permit", "deny"].map(|verdict| base_with(&format!("access-list 9 {verdict} any")));
    let note = "access list 9 changed, but nothing that is up uses it".to_owned();
    assert_eq!(diff(&[&before], &[&after]), ("equivalent", vec![note]));
}

#[test]
fn beside_lists_alone_other_changes_still_count() {
    let lower = |rest: &str| {
        let router = read_files(&[&format!("access-list 1 permit any\n{rest}")], 0).unwrap();
        router.lower_acls(&[("1".into(), "1".into())]).unwrap()
    };
    assert_eq!(judge(&lower(""), &lower("access-list 1 deny any")), "equivalent");
    assert_eq!(judge(&lower(""), &lower("mac access-list extended M\n deny any any")), "inconclusive");
}
