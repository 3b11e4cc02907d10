//! Lowers a switch to a [`Datapath`], and again whenever a port that a group watches loses its link.

use std::collections::BTreeMap;
use std::sync::Arc;

use samefate_device::translator::{Datapath, Failover};
use samefate_hsa::{Diagnostic, Pipeline, PortId};

use crate::captured_settings;
use crate::lower::{Liveness, lower, possible_states, undefined_groups};
use crate::switch::{End, Switch};

struct WatchingGroups {
    switch: Switch,
    watched: BTreeMap<PortId, End>,
}

impl Switch {
    pub fn lower(&self) -> Result<Pipeline, Diagnostic> {
        Ok(lower(self, &Liveness::default())?.0)
    }

    /// The switch itself stays in memory only if a group watches a port.
    pub fn into_datapath(self) -> Result<Datapath, Diagnostic> {
        let (pipeline, edge_ports) = lower(&self, &Liveness::default())?;
        let ends = self.bridges.iter().enumerate().flat_map(|(index, bridge)| {
            bridge.buckets().filter_map(move |bucket| Some(End { bridge: index, port: bucket.watch_port? }))
        });
        let watched: BTreeMap<PortId, End> = ends.filter_map(|end| Some((*edge_ports.get(&end)?, end))).collect();
        Ok(Datapath {
            readings: captured_settings::of(&self).into(),
            undefined_groups: undefined_groups(&pipeline).cloned().collect(),
            possible_states,
            failover: if watched.is_empty() { None } else { Some(Arc::new(WatchingGroups { switch: self, watched })) },
            pipeline: pipeline.into(),
        })
    }
}

impl Failover for WatchingGroups {
    fn watched(&self) -> Vec<PortId> {
        self.watched.keys().copied().collect()
    }

    fn lower(&self, ports_down: &[PortId], is_only_state: bool) -> Result<Pipeline, Diagnostic> {
        let dead = ports_down.iter().filter_map(|port| self.watched.get(port)).copied().collect();
        Ok(lower(&self.switch, &Liveness { dead, is_only_state })?.0)
    }
}
