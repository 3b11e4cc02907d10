//! The global IPv4 route table, as it was captured.

use ipnet::{IpNet, Ipv4Net};
use samefate_hsa::Place;
use samefate_network::routing::Hop;

use crate::router::Device;
use crate::routes::{self, Family, TableId};

/// CEF's rows give neither a protocol nor a metric.
#[derive(Clone, Debug)]
pub struct CapturedRoute {
    pub prefix: Ipv4Net,
    pub protocol: Option<&'static str>,
    pub metric: Option<u32>,
    pub hops: Vec<Hop<String>>,
}

impl Device {
    /// Sorted, and without the reserved addresses. `line` gives the text at a place.
    pub fn captured_table<'t>(&self, line: impl Fn(Place) -> &'t str) -> Option<Vec<CapturedRoute>> {
        let reserved = routes::reserved(Family::V4);
        let rows = self.tables.routes.get(&TableId::default())?.iter().filter_map(|route| {
            let (IpNet::V4(prefix), Some(place)) = (route.prefix, route.source.place) else { return None };
            if route.hops.iter().all(|hop| hop.interface().is_none())
                && reserved.iter().any(|it| it.prefix == route.prefix)
            {
                return None;
            }
            let protocol = protocol(line(place));
            // A long row goes on in the next line.
            let next = Some(line(Place { line: place.line + 1, ..place })).filter(|it| it.trim().starts_with('['));
            let metric = protocol.map(|_| metric(line(place)).or_else(|| metric(next?)).unwrap_or(0));
            let hops = route.hops.iter().map(|hop| hop.map(ToString::to_string)).collect();
            Some(CapturedRoute { prefix, protocol, metric, hops })
        });
        Some(rows.collect())
    }
}

fn protocol(row: &str) -> Option<&'static str> {
    Some(match row.trim_start().chars().next()? {
        'C' => "connected",
        'S' | 'U' => "static",
        'R' => "rip",
        'O' => "ospf",
        'B' => "bgp",
        'D' => "eigrp",
        'i' => "isis",
        _ => return None,
    })
}

/// From `[110/20]`.
fn metric(row: &str) -> Option<u32> {
    row.split_once('[')?.1.split_once(']')?.0.split_once('/')?.1.parse().ok()
}
