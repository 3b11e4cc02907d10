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
    /// The IPv4 tables that were captured.
    pub fn captured_tables(&self) -> impl Iterator<Item = &TableId> {
        self.tables.routes.keys().filter(|table| table.family == Family::V4)
    }

    pub fn has_same_capture(&self, other: &Device, table: &TableId) -> bool {
        let [ours, theirs] = [self, other].map(|device| {
            device.tables.routes.get(table).into_iter().flat_map(|rows| rows.iter()).map(|row| (row.prefix, &row.hops))
        });
        ours.eq(theirs)
    }

    /// Leaves a table to be computed.
    pub fn forget_capture(&mut self, table: &TableId) {
        self.tables.routes.remove(table);
    }

    /// Leaves a table to be computed, with a gap: its capture is outdated, and the config never gave it.
    pub fn doubt_capture(&mut self, table: &TableId) {
        let rows = self.tables.routes.remove(table).unwrap_or_default();
        let first_row = rows.iter().filter_map(|route| route.source.place).min();
        self.tables.outdated.extend(first_row.map(|place| (table.clone(), place)));
    }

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
