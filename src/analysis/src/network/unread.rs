//! The devices that a snapshot shows to be there, but that are not read.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::link::{Node, UnreadDevice};
use samefate_hsa::Place;
use samefate_network::topology::End;

use crate::snapshot::{Content, Snapshot};
use crate::sources::Sources;

/// The words that vendors put between an address and its mask.
const MASK_KEYWORDS: [&str; 5] = ["netmask", "mask", "mask-length", "subnet-mask", "prefix-length"];
const PROTOCOLS: [&str; 5] = ["ospf", "ospfv2", "ospf2", "rip", "bgp"];
const NAME_KEYWORDS: [&str; 4] = ["hostname", "host-name", "switchname", "sysname"];

/// The config of another vendor's device. It is searched for names and addresses, and not understood.
pub(super) struct ForeignConfig {
    /// Its host name if one is found, then its file's.
    names: Vec<String>,
    addresses: Vec<IpNet>,
    /// The prefixes of its `network` lines that hold none of its addresses, which are then set elsewhere.
    networks: Vec<IpNet>,
    /// If this is false, it is a file of no known kind that names a routing protocol, and may be no config at all.
    is_recognised: bool,
    place: Place,
}

/// A port that some file links to a device which is not read.
pub(super) struct Sighting {
    pub end: End,
    pub name: String,
    pub place: Option<Place>,
}

pub(super) fn foreign_configs(snapshot: &Snapshot, side: usize, sources: &Sources) -> Vec<ForeignConfig> {
    let foreign = snapshot.unread().into_iter().filter(|&index| match snapshot.files[index].content {
        Content::OtherVendor(_) => true,
        Content::Unknown => names_protocol(&snapshot.files[index].text),
        _ => false,
    });
    let read = |index: usize| {
        let file = &snapshot.files[index];
        let words =
            file.text.split(|c: char| c.is_whitespace() || ";,\"'=<>".contains(c)).filter(|word| !word.is_empty());
        let stated = words.clone().tuple_windows().find(|(keyword, _)| NAME_KEYWORDS.contains(keyword));
        let stem = Path::new(&file.name).file_stem().unwrap_or_default().to_string_lossy();
        let addresses = addresses(words.clone());
        let networks = words.tuple_windows().filter(|(keyword, _)| *keyword == "network");
        let networks = networks.filter_map(|(_, prefix)| prefix.parse::<IpNet>().ok());
        ForeignConfig {
            names: stated.map(|(_, name)| name.to_owned()).into_iter().chain([stem.into()]).collect(),
            networks: networks.filter(|network| !addresses.iter().any(|own| network.contains(&own.addr()))).collect(),
            addresses,
            is_recognised: file.content != Content::Unknown,
            place: Place { file: sources.id(side, index), line: 1 },
        }
    };
    foreign.map(read).collect()
}

fn names_protocol(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|word| PROTOCOLS.iter().any(|protocol| word.eq_ignore_ascii_case(protocol)))
}

/// Each address of a host that is written with the length or the mask of its subnet.
fn addresses<'a>(words: impl Iterator<Item = &'a str>) -> Vec<IpNet> {
    let words = words.filter(|word| !MASK_KEYWORDS.contains(word)).chain([""]);
    let read = |(word, next): (&str, &str)| {
        word.parse().ok().or_else(|| {
            let address: IpAddr = word.parse().ok()?;
            let by_mask = || IpNet::with_netmask(address, next.parse().ok()?).ok();
            by_mask().or_else(|| IpNet::new(address, next.trim_start_matches('/').parse().ok()?).ok())
        })
    };
    let is_host =
        |subnet: &IpNet| subnet.prefix_len() + 1 >= subnet.max_prefix_len() || subnet.addr() != subnet.network();
    words.tuple_windows().filter_map(read).filter(is_host).unique().collect()
}

/// The name without the domain and the serial number that a neighbour may add.
fn bare_name(name: &str) -> String {
    name.trim().split(['(', '.']).next().unwrap_or_default().to_lowercase()
}

impl ForeignConfig {
    pub fn is_called(&self, name: &str) -> bool {
        self.is_recognised && self.names.iter().any(|own| bare_name(own) == bare_name(name))
    }

    /// Its addresses, and the LANs that its `network` lines cover. `known` are the addresses of the devices that are read.
    fn presence(&self, known: &BTreeSet<IpNet>) -> Arc<[IpNet]> {
        // An inventory repeats the addresses of other devices.
        let own = self.addresses.iter().filter(|address| self.is_recognised || !known.contains(address));
        let lans = known.iter().filter(|subnet| subnet.prefix_len() + 2 < subnet.max_prefix_len());
        let covered = lans.filter(|lan| self.networks.iter().any(|network| network.contains(&lan.trunc())));
        own.copied().chain(covered.map(IpNet::trunc)).unique().collect()
    }
}

/// Tells each node of the unread devices that it shares a subnet or a cable with. One without a config counts only if
/// several ports lead to it, as none do to a phone.
pub(super) fn attach(nodes: &mut [&mut Node], configs: &[ForeignConfig], sightings: &[Sighting]) {
    let mut missing: BTreeMap<String, Vec<&Sighting>> = BTreeMap::new();
    for sighting in sightings.iter().filter(|seen| !configs.iter().any(|config| config.is_called(&seen.name))) {
        missing.entry(bare_name(&sighting.name)).or_default().push(sighting);
    }
    let interfaces = nodes.iter().flat_map(|node| &node.interfaces);
    let known: BTreeSet<IpNet> = interfaces.flat_map(|interface| &interface.addresses).copied().collect();
    let with_config = configs.iter().map(|config| {
        let unread = UnreadDevice {
            name: config.names.first().cloned().unwrap_or_default(),
            source: config.place.into(),
            has_config: true,
            addresses: config.presence(&known),
            ports: vec![],
        };
        (unread, sightings.iter().filter(|seen| config.is_called(&seen.name)).collect_vec(), config.is_recognised)
    });
    let joining = missing.into_iter().filter(|(_, seen)| !seen.iter().map(|sighting| sighting.end).all_equal());
    let without_config = joining.map(|(name, seen)| {
        let source = samefate_hsa::Source { place: seen.iter().find_map(|sighting| sighting.place), note: None };
        (UnreadDevice { name, source, has_config: false, addresses: Arc::new([]), ports: vec![] }, seen, true)
    });
    for (unread, seen, is_device) in with_config.chain(without_config) {
        let shares_subnet = |node: &Node| node.interfaces.iter().any(|interface| unread.shares_subnet(interface));
        let is_unplaced = is_device && seen.is_empty() && !nodes.iter().any(|node| shares_subnet(node));
        for (device, node) in nodes.iter_mut().enumerate() {
            let ends = seen.iter().map(|sighting| sighting.end).filter(|end| end.device == device);
            let ports = ends.map(|end| end.port).sorted().dedup().collect_vec();
            if is_unplaced || !ports.is_empty() || shares_subnet(node) {
                node.unread.push(UnreadDevice { ports, ..unread.clone() });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_found_in_each_notation_and_routes_are_not() {
        let text = "ip address 10.0.0.2/30 ip 10.0.1.2 255.255.255.0 address 10.0.2.2 netmask 255.255.255.248 \
                    ipv4-address 10.0.3.2 mask-length 24 route 10.9.0.0/16 10.0.0.1 address 2001:db8::2/64";
        let found = addresses(text.split_whitespace()).iter().join(" ");
        assert_eq!(found, "10.0.0.2/30 10.0.1.2/24 10.0.2.2/29 10.0.3.2/24 2001:db8::2/64");
    }
}
