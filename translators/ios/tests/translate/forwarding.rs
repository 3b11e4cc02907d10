//! The fates of single packets.

use samefate_hsa::{Field, Header, eth_type, frag, proto};

use crate::common::*;

const OUT: &str = "Gi0/1 10.0.1.2";

fn filtered(entries: &str, header: Header) -> String {
    outcome(&device(&format!("ip access-list extended IN\n{entries}"), &[]), header)
}

#[test]
fn a_routed_packet_gets_new_macs_and_a_lower_ttl() {
    let fate = fates(&device("", &[ARP]), tcp("8.8.8.8", 80)).remove(0);
    let sent = [Field::ETH_SRC, Field::ETH_DST, Field::TTL].map(|field| fate.outputs[0].header.get(field));
    assert_eq!(sent, [0x0200_0000_0101, 0x0200_0000_0102, 63]);
    let lines: Vec<_> = fate.steps.iter().filter_map(|step| step.source.place).map(|at| (at.file.0, at.line)).collect();
    assert_eq!(lines, [(0, 9), (1, 4)]);
}

#[test]
fn a_port_takes_only_untagged_frames_for_the_router() {
    let router = device("", &[ARP]);
    let arp = |target| {
        let fields = [(Field::ETH_TYPE, eth_type::ARP), (Field::ETH_DST, u128::MAX), (Field::ARP_TPA, ip(target))];
        Header::from_iter(fields)
    };
    assert_eq!(outcome(&router, tcp("8.8.8.8", 80).with(Field::VLAN, 0x1007)), "drop");
    assert_eq!(outcome(&router, tcp("8.8.8.8", 80).with(Field::ETH_DST, 0x0200_0000_0101)), "drop");
    assert_eq!(outcome(&router, arp("10.0.0.1")), "local");
    assert_eq!(outcome(&router, arp("10.0.0.2")), "drop");
}

#[test]
fn computed_routes_match_cef() {
    let router = device(
        "interface Gi0/2\n ip address 10.0.3.1 255.255.255.0 secondary\ninterface Lo0\n ip address 1.1.1.1 255.255.255.0
ip route 20.0.0.0 255.0.0.0 10.0.2.2\nip route 20.0.0.0 255.0.0.0 10.0.1.3\nip route 30.0.0.0 255.0.0.0 Null0
ip route 40.0.0.0 255.0.0.0 Gi0/2\nip route 50.0.0.0 255.0.0.0 20.0.0.1 name FAR",
        &[],
    );
    for (destination, expected) in [
        ("10.0.3.7", "Gi0/2 10.0.3.7"),
        ("10.0.3.1", "local"),
        ("10.0.3.255", "local"),
        ("1.1.1.1", "local"),
        ("1.1.1.2", "drop"),
        ("127.0.0.1", "drop"),
        ("224.0.0.5", "local"),
        ("20.1.1.1", "Gi0/1 10.0.1.3 | Gi0/2 10.0.2.2"),
        ("30.1.1.1", "drop"),
        ("40.1.1.1", "Gi0/2 40.1.1.1"),
        ("50.1.1.1", "Gi0/1 10.0.1.3 | Gi0/2 10.0.2.2"),
    ] {
        assert_eq!(outcome(&router, tcp(destination, 80)), expected, "{destination}");
    }
}

#[test]
fn own_addresses_skip_the_ttl_check_and_the_outbound_list() {
    let router = device("access-list 1 deny any\ninterface Gi0/1\n ip access-group 1 out", &[]);
    assert_eq!(outcome(&router, tcp("10.0.1.1", 22).with(Field::TTL, 1)), "local");
    assert_eq!(outcome(&router, tcp("10.0.1.7", 22)), "drop");
    assert_eq!(outcome(&router, tcp("10.0.2.7", 22).with(Field::TTL, 1)), "drop");
    assert_eq!(outcome(&router, tcp("10.0.2.7", 22).with(Field::TTL, 2)), "Gi0/2 10.0.2.7");
}

#[test]
fn a_given_table_is_used_as_it_is() {
    let rows = "20.0.0.0/8  10.0.1.2  Gi0/1\n    10.0.2.2  Gi0/2\n30.0.0.0/8 0.0.0.0 Null0\n40.0.0.0/8 10.0.2.9 Gi0/2
10.0.2.1/32 drop\n50.0.0.0/8 10.9.9.9 Tunnel7";
    let router = device("ip route 60.0.0.0 255.0.0.0 Null0", &[ARP, &format!("{CEF}{rows}")]);
    for (destination, expected) in [
        ("20.1.1.1", "Gi0/1 02:00:00:00:01:02 | Gi0/2 02:00:00:00:02:02"),
        ("30.1.1.1", "drop"),
        ("40.1.1.1", "controller"),
        ("50.1.1.1", "unknown"),
        ("60.1.1.1", "Gi0/1 02:00:00:00:01:02"),
        ("10.0.2.1", "local"),
        ("10.0.2.2", "Gi0/2 02:00:00:00:02:02"),
        ("10.0.2.9", "controller"),
        ("10.0.2.255", "drop"),
    ] {
        assert_eq!(outcome(&router, tcp(destination, 80)), expected, "{destination}");
    }
}

#[test]
fn port_operators_have_the_right_bounds() {
    for (test, permitted) in [
        ("eq www", &[80][..]),
        ("eq 79 81", &[79, 81]),
        ("neq 80", &[0, 79, 81, 65535]),
        ("lt 80", &[0, 79]),
        ("gt 80", &[81, 65535]),
        ("range 79 www", &[79, 80]),
    ] {
        let entry = format!("permit tcp any any {test}");
        let passes = |port: &u128| filtered(&entry, tcp("8.8.8.8", *port)) == OUT;
        assert_eq!([0, 79, 80, 81, 65535].into_iter().filter(passes).collect::<Vec<_>>(), permitted, "{test}");
    }
}

#[test]
fn entries_test_what_they_say() {
    let web = || tcp("8.8.8.8", 80);
    let icmp = |kind, code| {
        tcp("8.8.8.8", 0).with(Field::PROTO, proto::ICMP).with(Field::ICMP_TYPE, kind).with(Field::ICMP_CODE, code)
    };
    for (entry, matching, other) in [
        ("tcp any any established", web().with(Field::TCP_FLAGS, 4), web().with(Field::TCP_FLAGS, 2)),
        ("tcp any any match-all +syn -ack", web().with(Field::TCP_FLAGS, 2), web().with(Field::TCP_FLAGS, 0x12)),
        ("tcp any eq 80 any", web().with(Field::SRC_PORT, 80), web()),
        ("ip any 8.0.8.9 0.255.0.1", web(), tcp("8.8.9.8", 80)),
        ("icmp any any unreachable", icmp(3, 9), icmp(4, 9)),
        ("icmp any any packet-too-big log", icmp(3, 4), icmp(3, 3)),
        ("ip any any dscp ef", web().with(Field::TOS, 0xb9), web().with(Field::TOS, 0xbc)),
        ("ip any any precedence critical", web().with(Field::TOS, 0xbc), web().with(Field::TOS, 0xc0)),
        ("ip any any ttl gt 9", web().with(Field::TTL, 10), web().with(Field::TTL, 9)),
    ] {
        let entry = format!("permit {entry}");
        assert_eq!([filtered(&entry, matching), filtered(&entry, other)], [OUT, "drop"], "{entry}");
    }
}

#[test]
fn a_later_fragment_passes_a_permit_of_ports_and_skips_a_deny() {
    let later = || tcp("8.8.8.8", 0).with(Field::FRAG, frag::LATER);
    assert_eq!(filtered("permit tcp any any eq 25", later()), OUT);
    assert_eq!(filtered("deny tcp any any eq 0\npermit ip any any", later()), OUT);
    assert_eq!(filtered("deny tcp any any\npermit ip any any", later()), "drop");
    let no_fragments = "deny ip any any fragments\npermit ip any any";
    assert_eq!(filtered(no_fragments, later()), "drop");
    assert_eq!(filtered(no_fragments, later().with(Field::FRAG, frag::FIRST)), OUT);
}

#[test]
fn an_entry_with_only_a_source_means_any_protocol() {
    assert_eq!(filtered("deny 10.0.0.9\npermit any", tcp("8.8.8.8", 80)), "drop");
    assert_eq!(filtered("deny 10.0.0.8\npermit any", tcp("8.8.8.8", 80)), OUT);
}

#[test]
fn an_unreadable_entry_casts_doubt_only_on_what_it_could_match() {
    let entries = "deny tcp any host 8.8.8.8 eq 25 htttp\npermit ip any any";
    assert_eq!(filtered(entries, tcp("8.8.8.8", 80)), format!("{OUT} | drop"));
    assert_eq!(filtered(entries, tcp("8.8.8.9", 80)), OUT);
    let router = device(&format!("ip access-list extended IN\n{entries}"), &[]);
    assert_eq!(
        router.warnings()[0].message,
        "can't read this access list entry: it stops making sense at `eq 25 <hidden>`"
    );
    assert_eq!(router.warnings()[0].place.map(|place| place.line), Some(12));
}

#[test]
fn an_unmodelled_line_touches_only_its_own_packets() {
    let router = device("interface Gi0/2\n ip nat enable\n ip pim sparse-mode\n ipv6 frobnicate", &[]);
    assert_eq!(outcome(&router, tcp("8.8.8.8", 80)), OUT);
    assert_eq!(outcome(&router, tcp("10.0.2.7", 80)), "unknown");
    assert_eq!(outcome(&router, tcp("239.1.1.1", 80)), "unknown");
    assert_eq!(outcome(&router, Header::default().with(Field::ETH_TYPE, eth_type::IPV6)), "unknown");
    assert_eq!(outcome(&device("frobnicate all", &[]), tcp("8.8.8.8", 80)), "unknown");
}

#[test]
fn a_learnt_route_may_use_any_interface() {
    let router = device("router eigrp 1\n network 10.0.0.0", &[]);
    assert_eq!(outcome(&router, tcp("8.8.8.8", 80)), format!("{OUT} | Gi0/0 0.0.0.0 | Gi0/1 0.0.0.0 | Gi0/2 0.0.0.0"));
    assert_eq!(outcome(&router, tcp("10.0.2.7", 80)), "Gi0/2 10.0.2.7");
}

#[test]
fn lists_alone_lead_to_one_port() {
    let router = read_files(&["access-list 102 permit tcp any any eq 22\naccess-list 7 deny any"], 0).unwrap();
    assert_eq!(router.acl_names(), ["102", "7"]);
    let list = |name: &str| router.lower_acls(&[("list".into(), name.into())]).unwrap();
    assert_eq!(fates(&list("102"), tcp("8.8.8.8", 22))[0].outputs[0].header, tcp("8.8.8.8", 22));
    assert_eq!(outcome(&list("102"), tcp("8.8.8.8", 23)), "drop");
    assert_eq!(outcome(&list("missing"), tcp("8.8.8.8", 23)), "permit 00:00:00:00:00:00");
}
