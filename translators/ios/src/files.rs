//! Sends each line of a device's files to the reader that it is meant for.

mod dump;
mod excerpt;
mod undecoded;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;

use samefate_device::device::Device;
use samefate_device::translator::FileKind;
use samefate_hsa::{Code, Diagnostic, Place, Text};

use self::dump::Dump;
pub use self::dump::is_ruled;
use self::excerpt::Extent;
use crate::capture::{Line, Lines};
use crate::commands::is_modelled;
use crate::recognise::{hostname, hostnames, is_prompt_of, is_telling, recognise};
use crate::script::Script;
use crate::tables::{Command, Listings, Table, add_lists, may_be_row};
use crate::terminal::is_log_message;
use crate::words::{after, is_just, starts_with_any, word};
use crate::{acl, capture, catalogue, neighbours};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    /// Above the first command or heading of a file.
    Title,
    /// The same, in a file that holds no config.
    Caption,
    Config,
    /// The output of some other command.
    Listing,
}

#[derive(Default)]
struct FileReader<'a> {
    texts: &'a [Text<'a>],
    script: Script,
    listings: Listings,
    has_config: bool,
    hostname: Option<String>,
    /// A config with a `hostname` has been read up to its `end`.
    has_whole_config: bool,
    /// Some interface was read that no filter stood above.
    has_unfiltered_config: bool,
    /// What the config calls the device, wherever among the files it stands.
    names: OnceCell<Vec<String>>,
    /// The last command printed only a part of the config.
    excerpt: Option<(Place, Extent)>,
    /// The first such command whose output is more than access lists.
    partial_config: Option<(Place, Extent)>,
}

/// Reads one config and any of its `show` output, in any order. Then runs `change` as if it were pasted in.
pub fn read(texts: &[Text], change: Option<Text>) -> Result<Device, Diagnostic> {
    let mut reader = FileReader::of(texts)?;
    let has_lists = !reader.listings.lists.is_empty();
    if !reader.has_config && !has_lists {
        let first = texts.first().map(|text| Place { file: text.file, line: 1 });
        return Err(Code::UnknownFormat
            .at(first, "there is no IOS config among these files")
            .hint("add the output of `show running-config`"));
    }
    reader.check_whole()?;
    let expected = if has_lists && reader.has_whole_config { names_of_lists(texts) } else { HashSet::new() };
    // The tables were captured before the change.
    let listed = add_lists(&reader.listings.lists, &mut reader.script, &expected)?;
    change.into_iter().flat_map(capture::lines).flatten().try_for_each(|line| undecoded::check(&line))?;
    let (mut config, tables) = reader.script.finish(change, |config| reader.listings.finish(config, texts))?;
    config.listed_acls = listed;
    let neutral = std::mem::take(&mut config.neutral);
    Ok(Device::translated(neutral, tables, Arc::new(config)))
}

/// The `show` output, as it stands in the files.
#[cfg(test)]
pub fn listings(texts: &[Text]) -> Result<Listings, Diagnostic> {
    Ok(FileReader::of(texts)?.listings)
}

impl<'a> FileReader<'a> {
    fn of(texts: &'a [Text<'a>]) -> Result<FileReader<'a>, Diagnostic> {
        let mut reader = FileReader { texts, ..FileReader::default() };
        texts.iter().try_for_each(|&text| reader.file(text))?;
        Ok(reader)
    }

    fn file(&mut self, text: Text) -> Result<(), Diagnostic> {
        let mut section = match recognise(text.text) {
            Some(FileKind::OtherVendor(vendor)) => {
                return Err(Code::UnknownFormat
                    .at(Place { file: text.file, line: 1 }, format!("this is {vendor}, not IOS"))
                    .hint("samefate reads Cisco IOS and IOS XE"));
            }
            Some(FileKind::Table | FileKind::AccessLists) => Section::Caption,
            _ => Section::Title,
        };
        self.script.enter();
        self.excerpt = None;
        let (mut lines, mut last, mut dump) = (capture::lines(text), None, Dump::default());
        while let Some(line) = lines.next() {
            let line = line?;
            if dump.skips(&line, self.has_whole_config) {
                continue;
            }
            let unended = if line.is_exec { self.unended_config(&mut lines) } else { None };
            let passed_over = (line.is_exec && dump.is_skipping()).then(|| self.pass_over(&line));
            section = passed_over.unwrap_or_else(|| self.line(&line, section))?;
            check_ended(unended)?;
            last = Some(line);
        }
        let unended = self.unended_config(&mut lines);
        let has_end = || text.text.lines().rev().any(|line| is_just(line.trim(), "end"));
        let is_listing = matches!(section, Section::Listing | Section::Caption);
        self.note_cut(lines.cut_at().filter(|_| is_listing || unended.is_some() || !has_end()), section)?;
        check_ended(unended)?;
        if let Some(row) = last.filter(|line| is_listing && capture::ends_file(text, line)) {
            self.listings.note_unended_row(&row);
        }
        neighbours::check(text)?;
        self.listings.close()
    }

    /// At the end of a command's output. A filter may have taken `end` out, so an excerpt needs none.
    fn unended_config(&self, lines: &mut Lines) -> Option<Place> {
        let sign = lines.take_unended_config();
        if self.excerpt.is_some() { None } else { sign }
    }

    fn note_cut(&mut self, pager: Option<Place>, section: Section) -> Result<(), Diagnostic> {
        match (pager, section) {
            (Some(place), Section::Listing | Section::Caption) => self.listings.abandon(place),
            (None, _) => {}
            (Some(place), _) => {
                return Err(Code::LossyCapture
                    .at(place, "the config is cut off at `--More--`")
                    .hint("capture it again after `terminal length 0`"));
            }
        }
        Ok(())
    }

    fn line(&mut self, line: &Line, section: Section) -> Result<Section, Diagnostic> {
        let text = &*line.text;
        // The rows of a large table take this path.
        if section == Section::Listing && line.device.is_none() && text.starts_with(|c: char| c.is_ascii_digit()) {
            return self.listings.read(line).map(|()| section);
        }
        self.note_cut(line.cut_at, section)?;
        let may_echo = section != Section::Config || line.indent == 0 && line.device.is_none();
        let is_echo = may_echo && after(text, "sh[ow]").is_some_and(|rest| !rest.is_empty());
        if line.is_exec || is_echo {
            return self.exec(line);
        }
        if let Some(table) = Table::headed_by(text).filter(|_| line.device.is_none()) {
            if table == Table::AccessLists {
                undecoded::check(line)?;
            }
            return self.listings.read_heading(table, line).map(|()| Section::Listing);
        }
        match section {
            Section::Title if text.starts_with('!') || is_title(text) => return Ok(section),
            Section::Caption if line.indent == 0 && is_title(text) && !may_be_row(text) && line.device.is_none() => {
                return Ok(section);
            }
            Section::Caption | Section::Listing if !self.ends_listing(line) => {
                return self.listings.read(line).map(|()| Section::Listing);
            }
            Section::Caption | Section::Listing => self.listings.close()?,
            _ if is_log_message(text) && !text.starts_with(char::is_lowercase) && !acl::takes(text) => {
                return Ok(section);
            }
            _ => {}
        }
        undecoded::check(line)?;
        if line.device.is_none() && after(text, "int[erface]").is_some() {
            self.partial_config = self.partial_config.or(self.excerpt);
            self.has_unfiltered_config |= self.excerpt.is_none();
        }
        self.check_single_config(line)?;
        self.has_config = true;
        self.script.run(line)?;
        Ok(Section::Config)
    }

    /// Whether a config starts here, with no prompt above it.
    fn ends_listing(&self, line: &Line) -> bool {
        let text = &*line.text;
        let is_plain = line.indent == 0 && text.starts_with(char::is_lowercase);
        line.device.is_some()
            || self.listings.is_known() && is_config_start(text)
            || self.listings.may_end_unmarked() && is_plain && catalogue::global(text).is_some()
    }

    /// Run on top of the first, a second config would hide the changes that it overwrites.
    fn check_single_config(&mut self, line: &Line) -> Result<(), Diagnostic> {
        // What is typed at a prompt does edit the config.
        if line.device.is_some() || line.indent > 0 {
            return Ok(());
        }
        let is_hostname = after(&line.text, "hostn[ame]").is_some();
        if is_hostname && self.has_whole_config {
            return Err(Code::Conflict
                .at(line.place, "a second config starts here")
                .hint("save each device's config in a file of its own, and keep one config for each"));
        }
        self.hostname = hostname(&line.text).map(|name| name.trim_matches('"').to_owned()).or(self.hostname.take());
        self.has_whole_config |= self.hostname.is_some() && is_just(&line.text, "end");
        Ok(())
    }

    fn exec(&mut self, line: &Line) -> Result<Section, Diagnostic> {
        self.script.enter();
        self.listings.close_at_command()?;
        let extent = excerpt::extent(&line.text);
        self.excerpt = extent.filter(|extent| *extent != Extent::Whole).map(|extent| (line.place, extent));
        // A part adds nothing to the whole, and its lines could land in the wrong block.
        let is_repeated = self.excerpt.is_some() && self.has_whole_config;
        let passed_over = Command { table: Some(Table::Harmless), vrf: None, is_filtered: false };
        let Some(mut command) = Command::read(&line.text).or(is_repeated.then_some(passed_over)) else {
            return Ok(if self.has_config { Section::Config } else { Section::Title });
        };
        if command.table.is_some_and(|table| table != Table::Harmless)
            && let Some(device) = line.device
            && let Some(own) = self.name_other_than(device)
        {
            let message = format!("this output is from {device}, but the config is {own}'s, so it is not used");
            let hint = "save each device's output beside its own config";
            self.script.warnings.push(Code::Conflict.at(line.place, message).hint(hint));
            command = Command { table: None, vrf: None, is_filtered: true };
        }
        self.listings.open(command, line.place);
        Ok(Section::Listing)
    }

    /// Ends the output before a command whose own output is not read.
    fn pass_over(&mut self, command: &Line) -> Result<Section, Diagnostic> {
        self.listings.close_at_command()?;
        self.listings.open(Command { table: Some(Table::Harmless), vrf: None, is_filtered: false }, command.place);
        Ok(Section::Listing)
    }

    /// The config's name for the device, if the prompt is not its own.
    fn name_other_than(&self, prompt: &str) -> Option<String> {
        let names = self.names.get_or_init(|| self.texts.iter().flat_map(|text| hostnames(text.text)).collect());
        let mut names = names.iter().chain(&self.hostname);
        if names.clone().any(|name| is_prompt_of(prompt, name)) { None } else { names.next().cloned() }
    }

    /// A part of a config proves nothing about the device. Access lists alone are compared as lists.
    fn check_whole(&self) -> Result<(), Diagnostic> {
        let is_made_whole = |(_, extent): &(Place, Extent)| self.has_whole_config && *extent == Extent::Tail;
        match self.partial_config.filter(|part| !is_made_whole(part) && !self.has_unfiltered_config) {
            Some((command, _)) => Err(Code::LossyCapture
                .at(command, "this command prints only a part of the config")
                .hint("capture `show running-config` with no filter, or remove this line if the part is all you mean")),
            None => Ok(()),
        }
    }
}

/// `unended` is what shows that a router printed a config, if no `end` followed.
fn check_ended(unended: Option<Place>) -> Result<(), Diagnostic> {
    unended.map_or(Ok(()), |sign| {
        Err(Code::LossyCapture
            .at(sign, "this config is cut off: a router printed it, and it has no `end`")
            .hint("capture it again, or add `end` if it is whole"))
    })
}

fn is_config_start(text: &str) -> bool {
    let is_number = |(_, version): (&str, &str)| version.starts_with(|c: char| c.is_ascii_digit());
    is_telling(text) || after(text, "version").is_some_and(|rest| word(rest).is_ok_and(is_number))
}

/// The words of the lines that may put an access list to use.
fn names_of_lists<'a>(texts: &[Text<'a>]) -> HashSet<&'a str> {
    const USES: [&str; 6] = ["access-group", "access-class", "traffic-filter", "match ", "source list", "community"];
    let lines = texts.iter().flat_map(|text| text.text.lines());
    lines.filter(|line| USES.iter().any(|usage| line.contains(usage))).flat_map(str::split_whitespace).collect()
}

/// A line above a config that no one would take for a command: those start in lower case, or with a keyword.
fn is_title(text: &str) -> bool {
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_keyword = starts_with_any(unnumbered, "ip, no, permit, deny");
    let names_protocol = starts_with_any(text, "router ospf, router bgp, router rip, router eigrp, router isis");
    // `Router R1, saved on Monday` is a title, and `ROUTER OSPF 1` is not.
    let is_prose = text.contains(char::is_lowercase) && after(text, "router").is_some() && !names_protocol;
    let is_known = is_modelled(text) || catalogue::global(text).is_some() && !is_prose;
    !is_known && !text.starts_with(char::is_lowercase) && !has_keyword
}
