//! The networks of the address classes, to which protocols may summarise.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

pub fn classful(address: Ipv4Addr) -> Ipv4Net {
    let length = 8 * (1 + address.octets()[0].leading_ones().min(2) as u8);
    Ipv4Net::new(address, length).unwrap_or_default().trunc()
}

/// The classful network that a prefix is a subnet of.
pub fn classful_summary(prefix: Ipv4Net) -> Option<Ipv4Net> {
    Some(classful(prefix.addr())).filter(|network| network.prefix_len() < prefix.prefix_len())
}
