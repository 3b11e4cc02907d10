//! Spanning tree, shared gateways, and what ports do for their hosts, on two cores and an access switch in a triangle.

mod bridges;
mod footprints;
mod gateways;
mod hosts;
mod trees;

use itertools::Itertools;
use serde_json::Value;

use crate::sandbox::Sandbox;

const HOLDS: i32 = 0;
const FAILS: i32 = 1;
const OPEN: i32 = 3;

const LINKS: &str = "links:\n  - [c1:Gi0/1, acc:Gi0/1]\n  - [c2:Gi0/1, acc:Gi0/2]\n  - [c1:Gi0/2, c2:Gi0/2]\n  - [c1:Gi0/3, c2:Gi0/3]\n";
const TRUNK: &str = " switchport mode trunk\n switchport trunk allowed vlan 10,20";
const TO_SERVER: &str = "--from acc:Gi0/3 --to edge:Gi0/0";

/// Further lines for `c1`, `c2` and `acc`, as they would be typed after the config.
type Lines<'a> = [&'a str; 3];

/// `c1` is the root and the gateway, and `c2` the second choice.
fn core(number: u8) -> String {
    let (priority, host) = (4096 * u16::from(number), number + 1);
    format!(
        "hostname c{number}\nip routing\nspanning-tree vlan 1-4094 priority {priority}\n\
         interface Port-channel1\n{TRUNK}\ninterface Gi0/1\n{TRUNK}\n\
         interface Gi0/2\n{TRUNK}\n channel-group 1 mode active\ninterface Gi0/3\n{TRUNK}\n channel-group 1 mode active\n\
         interface Gi0/4\n no switchport\n ip address 10.9.{number}.1 255.255.255.252\n\
         interface Vlan10\n ip address 10.0.10.{host} 255.255.255.0\n standby 10 ip 10.0.10.1\n \
         standby 10 priority {}\n standby 10 preempt\n\
         ip route 10.5.0.0 255.255.255.0 10.9.{number}.2\n",
        115 - 5 * number
    )
}

fn write(sandbox: &Sandbox, folder: &str, [first, second, third]: Lines) {
    let access = format!(
        "hostname acc\ninterface Gi0/1\n{TRUNK}\ninterface Gi0/2\n{TRUNK}\n\
         interface Gi0/3\n switchport mode access\n switchport access vlan 10\n\
         interface Gi0/4\n switchport mode access\n switchport access vlan 10\n\
         interface Gi0/5\n switchport mode access\n shutdown\n"
    );
    let edge = "hostname edge\ninterface Gi0/0\n ip address 10.5.0.1 255.255.255.0\n\
                interface Gi0/1\n ip address 10.9.1.2 255.255.255.252\ninterface Gi0/2\n ip address 10.9.2.2 255.255.255.252\n";
    for (name, config, more) in
        [("c1", core(1), first), ("c2", core(2), second), ("acc", access, third), ("edge", edge.into(), "")]
    {
        sandbox.write(&format!("{folder}/{name}.cfg"), format!("{config}{more}\nend\n"));
    }
    sandbox.write(&format!("{folder}/samefate.yaml"), LINKS);
}

fn campus(before: Lines, after: Lines) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    write(&sandbox, "a", before);
    write(&sandbox, "b", after);
    sandbox
}

/// The report of a comparison that must leave nothing undecided.
#[track_caller]
fn decided(sandbox: &Sandbox, flags: &str, verdict: &str) -> Value {
    let report = sandbox.diff(flags, verdict);
    assert_eq!(report["undecided"], serde_json::json!([]), "{flags}");
    report
}

/// The conditions of each difference, joined.
fn conditions(report: &Value) -> Vec<String> {
    let given =
        |difference: &Value| difference["given"].as_array().unwrap().iter().filter_map(Value::as_str).join("; ");
    report["differences"].as_array().unwrap().iter().map(given).unique().collect()
}

/// The devices on each path of a host's packet for the server.
fn paths(sandbox: &Sandbox, folder: &str, flags: &str) -> Vec<String> {
    let trace = sandbox
        .json(&format!("trace {folder} --at acc:Gi0/3 --packet tcp,nw_src=10.0.10.7,nw_dst=10.5.0.7 {flags}"), 0);
    let path =
        |fate: &Value| fate["hops"].as_array().unwrap().iter().filter_map(|hop| hop["device"].as_str()).join(" ");
    trace["fates"].as_array().unwrap().iter().map(path).sorted().dedup().collect()
}

#[track_caller]
fn assert_paths(lines: Lines, flags: &str, expected: &[&str]) {
    assert_eq!(paths(&campus(lines, lines), "a", flags), expected, "{lines:?} {flags}");
}

#[track_caller]
fn assert_reach(lines: Lines, flags: &str, status: i32) {
    let run = campus(lines, lines).run(&format!("reach a {TO_SERVER} {flags}"));
    assert_eq!(run.status, Some(status), "{lines:?}\n{}{}", run.stdout, run.stderr);
}
