//! Lowers access lists by themselves, each behind a port of its own.

use samefate_hsa::{Action, Diagnostic, Match, Pipeline, PortInfo, ProgramId, Stage, StageId};

use super::lowering::Lowering;
use super::parts::{call, port_numbers};
use crate::acl::{Verdict, split_name};
use crate::device::Device;
use crate::interface::Direction;
use crate::routing::Family;

pub struct LoweredAcls {
    pub pipeline: Pipeline,
    stages: Vec<(StageId, Family)>,
}

impl LoweredAcls {
    /// The stage of each list that has entries, with the packets that can meet it.
    pub fn stages(&self) -> impl Iterator<Item = (&Stage, Match)> {
        self.stages.iter().map(|&(id, family)| (self.pipeline.stage(id), Match::all([family.frame_type()])))
    }
}

impl Device {
    /// Lowers access lists alone, given as pairs of a port's name and a list's. A packet that its port's list permits
    /// leaves unchanged by one further port, `permit`.
    pub fn lower_acls(&self, lists: &[(String, String)]) -> Result<Pipeline, Diagnostic> {
        Ok(lower(self, lists)?.pipeline)
    }

    /// Lowers every access list behind a port of the same name, as [`Device::lower_acls`] does.
    pub fn lower_all_acls(&self) -> Result<LoweredAcls, Diagnostic> {
        lower(self, &self.acl_names().into_iter().map(|name| (name.clone(), name)).collect::<Vec<_>>())
    }
}

fn lower(device: &Device, lists: &[(String, String)]) -> Result<LoweredAcls, Diagnostic> {
    let mut lowering = Lowering::new(device);
    let names =
        lists.iter().map(|(port, list)| (port.as_str(), device.config.acls.get(list))).chain([("permit", None)]);
    let mut ports = Vec::new();
    for (number, (name, acl)) in port_numbers().zip(names) {
        let source = acl.map(|acl| acl.place.into()).unwrap_or_default();
        ports.push(lowering.builder.port(PortInfo { name: name.into(), source, ..PortInfo::default() }, number));
    }
    let permit = lowering.builder.program(ports.last().map(|&port| Action::output(port)));
    let mut stages = Vec::new();
    for (&port, (_, list)) in ports.iter().zip(lists) {
        let (family, list) = split_name(list);
        let filtered = match device.config.list(family, list) {
            Some((name, acl)) => {
                let stage = lowering.acl_stage(name, acl, Direction::In, [permit, ProgramId::NOTHING]);
                stages.push((stage, family));
                lowering.builder.program([call(stage)])
            }
            None if lowering.conventions().missing_list == Verdict::Permit => permit,
            None => ProgramId::NOTHING,
        };
        let branch = lowering.builder.branch(Match::all([family.frame_type()]), filtered, ProgramId::NOTHING);
        let entry = lowering.builder.program([branch]);
        lowering.builder.set_entry(port, entry);
    }
    lowering.set_aside_all_but_lists();
    lowering.set_aside_guards();
    Ok(LoweredAcls { pipeline: lowering.builder.finish()?, stages })
}
