//! Groups when ports lose their links.

use std::sync::Arc;

use samefate_device::member::DeviceState;
use samefate_device::translator::{Datapath, Layout};
use samefate_hsa::syntax::parse_packet;
use samefate_hsa::{FileId, Text, Walk, trace};
use samefate_openflow::read;

fn datapath(files: &[&str]) -> Datapath {
    let texts: Vec<_> = (0..).zip(files).map(|(id, text)| Text { file: FileId(id), text }).collect();
    read(&texts, &Layout::default()).unwrap().remove(0).into_datapath().unwrap()
}

/// The ports by which a packet from port 1 may leave.
fn exits(switch: &Datapath, down: &[u16]) -> Vec<String> {
    let ports_down = down.iter().map(|&number| switch.port_numbered(number).unwrap()).collect();
    let situation = DeviceState { ports_down, ..DeviceState::default() };
    let [as_member, alone] = [
        switch.member("s", &[]).forwarder.lower(&situation).unwrap(),
        switch.in_situation(&situation).unwrap().pipeline,
    ]
    .map(|pipeline| {
        let header = parse_packet("tcp").unwrap().header;
        let fates = trace(&pipeline, switch.port_numbered(1).unwrap(), &header, Walk::default()).unwrap();
        fates.iter().flat_map(|fate| &fate.outputs).map(|copy| switch.port_name(copy.port)).collect::<Vec<_>>()
    });
    assert_eq!(as_member, alone);
    alone
}

#[test]
fn a_dead_bucket_falls_through_to_the_next() {
    let groups = "group_id=1,type=ff,bucket=watch_port:2,output:2,bucket=watch_group:2,group:2,bucket=watch_port:5,output:5\n\
        group_id=2,type=select,bucket=watch_port:3,output:3,bucket=watch_port:4,output:4\n";
    let switch = datapath(&["in_port=1 actions=group:1\n", groups]);
    assert_eq!(exits(&switch, &[]), ["2"]);
    assert_eq!(exits(&switch, &[2]), ["3", "4"]);
    assert_eq!(exits(&switch, &[2, 3]), ["4"]);
    assert_eq!(exits(&switch, &[2, 3, 4]), ["5"]);
    assert_eq!(exits(&switch, &[2, 3, 4, 5]), [""; 0]);
    let watched: Vec<_> =
        switch.member("s", &[]).dependencies.watched.iter().map(|&port| switch.port_name(port)).collect();
    assert_eq!(watched, ["2", "3", "4", "5"]);
}

#[test]
fn flows_alone_never_react() {
    let switch = datapath(&["in_port=1,dl_dst=02:00:00:00:00:01 actions=output:2\n"]);
    let member = switch.member("s", &[]);
    let situation = DeviceState { ports_down: vec![switch.port_numbered(2).unwrap()], ..DeviceState::default() };
    assert!(Arc::ptr_eq(&member.forwarder.lower(&situation).unwrap(), &switch.pipeline));
    assert_eq!(member.node.ports[0].1.macs, [0x0200_0000_0001]);
}
