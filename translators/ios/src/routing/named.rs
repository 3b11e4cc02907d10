//! Route maps and lists of routes by their names, apart from where they are applied.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use samefate_device::opaque::Footprint;
use samefate_device::routing::policy::{AsNotation, Condition, Lines, NamedPolicy, Policy, PolicyKind};

use super::reader::{Reader, Use};
use super::{bgp, lists};
use crate::config::Config;
use crate::features::route_map;
use crate::opaque::{defining, statements};

const KINDS: [(&str, PolicyKind); 4] = [
    ("route-m[ap]", PolicyKind::RouteMap),
    ("ip prefix[-list]", PolicyKind::PrefixList),
    ("ip as-path access-list", PolicyKind::AsPathList),
    ("ip community-list", PolicyKind::CommunityList),
];

pub fn read(config: &Config, is_wanted: &dyn Fn(PolicyKind, &str) -> bool) -> Vec<NamedPolicy> {
    let has_dots = statements(&config.opaque_lines).filter_map(|line| line.switch(bgp::DOT_NOTATION)).next_back();
    let reader = Reader {
        config,
        interfaces: vec![],
        vrf: None,
        processes: vec![],
        route_maps: HashMap::new(),
        redistributes_ibgp: false,
        as_notation: if has_dots == Some(true) { AsNotation::Dot } else { AsNotation::Plain },
        gaps: vec![],
        statuses: HashMap::new(),
    };
    let mut found = Vec::new();
    for ((name, definition), (phrase, kind)) in config.definitions.iter().cartesian_product(KINDS) {
        let is_opening = |line: &samefate_syntax::Statement| !line.is_negated && line.after(phrase).is_some();
        let opening = is_wanted(kind, name).then(|| defining(Some(definition)).find(is_opening)).flatten();
        let Some(place) = opening.map(|line| line.place) else { continue };
        let only = |condition| Policy::only(condition, Lines::default());
        let policy = match kind {
            PolicyKind::RouteMap => reader.clauses(Use::Alone, (name, place)).map(|clauses| Arc::new(Policy(clauses))),
            PolicyKind::PrefixList => lists::prefix_list(config, name).map(|list| only(Condition::Prefix(vec![list]))),
            PolicyKind::AsPathList => lists::as_path_list(config, name, place)
                .map(|list| only(Condition::AsPath(vec![list], reader.as_notation))),
            PolicyKind::CommunityList => {
                lists::community_list(config, name, false, place).map(|list| only(Condition::Community(vec![list])))
            }
        };
        let may_test_packets = kind == PolicyKind::RouteMap && may_test_packets(config, name);
        found.push(NamedPolicy { kind, name: name.clone(), place, policy, may_test_packets });
    }
    found
}

fn may_test_packets(config: &Config, name: &str) -> bool {
    let mut routing = config.opaque_lines.iter().filter(|line| line.footprint == Footprint::Learning);
    route_map::read(config.definitions.get(name)).is_some_and(|map| map.lists().next().is_some())
        && !routing.any(|line| line.text.split_whitespace().contains(name))
}
