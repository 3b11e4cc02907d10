//! A switch that is given as stages, in any state of its links.
//!
//! Its flows stay as they are when a link fails. Only the groups that watch ports react.

use std::ops::Deref;
use std::sync::Arc;

use samefate_hsa::{Diagnostic, Match, Opaque, Pipeline, Place, PortId, PortInfo, Role, Stage, accepted_macs};

use crate::link::Node;
use crate::member::{DeviceState, FibDependencies, Forwarder, Member};

#[derive(Clone)]
pub struct Datapath {
    pub pipeline: Arc<Pipeline>,
    pub readings: Arc<[CapturedSetting]>,
    /// The opaque actions that stand for calls of groups which no file defines.
    pub undefined_groups: Arc<[Opaque]>,
    /// Gives the values that the switch's own state, such as that of a connection, can have in any table.
    pub possible_states: fn() -> Match,
    /// `None` if no group watches a port.
    pub failover: Option<Arc<dyn Failover>>,
}

/// A setting that only some captures hold. It counts as changed only if both sides have it.
#[derive(Clone, Debug)]
pub struct CapturedSetting {
    /// What reports call it. The other side has its own value under the same words.
    pub subject: String,
    /// This may hold a secret, so it is compared and never shown.
    pub value: String,
    pub place: Place,
}

/// The part of a switch that reacts to the loss of a link.
pub trait Failover: Send + Sync {
    /// The ports that groups watch, sorted.
    fn watched(&self) -> Vec<PortId>;

    /// The switch with these ports down. With `is_only_state`, the buckets that stand by for other states are left out.
    fn lower(&self, ports_down: &[PortId], is_only_state: bool) -> Result<Pipeline, Diagnostic>;
}

impl Deref for Datapath {
    type Target = Pipeline;

    fn deref(&self) -> &Pipeline {
        &self.pipeline
    }
}

impl Datapath {
    pub fn undefined_groups(&self) -> &[Opaque] {
        &self.undefined_groups
    }

    pub fn possible_states(&self) -> Match {
        (self.possible_states)()
    }

    /// The stages that look up flows, each with its table's name. A table may be looked up by two stages.
    pub fn flow_tables(&self) -> impl Iterator<Item = (&Stage, &str)> {
        self.stages().iter().filter_map(|stage| match stage.role {
            Role::SecondLookup(table) => Some((stage, &*self.stage(table).name)),
            _ => stage.is_forwarding_table.then_some((stage, &*stage.name)),
        })
    }

    /// The same switch once some ports have lost their links. Its ports keep their ids.
    pub fn in_situation(&self, state: &DeviceState) -> Result<Datapath, Diagnostic> {
        if !self.watched().iter().any(|port| state.ports_down.contains(port)) {
            return Ok(self.clone());
        }
        Ok(Datapath { pipeline: self.lowered(state, false)?, ..self.clone() })
    }

    /// As [`in_situation`](Self::in_situation), for a question that names its states, so standby buckets don't count.
    pub fn in_only_situation(&self, state: &DeviceState) -> Result<Datapath, Diagnostic> {
        Ok(Datapath { pipeline: self.lowered(state, true)?, ..self.clone() })
    }

    /// The switch as part of a network. `own_macs` are those that the user gives its ports.
    pub fn member(&self, name: &str, own_macs: &[(PortId, u64)]) -> Member {
        let (accepted, watched) = (accepted_macs(self), self.watched());
        // The MAC in a port list is the hardware's, which flows need not answer to.
        let describe = |port: PortId, info: &PortInfo| {
            let stated = own_macs.iter().find(|(owner, _)| *owner == port).map(|(_, mac)| vec![*mac]);
            let macs = stated.or_else(|| Some(accepted.iter().find(|(owner, _)| *owner == port)?.1.clone()));
            PortInfo { macs: macs.unwrap_or_default(), ..info.clone() }
        };
        let physical = self.ports().filter(|(_, port)| !port.info.control);
        Member {
            node: Node {
                name: name.into(),
                ports: physical.map(|(id, port)| (id, describe(id, &port.info))).collect(),
                is_programmed: true,
                has_other_ports: self.other_ports().is_some(),
                ..Node::default()
            },
            routing: Default::default(),
            dependencies: FibDependencies { watched, minds_ttl: self.minds_ttl(), ..Default::default() },
            forwarder: Arc::new(self.clone()),
        }
    }

    fn watched(&self) -> Vec<PortId> {
        self.failover.as_ref().map(|failover| failover.watched()).unwrap_or_default()
    }

    fn lowered(&self, state: &DeviceState, is_only_state: bool) -> Result<Arc<Pipeline>, Diagnostic> {
        let Some(failover) = &self.failover else { return Ok(self.pipeline.clone()) };
        failover.lower(&state.ports_down, is_only_state).map(Arc::new)
    }
}

impl Forwarder for Datapath {
    fn lower(&self, state: &DeviceState) -> Result<Arc<Pipeline>, Diagnostic> {
        self.lowered(state, true)
    }
}
