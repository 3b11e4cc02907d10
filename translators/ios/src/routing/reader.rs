//! Reads how a router gets its routes.

use std::collections::HashSet;
use std::sync::Arc;

use ipnet::IpNet;
use samefate_hsa::Place;
use samefate_network::control::speaker::{Gap, GapKind, Speaker, Static};
use samefate_network::routing::Via;

use super::filters::InterfaceLists;
use super::node::routed_interfaces;
use crate::router::Router;
use crate::routes::{self, Family, TableId};

pub(super) fn read(router: &Router) -> (Speaker, HashSet<Place>) {
    let config = &router.config;
    let interfaces: Vec<_> = routed_interfaces(config).iter().map(|it| it.name.clone()).collect();
    let mut speaker = Speaker::default();
    for route in config.static_routes.iter().filter(|it| it.table == TableId::default()) {
        let (IpNet::V4(prefix), Some(via)) = (route.prefix, routes::via(config, route)) else { continue };
        let via = match via {
            Via::Direct(hop) => Via::Direct(hop.map(|name| interfaces.iter().position(|it| it == name).unwrap_or(0))),
            Via::Recursive(address) => Via::Recursive(address),
        };
        speaker.statics.push(Static { prefix, via, distance: route.distance, tag: 0, source: route.place.into() });
    }
    speaker.gaps.extend(config.learning_line(Family::V4).map(|place| Gap {
        kind: GapKind::Unread,
        why: "these routes are not computed".into(),
        source: place.into(),
        enters: vec![],
    }));
    speaker.filters = Some(Arc::new(InterfaceLists { config: config.clone(), interfaces }));
    (speaker, HashSet::new())
}
