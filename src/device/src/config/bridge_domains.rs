//! The bridges of a router: ports and tags that share one LAN, and the interface that routes for it.

use samefate_hsa::Place;

use super::Config;
use crate::interface::Interface;
use crate::interface_name::InterfaceName;

#[derive(Clone, Debug)]
pub struct BridgeDomain {
    pub number: u16,
    pub members: Vec<BridgeMember>,
    pub routed: Option<InterfaceName>,
}

/// Frames lose their tag as they enter the bridge, and get it back as they leave.
#[derive(Clone, Debug)]
pub struct BridgeMember {
    /// The port, the bundle or the subinterface that has the line.
    pub interface: InterfaceName,
    pub tag: Option<u16>,
    pub place: Place,
}

impl Config {
    /// The bridge that an interface routes for.
    pub fn bridge_domain_of(&self, routed: &Interface) -> Option<&BridgeDomain> {
        self.bridge_domains.iter().find(|domain| domain.routed.as_ref() == Some(&routed.name))
    }

    /// The members that are up, each with its port or bundle.
    pub(crate) fn live_members<'a>(&'a self, domain: &'a BridgeDomain) -> Vec<(&'a Interface, &'a BridgeMember)> {
        let is_up = |member: &&BridgeMember| self.interfaces.get(&member.interface).is_some_and(|own| self.is_up(own));
        let with_port = |member: &'a BridgeMember| Some((self.interfaces.get(member.interface.carrier())?, member));
        domain.members.iter().filter(is_up).filter_map(with_port).collect()
    }
}
