//! What happens to a routed packet on its way out: the TTL, the outbound list, the frame and the port.

use std::collections::BTreeMap;
use std::net::IpAddr;

use samefate_hsa::{Action, Code, Field, Match, Role, Source};

use super::lowering::{CARRY_ON, Lowering};
use super::parts::{call, destination_rule, set_tag, unknown_neighbour};
use crate::config::{ArpRow, Hop};
use crate::device::{Condition, Device};
use crate::interface::{Interface, TunnelMode, TunnelSource};
use crate::interface_name::{InterfaceName, Medium};
use crate::link::address_bits;
use crate::routing::Family;

const NOT_IN_ARP_TABLE: &str = "the next hop is not in the ARP table";

impl<'a> Lowering<'a> {
    /// Sends the packet by any one of the hops. `route` is the line that chose them.
    pub(super) fn send_by(&mut self, hops: &[Hop], family: Family, route: Source) -> Vec<Action> {
        let paths: Vec<_> = hops.iter().map(|hop| self.hop(hop, family, route)).collect();
        self.any_of(paths)
    }

    /// Sends the packet by the first hop. The rest stand by.
    pub(super) fn fail_over(&mut self, hops: &[Hop], family: Family, route: Source) -> Vec<Action> {
        let option = |hop| {
            let actions = self.hop(hop, family, route);
            (Match::default(), self.builder.program(actions), Source::default())
        };
        let rules = hops.iter().map(option).collect();
        let stage = self.first_match("", rules, CARRY_ON);
        self.with_role(Role::Failover, vec![stage])
    }

    fn hop(&mut self, hop: &Hop, family: Family, route: Source) -> Vec<Action> {
        if let Some(actions) = self.cache.hop_actions.get(&(hop.clone(), family)) {
            return actions.clone();
        }
        let actions = match hop {
            Hop::Discard => vec![],
            Hop::Receive => vec![Action::Local],
            Hop::Attached(name) => self.egress(name, family, None, route),
            Hop::Neighbour(name, address) => self.egress(name, family, Some(*address), route),
        };
        self.cache.hop_actions.insert((hop.clone(), family), actions.clone());
        actions
    }

    fn egress(&mut self, name: &InterfaceName, family: Family, next_hop: Option<IpAddr>, route: Source) -> Vec<Action> {
        let Some(interface) = self.device.config.interfaces.get(name) else {
            let why = format!("the route leads to {name}, which the config doesn't have");
            let key = Condition::MissingExit(self.device.shared_name(name).clone(), next_hop);
            return vec![self.undecided(key, &why, route.place)];
        };
        if let Some(why) = interface.down {
            return vec![Action::Cite(why)];
        }
        if name.medium() == Medium::Loopback {
            return vec![Action::Cite(Source::from(interface.place).noting("a loopback leads nowhere"))];
        }
        let mut actions = vec![Action::DecTtl];
        actions.extend(self.on_egress.get(name).into_iter().flatten().cloned());
        actions.extend(self.on_departure(interface, family));
        actions.extend(self.framing(interface, family, next_hop, route));
        actions
    }

    /// Finds the next hop's MAC, and sends the frame.
    pub(super) fn framing(
        &mut self,
        interface: &'a Interface,
        family: Family,
        next_hop: Option<IpAddr>,
        route: Source,
    ) -> Vec<Action> {
        let name = &interface.name;
        // A multipoint tunnel finds its next hops by NHRP.
        let is_multipoint = interface.link.tunnel.mode == TunnelMode::Multipoint;
        if name.carrier().medium() == Medium::PointToPoint && !is_multipoint {
            return self.frame(interface, vec![Action::set(Field::ETH_DST, 0)], None);
        }
        let uses_arp = family == Family::V4 && !is_multipoint && next_hop != Some(unknown_neighbour(family));
        let waits = uses_arp && self.has_arp_table(interface);
        let symbolic = [
            Action::set(Field::ETH_DST, 0),
            Action::set(Field::NEXT_HOP_FAMILY, if family == Family::V4 { 4 } else { 6 }),
            next_hop.map_or(Action::copy(family.destination(), Field::NEXT_HOP), |address| {
                Action::set(Field::NEXT_HOP, address_bits(address))
            }),
        ];
        let mut unresolved = Vec::from_iter(waits.then_some(Action::Controller));
        // Two routers that both wait for ARP must still agree on the frame that each sends once it has an answer.
        if !waits || self.device.comparison.is_paired {
            unresolved.extend(self.frame(interface, symbolic.into(), None));
        }
        let known = if uses_arp { self.neighbours.get(name) } else { None };
        let resolved = |this: &mut Self, row: &ArpRow| {
            this.frame(interface, vec![Action::set(Field::ETH_DST, row.mac.into())], Some(row.mac))
        };
        match (next_hop, next_hop.and_then(|address| known?.get(&address).copied())) {
            (_, Some(row)) => [vec![Action::Cite(row.place.into())], resolved(self, row)].concat(),
            (Some(address), None) if waits => {
                let message =
                    format!("next hop {address} is not in the ARP table, so its traffic counts as waiting for ARP");
                let hint = format!("ping it, then capture {} again", self.device.config.conventions.commands.show_arp);
                self.builder.warn(Code::Missing.at(route.place, message).hint(hint));
                [vec![Action::Cite(Source::implied(NOT_IN_ARP_TABLE))], unresolved].concat()
            }
            (None, _) if waits || known.is_some() => {
                let rows: Vec<&ArpRow> = known.into_iter().flat_map(BTreeMap::values).copied().collect();
                let mut rules = Vec::with_capacity(rows.len());
                for row in rows {
                    let actions = resolved(self, row);
                    rules.push(destination_rule(row.address.into(), self.builder.program(actions), row.place.into()));
                }
                let miss = (self.builder.program(unresolved), Source::implied(NOT_IN_ARP_TABLE));
                let id = self.new_stage(&format!("ARP on {name}"), rules, miss);
                self.with_role(Role::NextHop, vec![call(id)])
            }
            _ => unresolved,
        }
    }

    /// A captured ARP table covers one VRF, so a table that lists none of a VRF's interfaces says nothing about it.
    fn has_arp_table(&mut self, interface: &'a Interface) -> bool {
        let (device, config) = (self.device, &self.device.config);
        *self.cache.vrfs_with_arp.entry(&interface.vrf).or_insert_with(|| {
            let Some(rows) = &device.tables.arp else { return false };
            let vrf_of =
                |row: &ArpRow| row.interface.as_ref().and_then(|name| config.interfaces.get(name)?.vrf.as_ref());
            rows.iter().any(|row| vrf_of(row) == interface.vrf.as_ref()) || rows.is_empty() && interface.vrf.is_none()
        })
    }

    /// Frames the packet and sends it. `addressing` sets the destination MAC, which is `mac` if that is known.
    fn frame(&mut self, interface: &'a Interface, addressing: Vec<Action>, mac: Option<u64>) -> Vec<Action> {
        let device = self.device;
        let mut actions = vec![Action::set(Field::ETH_SRC, device.mac(&interface.name).into())];
        actions.extend(addressing);
        let id = self.interface_ids.get(&interface.name).copied();
        match (interface.name.vlan(), interface.tag, device.config.parent_of(interface)) {
            (Some(vlan), ..) => actions.extend(self.route_into_vlan(vlan, mac, id)),
            _ if interface.has_bridge => {
                let domain = device.config.bridge_domain_of(interface);
                actions.extend(domain.into_iter().flat_map(|domain| self.flood_bridge(domain, None, id)));
            }
            (_, Some(tag), Some(carrier)) => {
                actions.push(Action::Cite(tag.place.into()));
                actions.extend((!tag.is_native).then(|| set_tag(tag.vlan)));
                actions.extend(self.transmit(carrier, id, false));
            }
            _ if id.is_some() => {
                actions.extend(tunnel_ends(device, interface));
                actions.extend(self.transmit(interface, id, false));
            }
            _ => {
                let why = format!("the packet leaves by {}, a kind of interface that isn't modelled", interface.name);
                let key = Condition::OpaqueExit(device.shared_name(&interface.name).clone());
                actions.push(self.undecided(key, &why, interface.place));
            }
        }
        actions
    }
}

/// A packet leaves a tunnel's port with the addresses of the outer header.
fn tunnel_ends(device: &Device, tunnel: &Interface) -> Vec<Action> {
    let source = tunnel.tunnel_source.as_ref().and_then(|source| match source {
        TunnelSource::Address(address) => Some(IpAddr::from(*address)),
        TunnelSource::Interface(name) => Some(device.config.interfaces.get(name)?.addresses().next()?.0.addr()),
    });
    let destination = tunnel.tunnel_destination.iter().flat_map(|&(address, place)| {
        [Action::Cite(place.into()), Action::set(Field::TUN_DST, address.to_bits().into())]
    });
    destination.chain(source.map(|address| Action::set(Field::TUN_SRC, address_bits(address)))).collect()
}
