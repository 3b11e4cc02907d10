//! An access list as a stage.

use samefate_hsa::{
    Action, Certainty, Diagnostic, Field, Match, Place, ProgramId, Rule, Source, StageId, Test, Variable, frag,
};

use super::{Lowering, call};
use crate::acl::{Acl, Entry, Spans, Unread, Verdict};
use crate::config::{Direction, Interface};
use crate::keys::digest;
use crate::routes::Family;

impl<'a> Lowering<'a> {
    /// An action that stops the packets which the interface's list denies, and lets the rest carry on.
    pub(super) fn filter(&mut self, interface: &'a Interface, family: Family, direction: Direction) -> Option<Action> {
        let (name, acl) = self.router.config.filter(interface, family, direction)?;
        let stop = self.builder.program([Action::Exit]);
        Some(call(self.acl_stage(name, acl, direction, ProgramId::NOTHING, stop)))
    }

    pub(super) fn acl_stage(
        &mut self,
        name: &'a str,
        acl: &Acl,
        direction: Direction,
        permit: ProgramId,
        deny: ProgramId,
    ) -> StageId {
        if let Some(&stage) = self.acl_stages.get(&(name, direction, permit)) {
            return stage;
        }
        let mut rules = Vec::new();
        let mut priority = u32::MAX;
        let mut add = |matches: Vec<Match>, verdict, place: Place| {
            let program = if verdict == Verdict::Permit { permit } else { deny };
            priority = priority.saturating_sub(1);
            rules.extend(matches.into_iter().map(|matches| Rule { priority, matches, program, source: place.into() }));
        };
        for (entry, place) in acl.entries() {
            for verdict in entry.verdict.map_or(vec![Verdict::Permit, Verdict::Deny], |verdict| vec![verdict]) {
                let condition = entry.unread.as_ref().map(|unread| self.condition(unread, verdict, direction, *place));
                add(matches(entry, verdict, condition), verdict, *place);
            }
        }
        // If IOS refuses every entry, the list is empty and permits all.
        if acl.entries().all(|(entry, _)| entry.unread.as_ref().is_some_and(|unread| unread.fault.is_some())) {
            let key = format!("ios empty list {:x}", self.keys.of_acl(acl));
            let label = format!("access list {name}");
            let wording = ["in force", "empty, as IOS refuses its entries"];
            let empty =
                self.builder.variable(Variable::boolean(key, label, wording, Certainty::Unknown, acl.place.into()));
            add(vec![Match::all([Test::exact(empty.field(), 1)])], Verdict::Permit, acl.place);
        }
        let id = self.builder.stage(format!("access list {name}"));
        let stage = self.builder.stage_mut(id);
        (stage.rules, stage.miss) = (rules, deny);
        stage.miss_source = Source::implied("implicit deny");
        self.acl_stages.insert((name, direction, permit), id);
        id
    }

    /// Stands for the part of an entry that we can't read.
    fn condition(&mut self, unread: &Unread, verdict: Verdict, direction: Direction, place: Place) -> Test {
        if let Some(fault) = &unread.fault
            && self.faults_reported.insert(place)
        {
            let warning = Diagnostic::new(place, format!("can't read this access list entry: {fault}"));
            self.builder.warn(warning.hint("check it against the device; a port or protocol can be given by number"));
        }
        // The header changes between the two directions, so the same text is another condition.
        let key =
            format!("ios entry {:x}", digest((&unread.text, self.keys.of_names(&unread.text), verdict, direction)));
        let label = match unread.fault {
            Some(_) => "an access list entry that can't be read",
            None => "an access list entry with a term that isn't modelled",
        };
        let variable =
            Variable::boolean(key, label.into(), ["not matched", "matched"], Certainty::Unknown, place.into());
        Test::exact(self.builder.variable(variable).field(), 1)
    }
}

/// Disjoint matches for an entry. A later fragment has no ports, flags or ICMP type: a permit that
/// tests those passes it on the strength of its IP header, and such a deny skips it.
fn matches(entry: &Entry, verdict: Verdict, condition: Option<Test>) -> Vec<Match> {
    let with = |fragments: Option<Test>, transport: &[Spans]| {
        let conditions = entry.network.iter().chain(transport);
        let single = conditions.clone().filter(|spans| spans.len() == 1).flatten().copied();
        let tests = Match::all(fragments.into_iter().chain(single).chain(condition));
        let alternatives = conditions.filter(|spans| spans.len() != 1);
        alternatives.fold(tests, |all, spans| all.and_any(spans.iter().map(|&test| Match::all([test]))))
    };
    if entry.transport.is_empty() {
        return vec![with(None, &[])];
    }
    let initial = with(Some(Test::range(Field::FRAG, frag::NO, frag::FIRST)), &entry.transport);
    let later = (verdict == Verdict::Permit).then(|| with(Some(Test::exact(Field::FRAG, frag::LATER)), &[]));
    [initial].into_iter().chain(later).collect()
}

impl Lowering<'_> {
    pub(super) fn warn_of_missing_lists(&mut self) {
        let config = &self.router.config;
        for interface in config.live_interfaces() {
            for direction in [Direction::In, Direction::Out] {
                if let Some((name, place)) = interface.access_group(Family::V4, direction)
                    && config.filter(interface, Family::V4, direction).is_none()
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
