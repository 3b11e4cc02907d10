//! Reads which packets a crypto map protects. How it protects them stays opaque.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use samefate_device::features::security::CryptoMap;
use samefate_device::interface_name::InterfaceName;
use samefate_syntax::Command;

use super::lines::{is_any_command, is_lowered, keep_as_state, take_last};
use crate::commands::{Kind, lines_under};
use crate::config::Config;
use crate::words::{address, after, number, whole, word};

pub(super) fn take_from(config: &mut Config) -> HashMap<InterfaceName, CryptoMap> {
    // Routes that come and go with a tunnel can steer any packet.
    let injects_routes =
        config.globals("crypto").flat_map(lines_under).any(|line| is_any_command(line.text(), "reverse-route"));
    let blocks = config.globals("crypto map").filter_map(|header| {
        let (rest, name) = word(header.statement().after("crypto map")?.text).ok()?;
        Some((name, (header, rest)))
    });
    let by_name = blocks.into_group_map().into_iter();
    let readable: HashMap<_, _> =
        by_name.filter_map(|(name, blocks)| Some((name.to_owned(), read(name, blocks)?))).collect();
    let mut maps = HashMap::new();
    for interface in config.interfaces.values_mut().filter(|interface| is_lowered(interface)) {
        let map = take_last(&mut interface.opaque_lines, "crypto map", |rest, place| {
            let map = readable.get(whole(rest, word)?)?;
            (!injects_routes).then(|| CryptoMap { place, ..map.clone() })
        });
        maps.extend(map.map(|map| (interface.name.clone(), map)));
    }
    keep_as_state(&mut config.opaque_lines, "crypto");
    maps
}

/// Each block comes with what follows the name in its header.
fn read(name: &str, blocks: Vec<(Command<Kind>, &str)>) -> Option<CryptoMap> {
    let place = blocks.first()?.0.place();
    let mut map =
        CryptoMap { name: name.into(), place, lists: vec![], is_open: false, peers: vec![], has_other_source: false };
    let mut entries: BTreeMap<u16, Option<&str>> = BTreeMap::new();
    for (header, rest) in blocks {
        if [header].into_iter().chain(lines_under(header)).any(|line| after(line.text(), "no").is_some()) {
            return None;
        }
        map.has_other_source |= after(rest, "local[-address]").is_some();
        let Ok((_, sequence)) = number::<u16>(rest) else { continue };
        let list = entries.entry(sequence).or_default();
        for line in lines_under(header) {
            if let Some(rest) = after(line.text(), "mat[ch] add[ress]") {
                *list = Some(whole(rest, word)?);
            } else if let Some(rest) = after(line.text(), "set peer") {
                map.peers.push(address(rest).ok().map(|(_, peer)| peer));
            }
        }
    }
    map.is_open = entries.values().any(Option::is_none);
    map.peers.extend((map.is_open || map.peers.is_empty()).then_some(None));
    map.lists = entries.values().flatten().map(|&list| list.to_owned()).collect();
    (!entries.is_empty()).then_some(map)
}
