//! `check`: loops, black holes and policies.

use serde_json::{Value, json};

use crate::check::outline;
use crate::sandbox::{Sandbox, column};

/// Two routers on a cable, each with a LAN on Gi0/0. The further lines start on line 7.
fn pair(first: &str, second: &str) -> Sandbox {
    let router = |own: u8, more: &str| {
        format!(
            "hostname R{own}\ninterface Gi0/1\n ip address 10.0.0.{own} 255.255.255.252\ninterface Gi0/0\n \
             ip address 10.{own}.0.1 255.255.255.0\n!\n{more}\nip route 10.{other}.0.0 255.255.255.0 10.0.0.{other}\n",
            other = 3 - own
        )
    };
    Sandbox::new(&[("net/R1", &router(1, first)), ("net/R2", &router(2, second))])
}

fn triangle() -> Sandbox {
    Sandbox::new(&[
        ("net/R1", include_str!("../../../../testdata/triangle/R1.cfg")),
        ("net/R2", include_str!("../../../../testdata/triangle/R2.cfg")),
        ("net/R3", include_str!("../../../../testdata/triangle/R3.cfg")),
    ])
}

fn replay(sandbox: &Sandbox, finding: &Value) -> Value {
    let [at, packet] = ["at", "example"].map(|key| finding[key].as_str().unwrap());
    let down: String = finding["down"].as_array().unwrap().iter().map(|it| format!(" --down {it}")).collect();
    sandbox.json(&format!("trace net --at {at} --packet {packet}{down}"), 0)["fates"][0].clone()
}

fn with_policy(sandbox: &Sandbox, keys: &str, status: i32) -> Value {
    sandbox.write("p.yaml", format!("policies:\n  - {{name: p, {keys}}}\n"));
    sandbox.json("check net --policy p.yaml", status)
}

#[test]
fn a_loop_names_its_routes_and_its_packets() {
    let sandbox = pair(
        "ip route 10.9.0.0 255.255.0.0 10.0.0.2",
        "ip route 10.9.8.0 255.255.255.0 10.0.0.1\nip route 10.9.0.0 255.255.0.0 Null0",
    );
    let report = sandbox.json("check net", 1);
    assert_eq!(outline(&report), json!([["loop", "error", 7, [7]]]));
    assert!(report["findings"][0]["summary"][0].as_str().unwrap().contains("to 10.9.8.0/24"), "{report}");
    assert_eq!(replay(&sandbox, &report["findings"][0])["loop"], true);
}

#[test]
fn a_loop_that_a_filter_cuts_is_none() {
    let filter = "ip route 10.9.0.0 255.255.0.0 10.0.0.1\naccess-list 101 deny ip any 10.9.0.0 0.0.255.255\n\
        access-list 101 permit ip any any\ninterface Gi0/1\n ip access-group 101 in";
    let report = pair("ip route 10.9.0.0 255.255.0.0 10.0.0.2", filter).json("check net --fail-on note", 0);
    assert_eq!(outline(&report), json!([]));
}

#[test]
fn flows_loop_within_a_bridge() {
    let sandbox =
        Sandbox::new(&[("net", "in_port=1,udp actions=resubmit(,1)\ntable=1,udp,tp_dst=7 actions=resubmit(,0)\n")]);
    let report = sandbox.json("check net", 1);
    assert_eq!(column(&report["findings"], "kind"), json!(["loop"]));
    assert_eq!(replay(&sandbox, &report["findings"][0])["loop"], true);
}

#[test]
fn a_black_hole_is_a_note_if_only_a_default_leads_there() {
    let sandbox = pair("ip route 10.9.0.0 255.255.0.0 10.0.0.2\nip route 0.0.0.0 0.0.0.0 10.0.0.2", "");
    let report = sandbox.json("check net", 1);
    assert_eq!(outline(&report), json!([["black-hole", "warning", 7, []], ["black-hole", "note", 8, []]]));
    let fate = replay(&sandbox, &report["findings"][0]);
    assert_eq!((column(&fate["hops"], "device"), &fate["outputs"]), (json!(["R1", "R2"]), &json!([])));
}

#[test]
fn a_policy_covers_failures_and_waypoints() {
    let (sandbox, web) = (triangle(), "from: 'R3:Gi0/0', to: 'R1:Gi0/0', packets: 'tcp,tp_dst=80', expect: delivered");
    sandbox.write("example.yaml", include_str!("../../../../testdata/triangle-policy.yaml"));
    assert_eq!(
        column(&sandbox.json("check net --policy example.yaml", 0)["policies"], "verdict"),
        json!(["holds", "holds"])
    );
    let report = with_policy(&sandbox, &format!("{web}, failures: all"), 1);
    let finding = &report["findings"][0];
    assert_eq!((&finding["kind"], &finding["file"], &finding["line"]), (&json!("policy"), &json!("p.yaml"), &json!(2)));
    assert_eq!(finding["down"].as_array().unwrap().len(), 1);
    assert_eq!(replay(&sandbox, finding)["outputs"], json!([]));
    with_policy(&sandbox, &format!("{web}, via: R1"), 0);
    with_policy(&sandbox, &format!("{web}, via: R2"), 1);
}

#[test]
fn blocked_covers_fragments_and_every_source() {
    let filtered = |deny: &str| {
        pair(
            "",
            &format!(
                "access-list 101 {deny}\naccess-list 101 permit ip any any\ninterface Gi0/0\n ip access-group 101 out"
            ),
        )
    };
    let keys = |packets| format!("from: 'R1:Gi0/0', to: 'R2:Gi0/0', packets: '{packets}', expect: blocked");
    let example = |report: Value| report["findings"][0]["example"].as_str().unwrap().to_owned();
    with_policy(&filtered("deny tcp any any"), &keys("tcp"), 0);
    assert!(
        example(with_policy(&filtered("deny tcp any any range 0 65535"), &keys("tcp"), 1)).contains("nw_frag=later")
    );
    let by_source = filtered("deny tcp 10.1.0.0 0.0.0.255 any");
    assert!(!example(with_policy(&by_source, &keys("tcp"), 1)).contains("nw_src=10.1.0."));
    with_policy(&by_source, &keys("tcp,nw_src=10.1.0.0/24"), 0);
}

#[test]
fn blocked_covers_every_mac_on_a_switch() {
    let sandbox = Sandbox::new(&[("net", "in_port=1,dl_dst=02:00:00:00:00:07 actions=output:2\n")]);
    with_policy(&sandbox, "from: 1, to: 2, expect: blocked", 1);
    with_policy(&sandbox, "from: 2, to: 1, expect: blocked", 0);
}

#[test]
fn an_undecided_policy_is_inconclusive() {
    let sandbox = pair("", "access-list 101 permit ip any any frobnicate\ninterface Gi0/0\n ip access-group 101 out");
    let report = with_policy(&sandbox, "from: 'R1:Gi0/0', to: 'R2:Gi0/0', expect: delivered", 3);
    assert_eq!(
        (&report["policies"][0]["verdict"], &report["undecided"][0]["line"]),
        (&json!("inconclusive"), &json!(7))
    );
}

#[test]
fn a_slip_in_a_policy_is_an_error() {
    let (sandbox, good) = (triangle(), include_str!("../../../../testdata/triangle-policy.yaml"));
    for (right, wrong, causes) in [
        ("failures:", "failurs:", ["p.yaml:8", "did you mean failures"]),
        ("R3:", "R33:", ["p.yaml:4", "did you mean R3"]),
        ("R1:GigabitEthernet0/0", "R1:GigabitEthernet0/9", ["p.yaml:5", "did you mean GigabitEthernet0/"]),
        ("delivered", "deliverd", ["p.yaml:7", "did you mean delivered"]),
        ("failures: 1", "via: R22", ["p.yaml:8", "did you mean R2"]),
        ("failures: 1", "failures: -1", ["p.yaml:8", "no number of links"]),
        ("tp_dst=53", "tp_dst=53,nw_frag=later", ["p.yaml:6", "hint"]),
        (good, "", ["p.yaml", "no policy"]),
    ] {
        sandbox.write("p.yaml", good.replace(right, wrong));
        sandbox.refuses("check net --policy p.yaml", &causes);
    }
}

#[test]
fn a_black_hole_is_found_behind_a_vlan_of_several_ports() {
    let svi = "hostname R1\nip routing\nvlan 5\ninterface Gi0/0\n no switchport\n ip address 10.1.0.1 255.255.255.0\n\
        interface range Gi0/1 - 2\n switchport mode access\n switchport access vlan 5\ninterface Vlan5\n \
        ip address 10.0.0.1 255.255.255.252\nip route 10.9.0.0 255.255.0.0 10.0.0.2\n";
    let sandbox = pair("", "");
    sandbox.write("net/R1", svi);
    assert_eq!(outline(&sandbox.json("check net", 1)), json!([["black-hole", "warning", 12, []]]));
}

#[test]
fn a_default_that_misses_a_lan_is_worse_than_one_that_misses_a_link() {
    for (mask, status) in [("255.255.255.0", 1), ("255.255.255.252", 0)] {
        let sandbox = pair("ip route 0.0.0.0 0.0.0.0 10.0.0.2", "");
        sandbox.write("net/R3", format!("hostname R3\ninterface Gi0/0\n ip address 10.3.0.1 {mask}\n"));
        sandbox.json("check net", status);
    }
}

#[test]
fn a_ring_of_flooding_switches_loops_whatever_the_tag() {
    let manifest = "devices: {a: {files: [a]}, b: {files: [b]}, c: {files: [c]}}\n\
                    links: [['a:2', 'b:3'], ['b:2', 'c:3'], ['c:2', 'a:3']]\n";
    for flow in ["actions=output:2,output:3\n", "dl_vlan=5,actions=output:1,output:2\n"] {
        let sandbox =
            Sandbox::new(&[("net/samefate.yaml", manifest), ("net/a", flow), ("net/b", flow), ("net/c", flow)]);
        let report = sandbox.json("check net", 1);
        assert_eq!(column(&report["findings"], "kind"), json!(["loop"]), "{flow}");
        assert_eq!(replay(&sandbox, &report["findings"][0])["loop"], true, "{flow}");
    }
}
