//! Puts each line that we don't model where the packets that it can touch will meet it.
//!
//! Such a line may also rewrite or steer a packet, so that it meets a list or a route which no
//! packet meets in our model. Where the sides differ in those, *probes* compare them on their own.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use samefate_hsa::{
    Action, Certainty, Field, Match, Opaque, Place, Power, ProgramId, Rule, Source, Test, Variable, eth_type,
};

use super::{GROUP_BIT, Lowering, call, is_type};
use crate::config::catalogue::UNKNOWN;
use crate::config::{Carriage, Direction, Effect, Interface, Reach};
use crate::interface_name::{InterfaceName, Medium};
use crate::keys::{KeyedLine, digest};
use crate::routes::Family;

/// 224.0.0.0/3: multicast, and the broadcast address.
const GROUP_ADDRESSES: u128 = 0xe000_0000;

pub(super) fn opaque(key: String, why: String, place: impl Into<Option<Place>>) -> Opaque {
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
    by_interface: HashMap<&'a InterfaceName, Vec<Action>>,
    /// Some line can steer packets, though no port shows it.
    has_hidden_paths: bool,
}

impl<'a> Lowering<'a> {
    /// Fills `on_ingress` and `on_egress`, and adds the settings.
    pub(super) fn place_unmodelled(&mut self) {
        let config = &*self.router.config;
        let is_switched = |port: &&Interface| self.switch.ports.contains_key(&config.logical_port(port).name);
        let switched: HashSet<_> =
            config.ports().filter(|port| config.is_up(port)).filter(is_switched).map(|port| &port.name).collect();
        let mut placement = Placement::default();
        self.place_interfaces(&mut placement);
        let (featured, others): (Vec<_>, Vec<_>) =
            self.keys.lines().into_iter().partition(|keyed| keyed.line.effect == Effect::Packets(Reach::Featured));
        for keyed in &others {
            self.place_line(&mut placement, keyed, !switched.is_empty());
        }
        // With no such port they are settings: an interface that no port carries may use the feature.
        let has_featured_port = !(placement.by_interface.is_empty() && placement.switched.is_empty());
        for line in featured.iter().map(describe) {
            match has_featured_port {
                true => placement.featured.push(self.builder.opaque(line)),
                false => self.builder.setting(line),
            }
        }
        self.add_routing_settings();
        self.router.comparison.doubts.iter().for_each(|doubt| self.builder.setting(doubt.clone()));
        self.add_negotiated_settings();
        self.fill_ingress(placement, &switched);
    }

    /// The interfaces that are opaque by their kind, whatever their lines.
    fn place_interfaces(&mut self, placement: &mut Placement<'a>) {
        let router = self.router;
        for interface in router.config.live_interfaces() {
            let name = &interface.name;
            if matches!(name.medium(), Medium::Subinterface | Medium::Bridged) && interface.tag.is_none() {
                let state = (router.shared_name(name), interface.runs_ip(), interface.mac, &interface.vrf);
                let why = format!("{name} is a kind of interface that isn't modelled");
                self.place_on_ingress(
                    placement,
                    interface,
                    opaque(format!("ios interface {:x}", digest(state)), why, interface.place),
                );
            }
        }
    }

    /// What counts only if a link is negotiated otherwise than we take it to be.
    fn add_negotiated_settings(&mut self) {
        let (router, config) = (self.router, &self.router.config);
        for port in config.live_interfaces().filter(|_| router.comparison.is_paired) {
            let Some(switchport) = &port.switchport else { continue };
            let name = router.shared_name(&port.name);
            if let Some((trunk, place)) = switchport.dormant_trunk() {
                let why = format!("the VLANs that {} would carry if it negotiated a trunk", port.name);
                self.builder.setting(opaque(format!("ios trunk {:x}", digest((name, trunk))), why, place));
            }
            let vlans = |it: Carriage| (it.tagged, it.untagged);
            let [own, bundled] = [port, config.logical_port(port)].map(|it| config.carriage(it).map(vlans));
            if own != bundled {
                let why = format!("{} has other VLANs than its bundle, which may suspend it", port.name);
                self.builder.setting(opaque(format!("ios member {:x}", digest((name, own))), why, port.place));
            }
        }
    }

    fn place_line(&mut self, placement: &mut Placement<'a>, keyed: &KeyedLine<'a>, has_switched: bool) {
        let line = describe(keyed);
        let is_moot = match keyed.line.effect {
            // Where a protocol's outcome is not captured, the route lookup holds the doubt.
            Effect::State | Effect::Metric | Effect::Learning => {
                !self.router.comparison.is_paired || self.router.routes_account_for(keyed)
            }
            _ => false,
        };
        let Effect::Packets(reach) = keyed.line.effect else {
            return if !is_moot {
                self.builder.setting(line)
            };
        };
        let list = match (reach, keyed.owner) {
            (Reach::Ipv6, _) => &mut placement.ipv6,
            (Reach::Group, _) => &mut placement.group,
            (_, Some(owner)) => {
                let action = self.place_on_ingress(placement, owner, line.clone());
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

    /// Puts a line where an interface's packets arrive. If that is not known, the line becomes a setting.
    fn place_on_ingress(
        &mut self,
        placement: &mut Placement<'a>,
        interface: &'a Interface,
        line: Opaque,
    ) -> Option<Action> {
        let config = &self.router.config;
        let parent = interface.name.parent().and_then(|parent| config.interfaces.get(&parent));
        let owners = match interface.tag.is_some() || interface.name.medium() == Medium::Vlan {
            true => vec![interface],
            false => config.members(parent.unwrap_or(interface)),
        };
        if owners.is_empty() {
            placement.has_hidden_paths = true;
            self.builder.setting(line);
            return None;
        }
        let action = self.builder.opaque(line);
        owners
            .into_iter()
            .for_each(|owner| placement.by_interface.entry(&owner.name).or_default().push(action.clone()));
        Some(action)
    }

    fn fill_ingress(&mut self, mut placement: Placement<'a>, switched: &HashSet<&InterfaceName>) {
        let everywhere = self.bundle(placement.everywhere);
        let on_switched = self.bundle(placement.switched);
        let featured = self.bundle(placement.featured);
        let is_probed = everywhere.is_some() || on_switched.is_some() || !placement.by_interface.is_empty();
        let probes = if is_probed || !placement.group.is_empty() { self.probes() } else { None };
        if (is_probed || placement.has_hidden_paths) && self.router.comparison.is_paired {
            self.set_aside_features();
        }
        if placement.has_hidden_paths && !is_probed {
            self.set_aside_changed_filters();
        }
        let ipv6 = self.only_for(Match::all([is_type(eth_type::IPV6)]), None, placement.ipv6);
        let to_group = [(Field::ETH_DST, GROUP_BIT.into()), (Field::IP_DST, GROUP_ADDRESSES)];
        let to_group = to_group.map(|(field, bits)| Match::all([Test::masked(field, bits, bits)]));
        let group =
            self.only_for(Match::all([is_type(eth_type::IPV4)]).and_any(to_group), probes.clone(), placement.group);

        for interface in self.router.config.live_interfaces() {
            let is_port = interface.name.is_port();
            let mut lines = placement.by_interface.remove(&interface.name).unwrap_or_default();
            lines.extend(on_switched.clone().filter(|_| switched.contains(&interface.name)));
            lines.extend(featured.clone().filter(|_| !lines.is_empty()));
            lines.extend(everywhere.clone().filter(|_| is_port));
            let probes = probes.clone().filter(|_| !lines.is_empty());
            let by_kind = ipv6.iter().chain(&group).filter(|_| is_port).cloned();
            self.on_ingress.insert(&interface.name, probes.into_iter().chain(lines).chain(by_kind).collect());
        }
    }

    /// Many actions as one, so that each port holds only a call.
    fn bundle(&mut self, actions: Vec<Action>) -> Option<Action> {
        (!actions.is_empty()).then(|| self.shared(actions))
    }

    fn only_for(&mut self, matches: Match, probes: Option<Action>, lines: Vec<Action>) -> Option<Action> {
        if lines.is_empty() {
            return None;
        }
        let program = self.builder.program(probes.into_iter().chain(lines));
        Some(self.builder.branch(matches, program, ProgramId::NOTHING))
    }

    /// An opaque step, before the route lookup, that may rewrite or steer the packets which meet it.
    pub(super) fn steering(&mut self, line: Opaque) -> Vec<Action> {
        if self.router.comparison.is_paired {
            self.set_aside_features();
        }
        self.probes().into_iter().chain([self.builder.opaque(line)]).collect()
    }

    fn probes(&mut self) -> Option<Action> {
        let probes = self.features.probes.clone().unwrap_or_else(|| self.make_probes());
        self.features.probes.insert(probes).clone()
    }

    /// Does nothing if its variable is zero. Each other value tries one changed filter, or the routing, on any header.
    fn make_probes(&mut self) -> Option<Action> {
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
        let live = self.router.live_by_shared_name();
        let mut probes: Vec<(Family, Vec<Action>)> = Vec::new();
        for &(ref name, family, direction) in &comparison.changed_filters {
            let filter = live.get(name).and_then(|interface| self.filter(interface, family, direction));
            let list = live.get(name).and_then(|interface| self.router.config.filter(interface, family, direction));
            let place = list.map(|(_, acl)| acl.place).or(live.get(name).map(|interface| interface.place));
            let key = format!("ios probe {:x}", digest((name, family, direction)));
            let passed = self.builder.opaque(opaque(key, why.into(), place));
            probes.push((family, filter.into_iter().chain([passed, Action::Exit]).collect()));
        }
        let passed = self.builder.opaque(opaque("ios probe".into(), why.into(), None));
        for table in comparison.learnt_exits.keys().filter(|_| comparison.forwarding_changed) {
            probes.push((table.family, vec![passed.clone(), self.route_lookup(table), Action::Exit]));
        }
        let id = self.builder.stage("");
        for (value, (family, actions)) in (1..).zip(probes) {
            let matches = Match::all([family.frame_type(), Test::exact(variable.field(), value)]);
            let program = self.builder.program(actions);
            self.builder.stage_mut(id).rules.push(Rule { priority: 0, matches, program, source: Source::default() });
        }
        Some(call(id))
    }

    /// In place of probes, where no port could hold them.
    fn set_aside_changed_filters(&mut self) {
        let live = self.router.live_by_shared_name();
        for (name, family, direction) in &self.router.comparison.changed_filters {
            if let Some((list, acl)) =
                live.get(name).and_then(|found| self.router.config.filter(found, *family, *direction))
            {
                let key = format!("ios filter {:x}", digest((name, direction, self.keys.of_acl(acl))));
                let why = format!("access list {list} may filter the traffic of an interface that isn't modelled");
                self.builder.setting(opaque(key, why, acl.place));
            }
        }
    }

    /// Addresses and static routes are announced, and compete with routes that we can't see.
    fn add_routing_settings(&mut self) {
        let (router, config) = (self.router, &self.router.config);
        if !router.comparison.is_paired {
            return;
        }
        let is_learning = |it: &KeyedLine| it.line.effect == Effect::Learning && !router.routes_account_for(it);
        let has_unseen_routes = self.keys.lines().iter().any(is_learning)
            || config.has_conditional_route
            || router.comparison.table_has_learnt_routes
            || router.computed.as_ref().is_some_and(|it| it.unseen.is_some());
        if !has_unseen_routes {
            return;
        }
        self.set_aside_static_routes("a static route that may be announced, or compete with a learnt one");
        for interface in config.live_interfaces().filter(|it| it.runs_ip() || !it.ipv6.is_empty()) {
            let key = format!(
                "ios addresses {:x}",
                digest((
                    router.shared_name(&interface.name),
                    &interface.vrf,
                    interface.subnets(),
                    interface.ipv6.keys().sorted().collect_vec()
                ))
            );
            let why = format!("the addresses of {} decide which routes are learnt and announced", interface.name);
            let place = interface.addresses().next().map_or(interface.place, |(_, place)| place);
            self.builder.setting(opaque(key, why, place));
        }
    }

    fn set_aside_static_routes(&mut self, why: &str) {
        for route in self.router.config.static_routes.iter() {
            let interface = route.target.interface.as_ref().map(|name| self.router.shared_name(name));
            let key = digest((
                &route.table,
                route.prefix,
                interface,
                route.target.next_hop,
                route.distance,
                route.tag,
                route.track,
            ));
            self.builder.setting(opaque(format!("ios static route {key:x}"), why.into(), route.place));
        }
    }

    /// When only lists are compared, a change to anything else in the file must not pass for none.
    pub(super) fn set_aside_all_but_lists(&mut self) {
        let config = &self.router.config;
        self.keys.lines().iter().for_each(|keyed| self.builder.setting(describe(keyed)));
        self.router.comparison.doubts.iter().for_each(|doubt| self.builder.setting(doubt.clone()));
        self.set_aside_features();
        self.set_aside_static_routes("a static route, in a file without ports");
        for (name, definition) in config.definitions.iter().filter(|(name, _)| !config.objects.is_all_of(name)) {
            let key = format!("ios definition {:x}", digest((name, self.keys.of_names(name))));
            self.builder.setting(opaque(key, format!("{name} is not an access list"), definition.place));
        }
        for interface in config.live_interfaces() {
            let groups = Family::BOTH.map(|family| {
                [Direction::In, Direction::Out].map(|way| interface.access_group(family, way).map(|(name, _)| name))
            });
            let key = format!("ios bare interface {:x}", digest((&interface.name, interface.subnets(), groups)));
            self.builder.setting(opaque(key, format!("{} is reached by no port", interface.name), interface.place));
        }
    }
}
