//! A router as a member of a network: what its neighbours see, how it gets its routes, and what it does with them.

mod bgp;
mod common;
mod filter_lines;
mod filters;
mod habits;
mod line;
mod lists;
mod neighbours;
mod node;
mod ospf;
mod ospf_interface;
mod passive;
mod policies;
mod processes;
mod reader;
mod rip;
mod secrets;
mod situation;
mod tunnel;

use std::collections::HashSet;
use std::sync::Arc;

use samefate_hsa::{Diagnostic, Place};
use samefate_network::Member;

pub(crate) use filter_lines::ProtocolFilters;
pub(crate) use filters::EXIT_INTERFACE;
pub(crate) use node::routed_interfaces;
pub(crate) use secrets::password;
pub(crate) use situation::Computed;

use crate::router::Device;
use crate::tables::GatewayRow;

impl Device {
    /// Without `uses_host_tables`, its ARP and MAC tables are left out.
    pub fn member(&self, name: &str, uses_host_tables: bool) -> Result<Member, Diagnostic> {
        let mut router = Device { mac_salt: Some(name.into()), ..self.clone() };
        let node = node::node(&router, name);
        let (speaker, lines) = reader::read(&router);
        router.modelled_routing.get_or_init(|| lines);
        if !uses_host_tables {
            router.forget_hosts();
        }
        Ok(Member { habits: habits::habits(&router, &node), node, speaker, forwarder: Arc::new(router) })
    }

    /// The lines of its routing protocols that change no converged route, such as those for logging.
    pub(crate) fn inert_routing_lines(&self) -> HashSet<Place> {
        reader::inert_lines(self, self.comparison.routes_are_known)
    }

    /// Keeps its stand-in MACs apart from those of other routers, as [`member`](Self::member) does.
    pub fn join_network(&mut self, name: &str) {
        self.mac_salt = Some(name.into());
    }

    /// The ARP table may be all that says who is the gateway, so that much is kept.
    fn forget_hosts(&mut self) {
        let groups = self.config.live_interfaces().flat_map(|interface| {
            let owned: Vec<_> = self.shared_addresses(interface).map(|it| it.group).collect();
            interface.gateways.addresses().map(move |it| GatewayRow {
                interface: interface.name.clone(),
                address: it.group.into(),
                is_active: owned.contains(&it.group),
            })
        });
        self.tables.gateways = Some(Arc::new(groups.collect()));
        (self.tables.arp, self.tables.macs) = (None, None);
    }
}
