//! Works out what can be told only once every line of a config has been read.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use nom::combinator::opt;
use samefate_device::config::ArpRow;
use samefate_device::interface_name::Medium;
use samefate_hsa::Code;
use samefate_syntax::{Statement, Tree};

use super::{NO_ROUTING, vlans};
use crate::commands::Kind;
use crate::config::Config;
use crate::opaque::ANY_PACKET;
use crate::quote::quote;
use crate::secrets::name_digest;
use crate::words::{address, after, keyword, mac, starts_with_any, whole};
use crate::{acl, campus, catalogue, features, interface, opaque, static_route};

impl Config {
    pub fn complete(mut self, tree: Tree<Kind>) -> Config {
        mark_definitions(&mut self, &tree);
        self.tree = Arc::new(tree);
        for (name, place) in self.interfaces.values().filter_map(|port| port.bundle.clone()).collect_vec() {
            self.interfaces.entry(name.clone()).or_insert_with(|| interface::with_defaults(name, place));
        }
        catalogue::defaults::drop_stated(&mut self);
        self.objects = acl::read_objects(&self);
        let samefate_device::config::Config { guards, acls, .. } = &mut *self;
        acl::guards::finish(guards, acls);
        vlans::take_vlans(&mut self);
        self.platform.hostname.get_or_insert(name_digest("Router"));
        self.tracked_routes =
            self.globals("track").filter_map(|line| static_route::tracked_route(line.text(), line.place())).collect();
        self.take_routing_lines();
        self.take_routing_switch();
        campus::take_bridges(&mut self);
        self.settle_states();
        self.flag_overlapping_subnets();
        self.features = features::take_from(&mut self);
        campus::read(&mut self);
        self.hide_credentials();
        self
    }

    /// Takes `arp` and `ipv6 unicast-routing` out of the unmodelled lines.
    fn take_routing_lines(&mut self) {
        let samefate_device::config::Config { opaque_lines, static_arp, routes_ipv6, .. } = &mut **self;
        opaque_lines.retain(|stated| {
            let line = Statement::new(&stated.text, stated.place);
            let entry = whole(line.text, (keyword("arp"), address, opt((mac, keyword("a[rpa]")))));
            if let Some(is_on) = line.switch("ipv6 uni[cast-routing]") {
                *routes_ipv6 = is_on;
            } else if let Some((_, address, hardware)) = entry.filter(|entry| entry.2.is_some() || line.is_negated) {
                let (address, place) = (address.into(), line.place);
                static_arp.retain(|row| row.address != address);
                let row = |(mac, _)| ArpRow { address, mac, interface: None, is_permanent: true, place };
                static_arp.extend(line.stating(hardware).flatten().map(row));
            } else {
                return true;
            }
            false
        });
    }

    /// With `no ip routing` a device is a host. Where it bridges, or has routing protocols to lose, the line stays opaque.
    fn take_routing_switch(&mut self) {
        let Some(place) = self.opaque_lines.iter().find(|line| line.text == NO_ROUTING).map(|line| line.place) else {
            return;
        };
        if !self.platform.has_routing_process
            && !self.live_lines().any(|line| starts_with_any(&line.text, "bridge, bridge-group"))
        {
            self.opaque_lines.retain(|line| line.text != NO_ROUTING);
            self.platform.needs_routing_enabled = Some(place);
        }
    }

    /// IOS refuses an address whose subnet overlaps another interface's, so a running config has none.
    fn flag_overlapping_subnets(&mut self) {
        let routed = self
            .live_interfaces()
            .filter(|interface| !matches!(interface.name.medium(), Medium::PointToPoint | Medium::Loopback));
        let subnets = routed.flat_map(|own| {
            own.addresses().map(|(net, place)| (own.vrf.clone(), net.trunc(), place, own.name.clone()))
        });
        for ((vrf, outer, _, first), (other_vrf, inner, place, second)) in subnets.sorted().tuple_windows() {
            if first == second || vrf != other_vrf || !outer.contains(&inner) {
                continue;
            }
            let warning = Code::Conflict.at(place, format!("{inner} on {second} overlaps {outer} on {first}"));
            self.warnings.push(warning.hint("IOS refuses whichever address comes second"));
            if let Some(interface) = self.interfaces.get_mut(&second).filter(|_| inner == outer) {
                opaque::record(interface, place, &inner.to_string(), ANY_PACKET, "a subnet on two interfaces");
            }
        }
    }

    /// A new community string changes no fate, so such a line is compared as it is quoted.
    fn hide_credentials(&mut self) {
        let samefate_device::config::Config { opaque_lines, interfaces, .. } = &mut **self;
        let local = interfaces.values_mut().flat_map(|interface| &mut interface.opaque_lines);
        for line in opaque_lines.iter_mut().chain(local).filter(|line| after(&line.text, "snmp[-server]").is_some()) {
            line.traits.compared_as = Some(quote(&line.text));
        }
    }
}

/// Marks the definitions that depend on the clock, and the policy maps that a server may apply.
fn mark_definitions(config: &mut samefate_device::config::Config, tree: &Tree<Kind>) {
    let attachments =
        tree.commands().filter_map(|line| after(line.text(), "service-policy")?.split_whitespace().last());
    let attached: HashSet<&str> = if config.server_applies_names { attachments.collect() } else { HashSet::new() };
    for (name, definition) in &mut config.definitions {
        let has_line = |phrases| definition.lines.iter().any(|line| starts_with_any(line, phrases));
        definition.follows_clock = has_line("accept-lifetime, send-lifetime");
        definition.is_open_to_server =
            config.server_applies_names && has_line("policy-map") && !attached.contains(name.as_str());
    }
}
