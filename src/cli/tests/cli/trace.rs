//! `trace`, and the examples that `diff` gives for it.

use serde_json::{Value, json};

use crate::sandbox::*;

fn effects(fates: &Value) -> [Value; 3] {
    ["outputs", "controller", "local"].map(|key| column(fates, key))
}

#[test]
fn a_routed_packet_shows_its_rewrites() {
    let traced = Sandbox::migration(FLOWS).json("trace a --at gi0/0 --packet tcp,nw_dst=10.1.0.10,tp_dst=443", 0);
    let output = &traced["fates"][0]["outputs"][0];
    assert_eq!(output["port"], "GigabitEthernet0/1");
    assert_eq!(output["set"], json!({"dl_src": "02:00:00:00:00:02", "dl_dst": "02:00:00:00:01:10", "nw_ttl": 63}));
}

#[test]
fn every_example_reproduces_both_fates() {
    let sandbox = Sandbox::migration(DRAFT);
    let report = sandbox.diff("--all", "different");
    let differences = report["differences"].as_array().unwrap();
    assert!(differences.len() >= 3);
    for difference in differences {
        let pair = report["ports"].as_array().unwrap().iter().find(|pair| pair["before"] == difference["in_port"]);
        for (snapshot, side) in [("a", "before"), ("b", "after")] {
            let command = format!("trace {snapshot} --at {} --packet {}", pair.unwrap()[side], difference["example"]);
            assert_eq!(effects(&sandbox.json(&command, 0)["fates"]), effects(&difference[side]), "{command}");
        }
        assert_ne!(effects(&difference["before"]), effects(&difference["after"]));
    }
}

#[test]
fn the_priority_of_a_second_tag_shows_under_tags() {
    let push = |id: u16, priority| {
        format!("push_vlan:0x8100,set_field:{}->vlan_vid,set_field:{priority}->vlan_pcp", 0x1000 | id)
    };
    let sandbox = Sandbox::new(&[("a", &format!("actions={},{},output:2\n", push(5, 3), push(6, 1)))]);
    let output = &sandbox.json("trace a --at 1 --packet ip", 0)["fates"][0]["outputs"][0];
    assert_eq!(output["set"], json!({"dl_vlan": 6, "dl_vlan_pcp": 1, "inner_vlans": [5]}));
    assert_eq!(output["tags"], json!({"inner_vlan_pcp": 3}));
}

#[test]
fn a_wrong_port_or_packet_is_refused() {
    let sandbox = Sandbox::migration(FLOWS);
    sandbox.refuses("trace a --at Gi0/7 --packet ip", &["--at", "GigabitEthernet0/0"]);
    sandbox.refuses("trace a --at Gi0/0 --packet ip,nw_dst=10.0.0.0/8", &["--packet", "many packets"]);
    sandbox.refuses("trace a --at Gi0/0 --packet ip,tp_dst=80", &["--packet", "tcp"]);
    sandbox.refuses("trace b --at 1 --packet ip,in_port=2", &["in_port=2"]);
}

#[test]
fn a_field_that_a_new_icmp_type_takes_away_is_not_shown_as_written() {
    let sandbox = Sandbox::new(&[("a", "icmp6 actions=set_field:1->icmpv6_type,output:2\n")]);
    let trace = sandbox.json("trace a --at 1 --packet icmp6,icmp_type=135,nd_target=fe80::1", 0);
    assert_eq!(trace["fates"][0]["outputs"][0]["set"], json!({"icmp_type": 1}));
}

#[test]
fn a_batch_may_have_blank_lines_but_not_only_those() {
    let sandbox = Sandbox::new(&[("a", "in_port=1,tcp actions=output:2\nin_port=2,udp actions=output:1\n")]);
    let run = |batch: &str| {
        sandbox.write("batch", batch);
        sandbox.shell("samefate trace a --batch < batch")
    };
    for batch in ["1 tcp \n  \n2\tudp\n\n", "1 tcp\r2  udp\r", "\u{feff}1 tcp\r\n2 udp\r\n"] {
        let answer: serde_json::Value = serde_json::from_str(&run(batch).stdout).unwrap();
        let ports: Vec<_> =
            answer["traces"].as_array().unwrap().iter().map(|it| &it["fates"][0]["outputs"][0]["port"]).collect();
        assert_eq!(ports, ["2", "1"]);
    }
    assert_eq!(run("\n").status, Some(2));
    assert!(run("1 tcp\n\n1 nonsense\n").stderr.contains("--batch:3"));
}
