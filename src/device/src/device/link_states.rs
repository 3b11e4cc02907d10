//! Which of a router's links are up, and how: as captured, as negotiated, and as they would be once they come back.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use itertools::{Itertools, iproduct};
use samefate_hsa::{Code, PortId};

use super::Device;
use crate::config::{Route, rows_of};
use crate::device::fingerprints::Fingerprints;
use crate::interface::{Direction, Interface, VlanSet};
use crate::interface_name::InterfaceName;
use crate::member::{DeviceState, RouteList};
use crate::routes;
use crate::routes::find;
use crate::routing::{Family, TableId};

impl Device {
    /// Takes down the interfaces that had no link at capture time.
    pub(crate) fn apply_link_states(&mut self) {
        let Some(rows) = self.tables.links.clone() else { return };
        let config = Arc::make_mut(&mut self.config);
        let mut unplugged = Vec::new();
        // What rests on ports follows from them, also after a change to the config.
        for row in rows.iter().filter(|row| row.has_no_link && row.interface.is_port()) {
            if let Some(port) = config.interfaces.get_mut(&row.interface).filter(|port| port.shutdown.is_none()) {
                port.no_link = Some(row.place);
                unplugged.push(row);
            }
        }
        if let Some(first) = unplugged.first() {
            let port = &first.interface;
            let message = match unplugged.len() {
                1 => format!("{port} has no link, so no packet uses it until it comes back"),
                count => {
                    format!("{count} ports have no link, such as {port}, so no packet uses them until they come back")
                }
            };
            config.warnings.push(Code::LikelyMistake.at(first.place, message));
        }
        config.settle_states();
    }

    /// Takes down each tunnel whose destination has no route but through the tunnel itself. Where routes are learnt,
    /// only a network can tell.
    pub(crate) fn settle_tunnels(&mut self) {
        // Each round takes a tunnel down, on whose routes another may have rested.
        loop {
            let mut computed = HashMap::new();
            let unrouted = self.config.live_interfaces().filter(|tunnel| self.is_unrouted(tunnel, &mut computed));
            let unrouted = unrouted.map(|tunnel| tunnel.name.clone()).collect_vec();
            if unrouted.is_empty() {
                return;
            }
            let config = Arc::make_mut(&mut self.config);
            for tunnel in config.interfaces.values_mut().filter(|interface| unrouted.contains(&interface.name)) {
                tunnel.link.tunnel.is_unrouted = true;
            }
            config.settle_states();
        }
    }

    fn is_unrouted(&self, tunnel: &Interface, computed: &mut HashMap<TableId, Vec<Route>>) -> bool {
        let config = &self.config;
        let Some((destination, _)) = tunnel.tunnel_destination.filter(|_| tunnel.is_tunnel()) else { return false };
        let has_unseen_routes = || config.has_conditional_route || config.learning_line(Family::V4).is_some();
        if !tunnel.link.tunnel.needs_destination() || has_unseen_routes() {
            return false;
        }
        let leads_out = |table: &[Route]| {
            let mut prefixes = std::iter::successors(Some(IpNet::from(IpAddr::from(destination))), IpNet::supernet);
            let best = prefixes.find_map(|prefix| find(table, prefix));
            best.is_some_and(|route| route.hops.iter().any(|hop| hop.interface() != Some(&tunnel.name)))
        };
        let id = TableId { vrf: tunnel.link.tunnel.vrf.clone(), family: Family::V4 };
        // A config may be an excerpt, so a captured route counts too.
        let is_captured =
            self.computed_for(&id).is_none() && self.tables.routes.get(&id).is_some_and(|table| leads_out(table));
        !is_captured && !leads_out(computed.entry(id).or_insert_with_key(|id| routes::stated(config, id, &[])))
    }

    pub(crate) fn with_negotiated(&self, trunks: &[PortId]) -> Device {
        let mut device = self.clone();
        let is_trunk = |index| trunks.contains(&PortId::listed(index));
        if self.config.ports().enumerate().any(|(index, port)| port.link.has_negotiated_trunk != is_trunk(index)) {
            let config = Arc::make_mut(&mut device.config);
            config.ports_mut().for_each(|(id, port)| port.link.has_negotiated_trunk = trunks.contains(&id));
            config.settle_states();
            // A trunk may bring a VLAN's interface up, with its routing lines.
            device.routing_lines = Arc::default();
        }
        device
    }

    /// Whether the network holds a port's settings against those of the far end.
    pub(crate) fn is_checked(&self, port: &InterfaceName) -> bool {
        let index = || self.config.ports().position(|own| own.name == *port);
        let checked = self.cabling.iter().flat_map(|cabling| &cabling.checked).collect_vec();
        !checked.is_empty() && index().is_some_and(|index| checked.contains(&&PortId::listed(index)))
    }

    /// The table as captured, or as the config gives it with every tracked object up.
    pub(crate) fn routes(&self, table: &TableId) -> Arc<Vec<Route>> {
        self.tables.routes.get(table).cloned().unwrap_or_else(|| Arc::new(routes::stated(&self.config, table, &[])))
    }

    /// The routes of the tables that one of the node's interfaces uses.
    pub(crate) fn routes_of(&self, situation: &DeviceState, interface: usize) -> RouteList {
        let interfaces = self.config.routed_interfaces();
        let Some(own) = interfaces.get(interface) else { return vec![] };
        let indices: HashMap<&InterfaceName, usize> =
            interfaces.iter().map(|interface| &interface.name).zip(0..).collect();
        let device = self.in_situation(situation);
        let mut found = Vec::new();
        for id in Family::BOTH.map(|family| own.table(family)) {
            for route in device.routes(&id).iter() {
                let hops =
                    route.hops.iter().map(|hop| hop.map(|name| indices.get(name).copied().unwrap_or(usize::MAX)));
                found.push((route.prefix, hops.collect()));
            }
        }
        found
    }

    /// Whether a port that had no link at capture time, a port that spanning tree blocks, or a group for which the router
    /// stands by could hide how `other` differs.
    pub fn may_hide_changes_to(&self, other: &Device) -> bool {
        let blocked = self.blocked_ports().into_iter().map(|(port, vlans, _)| (port, vlans));
        let blocked = blocked.into_grouping_map().reduce(|all, _, vlans| all.with(vlans));
        let open = self.config.switch_ports().fold(VlanSet::default(), |all, (port, port_vlans)| {
            all.with(port_vlans.vlans().without(blocked.get(&port.name).copied().unwrap_or_default()))
        });
        let is_cut_off = |vlan: u16| !open.contains(vlan) && blocked.values().any(|vlans| vlans.contains(vlan));
        let mut routed = self.config.live_interfaces().filter(|interface| interface.runs_ip());
        self.unplugged().next().is_some()
            || blocked.keys().any(|name| self.switching_of(name) != other.switching_of(name))
            || routed.any(|interface| interface.name.vlan().is_some_and(is_cut_off))
            || self.stands_by_for_change_to(other)
    }

    /// The VLANs of a switch port, and digests of its lists.
    fn switching_of(&self, name: &InterfaceName) -> Option<impl PartialEq> {
        let port = self.config.interfaces.get(name).filter(|port| self.config.is_up(port))?;
        let port_vlans = self.config.port_vlans(port)?;
        let lists = iproduct!(Family::BOTH, [Direction::In, Direction::Out]).map(|(family, way)| {
            self.config.filter(port, family, way).map(|(list, _)| Fingerprints::new(self).of_filter(family, list))
        });
        let members = self.config.members(port).into_iter().map(|member| member.name.clone());
        Some((port_vlans.tagged, port_vlans.untagged, lists.collect_vec(), members.collect_vec()))
    }

    /// The ports that are down only because they had no link at capture time.
    fn unplugged(&self) -> impl Iterator<Item = &InterfaceName> {
        let rows = rows_of(&self.tables.links);
        let is_cause =
            |name, place| self.config.interfaces.get(name).is_some_and(|port: &Interface| port.no_link == Some(place));
        rows.filter(move |row| is_cause(&row.interface, row.place)).map(|row| &row.interface)
    }

    /// The router once every port that had no link has one, spanning tree blocks none, and it has won every election.
    pub fn with_ports_restored(&self) -> Device {
        let mut device = self.clone();
        (device.tables.links, device.tables.blocked) = (None, None);
        device.take_every_role();
        let config = Arc::make_mut(&mut device.config);
        for name in self.unplugged() {
            config.interfaces.get_mut(name).into_iter().for_each(|port| port.no_link = None);
        }
        config.interfaces.values_mut().for_each(|interface| interface.link.tunnel.is_unrouted = false);
        config.settle_states();
        device.settle_tunnels();
        // A table that was captured or computed without those ports lacks their connected and static routes.
        for (id, table) in &self.tables.routes {
            let [old, new] = [self, &device].map(|side| routes::stated(&side.config, id, &[]));
            let is_new = |route: &Route| find(&old, route.prefix).is_none_or(|known| known.hops != route.hops);
            let merged = new.into_iter().filter(is_new).merge_by(table.iter().cloned(), |a, b| a.prefix <= b.prefix);
            device.tables.routes.insert(id.clone(), Arc::new(merged.dedup_by(|a, b| a.prefix == b.prefix).collect()));
        }
        device
    }
}
