//! Lowers a router to stages: admission, inbound list, one shared routing stage, then each next hop.

mod acl;
mod forwarding;
mod unmodelled;

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use samefate_hsa::{
    Action, Builder, Call, Diagnostic, Field, InterfaceId, Match, Pipeline, Place, PortId, PortInfo, ProgramId, Rule,
    Source, StageId, Test, eth_type, vlan,
};

use crate::config::{Direction, Interface};
use crate::interface_name::InterfaceName;
use crate::keys::Keys;
use crate::router::Router;

const BROADCAST_MAC: u128 = 0xffff_ffff_ffff;

struct Lowering<'a> {
    router: &'a Router,
    keys: Keys<'a>,
    builder: Builder,
    ports: HashMap<&'a InterfaceName, (PortId, InterfaceId)>,
    /// By the list's name, its direction, and what a permit runs.
    acl_stages: HashMap<(&'a str, Direction, ProgramId), StageId>,
    /// The opaque actions that a packet meets as it leaves by an interface.
    on_egress: HashMap<&'a InterfaceName, Vec<Action>>,
    faults_reported: HashSet<Place>,
}

pub fn device(router: &Router) -> Result<Pipeline, Diagnostic> {
    let mut lowering = Lowering::new(router);
    lowering.declare_ports();
    let routing = lowering.builder.stage("routing");
    let mut on_ingress = lowering.place_unmodelled(routing);
    lowering.fill_routing(routing);
    for port in router.config.ports() {
        let mut actions = on_ingress.remove(&port.name).unwrap_or_default();
        actions.push(match port.shutdown {
            Some(place) => Action::Cite(Source::from(place).noting("the port is shut down")),
            None => call(lowering.admission(port, routing)),
        });
        let entry = lowering.builder.program(actions);
        if let Some(&(id, _)) = lowering.ports.get(&port.name) {
            lowering.builder.set_entry(id, entry);
        }
    }
    lowering.warn_of_missing_lists();
    lowering.builder.finish()
}

pub fn lists(router: &Router, lists: &[(String, String)]) -> Result<Pipeline, Diagnostic> {
    let mut lowering = Lowering::new(router);
    let names =
        lists.iter().map(|(port, list)| (port.as_str(), router.config.acls.get(list))).chain([("permit", None)]);
    let mut ports = Vec::new();
    for (number, (name, acl)) in port_numbers().zip(names) {
        let source = acl.map(|acl| acl.place.into()).unwrap_or_default();
        ports.push(lowering.builder.port(PortInfo { name: name.into(), source, ..PortInfo::default() }, number));
    }
    let permit = lowering.builder.program(ports.last().map(|&port| Action::output(port)));
    for (&port, (_, list)) in ports.iter().zip(lists) {
        let list = router.config.acls.get_key_value(list).filter(|(_, acl)| acl.entries().next().is_some());
        let filtered = match list {
            Some((name, acl)) => {
                let stage = lowering.acl_stage(name, acl, Direction::In, permit, ProgramId::NOTHING);
                lowering.builder.program([call(stage)])
            }
            None => permit,
        };
        let branch = lowering.builder.branch(Match::all([is_type(eth_type::IPV4)]), filtered, ProgramId::NOTHING);
        let entry = lowering.builder.program([branch]);
        lowering.builder.set_entry(port, entry);
    }
    lowering.set_aside_all_but_lists();
    lowering.builder.finish()
}

/// Never runs out: the builder refuses too many ports before the numbers repeat.
fn port_numbers() -> impl Iterator<Item = u16> {
    (1..=u16::MAX).cycle()
}

fn call(stage: StageId) -> Action {
    Action::Call(stage, Call::Inline)
}

fn is_type(kind: u128) -> Test {
    Test::exact(Field::ETH_TYPE, kind)
}

fn address_bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl<'a> Lowering<'a> {
    fn new(router: &'a Router) -> Lowering<'a> {
        let mut builder = Builder::default();
        router.config.warnings.iter().for_each(|warning| builder.warn(warning.clone()));
        if let Some(place) = router.config.acls.values().filter_map(|acl| acl.short_form).min() {
            let message = "an extended list has entries with a source only: they are read as `ip SOURCE any`";
            builder.warn(Diagnostic::new(place, message).hint("IOS itself refuses this form"));
        }
        let (ports, acl_stages, on_egress, faults_reported) = Default::default();
        Lowering { router, keys: Keys::new(router), builder, ports, acl_stages, on_egress, faults_reported }
    }

    fn declare_ports(&mut self) {
        let router = self.router;
        for ((port, info), number) in router.config.ports().zip(router.ports()).zip(port_numbers()) {
            let id = self.builder.port(info, number);
            let interface = self.builder.interface(samefate_hsa::Interface {
                name: port.name.to_string(),
                mac: router.mac(&port.name),
                mac_is_symbol: !router.own_macs.contains_key(&port.name),
                attachments: vec![(id, None)],
                addresses: port.subnets(),
            });
            self.ports.insert(&port.name, (id, interface));
        }
    }

    /// Takes untagged IPv4 for the router's MAC, and ARP for its addresses.
    fn admission(&mut self, port: &'a Interface, routing: StageId) -> StageId {
        let id = self.builder.stage(format!("interface {}", port.name));
        let at_port = Source::from(port.place);
        if !port.runs_ip() {
            self.builder.stage_mut(id).miss_source = at_port.noting("the port has no IP address");
            return id;
        }
        let mut accepted = self.builder.program([call(routing)]);
        let mut applied = Source::default();
        if let Some((name, acl)) = self.router.config.filter(port, Direction::In) {
            let filter = self.acl_stage(name, acl, Direction::In, accepted, ProgramId::NOTHING);
            accepted = self.builder.program([call(filter)]);
            applied = port.access_group(Direction::In).map(|(_, place)| Source::from(*place)).unwrap_or_default();
        }
        let local = self.builder.program([Action::Local]);
        let own_mac = Test::exact(Field::ETH_DST, self.router.mac(&port.name).into());
        let own_addresses =
            port.addresses().map(|(address, _)| Test::exact(Field::ARP_TPA, address_bits(address.addr())));
        let arp = Match::all([is_type(eth_type::ARP)])
            .and_any([own_mac, Test::exact(Field::ETH_DST, BROADCAST_MAC)].map(|test| Match::all([test])))
            .and_any(own_addresses.map(|test| Match::all([test])));
        let tagged = Match::all([Test::masked(Field::VLAN, vlan::PRESENT, vlan::PRESENT)]);
        let rules = [
            (tagged, ProgramId::NOTHING, at_port.noting("a routed port takes no tagged frames")),
            (Match::all([is_type(eth_type::IPV4), own_mac]), accepted, applied),
            (arp, local, at_port.noting("ARP for the router's own address")),
            (Match::all([own_mac]), ProgramId::NOTHING, at_port.noting("the port routes only IPv4")),
        ];
        let stage = self.builder.stage_mut(id);
        let ranked = rules.into_iter().rev().zip(0..);
        stage.rules.extend(ranked.map(|((matches, program, source), priority)| Rule {
            priority,
            matches,
            program,
            source,
        }));
        stage.miss_source = at_port.noting("the frame is not for the router's MAC");
        id
    }

    fn warn_of_missing_lists(&mut self) {
        let config = &self.router.config;
        for interface in config.live_interfaces() {
            for direction in [Direction::In, Direction::Out] {
                if let Some((name, place)) = interface.access_group(direction)
                    && config.filter(interface, direction).is_none()
                {
                    let state = if config.acls.contains_key(name) { "has no entries" } else { "is not defined" };
                    let warning =
                        Diagnostic::new(*place, format!("access list {name} {state}, so it permits everything"));
                    self.builder.warn(warning.hint("check its name, and that the whole config was captured"));
                }
            }
        }
    }
}
