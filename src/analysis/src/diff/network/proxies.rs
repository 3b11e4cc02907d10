//! Proxy ARP changes no fate at its own router, but a neighbour's route that names only an interface rests on it.

use samefate_network::routing::{Hop, Via};
use samefate_network::topology::DeviceId;

use super::Networks;
use crate::diff::findings::Open;

impl Networks<'_> {
    pub(super) fn changed_proxies(&self) -> Vec<Open> {
        let mut doubts = Vec::new();
        for (job, twins) in self.twins.iter().enumerate().filter(|(job, _)| !self.is_unchanged[*job]) {
            let [Some(before), Some(after)] = *twins else { continue };
            let old = &self.topology(0).nodes[before].interfaces;
            for (index, new) in self.topology(1).nodes[after].interfaces.iter().enumerate() {
                let has_changed = old.iter().any(|it| it.name == new.name && it.is_proxy != new.is_proxy);
                if has_changed && self.is_relied_on(after, index) {
                    let why = "proxy ARP changed here, and a neighbour has a route that rests on it; add --end-to-end";
                    doubts.push(Open::at(Some(self.jobs[job].name(1)), why.into(), new.source, self.sources));
                }
            }
        }
        doubts
    }

    fn is_relied_on(&self, device: DeviceId, interface: usize) -> bool {
        self.topology(1).peers(device, interface).iter().any(|peer| {
            let mut statics = self.networks[1].plane.speaker(peer.device).statics.iter();
            statics.any(|route| route.via == Via::Direct(Hop::Attached(peer.interface)))
        })
    }
}
