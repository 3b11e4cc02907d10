//! What a router's filters do to the packets of routing protocols.

use std::collections::HashMap;
use std::sync::OnceLock;

use itertools::Itertools;
use samefate_hsa::{
    Certainty, Fate, Field, Header, Influence, Pipeline, PortId, Source, Variable, Walk, play, tcp_flag,
};

use crate::config::{EXIT_INTERFACE, ProtocolFilters};
use crate::device::Device;
use crate::interface::Interface;
use crate::routing::{AfterSyn, Checkpoint, ControlFilters, FilterOutcome};

struct Stages {
    pipeline: Pipeline,
    ports: HashMap<Checkpoint, PortId>,
}

/// The filters are lowered only once a packet comes to an interface that has some.
pub(super) struct LoweredFilters {
    device: Device,
    lines: ProtocolFilters,
    /// Whether each routed interface has a filter, and whether each port has one.
    is_filtered: [Vec<bool>; 2],
    /// The error is the line that keeps them from being lowered.
    stages: OnceLock<Result<Stages, Source>>,
}

impl LoweredFilters {
    /// Returns `None` if the router has no filter at all.
    pub fn new(device: &Device, lines: ProtocolFilters) -> Option<LoweredFilters> {
        let config = &*device.config;
        let may_stop = |interface: &Interface| lines.may_stop(config, interface);
        let on_interface = |own: &Interface| may_stop(own) || config.parent_of(own).is_some_and(may_stop);
        let on_port = |port: &Interface| {
            let logical = config.logical_port(port);
            port.bundle.is_some() && may_stop(port) || may_stop(logical) && config.port_vlans(logical).is_some()
        };
        let interfaces = config.routed_interfaces().into_iter().map(on_interface).collect_vec();
        let ports = config.ports().map(on_port).collect_vec();
        let has_any = interfaces.contains(&true) || ports.contains(&true);
        let is_filtered = [interfaces, ports];
        has_any.then(|| LoweredFilters { device: device.clone(), lines, is_filtered, stages: OnceLock::new() })
    }

    fn stages(&self) -> &Result<Stages, Source> {
        self.stages.get_or_init(|| match self.device.lower_checkpoints(&self.lines) {
            Ok((pipeline, ports)) => Ok(Stages { pipeline, ports }),
            Err(problem) => Err(Source { place: problem.place, note: None }),
        })
    }

    fn may_stop(&self, at: Checkpoint) -> bool {
        let [interfaces, ports] = self.is_filtered.each_ref().map(|all| move |index| all.get(index) == Some(&true));
        match at {
            Checkpoint::Send(index)
            | Checkpoint::Encapsulate(index)
            | Checkpoint::Receive(index)
            | Checkpoint::Excuse(index) => interfaces(index),
            Checkpoint::Forward { from, to } => interfaces(from) || interfaces(to),
            Checkpoint::Port { port, .. } => ports(port.index()),
        }
    }
}

impl ControlFilters for LoweredFilters {
    fn outcome(&self, at: Checkpoint, packet: &Header) -> FilterOutcome {
        if !self.may_stop(at) {
            return FilterOutcome::Passes;
        }
        let stages = match self.stages() {
            Ok(stages) => stages,
            Err(source) => return FilterOutcome::Unknown(*source),
        };
        let Some(entering) = stages.entry(at, packet) else { return FilterOutcome::Passes };
        let alone = stages.follow(std::slice::from_ref(&entering));
        let after_syn = AfterSyn::of(packet).filter(|_| stages.pipeline.tracks_connections());
        let Some(AfterSyn { is_reply, is_same_path }) = after_syn else { return alone };
        let syn = packet.clone().with(Field::TCP_FLAGS, tcp_flag::SYN);
        let opening = if is_reply { stages.entry(at.reversed(), &reversed(&syn)) } else { stages.entry(at, &syn) };
        let in_session = opening.map_or(alone, |opening| stages.follow(&[opening, entering]));
        let is_own_reply = is_reply && matches!(at, Checkpoint::Receive(_));
        match (in_session, self.lines.local_policy) {
            (FilterOutcome::Dropped, Some(line)) if is_own_reply => FilterOutcome::Unknown(line.into()),
            _ if is_same_path || in_session == alone => in_session,
            _ => FilterOutcome::Unknown(self.device.config.stateful_line().map(Source::from).unwrap_or_default()),
        }
    }

    fn may_be_unknown(&self) -> bool {
        let rewrites = !self.device.config.features.nat.sides.is_empty();
        let is_unsure = |Stages { pipeline, .. }: &Stages| {
            !pipeline.variables().is_empty() || !pipeline.opaques().is_empty() || pipeline.tracks_connections()
        };
        rewrites || self.stages().as_ref().map_or(true, is_unsure)
    }
}

fn reversed(packet: &Header) -> Header {
    let pairs = [[Field::IP_SRC, Field::IP_DST], [Field::SRC_PORT, Field::DST_PORT]];
    pairs.into_iter().fold(packet.clone(), |reply, [a, b]| reply.with(a, packet.get(b)).with(b, packet.get(a)))
}

impl Stages {
    /// The port and the header by which a packet comes to a checkpoint, unless nothing is checked there.
    fn entry(&self, at: Checkpoint, packet: &Header) -> Option<(PortId, Header)> {
        let (at, packet) = match at {
            Checkpoint::Forward { from, to } => {
                (Checkpoint::Forward { from, to: from }, packet.clone().with(EXIT_INTERFACE, to as u128))
            }
            other => (other, packet.clone()),
        };
        Some((*self.ports.get(&at)?, packet))
    }

    /// What becomes of the last of these packets.
    fn follow(&self, session: &[(PortId, Header)]) -> FilterOutcome {
        let at_rest = |variable: &Variable, _| (variable.certainty == Certainty::Zero).then_some(0);
        let played = play(&self.pipeline, session, Walk { values: Some(&at_rest), ..Walk::default() });
        let (Some(fates), Some((_, packet))) = (played.ok().and_then(|mut fates| fates.pop()), session.last()) else {
            let first = self.pipeline.variables().first();
            return FilterOutcome::Unknown(first.map(|variable| variable.source).unwrap_or_default());
        };
        let outcomes = fates.iter().map(|fate| self.judge(fate, packet)).collect_vec();
        if let Ok(&outcome) = outcomes.iter().all_equal_value() {
            return outcome;
        }
        let guessed = fates.iter().flat_map(|fate| &fate.given).find(|given| !given.supplied);
        FilterOutcome::Unknown(guessed.map(|given| self.pipeline.variable(given.variable).source).unwrap_or_default())
    }

    fn judge(&self, fate: &Fate, packet: &Header) -> FilterOutcome {
        let mut opaques = fate.opaque.iter().map(|(id, _)| self.pipeline.opaque(*id));
        if let Some(line) = opaques.find(|line| line.influence == Influence::Decides) {
            return FilterOutcome::Unknown(line.source);
        }
        let Some(sent) = fate.outputs.first() else { return FilterOutcome::Dropped };
        let is_kept = |field| !packet.has(field) || sent.header.get(field) == packet.get(field);
        if [Field::IP_SRC, Field::IP_DST, Field::DST_PORT].into_iter().all(is_kept) {
            return FilterOutcome::Passes;
        }
        // NAT has readdressed it, so it may come to another router, or seem to come from one.
        let last_line = fate.steps.iter().map(|step| step.source).rfind(|source| source.place.is_some());
        FilterOutcome::Unknown(last_line.unwrap_or_default())
    }
}
