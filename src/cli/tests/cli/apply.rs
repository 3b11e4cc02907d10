//! `--apply`: what pasting a change would do.

use serde_json::json;

use crate::sandbox::*;

const OPEN_SSH: &str = include_str!("../../../../testdata/change.txt");

fn with_change(change: &str) -> Sandbox {
    Sandbox::new(&[("a/config", CONFIG), ("a/arp", ARP), ("change", change)])
}

#[test]
fn a_difference_is_blamed_on_the_line_of_the_change() {
    let report = with_change(OPEN_SSH).json("diff a --apply change --ignore fragments", 1);
    assert_eq!(column(&report["differences"], "kind"), json!(["newly-permitted"]));
    assert!(report["differences"][0]["cause"].as_str().unwrap().contains("change:3"), "{report}");
}

#[test]
fn a_change_is_checked_against_the_config_that_was_meant() {
    let sandbox = with_change(OPEN_SSH);
    sandbox.write("meant", CONFIG.replace(" permit tcp any", " permit tcp any host 10.1.0.20 eq 22\n permit tcp any"));
    sandbox.json("diff meant a/config --apply change", 0);
}

#[test]
fn a_removal_is_shown_with_the_command_that_did_it() {
    let run = with_change("ip access-list extended FROM-OUTSIDE\n no 10\n").run("diff a --apply change");
    assert_eq!(run.status, Some(1));
    assert!(run.stdout.contains("deny ip 10.0.0.0") && run.stdout.contains("change:2"), "{}", run.stdout);
}

#[test]
fn a_terminal_log_is_a_change() {
    let log = "branch#conf t\r\nEnter configuration commands, one per line.  End with CNTL/Z.\r\n\
        branch(config)#int gi0/1\r\nbranch(config-if)#desc racks\r\nbranch(config-if)#end\r\nbranch#\r\n";
    with_change(log).json("diff a --apply change", 0);
    with_change(&log.replace("desc racks", "shut")).json("diff a --apply change", 1);
}

#[test]
fn trace_follows_a_packet_through_the_changed_router() {
    let sandbox = with_change(OPEN_SSH);
    let trace = "trace a --at Gi0/0 --packet tcp,nw_src=203.0.113.9,nw_dst=10.1.0.20,tp_dst=22";
    assert_eq!(sandbox.json(trace, 0)["fates"][0]["outputs"], json!([]));
    let changed = sandbox.json(&format!("{trace} --apply change"), 0);
    assert_eq!(column(&changed["fates"][0]["outputs"], "port"), json!(["GigabitEthernet0/1"]));
}

#[test]
fn what_ios_would_refuse_is_an_error_at_its_line() {
    for (change, place) in [
        ("ip access-list extended FROM-OUTSIDE\n 10 permit ip any any", "change:2"),
        ("interface Gi0/9\n shutdown", "change:1"),
        ("permit ip any any", "change:1"),
        ("interface Gi0/1\n ip address 192.0.2.9 255.255.255.0", "change:2"),
        ("interface Gi0/1\n ip address 10.1.0.1 255.0.255.0", "change:2"),
        ("end\nip route 10.2.0.0 255.255.0.0 Null0", "change:2"),
        ("! nothing\n", "change:1"),
    ] {
        with_change(change).refuses("diff a --apply change", &[place]);
    }
    with_change("").refuses("diff a --apply missing", &["missing"]);
}

#[test]
fn a_change_is_for_one_ios_device() {
    let files = [("net/x", &*config_of("x")), ("net/y", &config_of("y")), ("flows", FLOWS), ("change", OPEN_SSH)];
    let sandbox = Sandbox::new(&files);
    sandbox.refuses("diff net --apply change", &["--device", "x, y"]);
    assert_eq!(sandbox.json("diff net --apply change --device y", 1)["differences"][0]["device"], "y");
    sandbox.refuses("diff flows --apply change", &["no IOS device"]);
}
