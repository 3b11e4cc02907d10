//! The ports that block and the groups that are active: as its network elects them, or else as captured.

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{Place, Source};

use super::Device;
use super::fingerprints::KeyedLine;
use crate::config::rows_of;
use crate::interface::{GatewayProtocol, Interface, SharedAddress, VlanSet};
use crate::interface_name::InterfaceName;
use crate::roles::{DeviceRoles, Election, GatewayDuties};
use crate::routing::{Family, TableId};

/// [`DeviceRoles`], with interfaces by name.
#[derive(Clone, Default)]
pub(crate) struct Elected {
    /// For each port or bundle, the VLANs in which its state is computed, and those of them that it blocks.
    ports: HashMap<InterfaceName, [VlanSet; 2]>,
    /// Each with whether the group's other routers are read.
    groups: HashMap<(InterfaceName, Ipv4Addr), (GatewayDuties, bool)>,
    /// For each VLAN, the MACs of gateways, each with the port or bundle that leads to it.
    gateway_macs: HashMap<u16, Vec<(u64, InterfaceName)>>,
    knows_trees: bool,
    host_ports: HashSet<InterfaceName>,
}

/// Which of its elections show all that their lines do, in terms that the other side of a comparison shares.
#[derive(Clone, Default)]
pub(crate) struct OpenElections {
    knows_trees: bool,
    /// By shared name, the switch ports that are up and may lead to a switch.
    ports: HashSet<InterfaceName>,
    /// By shared name, the groups that are up, and whose routers are not all read.
    groups: HashSet<(InterfaceName, GatewayProtocol, u16)>,
    /// By shared name, all switch ports and groups that are up.
    live: HashSet<(InterfaceName, Option<(GatewayProtocol, u16)>)>,
}

impl Device {
    /// The indices are those of [`member`](Self::member)'s node.
    pub(crate) fn name_roles(&self, roles: &DeviceRoles) -> Arc<Elected> {
        let config = &self.config;
        let (ports, interfaces) = (config.ports().collect_vec(), config.routed_interfaces());
        let logical = |index: usize| Some(config.logical_port(ports.get(index)?).name.clone());
        let states = roles.ports.iter();
        let groups = roles.groups.iter().filter_map(|group| {
            Some(((interfaces.get(group.interface)?.name.clone(), group.address), (group.duties, group.is_known)))
        });
        Arc::new(Elected {
            ports: states.filter_map(|own| Some((logical(own.port.index())?, [own.computed, own.blocked]))).collect(),
            groups: groups.collect(),
            gateway_macs: roles
                .gateway_macs
                .iter()
                .filter_map(|row| Some((row.vlan, (row.mac, logical(row.port.index())?))))
                .into_group_map(),
            knows_trees: roles.knows_trees,
            host_ports: roles.host_ports.iter().filter_map(|port| logical(port.index())).collect(),
        })
    }

    /// The VLANs that each port or bundle blocks, with the line to cite for them.
    pub(crate) fn blocked_ports(&self) -> Vec<(&InterfaceName, VlanSet, Source)> {
        let mut states = self.elected.ports.clone();
        let mut blocked = Vec::new();
        for row in rows_of(&self.tables.blocked) {
            let vlan = VlanSet::from_iter([row.vlan]);
            match states.get_mut(&row.port) {
                Some([_, elected]) if elected.contains(row.vlan) => *elected = elected.without(vlan),
                Some([computed, _]) if computed.contains(row.vlan) => continue,
                _ => {}
            }
            blocked.push((&row.port, vlan, row.place.into()));
        }
        for port in self.config.interfaces.values() {
            let vlans = states.get(&port.name).map(|&[_, vlans]| vlans).filter(|vlans| !vlans.is_empty());
            let source = Source::from(port.place).noting("spanning tree blocks the port");
            blocked.extend(vlans.map(|vlans| (&port.name, vlans, source)));
        }
        blocked
    }

    pub(crate) fn learnt_gateways(&self, vlan: u16) -> impl Iterator<Item = (u64, &InterfaceName)> {
        self.elected.gateway_macs.get(&vlan).into_iter().flatten().map(|(mac, port)| (*mac, port))
    }

    /// Whether captured output shows the router to be active for the group with this primary address.
    pub(crate) fn captured_role(&self, interface: &Interface, group: Ipv4Addr) -> Option<bool> {
        let is_ours = |name: Option<&InterfaceName>, address| group == address && name == Some(&interface.name);
        let listed = rows_of(&self.tables.gateways).find(|row| is_ours(Some(&row.interface), row.address));
        // A router that has had to learn the address's MAC is not its owner.
        let arp = || rows_of(&self.tables.arp).find(|row| is_ours(row.interface.as_ref(), row.address));
        listed.map(|row| row.is_active).or_else(|| arp().map(|row| row.is_permanent))
    }

    pub(crate) fn is_elected(&self, interface: &Interface, group: Ipv4Addr) -> bool {
        self.elected.groups.contains_key(&(interface.name.clone(), group))
    }

    /// Where nothing says that the router stands by, it is taken to be active.
    pub(crate) fn gateway_duties(&self, interface: &Interface, shared: &SharedAddress) -> GatewayDuties {
        match self.elected.groups.get(&(interface.name.clone(), shared.group)) {
            Some(&(duties, _)) => duties,
            None => GatewayDuties::of(self.captured_role(interface, shared.group) != Some(false)),
        }
    }

    /// The shared addresses that the router takes packets for.
    pub(crate) fn shared_addresses<'a>(&'a self, interface: &'a Interface) -> impl Iterator<Item = SharedAddress> + 'a {
        let is_own = |shared: &SharedAddress| self.gateway_duties(interface, shared) != GatewayDuties::of(false);
        interface.gateways.addresses().filter(|_| interface.runs_ip()).filter(is_own)
    }

    /// Each shared address that an interface takes packets for, with the MAC that answers for it.
    pub(crate) fn shared_macs(&self, interface: &Interface) -> Vec<(IpAddr, u64)> {
        let own = self.mac(&interface.name);
        self.shared_addresses(interface).map(|shared| (shared.address.into(), shared.mac.unwrap_or(own))).collect()
    }

    /// The shared addresses of all the interfaces that use a table.
    pub(crate) fn shared_in<'a>(&'a self, table: &'a TableId) -> impl Iterator<Item = (IpAddr, Place)> {
        let interfaces = self.config.live_interfaces().filter(|interface| interface.table(Family::V4) == *table);
        interfaces.flat_map(|own| self.shared_addresses(own)).map(|shared| (shared.address.into(), shared.place))
    }

    /// Whether its network has elected it to block a port, or to stand by for a group.
    pub fn has_idle_roles(&self) -> bool {
        self.elected.ports.values().any(|[_, blocked]| !blocked.is_empty())
            || self.elected.groups.values().any(|(duties, _)| *duties != GatewayDuties::of(true))
    }

    /// Whether `other` has other addresses or MACs on an interface on which this router is elected to stand by.
    pub(crate) fn stands_by_for_change_to(&self, other: &Device) -> bool {
        let addresses = |device: &Device, name: &InterfaceName| {
            let interface = device.config.interfaces.get(name).filter(|own| device.config.is_up(own))?;
            Some(interface.gateways.addresses().map(|shared| (shared.address, shared.mac)).collect_vec())
        };
        let mut idle = self.elected.groups.iter().filter(|(_, (duties, _))| *duties != GatewayDuties::of(true));
        idle.any(|((name, _), _)| addresses(self, name) != addresses(other, name))
    }

    /// Opens every port that was elected to block, and makes the router active for every group that was elected.
    pub(crate) fn take_every_role(&mut self) {
        let elected = Arc::make_mut(&mut self.elected);
        elected.ports.clear();
        elected.gateway_macs.clear();
        elected.groups.values_mut().for_each(|(duties, _)| *duties = GatewayDuties::of(true));
    }

    pub(crate) fn open_elections(&self) -> OpenElections {
        let mut open = OpenElections { knows_trees: self.elected.knows_trees, ..OpenElections::default() };
        for interface in self.config.live_interfaces() {
            let (name, logical) = (self.shared_name(&interface.name), self.config.logical_port(interface));
            open.live.insert((name.clone(), None));
            open.ports.extend((!self.elected.host_ports.contains(&logical.name)).then(|| name.clone()));
            for (&(protocol, number), group) in &interface.gateways.groups {
                let Some((address, _)) = group.primary else { continue };
                open.live.insert((name.clone(), Some((protocol, number))));
                if !self.elected.groups.get(&(interface.name.clone(), address)).is_some_and(|group| group.1) {
                    open.groups.insert((name.clone(), protocol, number));
                }
            }
        }
        open
    }

    /// Whether the model or the elected roles show all that a line does, on both sides. A port or a group that only one side
    /// has is a difference by itself, to which the lines of its election and its checks add nothing.
    pub(crate) fn roles_account_for(&self, keyed: &KeyedLine) -> bool {
        let (traits, Some(sides)) = (&keyed.line.traits, &self.comparison.elections) else { return false };
        let knows_trees = sides.iter().all(|side| side.knows_trees);
        let Some(name) = keyed.owner.map(|owner| self.shared_name(&owner.name).clone()) else {
            return traits.is_modelled || traits.election.is_some() && knows_trees;
        };
        let is_lone = |group| sides.iter().filter(|side| side.live.contains(&(name.clone(), group))).count() == 1;
        let Some(election) = traits.election else {
            return traits.is_modelled || traits.concerns_own_port && is_lone(None);
        };
        match election {
            Election::SpanningTree => {
                knows_trees || is_lone(None) || sides.iter().all(|side| !side.ports.contains(&name))
            }
            Election::Gateway(protocol, number) => {
                let is_known = |side: &OpenElections| {
                    side.live.contains(&(name.clone(), Some((protocol, number))))
                        && !side.groups.contains(&(name.clone(), protocol, number))
                };
                is_lone(None) || is_lone(Some((protocol, number))) || sides.iter().all(is_known)
            }
        }
    }
}
