//! The path of one packet through a network: how the packet arrives, and how answers give the path.

use itertools::{Itertools, chain};
use samefate_device::link::GROUP_BIT;
use samefate_hsa::syntax::Packet;
use samefate_hsa::{Field, Header, STRANGER_MAC, vlan};
use samefate_network::Place;
use samefate_network::journey::{Hop, Trip};
use samefate_network::limit::Stopped;
use samefate_network::topology::{End, Topology};
use serde::Serialize;

use crate::error::{Code, Error};
use crate::fate::{FateView, FateViewer, StepView};
use crate::sources::Sources;

#[derive(Clone, Serialize)]
pub struct TripView {
    /// The outputs of this fate are the copies that leave the network.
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
    pub(crate) fn of<'a>(trip: &'a Trip, input: &Header, topology: &'a Topology, sources: &'a Sources) -> TripView {
        let name = |hop: &Hop| topology.nodes[hop.at.device].name.as_str();
        let viewer = |hop: &'a Hop| FateViewer { device: name(hop), pipeline: &hop.lowered.pipeline, sources };
        let views = trip.hops.iter().map(|hop| (hop, viewer(hop).view(&hop.fate, &hop.header))).collect_vec();
        let outputs = trip.exits.iter().map(|(hop, sent)| viewer(hop).output(sent, input)).collect_vec();
        let guessed_exits = if trip.is_guess { &trip.exits[..] } else { &[] };
        let guesses = guessed_exits.iter().filter_map(|(hop, _)| hop.lowered.gap.as_ref());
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
            let lines = if has_ending { view.lines(true) } else { vec![] };
            lines.into_iter().map(|line| format!("{}: {line}", name(hop)))
        });
        let lost = trip.lost.iter().map(|&end| topology.end_name(end));
        let lost = lost.map(|end| format!("lost: the link of {end} is down, or leads to none"));
        let looping = trip.loops_at.map(|end| format!("caught in a loop: it comes back to {}", topology.end_name(end)));
        let endings = chain!(leaving, stopping, lost, looping, unknown.iter().map(|why| format!("unknown: {why}")));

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
                tracking: all().flat_map(|view| view.tracking.clone()).collect(),
                messages: all().flat_map(|view| view.messages.clone()).collect(),
                steps: all().flat_map(|view| view.steps.clone()).collect(),
                outputs,
                unknown,
            },
        }
    }

    /// The devices in order, such as "R3 -> R2 -> R1".
    pub fn path(&self) -> String {
        self.hops.iter().map(|hop| &hop.device).join(" -> ")
    }

    /// The path and its endings on one line.
    pub fn outline(&self) -> String {
        format!("{}; {}", self.path(), self.endings.join("; "))
    }
}

/// Where a packet comes in, and its header with the tag and the MAC that the place implies.
pub(crate) fn arriving(
    topology: &Topology,
    place: Place,
    packet: &Packet,
    notes: &mut Vec<String>,
) -> Result<(End, Header), Error> {
    let Some((port, tag)) = place.entrance(topology) else {
        let message = format!("no packet can arrive on {}", place.name(topology));
        return Err(Error::of(Code::InvalidValue, message).at("--at").hint("name a port"));
    };
    let at = End { device: place.device(), port };
    let mut header = with_port_tag(packet, tag);
    let socket = (port, Some((header.get(Field::VLAN) & vlan::ID) as u16).filter(|&id| id != 0));
    let addressed_to = header.get(Field::ETH_DST);
    if !topology.nodes[at.device].is_programmed
        && let Some(&(device, index)) = topology.gateways(at.device, socket).first()
    {
        let interface = topology.interface(device, index);
        let is_routed = topology.nodes[at.device].vlans.iter().all(|vlan| !vlan.contains(&socket));
        let is_taken_as_own = interface.mac_is_symbol && is_routed && could_be_router_mac(addressed_to);
        if is_taken_as_own && !interface.accepts(addressed_to as u64) {
            notes.push(assumed_mac_note(&interface.name));
        }
        if is_taken_as_own || !packet.given.contains(Field::ETH_DST) {
            let mac =
                topology.gateway_macs(at.device, socket).first().copied().filter(|_| matches!(place, Place::Port(_)));
            header.set(Field::ETH_DST, mac.unwrap_or(interface.mac).into());
        }
    }
    Ok((at, header))
}

/// The packet's header, with the tag of the subinterface or SVI that it arrives on unless it states its own.
pub(crate) fn with_port_tag(packet: &Packet, tag: Option<u16>) -> Header {
    match tag {
        Some(tag) if !packet.given.contains(Field::VLAN) => {
            packet.header.clone().with(Field::VLAN, vlan::PRESENT | u128::from(tag))
        }
        _ => packet.header.clone(),
    }
}

pub(crate) fn assumed_mac_note(interface: &str) -> String {
    format!("no file gives the MAC of {interface}, so dl_dst is taken to be it")
}

/// Examples use the stranger's MAC for a frame that is not for the router.
pub(crate) fn could_be_router_mac(mac: u128) -> bool {
    mac != 0 && mac != STRANGER_MAC && mac & u128::from(GROUP_BIT) == 0
}

/// The error is placed at `location` if it has no line of its own.
pub(crate) fn stopped(stopped: Stopped, sources: &Sources, location: &str) -> Error {
    match stopped {
        Stopped::Input(problem) => sources.error(problem, location),
        Stopped::Limit(limit) => Error::of(Code::Limit, limit.to_string()),
    }
}
