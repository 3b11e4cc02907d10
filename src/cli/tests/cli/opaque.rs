//! Lines that aren't modelled: they neither block a proof, hide a difference, nor make one up.

use serde_json::json;

use crate::sandbox::*;

#[test]
fn an_unchanged_opaque_flow_neither_blocks_a_proof_nor_hides_a_difference() {
    for actions in ["meter:1,output:2", "NORMAL"] {
        let flows = |tcp_port| format!("in_port=1,udp actions={actions}\nin_port=1,tcp actions=output:{tcp_port}\n");
        Sandbox::pair(&flows(2), &flows(2)).diff("", "equivalent");
        let report = Sandbox::pair(&flows(2), &flows(3)).diff("", "different");
        assert_eq!(report["undecided"], json!([]));
        let difference = &report["differences"][0];
        assert!(difference["example"].as_str().unwrap().starts_with("tcp,"), "{difference}");
        assert_eq!(column(&difference["after"][0]["outputs"], "port"), json!(["3"]));
    }
}

#[test]
fn a_changed_opaque_flow_is_undecided() {
    let flows = |meter| format!("in_port=1 actions=meter:{meter},output:2\n");
    assert_eq!(Sandbox::pair(&flows(1), &flows(2)).diff("", "inconclusive")["undecided"][0]["line"], 1);
}

#[test]
fn packets_behind_a_line_that_may_drop_or_redirect_them_are_undecided() {
    for line in ["ip frobnicate all", "ip frobnicate route-map STEER"] {
        let before = config_with(&format!("interface Gi0/0\n {line}\nroute-map STEER\n set ip next-hop 10.1.0.20"));
        Sandbox::pair(&before, &before).diff("", "equivalent");
        let report = Sandbox::pair(&before, &with_entry(&before, "deny tcp any any eq 443")).diff("", "inconclusive");
        assert_eq!(report["differences"], json!([]));
        assert!(column(&report["undecided"], "line").as_array().unwrap().contains(&json!(21)), "{report}");
    }
}

#[test]
fn an_unchanged_global_line_is_an_assumption_beside_a_list_edit() {
    for line in [
        "frobnicate all",
        "vpdn-group 1\n accept-dialin",
        "mpls ldp router-id Loopback0\ninterface Loopback0\n ip address 10.9.9.9 255.255.255.255",
        "ip route 10.8.0.0 255.255.0.0 dhcp",
        "ip access-list match-local-traffic",
        "interface Gi0/0\n ip directed-broadcast",
        "interface Gi0/2\nmonitor session 1 source interface Gi0/0\nmonitor session 1 destination interface Gi0/2",
    ] {
        let before = config_with(line);
        let edited = |entry| Sandbox::pair(&before, &with_entry(&before, entry));
        let report = edited("deny tcp 10.0.0.0 0.0.0.255 any").diff("--all", "equivalent");
        assert!(report["notes"].to_string().contains("taken to act alike"), "{line}: {report}");
        edited("deny tcp any any eq 443").diff("", "different");
        // A new address takes packets whatever the line beside it does.
        Sandbox::pair(CONFIG, &before).diff("", if line.contains("ip address") { "different" } else { "inconclusive" });
    }
}

#[test]
fn a_global_line_leaves_undecided_what_it_may_take_over() {
    for (line, entry) in [
        ("monitor session 1 destination interface Gi0/0", "deny tcp any any eq 443"),
        ("monitor session 1 destination interface Gig 0/0 - 1", "deny tcp any any eq 443"),
        ("frobnicate GigabitEthernet0/0", "deny tcp any any eq 443"),
        ("frobnicate FROM-OUTSIDE", "deny tcp any any eq 443"),
        ("interface Gi0/0\nfrobnicate", "deny tcp any any eq 443"),
        ("mls qos", "deny tcp any any dscp ef"),
    ] {
        let before = config_with(line);
        Sandbox::pair(&before, &with_entry(&before, entry)).diff("", "inconclusive");
    }
}

#[test]
fn only_a_line_that_may_steer_packets_brings_an_idle_entry_to_life() {
    for (line, verdict) in [
        ("mls qos", "equivalent"),
        ("interface Gi0/2\nmonitor session 1 source int Gi0/0\nmonitor session 1 dest int Gi0/2", "equivalent"),
        ("frobnicate all", "inconclusive"),
        ("monitor session 1 type erspan-source", "inconclusive"),
    ] {
        let filtered = |entry| {
            let list = format!("ip access-list extended TO-SERVERS\n{entry}\n permit ip any any");
            config_with(&format!("{line}\ninterface Gi0/1\n ip access-group TO-SERVERS out\n{list}"))
        };
        // No route sends this address to the servers.
        Sandbox::pair(&filtered("!"), &filtered(" deny ip any host 8.8.8.8")).diff("", verdict);
    }
}
