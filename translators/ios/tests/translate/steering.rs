//! Reverse path checks and policy routing.

use samefate_hsa::Field;

use crate::common::*;

const MAP: &str = "interface Gi0/0\n ip policy route-map STEER\naccess-list 101 permit tcp any any eq 80\n";

fn from(lines: &str, source: &str) -> String {
    let mut header = tcp("8.8.8.8", 80);
    header.set(Field::IP_SRC, ip(source));
    outcome(&device(lines, &[]), header)
}

fn steered(map: &str, destination: &str, port: u128) -> String {
    outcome(&device(&format!("{MAP}{map}"), &[]), tcp(destination, port))
}

#[test]
fn each_mode_of_the_reverse_path_check_passes_its_sources() {
    let sources = ["10.0.0.9", "10.0.2.9", "9.9.9.9", "6.6.6.6", "10.0.0.200"];
    for (mode, expected) in [
        ("source reachable-via rx", [true, false, false, false, false]),
        ("source reachable-via rx allow-default", [true, false, false, false, false]),
        ("reverse-path", [true, false, false, false, false]),
        ("source reachable-via any", [true, true, false, false, true]),
        ("source reachable-via any allow-default", [true, true, true, false, true]),
        ("source reachable-via rx 10", [true, false, true, false, false]),
    ] {
        let lines = format!(
            "ip route 6.0.0.0 255.0.0.0 Null0\nip route 10.0.0.192 255.255.255.192 10.0.2.2\n\
             access-list 10 permit 9.9.9.9\ninterface Gi0/0\n ip verify unicast {mode}"
        );
        assert_eq!(sources.map(|source| from(&lines, source) != "drop"), expected, "{mode}");
    }
}

#[test]
fn the_old_form_is_strict_and_takes_the_default_route() {
    let check = |mode| format!("interface Gi0/1\n ip verify unicast {mode}");
    assert_eq!(verdict(&check("reverse-path"), &check("source reachable-via rx allow-default")), "equivalent");
    assert_eq!(verdict(&check("reverse-path"), &check("source reachable-via rx")), "different");
    assert_eq!(verdict(&(check("reverse-path") + "\n no ip verify unicast reverse-path"), ""), "equivalent");
}

#[test]
fn clauses_are_tried_by_number() {
    let map = "access-list 102 permit ip any host 9.9.9.9\n\
               route-map STEER permit 20\n match ip address 101\n set ip next-hop 10.0.2.2\n\
               route-map STEER deny 10\n match ip address 102";
    assert_eq!(steered(map, "8.8.8.8", 80), "Gi0/2 10.0.2.2");
    assert_eq!(steered(map, "8.8.8.8", 81), "Gi0/1 10.0.1.2");
    assert_eq!(steered(map, "9.9.9.9", 80), "Gi0/1 10.0.1.2");
    assert_eq!(steered(map, "10.0.1.1", 80), "local");
}

#[test]
fn a_default_next_hop_yields_to_a_specific_route() {
    let map = "route-map STEER\n set ip default next-hop 10.0.2.2";
    assert_eq!(steered(map, "8.8.8.8", 80), "Gi0/2 10.0.2.2");
    assert_eq!(steered(map, "10.0.1.7", 80), "Gi0/1 10.0.1.7");
}

#[test]
fn a_clause_can_discard_mark_or_be_beyond_us() {
    assert_eq!(steered("route-map STEER\n set interface Null0", "8.8.8.8", 80), "drop");
    let marking = device(&format!("{MAP}route-map STEER\n set ip dscp ef"), &[]);
    assert_eq!(fates(&marking, tcp("8.8.8.8", 80))[0].outputs[0].header.get(Field::TOS), 184);
    let map = "route-map STEER\n match ip address 101\n set ip next-hop verify-availability 10.0.2.2 1 track 1";
    assert_eq!(steered(map, "8.8.8.8", 80), "unknown");
    assert_eq!(steered(map, "8.8.8.8", 81), "Gi0/1 10.0.1.2");
}

#[test]
fn an_undefined_map_does_nothing_and_is_reported_once() {
    let lines = "interface range Gi0/0 - 2\n ip policy route-map GONE";
    assert_eq!(verdict(lines, ""), "equivalent");
    assert_eq!(device(lines, &[]).warnings().iter().filter(|it| it.message.contains("GONE")).count(), 1);
}
