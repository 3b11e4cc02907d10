//! Bridging within a VLAN: by the MAC table, or else to every port that spanning tree leaves open.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::{Action, Field, InterfaceId, Match, ProgramId, Role, Rule, Source, Test, vlan};

use super::lowering::{CARRY_ON, Lowering};
use super::parts::{BROADCAST_MAC, call, set_tag};
use super::switch::Member;
use crate::config::MacRow;
use crate::interface::{Direction, Interface, PortVlans, VlanSet};
use crate::link::GROUP_BIT;
use crate::routing::Family;

/// The MACs, with masks, of spanning tree, neighbour discovery and the like. No switch passes their frames on.
pub(super) const LINK_LOCAL: [(u128, u128); 2] = [(0x0180_c200_0000, !0xf), (0x0100_0ccc_cccc, !1)];

/// Matches the frames tagged with any of these VLANs, at any priority.
pub(super) fn tagged_with(vlans: &VlanSet) -> Match {
    let ids = vlans.iter().map(u128::from).collect_vec();
    let runs = ids.chunk_by(|a, b| a + 1 == *b).filter_map(|run| Some((*run.first()?, *run.last()?)));
    let tags = runs.cartesian_product(0..8).map(|((low, high), priority)| {
        let rest = priority << 13 | vlan::PRESENT;
        Match::all([Test::range(Field::VLAN, rest | low, rest | high)])
    });
    Match::default().and_any(tags)
}

impl<'a> Lowering<'a> {
    /// Puts a frame in its VLAN, and bridges it. Within the switch, every frame has a tag.
    pub(super) fn switch_port(&mut self, port: &'a Interface) -> Vec<Action> {
        let Some(own) = self.switch.ports.get(&port.name) else { return vec![] };
        let PortVlans { tagged, untagged, places } = own.port_vlans;
        let (blocked, for_untagged) = (own.blocked.clone(), own.untagged_block.unwrap_or(places[1].into()));
        let mut actions = Vec::from_iter(self.check_hosts(port, &PortVlans { tagged, untagged, places }));
        for family in Family::BOTH {
            let filter = self.cited_filter(port, family, Direction::In);
            if !filter.is_empty() {
                let filter = self.builder.program(filter);
                actions.push(self.builder.branch(Match::all([family.frame_type()]), filter, ProgramId::NOTHING));
            }
        }
        let bridging = self.bridging();
        let as_untagged =
            untagged.map_or(ProgramId::NOTHING, |id| self.builder.program([set_tag(id), bridging.clone()]));
        let mut rules = vec![
            (Match::all([Test::masked(Field::VLAN, 0, vlan::PRESENT)]), as_untagged, for_untagged),
            (tagged_with(&tagged), self.builder.program([bridging]), places[0].into()),
        ];
        let blocked = blocked.into_iter().filter(|(vlans, _)| !vlans.is_empty());
        rules.extend(blocked.map(|(vlans, source)| (tagged_with(&vlans), ProgramId::NOTHING, source)));
        let miss = (ProgramId::NOTHING, Source::from(places[0]).noting("the port does not take this tag"));
        actions.push(self.first_match(&format!("port {}", port.name), rules, miss));
        actions
    }

    fn bridging(&mut self) -> Action {
        if let Some(action) = &self.cache.bridging {
            return action.clone();
        }
        let config = &self.device.config;
        let routed: HashMap<u16, &Interface> =
            config.live_interfaces().filter_map(|interface| Some((interface.name.vlan()?, interface))).collect();
        // A trunk may carry thousands of VLANs that nothing else is known of. Those with the same ports share a stage.
        let mut alike: IndexMap<_, Vec<u16>> = IndexMap::new();
        for id in self.switch.vlans() {
            let is_special = routed.contains_key(&id)
                || self.device.learnt_gateways(id).next().is_some()
                || self.switch.rows.contains_key(&Some(id));
            alike.entry((is_special.then_some(id), self.switch.members(id).to_vec())).or_default().push(id);
        }
        let mut rules = Vec::new();
        for ids in alike.into_values() {
            let stage = self.vlan_stage(&ids, routed.get(&ids[0]).copied());
            rules.push((tagged_with(&ids.into_iter().collect()), self.builder.program([stage]), Source::default()));
        }
        let stage = self.first_match("VLANs", rules, CARRY_ON);
        let action = self.shared(vec![stage]);
        self.cache.bridging = Some(action.clone());
        action
    }

    fn vlan_stage(&mut self, ids: &[u16], routed: Option<&'a Interface>) -> Action {
        let vlan = ids[0];
        let cpu_ports = self.device.config.conventions.cpu_ports;
        let is_for_cpu = |row: &MacRow| {
            row.ports.iter().any(|port| cpu_ports.iter().any(|name| port.as_str().eq_ignore_ascii_case(name)))
        };
        let members = self.switch.members(vlan).to_vec();
        let flood = self.deliver(&members, None, true);
        let mut rules = Vec::new();
        let mut add = |priority, test, program, source| {
            rules.push(Rule { priority, matches: Match::all([test]), program, source })
        };
        let to = |mac: u64| Test::exact(Field::ETH_DST, mac.into());

        let mut programs: HashMap<_, ProgramId> = HashMap::new();
        let rows =
            [Some(vlan), None].map(|key| self.switch.rows.get(&key).into_iter().flat_map(BTreeMap::values).copied());
        let rows = rows.into_iter().flatten().unique_by(|row| row.mac).collect_vec();
        // The router's own rows follow from the config, which may have changed since.
        for row in rows.into_iter().filter(|row| row.mac & GROUP_BIT != 0 || !is_for_cpu(row)) {
            let Some(targets) = self.switch.targets(vlan, row) else { continue };
            let program = *programs.entry((targets, is_for_cpu(row))).or_insert_with_key(|(targets, is_local)| {
                let copies = self.deliver(targets, None, true);
                self.builder.program(copies.into_iter().chain(is_local.then_some(Action::Local)))
            });
            add(0, to(row.mac), program, row.place.into());
        }
        for (mac, port) in self.device.learnt_gateways(vlan) {
            let Some(&member) = members.iter().find(|member| member.0 == port) else { continue };
            let copies = self.deliver(&[member], None, true);
            add(1, to(mac), self.builder.program(copies), Source::implied("the active gateway is behind this port"));
        }
        let local = self.builder.program([Action::Local]);
        for (mac, mask) in LINK_LOCAL {
            add(1, Test::masked(Field::ETH_DST, mac, mask), local, Source::implied("a frame for the switch itself"));
        }
        let admitted = routed.map_or(vec![], |interface| self.admit(interface));
        let broadcast = self.builder.program([&flood[..], &admitted].concat());
        add(1, Test::exact(Field::ETH_DST, BROADCAST_MAC), broadcast, Source::implied("a broadcast is flooded"));
        if let Some(interface) = routed {
            let program = self.builder.program(admitted);
            self.accepted_macs(interface).into_iter().for_each(|mac| add(2, to(mac), program, interface.place.into()));
        }

        let name = if ids.len() == 1 { format!("VLAN {vlan}") } else { "other VLANs".into() };
        let miss = (self.builder.program(flood), Source::implied("an unknown MAC is flooded"));
        let id = self.new_stage(&name, rules, miss);
        self.builder.stage_mut(id).role = Role::Bridging;
        call(id)
    }

    /// Sends a routed packet to `mac`, or to all of the VLAN if its port is not known.
    pub(super) fn route_into_vlan(&mut self, vlan: u16, mac: Option<u64>, from: Option<InterfaceId>) -> Vec<Action> {
        let row = mac.and_then(|mac| self.switch.rows.get(&Some(vlan))?.get(&mac).copied());
        let known = row.and_then(|row| Some((row, self.switch.targets(vlan, row)?)));
        let mut actions = Vec::from_iter(known.as_ref().map(|(row, _)| Action::Cite(row.place.into())));
        let targets = known.map_or_else(|| self.switch.members(vlan).to_vec(), |(_, targets)| targets);
        actions.push(set_tag(vlan));
        actions.extend(self.deliver(&targets, from, false));
        actions
    }

    /// Sends a tagged frame to each member, without the tag where it has none. A bridged frame never goes back.
    fn deliver(&mut self, members: &[Member<'a>], from: Option<InterfaceId>, is_bridged: bool) -> Vec<Action> {
        let mut actions = Vec::new();
        for wants_tag in [true, false] {
            let mut names = members.iter().filter(|member| member.1 == wants_tag).peekable();
            actions.extend((!wants_tag && names.peek().is_some()).then(|| Action::set(Field::VLAN, 0)));
            for (name, _) in names {
                let port = self.switch.ports[name].interface;
                let send = self.transmit(port, from, is_bridged);
                actions.extend(self.behind_port_lists(port, send));
            }
        }
        actions
    }

    /// Runs `send` if a switch port's outbound lists permit the frame. A denial spares the copies for other ports.
    fn behind_port_lists(&mut self, port: &'a Interface, send: Vec<Action>) -> Vec<Action> {
        let applied = |family| Some((family, self.device.config.filter(port, family, Direction::Out)?));
        let lists = Family::BOTH.into_iter().filter_map(applied).collect_vec();
        if lists.is_empty() {
            return send;
        }
        let send = self.builder.program(send);
        if let Some(action) = self.cache.filtered_exits.get(&send) {
            return vec![action.clone()];
        }
        let mut rules = Vec::new();
        for (family, (name, place)) in lists {
            let list = self.acl_program(family, name, Direction::Out, [send, ProgramId::NOTHING]);
            rules.push((Match::all([family.frame_type()]), list, place.into()));
        }
        let action = self.first_match(&format!("lists out of {}", port.name), rules, (send, Source::default()));
        self.cache.filtered_exits.insert(send, action.clone());
        vec![action]
    }
}
