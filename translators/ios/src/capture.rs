//! Splits a saved file or a terminal log into the lines that say something.
//!
//! Blank lines, the text of banners, pager marks, logins and the device's own chatter end here.

use std::borrow::Cow;

use itertools::Itertools;
use nom::Parser;
use nom::bytes::complete::{tag, take_till, take_while1};
use nom::character::complete::{char, one_of};
use nom::combinator::opt;
use nom::sequence::delimited;
use samefate_device::digest::digest;
use samefate_hsa::{Code, Diagnostic, FileId, Place, Text};

use crate::files::is_ruled;
use crate::terminal::is_login;
use crate::words::{Parsed, after, is_just, keyword, number};

/// Commands whose argument is free text between two delimiters.
const DELIMITED: &[&str] = &[
    "ban[ner] m[otd]",
    "ban[ner] l[ogin]",
    "ban[ner] e[xec]",
    "ban[ner] i[ncoming]",
    "ban[ner] s[lip-ppp]",
    "ban[ner] p[rompt-timeout]",
    "ban[ner] c[onfig-save]",
    "aaa authentication banner",
    "aaa authentication fail-message",
    "vacant-message",
    "refuse-message",
];

const PAGER: &str = "--More--";
const BACKSPACE: char = '\u{8}';

/// What only a router writes into a config. It ends such a config with `end`.
const SIGNS_OF_PRINTING: &[&str] = &[
    "Building configuration...",
    "! Last configuration change at",
    "! NVRAM config last updated at",
    "! No configuration change since last restart",
    "boot-start-marker",
];
const CHATTER: &[&str] = &[
    "Building configuration...",
    "Enter configuration commands,",
    "Load for five secs:",
    "Time source is",
    "No time source,",
    "[OK]",
];

pub struct Line<'a> {
    pub place: Place,
    pub indent: usize,
    /// Trimmed, and without its prompt.
    pub text: Cow<'a, str>,
    /// The device's name, if a prompt gave it.
    pub device: Option<&'a str>,
    /// Typed at an exec prompt, so no part of a config.
    pub is_exec: bool,
    /// It stands between the rules with which `show tech-support` heads a section.
    pub is_ruled: bool,
    /// The pager mark at which the output above this prompt was given up.
    pub cut_at: Option<Place>,
}

impl<'a> Line<'a> {
    pub fn new(place: Place, indent: usize, text: &'a str) -> Line<'a> {
        Line { place, indent, text: text.into(), device: None, is_exec: false, is_ruled: false, cut_at: None }
    }
}

pub struct Lines<'a> {
    file: FileId,
    rows: std::str::Split<'a, char>,
    row: u32,
    /// A pager mark that no output has followed yet.
    waiting: Option<Place>,
    /// The first sign of a printed config whose `end` has not come yet.
    unended: Option<Place>,
}

pub fn lines(text: Text<'_>) -> Lines<'_> {
    let separator = if text.text.contains('\n') { '\n' } else { '\r' };
    Lines { file: text.file, rows: text.text.split(separator), row: 0, waiting: None, unended: None }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Result<Line<'a>, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            // A terminal pads its output with NULs.
            let printed = self.next_row()?.trim_matches('\0');
            let row = without_pager(printed);
            let place = Place { file: self.file, line: self.row };
            let mut text = row.trim();
            let indent = row.chars().take_while(|c| c.is_whitespace()).count();
            let mut line = Line::new(place, indent, text);
            let pager = (row.len() < printed.len()).then_some(place);
            let is_numbered = text.starts_with(|c: char| c.is_ascii_digit());
            if text.is_empty() || !is_numbered && is_login(text) {
                self.waiting = pager.or(self.waiting);
                continue;
            }
            let waiting = self.waiting.take();
            line.is_ruled = is_ruled(text);
            if is_numbered && !text.contains(['#', '>']) {
                return Some(Ok(line));
            }
            if let Ok((command, (device, mode))) = prompt(text) {
                text = command.trim();
                line.cut_at = pager.or(waiting);
                let exec = after(text, "do").filter(|rest| after(rest, "sh[ow]").is_some()).map(str::trim);
                let (typed, is_exec) = (as_corrected(exec.unwrap_or(text)), mode.is_none() || exec.is_some());
                line = Line { indent: 0, text: typed, device: Some(device), is_exec, ..line };
            } else if let Some(command) = titled_command(text) {
                line = Line { indent: 0, text: command.into(), is_exec: true, ..line };
            }
            // After a bare `banner`, a letter is more likely a keyword than a delimiter.
            let bare =
                || after(text, "banner").filter(|rest| rest.trim_start().starts_with(|c: char| !c.is_alphanumeric()));
            if let Some(opening) = DELIMITED.iter().find_map(|command| after(text, command)).or_else(bare) {
                let command = text[..text.len() - opening.len()].trim_end();
                let banner = self.read_banner(opening.trim_start(), place);
                return Some(banner.map(|digest| Line { text: format!("{command} {digest:x}").into(), ..line }));
            }
            if after(text, "macro name").is_some() {
                line.text = self.whole_macro(text).into();
            }
            let is_header = is_config_header(text);
            if is_header || SIGNS_OF_PRINTING.iter().any(|sign| starts_in_any_case(text, sign)) {
                self.unended = self.unended.or(Some(place));
            } else if line.device.is_none() && is_just(text, "end") {
                self.unended = None;
            }
            // `write memory` answers `Building configuration...` too, and at once `[OK]`.
            if text.ends_with("[OK]") && self.unended.is_some_and(|sign| place.line - sign.line <= 2) {
                self.unended = None;
            }
            let is_chatter = is_header || CHATTER.iter().any(|start| starts_in_any_case(text, start));
            if line.is_exec || !(text.is_empty() || is_chatter) {
                return Some(Ok(line));
            }
        }
    }
}

impl<'a> Lines<'a> {
    /// The pager mark that the file ends at, once every line has been read.
    pub fn cut_at(&self) -> Option<Place> {
        self.waiting
    }

    /// What shows that a router printed the config being read, until its `end` has come.
    pub fn take_unended_config(&mut self) -> Option<Place> {
        self.unended.take()
    }

    fn next_row(&mut self) -> Option<&'a str> {
        self.row = self.row.saturating_add(1);
        self.rows.next()
    }

    /// A banner travels as one line, with a digest in place of its text.
    fn read_banner(&mut self, opening: &'a str, place: Place) -> Result<u128, Diagnostic> {
        let width = if opening.starts_with("^C") { 2 } else { opening.chars().next().map_or(0, char::len_utf8) };
        let (delimiter, first_row) = opening.split_at(width);
        let mut rows = std::iter::once(first_row).chain(std::iter::from_fn(|| self.next_row()));
        let mut words = Vec::new();
        let is_last = |row: &'a str| {
            let (text, is_last) = row.split_once(delimiter).map_or((row, false), |(text, _)| (text, true));
            words.extend(text.split_whitespace());
            is_last
        };
        if !delimiter.is_empty() && rows.any(is_last) {
            return Ok(digest(words));
        }
        Err(Code::LossyCapture
            .at(place, "this banner never ends")
            .hint("close it with the character that opens it, or check whether the file was cut off"))
    }

    /// A macro's body holds commands that don't run here, so it travels as one line.
    fn whole_macro(&mut self, header: &'a str) -> String {
        let body = std::iter::from_fn(|| self.next_row()).map(str::trim).take_while(|row| *row != "@");
        std::iter::once(header).chain(body).collect::<Vec<_>>().join(" ; ")
    }
}

/// Whether the file stops right after this line's last character, which may then not be its last.
pub fn ends_file(text: Text, line: &Line) -> bool {
    !line.is_exec && text.text.ends_with(&*line.text)
}

pub fn starts_in_any_case(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start))
}

/// `Current configuration : 1042 bytes`, or `Using 1042 out of 262136 bytes` above a startup config.
fn is_config_header(text: &str) -> bool {
    const CURRENT: &str = "Current configuration";
    let is_running = || {
        let rest = text.split_whitespace().join(" ");
        let rest = rest.get(CURRENT.len()..).filter(|_| starts_in_any_case(&rest, CURRENT));
        rest.is_some_and(|rest| rest.trim_start().starts_with(':') || after(rest, "with default").is_some())
    };
    let is_stored = |rest| (number::<u64>, keyword("out"), keyword("of"), number::<u64>).parse(rest).is_ok();
    after(text, "current").is_some() && is_running() || after(text, "using").is_some_and(is_stored)
}

/// The pager prints `--More--`, rubs it out, and carries on in the same row.
fn without_pager(row: &str) -> &str {
    match row.trim_start().split_at_checked(PAGER.len()) {
        Some((mark, rest)) if mark.starts_with('-') && mark.eq_ignore_ascii_case(PAGER) => {
            rest.trim_end().rsplit([BACKSPACE, '\r']).next().unwrap_or(rest)
        }
        _ => row,
    }
}

/// `----- show ip route -----`, as `show tech-support` and collection scripts head each part.
fn titled_command(text: &str) -> Option<&str> {
    let is_rule = |c: char| "-=*#".contains(c);
    let command = text.strip_prefix(is_rule)?.strip_suffix(is_rule)?.trim_matches(is_rule).trim();
    after(command, "show").map(|_| command)
}

/// A log keeps what was typed and then rubbed out.
fn as_corrected(typed: &str) -> Cow<'_, str> {
    if !typed.contains(BACKSPACE) {
        return typed.into();
    }
    let mut kept = String::new();
    for key in typed.chars() {
        match key {
            BACKSPACE => _ = kept.pop(),
            _ => kept.push(key),
        }
    }
    kept.into()
}

/// `R1#`, `R1>` or `R1(config-if)#`: the device, and the config mode if any.
fn prompt(text: &str) -> Parsed<'_, (&str, Option<&str>)> {
    let device = take_while1(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let mode = opt(delimited(char('('), take_till(|c: char| c == ')' || c.is_whitespace()), tag(")")));
    let (rest, (device, mode, _)) = (device, mode, one_of("#>")).parse(text)?;
    Ok((rest, (device, mode)))
}
