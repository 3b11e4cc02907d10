//! `announcements`: the intended changes to the routes that routers accept and announce.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::interface::Direction;
use samefate_routing::policies::{PrefixRange, PrefixSet};
use serde::Deserialize;

use super::draft::one_or_more as write_values;
use super::file::one_or_more;
use crate::diff::announcements::{AnnouncementChange, AnnouncementKind, SessionName, direction_name};
use crate::diff::answer::{IntentAnswer, ListedChange, MissingChange};
use crate::diff::draft_file::quoted;
use crate::error::{Code, Error, name_hint};
use crate::yaml::{ANY_PACKET as ANY, Document, Step, present};

const KEY: &str = "announcements";
const MAX_DRAFTED_RANGES: usize = 10_000;
const ATTRIBUTES: [&str; 10] = [
    "as_path",
    "communities",
    "local_preference",
    "med",
    "metric_type",
    "next_hop",
    "origin",
    "other",
    "tag",
    "weight",
];

/// A key with no value is refused, since leaving it out makes the change wider.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    name: String,
    #[serde(default, deserialize_with = "present")]
    device: Option<String>,
    #[serde(default, deserialize_with = "present")]
    vrf: Option<String>,
    #[serde(default, deserialize_with = "present")]
    neighbour: Option<String>,
    #[serde(default, deserialize_with = "present")]
    direction: Option<String>,
    #[serde(deserialize_with = "one_or_more")]
    prefixes: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    except: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    when: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    only: Vec<String>,
    #[serde(default, deserialize_with = "present")]
    sets: Option<BTreeMap<String, String>>,
}

pub(super) struct Intended {
    pub name: String,
    device: Option<String>,
    vrf: Option<String>,
    neighbour: Option<Ipv4Addr>,
    direction: Option<Direction>,
    prefixes: PrefixSet,
    when: Vec<String>,
    only: Vec<AnnouncementKind>,
    sets: Option<BTreeMap<String, String>>,
}

fn tidy(text: &str) -> String {
    text.split_whitespace().join(" ").to_lowercase()
}

impl Written {
    /// `index` is its place in the file's list, and `is_taken` tells the names of earlier changes.
    pub fn read(self, index: usize, is_taken: impl Fn(&str) -> bool, document: &Document) -> Result<Intended, Error> {
        let failed = |code, key, message: String| {
            Error::of(code, message).at(document.location(&[Step::Key(KEY), Step::Item(index), Step::Key(key)]))
        };
        let unread = |key, text: &str, what| failed(Code::Syntax, key, format!("`{text}` is no {what}"));
        let name = self.name.trim().to_string();
        if name.is_empty() || is_taken(&name) {
            let message = format!("the name `{name}` is empty, or is given twice");
            return Err(failed(Code::InvalidValue, "name", message).hint("give each change a name of its own"));
        }
        let set = |key, texts: &[String]| {
            let range = |text: &String| match tidy(text) == ANY {
                true => Ok(PrefixRange { prefix: Ipv4Net::default(), lengths: 0..=32 }),
                false => text.parse().map_err(|()| {
                    unread(key, text, "range of prefixes")
                        .hint("write it as 10.0.0.0/8, 10.0.0.0/8 le 24 or 10.0.0.0/8 ge 16 le 24")
                }),
            };
            let ranges: Vec<_> = texts.iter().map(range).try_collect()?;
            PrefixSet::of(ranges).map_err(|_| {
                failed(Code::TooLarge, key, "there are too many prefixes".into()).hint("give wider ranges")
            })
        };
        let prefixes = set("prefixes", &self.prefixes)?.without(&set("except", &self.except)?);
        if prefixes.is_empty() {
            return Err(failed(Code::InvalidValue, "except", "no prefix is left".into()).hint("widen `prefixes`"));
        }
        let address = |text: String| {
            text.trim().parse().map_err(|_| unread("neighbour", &text, "IPv4 address").hint("write it as 192.0.2.1"))
        };
        let direction = |text: String| {
            let found = [Direction::In, Direction::Out].into_iter().find(|&own| direction_name(own) == tidy(&text));
            found.ok_or_else(|| unread("direction", &text, "direction").hint("write `in` or `out`"))
        };
        let kind = |text: &String| {
            let (words, known) = (tidy(&text.replace('-', " ")), AnnouncementKind::ALL.map(AnnouncementKind::words));
            let found = AnnouncementKind::ALL.into_iter().find(|kind| kind.words() == words);
            found.ok_or_else(|| {
                unread("only", text, "kind of change").hint(name_hint(&words, known.iter().map(String::as_str)))
            })
        };
        if let Some(key) = self.sets.iter().flat_map(BTreeMap::keys).find(|key| !ATTRIBUTES.contains(&key.as_str())) {
            return Err(unread("sets", key, "attribute").hint(name_hint(key, ATTRIBUTES)));
        }
        Ok(Intended {
            name,
            device: self.device,
            vrf: self.vrf,
            neighbour: self.neighbour.map(address).transpose()?,
            direction: self.direction.map(direction).transpose()?,
            prefixes,
            when: self.when.iter().map(|text| tidy(text)).collect(),
            only: self.only.iter().map(kind).try_collect()?,
            sets: self.sets,
        })
    }
}

impl Intended {
    /// Whether it speaks of such a change, whatever the prefixes.
    fn allows(&self, change: &AnnouncementChange) -> bool {
        let SessionName { device, vrf, neighbour, direction } = &change.session;
        let sets = change.sets.iter().map(|(&key, value)| (key, tidy(value)));
        let is_stated = |alternative: &String| self.when.contains(&tidy(alternative));
        self.device.as_ref().is_none_or(|name| name.trim().eq_ignore_ascii_case(device))
            && self.vrf.as_deref().map(str::trim) == vrf.as_deref()
            && self.neighbour.is_none_or(|address| Some(address.to_string()) == *neighbour)
            && self.direction.is_none_or(|own| Some(own) == *direction)
            && (self.only.is_empty() || self.only.contains(&change.kind))
            && (self.when.is_empty() || !change.when.is_empty() && change.when.iter().all(is_stated))
            && self.sets.as_ref().is_none_or(|own| own.iter().map(|(key, value)| (key.as_str(), tidy(value))).eq(sets))
    }
}

/// Marks each change that the intended ones cover, and adds those to the answer. `has_doubts` says that something is
/// undecided, which may be the change that is missing.
pub(super) fn judge(
    intended: &[Intended],
    changes: &mut [AnnouncementChange],
    has_doubts: bool,
    document: &Document,
    answer: &mut IntentAnswer,
) {
    let mut left = changes.iter().map(|change| change.set.clone()).collect_vec();
    for (index, own) in intended.iter().enumerate() {
        let is_touched =
            |change: &AnnouncementChange| own.allows(change) && !change.set.intersection(&own.prefixes).is_empty();
        let touched = changes.iter().positions(is_touched).collect_vec();
        for &at in &touched {
            left[at] = left[at].without(&own.prefixes);
            if left[at].is_empty() {
                changes[at].expected_by.get_or_insert(own.name.clone());
            }
        }
        let (name, at) = (own.name.clone(), Vec::from_iter(own.device.clone()));
        let change = ListedChange { name, at, announcements: touched, ..ListedChange::default() };
        if !change.announcements.is_empty() {
            answer.expected.push(change);
        } else if has_doubts {
            answer.undecided.push(change);
        } else {
            let (why, line) =
                ("none of its routes changed in this way".into(), document.line(&[Step::Key(KEY), Step::Item(index)]));
            answer.missing.push(MissingChange {
                change,
                why,
                file: document.path.clone(),
                line,
                counterexamples: vec![],
            });
        }
    }
    answer.unexpected_announcements = changes.iter().positions(|change| change.expected_by.is_none()).collect();
}

/// The part of an intent file that covers these changes, and no others.
pub(super) fn draft(changes: &[AnnouncementChange]) -> String {
    let mut text = if changes.is_empty() { String::new() } else { format!("{KEY}:\n") };
    for (change, number) in changes.iter().zip(1..) {
        let SessionName { device, vrf, neighbour, direction } = &change.session;
        _ = writeln!(text, "  - name: announcement {number}, {}", change.kind.words());
        let direction = direction.map(|direction| direction_name(direction).to_owned());
        let device = (!device.is_empty()).then(|| device.clone());
        for (key, value) in [("device", &device), ("vrf", vrf), ("neighbour", neighbour), ("direction", &direction)] {
            value.iter().for_each(|value| _ = writeln!(text, "    {key}: {}", quoted(value)));
        }
        let outline = change.set.outline(MAX_DRAFTED_RANGES);
        if outline.is_none() {
            text += "    # The prefixes that changed are too many to list.\n";
        }
        let words = |ranges: Vec<PrefixRange>| ranges.iter().map(ToString::to_string).collect_vec();
        let [prefixes, except] = outline.map_or([vec![ANY.into()], vec![]], |outline| outline.map(words));
        for (key, values) in [("prefixes", &prefixes), ("except", &except), ("when", &change.when)] {
            if !values.is_empty() {
                _ = writeln!(text, "    {key}:{}", write_values(values));
            }
        }
        _ = writeln!(text, "    only: [{}]", change.kind.words());
        if change.after.is_some() {
            let sets = change.sets.iter().map(|(key, value)| format!("{key}: {}", quoted(value))).join(", ");
            _ = writeln!(text, "    sets: {{{sets}}}");
        }
    }
    text
}
