//! Lowers an access list to a stage.

use itertools::iproduct;
use samefate_hsa::{Action, Certainty, Match, Place, ProgramId, Role, Rule, Source, StageId};

use super::lowering::Lowering;
use super::parts::{call, undefined};
use crate::acl::{Acl, Verdict, full_name};
use crate::device::Condition;
use crate::interface::{Direction, Interface};
use crate::routing::Family;

/// What a packet runs if a list permits it, and if the list denies it.
type Outcomes = [ProgramId; 2];

impl<'a> Lowering<'a> {
    /// An action that stops the packets which the interface's list denies, and lets the rest carry on.
    pub(super) fn filter(&mut self, interface: &'a Interface, family: Family, direction: Direction) -> Option<Action> {
        let (name, _) = self.device.config.filter(interface, family, direction)?;
        let Some((name, acl)) = self.device.config.list(family, name) else { return Some(Action::Exit) };
        let stop = self.builder.program([Action::Exit]);
        let stage = self.acl_stage(name, acl, direction, [ProgramId::NOTHING, stop]);
        self.builder.stage_mut(stage).role = if direction == Direction::In { Role::InFilter } else { Role::OutFilter };
        Some(call(stage))
    }

    /// The same, behind a citation of the line that applies the list.
    pub(super) fn cited_filter(&mut self, on: &'a Interface, family: Family, direction: Direction) -> Vec<Action> {
        let applied = on.access_group(family, direction).map(|(_, place)| Action::Cite((*place).into()));
        applied.zip(self.filter(on, family, direction)).map_or(vec![], |(applied, filter)| vec![applied, filter])
    }

    /// A program that runs one of the outcomes, as the list of this name decides, even if the list is missing.
    pub(super) fn acl_program(&mut self, family: Family, name: &str, way: Direction, then: Outcomes) -> ProgramId {
        match self.device.config.list(family, name) {
            Some((name, acl)) => {
                let stage = self.acl_stage(name, acl, way, then);
                self.builder.program([call(stage)])
            }
            None if self.conventions().missing_list == Verdict::Permit => then[0],
            None => then[1],
        }
    }

    /// A stage that runs one of the outcomes, as the list decides.
    pub(super) fn acl_stage(&mut self, name: &'a str, acl: &Acl, direction: Direction, then: Outcomes) -> StageId {
        let [permit, deny] = then;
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
        let implicit = implicit.map(|(entry, note)| (entry, acl.place, Source::implied(note)));
        for (entry, place, source) in stated.chain(implicit) {
            for verdict in entry.verdict.map_or(vec![Verdict::Permit, Verdict::Deny], |verdict| vec![verdict]) {
                add(self.entry_matches(entry, verdict, direction, place), verdict, source);
            }
        }
        // If the device refuses every entry, the list is empty.
        if acl.entries().all(|(entry, _)| self.may_be_refused(entry)) {
            let key = Condition::AllEntriesRefused(self.fingerprints.of_acl(acl));
            let wording = ["in force", &format!("empty, as {} refuses its entries", conventions.platform)];
            let is_empty = self.holds(key, &format!("access list {name}"), wording, Certainty::Unknown, acl.place);
            add(vec![Match::all([is_empty])], conventions.missing_list, acl.place.into());
        }
        let miss = match conventions.unmatched {
            Verdict::Permit => (permit, Source::implied("implicit permit")),
            Verdict::Deny => (deny, Source::implied("implicit deny")),
        };
        let id = self.new_stage(&format!("access list {name}"), rules, miss);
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
            self.builder.warn(undefined("access list", &name, state, self.missing_list_outcome(), place));
        }
    }

    pub(super) fn missing_list_outcome(&self) -> &'static str {
        if self.conventions().missing_list == Verdict::Permit { "permits everything" } else { "denies everything" }
    }
}
