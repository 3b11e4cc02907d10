//! Splits a file into the outputs of single commands, and refuses one that is damaged.

use samefate_hsa::syntax::tokens::lower_case;
use samefate_hsa::{Code, Diagnostic, FileId, Place, Text};

use crate::command::{Command, Filter};
use crate::lines::{LineKind, OutputKind, classify, has_actions};
use crate::version::Version;

const DUMP_AGAIN: &str = "save the whole output again: ovs-ofctl -O OpenFlow15 dump-flows BRIDGE > flows.txt";

#[derive(Clone, Copy, Debug)]
pub struct SectionLine<'a> {
    pub number: u32,
    pub text: &'a str,
}

/// What one command printed about one bridge.
#[derive(Clone, Debug)]
pub struct Section<'a> {
    pub file: FileId,
    pub first_line: u32,
    pub kind: OutputKind,
    /// The name that a prompt or a banner above it gives.
    pub bridge: Option<&'a str>,
    pub lines: Vec<SectionLine<'a>>,
    /// Its last line is the file's, and has no newline.
    pub ends_mid_line: bool,
    /// The command that asked for only a part of the list.
    pub filter: Option<(Place, Filter)>,
    /// The version that its header gives, or else its command.
    pub version: Option<(Place, Version)>,
}

impl Section<'_> {
    pub fn place(&self) -> Place {
        Place { file: self.file, line: self.first_line }
    }

    pub fn place_of(&self, line: &SectionLine) -> Place {
        Place { file: self.file, line: line.number }
    }

    /// Whether it starts with the first line of a reply, so that a tool wrote it.
    pub fn has_header(&self) -> bool {
        self.lines.first().is_some_and(|line| line.number > self.first_line)
    }
}

pub fn cut_off(place: Place, symptom: &str) -> Diagnostic {
    Code::LossyCapture.at(place, format!("{symptom}, so the text is cut off or wrapped")).hint(DUMP_AGAIN)
}

fn undecodable(place: Place) -> Diagnostic {
    Code::Encoding
        .at(place, "this line holds a byte that is not UTF-8, so two names could be read as one")
        .hint("save the file as UTF-8")
}

pub fn split<'a>(text: &Text<'a>) -> Result<Vec<Section<'a>>, Diagnostic> {
    let has_lost_bytes = text.text.contains(char::REPLACEMENT_CHARACTER);
    let mut splitter = Splitter { file: text.file, has_lost_bytes, ..Splitter::default() };
    let mut last_number = 0;
    for (number, line) in (1..=u32::MAX).zip(text.text.lines()) {
        splitter.take(SectionLine { number, text: line.trim() })?;
        last_number = number;
    }
    if let Some(section) = &mut splitter.open {
        let is_last = section.lines.last().is_some_and(|line| line.number == last_number);
        section.ends_mid_line = is_last && !text.text.ends_with('\n');
    }
    splitter.next_command(Command::default(), last_number)?;
    Ok(splitter.sections)
}

#[derive(Default)]
struct Splitter<'a> {
    file: FileId,
    has_lost_bytes: bool,
    sections: Vec<Section<'a>>,
    open: Option<Section<'a>>,
    command: Command<'a>,
    command_line: u32,
    /// The command has printed nothing yet.
    is_silent: bool,
    /// The last line was a comment that reads like a command.
    commented: Option<Command<'a>>,
    /// The last header of the open section, and whether it promised another part.
    header: Option<(Place, bool)>,
    /// The last Mininet command was not about flows, so an empty banner is no empty flow table.
    banners_are_idle: bool,
    /// The last prompt and its line. Mininet runs its command under each banner.
    prompt: (Command<'a>, u32),
}

impl<'a> Splitter<'a> {
    fn place(&self, line: u32) -> Place {
        Place { file: self.file, line }
    }

    fn lacks_bytes(&self, text: &str) -> bool {
        self.has_lost_bytes && text.contains(char::REPLACEMENT_CHARACTER)
    }

    fn take(&mut self, line: SectionLine<'a>) -> Result<(), Diagnostic> {
        let place = self.place(line.number);
        let class = classify(line.text);
        if let Some(command) = self.commented.take()
            && (matches!(class, LineKind::Header { .. }) || line.text.contains("duration="))
        {
            self.next_command(command, line.number - 1)?;
            self.prompt = (command, line.number - 1);
        }
        match class {
            LineKind::Blank => {}
            LineKind::Content(_, text) | LineKind::Banner(text) if self.lacks_bytes(text) => {
                return Err(undecodable(place));
            }
            LineKind::Prompt(command) if command.may_be_comment => self.commented = Some(command),
            LineKind::Prompt(command) if !command.dumps_flows && has_actions(line.text) => {
                let message = "this is a command that changes flows, not a flow";
                return Err(Code::Unsupported.at(place, message).hint(DUMP_AGAIN));
            }
            LineKind::Prompt(command) => {
                self.banners_are_idle = line.text.contains("dpctl") && !line.text.contains("dump-flows");
                self.next_command(command, line.number)?;
                self.prompt = (command, line.number);
            }
            LineKind::Banner(name) => {
                let command = Command { bridge: Some(name), dumps_flows: !self.banners_are_idle, ..self.prompt.0 };
                self.next_command(command, line.number)?;
            }
            LineKind::Failure => {
                return Err(Code::LossyCapture.at(place, "the dump holds an error in place of flows").hint(DUMP_AGAIN));
            }
            LineKind::Header { kind, more } => self.header(line, kind, more)?,
            LineKind::Content(kind, text) => self.section(kind, line.number)?.lines.push(SectionLine { text, ..line }),
            LineKind::Other if self.open.is_some() && self.lacks_bytes(line.text) => return Err(undecodable(place)),
            LineKind::Other => match &mut self.open {
                Some(section) if matches!(section.kind, OutputKind::Ports | OutputKind::Wiring) => {
                    section.lines.push(line)
                }
                Some(_) => {
                    return Err(Code::Syntax
                        .at(place, "this line is not a flow, a group or a comment")
                        .hint("if it continues the line above, join the two; if it is a remark, start it with #"));
                }
                // A title. The tail of a flow whose start is lost is none.
                None if line.text.contains("->") && !line.text.contains(' ') || line.text.contains("output:") => {
                    return Err(cut_off(place, "this is only the end of a flow"));
                }
                None => {}
            },
        }
        Ok(())
    }

    fn header(&mut self, line: SectionLine<'a>, kind: OutputKind, more: bool) -> Result<(), Diagnostic> {
        let place = self.place(line.number);
        if !line.text.contains(':') {
            return Err(cut_off(place, "this reply's first line stops short"));
        }
        if kind != OutputKind::Ports && matches!(self.header, Some((_, false))) {
            self.close()?;
        }
        let section = self.section(kind, line.number)?;
        if kind == OutputKind::Ports {
            section.lines.push(line);
        } else if section.lines.is_empty() {
            section.version = Version::of_header(&lower_case(line.text)).map(|version| (place, version));
        }
        self.header = Some((place, more));
        Ok(())
    }

    /// The open section, or a new one if that is of another kind.
    fn section(&mut self, kind: OutputKind, first_line: u32) -> Result<&mut Section<'a>, Diagnostic> {
        if self.open.as_ref().is_some_and(|section| section.kind != kind) {
            self.close()?;
        }
        self.is_silent = false;
        let (command, prompt) = (self.command, self.place(self.prompt.1));
        let version = if command.dumps_flows == (kind == OutputKind::Flows) { command.version } else { None };
        Ok(self.open.get_or_insert_with(|| Section {
            file: prompt.file,
            first_line,
            kind,
            bridge: command.bridge,
            lines: Vec::new(),
            ends_mid_line: false,
            filter: command.filter.map(|filter| (prompt, filter)),
            version: version.map(|version| (prompt, version)),
        }))
    }

    fn close(&mut self) -> Result<(), Diagnostic> {
        if let Some((place, true)) = self.header.take() {
            return Err(cut_off(place, "this reply promises another part that never comes"));
        }
        self.sections.extend(self.open.take());
        Ok(())
    }

    fn next_command(&mut self, command: Command<'a>, line: u32) -> Result<(), Diagnostic> {
        // Without statistics, the dump of an empty table prints nothing at all.
        if self.is_silent && self.command.dumps_flows && self.command.bridge.is_some() {
            self.section(OutputKind::Flows, self.command_line)?;
        }
        self.close()?;
        (self.command, self.command_line, self.is_silent) = (command, line, true);
        Ok(())
    }
}
