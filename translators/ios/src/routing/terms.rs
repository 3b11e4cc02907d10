//! Parsers for the terms that the protocols share.

use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};
use nom::Parser;
use nom::combinator::map_opt;
use samefate_device::routing::EigrpMetric;

use crate::words::{Parsed, address_and_mask, number, word};

/// The rest of the line.
pub(super) fn rest(input: &str) -> Parsed<'_, &str> {
    Ok((&input[input.len()..], input.trim()))
}

/// A number of 32 bits, or its halves on either side of a mark.
pub(super) fn halves(typed: &str, mark: char) -> Option<u32> {
    match typed.split_once(mark) {
        Some((high, low)) => Some(u32::from(high.parse::<u16>().ok()?) << 16 | u32::from(low.parse::<u16>().ok()?)),
        None => typed.parse().ok(),
    }
}

pub(super) fn system_number(input: &str) -> Parsed<'_, u32> {
    map_opt(word, |typed| halves(typed, '.')).parse(input)
}

/// An area or a cluster: a number, or an address.
pub(super) fn identifier(input: &str) -> Parsed<'_, u32> {
    let read = |typed: &str| typed.parse().ok().or(typed.parse().ok().map(Ipv4Addr::to_bits));
    map_opt(word, read).parse(input)
}

pub(super) fn classful(address: Ipv4Addr) -> Ipv4Net {
    let length = 8 * (1 + address.octets()[0].leading_ones().min(2) as u8);
    Ipv4Net::new(address, if address.is_unspecified() { 0 } else { length }).unwrap_or_default().trunc()
}

/// The wildcard of a `network` line. IOS turns a subnet mask into one.
pub(super) fn wildcard(address: Ipv4Addr, typed: Ipv4Addr) -> u32 {
    let typed = typed.to_bits();
    let is_mask = typed.leading_ones() + typed.trailing_zeros() == 32 && (typed != 0 || address.is_unspecified());
    if is_mask && typed != u32::MAX { !typed } else { typed }
}

/// A bandwidth and a delay, followed by a reliability, a load and an MTU that the metric leaves out.
pub(super) fn eigrp_metric(input: &str) -> Parsed<'_, EigrpMetric> {
    let parts = (number, number, number::<u8>, number::<u8>, number::<u16>);
    parts.map(|(kilobits, delay, ..)| EigrpMetric::stated(kilobits, delay)).parse(input)
}

pub(super) fn prefix(input: &str) -> Parsed<'_, Ipv4Net> {
    map_opt(address_and_mask, |subnet| if let IpNet::V4(prefix) = subnet { Some(prefix.trunc()) } else { None })
        .parse(input)
}
