//! `trace` in a network: hop by hop, over every equal-cost path.

use itertools::Itertools;
use samefate_hsa::{Field, Header, Variable, vlan};
use samefate_network::journey::follow;
use samefate_network::topology::{End, Topology};
use samefate_network::{Place, State};
use samefate_openflow::Packet;
use serde_json::json;

use super::{MAX_FATES_SHOWN, could_be_a_routers, write_steps};
use crate::error::Error;
use crate::options::Options;
use crate::page::{BOLD, DIM, PLAIN, Page, counted};
use crate::report::Report;
use crate::sources::Sources;
use crate::trip::{TripView, stopped};

pub(super) struct Tracer<'a> {
    pub state: &'a State<'a>,
    pub sources: &'a Sources<'a>,
    pub options: &'a Options,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// Where a packet comes in, and its header with the tag and the MAC that the place implies.
pub(crate) fn arriving(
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

impl Tracer<'_> {
    pub fn trace(mut self, place: Place, packet: &Packet) -> Result<Report, Error> {
        let topology = self.state.network.topology();
        let (at, header) = arriving(topology, place, packet, &mut self.notes)?;
        let stated = |variable: &Variable, _| packet.state.iter().find(|it| it.0 == variable.label).map(|it| it.1);
        let trips =
            follow(self.state, at, &header, None, Some(&stated)).map_err(|it| stopped(it, self.sources, "--at"))?;
        let spare = trips.iter().flat_map(|trip| &trip.hops).filter_map(|hop| hop.spare_paths?.place).unique();
        self.notes.extend(spare.map(|place| {
            format!(
                "{}: the router has more equal paths than it uses, so it takes only some of these",
                self.sources.location(place)
            )
        }));
        let trips = trips.iter().map(|trip| TripView::of(trip, &header, topology, self.sources)).collect_vec();

        let mut page = Page::default();
        let omitted = [Field::ETH_DST].into_iter().filter(|&mac| !packet.given.contains(mac)).collect();
        let arrival = format!(" arrives at {} on {}", topology.nodes[at.device].name, topology.port_name(at));
        page.line(&[(BOLD, &samefate_openflow::format_packet(&packet.header, omitted)), (PLAIN, &arrival)]);
        for link in self.state.down().links() {
            page.item("down", &[(PLAIN, &topology.link_names(topology.link(*link)).join(" - "))]);
        }
        self.write_trips(&mut page, &trips);
        let notes = [self.notes, self.warnings.clone()].concat();
        page.list("Notes", &notes, self.options.cap(8));
        Ok(Report::new(None, page.finish(), json!({ "fates": trips, "notes": notes }), self.warnings))
    }

    fn write_trips(&self, page: &mut Page, trips: &[TripView]) {
        let shown = self.options.cap(MAX_FATES_SHOWN);
        for (trip, number) in trips.iter().take(shown).zip(1..) {
            page.line(&[]);
            if trips.len() > 1 {
                page.line(&[(
                    BOLD,
                    &format!("Path {number} of {}: {}", counted(trips.len(), "possible one"), trip.path()),
                )]);
            }
            trip.fate.given.iter().for_each(|given| page.item("if", &[(PLAIN, given)]));
            for hop in &trip.hops {
                let out = if hop.out_ports.is_empty() {
                    String::new()
                } else {
                    format!(", out {}", hop.out_ports.join(", "))
                };
                page.line(&[(BOLD, &hop.device), (PLAIN, &format!(": in {}{out}", hop.in_port))]);
                write_steps(page, &hop.steps, self.sources, self.options);
            }
            trip.endings.iter().for_each(|line| page.line(&[(DIM, "=> "), (BOLD, line)]));
        }
        page.more(trips.len().saturating_sub(shown), "more path");
    }
}
