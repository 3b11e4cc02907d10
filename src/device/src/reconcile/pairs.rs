//! Which interface of one device is which of the other.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::device::Device;
use crate::interface::Interface;
use crate::interface_name::InterfaceName;

pub type Pairs = [(InterfaceName, InterfaceName)];

/// Pairs bundles by their members, subinterfaces by their port and tag, and the rest by name.
pub fn pair_logical_interfaces(before: &Device, after: &Device, pairs: &mut Vec<(InterfaceName, InterfaceName)>) {
    let [old, new] = [before, after].map(|device| &device.config.interfaces);
    let bundles =
        pairs.iter().filter_map(|(a, b)| Some((old.get(a)?.bundle.clone()?.0, new.get(b)?.bundle.clone()?.0)));
    pairs.extend(bundles.unique_by(|pair| pair.0.clone()).unique_by(|pair| pair.1.clone()).collect_vec());

    let partners: HashMap<_, _> = pairs.iter().cloned().collect();
    let tag_of = |child: &Interface| Some((child.name.parent()?, child.tag?.vlan));
    let by_tag: HashMap<_, _> = new.values().filter_map(|child| Some((tag_of(child)?, &child.name))).collect();
    let tagged = old.values().filter_map(|interface| {
        let partner = by_tag.get(&(partners.get(&interface.name.parent()?)?.clone(), interface.tag?.vlan))?;
        Some((interface.name.clone(), (*partner).clone()))
    });
    pairs.extend(tagged);

    let (taken_old, taken_new): (HashSet<_>, HashSet<_>) = pairs.iter().cloned().unzip();
    let is_free = |name: &&InterfaceName| !name.is_port() && !taken_old.contains(*name) && !taken_new.contains(*name);
    let namesakes = old.keys().filter(is_free).filter(|name| new.contains_key(*name));
    pairs.extend(namesakes.map(|name| (name.clone(), name.clone())));
}

pub fn interfaces<'a>(ours: &'a Device, theirs: &'a Device, pairs: &Pairs) -> impl Iterator<Item = [&'a Interface; 2]> {
    let (ours, theirs) = (&ours.config.interfaces, &theirs.config.interfaces);
    pairs.iter().filter_map(|(own, other)| Some([ours.get(own)?, theirs.get(other)?]))
}

/// Gives each of the device's interfaces its partner's name, and keeps any other from being taken for that one.
pub fn share_names(device: &mut Device, pairs: &Pairs) {
    let mut names: HashMap<_, _> = pairs.iter().cloned().collect();
    let taken: HashSet<_> = pairs.iter().map(|(_, shared)| shared).collect();
    for name in device.config.interfaces.keys().filter(|name| taken.contains(name)) {
        names.entry(name.clone()).or_insert_with(|| InterfaceName::ethernet(format!("{name}(AFTER)")));
    }
    device.comparison.shared_names = names;
}
