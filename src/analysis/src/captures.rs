//! Lets computed routes take the place of the captured tables that a change may have outdated.
//!
//! A captured table shows one config's routes. If the configs give that table, they are trusted to give the other
//! config's routes too.

use std::collections::BTreeMap;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::Device;
use samefate_device::routing::{Hop, TableId};
use samefate_network::Network;
use samefate_network::topology::{DeviceId, Down, Links};
use samefate_routing::Converged;

use crate::device::{Model, NamedDevice};

/// The hops of each route, with the names of their interfaces.
type Paths = BTreeMap<Ipv4Net, Vec<Hop<String>>>;

/// One version of a network, with every link up.
struct Version<'a> {
    network: &'a Network,
    routes: Converged<'a>,
}

impl<'a> Version<'a> {
    fn new(network: &'a Network) -> Version<'a> {
        Version { network, routes: network.plane.converge(Down::default(), false) }
    }

    fn router(&self, device: DeviceId, table: &TableId) -> Option<DeviceId> {
        self.network.plane.router(device, table.vrf.as_deref())
    }

    /// The routes that a table has from a protocol.
    fn learnt(&self, device: DeviceId, table: &TableId) -> Paths {
        let Some(router) = self.router(device, table) else { return Paths::new() };
        let (routes, _) = self.routes.routes_to(router, &(0..=u32::MAX), &mut Links::new());
        let name = |&index: &usize| self.network.topology().interface(device, index).name.clone();
        let learnt = routes.into_iter().filter(|(_, route)| route.kind.protocol().is_some());
        learnt.map(|(prefix, route)| (prefix, route.hops.iter().map(|hop| hop.map(name)).sorted().collect())).collect()
    }

    fn explains(&self, device: DeviceId, table: &TableId) -> bool {
        self.router(device, table).is_some_and(|router| self.network.is_capture_explained(router))
    }

    /// Whether the configs give the captured table, apart from the routes that they are known not to show.
    fn agrees_with(&self, (device, model): (DeviceId, &Device), table: &TableId) -> bool {
        let is_left_to_unknown_routes = || {
            let unknown = self.network.plane.unknown_routes(self.router(device, table)?, false)?;
            let rows = model.captured_table(table, |_| "")?.into_iter();
            let captured: Paths = rows.map(|row| (row.prefix, row.hops.into_iter().sorted().collect())).collect();
            let mut learnt = self.learnt(device, table);
            learnt.retain(|prefix, _| unknown.spared.iter().any(|spared| spared.contains(prefix)));
            Some(learnt.iter().all(|(prefix, hops)| captured.get(prefix) == Some(hops)))
        };
        self.explains(device, table) || is_left_to_unknown_routes() == Some(true)
    }
}

fn configured<'a>(device: &'a NamedDevice) -> Option<&'a Device> {
    if let Model::Configured(router) = &device.model { Some(router) } else { None }
}

pub(crate) fn has_any(devices: &[NamedDevice]) -> bool {
    devices.iter().filter_map(configured).any(|router| router.captured_tables().next().is_some())
}

/// Both sides without the captured tables that their configs give, or `None` if there are no such tables.
pub(crate) fn without_explained<'a>(
    devices: &[Vec<NamedDevice<'a>>; 2],
    pairs: impl Iterator<Item = [Option<DeviceId>; 2]>,
    networks: &[Network; 2],
) -> Option<[Vec<NamedDevice<'a>>; 2]> {
    let versions = networks.each_ref().map(Version::new);
    let mut bare = None;
    for ids in pairs {
        let sides = [0, 1].map(|side| ids[side].and_then(|id| Some((id, configured(&devices[side][id])?))));
        for table in sides.iter().flatten().flat_map(|(_, router)| router.captured_tables()).unique() {
            let with_table = |side: usize| sides[side].filter(|(_, router)| router.captured_tables().contains(table));
            let is_explained = match [0, 1].map(with_table) {
                // Two captures may show a difference that no config does.
                [Some((old, before)), Some((new, after))] if !before.has_same_capture(after, table) => {
                    versions[0].explains(old, table) && versions[1].explains(new, table)
                }
                held => {
                    held.iter().zip(&versions).any(|(side, own)| side.is_some_and(|side| own.agrees_with(side, table)))
                }
            };
            for (side, id) in
                ids.iter().enumerate().filter(|_| is_explained).filter_map(|(side, id)| Some((side, (*id)?)))
            {
                if let Model::Configured(router) = &mut bare.get_or_insert_with(|| devices.clone())[side][id].model {
                    router.forget_capture(table);
                }
            }
        }
    }
    bare
}

/// Takes away each captured table in which a change moves a learnt route. `networks` are those before and after that
/// change. Returns whether there was any.
pub(crate) fn drop_outdated(changed: &mut [NamedDevice], networks: &[Network; 2]) -> bool {
    let [before, after] = networks.each_ref().map(Version::new);
    let mut has_dropped = false;
    for (id, device) in changed.iter_mut().enumerate() {
        let Model::Configured(router) = &mut device.model else { continue };
        let is_outdated = |table: &&TableId| before.learnt(id, table) != after.learnt(id, table);
        for table in router.captured_tables().filter(is_outdated).cloned().collect_vec() {
            match before.agrees_with((id, router), &table) {
                true => router.forget_capture(&table),
                false => router.doubt_capture(&table),
            }
            has_dropped = true;
        }
    }
    has_dropped
}
