//! Sends each line of a device's files to the reader that it is meant for.

use std::collections::{BTreeMap, HashSet};

use samefate_hsa::{Diagnostic, Place, Text};

use crate::acl::Acl;
use crate::capture::{self, Line};
use crate::config::{Script, catalogue, is_modelled};
use crate::recognise::{Kind, hostname, is_telling, recognise};
use crate::router::Router;
use crate::tables::{Command, Listings, Table, may_be_row};
use crate::terminal::is_log_message;
use crate::words::{after, is_just, starts_with_any, word};

/// IOS shortens a longer name in its prompt.
const SHORTEST_CUT_PROMPT: usize = 20;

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
struct Reader {
    script: Script,
    listings: Listings,
    has_config: bool,
    hostname: Option<String>,
    /// A config with a `hostname` has been read up to its `end`.
    has_whole_config: bool,
    /// The names in the prompts above tables.
    prompts: BTreeMap<String, Place>,
}

pub fn read(texts: &[Text], change: Option<Text>) -> Result<Router, Diagnostic> {
    let mut reader = Reader::of(texts)?;
    let has_lists = reader.listings.has_access_lists();
    if !reader.has_config && !has_lists {
        let first = texts.first().map(|text| Place { file: text.file, line: 1 });
        return Err(Diagnostic::new(first, "there is no IOS config among these files")
            .hint("add the output of `show running-config`"));
    }
    reader.check_prompts();
    let expected = if has_lists && reader.has_whole_config { names_of_lists(texts) } else { HashSet::new() };
    // The tables were captured before the change.
    let tables = reader.listings.finish(&mut reader.script, &expected)?;
    if let Some(change) = change {
        reader.script.apply(change)?;
    }
    Ok(Router::new(reader.script.finish()?, tables))
}

/// The `show` output, as it stands in the files.
#[cfg(test)]
pub fn listings(texts: &[Text]) -> Result<Listings, Diagnostic> {
    Ok(Reader::of(texts)?.listings)
}

impl Reader {
    fn of(texts: &[Text]) -> Result<Reader, Diagnostic> {
        let mut reader = Reader::default();
        texts.iter().try_for_each(|&text| reader.file(text))?;
        Ok(reader)
    }

    fn file(&mut self, text: Text) -> Result<(), Diagnostic> {
        let mut section = match recognise(text.text) {
            Some(Kind::OtherVendor(vendor)) => {
                return Err(Diagnostic::new(Place { file: text.file, line: 1 }, format!("this is {vendor}, not IOS"))
                    .hint("samefate reads Cisco IOS and IOS XE"));
            }
            Some(Kind::Table | Kind::AccessLists) => Section::Caption,
            _ => Section::Title,
        };
        self.script.enter();
        let mut lines = capture::lines(text);
        for line in lines.by_ref() {
            section = self.line(&line?, section)?;
        }
        let has_end = || text.text.lines().rev().any(|line| is_just(line.trim(), "end"));
        let is_listing = matches!(section, Section::Listing | Section::Caption);
        self.note_cut(
            lines.cut_at().filter(|_| is_listing || lines.unended_config().is_some() || !has_end()),
            section,
        )?;
        if let Some((header, bytes)) = lines.unended_config() {
            let problem =
                |message: &str| Diagnostic::new(header, message).hint("capture it again, or add `end` if it is whole");
            if text.text.len() < bytes {
                return Err(problem("this config is cut off: it is shorter than this line says, and has no `end`"));
            }
            self.script.config.warnings.push(problem("this config lacks its last line, `end`, so it may be cut off"));
        }
        self.listings.close()
    }

    fn note_cut(&mut self, pager: Option<Place>, section: Section) -> Result<(), Diagnostic> {
        match (pager, section) {
            (Some(place), Section::Listing | Section::Caption) => self.listings.abandon(place),
            (None, _) => {}
            (Some(place), _) => {
                return Err(Diagnostic::new(place, "the config is cut off at `--More--`")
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
            _ if is_log_message(text) && !text.starts_with(char::is_lowercase) && !Acl::takes(text) => {
                return Ok(section);
            }
            _ => {}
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
            return Err(Diagnostic::new(line.place, "a second config starts here")
                .hint("save each device's config in a file of its own, and keep one config for each"));
        }
        self.hostname = hostname(&line.text).map(|name| name.trim_matches('"').to_owned()).or(self.hostname.take());
        self.has_whole_config |= self.hostname.is_some() && is_just(&line.text, "end");
        Ok(())
    }

    fn exec(&mut self, line: &Line) -> Result<Section, Diagnostic> {
        self.script.enter();
        self.listings.close_at_command()?;
        let Some(command) = Command::read(&line.text) else {
            return Ok(if self.has_config { Section::Config } else { Section::Title });
        };
        if let Some(device) = line.device.filter(|_| command.table.is_some_and(|table| table != Table::Harmless)) {
            self.prompts.entry(device.to_owned()).or_insert(line.place);
        }
        self.listings.open(command, line.place);
        Ok(Section::Listing)
    }

    fn check_prompts(&mut self) {
        let Some(own) = &self.hostname else { return };
        for (device, &place) in &self.prompts {
            let shown = own.get(..device.len()).filter(|_| device.len() >= SHORTEST_CUT_PROMPT).unwrap_or(own);
            if !shown.eq_ignore_ascii_case(device) {
                let warning =
                    Diagnostic::new(place, format!("this output is from {device}, but the config is {own}'s"));
                self.script.config.warnings.push(warning.hint("check that both were saved from one router"));
            }
        }
    }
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
    // `Router R1, saved on Monday` is a title, and `ROUTER OSPF 1` is not.
    let is_prose = text.contains(char::is_lowercase) && after(text, "router").is_some() && !names_protocol(text);
    let is_known = is_modelled(text) || catalogue::global(text).is_some() && !is_prose;
    !is_known && !text.starts_with(char::is_lowercase) && !has_keyword
}

fn names_protocol(text: &str) -> bool {
    starts_with_any(text, "router ospf, router bgp, router rip, router eigrp, router isis")
}
