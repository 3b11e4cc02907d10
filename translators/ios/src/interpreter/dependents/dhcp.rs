//! Whether the addresses that DHCP may not hand out are all that some pool has.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;
use nom::combinator::opt;
use samefate_syntax::{Command, Tree};

use crate::commands::Kind;
use crate::words::{address, after, keyword, whole, word};

pub(super) fn has_exhausted_pool(tree: &Tree<Kind>) -> bool {
    let range = |line: Command<Kind>| {
        let terms = (opt((keyword("vrf"), word)), address, opt(address));
        let (_, low, high) = whole(after(line.text(), "ip dhcp excluded-address")?, terms)?;
        Some((low, high.unwrap_or(low)))
    };
    let excluded = tree.globals().filter_map(range).sorted().collect_vec();
    let is_exhausted = |subnet: Ipv4Net| {
        let mut hosts = subnet.hosts();
        let (Some(first), Some(last)) = (hosts.next(), hosts.next_back()) else { return false };
        let past = |free: u64, &(low, high): &(Ipv4Addr, Ipv4Addr)| match u64::from(low.to_bits()) <= free {
            true => free.max(u64::from(high.to_bits()) + 1),
            false => free,
        };
        // The router keeps one address of the subnet for itself.
        excluded.iter().fold(u64::from(first.to_bits()) + 1, past) >= u64::from(last.to_bits())
    };
    let pools = tree.globals().filter(|header| after(header.text(), "ip dhcp pool").is_some());
    pools.flat_map(Command::children).filter_map(|line| pool_subnet(line.text())).any(is_exhausted)
}

fn pool_subnet(line: &str) -> Option<Ipv4Net> {
    let (rest, first) = address(after(line, "net[work]")?).ok()?;
    let (_, mask) = word(rest).ok()?;
    match mask.strip_prefix('/') {
        Some(length) => Ipv4Net::new(first, length.parse().ok()?).ok(),
        None => Ipv4Net::with_netmask(first, mask.parse().ok()?).ok(),
    }
}
