//! The lines outside a table's protocols that bear on its routes.

use std::cell::LazyCell;
use std::collections::HashSet;

use samefate_device::config::RoutingLine;
use samefate_device::features::nat::{Addresses, Static};
use samefate_device::interface::Interface;
use samefate_device::interface_name::Medium;
use samefate_device::opaque::{Feature, Footprint};
use samefate_device::routes;
use samefate_device::routing::{self, Family, GapKind, Protocol, StaticTrack, TableId, TunnelEnd};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::processes::{Name, vrf_named_by};
use super::reader::{Reader, topic};
use super::tunnel;
use super::vrfs::defined_by;
use crate::config::Config;
use crate::opaque::statements;
use crate::static_route::tracked_interface;
use crate::words::after;

/// These steer routes into a tunnel that no neighbour is on.
const TRAFFIC_ENGINEERING: &str = "tunnel mpls traffic-eng autoroute, tunnel mpls traffic-eng forwarding-adjacency";

const FURTHER_SOURCE: &str = "a further source of routes";

/// A line outside the protocols that may give some table routes.
pub(super) struct FurtherSource<'a> {
    /// The VRF that it is for, or `None` for the global table.
    vrf: Option<&'a str>,
    place: Place,
    what: &'static str,
}

pub(super) fn further_sources(config: &Config) -> Vec<FurtherSource<'_>> {
    let mut sources = Vec::new();
    for stated in config.opaque_lines.iter().chain(config.live_interfaces().flat_map(|own| &own.opaque_lines)) {
        let (line, place) = (Statement::new(&stated.text, stated.place), stated.place);
        let mut add = |vrf, what| sources.push(FurtherSource { vrf, place, what });
        if let Some(rest) = line.after("ip vrf receive").or(line.after("vrf receive")) {
            add(Some(rest.text.trim()), FURTHER_SOURCE);
        } else if line.starts_with_any("aaa route download") {
            every_vrf(config).for_each(|vrf| add(Some(vrf), FURTHER_SOURCE));
        } else if stated.footprint == Footprint::Learning {
            // The readers of the protocols take these.
        } else if stated.what == Feature::Unknown && after(&stated.context, "router").is_some() {
            add(vrf_named_by(stated), "a line of a routing protocol");
        } else if line.starts_with_any("route-replicate") {
            add(defined_by(&stated.context).map(|(vrf, _)| vrf), FURTHER_SOURCE);
        } else if line.starts_with_any("reverse-route") {
            [None].into_iter().chain(protected_vrfs(config).map(Some)).for_each(|vrf| add(vrf, FURTHER_SOURCE));
        } else if line.starts_with_any("ip route, ip default-network")
            || line.starts_with_any("ip nat") && line.has_word("add-r[oute]") && !line.is_negated
        {
            add(vrf_named_by(stated), FURTHER_SOURCE);
        }
    }
    sources
}

fn every_vrf(config: &Config) -> impl Iterator<Item = &str> {
    config.interfaces.values().filter_map(|interface| interface.vrf.as_deref())
}

/// The VRFs into which IPsec may put the routes of its peers.
fn protected_vrfs(config: &Config) -> impl Iterator<Item = &str> {
    let lines = config.opaque_lines.iter().filter(|line| after(&line.context, "crypto").is_some());
    let named = lines.flat_map(|line| line.text.split_whitespace()).collect::<HashSet<_>>();
    let is_protected = move |own: &&Interface| {
        config.features.crypto_maps.contains_key(&own.name)
            || own.is_tunnel()
            || own.vrf.as_deref().is_some_and(|vrf| named.contains(vrf))
    };
    config.interfaces.values().filter(is_protected).filter_map(|interface| interface.vrf.as_deref())
}

impl Reader<'_> {
    /// Speeds and MTUs show in the computed routes, unless a protocol for IPv6 may go by them too.
    pub fn note_metrics(&mut self) {
        let config = self.config;
        let ports_under = |is_meant: &dyn Fn(&Interface) -> bool| {
            let names = config.live_interfaces().filter(|own| is_meant(own)).map(|interface| &interface.name);
            names.flat_map(|name| name.parent().into_iter().chain([name.clone()])).collect::<HashSet<_>>()
        };
        let learns_ipv6 = config.learning_line(Family::V6).is_some();
        let of_ipv6 = ports_under(&|own| learns_ipv6 && (own.vrf.is_some() || own.runs(Family::V6)));
        let of_table = ports_under(&|own| own.vrf.as_deref() == self.vrf);
        let counts = |own: &&Interface| {
            let name = &config.logical_port(own).name;
            (own.vrf.as_deref() == self.vrf || of_table.contains(name)) && !of_ipv6.contains(name)
        };
        let local = config.interfaces.values().filter(counts).flat_map(|own| &own.opaque_lines);
        let global = config.opaque_lines.iter().filter(|_| of_ipv6.is_empty());
        let metrics = local.chain(global).filter(|line| line.footprint == Footprint::Metric);
        self.statuses.extend(metrics.map(|line| (line.place, RoutingLine::Modelled)));
    }

    /// `others` are the lines of the table's protocols that are not modelled.
    pub fn note_other_sources(&mut self, others: &[Statement], further: &[FurtherSource]) {
        if let Some(line) = others.first() {
            self.table_gap(GapKind::Unread, line.place, topic(line.text).unwrap_or("a routing protocol"));
        }
        let vrf = self.vrf;
        for source in further.iter().filter(|source| source.vrf == vrf) {
            self.table_gap(GapKind::Unread, source.place, source.what);
        }
        for place in self.uncertain_nat_routes() {
            self.table_gap(GapKind::Unread, place, FURTHER_SOURCE);
        }
    }

    /// The lines with `add-route` whose routes come and go with entries, or lead to a host that no stated route covers.
    fn uncertain_nat_routes(&self) -> Vec<Place> {
        let nat = &self.config.features.nat;
        let stated = LazyCell::new(|| routes::stated(self.config, &TableId::ipv4(self.vrf), &[]));
        let is_resolved = |rule: &Static| match rule.mapped.addresses {
            Addresses::Subnet(local) => routes::find(&stated, local.into()).is_some(),
            _ => false,
        };
        let statics = nat
            .statics
            .iter()
            .filter(|(rule, _)| rule.adds_route && rule.scope.vrf.as_deref() == self.vrf && !is_resolved(rule));
        let pools = nat.dynamics.iter().filter(|(rule, _)| rule.adds_route && rule.scope.vrf.as_deref() == self.vrf);
        statics.map(|&(_, place)| place).chain(pools.map(|&(_, place)| place)).collect()
    }

    pub fn note_interfaces(&mut self, tunnels: &[TunnelEnd]) {
        for (index, interface) in self.own_interfaces() {
            if let Some(place) = tunnel::unread_nhrp(self.config, interface) {
                self.table_gap(GapKind::Unread, place, "a setting of NHRP");
            }
            if interface.name.is_tunnel() && !tunnels.iter().any(|end| end.interface == index) {
                self.table_gap(GapKind::OnFailure, interface.place, "whether a tunnel stays up");
            }
            for line in statements(&interface.opaque_lines) {
                if line.starts_with_any("ip add[ress]") {
                    self.table_gap(GapKind::Unread, line.place, "an address that the router is given");
                } else if line.starts_with_any("ppp ipcp route") && !line.is_negated {
                    self.table_gap(GapKind::Unread, line.place, "what a link negotiates");
                } else if line.starts_with_any(TRAFFIC_ENGINEERING) && !line.is_negated {
                    self.table_gap(GapKind::Unread, line.place, "MPLS traffic engineering");
                } else if line.starts_with_any("ip unn[umbered]") && interface.has_unstated_address && self.runs_igp() {
                    self.note_unnumbered(interface, line.place);
                }
            }
        }
    }

    /// A static route that tracks an interface follows its link, if that is all that the interface's state rests on.
    pub fn follow_tracked_interfaces(&self, statics: &mut Vec<routing::Static>) {
        statics.retain_mut(|route| {
            let Some(StaticTrack::Object { id, .. }) = route.track else { return true };
            let name = tracked_interface(&self.config.definitions, id);
            let Some(watched) = name.and_then(|name| self.config.interfaces.get(&name)) else { return true };
            let is_serial = watched.link.default_encapsulation.is_some();
            let index = self.interfaces.iter().position(|own| own.name == watched.name);
            if let Some(index) = index.filter(|_| watched.name.carrier().medium() != Medium::PointToPoint || is_serial)
            {
                route.track = Some(StaticTrack::Interface(index));
            }
            self.config.is_up(watched)
        });
    }

    fn note_unnumbered(&mut self, interface: &Interface, place: Place) {
        let lender = self.config.borrowed_address(interface).map(|(_, lender)| lender.name.medium());
        if lender.is_none() || !interface.name.carrier().is_port() || self.processes.contains(&Name::Rip) {
            self.table_gap(GapKind::Unread, place, "an unnumbered interface");
        } else if lender != Some(Medium::Loopback) {
            self.table_gap(GapKind::OnFailure, place, "whether an unnumbered interface keeps its address");
        }
    }

    fn runs_igp(&self) -> bool {
        self.processes.iter().any(|process| process.protocol() != Protocol::Bgp)
    }
}
