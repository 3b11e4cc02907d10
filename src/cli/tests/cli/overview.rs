//! The overview that opens the report for two networks.

use serde_json::{Value, json};

use crate::sandbox::*;

const ENTERPRISE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/enterprise/network");

/// The text report, and the overview in the JSON.
fn pasted(device: &str, change: &str) -> (String, Value) {
    let sandbox = Sandbox::new(&[("change.txt", change)]);
    let command = format!("diff {ENTERPRISE} --device {device} --apply change.txt");
    let (text, report) = rayon::join(|| sandbox.run(&command).stdout, || sandbox.json(&command, 1));
    assert_eq!(report["undecided"], json!([]));
    assert!(text.lines().count() <= 60, "{text}");
    (text, report["overview"].clone())
}

fn events(overview: &Value, topic: &str) -> Vec<String> {
    let events = overview["events"].as_array().unwrap().iter().filter(|event| event["topic"] == topic);
    events.map(|event| event["text"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn shutting_a_redundant_uplink_loses_nothing() {
    let (text, overview) = pasted("core1", "interface Te1/0/1\n shutdown\n");
    assert_eq!(events(&overview, "session"), ["OSPF goes down: core1 - edge1"]);
    // Packets for core1's address in VLAN 10 now come across that VLAN, where they meet its list.
    assert_eq!(column(&overview["traffic"]["lost"], "to"), json!([["core1 itself"]]));
    assert!(text.contains("lost     no traffic to hosts; only from outside at edge1"), "{text}");
    assert!(overview["traffic"]["rerouted"][0]["to"].as_array().unwrap().contains(&json!("outside")), "{overview:#}");
    assert!(!text.contains("NEWLY DROPPED") && !text.contains("0e:"), "{text}");
}

#[test]
fn a_new_permit_is_let_in_from_its_own_lan_alone() {
    let (_, overview) = pasted("core1", "ip access-list extended USERS-IN\n 45 permit tcp any host 10.1.20.30 eq 22\n");
    let ssh = json!({"from": ["10.1.10.0/24"], "to": ["10.1.20.0/24"], "packets": ["tcp to 10.1.20.30 port 22"]});
    assert_eq!(overview["traffic"], json!({"lost": [], "let_in": [ssh], "rerouted": [], "unknown": []}));
}

#[test]
fn the_hosts_of_a_port_that_is_shut_are_lost() {
    let (_, overview) = pasted("acc1", "interface Gi1/0/3\n shutdown\n");
    let sources = column(&overview["traffic"]["lost"], "from").to_string();
    assert!(
        sources.contains("10.1.10.0/24 on acc1:GigabitEthernet1/0/3") && !sources.contains("\"10.1.10.0/24\""),
        "{sources}"
    );
}

#[test]
fn a_flood_shows_first_the_copy_that_differs() {
    let (text, _) = pasted("core1", "interface Te1/0/2\n switchport trunk allowed vlan 20\n");
    assert!(text.contains("after    out TenGigabitEthernet1/0/2 with dl_vlan=10"), "{text}");
}

#[test]
fn a_gateway_that_moves_is_named() {
    let (text, overview) = pasted("core2", "interface Vlan10\n standby 10 priority 150\n");
    assert!(
        text.contains("The gateways or the spanning tree differ") && text.contains("standby 10 priority 150"),
        "{text}"
    );
    assert_eq!(events(&overview, "gateway"), ["moved: 10.1.10.1 from core1 to core2"]);
    assert_eq!(overview["traffic"]["lost"], json!([]));
}

#[test]
fn a_vlan_that_leaves_both_trunks_is_lost() {
    let trunks = "interface range Te1/0/1 - 2\n switchport trunk allowed vlan remove 40\n";
    let (_, overview) = pasted("acc1", trunks);
    let off = "VLAN 40 off the trunk acc1:TenGigabitEthernet1/0/1, acc1:TenGigabitEthernet1/0/2";
    assert_eq!(events(&overview, "vlan"), [off]);
    let lost = overview["traffic"]["lost"].as_array().unwrap();
    let phones = json!(["10.1.40.0/24"]);
    assert!(lost.iter().all(|change| change["from"] == phones || change["to"] == phones), "{overview:#}");
    assert!(lost.iter().any(|change| change["from"] == phones) && lost.iter().any(|change| change["to"] == phones));
}
