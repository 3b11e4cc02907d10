//! An opaque line leaves only the packets that it can touch in doubt.

use super::{conditions, decided};
use crate::sandbox::Sandbox;

fn router(lan: &str, global: &str, action: &str) -> String {
    format!(
        "hostname r\ninterface Gi0/0\n ip address 10.1.0.1 255.255.255.0\n ip access-group 101 in\n {lan}\n\
         interface Gi0/1\n ip address 192.0.2.1 255.255.255.252\n ip access-group 102 out\n {lan}\n\
         ip route 0.0.0.0 0.0.0.0 192.0.2.2\n{global}\n\
         access-list 101 {action} tcp any any eq 80\naccess-list 101 permit ip any any\n\
         access-list 102 {action} tcp any any eq 81\naccess-list 102 permit ip any any\nend\n"
    )
}

fn plain(lan: &str, global: &str) -> String {
    router(lan, global, "permit")
}

#[test]
fn an_edit_to_a_list_has_an_answer_beside_a_line_that_leaves_most_packets_alone() {
    for (lan, global) in [
        ("mpls ip", "mpls ldp router-id Gi0/1"),
        ("ip wccp 61 redirect in", "ip wccp 61 redirect-list 103\nip wccp 62"),
        ("rate-limit input 8000 1500 2000 conform-action transmit exceed-action drop", ""),
        ("ip virtual-reassembly in", ""),
        ("rate-limit input 8000 1500 2000 conform-action set-prec-transmit 5 exceed-action drop", ""),
        ("ip ips SENSOR in", ""),
        ("ipx network 5", ""),
        ("", "no ip routing"),
    ] {
        decided(&Sandbox::pair(&router(lan, global, "permit"), &router(lan, global, "deny")), "", "different");
    }
}

#[test]
fn such_a_difference_names_its_condition() {
    let [old, new] = ["permit", "deny"].map(|action| router("", "ip default-network 10.0.0.0", action));
    assert!(conditions(&Sandbox::pair(&old, &new).diff("", "different"))[0].contains("leaving the packet alone"));
    let report = Sandbox::pair(&router("mpls ip", "", "permit"), &router("mpls ip", "", "deny")).diff("", "different");
    assert_eq!(conditions(&report)[0], "label switching on GigabitEthernet0/0 is leaving the packet alone");
}

#[test]
fn a_change_to_such_a_line_or_to_what_it_names_is_undecided() {
    let wccp =
        |entry| plain("ip wccp 61 redirect in", &format!("ip wccp 61 redirect-list 5\naccess-list 5 {entry} any"));
    Sandbox::pair(&wccp("permit"), &wccp("deny")).diff("", "inconclusive");
    Sandbox::pair(&plain("", ""), &plain("mpls ip", "")).diff("", "inconclusive");
    let limit =
        |rate| plain(&format!("rate-limit input {rate} 1500 2000 conform-action transmit exceed-action drop"), "");
    Sandbox::pair(&limit(8000), &limit(16000)).diff("", "inconclusive");
}

#[test]
fn a_change_to_reassembly_concerns_only_fragments() {
    let sandbox = Sandbox::pair(&plain("", ""), &plain("ip virtual-reassembly in", ""));
    sandbox.diff("", "inconclusive");
    sandbox.diff("--packets ip,nw_frag=no", "equivalent");
}

#[test]
fn a_router_that_is_told_not_to_route_drops_transit_packets() {
    decided(&Sandbox::pair(&plain("", ""), &plain("", "no ip routing")), "", "different");
}

#[test]
fn a_renamed_port_is_renamed_in_the_lines_that_name_it() {
    let naming =
        |port| plain("", &format!("router ospf 1\n passive-interface {port}\n network 0.0.0.0 255.255.255.255 area 0"));
    let renamed = |config: String| config.replace("Gi0/", "Te1/0/");
    Sandbox::pair(&naming("Gi0/0"), &renamed(naming("Gi0/0"))).diff("", "equivalent");
    Sandbox::pair(&naming("Gi0/0"), &renamed(naming("Gi0/1"))).diff("", "different");
}

#[test]
fn a_stated_default_counts_only_where_it_takes_another_line_back() {
    let defaults = plain("ip igmp query-interval 60\n arp arpa", "no ip multicast-routing");
    Sandbox::pair(&plain("", ""), &defaults).diff("", "equivalent");
    Sandbox::pair(&plain("ip igmp query-interval 30", ""), &defaults).diff("", "inconclusive");
    let ospf = |lines| plain("", &format!("router ospf 1\n network 0.0.0.0 255.255.255.255 area 0{lines}"));
    Sandbox::pair(&ospf(""), &ospf("\n maximum-paths 4\n distance 110")).diff("", "equivalent");
    Sandbox::pair(&ospf(""), &ospf("\n maximum-paths 1")).diff("", "inconclusive");
    let undone = plain("", "ip multicast-routing\nno ip multicast-routing");
    Sandbox::pair(&plain("", "ip multicast-routing"), &undone).diff("", "inconclusive");
}

#[test]
fn of_a_support_dump_only_the_config_and_the_tables_count() {
    let dump = |action, counter: u32| {
        let title = |text| format!("\n------------------ {text} ------------------\n\n");
        let (config, logs) = (
            router("", "", action),
            format!("{counter} in free list\ninterface Gi0/{counter}\npassword hunter{counter}\n"),
        );
        let sections = [
            ("show version", &logs),
            ("show running-config", &config),
            ("Mempool statistics", &logs),
            ("show crypto key", &logs),
        ];
        sections.into_iter().fold("r#show tech-support\n".to_owned(), |all, (name, text)| all + &title(name) + text)
            + "r#\n"
    };
    Sandbox::pair(&dump("permit", 7), &dump("permit", 8)).diff("", "equivalent");
    let report = decided(&Sandbox::pair(&dump("permit", 7), &dump("deny", 8)), "--all", "different");
    assert!(!report.to_string().contains("hunter"));
}
