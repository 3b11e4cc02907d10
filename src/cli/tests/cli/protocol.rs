//! `protocol`. The checker's own tests are in its crate.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};

/// A router with /24s, each given as its third and fourth octets, and more lines for its RIP.
fn router(name: &str, addresses: &[&str], on_interfaces: &str, in_rip: &str) -> String {
    let interface =
        |(at, it)| format!("interface GigabitEthernet0/{at}\n ip address 10.0.{it} 255.255.255.0\n{on_interfaces}");
    let interfaces: String = addresses.iter().enumerate().map(interface).collect();
    format!("hostname {name}\n{interfaces}router rip\n version 2\n network 10.0.0.0\n no auto-summary\n{in_rip}end\n")
}

/// edge-1, R2 and `router` in a line, with 10.0.3.0/24 at the far end.
fn line(on_interfaces: &str, in_rip: &str) -> Sandbox {
    Sandbox::new(&[
        ("n/a", &router("edge-1", &["12.1"], on_interfaces, in_rip)),
        ("n/b", &router("R2", &["12.2", "23.2"], "", "")),
        ("n/c", &router("router", &["23.3", "3.1"], "", "")),
    ])
}

const FAIL: &str = "protocol rip --network n --down R2:Gi0/1";

fn entry<'a>(report: &'a Value, prefix: &str, name: &str) -> &'a Value {
    report["properties"].as_array().unwrap().iter().find(|it| it["prefix"] == prefix && it["name"] == name).unwrap()
}

#[test]
fn verdicts_give_the_exit_status() {
    let sandbox = Sandbox::new(&[]);
    let report = sandbox.json("protocol ring --set N=4 --property deadlock_free", 0);
    assert_eq!(json!([report["states"], report["transitions"], report["complete"]]), json!([96, 272, true]));
    let report = sandbox.json("protocol aodv --set A1=False --property loop_free", 1);
    let trace = &report["properties"][0]["trace"];
    assert_eq!((trace.as_array().unwrap().len(), &trace[9]["changes"]["node[B].next_hop"]), (10, &json!("A")));
    for (flag, value) in [("--max-states", "50"), ("--timeout", "0")] {
        let report = sandbox.json(&format!("protocol ring {flag} {value}"), 3);
        assert_eq!((&report["limit"], &report["properties"][0]["verdict"]), (&json!(flag), &json!("inconclusive")));
    }
    assert_eq!(sandbox.run("protocol ring --set N=40 --max-memory 48M").status, Some(3));
}

#[test]
fn a_misspelling_gets_a_suggestion() {
    let sandbox = Sandbox::new(&[("bad.model", "var x: 0..1\naction up { x := x + 1 }")]);
    sandbox.refuses("protocol adov", &["`aodv`"]);
    sandbox.refuses("protocol aodv --set topolgy=line4", &["`topology`"]);
    sandbox.refuses("protocol aodv --set topology=triangel", &["`triangle`"]);
    sandbox.refuses("protocol aodv --property loopfree", &["`loop_free`"]);
    sandbox.refuses("protocol ring --set N=1", &["from 2 to 64"]);
    sandbox.refuses("protocol ring --set N", &["NAME=VALUE"]);
    sandbox.refuses("protocol bad.model", &["bad.model:2:20: 2 is outside 0..1", "\n  1  up"]);
    sandbox.refuses("routes . --format dot", &["only protocol"]);
}

#[test]
fn a_model_with_nothing_to_check_does_not_hold() {
    let sandbox = Sandbox::new(&[("empty.model", ""), ("optional.model", "optional property p: invariant false")]);
    sandbox.refuses("protocol empty.model", &["empty.model", "no property to check"]);
    sandbox.refuses("protocol optional.model", &["--property"]);
    sandbox.json("protocol optional.model --property p", 1);
    assert!(sandbox.run("protocol empty.model --format dot").stdout.starts_with("digraph"));
}

#[test]
fn a_printed_model_runs_as_a_file() {
    let sandbox = Sandbox::new(&[]);
    sandbox.write("mine.model", sandbox.run("protocol aodv --print").stdout);
    assert_eq!(sandbox.json("protocol mine.model", 0)["states"], 8877);
    let names = column(&sandbox.json("protocol --list", 0)["models"], "name");
    assert_eq!((names.as_array().unwrap().len(), &names[1]), (13, &json!("aodv-pair")));
}

#[test]
fn drawings_keep_the_verdict() {
    let [chart, graph] = ["mermaid", "dot"].map(|it| Sandbox::new(&[]).run(&format!("protocol washer --format {it}")));
    assert!(chart.stdout.starts_with("sequenceDiagram\n    title W2 fails") && chart.stdout.ends_with("end\n"));
    assert!(graph.stdout.starts_with("digraph"));
    assert_eq!([chart.status, graph.status], [Some(1); 2]);
}

#[test]
fn split_horizon_in_a_config_decides_whether_a_line_loops() {
    let report = line("", "").json(FAIL, 0);
    assert_eq!(entry(&report, "10.0.3.0/24", "converges")["verdict"], "holds");

    let sandbox = line(" no ip split-horizon\n", "");
    let report = sandbox.json(FAIL, 1);
    assert_eq!(entry(&report, "10.0.3.0/24", "loop_free")["loop"], json!(["edge-1", "R2"]));
    assert_eq!(entry(&report, "10.0.3.0/24", "converges")["verdict"], "holds");
    assert!(sandbox.run(&format!("{FAIL} --print")).stdout.contains("type Router = {"));
    sandbox.refuses(&format!("{FAIL} --set bufered=true"), &["`buffered`"]);

    line(" no ip split-horizon\n", " passive-interface GigabitEthernet0/0\n").json(FAIL, 0);
}

#[test]
fn a_triangle_loops_only_for_the_subnet_that_is_lost() {
    let sandbox = Sandbox::new(&[
        ("n/a", &router("R1", &["12.1", "13.1"], "", "")),
        ("n/b", &router("R2", &["12.2", "23.2"], "", "")),
        ("n/c", &router("R3", &["13.3", "23.3", "34.3"], "", "")),
        ("n/d", &router("R4", &["34.4", "4.1"], "", "")),
    ]);
    let report = sandbox.json("protocol rip --network n --down R4:Gi0/0", 1);
    assert_eq!(entry(&report, "10.0.4.0/24", "loop_free")["loop"].as_array().unwrap().len(), 3);
    let report = sandbox.run("protocol rip --network n --down R1:Gi0/1 --property converges");
    assert_eq!(report.status, Some(0), "{}", report.stdout);
}

#[test]
fn what_the_model_leaves_out_is_undecided_with_its_line() {
    let list = "access-list 1 deny 10.0.3.0 0.0.0.255\naccess-list 1 permit any\n";
    for (setting, cause) in [(" distribute-list 1 out\n", "filters"), (" offset-list 1 in 2\n", "offsets")] {
        let report = line("", &format!("{setting}{list}")).json(FAIL, 3);
        let doubt = &report["undecided"][0];
        assert!(doubt["why"].as_str().unwrap().contains(cause) && doubt["line"] == 8, "{report:#}");
    }
    let report = line("", "ip route 10.0.3.0 255.255.255.0 Null0 200\n").json(FAIL, 3);
    assert_eq!(report["undecided"][0]["line"], 8);
}

#[test]
fn a_model_reads_alike_with_any_line_ends_and_spaces() {
    let model = "var x: bool\nproperty good: invariant not x\n# and then\nproperty bad: invariant x\n";
    for (plain, saved) in [("\n", "\r"), ("\n", "\r\n"), (" ", "\u{a0}")] {
        let report = Sandbox::new(&[("m.model", &model.replace(plain, saved))]).json("protocol m.model", 1);
        assert_eq!(column(&report["properties"], "verdict"), json!(["holds", "fails"]));
    }
}
