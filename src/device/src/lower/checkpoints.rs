//! The filters that the packets of routing protocols meet, each [`Checkpoint`] behind a port of its own.
//!
//! A packet that passes leaves by one further port. The stages are those that any other packet meets, but for the route
//! lookup, which the caller does.

use std::collections::HashMap;

use itertools::{Itertools, iproduct};
use samefate_hsa::{
    Action, Certainty, Diagnostic, Field, Match, Pipeline, Place, PortId, PortInfo, Source, Test, proto,
};

use super::lowering::{CARRY_ON, Lowering};
use super::parts::port_numbers;
use crate::config::{EXIT_INTERFACE, ProtocolFilters};
use crate::device::{Condition, Device};
use crate::digest::digest;
use crate::features::classes::ServicePolicy;
use crate::features::conventions::{Inbound, Outbound};
use crate::interface::{Direction, Interface};
use crate::routing::{Checkpoint, Family};

impl Device {
    /// Also returns the port of each checkpoint. One port serves every [`Checkpoint::Forward`] from an interface, under the key
    /// whose `to` is its `from`: the packet's [`EXIT_INTERFACE`] tells them apart.
    pub(crate) fn lower_checkpoints(
        &self,
        filters: &ProtocolFilters,
    ) -> Result<(Pipeline, HashMap<Checkpoint, PortId>), Diagnostic> {
        let mut lowering = Lowering { follows_own_packets: true, ..Lowering::new(self) };
        let checkpoints = lowering.checkpoints(filters);
        let mut numbers = port_numbers();
        let mut port =
            |lowering: &mut Lowering| lowering.builder.port(PortInfo::default(), numbers.next().unwrap_or(0));
        let passed = Action::output(port(&mut lowering));
        let mut ports = HashMap::new();
        for (checkpoint, steps) in checkpoints.into_iter().filter(|(_, steps)| !steps.is_empty()) {
            let id = port(&mut lowering);
            let entry = lowering.builder.program(steps.into_iter().chain([passed.clone()]));
            lowering.builder.set_entry(id, entry);
            ports.insert(checkpoint, id);
        }
        Ok((lowering.builder.finish()?, ports))
    }
}

impl<'a> Lowering<'a> {
    fn checkpoints(&mut self, filters: &'a ProtocolFilters) -> Vec<(Checkpoint, Vec<Action>)> {
        let config = &*self.device.config;
        let interfaces = config.routed_interfaces().into_iter().enumerate();
        let interfaces =
            interfaces.filter(|(_, interface)| interface.vrf.is_none() && interface.runs_ip()).collect_vec();
        let mut exits = Vec::new();
        for &(index, interface) in &interfaces {
            let steps = self.leaving(interface, filters);
            let is_exit = Match::all([Test::exact(EXIT_INTERFACE, index as u128)]);
            exits.push((is_exit, self.builder.program(steps), Source::default()));
        }
        let leave = self.first_match("", exits, CARRY_ON);
        let mut all = Vec::new();
        for (index, interface) in interfaces {
            let mut forwarding = self.entering(interface, filters);
            forwarding.extend(self.enter_zone(interface, Family::V4));
            forwarding.push(leave.clone());
            all.extend([
                (Checkpoint::Send(index), self.sending(interface, filters)),
                (Checkpoint::Encapsulate(index), self.cited_filter(interface, Family::V4, Direction::Out)),
                (Checkpoint::Receive(index), self.receiving(interface, filters)),
                (Checkpoint::Forward { from: index, to: index }, forwarding),
                (Checkpoint::Excuse(index), self.source_check_exceptions(interface)),
            ]);
        }
        let ports = config.ports().enumerate();
        for ((index, port), is_leaving, is_in_transit) in iproduct!(ports, [false, true], [false, true]) {
            let direction = if is_leaving { Direction::Out } else { Direction::In };
            let steps = self.crossing_port(port, direction, is_in_transit, filters);
            all.push((Checkpoint::Port { port: PortId::listed(index), is_leaving, is_in_transit }, steps));
        }
        all
    }

    /// What every packet meets as it arrives, but for the source check and the zones.
    fn entering(&mut self, interface: &'a Interface, filters: &'a ProtocolFilters) -> Vec<Action> {
        let mut steps = Vec::new();
        for step in self.conventions().inbound {
            match step {
                Inbound::Filter => {
                    let list = self.cited_filter(interface, Family::V4, Direction::In);
                    steps.extend(self.with_state(interface, Direction::In, list));
                }
                Inbound::ServicePolicy => {
                    steps.extend(self.policed(filters.policies(interface, Direction::In)));
                    // Platforms differ on whether the list of a port that only carries subinterfaces covers them.
                    let parent = self.device.config.parent_of(interface);
                    if let Some(parent) = parent.filter(|parent| !parent.runs_ip()) {
                        steps.extend(self.doubtful_list(parent, Direction::In));
                    }
                }
                Inbound::Nat => steps.extend(self.translate_on_arrival(interface)),
                Inbound::SourceCheck | Inbound::Zone | Inbound::PolicyRouting => {}
            }
        }
        steps.extend(self.unread_filter(filters.unread(interface)));
        steps
    }

    fn leaving(&mut self, interface: &'a Interface, filters: &'a ProtocolFilters) -> Vec<Action> {
        let mut steps = Vec::new();
        for step in self.conventions().outbound {
            steps.extend(match step {
                Outbound::Zone => self.leave_zone(interface, Family::V4),
                Outbound::Nat => self.translate_on_departure(interface),
                Outbound::Filter => {
                    let list = self.cited_filter(interface, Family::V4, Direction::Out);
                    self.with_state(interface, Direction::Out, list)
                }
                Outbound::ServicePolicy => self.policed(filters.policies(interface, Direction::Out)),
            });
        }
        steps.extend(self.unread_filter(filters.unread(interface)));
        steps
    }

    fn receiving(&mut self, interface: &'a Interface, filters: &'a ProtocolFilters) -> Vec<Action> {
        // The route back to a BGP neighbour may be a learnt one, so the caller checks that source.
        let check = self.check_source(interface, Family::V4);
        let mut steps = Vec::from_iter((!check.is_empty()).then(|| self.if_else(is_tcp(), vec![], check)));
        steps.extend(self.entering(interface, filters));
        if let Some(&(_, place)) = self.device.config.features.zones.members.get(&interface.name) {
            let zoned = self.enter_zone(interface, Family::V4);
            steps.push(self.surely_for_tcp(zoned, place));
        }
        for (policy, covers_all) in filters.control_plane(Direction::In) {
            let policed = self.policed([policy]);
            steps.extend(if covers_all { policed } else { vec![self.perhaps(policed, policy.place)] });
        }
        if let Some((name, place)) = &filters.receive_list {
            let permitted = self.permitted_by(name, Direction::In, *place);
            let filtered = self.ask(vec![permitted], vec![], vec![Action::Exit]);
            steps.push(self.perhaps(filtered, *place));
        }
        steps
    }

    fn sending(&mut self, interface: &'a Interface, filters: &'a ProtocolFilters) -> Vec<Action> {
        let mut steps = Vec::new();
        let own = filters.control_plane(Direction::Out).map(|(policy, _)| policy);
        for policy in own.chain(filters.policies(interface, Direction::Out)) {
            let policed = self.policed([policy]);
            steps.push(self.surely_for_tcp(policed, policy.place));
        }
        if let Some((zoned, place)) = self.leave_own_zone(interface) {
            steps.push(self.surely_for_tcp(zoned, place));
        }
        if let Some(place) = filters.local_traffic_matching {
            let list = self.cited_filter(interface, Family::V4, Direction::Out);
            steps.push(self.surely_for_tcp(list, place));
        }
        steps.extend(self.inspect_own(interface));
        steps
    }

    /// Passes the packets that may fail the interface's source check.
    fn source_check_exceptions(&mut self, interface: &'a Interface) -> Vec<Action> {
        let Some(check) = self.device.config.features.source_check(interface, Family::V4) else { return vec![] };
        let is_exception = check.exceptions.as_ref().map(|list| self.permitted_by(list, Direction::In, check.place));
        self.ask(Vec::from_iter(is_exception), vec![], vec![Action::Exit])
    }

    fn crossing_port(
        &mut self,
        port: &'a Interface,
        direction: Direction,
        is_in_transit: bool,
        filters: &'a ProtocolFilters,
    ) -> Vec<Action> {
        let config = &*self.device.config;
        let logical = config.logical_port(port);
        // A packet may take another member of the bundle.
        let mut steps = Vec::new();
        if port.name != logical.name && (direction == Direction::In || is_in_transit) {
            steps.extend(self.doubtful_list(port, direction));
        }
        let Some(port_vlans) = config.port_vlans(logical) else { return steps };
        let mut own = self.cited_filter(logical, Family::V4, direction);
        own.extend(self.policed(filters.policies(logical, direction)));
        own.extend(self.unread_filter(filters.unread(logical)));
        if direction == Direction::Out && !is_in_transit && !own.is_empty() {
            own = vec![self.perhaps(own, logical.place)];
        }
        steps.extend(own);
        // A packet for the switch itself meets the VLAN map at its interface, where its VLAN is known.
        if is_in_transit {
            steps.extend(self.unread_filter(filters.vlan_map(port_vlans.vlans().iter())));
        }
        steps
    }

    /// An interface's list, for packets that may or may not meet it.
    fn doubtful_list(&mut self, interface: &'a Interface, direction: Direction) -> Option<Action> {
        let (_, place) = interface.access_group(Family::V4, direction)?;
        let list = self.cited_filter(interface, Family::V4, direction);
        Some(self.perhaps(list, *place))
    }

    fn policed(&mut self, policies: impl IntoIterator<Item = &'a ServicePolicy>) -> Vec<Action> {
        policies.into_iter().flat_map(|policy| self.serve(policy, digest(policy.place))).collect()
    }

    fn unread_filter(&mut self, line: Option<Place>) -> Option<Action> {
        let why = "a filter that isn't modelled";
        line.map(|place| self.undecided(Condition::UnreadProtocolFilter(place), why, place))
    }

    /// Runs a filter on which platforms differ: some keep the packets of OSPF and RIP from it, and none those of BGP.
    fn surely_for_tcp(&mut self, steps: Vec<Action>, place: Place) -> Action {
        let perhaps = self.perhaps(steps.clone(), place);
        self.if_else(is_tcp(), steps, vec![perhaps])
    }

    /// Runs the steps only if a variable says that they apply.
    fn perhaps(&mut self, steps: Vec<Action>, place: Place) -> Action {
        let (key, label) = (Condition::FilterAppliesToProtocols(place), "a filter on routing protocols");
        let applies = self.holds(key, label, ["passed over", "applied"], Certainty::Unknown, place);
        self.if_holds(applies, steps, vec![])
    }
}

fn is_tcp() -> Match {
    Match::all([Test::exact(Field::PROTO, proto::TCP)])
}
