//! Elects the active routers of a shared address.
//!
//! With every link up, the best router wins unless another came up first and none preempts it. After a failure, the
//! routers that were active stay so until a better one preempts them.

use std::cmp::Reverse;
use std::net::Ipv4Addr;

use itertools::Itertools;
use samefate_device::interface::GatewayProtocol;
use samefate_device::link::Tracked;
use samefate_device::roles::GatewayDuties;
use samefate_routing::wiring::InterfaceId;

use super::groups::{Contest, Member};
use super::ties::{Asker, Claim, Fact, Ties};
use crate::topology::{Down, End, LinkId, Topology, Wiring};

/// A shared address of one LAN, and its routers.
#[derive(Clone, Debug)]
pub struct Gateway {
    pub address: Ipv4Addr,
    /// Each is a device, and an index into its node's interfaces.
    pub members: Vec<InterfaceId>,
    /// There are several where routers don't hear each other, and none if all are down.
    pub active: Vec<InterfaceId>,
    /// Otherwise each router is active unless captured output says that it stands by.
    pub is_computed: bool,
    /// The duties of each member, where they are not simply as captured.
    pub(super) duties: Vec<Option<GatewayDuties>>,
    pub(super) asked: Vec<Fact>,
    /// While these links stay up, further failures change no role.
    pub(super) links: Vec<LinkId>,
}

impl Gateway {
    /// Whether something that no config tells, such as which router came up first, may decide which is active.
    pub fn has_tie(&self) -> bool {
        !self.asked.is_empty()
    }
}

/// The members in one state of the links.
struct Field<'a> {
    members: &'a [Member],
    /// It is `None` for a member that is down, or has left the group.
    priorities: Vec<Option<u8>>,
    /// For each member, those whose hellos it gets and heeds.
    hears: Vec<Vec<bool>>,
}

impl Contest {
    pub fn is_computed(&self, ties: &Ties) -> bool {
        !self.is_unread && !ties.kept_addresses.contains(&self.address)
    }

    pub fn gateway(&self, topology: &Topology, down: &Down, ties: &Ties) -> Gateway {
        let (mut asker, mut links) = (ties.asker(), Vec::new());
        let field = self.field(topology, down, &mut asker, &mut links);
        let is_computed = self.is_computed(ties);
        let duties = if is_computed {
            let active = match down.is_empty() {
                true => field.first_election(self.address, &mut asker),
                false => {
                    let at_rest = self.field(topology, &Down::default(), &mut asker, &mut vec![]);
                    field.elect(at_rest.first_election(self.address, &mut asker))
                }
            };
            let shares_load = self.members.iter().all(|member| member.group.id.protocol == GatewayProtocol::Glbp);
            let forwarders = if shares_load { field.forwarders(self.address, &mut asker) } else { active.clone() };
            active
                .into_iter()
                .zip(forwarders)
                .map(|(answers, forwards)| Some(GatewayDuties { answers, forwards }))
                .collect()
        } else {
            asker.asked.clear();
            let takes_over =
                |index| (!down.is_empty() && field.has_lost_active(index)).then(|| GatewayDuties::of(true));
            (0..self.members.len()).map(takes_over).collect_vec()
        };
        let is_active = |(member, duties): &(&Member, &Option<GatewayDuties>)| {
            duties.map_or(member.group.captured != Some(false), |duties| duties.answers)
        };
        let active = self.members.iter().zip(&duties).filter(is_active).map(|(member, _)| member.id).collect();
        let members = self.members.iter().map(|member| member.id).collect();
        Gateway { address: self.address, members, active, is_computed, duties, asked: asker.asked, links }
    }

    fn field(&self, topology: &Topology, down: &Down, asker: &mut Asker, links: &mut Vec<LinkId>) -> Field<'_> {
        let priorities = self.members.iter().map(|member| member.priority(topology, down, asker, links)).collect_vec();
        let mut hears = Vec::new();
        for own in &self.members {
            let senders = self.members.iter().zip(&own.heeds);
            hears.push(
                senders.map(|(sender, &heeds)| heeds && sender.gets_to(own, topology, down, asker, links)).collect(),
            );
        }
        Field { members: &self.members, priorities, hears }
    }
}

impl Member {
    fn priority(&self, topology: &Topology, down: &Down, asker: &mut Asker, links: &mut Vec<LinkId>) -> Option<u8> {
        links.extend(topology.keeping_up(self.id, down)?);
        let (device, mut priority) = (self.id.0, self.group.candidacy.priority);
        for track in &self.group.candidacy.tracks {
            let is_down = match &track.object {
                Tracked::AlwaysUp => false,
                Tracked::Unknown { name, digest } => {
                    asker.holds(Claim::IsDown(self.name.clone(), name.clone(), *digest))
                }
                Tracked::Ports(names) => {
                    let ports = topology.nodes[device].ports.iter().filter(|(_, info)| names.contains(&info.name));
                    let live = ports.map(|&(port, _)| End { device, port }).find(|&end| topology.is_up(end, down));
                    links.extend(live.and_then(|end| topology.link_at(end)));
                    live.is_none()
                }
            };
            priority = if is_down { priority.saturating_sub(track.decrement?) } else { priority };
        }
        Some(priority)
    }

    /// Whether its hellos get to the other's interface.
    fn gets_to(
        &self,
        other: &Member,
        topology: &Topology,
        down: &Down,
        asker: &mut Asker,
        links: &mut Vec<LinkId>,
    ) -> bool {
        let Some(peer) = topology.peers(self.id.0, self.id.1).iter().find(|peer| peer.id() == other.id) else {
            return false;
        };
        let domains = topology.elections.domains_of(topology, self.id);
        let minds_tree = !self.stopped_at.is_empty() || domains.clone().any(|domain| domain.may_split());
        if peer.path.is_none() || !minds_tree {
            return topology.path_to(self.id, peer, down).inspect(|path| links.extend(path)).is_some();
        }
        let trees = domains.clone().map(|domain| domain.tree(topology, down, asker.ties)).collect_vec();
        links.extend(domains.flat_map(|domain| domain.links()));
        trees.iter().flat_map(|tree| &tree.asked).for_each(|fact| asker.note(fact.clone()));
        let passes = |end: End, is_leaving| {
            !self.stopped_at.contains(&(end, is_leaving)) && !trees.iter().any(|tree| tree.blocks(end))
        };
        topology.path_through(self.id, other.id, down, &passes).inspect(|path| links.extend(path)).is_some()
    }
}

impl Field<'_> {
    fn rank(&self, index: usize) -> impl Ord + use<> {
        (self.priorities[index], self.members[index].own_address)
    }

    fn present(&self) -> impl Iterator<Item = usize> + Clone {
        self.priorities.iter().positions(Option::is_some)
    }

    fn first_election(&self, address: Ipv4Addr, asker: &mut Asker) -> Vec<bool> {
        let with_first =
            |first: Option<usize>| self.elect((0..self.members.len()).map(|index| Some(index) == first).collect());
        let together = with_first(None);
        let mut others =
            self.present().map(|first| (first, with_first(Some(first)))).filter(|(_, active)| *active != together);
        let happened =
            others.find(|&(first, _)| asker.holds(Claim::CameFirst(address, self.members[first].name.clone())));
        happened.map_or_else(|| together.clone(), |(_, active)| active)
    }

    /// Of two active routers the worse one yields. A higher address alone preempts no router.
    fn elect(&self, mut active: Vec<bool>) -> Vec<bool> {
        active.iter_mut().zip(&self.priorities).for_each(|(is_active, priority)| *is_active &= priority.is_some());
        let best_first = self.present().sorted_by_key(|&index| Reverse(self.rank(index))).collect_vec();
        // A router may yield to one that then yields itself, so each gets as many turns as there are routers.
        for &own in best_first.iter().cycle().take(best_first.len() * best_first.len()) {
            let mut heard = self.present().filter(|&other| active[other] && self.hears[own][other]);
            let preempts = self.members[own].group.candidacy.preempts;
            active[own] = match active[own] {
                true => heard.all(|other| self.rank(own) > self.rank(other)),
                false => heard.all(|other| preempts && self.priorities[own] > self.priorities[other]),
            };
        }
        active
    }

    /// Any router may be the one that some hosts were given. Where that can't be heard, another stands in for it.
    fn forwarders(&self, address: Ipv4Addr, asker: &mut Asker) -> Vec<bool> {
        let is_given = |index: &usize| asker.holds(Claim::Forwards(address, self.members[*index].name.clone()));
        let given = (1..self.members.len()).find(is_given).filter(|&index| self.priorities[index].is_some());
        let mut forwards = vec![false; self.members.len()];
        for own in given.into_iter().chain(self.present()) {
            forwards[own] |= !self.present().any(|other| forwards[other] && self.hears[own][other]);
        }
        forwards
    }

    /// Whether a member stood by for other members, of which it now hears none.
    fn has_lost_active(&self, own: usize) -> bool {
        let mut active = self.members.iter().positions(|member| member.group.captured != Some(false)).peekable();
        self.members[own].group.captured == Some(false)
            && active.peek().is_some()
            && !active.any(|other| self.priorities[other].is_some() && self.hears[own][other])
    }
}
