//! One way of one packet through a network: where it starts, and how reports give it.

use itertools::Itertools;
use samefate_hsa::{Field, Header, STRANGER_MAC, vlan};
use samefate_network::Place;
use samefate_network::journey::{Hop, Stopped, Trip};
use samefate_network::topology::{End, Topology};
use samefate_openflow::Packet;
use serde::Serialize;

use crate::error::Error;
use crate::fate::{FateView, FateViewer, StepView};
use crate::sources::Sources;

const GROUP_BIT: u128 = 1 << 40;

#[derive(Clone, Serialize)]
pub struct TripView {
    /// Its outputs are the copies that leave the network.
    #[serde(flatten)]
    pub fate: FateView,
    pub hops: Vec<HopView>,
    /// What becomes of the packet, a line for each copy.
    #[serde(skip)]
    pub endings: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct HopView {
    pub device: String,
    pub in_port: String,
    pub out_ports: Vec<String>,
    pub because: Vec<StepView>,
    #[serde(skip)]
    pub steps: Vec<StepView>,
}

impl TripView {
    pub fn of(trip: &Trip, input: &Header, topology: &Topology, sources: &Sources) -> TripView {
        let name = |hop: &Hop| topology.nodes[hop.at.device].name.as_str();
        let view = |hop: &Hop| {
            FateViewer { device: name(hop), pipeline: &hop.lowered.pipeline, sources }.view(&hop.fate, &hop.header)
        };
        let views = trip.hops.iter().map(|hop| (hop, view(hop))).collect_vec();
        let outputs = trip.exits.iter().map(|(hop, sent)| {
            FateViewer { device: name(hop), pipeline: &hop.lowered.pipeline, sources }.output(sent, input)
        });
        let outputs = outputs.collect_vec();
        let guesses = trip.exits.iter().filter(|_| trip.is_guess).filter_map(|(hop, _)| hop.lowered.gap.as_ref());
        let doubts =
            views.iter().filter_map(|(_, view)| view.unknown.clone()).chain(guesses.map(|gap| gap.why.clone()));
        let unreliable = trip.unreliable.and_then(|(end, tag)| topology.unreliable_at(end, tag));
        let doubts = doubts.chain(unreliable.map(|fault| fault.why.clone()));
        let unknown = Some(doubts.unique().join("; ")).filter(|why| !why.is_empty());

        let leaving =
            trip.exits.iter().zip(&outputs).map(|((hop, _), output)| format!("{}: {}", name(hop), output.line()));
        let stopping = views.iter().flat_map(|(hop, view)| {
            let view = FateView { outputs: vec![], unknown: None, ..view.clone() };
            let has_ending = hop.fate.outputs.is_empty() && hop.fate.is_known() || view.local || view.controller;
            view.lines(true).into_iter().filter(move |_| has_ending).map(|line| format!("{}: {line}", name(hop)))
        });
        let lost = trip
            .lost
            .iter()
            .map(|&end| format!("lost: the link of {} is down, or leads to none", topology.end_name(end)));
        let looping = trip.loops_at.map(|end| format!("caught in a loop: it comes back to {}", topology.end_name(end)));
        let endings = leaving
            .chain(stopping)
            .chain(lost)
            .chain(looping)
            .chain(unknown.iter().map(|why| format!("unknown: {why}")));

        let hop_view = |(hop, view): &(&std::sync::Arc<Hop>, FateView)| HopView {
            device: name(hop).into(),
            in_port: hop.lowered.pipeline.port_name(hop.at.port),
            out_ports: hop.fate.outputs.iter().map(|sent| hop.lowered.pipeline.port_name(sent.port)).collect(),
            because: view.because.clone(),
            steps: view.steps.clone(),
        };
        let all = || views.iter().map(|(_, view)| view);
        TripView {
            endings: endings.collect(),
            hops: views.iter().map(hop_view).collect(),
            fate: FateView {
                controller: all().any(|view| view.controller),
                local: all().any(|view| view.local),
                looped: trip.loops_at.is_some() || all().any(|view| view.looped),
                given: all().flat_map(|view| view.given.clone()).unique().collect(),
                because: all().flat_map(|view| view.because.clone()).collect(),
                steps: all().flat_map(|view| view.steps.clone()).collect(),
                outputs,
                unknown,
            },
        }
    }

    /// "R3 -> R2 -> R1".
    pub fn path(&self) -> String {
        self.hops.iter().map(|hop| &hop.device).join(" -> ")
    }
}

/// Where a packet comes in, and its header with the tag and the MAC that the place implies.
pub fn arriving(
    topology: &Topology,
    place: Place,
    packet: &Packet,
    notes: &mut Vec<String>,
) -> Result<(End, Header), Error> {
    let Some((port, tag)) = place.entrance(topology) else {
        return Err(Error::new(format!("no packet can arrive on {}", place.name(topology)))
            .at("--at")
            .hint("name a port"));
    };
    let at = End { device: place.device(), port };
    let mut header = packet.header.clone();
    if let Some(tag) = tag.filter(|_| !packet.given.contains(Field::VLAN)) {
        header.set(Field::VLAN, vlan::PRESENT | u128::from(tag));
    }
    let socket = (port, Some((header.get(Field::VLAN) & vlan::ID) as u16).filter(|&id| id != 0));
    let gateways = topology.gateways(at.device, socket);
    let gateway = gateways.first().filter(|_| !topology.nodes[at.device].is_programmed);
    let addressed_to = header.get(Field::ETH_DST);
    if let Some(interface) = gateway.map(|&(device, index)| topology.interface(device, index)) {
        let is_routed = topology.nodes[at.device].vlans.iter().all(|vlan| !vlan.contains(&socket));
        let stands_for = interface.mac_is_symbol && is_routed && could_be_a_routers(addressed_to);
        if stands_for && !interface.accepts(addressed_to as u64) {
            notes.push(format!("no file gives the MAC of {}, so dl_dst is taken to be it", interface.name));
        }
        if stands_for || !packet.given.contains(Field::ETH_DST) {
            header.set(Field::ETH_DST, interface.mac.into());
        }
    }
    Ok((at, header))
}

/// Examples use the stranger's MAC for a frame that is not for the router.
pub fn could_be_a_routers(mac: u128) -> bool {
    mac != 0 && mac != STRANGER_MAC && mac & GROUP_BIT == 0
}

/// Text that `trace` reads as this packet. `framing` are the fields that it fills in by itself.
pub fn packet_text(packet: &Header, framing: &[(Field, u128)]) -> String {
    samefate_openflow::format_packet(packet, framing.iter().map(|it| it.0).collect())
}

pub fn stopped(stopped: Stopped, sources: &Sources, snapshot: &str) -> Error {
    match stopped {
        Stopped::Input(problem) => sources.error(problem, snapshot),
        Stopped::Limit(limit) => Error::limit(limit),
    }
}
