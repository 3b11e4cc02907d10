//! Reads what `service-policy` does to each class of traffic.

use std::cell::LazyCell;
use std::collections::HashMap;

use itertools::Itertools;
use samefate_device::features::classes::{Class, ClassMap, ServicePolicy, Term, Treatment};
use samefate_device::interface::Direction;
use samefate_device::interface_name::InterfaceName;
use samefate_hsa::Place;

use super::classes::Maps;
use super::lines::{commands, is_any_command, is_lowered, take_last};
use crate::acl::marking::marking;
use crate::config::Config;
use crate::words::{after, is_just, spells, whole, word};

const MAX_NESTING: u8 = 2;
/// These actions only decide who waits when a link is full.
const QUEUEING: &str = "band[width], prio[rity], fair[-queue], queue-limit, queue-buffers, random[-detect], shape";
const POLICING: &str = "police, conform-action, exceed-action, violate-action";
/// These actions aren't modelled, but let every packet through.
const NEVER_DROPS: &str = "set, trust, log, dbl, estimate, compression, netflow-sampler";
/// These actions set marks that are no part of the IP header.
const OUTER_MARKS: &str = "set cos, set qos-group, set discard-class, set mpls, set fr-de, set atm-clp";

pub(super) fn take_from(config: &mut Config) -> HashMap<(InterfaceName, Direction), ServicePolicy> {
    let maps = Maps::for_service(config);
    let parents: Vec<_> = config.interfaces.keys().filter_map(InterfaceName::parent).collect();
    let mut policies = HashMap::new();
    for interface in config.interfaces.values_mut() {
        // A port's policy covers its subinterfaces too.
        let is_routed = is_lowered(interface) && !parents.contains(&interface.name);
        for (way, phrase) in [(Direction::In, "service-policy i[nput]"), (Direction::Out, "service-policy o[utput]")] {
            // IOS refuses a second policy, and the removal of one that is not there.
            let lines = commands(&interface.opaque_lines, phrase);
            if lines.enumerate().any(|(index, line)| line.is_negated != (index % 2 == 1)) {
                continue;
            }
            let policy = take_last(&mut interface.opaque_lines, phrase, |rest, place| {
                read(&maps, whole(rest, word)?, place, MAX_NESTING)
                    .filter(|policy| is_routed || policy.classes.is_empty())
            });
            let policy = policy.filter(|policy| !policy.classes.is_empty());
            policies.extend(policy.map(|policy| ((interface.name.clone(), way), policy)));
        }
    }
    policies
}

fn read(maps: &Maps, name: &str, place: Place, depth: u8) -> Option<ServicePolicy> {
    let treated = |class: Class| {
        let treatments = class.actions.iter().filter_map(|line| Some((treatment(maps, line, depth)?, line.1)));
        let treatments: Vec<_> = treatments.collect();
        (class, treatments)
    };
    let mut classes: Vec<_> = maps.policy(name)?.into_iter().map(treated).collect();
    while classes.pop_if(|(_, treatments)| treatments.is_empty()).is_some() {}
    Some(ServicePolicy { name: name.into(), place, classes })
}

/// Returns a function that reads a named policy as it acts on a trickle of packets, which no policer holds back. That
/// function returns `None` if the policy drops none of them.
pub fn dropping_policies(config: &Config) -> impl Fn(&str, Place) -> Option<ServicePolicy> {
    let maps = LazyCell::new(|| Maps::for_service(config));
    move |name, place| dropping(config, &maps, name, place)
}

fn dropping(config: &Config, maps: &Maps, name: &str, place: Place) -> Option<ServicePolicy> {
    let Some(policy) = read(maps, name, place, MAX_NESTING) else {
        // A switch has built-in policies that its config names, but doesn't define.
        let has_classes = |line: &String| is_any_command(line, "class");
        config.definitions.get(name).filter(|definition| definition.lines.iter().any(has_classes))?;
        let map = ClassMap { needs_all: true, terms: vec![(Term::Any, place)] };
        let class = Class { name: name.into(), place, map, actions: vec![] };
        let classes = vec![(class, vec![(Treatment::Unknown, place)])];
        return Some(ServicePolicy { name: name.into(), place, classes });
    };
    Some(without_policers(policy)).filter(may_drop)
}

fn without_policers(mut policy: ServicePolicy) -> ServicePolicy {
    for (class, treatments) in &mut policy.classes {
        let says = |phrase| class.actions.iter().any(|(line, _)| holds_phrase(line, phrase));
        let passes_excess = says(["exc[eed-action]", "t[ransmit]"]);
        let keep = |(treatment, place): (Treatment, Place)| {
            let line = class.actions.iter().find(|line| line.1 == place).map_or("", |line| &line.0);
            match treatment {
                Treatment::Child(child) => Some((Treatment::Child(without_policers(child)), place)),
                Treatment::Mark(_) | Treatment::Drop => Some((treatment, place)),
                Treatment::Unknown if drops_conforming(line) && !passes_excess => Some((Treatment::Drop, place)),
                Treatment::Unknown if is_any_command(line, NEVER_DROPS) => None,
                Treatment::Unknown => Some((treatment, place)),
                Treatment::Police { .. } | Treatment::MarkOutside => None,
            }
        };
        *treatments = std::mem::take(treatments).into_iter().filter_map(keep).collect();
    }
    policy
}

fn may_drop(policy: &ServicePolicy) -> bool {
    policy.classes.iter().flat_map(|(_, treatments)| treatments).any(|(treatment, _)| match treatment {
        Treatment::Child(child) => may_drop(child),
        other => matches!(other, Treatment::Drop | Treatment::Unknown),
    })
}

fn holds_phrase(line: &str, [first, second]: [&str; 2]) -> bool {
    line.split_whitespace().tuple_windows().any(|(a, b)| spells(a, first) && spells(b, second))
}

/// Whether a policer drops even the packets that are within its rate.
pub fn drops_conforming(line: &str) -> bool {
    holds_phrase(line, ["conf[orm-action]", "d[rop]"])
}

/// Returns `None` if the line changes no fate.
fn treatment(maps: &Maps, &(ref line, place): &(String, Place), depth: u8) -> Option<Treatment> {
    if let Some(rest) = after(line, "service-policy") {
        let child = whole(rest, word).and_then(|name| read(maps, name, place, depth.checked_sub(1)?));
        return child
            .map_or(Some(Treatment::Unknown), |child| (!child.classes.is_empty()).then_some(Treatment::Child(child)));
    }
    Some(match after(line, "set").and_then(|rest| whole(rest, marking)) {
        Some(marking) => Treatment::Mark(marking),
        None if is_any_command(line, QUEUEING) => return None,
        None if is_just(line, "drop") => Treatment::Drop,
        None if is_any_command(line, OUTER_MARKS) => Treatment::MarkOutside,
        None if is_any_command(line, POLICING) && !drops_conforming(line) => {
            let line = line.to_ascii_lowercase();
            Treatment::Police { remarks: line.contains("dscp") || line.contains("prec") }
        }
        None => Treatment::Unknown,
    })
}
