//! How a device gets the routes of its global IPv4 table, and which of its lines those routes account for.

use std::collections::HashSet;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use samefate_hsa::{Place, PortId};

use crate::config::{Config, ProtocolFilters, ProtocolSettings, RoutingLine, TrackedRoute, routing_gap};
use crate::device::Device;
use crate::device::fingerprints::KeyedLine;
use crate::interface::Interface;
use crate::interface_name::InterfaceName;
use crate::routes;
use crate::routing::{Bgp, Family, GapKind, RoutingSettings, SourceCheck, Static, TableId, Via};

impl Device {
    /// The static routes and the interfaces come from the neutral config, and the protocols from the translator.
    pub(crate) fn protocol_settings(&self, filters: &ProtocolFilters) -> ProtocolSettings {
        let config = &*self.config;
        let interfaces = config.routed_interfaces();
        let source_check = |(index, interface): (usize, &&Interface)| {
            let check = config.features.source_check(interface, Family::V4)?;
            let check =
                SourceCheck { interface: index, is_strict: check.is_strict, allows_default: check.allows_default };
            (interface.vrf.is_none() && interface.runs_ip()).then_some(check)
        };
        let speed =
            |(index, port): (usize, &Interface)| Some((PortId::listed(index), u64::from(port.routing_speed?) * 1000));
        let tracked = |object: &TrackedRoute| match object.prefix {
            IpNet::V4(prefix) => Some((prefix.trunc(), object.place.into())),
            IpNet::V6(_) => None,
        };
        let idle = config.interfaces.values().filter(|interface| !config.is_up(interface) && interface.vrf.is_none());
        let mut settings = RoutingSettings {
            idle: idle.flat_map(Interface::ipv4_addresses).collect(),
            fixed_speeds: config.ports().enumerate().filter_map(speed).collect(),
            source_checks: interfaces.iter().enumerate().filter_map(source_check).collect(),
            tracked: config.tracked_routes.iter().filter_map(tracked).collect(),
            ..RoutingSettings::default()
        };
        add_static_routes(&mut settings, config, &interfaces);
        let ProtocolSettings { mut settings, lines } = self.vendor_model.protocols(&self.config, settings);

        let mut gaps = std::mem::take(&mut settings.gaps);
        let what = "a control-plane policy that may drop ARP";
        gaps.extend(filters.arp_policy.map(|place| routing_gap(GapKind::Unread, vec![], place, what)));
        // Any protocol may pass on a gap in the route table.
        let running = settings.protocols().collect_vec();
        gaps.iter_mut().filter(|gap| gap.enters.is_empty()).for_each(|gap| gap.enters.clone_from(&running));
        settings.gaps = gaps.into_iter().unique().sorted_by_key(|gap| gap.source).collect();
        ProtocolSettings { settings, lines }
    }

    /// The lines whose whole effect shows in the computed routes.
    pub fn modelled_routing_lines(&self) -> &HashSet<Place> {
        self.modelled_routing.get_or_init(|| self.protocol_settings(&ProtocolFilters::default()).modelled_lines())
    }

    /// The lines of its routing protocols that change no converged route, such as those for logging.
    pub fn inert_routing_lines(&self) -> HashSet<Place> {
        self.inert_lines(self.comparison.routes_are_known)
    }

    fn inert_lines(&self, routes_are_known: bool) -> HashSet<Place> {
        let is_inert = |line| line == RoutingLine::Inert || routes_are_known && line == RoutingLine::InertInSnapshot;
        let lines = self.protocol_settings(&ProtocolFilters::default()).lines;
        lines.into_iter().filter(|&(_, line)| is_inert(line)).map(|(place, _)| place).collect()
    }

    /// Whether the line changes no route, or the computed routes show all that it does, on both sides.
    pub(crate) fn routes_account_for(&self, keyed: &KeyedLine) -> bool {
        let place = &keyed.line.place;
        let is_shown = self.comparison.routes_are_known
            && keyed.owner.is_none_or(|owner| owner.vrf.is_none())
            && self.modelled_routing.get().is_some_and(|lines| lines.contains(place));
        is_shown || self.inert_routing.get_or_init(|| self.inert_lines(false)).contains(place)
    }

    /// The passive OSPF interfaces that no other protocol can lead a route to.
    pub(crate) fn passive_lans(&self) -> Vec<InterfaceName> {
        if self.config.learning_line(Family::V4).is_none() {
            return vec![];
        }
        let routing = self.protocol_settings(&self.vendor_model.protocol_filters(&self.config)).settings;
        let is_unread = routing.gaps.iter().any(|gap| gap.kind == GapKind::Unread);
        if is_unread || routing.bgp.as_ref().is_some_and(Bgp::may_have_distant_next_hops) {
            return vec![];
        }
        let interfaces = self.config.routed_interfaces();
        let runs_rip = |index| routing.rip.iter().flat_map(|rip| &rip.interfaces).any(|own| own.interface == index);
        let neighbours = routing.bgp.iter().flat_map(|bgp| &bgp.neighbours).map(|far| far.address).collect_vec();
        let holds_neighbour = |subnet: Ipv4Net| neighbours.iter().any(|address| subnet.contains(address));
        let faces_bgp = |index: usize| interfaces[index].ipv4_addresses().any(holds_neighbour);
        let passive = routing.ospf.iter().flat_map(|ospf| &ospf.interfaces).filter(|settings| settings.is_passive);
        let lans = passive.map(|settings| settings.interface).filter(|&index| !runs_rip(index) && !faces_bgp(index));
        lans.map(|index| interfaces[index].name.clone()).collect()
    }
}

fn add_static_routes(settings: &mut RoutingSettings, config: &Config, interfaces: &[&Interface]) {
    let index_of = |name| interfaces.iter().position(|interface| interface.name == name && interface.vrf.is_none());
    for route in config.static_routes.iter().filter(|route| route.table == TableId::default()) {
        let mut add_gap = |kind, what| settings.gaps.push(routing_gap(kind, vec![], route.place, what));
        if route.track.is_some() {
            add_gap(GapKind::Unread, "the state of a tracked object");
        } else if route.is_permanent {
            add_gap(GapKind::OnFailure, "a permanent static route");
        }
        let (IpNet::V4(prefix), Some(via)) = (route.prefix, routes::via(config, route)) else { continue };
        let via = match via {
            Via::Recursive(address) => Via::Recursive(address),
            Via::Direct(hop) => match hop.interface().cloned().map(index_of) {
                None => Via::Direct(crate::routing::Hop::Discard),
                Some(Some(index)) => Via::Direct(hop.map(|_| index)),
                Some(None) => {
                    add_gap(GapKind::Unread, "an interface outside the global table");
                    continue;
                }
            },
        };
        let (distance, tag) = (route.distance, route.tag.unwrap_or(0));
        settings.statics.push(Static { prefix, via, distance, tag, source: route.place.into() });
    }
}
