//! An access list as a stage.

use itertools::iproduct;
use samefate_hsa::{Action, Certainty, Code, Match, Place, ProgramId, Role, Rule, Source, StageId, Test, Variable};

use super::conditions::matches;
use super::{Lowering, call};
use crate::acl::{Acl, Entry, Style, Verdict, full_name};
use crate::config::{Direction, Interface};
use crate::routes::Family;

/// What every IPv6 list permits just before its implicit deny.
const NEIGHBOUR_DISCOVERY: [&str; 2] = ["permit icmp any any nd-na", "permit icmp any any nd-ns"];

impl<'a> Lowering<'a> {
    /// An action that stops the packets which the interface's list denies, and lets the rest carry on.
    pub(super) fn filter(&mut self, interface: &'a Interface, family: Family, direction: Direction) -> Option<Action> {
        let (name, acl) = self.router.config.filter(interface, family, direction)?;
        let stop = self.builder.program([Action::Exit]);
        let stage = self.acl_stage(name, acl, direction, ProgramId::NOTHING, stop);
        self.builder.stage_mut(stage).role = if direction == Direction::In { Role::InFilter } else { Role::OutFilter };
        Some(call(stage))
    }

    pub(super) fn acl_stage(
        &mut self,
        name: &'a str,
        acl: &Acl,
        direction: Direction,
        permit: ProgramId,
        deny: ProgramId,
    ) -> StageId {
        if let Some(&stage) = self.acl_stages.get(&(name, direction, permit, deny)) {
            return stage;
        }
        let mut rules = Vec::new();
        let mut priority = u32::MAX;
        let mut add = |matches: Vec<Match>, verdict, source: Source| {
            let program = if verdict == Verdict::Permit { permit } else { deny };
            priority = priority.saturating_sub(1);
            rules.extend(matches.into_iter().map(|matches| Rule { priority, matches, program, source }));
        };
        for (entry, place) in acl.entries() {
            for verdict in entry.verdict.map_or(vec![Verdict::Permit, Verdict::Deny], |verdict| vec![verdict]) {
                add(self.entry_matches(entry, verdict, direction, *place), verdict, (*place).into());
            }
        }
        for text in NEIGHBOUR_DISCOVERY.into_iter().filter(|_| acl.style == Style::Ipv6) {
            let Entry { network, transport, .. } = Entry::read(text, Style::Ipv6);
            let source = Source::implied("implicit permit of neighbour discovery");
            add(matches(&network, &transport, Verdict::Permit), Verdict::Permit, source);
        }
        // If IOS refuses every entry, the list is empty and permits all.
        if acl.entries().all(|(entry, _)| self.may_be_refused(entry)) {
            let key = format!("ios empty list {:x}", self.keys.of_acl(acl));
            let label = format!("access list {name}");
            let wording = ["in force", "empty, as IOS refuses its entries"];
            let empty = self.builder.variable(Variable::boolean(
                key.into(),
                label,
                wording,
                Certainty::Unknown,
                acl.place.into(),
            ));
            add(vec![Match::all([Test::exact(empty.field(), 1)])], Verdict::Permit, acl.place.into());
        }
        let id = self.builder.stage(format!("access list {name}"));
        let stage = self.builder.stage_mut(id);
        (stage.rules, stage.miss) = (rules, deny);
        stage.miss_source = Source::implied("implicit deny");
        self.acl_stages.insert((name, direction, permit, deny), id);
        id
    }

    pub(super) fn warn_of_missing_lists(&mut self) {
        let interfaces = self.router.config.live_interfaces();
        for (interface, family, direction) in iproduct!(interfaces, Family::BOTH, [Direction::In, Direction::Out]) {
            if let Some((name, place)) = interface.access_group(family, direction) {
                self.warn_if_missing(family, name, *place);
            }
        }
    }

    pub(super) fn warn_if_missing(&mut self, family: Family, name: &str, place: Place) {
        let config = &self.router.config;
        if config.list(family, name).is_none() && self.faults_reported.insert(place) {
            let name = full_name(family, name);
            let state = if config.acls.contains_key(&name) { "has no entries" } else { "is not defined" };
            let warning =
                Code::UndefinedName.at(place, format!("access list {name} {state}, so it permits everything"));
            self.builder.warn(warning.hint("check its name, and that the whole config was captured"));
        }
    }
}
