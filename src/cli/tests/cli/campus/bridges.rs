//! A router's bridges, with a BVI or a BDI.

use serde_json::{Value, json};

use super::decided;
use crate::sandbox::{Sandbox, column};

const GROUP: &str = "bridge irb\nbridge 1 protocol ieee\nbridge 1 route ip\ninterface Gi0/1\n bridge-group 1\n\
                     interface Gi0/2.20\n encapsulation dot1Q 20\n bridge-group 1\ninterface BVI1\n";
const DOMAIN: &str = "interface Gi0/1\n service instance 1 ethernet\n  encapsulation untagged\n  bridge-domain 7\n\
                      interface Gi0/2\n service instance 20 ethernet\n  encapsulation dot1q 20\n  \
                      rewrite ingress tag pop 1 symmetric\n  bridge-domain 7\ninterface BDI7\n";

fn router(bridge: &str) -> String {
    format!(
        "hostname r\ninterface Gi0/0\n ip address 10.2.0.1 255.255.255.0\n{bridge} ip address 10.1.0.1 255.255.255.0\nend\n"
    )
}

fn exits(config: &str, port: &str, packet: &str) -> Value {
    let trace = Sandbox::pair(config, "").json(&format!("trace a --at {port} --packet {packet}"), 0);
    column(&trace["fates"][0]["outputs"], "port")
}

#[test]
fn a_bridge_routes_the_frames_for_its_interface_and_floods_all_others() {
    for config in [GROUP, DOMAIN].map(router) {
        assert_eq!(exits(&config, "Gi0/2", "tcp,dl_vlan=20,nw_dst=10.2.0.9"), json!(["GigabitEthernet0/0"]));
        assert_eq!(exits(&config, "Gi0/2", "tcp,dl_vlan=21,nw_dst=10.2.0.9"), json!([]));
        assert_eq!(exits(&config, "Gi0/0", "tcp,nw_dst=10.1.0.9"), json!(["GigabitEthernet0/1", "GigabitEthernet0/2"]));
        assert_eq!(exits(&config, "Gi0/1", "tcp,dl_dst=ff:ff:ff:ff:ff:ff"), json!(["GigabitEthernet0/2"]));
    }
}

#[test]
fn a_tag_that_changes_is_a_difference() {
    decided(&Sandbox::pair(&router(DOMAIN), &router(&DOMAIN.replace("dot1q 20", "dot1q 21"))), "", "different");
}

#[test]
fn members_may_be_listed_under_the_domain() {
    let members = "bridge-domain 7\n member Gi0/1 service-instance 1\n member Gi0/2 service-instance 20\n";
    let listed = format!("{members}{}", DOMAIN.replace("  bridge-domain 7\n", ""));
    decided(&Sandbox::pair(&router(DOMAIN), &router(&listed)), "", "equivalent");
}

#[test]
fn a_bridge_with_a_line_that_is_not_read_stays_opaque() {
    for (known, unread) in [
        (DOMAIN, DOMAIN.replace("dot1q 20", "dot1q 20 second-dot1q 5")),
        (DOMAIN, DOMAIN.replace("  rewrite ingress tag pop 1 symmetric\n", "")),
        (GROUP, GROUP.replace("bridge 1 route ip\n", "")),
    ] {
        Sandbox::pair(&router(known), &router(&unread)).diff("", "inconclusive");
    }
}
