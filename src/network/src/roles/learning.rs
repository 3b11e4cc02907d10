//! Where switches learn the MAC of a shared address to be. The active router sends its hellos from that MAC.

use itertools::Itertools;
use samefate_device::roles::LearntMac;

use super::gateway::Gateway;
use super::groups::{Contest, Member};
use super::tree::Tree;
use crate::topology::{DeviceId, Down, End, LinkId, Topology};

/// A switch, its entry, and the links that the hellos took to get there.
pub(super) type Lesson = (DeviceId, LearntMac, Vec<LinkId>);

/// A switch that hears one MAC from two routers keeps no steady entry for it. `trees` has one for each domain.
pub(super) fn lessons(
    topology: &Topology,
    down: &Down,
    trees: &[Tree],
    contest: &Contest,
    gateway: &Gateway,
) -> Vec<Lesson> {
    let members = contest.members.iter().zip(&gateway.duties);
    let active = members.filter(|(_, duties)| gateway.is_computed && duties.is_some_and(|duties| duties.forwards));
    let all = active.flat_map(|(member, _)| taught_by(topology, down, trees, member)).collect_vec();
    let counts = all.iter().map(|(device, learnt, _)| (*device, learnt.mac)).counts();
    all.into_iter().filter(|(device, learnt, _)| counts[&(*device, learnt.mac)] == 1).collect()
}

fn taught_by(topology: &Topology, down: &Down, trees: &[Tree], member: &Member) -> Vec<Lesson> {
    let ((router, index), Some(mac)) = (member.id, member.group.mac) else { return vec![] };
    let entry = topology.interface(router, index).sockets.iter().find_map(|&(port, tag)| {
        let own = End { device: router, port };
        let far = topology.far_end(own).filter(|&far| topology.is_up(far, down));
        [own].into_iter().chain(far).find_map(|end| Some((end, topology.vlan_of(end.device, (end.port, tag))?)))
    });
    let Some((first, vlan)) = entry else { return vec![] };
    let learnt = |end: End| LearntMac { vlan, mac, port: end.port };
    let mut lessons =
        vec![(first.device, learnt(first), Vec::from_iter(topology.link_at(first).filter(|_| first.device != router)))];
    let mut domains = topology.elections.domains.iter().zip(trees);
    if let Some((domain, tree)) = domains.find(|(domain, tree)| domain.has(first.device, vlan) && tree.is_computed) {
        let open = domain
            .trunks
            .iter()
            .filter(|trunk| !trunk.ends.iter().flat_map(|end| &end.ports).any(|&port| tree.blocks(port)));
        let hops = open.filter_map(|trunk| {
            let (link, _) = trunk.cables.iter().find(|&&(link, _)| topology.is_link_up(link, down))?;
            let [near, far] = [*trunk.ends[0].ports.first()?, *trunk.ends[1].ports.first()?];
            Some([(near.device, (far, *link)), (far.device, (near, *link))])
        });
        let (mut hops, mut next) = (hops.flatten().into_group_map(), 0);
        let mut reached = (0..topology.nodes.len()).map(|device| device == first.device).collect_vec();
        while let Some((device, _, links)) = lessons.get(next).cloned() {
            for (far, link) in hops.remove(&device).unwrap_or_default() {
                if !std::mem::replace(&mut reached[far.device], true) {
                    lessons.push((far.device, learnt(far), [&links[..], &[link]].concat()));
                }
            }
            next += 1;
        }
    }
    lessons.retain(|(device, ..)| *device != router);
    lessons
}
