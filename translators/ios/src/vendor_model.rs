//! Answers what the neutral device asks of its IOS config later.

use std::collections::BTreeMap;
use std::sync::Arc;

use samefate_device::config::{ProtocolFilters, ProtocolSettings, VendorModel};
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::policy::{NamedPolicy, PolicyKind};
use samefate_device::routing::{SettingsByTable, TableId};
use samefate_hsa::{Diagnostic, Place, Text};

use crate::config::Config;
use crate::interface_name::read_name;
use crate::{lint, routing};

impl Config {
    /// The same commands, with the device in another state.
    fn in_state(&self, neutral: &Arc<samefate_device::config::Config>) -> Config {
        Config { neutral: neutral.clone(), ..self.clone() }
    }
}

impl VendorModel for Config {
    fn interface_name(&self, typed: &str) -> InterfaceName {
        read_name(typed)
    }

    fn protocols(
        &self,
        config: &Arc<samefate_device::config::Config>,
        tables: SettingsByTable,
    ) -> BTreeMap<TableId, ProtocolSettings> {
        routing::read_protocols(&self.in_state(config), tables)
    }

    fn tunnel_lines(&self, config: &Arc<samefate_device::config::Config>) -> Vec<Place> {
        routing::tunnel_lines(&self.in_state(config))
    }

    fn protocol_filters(&self, config: &Arc<samefate_device::config::Config>) -> ProtocolFilters {
        routing::read_filters(&self.in_state(config))
    }

    /// CEF's rows give neither.
    fn route_origin(&self, [row, next]: [&str; 2]) -> Option<(&'static str, u32)> {
        // A long row goes on in the next line.
        let continued = || if next.trim().starts_with('[') { metric(next) } else { None };
        Some((protocol(row)?, metric(row).or_else(continued).unwrap_or(0)))
    }

    fn undefined_names(&self, config: &Arc<samefate_device::config::Config>) -> Vec<Diagnostic> {
        lint::undefined_names(&self.in_state(config))
    }

    fn named_policies(
        &self,
        config: &Arc<samefate_device::config::Config>,
        is_wanted: &dyn Fn(PolicyKind, &str) -> bool,
    ) -> Vec<NamedPolicy> {
        routing::read_named_policies(&self.in_state(config), is_wanted)
    }

    fn unused_names(&self, config: &Arc<samefate_device::config::Config>, files: &[Text]) -> Vec<Diagnostic> {
        lint::unused_names(&self.in_state(config), files)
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
