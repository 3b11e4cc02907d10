//! Class maps and policy maps, for quality of service and for the zone firewall.

use std::collections::HashMap;

use nom::Parser;
use nom::combinator::opt;
use nom::multi::many1;
use samefate_hsa::{Place, proto};

use super::is_any_command;
use super::marking::{Marking, dscp, precedence};
use super::route_map::is_header;
use crate::config::Config;
use crate::words::{after, is_just, keyword, named, spells, whole, word};

const MAX_NESTING: u8 = 2;

pub type Line = (String, Place);

#[derive(Clone, Debug)]
pub struct ClassMap {
    pub needs_all: bool,
    pub terms: Vec<(Term, Place)>,
}

#[derive(Clone, Debug)]
pub enum Term {
    Any,
    List(String),
    Marked(Vec<Marking>),
    Protocol(u128),
    Class(ClassMap),
    /// The text of a term, or the name of a class, that we can't read.
    Unknown(String),
}

/// One class of a policy map. The first that matches a packet takes it.
#[derive(Clone, Debug)]
pub struct Class {
    pub name: String,
    pub place: Place,
    pub map: ClassMap,
    pub actions: Vec<Line>,
}

/// The blocks of one type of class map and policy map, by name, each with what follows its header's type.
#[derive(Default)]
pub(super) struct Maps {
    classes: HashMap<String, Vec<Line>>,
    policies: HashMap<String, Vec<Line>>,
}

impl Maps {
    pub fn for_service(config: &Config) -> Maps {
        let mut maps = Maps::default();
        for definition in config.definitions.values() {
            let mut header = "";
            for (line, &place) in definition.lines.iter().zip(&definition.places) {
                header = if is_header(line) { line } else { header };
                maps.add(header, ["class-map", "policy-map"], line, place);
            }
        }
        maps
    }

    pub fn for_firewall(config: &Config) -> Maps {
        let mut maps = Maps::default();
        for line in &config.unmodelled {
            let header = if line.context.is_empty() { &line.text } else { &line.context };
            maps.add(header, ["class-map type inspect", "policy-map type inspect"], &line.text, line.place);
        }
        maps
    }

    fn add(&mut self, header: &str, kinds: [&'static str; 2], line: &str, place: Place) {
        for (kind, blocks) in kinds.into_iter().zip([&mut self.classes, &mut self.policies]) {
            if let Some(name) = header.split_whitespace().next_back().filter(|_| is_any_command(header, kind)) {
                blocks.entry(name.into()).or_default().push((after(line, kind).unwrap_or(line).into(), place));
            }
        }
    }

    /// `None` if it is not defined, or is edited after it was.
    pub fn policy(&self, name: &str) -> Option<Vec<Class>> {
        let ((header, _), body) = self.policies.get(name)?.split_first()?;
        whole(header, word)?;
        let mut classes: Vec<Class> = Vec::new();
        for &(ref line, place) in body {
            if after(line, "no").is_some() || line.trim() == name {
                return None;
            }
            let Some(rest) = after(line, "class") else {
                classes.last_mut()?.actions.push((line.clone(), place));
                continue;
            };
            let (_, name) = whole(rest, (opt((keyword("type"), keyword("inspect"))), word))?;
            classes.iter().all(|class| class.name != name).then_some(())?;
            let only = |term| ClassMap { needs_all: true, terms: vec![(term, place)] };
            let map = match spells(name, "class-default") {
                true => only(Term::Any),
                false => self.class(name, MAX_NESTING).unwrap_or_else(|| only(Term::Unknown(name.into()))),
            };
            classes.push(Class { name: name.into(), place, map, actions: vec![] });
        }
        classes.sort_by_key(|class| spells(&class.name, "class-default"));
        Some(classes)
    }

    fn class(&self, name: &str, depth: u8) -> Option<ClassMap> {
        let ((header, _), body) = self.classes.get(name)?.split_first()?;
        let (needs_all, _) = whole(header, (opt(named(&[("match-al[l]", true), ("match-an[y]", false)])), word))?;
        let term = |(line, place): &Line| {
            let rest = after(line, "mat[ch]")?;
            Some((self.term(rest, depth).unwrap_or_else(|| Term::Unknown(rest.trim().into())), *place))
        };
        let terms: Vec<_> = body.iter().map(term).collect::<Option<_>>()?;
        (!terms.is_empty()).then_some(ClassMap { needs_all: needs_all.unwrap_or(true), terms })
    }

    fn term(&self, text: &str, depth: u8) -> Option<Term> {
        if let Some(rest) = after(text, "access-g[roup]") {
            return whole(rest, (opt(keyword("name")), word)).map(|(_, name)| Term::List(name.into()));
        }
        if let Some(rest) = after(text, "class[-map]") {
            return self.class(whole(rest, word)?, depth.checked_sub(1)?).map(Term::Class);
        }
        if let Some(rest) = after(text, "prot[ocol]") {
            let protocols = named(&[("tcp", proto::TCP), ("udp", proto::UDP), ("icmp", proto::ICMP)]);
            return whole(rest, protocols.map(Term::Protocol));
        }
        let bare = after(text, "ip").unwrap_or(text);
        let marks = whole(bare, (keyword("dscp"), many1(dscp)));
        let marks = marks.or_else(|| whole(bare, (keyword("prec[edence]"), many1(precedence))));
        marks.map(|(_, marks)| Term::Marked(marks)).or(is_just(text, "any").then_some(Term::Any))
    }
}
