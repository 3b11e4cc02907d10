//! Tells what a line is, and from that what a file is.

use nom::Parser;
use nom::bytes::complete::{tag, take_till1};
use nom::character::complete::{char, space0, space1};
use nom::sequence::delimited;
use samefate_hsa::syntax::fields;
use samefate_hsa::syntax::protocol::SHORTHANDS;
use samefate_hsa::syntax::tokens::{Item, Parsed, actions_keyword, is_decoration, item, items, lower_case, separators};

use crate::command::Command;
use crate::port_list::port_line;
use crate::wiring::{bridge_line, link_line};

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `dump-flows` output, or a file for `add-flows`.
    Flows,
    Groups,
    /// `ovs-ofctl show` or `dump-ports-desc`.
    Ports,
    /// `ovs-vsctl show`, or Mininet's `links`.
    Wiring,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class<'a> {
    Blank,
    /// Mininet's `*** NAME ---`.
    Banner(&'a str),
    /// A shell prompt, with or without a command.
    Prompt(Command<'a>),
    /// The first line of a reply. `more` says that another part follows.
    Header {
        kind: Kind,
        more: bool,
    },
    /// A line that only this kind of file has, without its comment.
    Content(Kind, &'a str),
    /// A tool's complaint in place of its output.
    Failure,
    Other,
}

/// Takes a trimmed line.
pub fn classify(line: &str) -> Class<'_> {
    if ["cookie=", "table=", "priority="].iter().any(|start| line.starts_with(start)) {
        return Class::Content(Kind::Flows, without_comment(line));
    }
    let lower = lower_case(line);
    if let Some(comment) = line.strip_prefix('#') {
        let is_command = comment.trim_start().starts_with("ovs-ofctl ");
        return if is_command {
            Class::Prompt(Command { may_be_comment: !line.contains("--no-stats"), ..Command::read(line) })
        } else {
            Class::Blank
        };
    }
    if lower.contains("***decode error") || ["ofpt_error", "ovs-ofctl: "].iter().any(|start| lower.starts_with(start)) {
        return Class::Failure;
    }
    if let Some(kind) = reply_kind(&lower) {
        return Class::Header { kind, more: lower.contains("[more]") };
    }
    if let Ok((_, name)) = banner(line) {
        return Class::Banner(name);
    }
    if is_prompt(line) {
        return Class::Prompt(Command::read(line));
    }
    let content = without_comment(line);
    match () {
        () if line.is_empty() || is_hang_up(line) => Class::Blank,
        () if is_group(&lower_case(content)) => Class::Content(Kind::Groups, content),
        () if port_line(line).is_ok() => Class::Content(Kind::Ports, line),
        () if link_line(line).is_ok() || bridge_line(line).is_some() => Class::Content(Kind::Wiring, line),
        () if has_actions(content) || is_bare_match(content) => Class::Content(Kind::Flows, content),
        () => Class::Other,
    }
}

/// What `ssh -t` prints once its command has ended. A connection that broke is reported in other words.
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

fn reply_kind(lower: &str) -> Option<Kind> {
    match lower.split_whitespace().next()? {
        "nxst_flow" | "ofpst_flow" => Some(Kind::Flows),
        "nxst_group_desc" | "ofpst_group_desc" => Some(Kind::Groups),
        "ofpt_features_reply" | "ofpst_port_desc" | "ofpt_get_config_reply" => Some(Kind::Ports),
        _ => None,
    }
}

fn banner(line: &str) -> Parsed<'_, &str> {
    delimited((tag("***"), space0), take_till1(char::is_whitespace), (space1, char('-'))).parse(line)
}

/// `$ ...`, `mininet> ...`, `[root@host ~]# ...`, or a command of ours without its prompt.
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

/// A flow whose actions are lost or misspelt, or a deletion. Neither may pass for a title.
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
    let (mut rest, mut strangers) = (line, 0);
    loop {
        rest = separators(rest).map_or(rest, |(rest, _)| rest);
        if actions_keyword(rest).is_ok() {
            return true;
        }
        let Ok((after, term)) = item(rest) else { return line.starts_with("cookie=") };
        strangers += usize::from(term.value.is_empty() && !is_flow_term(&term));
        if strangers > 1 {
            return false;
        }
        rest = after;
    }
}

/// What a file holds, judged by its first lines. One that holds flows among other things is `Flows`.
pub fn recognise(text: &str) -> Option<Kind> {
    const MAX_TITLE_LINES: usize = 8;
    const SAMPLE: usize = 40;
    let mut classes =
        text.lines().map(|line| (line, classify(line.trim()))).filter(|(_, class)| *class != Class::Blank);
    let mut titles = 0;
    let mut promised = None;
    let first = loop {
        let Some((line, class)) = classes.next() else { return promised.filter(|_| titles == 0) };
        match class {
            Class::Header { kind: Kind::Flows, .. } => return Some(Kind::Flows),
            Class::Failure if line.contains("***") || promised.is_some() => return Some(Kind::Flows),
            Class::Banner(_) => promised = Some(Kind::Flows),
            Class::Prompt(command) if command.dumps_flows && !command.may_be_comment => promised = Some(Kind::Flows),
            Class::Prompt(_) if !has_actions(line) => {}
            Class::Content(Kind::Flows, flow) if reads_as_flow(flow) => {
                let is_prose = |(_, class): &(&str, Class)| *class == Class::Other;
                let (prose, flows): (Vec<_>, Vec<_>) = classes.take(SAMPLE).partition(is_prose);
                return (prose.len() + titles / 3 <= flows.len() + 1).then_some(Kind::Flows);
            }
            Class::Header { kind, .. } | Class::Content(kind, _) if kind != Kind::Flows => break kind,
            _ if line.starts_with("```") || titles == MAX_TITLE_LINES => return None,
            _ => titles += 1,
        }
    };
    let (mut has_flows, mut has_wires) = (false, text.contains("<->"));
    for (line, class) in classes {
        has_flows |= matches!(class, Class::Header { kind: Kind::Flows, .. } | Class::Content(Kind::Flows, _));
        has_wires |= line.trim_start().starts_with("Port ");
    }
    (first != Kind::Wiring || has_wires).then_some(if has_flows { Kind::Flows } else { first })
}
