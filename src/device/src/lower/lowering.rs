//! What all parts of a device's lowering share, and the ways in which they join actions into stages.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use itertools::Itertools;
use samefate_hsa::{
    Action, Builder, Certainty, Field, InterfaceId, Key, Match, Place, PortId, ProgramId, Role, Rule, Source, StageId,
    Test, Variable, VariableId,
};

use super::parts::call;
use super::switch::Switch;
use crate::acl::{Contents, GroupKind};
use crate::config::{ArpRow, Hop, Route, rows_of};
use crate::device::fingerprints::Fingerprints;
use crate::device::{Condition, Device, opaque};
use crate::features::conventions::FeatureConventions;
use crate::interface::{Direction, Interface};
use crate::interface_name::InterfaceName;
use crate::routes;
use crate::routing::{Family, TableId, covering_prefixes};

type Neighbours<'a> = HashMap<&'a InterfaceName, BTreeMap<IpAddr, &'a ArpRow>>;
/// For each interface, the positions in a table of its routes and of the routes directly inside them.
pub type RoutesByExit = HashMap<InterfaceName, Vec<usize>>;
type ByInterface<'a, T> = HashMap<&'a InterfaceName, T>;

/// What a stage runs, and cites, if no rule matches.
type Miss = (ProgramId, Source);
pub const CARRY_ON: Miss = (ProgramId::NOTHING, Source { place: None, note: None });

/// The state of one device's lowering. Each of the other modules adds the methods for its part of the device.
pub struct Lowering<'a> {
    pub device: &'a Device,
    pub fingerprints: Fingerprints<'a>,
    pub builder: Builder,
    pub switch: Switch<'a>,
    pub neighbours: Neighbours<'a>,
    /// The subinterfaces of each port.
    pub children: HashMap<InterfaceName, Vec<&'a Interface>>,
    /// Some frame may carry a VLAN tag.
    pub has_tags: bool,
    /// The packets that the device itself sends are lowered too, so their sessions are known.
    pub follows_own_packets: bool,
    pub ports: ByInterface<'a, PortId>,
    pub interface_ids: ByInterface<'a, InterfaceId>,
    /// The opaque actions that a packet meets as it arrives on an interface, and as it leaves by one.
    pub on_ingress: ByInterface<'a, Vec<Action>>,
    pub on_egress: ByInterface<'a, Vec<Action>>,
    pub cache: Cache<'a>,
}

/// What has been lowered or reported already, so that it is done only once.
#[derive(Default)]
pub struct Cache<'a> {
    /// The key is the list's name, its direction, what a permit and a deny run, and whether it tracks sessions.
    pub acl_stages: HashMap<(&'a str, Direction, [ProgramId; 2], bool), StageId>,
    pub groups: HashMap<(GroupKind, String), Arc<Contents<'a>>>,
    pub faults_reported: HashSet<Place>,
    /// The kinds and names of the undefined things that features have warned of.
    pub missing_names: HashSet<(&'static str, String)>,
    pub are_features_set_aside: bool,
    pub probes: Option<Option<Action>>,
    pub reflexive_usages: HashMap<(Family, String), ReflexiveUsage>,
    /// The key is an outside interface's VRF, and the numbers of the others that it serves.
    pub inward_nat: HashMap<(&'a Option<String>, Vec<u128>), Action>,
    pub policy_routes: HashMap<(String, TableId), Action>,
    pub departures: HashMap<(InterfaceName, Family), Vec<Action>>,
    pub table_questions: HashMap<(TableQuestion, TableId), Action>,
    pub routes_by_exit: HashMap<TableId, RoutesByExit>,
    /// The key says whether the default route counts, and what a failure and an own address run.
    pub loose_checks: HashMap<(TableId, bool, [ProgramId; 2]), Action>,
    pub bridging: Option<Action>,
    /// For each program that sends by a switch port, the same behind the port's outbound lists.
    pub filtered_exits: HashMap<ProgramId, Action>,
    pub admissions: ByInterface<'a, Vec<Action>>,
    pub route_tables: HashMap<TableId, Arc<Vec<Route>>>,
    pub lookups: HashMap<TableId, Action>,
    pub hop_actions: HashMap<(Hop, Family), Vec<Action>>,
    pub vrfs_with_arp: HashMap<&'a Option<String>, bool>,
    pub bundle_exits: HashMap<u128, Action>,
}

/// What a config does with one reflexive list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReflexiveUsage {
    /// Nothing adds to it, or nothing evaluates it.
    Idle,
    Tracked,
    /// An entry that can't be read, or a list on a switch port, may add to it.
    Unknown,
}

/// What a stage answers about a packet's place in a route table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TableQuestion {
    KindOfSource,
    IsTransit,
    LacksSpecificRoute,
}

impl<'a> Lowering<'a> {
    pub fn new(device: &'a Device) -> Lowering<'a> {
        let mut builder = Builder::default();
        device.config.warnings.iter().for_each(|warning| builder.warn(warning.clone()));
        crate::acl::warnings(&device.config.acls).for_each(|warning| builder.warn(warning));
        let children = device.config.subinterfaces();
        let switch = Switch::of(device);
        Lowering {
            device,
            fingerprints: Fingerprints::new(device),
            builder,
            has_tags: !(children.is_empty() && switch.ports.is_empty() && device.config.bridge_domains.is_empty()),
            follows_own_packets: false,
            switch,
            neighbours: neighbours(device),
            children,
            ports: HashMap::new(),
            interface_ids: HashMap::new(),
            on_ingress: HashMap::new(),
            on_egress: HashMap::new(),
            cache: Cache::default(),
        }
    }

    pub fn conventions(&self) -> &'a FeatureConventions {
        &self.device.config.features.conventions
    }

    pub fn new_stage(&mut self, name: &str, rules: Vec<Rule>, miss: Miss) -> StageId {
        let id = self.builder.stage(name);
        let stage = self.builder.stage_mut(id);
        (stage.rules, (stage.miss, stage.miss_source)) = (rules, miss);
        id
    }

    pub fn if_else(&mut self, matches: Match, then: Vec<Action>, otherwise: Vec<Action>) -> Action {
        let [then, otherwise] = [then, otherwise].map(|actions| self.builder.program(actions));
        self.builder.branch(matches, then, otherwise)
    }

    pub fn if_holds(&mut self, test: Test, then: Vec<Action>, otherwise: Vec<Action>) -> Action {
        self.if_else(Match::all([test]), then, otherwise)
    }

    /// A stage in which the first rule that matches decides.
    pub fn first_match(&mut self, name: &str, rules: Vec<(Match, ProgramId, Source)>, miss: Miss) -> Action {
        let ranked = rules.into_iter().rev().zip(0..);
        let rules = ranked.map(|((matches, program, source), priority)| Rule { priority, matches, program, source });
        call(self.new_stage(name, rules.collect(), miss))
    }

    /// Joins actions into one call. Programs that end in it meet there, so the composer follows them on only once.
    pub fn shared(&mut self, actions: Vec<Action>) -> Action {
        let program = self.builder.program(actions);
        self.first_match("", vec![], (program, Source::default()))
    }

    /// Gives a role to the stages that these actions call, unless they have one.
    pub fn with_role<T: AsRef<[Action]>>(&mut self, role: Role, actions: T) -> T {
        for action in actions.as_ref() {
            if let Action::Call(id, _) = *action
                && self.builder.stage_mut(id).role == Role::Helper
            {
                self.builder.stage_mut(id).role = role;
            }
        }
        actions
    }

    /// Lets the device take any one of the paths.
    pub fn any_of(&mut self, paths: Vec<Vec<Action>>) -> Vec<Action> {
        match paths.into_iter().exactly_one() {
            Ok(only) => only,
            Err(paths) => vec![Action::Choose(paths.map(|path| self.builder.program(path)).collect())],
        }
    }

    /// A test that a Boolean variable is true. `words` say what false and true mean.
    pub fn holds(&mut self, key: Condition, label: &str, words: [&str; 2], certainty: Certainty, at: Place) -> Test {
        let variable = Variable::boolean(Key::new(key), label.into(), words, certainty, at.into());
        Test::exact(self.builder.variable(variable).field(), 1)
    }

    /// A variable that holds a number of `width` bits.
    pub fn unknown(&mut self, key: Condition, label: &str, width: u8, certainty: Certainty, at: Place) -> VariableId {
        let (key, label) = (Key::new(key), label.into());
        self.builder.variable(Variable { key, label, width, values: vec![], certainty, source: at.into() })
    }

    /// A variable that is zero for "absent", and counts from 1 through the `cases`.
    pub fn one_of(
        &mut self,
        key: Condition,
        label: &str,
        cases: Vec<String>,
        certainty: Certainty,
        at: Source,
    ) -> Field {
        let width = (usize::BITS - cases.len().leading_zeros()).max(1) as u8;
        let values = (0..).zip(["absent".to_owned()].into_iter().chain(cases)).collect();
        let variable = Variable { key: Key::new(key), label: label.into(), width, values, certainty, source: at };
        self.builder.variable(variable).field()
    }

    /// A step after which the packet's fate is not known.
    pub fn undecided(&mut self, key: Condition, why: &str, place: impl Into<Option<Place>>) -> Action {
        self.builder.opaque(opaque(key, why, place))
    }

    /// Adds a setting: no packet meets it, but a change to it is undecided.
    pub fn set_aside(&mut self, key: Condition, why: &str, place: impl Into<Option<Place>>) {
        self.builder.setting(opaque(key, why, place));
    }
}

/// The ARP table, overridden by the config's own entries.
fn neighbours(device: &Device) -> Neighbours<'_> {
    let global = TableId::default();
    let subnets: HashMap<IpNet, &InterfaceName> =
        routes::own_addresses(&device.config, &global).map(|(name, address, _)| (address.trunc(), name)).collect();
    let mut neighbours = Neighbours::new();
    for row in rows_of(&device.tables.arp).chain(&device.config.static_arp) {
        let by_subnet = || covering_prefixes(row.address).find_map(|net| subnets.get(&net).copied());
        // The row of an address that the router once had names no neighbour.
        let is_foreign = |name: &&InterfaceName| !row.is_permanent || device.known_mac(name) != Some(row.mac);
        if let Some(interface) = row.interface.as_ref().or_else(by_subnet).filter(is_foreign) {
            neighbours.entry(interface).or_default().insert(row.address, row);
        }
    }
    neighbours
}
