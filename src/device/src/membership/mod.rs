//! A device as a member of a network: what its neighbours see, how it gets its routes, and what it does with them.

mod fib_dependencies;
mod filters;
mod groups;
mod node;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use filters::LoweredFilters;
use ipnet::IpNet;
use itertools::Itertools;
use samefate_hsa::{Diagnostic, Pipeline, PortId};

use crate::config::{GatewayRow, Hop, ProtocolSettings, Route};
use crate::device::{Device, RoutingLines, named_routes};
use crate::member::{DeviceState, Forwarder, Member, RouteList};
use crate::routes::find;
use crate::routing::{Gap, GapKind, RoutingSettings, TableId};
use crate::{routes, routing};

impl Device {
    /// Without `uses_host_tables`, its ARP and MAC tables are left out.
    pub fn member(&self, name: &str, uses_host_tables: bool) -> Result<Member, Diagnostic> {
        let mut device = Device { mac_salt: Some(name.into()), ..self.clone() };
        let node = node::node(&device, name);
        let protocol_filters = self.vendor_model.protocol_filters(&self.config);
        let mut protocols = device.protocol_settings(&protocol_filters);
        for (table, &place) in &self.tables.outdated {
            let Some(ProtocolSettings { settings, .. }) = protocols.get_mut(table) else { continue };
            let why = "the change moves routes of this captured table, which the configs don't give".into();
            settings.gaps.push(Gap {
                kind: GapKind::Unread,
                why,
                source: place.into(),
                enters: settings.protocols().collect(),
            });
        }
        device.routing_lines.get_or_init(|| RoutingLines::new(&protocols));
        let filters = LoweredFilters::new(&device, protocol_filters).map(|filters| Arc::new(filters) as _);
        let filtered = |(table, ProtocolSettings { settings, .. })| {
            (table, RoutingSettings { filters: filters.clone(), ..settings })
        };
        let routing = protocols.into_iter().map(filtered).collect();
        if !uses_host_tables {
            device.forget_hosts();
        }
        Ok(Member { dependencies: fib_dependencies::of(&device, &node), node, routing, forwarder: Arc::new(device) })
    }

    /// Keeps its stand-in MACs apart from those of other routers, as [`member`](Self::member) does.
    pub fn join_network(&mut self, name: &str) {
        self.mac_salt = Some(name.into());
    }

    /// The ARP table may be all that says who is the gateway, so that much is kept.
    fn forget_hosts(&mut self) {
        let groups = self.config.live_interfaces().flat_map(|interface| {
            let owned: Vec<_> = self.shared_addresses(interface).map(|shared| shared.group).collect();
            interface.gateways.addresses().map(move |gateway| GatewayRow {
                interface: interface.name.clone(),
                address: gateway.group.into(),
                is_active: owned.contains(&gateway.group),
            })
        });
        self.tables.gateways = Some(Arc::new(groups.collect()));
        (self.tables.arp, self.tables.macs) = (None, None);
    }
}

impl Forwarder for Device {
    fn lower(&self, state: &DeviceState) -> Result<Arc<Pipeline>, Diagnostic> {
        Device::lower(&self.in_situation(state)).map(Arc::new)
    }

    fn with_trunks(&self, ports: &[PortId]) -> Option<Member> {
        self.with_negotiated(ports).member(self.mac_salt.as_deref()?, true).ok()
    }

    fn table_of(&self, state: &DeviceState, interface: usize) -> RouteList {
        self.routes_of(state, interface)
    }

    fn has_captured(&self, table: &TableId, routes: &[routing::Route<usize>]) -> bool {
        let Some(captured) = self.tables.routes.get(table) else { return false };
        let computed =
            named_routes(routes, &self.config.routed_interfaces()).sorted_by_key(|route| route.prefix).collect_vec();
        // Kinds of output differ in which of these they list.
        let given: HashSet<IpNet> = routes::connected(&self.config, table).iter().map(|route| route.prefix).collect();
        let is_adjacency = |route: &Route| routes::is_host(route) && find(&computed, route.prefix).is_none();
        let counts = |route: &&Route| {
            !given.contains(&route.prefix) && !route.hops.contains(&Hop::Receive) && !is_adjacency(route)
        };
        let essence = |routes: &[Route]| -> BTreeMap<IpNet, Arc<[Hop]>> {
            routes.iter().filter(counts).map(|route| (route.prefix, route.hops.clone())).collect()
        };
        essence(captured) == essence(&computed)
    }
}
