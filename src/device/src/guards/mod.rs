//! The management services of a device, and which sources may reach each.

mod access;
mod services;
mod snmp;
mod vty;

pub use access::{Access, Guard};
pub use services::Services;
pub use snmp::{Community, Snmp};
pub use vty::{Transport, Vtys};

#[derive(Clone, Debug, Default)]
pub struct Guards {
    pub vtys: Vtys,
    pub snmp: Snmp,
    pub services: Services,
}

impl Guards {
    /// Adds a line that isn't modelled, but that bears only on who can reach one service.
    pub fn add_setting(&mut self, service: &'static str, line: String, place: samefate_hsa::Place) {
        self.services.by_name.entry(service).or_default().settings.push((line, place));
    }

    /// Whether the tool that saved the config hid a line that may name a list.
    pub fn hides_a_list(&self) -> bool {
        self.snmp.communities.values().any(Community::is_hidden)
    }

    /// The guards that either side needs, in one order on both sides.
    pub fn pair([old, new]: [&Guards; 2], has_vrfs: bool) -> [Vec<Guard>; 2] {
        let vtys = Vtys::pair([&old.vtys, &new.vtys], has_vrfs);
        let services = Services::pair([&old.services, &new.services]);
        let all = vtys.into_iter().chain(services).chain(Snmp::pair([&old.snmp, &new.snmp]));
        <(Vec<_>, Vec<_>)>::from_iter(all.map(|[old, new]| (old, new))).into()
    }

    /// The way in that a port's name stands for, whether or not a list guards it.
    pub fn named(&self, port: &str) -> Option<Guard> {
        self.snmp.named(port).or_else(|| self.vtys.named(port)).or_else(|| self.services.named(port))
    }

    pub fn named_lists(&self) -> impl Iterator<Item = &str> {
        let vtys = self.vtys.0.values().map(|vty| &vty.access);
        let communities = self.snmp.communities.values().map(|community| &community.access);
        let services = self.services.ntp.iter().chain([&self.services.http]);
        vtys.chain(communities).chain(services).flat_map(access::list_names).flatten()
    }
}
