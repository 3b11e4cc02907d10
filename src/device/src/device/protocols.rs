//! How a device gets the routes of its IPv4 tables.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use samefate_hsa::{Place, PortId};

use crate::config::{Config, ProtocolFilters, ProtocolSettings, RoutingLine, TrackedRoute, routing_gap};
use crate::device::Device;
use crate::device::fingerprints::Fingerprints;
use crate::interface::Interface;
use crate::interface_name::InterfaceName;
use crate::routes;
use crate::routing::{
    Bgp, Family, GapKind, RoutingSettings, SettingsByTable, SourceCheck, Static, StaticTrack, TableId, Via,
};

impl Device {
    /// The static routes and the interfaces come from the neutral config, and the protocols from the translator.
    pub(crate) fn protocol_settings(&self, filters: &ProtocolFilters) -> BTreeMap<TableId, ProtocolSettings> {
        let mut tables = self.vendor_model.protocols(&self.config, stated_settings(&self.config));
        let fingerprints = LazyCell::new(|| Fingerprints::new(self));
        for (table, ProtocolSettings { settings, .. }) in &mut tables {
            let mut gaps = std::mem::take(&mut settings.gaps);
            for route in &mut settings.statics {
                if let (Some(StaticTrack::Object { id, meaning }), Some(place)) = (&mut route.track, route.source.place)
                {
                    *meaning = fingerprints.of_names(&id.to_string());
                    gaps.push(routing_gap(GapKind::Unread, vec![], place, "the state of a tracked object"));
                }
            }
            let what = "a control-plane policy that may drop ARP";
            let arp_policy = filters.arp_policy.filter(|_| table.vrf.is_none() || settings.learns_routes);
            gaps.extend(arp_policy.map(|place| routing_gap(GapKind::Unread, vec![], place, what)));
            // Any protocol may pass on a gap in the route table.
            let running = settings.protocols().collect_vec();
            gaps.iter_mut().filter(|gap| gap.enters.is_empty()).for_each(|gap| gap.enters.clone_from(&running));
            settings.gaps = gaps.into_iter().unique().sorted_by_key(|gap| gap.source).collect();
        }
        tables
    }

    pub fn has_bgp_neighbours(&self) -> bool {
        let tables = || self.protocol_settings(&ProtocolFilters::default()).into_values();
        self.config.learning_line(Family::V4).is_some()
            && tables().any(|table| table.settings.bgp.is_some_and(|bgp| !bgp.neighbours.is_empty()))
    }

    /// The lines that change no computed route, though a neighbour outside the snapshot may depend on them.
    pub fn lines_for_outsiders(&self) -> Vec<Place> {
        let lines = self.protocol_settings(&ProtocolFilters::default()).into_values().flat_map(|table| table.lines);
        lines.filter(|(_, status)| *status == RoutingLine::InertInSnapshot).map(|(place, _)| place).unique().collect()
    }

    /// The passive OSPF interfaces that no other protocol can lead a route to.
    pub(crate) fn passive_lans(&self) -> Vec<InterfaceName> {
        if self.config.learning_line(Family::V4).is_none() {
            return vec![];
        }
        let mut tables = self.protocol_settings(&self.vendor_model.protocol_filters(&self.config));
        let routing = tables.remove(&TableId::default()).unwrap_or_default().settings;
        let is_unread = routing.gaps.iter().any(|gap| gap.kind == GapKind::Unread);
        if is_unread || routing.bgp.as_ref().is_some_and(Bgp::may_have_distant_next_hops) {
            return vec![];
        }
        let interfaces = self.config.routed_interfaces();
        let runs_rip = |index| routing.rip.iter().flat_map(|rip| &rip.interfaces).any(|own| own.interface == index);
        let runs_eigrp = |index| {
            routing
                .eigrp
                .iter()
                .flat_map(|eigrp| &eigrp.interfaces)
                .any(|own| own.interface == index && !own.is_passive)
        };
        let neighbours = routing.bgp.iter().flat_map(|bgp| &bgp.neighbours).map(|far| far.address).collect_vec();
        let holds_neighbour = |subnet: Ipv4Net| neighbours.iter().any(|address| subnet.contains(address));
        let faces_bgp = |index: usize| interfaces[index].ipv4_addresses().any(holds_neighbour);
        let passive = routing.ospf.iter().flat_map(|ospf| &ospf.interfaces).filter(|settings| settings.is_passive);
        let lans = passive
            .map(|settings| settings.interface)
            .filter(|&index| !runs_rip(index) && !runs_eigrp(index) && !faces_bgp(index));
        lans.map(|index| interfaces[index].name.clone()).collect()
    }
}

/// The settings of each table, without its protocols.
fn stated_settings(config: &Config) -> SettingsByTable {
    let speed =
        |(index, port): (usize, &Interface)| Some((PortId::listed(index), u64::from(port.routing_speed?) * 1000));
    let tracked = |object: &TrackedRoute| match object.prefix {
        IpNet::V4(prefix) => Some((prefix.trunc(), object.place.into())),
        IpNet::V6(_) => None,
    };
    let global = RoutingSettings {
        fixed_speeds: config.ports().enumerate().filter_map(speed).collect(),
        tracked: config.tracked_routes.iter().filter_map(tracked).collect(),
        ..RoutingSettings::default()
    };
    let mut tables = SettingsByTable::from([(TableId::default(), global)]);
    for interface in config.interfaces.values() {
        let settings = tables.entry(interface.table(Family::V4)).or_default();
        if !config.is_up(interface) {
            settings.idle.extend(interface.ipv4_addresses());
        }
    }
    let interfaces = config.routed_interfaces();
    for (index, interface) in interfaces.iter().enumerate().filter(|(_, interface)| interface.runs_ip()) {
        let Some(check) = config.features.source_check(interface, Family::V4) else { continue };
        let check = SourceCheck { interface: index, is_strict: check.is_strict, allows_default: check.allows_default };
        tables.entry(interface.table(Family::V4)).or_default().source_checks.push(check);
    }
    add_static_routes(&mut tables, config, &interfaces);
    tables
}

fn add_static_routes(tables: &mut SettingsByTable, config: &Config, interfaces: &[&Interface]) {
    let index_of = |name| interfaces.iter().position(|interface| interface.name == name);
    for route in config.static_routes.iter().filter(|route| route.table.family == Family::V4) {
        let settings = tables.entry(route.table.clone()).or_default();
        let mut add_gap = |kind, what| settings.gaps.push(routing_gap(kind, vec![], route.place, what));
        if route.is_permanent {
            add_gap(GapKind::OnFailure, "a permanent static route");
        }
        let (IpNet::V4(prefix), Some(via)) = (route.prefix, routes::via(config, route)) else { continue };
        let via = match via {
            Via::Recursive(address) => Via::Recursive(address),
            Via::Direct(hop) => match hop.interface().cloned().map(index_of) {
                None => Via::Direct(crate::routing::Hop::Discard),
                Some(Some(index)) => Via::Direct(hop.map(|_| index)),
                Some(None) => {
                    add_gap(GapKind::Unread, "an interface that the config lacks");
                    continue;
                }
            },
        };
        let (distance, tag) = (route.distance, route.tag.unwrap_or(0));
        let track = route.track.map(|id| StaticTrack::Object { id, meaning: 0 });
        let is_via_global = route.is_via_global && route.table.vrf.is_some() && via.recursive().is_some();
        settings.statics.push(Static { prefix, via, is_via_global, distance, tag, track, source: route.place.into() });
    }
}
