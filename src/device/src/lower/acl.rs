//! Lowers an access list to a stage.

use itertools::iproduct;
use samefate_hsa::{Action, Certainty, Code, Match, Place, ProgramId, Role, Rule, Source, StageId};

use super::feature_key::FeatureKey;
use super::lowering::Lowering;
use super::parts::call;
use crate::acl::{Acl, Verdict, full_name, undefined_name};
use crate::interface::{Direction, Interface};
use crate::routing::Family;

impl<'a> Lowering<'a> {
    /// An action that stops the packets which the interface's list denies, and lets the rest carry on.
    pub(super) fn filter(&mut self, interface: &'a Interface, family: Family, direction: Direction) -> Option<Action> {
        let (name, _) = self.applied_list(interface, family, direction)?;
        let Some((name, acl)) = self.device.config.list(family, name) else { return Some(Action::Exit) };
        let stop = self.builder.program([Action::Exit]);
        let stage = self.acl_stage(name, acl, direction, ProgramId::NOTHING, stop);
        self.builder.stage_mut(stage).role = if direction == Direction::In { Role::InFilter } else { Role::OutFilter };
        Some(call(stage))
    }

    /// A program that runs `permit` or `deny`, as the list of this name decides, even if the list is missing.
    pub(super) fn acl_program(
        &mut self,
        family: Family,
        name: &str,
        direction: Direction,
        [permit, deny]: [ProgramId; 2],
    ) -> ProgramId {
        match self.device.config.list(family, name) {
            Some((name, acl)) => {
                let stage = self.acl_stage(name, acl, direction, permit, deny);
                self.builder.program([call(stage)])
            }
            None if self.conventions().missing_list == Verdict::Permit => permit,
            None => deny,
        }
    }

    /// The name of an interface's list and the line that applies it, unless the list is missing and so permits all.
    pub(super) fn applied_list(
        &self,
        interface: &'a Interface,
        family: Family,
        direction: Direction,
    ) -> Option<(&'a str, Place)> {
        let (name, place) = interface.access_group(family, direction)?;
        let may_deny =
            self.conventions().missing_list == Verdict::Deny || self.device.config.list(family, name).is_some();
        may_deny.then_some((name, *place))
    }

    /// A stage that runs `permit` or `deny`, as the list decides.
    pub(super) fn acl_stage(
        &mut self,
        name: &'a str,
        acl: &Acl,
        direction: Direction,
        permit: ProgramId,
        deny: ProgramId,
    ) -> StageId {
        if let Some(&stage) = self.cache.acl_stages.get(&(name, direction, permit, deny)) {
            return stage;
        }
        let conventions = self.conventions();
        let mut rules = Vec::new();
        let mut priority = u32::MAX;
        let mut add = |matches: Vec<Match>, verdict, source: Source| {
            let program = if verdict == Verdict::Permit { permit } else { deny };
            priority = priority.saturating_sub(1);
            rules.extend(matches.into_iter().map(|matches| Rule { priority, matches, program, source }));
        };
        let stated = acl.entries().map(|(entry, place)| (entry, *place, Source::from(*place)));
        let implicit = conventions.implicit_entries(acl.family());
        for (entry, place, source) in
            stated.chain(implicit.map(|(entry, note)| (entry, acl.place, Source::implied(note))))
        {
            for verdict in entry.verdict.map_or(vec![Verdict::Permit, Verdict::Deny], |verdict| vec![verdict]) {
                add(self.entry_matches(entry, verdict, direction, place), verdict, source);
            }
        }
        // If the device refuses every entry, the list is empty.
        if acl.entries().all(|(entry, _)| self.may_be_refused(entry)) {
            let key = FeatureKey::AllEntriesRefused(self.fingerprints.of_acl(acl));
            let wording = ["in force", &format!("empty, as {} refuses its entries", conventions.platform)];
            let is_empty = self.holds(key, &format!("access list {name}"), wording, Certainty::Unknown, acl.place);
            add(vec![Match::all([is_empty])], conventions.missing_list, acl.place.into());
        }
        let id = self.builder.stage(format!("access list {name}"));
        let stage = self.builder.stage_mut(id);
        stage.rules = rules;
        (stage.miss, stage.miss_source) = match conventions.unmatched {
            Verdict::Permit => (permit, Source::implied("implicit permit")),
            Verdict::Deny => (deny, Source::implied("implicit deny")),
        };
        self.cache.acl_stages.insert((name, direction, permit, deny), id);
        id
    }

    pub(super) fn warn_of_missing_lists(&mut self) {
        let interfaces = self.device.config.live_interfaces();
        for (interface, family, direction) in iproduct!(interfaces, Family::BOTH, [Direction::In, Direction::Out]) {
            if let Some((name, place)) = interface.access_group(family, direction) {
                self.warn_if_missing(family, name, *place);
            }
        }
    }

    pub(super) fn warn_if_missing(&mut self, family: Family, name: &str, place: Place) {
        let config = &self.device.config;
        if config.list(family, name).is_none() && self.cache.faults_reported.insert(place) {
            let name = full_name(family, name);
            let state = if config.acls.contains_key(&name) { "has no entries" } else { "is not defined" };
            self.warn_of_undefined(("access list", &name), state, self.missing_list_outcome(), place);
        }
    }

    pub(super) fn missing_list_outcome(&self) -> &'static str {
        if self.conventions().missing_list == Verdict::Permit { "permits everything" } else { "denies everything" }
    }

    pub(super) fn warn_of_undefined(
        &mut self,
        (kind, name): (&'static str, &str),
        state: &str,
        outcome: &str,
        place: Place,
    ) {
        let message = format!("{kind} {name} {state}, so it {outcome}");
        let hint = "check its name, and that the whole config was captured";
        self.builder.warn(Code::UndefinedName.at(place, message).hint(hint).about(undefined_name(kind, name)));
    }
}
