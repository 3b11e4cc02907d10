//! Reads how a router gets its routes. Each line has a [`Standing`], or is a gap.

use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use samefate_hsa::{Place, PortId, Source};
use samefate_network::control::policy::{AsNotation, Policy};
use samefate_network::control::speaker::{Filters, Gap, GapKind, Protocol, SourceCheck, Speaker, Static};
use samefate_network::routing::{Hop, Via};

use super::filter_lines::ProtocolFilters;
use super::filters::LoweredFilters;
use super::line::{Line, Standing};
use super::node::routed_interfaces;
use super::policies::Use;
use super::processes::{Name, Process, Processes, processes};
use super::{bgp, ospf, ospf_interface, rip, tunnel};
use crate::config::catalogue::UNKNOWN;
use crate::config::{Config, Effect, Interface};
use crate::interface_name::InterfaceName;
use crate::router::Device;
use crate::routes::{self, Family, TableId};
use crate::words::{after, spells, word};

/// Words that tell what a line which isn't modelled is about.
const TOPICS: &[(&str, &str)] = &[
    ("ei[grp]", "EIGRP"),
    ("isis", "IS-IS"),
    ("ospfv3", "OSPFv3"),
    ("nssa", "a not-so-stubby area"),
    ("virtual-link", "a virtual link"),
    ("confederation", "a BGP confederation"),
    ("local-as", "`local-as`"),
    ("template", "a BGP template"),
    ("inherit", "a BGP template"),
    ("continue", "`continue` in a route map"),
];

/// These steer routes into a tunnel that no neighbour is on.
const TRAFFIC_ENGINEERING: &str = "tunnel mpls traffic-eng autoroute, tunnel mpls traffic-eng forwarding-adjacency";

pub(super) struct Reader<'a> {
    pub config: &'a Config,
    /// The node's.
    pub interfaces: Vec<&'a Interface>,
    /// Those of the global table.
    pub processes: Vec<Name>,
    pub route_maps: HashMap<(&'a str, Use), Arc<Policy>>,
    pub redistributes_ibgp: bool,
    pub as_notation: AsNotation,
    gaps: Vec<Gap>,
    standings: HashMap<Place, Standing>,
}

/// With the lines whose whole effect shows in the computed routes.
pub(super) fn read(router: &Device) -> (Speaker, HashSet<Place>) {
    let (speaker, standings) = read_with_standings(router);
    (speaker, standings.into_iter().filter(|&(_, it)| it != Standing::Opaque).map(|(place, _)| place).collect())
}

/// The lines that change no converged route. There are more of them if `routes_are_known`.
pub(super) fn inert_lines(router: &Device, routes_are_known: bool) -> HashSet<Place> {
    let is_inert = |standing| standing == Standing::Inert || routes_are_known && standing == Standing::InertInSnapshot;
    read_with_standings(router)
        .1
        .into_iter()
        .filter(|&(_, standing)| is_inert(standing))
        .map(|(place, _)| place)
        .collect()
}

fn read_with_standings(router: &Device) -> (Speaker, HashMap<Place, Standing>) {
    let config = &*router.config;
    let Processes { mut known, others } = processes(config);
    let interfaces = routed_interfaces(config);
    // `ip ospf 1 area 0` starts its process.
    for (id, place) in interfaces.iter().filter(|it| it.vrf.is_none()).filter_map(|it| ospf_interface::process(it)) {
        known.entry(Name::Ospf(id)).or_insert_with(|| Process::new(place));
    }
    let in_vrfs = in_vrfs(&interfaces, known.iter());
    known.retain(|_, process| !process.is_in_vrf);
    let last_switch = |phrase| known.values().flat_map(|it| &it.lines).filter_map(|it| it.0.switch(phrase)).next_back();
    let mut reader = Reader {
        config,
        interfaces,
        processes: known.keys().copied().collect(),
        route_maps: HashMap::new(),
        redistributes_ibgp: last_switch(bgp::REDISTRIBUTE_INTERNAL) == Some(true),
        as_notation: if last_switch(bgp::DOT_NOTATION) == Some(true) { AsNotation::Dot } else { AsNotation::Plain },
        gaps: vec![],
        standings: HashMap::new(),
    };
    let mut speaker = Speaker { statics: reader.statics(), in_vrfs, ..Speaker::default() };
    for (&name, process) in &known {
        match name {
            Name::Ospf(id) => speaker.ospf.push(ospf::read(&mut reader, id, process, &speaker.ospf)),
            Name::Rip => speaker.rip = Some(rip::read(&mut reader, process, &speaker.statics)),
            Name::Bgp(_) if speaker.bgp.is_some() => reader.gap(Protocol::Bgp, process.place, "a second BGP process"),
            Name::Bgp(asn) => speaker.bgp = Some(bgp::read(&mut reader, asn, process)),
        }
    }
    reader.note_other_sources(&others);
    reader.note_interfaces();
    reader.note_metrics(!speaker.in_vrfs.is_empty());
    let idle = config.interfaces.values().filter(|it| !config.is_up(it) && it.vrf.is_none());
    speaker.idle = idle.flat_map(subnets).collect();
    let speed =
        |(index, port): (usize, &Interface)| Some((PortId::listed(index), u64::from(port.wire.megabits?) * 1000));
    speaker.fixed_speeds = config.ports().enumerate().filter_map(speed).collect();
    speaker.source_checks = reader.source_checks();
    speaker.tracked = tracked_routes(config);
    let header = |(index, interface)| Some((index, tunnel::outer_header(config, interface)?));
    speaker.tunnels = reader.global_interfaces().into_iter().filter_map(header).collect();
    let filter_lines = ProtocolFilters::read(config);
    if let Some(place) = filter_lines.arp_policy {
        reader.table_gap(GapKind::Unread, place, "a control-plane policy that may drop ARP");
    }
    speaker.filters = LoweredFilters::new(router, filter_lines).map(|filters| Arc::new(filters) as Arc<dyn Filters>);
    speaker.gaps = reader.gaps.into_iter().unique().sorted_by_key(|gap| gap.source).collect();
    (speaker, reader.standings)
}

/// The prefix of each `track N ip route`, whose state follows the route table.
fn tracked_routes(config: &Config) -> Vec<(Ipv4Net, Source)> {
    let prefix = |text: &str| {
        let (rest, _) = word(after(text, "track")?).ok()?;
        let (rest, first) = word(after(rest, "ip ro[ute]")?).ok()?;
        let by_mask = || Ipv4Net::with_netmask(first.parse().ok()?, word(rest).ok()?.1.parse().ok()?).ok();
        first.parse().ok().or_else(by_mask)
    };
    config.globals("track").filter_map(|line| Some((prefix(line.text())?.trunc(), line.place().into()))).collect()
}

/// Each interface in a VRF, with every protocol that some VRF of the router may run.
fn in_vrfs<'p>(
    interfaces: &[&Interface],
    processes: impl Iterator<Item = (&'p Name, &'p Process<'p>)>,
) -> Vec<(usize, Protocol)> {
    let in_vrfs = interfaces.iter().enumerate().filter(|(_, interface)| interface.vrf.is_some());
    let processes = processes.filter(|(_, process)| process.is_in_vrf || process.has_other_families);
    let started =
        in_vrfs.clone().filter_map(|(_, interface)| ospf_interface::process(interface)).map(|_| Protocol::Ospf);
    let protocols = processes.map(|(name, _)| name.protocol()).chain(started).sorted().dedup().collect_vec();
    in_vrfs.map(|(index, _)| index).cartesian_product(protocols).collect()
}

/// Its IPv4 addresses, the primary first.
pub(super) fn subnets(interface: &Interface) -> impl Iterator<Item = Ipv4Net> + Clone {
    interface.addresses().filter_map(|(it, _)| if let IpNet::V4(subnet) = it { Some(subnet) } else { None })
}

pub(super) fn classful(address: Ipv4Addr) -> Ipv4Net {
    let length = 8 * (1 + address.octets()[0].leading_ones().min(2) as u8);
    Ipv4Net::new(address, if address.is_unspecified() { 0 } else { length }).unwrap_or_default().trunc()
}

fn topic(text: &str) -> Option<&'static str> {
    let is_named = |name| text.split_whitespace().take(3).any(|word| spells(word, name));
    TOPICS.iter().find(|(name, _)| is_named(name)).map(|it| it.1)
}

impl Name {
    pub fn protocol(self) -> Protocol {
        match self {
            Name::Ospf(_) => Protocol::Ospf,
            Name::Rip => Protocol::Rip,
            Name::Bgp(_) => Protocol::Bgp,
        }
    }
}

impl<'a> Reader<'a> {
    fn add_gap(&mut self, kind: GapKind, enters: Vec<Protocol>, place: Place, what: &str) {
        let when = if kind == GapKind::OnFailure { "after a failure, routes" } else { "routes" };
        let why = format!("{when} depend on {what}, which isn't modelled");
        self.gaps.push(Gap { kind, why, source: place.into(), enters });
    }

    /// `what` completes "routes depend on".
    pub fn gap(&mut self, protocol: Protocol, place: Place, what: &str) {
        self.add_gap(GapKind::Unread, vec![protocol], place, what);
    }

    /// A gap in the route table itself, which any protocol may pass on.
    pub fn table_gap(&mut self, kind: GapKind, place: Place, what: &str) {
        self.add_gap(kind, self.processes.iter().map(|it| it.protocol()).sorted().dedup().collect(), place, what);
    }

    pub fn unread(&mut self, protocol: Protocol, line: Line) {
        let general = format!("a setting of {protocol}");
        self.gap(protocol, line.place, topic(line.text).unwrap_or(&general));
    }

    /// Gives each line to `run`, which says `None` to one that it can't read.
    pub fn run(
        &mut self,
        protocol: Protocol,
        process: &Process<'a>,
        mut run: impl FnMut(Line<'a>) -> Option<Standing>,
    ) {
        self.standings.extend(process.headers.iter().map(|&place| (place, Standing::Modelled)));
        for &(line, is_in_family) in &process.lines {
            let serves_other_tables = !is_in_family && process.has_other_families;
            match run(line) {
                Some(Standing::Modelled | Standing::InertInSnapshot) if serves_other_tables => {}
                Some(standing) => _ = self.standings.insert(line.place, standing),
                None => self.unread(protocol, line),
            }
        }
    }

    /// The same, for the lines of an interface that start with one of the phrases. Returns those that it can't read.
    pub fn run_interface(
        &mut self,
        interface: &'a Interface,
        phrases: &'static str,
        mut run: impl FnMut(Line<'a>) -> Option<Standing>,
    ) -> Vec<Line<'a>> {
        let lines = interface.unmodelled.iter().map(|stated| Line::new(&stated.text, stated.place));
        let mut unread = Vec::new();
        for line in lines.filter(|line| line.starts_with_any(phrases)) {
            match run(line) {
                Some(standing) => _ = self.standings.insert(line.place, standing),
                None => unread.push(line),
            }
        }
        unread
    }

    /// The interfaces of the global table that run IPv4, each with its index.
    pub fn global_interfaces(&self) -> Vec<(usize, &'a Interface)> {
        self.interfaces.iter().copied().enumerate().filter(|(_, it)| it.vrf.is_none() && it.runs_ip()).collect()
    }

    pub fn index_of(&self, name: &InterfaceName) -> Option<usize> {
        self.interfaces.iter().position(|it| it.name == *name && it.vrf.is_none())
    }

    /// The highest address of a loopback, or else of any interface.
    pub fn default_router_id(&self) -> u32 {
        let rank = |(_, it): (_, &Interface)| {
            Some((it.name.medium() == crate::interface_name::Medium::Loopback, subnets(it).next()?.addr()))
        };
        self.global_interfaces().into_iter().filter_map(rank).max().map_or(0, |it| it.1.to_bits())
    }

    fn statics(&mut self) -> Vec<Static> {
        let mut statics = Vec::new();
        for route in self.config.static_routes.iter().filter(|it| it.table == TableId::default()) {
            if route.track.is_some() {
                self.table_gap(GapKind::Unread, route.place, "the state of a tracked object");
            } else if route.is_permanent {
                self.table_gap(GapKind::OnFailure, route.place, "a permanent static route");
            }
            let (IpNet::V4(prefix), Some(via)) = (route.prefix, routes::via(self.config, route)) else { continue };
            let via = match via {
                Via::Recursive(address) => Via::Recursive(address),
                Via::Direct(hop) => match hop.interface().map(|name| self.index_of(name)) {
                    None => Via::Direct(Hop::Discard),
                    Some(Some(index)) => Via::Direct(hop.map(|_| index)),
                    Some(None) => {
                        self.table_gap(GapKind::Unread, route.place, "an interface outside the global table");
                        continue;
                    }
                },
            };
            let (distance, tag) = (route.distance, route.tag.unwrap_or(0));
            statics.push(Static { prefix, via, distance, tag, source: route.place.into() });
        }
        statics
    }

    fn source_checks(&self) -> Vec<SourceCheck> {
        let check = |(index, interface): (usize, &Interface)| {
            let check = self.config.features.source_checks.get(&(interface.name.clone(), Family::V4))?;
            Some(SourceCheck { interface: index, is_strict: check.is_strict, allows_default: check.allows_default })
        };
        self.global_interfaces().into_iter().filter_map(check).collect()
    }

    /// Speeds and MTUs show in the computed routes, unless a protocol of another table may go by them too.
    fn note_metrics(&mut self, has_vrf_protocols: bool) {
        let config = self.config;
        let learns_ipv6 = config.learning_line(Family::V6).is_some();
        let serves_other_table = |interface: &&Interface| match interface.vrf {
            Some(_) => has_vrf_protocols || learns_ipv6,
            None => learns_ipv6 && interface.runs(Family::V6),
        };
        let others = config.live_interfaces().filter(serves_other_table).map(|interface| &interface.name);
        let others: HashSet<InterfaceName> =
            others.flat_map(|name| name.parent().into_iter().chain([name.clone()])).collect();
        let is_shared = |interface: &Interface| others.contains(&config.logical_port(interface).name);
        let local = config.interfaces.values().filter(|it| !is_shared(it)).flat_map(|interface| &interface.unmodelled);
        let global = config.unmodelled.iter().filter(|_| others.is_empty());
        let metrics = local.chain(global).filter(|line| line.effect == Effect::Metric);
        self.standings.extend(metrics.map(|line| (line.place, Standing::Modelled)));
    }

    fn note_other_sources(&mut self, others: &[Line]) {
        if let Some(line) = others.first() {
            self.table_gap(GapKind::Unread, line.place, topic(line.text).unwrap_or("a routing protocol"));
        }
        for stated in self.config.unmodelled.iter().filter(|it| it.effect != Effect::Learning) {
            let line = Line::new(&stated.text, stated.place);
            if stated.what == UNKNOWN && after(&stated.context, "router").is_some() {
                self.table_gap(GapKind::Unread, line.place, "a line of a routing protocol");
            } else if line.starts_with_any("ip route, ip default-network, export ipv4, route-replicate, reverse-route")
                || line.starts_with_any("ip nat") && line.has_word("add-r[oute]") && !line.is_negated
            {
                self.table_gap(GapKind::Unread, line.place, "a further source of routes");
            }
        }
    }

    fn note_interfaces(&mut self) {
        for (_, interface) in self.global_interfaces() {
            if interface.name.is_tunnel() {
                self.table_gap(GapKind::OnFailure, interface.place, "whether a tunnel stays up");
            }
            for stated in &interface.unmodelled {
                let line = Line::new(&stated.text, stated.place);
                if line.starts_with_any("ip add[ress]") {
                    self.table_gap(GapKind::Unread, line.place, "an address that the router is given");
                } else if line.starts_with_any("ip nhrp, ppp ipcp route") && !line.is_negated {
                    self.table_gap(GapKind::Unread, line.place, "what a link negotiates");
                } else if line.starts_with_any(TRAFFIC_ENGINEERING) && !line.is_negated {
                    self.table_gap(GapKind::Unread, line.place, "MPLS traffic engineering");
                } else if line.starts_with_any("ip unn[umbered]") && interface.has_unstated_address && self.runs_igp() {
                    self.table_gap(GapKind::Unread, line.place, "an unnumbered interface");
                }
            }
        }
    }

    fn runs_igp(&self) -> bool {
        self.processes.iter().any(|it| it.protocol() != Protocol::Bgp)
    }
}
