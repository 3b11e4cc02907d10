//! An intent file, and how it is read.

use std::fmt;
use std::path::Path;

use itertools::Itertools;
use samefate_hsa::syntax::{parse_match, split_in_port};
use samefate_hsa::{Diagnostic, Match, Set, Space};
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

use crate::error::{Code, Error, name_hint};
use crate::snapshot::read_document;
use crate::yaml::{ANY_PACKET, Document, Step, present};

pub(super) const GUIDE: &str = "docs/intent.md";
const MAX_CHANGES: usize = 1000;

pub(in crate::diff) struct Intent {
    pub(super) document: Document,
    pub(super) changes: Vec<Change>,
    /// It is being drafted, so the engine is to outline the differences that no change covers.
    pub is_draft: bool,
}

pub(super) struct Change {
    pub name: String,
    /// Each name is a `[DEVICE:]PORT` or a device. With none, the change is for every port.
    pub at: Vec<String>,
    /// Each match, as it was written and as it was read.
    pub packets: Vec<(String, Match)>,
    pub becomes: Option<Becomes>,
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
    #[serde(default, deserialize_with = "present")]
    becomes: Option<String>,
}

impl Intent {
    pub fn read(path: &Path) -> Result<Intent, Error> {
        Intent::parse(read_document(path, GUIDE)?)
    }

    pub(super) fn parse(document: Document) -> Result<Intent, Error> {
        let refusal = |code, message: &str, hint| Error::of(code, message).at(&document.path).hint(hint);
        let Some(written) = document.parse::<File>()?.changes else {
            let hint = "list them under `changes`, or write `changes: []`";
            return Err(refusal(Code::Missing, "this file lists no changes", hint));
        };
        if written.len() > MAX_CHANGES {
            let message = format!("this file is over the limit of {MAX_CHANGES} changes");
            return Err(refusal(Code::TooLarge, &message, "give a change a list of ports, or of matches"));
        }
        let (mut intent, mut space) = (Intent { document, changes: vec![], is_draft: false }, Space::default());
        for change in written {
            intent.changes.push(intent.next_change(change, &mut space)?);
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
        let packets: Vec<_> = written.packets.into_iter().map(read).try_collect()?;
        if let Some((first, second)) = split_at_a_comma(&packets, &self.document.text) {
            let message = format!("in brackets, YAML reads `{first},{second}` as two matches");
            let hint = "put each match in quotes, or leave the brackets out";
            return Err(failed(Code::Ambiguous, "packets", message).hint(hint));
        }
        if let Some((text, _)) = packets.iter().find(|(_, packets)| space.packets(packets).is_ok_and(Set::is_empty)) {
            let message = format!("no packet matches `{text}`");
            return Err(failed(Code::InvalidValue, "packets", message).hint("widen the match"));
        }
        let read = |text: String| {
            let hint = name_hint(&text, ["drop", "forward", "forward to PORT"]);
            read_fate(&text).ok_or_else(|| failed(Code::Syntax, "becomes", format!("`{text}` is no fate")).hint(hint))
        };
        Ok(Change { name, at: written.at, packets, becomes: written.becomes.map(read).transpose()? })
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

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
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
