use samefate_hsa::{PortId, PortInfo};

use super::*;

/// With a port for each list of addresses.
fn router(name: &str, ports: &[&[&str]]) -> Node {
    let interface = |(index, addresses): (usize, &&[&str])| Interface {
        addresses: addresses.iter().flat_map(|it| it.parse()).collect(),
        mac: index as u64 + 1,
        sockets: vec![(PortId::listed(index), None)],
        ..Interface::default()
    };
    let port = |index: usize| (PortId::listed(index), PortInfo { name: index.to_string(), ..PortInfo::default() });
    Node {
        name: name.into(),
        ports: (0..ports.len()).map(port).collect(),
        interfaces: ports.iter().enumerate().map(interface).collect(),
        ..Node::default()
    }
}

fn links(topology: &Topology) -> Vec<String> {
    topology.links().iter().map(|link| topology.link_names(link).join(" ")).collect()
}

#[test]
fn link_local_addresses_make_no_link() {
    let a = router("A", &[&["10.0.0.1/24", "fe80::1/64"], &["fe80::2/64"]]);
    let b = router("B", &[&["10.0.0.2/24", "fe80::3/64"]]);
    assert_eq!(links(&Topology::new(vec![a, b], &[])), ["A:0 B:0"]);
}

#[test]
fn an_address_that_two_devices_have_makes_no_link_and_a_warning() {
    let lan: &[&str] = &["10.0.0.1/24"];
    let twins = Topology::new(vec![router("A", &[lan]), router("B", &[lan])], &[]);
    assert_eq!((twins.links().len(), twins.warnings.len()), (0, 1));
    // As in two VRFs.
    assert_eq!(Topology::new(vec![router("A", &[lan, lan])], &[]).warnings, []);
}

#[test]
fn a_frame_on_a_segment_reaches_the_owner_of_its_next_hop_alone() {
    let nodes = ["10.0.0.1/24", "10.0.0.2/24", "10.0.0.3/24"].map(|address| router("R", &[&[address]]));
    let topology = Topology::new(nodes.into(), &[]);
    let end = |device| End { device, port: PortId::listed(0) };
    let carry = |host: u8, down: &[LinkId]| {
        let to = Addressee::Owner([10, 0, 0, host].into());
        topology.carry(end(0), None, to, &down.iter().copied().collect(), &mut vec![])
    };
    let arrives_at = |carried| match carried {
        Carried::Arrives(options) => options.concat().iter().map(|arrival| arrival.end).collect(),
        _ => vec![],
    };
    assert_eq!(arrives_at(carry(3, &[1])), [end(2)]);
    assert_eq!(carry(3, &[2]), Carried::Lost);
    assert_eq!(carry(99, &[]), Carried::Leaves);
}
