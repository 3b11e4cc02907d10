//! One device: its config, and what it has learnt.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{Diagnostic, Opaque, Pipeline, PortInfo, Text};

use crate::config::{Config, Direction, Interface};
use crate::interface_name::{InterfaceName, Medium};
use crate::keys::digest;
use crate::routes::Route;
use crate::tables::{ArpRow, MacRow};
use crate::{lower, read};

/// Locally administered, and unlike the MACs that people make up.
const STAND_IN_PREFIX: u64 = 0x0e << 40;
const GROUP_BIT: u64 = 1 << 40;

/// An IOS router or switch. Clones share the config and the tables.
#[derive(Clone)]
pub struct Router {
    pub(crate) config: Arc<Config>,
    /// Sorted by prefix.
    pub(crate) routes: Option<Arc<Vec<Route>>>,
    pub(crate) arp: Option<Arc<Vec<ArpRow>>>,
    pub(crate) mac_table: Option<Arc<Vec<MacRow>>>,
    pub(crate) own_macs: HashMap<InterfaceName, u64>,
    pub(crate) comparison: Comparison,
}

/// What [`reconcile`](crate::reconcile) found out about the other side.
#[derive(Clone, Default)]
pub(crate) struct Comparison {
    /// The name that both sides use for an interface, where it is not this side's.
    pub shared_names: HashMap<InterfaceName, InterfaceName>,
    /// The filters that differ, by shared name, in one order on both sides.
    pub changed_filters: Vec<(InterfaceName, Direction)>,
    /// Routes or neighbours may differ.
    pub forwarding_changed: bool,
    /// The interfaces that a learnt route could use on either side, by shared name.
    pub learnt_exits: Option<Vec<InterfaceName>>,
    /// The table holds routes that neither config explains.
    pub table_has_learnt_routes: bool,
    /// Changes that only a look at both sides reveals.
    pub doubts: Vec<Opaque>,
}

impl Router {
    /// Reads one config and any of its CEF, ARP and MAC tables, in any order.
    pub fn read(texts: &[Text]) -> Result<Router, Diagnostic> {
        read::read(texts)
    }

    pub(crate) fn new(
        config: Config,
        routes: Option<Arc<Vec<Route>>>,
        arp: Option<Arc<Vec<ArpRow>>>,
        mac_table: Option<Arc<Vec<MacRow>>>,
    ) -> Router {
        let own_macs =
            own_macs(&config, arp.as_deref().map_or(&[], |rows| rows), mac_table.as_deref().map_or(&[], |rows| rows));
        Router { config: Arc::new(config), routes, arp, mac_table, own_macs, comparison: Comparison::default() }
    }

    /// The physical ports, in the config's order. Those that are shut down are among them.
    pub fn ports(&self) -> Vec<PortInfo> {
        let describe = |port: &Interface| PortInfo {
            name: port.name.to_string(),
            macs: self.own_macs.get(&port.name).copied().into_iter().collect(),
            subnets: port.addresses().map(|(address, _)| address.trunc()).collect(),
            source: port.place.into(),
            ..PortInfo::default()
        };
        self.config.ports().map(describe).collect()
    }

    /// Sets the router's own MAC on an interface. `false` if there is no such interface.
    pub fn set_mac(&mut self, interface: &str, mac: u64) -> bool {
        let name = InterfaceName::new(interface);
        let exists = self.config.interfaces.contains_key(&name);
        self.own_macs.extend(exists.then_some((name, mac)));
        exists
    }

    /// Makes every own MAC unknown, as on new hardware.
    pub fn forget_own_macs(&mut self) {
        self.own_macs.clear();
    }

    /// The IPv4 access lists, in the order in which they first appear.
    pub fn acl_names(&self) -> Vec<String> {
        self.config.acls.iter().sorted_by_key(|(_, acl)| acl.place).map(|(name, _)| name.clone()).collect()
    }

    /// The device as stages. Its ports are those of [`ports`](Self::ports), in that order.
    pub fn lower(&self) -> Result<Pipeline, Diagnostic> {
        lower::device(self)
    }

    /// Access lists alone, given as pairs of a port's name and a list's. A packet that its port's list
    /// permits leaves unchanged by one further port, `permit`.
    pub fn lower_acls(&self, lists: &[(String, String)]) -> Result<Pipeline, Diagnostic> {
        lower::lists(self, lists)
    }

    pub(crate) fn shared_name<'a>(&'a self, name: &'a InterfaceName) -> &'a InterfaceName {
        self.comparison.shared_names.get(name).unwrap_or(name)
    }

    /// The interfaces that are up, by shared name.
    pub(crate) fn live_by_shared_name(&self) -> HashMap<&InterfaceName, &Interface> {
        self.config.live_interfaces().map(|interface| (self.shared_name(&interface.name), interface)).collect()
    }

    /// The interfaces that a learnt route could use, by shared name.
    pub(crate) fn possible_exits(&self) -> impl Iterator<Item = InterfaceName> {
        let is_exit = |interface: &&Interface| {
            interface.runs_ip() && !interface.in_vrf && interface.name.medium() != Medium::Loopback
        };
        self.config.live_interfaces().filter(is_exit).map(|interface| self.shared_name(&interface.name).clone())
    }

    /// The router's MAC on an interface, or a stand-in that the other side has too.
    pub(crate) fn mac(&self, name: &InterfaceName) -> u64 {
        let stand_in = || STAND_IN_PREFIX | digest(self.shared_name(name)) as u64 >> 24;
        self.own_macs.get(name).copied().unwrap_or_else(stand_in)
    }
}

/// From `mac-address`, else the ARP row of an own address, else the one static MAC row of a routed interface.
fn own_macs(config: &Config, arp: &[ArpRow], mac_table: &[MacRow]) -> HashMap<InterfaceName, u64> {
    let static_rows = mac_table.iter().filter(|row| row.is_static && row.mac & GROUP_BIT == 0);
    let by_port = static_rows.filter_map(|row| Some((row.ports.iter().exactly_one().ok()?, row.mac))).into_group_map();
    let permanent = arp.iter().filter(|row| row.is_permanent).into_group_map_by(|row| row.address);
    let find = |interface: &Interface| {
        let rows = interface.addresses().filter_map(|(address, _)| permanent.get(&address.addr())).flatten();
        let from_arp = rows.into_iter().find(|row| row.interface.as_ref().is_none_or(|name| *name == interface.name));
        let from_mac_table =
            || by_port.get(&interface.name).filter(|_| interface.runs_ip())?.iter().all_equal_value().ok().copied();
        interface.mac.or(from_arp.map(|row| row.mac)).or_else(from_mac_table)
    };
    config.interfaces.values().filter_map(|interface| Some((interface.name.clone(), find(interface)?))).collect()
}
