//! The ports, the routed interfaces on them, and how a frame enters or leaves a bundle.

use itertools::{Itertools, iproduct};
use samefate_hsa::{Action, Field, InterfaceId, Match, Output, PortId, ProgramId, Test};

use super::opaque_lines::opaque;
use super::switching::Member;
use super::{Lowering, call, port_numbers};
use crate::device::{Condition, Device};
use crate::interface::{Direction, Interface, VLAN_IDS};
use crate::interface_name::Medium;
use crate::link::Socket;
use crate::routing::Family;

/// Holds the number of the bundle that the frame arrived on.
const INGRESS_BUNDLE: Field = Field::register(0);

/// The sockets of each of these routed interfaces, and those of each VLAN.
pub fn sockets<'a>(device: &'a Device, routed: &[&'a Interface]) -> (Vec<Vec<Socket>>, Vec<Vec<Socket>>) {
    let mut lowering = Lowering::new(device);
    lowering.ports = device.config.ports().enumerate().map(|(index, it)| (&it.name, PortId::listed(index))).collect();
    let of_vlan = |vlan| {
        let on_member = |&(name, is_tagged): &Member<'a>| {
            let ports = device.config.members(lowering.switch.ports[name].interface).into_iter();
            ports.map(|port| (lowering.ports[&port.name], is_tagged.then_some(vlan))).collect_vec()
        };
        lowering.switch.members(vlan).iter().flat_map(on_member).collect_vec()
    };
    let vlans = VLAN_IDS.take_while(|_| !lowering.switch.ports.is_empty()).map(of_vlan).filter(|it| !it.is_empty());
    (routed.iter().map(|it| lowering.attachments(it).unwrap_or_default()).collect(), vlans.collect())
}

impl<'a> Lowering<'a> {
    pub(super) fn declare_ports(&mut self) {
        let (device, config) = (self.device, &self.device.config);
        for ((port, info), number) in config.ports().zip(device.ports()).zip(port_numbers()) {
            self.ports.insert(&port.name, self.builder.port(info, number));
        }
        // A native subinterface comes before its port, whose untagged frames it takes.
        for interface in config.interfaces.values().sorted_by_key(|it| !it.tag.is_some_and(|tag| tag.is_native)) {
            let Some(attachments) = self.attachments(interface) else { continue };
            let mac = device.mac(&interface.name);
            let id = self.builder.interface(samefate_hsa::Interface {
                name: interface.name.to_string(),
                mac,
                mac_is_symbol: device.known_mac(&interface.name).is_none(),
                attachments,
                shared: device
                    .shared_addresses(interface)
                    .map(|it| (it.address.into(), it.mac.unwrap_or(mac)))
                    .collect(),
                addresses: Family::BOTH.into_iter().flat_map(|it| interface.addresses_of(it)).map(|it| it.0).collect(),
            });
            self.interface_ids.insert(&interface.name, id);
        }
    }

    /// The ports and tags that reach a routed interface. `None` if it is none, or of a kind that we don't model.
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
        if let Some(tag) = interface.tag {
            let port = config.interfaces.get(&interface.name.parent()?)?;
            return Some(on(port, None).filter(|_| tag.is_native).chain(on(port, Some(tag.vlan))).collect());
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
            let [own, bundled] = [port, bundle].map(|it| config.filter(it, family, direction));
            let Some((name, acl)) = own.filter(|(name, _)| bundled.is_none_or(|(other, _)| other != *name)) else {
                continue;
            };
            let key = Condition::BundleMemberFilter(device.shared_name(&port.name).clone(), family, direction);
            let why = format!("access list {name} is on a member of {}, where it may or may not apply", bundle.name);
            let place = port.access_group(family, direction).map(|(_, place)| *place);
            let doubt = self.builder.opaque(opaque(key, why, place));
            let deny = self.builder.program([doubt]);
            let list = call(self.acl_stage(name, acl, direction, ProgramId::NOTHING, deny));
            let list = self.builder.program([list]);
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
        for (interface, family, direction) in
            iproduct!(config.live_interfaces(), Family::BOTH, [Direction::In, Direction::Out])
        {
            let Some((name, acl)) = config.filter(interface, family, direction) else { continue };
            let only_carries = self.children.contains_key(&interface.name) && !interface.runs(family);
            if interface.name.medium() == Medium::Loopback || only_carries {
                let key = Condition::IdleFilter(
                    device.shared_name(&interface.name).clone(),
                    family,
                    direction,
                    self.fingerprints.of_acl(acl),
                );
                let why = format!("access list {name} is on {}, where it may or may not apply", interface.name);
                let place = interface.access_group(family, direction).map(|(_, place)| *place);
                self.builder.setting(opaque(key, why, place));
            }
        }
    }

    fn bundle_number(&self, logical: &Interface) -> Option<u128> {
        let index = self.device.config.interfaces.get_index_of(&logical.name)?;
        (logical.name.medium() == Medium::Bundle).then_some(index as u128 + 1)
    }

    /// Sends one copy by a port, or by any member of a bundle.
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
        let Some(number) = self.bundle_number(logical).filter(|_| unless_ingress) else { return actions };
        let send = self.builder.program(actions);
        let came_from_it = Match::all([Test::exact(INGRESS_BUNDLE, number)]);
        let action = self
            .bundle_exits
            .entry(number)
            .or_insert_with(|| self.builder.branch(came_from_it, ProgramId::NOTHING, send));
        vec![action.clone()]
    }
}
