//! `--ignore`, `--packets` and `--ignore-line`.

use serde_json::json;

use crate::sandbox::*;

#[test]
fn each_word_leaves_out_its_own_packets_and_no_others() {
    let forward = "priority=1,in_port=1 actions=output:2\n";
    let words = [
        ("ttl", "ip actions=dec_ttl,output:2"),
        ("control", "arp actions=drop"),
        ("fragments", "ip,nw_frag=later actions=drop"),
        ("hairpin", "ip actions=output:2,IN_PORT"),
        ("tagged", "dl_vlan=7 actions=drop"),
        ("ipv6", "ipv6 actions=drop"),
        ("multicast", "ip,nw_dst=224.0.0.0/4 actions=drop"),
        ("mac", "ip actions=mod_dl_dst:02:00:00:00:00:09,output:2"),
    ];
    for (word, flow) in words {
        let sandbox = Sandbox::pair(forward, &format!("{forward}priority=2,in_port=1,{flow}\n"));
        assert_eq!(sandbox.diff(&format!("--ignore {word}"), "equivalent")["ignored"], json!([word]));
        let others: Vec<_> = words.iter().map(|(other, _)| *other).filter(|other| *other != word).collect();
        sandbox.diff(&format!("--ignore {}", others.join(",")), "different");
    }
}

#[test]
fn own_mac_still_counts_next_hops() {
    let sandbox = Sandbox::migration(&FLOWS.replace("01:10->", "01:11->"));
    sandbox.diff("--ignore control,fragments,own-mac", "different");
    sandbox.diff("--ignore control,fragments,mac", "equivalent");
}

#[test]
fn packets_narrows_the_question() {
    let sandbox = Sandbox::pair(CONFIG, &with_entry(CONFIG, "deny tcp any any eq 443"));
    sandbox.diff("--packets tcp,tp_dst=443", "different");
    sandbox.diff("--packets tp_dst=22", "equivalent");
    sandbox.diff("--packets ip,nw_dst=10.1.0.20", "equivalent");
}

#[test]
fn a_scope_that_means_nothing_is_refused() {
    let sandbox = Sandbox::pair(FLOWS, DRAFT);
    sandbox.refuses("diff a b --ignore tll", &["--ignore", "`tll`", "ttl"]);
    sandbox.refuses("diff a b --packets arp --ignore control", &["no packet"]);
    sandbox.refuses("diff a b --packets tcp,nw_dts=10.0.0.1", &["--packets", "nw_dst"]);
    sandbox.refuses("diff a b --ignore-line '('", &["--ignore-line"]);
    sandbox.refuses("diff a b --ignore-line .", &["--ignore-line"]);
}

#[test]
fn in_port_in_packets_picks_a_port_of_before() {
    let sandbox = Sandbox::migration(DRAFT);
    sandbox.diff("--packets in_port=Gi0/0,tcp --ignore control,fragments", "different");
    sandbox.diff("--packets in_port=Gi0/1,tcp --ignore control,fragments", "equivalent");
    sandbox.refuses("diff a b --packets in_port=1", &["--packets", "no port 1"]);
    let shown = sandbox.json("show a --packets in_port=Gi0/1", 0);
    assert_eq!(shown["rules"][0]["in_ports"], serde_json::json!(["GigabitEthernet0/1"]));

    let bridges = Sandbox::pair("actions=output:1\n", "actions=output:1\npriority=40000,in_port=2 actions=drop\n");
    bridges.diff("--packets in_port=2", "different");
    bridges.diff("--packets in_port=9", "equivalent");
}

#[test]
fn own_mac_does_not_excuse_the_mac_of_a_host() {
    let flows = |host| format!("in_port=1,dl_dst=02:00:00:00:00:0{host} actions=output:2\n");
    Sandbox::pair(&flows(1), &flows(9)).diff("--ignore own-mac", "different");
}

#[test]
fn a_line_can_be_vouched_for() {
    let sandbox = Sandbox::pair(CONFIG, &config_with("frobnicate on"));
    assert_eq!(sandbox.diff("", "inconclusive")["undecided"][0]["line"], 19);
    sandbox.diff("--ignore-line ^frobnicate", "equivalent");
}
