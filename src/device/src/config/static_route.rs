//! The routes that a config states.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use samefate_hsa::Place;

use crate::interface_name::InterfaceName;
use crate::routing::TableId;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub interface: Option<InterfaceName>,
    pub next_hop: Option<IpAddr>,
}

#[derive(Clone, Debug)]
pub struct StaticRoute {
    pub table: TableId,
    pub prefix: IpNet,
    pub target: Target,
    pub distance: u8,
    pub tag: Option<u32>,
    /// It is in use only while this tracked object is up.
    pub track: Option<u16>,
    /// It stays when its interface is down.
    pub is_permanent: bool,
    /// Its next hop is looked up outside its VRF.
    pub is_via_global: bool,
    pub place: Place,
}

/// By table and prefix, and then by target, since a route that is stated again replaces the first.
#[derive(Clone, Debug, Default)]
pub struct StaticRoutes(pub BTreeMap<(TableId, IpNet), BTreeMap<Target, StaticRoute>>);

impl StaticRoute {
    /// A route at distance 1, with no conditions.
    pub fn new(table: TableId, prefix: IpNet, target: Target, place: Place) -> StaticRoute {
        let (tag, track) = (None, None);
        StaticRoute { table, prefix, target, distance: 1, tag, track, is_permanent: false, is_via_global: false, place }
    }
}

impl StaticRoutes {
    pub fn insert(&mut self, route: StaticRoute) {
        self.0.entry((route.table.clone(), route.prefix)).or_default().insert(route.target.clone(), route);
    }

    pub fn iter(&self) -> impl Iterator<Item = &StaticRoute> + Clone {
        self.0.values().flat_map(BTreeMap::values)
    }
}

/// An object whose state follows the route to a prefix.
#[derive(Clone, Debug)]
pub struct TrackedRoute {
    pub name: String,
    pub prefix: IpNet,
    pub place: Place,
}
