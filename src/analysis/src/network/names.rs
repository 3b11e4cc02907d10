//! Finds the ports and links that users and files name.

use itertools::Itertools;
use samefate_device::link::Node;
use samefate_hsa::{PORT_NUMBERS, PortId};
use samefate_network::topology::{DeviceId, Down, End};
use samefate_network::{Network, Place};

use crate::device::{find_port, find_port_among};
use crate::error::{Code, Error, name_hint};
use crate::translators::{full_interface_name, same_interface};

const MAX_DEVICES_NAMED: usize = 12;

/// Why a name leads to no port that is up.
pub(super) struct PortError {
    pub message: String,
    pub hint: String,
    pub is_shut_down: bool,
}

impl PortError {
    pub fn new(message: String, hint: String) -> PortError {
        PortError { message, hint, is_shut_down: false }
    }

    pub fn at(self, location: &str) -> Error {
        Error::of(Code::UndefinedName, self.message).at(location).hint(self.hint)
    }
}

/// Finds `DEVICE:PORT`, or a port of a lone device. `flag` is where the user gave the name.
pub fn find_place(network: &Network, name: &str, flag: &str) -> Result<Place, Error> {
    let nodes = network.topology().nodes.iter().collect_vec();
    split(&nodes, name).and_then(|(device, port)| find_on(nodes[device], device, &port)).map_err(|error| error.at(flag))
}

/// `--down`: each link goes down at both ends. A subinterface or a bundle stands for the links that carry it.
pub fn links_down(network: &Network, names: &[String]) -> Result<Down, Error> {
    let topology = network.topology();
    let links = names.iter().map(|name| {
        let place = find_place(network, name, "--down")?;
        let ends = ends_of(&topology.nodes[place.device()], place);
        let links = ends.into_iter().filter_map(|end| topology.link_at(end)).collect_vec();
        if links.is_empty() {
            let error = Error::of(Code::InvalidValue, format!("{} has no link of its own", place.name(topology)));
            return Err(error.at("--down").hint("name a physical port that the snapshot mentions"));
        }
        Ok(links)
    });
    links.flatten_ok().collect()
}

/// The ports that carry a place. A loopback and an SVI have none of their own.
pub(super) fn ends_of(node: &Node, place: Place) -> Vec<End> {
    match place {
        Place::Port(end) => vec![end],
        Place::Member(device, _, (port, _)) => vec![End { device, port }],
        Place::Interface(device, index) => {
            let sockets = node.interfaces[index].sockets.iter();
            let routed = sockets.filter(|socket| !node.vlans.iter().any(|vlan| vlan.contains(socket)));
            routed.map(|&(port, _)| End { device, port }).unique().collect()
        }
    }
}

/// Splits a name into the device and its own name for the port.
pub(super) fn split(nodes: &[&Node], name: &str) -> Result<(DeviceId, String), PortError> {
    let names = || nodes.iter().map(|node| node.name.as_str());
    // A port's name may hold a colon too.
    match (name.split_once(':').map(|(device, port)| (device, find_owner(nodes, device, port))), nodes) {
        (Some((_, Some(found))), _) => Ok(found),
        (None, [_]) => Ok((0, name.into())),
        (Some(_), [only]) if find_on(only, 0, name).is_ok() => Ok((0, name.into())),
        (Some((device, None)), _) => {
            Err(PortError::new(format!("there is no device {device}"), name_hint(device, names())))
        }
        (None, _) => Err(PortError::new(
            format!("{name} is not of the form DEVICE:PORT, and the snapshot holds {} devices", nodes.len()),
            format!("put one of these first: {}", names().take(MAX_DEVICES_NAMED).join(", ")),
        )),
    }
}

/// Finds a device by its own name or by that of one of its bridges, and gives the device's name for the port.
pub(super) fn find_owner(nodes: &[&Node], device: &str, port: &str) -> Option<(DeviceId, String)> {
    let (device, port) = (device.trim(), port.trim());
    let as_bridge = || {
        let prefix = format!("{device}/");
        let own = |node: &Node| {
            node.ports.iter().map(|(_, info)| info).filter(|info| info.name.starts_with(&prefix)).cloned().collect_vec()
        };
        let mut switches = nodes.iter().enumerate().filter(|(_, node)| node.is_programmed);
        let (index, ports) =
            switches.find_map(|(index, node)| Some((index, own(node))).filter(|(_, own)| !own.is_empty()))?;
        let listed = find_port(&ports, port).map(|found| ports[found].name.clone());
        Some((index, listed.unwrap_or_else(|| format!("{prefix}{port}"))))
    };
    let named = nodes.iter().position(|node| node.name.eq_ignore_ascii_case(device));
    named.map(|index| (index, port.into())).or_else(as_bridge)
}

pub(super) fn find_on(node: &Node, device: DeviceId, name: &str) -> Result<Place, PortError> {
    let name = name.trim();
    let listed =
        |name: &str| find_port_among(node.ports.iter().map(|(_, info)| info), name).map(|index| node.ports[index].0);
    let numbered = || {
        let number = name.parse().ok().filter(|number| node.has_other_ports && PORT_NUMBERS.contains(number))?;
        listed(&number.to_string()).or(Some(PortId::unlisted(number)))
    };
    if let Some(port) = listed(name).or_else(numbered) {
        return Ok(Place::Port(End { device, port }));
    }
    if let Some(index) = node.interfaces.iter().position(|interface| same_interface(&interface.name, name)) {
        return Ok(Place::Interface(device, index));
    }
    let parent = name.rsplit_once('.').map_or(name, |(parent, _)| parent);
    if let Some(index) = find_port(&node.shut_ports, parent) {
        let message = format!("{}:{} is shut down, or has no link", node.name, node.shut_ports[index].name);
        return Err(PortError { message, hint: "name a port that is up".into(), is_shut_down: true });
    }
    let known =
        node.ports.iter().map(|(_, info)| &info.name).chain(node.interfaces.iter().map(|interface| &interface.name));
    let hint = name_hint(&full_interface_name(name), known.map(String::as_str).unique());
    Err(PortError::new(format!("{} has no port {name} that is up", node.name), hint))
}
