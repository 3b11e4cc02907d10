//! The steps between an interface's access lists and the route lookup, in the order of the device's conventions.

mod aside;
mod checkpoints;
mod classes;
mod conditions;
mod crypto;
mod firewall;
mod nat;
mod policy;
mod source_check;

use std::collections::{HashMap, HashSet};

use samefate_hsa::{Action, Field, Role};

use super::Lowering;
use crate::features::conventions::{Inbound, Outbound};
use crate::interface::{Direction, Interface};
use crate::interface_name::InterfaceName;
use crate::routing::{Family, TableId};

/// Holds the answer of a stage until the next one has read it. It is zero otherwise, so that paths meet again.
const ANSWER: Field = Field::register(1);
/// This is 1 if the packet came in by one of NAT's inside interfaces.
const FROM_INSIDE: Field = Field::register(2);
/// The two ends of the flow that made a NAT entry.
const HOST: Field = Field::register(3);
const PEER: Field = Field::register(4);
/// The number of the zone that the packet came from, or zero.
const ZONE: Field = Field::register(5);
/// The port that NAT picks for a flow.
const PICKED_PORT: Field = Field::register(6);

/// What a stage answers about a packet's place in a route table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TableQuestion {
    KindOfSource,
    IsTransit,
    LacksSpecificRoute,
}

/// The stages that have been lowered already, which interfaces share.
#[derive(Default)]
pub(super) struct FeatureStages {
    source_checks: source_check::Stages,
    policies: HashMap<(String, TableId), Action>,
    are_set_aside: bool,
    inward_nat: Option<Action>,
    departures: HashMap<(InterfaceName, Family), Vec<Action>>,
    table_questions: HashMap<(TableQuestion, TableId), Action>,
    missing_names: HashSet<(&'static str, String)>,
    pub(super) probes: Option<Option<Action>>,
}

impl<'a> Lowering<'a> {
    /// Runs the inbound list, which is `filter`, and all else before the route lookup. `Exit` ends the packet.
    pub(super) fn on_arrival(&mut self, interface: &'a Interface, family: Family, filter: Vec<Action>) -> Vec<Action> {
        let mut actions = Vec::new();
        for step in self.conventions().inbound {
            actions.extend(match step {
                Inbound::Filter if family == Family::V4 => {
                    self.filter_with_state(interface, Direction::In, filter.clone())
                }
                Inbound::Filter => filter.clone(),
                Inbound::SourceCheck => {
                    let check = self.check_source(interface, family);
                    self.cast(Role::SourceCheck, check)
                }
                Inbound::ServicePolicy => self.service_policy(interface, family, Direction::In),
                Inbound::Zone => self.enter_zone(interface, family),
                Inbound::Nat | Inbound::PolicyRouting if family == Family::V6 => vec![],
                Inbound::Nat => {
                    let translation = self.translate_on_arrival(interface);
                    self.cast(Role::Nat, translation)
                }
                Inbound::PolicyRouting => self.route_by_policy(interface),
            });
        }
        self.cast(Role::Policy, actions)
    }

    /// Runs the outbound list, which is `filter`, and all else between lowering the TTL and framing.
    pub(super) fn on_departure(
        &mut self,
        interface: &'a Interface,
        family: Family,
        filter: Vec<Action>,
    ) -> Vec<Action> {
        let key = (interface.name.clone(), family);
        if let Some(actions) = self.features.departures.get(&key) {
            return actions.clone();
        }
        let mut actions = Vec::new();
        for step in self.conventions().outbound {
            actions.extend(match step {
                Outbound::Zone => self.leave_zone(interface, family),
                Outbound::Nat if family == Family::V6 => vec![],
                Outbound::Nat => {
                    let translation = self.translate_on_departure(interface);
                    self.cast(Role::Nat, translation)
                }
                Outbound::Filter if family == Family::V4 => {
                    self.filter_with_state(interface, Direction::Out, filter.clone())
                }
                Outbound::Filter => filter.clone(),
                Outbound::ServicePolicy => self.service_policy(interface, family, Direction::Out),
            });
        }
        let actions = self.cast(Role::Policy, actions);
        self.features.departures.insert(key, actions.clone());
        actions
    }

    /// Runs an IPv4 list, with the features that can take a packet past it.
    fn filter_with_state(
        &mut self,
        interface: &'a Interface,
        direction: Direction,
        filter: Vec<Action>,
    ) -> Vec<Action> {
        let filter = self.inspect(interface, direction, filter);
        self.protect(interface, direction, filter)
    }
}
