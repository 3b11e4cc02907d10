//! What one network delivers of all that its hosts and its neighbours outside send.

use std::collections::{BTreeMap, HashMap, HashSet};

use ipnet::IpNet;
use samefate_hsa::{Exhausted, Field, Set, Space};

use super::arrival::{Arrived, Destination, Search};
use super::traffic::{UNUSED_BY_HOSTS, destination_is, framed_form};
use super::zones::{Attachment, Zone};
use crate::graph::{Graph, Ingress, Leg, NodeId, Onward, Output, Sets, Settings, Start};
use crate::journey::tag_bits;
use crate::limit::Stopped;
use crate::link_state::LinkState;
use crate::topology::{End, Topology};

/// Where packets come in: a zone, and for hosts on a switch, their port.
pub(super) type Entrance = (Zone, Option<String>);

pub(super) struct Delivery<'a> {
    topology: &'a Topology,
    attachments: HashMap<(End, Option<u16>), &'a Attachment<'a>>,
    router_macs: HashSet<u128>,
    /// The packets for addresses that no subnet of either side holds.
    outward: Set,
    graph: Graph,
    /// Each entrance, with its node and the packets that it sends. A LAN with several routers has several.
    starts: Vec<(Entrance, NodeId, Set)>,
}

/// The hosts of one switch, or with `None`, any destination.
struct Receivers<'a>(&'a Delivery<'a>, Option<&'a str>);

impl<'a> Delivery<'a> {
    /// `sent` has the packets of each zone that sends.
    pub fn new(
        state: &'a LinkState,
        attachments: &'a [Attachment],
        (sent, outward): (&BTreeMap<Zone, Set>, Set),
        space: &mut Space,
    ) -> Result<Delivery<'a>, Stopped> {
        let topology = state.network.topology();
        let (mut starts, mut entrances) = (Vec::new(), Vec::new());
        for attachment @ &Attachment { at, tag, mac, switch, .. } in attachments {
            let framing = [(Field::VLAN, tag_bits(tag)), (Field::ETH_DST, mac.into())].into_iter();
            let framing: Vec<_> = framing.chain(UNUSED_BY_HOSTS.map(|field| (field, 0))).collect();
            let form = framed_form(&framing, space);
            for zone in attachment.zones(topology) {
                let Some(&packets) = sent.get(&zone).filter(|_| topology.is_up(at, state.down())) else { continue };
                starts.push(Start { at, form, packets, until: None, back_to: None, via: None, leg: Leg::There });
                entrances.push((zone, switch.map(|_| topology.port_name(at))));
            }
        }
        let mut sets = Sets::default();
        std::mem::swap(&mut sets.space, space);
        let settings = Settings { counts_ttl: state.network.minds_ttl(), follows_doubts: true, ..Settings::default() };
        let built = sets.build(state, &starts, settings);
        std::mem::swap(&mut sets.space, space);
        let (graph, nodes) = built?;
        let interfaces = topology.nodes.iter().flat_map(|node| &node.interfaces);
        let macs = interfaces.flat_map(|own| own.shared.iter().map(|&(_, mac)| mac).chain([own.mac]));
        Ok(Delivery {
            topology,
            attachments: attachments.iter().map(|own| ((own.at, own.tag), own)).collect(),
            router_macs: macs.map(u128::from).collect(),
            outward,
            graph,
            starts: itertools::izip!(entrances, nodes, starts)
                .map(|(at, node, start)| (at, node, start.packets))
                .collect(),
        })
    }

    /// What arrives from each node: anywhere, or at the hosts of one switch.
    pub fn arrived(&self, switch: Option<&str>, space: &mut Space) -> Result<Vec<Arrived>, Exhausted> {
        let destination = &Receivers(self, switch);
        Search { topology: self.topology, destination, is_any_path: false, excused: Set::EMPTY }
            .at_each_node(&self.graph, space)
    }

    /// Turns what arrives from each node into what arrives from each entrance.
    pub fn by_entrance(
        &self,
        arrived: &[Arrived],
        space: &mut Space,
    ) -> Result<BTreeMap<Entrance, Arrived>, Exhausted> {
        let mut all = BTreeMap::new();
        for (entrance, node, packets) in &self.starts {
            let own = arrived[*node].join(Arrived::all(*packets), space, Space::and)?;
            let known = all.entry(entrance.clone()).or_insert(Arrived::NONE);
            *known = known.join(own, space, Space::or)?;
        }
        Ok(all)
    }

    /// For each port between devices and each way out, by name, the packets that pass it on their way to arriving.
    pub fn paths(&self, arrived: &[Arrived], space: &mut Space) -> Result<HashMap<String, Set>, Exhausted> {
        let mut paths = HashMap::new();
        for (node, arrived) in self.graph.nodes.iter().zip(arrived) {
            let exits = node.outputs().filter(|output| matches!(output.onward, Onward::Leaves));
            let exits = exits
                .filter(|exit| self.attachments.get(&(exit.port, exit.tag)).is_some_and(|own| own.switch.is_none()));
            let entry = (!self.topology.is_edge(node.ingress.port)).then_some((node.ingress.port, node.packets));
            for (end, packets) in exits.map(|exit| (exit.port, exit.packets)).chain(entry) {
                let packets = space.and(packets, arrived.possible)?;
                let all = paths.entry(self.topology.end_name(end)).or_insert(Set::EMPTY);
                *all = space.or(*all, packets)?;
            }
        }
        Ok(paths)
    }
}

impl Destination for Receivers<'_> {
    fn leaving(&self, _: Ingress<End>, output: &Output, space: &mut Space) -> Result<Arrived, Exhausted> {
        let (Receivers(delivery, switch), &Output { packets, form, .. }) = (self, output);
        let attachment = delivery.attachments.get(&(output.port, output.tag));
        let Some(attachment) = attachment.filter(|own| switch.is_none() || own.switch == *switch) else {
            return Ok(Arrived::NONE);
        };
        // A switch floods the frames for a router to hosts too.
        let is_routed_here = space.bounds(packets, form, Field::NEXT_HOP_FAMILY)?.0 != 0;
        if !is_routed_here && delivery.router_macs.contains(&space.bounds(packets, form, Field::ETH_DST)?.0) {
            return Ok(Arrived::NONE);
        }
        let mut arrived = if switch.is_none() { space.and(packets, delivery.outward)? } else { Set::EMPTY };
        for subnet in attachment.gateway.addresses.iter().map(IpNet::trunc) {
            let within = space.passing(packets, form, destination_is(subnet))?;
            arrived = space.or(arrived, within)?;
        }
        Ok(Arrived::all(arrived))
    }

    fn taken(&self, ingress: Ingress<End>, packets: Set, space: &mut Space) -> Result<Arrived, Exhausted> {
        let Receivers(delivery, None) = self else { return Ok(Arrived::NONE) };
        let interfaces = &delivery.topology.nodes[ingress.port.device].interfaces;
        let mut arrived = Set::EMPTY;
        for own in interfaces.iter().flat_map(|interface| &interface.addresses) {
            let addressed = space.passing(packets, ingress.form, destination_is(own.addr().into()))?;
            arrived = space.or(arrived, addressed)?;
        }
        Ok(Arrived::all(arrived))
    }
}
