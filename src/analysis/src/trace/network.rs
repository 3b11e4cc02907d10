//! `trace` in a network: hop by hop, over every equal-cost path.

use itertools::Itertools;
use samefate_hsa::{Field, Variable};
use samefate_network::journey::follow;
use samefate_network::{Place, State};
use samefate_openflow::Packet;
use serde_json::json;

use super::{MAX_FATES_SHOWN, write_steps};
use crate::error::Error;
use crate::options::Options;
use crate::page::{BOLD, DIM, PLAIN, Page, counted};
use crate::report::Report;
use crate::sources::Sources;
use crate::trip::{TripView, arriving, stopped};

pub(super) struct Tracer<'a> {
    pub state: &'a State<'a>,
    pub sources: &'a Sources<'a>,
    pub options: &'a Options,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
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
