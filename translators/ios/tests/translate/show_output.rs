//! What each kind of `show` output does to a packet's fate.

use samefate_device::translator::FileKind;
use samefate_hsa::Field;
use samefate_ios::recognise;

use crate::common::*;

const LEGEND: &str = "Codes: L - local, C - connected, S - static, R - RIP, M - mobile, B - BGP
       D - EIGRP, EX - EIGRP external, O - OSPF, IA - OSPF inter area
";

const ROUTES: &str = "Codes: L - local, C - connected, S - static, R - RIP, M - mobile, B - BGP
       D - EIGRP, EX - EIGRP external, O - OSPF, IA - OSPF inter area

Gateway of last resort is 10.0.1.2 to network 0.0.0.0

S*    0.0.0.0/0 [1/0] via 10.0.1.2
      10.0.0.0/8 is variably subnetted, 4 subnets, 2 masks
C        10.0.0.0/24 is directly connected, GigabitEthernet0/0
L        10.0.0.1/32 is directly connected, GigabitEthernet0/0
C        10.0.1.0/24 is directly connected, GigabitEthernet0/1
C        10.0.2.0/24 is directly connected, GigabitEthernet0/2
B     20.0.0.0/8 [200/0] via 172.16.1.9, 2w0d
O     30.0.0.0/8 is a summary, 00:01:02, Null0
      172.16.0.0/24 is subnetted, 2 subnets
O E2     172.16.1.0 [110/20] via 10.0.2.2, 1d18h, GigabitEthernet0/2
D EX     172.16.2.0
           [170/2816] via 10.0.1.3, 00:12:03, GigabitEthernet0/1
           [170/2816] via 10.0.2.3, 00:12:03, GigabitEthernet0/2
";

const SAME_IN_CEF: &str = "Prefix Next Hop Interface
0.0.0.0/0           10.0.1.2   GigabitEthernet0/1
0.0.0.0/8           drop
0.0.0.0/32          receive
10.0.0.0/24         attached   GigabitEthernet0/0
10.0.0.0/32         receive    GigabitEthernet0/0
10.0.0.1/32         receive    GigabitEthernet0/0
10.0.0.255/32       receive    GigabitEthernet0/0
10.0.1.0/24         attached   GigabitEthernet0/1
10.0.1.0/32         receive
10.0.1.2/32         attached   GigabitEthernet0/1
10.0.1.255/32       receive
10.0.2.0/24         attached   GigabitEthernet0/2
10.0.2.0/32         receive
10.0.2.255/32       receive
20.0.0.0/8          10.0.2.2   GigabitEthernet0/2
30.0.0.0/8          attached   Null0
172.16.1.0/24       10.0.2.2   GigabitEthernet0/2
172.16.2.0/24       10.0.1.3   GigabitEthernet0/1
                    10.0.2.3   GigabitEthernet0/2
224.0.0.0/4         drop
224.0.0.0/24        receive
240.0.0.0/4         drop
255.255.255.255/32  receive
";

const LINKS: &str = "GigabitEthernet0/0 is up, line protocol is up
  Hardware is iGbE, address is 0a00.0000.0001 (bia 0a00.0000.0009)
  Interface is unnumbered. Using address of Loopback0 (10.9.9.9)
GigabitEthernet0/2 is down, line protocol is down (notconnect)
  Hardware is iGbE, address is 0a00.0000.0003 (bia 0a00.0000.0003)
     0 packets input, 0 bytes, 0 no buffer
";

const LISTS: &str = "Standard IP access list 7
    10 permit 10.1.0.0, wildcard bits 0.0.255.255 (20 matches)
Extended IP access list IN
    10 deny tcp any host 9.9.9.9 eq www log (tag = web) (1 match)
    20 permit ip any any
IPv6 access list SIX
    permit tcp any any eq 22 (3 matches) sequence 10
";

const LISTS_AS_CONFIG: &str = "access-list 7 permit 10.1.0.0 0.0.255.255
ip access-list extended IN
 deny tcp any host 9.9.9.9 eq 80 log
 permit ip any any
ipv6 access-list SIX
 permit tcp any any eq 22";

const TREE: &str = "VLAN0010
  Spanning tree enabled protocol rstp
  Root ID    Priority    32778
             Address     0a00.0000.0001

Interface           Role Sts Cost      Prio.Nbr Type
------------------- ---- --- --------- -------- ----
Gi0/1               Root FWD 4         128.1    P2p
Gi0/2               Altn BLK 4         128.2    P2p
Gi0/3               Desg FWD 4         128.3    P2p
";

const STANDBY: &str = "GigabitEthernet0/0 - Group 1
  State is Standby
    2 state changes, last state change 00:10:00
  Virtual IP address is 10.0.0.254
  Active virtual MAC address is 0000.0c07.ac01
";

fn sent(lines: &str, tables: &[&str], destination: &str) -> String {
    outcome(&device(lines, tables), tcp(destination, 80))
}

fn warnings(tables: &[&str]) -> Vec<String> {
    device("ip access-list extended IN\n permit ip any any", tables)
        .warnings()
        .iter()
        .map(|warning| warning.message.clone())
        .collect()
}

fn error(table: &str) -> Option<(u32, String)> {
    let error = read_files(&[BASE, table], 0).err()?;
    error.hint.and(Some((error.place?.line, error.message)))
}

#[test]
fn a_route_table_forwards_as_its_rows_say() {
    for (destination, expected) in [
        ("9.9.9.9", "Gi0/1 10.0.1.2"),
        ("20.0.0.1", "Gi0/2 10.0.2.2"),
        ("30.0.0.1", "drop"),
        ("172.16.1.7", "Gi0/2 10.0.2.2"),
        ("172.16.2.7", "Gi0/1 10.0.1.3 | Gi0/2 10.0.2.3"),
        ("172.16.3.7", "Gi0/1 10.0.1.2"),
        ("10.0.2.1", "local"),
        ("240.0.0.1", "drop"),
    ] {
        assert_eq!(sent("", &[ROUTES], destination), expected, "{destination}");
    }
    assert_eq!(sent("", &[&ROUTES.replace("172.16.1.9", "99.0.0.9")], "20.0.0.1"), "unknown");
}

#[test]
fn a_route_table_agrees_with_cef() {
    let config = base_with("router ospf 1");
    assert_eq!(diff(&[&config, ROUTES], &[&config, SAME_IN_CEF]).0, "equivalent");
    assert_eq!(diff(&[&config, &ROUTES.replace("10.0.2.3", "10.0.2.4")], &[&config, SAME_IN_CEF]).0, "different");
}

#[test]
fn a_vrf_has_its_own_table() {
    let config = "vrf definition RED\n address-family ipv4\ninterface Gi0/0\n vrf forwarding RED\n ip address 10.0.0.1 255.255.255.0\n\
        interface Gi0/2\n vrf forwarding RED\n ip address 10.0.2.1 255.255.255.0";
    let rib = format!(
        "Routing Table: RED\n{LEGEND}Gateway of last resort is not set\n\
        C 10.0.2.0/24 is directly connected, Gi0/2\nB 9.0.0.0/8 [20/0] via 10.0.2.7, 1d01h\n"
    );
    let cef = "Prefix Next Hop Interface\n9.0.0.0/8 10.0.2.7 Gi0/2\n10.0.2.0/24 attached Gi0/2\n";
    for table in [&rib, cef, &format!("r1#sh ip cef\n{CEF}r1#sh ip cef vrf RED\n{cef}")] {
        assert_eq!(sent(config, &[table], "9.9.9.9"), "Gi0/2 10.0.2.7", "{table}");
        assert_eq!(sent(config, &[table], "8.8.8.8"), "drop", "{table}");
    }
    let leaked = rib.replace("10.0.2.7,", "10.0.1.7 (default),");
    assert_eq!(sent(config, &[&leaked, CEF], "9.9.9.9"), "Gi0/1 10.0.1.7");
}

#[test]
fn an_ipv6_table_gives_next_hops() {
    let config = base_with(
        "ipv6 unicast-routing\ninterface Gi0/0\n ipv6 address 2001:DB8::1/64\n\
            interface Gi0/1\n ipv6 address 2001:DB8:1::1/64",
    );
    let table = |next_hop| {
        format!(
            "IPv6 Routing Table - default - 4 entries\nCodes: C - Connected, L - Local, S - Static\n       B - BGP\n\
            S   ::/0 [1/0]\n     via {next_hop}\nC   2001:DB8::/64 [0/0]\n     via GigabitEthernet0/0, directly connected\n\
            C   2001:DB8:1::/64 [0/0]\n     via GigabitEthernet0/1, directly connected\nL   FF00::/8 [0/0]\n     via Null0, receive\n"
        )
    };
    let verdict = |a, b| diff(&[&config, &table(a)], &[&config, &table(b)]).0;
    assert_eq!(verdict("2001:DB8:1::2", "2001:db8:1::2, GigabitEthernet0/1"), "equivalent");
    assert_eq!(verdict("2001:DB8:1::2", "2001:DB8:1::3"), "different");
}

#[test]
fn a_part_of_a_table_is_not_taken_for_the_whole() {
    let row = "O E2  172.16.1.0/24 [110/20] via 10.0.2.2, 1d18h, GigabitEthernet0/2\n";
    let of_ospf = format!("{LEGEND}Gateway of last resort is not set\n{row}");
    for part in [
        format!("r1#show ip route | include 172\n{row}"),
        format!("r1#sh ip ro ospf\n{of_ospf}"),
        format!("r1#sh ip ro | e 0.0.0.0\n{of_ospf}C 10.0.2.0/24 is directly connected, Gi0/2\nr1#"),
        format!("------ show ip route ospf ------\n{of_ospf}"),
        "r1#show ip route 172.16.1.0\nRouting entry for 172.16.1.0/24\n  * 10.0.2.2, via GigabitEthernet0/2".into(),
        "r1#sh ip cef | exclude 0.0.0.0\nPrefix Next Hop Interface\n172.16.1.0/24 10.0.2.2 Gi0/2".into(),
    ] {
        assert_eq!(sent("", &[&part], "172.16.1.7"), "Gi0/1 10.0.1.2", "{part}");
        assert_eq!(warnings(&[&part]).len(), 1, "{part}");
        assert_eq!(diff(&[BASE, &part], &[BASE, &part.replace("10.0.2.2", "10.0.2.9")]).0, "inconclusive", "{part}");
        assert_eq!(diff(&[BASE, ROUTES], &[BASE, &part, ROUTES]), ("equivalent", vec![]), "{part}");
    }
}

#[test]
fn a_listing_that_lacks_rows_hides_no_filter_change() {
    let up_to = |table: &str, row| table[..table.find(row).unwrap()].to_owned();
    // Only a row that the listing lacks leads these packets to the list.
    let filtered = base_with(
        "interface Gi0/2\n ip access-group 100 out\naccess-list 100 deny ip any 200.0.0.0 0.255.255.255\naccess-list 100 permit ip any any",
    );
    assert_eq!(diff(&[BASE, ROUTES], &[&filtered, ROUTES]).0, "equivalent");
    for part in [
        up_to(ROUTES, "D EX     172"),
        format!("r1#show ip route\n{}r1#", up_to(ROUTES, "D EX     172")),
        ROUTES.replace("L        10.0.0.1/32 is directly connected, GigabitEthernet0/0\n", ""),
        format!("{LEGEND}Gateway of last resort is not set\nO 172.16.1.0/24 [110/20] via 10.0.2.2, 1d18h, Gi0/2\n"),
        up_to(SAME_IN_CEF, "224.0.0.0/4"),
    ] {
        assert!(warnings(&[&part])[0].starts_with("this is not a whole route table"), "{part}");
        assert_eq!(diff(&[BASE, &part], &[&filtered, &part]).0, "different", "{part}");
        assert_eq!(
            diff(&[BASE, &part], &[BASE, &part.replace("172.16.1.0", "172.16.9.0")]).0,
            "inconclusive",
            "{part}"
        );
        assert_eq!(diff(&[BASE, ROUTES], &[BASE, &part, ROUTES]), ("equivalent", vec![]), "{part}");
    }
}

#[test]
fn a_wrong_count_under_an_unfiltered_command_is_only_warned_of() {
    let edited = format!("r1#show ip route\n{}r1#", ROUTES.replace("4 subnets", "5 subnets"));
    assert_eq!(sent("", &[&edited], "30.0.0.1"), "drop");
    assert_eq!(warnings(&[&edited]), ["this route table has fewer rows than it says"]);
}

#[test]
fn a_table_that_stops_at_the_pager_needs_a_second_capture() {
    for (command, table) in [("ip arp", ARP), ("ip cef", CEF), ("ip route", ROUTES), ("spanning-tree", TREE)] {
        let start = table.lines().take(3).collect::<Vec<_>>().join("\n");
        let given_up = format!("r1#show {command}\n{start}\n --More-- \nr1#");
        assert_eq!(error(&given_up), Some((5, "this table stops at `--More--`".into())), "{command}");
        let again = format!("{given_up}terminal length 0\nr1#show {command}\n{table}r1#");
        assert_eq!(diff(&[BASE, table], &[BASE, &again]), ("equivalent", vec![]), "{command}");
    }
}

#[test]
fn interfaces_give_macs_and_link_states() {
    assert_eq!(read_files(&[BASE, LINKS], 0).unwrap().ports()[0].macs, [0x0a00_0000_0001]);
    assert_eq!(sent("", &[], "10.0.2.7"), "Gi0/2 10.0.2.7");
    assert_eq!(sent("", &[LINKS], "10.0.2.7"), "Gi0/1 10.0.1.2");
}

#[test]
fn a_blocked_port_gets_no_copy() {
    let config = "vlan 10\ninterface range Gi0/1-3\n switchport mode access\n switchport access vlan 10\n";
    let copies = |config: &str, tree: &str| {
        let mut header = tcp("10.0.0.7", 80);
        header.set(Field::ETH_DST, 0x0a00_0000_0077);
        fates(&read_files(&[config, tree], 0).unwrap().lower().unwrap(), header)[0].outputs.len()
    };
    assert_eq!(copies(config, &TREE.replace("BLK", "FWD")), 2);
    assert_eq!(copies(config, TREE), 1);
    assert_eq!(copies(config, &TREE.replace("VLAN0010", "VLAN0011")), 2);
    assert_eq!(copies(config, &TREE.replace("VLAN0010", "##### MST1    vlans mapped:   5-15")), 1);
    assert_eq!(copies(config, &TREE.replace("VLAN0010", "MST0")), 1);
}

#[test]
fn only_the_active_router_owns_a_shared_address() {
    let brief = "        P indicates configured to preempt.\n        |\n\
        Interface   Grp  Pri P State   Active     Standby   Virtual IP\nGi0/0  1  100 P Standby 10.0.0.2 local 10.0.0.254\n";
    let vrrp =
        "Interface Grp Pri Time Own Pre State Master addr Group addr\nGi0/0 1 100 3609 Y Backup 10.0.0.2 10.0.0.254\n";
    for (protocol, table, idle, active) in [
        ("standby", STANDBY, "is Standby", "is Active"),
        ("standby", brief, "P Standby", "P Active"),
        ("vrrp", &STANDBY.replace("Standby", "Backup"), "Backup", "Master"),
        ("vrrp", vrrp, "Backup", "Master"),
    ] {
        let config = format!("interface Gi0/0\n {protocol} 1 ip 10.0.0.254");
        assert_eq!(sent(&config, &[table], "10.0.0.254"), "Gi0/0 10.0.0.254", "{table}");
        assert_eq!(sent(&config, &[&table.replace(idle, active)], "10.0.0.254"), "local", "{table}");
    }
}

#[test]
fn listed_access_lists_are_lists() {
    assert_eq!(recognise(LISTS), Some(FileKind::AccessLists));
    assert_eq!(sent("", &[LISTS], "9.9.9.9"), "drop");
    let config = base_with(LISTS_AS_CONFIG);
    assert_eq!(diff(&[&config], &[BASE, LISTS]).0, "equivalent");
    assert_eq!(diff(&[&config], &[&config, LISTS]), ("equivalent", vec![]));
    let other = LISTS.replace("eq www", "eq 81");
    assert_eq!(diff(&[BASE, LISTS], &[BASE, &other]).0, "different");
    assert_eq!(diff(&[&config, LISTS], &[&config, &other]).0, "inconclusive");
}

fn log() -> String {
    format!(
        "r1>enable\nr1#sh power inline\nInterface Admin  Oper  Power  Device  Class Max\nr1#sh ip ro\n{ROUTES}r1#\n\
        r1#sh int\n{LINKS}r1#sh run\nBuilding configuration...\n{BASE}end\nr1#sh ip ac\u{8}\u{8}arp\n{ARP}\
        *Mar  1 00:01:02.003: %SYS-5-CONFIG_I: Configured from console by console\n\
        r1#sh stand\n{STANDBY}r1#sh span\n{TREE}r1#sh access-l\n{LISTS}r1#exit\n"
    )
}

#[test]
fn a_log_reads_as_its_parts_do() {
    let parts = [&format!("{BASE}end\n"), ROUTES, LINKS, ARP, STANDBY, TREE, LISTS];
    let paged = |text: &str| {
        let rubbed_out = format!(" --More-- {0}         {0}", "\u{8}".repeat(9));
        text.lines()
            .map(|line| format!("{}{line}\r\n", if line.contains(['#', '>']) { "" } else { &rubbed_out }))
            .collect()
    };
    for text in [log(), paged(&log()), log().replace("r1#sh ", "show ").replace("r1#\n", ""), parts.join("\n")] {
        assert_eq!(diff(&parts, &[&text]), ("equivalent", vec![]), "{text}");
    }
}

#[test]
fn padding_before_a_heading_is_passed_over() {
    assert_eq!(sent("", &[&format!("\0\0\0{ROUTES}")], "172.16.1.7"), "Gi0/2 10.0.2.2");
}

#[test]
fn output_that_is_not_read_is_opaque() {
    let [before, after] = ["10.0.0.5", "10.0.0.6"].map(|host| format!("r1#show ip nhrp\n{host}/32 via {host}\n"));
    assert_eq!(diff(&[BASE, &before], &[BASE, &before]).0, "equivalent");
    assert_eq!(diff(&[BASE, &before], &[BASE, &after]).0, "inconclusive");
}

#[test]
fn a_prompt_of_another_device_is_warned_of() {
    assert_eq!(
        warnings(&[&format!("r2#sh ip arp\n{ARP}")]),
        ["this output is from r2, but the config is r1's, so it is not used"]
    );
    assert_eq!(warnings(&[&format!("R1#sh ip arp\n{ARP}")]), [""; 0]);
}

#[test]
fn a_broken_row_is_an_error_with_its_line() {
    for (table, row, broken, line) in [
        (ROUTES, "1d18h, GigabitEthernet0/2", "1d18h, Gigabit", 15),
        (ROUTES, "via 172.16.1.9, 2w0d", "via 172.16", 12),
        (ROUTES, "20.0.0.0/8", "20.0.0.1/8", 12),
        (LINKS, "is down (notconnect)", "is", 4),
        (TREE, "BLK", "???", 9),
        (STANDBY, "10.0.0.254", "10.0.0", 4),
        (LISTS, "(1 match)", "(1 ma", 4),
    ] {
        assert_eq!(error(&table.replace(row, broken)).map(|(line, _)| line), Some(line), "{broken}");
    }
}

#[test]
fn no_truncated_log_panics() {
    let log = log();
    for cut in (0..log.len()).step_by(3) {
        drop(read_files(&[&log[..cut]], 0));
        drop(read_files(&[BASE, &log[cut..]], 0));
    }
}

#[test]
fn older_output_hides_no_change_to_the_config() {
    let standby = "Interface   Grp  Pri P State   Active    Standby   Virtual IP
Gi0/2       1    100   Standby 10.0.2.3  local     10.0.2.2
";
    let group = "interface Gi0/2\n standby 1 ip 10.0.2.2";
    for (before, after, table) in [
        ("", group, ARP),
        (group, "", standby),
        (
            "ip access-list extended IN\n permit tcp any any",
            "",
            "Extended IP access list IN\n    10 permit tcp any any\n",
        ),
        (group, "interface Gi0/2\n standby 2 ip 10.0.2.2", standby),
        (group, &format!("{group}\n standby version 2"), standby),
        ("interface Gi0/1\n mac-address 0200.0000.0101", "", ARP),
        ("arp 10.0.1.2 0200.0000.0102 arpa", "", &ARP.replace("10.0.1.2    7", "10.0.1.2    -")),
    ] {
        let [before, after] = [before, after].map(base_with);
        assert_eq!(diff(&[&before, table], &[&after, table]).0, "inconclusive", "{before}");
        assert_eq!(diff(&[&before, table], &[&before, table]).0, "equivalent", "{before}");
    }
}
