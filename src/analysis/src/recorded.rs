//! The MACs that `migrate` picked for a router, which hold for that router wherever it meets its bridge.

use samefate_hsa::Field;

use crate::device::{Model, NamedDevice};
use crate::notes::Note;

/// A bridge lends them to its namesake on the other side, or to the only device there.
pub fn lend_macs(sides: &mut [Vec<NamedDevice>; 2]) -> Vec<Note> {
    let mut notes = Vec::new();
    let are_lone = sides.iter().all(|side| side.len() == 1);
    for side in 0..2 {
        let lenders = sides[1 - side].iter().filter(|it| !it.plan.router_macs.is_empty());
        let lenders: Vec<_> = lenders.map(|it| (it.name.clone(), it.plan)).collect();
        for (name, plan) in lenders {
            let device = sides[side].iter_mut().find(|it| are_lone || it.name.eq_ignore_ascii_case(&name));
            let Some(NamedDevice { model: Model::Configured(router), .. }) = device else { continue };
            for (interface, mac) in
                plan.router_macs.iter().filter(|(interface, mac)| router.assume_mac(interface, *mac))
            {
                let mac = Field::ETH_DST.format((*mac).into());
                let text = format!(
                    "no file gives the MAC of {name}:{interface}, so it is taken to be {mac}, as samefate.yaml records"
                );
                notes.push(Note { kind: "recorded MAC".into(), text });
            }
        }
    }
    notes
}
