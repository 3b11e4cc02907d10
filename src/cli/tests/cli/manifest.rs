//! `samefate.yaml`.

use serde_json::json;

use crate::sandbox::*;

#[test]
fn it_gives_macs_and_pairs_that_no_file_does() {
    let yaml = "devices:\n  core:\n    files: [r]\n    macs: {Gi0/0: 0200.0000.00aa}\npairs: {Gi0/0: 1, Gi0/1: 2}\n";
    let sandbox = Sandbox::new(&[("a/r", CONFIG), ("a/samefate.yaml", yaml), ("b", FLOWS)]);
    assert_eq!(column(&sandbox.diff("", "different")["ports"], "after"), json!(["1", "2"]));
    let traced = sandbox.json("trace a/samefate.yaml --at core:Gi0/1 --packet ip,nw_dst=8.8.8.8", 0);
    assert_eq!(traced["fates"][0]["outputs"][0]["set"]["dl_src"], "02:00:00:00:00:aa");
}

#[test]
fn it_wires_bridges_into_one_device() {
    let yaml = "devices:\n  s:\n    bridges: {x: [x], y: [y]}\n    wires: [[x/2, y/1]]\n";
    let flow = "in_port=1 actions=output:2\n";
    let sandbox = Sandbox::new(&[("a/x", flow), ("a/y", flow), ("a/samefate.yaml", yaml)]);
    let traced = sandbox.json("trace a --at x/1 --packet ip", 0);
    assert_eq!(column(&traced["fates"][0]["outputs"], "port"), json!(["y/2"]));
}

#[test]
fn mistakes_are_named() {
    for (yaml, cause) in [
        ("device: {}", "unknown field `device`"),
        ("pairs: {}\ndevice: {}", "samefate.yaml:2"),
        ("version:\u{a0}1\npairs: {}", "samefate.yaml:1: a no-break space"),
        ("device: {}", "did you mean devices?"),
        ("new: 1\nversion: 2", "samefate.yaml:2: this samefate reads format version 1"),
        ("devices: {r: {files: [gone]}}", "no such file"),
        ("devices: {r: {files: [r, flows]}}", "mixes"),
        ("devices:\n  r: {files: [r]}\n  r: {files: [flows]}", "`r` is given twice"),
        ("pairs:\n  Gi0/0: 1\n  Gi0/0: 2", "`Gi0/0` is given twice"),
        ("devices: {r: {files: [r], macs: {Gi0/0: nope}}}", "not a MAC"),
        ("devices: {r: {files: [r], macs: {Gi0/7: 0200.0000.00aa}}}", "Gi0/7"),
        ("devices: {r: {files: [flows], macs: {eth7: 0200.0000.00aa}}}", "eth7"),
    ] {
        Sandbox::new(&[("a/r", CONFIG), ("a/flows", FLOWS), ("a/samefate.yaml", yaml)]).refuses("show a", &[cause]);
    }
}

#[test]
fn a_pair_or_a_name_for_no_port_is_refused() {
    let sandbox = Sandbox::migration(FLOWS);
    sandbox.write("a/samefate.yaml", "pairs: {Gi0/9: 1}");
    sandbox.refuses("diff a b", &["Gi0/9", "neither"]);
    let sandbox = Sandbox::new(&[("a/f", FLOWS), ("a/samefate.yaml", "devices: {s: {files: [f], names: {x1: wan}}}")]);
    sandbox.refuses("show a", &["x1"]);
}

#[test]
fn a_version_may_be_quoted() {
    let sandbox = Sandbox::new(&[
        ("a/r", CONFIG),
        ("a/samefate.yaml", "version: \"1\"\ndevices: {core: {files: [r]}}"),
        ("intent", "version: '1'\nchanges: []"),
        ("policy", "version: '1'\npolicies: [{name: p, from: Gi0/1, to: Gi0/0, expect: blocked}]"),
    ]);
    assert_eq!(sandbox.json("diff a a --expect intent", 0)["ports"][0]["device"], "core");
    assert_eq!(sandbox.json("check a --policy policy", 1)["policies"][0]["verdict"], "fails");
}
