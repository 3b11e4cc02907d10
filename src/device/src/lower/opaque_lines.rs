//! Puts each line that we don't model where the packets that it can touch will meet it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use samefate_hsa::{Action, Field, Influence, Key, Match, Opaque, ProgramId, Test, eth_type};

use super::lowering::Lowering;
use super::parts::is_type;
use crate::config::StaticRoute;
use crate::device::fingerprints::KeyedLine;
use crate::device::{Condition, opaque};
use crate::digest::digest;
use crate::interface::{Direction, Interface, PortVlans};
use crate::interface_name::{InterfaceName, Medium};
use crate::link::GROUP_BIT;
use crate::opaque::{Feature, Footprint, PacketScope};
use crate::routing::{Family, TableId};

/// 224.0.0.0/4, as a value and a mask.
const MULTICAST: (u128, u128) = (0xe000_0000, 0xf000_0000);
const BROADCAST: u128 = 0xffff_ffff;

fn describe(keyed: &KeyedLine) -> Opaque {
    let why = match keyed.line.what {
        Feature::Unknown => "a command that samefate doesn't know".to_owned(),
        Feature::Named(what) => format!("{what}, which isn't modelled"),
    };
    opaque(Condition::Line(keyed.key), &why, keyed.line.place)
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
    /// The lines that need no probes, and switch no other feature on.
    sparing: HashMap<&'a InterfaceName, Vec<Action>>,
    /// Some line can steer packets, though no port shows it.
    has_hidden_paths: bool,
    /// The lines that can't lead a packet to another list or route, and so need no probes.
    on_path: HashSet<Action>,
}

impl<'a> Lowering<'a> {
    /// Fills `on_ingress` and `on_egress`, and adds the settings.
    pub(super) fn place_opaque_lines(&mut self) {
        let config = &*self.device.config;
        let is_switched = |port: &&Interface| self.switch.ports.contains_key(&config.logical_port(port).name);
        let switched: HashSet<_> =
            config.ports().filter(|port| config.is_up(port)).filter(is_switched).map(|port| &port.name).collect();
        let mut placement = Placement::default();
        self.place_interfaces(&mut placement);
        let is_featured = |keyed: &KeyedLine| keyed.line.footprint == Footprint::Packets(PacketScope::Featured);
        let (featured, others): (Vec<_>, Vec<_>) = self.fingerprints.lines().into_iter().partition(is_featured);
        for keyed in &others {
            self.place_line(&mut placement, keyed, !switched.is_empty());
        }
        // If no port has an opaque line, these lines are settings, as an interface that no port carries may use the feature.
        let has_featured_port = !(placement.by_interface.is_empty() && placement.switched.is_empty());
        for line in featured.iter().map(describe) {
            match has_featured_port {
                true => placement.featured.push(self.builder.opaque(line)),
                false => self.builder.setting(line),
            }
        }
        if self.device.comparison.is_paired {
            self.add_routing_settings();
            self.set_aside_unseen_uses();
            self.set_aside_doubts();
            self.add_negotiated_settings();
        }
        self.fill_ingress(placement, &switched);
    }

    fn set_aside_doubts(&mut self) {
        self.device.comparison.doubts.iter().for_each(|doubt| self.builder.setting(doubt.clone()));
    }

    fn set_aside_unseen_uses(&mut self) {
        let why = match self.device.config.server_applies_names {
            true => "no line uses this, but an AAA server may apply it by name",
            false => "no line shows a use of this list, but a hidden SNMP community may have one",
        };
        for (place, meaning) in self.fingerprints.applied_unseen() {
            self.set_aside(Condition::AppliedByName(meaning), why, place);
        }
    }

    /// Places the interfaces that are opaque by their kind, whatever their lines.
    fn place_interfaces(&mut self, placement: &mut Placement<'a>) {
        let device = self.device;
        for interface in device.config.live_interfaces() {
            let name = &interface.name;
            if matches!(name.medium(), Medium::Subinterface | Medium::Bridged)
                && interface.tag.is_none()
                && !interface.has_bridge
            {
                let state = (device.shared_name(name), interface.runs_ip(), interface.mac, &interface.vrf);
                let why = format!("{name} is a kind of interface that isn't modelled");
                let line = opaque(Condition::OpaqueInterface(digest(state)), &why, interface.place);
                self.place_on_ingress(placement, interface, line);
            }
        }
    }

    /// Adds the settings that count only if a link is negotiated otherwise than we take it to be.
    fn add_negotiated_settings(&mut self) {
        let (device, config) = (self.device, &self.device.config);
        for port in config.live_interfaces() {
            let Some(switchport) = &port.switchport else { continue };
            let name = device.shared_name(&port.name);
            if let Some((trunk, place)) = switchport.dormant_trunk() {
                let why = format!("the VLANs that {} would carry if it negotiated a trunk", port.name);
                self.set_aside(Condition::DormantTrunk(digest((name, trunk))), &why, place);
            }
            let vlans = |vlans: PortVlans| (vlans.tagged, vlans.untagged);
            let [own, bundled] = [port, config.logical_port(port)].map(|owner| config.port_vlans(owner).map(vlans));
            if own != bundled {
                let why = format!("{} has other VLANs than its bundle, which may suspend it", port.name);
                self.set_aside(Condition::BundleMemberVlans(digest((name, own))), &why, port.place);
            }
        }
    }

    fn place_line(&mut self, placement: &mut Placement<'a>, keyed: &KeyedLine<'a>, has_switched: bool) {
        let line = describe(keyed);
        if keyed.line.traits.stops_all_traffic
            && let Some(owner) = keyed.owner
        {
            return drop(self.place_on_ingress(placement, owner, line));
        }
        let is_moot = match keyed.line.footprint {
            // Where a protocol's outcome is not captured, the route lookup holds the doubt.
            Footprint::State | Footprint::Metric | Footprint::Learning => {
                !self.device.comparison.is_paired
                    || self.device.routes_account_for(keyed)
                    || self.device.roles_account_for(keyed)
            }
            _ => self.device.roles_account_for(keyed),
        };
        let Footprint::Packets(scope) = keyed.line.footprint else {
            if !is_moot {
                self.builder.setting(line);
            }
            return;
        };
        if matches!(scope, PacketScope::Chosen | PacketScope::Metered | PacketScope::Fragments) {
            if !is_moot {
                self.place_passing(placement, keyed, scope);
            }
            return;
        }
        let is_beside = scope == PacketScope::Beside || scope == PacketScope::Dscp && !self.device.config.heeds_dscp();
        let line = if is_beside { Opaque { influence: Influence::Sends, ..line } } else { line };
        if is_beside && keyed.owner.is_none() {
            return self.place_beside(placement, keyed, line);
        }
        let list = match (scope, keyed.owner) {
            (PacketScope::Ipv6, _) => &mut placement.ipv6,
            (PacketScope::Group, _) => &mut placement.group,
            (PacketScope::Any, Some(owner)) => return drop(self.place_both_ways(placement, owner, line)),
            (_, Some(owner)) => return drop(self.place_on_ingress(placement, owner, line)),
            (PacketScope::Switched, None) if !has_switched => return,
            (PacketScope::Switched, None) => &mut placement.switched,
            (_, None) => &mut placement.everywhere,
        };
        list.push(self.builder.opaque(line));
    }

    /// A global line of this kind may lead packets to other lists and routes.
    fn place_passing(&mut self, placement: &mut Placement<'a>, keyed: &KeyedLine<'a>, scope: PacketScope) {
        let Some(owner) = keyed.owner else {
            return placement.everywhere.extend(self.passing(keyed, describe(keyed), scope, Direction::In));
        };
        let points = self.arrival_points(owner);
        if points.is_empty() && scope != PacketScope::Fragments {
            return drop(self.place_both_ways(placement, owner, describe(keyed)));
        }
        let [arriving, leaving] =
            [Direction::In, Direction::Out].map(|way| self.passing(keyed, describe(keyed), scope, way));
        points.iter().for_each(|on| placement.sparing.entry(&on.name).or_default().extend(arriving.clone()));
        self.on_egress.entry(&owner.name).or_default().extend(leaving);
    }

    /// The ports or the interface at which an interface's packets arrive.
    fn arrival_points(&self, on: &'a Interface) -> Vec<&'a Interface> {
        let config = &self.device.config;
        let is_tagged = on.tag.is_some() || on.name.medium() == Medium::Vlan || on.has_bridge;
        if is_tagged { vec![on] } else { config.members(config.parent_of(on).unwrap_or(on)) }
    }

    /// A global line meets every packet, and may take over the interfaces that it names, as a mirror does its destination.
    fn place_beside(&mut self, placement: &mut Placement<'a>, keyed: &KeyedLine<'a>, line: Opaque) {
        let device = self.device;
        let mut actions = vec![self.builder.opaque(line)];
        placement.everywhere.extend(actions.clone());
        let named = keyed.line.traits.takes_over.iter().filter_map(|name| device.config.interfaces.get(name));
        for interface in named.filter(|named| named.down.is_none() && named.name.medium() != Medium::Loopback) {
            let key = Condition::LineOnInterface(keyed.key, device.shared_name(&interface.name).clone());
            actions.push(self.place_both_ways(placement, interface, Opaque { key: Key::new(key), ..describe(keyed) }));
        }
        if keyed.line.traits.copies_stay_on_path {
            placement.on_path.extend(actions);
        }
    }

    fn place_both_ways(&mut self, placement: &mut Placement<'a>, interface: &'a Interface, line: Opaque) -> Action {
        let action = self.place_on_ingress(placement, interface, line.clone());
        let action = action.unwrap_or_else(|| self.builder.opaque(line));
        self.on_egress.entry(&interface.name).or_default().push(action.clone());
        action
    }

    /// Puts a line where an interface's packets arrive. If that is not known, the line becomes a setting.
    fn place_on_ingress(&mut self, placement: &mut Placement<'a>, on: &'a Interface, line: Opaque) -> Option<Action> {
        let owners = self.arrival_points(on);
        if owners.is_empty() {
            placement.has_hidden_paths = true;
            self.builder.setting(line);
            return None;
        }
        let action = self.builder.opaque(line);
        owners.iter().for_each(|owner| placement.by_interface.entry(&owner.name).or_default().push(action.clone()));
        Some(action)
    }

    fn fill_ingress(&mut self, mut placement: Placement<'a>, switched: &HashSet<&InterfaceName>) {
        let steers = |lines: &[Action]| lines.iter().any(|line| !placement.on_path.contains(line));
        let steers_everywhere = steers(&placement.everywhere);
        let everywhere = self.joined(placement.everywhere);
        let on_switched = self.joined(placement.switched);
        let featured = self.joined(placement.featured);
        let is_probed =
            steers_everywhere || on_switched.is_some() || placement.by_interface.values().any(|lines| steers(lines));
        let probes = if is_probed || !placement.group.is_empty() { self.probes() } else { None };
        if (is_probed || placement.has_hidden_paths) && self.device.comparison.is_paired {
            self.set_aside_features();
        }
        if placement.has_hidden_paths && !is_probed {
            self.set_aside_changed_filters();
        }
        let ipv6 = self.only_for(Match::all([is_type(eth_type::IPV6)]), None, placement.ipv6);
        let to_group = [
            Test::masked(Field::ETH_DST, GROUP_BIT.into(), GROUP_BIT.into()),
            Test::masked(Field::IP_DST, MULTICAST.0, MULTICAST.1),
            Test::exact(Field::IP_DST, BROADCAST),
        ];
        let to_group = to_group.map(|test| Match::all([test]));
        let group =
            self.only_for(Match::all([is_type(eth_type::IPV4)]).and_any(to_group), probes.clone(), placement.group);

        for interface in self.device.config.live_interfaces() {
            let is_port = interface.name.is_port();
            let mut lines = placement.by_interface.remove(&interface.name).unwrap_or_default();
            if switched.contains(&interface.name) {
                lines.extend(on_switched.clone());
            }
            if !lines.is_empty() {
                lines.extend(featured.clone());
            }
            let probes = if steers(&lines) || steers_everywhere && is_port { probes.clone() } else { None };
            lines.extend(placement.sparing.remove(&interface.name).unwrap_or_default());
            if is_port {
                lines.extend([&everywhere, &ipv6, &group].into_iter().flatten().cloned());
            }
            self.on_ingress.insert(&interface.name, probes.into_iter().chain(lines).collect());
        }
    }

    /// Joins many actions into one, so that each port holds only a call.
    fn joined(&mut self, actions: Vec<Action>) -> Option<Action> {
        (!actions.is_empty()).then(|| self.shared(actions))
    }

    fn only_for(&mut self, matches: Match, probes: Option<Action>, lines: Vec<Action>) -> Option<Action> {
        if lines.is_empty() {
            return None;
        }
        let program = self.builder.program(probes.into_iter().chain(lines));
        Some(self.builder.branch(matches, program, ProgramId::NOTHING))
    }

    /// Addresses and static routes are announced, and compete with routes that we can't see.
    fn add_routing_settings(&mut self) {
        let (device, config) = (self.device, &self.device.config);
        let unaccounted = device.unaccounted_learning_lines(&self.fingerprints.lines());
        let is_hidden = |table: &TableId| device.may_hide_routes(table, &unaccounted);
        let is_doubted = |StaticRoute { table, prefix, .. }: &StaticRoute| {
            is_hidden(table) && !device.comparison.local_statics.contains(&(table.clone(), *prefix))
        };
        self.set_aside_static_routes("a static route that may be announced, or compete with a learnt one", is_doubted);
        let is_announced = |own: &&Interface| {
            own.runs_ip() && is_hidden(&own.table(Family::V4))
                || !own.ipv6.is_empty() && is_hidden(&own.table(Family::V6))
        };
        for interface in config.live_interfaces().filter(is_announced) {
            let addresses = (interface.subnets(), interface.ipv6.keys().sorted().collect_vec());
            let key = Condition::Addresses(digest((device.shared_name(&interface.name), &interface.vrf, addresses)));
            let why = format!("the addresses of {} decide which routes are learnt and announced", interface.name);
            let place = interface.addresses().next().map_or(interface.place, |(_, place)| place);
            self.set_aside(key, &why, place);
        }
    }

    fn set_aside_static_routes(&mut self, why: &str, is_meant: impl Fn(&StaticRoute) -> bool) {
        for route in self.device.config.static_routes.iter().filter(|route| is_meant(route)) {
            let key = digest((self.device.identity_of(route), route.distance, route.tag, route.track));
            self.set_aside(Condition::StaticRoute(key), why, route.place);
        }
    }

    /// When only lists are compared, a change to anything else in the file must not pass for none.
    pub(super) fn set_aside_all_but_lists(&mut self) {
        let config = &self.device.config;
        self.fingerprints.lines().iter().for_each(|keyed| self.builder.setting(describe(keyed)));
        self.set_aside_doubts();
        self.set_aside_features();
        self.set_aside_static_routes("a static route, in a file without ports", |_| true);
        for (name, definition) in config.definitions.iter().filter(|(name, _)| !config.objects.is_all_of(name)) {
            let key = Condition::Definition(digest((name, self.fingerprints.of_names(name))));
            self.set_aside(key, &format!("{name} is not an access list"), definition.place);
        }
        for interface in config.live_interfaces() {
            let groups = interface.access_groups.iter().flatten().map(|group| Some(&group.as_ref()?.0)).collect_vec();
            let key = Condition::InterfaceWithoutPort(digest((&interface.name, interface.subnets(), groups)));
            self.set_aside(key, &format!("{} is reached by no port", interface.name), interface.place);
        }
    }
}
