//! MAC and IP addresses as the numbers that header fields hold.

use std::net::IpAddr;

/// Set in every multicast and broadcast MAC.
pub const GROUP_BIT: u64 = 1 << 40;

pub fn address_bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}
