//! What a comparison is about: a pair of devices, or two networks that each stand as one device.

use std::sync::Arc;

use samefate_hsa::{Coverage, Pipeline, Place, PortId, PortInfo};
use samefate_network::Basis;

use super::answer::Difference;
use super::changes::Changes;
use crate::error::Error;
use crate::notes::Note;

pub(super) trait Subject: Sync {
    fn kind(&self) -> SubjectKind;
    /// The names of each side's devices.
    fn device_names(&self) -> [Vec<&str>; 2];
    /// Lowers both sides. The words that `coverage` ignores decide what becomes of their MACs.
    fn prepare(&self, coverage: &Coverage) -> Result<Prepared, Error>;
    fn changes(&self) -> Changes<'_>;
    /// Narrows the coverage to the packets that arrive on the first side's port of this name.
    fn narrow_to_port(&self, coverage: &mut Coverage, name: &str, prepared: &Prepared) -> Result<(), Error>;
    /// Says which device each port of a difference is on, where the pipelines hold several.
    fn locate(&self, _difference: &mut Difference) {}
}

/// What the ports of a subject's pipelines stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SubjectKind {
    /// They are the ports of one device.
    Device,
    /// They are the edge ports of a network, and each is named `DEVICE:PORT`.
    Network,
    /// Each access list is a port.
    Lists,
}

/// Two pipelines that are ready to be compared.
#[derive(Default)]
pub(super) struct Prepared {
    pub pipelines: [Arc<Pipeline>; 2],
    pub pairs: Vec<[PortId; 2]>,
    /// The names of the pairs that a report lists, and why each is a pair.
    pub names: Vec<([String; 2], Basis)>,
    /// Some paired ports have different MACs.
    pub macs_differ: bool,
    /// The sides are two configured devices, so neither has to spell out the MACs of its next hops.
    pub are_configured: bool,
    pub assumptions: Vec<Note>,
    pub warnings: Vec<Note>,
    /// Where only two lists are compared, these are the only settings whose change leaves the answer undecided.
    pub relevant_settings: Option<Vec<Place>>,
}

impl Prepared {
    pub fn pipelines(&self) -> [&Pipeline; 2] {
        self.pipelines.each_ref().map(Arc::as_ref)
    }
}

/// Whether both ports have known MACs, and none in common.
pub(super) fn macs_differ([old, new]: [&PortInfo; 2]) -> bool {
    !old.macs.is_empty() && !new.macs.is_empty() && !old.macs.iter().any(|mac| new.macs.contains(mac))
}
