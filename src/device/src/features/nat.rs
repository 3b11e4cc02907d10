//! Network address translation between inside and outside interfaces.

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use samefate_hsa::Place;

use super::route_map::RouteMap;
use crate::interface_name::InterfaceName;
use crate::opaque::OpaqueLine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Inside,
    Outside,
}

#[derive(Clone, Debug, Default)]
pub struct Nat {
    pub sides: HashMap<InterfaceName, (Side, Place)>,
    pub statics: Vec<(Static, Place)>,
    pub dynamics: Vec<(Dynamic, Place)>,
    /// The route maps that the rules name.
    pub route_maps: BTreeMap<String, RouteMap>,
    /// The lines that state the rules. They are hashed, for packets that may meet NAT on a path that isn't modelled.
    pub lines: Vec<OpaqueLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Addresses {
    Subnet(Ipv4Net),
    /// The first and the last address of a pool.
    Range(Ipv4Addr, Ipv4Addr),
    /// The first address of an interface.
    Of(InterfaceName),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub addresses: Addresses,
    /// An IP protocol and its port.
    pub port: Option<(u128, u16)>,
}

/// A fixed translation, which works in both directions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Static {
    /// The side that the hosts are on.
    pub side: Side,
    /// What the hosts call themselves.
    pub real: Endpoint,
    /// What the other side calls them.
    pub mapped: Endpoint,
    /// If there is a route map, only the packets that it permits are translated.
    pub route_map: Option<String>,
    pub options: Vec<StaticOption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum StaticOption {
    /// The device doesn't answer ARP for the mapped address.
    NoArp,
    /// Addresses within payloads are not translated.
    NoPayload,
}

/// What picks the packets of a dynamic rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    List(String),
    RouteMap(String),
}

/// Gives the packets from inside a global source address. Their replies are translated back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dynamic {
    pub selector: Selector,
    pub global: Addresses,
    /// Hosts share a global address, and are told apart by their ports.
    pub overloads: bool,
}

impl Nat {
    pub fn lists_of<'a>(&'a self, selector: &'a Selector) -> Vec<&'a String> {
        match selector {
            Selector::List(name) => vec![name],
            Selector::RouteMap(name) => self.route_maps.get(name).into_iter().flat_map(RouteMap::lists).collect(),
        }
    }

    pub fn named_lists(&self) -> impl Iterator<Item = &String> {
        let of_dynamics = self.dynamics.iter().flat_map(|(rule, _)| self.lists_of(&rule.selector));
        of_dynamics.chain(self.route_maps.values().flat_map(RouteMap::lists))
    }
}
