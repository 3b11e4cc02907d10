//! Makes links from what files state, and then from shared subnets.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::{NodeTrait, UnGraphMap};
use rustc_hash::FxBuildHasher;
use samefate_device::link::{Interface, Node};
use samefate_hsa::{Code, Diagnostic};
use samefate_routing::wiring::{DeviceId, End, InterfaceId, Link};

use super::layout::{Segment, Topology};

/// The subnets that several devices have. One in which two have the same address is several LANs that reuse it.
pub(super) fn shared_subnets(nodes: &[Node], warnings: &mut Vec<Diagnostic>) -> BTreeMap<IpNet, Vec<InterfaceId>> {
    let mut subnets: BTreeMap<IpNet, Vec<(IpNet, DeviceId, usize)>> = BTreeMap::new();
    for (device, node) in nodes.iter().enumerate() {
        for (index, interface) in node.interfaces.iter().enumerate().filter(|(_, own)| !own.sockets.is_empty()) {
            for &address in interface.addresses.iter().filter(|address| names_a_lan(address)) {
                subnets.entry(address.trunc()).or_default().push((address, device, index));
            }
        }
    }
    subnets.retain(|subnet, members| {
        if members.iter().map(|&(_, device, _)| device).all_equal() {
            return false;
        }
        let repeated = members.iter().duplicates_by(|(address, ..)| *address).next();
        let Some(&(address, device, index)) = repeated else { return true };
        let message = format!("several interfaces have the address {}, so {subnet} makes no link", address.addr());
        let warning = Code::Ambiguous.at(nodes[device].interfaces[index].source.place, message);
        warnings.push(warning.hint("if some of them are linked, list the links in samefate.yaml"));
        false
    });
    let strip = |members: Vec<(IpNet, DeviceId, usize)>| {
        members.into_iter().map(|(_, device, index)| (device, index)).dedup().collect()
    };
    subnets.into_iter().map(|(subnet, members)| (subnet, strip(members))).collect()
}

/// A host address names no LAN, and neither does the link-local subnet, which every LAN has.
fn names_a_lan(address: &IpNet) -> bool {
    let is_link_local = matches!(address, IpNet::V6(address) if address.addr().is_unicast_link_local());
    address.prefix_len() < address.max_prefix_len() && !is_link_local
}

impl Topology {
    pub(super) fn find_links(&mut self, stated: &[[End; 2]]) {
        let Topology { nodes, links, segments, warnings, stated: taken, .. } = self;
        let (open, mut joints): (Vec<[End; 2]>, Vec<[End; 2]>) = stated.iter().partition(|[near, far]| near == far);

        // If such a port shares a subnet, the device that is missing is a switch, and its cables fail one by one.
        let open: BTreeSet<End> = open.into_iter().map(|[end, _]| end).filter(|end| !taken.contains(end)).collect();
        let mut subnet_of = BTreeMap::new();
        for (subnet, members) in shared_subnets(nodes, warnings) {
            let ends = |&(device, index): &InterfaceId| ports(device, &nodes[device].interfaces[index]);
            let free =
                members.iter().filter(|member| !ends(member).iter().any(|end| taken.contains(end))).collect_vec();
            let is_routed = |&(device, index): &InterfaceId| {
                let sockets = &nodes[device].interfaces[index].sockets;
                !nodes[device].vlans.iter().flatten().any(|socket| sockets.contains(socket))
            };
            match free[..] {
                // The members of two bundles are taken to be cabled in order.
                [a, b] if a.0 != b.0 && is_routed(a) && is_routed(b) && ends(a).len() == ends(b).len() => {
                    joints.extend(ends(a).into_iter().zip(ends(b)).map(<[End; 2]>::from));
                }
                _ => {
                    let lone = free.iter().filter_map(|member| ends(member).into_iter().exactly_one().ok());
                    joints.extend(lone.tuple_windows().map(|(a, b)| [a, b]));
                }
            }
            free.into_iter().flat_map(ends).for_each(|end| _ = subnet_of.entry(end).or_insert(subnet));
        }

        joints.extend(unnumbered_tunnels(nodes).filter(|ends| !ends.iter().any(|end| taken.contains(end))));

        for ends in components(&joints) {
            match ends[..] {
                [] | [_] => {}
                [a, b] if !open.contains(&a) && !open.contains(&b) => links.push(Link::Cable([a, b])),
                [first, ..] => {
                    links.extend(ends.iter().map(|&end| Link::Tap(end, segments.len())));
                    let name = subnet_of.get(&first).map_or_else(|| (segments.len() + 1).to_string(), IpNet::to_string);
                    segments.push(Segment { name: format!("segment {name}"), ends });
                }
            }
        }
    }
}

/// No subnet joins the ends of an unnumbered tunnel, but each names the other's source.
fn unnumbered_tunnels(nodes: &[Node]) -> impl Iterator<Item = [End; 2]> {
    let mut by_addresses: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (device, node) in nodes.iter().enumerate() {
        for interface in node.interfaces.iter().filter(|own| own.is_unnumbered()) {
            let Some([source, destination]) = interface.outer_addresses else { continue };
            let ends = ports(device, interface).into_iter().map(|end| (source, end));
            by_addresses.entry([source.min(destination), source.max(destination)]).or_default().extend(ends);
        }
    }
    by_addresses.into_values().filter_map(|ends| match ends[..] {
        [(own, near), (its, far)] if own != its && near.device != far.device => Some([near, far]),
        _ => None,
    })
}

fn ports(device: DeviceId, interface: &Interface) -> Vec<End> {
    interface.sockets.iter().map(|&(port, _)| End { device, port }).unique().collect()
}

/// The sets of ports that the joints connect, in order.
pub(crate) fn components<'a, P: NodeTrait + 'a>(joints: impl IntoIterator<Item = &'a [P; 2]>) -> Vec<Vec<P>> {
    let graph = UnGraphMap::<P, (), FxBuildHasher>::from_edges(joints.into_iter().map(|&[near, far]| (near, far)));
    kosaraju_scc(&graph).into_iter().update(|ports| ports.sort()).sorted().collect()
}
