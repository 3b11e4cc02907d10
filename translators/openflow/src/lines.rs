//! Tells what a line is, and from that what a file is.

use nom::Parser;
use nom::bytes::complete::{tag, tag_no_case, take_till1, take_until};
use nom::character::complete::{alphanumeric1, char, space0, space1};
use nom::combinator::{map_opt, opt, verify};
use nom::sequence::{delimited, preceded, separated_pair};
use samefate_hsa::syntax::protocol::SHORTHANDS;
use samefate_hsa::syntax::tokens::{
    Item, Parsed, actions_keyword, is_decoration, item, items, lower_case, mac, separators, unquote,
};
use samefate_hsa::syntax::{fields, port_number};

use crate::command::Command;

/// Which command's output a file, or a section of one, holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// `dump-flows` output, or a file for `add-flows`.
    Flows,
    Groups,
    /// `ovs-ofctl show` or `dump-ports-desc`.
    Ports,
    /// `ovs-vsctl show`, or Mininet's `links`.
    Wiring,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind<'a> {
    Blank,
    /// Mininet's `*** NAME ---`.
    Banner(&'a str),
    /// A shell prompt, with or without a command.
    Prompt(Command<'a>),
    /// The first line of a reply. `more` says that another part follows.
    Header {
        kind: OutputKind,
        more: bool,
    },
    /// A line that only this kind of file has, without its comment.
    Content(OutputKind, &'a str),
    /// A tool's complaint in place of its output.
    Failure,
    Other,
}

/// The line must be trimmed.
pub fn classify(line: &str) -> LineKind<'_> {
    if ["cookie=", "table=", "priority="].iter().any(|start| line.starts_with(start)) {
        return LineKind::Content(OutputKind::Flows, without_comment(line));
    }
    let lower = lower_case(line);
    if let Some(comment) = line.strip_prefix('#') {
        let is_command = comment.trim_start().starts_with("ovs-ofctl ");
        let command = || Command { may_be_comment: !line.contains("--no-stats"), ..Command::read(line) };
        return if is_command { LineKind::Prompt(command()) } else { LineKind::Blank };
    }
    if lower.contains("***decode error") || ["ofpt_error", "ovs-ofctl: "].iter().any(|start| lower.starts_with(start)) {
        return LineKind::Failure;
    }
    if let Some(kind) = reply_kind(&lower) {
        return LineKind::Header { kind, more: lower.contains("[more]") };
    }
    if let Ok((_, name)) = banner(line) {
        return LineKind::Banner(name);
    }
    if is_prompt(line) {
        return LineKind::Prompt(Command::read(line));
    }
    let content = without_comment(line);
    match () {
        () if line.is_empty() || is_hang_up(line) => LineKind::Blank,
        () if is_group(&lower_case(content)) => LineKind::Content(OutputKind::Groups, content),
        () if port_line(line).is_ok() => LineKind::Content(OutputKind::Ports, line),
        () if link_line(line).is_ok() || bridge_line(line).is_some() => LineKind::Content(OutputKind::Wiring, line),
        () if has_actions(content) || is_bare_match(content) => LineKind::Content(OutputKind::Flows, content),
        () => LineKind::Other,
    }
}

/// Whether the line is what `ssh -t` prints once its command has ended. A connection that broke is reported in other words.
fn is_hang_up(line: &str) -> bool {
    ["Connection to ", "Shared connection to "].iter().any(|start| line.starts_with(start))
        && line.ends_with(" closed.")
}

fn without_comment(line: &str) -> &str {
    line.split_once('#').map_or(line, |(content, _)| content.trim_end())
}

fn is_group(lower: &str) -> bool {
    let starts_as_group = ["add ", "add,", "type="].iter().any(|start| lower.starts_with(start));
    lower.starts_with("group_id") || starts_as_group && lower.contains("group_id=")
}

fn reply_kind(lower: &str) -> Option<OutputKind> {
    match lower.split_whitespace().next()? {
        "nxst_flow" | "ofpst_flow" => Some(OutputKind::Flows),
        "nxst_group_desc" | "ofpst_group_desc" => Some(OutputKind::Groups),
        "ofpt_features_reply" | "ofpst_port_desc" | "ofpt_get_config_reply" => Some(OutputKind::Ports),
        _ => None,
    }
}

/// Reads the number, the name and the MAC from ` 1(eth0): addr:02:00:00:00:00:01`.
pub fn port_line(input: &str) -> Parsed<'_, (u16, &str, Option<u128>)> {
    let number = map_opt(alphanumeric1, port_number::parse);
    let name = delimited(char('('), take_until("):"), tag("):"));
    (number, name, opt(preceded((space0, tag_no_case("addr:"), space0), mac))).parse(input)
}

/// Reads the two ends from `s1-eth2<->s2-eth1 (OK OK)`.
pub fn link_line(input: &str) -> Parsed<'_, (&str, &str)> {
    let end = || take_till1(|c: char| c == '<' || c.is_whitespace());
    let has_interface = |(a, b): &(&str, &str)| a.contains("-eth") || b.contains("-eth");
    verify(separated_pair(end(), (space0, tag("<->"), space0), end()), has_interface).parse(input)
}

/// Reads the name from `Bridge "br0"`.
fn bridge_line(line: &str) -> Option<&str> {
    line.strip_prefix("Bridge ").map(str::trim).filter(|name| !name.contains(' ')).map(unquote)
}

fn banner(line: &str) -> Parsed<'_, &str> {
    delimited((tag("***"), space0), take_till1(char::is_whitespace), (space1, char('-'))).parse(line)
}

/// Whether the line is `$ ...`, `mininet> ...`, `[root@host ~]# ...`, or a command of ours without its prompt.
fn is_prompt(line: &str) -> bool {
    let before = line.split_whitespace().take(3).take_while(|word| !word.contains(['=', ',']) && !word.contains("->"));
    before.enumerate().any(|(index, word)| {
        word.ends_with(['$', '>', '%', '❯'])
            || word.ends_with('#') && word.len() > 1
            || index < 2 && ["ovs-ofctl", "ovs-vsctl", "dpctl"].contains(&word)
    })
}

pub fn has_actions(line: &str) -> bool {
    let lower = lower_case(line);
    lower.match_indices("action").any(|(start, _)| {
        // The `actions:` of a port list is no flow.
        actions_keyword(&lower[start..]).is_ok_and(|(rest, ())| lower[..lower.len() - rest.len()].ends_with('='))
    })
}

fn is_flow_term(term: &Item) -> bool {
    match term.value {
        "" => is_decoration(&term.key) || SHORTHANDS.iter().any(|(word, _)| *word == term.key),
        _ => {
            let is_known = ["table", "priority"].contains(&&*term.key) || is_decoration(&term.key);
            term.text.contains('=') && (is_known || fields::named(&term.key).is_some())
        }
    }
}

/// Whether the line is a flow whose actions are lost or misspelt, or a deletion. Neither may pass for a title.
fn is_bare_match(line: &str) -> bool {
    let is_verb = |term: &Item| ["add", "delete", "delete_strict"].contains(&term.text);
    let starts_as_flow = line.contains('=') && item(line).is_ok_and(|(_, first)| is_flow_term(&first));
    let only_terms =
        |terms: Vec<Item>| !terms.is_empty() && terms.iter().all(|term| is_flow_term(term) || is_verb(term));
    let ends_as_flow = line.rsplit([' ', ',']).next() == Some("drop");
    starts_as_flow || ends_as_flow || items(line).is_some_and(only_terms)
}

/// Whether a line is a flow rather than a sentence about one.
fn reads_as_flow(line: &str) -> bool {
    let (mut rest, mut unknown_words) = (line, 0);
    loop {
        rest = separators(rest).map_or(rest, |(rest, _)| rest);
        if actions_keyword(rest).is_ok() {
            return true;
        }
        let Ok((after, term)) = item(rest) else { return line.starts_with("cookie=") };
        unknown_words += usize::from(term.value.is_empty() && !is_flow_term(&term));
        if unknown_words > 1 {
            return false;
        }
        rest = after;
    }
}

/// What a file holds, judged by its first lines. One that holds flows among other things is `Flows`.
pub fn recognise(text: &str) -> Option<OutputKind> {
    const MAX_TITLE_LINES: usize = 8;
    const SAMPLE: usize = 40;
    let mut classes =
        text.lines().map(|line| (line, classify(line.trim()))).filter(|(_, class)| *class != LineKind::Blank);
    let (mut titles, mut promised) = (0, None);
    let first = loop {
        let Some((line, class)) = classes.next() else { return if titles == 0 { promised } else { None } };
        match class {
            LineKind::Header { kind: OutputKind::Flows, .. } => return Some(OutputKind::Flows),
            LineKind::Failure if line.contains("***") || promised.is_some() => return Some(OutputKind::Flows),
            LineKind::Banner(_) => promised = Some(OutputKind::Flows),
            LineKind::Prompt(command) if command.dumps_flows && !command.may_be_comment => {
                promised = Some(OutputKind::Flows)
            }
            LineKind::Prompt(_) if !has_actions(line) => {}
            LineKind::Content(OutputKind::Flows, flow) if reads_as_flow(flow) => {
                let is_prose = |(_, class): &(&str, LineKind)| *class == LineKind::Other;
                let (prose, flows): (Vec<_>, Vec<_>) = classes.take(SAMPLE).partition(is_prose);
                return (prose.len() + titles / 3 <= flows.len() + 1).then_some(OutputKind::Flows);
            }
            LineKind::Header { kind, .. } | LineKind::Content(kind, _) if kind != OutputKind::Flows => break kind,
            _ if line.starts_with("```") || titles == MAX_TITLE_LINES => return None,
            _ => titles += 1,
        }
    };
    let (mut has_flows, mut has_wires) = (false, text.contains("<->"));
    for (line, class) in classes {
        has_flows |=
            matches!(class, LineKind::Header { kind: OutputKind::Flows, .. } | LineKind::Content(OutputKind::Flows, _));
        has_wires |= line.trim_start().starts_with("Port ");
    }
    (first != OutputKind::Wiring || has_wires).then_some(if has_flows { OutputKind::Flows } else { first })
}
