//! Reads an intent file.

use std::fmt;
use std::path::Path;

use itertools::Itertools;
use samefate_hsa::{Diagnostic, Match, Set, Space};
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

use super::{Becomes, Change, Intent, error_in};
use crate::error::{Error, name_hint};
use crate::snapshot::read_document;
use crate::yaml::{ANY_PACKET, Document, present};

pub(super) const GUIDE: &str = "docs/intent.md";
const MAX_CHANGES: usize = 1000;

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
        let refusal = |message: &str, hint| Error::new(message).at(&document.path).hint(hint);
        let written = (document.parse::<File>()?.changes).ok_or_else(|| {
            refusal("this file lists no changes", "list them under `changes`, or write `changes: []`")
        })?;
        if written.len() > MAX_CHANGES {
            let message = format!("this file is over the limit of {MAX_CHANGES} changes");
            return Err(refusal(&message, "give a change a list of ports, or of matches"));
        }
        let (mut changes, mut space) = (Vec::<Change>::new(), Space::default());
        for (index, written) in written.into_iter().enumerate() {
            let failed = |key: &str, message: String| error_in(&document, index, key, message);
            let name = written.name.trim().to_string();
            if name.is_empty() || changes.iter().any(|earlier| earlier.name == name) {
                return Err(failed("name", format!("the name `{name}` is empty, or is given twice"))
                    .hint("give each change a name of its own"));
            }
            let read = |text: String| match read_packets(&text) {
                Ok(packets) => Ok((text, packets)),
                Err(problem) => Err(failed("packets", problem.message)
                    .hint(problem.hint.unwrap_or("write it as ovs-ofctl does: tcp,nw_dst=10.0.0.1,tp_dst=80".into()))),
            };
            let packets: Vec<_> = written.packets.into_iter().map(read).try_collect()?;
            if let Some((first, second)) = split_at_a_comma(&packets, &document.text) {
                return Err(failed("packets", format!("in brackets, YAML reads `{first},{second}` as two matches"))
                    .hint("put each match in quotes, or leave the brackets out"));
            }
            if let Some((text, _)) = packets.iter().find(|it| space.packets(&it.1).is_ok_and(Set::is_empty)) {
                return Err(failed("packets", format!("no packet matches `{text}`")).hint("widen the match"));
            }
            let read = |text: String| {
                read_fate(&text).ok_or_else(|| {
                    failed("becomes", format!("`{text}` is no fate"))
                        .hint(name_hint(&text, ["drop", "forward", "forward to PORT"]))
                })
            };
            changes.push(Change { name, at: written.at, packets, becomes: written.becomes.map(read).transpose()? });
        }
        Ok(Intent { document, changes, is_draft: false })
    }
}

fn read_packets(text: &str) -> Result<Match, Diagnostic> {
    if text.eq_ignore_ascii_case(ANY_PACKET) {
        return Ok(Match::default());
    }
    match samefate_openflow::split_in_port(text)? {
        (Some(_), _) => Err(Diagnostic::new(None, "`at` gives the ingress port").hint("leave in_port out")),
        (None, rest) if rest.is_empty() => {
            Err(Diagnostic::new(None, "no packets are named").hint(format!("write a match, or `{ANY_PACKET}`")))
        }
        (None, rest) => samefate_openflow::parse_match(&rest),
    }
}

/// As in `[tcp,tp_dst=23]`, which would approve any change to TCP. `[tcp, udp]` is meant as two.
fn split_at_a_comma<'a>(packets: &'a [(String, Match)], yaml: &str) -> Option<(&'a str, &'a str)> {
    let follows = |first: &str, second: &str| {
        let mut rests = yaml.split(first).skip(1).filter_map(|rest| rest.trim_start().strip_prefix(','));
        rests.any(|rest| rest.trim_start().starts_with(second))
    };
    let terms = packets.iter().map(|it| it.0.as_str()).tuple_windows();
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
