//! Exodus migrates router `X` to four bridges, and wires them by a fixed scheme. For its i-th interface:
//!
//! ```text
//! outside - X-acl/(2i-1)    X-acl/(2i) - X-tr/(2i-1)    X-tr/(2i) - X-rtr/(i+1)    X-rtr/1 - X-nat/1
//! ```

use itertools::Itertools;
use samefate_hsa::Code;
use samefate_hsa::syntax::port_number::LAST_PHYSICAL;

use crate::bridge::Bridge;
use crate::switch::{End, Switch};

const SUFFIXES: [&str; 4] = ["-acl", "-tr", "-rtr", "-nat"];
const ACL: usize = 0;
const TR: usize = 1;
const RTR: usize = 2;
const NAT: usize = 3;

fn position(bridges: &[Bridge], router: &str, suffix: &str) -> Option<usize> {
    bridges.iter().position(|bridge| bridge.label().strip_suffix(suffix) == Some(router))
}

/// Whether a bridge is one of the four that make a router, given the names of all the bridges.
pub fn is_part(bridge: &str, all: &[&str]) -> bool {
    let has = |router: &str, suffix: &str| all.iter().any(|name| name.strip_suffix(suffix) == Some(router));
    let mut routers = SUFFIXES.iter().filter_map(|suffix| bridge.strip_suffix(suffix));
    routers.any(|router| SUFFIXES.iter().all(|suffix| has(router, suffix)))
}

fn router_names(bridges: &[Bridge]) -> Vec<String> {
    let all = bridges.iter().map(Bridge::label).collect_vec();
    let parts = all.iter().filter(|name| is_part(name, &all));
    parts.filter_map(|name| name.strip_suffix(SUFFIXES[ACL])).map(str::to_owned).collect()
}

pub fn is_present(bridges: &[Bridge]) -> bool {
    !router_names(bridges).is_empty()
}

/// The routers among the bridges. The others are LAN switches outside them.
pub fn routers(mut bridges: Vec<Bridge>) -> Vec<Switch> {
    let mut routers = Vec::new();
    for name in router_names(&bridges) {
        let parts = SUFFIXES.iter().filter_map(|suffix| Some(bridges.remove(position(&bridges, &name, suffix)?)));
        if let Some(parts) = parts.collect_array() {
            routers.push(router(name, parts));
        }
    }
    if let Some((router, outside)) = routers.first_mut().zip(bridges.first()) {
        let names = bridges.iter().map(Bridge::label).join(", ");
        let message = format!("left out the bridges that are not part of an Exodus router: {names}");
        let hint = "to include them, list the wires in samefate.yaml";
        router.warnings.push(Code::LikelyMistake.at(outside.place, message).hint(hint));
    }
    routers
}

fn router(name: String, mut bridges: [Bridge; 4]) -> Switch {
    let highest = |part: usize| {
        let listed = bridges[part].all_ports.iter().flatten().copied().filter(|&port| port <= LAST_PHYSICAL);
        listed.chain(bridges[part].mentioned_ports()).max().unwrap_or(0)
    };
    let needed = highest(ACL).div_ceil(2).max(highest(TR).div_ceil(2)).max(highest(RTR).saturating_sub(1));
    let interfaces = needed.min(LAST_PHYSICAL / 2);
    let end = |bridge, port| End { bridge, port };
    let per_interface = |i| [(end(ACL, 2 * i), end(TR, 2 * i - 1)), (end(TR, 2 * i), end(RTR, i + 1))];
    let wires = (1..=interfaces).flat_map(per_interface).chain([(end(RTR, 1), end(NAT, 1))]);
    for (bridge, count) in bridges.iter_mut().zip([2 * interfaces, 2 * interfaces, interfaces + 1, 1]) {
        let mentioned = bridge.mentioned_ports();
        bridge.all_ports.get_or_insert_with(|| (1..=count).chain(mentioned).collect());
    }
    let wires = wires.flat_map(|(a, b)| [(a, b), (b, a)]).collect();
    Switch { name: Some(name), bridges: bridges.into(), wires, warnings: Vec::new() }
}
