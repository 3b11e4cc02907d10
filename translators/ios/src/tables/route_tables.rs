//! Makes each VRF's forwarding table from its listings: CEF if given, else the route table with its next hops resolved.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::config::{Candidate, Hop, Route};
use samefate_device::digest::digest;
use samefate_device::interface_name::{InterfaceName, Medium};
use samefate_device::opaque::Footprint;
use samefate_device::routes;
use samefate_device::routing::{Family, TableId, Via, resolve};
use samefate_hsa::{Code, Diagnostic, Place, Source};

use super::cef::CefReader;
use super::rib::{Origin, Path, Rib, RibRow};
use crate::config::Config;
use crate::interface_name::read_name;
use crate::opaque;

/// No config has it, so what is routed there has an unknown fate.
const UNKNOWN_EXIT: &str = "an-unlisted-interface";

pub type RouteTables = BTreeMap<TableId, Arc<Vec<Route>>>;

/// Each listing comes with whether its command was seen.
#[derive(Default)]
pub struct RouteListings {
    pub cef: Vec<(CefReader, bool)>,
    pub ribs: Vec<(Rib, bool)>,
}

/// A listing that lacks some of its table's rows, or all of them because it is another device's.
struct Partial {
    id: TableId,
    heading: Place,
    why: &'static str,
    contents: u128,
}

impl Partial {
    /// The missing rows could lead anywhere, as the routes of a protocol could.
    fn report(self, config: &mut Config) {
        let message = format!("this is not a whole route table, as {}: it is not used", self.why);
        let hint = "capture it again with no filter, after `terminal length 0`";
        config.warnings.push(Code::Syntax.at(self.heading, message).hint(hint));
        let family = if self.id.family == Family::V6 { "ipv6" } else { "ip" };
        let text = format!("{family} listed-routes-{:x}", self.contents);
        config.opaque_lines.push(opaque::line(self.heading, &text, Footprint::Learning, "a part of a route table"));
    }
}

impl RouteListings {
    pub fn finish(self, config: &mut Config) -> Result<RouteTables, Diagnostic> {
        let mut partial = Vec::new();
        let mut tables = cef_tables(self.cef, config, &mut partial)?;
        let mut whole: BTreeMap<&TableId, &Rib> = BTreeMap::new();
        for (rib, has_command) in &self.ribs {
            rib.close_row()?;
            if tables.contains_key(&rib.id) {
                continue;
            }
            let rows_from = |origin| rib.rows.iter().filter(move |row| row.origin == origin).map(|row| row.prefix);
            let misfit = || misfit(&rib.id, rows_from(Origin::Connected), rows_from(Origin::Local), config);
            let filtered = || signs_of_filter(rib, config).filter(|_| !has_command);
            if let Some(why) = rib.gap().or_else(misfit).or_else(filtered) {
                partial.push(Partial { id: rib.id.clone(), heading: rib.heading, why, contents: contents(rib) });
            } else if whole.insert(&rib.id, rib).is_some_and(|earlier| contents(earlier) != contents(rib)) {
                return Err(Code::Conflict
                    .at(rib.heading, "this route table disagrees with an earlier capture of it")
                    .hint("keep one capture of each table"));
            }
        }
        let is_only_listing = |part: &Partial| !whole.contains_key(&part.id) && !tables.contains_key(&part.id);
        partial.into_iter().filter(is_only_listing).for_each(|part| part.report(config));
        for rib in whole.values().filter(|rib| rib.lacks_rows()) {
            let warning = Code::LossyCapture.at(rib.heading, "this route table has fewer rows than it says");
            config.warnings.push(warning.hint("unless you removed them, capture it again with no filter"));
        }
        // A next hop in another VRF can be resolved only once that table is.
        let leaks = |rib: &&Rib| rib.rows.iter().flat_map(|row| &row.paths).any(|path| path.vrf.is_some());
        for rib in whole.values().copied().chain(whole.values().copied().filter(leaks)) {
            let routes = resolve(&candidates(rib, &tables));
            tables.insert(rib.id.clone(), Arc::new(routes));
        }
        Ok(tables)
    }
}

fn cef_tables(
    listings: Vec<(CefReader, bool)>,
    config: &Config,
    partial: &mut Vec<Partial>,
) -> Result<RouteTables, Diagnostic> {
    let mut merged: BTreeMap<Option<String>, CefReader> = BTreeMap::new();
    for (mut listing, has_command) in listings {
        // The output doesn't name its VRF, but its subnets are on that VRF's interfaces.
        let vrfs = listing.attached().filter_map(|name| Some(config.interfaces.get(name)?.vrf.clone()));
        let implied = vrfs.into_iter().all_equal_value().ok().flatten();
        let vrf = if has_command { listing.vrf.clone() } else { implied };
        let id = TableId { vrf: vrf.clone(), family: Family::V4 };
        let rows_with = |is_wanted: fn(&Hop) -> bool| {
            listing.routes.iter().filter(move |route| route.hops.iter().any(is_wanted)).map(|route| route.prefix)
        };
        let attached = rows_with(|hop| matches!(hop, Hop::Attached(_)));
        let why = match listing.is_cut_off() {
            true => Some("it lacks its last row"),
            false if listing.routes.is_empty() => None,
            false => misfit(&id, attached, rows_with(|hop| *hop == Hop::Receive), config),
        };
        if let Some(why) = why {
            listing.close_row();
            let contents = digest((&vrf, listing.routes.iter().map(|route| (route.prefix, &route.hops)).collect_vec()));
            partial.push(Partial { id, heading: listing.heading, why, contents });
            continue;
        }
        match merged.entry(vrf) {
            Entry::Vacant(entry) => drop(entry.insert(listing)),
            Entry::Occupied(mut entry) => entry.get_mut().append(listing),
        }
    }
    let finish =
        |(vrf, listing): (_, CefReader)| Ok((TableId { vrf, family: Family::V4 }, Arc::new(listing.finish()?)));
    merged.into_iter().map(finish).collect()
}

/// Why a listing can't be this router's table, going by the subnets that it is on and the addresses that it receives.
fn misfit(
    id: &TableId,
    subnets: impl Iterator<Item = IpNet>,
    received: impl Iterator<Item = IpNet>,
    config: &Config,
) -> Option<&'static str> {
    let own = routes::own_addresses(config, id).map(|(_, address, _)| address).collect_vec();
    let subnets: HashSet<IpNet> = subnets.collect();
    // CEF also receives the first and last address of each subnet, and some reserved ones.
    let ends: HashSet<IpAddr> = (subnets.iter().filter(|subnet| subnet.prefix_len() < 31))
        .flat_map(|subnet| [subnet.network(), subnet.broadcast()])
        .collect();
    let is_reserved = |host: &IpAddr| host.is_unspecified() || host.is_multicast() || *host == Ipv4Addr::BROADCAST;
    let is_host = |address: &IpAddr| !ends.contains(address) && !is_reserved(address);
    let hosts: HashSet<IpAddr> = received.map(|prefix| prefix.addr()).filter(is_host).collect();
    let is_listed = |address: &IpNet| match hosts.is_empty() {
        true => subnets.contains(&address.trunc()),
        false => hosts.contains(&address.addr()),
    };
    if own.is_empty() || own.iter().any(is_listed) {
        None
    } else if subnets.is_empty() && hosts.is_empty() {
        Some("it has no connected routes")
    } else {
        Some("it has none of the config's addresses, and may be another device's")
    }
}

/// What `show ip route ospf`, `show ip route connected` or `| exclude` leaves of a table.
fn signs_of_filter(rib: &Rib, config: &Config) -> Option<&'static str> {
    let is_own = |row: &RibRow| matches!(row.origin, Origin::Connected | Origin::Local);
    let has_other_sources =
        config.learning_line(rib.id.family).is_some() || config.static_routes.iter().any(|route| route.table == rib.id);
    if rib.lacks_rows() {
        Some("it has fewer rows than it says, and no command above it")
    } else {
        let is_bare = !rib.rows.is_empty() && rib.rows.iter().all(is_own);
        (has_other_sources && is_bare).then_some("it has only connected routes, and no command above it")
    }
}

fn contents(rib: &Rib) -> u128 {
    digest((&rib.id, rib.rows.iter().map(|row| (row.prefix, row.origin, &row.paths)).collect_vec()))
}

fn candidates(rib: &Rib, others: &RouteTables) -> Vec<Candidate> {
    let unknown_exit = read_name(UNKNOWN_EXIT);
    let mut candidates = routes::reserved(rib.id.family);
    for row in &rib.rows {
        let (prefix, source) = (row.prefix, Source::from(row.place));
        for path in &row.paths {
            let vias = vias(row, path, rib.id.family, others);
            let is_direct = matches!(vias.first(), Some(Via::Direct(_)));
            candidates.extend(vias.into_iter().map(|via| Candidate { prefix, distance: 1, via, source }));
            // The router uses this route, even if the table doesn't show how.
            let fallback =
                || Candidate { prefix, distance: 2, via: Via::Direct(hop(&unknown_exit, path.next_hop)), source };
            candidates.extend((!is_direct).then(fallback));
        }
        if row.origin == Origin::Connected && rib.id.family == Family::V4 && prefix.prefix_len() < 31 {
            let source = source.noting("the subnet's first or last address");
            let receive =
                |end: IpAddr| Candidate { prefix: end.into(), distance: 0, via: Via::Direct(Hop::Receive), source };
            candidates.extend([prefix.network(), prefix.broadcast()].map(receive));
        }
    }
    candidates
}

fn hop(interface: &InterfaceName, next_hop: Option<IpAddr>) -> Hop {
    match next_hop.filter(|address| !address.is_unspecified()) {
        _ if interface.medium() == Medium::Null => Hop::Discard,
        Some(address) => Hop::Neighbour(interface.clone(), address),
        None => Hop::Attached(interface.clone()),
    }
}

/// Empty if the listings don't tell.
fn vias(row: &RibRow, path: &Path, family: Family, others: &RouteTables) -> Vec<Via<InterfaceName>> {
    match (&path.interface, path.next_hop, &path.vrf) {
        _ if row.origin == Origin::Local => vec![Via::Direct(Hop::Receive)],
        _ if row.origin == Origin::Overridden || path.next_hop.is_some_and(|address| Family::of(address) != family) => {
            vec![]
        }
        (Some(interface), next_hop, _) => vec![Via::Direct(hop(interface, next_hop))],
        (None, Some(address), None) => vec![Via::Recursive(address)],
        (None, Some(address), Some(name)) => {
            let table = others.get(&table_id(Some(name), family));
            table.into_iter().flat_map(|table| routes::hops_towards(table, address)).map(Via::Direct).collect()
        }
        (None, None, _) => vec![],
    }
}

/// `show` output calls the global table `default`.
pub fn table_id(vrf: Option<&str>, family: Family) -> TableId {
    TableId { vrf: vrf.filter(|name| !name.eq_ignore_ascii_case("default")).map(str::to_owned), family }
}
