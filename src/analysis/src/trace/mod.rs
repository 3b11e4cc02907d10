//! `trace`: what happens to one packet, and why.

mod batch;

use itertools::Itertools;
use samefate_hsa::syntax::Packet;
use samefate_hsa::{Diagnostic, Field, Variable, Walk, syntax, with_deep_stacks};
use samefate_network::journey::follow;
use samefate_network::topology::Links;
use samefate_network::{LinkState, Place, Wanted};
use serde::Serialize;

use crate::apply::read_changed;
use crate::common::link_ends;
use crate::device::{Model, NamedDevice, find_arrival, find_device, pick_device};
use crate::error::{Code, Error};
use crate::fate::{FateView, FateViewer};
use crate::network::{find_place, link, links_down};
use crate::options::{Options, in_flag};
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use crate::translators::same_interface;
use crate::trip::{TripView, arriving, assumed_mac_note, could_be_router_mac, stated_value, stopped, with_port_tag};

pub use batch::{BatchAnswer, BatchTrace, trace_batch};

#[derive(Serialize)]
pub struct TraceAnswer {
    pub fates: Fates,
    pub notes: Vec<String>,
    /// The packet, in the syntax of `--packet`.
    #[serde(skip)]
    pub packet: String,
    #[serde(skip)]
    pub device: String,
    #[serde(skip)]
    pub in_port: String,
    /// The links that are down, if the trace went through a network.
    #[serde(skip)]
    pub down: Vec<[String; 2]>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// Every fate that the packet may meet.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Fates {
    /// The trace ends where the packet leaves the device.
    InDevice(Vec<FateView>),
    /// The trace goes hop by hop, over every equal-cost path.
    InNetwork(Vec<TripView>),
}

/// Follows a packet, in `ovs-ofctl` syntax, that arrives `at` a `[DEVICE:]PORT`.
pub fn trace(snapshot: &Snapshot, at: &str, packet: &str, options: &Options) -> Result<TraceAnswer, Error> {
    // A trace is too short to be stopped on its way.
    options.cancellation.check().map_err(|limit| Error::of(Code::Limit, limit.to_string()))?;
    with_deep_stacks(|| {
        let packet = syntax::parse_packet(packet).map_err(|problem| in_flag("--packet", problem))?;
        let sources = Sources::new(&[snapshot], options)?;
        // With --apply, --device names the device that the change is for.
        let picks_change = options.apply.is_some() && options.device.is_some();
        let (devices, mut notes) = read_changed(snapshot, if picks_change { "" } else { at }, &sources, options)?;
        notes.extend(snapshot.unread_notes());
        let (device, port_name) = pick_device(&devices, options.device.as_deref(), at)?;
        let tracer = Tracer { packet, sources: &sources, options, notes, has_neighbours: devices.len() > 1 };
        let mut model = device.model.clone();
        if devices.len() > 1 || !options.down.is_empty() {
            let linked = link(snapshot, 0, &devices, &sources, true)?;
            let state = linked.network.state(links_down(&linked.network, &options.down)?, false);
            let find = |port: &str| find_place(&linked.network, &format!("{}:{port}", device.name), "--at").ok();
            if (options.device.is_none() || picks_change)
                && let Some(place) = find(port_name)
                && tracer.packet.in_port.as_deref().is_none_or(|port| find(port) == Some(place))
            {
                return tracer.in_network(&state, place, &linked.warnings);
            }
            let routes = state.device_routes(find_device(&devices, &device.name)?, &Wanted::ALL, &mut Links::new());
            model = model.in_situation(&routes.situation)?;
        }
        tracer.in_device(device, model, port_name)
    })
}

struct Tracer<'a> {
    packet: Packet,
    sources: &'a Sources<'a>,
    options: &'a Options,
    notes: Vec<String>,
    has_neighbours: bool,
}

impl Tracer<'_> {
    fn in_network(mut self, state: &LinkState, place: Place, warnings: &[Diagnostic]) -> Result<TraceAnswer, Error> {
        let (topology, sources) = (state.network.topology(), self.sources);
        let (at, header) = arriving(topology, place, &self.packet, &mut self.notes)?;
        let stated = |variable: &Variable, _| stated_value(&self.packet, variable);
        let trips = follow(state, at, &header, None, Some(&stated)).map_err(|why| stopped(why, sources, "--at"))?;
        for place in trips.iter().flat_map(|trip| &trip.hops).filter_map(|hop| hop.spare_paths?.place).unique() {
            let note = "the router has more equal paths than it uses, so it takes only some of these";
            self.notes.push(format!("{}: {note}", sources.location(place)));
        }
        let fates = Fates::InNetwork(trips.iter().map(|trip| TripView::of(trip, &header, topology, sources)).collect());
        let answer = self.answer(fates, &topology.nodes[at.device].name, topology.port_name(at), warnings);
        Ok(TraceAnswer { down: link_ends(topology, state.down().links()), ..answer })
    }

    /// `model` is the device in the state of the links that is asked about.
    fn in_device(mut self, device: &NamedDevice, mut model: Model, port_name: &str) -> Result<TraceAnswer, Error> {
        if let Model::Configured(router) = &mut model {
            router.expose_control_port(port_name);
        }
        let mut pipeline = model.lower(&device.name, self.sources)?;
        let (port, tag) = find_arrival(device, &pipeline, port_name)?;
        if let Some(other) = &self.packet.in_port
            && !find_arrival(device, &pipeline, other).is_ok_and(|(found, _)| found == port)
        {
            let message = format!("in_port={other} is not the port that --at names");
            return Err(Error::of(Code::Usage, message).at("--packet").hint("leave in_port out"));
        }

        let mut header = with_port_tag(&self.packet, tag);
        if let Some(interface) = pipeline.interface_for(port, &header).cloned() {
            let addressed_to = header.get(Field::ETH_DST);
            // On a switch port the frame may be for any host, but on a routed port it can only be for the router.
            let parent = interface.name.split('.').next().unwrap_or_default();
            let is_routed = same_interface(parent, &pipeline.port_name(port));
            if !self.packet.given.contains(Field::ETH_DST) {
                header.set(Field::ETH_DST, interface.mac.into());
            } else if let Model::Configured(router) = &device.model
                && interface.mac_is_symbol
                && is_routed
                && could_be_router_mac(addressed_to)
            {
                let mut router = router.clone();
                router.set_mac(&interface.name, addressed_to as u64);
                pipeline = Model::Configured(router).lower(&device.name, self.sources)?;
                self.notes.push(assumed_mac_note(&interface.name));
            }
        }
        if self.has_neighbours {
            self.notes.push(format!("the trace ends where the packet leaves {}", device.name));
        }

        let stated = |variable: &Variable, _| stated_value(&self.packet, variable);
        let viewer = FateViewer { device: &device.name, pipeline: &pipeline, sources: self.sources };
        let fates = batch::fates(&viewer, port, &header, Walk { values: Some(&stated), ..Walk::default() })?;
        self.packet.header = header;
        Ok(self.answer(Fates::InDevice(fates), &device.name, pipeline.port_name(port), pipeline.warnings()))
    }

    fn answer(self, fates: Fates, device: &str, in_port: String, warnings: &[Diagnostic]) -> TraceAnswer {
        let Packet { header, given, .. } = self.packet;
        let implied = [Field::ETH_DST].into_iter().filter(|&mac| !given.contains(mac)).collect();
        let packet = syntax::format_packet(&header, implied);
        let warnings = crate::notes::warnings(warnings, self.sources, self.options);
        let notes = [self.notes, warnings.clone()].concat();
        TraceAnswer { fates, notes, packet, device: device.into(), in_port, down: vec![], warnings }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cancelled_trace_is_a_limit() -> Result<(), Box<dyn std::error::Error>> {
        let flows = tempfile::NamedTempFile::with_suffix(".txt")?;
        std::fs::write(&flows, "priority=1,ip actions=output:2\n")?;
        let (snapshot, options) = (Snapshot::open(&flows)?, Options::default());
        trace(&snapshot, "1", "tcp", &options)?;
        options.cancellation.cancel();
        assert!(trace(&snapshot, "1", "tcp", &options).is_err_and(|error| error.is_limit()));
        Ok(())
    }
}
