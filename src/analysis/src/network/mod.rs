//! The devices of a snapshot, linked into a network.

mod links;
mod names;
mod peers;
mod unread;

use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::member::{DeviceState, Member};
use samefate_hsa::{Diagnostic, PortId, PortInfo};
use samefate_network::Network;

use crate::device::{Model, NamedDevice, find_port};
use crate::error::Error;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

pub use names::{find_place, links_down};
pub use peers::{peers_to_state, unused_peers};

pub struct Linked {
    /// A device's id is its place in the list that was linked.
    pub network: Network,
    /// The warnings of the topology, and then those of the devices.
    pub warnings: Vec<Diagnostic>,
}

pub fn link(
    snapshot: &Snapshot,
    side: usize,
    devices: &[NamedDevice],
    sources: &Sources,
    uses_host_tables: bool,
) -> Result<Linked, Error> {
    let build = |device: &NamedDevice| {
        let built = member(device, uses_host_tables).and_then(|member| Ok((own_warnings(&member)?, member)));
        built.map_err(|problem| sources.error(problem, &device.name))
    };
    let built: Vec<_> = devices.par_iter().map(build).collect();
    let (own_warnings, mut members): (Vec<Vec<Diagnostic>>, Vec<Member>) = built.into_iter().try_collect()?;
    let nodes = members.iter_mut().map(|member| &mut member.node).collect();
    let (stated, mut warnings) = links::stated(snapshot, side, devices, nodes, sources)?;
    peers::state(&mut members, &sources.peers(side));
    let network = Network::new(members, &stated);
    warnings.extend(network.topology().warnings.iter().cloned());
    warnings.extend(own_warnings.into_iter().flatten());
    Ok(Linked { network, warnings })
}

/// Some warnings come to light only in lowering, which is cheap without routes.
fn own_warnings(member: &Member) -> Result<Vec<Diagnostic>, Diagnostic> {
    Ok(member.forwarder.lower(&DeviceState::without_routes())?.warnings().to_vec())
}

/// The device as a member of a network, with all that `samefate.yaml` says of its ports.
fn member(device: &NamedDevice, uses_host_tables: bool) -> Result<Member, Diagnostic> {
    let ports = device.ports();
    let id = |name: &str| find_port(&ports, name).map(PortId::listed);
    let mut member = match &device.model {
        Model::Configured(router) => router.member(&device.name, uses_host_tables)?,
        Model::Programmed(switch) => {
            let macs = device.plan.macs.iter().filter_map(|(port, mac)| Some((id(port)?, *mac)));
            switch.member(&device.name, &macs.collect_vec())
        }
    };
    let subnets = device.plan.subnets.iter().filter_map(|(port, subnet)| Some((id(port)?, *subnet))).into_group_map();
    // A bridge with no port list has whichever port is given a subnet.
    let numbered = device.plan.subnets.iter().filter(|(port, _)| id(port).is_none()).filter_map(|(port, subnet)| {
        let info = PortInfo { name: port.trim().into(), subnets: vec![*subnet], ..PortInfo::default() };
        Some((PortId::unlisted(info.name.parse().ok()?), info))
    });
    member.node.ports.extend(numbered);
    let mut unused = ports.into_iter().map(Some).collect_vec();
    for (port, info) in &mut member.node.ports {
        info.aliases = unused.get_mut(port.index()).and_then(Option::take).map(|port| port.aliases).unwrap_or_default();
        subnets.get(port).into_iter().for_each(|stated| info.subnets.clone_from(stated));
    }
    member.node.shut_ports = unused.into_iter().flatten().filter(|port| !port.control).collect();
    Ok(member)
}
