//! Stateful firewalls. A flow's first packet is followed; whether a packet belongs to a session is a variable.

use itertools::Itertools;
use samefate_hsa::{Action, Certainty, Field, Match, Place, Source, Test, proto};

use super::lowering::Lowering;
use super::parts::{ZONE, any_value};
use crate::device::Condition;
use crate::digest::digest;
use crate::features::classes::Class;
use crate::features::security::{SELF, ZoneAction, Zones};
use crate::interface::{Direction, Interface};
use crate::routing::Family;

const FIREWALL: &str = "a stateful firewall";

impl<'a> Lowering<'a> {
    fn zones(&self) -> &'a Zones {
        &self.device.config.features.zones
    }

    /// Each zone that has members, with its value in [`ZONE`].
    fn numbered_zones(&self) -> impl Iterator<Item = (u128, &'a str)> + use<'a> {
        (1..).zip(self.zones().members.values().map(|(zone, _)| zone.as_str()).sorted().dedup())
    }

    pub(super) fn enter_zone(&mut self, interface: &Interface, family: Family) -> Vec<Action> {
        let Some((zone, place)) = self.zones().members.get(&interface.name) else { return vec![] };
        let number = self.numbered_zones().find(|(_, name)| name == zone).map_or(0, |(number, _)| number);
        let mut steps = vec![Action::set(ZONE, number)];
        if self.zones().pairs.contains_key(&(zone.clone(), SELF.into())) {
            let to_self = self.between_zones(zone, SELF, family, *place);
            let is_transit = self.is_transit(&interface.table(family));
            steps.extend(self.ask(vec![is_transit], vec![], to_self));
        }
        steps
    }

    pub(super) fn leave_zone(&mut self, exit: &Interface, family: Family) -> Vec<Action> {
        let Some(first) = self.zones().members.values().map(|&(_, place)| place).min() else { return vec![] };
        let refused = |place: Place| {
            vec![Action::Cite(Source::from(place).noting("only one of the two interfaces is in a zone")), Action::Exit]
        };
        let from = |number| Match::all([Test::exact(ZONE, number)]);
        let Some(&(ref to, place)) = self.zones().members.get(&exit.name) else {
            return vec![self.if_else(from(0), vec![], refused(first))];
        };
        let mut rules = Vec::new();
        for (number, zone) in self.numbered_zones() {
            let steps = self.between_zones(zone, to, family, place);
            rules.push((from(number), self.builder.program(steps), Source::default()));
        }
        let miss = (self.builder.program(refused(place)), Source::default());
        vec![self.first_match("", rules, miss)]
    }

    /// What the router's own packets meet on their way out, with the line of that policy. Without a policy, they all pass.
    pub(super) fn leave_own_zone(&mut self, exit: &Interface) -> Option<(Vec<Action>, Place)> {
        let (zone, member) = self.zones().members.get(&exit.name)?;
        let (_, place) = self.zones().pairs.get(&(SELF.into(), zone.clone()))?;
        Some((self.between_zones(SELF, zone, Family::V4, *member), *place))
    }

    fn between_zones(&mut self, from: &str, to: &str, family: Family, member: Place) -> Vec<Action> {
        let pair = |from: &str, to: &str| self.zones().pairs.get(&(from.into(), to.into()));
        let (forward, back, site) = (pair(from, to), pair(to, from), digest((from, to)));
        let mut steps = match forward {
            None if from == to => return vec![],
            None => vec![Action::Cite(Source::from(member).noting("no policy leads into this zone")), Action::Exit],
            Some((_, place)) if family == Family::V6 => {
                let why = format!("{FIREWALL} for IPv6, which isn't modelled");
                vec![self.undecided(Condition::Ipv6Zones(site), &why, *place)]
            }
            Some((classes, place)) => {
                let classes =
                    classes.iter().map(|(class, action)| (class, self.zone_action(class, *action, site))).collect();
                self.by_class(classes, site, vec![Action::Cite((*place).into()), Action::Exit])
            }
        };
        if let Some((_, place)) = back {
            let is_reply = self.in_session(site, *place);
            steps = vec![self.if_holds(is_reply, vec![], steps)];
        }
        steps
    }

    fn zone_action(&mut self, class: &Class, action: ZoneAction, site: u128) -> Vec<Action> {
        match action {
            ZoneAction::Inspect(place) => vec![self.observer(Condition::Inspection(site), FIREWALL, place)],
            ZoneAction::Pass(place) => vec![Action::Cite(place.into())],
            ZoneAction::Drop(Some(place)) => vec![Action::Cite(place.into()), Action::Exit],
            ZoneAction::Drop(None) => vec![Action::Exit],
            ZoneAction::Unknown => {
                let why = format!("an action of {FIREWALL}, which isn't modelled");
                vec![self.undecided(Condition::UnreadZoneAction(site), &why, class.place)]
            }
        }
    }

    fn in_session(&mut self, grounds: u128, place: Place) -> Test {
        let (key, label) = (Condition::Session(grounds), "a firewall session from earlier traffic");
        self.holds(key, label, ["absent", "present"], Certainty::Zero, place)
    }

    /// Runs `filter`, the interface's list, unless an inspection has opened it for a reply. Then inspects the packet.
    pub(super) fn inspect(&mut self, on: &Interface, direction: Direction, mut filter: Vec<Action>) -> Vec<Action> {
        let (device, all) = (self.device, &self.device.config.features.inspections);
        let sites = all.iter().map(|site| (device.shared_name(&site.interface), site.direction, &site.name));
        let grounds = digest(sites.sorted().collect_vec());
        // A reply crosses the inspecting interface the other way, and so any other interface the same way.
        let opening = all.iter().find(|site| (site.interface == on.name) != (site.direction == direction));
        if !filter.is_empty()
            && let Some(opening) = opening
        {
            let is_reply = self.in_session(grounds, opening.place);
            filter = vec![self.if_holds(is_reply, vec![], filter)];
        }
        if let Some(own) = all.iter().find(|site| site.interface == on.name && site.direction == direction) {
            let inspected = Match::default().and_any(any_value(Field::PROTO, [proto::TCP, proto::UDP, proto::ICMP]));
            let observer = self.observer(Condition::Inspection(grounds), FIREWALL, own.place);
            filter.push(self.if_else(inspected, vec![observer], vec![]));
        }
        filter
    }
}
