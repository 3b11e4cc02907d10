//! What the readers of all protocols share. Each line gets a [`RoutingLine`], or is a gap.

use std::collections::HashMap;
use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_device::config::{RoutingLine, routing_gap};
use samefate_device::interface::{Direction, Interface};
use samefate_device::interface_name::{InterfaceName, Medium};
use samefate_device::routing::policy::{AsNotation, Policy};
use samefate_device::routing::{Gap, GapKind, Protocol};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::processes::{Name, Process};
use crate::config::Config;
use crate::opaque::statements;
use crate::words::spells;

/// Words that tell what a line which isn't modelled is about.
const TOPICS: &[(&str, &str)] = &[("isis", "IS-IS"), ("ospfv3", "OSPFv3"), ("continue", "`continue` in a route map")];

/// Where a policy is applied. IOS passes over the terms of a route map that have no meaning there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    /// A distribute list or a filter list of a process.
    Filter(Protocol),
    Redistribution(Protocol),
    /// BGP's `network` and `aggregate-address`.
    Origination,
    /// A map of the paths in BGP's table that are leaked or suppressed.
    Table,
    /// The map is looked at by itself, so every term counts.
    Alone,
    Session {
        direction: Direction,
        is_external: bool,
    },
}

pub(super) struct Reader<'a> {
    pub config: &'a Config,
    /// The routed interfaces, in the order of the node's list.
    pub interfaces: Vec<&'a Interface>,
    /// The VRF whose table is read, or `None` for the global table.
    pub vrf: Option<&'a str>,
    /// The processes of the table.
    pub processes: Vec<Name>,
    pub route_maps: HashMap<(&'a str, Use), Arc<Policy>>,
    pub redistributes_ibgp: bool,
    pub as_notation: AsNotation,
    pub gaps: Vec<Gap>,
    pub statuses: HashMap<Place, RoutingLine>,
}

pub(super) fn topic(text: &str) -> Option<&'static str> {
    let is_named = |name| text.split_whitespace().take(3).any(|word| spells(word, name));
    TOPICS.iter().find(|(name, _)| is_named(name)).map(|&(_, topic)| topic)
}

impl<'a> Reader<'a> {
    /// Notes a gap in one protocol. `what` completes the sentence "routes depend on".
    pub fn gap(&mut self, protocol: Protocol, place: Place, what: &str) {
        self.gaps.push(routing_gap(GapKind::Unread, vec![protocol], place, what));
    }

    /// A gap in the route table itself, which any protocol may pass on.
    pub fn table_gap(&mut self, kind: GapKind, place: Place, what: &str) {
        self.gaps.push(routing_gap(kind, vec![], place, what));
    }

    pub fn unread(&mut self, protocol: Protocol, line: Statement) {
        self.statuses.insert(line.place, RoutingLine::Opaque);
        let general = format!("a setting of {protocol}");
        self.gap(protocol, line.place, topic(line.text).unwrap_or(&general));
    }

    /// Notes what a line does. Without a status, it could not be read.
    pub fn note(&mut self, protocol: Protocol, line: Statement, status: Option<RoutingLine>) {
        match status {
            Some(status) => _ = self.statuses.insert(line.place, status),
            None => self.unread(protocol, line),
        }
    }

    /// Gives each line to `run`, which returns `None` for one that it can't read.
    pub fn run(
        &mut self,
        protocol: Protocol,
        process: &Process<'a>,
        mut run: impl FnMut(Statement<'a>) -> Option<RoutingLine>,
    ) {
        self.statuses.extend(process.headers.iter().map(|&place| (place, RoutingLine::Modelled)));
        for &(line, is_in_family) in &process.lines {
            let serves_other_tables = !is_in_family && process.has_other_families;
            match run(line) {
                Some(RoutingLine::Modelled | RoutingLine::InertInSnapshot) if serves_other_tables => {}
                status => self.note(protocol, line, status),
            }
        }
    }

    /// Gives `run` each line of an interface that starts with one of the phrases. Returns those that it can't read.
    pub fn run_interface(
        &mut self,
        interface: &'a Interface,
        phrases: &'static str,
        mut run: impl FnMut(Statement<'a>) -> Option<RoutingLine>,
    ) -> Vec<Statement<'a>> {
        let mut unread = Vec::new();
        for line in statements(&interface.opaque_lines).filter(|line| line.starts_with_any(phrases)) {
            match run(line) {
                Some(status) => _ = self.statuses.insert(line.place, status),
                None => unread.push(line),
            }
        }
        unread
    }

    /// The interfaces of the table that run IPv4, each with its index.
    pub fn own_interfaces(&self) -> Vec<(usize, &'a Interface)> {
        let all = self.interfaces.iter().copied().enumerate();
        all.filter(|(_, own)| own.vrf.as_deref() == self.vrf && own.runs_ip()).collect()
    }

    /// The address that the protocols' packets on an interface come from.
    pub fn primary_address(&self, interface: &Interface) -> Option<Ipv4Net> {
        interface.ipv4_addresses().next().or_else(|| Some(self.config.borrowed_address(interface)?.0))
    }

    pub fn index_of(&self, name: &InterfaceName) -> Option<usize> {
        self.interfaces.iter().position(|own| own.name == *name && own.vrf.as_deref() == self.vrf)
    }

    /// The highest address of a loopback, or else of any interface.
    pub fn default_router_id(&self) -> u32 {
        let rank = |own: &Interface| Some((own.name.medium() == Medium::Loopback, own.ipv4_addresses().next()?.addr()));
        let highest = self.own_interfaces().into_iter().filter_map(|(_, own)| rank(own)).max();
        highest.map_or(0, |(_, address)| address.to_bits())
    }
}
