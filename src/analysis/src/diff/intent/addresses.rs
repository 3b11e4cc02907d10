//! The `from` and `to` of a change: addresses, prefixes and ranges.

use std::net::IpAddr;

use ipnet::IpNet;
use samefate_device::link::address_bits;
use samefate_hsa::{Field, Match, Pattern, Test, eth_type};

use crate::prose::pattern;

/// Each key, with the field that it tests in IPv4 and in IPv6.
pub(super) const KEYS: [(&str, [Field; 2]); 2] =
    [("from", [Field::IP_SRC, Field::IPV6_SRC]), ("to", [Field::IP_DST, Field::IPV6_DST])];

/// Reads `10.0.0.1`, `10.0.0.0/8` or `10.0.0.1-10.0.0.9`, of either family.
pub(super) fn read(text: &str, [ipv4, ipv6]: [Field; 2]) -> Option<Match> {
    let address = |text: &str| text.trim().parse::<IpAddr>().ok();
    let (low, high) = match (text.split_once('-'), text.parse::<IpNet>()) {
        (Some((low, high)), _) => (address(low)?, address(high)?),
        (None, Ok(prefix)) => (prefix.network(), prefix.broadcast()),
        (None, Err(_)) => (address(text)?, address(text)?),
    };
    let (kind, field) = if low.is_ipv4() { (eth_type::IPV4, ipv4) } else { (eth_type::IPV6, ipv6) };
    let within = || Test::range(field, address_bits(low), address_bits(high));
    (low.is_ipv4() == high.is_ipv4() && low <= high).then(|| Match::all([Test::exact(Field::ETH_TYPE, kind), within()]))
}

pub(super) fn write(field: Field, (low, high): (u128, u128)) -> String {
    pattern(field, Pattern::Range { low, high })
}
