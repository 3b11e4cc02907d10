//! What routers accept and announce: in `diff`, in intent files, and in `check`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};

/// A router with two providers. Its lines end in a state that takes more lines of BGP.
const EDGE: &str = "\
hostname edge
interface GigabitEthernet0/0
 ip address 192.0.2.2 255.255.255.252
interface GigabitEthernet0/1
 ip address 203.0.113.1 255.255.255.0
interface GigabitEthernet0/2
 ip address 198.51.100.2 255.255.255.252
ip prefix-list OURS seq 5 permit 203.0.113.0/24
ip community-list standard BACKUP permit 64501:80
route-map IN permit 10
 match community BACKUP
 set local-preference 80
route-map IN permit 20
router bgp 65000
 network 203.0.113.0 mask 255.255.255.0
 neighbor 192.0.2.1 remote-as 64501
 neighbor 192.0.2.1 prefix-list OURS out
 neighbor 192.0.2.1 route-map IN in
 neighbor 198.51.100.1 remote-as 64502
 neighbor 198.51.100.1 prefix-list OURS out
";
const OPEN: &str = "ip prefix-list OURS seq 10 permit 0.0.0.0/0 le 24";

/// Semicolons part the lines.
fn with(config: &str, lines: &str) -> String {
    format!("{config}{}\n", lines.replace(';', "\n"))
}

fn edited(lines: &str) -> Sandbox {
    Sandbox::pair(EDGE, &with(EDGE, lines))
}

/// Two routers of one AS, each with a provider, in the folders `a` and `b`. The lines are added to `b`'s first router.
fn network(lines: &str) -> Sandbox {
    let router = |number: u8, provider: &str| {
        let other = 3 - number;
        with(
            "",
            &format!(
                "hostname r{number};interface GigabitEthernet0/0; ip address {provider}.2 255.255.255.252;\
                 interface GigabitEthernet0/1; ip address 10.0.0.{number} 255.255.255.252;\
                 ip route 203.0.113.0 255.255.255.0 Null0;ip prefix-list OURS seq 5 permit 203.0.113.0/24;\
                 router bgp 65000; network 203.0.113.0; neighbor 10.0.0.{other} remote-as 65000;\
                 neighbor 10.0.0.{other} next-hop-self; neighbor {provider}.1 remote-as 6450{number};\
                 neighbor {provider}.1 prefix-list OURS out"
            ),
        )
    };
    let (one, two) = (router(1, "192.0.2"), router(2, "198.51.100"));
    Sandbox::new(&[("a/r1.cfg", &one), ("a/r2.cfg", &two), ("b/r1.cfg", &with(&one, lines)), ("b/r2.cfg", &two)])
}

/// Each change as its neighbour, direction, kind and prefixes.
fn outline(report: &Value) -> Vec<String> {
    let words = |change: &Value| {
        ["neighbour", "direction", "kind", "summary"].map(|key| change[key].as_str().unwrap_or("-")).join(" ")
    };
    report["announcements"].as_array().unwrap().iter().map(words).collect()
}

#[test]
fn an_opened_list_gives_the_prefixes_an_example_and_the_line() {
    let report = edited(OPEN).diff("", "different");
    let prefixes = "newly-permitted 0.0.0.0/0 le 24 except 203.0.113.0/24";
    assert_eq!(outline(&report), [format!("192.0.2.1 out {prefixes}"), format!("198.51.100.1 out {prefixes}")]);
    let first = &report["announcements"][0];
    assert_eq!(
        (&first["before"], &first["after"]["as_path"], &first["today"]),
        (&Value::Null, &json!([65000]), &json!([]))
    );
    assert_eq!(column(&first["because"], "text"), json!([OPEN]));
    assert_eq!((&report["differences"], &report["undecided"]), (&json!([]), &json!([])));
}

#[test]
fn a_changed_attribute_comes_with_the_condition_on_its_routes() {
    let report = edited("route-map IN permit 10; set local-preference 50").diff("", "different");
    assert_eq!(outline(&report), ["192.0.2.1 in changed-attributes 0.0.0.0/0 le 32"]);
    let change = &report["announcements"][0];
    assert_eq!(
        (&change["when"], &change["example"]["communities"]),
        (&json!(["community 64501:80"]), &json!(["64501:80"]))
    );
    assert_eq!((&change["before"]["local_preference"], &change["after"]["local_preference"]), (&json!(80), &json!(50)));
    assert_eq!(change["because"][0]["text"], "set local-preference 50");
}

#[test]
fn policies_that_are_written_differently_may_do_the_same() {
    for lines in [
        "ip community-list expanded SAME permit _64501:80_;route-map NEW permit 5; match community SAME;\
         set local-preference 80;route-map NEW permit 9;router bgp 65000; neighbor 192.0.2.1 route-map NEW in",
        "route-map IN permit 10; continue 20",
        "ip policy-list P permit; match community BACKUP;route-map IN permit 10; no match community; match policy-list P",
        "ip as-path access-list 1 permit ^64501_;router bgp 65000; neighbor 192.0.2.1 filter-list 1 in",
        "access-list 100 permit ip host 203.0.113.0 host 255.255.255.0;router bgp 65000;\
         no neighbor 192.0.2.1 prefix-list OURS out; neighbor 192.0.2.1 distribute-list 100 out",
        "route-map IN permit 20; set local-preference 100",
        " neighbor 192.0.2.1 next-hop-self",
    ] {
        let report = edited(lines).json("diff a b", 0);
        assert_eq!(report["verdict"], "equivalent", "{lines}");
    }
}

#[test]
fn each_setting_of_a_session_shows_in_its_direction() {
    for (line, first) in [
        ("weight 5", "in changed-attributes 0.0.0.0/0 le 32"),
        ("allowas-in 1", "in newly-permitted 0.0.0.0/0 le 32"),
        ("send-community", "out changed-attributes 203.0.113.0/24"),
        ("remove-private-as", "out changed-attributes 203.0.113.0/24"),
        ("as-override", "out changed-attributes 203.0.113.0/24"),
        ("default-originate", "out newly-permitted 0.0.0.0/0"),
        ("shutdown", "in newly-denied 0.0.0.0/0 le 32"),
    ] {
        let report = edited(&format!(" neighbor 192.0.2.1 {line}")).diff("", "different");
        assert_eq!(outline(&report)[0], format!("192.0.2.1 {first}"), "{line}");
    }
}

#[test]
fn a_setting_that_only_the_neighbour_can_judge_is_undecided() {
    for line in [
        "neighbor 192.0.2.1 password other",
        "neighbor 192.0.2.1 timers 3 9",
        "bgp always-compare-med",
        "bgp dampening",
    ] {
        edited(&format!(" {line}")).diff("", "inconclusive");
        network(&format!(" {line}")).diff("", "inconclusive");
    }
}

#[test]
fn a_route_of_the_network_counts_once_a_neighbour_hears_it() {
    let route = "ip route 198.18.0.0 255.255.255.0 Null0;ip prefix-list OURS seq 10 permit 198.18.0.0/24";
    let silent = network(route).diff("", "different");
    assert_eq!(column(&silent["announcements"], "today"), json!([[]]));
    let heard = network(&format!("{route};router bgp 65000; network 198.18.0.0")).diff("", "different");
    assert_eq!(outline(&heard), ["192.0.2.1 out newly-permitted 198.18.0.0/24"]);
    assert_eq!((&heard["announcements"][0]["today"], &heard["undecided"]), (&json!(["198.18.0.0/24"]), &json!([])));

    // The first router then passes on the second one's route, which has no MED of its own.
    let moved = network(" no network 203.0.113.0").diff("", "different");
    assert_eq!(outline(&moved), ["192.0.2.1 out changed-attributes 203.0.113.0/24"]);
    let withdrawn = edited(" no network 203.0.113.0 mask 255.255.255.0").diff("", "different");
    assert_eq!(outline(&withdrawn)[0], "192.0.2.1 out newly-denied 203.0.113.0/24");
}

#[test]
fn a_session_inside_counts_if_routes_from_outside_reach_it() {
    let report = network(" neighbor 10.0.0.2 prefix-list OURS out").diff("", "different");
    assert_eq!(outline(&report), ["10.0.0.2 out newly-denied 0.0.0.0/0 le 32 except 203.0.113.0/24"]);
}

#[test]
fn a_drafted_intent_passes_and_a_wider_change_fails_it() {
    let set = |sequence: u8, line: &str| format!("route-map IN permit {sequence}; set {line}");
    for (meant, wider) in [
        ("ip prefix-list OURS seq 10 permit 198.18.0.0/15 le 24".into(), vec![OPEN.into()]),
        (
            set(10, "local-preference 50"),
            vec![
                set(10, "local-preference 40"),
                set(20, "local-preference 50"),
                set(10, "local-preference 50; set weight 9"),
            ],
        ),
    ] {
        let sandbox = edited(&meant);
        sandbox.json("diff a b --write-expect intent.yaml", 1);
        assert_eq!(sandbox.json("diff a b --expect intent.yaml", 0)["intent"]["verdict"], "holds");
        assert_ne!(sandbox.json("diff a a --expect intent.yaml", 1)["intent"]["missing"], json!([]));
        for more in wider {
            sandbox.write("c", with(EDGE, &format!("{meant};{}", more.replace("seq 10", "seq 15"))));
            assert_ne!(
                sandbox.json("diff a c --expect intent.yaml", 1)["intent"]["unexpected_announcements"],
                json!([]),
                "{more}"
            );
        }
    }
}

#[test]
fn an_intent_is_written_by_hand_and_its_mistakes_are_named() {
    let sandbox = edited("route-map IN permit 20; set local-preference 50");
    let write = |keys: &str| sandbox.write("intent.yaml", format!("announcements:\n  - {{name: backup, {keys}}}\n"));
    write("neighbour: 192.0.2.1, direction: in, prefixes: any, sets: {local_preference: 50}");
    sandbox.json("diff a b --expect intent.yaml", 0);
    for (keys, cause) in [
        ("prefixes: 10.0.0.1/8", "no range of prefixes"),
        ("prefixes: any, direction: up", "no direction"),
        ("prefixes: any, sets: {localpref: 5}", "no attribute"),
    ] {
        write(keys);
        sandbox.refuses("diff a b --expect intent.yaml", &["intent.yaml:2", cause]);
    }
}

#[test]
fn two_policies_are_compared_by_name() {
    let lists = "ip prefix-list A permit 10.0.0.0/8 le 24;ip prefix-list B permit 10.0.0.0/8;\
        ip prefix-list B permit 10.0.0.0/9 le 24;ip prefix-list B permit 10.128.0.0/9 le 24;ip prefix-list C permit 10.0.0.0/8 le 23;\
        route-map T permit 10; match tag 1 2;route-map U permit 10; match tag 1;route-map V permit 10; match length 1 9";
    let sandbox = edited(lists);
    sandbox.json("diff b --prefix-list A=B", 0);
    assert_eq!(outline(&sandbox.json("diff b --prefix-list A=C", 1)), ["- - newly-denied 10.0.0.0/8 ge 24 le 24"]);
    sandbox.json("diff a b --route-map IN", 0);
    assert_eq!(sandbox.json("diff b --route-map T=U", 1)["announcements"][0]["example"]["tag"], 2);
    sandbox.json("diff b --route-map T=V", 3);
    sandbox.refuses("diff a b --route-map T", &["has no route map `T`"]);
    sandbox.refuses("diff b --route-map T=U --prefix-list A=B", &["can't be used with"]);
}

fn findings(report: &Value, kind: &str) -> Vec<String> {
    let own = report["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == kind);
    own.map(|finding| format!("{} {}", finding["severity"].as_str().unwrap(), finding["text"].as_str().unwrap()))
        .collect()
}

#[test]
fn check_finds_dead_clauses_and_entries() {
    let sandbox = edited(
        "ip prefix-list L seq 5 permit 10.0.0.0/8 le 24;ip prefix-list L seq 10 deny 10.1.0.0/16;\
         ip community-list standard BACKUP permit 64501:80 64501:90;route-map IN deny 30; match ip address prefix-list L",
    );
    assert_eq!(findings(&sandbox.json("check a", 0), "dead-line"), [""; 0]);
    assert_eq!(
        findings(&sandbox.json("check b", 1), "dead-line"),
        [
            "warning ip prefix-list L seq 10 deny 10.1.0.0/16",
            "warning route-map IN deny 30",
            "note ip community-list standard BACKUP permit 64501:80 64501:90"
        ]
    );
}

#[test]
fn check_finds_a_leak_between_providers() {
    assert_eq!(findings(&edited(OPEN).json("check b", 1), "route-leak").len(), 2);
    let across = network(OPEN);
    assert_eq!(findings(&across.json("check a --fail-on error", 0), "route-leak"), [""; 0]);
    assert_eq!(findings(&across.json("check b", 1), "route-leak"), ["warning neighbor 192.0.2.1 remote-as 64501"]);

    // A mark on the way in keeps the routes from going out, and a neighbour with a narrow filter is a customer.
    let marked = "route-map MARK permit 10; set community no-export;router bgp 65000;\
        neighbor 192.0.2.1 route-map MARK in; neighbor 198.51.100.1 route-map MARK in";
    let customer =
        "ip prefix-list THEIRS permit 198.18.0.0/24;router bgp 65000; neighbor 198.51.100.1 prefix-list THEIRS in";
    for lines in [marked, customer] {
        let report = edited(&format!("{OPEN};{lines}")).json("check b --fail-on error", 0);
        assert_eq!(findings(&report, "route-leak"), [""; 0], "{lines}");
    }
}
