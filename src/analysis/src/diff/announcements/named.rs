//! `--route-map` and `--prefix-list`: two policies, without the rest of their devices.

use itertools::Itertools;
use samefate_device::routing::policy::{Attributes, NamedPolicy, PolicyKind};

use super::answer::SessionName;
use super::chains::{self, Variant};
use crate::device::{Model, NamedDevice};
use crate::diff::answer::{SIDES, Undecided};
use crate::diff::lists::list_names;
use crate::diff::outcome::Outcome;
use crate::diff::pairing::DevicePair;
use crate::diff::question::Question;
use crate::error::{Code, Error, name_hint};
use crate::translators::configured_vendors;

/// `names` is the value of the flag.
pub(in crate::diff) fn compare(
    pair: &DevicePair,
    kind: PolicyKind,
    names: &str,
    question: Question,
) -> Result<Outcome, Error> {
    let names = list_names(names);
    let (before, after) = rayon::join(|| find(pair, 0, kind, names[0]), || find(pair, 1, kind, names[1]));
    let (before, after) = (before?, after?);
    let doubt = |why: String, place| Undecided::at(Some(pair.name(0)), why, place, question.sources);
    let policies = match (before.policy, after.policy) {
        (Ok(before), Ok(after)) => [before, after],
        (before, after) => {
            let why = format!("this line of the {kind} isn't modelled, or names a list that is missing");
            let unread = [before, after].into_iter().filter_map(Result::err);
            return Ok(Outcome::default().with_doubts(unread.map(|place| doubt(why.clone(), place.into())).collect()));
        }
    };
    let kinds = policies.iter().flat_map(|policy| policy.distinct_kinds()).unique();
    let variant =
        |kind| Variant { kind, chains: policies.clone().map(|policy| vec![policy]), plain: Attributes::default() };
    let name = SessionName { device: pair.name(0).into(), ..SessionName::default() };
    let compared = chains::compare(&name, &kinds.map(variant).collect_vec(), [&[], &[]], None, question);
    let unfinished = |stopped| doubt(format!("the {kind}s were not compared in full: {stopped}"), after.place.into());
    let outcome = Outcome::equivalent().with_doubts(compared.doubt.map(unfinished).into_iter().collect());
    Ok(outcome.with_announcements(compared.changes))
}

fn flag(kind: PolicyKind) -> &'static str {
    if kind == PolicyKind::RouteMap { "--route-map" } else { "--prefix-list" }
}

fn find(pair: &DevicePair, side: usize, kind: PolicyKind, name: &str) -> Result<NamedPolicy, Error> {
    let Some(NamedDevice { name: device_name, model: Model::Configured(device), .. }) = pair.devices[side] else {
        let message = format!("the {} side is no {} device, so it has no {kind}s", SIDES[side], configured_vendors());
        return Err(Error::of(Code::Usage, message).at(flag(kind)));
    };
    device.named_policies(&|own, own_name| own == kind && own_name == name).pop().ok_or_else(|| {
        let known = device.named_policies(&|own, _| own == kind);
        let family = if kind == PolicyKind::PrefixList { "IPv4 " } else { "" };
        Error::of(Code::UndefinedName, format!("{device_name} ({}) has no {family}{kind} `{name}`", SIDES[side]))
            .at(flag(kind))
            .hint(name_hint(name, known.iter().map(|policy| policy.name.as_str())))
    })
}
