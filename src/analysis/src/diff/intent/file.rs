//! An intent file, and how it is read.

use std::fmt;
use std::path::Path;

use itertools::Itertools;
use samefate_hsa::syntax::{parse_match, split_in_port};
use samefate_hsa::{Diagnostic, Field, Kind, Match, Set, Space};
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

use super::accept::Accepted;
use super::announcements::Intended;
use super::{addresses, announcements};
use crate::diff::answer::kind_words;
use crate::error::{Code, Error, name_hint};
use crate::snapshot::read_document;
use crate::yaml::{ANY_PACKET, Document, Step, present};

pub(super) const GUIDE: &str = "docs/intent.md";
const MAX_CHANGES: usize = 1000;
const KINDS: [Kind; 5] = [Kind::Permitted, Kind::Dropped, Kind::Elsewhere, Kind::Rewritten(Field::TTL), Kind::Control];

pub(in crate::diff) struct Intent {
    pub(super) document: Document,
    pub(super) changes: Vec<Change>,
    pub(super) announcements: Vec<Intended>,
    pub(super) accepted: Vec<Accepted>,
    /// It is being drafted, so the engine is to outline the differences that no change covers.
    pub is_draft: bool,
}

pub(super) struct Change {
    pub name: String,
    /// Each name is a `[DEVICE:]PORT` or a device. With none, the change is for every port.
    pub at: Vec<String>,
    /// Each match, as it was written, and as it was read together with `from` and `to`.
    pub packets: Vec<(String, Match)>,
    pub becomes: Option<Becomes>,
    /// The kinds of difference that it covers. With none, it covers all.
    pub only: Vec<Kind>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Becomes {
    Drop,
    Forward,
    ForwardTo(String),
}

impl fmt::Display for Becomes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Becomes::Drop => f.write_str("drop"),
            Becomes::Forward => f.write_str("forward"),
            Becomes::ForwardTo(port) => write!(f, "forward to {port}"),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<String>,
    changes: Option<Vec<Written>>,
    announcements: Option<Vec<announcements::Written>>,
    accept: Option<Vec<Accepted>>,
}

/// A key with no value is refused, since leaving it out makes the change wider.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    #[serde(default, deserialize_with = "one_or_more")]
    at: Vec<String>,
    #[serde(deserialize_with = "one_or_more")]
    packets: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    from: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    to: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    only: Vec<String>,
    #[serde(default, deserialize_with = "present")]
    becomes: Option<String>,
}

impl Intent {
    pub fn read(path: &Path) -> Result<Intent, Error> {
        Intent::parse(read_document(path, GUIDE)?)
    }

    pub(super) fn parse(document: Document) -> Result<Intent, Error> {
        let refusal = |code, message: &str, hint| Error::of(code, message).at(&document.path).hint(hint);
        let File { changes, announcements, accept, .. } = document.parse()?;
        let Some(written) = changes.or(announcements.as_ref().map(|_| vec![])) else {
            let hint = "list them under `changes`, or write `changes: []`";
            return Err(refusal(Code::Missing, "this file lists no changes", hint));
        };
        let (accepted, announcements) = (accept.unwrap_or_default(), announcements.unwrap_or_default());
        if written.len() + announcements.len() + accepted.len() > MAX_CHANGES {
            let message = format!("this file is over the limit of {MAX_CHANGES} changes");
            return Err(refusal(Code::TooLarge, &message, "give a change a list of ports, or of matches"));
        }
        if let Some(index) = accepted.iter().position(|entry| entry.reason.trim().is_empty()) {
            let error = Error::of(Code::Missing, "a line is accepted without a reason");
            let location = document.location(&[Step::Key("accept"), Step::Item(index)]);
            return Err(error.at(location).hint("say under `reason` why the line does no harm"));
        }
        let mut intent = Intent { document, changes: vec![], announcements: vec![], accepted, is_draft: false };
        let mut space = Space::default();
        for change in written {
            intent.changes.push(intent.next_change(change, &mut space)?);
        }
        for (index, written) in announcements.into_iter().enumerate() {
            let names =
                intent.changes.iter().map(|own| &own.name).chain(intent.announcements.iter().map(|own| &own.name));
            let read = written.read(index, |name| names.clone().any(|taken| taken == name), &intent.document)?;
            intent.announcements.push(read);
        }
        Ok(intent)
    }

    fn next_change(&self, written: Written, space: &mut Space) -> Result<Change, Error> {
        let failed = |code, key: &str, message: String| self.error(code, self.changes.len(), key, message);
        let name = written.name.trim().to_string();
        if name.is_empty() || self.changes.iter().any(|earlier| earlier.name == name) {
            let message = format!("the name `{name}` is empty, or is given twice");
            return Err(failed(Code::InvalidValue, "name", message).hint("give each change a name of its own"));
        }
        let read = |text: String| match read_packets(&text) {
            Ok(packets) => Ok((text, packets)),
            Err(problem) => Err(failed(problem.code, "packets", problem.message)
                .hint(problem.hint.unwrap_or("write it as ovs-ofctl does: tcp,nw_dst=10.0.0.1,tp_dst=80".into()))),
        };
        let mut packets: Vec<_> = written.packets.into_iter().map(read).try_collect()?;
        if let Some((first, second)) = split_at_a_comma(&packets, &self.document.text) {
            let message = format!("in brackets, YAML reads `{first},{second}` as two matches");
            let hint = "put each match in quotes, or leave the brackets out";
            return Err(failed(Code::Ambiguous, "packets", message).hint(hint));
        }
        for ((key, fields), texts) in addresses::KEYS.into_iter().zip([&written.from, &written.to]) {
            let hint = "write it as 10.0.0.1, 10.0.0.0/8 or 10.0.0.1-10.0.0.9";
            let refusal = |text| failed(Code::Syntax, key, format!("`{text}` is no address or range")).hint(hint);
            let ranges = texts.iter().map(|text| addresses::read(text, fields).ok_or_else(|| refusal(text)));
            let ranges: Vec<_> = ranges.try_collect()?;
            if !ranges.is_empty() {
                packets.iter_mut().for_each(|(_, own)| *own = std::mem::take(own).and_any(ranges.clone()));
            }
        }
        if let Some((text, _)) = packets.iter().find(|(_, packets)| space.packets(packets).is_ok_and(Set::is_empty)) {
            let message = format!("no packet matches `{text}`");
            return Err(failed(Code::InvalidValue, "packets", message).hint("widen the match"));
        }
        let read = |text: String| {
            let hint = name_hint(&text, ["drop", "forward", "forward to PORT"]);
            read_fate(&text).ok_or_else(|| failed(Code::Syntax, "becomes", format!("`{text}` is no fate")).hint(hint))
        };
        let becomes = written.becomes.map(read).transpose()?;
        let read = |text: &String| {
            let words = text.replace('-', " ").split_whitespace().join(" ").to_lowercase();
            let hint = name_hint(&words, KINDS.map(kind_words).iter().map(String::as_str));
            let refusal = || failed(Code::Syntax, "only", format!("`{text}` is no kind of difference")).hint(hint);
            KINDS.into_iter().find(|&kind| kind_words(kind) == words).ok_or_else(refusal)
        };
        Ok(Change { name, at: written.at, packets, becomes, only: written.only.iter().map(read).try_collect()? })
    }

    /// Whether a device must be compared even if nothing about it changed.
    pub fn concerns(&self, device: &str, is_device: impl Fn(&str) -> bool) -> bool {
        let may_name_it = |name: &String| {
            let owner = name.split_once(':').map_or(name.as_str(), |(owner, _)| owner).trim();
            owner.eq_ignore_ascii_case(device) || !is_device(owner)
        };
        self.changes
            .iter()
            .any(|Change { at, becomes, .. }| at.iter().any(may_name_it) || at.is_empty() && becomes.is_some())
    }

    /// An error at one key of the change with this index.
    pub(super) fn error(&self, code: Code, change: usize, key: &str, message: String) -> Error {
        Error::of(code, message).at(self.document.location(&[Step::Key("changes"), Step::Item(change), Step::Key(key)]))
    }
}

fn read_packets(text: &str) -> Result<Match, Diagnostic> {
    if text.eq_ignore_ascii_case(ANY_PACKET) {
        return Ok(Match::default());
    }
    match split_in_port(text)? {
        (Some(_), _) => Err(Code::InvalidValue.at(None, "`at` gives the ingress port").hint("leave in_port out")),
        (None, rest) if rest.is_empty() => {
            Err(Code::Missing.at(None, "no packets are named").hint(format!("write a match, or `{ANY_PACKET}`")))
        }
        (None, rest) => parse_match(&rest),
    }
}

/// Finds a match that YAML has cut in two, as in `[tcp,tp_dst=23]`, which would approve any change to TCP.
/// `[tcp, udp]` is meant as two.
fn split_at_a_comma<'a>(packets: &'a [(String, Match)], yaml: &str) -> Option<(&'a str, &'a str)> {
    let follows = |first: &str, second: &str| {
        let mut rests = yaml.split(first).skip(1).filter_map(|rest| rest.trim_start().strip_prefix(','));
        rests.any(|rest| rest.trim_start().starts_with(second))
    };
    let terms = packets.iter().map(|(text, _)| text.as_str()).tuple_windows();
    terms
        .filter(|(a, b): &(&str, &str)| !a.contains(',') && !b.contains(','))
        .find(|(first, second)| (first.contains('=') || second.contains('=')) && follows(first, second))
}

fn read_fate(text: &str) -> Option<Becomes> {
    let is = |word: &str, wanted: &str| word.eq_ignore_ascii_case(wanted);
    match &text.split_whitespace().collect_vec()[..] {
        [word] if is(word, "drop") => Some(Becomes::Drop),
        [word] if is(word, "forward") => Some(Becomes::Forward),
        [word, to, port @ ..] if is(word, "forward") && is(to, "to") && !port.is_empty() => {
            Some(Becomes::ForwardTo(port.join(" ")))
        }
        _ => None,
    }
}

pub(super) fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    deserializer.deserialize_any(OneOrMore)
}

struct OneOrMore;

impl<'de> Visitor<'de> for OneOrMore {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value, or a list of at least one")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(vec![text.trim().into()])
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(vec![number.to_string()])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut all = Vec::new();
        while let Some(item) = items.next_element::<String>()? {
            all.push(item.trim().into());
        }
        if all.is_empty() { Err(serde::de::Error::invalid_length(0, &self)) } else { Ok(all) }
    }
}
