//! EIGRP's processes and which of them become neighbours, which is the same in every state of the links.

use std::net::Ipv4Addr;

use itertools::Itertools;
use samefate_device::routing::{Eigrp, EigrpInterface, EigrpMetric, FilterOutcome, Gap, GapKind, Protocol};

use crate::links::{DeviceId, InterfaceId, Routers, protocol_packet};
use crate::solver::Adjacency;

const IP_PROTOCOL: u128 = 88;
const ALL_ROUTERS: Ipv4Addr = Ipv4Addr::new(224, 0, 0, 10);

/// One process on one router. These are the vertices.
pub struct Instance {
    pub device: DeviceId,
    pub process: usize,
    /// What each interface of the node adds to a path, at the speed that it has negotiated.
    pub link_metrics: Vec<EigrpMetric>,
    /// The instances that it hears, each with the place of the adjacency in that instance's list.
    pub heard: Vec<(usize, usize)>,
}

#[derive(Default)]
pub struct Graph {
    /// The instances are sorted by device.
    pub instances: Vec<Instance>,
    pub adjacencies: Vec<Vec<Adjacency>>,
    pub doubts: Vec<(DeviceId, Gap)>,
}

/// One end of a would-be adjacency.
struct Endpoint<'a> {
    id: InterfaceId,
    eigrp: &'a Eigrp,
    /// The place of `settings` in the process's list.
    place: usize,
    settings: &'a EigrpInterface,
    address: Ipv4Addr,
}

impl Instance {
    fn new(routers: &Routers, device: DeviceId, process: usize) -> Instance {
        let eigrp = &routers.settings[device].eigrp[process];
        let mut link_metrics = eigrp.link_metrics.clone();
        for own in eigrp.interfaces.iter().filter(|own| !own.at_lower_speeds.is_empty()) {
            let speed = routers.far_speed((device, own.interface));
            if let Some(&(_, metric)) = own.at_lower_speeds.iter().find(|(kilobits, _)| Some(*kilobits) == speed) {
                link_metrics[own.interface] = metric;
            }
        }
        Instance { device, process, link_metrics, heard: vec![] }
    }

    pub fn settings<'a>(&self, routers: &'a Routers) -> &'a Eigrp {
        &routers.settings[self.device].eigrp[self.process]
    }

    fn endpoint<'a>(&self, routers: &'a Routers, interface: usize) -> Option<Endpoint<'a>> {
        let (eigrp, id) = (self.settings(routers), (self.device, interface));
        let (place, settings) = eigrp.interfaces.iter().find_position(|own| own.interface == interface)?;
        Some(Endpoint { id, eigrp, place, settings, address: routers.sending_address(id)?.addr() })
    }
}

impl Graph {
    pub fn new(routers: &Routers) -> Graph {
        let processes = |device: DeviceId| (0..routers.settings[device].eigrp.len()).map(move |at| (device, at));
        let all = routers.devices().flat_map(processes);
        let instances = all.map(|(device, process)| Instance::new(routers, device, process)).collect_vec();
        let mut graph = Graph { adjacencies: vec![vec![]; instances.len()], instances, doubts: vec![] };
        for hearer in 0..graph.instances.len() {
            for own in &graph.instances[hearer].settings(routers).interfaces {
                graph.listen(routers, hearer, own.interface);
            }
        }
        graph
    }

    /// Adds the adjacencies by which an instance hears the peers of an interface.
    fn listen(&mut self, routers: &Routers, hearer: usize, interface: usize) {
        let Some(own) = self.instances[hearer].endpoint(routers, interface) else { return };
        let device = own.id.0;
        for (index, peer) in routers.wiring.peers(own.id).iter().enumerate() {
            let Some(process) = routers.settings[peer.device].eigrp.iter().position(|its| its.asn == own.eigrp.asn)
            else {
                continue;
            };
            let sender = self.instances.partition_point(|instance| instance.device < peer.device) + process;
            let Some(other) = self.instances[sender].endpoint(routers, peer.interface) else { continue };
            let devices = [device, peer.device];
            match own.hears(&other, routers).max(other.hears(&own, routers)) {
                FilterOutcome::Dropped => continue,
                FilterOutcome::Passes => {}
                FilterOutcome::Unknown(source) => {
                    self.doubts.push((device, routers.doubtful_neighbours(Protocol::Eigrp, devices, source)));
                }
            }
            if let Some(what) = instability(&own, &other) {
                let why = format!("the EIGRP routes between {} {what}", routers.names(devices));
                self.doubts.push((device, Gap::new(GapKind::Neighbour, Protocol::Eigrp, why, own.eigrp.source)));
            }
            let (next_hop, settings) = (other.address.into(), [own.place, other.place]);
            self.instances[hearer].heard.push((sender, self.adjacencies[sender].len()));
            let adjacency = Adjacency { from: hearer, device, interface, peer: index, next_hop, settings, cost: 1 };
            self.adjacencies[sender].push(adjacency);
        }
    }
}

/// Why two neighbours have no one set of routes that configs can tell.
fn instability(own: &Endpoint, other: &Endpoint) -> Option<&'static str> {
    let [_, load, delay, _, reliability, extended] = own.eigrp.weights;
    if own.settings.expires_early || other.settings.expires_early {
        Some("come and go, as a hold time runs out before the next hello")
    } else if load > 0 || reliability > 0 || extended > 0 {
        Some("depend on load, reliability or jitter")
    } else {
        (delay == 0).then_some("depend on timing, as their metric doesn't grow along a path")
    }
}

impl Endpoint<'_> {
    /// Whether it receives the packets of another end, and accepts what they say.
    fn hears(&self, other: &Endpoint, routers: &Routers) -> FilterOutcome {
        let (own, its) = (self.settings, other.settings);
        let peer = routers.wiring.peers(self.id).iter().find(|peer| peer.id() == other.id);
        let Some(peer) = peer else { return FilterOutcome::Dropped };
        let is_multicast = own.static_neighbours.is_empty();
        let is_greeted = match is_multicast {
            true => its.static_neighbours.is_empty() && routers.takes_multicast(self.id, other.id),
            false => own.static_neighbours.contains(&other.address),
        };
        let agrees = (own.key, self.eigrp.weights) == (its.key, other.eigrp.weights);
        if own.is_passive || !is_greeted || !agrees || !routers.is_on_link(self.id, other.address) {
            return FilterOutcome::Dropped;
        }
        let deliver =
            |to| routers.receive_from(self.id, peer, &protocol_packet(IP_PROTOCOL, other.address, to, [0; 2]));
        // The first updates, and all acknowledgements, go by unicast.
        deliver(self.address).max(if is_multicast { deliver(ALL_ROUTERS) } else { FilterOutcome::Passes })
    }
}
