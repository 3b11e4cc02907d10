//! Settles all that a router's flows have to spell out: its MACs, its routes and its neighbours.

use itertools::Itertools;
use samefate_device::Device;
use samefate_device::routing::Standby;
use samefate_network::standby::standbys;
use samefate_network::topology::{DeviceId, Down, End, Link, Links, Topology};
use samefate_network::{Network, Wanted};

use crate::device::{Model, NamedDevice, find_device};
use crate::error::{Code, Error};
use crate::network::link;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use crate::translators::configured_vendors;

/// A router in which nothing is left to be learnt.
pub(super) struct FrozenRouter {
    pub name: String,
    pub device: Device,
    /// By interface, the MACs that no file gave.
    pub picked_macs: Vec<(String, u64)>,
    pub standbys: Vec<Standby>,
}

/// The ends of each link, as a device and the place of a port in its list.
pub(super) type Wires = Vec<Vec<(String, usize)>>;

pub(super) fn prepare(
    snapshot: &Snapshot,
    devices: &mut [NamedDevice],
    protects: bool,
    sources: &Sources,
    options: &Options,
) -> Result<(Vec<FrozenRouter>, Wires), Error> {
    let chosen = match &options.device {
        Some(name) => vec![find_device(devices, name).map_err(|error| error.at("--device"))?],
        None => (0..devices.len()).collect(),
    };
    if protects && chosen.len() < 2 {
        let message = "backup paths need a whole network";
        return Err(Error::of(Code::Usage, message).at("--protect").hint("give all of its routers"));
    }
    let mut routers: Vec<FrozenRouter> =
        chosen.iter().map(|&id| with_macs(&mut devices[id], snapshot, sources)).try_collect()?;
    if devices.len() == 1 && !devices[0].model.has_leaks() {
        return Ok((routers, vec![]));
    }
    let network = link(snapshot, 0, devices, sources, true)?.network;
    place_in(&network, chosen.iter().copied().zip(&mut routers), protects);
    Ok((routers, if chosen.len() > 1 { wires(network.topology()) } else { vec![] }))
}

/// A MAC is made from the names of the router and the interface, so that it is the same in every run.
fn with_macs(device: &mut NamedDevice, snapshot: &Snapshot, sources: &Sources) -> Result<FrozenRouter, Error> {
    let refuse = |code, problem: &str, hint: &str| {
        Error::of(code, format!("{} {problem}", device.name)).at(&snapshot.path).hint(hint)
    };
    let Model::Configured(router) = &mut device.model else {
        let hint = format!("give {} configs, or pick a router with --device", configured_vendors());
        return Err(refuse(Code::Usage, "is an OpenFlow device already", &hint));
    };
    if router.ports().is_empty() {
        return Err(refuse(Code::Missing, "has no port", "give its whole config"));
    }
    let node = router.member(&device.name, false).map_err(|problem| sources.error(problem, &device.name))?.node;
    let unknown = node.interfaces.into_iter().filter(|port| port.mac_is_symbol && !port.sockets.is_empty());
    let picked_macs =
        unknown.map(|port| (port.name, port.mac)).filter(|(name, mac)| router.assume_mac(name, *mac)).collect();
    Ok(FrozenRouter { name: device.name.clone(), device: router.clone(), picked_macs, standbys: vec![] })
}

/// Gives each router the routes and neighbours that it has with every link up.
fn place_in<'a>(network: &Network, routers: impl Iterator<Item = (DeviceId, &'a mut FrozenRouter)>, protects: bool) {
    let (topology, state) = (network.topology(), network.state(Down::default(), false));
    let mut standbys = if protects { standbys(network) } else { vec![] };
    for (id, router) in routers {
        router.device = router.device.in_situation(&state.device_routes(id, &Wanted::ALL, &mut Links::new()).situation);
        let peers = (0..topology.nodes[id].interfaces.len()).flat_map(|index| topology.peers(id, index));
        let peers = peers.map(|peer| topology.interface(peer.device, peer.interface));
        router.device.assume_neighbours(peers.flat_map(|peer| {
            let resolved = if peer.mac_is_symbol { &[] } else { &peer.addresses[..] };
            let own = resolved.iter().map(|address| (address.addr(), peer.mac));
            own.chain(peer.shared.iter().copied()).filter_map(|(address, mac)| Some((address, mac, peer.source.place?)))
        }));
        router.standbys = standbys.get_mut(id).map(std::mem::take).unwrap_or_default();
        for Standby { primary, backup, .. } in &mut router.standbys {
            backup.take_if(|backup| !router.device.can_send_by(primary) || !router.device.can_send_by(backup));
        }
        router.device.add_standbys(&router.standbys);
    }
}

fn wires(topology: &Topology) -> Wires {
    let cables = topology.links().iter().filter(|link| matches!(link, Link::Cable(_))).map(Link::ends);
    let named = |end: &End| (topology.nodes[end.device].name.clone(), end.port.index());
    let all = cables.chain(topology.segments.iter().map(|segment| &segment.ends[..]));
    all.map(|ends| ends.iter().map(named).collect()).collect()
}
