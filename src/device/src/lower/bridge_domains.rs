//! A router's bridges. They hold no MAC table, so a frame that is not for the router goes to all other members.

use itertools::Itertools;
use samefate_hsa::{Action, Field, InterfaceId, Match, ProgramId, Role, Source, Test, vlan};

use super::lowering::Lowering;
use super::parts::{BROADCAST_MAC, any_value, has_tag, set_tag};
use super::switching::LINK_LOCAL;
use crate::config::{BridgeDomain, BridgeMember};
use crate::interface::Interface;

impl<'a> Lowering<'a> {
    /// The rules by which a port hands frames to bridges.
    pub(super) fn bridged_entries(&mut self, port: &'a Interface) -> Vec<(Match, ProgramId, Source)> {
        let config = &*self.device.config;
        let mut rules = Vec::new();
        for domain in &config.bridge_domains {
            for (_, member) in config.live_members(domain).into_iter().filter(|(own, _)| own.name == port.name) {
                let framing = member.tag.map_or(Test::masked(Field::VLAN, 0, vlan::PRESENT), has_tag);
                let child = (member.interface != port.name).then(|| self.on_ingress.get(&member.interface)).flatten();
                let mut actions = child.cloned().unwrap_or_default();
                actions.extend([Action::set(Field::VLAN, 0), self.bridge_from(domain, member)]);
                rules.push((Match::all([framing]), self.builder.program(actions), member.place.into()));
            }
        }
        rules
    }

    fn bridge_from(&mut self, domain: &'a BridgeDomain, from: &BridgeMember) -> Action {
        let config = &*self.device.config;
        let routed =
            domain.routed.as_ref().and_then(|name| config.interfaces.get(name)).filter(|own| config.is_up(own));
        let (flood, local) = (self.flood_bridge(domain, Some(from), None), self.builder.program([Action::Local]));
        let admitted = routed.map_or(vec![], |interface| self.admit(interface));
        let mut rules = Vec::new();
        if let Some(interface) = routed {
            let macs = self.accepted_macs(interface).into_iter().map(u128::from);
            let to_router = Match::default().and_any(any_value(Field::ETH_DST, macs));
            rules.push((to_router, self.builder.program(admitted.clone()), interface.place.into()));
        }
        let to_itself = LINK_LOCAL.map(|(mac, mask)| Match::all([Test::masked(Field::ETH_DST, mac, mask)]));
        rules.push((Match::default().and_any(to_itself), local, Source::implied("a frame for the bridge itself")));
        let (to_all, broadcast) = (Test::exact(Field::ETH_DST, BROADCAST_MAC), [&flood[..], &admitted].concat());
        rules.push((Match::all([to_all]), self.builder.program(broadcast), Source::implied("a broadcast is flooded")));
        let miss = (self.builder.program(flood), Source::implied("an unknown MAC is flooded"));
        let stage = self.first_match(&format!("bridge {}", domain.number), rules, miss);
        self.with_role(Role::Bridging, [stage.clone()]);
        stage
    }

    /// Sends an untagged frame to each member but the one that it came from. A routed packet comes from an `interface`.
    pub(super) fn flood_bridge(
        &mut self,
        domain: &'a BridgeDomain,
        from: Option<&BridgeMember>,
        interface: Option<InterfaceId>,
    ) -> Vec<Action> {
        let members = self.device.config.live_members(domain).into_iter();
        let others = members.filter(|(_, member)| from.is_none_or(|from| !std::ptr::eq(from, *member))).collect_vec();
        let mut actions = Vec::new();
        for (port, member) in others {
            actions
                .extend([Action::Cite(member.place.into()), member.tag.map_or(Action::set(Field::VLAN, 0), set_tag)]);
            actions.extend(self.transmit(port, interface, false));
        }
        actions
    }
}
