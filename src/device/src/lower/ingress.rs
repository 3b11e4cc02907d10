//! Takes a frame from a port to a routed interface, and from there to its route table.

use itertools::Itertools;
use samefate_hsa::{Action, Field, Match, ProgramId, Role, Source, Test, eth_type, vlan};

use super::lowering::Lowering;
use super::parts::{BROADCAST_MAC, any_value, has_tag, is_type};
use crate::interface::{Interface, SharedAddress};
use crate::link::address_bits;
use crate::routing::Family;

impl<'a> Lowering<'a> {
    /// Hands a frame to the subinterface that its tag picks.
    pub(super) fn routed_port(&mut self, port: &'a Interface) -> Action {
        let config = &self.device.config;
        let at_port = Source::from(port.place);
        let (mut rules, mut untagged) = (self.bridged_entries(port), port);
        for child in self.children.get(&port.name).cloned().unwrap_or_default() {
            let Some(tag) = child.tag else { continue };
            let actions = child.down.map_or_else(|| self.admit(child), |why| vec![Action::Cite(why)]);
            rules.push((Match::all([has_tag(tag.vlan)]), self.builder.program(actions), tag.place.into()));
            untagged = if tag.is_native && config.is_up(child) { child } else { untagged };
        }
        let refusal =
            if rules.is_empty() { "a routed port takes no tagged frames" } else { "no subinterface has this tag" };
        let tagged = Match::all([Test::masked(Field::VLAN, vlan::PRESENT, vlan::PRESENT)]);
        rules.push((tagged, ProgramId::NOTHING, at_port.noting(refusal)));
        let miss = self.admit(untagged);
        let miss = self.builder.program(miss);
        self.first_match(&format!("port {}", port.name), rules, (miss, Source::default()))
    }

    /// The MACs that an interface routes for.
    pub(super) fn accepted_macs(&self, interface: &Interface) -> Vec<u64> {
        let forwards = |shared: &SharedAddress| self.device.gateway_duties(interface, shared).forwards;
        let shared = self.device.shared_addresses(interface).filter(forwards).filter_map(|shared| shared.mac);
        [self.device.mac(&interface.name)].into_iter().chain(shared).unique().collect()
    }

    /// Takes IP for the router's MACs, ARP for its addresses, and the broadcasts that it relays.
    pub(super) fn admit(&mut self, interface: &'a Interface) -> Vec<Action> {
        if let Some(actions) = self.cache.admissions.get(&interface.name) {
            return actions.clone();
        }
        let here = Source::from(interface.place);
        let macs = self.accepted_macs(interface).into_iter().map(u128::from).collect_vec();
        let to_router = |tests: Option<Test>| Match::all(tests).and_any(any_value(Field::ETH_DST, macs.clone()));
        let mut rules = Vec::new();
        for family in Family::BOTH.into_iter().filter(|&family| interface.runs(family)) {
            let mut actions = self.on_arrival(interface, family);
            actions.push(self.in_table_of(interface, family, Self::route_lookup));
            rules.push((to_router(Some(family.frame_type())), self.builder.program(actions), Source::default()));
        }
        rules.extend(self.relay(interface));
        let device = self.device;
        let answers = |shared: &SharedAddress| device.gateway_duties(interface, shared).answers;
        let shared = device.shared_addresses(interface).filter(answers).map(|shared| shared.address.into());
        let addresses = interface.addresses().map(|(address, _)| address.addr()).chain(shared).map(address_bits);
        let arp = Match::all([is_type(eth_type::ARP)])
            .and_any(any_value(Field::ETH_DST, macs.iter().copied().chain([BROADCAST_MAC])))
            .and_any(any_value(Field::ARP_TPA, addresses));
        rules.push((arp, self.builder.program([Action::Local]), here.noting("ARP for the router's own address")));
        let why = match Family::BOTH.map(|family| interface.runs(family)) {
            [false, false] => "the interface has no IP address",
            _ => "the interface does not route this type of frame",
        };
        rules.push((to_router(None), ProgramId::NOTHING, here.noting(why)));

        // Where any frame has a tag, all lose it, so that they meet the same routing.
        let mut actions = Vec::from_iter(self.has_tags.then(|| Action::set(Field::VLAN, 0)));
        if !interface.name.is_port() {
            actions.extend(self.on_ingress.get(&interface.name).into_iter().flatten().cloned());
        }
        let miss = (ProgramId::NOTHING, here.noting("the frame is not for the router's MAC"));
        let stage = self.first_match(&format!("interface {}", interface.name), rules, miss);
        let role = self.interface_ids.get(&interface.name).map_or(Role::Tags, |&id| Role::Admission(id));
        actions.extend(self.with_role(role, [stage]));
        self.cache.admissions.insert(&interface.name, actions.clone());
        actions
    }
}
