//! The rows of `show ip route` and `show ipv6 route`, as they are printed.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{take_till, take_till1};
use nom::character::complete::{char, digit1, space0};
use nom::combinator::{map_opt, opt, value};
use nom::sequence::{delimited, preceded};
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::{Family, TableId};
use samefate_hsa::{Code, Diagnostic, Place};

use super::port_name;
use crate::words::{Parsed, after, keyword, number, spells, starts_with_any, word};

/// No route's code has more words than `O E2 + %`.
const MAX_CODE_WORDS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path {
    pub next_hop: Option<IpAddr>,
    pub interface: Option<InterfaceName>,
    /// The table in which the next hop is looked up, if it is not the route's.
    pub vrf: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Connected,
    Local,
    /// From a protocol that always names the interface.
    Interior,
    /// NHRP or PfR forwards by another next hop than the one listed.
    Overridden,
    Other,
}

#[derive(Debug)]
pub struct RibRow {
    pub prefix: IpNet,
    pub origin: Origin,
    pub paths: Vec<Path>,
    pub place: Place,
}

/// A line such as `10.0.0.0/24 is subnetted, 3 subnets`.
struct Major {
    /// The length of every subnet, unless they vary.
    length: Option<u8>,
    /// How many of its subnets have not been listed yet.
    missing: usize,
}

/// One listing of one table.
pub struct Rib {
    pub id: TableId,
    pub heading: Place,
    pub rows: Vec<RibRow>,
    /// A command follows it, so the file has not lost its end.
    pub has_end: bool,
    /// Whether `Gateway of last resort` names one. `None` above that line.
    has_gateway: Option<bool>,
    stated_size: usize,
    /// The major network that the last line belongs to.
    last_major: Option<Ipv4Net>,
    majors: HashMap<Ipv4Net, Major>,
    /// A million rows have few interfaces.
    names: HashMap<String, InterfaceName>,
}

impl Rib {
    pub fn new(id: TableId, heading: Place) -> Rib {
        let (rows, has_gateway, last_major, majors, names) = (vec![], None, None, HashMap::new(), HashMap::new());
        Rib { id, heading, rows, has_end: false, has_gateway, stated_size: 0, last_major, majors, names }
    }

    /// Whether only its title and legend have been read.
    pub fn is_opening(&self) -> bool {
        self.rows.is_empty() && self.has_gateway.is_none()
    }

    pub fn read_heading(&mut self, line: &str) {
        if let Some(rest) = after(line, "gateway of last resort is") {
            // With `ip default-network`, it leads to some other network.
            self.has_gateway = Some(rest.split_whitespace().last() == Some("0.0.0.0"));
        } else if self.id.family == Family::V6 {
            let size = line.split_whitespace().tuple_windows().find(|(_, unit)| spells(unit, "entr[ies]"));
            self.stated_size = size.and_then(|(size, _)| size.parse().ok()).unwrap_or(self.stated_size);
        }
    }

    pub fn read(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        if self.is_opening() && line.split_whitespace().any(|word| word == "-") {
            return Ok(());
        }
        let is_path = line.starts_with('[') || starts_with_any(line, "via, is, routing");
        if !is_path {
            self.close_row()?;
        }
        let read =
            if is_path { self.add_path(line) } else { self.add_major(line).or_else(|| self.add_row(line, place)) };
        read.ok_or_else(|| self.unreadable(place))
    }

    pub fn close_row(&self) -> Result<(), Diagnostic> {
        self.rows.last().filter(|row| row.paths.is_empty()).map_or(Ok(()), |row| Err(self.unreadable(row.place)))
    }

    /// Why its end must be missing, if its own lines show that.
    pub fn gap(&self) -> Option<&'static str> {
        // Multicast is the last row of every IPv6 table.
        let has_last_row = self.rows.last().is_some_and(|row| row.prefix.addr().is_multicast());
        let stops_in_major =
            self.last_major.and_then(|prefix| self.majors.get(&prefix)).is_some_and(|major| major.missing > 0);
        if self.is_opening() && !(self.has_end && self.id.family == Family::V6) {
            Some("it has no rows")
        } else if !has_last_row && (stops_in_major || self.rows.len() < self.stated_size) {
            Some("it has fewer rows than it says")
        } else {
            (!self.has_end && self.lacks_default()).then_some("it lacks the default route that it names")
        }
    }

    /// Whether it names or counts rows that it doesn't have.
    pub fn lacks_rows(&self) -> bool {
        self.rows.len() < self.stated_size
            || self.majors.values().any(|major| major.missing > 0)
            || self.lacks_default()
    }

    fn lacks_default(&self) -> bool {
        self.has_gateway == Some(true) && self.rows.iter().all(|row| row.prefix.prefix_len() > 0)
    }

    fn unreadable(&self, place: Place) -> Diagnostic {
        let command = if self.id.family == Family::V4 { "show ip route" } else { "show ipv6 route" };
        Code::Syntax
            .at(place, "can't read this row of the route table")
            .hint(format!("capture `{command}` again after `terminal length 0` and `terminal width 0`"))
    }

    fn add_major(&mut self, line: &str) -> Option<()> {
        let network = map_opt(word, |text| text.parse::<Ipv4Net>().ok());
        let mut heading = (network, keyword("is"), opt(keyword("variably")), keyword("subnetted,"), number);
        let (_, (network, _, varies, _, missing)) = heading.parse(line).ok()?;
        let length = varies.is_none().then_some(network.prefix_len());
        self.last_major = classful(network.addr());
        self.majors.insert(self.last_major?, Major { length, missing });
        Some(())
    }

    fn add_row(&mut self, line: &str, place: Place) -> Option<()> {
        let (mut rest, mut code) = (line, Vec::new());
        let network = loop {
            let (tail, text) = word(rest).ok().filter(|_| code.len() <= MAX_CODE_WORDS)?;
            rest = tail;
            if text.contains(['.', ':']) {
                break text;
            }
            code.push(text);
        };
        let origin = match *code.first()? {
            _ if code.iter().any(|part| part.contains('%') || *part == "p") => Origin::Overridden,
            "C" | "C*" => Origin::Connected,
            "L" | "LC" => Origin::Local,
            first if first.starts_with(['O', 'D', 'R', 'i']) => Origin::Interior,
            _ => Origin::Other,
        };
        let prefix = match self.id.family {
            Family::V4 => self.ipv4_prefix(network)?.into(),
            Family::V6 => IpNet::V6(network.parse().ok()?).trunc(),
        };
        self.rows.push(RibRow { prefix, origin, paths: vec![], place });
        self.add_path(rest)
    }

    fn ipv4_prefix(&mut self, text: &str) -> Option<Ipv4Net> {
        let (address, length) = text.split_once('/').map_or((text, None), |(address, length)| (address, Some(length)));
        let address = address.parse().ok()?;
        let network = classful(address)?;
        self.last_major = Some(network);
        let major = self.majors.get_mut(&network);
        let length = match length {
            Some(length) => length.parse().ok()?,
            None => major.as_ref().map_or(Some(network.prefix_len()), |major| major.length)?,
        };
        major.into_iter().for_each(|major| major.missing = major.missing.saturating_sub(1));
        Ipv4Net::new(address, length).ok().filter(|prefix| *prefix == prefix.trunc())
    }

    /// Adds the path that the text gives, if it gives one, to the last row.
    fn add_path(&mut self, text: &str) -> Option<()> {
        let (text, _) = opt(metrics).parse(text).ok()?;
        let text = after(text, "is possibly down,").unwrap_or(text);
        let text = after(text, "routing").unwrap_or(text).trim();
        if text.is_empty() {
            return Some(());
        }
        let mut fields = text.split(',').map(str::trim);
        let (rest, (target, vrf)) = (lead, opt(in_vrf)).parse(fields.next()?).ok()?;
        let mut path = Path { vrf: vrf.map(str::to_owned), ..Path::default() };
        for field in target.into_iter().chain(fields) {
            let (field, vrf) = field.split_once('%').map_or((field, None), |(field, vrf)| (field, Some(vrf)));
            path.vrf = vrf.map(str::to_owned).or(path.vrf);
            if let Ok(address) = field.parse() {
                path.next_hop = Some(address);
            } else if !is_age(field) && !is_remark(field) {
                path.interface = Some(self.name(field).filter(|_| path.interface.is_none())?);
            }
        }
        let row = self.rows.last_mut()?;
        let is_complete = path.interface.is_some() || path.next_hop.is_some() && row.origin != Origin::Interior;
        row.paths.push(path);
        (is_complete && rest.is_empty()).then_some(())
    }

    fn name(&mut self, text: &str) -> Option<InterfaceName> {
        if !self.names.contains_key(text) {
            self.names.insert(text.to_owned(), port_name(text)?);
        }
        self.names.get(text).cloned()
    }
}

fn classful(address: Ipv4Addr) -> Option<Ipv4Net> {
    let length = match address.octets() {
        [..128, ..] => 8,
        [..192, ..] => 16,
        _ => 24,
    };
    Ipv4Net::new(address, length).ok().map(|network| network.trunc())
}

/// `[110/20]`, and the tag that IPv6 prints after it.
fn metrics(input: &str) -> Parsed<'_, ()> {
    let tag = (char(','), keyword("tag"), word);
    value((), (space0, char('['), digit1, char('/'), digit1, char(']'), opt(tag))).parse(input)
}

/// What stands before a path's first comma: the word after `via`, if there is one.
fn lead(input: &str) -> Parsed<'_, Option<&str>> {
    alt((
        preceded((keyword("via"), space0), take_till1(|c: char| c == '(' || c.is_whitespace())).map(Some),
        value(None, (keyword("is"), keyword("directly"), keyword("connected"))),
        value(None, (keyword("is"), keyword("a"), keyword("summary"))),
        value(None, space0),
    ))
    .parse(input)
}

fn in_vrf(input: &str) -> Parsed<'_, &str> {
    delimited((space0, char('(')), take_till(|c| c == ')'), char(')')).parse(input)
}

/// `00:12:03`, `1d18h` or `7w0d`.
fn is_age(field: &str) -> bool {
    let is_clock = field.len() == 8 && field.split(':').all(|part| part.len() == 2 && part.parse::<u8>().is_ok());
    let is_unit = |c: char| "ywdh".contains(c.to_ascii_lowercase());
    let is_span = field.ends_with(is_unit) && field.chars().all(|c| c.is_ascii_digit() || is_unit(c));
    is_clock || is_span && field.starts_with(|c: char| c.is_ascii_digit())
}

fn is_remark(field: &str) -> bool {
    starts_with_any(field, "directly connected, indirectly connected, receive")
}
