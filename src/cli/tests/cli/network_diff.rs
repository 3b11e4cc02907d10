//! `diff` on networks: with computed routes, end to end, and with links down.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/network-migration");
const MIGRATION: &str = "--end-to-end --ignore exodus,mac";
const TO_BRANCH: &str = "--packets ip,nw_dst=10.2.0.0/24";
const NO_TELNET: &str = "access-list 101 deny tcp any any eq 23\naccess-list 101 permit ip any any\n";

/// Two of the example's snapshots, as `a` and `b`.
fn example(before: &str, after: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for (side, folder) in [("a", before), ("b", after)] {
        for file in std::fs::read_dir(format!("{EXAMPLE}/{folder}")).unwrap().map(Result::unwrap) {
            sandbox.write(&format!("{side}/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
        }
    }
    sandbox
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(old), "no `{old}` in {file}");
    sandbox.write(file, text.replacen(old, new, 1));
}

fn add(sandbox: &Sandbox, file: &str, lines: &str) {
    edit(sandbox, file, "\nend", &format!("\n{lines}\nend"));
}

fn routers_with(file: &str, lines: &str) -> Sandbox {
    let sandbox = example("ios", "ios");
    add(&sandbox, file, lines);
    sandbox
}

fn distinct(report: &Value, key: &str) -> Value {
    column(&report["differences"], key).as_array().unwrap().iter().unique().cloned().collect()
}

/// The ports by which `trace` sends a difference's example out of one side.
fn traced(sandbox: &Sandbox, side: &str, difference: &Value) -> Value {
    let [device, port, packet] = ["device", "in_port", "example"].map(|key| difference[key].as_str().unwrap());
    let down = difference["down"].as_array().unwrap().iter().map(|link| format!("--down {link}")).join(" ");
    let trace = sandbox.json(&format!("trace {side} --at {device}:{port} --packet {packet} {down}"), 0);
    column(&trace["fates"][0]["outputs"], "port")
}

#[test]
fn flows_without_a_backup_path_differ_once_a_link_is_down() {
    let sandbox = example("ios", "openflow");
    sandbox.diff(MIGRATION, "equivalent");
    let flags = format!("{MIGRATION} {TO_BRANCH}");
    sandbox.diff(&flags, "equivalent");
    let report = sandbox.diff(&format!("{flags} --failures all"), "different");
    assert_eq!(report["link_states"]["states_covered"], "8");
    let [difference] = &report["differences"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(difference["kind"], "newly-dropped");
    assert_eq!(difference["down"], json!(["branch:GigabitEthernet0/1"]));
    assert_eq!(difference["down_after"], json!(["branch:2"]));
    assert_eq!(difference["before"][0]["outputs"][0]["device"], "branch");
    assert_eq!(traced(&sandbox, "a", difference), json!(["GigabitEthernet0/0"]));
    sandbox.diff(&format!("{flags} --down hq:Gi0/1"), "different");
    sandbox.diff(&format!("{flags} --down hq:3"), "equivalent");
}

#[test]
fn fast_failover_matches_ospf_in_every_state() {
    example("ios", "openflow-failover").diff(&format!("{MIGRATION} --failures all"), "equivalent");
    example("openflow", "openflow-failover").diff("--end-to-end", "equivalent");
    example("openflow", "openflow-failover").diff("--end-to-end --failures 1", "different");
}

#[test]
fn an_ospf_cost_moves_routes_but_no_packet_leaves_elsewhere() {
    let sandbox = routers_with("b/hq.cfg", "interface GigabitEthernet0/1\n ip ospf cost 50");
    let report = sandbox.diff("", "different");
    assert_eq!(distinct(&report, "kind"), json!(["sent-elsewhere"]));
    assert_eq!(report["undecided"], json!([]));
    assert_eq!(sandbox.diff("--end-to-end", "different")["equivalent_ignoring"], json!(["ttl"]));
    sandbox.diff("--end-to-end --ignore ttl --failures all", "equivalent");
    routers_with("b/hq.cfg", "interface GigabitEthernet0/0\n ip ospf cost 50").diff("", "equivalent");
}

#[test]
fn a_change_is_named_at_the_routers_whose_routes_it_moves() {
    let sandbox = example("ios", "ios");
    sandbox.write(
        "change.txt",
        "router ospf 1\n no network 10.0.0.0 0.255.255.255 area 0\n network 10.0.0.0 0.0.255.255 area 0\n",
    );
    let report = sandbox.json("diff a --apply change.txt --device branch", 1);
    assert_eq!(distinct(&report, "device"), json!(["hq", "relay"]));
    assert_eq!(report["differences"][0]["suspects"][1]["file"], "change.txt");

    edit(&sandbox, "b/branch.cfg", "0.255.255.255", "0.0.255.255");
    let text = sandbox.run("diff a b").stdout;
    assert!(text.contains("from 1 cause") && text.contains("likewise on relay"), "{text}");
    assert!(text.contains("+ branch.cfg:14  network 10.0.0.0 0.0.255.255 area 0"), "{text}");
    assert_eq!(distinct(&sandbox.diff("--device relay", "different"), "device"), json!(["relay"]));
}

#[test]
fn a_list_on_the_backup_path_shows_only_after_a_failure() {
    let sandbox =
        routers_with("b/hq.cfg", &format!("{NO_TELNET}interface GigabitEthernet0/2\n ip access-group 101 out"));
    for mode in ["", "--end-to-end"] {
        sandbox.diff(&format!("{mode} {TO_BRANCH}"), "equivalent");
        let report = sandbox.diff(&format!("{mode} {TO_BRANCH} --failures 2"), "different");
        assert_eq!(distinct(&report, "down"), json!([["branch:GigabitEthernet0/1"]]));
        assert_eq!(traced(&sandbox, "a", &report["differences"][0]), json!(["GigabitEthernet0/0"]));
        assert_eq!(traced(&sandbox, "b", &report["differences"][0]), json!([]));
    }
    let [one, four] = [1, 4].map(|threads| sandbox.run_on_threads("diff a b --failures all --all", threads).stdout);
    assert_eq!(one, four);
}

#[test]
fn a_time_limit_leaves_the_answer_open() {
    let report = example("ios", "ios").diff("--failures 1 --timeout 0", "inconclusive");
    assert_eq!(report["link_states"], json!({"links": 3, "failures": 1, "states": "4", "states_covered": "1"}));
}

#[test]
fn a_link_that_one_side_lacks_fails_on_the_other_alone() {
    let sandbox = example("ios", "ios");
    edit(&sandbox, "b/relay.cfg", "hostname relay", "hostname spare");
    for side in ["a", "b"] {
        add(&sandbox, &format!("{side}/hq.cfg"), "interface GigabitEthernet0/1\n shutdown");
        add(&sandbox, &format!("{side}/branch.cfg"), "interface GigabitEthernet0/1\n shutdown");
    }
    sandbox.diff("--end-to-end", "equivalent");
    let report = sandbox.diff("--end-to-end --failures 1", "different");
    assert_eq!(report["link_states"]["links"], 4);
}

#[test]
fn edge_ports_pair_across_devices() {
    let sandbox = example("ios", "ios");
    edit(&sandbox, "b/hq.cfg", "hostname hq", "hostname office");
    let report = sandbox.diff("--end-to-end", "equivalent");
    assert_eq!(
        report["ports"][1],
        json!({"device": "hq", "before": "GigabitEthernet0/0", "after": "office:GigabitEthernet0/0"})
    );
    sandbox.diff("--end-to-end --port hq:Gi0/0=branch:Gi0/0 --port branch:Gi0/0=office:Gi0/0", "different");
    sandbox.refuses("diff a b --end-to-end --port hq:Gi0/0=office:Gi0/7", &["no one edge port office:Gi0/7"]);
    sandbox.refuses("diff a b --end-to-end --device branch", &["leave out --device"]);
    sandbox.refuses("diff a b --failures many", &["--failures"]);
}

#[test]
fn a_loop_is_a_drop_unless_it_makes_copies() {
    let sandbox = routers_with("b/hq.cfg", "ip route 0.0.0.0 0.0.0.0 10.0.12.2");
    add(&sandbox, "b/branch.cfg", "ip route 0.0.0.0 0.0.0.0 10.0.12.1\nip route 0.0.0.0 0.0.0.0 10.0.23.2");
    add(&sandbox, "b/relay.cfg", "ip route 0.0.0.0 0.0.0.0 10.0.13.1");
    let report = sandbox.diff("--end-to-end --ignore ttl", "equivalent");
    assert!(report["notes"].to_string().contains("some packets loop"), "{report}");

    let sandbox = example("openflow", "openflow");
    for file in ["hq", "branch", "relay"].into_iter().flat_map(|name| ["a", "b"].map(|it| format!("{it}/{name}.flows")))
    {
        sandbox.write(&file, sandbox.read(&file) + "priority=9,arp,actions=output:2,output:3\n");
    }
    let report = sandbox.diff("--end-to-end", "inconclusive");
    assert!(report["undecided"].to_string().contains("copied on its way round"), "{report}");
}

#[test]
fn a_list_shows_behind_a_loop_with_many_ways_round() {
    let sandbox = example("ios", "ios");
    let ways = [
        ("hq", ["10.0.12.2", "10.0.13.2"]),
        ("branch", ["10.0.12.1", "10.0.23.2"]),
        ("relay", ["10.0.13.1", "10.0.23.1"]),
    ];
    for (side, (router, hops)) in ["a", "b"].into_iter().cartesian_product(ways) {
        let hops = hops.into_iter().chain((router == "branch").then_some("10.2.0.9"));
        add(
            &sandbox,
            &format!("{side}/{router}.cfg"),
            &hops.map(|hop| format!("ip route 10.9.0.0 255.255.0.0 {hop}")).join("\n"),
        );
    }
    add(&sandbox, "b/branch.cfg", &format!("{NO_TELNET}interface GigabitEthernet0/0\n ip access-group 101 out"));
    let report = sandbox.diff("--end-to-end --ignore ttl --packets ip,nw_dst=10.9.0.0/16", "different");
    assert_eq!(report["undecided"], json!([]));
}

#[test]
fn routes_that_cannot_be_computed_hide_no_edit() {
    let outside = "router bgp 65001\n neighbor 10.1.0.9 remote-as 65009\n neighbor 10.1.0.9 route-map OUT out\n network 10.2.0.0 mask 255.255.255.0\nroute-map OUT permit 10\n set metric 5";
    let sandbox = routers_with("a/hq.cfg", outside);
    add(&sandbox, "b/hq.cfg", outside);
    add(
        &sandbox,
        "b/branch.cfg",
        "access-list 101 permit ip any any\ninterface GigabitEthernet0/0\n ip access-group 101 in",
    );
    sandbox.diff("", "equivalent");
    sandbox.diff("--end-to-end", "equivalent");
    edit(&sandbox, "b/hq.cfg", "set metric 5", "set metric 6");
    assert_eq!(sandbox.diff("", "different")["announcements"][0]["sets"]["med"], "6");
    sandbox.diff("--end-to-end", "different");

    edit(&sandbox, "b/hq.cfg", "set metric 6", "set metric 5");
    edit(&sandbox, "b/branch.cfg", "permit ip any any", "deny ip any any");
    sandbox.diff("--end-to-end", "different");
}

#[test]
fn routes_that_depend_on_timing_are_inconclusive() {
    let sandbox = example("ios", "ios");
    let prefers = |own: u8, origin: &str, other: &str, other_as: u8| {
        format!(
            "router bgp {own}\n neighbor {origin} remote-as 1\n neighbor {other} remote-as {other_as}\n neighbor {other} route-map BEST in\nroute-map BEST permit 10\n set local-preference 200"
        )
    };
    for side in ["a", "b"] {
        let origin = "router bgp 1\n neighbor 10.0.12.2 remote-as 2\n neighbor 10.0.13.2 remote-as 3\n network 10.1.0.0 mask 255.255.255.0";
        add(&sandbox, &format!("{side}/hq.cfg"), origin);
        add(&sandbox, &format!("{side}/branch.cfg"), &prefers(2, "10.0.12.1", "10.0.23.2", 3));
        add(&sandbox, &format!("{side}/relay.cfg"), &prefers(3, "10.0.13.1", "10.0.23.1", 2));
    }
    let report = sandbox.diff("", "inconclusive");
    assert!(report["undecided"][0]["why"].as_str().unwrap().contains("10.1.0.0/24 oscillate"), "{report}");
}

#[test]
fn a_new_limit_on_equal_paths_is_no_proof() {
    let limited = "router ospf 1\n maximum-paths 1";
    let sandbox = routers_with("b/hq.cfg", limited);
    sandbox.diff("", "inconclusive");
    add(&sandbox, "a/hq.cfg", limited);
    sandbox.diff("", "equivalent");
}

#[test]
fn flows_may_spell_out_the_mac_of_a_neighbouring_router() {
    let sandbox = example("ios", "ios");
    for side in ["a", "b"] {
        add(&sandbox, &format!("{side}/branch.cfg"), "interface GigabitEthernet0/1\n mac-address 0200.0000.0021");
    }
    let flow = |mac: &str| {
        format!(
            "ip,in_port=1,dl_dst=02:00:00:00:00:10,nw_dst=10.2.0.0/24,actions=mod_dl_src:02:00:00:00:00:12,mod_dl_dst:{mac},output:2\n"
        )
    };
    add(&sandbox, "a/hq.cfg", "interface GigabitEthernet0/1\n mac-address 0200.0000.0012");
    sandbox.write("b/samefate.yaml", "devices:\n  hq:\n    files: [hq.flows]\n  branch:\n    files: [branch.cfg]\nlinks:\n  - [\"hq:2\", \"branch:Gi0/1\"]\n");
    let flags = "--device hq --port Gi0/0=1 --port Gi0/1=2 --port Gi0/2=3 --ignore exodus --packets in_port=Gi0/0,ip,nw_dst=10.2.0.0/24";
    sandbox.write("b/hq.flows", flow("02:00:00:00:00:21"));
    sandbox.diff(flags, "equivalent");
    sandbox.write("b/hq.flows", flow("02:00:00:00:00:22"));
    sandbox.diff(flags, "different");
}

#[test]
fn proxy_arp_counts_once_a_neighbour_relies_on_it() {
    let sandbox = routers_with("b/branch.cfg", "interface GigabitEthernet0/1\n no ip proxy-arp");
    sandbox.diff("", "equivalent");
    for side in ["a", "b"] {
        add(&sandbox, &format!("{side}/hq.cfg"), "ip route 10.2.0.0 255.255.255.0 GigabitEthernet0/1");
    }
    assert_eq!(sandbox.diff("", "inconclusive")["undecided"][0]["device"], "branch");
}

#[test]
fn a_filter_edit_that_silences_a_neighbour_moves_the_routes_of_others() {
    let filter = |first: &str| {
        format!(
            "access-list 101 {first}\naccess-list 101 permit ip any any\ninterface GigabitEthernet0/1\n ip access-group 101 in"
        )
    };
    let sandbox = routers_with("a/hq.cfg", &filter("deny tcp any any eq 23"));
    add(&sandbox, "b/hq.cfg", &filter("deny ospf any any"));
    let devices = column(&sandbox.diff("--packets udp", "different")["differences"], "device");
    assert!(devices.as_array().unwrap().contains(&json!("branch")), "{devices}");
}
