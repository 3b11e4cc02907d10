//! What one side of a comparison knows about the other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use ipnet::IpNet;
use samefate_hsa::{Opaque, Place, Source};

use super::LineKey;
use super::roles::OpenElections;
use crate::guards::Guard;
use crate::interface::Direction;
use crate::interface_name::InterfaceName;
use crate::routing::{Family, TableId};

/// What lining the two sides up found out about the other side.
#[derive(Clone, Default)]
pub(crate) struct Comparison {
    /// The other side is a configured device too, and not programmed stages.
    pub is_paired: bool,
    /// The name that both sides use for an interface, where it is not this side's.
    pub shared_names: HashMap<InterfaceName, InterfaceName>,
    /// The filters that differ, by shared name, in one order on both sides.
    pub changed_filters: Vec<(InterfaceName, Family, Direction)>,
    /// Routes or neighbours may differ.
    pub forwarding_changed: bool,
    /// The interfaces that a learnt route could use on either side, by shared name.
    pub learnt_exits: BTreeMap<TableId, Vec<InterfaceName>>,
    /// What the captured tables don't show, in one order on both sides.
    pub dormant_exits: BTreeMap<TableId, Vec<DormantExit>>,
    /// The table holds routes that neither config explains.
    pub table_has_learnt_routes: bool,
    /// In these tables, the routes of both sides show all that a change to routing does.
    pub known_tables: BTreeSet<TableId>,
    /// The prefixes whose static routes changed, and change nothing but where this router sends packets.
    pub local_statics: BTreeSet<(TableId, IpNet)>,
    /// The opaque lines that both sides have.
    pub shared_lines: HashSet<LineKey>,
    /// The ports that check their hosts differently, by shared name.
    pub changed_checks: HashSet<InterfaceName>,
    /// What the elections of both sides leave open.
    pub elections: Option<[OpenElections; 2]>,
    /// The lines of its tunnels, if the network holds them against the far ends on both sides.
    pub checked_tunnel_lines: BTreeSet<Place>,
    /// The ways into the router that get a port, in one order on both sides.
    pub guards: Option<Vec<Guard>>,
    /// Changes that only a look at both sides reveals.
    pub doubts: Vec<Opaque>,
}

/// An interface that packets may leave by, though a captured table doesn't send them there.
#[derive(Clone)]
pub(crate) struct DormantExit {
    /// Its shared name.
    pub interface: InterfaceName,
    /// The longest of these that holds a destination says whether it may.
    pub prefixes: Vec<(IpNet, bool)>,
    pub source: Source,
}
