//! The packets that an entry matches, given the groups, time ranges and state that it names.

use std::sync::Arc;

use samefate_hsa::{Certainty, Code, Diagnostic, Field, Match, Pattern, Place, Test, frag};

use super::lowering::Lowering;
use super::parts::undefined;
use crate::acl::{AnyOf, Contents, Entry, GroupFault, GroupKind, Member, Reference, Unread, UnreadCause, Verdict};
use crate::device::Condition;
use crate::digest::digest;
use crate::features::conventions::{FeatureConventions, LaterFragments};
use crate::interface::Direction;

const MATCHED: [&str; 2] = ["not matched", "matched"];

impl<'a> Lowering<'a> {
    pub(super) fn entry_matches(
        &mut self,
        entry: &Entry,
        verdict: Verdict,
        way: Direction,
        place: Place,
    ) -> Vec<Match> {
        let (mut network, mut transport) = (entry.network.clone(), entry.transport.clone());
        let takes_fragments =
            verdict == Verdict::Permit && self.conventions().later_fragments == LaterFragments::MatchPermits;
        let mut services = None;
        network.extend(entry.unread.as_ref().map(|unread| vec![self.unread(unread, verdict, way, place)]));
        for reference in &entry.references {
            let mut group = |kind, name: &str| {
                let contents = self.group(kind, name, place);
                let more = contents.fault.as_ref().map(|&(.., place)| {
                    let key = digest((reference, self.fingerprints.of_names(name), verdict, way));
                    let label = format!("the unknown part of object group {name}");
                    self.holds(Condition::UnknownGroupMembers(key), &label, MATCHED, Certainty::Unknown, place)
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
                    // Even later fragments are in doubt, as the device may have refused the entry.
                    (_, Some(unknown)) => network.push(vec![unknown]),
                },
                Reference::Services(name) => {
                    let (contents, more) = group(GroupKind::Services, name);
                    let known = contents.members.iter().flat_map(|member| match member {
                        Member::Service { network, transport } => matches(network, transport, takes_fragments),
                        _ => vec![],
                    });
                    services = Some(known.chain(more.map(|test| Match::all([test]))).collect::<Vec<_>>());
                }
                Reference::TimeRange(name) => network.extend(self.time_range(name, place).map(|test| vec![test])),
                Reference::Carries(what) => {
                    let key = Condition::Carries(what.clone());
                    network.push(vec![self.holds(key, what, ["absent", "present"], Certainty::Zero, place)]);
                }
            }
        }
        let found = matches(&network, &transport, takes_fragments);
        match services {
            Some(services) => found.into_iter().map(|found| found.and_any(services.clone())).collect(),
            None => found,
        }
    }

    pub(super) fn may_be_refused(&self, entry: &Entry) -> bool {
        let lacks = |kind, name| self.device.config.objects.group(kind, name).is_none();
        let is_invalid = matches!(entry.unread, Some(Unread { cause: UnreadCause::Invalid(_), .. }));
        is_invalid
            || entry.references.iter().any(|reference| match reference {
                Reference::Addresses(name, _) => lacks(GroupKind::Addresses, name),
                Reference::Ports(name, _) => lacks(GroupKind::Ports, name),
                Reference::Services(name) => lacks(GroupKind::Services, name),
                Reference::TimeRange(_) | Reference::Carries(_) => false,
            })
    }

    fn group(&mut self, kind: GroupKind, name: &str, place: Place) -> Arc<Contents<'a>> {
        let (objects, conventions) = (&self.device.config.objects, self.conventions());
        let contents = self.cache.groups.entry((kind, name.to_owned())).or_insert_with(|| {
            let contents = objects.contents(kind, name, place);
            if let Some((fault, name, place)) = &contents.fault {
                self.builder.warn(group_warning(*fault, name, *place, conventions));
            }
            Arc::new(contents)
        });
        contents.clone()
    }

    /// Returns `None` if the entry is always in force. Ranges overlap and expire, so neither value is known to occur.
    fn time_range(&mut self, name: &str, place: Place) -> Option<Test> {
        let Some(&(hours, defined)) = self.device.config.objects.time_ranges.get(name) else {
            if self.cache.faults_reported.insert(place) {
                self.builder.warn(undefined("time range", name, "is not defined", "is always active", place));
            }
            return None;
        };
        let label = format!("time range {name}");
        Some(self.holds(Condition::TimeRange(hours), &label, ["inactive", "active"], Certainty::Unknown, defined))
    }

    /// A test that stands for the part of an entry that isn't modelled.
    fn unread(&mut self, unread: &Unread, verdict: Verdict, direction: Direction, place: Place) -> Test {
        let (text, label) = match &unread.cause {
            UnreadCause::Invalid(fault) => {
                if self.cache.faults_reported.insert(place) {
                    let warning = Code::Syntax.at(place, format!("can't read this access list entry: {fault}"));
                    let hint = "check it against the device; a port or protocol can be given by number";
                    self.builder.warn(warning.hint(hint));
                }
                (&unread.text, "an access list entry that can't be read")
            }
            UnreadCause::Reflexive(list) => (list, "a reflexive entry that earlier traffic may have opened"),
            UnreadCause::Unsupported => (&unread.text, "an access list entry with a term that isn't modelled"),
        };
        // The header changes between the two directions, so the same text is another condition.
        let key = Condition::UnreadEntry(digest((text, self.fingerprints.of_names(text), verdict, direction)));
        self.holds(key, label, MATCHED, Certainty::Unknown, place)
    }
}

fn group_warning(fault: GroupFault, name: &str, place: Place, conventions: &FeatureConventions) -> Diagnostic {
    match fault {
        GroupFault::HoldsItself => Code::Conflict
            .at(place, format!("object group {name} holds itself, so what it matches is unknown"))
            .hint(format!("{} refuses this: break the cycle", conventions.platform)),
        GroupFault::Undefined => Code::UndefinedName
            .at(place, format!("object group {name} is empty or not defined, so what it matches is unknown"))
            .hint("check its name and kind, and that the whole config was captured"),
        GroupFault::UnreadRemoval => Code::Ambiguous
            .at(place, format!("can't tell what this removes from object group {name}"))
            .hint("write it as the config does"),
        GroupFault::UnreadMember => Code::Syntax
            .at(place, format!("can't read this member of object group {name}"))
            .hint(conventions.member_hint),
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

/// The disjoint matches of an entry. A later fragment has no ports, flags or ICMP type, so it fails the `transport`
/// conditions, unless `takes_fragments` lets it match by its IP header alone.
fn matches(network: &[AnyOf], transport: &[AnyOf], takes_fragments: bool) -> Vec<Match> {
    let with = |fragments: Option<Test>, transport: &[AnyOf]| {
        let conditions = network.iter().chain(transport);
        let single = conditions.clone().filter(|any_of| any_of.len() == 1).flatten().copied();
        let tests = Match::all(fragments.into_iter().chain(single));
        let alternatives = conditions.filter(|any_of| any_of.len() != 1);
        alternatives.fold(tests, |all, any_of| all.and_any(any_of.iter().map(|&test| Match::all([test]))))
    };
    if transport.is_empty() {
        return vec![with(None, &[])];
    }
    let initial = with(Some(Test::range(Field::FRAG, frag::NO, frag::FIRST)), transport);
    let later = takes_fragments.then(|| with(Some(Test::exact(Field::FRAG, frag::LATER)), &[]));
    [initial].into_iter().chain(later).collect()
}
