//! Which of a device's lines its computed routes account for, and which of its VRFs learn routes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use samefate_hsa::Place;

use crate::config::{ProtocolFilters, ProtocolSettings, RoutingLine};
use crate::device::Device;
use crate::device::fingerprints::KeyedLine;
use crate::opaque::Footprint;
use crate::routes;
use crate::routing::{Family, TableId};

#[derive(Clone, Default)]
pub(crate) struct RoutingLines {
    /// Each line that was read, with the tables that it serves.
    lines: HashMap<Place, (RoutingLine, Vec<TableId>)>,
    pub tables: BTreeMap<TableId, TableTraits>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct TableTraits {
    learns_routes: bool,
    may_leak: bool,
    is_undefined: bool,
    pub rests_on_others: bool,
}

impl RoutingLines {
    pub fn new(tables: &BTreeMap<TableId, ProtocolSettings>) -> RoutingLines {
        let mut all = RoutingLines::default();
        for (table, ProtocolSettings { settings, lines, is_undefined }) in tables {
            for (&place, &status) in lines {
                let (held, served) = all.lines.entry(place).or_insert((status, vec![]));
                *held = status.max(*held);
                served.push(table.clone());
            }
            let traits = TableTraits {
                learns_routes: settings.learns_routes,
                may_leak: table.vrf.is_some() && settings.bgp.is_some(),
                is_undefined: *is_undefined,
                rests_on_others: settings.rests_on_others(),
            };
            all.tables.insert(table.clone(), traits);
        }
        all
    }

    /// Takes these lines as modelled too, for a caller that minds the gaps itself.
    pub fn vouch_for(&mut self, places: impl Iterator<Item = Place>) {
        self.lines.extend(places.map(|place| (place, (RoutingLine::Modelled, vec![TableId::default()]))));
    }

    fn traits(&self, table: &TableId) -> TableTraits {
        self.tables.get(table).copied().unwrap_or_default()
    }
}

impl Device {
    pub(crate) fn routing_lines(&self) -> &RoutingLines {
        self.routing_lines.get_or_init(|| RoutingLines::new(&self.protocol_settings(&ProtocolFilters::default())))
    }

    /// Whether BGP runs in a VRF, and so may leak routes between tables. Only the control plane can work those out.
    pub fn has_leaks(&self) -> bool {
        self.has_vrfs() && self.routing_lines().tables.values().any(|traits| traits.may_leak)
    }

    /// The lines whose whole effect shows in the computed routes.
    pub fn modelled_routing_lines(&self) -> HashSet<Place> {
        let lines = self.routing_lines().lines.iter();
        lines.filter(|(_, (status, _))| *status != RoutingLine::Opaque).map(|(&place, _)| place).collect()
    }

    /// The lines of its routing protocols that change no converged route, such as those for logging.
    pub fn inert_routing_lines(&self) -> HashSet<Place> {
        let is_inert = |(status, tables): &(RoutingLine, Vec<TableId>)| {
            *status == RoutingLine::Inert || *status == RoutingLine::InertInSnapshot && self.are_known(tables)
        };
        self.routing_lines().lines.iter().filter(|(_, line)| is_inert(line)).map(|(&place, _)| place).collect()
    }

    /// Whether the line changes no route, or the computed routes show all that it does, on both sides.
    pub(crate) fn routes_account_for(&self, keyed: &KeyedLine) -> bool {
        match self.routing_lines().lines.get(&keyed.line.place) {
            _ if self.comparison.checked_tunnel_lines.contains(&keyed.line.place) => true,
            Some((RoutingLine::Inert, _)) => true,
            Some((RoutingLine::Opaque, _)) | None => false,
            Some((_, tables)) => self.are_known(tables),
        }
    }

    fn are_known(&self, tables: &[TableId]) -> bool {
        tables.iter().all(|table| self.comparison.known_tables.contains(table))
    }

    /// The tables in which both sides' routes show all that a change to routing does.
    pub(crate) fn known_tables(sides: [&Device; 2]) -> BTreeSet<TableId> {
        let is_whole = |side: &Device, table: &TableId| {
            let is_stated = || table.vrf.is_some() && !side.routing_lines().traits(table).learns_routes;
            !side.routing_lines().traits(table).is_undefined
                && side.computed_for(table).map_or_else(is_stated, |computed| computed.is_whole)
        };
        let tables = sides.iter().flat_map(|side| side.routing_lines().tables.keys());
        tables.filter(|table| sides.iter().all(|side| is_whole(side, table))).cloned().collect()
    }

    /// Whether the addresses and static routes of a table may be announced, or compete with routes that we can't see.
    /// `unaccounted` are the lines of routing protocols that the routes don't account for.
    pub(crate) fn may_hide_routes(&self, table: &TableId, unaccounted: &[Place]) -> bool {
        // A line that no IPv4 table shows, such as that of a session for IPv6, may rest on the global table.
        let is_foreign = |place| self.routing_lines().lines.get(place).is_none_or(|line| line.0 == RoutingLine::Opaque);
        if self.config.has_conditional_route || self.comparison.table_has_learnt_routes {
            true
        } else if self.comparison.known_tables.contains(table) {
            table.vrf.is_none() && unaccounted.iter().any(is_foreign)
        } else {
            !unaccounted.is_empty() || self.computed_for(table).is_some_and(|computed| !computed.is_whole)
        }
    }

    pub(crate) fn unaccounted_learning_lines(&self, lines: &[KeyedLine]) -> Vec<Place> {
        let learning = lines.iter().filter(|keyed| keyed.line.footprint == Footprint::Learning);
        learning.filter(|keyed| !self.routes_account_for(keyed)).map(|keyed| keyed.line.place).collect()
    }

    /// A line through which a table gets routes that the config doesn't state.
    pub(crate) fn learning_line(&self, table: &TableId) -> Option<Place> {
        let line = self.config.learning_line(table.family)?;
        let may_learn = table.vrf.is_none()
            || table.family == Family::V6
            || self.routing_lines().traits(table).learns_routes
            || self.has_distant_global_next_hop(table);
        may_learn.then_some(line)
    }

    /// Whether a static route of a VRF has a next hop in the global table that only a learnt route may lead to.
    pub(crate) fn has_distant_global_next_hop(&self, table: &TableId) -> bool {
        let global = TableId { vrf: None, ..*table };
        let is_attached =
            |address| routes::own_addresses(&self.config, &global).any(|(_, own, _)| own.contains(&address));
        let leaked = self.config.static_routes.iter().filter(|route| route.table == *table && route.is_via_global);
        let mut next_hops =
            leaked.filter(|route| route.target.interface.is_none()).filter_map(|route| route.target.next_hop);
        next_hops.any(|address| !is_attached(address))
    }
}
