//! Virtual links, which join two routers in the backbone over the cheapest paths of a transit area.

use std::net::Ipv4Addr;

use itertools::iproduct;
use samefate_device::routing::{Checkpoint, FilterOutcome, Protocol, VirtualLink};

use super::graph::{BACKBONE, Graph};
use super::neighbours::IP_PROTOCOL;
use crate::links::{Routers, protocol_packet};

/// One direction of a virtual link whose ends agree. Each array has the near end's member, then the far end's.
pub struct Virtual {
    pub in_backbone: [usize; 2],
    pub in_transit: [usize; 2],
}

impl Graph {
    pub(super) fn find_virtual_links(&mut self, routers: &Routers) {
        let stated = |instance: usize| {
            let ospf = self.instances[instance].settings(routers);
            ospf.virtual_links
                .iter()
                .filter(|link| ospf.takes_externals(link.area))
                .map(move |link| (instance, ospf, link))
        };
        let ends: Vec<_> = (0..self.instances.len()).flat_map(stated).collect();
        for (&(near, own, link), &(far, other, back)) in iproduct!(&ends, &ends) {
            let terms = |link: &VirtualLink| (link.area, link.hello_seconds, link.dead_seconds, link.key);
            if near == far
                || (link.router_id, back.router_id) != (other.router_id, own.router_id)
                || terms(link) != terms(back)
            {
                continue;
            }
            let members = |area| Some([self.member_in(near, area)?, self.member_in(far, area)?]);
            let Some((in_backbone, in_transit)) = members(BACKBONE).zip(members(link.area)) else { continue };
            if self.may_filter(routers, in_transit) {
                let devices = [near, far].map(|instance| self.instances[instance].device);
                self.doubts.push((devices[0], routers.doubtful_neighbours(Protocol::Ospf, devices, link.source)));
            }
            self.virtual_links.push(Virtual { in_backbone, in_transit });
        }
    }

    /// Whether any router of the transit area may stop a packet from one of these members to the other.
    fn may_filter(&self, routers: &Routers, ends: [usize; 2]) -> bool {
        let area = self.members[ends[0]].area;
        let interfaces = |member: usize| {
            let instance = self.instance_of(member);
            let in_area =
                instance.settings(routers).interfaces.iter().filter(move |own| own.area == area && !own.is_passive);
            in_area.map(move |own| (instance.device, own.interface))
        };
        let addresses = |member| interfaces(member).filter_map(|id| Some(routers.sending_address(id)?.addr()));
        let packet = |(from, to): (Ipv4Addr, Ipv4Addr)| {
            protocol_packet(IP_PROTOCOL, from, to, [0; 2]).with(samefate_hsa::Field::TTL, u8::MAX.into())
        };
        let packets: Vec<_> = iproduct!(addresses(ends[0]), addresses(ends[1])).map(packet).collect();
        let members = (0..self.members.len()).filter(|&member| self.members[member].area == area);
        members.into_iter().any(|member| {
            let checkpoint = |((device, from), (_, to))| match member {
                _ if member == ends[0] => (device, Checkpoint::Send(to)),
                _ if member == ends[1] => (device, Checkpoint::Receive(from)),
                _ => (device, Checkpoint::Forward { from, to }),
            };
            let checkpoints = iproduct!(interfaces(member), interfaces(member)).map(checkpoint);
            iproduct!(checkpoints, &packets)
                .any(|((device, at), packet)| routers.settings[device].outcome(at, packet) != FilterOutcome::Passes)
        })
    }
}
