//! The settings of a bridge that both sides have captured, and that differ.

use std::collections::HashMap;

use crate::device::{Model, NamedDevice};
use crate::diff::DevicePair;
use crate::diff::findings::Open;
use crate::sources::Sources;

/// `chosen` is the pair that `--device` picked.
pub(super) fn changed(devices: &[Vec<NamedDevice>; 2], chosen: Option<DevicePair>, sources: &Sources) -> Vec<Open> {
    let pairs: Vec<DevicePair> = match (chosen, &devices[0][..], &devices[1][..]) {
        (Some(pair), ..) => vec![pair],
        (None, [before], [after]) => vec![[Some(before), Some(after)]],
        (None, before, after) => {
            let by_name: HashMap<_, _> = after.iter().map(|device| (device.name.to_lowercase(), device)).collect();
            before.iter().map(|device| [Some(device), by_name.get(&device.name.to_lowercase()).copied()]).collect()
        }
    };
    let mut doubts = Vec::new();
    for pair in pairs {
        let [Some(before), Some(after)] = pair else { continue };
        let (Model::Programmed(old), Model::Programmed(new)) = (&before.model, &after.model) else { continue };
        let values: HashMap<_, _> = old.readings.iter().map(|reading| (&reading.subject, &reading.value)).collect();
        for reading in new.readings.iter().filter(|it| values.get(&it.subject).is_some_and(|old| **old != it.value)) {
            let why = format!("this changed, and is not modelled: {}", reading.subject);
            doubts.push(Open::at(Some(&before.name), why, reading.place.into(), sources));
        }
    }
    doubts
}
