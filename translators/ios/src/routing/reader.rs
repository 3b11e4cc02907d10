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
use samefate_device::routing::{Conventions, Family, Gap, GapKind, Protocol, RoutingSettings};
use samefate_hsa::Place;

use super::policies::Use;
use super::processes::{Name, Process, Processes, processes};
use super::statement::Statement;
use super::{bgp, ospf, ospf_interface, rip, tunnel};
use crate::config::Config;
use crate::words::{after, spells};

const CONVENTIONS: Conventions = Conventions {
    protocol_order: &[Protocol::Ospf, Protocol::Rip, Protocol::Bgp],
    connected_redistribution_overrides: true,
    ospf_metric: 20,
    ospf_metric_from_bgp: 1,
    ospf_own_default_bars_others: true,
    rip_metric_of_learnt: None,
    bgp_own_weight: 32768,
    bgp_connects_by_default_route: false,
    bgp_reflects_unchanged: true,
    bgp_multipath_sets_next_hop: true,
    bgp_tags_with_as: true,
    bgp_tie_note: Some("learnt by BGP; of equal paths, the lowest router id is taken where IOS keeps the oldest"),
};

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
    /// The routed interfaces, in the order of the node's list.
    pub interfaces: Vec<&'a Interface>,
    /// The processes of the global table.
    pub processes: Vec<Name>,
    pub route_maps: HashMap<(&'a str, Use), Arc<Policy>>,
    pub redistributes_ibgp: bool,
    pub as_notation: AsNotation,
    gaps: Vec<Gap>,
    statuses: HashMap<Place, RoutingLine>,
}

pub fn read_protocols(config: &Config, mut settings: RoutingSettings) -> ProtocolSettings {
    let Processes { mut known, others } = processes(config);
    let interfaces = config.routed_interfaces();
    // `ip ospf 1 area 0` starts its process.
    for (id, place) in interfaces.iter().filter(|own| own.vrf.is_none()).filter_map(|own| ospf_interface::process(own))
    {
        known.entry(Name::Ospf(id)).or_insert_with(|| Process::new(place));
    }
    let in_vrfs = in_vrfs(&interfaces, known.iter());
    known.retain(|_, process| !process.is_in_vrf);
    let last_switch = |phrase| {
        known.values().flat_map(|process| &process.lines).filter_map(|(line, _)| line.switch(phrase)).next_back()
    };
    let mut reader = Reader {
        config,
        interfaces,
        processes: known.keys().copied().collect(),
        route_maps: HashMap::new(),
        redistributes_ibgp: last_switch(bgp::REDISTRIBUTE_INTERNAL) == Some(true),
        as_notation: if last_switch(bgp::DOT_NOTATION) == Some(true) { AsNotation::Dot } else { AsNotation::Plain },
        gaps: vec![],
        statuses: HashMap::new(),
    };
    (settings.conventions, settings.in_vrfs) = (CONVENTIONS, in_vrfs);
    for (&name, process) in &known {
        match name {
            Name::Ospf(id) => settings.ospf.push(ospf::read(&mut reader, id, process, &settings.ospf)),
            Name::Rip => settings.rip = Some(rip::read(&mut reader, process, &settings.statics)),
            Name::Bgp(_) if settings.bgp.is_some() => reader.gap(Protocol::Bgp, process.place, "a second BGP process"),
            Name::Bgp(asn) => settings.bgp = Some(bgp::read(&mut reader, asn, process)),
        }
    }
    reader.note_other_sources(&others);
    reader.note_interfaces();
    reader.note_metrics(!settings.in_vrfs.is_empty());
    let header = |(index, interface)| Some((index, tunnel::outer_header(config, interface)?));
    settings.tunnels = reader.global_interfaces().into_iter().filter_map(header).collect();
    settings.gaps.append(&mut reader.gaps);
    ProtocolSettings { settings, lines: reader.statuses }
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
    TOPICS.iter().find(|(name, _)| is_named(name)).map(|&(_, topic)| topic)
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
    /// Notes a gap in one protocol. `what` completes the sentence "routes depend on".
    pub fn gap(&mut self, protocol: Protocol, place: Place, what: &str) {
        self.gaps.push(routing_gap(GapKind::Unread, vec![protocol], place, what));
    }

    /// A gap in the route table itself, which any protocol may pass on.
    pub fn table_gap(&mut self, kind: GapKind, place: Place, what: &str) {
        self.gaps.push(routing_gap(kind, vec![], place, what));
    }

    pub fn unread(&mut self, protocol: Protocol, line: Statement) {
        let general = format!("a setting of {protocol}");
        self.gap(protocol, line.place, topic(line.text).unwrap_or(&general));
    }

    /// Gives each line to `run`, which returns `None` for one that it can't read.
    pub fn run(
        &mut self,
        protocol: Protocol,
        process: &Process<'a>,
        mut run: impl FnMut(Statement<'a>) -> Option<RoutingLine>,
    ) {
        self.statuses.extend(process.headers.iter().map(|&place| (place, RoutingLine::Modelled)));
        for &(line, is_in_family) in &process.lines {
            let serves_other_tables = !is_in_family && process.has_other_families;
            match run(line) {
                Some(RoutingLine::Modelled | RoutingLine::InertInSnapshot) if serves_other_tables => {}
                Some(status) => _ = self.statuses.insert(line.place, status),
                None => self.unread(protocol, line),
            }
        }
    }

    /// Gives `run` each line of an interface that starts with one of the phrases. Returns those that it can't read.
    pub fn run_interface(
        &mut self,
        interface: &'a Interface,
        phrases: &'static str,
        mut run: impl FnMut(Statement<'a>) -> Option<RoutingLine>,
    ) -> Vec<Statement<'a>> {
        let lines = interface.opaque_lines.iter().map(|stated| Statement::new(&stated.text, stated.place));
        let mut unread = Vec::new();
        for line in lines.filter(|line| line.starts_with_any(phrases)) {
            match run(line) {
                Some(status) => _ = self.statuses.insert(line.place, status),
                None => unread.push(line),
            }
        }
        unread
    }

    /// The interfaces of the global table that run IPv4, each with its index.
    pub fn global_interfaces(&self) -> Vec<(usize, &'a Interface)> {
        self.interfaces.iter().copied().enumerate().filter(|(_, own)| own.vrf.is_none() && own.runs_ip()).collect()
    }

    pub fn index_of(&self, name: &InterfaceName) -> Option<usize> {
        self.interfaces.iter().position(|own| own.name == *name && own.vrf.is_none())
    }

    /// The highest address of a loopback, or else of any interface.
    pub fn default_router_id(&self) -> u32 {
        let rank = |(_, own): (_, &Interface)| {
            Some((own.name.medium() == Medium::Loopback, own.ipv4_addresses().next()?.addr()))
        };
        self.global_interfaces().into_iter().filter_map(rank).max().map_or(0, |(_, address)| address.to_bits())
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
            config.interfaces.values().filter(|own| !is_shared(own)).flat_map(|interface| &interface.opaque_lines);
        let global = config.opaque_lines.iter().filter(|_| others.is_empty());
        let metrics = local.chain(global).filter(|line| line.footprint == Footprint::Metric);
        self.statuses.extend(metrics.map(|line| (line.place, RoutingLine::Modelled)));
    }

    fn note_other_sources(&mut self, others: &[Statement]) {
        if let Some(line) = others.first() {
            self.table_gap(GapKind::Unread, line.place, topic(line.text).unwrap_or("a routing protocol"));
        }
        for stated in self.config.opaque_lines.iter().filter(|stated| stated.footprint != Footprint::Learning) {
            let line = Statement::new(&stated.text, stated.place);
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
                let line = Statement::new(&stated.text, stated.place);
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
        self.processes.iter().any(|process| process.protocol() != Protocol::Bgp)
    }
}
