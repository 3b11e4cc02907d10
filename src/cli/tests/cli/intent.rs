//! `diff --expect` and `--write-expect`.

use serde_json::{Value, json};

use crate::git::{NO_TELNET, OPEN, with_first};
use crate::sandbox::*;

const DENY_TELNET: &str = "deny tcp any any eq 23";
const TRIANGLE: [(&str, &str); 3] = [
    ("R1", include_str!("../../../../testdata/triangle/R1.cfg")),
    ("R2", include_str!("../../../../testdata/triangle/R2.cfg")),
    ("R3", include_str!("../../../../testdata/triangle/R3.cfg")),
];

/// Checks the verdict, and which of `expected`, `unexpected`, `missing` and `undecided` have entries.
#[track_caller]
fn judge(sandbox: &Sandbox, intent: &str, flags: &str, lists: &str) -> Value {
    sandbox.write("intent.yaml", intent);
    let (verdict, status) = match lists {
        _ if lists.contains("unexpected") || lists.contains("missing") => ("fails", 1),
        _ if lists.contains("undecided") => ("inconclusive", 3),
        _ => ("holds", 0),
    };
    let report = sandbox.json(&format!("diff a b --expect intent.yaml {flags}"), status);
    let mut filled = vec!["expected", "unexpected", "missing", "undecided"];
    filled.retain(|key| report["intent"][key] != json!([]));
    assert_eq!((filled.join(" ").as_str(), &report["intent"]["verdict"]), (lists, &json!(verdict)), "{report:#}");
    report
}

fn change(keys: &str) -> String {
    format!("changes:\n  - name: it\n    {}\n", keys.replace("; ", "\n    "))
}

fn edits(before: &str, after: &str) -> Sandbox {
    Sandbox::pair(&with_first(before), &with_first(after))
}

fn triangle(router: &str, lines: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for (name, text) in TRIANGLE {
        sandbox.write(&format!("a/{name}"), text);
        let added = if name == router { lines } else { "" };
        sandbox.write(&format!("b/{name}"), text.replace("\nend", &format!("\n{added}\nend")));
    }
    sandbox
}

fn filtered(port: &str) -> String {
    format!(
        "access-list 101 {DENY_TELNET}\naccess-list 101 permit ip any any\ninterface {port}\n ip access-group 101 in"
    )
}

#[test]
fn a_difference_is_cut_at_the_edge_of_a_change() {
    let sandbox = edits("", "deny tcp any any range 22 23");
    let report = judge(&sandbox, NO_TELNET, "", "expected unexpected");
    for difference in report["differences"].as_array().unwrap() {
        let is_telnet = difference["example"].as_str().unwrap().contains("tp_dst=23");
        assert_eq!(difference["expected_by"], if is_telnet { json!("no telnet from the DMZ") } else { json!(null) });
    }
    let text = sandbox.run("diff a b --expect intent.yaml").stdout;
    assert!(
        ["NOT AS INTENDED", "UNEXPECTED: NEWLY DROPPED", "\nEXPECTED\n"].iter().all(|it| text.contains(it)),
        "{text}"
    );
    judge(
        &sandbox,
        &change("at: Gi0/0; packets: [\"tcp,tp_dst=22\", \"tcp,tp_dst=23\"]; becomes: drop"),
        "",
        "expected",
    );
    judge(&sandbox, &change("packets: tcp"), "", "expected");
    judge(&sandbox, "changes: []", "", "unexpected");
}

#[test]
fn a_missing_change_has_a_packet_that_still_gets_through() {
    let sandbox = edits("", "deny tcp any 10.0.0.0 0.255.255.255 eq 23");
    let missing = judge(&sandbox, NO_TELNET, "", "missing")["intent"]["missing"][0].clone();
    assert_eq!((&missing["file"], &missing["line"]), (&json!("intent.yaml"), &json!(2)));
    let traced = sandbox.json(&format!("trace b --at Gi0/0 --packet {}", missing["counterexamples"][0]["example"]), 0);
    assert_eq!(column(&traced["fates"][0]["outputs"], "port"), json!(["GigabitEthernet0/2"]));
    // Without `at`, the other ports must drop it too.
    judge(&edits("", DENY_TELNET), &change("packets: tcp,tp_dst=23; becomes: drop"), "", "missing");
    // The router itself still answers.
    judge(&edits("", &format!("permit tcp any host 172.16.0.1 eq 23\n {DENY_TELNET}")), NO_TELNET, "", "missing");
}

#[test]
fn a_change_that_changes_nothing_never_passes() {
    judge(&edits(DENY_TELNET, DENY_TELNET), NO_TELNET, "", "missing");
    judge(&edits("", DENY_TELNET), NO_TELNET, "--packets udp", "missing");
    judge(&edits("", DENY_TELNET), &change("packets: tcp,tp_dst=24"), "", "unexpected missing");
    judge(&edits(DENY_TELNET, ""), NO_TELNET, "", "unexpected missing");
    judge(&edits("", ""), "changes: []", "", "");
}

#[test]
fn later_fragments_follow_their_first_fragments() {
    let [closed, ssh] = ["deny ip any any", "permit tcp any host 10.1.0.9 eq 22\n deny ip any any"];
    let opens = change("at: Gi0/0; packets: tcp,nw_dst=10.1.0.9,tp_dst=22; becomes: forward to Gi0/1");
    judge(&edits(closed, ssh), &opens, "", "expected");
    judge(&edits(closed, &format!("permit tcp any any fragments\n {ssh}")), &opens, "", "expected unexpected");
    judge(&edits("permit tcp any any eq 23\n deny ip any any", closed), NO_TELNET, "", "expected");
    judge(&edits("", &format!("{DENY_TELNET}\n deny tcp any any fragments")), NO_TELNET, "", "expected unexpected");
    let host = change("at: Gi0/0; packets: ip,nw_dst=10.1.0.9; becomes: drop");
    let leaky = "permit ip any any fragments\n deny ip any host 10.1.0.9";
    judge(&edits("", leaky), &host, "", "missing");
    judge(&edits("", "deny ip any host 10.1.0.9"), &host, "", "expected");
}

#[test]
fn forward_is_asked_of_hosts_and_of_one_port() {
    let sandbox = edits(DENY_TELNET, "");
    for (keys, lists) in [
        ("packets: tcp,tp_dst=23; becomes: forward", "expected"),
        ("packets: tcp,tp_dst=23; becomes: forward to Gi0/1", "expected unexpected"),
        ("packets: tcp,tp_dst=23,nw_dst=10.1.0.0/24; becomes: forward to Gi0/1", "expected unexpected"),
        ("packets: tcp,tp_dst=23,nw_dst=10.1.0.0/24; becomes: forward to Gi0/2", "unexpected missing"),
    ] {
        judge(&sandbox, &change(&format!("at: Gi0/0; {keys}")), "", lists);
    }
    let opens = change("at: Gi0/0; packets: tcp,tp_dst=23; becomes: forward");
    judge(&edits(DENY_TELNET, "deny tcp host 172.16.0.7 any eq 23"), &opens, "", "missing");
    // No host of the DMZ has these sources, but they were forwarded, and the change doesn't say that they stop.
    let before = "deny tcp 172.16.0.0 0.0.0.255 any eq 23";
    judge(&edits(before, "deny tcp 8.0.0.0 0.255.255.255 any eq 23"), &opens, "", "expected unexpected");
}

#[test]
fn a_subinterface_stands_for_its_tag() {
    let tagged =
        |id| format!("interface Gi0/3.{id}\n encapsulation dot1Q {id}\n ip address 10.{id}.0.1 255.255.255.0\n");
    let base = OPEN.replace("ip route", &format!("interface Gi0/3\n{}{}ip route", tagged(10), tagged(20)));
    let with = |lines: &str| Sandbox::pair(&base, &base.replace("\nend", &format!("\n{lines}\nend")));
    let sandbox = with(&filtered("Gi0/3.10"));
    judge(&sandbox, &change("at: Gi0/3.10; packets: tcp,tp_dst=23; becomes: drop"), "", "expected");
    judge(&sandbox, &change("at: Gi0/3.20; packets: tcp,tp_dst=23"), "", "unexpected missing");
    let sandbox = with("ip route 8.8.8.0 255.255.255.0 10.20.0.5");
    judge(&sandbox, &change("packets: ip,nw_dst=8.8.8.0/24; becomes: forward to Gi0/3.20"), "", "expected");
    judge(&sandbox, &change("packets: ip,nw_dst=8.8.8.0/24; becomes: forward to Gi0/3.10"), "", "unexpected missing");
}

#[test]
fn what_is_undecided_stays_so() {
    let sandbox = Sandbox::new(&[("a/r", OPEN), ("b/r", &with_first(DENY_TELNET)), ("b/x.dat", "0x01 0x02")]);
    sandbox.write("intent.yaml", NO_TELNET);
    assert_eq!(sandbox.json("diff a b --expect intent.yaml", 3)["intent"]["verdict"], "inconclusive");
    // The sides agree on port 7, but nothing says that NORMAL drops there.
    let flows = "priority=1 actions=NORMAL\npriority=2,in_port=1 actions=output:2\n";
    let sandbox = Sandbox::pair(flows, &format!("{flows}priority=3,in_port=1,tcp,tp_dst=23 actions=drop\n"));
    judge(&sandbox, &change("at: 1; packets: tcp,tp_dst=23,nw_frag=no; becomes: drop"), "", "expected");
    // By default, Open vSwitch sees no ports in a first fragment either.
    judge(&sandbox, &change("at: 1; packets: tcp,tp_dst=23; becomes: drop"), "", "missing");
    judge(&sandbox, &change("at: [1, 7]; packets: tcp,tp_dst=23,nw_frag=no; becomes: drop"), "", "undecided");
}

#[test]
fn networks_are_judged_by_device_end_to_end_and_with_failures() {
    let drops = |at: &str| change(&format!("at: {at}; packets: tcp,nw_dst=10.10.1.0/24,tp_dst=23; becomes: drop"));
    let closes = |at: &str| change(&format!("at: {at}; packets: tcp,tp_dst=23; becomes: drop"));
    let sandbox = triangle("R3", &filtered("GigabitEthernet0/0"));
    for flags in ["", "--failures all", "--end-to-end", "--end-to-end --failures all"] {
        judge(&sandbox, &closes("R3:Gi0/0"), flags, "expected");
        judge(&sandbox, &closes("[R3:Gi0/0, R1:Gi0/0]"), flags, "missing");
    }
    sandbox.write("intent.yaml", closes("R3:Gi0/1"));
    sandbox.refuses("diff a b --end-to-end --expect intent.yaml", &["not on the network's edge"]);

    // Telnet to the server is stopped on the direct link, and R3's other link lets only DNS out.
    let list = filtered("GigabitEthernet0/2").replace("any any eq", "any 10.10.1.0 0.0.0.255 eq");
    let sandbox = triangle("R1", &list);
    judge(&sandbox, &drops("R3"), "--end-to-end --failures 1", "expected");
    for side in ["a/R3", "b/R3"] {
        sandbox.write(side, sandbox.read(side).replace("permit udp any any eq domain", "permit ip any any"));
    }
    judge(&sandbox, &drops("R3"), "--end-to-end", "expected");
    let report = judge(&sandbox, &drops("R3"), "--end-to-end --failures 1", "missing");
    assert_eq!(report["intent"]["missing"][0]["counterexamples"][0]["down"], json!(["R1:GigabitEthernet0/2"]));

    let undone = Sandbox::new(&[]);
    for (name, _) in TRIANGLE {
        undone.write(&format!("a/{name}"), sandbox.read(&format!("b/{name}")));
        undone.write(&format!("b/{name}"), sandbox.read(&format!("a/{name}")));
    }
    let opens = change("at: R3:Gi0/0; packets: tcp,nw_dst=10.10.1.0/24,tp_dst=23; becomes: forward to R1:Gi0/0");
    judge(&undone, &opens, "--end-to-end --failures all", "expected");
    undone.refuses("diff a b --expect intent.yaml", &["intent.yaml:5", "add --end-to-end"]);
}

#[test]
fn every_format_gives_the_verdict_on_the_intent() {
    for (entry, headline, fails) in [
        (DENY_TELNET, "As intended", false),
        ("deny tcp any any range 22 23", "2 unexpected differences", true),
        ("", "1 missing change", true),
    ] {
        let sandbox = edits("", entry);
        sandbox.write("intent.yaml", NO_TELNET);
        let [markdown, junit, sarif] = ["markdown", "junit", "sarif"]
            .map(|format| sandbox.run(&format!("diff a b --expect intent.yaml --format {format}")).stdout);
        assert!(markdown.contains(headline) && markdown.contains("no telnet from the DMZ"), "{markdown}");
        assert_eq!((junit.contains("<failure"), sarif.contains("\"error\"")), (fails, fails), "{junit}{sarif}");
    }
}

#[test]
fn two_lists_have_an_intent_too() {
    judge(&edits("", DENY_TELNET), &change("packets: tcp,tp_dst=23; becomes: drop"), "--acl DMZ", "expected");
    judge(&edits(DENY_TELNET, ""), &change("packets: tcp,tp_dst=23; becomes: forward"), "--acl DMZ", "expected");
}

#[test]
fn mistakes_are_named_with_their_lines() {
    let sandbox = edits("", DENY_TELNET);
    for (old, new, line, cause) in [
        ("becomes", "becoms", 5, "did you mean becomes?"),
        ("drop", "dorp", 5, "did you mean drop?"),
        (" drop", "", 5, "no fate"),
        ("drop", "forward to Gi0/9", 5, "no port Gi0/9"),
        ("Ethernet0/0", "Ethernet0/7", 3, "did you mean GigabitEthernet0/"),
        ("at: ", "at: egde:", 3, "did you mean edge?"),
        (" GigabitEthernet0/0", "", 3, "a list of at least one"),
        ("tp_dst", "tp_dts", 4, "did you mean tp_dst?"),
        ("tcp,tp_dst=23", "''", 4, "no packets"),
        ("tcp,", "in_port=1,tcp,", 4, "`at` gives"),
        ("drop\n", "drop\n    at: Gi0/1\n", 2, "duplicate field `at`"),
        ("drop\n", "drop\n  - {name: no telnet from the DMZ, packets: ip}\n", 6, "given twice"),
        ("changes:", "version: 2\nchanges:", 1, "upgrade samefate"),
    ] {
        sandbox.write("intent.yaml", NO_TELNET.replace(old, new));
        sandbox.refuses("diff a b --expect intent.yaml", &[&format!("intent.yaml:{line}:"), cause]);
    }
    sandbox.write("intent.yaml", "");
    sandbox.refuses("diff a b --expect intent.yaml", &["lists no changes"]);
    let saved = format!("\u{feff}{}", NO_TELNET.replace('\n', "\r\n").replace("drop", "Drop"));
    sandbox.write("intent.yaml", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.json("diff a b --expect intent.yaml", 0);
}

#[test]
fn a_draft_passes_on_the_differences_that_it_came_from() {
    let cost = "interface GigabitEthernet0/2\n shutdown";
    let flows = "priority=1,ip actions=output:2\n";
    for (sandbox, flags) in [
        (edits("", "deny udp any host 10.1.0.9 range 1000 2000\n deny tcp any any fragments"), ""),
        (edits("deny ip any any", "permit tcp any any established\n deny ip any any"), ""),
        (Sandbox::migration(DRAFT), ""),
        (Sandbox::pair(flows, &flows.replace("output", "mod_nw_tos:4,output")), ""),
        (triangle("R1", cost), ""),
        (triangle("R1", cost), "--end-to-end --failures 1"),
    ] {
        sandbox.diff(&format!("--write-expect draft.yaml {flags}"), "different");
        let report = sandbox.json(&format!("diff a b --expect draft.yaml {flags}"), 0);
        assert!(!column(&report["differences"], "expected_by").as_array().unwrap().contains(&json!(null)));
    }
}

#[test]
fn a_draft_is_short_and_never_replaces_a_file() {
    let sandbox = edits("", DENY_TELNET);
    sandbox.diff("--write-expect draft.yaml", "different");
    let draft = sandbox.read("draft.yaml");
    let change = json!({"name": "change 1, newly dropped or control traffic", "at": "GigabitEthernet0/0", "packets": "tcp,tp_dst=23", "only": ["newly dropped", "control traffic"], "becomes": "drop"});
    assert_eq!(serde_yaml::from_str::<Value>(&draft).unwrap(), json!({"version": 1, "changes": [change]}));
    sandbox.write("b", with_first("deny tcp any any range 22 23"));
    sandbox.refuses("diff a b --write-expect draft.yaml", &["exists already"]);
    assert_eq!(sandbox.read("draft.yaml"), draft);
    sandbox.json("diff a b --expect draft.yaml", 1);
}

#[test]
fn addresses_and_kinds_narrow_a_change() {
    let sandbox = edits("", "deny tcp any 10.1.0.4 0.0.0.3 eq 23");
    let telnet = |keys: &str| change(&format!("packets: tcp,tp_dst=23; {keys}"));
    judge(
        &sandbox,
        &telnet("to: [10.1.0.4-10.1.0.6, 10.1.0.7]; only: Newly-Dropped"),
        "--ignore fragments",
        "expected",
    );
    judge(&sandbox, &telnet("to: 10.1.0.4/31"), "--ignore fragments", "expected unexpected");
    judge(&sandbox, &telnet("from: 10.0.0.0/8"), "--ignore fragments", "expected unexpected");
    judge(&sandbox, &telnet("only: [sent elsewhere, newly permitted]"), "", "unexpected missing");
    for (keys, cause) in [("to: 10.1.0.9-10.1.0.4", "no address or range"), ("only: lost", "no kind of difference")] {
        sandbox.write("intent.yaml", telnet(keys));
        sandbox.refuses("diff a b --expect intent.yaml", &["intent.yaml:4", cause]);
    }
}

#[test]
fn a_draft_for_rerouted_traffic_approves_neither_its_loss_nor_other_destinations() {
    let routes = |third: &str, hop: &str| {
        let routes = ["10.9.1.0", "10.9.3.0", "10.9.5.0", "10.9.7.0", third];
        config_with(&routes.map(|subnet| format!("ip route {subnet} 255.255.255.0 {hop}\n")).concat())
    };
    let sandbox = Sandbox::pair(&config_with(""), &routes("10.9.9.0", "10.1.0.254"));
    sandbox.run("diff a b --write-expect draft.yaml");
    let draft = sandbox.read("draft.yaml");
    judge(&sandbox, &draft, "", "expected");
    let dropped = Sandbox::pair(&config_with(""), &routes("10.9.9.0", "Null0"));
    judge(&dropped, &draft, "", "unexpected missing");
    sandbox.write("b", routes("10.9.2.0", "10.1.0.254"));
    assert_ne!(sandbox.json("diff a b --expect draft.yaml", 1)["intent"]["unexpected"], json!([]));
}

#[test]
fn an_accepted_line_passes_and_hides_no_other_change() {
    let unknown = |config: String| config.replacen(" ip access-group", " frobnicate 7\n ip access-group", 1);
    let sandbox = Sandbox::pair(&with_first(""), &unknown(with_first("")));
    sandbox.run("diff a b --write-expect draft.yaml");
    let draft = sandbox.read("draft.yaml");
    sandbox.json("diff a b --expect draft.yaml", 3);
    let entries = draft.split_once("# accept:").unwrap().1.replace("\n# ", "\n");
    let intent = format!("changes: []\naccept:{entries}");
    sandbox.write("intent.yaml", &intent);
    sandbox.refuses("diff a b --expect intent.yaml", &["intent.yaml:3", "without a reason"]);

    let intent = intent.replace("reason: \"\"", "reason: it only counts");
    let report = judge(&sandbox, &intent, "", "");
    assert_eq!(
        (&report["verdict"], &report["intent"]["accepted"][0]["undecided"]),
        (&json!("inconclusive"), &json!([0]))
    );
    sandbox.write("b", unknown(with_first(DENY_TELNET)));
    judge(&sandbox, &intent, "", "unexpected");
    // A modelled line can't be accepted.
    let intent = format!("changes: []\naccept: [{{line: {DENY_TELNET}, reason: fine}}]");
    judge(&edits("", DENY_TELNET), &intent, "", "unexpected");
}
