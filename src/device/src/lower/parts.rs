//! Small tests, actions and rules from which the stages are built.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use samefate_hsa::{
    Action, Call, Field, Influence, Key, Match, Opaque, Place, ProgramId, Rule, Source, StageId, Test, vlan,
};

use crate::routing::Family;

pub const BROADCAST_MAC: u128 = 0xffff_ffff_ffff;
pub const GROUP_BIT: u64 = 1 << 40;

/// This never runs out: the builder refuses too many ports before the numbers repeat.
pub fn port_numbers() -> impl Iterator<Item = u16> {
    (1..=u16::MAX).cycle()
}

pub fn call(stage: StageId) -> Action {
    Action::Call(stage, Call::Inline)
}

pub fn is_type(kind: u128) -> Test {
    Test::exact(Field::ETH_TYPE, kind)
}

pub fn has_tag(id: u16) -> Test {
    Test::masked(Field::VLAN, vlan::PRESENT | u128::from(id), vlan::PRESENT | vlan::ID)
}

pub fn set_tag(id: u16) -> Action {
    Action::set(Field::VLAN, vlan::PRESENT | u128::from(id))
}

pub fn address_bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// Stands for the next hop of a route that no file gives.
pub fn unknown_neighbour(family: Family) -> IpAddr {
    if family == Family::V4 { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() }
}

pub fn any_value(field: Field, values: impl IntoIterator<Item = u128>) -> impl Iterator<Item = Match> {
    values.into_iter().map(move |value| Match::all([Test::exact(field, value)]))
}

pub fn prefix_rule(field: Field, prefix: IpNet, program: ProgramId, source: Source) -> Rule {
    Rule { priority: prefix.prefix_len().into(), matches: Match::all([Test::prefix(field, prefix)]), program, source }
}

/// A rule of a longest-prefix match on the destination.
pub fn destination_rule(prefix: IpNet, program: ProgramId, source: Source) -> Rule {
    prefix_rule(Family::of(prefix.addr()).destination(), prefix, program, source)
}

/// An opaque step that may do anything to a packet, or a setting whose change is undecided.
pub fn opaque(key: impl Into<Key>, why: String, place: impl Into<Option<Place>>) -> Opaque {
    Opaque {
        key: key.into(),
        why,
        source: Source { place: place.into(), note: None },
        reads: vec![],
        influence: Influence::Decides,
    }
}
