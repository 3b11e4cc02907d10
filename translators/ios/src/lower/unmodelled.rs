//! Puts each line that we don't model where the packets that it can touch will meet it.
//!
//! Such a line may also rewrite or steer a packet, so that it meets a list or a route which no
//! packet meets in our model. Where the sides differ in those, *probes* compare them on their own.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use samefate_hsa::{
    Action, Certainty, Field, Match, Opaque, Place, Power, ProgramId, Rule, Source, StageId, Test, Variable, eth_type,
};

use super::{Lowering, call, is_type};
use crate::config::catalogue::UNKNOWN;
use crate::config::{Direction, Effect, Interface, Reach};
use crate::interface_name::{InterfaceName, Medium};
use crate::keys::{KeyedLine, digest};
use crate::tables::MacRow;

const GROUP_MAC_BIT: u128 = 1 << 40;
/// 224.0.0.0/3: multicast, and the broadcast address.
const GROUP_ADDRESSES: u128 = 0xe000_0000;

fn opaque(key: String, why: String, place: impl Into<Option<Place>>) -> Opaque {
    Opaque { key, why, source: Source { place: place.into(), note: None }, reads: vec![], power: Power::Decides }
}

fn describe(keyed: &KeyedLine) -> Opaque {
    let why = match keyed.line.what {
        UNKNOWN => UNKNOWN.to_owned(),
        what => format!("{what}, which isn't modelled"),
    };
    opaque(keyed.key.clone(), why, keyed.line.place)
}

/// Opaque lines, by the packets that meet them on arrival.
#[derive(Default)]
struct Placement<'a> {
    everywhere: Vec<Action>,
    switched: Vec<Action>,
    featured: Vec<Action>,
    ipv6: Vec<Action>,
    group: Vec<Action>,
    by_port: HashMap<&'a InterfaceName, Vec<Action>>,
    /// Some line can steer packets, though no port shows it.
    has_hidden_paths: bool,
}

impl<'a> Lowering<'a> {
    /// The actions with which each port's entry starts. Also fills `on_egress`, and adds the settings.
    pub(super) fn place_unmodelled(&mut self, routing: StageId) -> HashMap<&'a InterfaceName, Vec<Action>> {
        let config = &*self.router.config;
        let live_ports = config.ports().filter(|port| port.shutdown.is_none());
        let switched: HashSet<_> =
            live_ports.clone().filter(|port| self.may_switch(port)).map(|port| &port.name).collect();
        let mut placement = Placement::default();
        self.place_interfaces(&mut placement, &switched);
        let (featured, others): (Vec<_>, Vec<_>) =
            self.keys.lines().into_iter().partition(|keyed| keyed.line.effect == Effect::Packets(Reach::Featured));
        for keyed in &others {
            self.place_line(&mut placement, keyed, !switched.is_empty());
        }
        // With no such port they are settings: an interface that no port carries may use the feature.
        let has_featured_port = !(placement.by_port.is_empty() && placement.switched.is_empty());
        for line in featured.iter().map(describe) {
            match has_featured_port {
                true => placement.featured.push(self.builder.opaque(line)),
                false => self.builder.setting(line),
            }
        }
        self.add_routing_settings();
        self.router.comparison.doubts.iter().for_each(|doubt| self.builder.setting(doubt.clone()));
        self.entries(placement, &switched, routing)
    }

    fn may_switch(&self, port: &Interface) -> bool {
        let has_ingress_lines = port.unmodelled.iter().any(|line| matches!(line.effect, Effect::Packets(_)));
        !port.runs_ip() && (self.router.config.can_switch && !port.is_routed || has_ingress_lines)
    }

    /// The interfaces that are opaque by their kind, whatever their lines.
    fn place_interfaces(&mut self, placement: &mut Placement<'a>, switched: &HashSet<&InterfaceName>) {
        let router = self.router;
        for interface in router.config.live_interfaces() {
            let why = match interface.name.medium() {
                Medium::Subinterface | Medium::Bridged | Medium::Virtual => {
                    "is a kind of interface that isn't modelled"
                }
                _ if switched.contains(&interface.name) => "may be a switch port, and switching isn't modelled",
                _ => continue,
            };
            let name = &interface.name;
            let state = (router.shared_name(name), interface.runs_ip(), interface.mac);
            let line = opaque(format!("ios interface {:x}", digest(state)), format!("{name} {why}"), interface.place);
            self.place_on_ingress(placement, interface, line, !switched.is_empty());
        }
        if let Some(rows) = router.mac_table.as_deref().filter(|_| !switched.is_empty()) {
            let ports = |row: &'a MacRow| row.ports.iter().map(|port| router.shared_name(port)).collect_vec();
            let entries = rows.iter().map(|row| (row.vlan, row.mac, ports(row))).sorted().collect_vec();
            let why = "the MAC table steers switching, which isn't modelled".to_owned();
            let line = opaque(format!("ios mac table {:x}", digest(entries)), why, rows.first().map(|row| row.place));
            placement.switched.push(self.builder.opaque(line));
        }
    }

    fn place_line(&mut self, placement: &mut Placement<'a>, keyed: &KeyedLine<'a>, has_switched: bool) {
        let line = describe(keyed);
        let Effect::Packets(reach) = keyed.line.effect else { return self.builder.setting(line) };
        let list = match (reach, keyed.owner) {
            (Reach::Ipv6, _) => &mut placement.ipv6,
            (Reach::Group, _) => &mut placement.group,
            (_, Some(owner)) => {
                let action = self.place_on_ingress(placement, owner, line.clone(), has_switched);
                if reach == Reach::Any {
                    let action = action.unwrap_or_else(|| self.builder.opaque(line));
                    self.on_egress.entry(&owner.name).or_default().push(action);
                }
                return;
            }
            (Reach::Switched, None) if !has_switched => return,
            (Reach::Switched, None) => &mut placement.switched,
            (_, None) => &mut placement.everywhere,
        };
        list.push(self.builder.opaque(line));
    }

    /// Puts a line at the ports that carry an interface. If none is known to, the line becomes a setting.
    fn place_on_ingress(
        &mut self,
        placement: &mut Placement<'a>,
        interface: &'a Interface,
        line: Opaque,
        has_switched: bool,
    ) -> Option<Action> {
        let parent = interface.name.parent().and_then(|parent| self.router.config.interfaces.get(&parent));
        let carrier = &parent.unwrap_or(interface).name;
        let list = match carrier.medium() {
            _ if carrier.is_port() => placement.by_port.entry(carrier).or_default(),
            Medium::Bridged if has_switched => &mut placement.switched,
            _ => {
                placement.has_hidden_paths = true;
                self.builder.setting(line);
                return None;
            }
        };
        let action = self.builder.opaque(line);
        list.push(action.clone());
        Some(action)
    }

    fn entries(
        &mut self,
        mut placement: Placement<'a>,
        switched: &HashSet<&InterfaceName>,
        routing: StageId,
    ) -> HashMap<&'a InterfaceName, Vec<Action>> {
        let everywhere = self.bundle(placement.everywhere);
        let on_switched = self.bundle(placement.switched);
        let featured = self.bundle(placement.featured);
        let is_probed = everywhere.is_some() || !placement.by_port.is_empty();
        let probes = if is_probed || !placement.group.is_empty() { self.probes(routing) } else { None };
        if placement.has_hidden_paths && !is_probed {
            self.set_aside_changed_filters();
        }
        let ipv6 = self.only_for(Match::all([is_type(eth_type::IPV6)]), None, placement.ipv6);
        let to_group = [(Field::ETH_DST, GROUP_MAC_BIT), (Field::IP_DST, GROUP_ADDRESSES)];
        let to_group = to_group.map(|(field, bits)| Match::all([Test::masked(field, bits, bits)]));
        let group =
            self.only_for(Match::all([is_type(eth_type::IPV4)]).and_any(to_group), probes.clone(), placement.group);

        let mut entries = HashMap::new();
        for port in self.router.config.ports().filter(|port| port.shutdown.is_none()) {
            let mut lines = placement.by_port.remove(&port.name).unwrap_or_default();
            lines.extend(on_switched.clone().filter(|_| switched.contains(&port.name)));
            lines.extend(featured.clone().filter(|_| !lines.is_empty()));
            lines.extend(everywhere.clone());
            let probes = probes.clone().filter(|_| !lines.is_empty());
            entries
                .insert(&port.name, probes.into_iter().chain(lines).chain(ipv6.clone()).chain(group.clone()).collect());
        }
        entries
    }

    /// Many actions as one, so that each port holds only a call.
    fn bundle(&mut self, actions: Vec<Action>) -> Option<Action> {
        if actions.is_empty() {
            return None;
        }
        let (id, program) = (self.builder.stage(""), self.builder.program(actions));
        self.builder.stage_mut(id).miss = program;
        Some(call(id))
    }

    fn only_for(&mut self, matches: Match, probes: Option<Action>, lines: Vec<Action>) -> Option<Action> {
        if lines.is_empty() {
            return None;
        }
        let program = self.builder.program(probes.into_iter().chain(lines));
        Some(self.builder.branch(matches, program, ProgramId::NOTHING))
    }

    /// Does nothing if its variable is zero. Each other value tries one changed filter, or the routing, on any header.
    fn probes(&mut self, routing: StageId) -> Option<Action> {
        let comparison = &self.router.comparison;
        if comparison.changed_filters.is_empty() && !comparison.forwarding_changed {
            return None;
        }
        let why = "an unmodelled line could steer packets to a list or a route that changed";
        let variable = self.builder.variable(Variable {
            key: "ios probe".into(),
            label: "the path that an unmodelled line picks".into(),
            width: 32,
            values: vec![],
            certainty: Certainty::Zero,
            source: Source::default(),
        });
        let passed = self.builder.opaque(opaque("ios probe".into(), why.into(), None));
        let live = self.router.live_by_shared_name();
        let mut probes = Vec::new();
        for (name, direction) in &comparison.changed_filters {
            let filter = live.get(name).and_then(|interface| self.filter(interface, *direction));
            probes.push(filter.into_iter().chain([passed.clone(), Action::Exit]).collect());
        }
        probes.extend(comparison.forwarding_changed.then(|| vec![passed, call(routing), Action::Exit]));
        let id = self.builder.stage("");
        for (value, actions) in (1..).zip(probes) {
            let matches = Match::all([is_type(eth_type::IPV4), Test::exact(variable.field(), value)]);
            let program = self.builder.program(actions);
            self.builder.stage_mut(id).rules.push(Rule { priority: 0, matches, program, source: Source::default() });
        }
        Some(call(id))
    }

    /// In place of probes, where no port could hold them.
    fn set_aside_changed_filters(&mut self) {
        let live = self.router.live_by_shared_name();
        for (name, direction) in &self.router.comparison.changed_filters {
            if let Some((list, acl)) = live.get(name).and_then(|found| self.router.config.filter(found, *direction)) {
                let key = format!("ios filter {:x}", digest((name, direction, self.keys.of_acl(acl))));
                let why = format!("access list {list} may filter the traffic of an interface that isn't modelled");
                self.builder.setting(opaque(key, why, acl.place));
            }
        }
    }

    /// Addresses and static routes are announced, and compete with routes that we can't see.
    fn add_routing_settings(&mut self) {
        let (router, config) = (self.router, &self.router.config);
        if config.learning_line().is_none()
            && !config.has_conditional_route
            && !router.comparison.table_has_learnt_routes
        {
            return;
        }
        self.set_aside_static_routes("a static route that may be announced, or compete with a learnt one");
        for interface in config.live_interfaces().filter(|interface| interface.runs_ip()) {
            let key = format!("ios addresses {:x}", digest((router.shared_name(&interface.name), interface.subnets())));
            let why = format!("the addresses of {} decide which routes are learnt and announced", interface.name);
            let place = interface.addresses().next().map_or(interface.place, |(_, place)| place);
            self.builder.setting(opaque(key, why, place));
        }
    }

    fn set_aside_static_routes(&mut self, why: &str) {
        for route in self.router.config.static_routes.iter() {
            let interface = route.target.interface.as_ref().map(|name| self.router.shared_name(name));
            let key = digest((route.prefix, interface, route.target.next_hop, route.distance, route.tag));
            self.builder.setting(opaque(format!("ios static route {key:x}"), why.into(), route.place));
        }
    }

    /// When only lists are compared, a change to anything else in the file must not pass for none.
    pub(super) fn set_aside_all_but_lists(&mut self) {
        let config = &self.router.config;
        self.keys.lines().iter().for_each(|keyed| self.builder.setting(describe(keyed)));
        self.router.comparison.doubts.iter().for_each(|doubt| self.builder.setting(doubt.clone()));
        self.set_aside_static_routes("a static route, in a file without ports");
        for (name, definition) in config.definitions.iter().filter(|(name, _)| *name != "time-range") {
            let key = format!("ios definition {:x}", digest((name, self.keys.of_names(name))));
            self.builder.setting(opaque(key, format!("{name} is not an IPv4 access list"), definition.place));
        }
        for interface in config.live_interfaces() {
            let groups = [Direction::In, Direction::Out].map(|way| interface.access_group(way).map(|(name, _)| name));
            let key = format!("ios bare interface {:x}", digest((&interface.name, interface.subnets(), groups)));
            self.builder.setting(opaque(key, format!("{} is reached by no port", interface.name), interface.place));
        }
    }
}
