//! What `service-policy` does to each class of traffic.

use std::collections::HashMap;

use samefate_hsa::Place;

use super::classes::{Class, Line, Maps};
use super::marking::{Marking, marking};
use super::{command, is_any_command, is_lowered, take_last};
use crate::config::{Config, Direction};
use crate::interface_name::InterfaceName;
use crate::words::{after, is_just, spells, whole, word};

const MAX_NESTING: u8 = 2;
/// These only decide who waits when a link is full.
const QUEUEING: &str = "band[width], prio[rity], fair[-queue], queue-limit, queue-buffers, random[-detect], shape";
const POLICING: &str = "police, conform-action, exceed-action, violate-action";
/// Marks that are no part of the IP header.
const OUTER_MARKS: &str = "set cos, set qos-group, set discard-class, set mpls, set fr-de, set atm-clp";

#[derive(Clone, Debug)]
pub struct ServicePolicy {
    pub name: String,
    pub place: Place,
    /// Up to the last that does more than queue.
    pub classes: Vec<(Class, Vec<(Treatment, Place)>)>,
}

#[derive(Clone, Debug)]
pub enum Treatment {
    Mark(Marking),
    Drop,
    /// Lets packets through, at least while they are few.
    Police {
        remarks: bool,
    },
    MarkOutside,
    Child(ServicePolicy),
    Unknown,
}

pub(super) fn take_from(config: &mut Config) -> HashMap<(InterfaceName, Direction), ServicePolicy> {
    let maps = Maps::for_service(config);
    let parents: Vec<_> = config.interfaces.keys().filter_map(InterfaceName::parent).collect();
    let mut policies = HashMap::new();
    for interface in config.interfaces.values_mut() {
        // A port's policy covers its subinterfaces too.
        let is_routed = is_lowered(interface) && !parents.contains(&interface.name);
        for (way, phrase) in [(Direction::In, "service-policy i[nput]"), (Direction::Out, "service-policy o[utput]")] {
            // IOS refuses a second policy, and the removal of one that is not there.
            let lines = interface.unmodelled.iter().filter_map(|line| command(&line.text, phrase));
            if lines.enumerate().any(|(index, (_, negated))| negated != (index % 2 == 1)) {
                continue;
            }
            let policy = take_last(&mut interface.unmodelled, phrase, |rest, place| {
                read(&maps, whole(rest, word)?, place, MAX_NESTING).filter(|it| is_routed || it.classes.is_empty())
            });
            policies.extend(policy.filter(|it| !it.classes.is_empty()).map(|it| ((interface.name.clone(), way), it)));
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

/// `None` if the line is harmless.
fn treatment(maps: &Maps, &(ref line, place): &Line, depth: u8) -> Option<Treatment> {
    if let Some(rest) = after(line, "service-policy") {
        let child = whole(rest, word).and_then(|name| read(maps, name, place, depth.checked_sub(1)?));
        return child.map_or(Some(Treatment::Unknown), |it| (!it.classes.is_empty()).then_some(Treatment::Child(it)));
    }
    let words: Vec<_> = line.split_whitespace().collect();
    let drops_all = words
        .windows(2)
        .any(|it| matches!(it, [when, what] if spells(when, "conf[orm-action]") && spells(what, "d[rop]")));
    Some(match after(line, "set").and_then(|rest| whole(rest, marking)) {
        Some(marking) => Treatment::Mark(marking),
        None if is_any_command(line, QUEUEING) => return None,
        None if is_just(line, "drop") => Treatment::Drop,
        None if is_any_command(line, OUTER_MARKS) => Treatment::MarkOutside,
        None if is_any_command(line, POLICING) && !drops_all => {
            let remarks =
                words.iter().map(|it| it.to_ascii_lowercase()).any(|it| it.contains("dscp") || it.contains("prec"));
            Treatment::Police { remarks }
        }
        None => Treatment::Unknown,
    })
}
