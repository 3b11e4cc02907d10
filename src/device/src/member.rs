//! A device as a member of a network: what the network needs to know of it, and what the network tells it.

use std::collections::BTreeMap;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use samefate_hsa::{Diagnostic, Pipeline, PortId, Source};

use crate::link::Node;
use crate::roles::DeviceRoles;
use crate::routing::{Hop, Route, SettingsByTable, TableId, UnknownRoutes};

#[derive(Clone)]
pub struct Member {
    pub node: Node,
    pub routing: SettingsByTable,
    pub dependencies: FibDependencies,
    pub forwarder: Arc<dyn Forwarder>,
}

/// What a translator does for a device of a network.
pub trait Forwarder: Send + Sync {
    /// The ports must have the same ids in every state.
    fn lower(&self, state: &DeviceState) -> Result<Arc<Pipeline>, Diagnostic>;

    /// Whether these are the routes of a captured table.
    fn has_captured(&self, _table: &TableId, _routes: &[Route<usize>]) -> bool {
        false
    }

    /// The device once exactly these of its dynamic ports have negotiated a trunk, or `None` if it has none.
    fn with_trunks(&self, _ports: &[PortId]) -> Option<Member> {
        None
    }

    /// The route table that an interface uses, for both families. `interface` is an index into the node's list.
    fn table_of(&self, _state: &DeviceState, _interface: usize) -> RouteList {
        vec![]
    }
}

/// Prefixes of both families, each with its equal paths.
pub type RouteList = Vec<(IpNet, Vec<Hop<usize>>)>;

/// What a device's cables tell about its ports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cabling {
    /// The dynamic ports that have negotiated a trunk, sorted.
    pub trunks: Vec<PortId>,
    /// The ports whose settings the network holds against those of the far end, sorted.
    pub checked: Vec<PortId>,
}

/// All that one state of the links means to one device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceState {
    /// The ports that have lost their links, sorted.
    pub ports_down: Vec<PortId>,
    /// The IPv4 tables that the network computes. Any other holds as it was captured, or as the config states it.
    pub tables: BTreeMap<TableId, ComputedTable>,
    /// Without this, the device's ports stay as they are.
    pub cabling: Option<Arc<Cabling>>,
    /// Without this, its ports block and its groups stand by as they did at capture time.
    pub roles: Option<Arc<DeviceRoles>>,
}

impl DeviceState {
    /// A state that is cheap to lower, for a caller that asks about no route.
    pub fn without_routes() -> DeviceState {
        DeviceState { tables: [(TableId::default(), ComputedTable::default())].into(), ..DeviceState::default() }
    }

    pub fn route_count(&self) -> usize {
        self.tables.values().map(|table| table.routes.len()).sum()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ComputedTable {
    /// The routes are sorted. They have the connected ones too, but none to the addresses of the table's own
    /// interfaces. An interface is an index into the node's list.
    pub routes: Vec<Route<usize>>,
    pub unseen: Option<UnknownRoutes>,
    /// What the table announces may reach a router whose routes are not computed.
    pub is_overheard: bool,
}

/// What a device's treatment of a packet depends on, besides the route to its destination and the link it leaves by.
#[derive(Clone, Debug, Default)]
pub struct FibDependencies {
    /// The first line of each captured IPv4 route table.
    pub captures: BTreeMap<TableId, Source>,
    /// It looks up source addresses.
    pub checks_sources: bool,
    /// The other addresses that it looks up, such as translated destinations and the next hops of policies.
    pub also_looks_up: Vec<Ipv4Net>,
    /// The ports whose state can steer packets that leave by other ports.
    pub watched: Vec<PortId>,
    /// It does more with the TTL than to lower it.
    pub minds_ttl: bool,
}
