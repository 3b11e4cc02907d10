//! The broadcasts that an interface relays to servers, such as DHCP's.

use std::net::IpAddr;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_hsa::{Action, Field, Influence, Match, Opaque, ProgramId, Scope, Source, Test, eth_type, frag, proto};

use super::lowering::Lowering;
use super::parts::{BROADCAST_MAC, any_value, is_type};
use crate::config::Hop;
use crate::device::{Condition, opaque};
use crate::interface::{Direction, Interface, RelayTarget};
use crate::interface_name::Medium;
use crate::link::address_bits;
use crate::routes::find;
use crate::routing::{Family, TableId};

const DHCP_SERVER_PORT: u128 = 67;
const OWN_TTL: u128 = 255;

impl<'a> Lowering<'a> {
    /// The rule that hands such broadcasts to the device, which sends a copy to each server.
    pub(super) fn relay(&mut self, interface: &'a Interface) -> Option<(Match, ProgramId, Source)> {
        let unread =
            interface.opaque_lines.iter().find(|line| line.traits.relays_broadcasts && !line.traits.is_modelled);
        let place = interface.relays.first().map(|target| target.place).or(unread.map(|line| line.place))?;
        let tests = [
            is_type(eth_type::IPV4),
            Test::exact(Field::FRAG, frag::NO),
            Test::exact(Field::IP_DST, u32::MAX.into()),
            Test::exact(Field::PROTO, proto::UDP),
            Test::exact(Field::ETH_DST, BROADCAST_MAC),
        ];
        let mut actions = self.cited_filter(interface, Family::V4, Direction::In);
        actions.push(Action::Local);
        if !self.device.leaves_relay_to_controller {
            for target in interface.relays.iter().sorted_by_key(|target| (target.address, &target.vrf)) {
                actions.extend(self.relay_to(interface, target));
            }
        }
        let ports = self.device.config.conventions.relayed_ports.iter().map(|&port| port.into());
        Some((
            Match::all(tests).and_any(any_value(Field::DST_PORT, ports)),
            self.builder.program(actions),
            place.into(),
        ))
    }

    /// The copy is the router's own packet, so it meets no outbound list.
    fn relay_to(&mut self, interface: &'a Interface, target: &RelayTarget) -> Vec<Action> {
        let (device, server) = (self.device, IpAddr::from(target.address));
        let routes = self.routes(&TableId { vrf: target.vrf.clone(), family: Family::V4 });
        let route =
            std::iter::successors(Some(IpNet::from(server)), IpNet::supernet).find_map(|net| find(&routes, net));
        let exits = route.iter().flat_map(|route| route.hops.iter()).filter_map(|hop| {
            let exit = device.config.interfaces.get(hop.interface()?)?;
            let next_hop = if let Hop::Neighbour(_, address) = hop { *address } else { server };
            (device.config.is_up(exit) && exit.name.medium() != Medium::Loopback).then_some((exit, next_hop))
        });
        let source = Source::from(target.place);
        let paths = exits.map(|(exit, next_hop)| self.framing(exit, Family::V4, Some(next_hop), source)).collect_vec();
        if paths.is_empty() {
            // The route may be one that no file gives, so two routers must still agree on the server.
            let key = Condition::Relay(target.address, target.vrf.clone());
            let message =
                opaque(key, &format!("a broadcast is relayed to {server}, to which no route is known"), target.place);
            return vec![self.builder.opaque(Opaque { influence: Influence::Instructs, ..message })];
        }
        let own = interface.addresses().map(|(address, _)| Action::set(Field::IP_SRC, address_bits(address.addr())));
        let as_agent = own.take(1).chain([Action::set(Field::SRC_PORT, DHCP_SERVER_PORT)]).collect();
        let mut copy = vec![
            Action::Cite(source),
            Action::set(Field::IP_DST, address_bits(server)),
            Action::set(Field::TTL, OWN_TTL),
        ];
        copy.push(self.if_holds(Test::exact(Field::DST_PORT, DHCP_SERVER_PORT), as_agent, vec![]));
        copy.extend(self.any_of(paths));
        vec![Action::Scope(Scope::Clone, self.builder.program(copy))]
    }
}
