//! What a router does to a packet besides filtering and routing it.
//!
//! A feature is taken whole or not at all: if one of its lines can't be read, they all stay opaque.

pub mod classes;
pub mod crypto;
pub mod firewall;
pub mod marking;
pub mod nat;
pub mod route_map;
pub mod service_policy;
pub mod source_check;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use nom::combinator::opt;
use samefate_hsa::{Diagnostic, Place};

use crate::config::catalogue::UNKNOWN;
use crate::config::{Config, Direction, Effect, Interface, Unmodelled};
use crate::interface_name::{InterfaceName, Medium};
use crate::routes::Family;
use crate::words::{after, keyword, starts_with_any, whole, without_no, word};
use crypto::CryptoMap;
use firewall::{Inspection, Zones};
use nat::Nat;
use route_map::RouteMap;
use service_policy::ServicePolicy;
use source_check::SourceCheck;

#[derive(Clone, Debug, Default)]
pub struct Features {
    pub source_checks: HashMap<(InterfaceName, Family), SourceCheck>,
    /// The name of each interface's route map.
    pub policies: HashMap<InterfaceName, (String, Place)>,
    /// Those that a feature uses, and that are defined.
    pub route_maps: BTreeMap<String, RouteMap>,
    pub nat: Nat,
    pub crypto_maps: HashMap<InterfaceName, CryptoMap>,
    pub zones: Zones,
    pub inspections: Vec<Inspection>,
    /// Those that do more than queue.
    pub service_policies: HashMap<(InterfaceName, Direction), ServicePolicy>,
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
            keep_as_state(&mut interface.unmodelled, "ip virtual-reassembly, ip virtual-reassembly-out");
        }
        features.nat = Nat::take_from(config).unwrap_or_default();
        features.crypto_maps = crypto::take_from(config);
        features.zones = Zones::take_from(config).unwrap_or_default();
        features.inspections = firewall::take_inspections(config);
        features.service_policies = service_policy::take_from(config);
        Ok(features)
    }

    /// The access lists that features use, and the policy maps that lead to more.
    pub fn named_lists(&self) -> BTreeSet<&str> {
        let excusing = self.source_checks.values().filter_map(|check| check.excusing.as_ref());
        let matched = self.route_maps.values().flat_map(RouteMap::lists);
        let policies = self.service_policies.values().map(|policy| &policy.name);
        excusing.chain(matched).chain(policies).chain(self.nat.named_lists()).map(String::as_str).collect()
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

/// Whether a line, with or without `no`, starts with one of the phrases, which commas part.
fn is_any_command(line: &str, phrases: &'static str) -> bool {
    starts_with_any(without_no(line), phrases)
}

/// For the commands and blocks of a feature whose packets we follow: no other packet meets them, but a change is in doubt.
fn keep_as_state(lines: &mut [Unmodelled], phrases: &'static str) {
    for line in lines.iter_mut().filter(|line| line.what != UNKNOWN) {
        if is_any_command(if line.context.is_empty() { &line.text } else { &line.context }, phrases) {
            line.effect = Effect::State;
        }
    }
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
