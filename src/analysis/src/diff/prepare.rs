//! Turns two devices into two pipelines that can be compared, filling what one lacks from the other.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{Builder, Coverage, Field, Pipeline, Place, PortId, Word, accepted_macs};
use samefate_ios::Device;
use samefate_network::Basis;

use super::ports::{self, Ports};
use super::stated::Stated;
use crate::device::{Model, NamedDevice, accept_any_mac};
use crate::error::Error;
use crate::notes::Note;
use crate::sources::Sources;

pub(super) struct Prepared {
    pub pipelines: [Arc<Pipeline>; 2],
    pub pairs: Vec<[PortId; 2]>,
    pub names: Vec<([String; 2], Basis)>,
    /// Some paired ports have different MACs.
    pub macs_differ: bool,
    pub assumptions: Vec<Note>,
    pub warnings: Vec<Note>,
    /// Where only two lists are compared, the lines outside them that still count.
    pub strays: Option<Vec<Place>>,
}

impl Prepared {
    pub fn new(pipelines: [Arc<Pipeline>; 2]) -> Prepared {
        Prepared {
            pipelines,
            pairs: vec![],
            names: vec![],
            macs_differ: false,
            assumptions: vec![],
            warnings: vec![],
            strays: None,
        }
    }
}

/// A device that one side lacks is compared with one that has no ports.
pub(super) fn prepare(
    devices: [Option<&NamedDevice>; 2],
    stated: &[Stated],
    coverage: &Coverage,
    sources: &Sources,
) -> Result<Prepared, Error> {
    let [Some(before), Some(after)] = devices else {
        let absent = || Builder::default().finish().map(Arc::new).map_err(|problem| sources.error(problem, ""));
        let [before, after] =
            devices.map(|device| device.map_or_else(absent, |device| device.model.lower(&device.name, sources)));
        return Ok(Prepared::new([before?, after?]));
    };
    if let (Model::Configured(old), Model::Configured(new)) = (&before.model, &after.model)
        && old.ports().is_empty()
        && new.ports().is_empty()
    {
        let (mut old, mut new) = (old.clone(), new.clone());
        let assumptions =
            samefate_ios::reconcile(&mut old, &mut new, &[]).iter().map(|note| Note::of(note, sources)).collect();
        return Ok(Prepared { assumptions, ..access_lists([&old, &new], &before.name, sources)? });
    }

    let ports = ports::pair([before, after], stated)?;
    let forget_macs = coverage.ignored.contains(&Word::OwnMac);
    let mut models = [before.model.clone(), after.model.clone()];
    let assumptions = match &mut models {
        [Model::Configured(old), Model::Configured(new)] => {
            [&mut *old, &mut *new].into_iter().filter(|_| forget_macs).for_each(Device::forget_own_macs);
            let names = ports.names().into_iter().map(|([before, after], _)| (before, after)).collect_vec();
            samefate_ios::reconcile(old, new, &names).iter().map(|note| Note::of(note, sources)).collect()
        }
        [Model::Configured(router), Model::Programmed(switch)] => borrow_macs(router, 0, switch, &ports, forget_macs),
        [Model::Programmed(switch), Model::Configured(router)] => borrow_macs(router, 1, switch, &ports, forget_macs),
        [Model::Programmed(old), Model::Programmed(new)] if forget_macs => {
            // A port that forwards to one host accepts one MAC too. Only a router also sends from it.
            let [old_macs, new_macs] = [(&*old, 0), (&*new, 1)].map(|(switch, side)| {
                let listed = ports.sides[side].iter().flat_map(|port| port.macs.iter().copied());
                let own: HashSet<u64> = switch.written_source_macs().chain(listed).collect();
                own_macs(switch, side, &ports).into_iter().map(|mac| mac.filter(|mac| own.contains(mac))).collect_vec()
            });
            let replacements = new_macs.into_iter().zip(old_macs).filter_map(|(new, old)| new.zip(old)).collect_vec();
            Arc::make_mut(&mut new.pipeline).replace_macs(&replacements);
            vec![]
        }
        _ => vec![],
    };
    let (old, new) = rayon::join(|| models[0].lower(&before.name, sources), || models[1].lower(&after.name, sources));
    let mut pipelines = [old?, new?];
    for pipeline in pipelines.iter_mut().filter(|_| coverage.ignored.contains(&Word::Mac)) {
        let accepted = accepted_macs(pipeline);
        accept_any_mac(Arc::make_mut(pipeline), &accepted);
    }
    let macs_differ = ports.pairing.pairs.iter().map(|&(pair, _)| ports.infos(pair)).any(|[old, new]| {
        !old.macs.is_empty() && !new.macs.is_empty() && !old.macs.iter().any(|mac| new.macs.contains(mac))
    });
    let mut pairs = ports.ids([&pipelines[0], &pipelines[1]]);
    if let [Model::Configured(_), Model::Configured(_)] = models {
        let [old, new] = pipelines.each_ref().map(|it| it.ports().filter(|(_, port)| port.info.control));
        pairs.extend(old.zip(new).map(|(old, new)| [old.0, new.0]));
    }
    Ok(Prepared {
        pipelines,
        pairs,
        names: ports.names(),
        macs_differ,
        assumptions,
        warnings: ports.warnings(),
        strays: None,
    })
}

/// Each list is a port. Two lone lists are paired whatever their names.
fn access_lists(routers: [&Device; 2], device: &str, sources: &Sources) -> Result<Prepared, Error> {
    let names: Vec<[String; 2]> = match routers.map(Device::acl_names).each_ref().map(Vec::as_slice) {
        [[], []] => {
            return Err(Error::new("neither side has an interface or an access list")
                .at(device)
                .hint("give the whole config"));
        }
        [[before], [after]] => vec![[before.clone(), after.clone()]],
        [before, after] => before.iter().chain(after).unique().map(|name| [name.clone(), name.clone()]).collect(),
    };
    let [before, after] = [0, 1].map(|side| {
        let lists = names.iter().map(|pair| (pair[side].clone(), pair[side].clone())).collect_vec();
        routers[side].lower_acls(&lists).map(Arc::new).map_err(|problem| sources.error(problem, device))
    });
    let pipelines = [before?, after?];
    let pairs = pipelines[0].ports().zip(pipelines[1].ports()).map(|(before, after)| [before.0, after.0]).collect();
    Ok(Prepared {
        pairs,
        names: names.into_iter().map(|pair| (pair, Basis::Name)).collect(),
        ..Prepared::new(pipelines)
    })
}

/// For each pair, the one MAC that this side's port answers to, else the one that a port list gives.
fn own_macs(switch: &Pipeline, side: usize, ports: &Ports) -> Vec<Option<u64>> {
    let accepted = accepted_macs(switch);
    let own = |index: usize| {
        let answers_to = accepted.iter().find(|(port, _)| port.index() == index).map(|(_, macs)| macs);
        answers_to.unwrap_or(&ports.sides[side][index].macs).iter().copied().dedup().exactly_one().ok()
    };
    ports.pairing.pairs.iter().map(|(pair, _)| own(pair[side])).collect()
}

fn borrow_macs(router: &mut Device, side: usize, switch: &Pipeline, ports: &Ports, forget: bool) -> Vec<Note> {
    let infos = ports.pairing.pairs.iter().map(|&(pair, _)| ports.infos(pair)).collect_vec();
    if forget {
        router.forget_own_macs();
    } else if infos.iter().all(|pair| !pair[side].macs.is_empty()) {
        return vec![];
    }
    let lacking = infos
        .into_iter()
        .zip(own_macs(switch, 1 - side, ports))
        .filter(|(pair, _)| forget || pair[side].macs.is_empty());
    let borrowed = lacking.filter_map(|(pair, mac)| {
        let [own, other] = [side, 1 - side].map(|side| &pair[side].name);
        let mac = mac.filter(|&mac| router.set_mac(own, mac) && !forget)?;
        let text = format!(
            "no file gives the MAC of {own}, so it is taken to be {}, as on {other}",
            Field::ETH_DST.format(mac.into())
        );
        Some(Note { kind: "borrowed MAC".into(), text })
    });
    borrowed.collect()
}
