//! Reads the two stateful firewalls: zones, and `ip inspect`.

use std::collections::BTreeMap;

use itertools::Itertools;
use nom::Parser;
use samefate_device::features::classes::Class;
use samefate_device::features::security::{Inspection, SELF, ZoneAction, Zones};
use samefate_device::interface::Direction;
use samefate_device::interface_name::Medium;

use super::classes::Maps;
use super::lines::{commands, is_any_command, is_lowered, keep_as_state, take_last};
use crate::commands::lines_under;
use crate::config::Config;
use crate::words::{after, keyword, named, spells, whole, word};

const ZONE_LINES: &str = "zone, zone-pair, parameter-map, class-map type inspect, policy-map type inspect";

/// Returns `None`, and leaves the config as it was, if any line of the zone firewall can't be modelled.
pub(super) fn take_zones(config: &mut Config) -> Option<Zones> {
    let mut zones = Zones::default();
    for interface in config.live_interfaces().filter(|interface| interface.name.medium() != Medium::Loopback) {
        for line in commands(&interface.opaque_lines, "zone-member") {
            let (_, zone) = whole(line.text, (keyword("s[ecurity]"), word))?;
            let earlier = zones.members.insert(interface.name.clone(), (zone.into(), line.place));
            (is_lowered(interface) && !line.is_negated && earlier.is_none()).then_some(())?;
        }
    }
    read_pairs(&mut zones, config)?;
    keep_as_state(&mut config.opaque_lines, ZONE_LINES);
    for interface in config.interfaces.values_mut() {
        match zones.members.contains_key(&interface.name) {
            true => interface.opaque_lines.retain(|line| !is_any_command(&line.text, "zone-member")),
            false => keep_as_state(&mut interface.opaque_lines, "zone-member"),
        }
    }
    Some(zones)
}

fn read_pairs(zones: &mut Zones, config: &Config) -> Option<()> {
    let maps = Maps::for_firewall(config);
    // The default zone takes in every interface that has no other.
    let is_unread = |line: &str| after(line, "no").is_some() || after(line, "zone s[ecurity] default").is_some();
    if config.globals("zone").any(|header| is_unread(header.text())) {
        return None;
    }
    for header in config.globals("zone-pair") {
        let zone = || word.map(|name| if spells(name, SELF) { SELF } else { name }.to_owned());
        let ends = (keyword("s[ecurity]"), word, keyword("s[ource]"), zone(), keyword("d[estination]"), zone());
        let (.., from, _, to) = whole(after(header.text(), "zone-pair")?, ends)?;
        match lines_under(header).at_most_one().ok()? {
            Some(line) => {
                let name = whole(after(line.text(), "service-policy type inspect")?, word)?;
                let policy = maps.policy(name)?.into_iter().map(with_action);
                zones.pairs.insert((from, to), (policy.collect(), line.place())).is_none().then_some(())?;
            }
            // A pair without a policy drops every packet, unless it stays within a zone or leads to the router.
            None if from == to || to == SELF => return None,
            None => {}
        }
    }
    Some(())
}

fn with_action(class: Class) -> (Class, ZoneAction) {
    let says = |keyword| class.actions.iter().find(|(text, _)| after(text, keyword).is_some()).map(|&(_, place)| place);
    let action = match (says("insp[ect]"), says("pass"), says("drop")) {
        (Some(place), None, None) => ZoneAction::Inspect(place),
        (None, Some(place), None) => ZoneAction::Pass(place),
        (None, None, Some(place)) => ZoneAction::Drop(Some(place)),
        _ if class.actions.is_empty() => ZoneAction::Drop(None),
        _ => ZoneAction::Unknown,
    };
    (class, action)
}

/// Takes the lines `ip inspect NAME in` and `ip inspect NAME out`.
pub(super) fn take_inspections(config: &mut Config) -> Vec<Inspection> {
    let mut all = Vec::new();
    for interface in config.interfaces.values_mut().filter(|own| is_lowered(own) && own.down.is_none()) {
        if interface.opaque_lines.iter().any(|line| after(&line.text, "no ip inspect").is_some()) {
            continue;
        }
        let mut found = BTreeMap::new();
        let is_read = take_last(&mut interface.opaque_lines, "ip inspect", |rest, place| {
            let (name, direction) = whole(rest, (word, named(&[("i[n]", Direction::In), ("o[ut]", Direction::Out)])))?;
            let inspection = Inspection { interface: interface.name.clone(), direction, name: name.into(), place };
            found.insert(direction, inspection);
            Some(())
        });
        if is_read.is_some() {
            all.extend(found.into_values());
        }
    }
    keep_as_state(&mut config.opaque_lines, "ip inspect");
    all
}
