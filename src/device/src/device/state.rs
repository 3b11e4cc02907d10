//! A device with some ports down, and with the routes that its network gives it.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::{Computed, Unseen};
use crate::config::{Hop, Route};
use crate::device::Device;
use crate::interface::Interface;
use crate::member::{Cabling, DeviceState};
use crate::opaque::Footprint;
use crate::routing::{TableId, resolve};
use crate::{routes, routing};

impl Device {
    /// A copy that lowers, reconciles and compares as if it were in this state. Interface indices are those of
    /// [`member`](Self::member)'s node.
    pub fn in_situation(&self, situation: &DeviceState) -> Device {
        let Some(cabling) = &situation.cabling else { return self.with_links_and_routes(situation) };
        Device { cabling: Some(cabling.clone()), ..self.with_negotiated(&cabling.trunks) }
            .with_links_and_routes(situation)
    }

    fn with_links_and_routes(&self, situation: &DeviceState) -> Device {
        let mut device = self.clone();
        if !situation.ports_down.is_empty() {
            let config = Arc::make_mut(&mut device.config);
            for (_, port) in config.ports_mut().filter(|(id, _)| situation.ports_down.contains(id)) {
                port.no_link = port.no_link.or(Some(port.place));
            }
            config.settle_states();
        }
        let Some(given) = &situation.routes else { return device };
        self.modelled_routing_lines();
        let interfaces = self.config.routed_interfaces();
        let own = resolve(&routes::connected(&device.config, &TableId::default()));
        let all = own.into_iter().chain(named_routes(given, &interfaces)).sorted_by_key(|route| route.prefix);
        device.tables.routes.insert(TableId::default(), Arc::new(all.dedup_by(|a, b| a.prefix == b.prefix).collect()));
        let names =
            |exits: &Vec<usize>| exits.iter().filter_map(|&index| Some(interfaces.get(index)?.name.clone())).collect();
        let unseen = situation.unseen.as_ref().map(|unseen| Unseen {
            source: unseen.gap.source,
            exits: unseen.exits.as_ref().map(names),
            spared: unseen.spared.clone(),
        });
        device.computed = Some(Computed { is_whole: unseen.is_none() && !situation.is_overheard, unseen });
        device
    }

    /// A copy for comparing all but its routing, for a caller that computes the routes itself and minds their gaps.
    pub fn apart_from_routes(&self, cabling: Arc<Cabling>) -> Device {
        let mut device =
            self.in_situation(&DeviceState { routes: Some(vec![]), cabling: Some(cabling), ..DeviceState::default() });
        let config = &device.config;
        let lines =
            config.opaque_lines.iter().chain(config.interfaces.values().flat_map(|interface| &interface.opaque_lines));
        let learning = lines.filter(|line| line.footprint == Footprint::Learning).map(|line| line.place);
        let accounted: HashSet<_> =
            device.modelled_routing.get().into_iter().flatten().copied().chain(learning).collect();
        device.modelled_routing = Arc::new(accounted.into());
        device
    }

    pub(crate) fn computed_for(&self, table: &TableId) -> Option<&Computed> {
        if *table == TableId::default() { self.computed.as_ref() } else { None }
    }
}

pub(crate) fn named_routes<'a>(
    routes: &'a [routing::Route<usize>],
    interfaces: &'a [&Interface],
) -> impl Iterator<Item = Route> + 'a {
    let name = |hop: &routing::Hop<usize>| match hop.interface() {
        Some(&index) => interfaces.get(index).map_or(Hop::Discard, |interface| hop.map(|_| interface.name.clone())),
        None if *hop == routing::Hop::Receive => Hop::Receive,
        None => Hop::Discard,
    };
    routes.iter().map(move |route| Route {
        prefix: route.prefix,
        hops: route.hops.iter().map(name).sorted().collect(),
        source: route.source,
    })
}
