use samefate_device::translator::Layout;
use samefate_hsa::syntax::{parse_match, parse_packet};
use samefate_openflow::{OutputKind, quote, recognise};

use crate::{PORTS, check, fate, lower, port_names, refusal, switches};

const DUMP: &str = "OFPST_FLOW reply (OF1.5) (xid=0x2): flags=[more]
 cookie=0x1, duration=0.011s, table=0, n_packets=0, n_bytes=0, idle_timeout=9, send_flow_rem idle_age=0, priority=30,tcp actions=output:2
OFPST_FLOW reply (OF1.5) (xid=0x2):
 cookie=0x0, duration=0.011s, table=0, n_packets=0, n_bytes=0, reset_counts priority=0 actions=dec_ttl,output:3
";

#[test]
fn files_are_recognised_by_content() {
    for (text, kind) in [
        (DUMP, Some(OutputKind::Flows)),
        ("NXST_FLOW reply (xid=0x4):\n", Some(OutputKind::Flows)),
        ("My flows\n\n# web\nIN_PORT=1, Actions = drop\n", Some(OutputKind::Flows)),
        ("$ sudo ovs-ofctl --no-stats dump-flows br0\n", Some(OutputKind::Flows)),
        ("group_id=1,type=all,bucket=actions=output:1", Some(OutputKind::Groups)),
        (PORTS, Some(OutputKind::Ports)),
        (&format!("{PORTS}{DUMP}"), Some(OutputKind::Flows)),
        ("mininet> links\nh1-eth0<->s1-eth1 (OK OK)", Some(OutputKind::Wiring)),
        ("5f1c\n    Bridge br0\n        Port br0\n", Some(OutputKind::Wiring)),
        ("hostname R1\n!\ninterface Gi0/1\n ip address 10.0.0.1 255.0.0.0\n", None),
        ("We replaced every flow that had actions=drop in it.\n", None),
        ("# Notes\n\n```\ntcp actions=drop\n```\n", None),
        ("", None),
    ] {
        assert_eq!(recognise(text), kind, "{text}");
    }
}

#[test]
fn a_dump_reads_as_users_save_it() {
    let saved = format!("Taken on Monday\n[root@sw ~]# ovs-ofctl -O OpenFlow15 dump-flows br7\n{DUMP}\n[root@sw ~]# ");
    let saved = saved.replace('\n', "\r\n");
    check(&[&saved], &[("tcp", "2"), ("udp", "3 nw_ttl=63")]);
    assert_eq!(switches(&[&saved], &Layout::default()).unwrap()[0].name(), Some("br7"));
    check(&[&format!("{DUMP}Connection to sw closed.\r\n")], &[("udp", "3 nw_ttl=63")]);
    check(&["add Priority = 5, TCP\ttp_dst:80,ACTIONS = Output:2 # web"], &[("tcp,tp_dst=80", "2"), ("tcp", "drop")]);
}

#[test]
fn rarer_spellings_are_modelled() {
    check(&["no_readonly_table,ip actions=set_nw_ttl:4,enqueue:2q1"], &[("ip", "2 nw_ttl=4")]);
    let old = lower(&["actions=push_vlan:0x8100,set_vlan_vid:5,set_vlan_pcp:3,2"]);
    let new = lower(&["actions=push_vlan:0x8100,set_field:4101->vlan_vid,set_field:3->vlan_pcp,2"]);
    assert_eq!(fate(&old, "1", "ip"), fate(&new, "1", "ip"));
    let groups = "add group_id=1,type=all,bucket=2\ntype=indirect,group_id=2,bucket=3";
    check(&["actions=group:1,group:2", groups], &[("ip", "2; 3")]);
}

#[test]
fn dumps_in_lossy_versions_get_a_warning() {
    for (version, warnings) in [("", 1), ("(OF1.1)", 1), ("(OF1.2)", 1), ("(OF1.3)", 0)] {
        assert_eq!(lower(&[&DUMP.replace("(OF1.5)", version)]).warnings().len(), warnings, "{version}");
    }
}

#[test]
fn quoting_strips_statistics() {
    assert_eq!(quote(DUMP.lines().nth(1).unwrap()), "table=0, idle_timeout=9, priority=30,tcp actions=output:2");
    assert_eq!(quote(" 1(eth1): addr:02:00:00:00:00:01"), "1(eth1): addr:02:00:00:00:00:01");
}

#[test]
fn quoting_shows_only_keywords_numbers_addresses_and_names() {
    for line in [
        "table=Filter,tcp6,in_port=\"vm-a\",ipv6_dst=2001:db8::/32,ct_state=+trk-new actions=output:br0-p2,goto_table:Out",
        "dl_dst=aa:55:aa:55:00:0b actions=load:0xffff->NXM_OF_IN_PORT[0..15],ct(commit,nat(src=10.0.0.1-10.0.0.9)),NORMAL",
        "group_id=1,type=select,bucket=weight:5,watch_port:eth1,actions=set_field:9->tun_ttl,resubmit(,Next)",
        "table=\"My table\",ip actions=\"eth 1\"",
        "tag: 10",
    ] {
        assert_eq!(quote(line), line);
    }
    for (line, shown) in [
        ("enable password Zq9Xw7Kp", "<hidden>"),
        ("psk=\"Zq9 1\" actions=2", "<hidden>=<hidden> actions=2"),
        ("ip actions=2 # Zq9Xw7Kp", "ip actions=2"),
        ("ip,Zq9Xw7Kp actions=Zq9-abc.123,2", "ip,<hidden> actions=<hidden>,2"),
        ("$ sshpass -p Zq9Xw7Kp ssh host ovs-ofctl dump-flows br0", "dump-flows"),
        ("options: {psk=\"a\\\", key=1\", remote_ip=\"10.0.0.2\"}", "options: {psk=<hidden>, remote_ip=\"10.0.0.2\"}"),
    ] {
        assert_eq!(quote(line), shown);
    }
}

#[test]
fn tables_may_go_by_name() {
    let dump = |rows: &[&str]| rows.iter().map(|row| format!(" cookie=0x0, duration=1s, {row}\n")).collect::<String>();
    let rows = [
        "table=Root, ip actions=resubmit(,\"My table\"),goto_table:7",
        "table=\"My table\", tcp actions=output:2",
        "table=7, ip actions=output:3,resubmit(,Empty)",
    ];
    for text in [dump(&rows), dump(&[rows[1], rows[0], rows[2], rows[1]])] {
        check(&[&text], &[("tcp", "2; 3"), ("udp", "3")]);
    }
    assert!(lower(&[&dump(&rows)]).stages().iter().any(|stage| stage.name == "table My table"));
    check(&["ip actions=goto_table:Out\ntable=Out actions=2"], &[("ip", "2")]);
    // In a file that no switch printed, the name may stand for table 1.
    check(&["ip actions=goto_table:Out\ntable=1 actions=2"], &[("ip", "opaque")]);
    assert!(refusal(&[&dump(&[rows[1], rows[0], rows[2]])]).1.contains("which is table 0"));
    assert!(refusal(&[&dump(&rows), "group_id=1,type=all,bucket=resubmit(,3)"]).1.contains("a table's number"));
    assert!(refusal(&["table=A actions=2\ntable=B actions=3"]).1.contains("which is table 0"));
}

#[test]
fn there_are_32_registers() {
    let flows = "actions=load:5->reg31[],resubmit(,1)\ntable=1,xxreg7=5,xreg15=5,reg15=0,metadata=0 actions=2";
    check(&[flows], &[("ip", "2")]);
}

#[test]
fn damaged_files_are_refused() {
    let cut = |at: &str| &DUMP[..DUMP.rfind(at).unwrap()];
    for (text, line, words) in [
        (cut("OFPST"), 1, "promises another part"),
        (cut("actions"), 4, "has no `actions=`"),
        (cut("output"), 4, "stop short"),
        (cut("put:3"), 4, "ends within an action"),
        ("OFPST_FLOW reply (OF1.5) (xid=", 1, "first line stops short"),
        ("actions=2\ngroup_id=1,type=all,bucket=bucket_id:0,actions=dec_ttl,outp", 2, "ends within an action"),
        ("actions=2\nOFPST_GROUP_DESC reply (OF1.3) (xid=0x2):\n group_id=1,type=all,bucket", 3, "stops short"),
        (&format!("{DUMP}Connection to sw closed by remote host.\n"), 5, "is not a flow"),
        ("actions=clone(output:1\n", 1, "don't pair up"),
        ("NXST_FLOW reply (xid=0x4): ***decode error: OFPBAC_BAD_TYPE***\n", 1, "holds an error"),
        ("tcp,tp_dst=80 actons=drop\nip actions=2\n", 1, "has no `actions=`"),
        ("ip actions=dec_ttl\noutput:2\n", 2, "is not a flow"),
        ("ip actions=2\nip,nw_dst=10.0.0.300 actions=2\n", 2, "not a valid value for nw_dst"),
        ("priority=65536 actions=2\n", 1, "not a valid value for priority"),
        ("ip actions=2\ndelete ip\n", 2, "edits flows"),
        ("group_id=1,type=all,bucket=bucket_id:0,actions=output:2,bucket=bucket_id:1\nactions=2", 1, "stops short"),
        ("actions=2\ngroup_id=1,type=all,bucket=actions=output:2,bucket=actions=", 2, "stops short"),
        (
            "actions=2\nOFPT_FEATURES_REPLY (xid=0x2):\ncapabilities: FLOW_STATS\n 1(eth1): addr:2:0:0:0:0:1",
            4,
            "last line",
        ),
        (
            "actions=2\nOFPST_PORT_DESC reply (xid=0x2):\n 1(a):\n  state: 0\n 2(b):\n  config: NO_FLO",
            6,
            "lacks its state",
        ),
        (&format!("{DUMP}{DUMP}"), 5, "second list of flows"),
    ] {
        let (found, message) = refusal(&[text]);
        assert!(found == line && message.contains(words), "{text}: line {found}: {message}");
    }
    assert!(refusal(&[DUMP, "ip actions=2"]).1.contains("second list of flows"));
    assert!(refusal(&[PORTS]).1.contains("no file holds the flows"));
}

#[test]
fn port_names_need_numbers_only_where_those_matter() {
    let flows = "in_port=eth1 actions=output:\"eth2\"";
    check(&[flows, PORTS], &[("ip", "2")]);
    let unlisted = lower(&[flows]);
    assert_eq!(port_names(&unlisted), ["eth1", "eth2", "LOCAL"]);
    assert_eq!(fate(&unlisted, "eth1", "ip"), "eth2");
    let saving = |target| format!("in_port=eth1 actions=push:in_port,load:0xffff->in_port,output:eth1,pop:{target}");
    assert_eq!(fate(&lower(&[&saving("in_port")]), "eth1", "ip"), "eth1");
    assert!(refusal(&[&saving("reg0[0..15]")]).1.contains("the number of port eth1"));
    assert!(refusal(&["in_port=eth1 actions=output:2"]).1.contains("the number of port eth1"));
}

#[test]
fn deep_nesting_is_opaque() {
    let flows = format!("actions={}output:2{}", "clone(".repeat(50_000), ")".repeat(50_000));
    check(&[&flows], &[("ip", "opaque")]);
}

#[test]
fn no_edit_of_a_file_panics() {
    let text = format!(
        "{PORTS}group_id=1,type=ff,bucket=watch_port:2,actions=output:2
        table=1,tcp6,ipv6_dst=::1/127,tcp_flags=+syn,reg1=1/3 actions=move:xxreg3[0..127]->ipv6_src[],output:reg0[1..20],group:1
        ip,in_port=\"eth1\" actions=ct(table=1,zone=reg0[0..15]),learn(table=1,load:1->reg0[3]),write_actions(resubmit(2,1))
        arp,dl_vlan=1 actions=conjunction(1,2/2)"
    );
    for (index, _) in text.char_indices() {
        let (before, after) = text.split_at(index);
        let edits = ["9", "99999", "(", ")", "é", "\"", "\n", "/"].map(|extra| format!("{before}{extra}{after}"));
        for edited in edits.iter().map(String::as_str).chain([before, &format!("{before}{}", &after[1..])]) {
            let line = edited.lines().nth(before.lines().count().saturating_sub(1)).unwrap_or("");
            let _ = (recognise(edited), quote(line), parse_packet(line), parse_match(line));
            for switch in switches(&[edited], &Layout::default()).unwrap_or_default() {
                let _ = switch.lower();
            }
        }
    }
}
