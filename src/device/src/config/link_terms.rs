//! What each port asks of the far end of its link.

use samefate_hsa::Source;

use super::Config;
use super::platform::Platform;
use crate::interface::{Interface, LinkSettings, PortFast, PppSettings};
use crate::interface_name::Medium;
use crate::link::{Encapsulation, LinkTerms, Ppp, Stated, Switching, TreePort, TrunkMode};

impl Config {
    /// What a port asks of the far end of its link.
    pub fn link_terms(&self, port: &Interface) -> LinkTerms {
        let encapsulation = port.serial_encapsulation();
        if port.name.medium() != Medium::Ethernet {
            let speaks_ppp = encapsulation.is_some_and(|stated| stated.value == Encapsulation::Ppp);
            let ppp = speaks_ppp.then(|| Box::new(port.link.ppp.terms(&self.platform)));
            let LinkSettings { crc_bits, keepalive_seconds, .. } = port.link;
            return LinkTerms { encapsulation, ppp, crc_bits, keepalive_seconds, ..LinkTerms::default() };
        }

        let logical = self.logical_port(port);
        let stop = logical.opaque_lines.iter().chain(&port.opaque_lines).find(|line| line.traits.stops_all_traffic);
        LinkTerms {
            stops_traffic: stop.map(|line| Stated::new(true, line.place)).unwrap_or_default(),
            never_negotiates: port.link.never_negotiates,
            tag_type: logical.link.tag_type.or(port.link.tag_type),
            unmet_min_links: logical.link.min_links.filter(|least| self.members(logical).len() < least.value),
            megabits: port.link.megabits,
            top_megabits: port.link.top_megabits,
            is_full_duplex: port.link.is_full_duplex,
            bundling: port.link.bundling,
            switching: self.switching(port),
            ..LinkTerms::default()
        }
    }

    /// A bundle's lines count for its members.
    fn switching(&self, port: &Interface) -> Option<Switching> {
        let logical = self.logical_port(port);
        let (switchport, port_vlans) = (self.switchport_of(logical)?, self.port_vlans(logical)?);
        let mode = switchport.mode(port.place);
        let is_trunk = mode.value == TrunkMode::Trunk || mode.value.is_dynamic() && port.link.has_negotiated_trunk;
        let has_filter = port.link.has_bpdu_filter || logical.link.has_bpdu_filter;
        let runs_spanning_tree = !port_vlans.vlans().without(self.platform.bridge.off).is_empty();
        let guard = if has_filter { None } else { self.bpdu_guard([logical, port], is_trunk) };
        let links = [&logical.link, &port.link];
        let by_default = self.platform.network_ports_by_default.map(|place| Stated::new(PortFast::Network, place));
        let portfast = links.iter().find_map(|link| link.portfast).or(by_default);
        let assurance =
            portfast.filter(|stated| stated.value == PortFast::Network && !self.platform.lacks_bridge_assurance);
        Some(Switching {
            has_root_guard: links.iter().map(|link| link.has_root_guard).find(|guard| guard.value).unwrap_or_default(),
            has_bridge_assurance: assurance.map(|stated| Stated::new(true, stated.source)).unwrap_or_default(),
            tree: Box::new(TreePort {
                bridge: self.platform.bridge.clone(),
                name: logical.name.to_string(),
                settings: logical.link.tree.clone(),
                vlans: port_vlans.vlans(),
                has_bpdu_filter: has_filter,
                megabits: port.routing_speed.or(port.link.nominal_megabits),
                captured: None,
            }),
            mode,
            negotiates: switchport.nonegotiate.is_none(),
            domain: self.platform.vtp_domain,
            is_trunk,
            uses_isl: switchport.uses_isl,
            untagged_vlan: switchport.untagged_vlan(is_trunk, port.place),
            sends_bpdus: runs_spanning_tree && !has_filter,
            has_bpdu_guard: guard.map(|source| Stated::new(true, source)).unwrap_or_default(),
        })
    }

    /// The line that arms the guard: the port's own, or the one that makes it an edge port under the global guard.
    fn bpdu_guard(&self, interfaces: [&Interface; 2], is_trunk: bool) -> Option<Source> {
        if let Some(own) = interfaces.iter().find_map(|interface| interface.link.has_bpdu_guard) {
            return own.value.then_some(own.source);
        }
        let by_default = self.platform.portfast_by_default.map(|place| Stated::new(PortFast::UnlessTrunk, place));
        let portfast = interfaces.iter().find_map(|interface| interface.link.portfast).or(by_default)?;
        let is_edge = portfast.value == PortFast::Always || portfast.value == PortFast::UnlessTrunk && !is_trunk;
        (is_edge && self.platform.guards_edge_ports).then_some(portfast.source)
    }
}

impl PppSettings {
    fn terms(&self, platform: &Platform) -> Ppp {
        Ppp {
            demands: self.demands.clone(),
            refuses: self.refuses.clone(),
            chap_name: self.chap_name.or(platform.hostname).unwrap_or_default(),
            chap_secret: self.chap_secret,
            pap_login: self.pap_login,
            users: platform.users.iter().map(|(&name, &secret)| (name, secret)).collect(),
            asks_server: platform.asks_server_for_ppp,
        }
    }
}
