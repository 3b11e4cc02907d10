//! Where a router that is compared on its own can't have learnt a route.

use samefate_network::control::speaker::{Bgp, GapKind};

use super::node::routed_interfaces;
use super::reader::{self, subnets};
use crate::interface_name::InterfaceName;
use crate::router::Device;
use crate::routes::Family;

impl Device {
    /// The passive OSPF interfaces that no other protocol can lead a route to.
    pub(crate) fn passive_lans(&self) -> Vec<InterfaceName> {
        if self.config.learning_line(Family::V4).is_none() {
            return vec![];
        }
        let (speaker, _) = reader::read(self);
        let is_unread = speaker.gaps.iter().any(|gap| gap.kind == GapKind::Unread);
        if is_unread || speaker.bgp.as_ref().is_some_and(Bgp::may_have_distant_next_hops) {
            return vec![];
        }
        let interfaces = routed_interfaces(&self.config);
        let runs_rip = |index| speaker.rip.iter().flat_map(|rip| &rip.interfaces).any(|it| it.interface == index);
        let faces_bgp = |index: usize| {
            let mut neighbours = speaker.bgp.iter().flat_map(|bgp| &bgp.neighbours);
            neighbours.any(|neighbour| subnets(interfaces[index]).any(|subnet| subnet.contains(&neighbour.address)))
        };
        let passive = speaker.ospf.iter().flat_map(|ospf| &ospf.interfaces).filter(|settings| settings.is_passive);
        let lans = passive.map(|settings| settings.interface).filter(|&index| !runs_rip(index) && !faces_bgp(index));
        lans.map(|index| interfaces[index].name.clone()).collect()
    }
}
