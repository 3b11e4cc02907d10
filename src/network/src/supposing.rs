//! Networks whose providers are taken to announce one thing after another, where nobody has said what they do.

use std::collections::BTreeMap;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use samefate_device::routing::{Gap, GapKind, OutsidePeer, Route, RoutingSettings, Static, StaticTrack};
use samefate_hsa::Budget;
use samefate_routing::suppositions::{Class, Suppositions};

use crate::link_state::LinkState;
use crate::network::Network;
use crate::topology::{DeviceId, Links};

pub(crate) struct Supposing {
    pub plan: Arc<Suppositions>,
    /// The network's place among those that the plan was made for.
    pub side: usize,
}

/// Gives all the networks the same suppositions, if a few can stand for all that their providers may announce. Those
/// providers, and the tracked objects that are tried with them, are then no gaps, so a caller must try each supposition before it calls anything proved.
pub fn suppose<const N: usize>(networks: [Network; N], budget: &Budget) -> [Network; N] {
    let Some(plan) = Suppositions::plan(&networks.each_ref().map(|network| &network.plane), budget).map(Arc::new)
    else {
        return networks;
    };
    let mut sides = 0..;
    networks.map(|network| {
        let side = sides.next().unwrap_or_default();
        let tables = network.plane.routers().to_vec();
        network.with_settings(Supposing { plan: plan.clone(), side }, |devices| {
            for (device, id) in plan.objects(side) {
                for RoutingSettings { statics, gaps, .. } in devices[device].values_mut() {
                    let is_tried =
                        |route: &&Static| matches!(route.track, Some(StaticTrack::Object { id: its, .. }) if its == id);
                    let is_of_track = |gap: &Gap| {
                        gap.kind == GapKind::Unread
                            && statics.iter().filter(is_tried).any(|route| route.source == gap.source)
                    };
                    gaps.retain(|gap| !is_of_track(gap));
                }
            }
            for (router, address, prefixes) in plan.sessions(side) {
                let (device, table) = &tables[router];
                let peer = OutsidePeer { address, announces: vec![], supposed: Some(prefixes) };
                devices[*device].entry(table.clone()).or_default().outside_peers.push(peer);
            }
        })
    })
}

impl Network {
    /// Each thing that its providers are taken to announce, in words. The first is the usual one.
    pub fn suppositions(&self) -> Vec<&str> {
        self.supposing.iter().flat_map(|own| &own.plan.all).map(|supposition| supposition.given.as_str()).collect()
    }

    /// Whether a neighbour outside the snapshot may announce routes on an interface.
    pub(crate) fn has_provider_on(&self, device: DeviceId, index: usize) -> bool {
        let (router, interface) = (self.plane.router_at((device, index)), self.topology().interface(device, index));
        let mut neighbours = self.plane.settings(router).bgp.iter().flat_map(|bgp| &bgp.neighbours);
        neighbours.any(|neighbour| interface.is_on_subnet(neighbour.address.into()))
    }
}

impl LinkState<'_> {
    /// Takes the providers to announce what the supposition with this index says.
    pub fn suppose(&mut self, supposition: usize) {
        if let Some(Supposing { plan, side }) = &self.network.supposing {
            self.supposition = supposition;
            self.routes.suppose_down(plan.objects_down(supposition, *side));
            self.routes.suppose(plan.announcements(supposition, *side));
        }
    }

    /// Where one prefix is solved for a whole class, this gives a router's sorted routes those to the rest of the class.
    pub(crate) fn spread_class(&self, router: DeviceId, routes: &mut Vec<Route<usize>>, used: &mut Links) {
        let Some(Supposing { plan, .. }) = &self.network.supposing else { return };
        let class = plan.all.get(self.supposition).and_then(|supposition| plan.classes.get(supposition.class?));
        let Some(class @ Class { prefixes, .. }) = class.filter(|class| !class.ranges.is_empty()) else { return };
        let Some(&solved) = prefixes.first() else { return };
        let (found, _) = self.routes.routes_to(router, &(solved.addr().to_bits()..=solved.broadcast().to_bits()), used);
        let Some((_, like)) = found.into_iter().find(|(prefix, _)| *prefix == solved) else { return };
        let spared = self.network.plane.spared(router);
        let is_spared = |prefix: &Ipv4Net| spared.iter().any(|own| own.contains(prefix));
        let own =
            routes.iter().filter_map(|route| if let IpNet::V4(prefix) = route.prefix { Some(prefix) } else { None });
        let own: BTreeMap<_, _> = own.map(|prefix| (prefix, !is_spared(&prefix) && prefix != solved)).collect();
        let gained = class.spread(&own).into_iter().filter(|prefix| !is_spared(prefix)).collect_vec();
        let route =
            |prefix: Ipv4Net| Route { prefix: prefix.into(), hops: like.hops.as_slice().into(), source: like.source };
        routes.extend(gained.into_iter().map(route));
        routes.sort_by_key(|route| route.prefix);
    }
}
