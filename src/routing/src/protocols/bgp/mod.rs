//! BGP: the sessions between routers, and the paths that they exchange over them.

mod condition;
mod connection;
mod decision;
mod exchange;
mod leak;
mod origin;
mod outside;
mod peering;
mod update;

use ipnet::Ipv4Net;
use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::routing::{FilterOutcome, Gap, GapKind, Protocol, Static, Via};

use self::outside::OutsideSession;
pub use self::peering::Peerings;
use self::peering::{is_distant, processes};
use crate::gaps::leaks::imported_tables;
use crate::links::{Checkpoints, DeviceId, Down, Routers};
use crate::protocols::classful::classful_summary;
use crate::solver::{
    Basis, BestRoutes, Converged, Lookups, Neighbour, Origins, RoutingProtocol, Session, Solver, View, Work,
};

impl RoutingProtocol for Peerings {
    fn id(&self) -> Option<Protocol> {
        Some(Protocol::Bgp)
    }

    fn list_origins(&self, routers: &Routers, origins: &mut Origins) {
        outside::list_origins(routers, origins);
        for (device, bgp) in processes(routers) {
            for &(prefix, _) in &bgp.networks {
                let entry = origins.carried_by(Protocol::Bgp, prefix);
                entry.exporters.push(device);
                entry.is_summary |= bgp.auto_summary && origin::is_classful(prefix);
            }
            for aggregate in &bgp.aggregates {
                origins.carried_by(Protocol::Bgp, aggregate.prefix).is_summary = true;
            }
            if bgp.neighbours.iter().any(|neighbour| neighbour.originates_default) {
                origins.carried_by(Protocol::Bgp, Ipv4Net::default());
            }
        }
    }

    fn automatic_summary(&self, prefix: Ipv4Net) -> Option<Ipv4Net> {
        if self.has_auto_summary { classful_summary(prefix) } else { None }
    }

    fn list_watched(&self, routers: &Routers, origins: &mut Origins) {
        condition::list_watched(routers, origins);
    }

    fn offer_exchanged(&self, work: &mut Work, held: &BestRoutes, _: &[bool], routes: &mut BestRoutes) {
        exchange::offer_routes(self, work, held, routes);
    }

    fn lookups(&self, routers: &Routers) -> Option<Lookups> {
        let mut all = self.all.iter().flatten().map(|side| side.address).collect_vec();
        for (device, bgp) in processes(routers) {
            all.extend(bgp.stated_next_hops());
            all.extend(routers.settings[device].outside_peers.iter().map(|peer| peer.address));
            // A route that a router originates keeps the next hop that it has there.
            all.extend(routers.settings[device].statics.iter().filter_map(|route| route.via.next_hop()));
            all.extend(routers.peers_of(device).flat_map(|peer| routers.addresses(peer.id())).map(|own| own.addr()));
        }
        Some(Lookups { addresses: all.into_iter().sorted().dedup().collect(), may_use_default: self.may_use_default })
    }

    fn sessions(&self, view: View) -> Vec<Session> {
        let session = |&[a, b]: &[peering::Side; 2]| {
            let mut basis = Basis::default();
            let mut open = |sides| {
                connection::open(view, sides, self.may_be_filtered, &mut basis).unwrap_or(FilterOutcome::Dropped)
            };
            let mut outcome = open([a, b]);
            if outcome != FilterOutcome::Passes {
                outcome = outcome.min(open([b, a]));
            }
            let source = a.settings(view.routers()).map(|(_, neighbour)| neighbour.source).unwrap_or_default();
            Session { is_up: outcome != FilterOutcome::Dropped, source, doubt: outcome.doubt(), basis }
        };
        self.all.iter().map(session).chain(self.outside.iter().map(|session| session.state(view))).collect()
    }

    fn session_ends(&self, routers: &Routers) -> Vec<(DeviceId, Neighbour)> {
        let inner = self.all.iter().map(|[a, b]| (a.device, Neighbour::Router(b.device)));
        let far = |session: &OutsideSession| Some(Neighbour::Outside(session.settings(routers)?.1.address));
        inner.chain(self.outside.iter().filter_map(|session| Some((session.router, far(session)?)))).collect()
    }

    fn doubts(&self, solver: &Solver) -> Vec<(DeviceId, Gap)> {
        let carried = solver.catalogue.entries.iter().filter(|entry| entry.carriers.contains(&Protocol::Bgp)).count();
        let of_leaks = leak::doubts(&solver.routers, carried);
        [
            self.reachable_limits(solver, carried),
            self.doubtful_sessions(solver),
            self.doubtful_providers(solver),
            of_leaks,
        ]
        .concat()
    }

    /// A network is announced only while the table has it, and a distant session needs a route.
    fn follows_table(&self, solver: &Solver, device: DeviceId, kind: GapKind) -> bool {
        let (settings, catalogue) = (&solver.routers.settings[device], &solver.catalogue);
        let Some(bgp) = &settings.bgp else { return false };
        // The snapshot's own subnets, which carry its sessions, are not announced from outside.
        let is_outside = kind == GapKind::Outside;
        let table = |router| solver.routers.wiring.table(router);
        let is_certain = |prefix: Ipv4Net| {
            let Some(id) = catalogue.id(prefix) else { return false };
            let is_firm = |route: &Static| route.distance == 1 && matches!(route.via, Via::Direct(_));
            catalogue.entries[id]
                .connected
                .iter()
                .any(|&(owner, _)| owner == device || is_outside && table(owner) == table(device))
                || settings.statics.iter().any(|route| route.prefix == prefix && is_firm(route))
        };
        bgp.networks.iter().any(|&(prefix, _)| !is_certain(prefix))
            || bgp.neighbours.iter().any(|neighbour| neighbour.default_map.is_some())
            || !is_outside && bgp.neighbours.iter().any(|neighbour| neighbour.may_be_distant)
    }

    fn is_filtered_alike(&self, versions: [&Routers; 2], device: DeviceId) -> bool {
        let [ours, theirs] = versions.map(|routers| &routers.settings[device]);
        if ours.filters.is_none() && theirs.filters.is_none() {
            return true;
        }
        if self.outside.iter().any(|session| session.router == device) {
            return false;
        }
        let checkpoints = Checkpoints::new(versions[0], device);
        self.all.iter().all(|&sides| {
            connection::packets_between(sides).all(|packet| {
                let mut stops = checkpoints.of_session(sides.map(|side| side.device), is_distant(sides, versions[0]));
                stops.all(|at| ours.outcome(at, &packet).is_like(theirs.outcome(at, &packet)))
            })
        })
    }
}

impl Peerings {
    /// The sessions with neighbours outside that may be down.
    fn doubtful_providers(&self, solver: &Solver) -> Vec<(DeviceId, Gap)> {
        if self.outside.is_empty() {
            return vec![];
        }
        let state = Converged::new(solver, Down::default(), false);
        let sessions = self.outside.iter().zip(state.sessions(Protocol::Bgp).iter().skip(self.all.len()));
        let gap = |(own, session): (&OutsideSession, &Session)| {
            let (name, address) = (solver.routers.name(own.router), own.settings(&solver.routers)?.1.address);
            let why =
                format!("{name}'s session with {address} may not come up, as the fate of its packets is not known");
            Some((own.router, Gap::new(GapKind::Outside, Protocol::Bgp, why, session.doubt?)))
        };
        sessions.filter_map(gap).collect()
    }

    /// The sessions whose packets meet a filter, a tunnel or a leak that may stop them.
    fn doubtful_sessions(&self, solver: &Solver) -> Vec<(DeviceId, Gap)> {
        let (routers, mut doubts) = (&solver.routers, Vec::new());
        if self.all.is_empty() {
            return doubts;
        }
        let is_unsure = |&device: &DeviceId| routers.settings[device].filters.iter().any(|own| own.may_be_unknown());
        let unsure: Vec<DeviceId> = routers.devices().into_par_iter().filter(is_unsure).collect();
        let tables =
            |side: peering::Side| routers.wiring.siblings(side.device).filter(move |&table| table != side.device);
        let may_cross_tables = self
            .all
            .iter()
            .any(|&sides| is_distant(sides, routers) && sides.into_iter().flat_map(tables).next().is_some());
        if unsure.is_empty() && !solver.tunnels.has_doubts() && !may_cross_tables {
            return doubts;
        }
        let unsure = unsure.iter().map(|&at| (&routers.settings[at], Checkpoints::new(routers, at))).collect_vec();
        let state = Converged::new(solver, Down::default(), false);
        for (&sides, session) in self.all.iter().zip(state.sessions(Protocol::Bgp)) {
            let devices = sides.map(|side| side.device);
            // After a failure, a session that crosses other routers may take any path.
            let elsewhere = || {
                is_distant(sides, routers).then_some(())?;
                let is_leaked = |&side: &peering::Side| {
                    tables(side).any(|table| imported_tables(routers, table).contains(&side.device))
                };
                if let Some(side) = sides.into_iter().find(is_leaked) {
                    return Some(side.settings(routers)?.1.source);
                }
                connection::packets_between(sides).cartesian_product(&unsure).find_map(|(packet, (settings, stops))| {
                    stops.of_session(devices, true).find_map(|at| settings.outcome(at, &packet).doubt())
                })
            };
            let Some(source) = session.doubt.or_else(elsewhere) else { continue };
            let kind = if session.doubt.is_some() { GapKind::Neighbour } else { GapKind::OnFailure };
            let gap = Gap { kind, ..routers.doubtful_neighbours(Protocol::Bgp, devices, source) };
            doubts.extend(devices.map(|device| (device, gap.clone())));
        }
        doubts
    }

    /// The sessions whose limit on prefixes the snapshot's own prefixes could exceed.
    fn reachable_limits(&self, solver: &Solver, carried: usize) -> Vec<(DeviceId, Gap)> {
        let mut doubts = Vec::new();
        for (sides, side) in self.all.iter().flat_map(|sides| sides.map(|side| (sides, side))) {
            let Some((_, neighbour)) = side.settings(&solver.routers) else { continue };
            if let Some(limit) = neighbour.max_prefixes.filter(|&limit| (limit as usize) < carried) {
                let (name, address) = (&solver.routers.node(side.device).name, neighbour.address);
                let why = format!(
                    "{name} drops its session with {address} above {limit} prefixes, and BGP may carry {carried}"
                );
                let gap = Gap::new(GapKind::Neighbour, Protocol::Bgp, why, neighbour.source);
                doubts.extend(sides.map(|side| (side.device, gap.clone())));
            }
        }
        doubts
    }
}
