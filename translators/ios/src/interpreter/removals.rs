//! Removing some blocks also removes the lines that name them, or is refused while there are any.
//!
//! So a block that is removed and made again need not leave the config as it was.

use std::collections::HashSet;

use itertools::Itertools;
use samefate_device::opaque::{Footprint, OpaqueLine};
use samefate_syntax::{Command, Removal, Tree};

use crate::commands::Kind;
use crate::opaque;
use crate::words::{after, has_word, starts_with_any};

/// The words of each header that come before its name.
const CASCADING: [&str; 19] = [
    "interface",
    "router",
    "ipv6 router",
    "class-map",
    "policy-map",
    "zone security",
    "object-group",
    "crypto map",
    "crypto ipsec transform-set",
    "crypto ipsec profile",
    "crypto isakmp profile",
    "crypto ikev2",
    "crypto pki trustpoint",
    "vrf def[inition]",
    "ip vrf",
    "radius server",
    "tacacs server",
    "template",
    "ip nat pool",
];
/// In these headers, more words may follow the name.
const NAME_COMES_FIRST: &str = "crypto map, crypto ipsec transform-set, ip nat pool, router, ipv6 router";

/// The word that other lines name a removed block by. For a routing process that is its protocol.
fn name(removal: &Removal) -> Option<&str> {
    if let Some(number) = bundle_number(removal) {
        return Some(number);
    }
    let mut words = CASCADING.into_iter().find_map(|header| after(&removal.text, header))?.split_whitespace();
    if starts_with_any(&removal.text, NAME_COMES_FIRST) { words.next() } else { words.next_back() }
}

/// An opaque line for each such removal that an older line outlived.
pub(super) fn with_side_effects(tree: &Tree<Kind>) -> Vec<OpaqueLine> {
    let removals = tree.removals().iter().filter(|removal| removal.is_global_unset);
    let by_name = removals.filter_map(|removal| Some((name(removal)?, removal))).into_group_map();
    if by_name.is_empty() {
        return vec![];
    }
    let mut outlived = HashSet::new();
    let mut doubts = Vec::new();
    for command in tree.commands() {
        let named = command.text().split_whitespace().filter_map(|word| by_name.get(word)).flatten();
        for removal in named.filter(|removal| depends_on(command, removal)) {
            if outlived.insert(removal.removed_at) {
                let what = "the removal of a block that other lines name";
                doubts.push(opaque::line(removal.by, &format!("no {}", removal.text), Footprint::Setting, what));
            }
        }
    }
    doubts
}

/// Members name their bundle by its number alone.
fn bundle_number(removal: &Removal) -> Option<&str> {
    removal.text.strip_prefix("interface Port-channel").filter(|number| !number.contains('.'))
}

fn depends_on(command: Command<Kind>, removal: &Removal) -> bool {
    let text = command.text();
    let is_bystander = bundle_number(removal).is_some() && after(text, "channel-g[roup]").is_none();
    let is_process = starts_with_any(&removal.text, "router, ipv6 router");
    let names_process = || {
        starts_with_any(text, "redist[ribute], ip router, ipv6 router, ipv6 eigrp, ipv6 rip")
            || has_word(text, "area") && starts_with_any(text, "ip ospf, ipv6 ospf, ospfv3")
    };
    // One entry of a crypto map goes by itself, while the map has others.
    let is_other_entry = after(&removal.text, "crypto map").is_some() && after(text, "crypto map").is_some();
    let keeps_map = is_other_entry && command.headers().next().is_none();
    command.was_last_stated_before(removal) && !keeps_map && !is_bystander && (!is_process || names_process())
}
