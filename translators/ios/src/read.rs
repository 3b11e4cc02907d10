//! Sends each line of a device's files to the reader that it is meant for.

use std::collections::HashMap;
use std::sync::Arc;

use samefate_hsa::{Diagnostic, Place, Text};

use crate::capture::{self, Line};
use crate::config::{Effect, Script, Unmodelled, catalogue, is_modelled};
use crate::recognise::{Kind, recognise};
use crate::router::Router;
use crate::routes::TableId;
use crate::tables::{ArpRow, CefReader, MacRow, Table, Tables, is_decoration};
use crate::words::{after, is_just};

/// `show` commands that print a config.
const CONFIG_LISTINGS: &[&str] = &["ru[nning-config]", "star[tup-config]", "conf[iguration]"];
/// `show` commands whose output has no bearing on a fate.
const HARMLESS_LISTINGS: &[&str] = &["ver[sion]", "clo[ck]", "inv[entory]", "users", "logg[ing]", "proc[esses]"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    /// Above the first command or heading of a file.
    Title,
    Config,
    Table(Table),
    /// The output of some other command.
    Listing {
        is_harmless: bool,
    },
}

#[derive(Default)]
struct Reader {
    script: Script,
    has_config: bool,
    cef: Option<(Place, CefReader)>,
    arp: Option<Vec<ArpRow>>,
    macs: Option<Vec<MacRow>>,
    /// The lines of a listing that no heading has claimed yet.
    unclaimed: Vec<Unmodelled>,
    is_vrf_listing: bool,
    has_hostname: bool,
    /// A config with a `hostname` has been read up to its `end`.
    has_whole_config: bool,
}

pub fn read(texts: &[Text], change: Option<Text>) -> Result<Router, Diagnostic> {
    let mut reader = Reader::default();
    for &text in texts {
        reader.file(text)?;
    }
    if !reader.has_config {
        let first = texts.first().map(|text| Place { file: text.file, line: 1 });
        return Err(Diagnostic::new(first, "there is no IOS config among these files")
            .hint("add the output of `show running-config`"));
    }
    if let Some(change) = change {
        reader.script.apply(change)?;
    }
    let config = reader.script.finish()?;
    let routes = reader.cef.map(|(heading, table)| table.finish(heading)).transpose()?;
    reader.arp.as_deref().map_or(Ok(()), check_arp)?;
    let routes = routes.map(|routes| (TableId::default(), Arc::new(routes))).into_iter().collect();
    let (arp, macs) = (reader.arp.map(Arc::new), reader.macs.map(Arc::new));
    Ok(Router::new(config, Tables { routes, arp, macs, ..Tables::default() }))
}

impl Reader {
    fn file(&mut self, text: Text) -> Result<(), Diagnostic> {
        let mut section = match recognise(text.text) {
            Some(Kind::OtherVendor(vendor)) => {
                return Err(Diagnostic::new(Place { file: text.file, line: 1 }, format!("this is {vendor}, not IOS"))
                    .hint("samefate reads Cisco IOS and IOS XE"));
            }
            Some(Kind::Table) => Section::Listing { is_harmless: false },
            _ => Section::Title,
        };
        self.script.enter();
        self.is_vrf_listing = false;
        for line in capture::lines(text) {
            section = self.line(&line?, section)?;
        }
        self.script.config.unmodelled.append(&mut self.unclaimed);
        Ok(())
    }

    fn line(&mut self, line: &Line, section: Section) -> Result<Section, Diagnostic> {
        let (text, place) = (&*line.text, line.place);
        if line.is_exec || section == Section::Title && after(text, "sh[ow]").is_some_and(|rest| !rest.is_empty()) {
            return Ok(self.exec(text));
        }
        if !text.starts_with(|c: char| c.is_ascii_digit())
            && let Some(table) = Table::headed_by(text)
        {
            return self.heading(table, place);
        }
        match section {
            Section::Title if text.starts_with('!') || is_title(text) => {}
            Section::Table(_) | Section::Listing { .. } if !is_config_start(line) && is_decoration(text) => {}
            Section::Table(table) if !is_config_start(line) => self.row(table, text, place)?,
            Section::Listing { is_harmless } if line.device.is_none() => {
                let what = "`show` output that samefate doesn't read";
                self.unclaimed.extend((!is_harmless).then(|| Unmodelled::new(place, text, Effect::Setting, what)));
            }
            _ => {
                self.check_single_config(line)?;
                self.has_config = true;
                self.script.run(line)?;
                return Ok(Section::Config);
            }
        }
        Ok(section)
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
        self.has_hostname |= is_hostname;
        self.has_whole_config |= self.has_hostname && is_just(&line.text, "end");
        Ok(())
    }

    fn exec(&mut self, command: &str) -> Section {
        self.script.enter();
        self.script.config.unmodelled.append(&mut self.unclaimed);
        self.is_vrf_listing = command.split_whitespace().any(|word| word.eq_ignore_ascii_case("vrf"));
        let is_among = |rest, listings: &[&'static str]| listings.iter().any(|listing| after(rest, listing).is_some());
        match after(command, "sh[ow]") {
            Some(rest) if !is_among(rest, CONFIG_LISTINGS) => {
                Section::Listing { is_harmless: is_among(rest, HARMLESS_LISTINGS) }
            }
            _ if self.has_config => Section::Config,
            _ => Section::Title,
        }
    }

    fn heading(&mut self, table: Table, place: Place) -> Result<Section, Diagnostic> {
        if self.is_vrf_listing {
            return Err(Diagnostic::new(place, "this table belongs to a VRF, and VRFs are not modelled")
                .hint("leave it out, and capture the global table"));
        }
        // What stands above a heading is its title or legend.
        self.unclaimed.clear();
        match table {
            Table::Cef => drop(self.cef.get_or_insert_with(|| (place, CefReader::default()))),
            Table::Arp => drop(self.arp.get_or_insert_default()),
            Table::Mac => drop(self.macs.get_or_insert_default()),
            Table::NoCef => {
                let warning = Diagnostic::new(place, "CEF is not running, so routes are computed from the config");
                self.script.config.warnings.push(warning);
                return Ok(Section::Listing { is_harmless: false });
            }
        }
        Ok(Section::Table(table))
    }

    fn row(&mut self, table: Table, text: &str, place: Place) -> Result<(), Diagnostic> {
        match (table, &mut self.cef, &mut self.arp, &mut self.macs) {
            (Table::Cef, Some((_, routes)), ..) => routes.read(text, place)?,
            (Table::Arp, _, Some(rows), _) => rows.extend(ArpRow::read(text, place)?),
            (Table::Mac, .., Some(rows)) => MacRow::read(text, place, rows)?,
            _ => {}
        }
        Ok(())
    }
}

/// A config that follows a table with no prompt between them.
fn is_config_start(line: &Line) -> bool {
    let text = &*line.text;
    line.device.is_some()
        || !text.starts_with(|c: char| c.is_ascii_digit())
            && (is_modelled(text) || ["hostname", "version"].iter().any(|start| after(text, start).is_some()))
}

/// A line above a config that no one would take for a command: those start in lower case, or with a keyword.
fn is_title(text: &str) -> bool {
    let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_keyword = ["ip", "no", "permit", "deny"].iter().any(|start| after(unnumbered, start).is_some());
    // `Router R1, saved on Monday` is a title, and `ROUTER OSPF 1` is not.
    let is_prose = text.contains(char::is_lowercase) && after(text, "router").is_some() && !names_protocol(text);
    let is_known = is_modelled(text) || catalogue::global(text).is_some() && !is_prose;
    !is_known && !text.starts_with(char::is_lowercase) && !has_keyword
}

fn names_protocol(text: &str) -> bool {
    ["router ospf", "router bgp", "router rip", "router eigrp", "router isis"]
        .iter()
        .any(|start| after(text, start).is_some())
}

fn check_arp(rows: &[ArpRow]) -> Result<(), Diagnostic> {
    let mut seen = HashMap::new();
    for row in rows {
        if seen.insert((&row.interface, row.address), row.mac).is_some_and(|earlier| earlier != row.mac) {
            return Err(Diagnostic::new(row.place, format!("two ARP entries disagree about {}", row.address))
                .hint("keep one capture of `show ip arp`"));
        }
    }
    Ok(())
}
