//! Whether the lists on its interfaces let the packets of routing protocols through.

use std::sync::Arc;

use samefate_hsa::Header;
use samefate_network::control::speaker::Filters;

use crate::acl::{Entry, Verdict};
use crate::config::{Config, Direction};
use crate::interface_name::InterfaceName;
use crate::routes::Family;

pub(super) struct InterfaceLists {
    pub config: Arc<Config>,
    pub interfaces: Vec<InterfaceName>,
}

impl InterfaceLists {
    /// A packet whose fate is not known passes.
    fn permits(&self, interface: usize, direction: Direction, packet: &Header) -> bool {
        let interface = self.interfaces.get(interface).and_then(|name| self.config.interfaces.get(name));
        let Some((_, acl)) = interface.and_then(|it| self.config.filter(it, Family::V4, direction)) else {
            return true;
        };
        let decides = |entry: &&Entry| {
            let mut conditions = entry.network.iter().chain(&entry.transport);
            let is_certain = entry.unread.is_none() && entry.references.is_empty();
            conditions.all(|spans| spans.iter().any(|test| test.accepts(packet.get(test.field()))))
                && (is_certain || entry.verdict != Some(Verdict::Deny))
        };
        acl.entries().map(|it| &it.0).find(decides).is_some_and(|entry| entry.verdict != Some(Verdict::Deny))
    }
}

impl Filters for InterfaceLists {
    fn lets_in(&self, interface: usize, packet: &Header) -> bool {
        self.permits(interface, Direction::In, packet)
    }

    fn lets_out(&self, interface: usize, packet: &Header) -> bool {
        self.permits(interface, Direction::Out, packet)
    }
}
