//! An IPv4 route table, as it was captured.

use ipnet::{IpNet, Ipv4Net};
use samefate_hsa::Place;

use crate::device::Device;
use crate::routes;
use crate::routing::{Family, Hop, TableId};

/// The rows of a forwarding table give neither a protocol nor a metric.
#[derive(Clone, Debug)]
pub struct CapturedRoute {
    pub prefix: Ipv4Net,
    pub protocol: Option<&'static str>,
    pub metric: Option<u32>,
    pub hops: Vec<Hop<String>>,
}

impl Device {
    /// Sorted, and without the reserved addresses. `line` gives the text at a place.
    pub fn captured_table<'t>(&self, table: &TableId, line: impl Fn(Place) -> &'t str) -> Option<Vec<CapturedRoute>> {
        let reserved = routes::reserved(Family::V4);
        let rows = self.tables.routes.get(table)?.iter().filter_map(|route| {
            let (IpNet::V4(prefix), Some(place)) = (route.prefix, route.source.place) else { return None };
            let is_reserved = || reserved.iter().any(|row| row.prefix == route.prefix);
            if route.hops.iter().all(|hop| hop.interface().is_none()) && is_reserved() {
                return None;
            }
            let rows = [place, Place { line: place.line + 1, ..place }].map(&line);
            let (protocol, metric) = self.vendor_model.route_origin(rows).unzip();
            let hops = route.hops.iter().map(|hop| hop.map(ToString::to_string)).collect();
            Some(CapturedRoute { prefix, protocol, metric, hops })
        });
        Some(rows.collect())
    }
}
