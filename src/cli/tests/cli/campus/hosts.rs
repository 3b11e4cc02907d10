//! Relays, and the checks and marks of access ports.

use serde_json::json;

use super::{HOLDS, assert_reach, campus, conditions, decided};
use crate::sandbox::{Sandbox, column};

const DISCOVER: &str = "udp,dl_dst=ff:ff:ff:ff:ff:ff,nw_src=0.0.0.0,nw_dst=255.255.255.255,tp_src=68,tp_dst=67";

fn relay(lines: &str) -> String {
    format!(
        "hostname r\ninterface Gi0/0\n ip address 10.1.0.1 255.255.255.0\n{lines}\n\
         interface Gi0/1\n ip address 10.2.0.1 255.255.255.0\nend\n"
    )
}

/// Compares the campus with these lines on a host's port.
#[track_caller]
fn on_port([old, new]: [&str; 2], verdict: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|lines| format!("interface Gi0/3\n {lines}"));
    conditions(&decided(&campus(["", "", &old], ["", "", &new]), "", verdict))
}

#[test]
fn a_relay_sends_a_copy_to_each_server() {
    let [first, second] = [" ip helper-address 10.2.0.5\n", " ip helper-address 10.2.0.6\n"];
    let both = Sandbox::pair(&relay(&format!("{first}{second}")), &relay(&format!("{second}{first}")));
    let outputs = &both.json(&format!("trace a --at Gi0/0 --packet {DISCOVER}"), 0)["fates"][0]["outputs"];
    assert_eq!(column(outputs, "port"), json!(["GigabitEthernet0/1", "GigabitEthernet0/1"]));
    decided(&both, "", "equivalent");
    decided(&Sandbox::pair(&relay(first), &relay(second)), "", "different");
    decided(&Sandbox::pair(&relay(first), &relay(&format!("{first}{second}"))), "", "different");
}

#[test]
fn servers_differ_even_where_no_route_to_them_is_known() {
    decided(
        &Sandbox::pair(&relay(" ip helper-address 10.7.0.5"), &relay(" ip helper-address 10.7.0.6")),
        "",
        "different",
    );
}

#[test]
fn port_security_differs_only_for_the_senders_that_one_side_has_no_room_for() {
    let limit = |most| format!("switchport port-security\n switchport port-security maximum {most}");
    assert_eq!(
        on_port([&limit(2), &limit(3)], "different"),
        ["the number of other senders that the port has learnt is 0x2"]
    );
    on_port(["switchport port-security", &limit(1)], "equivalent");
    on_port(["", "switchport port-security maximum 3"], "equivalent");
    assert_reach(["", "", &format!("interface Gi0/3\n {}", limit(1))], "", HOLDS);
}

#[test]
fn storm_control_differs_only_between_the_two_levels() {
    on_port(["storm-control broadcast level 1.00", "storm-control broadcast level 1"], "equivalent");
    let given = on_port(["storm-control broadcast level pps 1k", "storm-control broadcast level pps 2k"], "different");
    assert!(given.iter().all(|given| given.contains("rate of broadcasts")), "{given:?}");
}

#[test]
fn snooping_drops_the_messages_of_servers_on_ports_that_it_does_not_trust() {
    let snooping = "ip dhcp snooping\nip dhcp snooping vlan 10\n";
    let trusting = format!("{snooping}interface Gi0/1\n ip dhcp snooping trust");
    let report = decided(&campus(["", "", &trusting], ["", "", snooping]), "", "different");
    assert_eq!(conditions(&report), ["the payload is a DHCP server's message"]);
    decided(&campus(["", "", snooping], ["", "", &format!("{snooping}ip dhcp snooping vlan 77")]), "", "equivalent");
}

#[test]
fn a_port_that_is_not_trusted_clears_the_dscp() {
    let trusting = "mls qos\ninterface Gi0/3\n mls qos trust dscp";
    decided(&campus(["", "", "mls qos"], ["", "", trusting]), "", "different");
    decided(&campus(["", "", ""], ["", "", "interface Gi0/3\n mls qos trust dscp"]), "", "equivalent");
    assert_reach(["", "", "mls qos"], "", HOLDS);
}

#[test]
fn a_new_access_port_is_a_difference_whatever_checks_it_has() {
    let port = "mls qos\ninterface Gi0/5\n switchport access vlan 10\n switchport voice vlan 20\n spanning-tree portfast\n \
                spanning-tree bpduguard enable\n switchport port-security\n switchport port-security violation restrict\n \
                storm-control action shutdown\n mls qos trust cos\n ip dhcp snooping limit rate 15\n no shutdown";
    decided(&campus(["", "", "mls qos"], ["", "", port]), "", "different");
}
