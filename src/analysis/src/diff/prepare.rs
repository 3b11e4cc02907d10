//! Turns two devices into two pipelines that can be compared, filling what one lacks from the other.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use samefate_device::Device;
use samefate_hsa::{Builder, Coverage, Field, Pipeline, Word, accepted_macs};

use super::lists;
use super::pairing::{DevicePair, Ports};
use super::subject::{Prepared, macs_differ};
use crate::device::{Model, accept_any_mac};
use crate::error::Error;
use crate::notes::Note;
use crate::sources::Sources;

/// A device that one side lacks is compared with one that has no ports.
pub(super) fn prepare(pair: &DevicePair, coverage: &Coverage, sources: &Sources) -> Result<Prepared, Error> {
    let Some([before, after]) = pair.both() else {
        let absent = || Builder::default().finish().map(Arc::new).map_err(|problem| sources.error(problem, ""));
        let [before, after] =
            pair.devices.map(|device| device.map_or_else(absent, |device| device.model.lower(&device.name, sources)));
        return Ok(Prepared { pipelines: [before?, after?], ..Prepared::default() });
    };
    if let Some(devices) = pair.configured()
        && devices.iter().all(|device| device.ports().is_empty())
    {
        let [mut old, mut new] = devices.map(Device::clone);
        let assumptions = reconcile([&mut old, &mut new], None, sources);
        return Ok(Prepared { assumptions, ..lists::prepare_all([&old, &new], &before.name, sources)? });
    }

    let ports = Ports::pair([before, after], &pair.stated)?;
    let forgets_macs = coverage.ignored.contains(&Word::OwnMac);
    let mut models = [before.model.clone(), after.model.clone()];
    let assumptions = match &mut models {
        [Model::Configured(old), Model::Configured(new)] => {
            if forgets_macs {
                old.forget_own_macs();
                new.forget_own_macs();
            }
            reconcile([old, new], Some(&ports), sources)
        }
        [Model::Configured(router), Model::Programmed(switch)] => borrow_macs(router, 0, switch, &ports, forgets_macs),
        [Model::Programmed(switch), Model::Configured(router)] => borrow_macs(router, 1, switch, &ports, forgets_macs),
        [Model::Programmed(old), Model::Programmed(new)] => {
            if forgets_macs {
                let macs = router_macs(new, 1, &ports).into_iter().zip(router_macs(old, 0, &ports));
                let replacements = macs.filter_map(|(new, old)| new.zip(old)).collect_vec();
                Arc::make_mut(&mut new.pipeline).replace_macs(&replacements);
            }
            vec![]
        }
    };
    let (old, new) = rayon::join(|| models[0].lower(&before.name, sources), || models[1].lower(&after.name, sources));
    let mut pipelines = [old?, new?];
    if coverage.ignored.contains(&Word::Mac) {
        for pipeline in &mut pipelines {
            let accepted = accepted_macs(pipeline);
            accept_any_mac(Arc::make_mut(pipeline), &accepted);
        }
    }
    let mut pairs = ports.ids();
    if pair.configured().is_some() {
        let [old, new] = pipelines.each_ref().map(|pipeline| pipeline.ports().filter(|(_, port)| port.info.control));
        pairs.extend(old.zip(new).map(|((old, _), (new, _))| [old, new]));
    }
    let (names, warnings, macs_differ) = (ports.names(), ports.warnings(), ports.paired().any(macs_differ));
    Ok(Prepared { pipelines, pairs, names, macs_differ, assumptions, warnings, ..Prepared::default() })
}

/// Lets two configured devices lend each other what only one side's files say. Returns what was assumed.
pub(super) fn reconcile([old, new]: [&mut Device; 2], ports: Option<&Ports>, sources: &Sources) -> Vec<Note> {
    let paired = ports.into_iter().flat_map(Ports::paired);
    let names = paired.map(|[before, after]| (before.name.clone(), after.name.clone())).collect_vec();
    samefate_device::reconcile(old, new, &names).iter().map(|note| Note::of(note, sources)).collect()
}

/// For each pair, the one MAC that this side's port answers to, or else the one that a port list gives.
fn own_macs(switch: &Pipeline, side: usize, ports: &Ports) -> Vec<Option<u64>> {
    let accepted = accepted_macs(switch);
    let own = |index: usize| {
        let answers_to = accepted.iter().find(|(port, _)| port.index() == index).map(|(_, macs)| macs);
        answers_to.unwrap_or(&ports.sides[side][index].macs).iter().copied().dedup().exactly_one().ok()
    };
    ports.pairing.pairs.iter().map(|(pair, _)| own(pair[side])).collect()
}

/// The same, for the ports that act as a router's. A port that forwards to one host accepts one MAC too, but only a
/// router also sends from it.
fn router_macs(switch: &Pipeline, side: usize, ports: &Ports) -> Vec<Option<u64>> {
    let listed = ports.sides[side].iter().flat_map(|port| port.macs.iter().copied());
    let own: HashSet<u64> = switch.written_source_macs().chain(listed).collect();
    own_macs(switch, side, ports).into_iter().map(|mac| mac.filter(|mac| own.contains(mac))).collect()
}

/// Gives the switch's MACs to the router's ports that have none, or with `forgets` to all of them.
fn borrow_macs(router: &mut Device, side: usize, switch: &Pipeline, ports: &Ports, forgets: bool) -> Vec<Note> {
    router.leaves_relay_to_controller = true;
    if forgets {
        router.forget_own_macs();
    } else if ports.paired().all(|pair| !pair[side].macs.is_empty()) {
        return vec![];
    }
    let mut notes = Vec::new();
    for (pair, mac) in ports.paired().zip(own_macs(switch, 1 - side, ports)) {
        let [own, other] = [side, 1 - side].map(|side| &pair[side].name);
        if let Some(mac) = mac
            && (forgets || pair[side].macs.is_empty())
            && router.set_mac(own, mac)
            && !forgets
        {
            let mac = Field::ETH_DST.format(mac.into());
            let text = format!("no file gives the MAC of {own}, so it is taken to be {mac}, as on {other}");
            notes.push(Note { kind: "borrowed MAC".into(), text });
        }
    }
    notes
}
