//! What a router does to a packet besides filtering and routing it.
//!
//! A feature is taken whole or not at all: if one of its lines can't be read, they all stay opaque.

pub mod marking;
pub mod route_map;
pub mod source_check;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use nom::combinator::opt;
use samefate_hsa::{Diagnostic, Place};

use crate::config::{Config, Interface, Unmodelled};
use crate::interface_name::{InterfaceName, Medium};
use crate::routes::Family;
use crate::words::{after, keyword, whole, word};
use route_map::RouteMap;
use source_check::SourceCheck;

#[derive(Clone, Debug, Default)]
pub struct Features {
    pub source_checks: HashMap<(InterfaceName, Family), SourceCheck>,
    /// The name of each interface's route map.
    pub policies: HashMap<InterfaceName, (String, Place)>,
    /// Those that a feature uses, and that are defined.
    pub route_maps: BTreeMap<String, RouteMap>,
}

impl Features {
    /// Takes the lines that it models out of the config's unmodelled ones. The rest stay opaque.
    pub fn take_from(config: &mut Config) -> Result<Features, Diagnostic> {
        let mut features = Features::default();
        let has_tracked_routes = config.static_routes.iter().any(|route| route.track.is_some());
        for interface in config.interfaces.values_mut().filter(|it| is_lowered(it)) {
            for family in Family::BOTH.into_iter().filter(|_| !has_tracked_routes) {
                let check = take_last(&mut interface.unmodelled, source_check::command(family), |rest, place| {
                    SourceCheck::read(rest, family, place)
                });
                features.source_checks.extend(check.map(|check| ((interface.name.clone(), family), check)));
            }
            let policy = take_last(&mut interface.unmodelled, "ip policy", |rest, place| {
                let (_, name) = whole(rest, (keyword("r[oute-map]"), opt(word)))?;
                let Some(name) = name else { return Some(None) };
                if !features.route_maps.contains_key(name) {
                    let map = RouteMap::read(config.definitions.get(name))?;
                    features.route_maps.extend((!map.clauses.is_empty()).then(|| (name.to_owned(), map)));
                }
                Some(Some((name.to_owned(), place)))
            });
            features.policies.extend(policy.flatten().map(|policy| (interface.name.clone(), policy)));
        }
        Ok(features)
    }

    /// The access lists that features use.
    pub fn named_lists(&self) -> BTreeSet<&str> {
        let excusing = self.source_checks.values().filter_map(|check| check.excusing.as_ref());
        let matched = self.route_maps.values().flat_map(|map| map.clauses.values()).flat_map(|clause| &clause.lists);
        excusing.chain(matched).map(String::as_str).collect()
    }
}

/// Whether packets arrive on the interface, and leave by it, in our model.
fn is_lowered(interface: &Interface) -> bool {
    let name = &interface.name;
    let is_carried =
        name.is_port() || interface.tag.is_some() || matches!(name.medium(), Medium::Vlan | Medium::Bundle);
    is_carried && interface.switchport.is_none() && interface.bundle.is_none()
}

/// What follows a phrase in a line, and whether `no` came before it.
fn command<'a>(line: &'a str, phrase: &'static str) -> Option<(&'a str, bool)> {
    let negation = after(line, "no");
    Some((after(negation.unwrap_or(line), phrase)?, negation.is_some()))
}

/// Takes the lines of a command that holds one value, which each line replaces and `no` clears.
fn take_last<T>(
    lines: &mut Vec<Unmodelled>,
    phrase: &'static str,
    mut read: impl FnMut(&str, Place) -> Option<T>,
) -> Option<T> {
    let mut last = None;
    for line in lines.iter() {
        if let Some((rest, negated)) = command(&line.text, phrase) {
            last = Some(read(rest, line.place)?).filter(|_| !negated);
        }
    }
    lines.retain(|line| command(&line.text, phrase).is_none());
    last
}
