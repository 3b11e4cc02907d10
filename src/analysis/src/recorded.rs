//! The MACs that `migrate` picked for a router, which hold for that router wherever it is compared with its bridge.

use itertools::Itertools;
use samefate_hsa::Field;

use crate::device::{Model, NamedDevice};
use crate::notes::Note;

/// Gives the MACs that are recorded for a bridge to the router of the same name on the other side, or to the only one.
pub(crate) fn lend_macs(sides: &mut [Vec<NamedDevice>; 2]) -> Vec<Note> {
    let mut notes = Vec::new();
    let are_lone = sides.iter().all(|side| side.len() == 1);
    for side in 0..2 {
        let lenders = sides[1 - side].iter().filter(|bridge| !bridge.plan.router_macs.is_empty());
        for (name, plan) in lenders.map(|bridge| (bridge.name.clone(), bridge.plan)).collect_vec() {
            let device = sides[side].iter_mut().find(|device| are_lone || device.name.eq_ignore_ascii_case(&name));
            let Some(NamedDevice { model: Model::Configured(router), .. }) = device else { continue };
            for (port, mac) in plan.router_macs.iter().filter(|(port, mac)| router.assume_mac(port, *mac)) {
                let mac = Field::ETH_DST.format((*mac).into());
                let text = format!(
                    "no file gives the MAC of {name}:{port}, so it is taken to be {mac}, as samefate.yaml records"
                );
                notes.push(Note { kind: "recorded MAC".into(), text });
            }
        }
    }
    notes
}
