//! A device with some ports down, and with the routes that its network gives it.

use std::sync::Arc;

use itertools::Itertools;

use super::{Computed, Unseen};
use crate::config::{Hop, Route};
use crate::device::Device;
use crate::interface::Interface;
use crate::member::{Cabling, ComputedTable, DeviceState};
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
        // The copies of all states share these, so they are read while every port is up.
        self.routing_lines();
        let mut device = self.clone();
        if !situation.ports_down.is_empty() {
            let config = Arc::make_mut(&mut device.config);
            for (_, port) in config.ports_mut().filter(|(id, _)| situation.ports_down.contains(id)) {
                port.no_link = port.no_link.or(Some(port.place));
            }
            config.settle_states();
        }
        if let Some(roles) = &situation.roles {
            device.elected = self.name_roles(roles);
        }
        let interfaces = self.config.routed_interfaces();
        for (id, table) in &situation.tables {
            let own = resolve(&routes::connected(&device.config, id));
            let all =
                own.into_iter().chain(named_routes(&table.routes, &interfaces)).sorted_by_key(|route| route.prefix);
            device.tables.routes.insert(id.clone(), Arc::new(all.dedup_by(|a, b| a.prefix == b.prefix).collect()));
            let names = |exits: &Vec<usize>| {
                exits.iter().filter_map(|&index| Some(interfaces.get(index)?.name.clone())).collect()
            };
            let unseen = table.unseen.as_ref().map(|unseen| Unseen {
                source: unseen.gap.source,
                exits: unseen.exits.as_ref().map(names),
                spared: unseen.spared.clone(),
            });
            device.computed.insert(id.clone(), Computed { is_whole: unseen.is_none() && !table.is_overheard, unseen });
        }
        device
    }

    /// A copy for comparing all but its routing, for a caller that computes the routes itself and minds their gaps.
    pub fn apart_from_routes(&self, cabling: Arc<Cabling>) -> Device {
        let mut state = DeviceState { cabling: Some(cabling), ..DeviceState::without_routes() };
        let vrfs = self.routing_lines().tables.iter().filter(|(_, traits)| traits.rests_on_others);
        state.tables.extend(vrfs.map(|(table, _)| (table.clone(), ComputedTable::default())));
        let mut device = self.in_situation(&state);
        let (config, mut accounted) = (&device.config, device.routing_lines().clone());
        let lines =
            config.opaque_lines.iter().chain(config.interfaces.values().flat_map(|interface| &interface.opaque_lines));
        accounted.vouch_for(lines.filter(|line| line.footprint == Footprint::Learning).map(|line| line.place));
        device.routing_lines = Arc::new(accounted.into());
        device
    }

    pub(crate) fn computed_for(&self, table: &TableId) -> Option<&Computed> {
        self.computed.get(table)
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
