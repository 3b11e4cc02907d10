//! Accounts for the changed lines that are inert, which no proof covers since they can change no fate.

use itertools::Itertools;
use rayon::prelude::*;
use samefate_device::LineStatus;

use super::answer::{SIDES, SetAside};
use super::pairing::DevicePair;
use crate::options::Options;
use crate::quote::Quote;
use crate::sources::Sources;
use crate::text::counted;

pub(super) fn set_aside(pairs: &[DevicePair], sources: &Sources) -> Vec<SetAside> {
    let of_pair = |pair: &DevicePair| {
        let (Some([before, after]), Some(devices)) = (pair.both(), pair.configured()) else { return vec![] };
        if before.vendor() != after.vendor() {
            return vec![];
        }
        let inert =
            before.translator().changed_lines(devices).into_iter().filter_map(|changed| match changed.standing {
                LineStatus::Inert(why) => Some((changed, why)),
                LineStatus::Modelled | LineStatus::Opaque => None,
            });
        // One line of an interface range stands for a command of each interface.
        let lines = inert.unique_by(|(changed, _)| (changed.place, changed.is_added));
        let described = lines.map(|(changed, why)| SetAside {
            device: before.name.clone(),
            side: SIDES[usize::from(changed.is_added)],
            line: Quote::at(changed.place, sources),
            why,
        });
        described.collect_vec()
    };
    pairs.par_iter().flat_map_iter(of_pair).collect()
}

/// The notes give the number of such lines, or with `--all` each of them.
pub(super) fn notes(lines: &[SetAside], options: &Options) -> Vec<String> {
    let listed = |SetAside { line, why, .. }: &SetAside| {
        Some(format!("{}: set aside, as {why}: {}", line.location()?, line.text.as_ref()?))
    };
    match lines.len() {
        _ if options.all => lines.iter().filter_map(listed).collect(),
        0 => vec![],
        count => vec![format!("set aside as inert: {} (see --all)", counted(count, "changed line"))],
    }
}
