//! The state that a config leaves a device in.

mod addresses;
mod bridge_domains;
mod interface_states;
mod link_terms;
mod platform;
mod protocol_filters;
mod static_route;
mod tables;
mod vendor_model;

use std::collections::{BTreeMap, HashMap};

pub use bridge_domains::{BridgeDomain, BridgeMember};
use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
pub use platform::{CommandNames, Conventions, Platform};
pub use protocol_filters::{EXIT_INTERFACE, ProtocolFilters};
use samefate_hsa::{Diagnostic, Field, Place, PortId};
pub use static_route::{StaticRoute, StaticRoutes, Target, TrackedRoute};
pub(crate) use tables::rows_of;
pub use tables::{ArpRow, BlockedPort, Candidate, GatewayRow, Hop, LinkRow, MacRow, Route, Tables};
pub use vendor_model::{ProtocolSettings, RoutingLine, VendorModel, routing_gap};

use crate::acl::{Acl, Objects, Verdict, full_name};
use crate::features::Features;
use crate::guards::Guards;
use crate::interface::{Direction, Interface, VlanSet, Vlans};
use crate::interface_name::{InterfaceName, Medium};
use crate::opaque::{Definition, Footprint, OpaqueLine};
use crate::routing::Family;

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub interfaces: IndexMap<InterfaceName, Interface>,
    /// By full name, which tells the family too.
    pub acls: BTreeMap<String, Acl>,
    /// The lists that captured output holds, each with whether the config states it too.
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
    pub bridge_domains: Vec<BridgeDomain>,
    /// The VLANs in which DHCP snooping is on, and the line that switches it on.
    pub snooped_vlans: Option<(VlanSet, Place)>,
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

    pub(crate) fn ports_mut(&mut self) -> impl Iterator<Item = (PortId, &mut Interface)> {
        let ports = self.interfaces.values_mut().filter(|interface| interface.name.is_port());
        ports.enumerate().map(|(index, port)| (PortId::listed(index), port))
    }

    /// The subinterfaces of each port.
    pub(crate) fn subinterfaces(&self) -> HashMap<InterfaceName, Vec<&Interface>> {
        self.interfaces.values().filter_map(|child| Some((child.name.parent()?, child))).into_group_map()
    }

    pub(crate) fn parent_of(&self, subinterface: &Interface) -> Option<&Interface> {
        self.interfaces.get(&subinterface.name.parent()?)
    }

    /// The name of an interface's list and the line that applies it, unless the list is missing and so permits all.
    pub(crate) fn filter<'a>(&self, on: &'a Interface, family: Family, way: Direction) -> Option<(&'a str, Place)> {
        let (name, place) = on.access_group(family, way)?;
        let may_deny = self.features.conventions.missing_list == Verdict::Deny || self.list(family, name).is_some();
        may_deny.then_some((name, *place))
    }

    /// Each [filter](Self::filter) of each live interface.
    pub(crate) fn filters(&self) -> impl Iterator<Item = (&Interface, Family, Direction, (&str, Place))> {
        iproduct!(self.live_interfaces(), Family::BOTH, [Direction::In, Direction::Out])
            .filter_map(|(interface, family, way)| Some((interface, family, way, self.filter(interface, family, way)?)))
    }

    /// A list that has entries, with its full name.
    pub fn list(&self, family: Family, name: &str) -> Option<(&str, &Acl)> {
        let (name, acl) = self.acls.get_key_value(&full_name(family, name))?;
        acl.entries().next().map(|_| (name.as_str(), acl))
    }

    /// A line through which the router gets routes that the config doesn't state.
    pub fn learning_line(&self, family: Family) -> Option<Place> {
        let serves = |line: &&OpaqueLine| line.traits.family.is_none_or(|only| only == family);
        let learning = self.live_lines().filter(|line| line.footprint == Footprint::Learning);
        learning.filter(serves).map(|line| line.place).min()
    }

    /// The unmodelled lines that are global, or belong to a live interface.
    pub fn live_lines(&self) -> impl Iterator<Item = &OpaqueLine> {
        self.opaque_lines.iter().chain(self.live_interfaces().flat_map(|interface| &interface.opaque_lines))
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

    /// The first line that lets replies pass by the state of their sessions.
    pub(crate) fn stateful_line(&self) -> Option<Place> {
        let entries = self.acls.values().flat_map(Acl::entries);
        let evaluating = entries.filter(|(entry, _)| entry.evaluates().is_some()).map(|&(_, place)| place);
        let pairs = self.features.zones.pairs.values().map(|&(_, place)| place);
        evaluating.chain(pairs).chain(self.features.inspections.iter().map(|site| site.place)).min()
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
        let runs_ip = |interface: &&Interface| interface.runs(Family::V4) || interface.runs(Family::V6);
        self.live_interfaces().filter(runs_ip).filter(|interface| interface.name.medium() != Medium::Null).collect()
    }
}
