//! The packets that an entry matches, given the groups, time ranges and state that it names.

use std::sync::Arc;

use samefate_hsa::{Certainty, Code, Field, Match, Pattern, Place, Test, Variable, frag};

use super::Lowering;
use crate::acl::{Contents, Entry, GroupKind, Member, Reference, Spans, Unread, Verdict};
use crate::config::Direction;
use crate::digest::digest;
use crate::words::after;

const MATCHED: [&str; 2] = ["not matched", "matched"];

impl<'a> Lowering<'a> {
    pub(super) fn entry_matches(
        &mut self,
        entry: &Entry,
        verdict: Verdict,
        direction: Direction,
        place: Place,
    ) -> Vec<Match> {
        let (mut network, mut transport) = (entry.network.clone(), entry.transport.clone());
        let mut services = None;
        network.extend(entry.unread.as_ref().map(|unread| vec![self.unread(unread, verdict, direction, place)]));
        for reference in &entry.references {
            let mut group = |kind, name: &str| {
                let contents = self.group(kind, name, place);
                let more = contents.doubt.as_ref().map(|doubt| {
                    let key = digest((reference, self.keys.of_names(name), verdict, direction));
                    let (key, label) =
                        (format!("ios group {key:x}"), format!("the unknown part of object group {name}"));
                    self.holds(key, label, MATCHED, Certainty::Unknown, doubt.place.unwrap_or(place))
                });
                (contents, more)
            };
            match reference {
                Reference::Addresses(name, field) => {
                    let (contents, more) = group(GroupKind::Addresses, name);
                    network.push(values(&contents, *field).chain(more).collect());
                }
                Reference::Ports(name, field) => match group(GroupKind::Ports, name) {
                    (contents, None) => transport.push(values(&contents, *field).collect()),
                    // Even later fragments are in doubt, as IOS may have refused the entry.
                    (_, Some(unknown)) => network.push(vec![unknown]),
                },
                Reference::Services(name) => {
                    let (contents, more) = group(GroupKind::Services, name);
                    let known = contents.members.iter().flat_map(|member| match member {
                        Member::Service { network, transport } => matches(network, transport, verdict),
                        _ => vec![],
                    });
                    services = Some(known.chain(more.map(|test| Match::all([test]))).collect::<Vec<_>>());
                }
                Reference::TimeRange(name) => network.extend(self.time_range(name, place).map(|test| vec![test])),
                Reference::Carries(what) => {
                    let key = format!("ios carries {what}");
                    network.push(vec![self.holds(key, what.clone(), ["absent", "present"], Certainty::Zero, place)]);
                }
            }
        }
        let found = matches(&network, &transport, verdict);
        match services {
            Some(services) => found.into_iter().map(|found| found.and_any(services.clone())).collect(),
            None => found,
        }
    }

    pub(super) fn may_be_refused(&self, entry: &Entry) -> bool {
        let objects = &self.router.config.objects;
        let is_missing = |reference: &Reference| match reference {
            Reference::Addresses(name, _) => !objects.has_members(GroupKind::Addresses, name),
            Reference::Ports(name, _) => !objects.has_members(GroupKind::Ports, name),
            Reference::Services(name) => !objects.has_members(GroupKind::Services, name),
            Reference::TimeRange(_) | Reference::Carries(_) => false,
        };
        entry.unread.as_ref().is_some_and(|unread| unread.fault.is_some()) || entry.references.iter().any(is_missing)
    }

    fn group(&mut self, kind: GroupKind, name: &str, place: Place) -> Arc<Contents<'a>> {
        let objects = &self.router.config.objects;
        let contents = self.groups.entry((kind, name.to_owned())).or_insert_with(|| {
            let contents = objects.contents(kind, name, place);
            contents.doubt.iter().for_each(|doubt| self.builder.warn(doubt.clone()));
            Arc::new(contents)
        });
        contents.clone()
    }

    /// `None` if the entry is always in force. Ranges overlap and expire, so no value is known to occur.
    fn time_range(&mut self, name: &str, place: Place) -> Option<Test> {
        let Some((hours, defined)) = self.router.config.objects.time_range(name) else {
            if self.faults_reported.insert(place) {
                let warning =
                    Code::UndefinedName.at(place, format!("time range {name} is not defined, so it is always active"));
                self.builder.warn(warning.hint("check its name, and that the whole config was captured"));
            }
            return None;
        };
        let (key, label) = (format!("ios time range {hours:x}"), format!("time range {name}"));
        Some(self.holds(key, label, ["inactive", "active"], Certainty::Unknown, defined))
    }

    /// Stands for the part of an entry that we can't read.
    fn unread(&mut self, unread: &Unread, verdict: Verdict, direction: Direction, place: Place) -> Test {
        if let Some(fault) = &unread.fault
            && self.faults_reported.insert(place)
        {
            let warning = Code::Syntax.at(place, format!("can't read this access list entry: {fault}"));
            self.builder.warn(warning.hint("check it against the device; a port or protocol can be given by number"));
        }
        let reflexive = after(&unread.text, "eval[uate]");
        let text = reflexive.unwrap_or(&unread.text);
        // The header changes between the two directions, so the same text is another condition.
        let key = format!("ios entry {:x}", digest((text, self.keys.of_names(text), verdict, direction)));
        let label = match (&unread.fault, reflexive) {
            (Some(_), _) => "an access list entry that can't be read",
            (None, Some(_)) => "a reflexive entry that earlier traffic may have opened",
            (None, None) => "an access list entry with a term that isn't modelled",
        };
        self.holds(key, label.into(), MATCHED, Certainty::Unknown, place)
    }

    pub(super) fn holds(
        &mut self,
        key: String,
        label: String,
        wording: [&str; 2],
        certainty: Certainty,
        place: Place,
    ) -> Test {
        Test::exact(
            self.builder.variable(Variable::boolean(key.into(), label, wording, certainty, place.into())).field(),
            1,
        )
    }
}

/// A group's addresses or ports, as tests of `field`.
fn values<'c>(contents: &'c Contents, field: Field) -> impl Iterator<Item = Test> + 'c {
    let tests = contents.members.iter().flat_map(|member| match member {
        Member::Values(tests) => tests.as_slice(),
        _ => &[],
    });
    tests.map(move |test| match test.pattern() {
        Pattern::Bits { value, mask } => Test::masked(field, value, mask),
        Pattern::Range { low, high } => Test::range(field, low, high),
    })
}

/// Disjoint matches for an entry. A later fragment has no ports, flags or ICMP type: a permit that
/// tests those passes it on the strength of its IP header, and such a deny skips it.
pub(super) fn matches(network: &[Spans], transport: &[Spans], verdict: Verdict) -> Vec<Match> {
    let with = |fragments: Option<Test>, transport: &[Spans]| {
        let conditions = network.iter().chain(transport);
        let single = conditions.clone().filter(|spans| spans.len() == 1).flatten().copied();
        let tests = Match::all(fragments.into_iter().chain(single));
        let alternatives = conditions.filter(|spans| spans.len() != 1);
        alternatives.fold(tests, |all, spans| all.and_any(spans.iter().map(|&test| Match::all([test]))))
    };
    if transport.is_empty() {
        return vec![with(None, &[])];
    }
    let initial = with(Some(Test::range(Field::FRAG, frag::NO, frag::FIRST)), transport);
    let later = (verdict == Verdict::Permit).then(|| with(Some(Test::exact(Field::FRAG, frag::LATER)), &[]));
    [initial].into_iter().chain(later).collect()
}
