//! What the global lines say about the kind of device, and about all its links.

use nom::Parser;
use samefate_device::config::{CommandNames, Conventions, Platform};
use samefate_device::digest::digest;

use samefate_device::link::Secret;
use samefate_syntax::Statement;

use crate::interface::switchport;

use crate::secrets::{name_digest, read_secret};
use crate::words::{after, keyword, number, spells, word};

/// The models that route without being told to, or may: the chassis switches and the core ones.
const ROUTING_MODELS: [&str; 7] = ["c94", "c95", "c96", "c68", "c45", "ws-c4", "ws-c6"];

pub(super) fn conventions() -> Conventions {
    Conventions {
        switchport: switchport::with_defaults(),
        // A switch that runs VTP keeps the normal range in a file of its own.
        last_unlisted_vlan: 1005,
        relayed_ports: &[37, 42, 49, 53, 67, 68, 69, 137, 138],
        best_learnt_distance: 20,
        cpu_ports: &["Router", "Switch", "CPU"],
        commands: CommandNames {
            enable_routing: "`ip routing`",
            routing_is_off: "this switch routes only with `ip routing`",
            set_mac: "`mac-address`",
            show_arp: "`show ip arp`",
            show_fib: "`show ip cef`",
        },
    }
}

/// Sees each global command.
pub(super) fn note(platform: &mut Platform, line: Statement) {
    if shows_access_switch(line.text) {
        platform.needs_routing_enabled = platform.needs_routing_enabled.or(line.stating(line.place));
    } else if line.after("router").is_some() {
        platform.has_routing_process |= !line.is_negated;
    } else if let Some(rest) = line.after("hostn[ame]") {
        platform.hostname = rest.read(word).map(name_digest);
    } else if let Some((options, name)) = line.after("user[name]").and_then(|rest| word(rest.text).ok()) {
        note_user(platform, name_digest(name), options, line.is_negated);
    } else if let Some(rest) = line.after("aaa authe[ntication] ppp") {
        let is_local = rest.text.split_whitespace().skip(1).all(|method| spells(method, "local"));
        platform.asks_server_for_ppp |= !line.is_negated && !is_local;
    } else if let Some(rest) = line.after("vtp domain") {
        platform.vtp_domain = rest.read(word).map(digest);
    } else if let Some(rest) = line.after("span[ning-tree]") {
        note_spanning_tree(platform, rest);
    }
}

fn note_user(platform: &mut Platform, name: u128, mut options: &str, negated: bool) {
    if negated {
        platform.users.remove(&name);
        return;
    }
    while let Ok((rest, option)) = word(options) {
        if spells(option, "pas[sword]") || spells(option, "sec[ret]") {
            platform.users.insert(name, if spells(option, "sec[ret]") { Secret::Hashed } else { read_secret(rest) });
            return;
        }
        options = rest;
    }
    platform.users.entry(name).or_insert(Secret::Hidden);
}

fn note_spanning_tree(platform: &mut Platform, line: Statement) {
    if let Some(rest) = line.after("portf[ast]") {
        let rest = rest.after("e[dge]").unwrap_or(rest);
        if rest.is_just("d[efault]") {
            platform.portfast_by_default = line.stating(line.place);
        } else if rest.after("bpdug[uard]").is_some() {
            platform.guards_edge_ports = !line.is_negated;
        } else if rest.is_just("ne[twork] d[efault]") {
            platform.network_ports_by_default = line.stating(line.place);
        }
    } else if line.is_just("bridge assurance") {
        platform.lacks_bridge_assurance = line.is_negated;
    }
}

/// `switch 1 provision ws-c2960x-24ts-l`, or the `system mtu routing` that the 2960, 3560 and 3750 print.
fn shows_access_switch(command: &str) -> bool {
    let provision = |rest| (number::<u8>, keyword("prov[ision]"), word).parse(rest).ok();
    match after(command, "switch").and_then(provision) {
        Some((_, (_, _, model))) => !ROUTING_MODELS.iter().any(|start| model.to_lowercase().starts_with(start)),
        None => after(command, "sys[tem] mtu rou[ting]").is_some(),
    }
}
