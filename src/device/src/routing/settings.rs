//! How one router gets the routes of one table. An interface is an index into its node's list.

use std::collections::BTreeMap;
use std::sync::Arc;

use ipnet::Ipv4Net;
use samefate_hsa::{Header, PortId, Source};

use super::bgp::Bgp;
use super::conventions::Conventions;
use super::eigrp::Eigrp;
use super::filters::{Checkpoint, ControlFilters, FilterOutcome};
use super::gap::Gap;
use super::ospf::Ospf;
use super::outside::OutsidePeer;
use super::policy::{PolicyChain, Redistribution};
use super::protocol::{Protocol, RouteSource};
use super::resolve::Via;
use super::rip::Rip;
use super::table::TableId;
use super::tunnel::TunnelEnd;

/// A device's settings for each of its IPv4 tables.
pub type SettingsByTable = BTreeMap<TableId, RoutingSettings>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoutingSettings {
    pub conventions: Conventions,
    pub statics: Vec<Static>,
    pub ospf: Vec<Ospf>,
    pub rip: Option<Rip>,
    /// The processes are sorted by their autonomous systems.
    pub eigrp: Vec<Eigrp>,
    pub bgp: Option<Bgp>,
    pub gaps: Vec<Gap>,
    /// No config gives these, so a translator leaves them out.
    pub outside_peers: Vec<OutsidePeer>,
    /// The addresses of interfaces that are shut down. A neighbour that has one is not outside the snapshot.
    pub idle: Vec<Ipv4Net>,
    /// The table runs a protocol, or has some other source of routes than its interfaces and static routes.
    pub learns_routes: bool,
    /// The ports that don't negotiate their speed, each with that speed in kilobits a second.
    pub fixed_speeds: Vec<(PortId, u64)>,
    pub source_checks: Vec<SourceCheck>,
    /// The prefixes whose routes a tracked object watches, each with its line.
    pub tracked: Vec<(Ipv4Net, Source)>,
    /// The tunnels that are modelled.
    pub tunnels: Vec<TunnelEnd>,
    pub filters: Option<Arc<dyn ControlFilters>>,
}

impl RoutingSettings {
    /// Whether its routes depend on those of other tables or routers.
    pub fn rests_on_others(&self) -> bool {
        self.learns_routes || self.statics.iter().any(|route| route.is_via_global)
    }

    pub fn outcome(&self, at: Checkpoint, packet: &Header) -> FilterOutcome {
        self.filters.as_ref().map_or(FilterOutcome::Passes, |filters| filters.outcome(at, packet))
    }

    pub fn source_check(&self, interface: usize) -> Option<&SourceCheck> {
        self.source_checks.iter().find(|check| check.interface == interface)
    }

    /// Every redistribution, with the protocol that it feeds.
    pub fn redistributions(&self) -> impl Iterator<Item = (Protocol, &Redistribution)> {
        let ospf = self.ospf.iter().map(|ospf| (Protocol::Ospf, &ospf.redistributions));
        let rip = self.rip.iter().map(|rip| (Protocol::Rip, &rip.redistributions));
        let bgp = self.bgp.iter().map(|bgp| (Protocol::Bgp, &bgp.redistributions));
        let eigrp = self.eigrp.iter().map(|eigrp| (Protocol::Eigrp, &eigrp.redistributions));
        ospf.chain(rip).chain(eigrp).chain(bgp).flat_map(|(into, all)| all.iter().map(move |taken| (into, taken)))
    }

    /// The policies of its redistributions, and those that interior protocols apply to external routes.
    pub fn interior_policies(&self) -> impl Iterator<Item = &PolicyChain> {
        let ospf = self.ospf.iter().map(|ospf| &ospf.install);
        let rip = self.rip.iter().flat_map(|rip| &rip.interfaces).flat_map(|own| [&own.import, &own.export]);
        let eigrp = self.eigrp.iter().flat_map(|eigrp| &eigrp.interfaces).flat_map(|own| [&own.import, &own.export]);
        self.redistributions()
            .map(|(_, taken)| &taken.policy)
            .chain(ospf)
            .chain(rip)
            .chain(eigrp)
            .chain(self.eigrp.iter().flat_map(Eigrp::leak_maps))
    }

    /// The interfaces that run a process, each with the subnets that the process announces for it.
    pub fn subnets_in(&self, process: RouteSource) -> impl Iterator<Item = (usize, &[Ipv4Net])> {
        let (ospf, rip, eigrp) = match process {
            RouteSource::Ospf(index) => (self.ospf.get(index), None, None),
            RouteSource::Rip => (None, self.rip.as_ref(), None),
            RouteSource::Eigrp(index) => (None, None, self.eigrp.get(index)),
            _ => (None, None, None),
        };
        let ospf = ospf.into_iter().flat_map(|ospf| &ospf.interfaces).map(|own| (own.interface, &own.prefixes[..]));
        let rip = rip.into_iter().flat_map(|rip| &rip.interfaces).map(|own| (own.interface, &own.prefixes[..]));
        let eigrp = eigrp.into_iter().flat_map(|eigrp| &eigrp.interfaces);
        ospf.chain(rip).chain(eigrp.map(|own| (own.interface, &own.prefixes[..])))
    }

    /// A copy to compare with others. It has neither the packet filters nor the places of its lines.
    pub fn without_places(&self) -> RoutingSettings {
        let mut copy = RoutingSettings { filters: None, ..self.clone() };
        let mut sources: Vec<&mut Source> = copy.statics.iter_mut().map(|route| &mut route.source).collect();
        sources.extend(copy.gaps.iter_mut().map(|gap| &mut gap.source));
        sources.extend(copy.tracked.iter_mut().map(|(_, source)| source));
        sources.extend(copy.rip.iter_mut().map(|rip| &mut rip.source));
        sources.extend(copy.eigrp.iter_mut().map(|eigrp| &mut eigrp.source));
        for ospf in &mut copy.ospf {
            let summaries = ospf.areas.iter_mut().flat_map(|area| &mut area.ranges).chain(&mut ospf.summaries);
            sources.extend(ospf.virtual_links.iter_mut().map(|link| &mut link.source));
            sources.extend(summaries.map(|summary| &mut summary.source).chain([&mut ospf.source]));
        }
        if let Some(bgp) = &mut copy.bgp {
            sources.extend(bgp.leaks.iter_mut().map(|leak| &mut leak.source));
            sources.extend(bgp.aggregates.iter_mut().map(|aggregate| &mut aggregate.source));
            sources.extend(bgp.neighbours.iter_mut().map(|neighbour| &mut neighbour.source).chain([&mut bgp.source]));
        }
        sources.into_iter().for_each(|source| source.place = None);
        copy
    }

    /// The protocols that the router runs, sorted.
    pub fn protocols(&self) -> impl Iterator<Item = Protocol> {
        [Protocol::Ospf, Protocol::Rip, Protocol::Eigrp, Protocol::Bgp]
            .into_iter()
            .filter(|&protocol| self.runs(protocol))
    }

    pub fn runs(&self, protocol: Protocol) -> bool {
        match protocol {
            Protocol::Ospf => !self.ospf.is_empty(),
            Protocol::Rip => self.rip.is_some(),
            Protocol::Eigrp => !self.eigrp.is_empty(),
            Protocol::Bgp => self.bgp.is_some(),
        }
    }
}

/// An interface that takes a packet only if the router has a route back to its source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceCheck {
    pub interface: usize,
    /// The route must lead out of the same interface.
    pub is_strict: bool,
    pub allows_default: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Static {
    pub prefix: Ipv4Net,
    pub via: Via<usize>,
    /// It is a route of a VRF whose next hop resolves in the global table.
    pub is_via_global: bool,
    pub distance: u8,
    pub tag: u32,
    /// It is in use only while this is up.
    pub track: Option<StaticTrack>,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StaticTrack {
    /// An interface of the device, in any of its tables.
    Interface(usize),
    /// An object whose state no config tells, with a digest of what it watches.
    Object { id: u16, meaning: u128 },
}
