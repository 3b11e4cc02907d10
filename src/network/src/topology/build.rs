//! Builds a topology: its links, then the peers that they join, then their faults.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use samefate_device::link::Node;
use samefate_routing::wiring::{End, Link};

use super::fault::{Fault, Impact};
use super::layout::Topology;

impl Topology {
    /// `stated` are pairs of ports that some file says are linked. Other ports are linked if they share a subnet.
    /// A port that is paired with itself leads to a device that the snapshot lacks.
    pub fn new(nodes: Vec<Node>, stated: &[[End; 2]]) -> Topology {
        let mut topology = Topology { nodes, ..Topology::default() };
        topology.stated = stated.iter().filter(|[near, far]| near != far).flatten().copied().collect();
        topology.find_links(stated);
        let linked: FxHashSet<End> = topology.links.iter().flat_map(Link::ends).copied().collect();
        let ports = (0..topology.nodes.len()).flat_map(|device| topology.ports(device));
        let to_hosts = ports.filter(|end| !linked.contains(end)).map(Link::Hosts).collect_vec();
        topology.links.extend(to_hosts);
        for (id, link) in (0..).zip(&topology.links) {
            topology.link_at.extend(link.ends().iter().map(|&end| (end, id)));
        }
        for (device, node) in topology.nodes.iter().enumerate() {
            // Of two interfaces on one socket, the first counts.
            for (index, interface) in node.interfaces.iter().enumerate().rev() {
                topology.interface_at.extend(interface.sockets.iter().map(|&socket| ((device, socket), index)));
            }
            for (index, vlan) in node.vlans.iter().enumerate() {
                topology.vlan_at.extend(vlan.iter().map(|&socket| ((device, socket), index)));
            }
        }
        topology.find_peers();
        topology.add_faults(topology.find_faults());
        topology
    }

    pub(crate) fn add_faults(&mut self, faults: Vec<Fault>) {
        for fault in faults {
            if let Impact::Down(ports) = &fault.impact {
                self.dead_ports.extend(ports);
                self.dead_links.insert(fault.link);
            }
            self.warnings.push(fault.warning());
            self.faults.push(fault);
        }
    }
}

#[cfg(test)]
mod tests {
    use samefate_device::link::Interface;
    use samefate_hsa::{PortId, PortInfo};
    use samefate_routing::wiring::LinkId;

    use super::*;
    use crate::topology::carry::{Addressee, Carried};

    /// A router with a port for each list of addresses.
    fn router(name: &str, ports: &[&[&str]]) -> Node {
        let interface = |(index, addresses): (usize, &&[&str])| Interface {
            addresses: addresses.iter().flat_map(|address| address.parse()).collect(),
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
        let topology = Topology::new(vec![router("A", &[lan]), router("B", &[lan])], &[]);
        assert_eq!((topology.links().len(), topology.warnings.len()), (0, 1));
        // One device may have an address twice, as in two VRFs.
        assert_eq!(Topology::new(vec![router("A", &[lan, lan])], &[]).warnings, []);
    }

    #[test]
    fn a_frame_on_a_segment_reaches_the_owner_of_its_next_hop_alone() {
        let nodes = ["10.0.0.1/24", "10.0.0.2/24", "10.0.0.3/24"].map(|address| router("R", &[&[address]]));
        let topology = Topology::new(nodes.into(), &[]);
        let end = |device| End { device, port: PortId::listed(0) };
        let carry = |host: u8, down: &[LinkId]| {
            let to = Addressee::Owner([10, 0, 0, host].into());
            topology.carry(end(0), None, to, (&down.iter().copied().collect(), &topology.at_rest), &mut vec![])
        };
        let arrives_at = |carried| match carried {
            Carried::Arrives(options) => options.concat().iter().map(|arrival| arrival.end).collect(),
            _ => vec![],
        };
        assert_eq!(arrives_at(carry(3, &[1])), [end(2)]);
        assert_eq!(carry(3, &[2]), Carried::Lost);
        assert_eq!(carry(99, &[]), Carried::Leaves);
    }
}
