//! Lowers a router to stages: the port and its tag, bridging, the inbound list, one shared stage for each route
//! table, then each next hop.

mod acl;
mod conditions;
mod egress;
mod features;
mod guards;
mod ingress;
mod lists;
mod opaque_lines;
mod ports;
mod probes;
mod routing;
mod switching;

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use itertools::Itertools;
pub use ports::sockets;
use samefate_hsa::{
    Action, Builder, Call, Diagnostic, Field, InterfaceId, Match, Pipeline, Place, PortId, ProgramId, Role, Rule,
    Source, StageId, Test, vlan,
};

use crate::acl::{Contents, GroupKind};
use crate::config::{Hop, Route};
use crate::device::Device;
use crate::device::fingerprints::Fingerprints;
use crate::interface::{Direction, Interface};
use crate::interface_name::InterfaceName;
use crate::routing::{Family, TableId};

const BROADCAST_MAC: u128 = 0xffff_ffff_ffff;
const GROUP_BIT: u64 = 1 << 40;

type ByInterface<'a, T> = HashMap<&'a InterfaceName, T>;

struct Lowering<'a> {
    device: &'a Device,
    fingerprints: Fingerprints<'a>,
    builder: Builder,
    switch: switching::Switch<'a>,
    neighbours: egress::Neighbours<'a>,
    /// The subinterfaces of each port.
    children: HashMap<InterfaceName, Vec<&'a Interface>>,
    has_tags: bool,
    ports: ByInterface<'a, PortId>,
    interface_ids: ByInterface<'a, InterfaceId>,
    /// The opaque actions that a packet meets as it arrives on an interface, and as it leaves by one.
    on_ingress: ByInterface<'a, Vec<Action>>,
    on_egress: ByInterface<'a, Vec<Action>>,

    // What has been lowered already.
    /// By the list's name, its direction, and what a permit and a deny run.
    acl_stages: HashMap<(&'a str, Direction, ProgramId, ProgramId), StageId>,
    groups: HashMap<(GroupKind, String), Arc<Contents<'a>>>,
    faults_reported: HashSet<Place>,
    features: features::FeatureStages,
    admissions: ByInterface<'a, Vec<Action>>,
    route_tables: HashMap<TableId, Arc<Vec<Route>>>,
    lookups: HashMap<TableId, Action>,
    hop_actions: HashMap<(Hop, Family), Vec<Action>>,
    vrfs_with_arp: HashMap<&'a Option<String>, bool>,
    bundle_exits: HashMap<u128, Action>,
}

impl Device {
    /// The device as stages. Its ports are those of [`ports`](Self::ports), in that order, then a control port for
    /// each guarded way into the router. After [`reconcile`](crate::reconcile), both sides have those in one order.
    pub fn lower(&self) -> Result<Pipeline, Diagnostic> {
        let mut lowering = Lowering::new(self);
        lowering.declare_ports();
        lowering.place_opaque_lines();
        lowering.fill_entries();
        lowering.add_guard_ports();
        lowering.warn_of_missing_lists();
        lowering.builder.finish()
    }

    /// Access lists alone, given as pairs of a port's name and a list's. A packet that its port's list
    /// permits leaves unchanged by one further port, `permit`.
    pub fn lower_acls(&self, lists: &[(String, String)]) -> Result<Pipeline, Diagnostic> {
        lists::lists(self, lists)
    }
}

/// Never runs out: the builder refuses too many ports before the numbers repeat.
fn port_numbers() -> impl Iterator<Item = u16> {
    (1..=u16::MAX).cycle()
}

fn call(stage: StageId) -> Action {
    Action::Call(stage, Call::Inline)
}

fn is_type(kind: u128) -> Test {
    Test::exact(Field::ETH_TYPE, kind)
}

fn has_tag(id: u16) -> Test {
    Test::masked(Field::VLAN, vlan::PRESENT | u128::from(id), vlan::PRESENT | vlan::ID)
}

fn set_tag(id: u16) -> Action {
    Action::set(Field::VLAN, vlan::PRESENT | u128::from(id))
}

fn address_bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl<'a> Lowering<'a> {
    fn new(device: &'a Device) -> Lowering<'a> {
        let mut builder = Builder::default();
        device.config.warnings.iter().for_each(|warning| builder.warn(warning.clone()));
        crate::acl::warnings(&device.config.acls).for_each(|warning| builder.warn(warning));
        let children =
            device.config.interfaces.values().filter_map(|it| Some((it.name.parent()?, it))).into_group_map();
        let switch = switching::Switch::of(device);
        Lowering {
            device,
            fingerprints: Fingerprints::new(device),
            builder,
            has_tags: !(children.is_empty() && switch.ports.is_empty()),
            switch,
            neighbours: egress::neighbours(device),
            children,
            ports: HashMap::new(),
            interface_ids: HashMap::new(),
            on_ingress: HashMap::new(),
            on_egress: HashMap::new(),
            acl_stages: HashMap::new(),
            groups: HashMap::new(),
            faults_reported: HashSet::new(),
            features: Default::default(),
            admissions: HashMap::new(),
            route_tables: HashMap::new(),
            lookups: HashMap::new(),
            hop_actions: HashMap::new(),
            vrfs_with_arp: HashMap::new(),
            bundle_exits: HashMap::new(),
        }
    }

    /// A stage in which the first rule that matches decides.
    fn first_match(
        &mut self,
        name: String,
        rules: Vec<(Match, ProgramId, Source)>,
        miss: (ProgramId, Source),
    ) -> Action {
        let id = self.builder.stage(name);
        let ranked = rules.into_iter().rev().zip(0..);
        let stage = self.builder.stage_mut(id);
        stage.rules =
            ranked.map(|((matches, program, source), priority)| Rule { priority, matches, program, source }).collect();
        (stage.miss, stage.miss_source) = miss;
        call(id)
    }

    /// The actions as one. Programs that end in it meet there, so the composer follows them on only once.
    fn shared(&mut self, actions: Vec<Action>) -> Action {
        let program = self.builder.program(actions);
        self.first_match(String::new(), vec![], (program, Source::default()))
    }

    /// Gives a role to the stages that these actions call, unless they have one.
    fn cast<T: AsRef<[Action]>>(&mut self, role: Role, actions: T) -> T {
        for action in actions.as_ref() {
            if let Action::Call(id, _) = *action
                && self.builder.stage_mut(id).role == Role::Helper
            {
                self.builder.stage_mut(id).role = role;
            }
        }
        actions
    }

    /// The device takes any one of the paths.
    fn any_of(&mut self, paths: Vec<Vec<Action>>) -> Vec<Action> {
        match paths.into_iter().exactly_one() {
            Ok(only) => only,
            Err(paths) => vec![Action::Choose(paths.map(|path| self.builder.program(path)).collect())],
        }
    }
}
