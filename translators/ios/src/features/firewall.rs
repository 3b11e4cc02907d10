//! Reads the two stateful firewalls: zones, and `ip inspect`.

use std::collections::BTreeMap;

use itertools::Itertools;
use nom::Parser;
use samefate_device::features::classes::Class;
use samefate_device::features::security::{Inspection, SELF, ZoneAction, Zones};
use samefate_device::interface::Direction;
use samefate_device::interface_name::Medium;

use super::classes::Maps;
use super::lines::{command, is_lowered, keep_as_state, take_last};
use crate::commands::lines_under;
use crate::config::Config;
use crate::words::{after, keyword, named, spells, whole, word};

const ZONE_LINES: &str = "zone, zone-pair, parameter-map, class-map type inspect, policy-map type inspect";

/// Returns `None`, and leaves the config as it was, if any line of the zone firewall can't be modelled.
pub(super) fn take_zones(config: &mut Config) -> Option<Zones> {
    let mut zones = Zones::default();
    for interface in config.live_interfaces().filter(|interface| interface.name.medium() != Medium::Loopback) {
        for line in &interface.opaque_lines {
            let Some((rest, negated)) = command(&line.text, "zone-member") else { continue };
            let (_, zone) = whole(rest, (keyword("s[ecurity]"), word))?;
            let earlier = zones.members.insert(interface.name.clone(), (zone.into(), line.place));
            (is_lowered(interface) && !negated && earlier.is_none()).then_some(())?;
        }
    }
    read_pairs(&mut zones, config)?;
    keep_as_state(&mut config.opaque_lines, ZONE_LINES);
    for interface in config.interfaces.values_mut() {
        match zones.members.contains_key(&interface.name) {
            true => interface.opaque_lines.retain(|line| command(&line.text, "zone-member").is_none()),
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
                let policy = maps.policy(name)?.into_iter().map(|class| {
                    let action = zone_action(&class);
                    (class, action)
                });
                zones.pairs.insert((from, to), (policy.collect(), line.place())).is_none().then_some(())?;
            }
            // A pair without a policy drops every packet, unless it stays within a zone or leads to the router.
            None if from == to || to == SELF => return None,
            None => {}
        }
    }
    Some(())
}

fn zone_action(class: &Class) -> ZoneAction {
    let says = |keyword| class.actions.iter().find(|(text, _)| after(text, keyword).is_some()).map(|&(_, place)| place);
    match (says("insp[ect]"), says("pass"), says("drop")) {
        (Some(place), None, None) => ZoneAction::Inspect(place),
        (None, Some(place), None) => ZoneAction::Pass(place),
        (None, None, Some(place)) => ZoneAction::Drop(Some(place)),
        _ if class.actions.is_empty() => ZoneAction::Drop(None),
        _ => ZoneAction::Unknown,
    }
}

/// Takes the lines `ip inspect NAME in` and `ip inspect NAME out`.
pub(super) fn take_inspections(config: &mut Config) -> Vec<Inspection> {
    let mut all = Vec::new();
    for interface in
        config.interfaces.values_mut().filter(|interface| is_lowered(interface) && interface.down.is_none())
    {
        if interface.opaque_lines.iter().any(|line| after(&line.text, "no ip inspect").is_some()) {
            continue;
        }
        let mut found = BTreeMap::new();
        let is_read = take_last(&mut interface.opaque_lines, "ip inspect", |rest, place| {
            let (name, direction) = whole(rest, (word, named(&[("i[n]", Direction::In), ("o[ut]", Direction::Out)])))?;
            found.insert(
                direction,
                Inspection { interface: interface.name.clone(), direction, name: name.into(), place },
            );
            Some(())
        });
        if is_read.is_some() {
            all.extend(found.into_values());
        }
    }
    keep_as_state(&mut config.opaque_lines, "ip inspect");
    all
}
