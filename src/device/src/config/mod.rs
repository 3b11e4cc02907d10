//! The state that a config leaves a device in.

mod interface_states;
mod link_terms;
mod platform;
mod protocol_filters;
mod static_route;
mod tables;
mod vendor_model;

use std::collections::BTreeMap;

use indexmap::IndexMap;
pub use platform::{CommandNames, Conventions, Platform};
pub use protocol_filters::{EXIT_INTERFACE, ProtocolFilters};
use samefate_hsa::{Diagnostic, Field, Place};
pub use static_route::{StaticRoute, StaticRoutes, Target, TrackedRoute};
pub use tables::{ArpRow, BlockedPort, Candidate, GatewayRow, Hop, LinkRow, MacRow, Route, Tables};
pub use vendor_model::{ProtocolSettings, RoutingLine, VendorModel, routing_gap};

use crate::acl::{Acl, Objects, full_name};
use crate::features::Features;
use crate::guards::Guards;
use crate::interface::{Direction, Interface, Vlans};
use crate::interface_name::{InterfaceName, Medium};
use crate::opaque::{Definition, Footprint, OpaqueLine};
use crate::routing::Family;

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub interfaces: IndexMap<InterfaceName, Interface>,
    /// By full name, which tells the family too.
    pub acls: BTreeMap<String, Acl>,
    /// The lists that `show` output holds, each with whether the config states it too.
    pub listed_acls: BTreeMap<String, bool>,
    /// The object groups and time ranges among the definitions.
    pub objects: Objects,
    pub guards: Guards,
    pub static_routes: StaticRoutes,
    pub tracked_routes: Vec<TrackedRoute>,
    /// Route maps, object groups and the like, by name alone. They matter only to the lines that name them.
    pub definitions: BTreeMap<String, Definition>,
    pub features: Features,
    pub vlans: Vlans,
    pub static_arp: Vec<ArpRow>,
    pub routes_ipv6: bool,
    pub opaque_lines: Vec<OpaqueLine>,
    /// The line that switches IPv4 routing on.
    pub ip_routing: Option<Place>,
    /// Some static route is among the unmodelled lines.
    pub has_conditional_route: bool,
    /// Some line shows that the device has switch ports.
    pub can_switch: bool,
    /// Proxy ARP is off on every interface.
    pub refuses_proxy_arp: bool,
    pub platform: Platform,
    /// The MTU of a routed interface that states none.
    pub system_mtu: Option<u32>,
    pub conventions: Conventions,
    /// An AAA server may apply any list or policy map by its name.
    pub server_applies_names: bool,
    pub warnings: Vec<Diagnostic>,
    /// Each line that a change took out, with the line of the change that did it.
    pub undone: Vec<[Place; 2]>,
}

impl Config {
    pub fn is_up(&self, interface: &Interface) -> bool {
        interface.down.is_none()
    }

    pub fn live_interfaces(&self) -> impl Iterator<Item = &Interface> + Clone {
        self.interfaces.values().filter(|interface| self.is_up(interface))
    }

    pub fn ports(&self) -> impl Iterator<Item = &Interface> + Clone {
        self.interfaces.values().filter(|interface| interface.name.is_port())
    }

    /// The list that filters one direction of an interface. A missing or empty one filters nothing.
    pub fn filter<'a>(
        &'a self,
        interface: &'a Interface,
        family: Family,
        direction: Direction,
    ) -> Option<(&'a str, &'a Acl)> {
        let (name, _) = interface.access_group(family, direction)?;
        self.list(family, name)
    }

    /// A list that has entries, with its full name.
    pub fn list(&self, family: Family, name: &str) -> Option<(&str, &Acl)> {
        let (name, acl) = self.acls.get_key_value(&full_name(family, name))?;
        acl.entries().next().map(|_| (name.as_str(), acl))
    }

    /// A line through which the router gets routes that the config doesn't state.
    pub fn learning_line(&self, family: Family) -> Option<Place> {
        let lines =
            self.opaque_lines.iter().chain(self.live_interfaces().flat_map(|interface| &interface.opaque_lines));
        let serves = |line: &&OpaqueLine| line.traits.family.is_none_or(|only| only == family);
        lines.filter(|line| line.footprint == Footprint::Learning).filter(serves).map(|line| line.place).min()
    }

    /// Whether a list tests the DSCP, or a policy that we model may test or set it.
    pub fn heeds_dscp(&self) -> bool {
        let entries = self.acls.values().flat_map(Acl::entries);
        entries.flat_map(|(entry, _)| entry.network.iter().flatten()).any(|test| test.field() == Field::TOS)
            || !self.features.service_policies.is_empty()
            || !self.features.policies.is_empty()
    }

    /// The unmodelled lines that can have an effect, each with the interface that holds it.
    pub fn lines_in_force(&self) -> impl Iterator<Item = (Option<&Interface>, &OpaqueLine)> {
        let learns = self.learns_routes();
        let global = self.opaque_lines.iter().map(|line| (None, line));
        let local =
            self.live_interfaces().flat_map(|owner| owner.opaque_lines.iter().map(move |line| (Some(owner), line)));
        global.chain(local).filter(move |(_, line)| line.footprint != Footprint::Metric || learns)
    }

    pub fn learns_routes(&self) -> bool {
        Family::BOTH.into_iter().any(|family| self.learning_line(family).is_some())
    }

    /// The line that shows a switch which routes IPv4 only if told to, where nothing tells it to.
    pub fn routing_off(&self) -> Option<Place> {
        let is_on = self.ip_routing.is_some() || self.platform.has_routing_process;
        if is_on { None } else { self.platform.needs_routing_enabled }
    }

    /// The live interfaces that run IP, in the order by which a network numbers them.
    pub fn routed_interfaces(&self) -> Vec<&Interface> {
        let runs_ip = |interface: &Interface| Family::BOTH.into_iter().any(|family| interface.runs(family));
        self.live_interfaces()
            .filter(|interface| runs_ip(interface) && interface.name.medium() != Medium::Null)
            .collect()
    }
}
