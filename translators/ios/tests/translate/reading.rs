//! Files as people save them, and what is said about bad ones.

use samefate_device::translator::FileKind;
use samefate_ios::{device_name, quote, recognise};

use crate::common::*;

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    let resave: [fn(&str) -> String; 5] = [
        |text| text.replace('\n', "\r\n\r\n"),
        |text| text.replace('\n', "\r"),
        |text| text.replace(' ', "\t ").to_uppercase(),
        |text| format!("Router r1, saved on Monday\n==========\n{text}"),
        |text| text.replacen('\n', "\n --More-- \u{8}\u{8}\u{8}   \u{8}\u{8}\u{8}", 3) + "r1#",
    ];
    let config = base_with("ip access-list extended IN\n permit tcp any any eq www");
    for (index, resave) in resave.iter().enumerate() {
        let files = [config.as_str(), ARP, CEF].map(resave);
        let (verdict, notes) = diff(&[&config, ARP, CEF], &files.each_ref().map(String::as_str));
        assert_eq!((verdict, notes), ("equivalent", vec![]), "variant {index}");
    }
}

#[test]
fn one_log_may_hold_everything() {
    let log = format!(
        "r1#sh clock\n10:00\nr1#sh ip arp\n{ARP}r1#sh run\nBuilding configuration...\n{BASE}end\nr1#sh ip cef\n{CEF}r1#"
    );
    assert_eq!(recognise(&log), Some(FileKind::Config));
    assert_eq!(diff(&[BASE, ARP, CEF], &[&log]), ("equivalent", vec![]));
}

#[test]
fn logging_in_and_out_is_passed_over() {
    let config = format!("{BASE}end\n");
    for (login, logout) in [
        (
            "=~=~=~=~=~=~=~=~=~=~=~= PuTTY log 2026.03.01 10:00:00 =~=~=~=~=~=~=~=~=~=~=~=\nlogin as: ann\n\
             Keyboard-interactive authentication prompts from server:\n| Password: \n",
            "",
        ),
        ("ann@jump:~$ ssh r1\n(ann@r1) Password: \n", "r1#exit\nConnection to r1 closed.\nann@jump:~$ "),
        ("[ann@jump ~]$ telnet r1\nUsername: ann\n", "Connection closed by foreign host.\n"),
        ("Script started on 2026-03-01 10:00:00\n", "r1#exit\nScript done on 2026-03-01 10:01:00\n"),
        ("Taken before change 4711\n2026-03-01 10:00\n", "Connection to 10.0.0.1 closed by remote host.\n"),
    ] {
        let logs = [("run", config.as_str()), ("ip arp", ARP), ("ip cef", CEF)]
            .map(|(command, output)| format!("{login}r1#show {command}\n{output}{logout}"));
        let found = diff(&[&config, ARP, CEF], &logs.each_ref().map(String::as_str));
        assert_eq!(found, ("equivalent", vec![]), "{login}");
    }
}

#[test]
fn what_may_matter_above_a_command_is_kept() {
    for above in
        ["ann@jump:~$ ssh r1 | grep 10.0", "Gi0/2 Altn BLK 4 128.2 P2p", "Internet 10.0.1.3 7", "20 deny ip any any"]
    {
        assert_eq!(
            diff(&[BASE, ARP], &[BASE, &format!("{above}\nr1#show ip arp\n{ARP}")]).0,
            "inconclusive",
            "{above}"
        );
    }
    let dropped = format!("{ARP} --More-- \nConnection to r1 closed by remote host.\n");
    assert_eq!(read_files(&[BASE, &dropped], 0).err().unwrap().message, "this table stops at `--More--`");
}

#[test]
fn a_log_message_does_not_end_a_block() {
    let message = "*Mar  1 00:01:02.003: %SYS-5-CONFIG_I: Configured from console by ann";
    let interrupted = BASE.replace(" ip access-group", &format!("{message}\n ip access-group"));
    let list = "ip access-list extended IN\n permit tcp any any";
    assert_eq!(diff(&[&base_with(list)], &[&format!("{interrupted}{list}")]), ("equivalent", vec![]));
}

#[test]
fn a_printed_config_without_its_end_is_refused() {
    let refused_at = |ending: &str| {
        let printed = format!("Current configuration : 200 bytes\n{BASE}access-list 1 permit any\n{ending}");
        read_files(&[&printed], 0).err().map(|error| error.place.unwrap().line)
    };
    let endings = ["end\nr1#", "", "r1#", " --More-- ", "end\n --More-- "];
    assert_eq!(endings.map(refused_at), [None, Some(1), Some(1), Some(13), None]);
}

#[test]
fn files_are_known_by_their_contents() {
    let other = |vendor| Some(FileKind::OtherVendor(vendor));
    for (text, kind) in [
        (BASE, Some(FileKind::Config)),
        ("access-list 1 permit any", Some(FileKind::Config)),
        ("hostname r1\nbanner motd #\nfeature ospf\n#", Some(FileKind::Config)),
        (ARP, Some(FileKind::Table)),
        (CEF, Some(FileKind::Table)),
        ("  Mac Address Table\n---\nVlan    Mac Address       Type        Ports", Some(FileKind::Table)),
        ("feature ospf\nhostname n1\ninterface Ethernet1/1", other("Cisco NX-OS")),
        ("! device: a (vEOS, EOS-4.28)\nhostname a", other("Arista EOS")),
        ("interface Ethernet1\n ip address 10.0.0.1/24", other("Cisco NX-OS or Arista EOS")),
        ("access-list OUT extended permit ip any any", other("Cisco ASA")),
        ("system {\n  host-name j;\n}", other("Juniper Junos")),
        ("set interfaces ge-0/0/0 unit 0", other("Juniper Junos")),
        ("Run this:\n```\ninterface Gi0/1\n```", None),
        ("Interface changes are planned for Monday.\nFeature requests go to Ann.", None),
        ("table=0, priority=1,ip actions=drop", None),
        ("", None),
    ] {
        assert_eq!(recognise(text), kind, "{text}");
    }
    assert_eq!(device_name(BASE).as_deref(), Some("r1"));
    assert_eq!(device_name(&format!("core-1#show ip arp\n{ARP}")).as_deref(), Some("core-1"));
    assert_eq!(device_name(ARP), None);
}

#[test]
fn own_macs_come_from_the_config_then_arp_then_the_mac_table() {
    let table = "vlan   mac address     type    learn     age     ports\n----+---\n\
        *  1  cafe.0000.0001  static  Yes  -  Gi0/1\n*  1  cafe.0000.0002  static  Yes  -  Gi0/2\n\
           1  cafe.0000.0003  dynamic  Yes  5  Gi0/2";
    let mut router = read_files(&[&base_with("interface Gi0/0\n mac-address 0a00.0000.0009"), ARP, table], 0).unwrap();
    let macs =
        |router: &samefate_device::Device| router.ports().into_iter().flat_map(|port| port.macs).collect::<Vec<_>>();
    assert_eq!(macs(&router), [0x0a00_0000_0009, 0x0200_0000_0101, 0xcafe_0000_0002]);
    router.forget_own_macs();
    assert!(router.set_mac("gi0/1", 7) && !router.set_mac("Gi0/9", 8));
    assert_eq!(macs(&router), [7]);
    let symbols: Vec<_> = router.lower().unwrap().interfaces().iter().map(|found| found.mac_is_symbol).collect();
    assert_eq!(symbols, [true, false, true]);
}

#[test]
fn bad_lines_are_errors_with_a_place_and_a_hint() {
    let check = |files: &[&str], line, message: &str| {
        let error = read_files(files, 0).err().unwrap();
        assert_eq!((error.place.unwrap().line, error.message.as_str(), error.hint.is_some()), (line, message, true));
    };
    for (lines, line, message) in [
        ("interface Gi0/1\n ip address 10.0.1.1 255.0.255.0", 12, "can't read this address and mask"),
        ("interface Gi0/1\n ip address 10.0.1.0 255.255.255.0", 12, "10.0.1.0/24 is not the address of a host"),
        ("interface Gi0/1\n ip access-group IN", 12, "can't read which list this applies"),
        ("ip route 9.0.0.1 255.0.0.0 Null0", 11, "9.0.0.1/8 has bits set outside its mask"),
        ("ip route 9.0.0.0 255.0.0.0 10.0.1", 11, "can't read this route's next hop"),
        ("access-list 101", 11, "this access list entry is cut off"),
        ("ip access-list standard A\n 5 permit any\n 5 deny any", 13, "sequence number 5 is already taken by line 12"),
        ("banner motd ^C\ninterface Gi0/1", 11, "this banner never ends"),
    ] {
        check(&[&base_with(lines)], line, message);
    }
    check(&[BASE, &format!("{CEF}9.0.0.0/8 10.0.1.2")], 7, "can't read this row of the route table");
    check(&[BASE, &format!("{CEF}0.0.0.0/0 drop")], 7, "two rows disagree about 0.0.0.0/0");
    check(&[BASE, &format!("{ARP}Internet 10.0.1.3 7 0200.00")], 7, "can't read this row of the ARP table");
    check(&[ARP], 1, "there is no IOS config among these files");
}

#[test]
fn no_truncation_panics() {
    let config = base_with(
        "banner motd é\né\nint range Gi0/1-2\n mac-address 0a00.0000.0009\n\
        ip access-list ext IN\n 5 permit tcp any eq 1 any match-any +syn",
    );
    for text in [config.as_str(), ARP, CEF] {
        for (cut, _) in text.char_indices() {
            for part in [&text[..cut], &text[cut..]] {
                part.lines().take(1).chain(part.lines().last()).for_each(|line| drop(quote(line)));
                if let Ok(router) = read_files(&[BASE, part], 0) {
                    router.lower().unwrap();
                }
            }
        }
    }
}

#[test]
fn quotes_hold_no_secrets() {
    for (line, quoted) in [
        ("  permit tcp  any host 10.0.0.1\teq www ", "permit tcp any host 10.0.0.1 eq www"),
        (" ip access-group KEY-SERVERS in", "ip access-group KEY-SERVERS in"),
        ("10.0.0.0/8   10.0.1.2   Gi0/1", "10.0.0.0/8 10.0.1.2 Gi0/1"),
        (
            "ip nat inside source list 1 interface Gi0/1 overload",
            "ip nat inside source list 1 interface Gi0/1 overload",
        ),
        ("username ann privilege 15 secret 5 $1$abc", "username ann <hidden>"),
        ("snmp-server community hunter2 RO 10", "snmp-server community <hidden> RO 10"),
        ("snmp-server host 10.0.0.9 version 2c hunter2", "snmp-server host 10.0.0.9 <hidden>"),
        (" neighbor 10.0.0.2 password 7 0822455D", "neighbor 10.0.0.2 password <hidden>"),
        (" ip ospf message-digest-key 1 md5 hunter2", "ip ospf message-digest-key <hidden>"),
        (" standby 1 authentication hunter2", "standby 1 authentication <hidden>"),
        ("crypto isakmp key hunter2 address 10.0.0.2", "crypto isakmp key <hidden>"),
        (" path ftp://ann:hunter2@host/x", "path <hidden>"),
        ("access-list 1 remark password is hunter2", "access-list 1 remark ..."),
        (" ospfv3 encryption ipsec spi 500 esp 3des 1234ABCD sha1 5678", "ospfv3 encryption ipsec spi <hidden>"),
        (" area 0 encryption ipsec spi 500 esp 3des 1234ABCD md5 5678", "area 0 encryption ipsec spi <hidden>"),
        (" sap pmk 123", "sap pmk <hidden>"),
        (" ip wccp 61 redirect in", "ip wccp 61 redirect in"),
        ("ip wccp 61 password 0 default", "ip wccp 61 password <hidden>"),
        ("mpls ldp router-id Loopback0", "mpls ldp router-id Loopback0"),
        ("mpls label protocol ldp", "mpls label protocol ldp"),
        ("ip tcp intercept list 101", "ip tcp intercept list 101"),
        (" authentication port-control auto", "authentication port-control auto"),
        ("Prefix               Next Hop             Interface", "Prefix Next Hop Interface"),
        ("frobnicate peer 10.0.0.2 hunter", "<hidden> 10.0.0.2 <hidden>"),
    ] {
        assert_eq!(quote(line), quoted);
    }
}

#[test]
fn a_shortened_standby_is_known_in_all_its_forms() {
    let config = "interface Gi0/0\n standb 1 ip 10.0.0.254\n standb 1 priority 110";
    assert_eq!(outcome(&device(config, &[]), tcp("10.0.0.254", 80)), "local");
}
