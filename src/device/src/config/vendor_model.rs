//! What a device asks its translator later, because the answer depends on its state or is seldom needed.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use samefate_hsa::{Diagnostic, Place, Text};

use super::Config;
use super::protocol_filters::ProtocolFilters;
use crate::interface_name::InterfaceName;
use crate::routing::policy::{NamedPolicy, PolicyKind};
use crate::routing::{Gap, GapKind, Protocol, RoutingSettings, SettingsByTable, TableId};

/// What the computed routes say of a line that was read. Of several tables' views of one line, the greatest holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RoutingLine {
    /// It changes no converged route, and nothing else that is compared.
    Inert,
    /// The same, but only among routers whose configs are all read: an unknown neighbour may depend on it.
    InertInSnapshot,
    /// They show all that it does.
    Modelled,
    /// It changes none of them, but does something else, so a change to it is undecided.
    Opaque,
}

/// What each routing protocol of one IPv4 table is set to, and what that shows of each line.
#[derive(Default)]
pub struct ProtocolSettings {
    pub settings: RoutingSettings,
    pub lines: HashMap<Place, RoutingLine>,
    /// The config uses this VRF without defining it for IPv4, so the device may refuse the lines that use it.
    pub is_undefined: bool,
}

/// What a translator keeps of its own model of a device. The defaults suit a device that runs no routing protocol.
///
/// Each `config` is the translator's own, but with the interfaces up and down as they are now.
pub trait VendorModel: Any + Send + Sync + RefUnwindSafe {
    /// A name as a user or a line may type it.
    fn interface_name(&self, typed: &str) -> InterfaceName {
        InterfaceName::ethernet(typed)
    }

    /// Adds the protocols to `tables`, which have the static routes, and may add further VRFs. Interfaces are numbered
    /// as in [`Config::routed_interfaces`]. A gap with no protocol is in the route table itself.
    fn protocols(&self, _config: &Arc<Config>, tables: SettingsByTable) -> BTreeMap<TableId, ProtocolSettings> {
        let bare = |(table, settings)| (table, ProtocolSettings { settings, ..ProtocolSettings::default() });
        tables.into_iter().map(bare).collect()
    }

    /// The lines whose whole effect is whether the ends of its tunnels agree.
    fn tunnel_lines(&self, _config: &Arc<Config>) -> Vec<Place> {
        vec![]
    }

    fn protocol_filters(&self, _config: &Arc<Config>) -> ProtocolFilters {
        ProtocolFilters::default()
    }

    /// The protocol and the metric of a captured route, from its row and the line after it. No fate depends on them,
    /// and a table may have millions of rows, so they are not kept.
    fn route_origin(&self, _rows: [&str; 2]) -> Option<(&'static str, u32)> {
        None
    }

    /// The names that opaque lines and definitions use, but that nothing defines.
    fn undefined_names(&self, _config: &Arc<Config>) -> Vec<Diagnostic> {
        vec![]
    }

    /// The route maps and lists of routes whose kinds and names are wanted.
    fn named_policies(&self, _config: &Arc<Config>, _is_wanted: &dyn Fn(PolicyKind, &str) -> bool) -> Vec<NamedPolicy> {
        vec![]
    }

    /// The lists and definitions that no line of these files names.
    fn unused_names(&self, _config: &Arc<Config>, _files: &[Text]) -> Vec<Diagnostic> {
        vec![]
    }
}

/// The model of a device that no translator made.
impl VendorModel for () {}

/// A line that routes depend on, but that isn't modelled. `what` completes "routes depend on".
pub fn routing_gap(kind: GapKind, enters: Vec<Protocol>, place: Place, what: &str) -> Gap {
    let when = if kind == GapKind::OnFailure { "after a failure, routes" } else { "routes" };
    Gap { kind, why: format!("{when} depend on {what}, which isn't modelled"), source: place.into(), enters }
}
