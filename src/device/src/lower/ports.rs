//! The ports, the routed interfaces on them, and how a frame enters or leaves a bundle.

use itertools::Itertools;
use samefate_hsa::{Action, InterfaceId, Match, Output, PortId, ProgramId, Test};

use super::lowering::Lowering;
use super::parts::{INGRESS_BUNDLE, port_numbers};
use super::switch::Member;
use crate::acl::full_name;
use crate::config::BridgeDomain;
use crate::device::{Condition, Device};
use crate::interface::{Direction, Interface};
use crate::interface_name::Medium;
use crate::link::Socket;
use crate::routing::Family;

/// The sockets of each of these routed interfaces, and those of each VLAN.
pub fn sockets<'a>(device: &'a Device, routed: &[&'a Interface]) -> (Vec<Vec<Socket>>, Vec<Vec<Socket>>) {
    let mut lowering = Lowering::new(device);
    lowering.ports =
        device.config.ports().enumerate().map(|(index, port)| (&port.name, PortId::listed(index))).collect();
    let of_vlan = |vlan| {
        let on_member = |&(name, is_tagged): &Member<'a>| {
            let ports = device.config.members(lowering.switch.ports[name].interface).into_iter();
            ports.map(|port| (lowering.ports[&port.name], is_tagged.then_some(vlan))).collect_vec()
        };
        lowering.switch.members(vlan).iter().flat_map(on_member).collect_vec()
    };
    let bridges = device.config.bridge_domains.iter().map(|domain| lowering.bridge_sockets(domain));
    let vlans = lowering.switch.vlans().into_iter().map(of_vlan).chain(bridges).filter(|sockets| !sockets.is_empty());
    (routed.iter().map(|interface| lowering.attachments(interface).unwrap_or_default()).collect(), vlans.collect())
}

impl<'a> Lowering<'a> {
    pub(super) fn declare_ports(&mut self) {
        let (device, config) = (self.device, &self.device.config);
        for ((port, info), number) in config.ports().zip(device.ports()).zip(port_numbers()) {
            self.ports.insert(&port.name, self.builder.port(info, number));
        }
        // A native subinterface comes before its port, whose untagged frames it takes.
        let is_native = |interface: &Interface| interface.tag.is_some_and(|tag| tag.is_native);
        for interface in config.interfaces.values().sorted_by_key(|interface| !is_native(interface)) {
            let Some(attachments) = self.attachments(interface) else { continue };
            let id = self.builder.interface(samefate_hsa::Interface {
                name: interface.name.to_string(),
                mac: device.mac(&interface.name),
                mac_is_symbol: device.known_mac(&interface.name).is_none(),
                attachments,
                shared: device.shared_macs(interface),
                addresses: interface.all_addresses().map(|(address, _)| address).collect(),
            });
            self.interface_ids.insert(&interface.name, id);
        }
    }

    fn bridge_sockets(&self, domain: &'a BridgeDomain) -> Vec<Socket> {
        let config = &self.device.config;
        let sockets = config.live_members(domain).into_iter().flat_map(|(logical, member)| {
            config.members(logical).into_iter().map(|port| (self.ports[&port.name], member.tag))
        });
        sockets.collect()
    }

    /// The ports and tags that reach a routed interface. Returns `None` for any other, or for a kind that isn't modelled.
    fn attachments(&self, interface: &'a Interface) -> Option<Vec<(PortId, Option<u16>)>> {
        let config = &self.device.config;
        let on = |logical: &'a Interface, tag| {
            let members = if logical.name.is_port() { vec![logical] } else { config.members(logical) };
            members.into_iter().map(move |port| (self.ports[&port.name], tag))
        };
        if let Some(vlan) = interface.name.vlan() {
            let members = self.switch.members(vlan).iter();
            let on_member =
                |&(name, is_tagged): &Member<'a>| on(self.switch.ports[name].interface, is_tagged.then_some(vlan));
            return Some(members.flat_map(on_member).collect());
        }
        if let Some(domain) = config.bridge_domain_of(interface) {
            return Some(self.bridge_sockets(domain));
        }
        if config
            .bridge_domains
            .iter()
            .flat_map(|domain| &domain.members)
            .any(|member| member.interface == interface.name)
        {
            return None;
        }
        if let Some(tag) = interface.tag {
            let port = config.parent_of(interface)?;
            let tags = if tag.is_native { vec![None, Some(tag.vlan)] } else { vec![Some(tag.vlan)] };
            return Some(tags.into_iter().flat_map(|tag| on(port, tag)).collect());
        }
        let is_logical =
            interface.name.is_port() && interface.bundle.is_none() || interface.name.medium() == Medium::Bundle;
        (is_logical && config.port_vlans(interface).is_none()).then(|| on(interface, None).collect())
    }

    pub(super) fn fill_entries(&mut self) {
        let config = &self.device.config;
        for port in config.ports() {
            let logical = config.logical_port(port);
            let mut actions = self.on_ingress.get(&port.name).cloned().unwrap_or_default();
            actions.extend(self.member_lists(port, Direction::In));
            actions.extend(self.mark_on_arrival(port));
            if let Some(why) = port.down {
                actions = vec![Action::Cite(why)];
            } else if self.switch.ports.contains_key(&logical.name) {
                actions.extend(self.bundle_number(logical).map(|number| Action::set(INGRESS_BUNDLE, number)));
                actions.extend(self.switch_port(logical));
            } else {
                actions.push(self.routed_port(logical));
            }
            let entry = self.builder.program(actions);
            self.builder.set_entry(self.ports[&port.name], entry);
        }
        self.set_aside_idle_lists();
    }

    /// Platforms differ on whether a list on a bundle's member counts, so what it denies has no known fate.
    fn member_lists(&mut self, port: &'a Interface, direction: Direction) -> Vec<Action> {
        let (device, config) = (self.device, &self.device.config);
        let bundle = config.logical_port(port);
        let mut actions = Vec::new();
        for family in Family::BOTH {
            let [own, bundled] = [port, bundle].map(|owner| self.device.config.filter(owner, family, direction));
            let Some((list, place)) = own.filter(|&(list, _)| bundled.is_none_or(|(other, _)| other != list)) else {
                continue;
            };
            let name = full_name(family, list);
            let key = Condition::BundleMemberFilter(device.shared_name(&port.name).clone(), family, direction);
            let why = format!("access list {name} is on a member of {}, where it may or may not apply", bundle.name);
            let doubt = self.undecided(key, &why, place);
            let deny = self.builder.program([doubt]);
            let list = self.acl_program(family, list, direction, [ProgramId::NOTHING, deny]);
            actions.push(self.builder.branch(Match::all([family.frame_type()]), list, ProgramId::NOTHING));
        }
        actions
    }

    /// No packet meets a list on a loopback, or on a port that only carries subinterfaces. Some platforms apply it.
    fn set_aside_idle_lists(&mut self) {
        let (device, config) = (self.device, &self.device.config);
        if !device.comparison.is_paired {
            return;
        }
        for (interface, family, direction, (list, place)) in config.filters() {
            let only_carries = self.children.contains_key(&interface.name) && !interface.runs(family);
            if interface.name.medium() == Medium::Loopback || only_carries {
                let (name, meaning) = (full_name(family, list), self.fingerprints.of_filter(family, list));
                let key =
                    Condition::IdleFilter(device.shared_name(&interface.name).clone(), family, direction, meaning);
                let why = format!("access list {name} is on {}, where it may or may not apply", interface.name);
                self.set_aside(key, &why, place);
            }
        }
    }

    fn bundle_number(&self, logical: &Interface) -> Option<u128> {
        let index = self.device.config.interfaces.get_index_of(&logical.name)?;
        (logical.name.medium() == Medium::Bundle).then_some(index as u128 + 1)
    }

    /// Sends one copy by a port, or by any member of a bundle. With `unless_ingress`, none goes back the way it came.
    pub(super) fn transmit(
        &mut self,
        logical: &'a Interface,
        interface: Option<InterfaceId>,
        unless_ingress: bool,
    ) -> Vec<Action> {
        let config = &self.device.config;
        let output = |port: &'a Interface| {
            let mut actions = self.member_lists(port, Direction::Out);
            actions.push(Action::Output(Output { port: self.ports[&port.name], unless_ingress, interface }));
            actions
        };
        let outputs = config.members(logical).into_iter().map(output).collect();
        let actions = self.any_of(outputs);
        let (true, Some(number)) = (unless_ingress, self.bundle_number(logical)) else { return actions };
        let send = self.builder.program(actions);
        let came_from_it = Match::all([Test::exact(INGRESS_BUNDLE, number)]);
        let unless_back = || self.builder.branch(came_from_it, ProgramId::NOTHING, send);
        vec![self.cache.bundle_exits.entry(number).or_insert_with(unless_back).clone()]
    }
}
