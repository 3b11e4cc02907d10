//! Settles all that a router's flows have to spell out: its MACs, its routes and its neighbours.

use itertools::Itertools;
use samefate_ios::Device;
use samefate_network::standby::{Standby, standbys};
use samefate_network::topology::{DeviceId, Down, End, Link, Links, Topology};
use samefate_network::{Network, Wanted};

use super::Migration;
use crate::device::{Model, NamedDevice, find_device};
use crate::error::Error;
use crate::network::link;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

pub(super) struct Settled {
    pub name: String,
    pub router: Device,
    /// By interface, the MACs that no file gave.
    pub picked_macs: Vec<(String, u64)>,
    pub standbys: Vec<Standby>,
}

/// The ends of each link, as a device and the place of a port in its list.
pub(super) type Wires = Vec<Vec<(String, usize)>>;

pub(super) fn prepare(
    snapshot: &Snapshot,
    devices: &mut [NamedDevice],
    migration: &Migration,
    (sources, options): (&Sources, &Options),
) -> Result<(Vec<Settled>, Wires), Error> {
    let chosen = match &options.device {
        Some(name) => vec![find_device(devices, name).map_err(|error| error.at("--device"))?],
        None => (0..devices.len()).collect(),
    };
    if migration.protect && chosen.len() < 2 {
        return Err(Error::new("backup paths need a whole network").at("--protect").hint("give all of its routers"));
    }
    let mut settled: Vec<Settled> =
        chosen.iter().map(|&id| with_macs(&mut devices[id], snapshot, sources)).try_collect()?;
    if devices.len() == 1 {
        return Ok((settled, vec![]));
    }
    let network = link(snapshot, 0, devices, sources, true)?.network;
    place_in(&network, chosen.iter().copied().zip(&mut settled), migration.protect);
    Ok((settled, if chosen.len() > 1 { wires(network.topology()) } else { vec![] }))
}

/// A MAC is made from the names of the router and the interface, so that it is the same in every run.
fn with_macs(device: &mut NamedDevice, snapshot: &Snapshot, sources: &Sources) -> Result<Settled, Error> {
    let refuse = |problem: &str, hint| Error::new(format!("{} {problem}", device.name)).at(&snapshot.path).hint(hint);
    let Model::Configured(router) = &mut device.model else {
        return Err(refuse("is an OpenFlow device already", "give IOS configs, or pick a router with --device"));
    };
    if router.ports().is_empty() {
        return Err(refuse("has no port", "give its whole config"));
    }
    let node = router.member(&device.name, false).map_err(|problem| sources.error(problem, &device.name))?.node;
    let unknown = node.interfaces.into_iter().filter(|it| it.mac_is_symbol && !it.sockets.is_empty());
    let picked_macs = unknown.map(|it| (it.name, it.mac)).filter(|(name, mac)| router.assume_mac(name, *mac)).collect();
    Ok(Settled { name: device.name.clone(), router: router.clone(), picked_macs, standbys: vec![] })
}

fn place_in<'a>(network: &Network, routers: impl Iterator<Item = (DeviceId, &'a mut Settled)>, protects: bool) {
    let (topology, state) = (network.topology(), network.state(Down::default(), false));
    let mut standbys = if protects { standbys(network) } else { vec![] };
    for (id, settled) in routers {
        settled.router = settled.router.in_situation(&state.standing(id, &Wanted::ALL, &mut Links::new()).situation);
        let peers = (0..topology.nodes[id].interfaces.len()).flat_map(|index| topology.peers(id, index));
        let peers = peers.map(|peer| topology.interface(peer.device, peer.interface));
        settled.router.assume_neighbours(peers.flat_map(|peer| {
            let own = peer.addresses.iter().filter(|_| !peer.mac_is_symbol).map(|it| (it.addr(), peer.mac));
            own.chain(peer.shared.iter().copied()).filter_map(|(address, mac)| Some((address, mac, peer.source.place?)))
        }));
        settled.standbys = standbys.get_mut(id).map(std::mem::take).unwrap_or_default();
        for Standby { primary, backup, .. } in &mut settled.standbys {
            backup.take_if(|backup| !settled.router.can_send_by(primary) || !settled.router.can_send_by(backup));
        }
        settled.router.add_standbys(&settled.standbys);
    }
}

fn wires(topology: &Topology) -> Wires {
    let cables = topology.links().iter().filter(|link| matches!(link, Link::Cable(_))).map(Link::ends);
    let named = |end: &End| (topology.nodes[end.device].name.clone(), end.port.index());
    let all = cables.chain(topology.segments.iter().map(|segment| &segment.ends[..]));
    all.map(|ends| ends.iter().map(named).collect()).collect()
}
