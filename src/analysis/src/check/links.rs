//! The links that are down because their ends disagree, as findings.

use samefate_network::topology::{Fault, Topology};

use super::finding::{Finding, Line};
use crate::options::Severity;
use crate::sources::Sources;

pub(super) fn find(topology: &Topology, sources: &Sources) -> Vec<Finding> {
    let finding = |fault: &Fault| {
        let device = &topology.nodes[fault.at.device].name;
        Finding::new("dead-link", Severity::Warning, device, Line::of(fault.source, sources), fault.why.clone())
    };
    topology.faults().iter().filter(|fault| fault.is_down()).map(finding).collect()
}
