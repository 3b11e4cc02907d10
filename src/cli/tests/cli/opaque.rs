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
    for line in ["ip wccp 61 redirect in", "ip frobnicate route-map STEER"] {
        let before = config_with(&format!("interface Gi0/0\n {line}\nroute-map STEER\n set ip next-hop 10.1.0.20"));
        Sandbox::pair(&before, &before).diff("", "equivalent");
        let report = Sandbox::pair(&before, &with_entry(&before, "deny tcp any any eq 443")).diff("", "inconclusive");
        assert_eq!(report["differences"], json!([]));
        assert!(column(&report["undecided"], "line").as_array().unwrap().contains(&json!(21)), "{report}");
    }
}
