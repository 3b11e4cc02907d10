//! Reads how a router gets its routes. Each line has a [`RoutingLine`], or is a gap.

use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::config::{ProtocolSettings, RoutingLine, routing_gap};
use samefate_device::interface::Interface;
use samefate_device::interface_name::{InterfaceName, Medium};
use samefate_device::opaque::{Feature, Footprint};
use samefate_device::routing::policy::{AsNotation, Policy};
use samefate_device::routing::{Family, Gap, GapKind, Protocol, RoutingSettings};
use samefate_hsa::Place;

use super::line::Line;
use super::policies::Use;
use super::processes::{Name, Process, Processes, processes};
use super::{bgp, ospf, ospf_interface, rip, tunnel};
use crate::config::Config;
use crate::words::{after, spells};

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
    standings: HashMap<Place, RoutingLine>,
}

pub fn read_protocols(config: &Config, mut speaker: RoutingSettings) -> ProtocolSettings {
    let Processes { mut known, others } = processes(config);
    let interfaces = config.routed_interfaces();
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
    speaker.in_vrfs = in_vrfs;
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
    let header = |(index, interface)| Some((index, tunnel::outer_header(config, interface)?));
    speaker.tunnels = reader.global_interfaces().into_iter().filter_map(header).collect();
    speaker.gaps.append(&mut reader.gaps);
    ProtocolSettings { settings: speaker, lines: reader.standings }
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
    /// `what` completes "routes depend on".
    pub fn gap(&mut self, protocol: Protocol, place: Place, what: &str) {
        self.gaps.push(routing_gap(GapKind::Unread, vec![protocol], place, what));
    }

    /// A gap in the route table itself, which any protocol may pass on.
    pub fn table_gap(&mut self, kind: GapKind, place: Place, what: &str) {
        self.gaps.push(routing_gap(kind, vec![], place, what));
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
        mut run: impl FnMut(Line<'a>) -> Option<RoutingLine>,
    ) {
        self.standings.extend(process.headers.iter().map(|&place| (place, RoutingLine::Modelled)));
        for &(line, is_in_family) in &process.lines {
            let serves_other_tables = !is_in_family && process.has_other_families;
            match run(line) {
                Some(RoutingLine::Modelled | RoutingLine::InertInSnapshot) if serves_other_tables => {}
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
        mut run: impl FnMut(Line<'a>) -> Option<RoutingLine>,
    ) -> Vec<Line<'a>> {
        let lines = interface.opaque_lines.iter().map(|stated| Line::new(&stated.text, stated.place));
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
        let rank =
            |(_, it): (_, &Interface)| Some((it.name.medium() == Medium::Loopback, it.ipv4_addresses().next()?.addr()));
        self.global_interfaces().into_iter().filter_map(rank).max().map_or(0, |it| it.1.to_bits())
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
        let local =
            config.interfaces.values().filter(|it| !is_shared(it)).flat_map(|interface| &interface.opaque_lines);
        let global = config.opaque_lines.iter().filter(|_| others.is_empty());
        let metrics = local.chain(global).filter(|line| line.footprint == Footprint::Metric);
        self.standings.extend(metrics.map(|line| (line.place, RoutingLine::Modelled)));
    }

    fn note_other_sources(&mut self, others: &[Line]) {
        if let Some(line) = others.first() {
            self.table_gap(GapKind::Unread, line.place, topic(line.text).unwrap_or("a routing protocol"));
        }
        for stated in self.config.opaque_lines.iter().filter(|it| it.footprint != Footprint::Learning) {
            let line = Line::new(&stated.text, stated.place);
            if stated.what == Feature::Unknown && after(&stated.context, "router").is_some() {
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
            for stated in &interface.opaque_lines {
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
