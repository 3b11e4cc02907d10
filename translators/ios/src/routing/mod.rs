//! Reads how a router gets its routes: its protocols, and the lists and route maps that they name.

mod bgp;
mod common;
mod eigrp;
mod filter_lines;
mod key_chain;
mod leaks;
mod lists;
mod named;
mod neighbours;
mod offsets;
mod ospf;
mod ospf_area;
mod ospf_interface;
mod other_sources;
mod policies;
mod processes;
mod reader;
mod rip;
mod session;
mod terms;
mod tunnel;
mod vrfs;

use std::collections::{BTreeMap, HashMap};

pub use filter_lines::read as read_filters;
use leaks::Exporter;
pub use named::read as read_named_policies;
use other_sources::{FurtherSource, further_sources};
use processes::{Name, Process, Processes};
use reader::Reader;
use samefate_device::config::ProtocolSettings;
use samefate_device::routing::policy::AsNotation;
use samefate_device::routing::{Bgp, Conventions, GapKind, Protocol, RoutingSettings, SettingsByTable, TableId};
use samefate_hsa::Place;
pub use tunnel::agreed_lines as tunnel_lines;
use vrfs::Vrf;

use crate::config::Config;

const CONVENTIONS: Conventions = Conventions {
    protocol_order: &[Protocol::Eigrp, Protocol::Ospf, Protocol::Rip, Protocol::Bgp],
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

/// What the reading of each table needs to know of the whole device.
struct Shared<'a> {
    config: &'a Config,
    vrfs: &'a BTreeMap<&'a str, Vrf<'a>>,
    exporters: Vec<Exporter<'a>>,
    /// The BGP process of the global table.
    bgp: Option<(Name, Process<'a>)>,
    vpn_neighbour: Option<Place>,
    further_sources: Vec<FurtherSource<'a>>,
}

pub fn read_protocols(config: &Config, mut stated: SettingsByTable) -> BTreeMap<TableId, ProtocolSettings> {
    let (mut tables, vrfs) = (processes::tables(config), vrfs::read(config));
    for vrf in tables.processes.keys().copied().chain(vrfs.keys().map(|&name| Some(name))) {
        stated.entry(TableId::ipv4(vrf)).or_default();
    }
    let bgp_of = |vrf| {
        let mut processes = tables.processes.get(&vrf)?.known.iter();
        processes.find(|(name, _)| name.protocol() == Protocol::Bgp).map(|(&name, process)| (name, process.clone()))
    };
    let exporting = vrfs.iter().filter(|(name, _)| bgp_of(Some(name)).is_some());
    let shared = Shared {
        config,
        vrfs: &vrfs,
        exporters: exporting.map(|(name, vrf)| Exporter::new(config, name, vrf)).collect(),
        bgp: bgp_of(None),
        vpn_neighbour: tables.vpn_neighbour,
        further_sources: further_sources(config),
    };
    let ids: Vec<TableId> = stated.keys().cloned().collect();
    let mut read: BTreeMap<TableId, ProtocolSettings> = BTreeMap::new();
    for (table, settings) in ids.iter().zip(stated.into_values()) {
        let processes = tables.processes.remove(&table.vrf.as_deref()).unwrap_or_default();
        let global_bgp = read.get(&TableId::default()).and_then(|global| global.settings.bgp.as_ref());
        let found = read_table(&shared, table.vrf.as_deref(), processes, settings, global_bgp);
        read.insert(table.clone(), found);
    }
    read
}

/// `global_bgp` is the BGP process of the global table, once that has been read.
fn read_table<'a>(
    shared: &Shared<'a>,
    vrf: Option<&'a str>,
    Processes { mut known, others }: Processes<'a>,
    mut settings: RoutingSettings,
    global_bgp: Option<&Bgp>,
) -> ProtocolSettings {
    let (config, definition) = (shared.config, vrf.and_then(|name| shared.vrfs.get(name)));
    let interfaces = config.routed_interfaces();
    // `ip ospf 1 area 0` starts its process.
    let own = interfaces.iter().filter(|own| own.vrf.as_deref() == vrf);
    for (id, place) in own.filter_map(|own| ospf_interface::process(own)) {
        known.entry(Name::Ospf(id)).or_insert_with(|| Process::new(place));
    }
    let bgp_lines = shared.bgp.iter().flat_map(|(_, process)| &process.lines);
    let has_dots = bgp_lines.filter_map(|(line, _)| line.switch(bgp::DOT_NOTATION)).next_back() == Some(true);
    let own_lines = known.values().flat_map(|process| &process.lines);
    let redistributes_ibgp = own_lines.filter_map(|(line, _)| line.switch(bgp::REDISTRIBUTE_INTERNAL)).next_back();
    let mut reader = Reader {
        config,
        interfaces,
        vrf,
        processes: vec![],
        route_maps: HashMap::new(),
        redistributes_ibgp: redistributes_ibgp.unwrap_or(vrf.is_some()),
        as_notation: if has_dots { AsNotation::Dot } else { AsNotation::Plain },
        gaps: vec![],
        statuses: definition.iter().flat_map(|vrf| vrf.statuses.iter().copied()).collect(),
    };
    let mut leaks = vec![];
    if let Some((name, whole)) = shared.bgp.as_ref().filter(|_| vrf.is_none() || definition.is_some()) {
        leaks = reader.leaks(definition, &shared.exporters);
        // A VRF imports routes even if BGP has no address family for it.
        if !leaks.is_empty() && !known.contains_key(name) {
            known.entry(*name).or_insert_with(|| Process::new(whole.place)).inherit(whole, *name);
        }
    }
    let (eigrp_blocks, eigrp_strays) = eigrp::blocks(config, vrf);
    reader.processes = known.keys().copied().chain(eigrp_blocks.keys().copied().map(Name::Eigrp)).collect();
    settings.conventions = CONVENTIONS;
    reader.follow_tracked_interfaces(&mut settings.statics);
    for (&name, process) in &known {
        match name {
            Name::Ospf(id) => settings.ospf.push(ospf::read(&mut reader, id, process, &settings.ospf)),
            Name::Rip => settings.rip = Some(rip::read(&mut reader, process, &settings.statics)),
            Name::Eigrp(_) => {}
            Name::Bgp(_) if settings.bgp.is_some() => reader.gap(Protocol::Bgp, process.place, "a second BGP process"),
            Name::Bgp(asn) => {
                let bgp = bgp::read(&mut reader, asn, process, global_bgp);
                settings.bgp =
                    Some(Bgp { leaks: std::mem::take(&mut leaks), marking: reader.marking(&shared.exporters), ..bgp });
            }
        }
    }
    let read_eigrp = |(&asn, block)| eigrp::read(&mut reader, asn, block, &settings.statics);
    settings.eigrp = eigrp_blocks.iter().map(read_eigrp).collect();
    eigrp_strays.into_iter().for_each(|line| reader.unread(Protocol::Eigrp, line));
    definition.into_iter().for_each(|vrf| reader.note_definition(vrf, &settings, shared.vpn_neighbour));
    reader.note_other_sources(&others, &shared.further_sources);
    let ends =
        reader.own_interfaces().into_iter().filter_map(|(index, _)| tunnel::end(config, &reader.interfaces, index));
    settings.tunnels = ends.collect();
    reader.note_interfaces(&settings.tunnels);
    reader.note_metrics();
    settings.learns_routes =
        settings.protocols().next().is_some() || reader.gaps.iter().any(|gap| gap.kind == GapKind::Unread);
    settings.gaps.append(&mut reader.gaps);
    let is_undefined = vrf.is_some() && !definition.is_some_and(|vrf| vrf.has_ipv4);
    ProtocolSettings { settings, lines: reader.statuses, is_undefined }
}
