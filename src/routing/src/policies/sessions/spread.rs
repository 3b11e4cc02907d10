//! Where routes from outside the snapshot can get to, whatever the filters on their way.

use std::collections::BTreeSet;

use samefate_device::routing::RouteKind;

use super::BgpSession;
use crate::ControlPlane;

impl BgpSession<'_> {
    /// Whether BGP's rules let the router send here what it has learnt on another of its sessions.
    pub(super) fn passes_on(&self, learnt_on: &BgpSession) -> bool {
        let is_barred = self.is_internal()
            && learnt_on.is_internal()
            && !self.neighbour.is_client
            && !learnt_on.neighbour.is_client;
        !is_barred && !std::ptr::eq(self.neighbour, learnt_on.neighbour)
    }
}

/// For each session, the kinds of route from outside that its router may send there.
pub fn outside_kinds(plane: &ControlPlane, sessions: &[BgpSession]) -> Vec<BTreeSet<RouteKind>> {
    let device = |session: &BgpSession| plane.routers()[session.router].0;
    let mut by_device = vec![vec![]; plane.routers().len()];
    sessions.iter().enumerate().for_each(|(index, session)| by_device[device(session)].push(index));
    let mut kinds = vec![BTreeSet::new(); sessions.len()];
    let mut hears: Vec<bool> = sessions.iter().map(|session| session.is_outside && session.is_up).collect();
    let mut pending: Vec<usize> = (0..sessions.len()).filter(|&index| hears[index]).collect();
    while let Some(learnt_on) = pending.pop().map(|index| &sessions[index]) {
        for &index in &by_device[device(learnt_on)] {
            let session = &sessions[index];
            let is_sent = if session.router == learnt_on.router {
                session.passes_on(learnt_on)
            } else {
                !session.bgp.leaks.is_empty()
            };
            if !is_sent {
                continue;
            }
            kinds[index].insert(if session.router == learnt_on.router { learnt_on.kind() } else { RouteKind::Ebgp });
            if let Some(far) = session.far_end.filter(|&far| session.is_up && !hears[far]) {
                hears[far] = true;
                pending.push(far);
            }
        }
    }
    kinds
}
