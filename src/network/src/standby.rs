//! Backup next hops for devices whose routes never reconverge.
//!
//! A neighbour is a backup for a route if, with every table as it is now, it gets the packets to their subnet without
//! passing this router again.

use std::collections::BTreeMap;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use samefate_device::routing::{Hop, Standby};

use crate::link_state::LinkState;
use crate::network::Network;
use crate::topology::{DeviceId, Down, End, LinkId, Links, Topology};

type Table = BTreeMap<Ipv4Net, Vec<Hop<usize>>>;

/// Each device's backups. The hop that routing would pick after the failure is preferred, then the shortest path.
pub fn standbys(network: &Network) -> Vec<Vec<Standby>> {
    let (topology, at_rest) = (network.topology(), network.state(Down::default(), false));
    let table_in = |state: &LinkState, device| -> Table {
        let (routes, _) = state.routes.routes_to(device, &(0..=u32::MAX), &mut Links::new());
        routes.into_iter().map(|(prefix, route)| (prefix, route.hops.to_vec())).collect()
    };
    let tables = (0..topology.nodes.len()).map(|device| table_in(&at_rest, device)).collect_vec();
    let of_device = |device: DeviceId| {
        let mut reconverged: FxHashMap<LinkId, Table> = FxHashMap::default();
        let mut found = Vec::new();
        for (&prefix, hops) in &tables[device] {
            let [primary @ Hop::Neighbour(exit, _)] = &hops[..] else { continue };
            let Some(link) = link_of(topology, device, *exit) else { continue };
            let reconverge = || table_in(&network.state(Down::from_iter([link]), false), device);
            let after = reconverged.entry(link).or_insert_with(reconverge);
            let mut walk = Walk { topology, tables: &tables, prefix, lengths: FxHashMap::from_iter([(device, None)]) };
            let others = neighbours(topology, device)
                .filter(|&(exit, ..)| link_of(topology, device, exit).is_some_and(|other| other != link));
            let usable = others.filter_map(|(_, hop, peer)| {
                let is_routers_choice = after.get(&prefix).is_some_and(|hops| hops.contains(&hop));
                Some((!is_routers_choice, walk.length(peer)?, hop))
            });
            found.push(Standby { prefix, primary: primary.clone(), backup: usable.min().map(|(.., hop)| hop) });
        }
        found
    };
    (0..topology.nodes.len()).into_par_iter().map(of_device).collect()
}

/// The link of an interface that has only one.
fn link_of(topology: &Topology, device: DeviceId, interface: usize) -> Option<LinkId> {
    let [(port, _)] = topology.interface(device, interface).sockets[..] else { return None };
    Some(End { device, port }).filter(|&end| !topology.is_edge(end)).and_then(|end| topology.link_at(end))
}

/// A device's neighbours in the global table, each after the interface and the hop that lead to it.
fn neighbours(topology: &Topology, device: DeviceId) -> impl Iterator<Item = (usize, Hop<usize>, DeviceId)> {
    let interfaces = topology.nodes[device].interfaces.iter().enumerate().filter(|(_, own)| own.vrf.is_none());
    interfaces.flat_map(move |(index, own)| {
        topology.peers(device, index).iter().filter_map(move |peer| {
            let far = Some(topology.interface(peer.device, peer.interface)).filter(|far| far.vrf.is_none())?;
            let mut addresses = far.addresses.iter().map(IpNet::addr);
            let address = addresses.find(|&address| address.is_ipv4() && own.is_on_subnet(address))?;
            Some((index, Hop::Neighbour(index, address), peer.device))
        })
    })
}

struct Walk<'a> {
    topology: &'a Topology,
    tables: &'a [Table],
    prefix: Ipv4Net,
    /// The length is `None` for a device that is to be avoided, or that the walk has not come back from.
    lengths: FxHashMap<DeviceId, Option<usize>>,
}

impl Walk<'_> {
    /// The most hops that any packet for the prefix takes from this device, if all arrive.
    fn length(&mut self, device: DeviceId) -> Option<usize> {
        if let Some(&known) = self.lengths.get(&device) {
            return known;
        }
        self.lengths.insert(device, None);
        let (table, prefix) = (&self.tables[device], self.prefix);
        let covering = std::iter::successors(Some(prefix), Ipv4Net::supernet).find_map(|wider| table.get(&wider))?;
        let within =
            table.range(prefix..).take_while(|(part, _)| prefix.contains(&part.addr())).flat_map(|(_, hops)| hops);
        let mut longest = 0;
        for hop in covering.iter().chain(within).unique() {
            longest = longest.max(self.length_by(device, hop)?);
        }
        self.lengths.insert(device, Some(longest));
        Some(longest)
    }

    fn length_by(&mut self, device: DeviceId, hop: &Hop<usize>) -> Option<usize> {
        let topology = self.topology;
        match *hop {
            Hop::Discard => None,
            Hop::Receive => Some(0),
            // Beyond its own subnets, whoever answers ARP takes the packet.
            Hop::Attached(exit) => {
                let (prefix, subnets) = (IpNet::V4(self.prefix), &topology.interface(device, exit).addresses);
                let overlaps = |own: &IpNet| own.contains(&prefix) || prefix.contains(own);
                (topology.peers(device, exit).is_empty() || subnets.iter().any(overlaps)).then_some(0)
            }
            Hop::Neighbour(exit, address) => {
                topology.owner_of(device, exit, address).map_or(Some(0), |peer| Some(self.length(peer.device)? + 1))
            }
        }
    }
}
