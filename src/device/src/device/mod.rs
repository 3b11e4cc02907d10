//! One device: its config, and what it has learnt.

mod captured_routes;
mod comparison;
mod condition;
mod facts;
pub mod fingerprints;
mod link_states;
mod migration;
mod protocols;
mod roles;
mod routing_lines;
mod state;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use std::sync::{Arc, OnceLock};

pub use captured_routes::CapturedRoute;
pub(crate) use comparison::{Comparison, DormantExit};
pub(crate) use condition::{Condition, FeatureKind, LineKey, doubt, opaque};
pub use facts::PortRole;
use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
pub use migration::Duty;
pub(crate) use routing_lines::RoutingLines;
use samefate_hsa::{Diagnostic, PortInfo, Source};
pub(crate) use state::named_routes;

use crate::config::{Config, Hop, StaticRoute, Tables, Target, VendorModel, rows_of};
use crate::digest::digest;
use crate::guards::{Guard, Guards};
use crate::interface::Interface;
use crate::interface_name::{InterfaceName, Medium};
use crate::link::GROUP_BIT;
use crate::member::Cabling;
use crate::routing::{Family, TableId};

/// Locally administered, and unlike the MACs that people make up.
const STAND_IN_PREFIX: u64 = 0x0e << 40;

/// A router or a switch, of any vendor. Clones share the config and the tables.
#[derive(Clone)]
pub struct Device {
    pub config: Arc<Config>,
    pub tables: Tables,
    pub(crate) vendor_model: Arc<dyn VendorModel>,
    pub(crate) own_macs: HashMap<InterfaceName, u64>,
    pub(crate) comparison: Comparison,
    /// Its name in a network, which keeps its stand-in MACs apart from those of other routers.
    pub(crate) mac_salt: Option<Arc<str>>,
    pub(crate) computed: BTreeMap<TableId, Computed>,
    /// What its network has found out about its ports.
    pub(crate) cabling: Option<Arc<Cabling>>,
    /// It is set against flows, whose controller sends the copies that a relay makes.
    pub leaves_relay_to_controller: bool,
    pub(crate) elected: Arc<roles::Elected>,
    /// For some global routes: the next hop, and its backup.
    pub(crate) standbys: Arc<HashMap<IpNet, [Hop; 2]>>,
    pub(crate) routing_lines: Arc<OnceLock<RoutingLines>>,
}

/// Marks a table as computed, not captured.
#[derive(Clone)]
pub(crate) struct Computed {
    pub unseen: Option<Unseen>,
    /// All that it learns is computed, and so is all that others learn from it.
    pub is_whole: bool,
}

/// The routes that it may have besides.
#[derive(Clone)]
pub(crate) struct Unseen {
    pub source: Source,
    /// `None` is any.
    pub exits: Option<Vec<InterfaceName>>,
    pub spared: Arc<[Ipv4Net]>,
}

impl Device {
    /// Returning `false` promises that its stages keep no connections.
    pub fn tracks_connections(&self) -> bool {
        let nat = &self.config.features.nat;
        self.config.stateful_line().is_some()
            || !nat.dynamics.is_empty()
            || nat.statics.iter().any(|(rule, _)| rule.route_map.is_some())
    }

    /// A device that no translator made.
    pub fn new(mut config: Config, tables: Tables) -> Device {
        config.settle_states();
        Device::translated(Arc::new(config), tables, Arc::new(()))
    }

    /// The states of the interfaces must have been [settled](Config::settle_states).
    pub fn translated(config: Arc<Config>, tables: Tables, vendor_model: Arc<dyn VendorModel>) -> Device {
        let own_macs = own_macs(&config, &tables);
        let mut device = Device {
            config,
            tables,
            vendor_model,
            own_macs,
            comparison: Comparison::default(),
            mac_salt: None,
            computed: BTreeMap::new(),
            cabling: None,
            leaves_relay_to_controller: false,
            elected: Arc::default(),
            standbys: Arc::default(),
            routing_lines: Arc::default(),
        };
        device.apply_link_states();
        device.settle_tunnels();
        device
    }

    /// What its translator kept, if that has this type.
    pub fn vendor_model<T: VendorModel>(&self) -> Option<&T> {
        (&*self.vendor_model as &dyn Any).downcast_ref()
    }

    /// An interface's name in full, however it was typed.
    pub fn interface_name(&self, typed: &str) -> InterfaceName {
        self.vendor_model.interface_name(typed)
    }

    /// The physical ports and the tunnels, in the config's order. Those that are shut down are among them.
    pub fn ports(&self) -> Vec<PortInfo> {
        let config = &self.config;
        let children = config.subinterfaces();
        let describe = |port: &Interface| {
            let logical = config.logical_port(port);
            let children = || children.get(&logical.name).into_iter().flatten().copied();
            let carried =
                config.port_vlans(logical).filter(|_| config.is_up(port)).map(|port_vlans| port_vlans.vlans());
            let tags = children().filter_map(|interface| Some(interface.tag?.vlan));
            PortInfo {
                name: port.name.to_string(),
                macs: self.known_mac(&logical.name).filter(|_| carried.is_none()).into_iter().collect(),
                subnets: children().chain([logical]).flat_map(Interface::subnets).map(|net| net.trunc()).collect(),
                vlans: carried.unwrap_or_default().iter().chain(tags).collect(),
                source: port.place.into(),
                ..PortInfo::default()
            }
        };
        config.ports().map(describe).collect()
    }

    /// Sets the router's own MAC on an interface. `false` if there is no such interface.
    pub fn set_mac(&mut self, interface: &str, mac: u64) -> bool {
        let name = self.interface_name(interface);
        let Some(port) = self.config.interfaces.get(&name) else { return false };
        self.own_macs.insert(self.config.logical_port(port).name.carrier().clone(), mac);
        true
    }

    /// Makes every own MAC unknown, as on new hardware.
    pub fn forget_own_macs(&mut self) {
        self.own_macs.clear();
    }

    /// The access lists, in the order in which they first appear. An IPv6 list is called `ipv6 NAME`.
    pub fn acl_names(&self) -> Vec<String> {
        self.config.acls.iter().sorted_by_key(|(_, acl)| acl.place).map(|(name, _)| name.clone()).collect()
    }

    /// The entries of an access list that are valid, but likely mistakes.
    pub fn acl_warnings(&self, name: &str) -> Vec<Diagnostic> {
        self.config.acls.get(name).into_iter().flat_map(|acl| acl.warnings.clone()).collect()
    }

    /// Gives a way into the router, such as `vty`, its port even if no list guards it.
    pub fn expose_control_port(&mut self, name: &str) {
        self.comparison.guards =
            self.config.guards.named(name).map(|guard| vec![guard]).or(self.comparison.guards.take());
    }

    pub(crate) fn guards(&self) -> Vec<Guard> {
        let unpaired = || Guards::pair([&self.config.guards; 2], self.has_vrfs())[0].clone();
        self.comparison.guards.clone().unwrap_or_else(unpaired)
    }

    pub(crate) fn has_vrfs(&self) -> bool {
        self.config.live_interfaces().any(|interface| interface.vrf.is_some())
    }

    pub(crate) fn shared_name<'a>(&'a self, name: &'a InterfaceName) -> &'a InterfaceName {
        self.comparison.shared_names.get(name).unwrap_or(name)
    }

    /// What makes a static route the same one on both sides.
    pub(crate) fn identity_of(&self, route: &StaticRoute) -> (TableId, IpNet, Target) {
        let interface = route.target.interface.as_ref().map(|name| self.shared_name(name).clone());
        (route.table.clone(), route.prefix, Target { interface, ..route.target })
    }

    /// The interfaces that are up, by shared name.
    pub(crate) fn live_by_shared_name(&self) -> HashMap<&InterfaceName, &Interface> {
        self.config.live_interfaces().map(|interface| (self.shared_name(&interface.name), interface)).collect()
    }

    /// The interfaces that a learnt route of a table could use, by shared name.
    pub(crate) fn possible_exits(&self, table: &TableId) -> impl Iterator<Item = InterfaceName> {
        let leaks = self.config.opaque_lines.iter().any(|line| line.traits.imports_routes);
        let (computed, uses_global) = (self.computed_for(table), self.has_distant_global_next_hop(table));
        let is_alone = computed.is_none() && *table == TableId::default() && !leaks;
        let passive = if is_alone { self.passive_lans() } else { vec![] };
        let is_within_reach =
            move |interface: &Interface| leaks || interface.vrf == table.vrf || uses_global && interface.vrf.is_none();
        let may_learn = move |interface: &&Interface| match computed.map(|computed| &computed.unseen) {
            Some(None) => false,
            Some(Some(Unseen { exits: Some(exits), .. })) => exits.contains(&interface.name),
            _ => is_within_reach(interface) && !passive.contains(&interface.name),
        };
        let is_exit =
            |interface: &&Interface| interface.runs(table.family) && interface.name.medium() != Medium::Loopback;
        let exits = self.config.live_interfaces().filter(is_exit).filter(may_learn);
        exits.map(|interface| self.shared_name(&interface.name).clone())
    }

    /// The tables that some live interface uses.
    pub(crate) fn table_ids(&self) -> BTreeSet<TableId> {
        let used = |(interface, family): (&Interface, _)| interface.runs(family).then(|| interface.table(family));
        self.config.live_interfaces().cartesian_product(Family::BOTH).filter_map(used).collect()
    }

    /// A subinterface has the MAC of its port.
    pub(crate) fn known_mac(&self, name: &InterfaceName) -> Option<u64> {
        self.own_macs.get(name).or_else(|| self.own_macs.get(&name.parent()?)).copied()
    }

    /// The router's MAC on an interface, or a stand-in that the other side has too.
    pub(crate) fn mac(&self, name: &InterfaceName) -> u64 {
        self.known_mac(name).unwrap_or_else(|| {
            let port = self.shared_name(name.carrier());
            let hash = self.mac_salt.as_ref().map_or_else(|| digest(port), |salt| digest((salt, port)));
            STAND_IN_PREFIX | hash as u64 >> 24
        })
    }
}

/// From the config, else the captured state of the interface, else the ARP row of an own address, else the one static MAC row of a
/// routed interface.
fn own_macs(config: &Config, tables: &Tables) -> HashMap<InterfaceName, u64> {
    let static_rows = rows_of(&tables.macs).filter(|row| row.is_static && row.mac & GROUP_BIT == 0);
    let by_port = static_rows.filter_map(|row| Some((row.ports.iter().exactly_one().ok()?, row.mac))).into_group_map();
    let permanent = rows_of(&tables.arp).filter(|row| row.is_permanent).into_group_map_by(|row| row.address);
    let listed: HashMap<_, _> = rows_of(&tables.links).filter_map(|row| Some((&row.interface, row.mac?))).collect();
    let find = |interface: &Interface| {
        let rows = interface.addresses().filter_map(|(address, _)| permanent.get(&address.addr())).flatten();
        let from_arp = rows.into_iter().find(|row| row.interface.as_ref().is_none_or(|name| *name == interface.name));
        let from_mac_table =
            || by_port.get(&interface.name).filter(|_| interface.runs_ip())?.iter().all_equal_value().ok().copied();
        let listed = listed.get(&interface.name).copied();
        interface.mac.or(listed).or(from_arp.map(|row| row.mac)).or_else(from_mac_table)
    };
    let mut macs = HashMap::new();
    for interface in config.interfaces.values() {
        let Some(mac) = find(interface) else { continue };
        let of_port = *macs.entry(interface.name.carrier().clone()).or_insert(mac);
        macs.extend((of_port != mac).then(|| (interface.name.clone(), mac)));
    }
    macs
}
