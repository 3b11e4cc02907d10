use samefate_device::translator::Layout;
use samefate_hsa::FileId;

use crate::{fate, lower, port_names, switches};

const MININET: &str = "mininet> dpctl dump-flows -O OpenFlow13
*** s1 ------------
 in_port=1 actions=load:7->reg0,output:2,output:3
*** s2 ------------
 tcp,in_port=1,reg0=0 actions=dec_ttl,output:2
 udp actions=output:1
*** s3 ------------
";

#[test]
fn unwired_bridges_are_separate_switches() {
    let all = switches(&[MININET], &Layout::default()).unwrap();
    assert_eq!(all.iter().map(|switch| switch.name().unwrap()).collect::<Vec<_>>(), ["s1", "s2", "s3"]);
}

#[test]
fn a_wire_clears_registers_and_brings_no_rewrite_back() {
    let links = "h1-eth0<->s1-eth1 (OK OK)\ns1-eth2<->s2-eth1 (OK OK)";
    let all = switches(&[MININET, links], &Layout::default()).unwrap();
    assert_eq!([all[0].name(), all[1].name()], [Some("s1+s2"), Some("s3")]);
    let pipeline = all[0].lower().unwrap();
    assert_eq!(port_names(&pipeline), ["s1/1", "s1/3", "s2/2"]);
    assert_eq!(fate(&pipeline, "s1/1", "tcp"), "s1/3; s2/2 nw_ttl=63");
    assert_eq!(fate(&pipeline, "s1/1", "udp"), "s1/3");
}

#[test]
fn a_loop_between_bridges_ends() {
    let layout = Layout {
        bridges: vec![("a".into(), vec![FileId(0)]), ("b".into(), vec![FileId(1)])],
        wires: vec![["a/2".into(), "b/1".into()]],
        port_names: vec![("a/1".into(), "uplink".into())],
        controller_version: None,
    };
    let files = ["in_port=uplink actions=2\nin_port=2 actions=IN_PORT", "actions=IN_PORT"];
    let pipeline = switches(&files, &layout).unwrap()[0].lower().unwrap();
    assert_eq!(fate(&pipeline, "a/1", "ip"), "loop");
    assert_eq!(pipeline.ports().next().unwrap().1.info.aliases, ["uplink"]);
    let astray = Layout { wires: vec![["a/2".into(), "c/1".into()]], ..layout };
    assert!(switches(&files, &astray).unwrap_err().message.contains("c/1 is not a port"));
}

#[test]
fn patch_ports_join_bridges() {
    let show = "Bridge a\n Port to-b\n  Interface to-b\n   type: patch\n   options: {peer=to-a}
        Bridge \"b\"\n Port \"to-a\"\n  Interface \"to-a\"\n   type: patch\n   options: {peer=\"to-b\"}";
    let a = "$ ovs-ofctl -O OpenFlow15 dump-flows a\nin_port=eth0 actions=output:\"to-b\"";
    let b = "$ ovs-ofctl -O OpenFlow15 dump-flows b\nin_port=\"to-a\" actions=output:eth1";
    assert_eq!(fate(&lower(&[show, a, b]), "a/eth0", "ip"), "b/eth1");
}

#[test]
fn an_exodus_router_wires_itself() {
    let dump = "*** r-acl ---\n in_port=1 actions=2\n in_port=4 actions=3\n*** r-tr ---\n in_port=1 actions=2\n in_port=4 actions=3
        *** r-rtr ---\n tcp actions=mod_nw_dst:10.0.0.1,3\n udp actions=1\n*** r-nat ---\n actions=CONTROLLER:65535
        *** lan ---\n actions=ALL";
    let pipeline = lower(&[dump]);
    assert_eq!(port_names(&pipeline), ["r-acl/1", "r-acl/3"]);
    assert_eq!(fate(&pipeline, "r-acl/1", "tcp"), "r-acl/3 nw_dst=10.0.0.1");
    assert_eq!(fate(&pipeline, "r-acl/1", "udp"), "controller");
    assert!(pipeline.warnings()[0].message.ends_with("Exodus router: lan"));
}
