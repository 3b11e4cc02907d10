//! Access lists by themselves, each behind a port of its own.

use samefate_hsa::{Action, Diagnostic, Match, Pipeline, PortInfo, ProgramId};

use super::{Lowering, call, port_numbers};
use crate::acl::split_name;
use crate::config::Direction;
use crate::router::Device;

pub fn lists(router: &Device, lists: &[(String, String)]) -> Result<Pipeline, Diagnostic> {
    let mut lowering = Lowering::new(router);
    let names =
        lists.iter().map(|(port, list)| (port.as_str(), router.config.acls.get(list))).chain([("permit", None)]);
    let mut ports = Vec::new();
    for (number, (name, acl)) in port_numbers().zip(names) {
        let source = acl.map(|acl| acl.place.into()).unwrap_or_default();
        ports.push(lowering.builder.port(PortInfo { name: name.into(), source, ..PortInfo::default() }, number));
    }
    let permit = lowering.builder.program(ports.last().map(|&port| Action::output(port)));
    for (&port, (_, list)) in ports.iter().zip(lists) {
        let (family, list) = split_name(list);
        let filtered = match router.config.list(family, list) {
            Some((name, acl)) => {
                let stage = lowering.acl_stage(name, acl, Direction::In, permit, ProgramId::NOTHING);
                lowering.builder.program([call(stage)])
            }
            None => permit,
        };
        let branch = lowering.builder.branch(Match::all([family.frame_type()]), filtered, ProgramId::NOTHING);
        let entry = lowering.builder.program([branch]);
        lowering.builder.set_entry(port, entry);
    }
    lowering.set_aside_all_but_lists();
    lowering.set_aside_guards();
    lowering.builder.finish()
}
