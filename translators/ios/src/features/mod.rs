//! Reads what a router does to a packet besides filtering and routing it.
//!
//! A feature is taken whole or not at all: if one of its lines can't be read, they all stay opaque.

mod applications;
pub mod classes;
mod crypto;
mod inspection;
mod lines;
pub mod nat;
pub mod route_map;
pub mod service_policy;
mod source_check;
mod zones;

use lines::{is_lowered, take_last};
use nom::combinator::opt;
use samefate_device::acl::{Entry, Verdict};
use samefate_device::features::Features;
use samefate_device::features::conventions::{FeatureConventions, Inbound, LaterFragments, Outbound};
use samefate_device::routing::Family;
use samefate_hsa::{Field, Test, proto};

use crate::config::Config;
use crate::words::{keyword, number, whole, word};

const NEIGHBOUR_SOLICITATION: u128 = 135;
const NEIGHBOUR_ADVERTISEMENT: u128 = 136;

/// Takes the lines that features model out of the config's unmodelled ones. The rest stay opaque.
pub fn take_from(config: &mut Config) -> Features {
    let mut features = Features { conventions: conventions(), ..Features::default() };
    let has_tracked_routes = config.static_routes.iter().any(|route| route.track.is_some());
    // A source check stays opaque if the routes that it consults can come and go.
    let checked_families = if has_tracked_routes { &[][..] } else { &Family::BOTH };
    let samefate_device::config::Config { interfaces, definitions, .. } = &mut **config;
    for interface in interfaces.values_mut().filter(|interface| is_lowered(interface)) {
        for &family in checked_families {
            let check = take_last(&mut interface.opaque_lines, source_check::command(family), |rest, place| {
                source_check::read(rest, family, place)
            });
            features.source_checks.extend(check.map(|check| ((interface.name.clone(), family), check)));
        }
        let policy = take_last(&mut interface.opaque_lines, "ip policy", |rest, place| {
            let (_, name) = whole(rest, (keyword("r[oute-map]"), opt(word)))?;
            let Some(name) = name else { return Some(None) };
            if !features.route_maps.contains_key(name) {
                let map = route_map::read(definitions.get(name))?;
                features.route_maps.extend((!map.clauses.is_empty()).then(|| (name.to_owned(), map)));
            }
            Some(Some((name.to_owned(), place)))
        });
        features.policies.extend(policy.flatten().map(|policy| (interface.name.clone(), policy)));
    }
    features.nat = nat::take_from(config).unwrap_or_default();
    features.crypto_maps = crypto::take_from(config);
    features.zones = zones::take_from(config).unwrap_or_default();
    features.inspections = inspection::take_from(config);
    features.reflexive_timeout =
        take_last(&mut config.opaque_lines, "ip reflexive-list timeout", |rest, _| whole(rest, opt(number))).flatten();
    features.service_policies = service_policy::take_from(config);
    features
}

fn conventions() -> FeatureConventions {
    use Inbound::{Filter, Nat, PolicyRouting, ServicePolicy, SourceCheck, Zone};
    let discovery = [NEIGHBOUR_ADVERTISEMENT, NEIGHBOUR_SOLICITATION].map(|message| {
        let tests = [Test::exact(Field::PROTO, proto::ICMPV6), Test::exact(Field::ICMP_TYPE, message)];
        (Family::V6, Entry::new(Verdict::Permit, tests), "implicit permit of neighbour discovery")
    });
    FeatureConventions {
        inbound: [Filter, SourceCheck, ServicePolicy, Nat, Zone, PolicyRouting],
        // A zone policy sees inside hosts by their own addresses, and an outbound list by their translated ones.
        outbound: [Outbound::Zone, Outbound::Nat, Outbound::Filter, Outbound::ServicePolicy],
        missing_list: Verdict::Permit,
        implicit_entries: discovery.into(),
        unmatched: Verdict::Deny,
        later_fragments: LaterFragments::MatchPermits,
        reflexive_timeout: 300,
        platform: "IOS",
        discard_target: "Null0",
        member_hint: "a subnet takes a mask, not a wildcard; a port can be given by number",
    }
}
