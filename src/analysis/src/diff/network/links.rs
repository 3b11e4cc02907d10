//! Which link is which on the two sides, so that it fails on both at once.

use std::collections::HashMap;

use itertools::Itertools;
use samefate_hsa::PortId;
use samefate_network::topology::{Down, End, Link, LinkId};

use super::Networks;
use crate::diff::findings::Failed;
use crate::diff::ports;
use crate::error::Error;
use crate::network::links_down;

/// A link, by its id on each side that has it.
type Shared = [Option<LinkId>; 2];

#[derive(Default)]
pub(super) struct Matching {
    /// Those that `--down` names come first. The others can fail.
    links: Vec<Shared>,
    given: usize,
}

impl Networks<'_> {
    /// The ports of a device, each with its partner on the namesake, as far as the evidence goes.
    pub(super) fn paired_ends(&self, job: usize) -> Vec<[End; 2]> {
        let (Some(job), [Some(old), Some(new)]) = (self.jobs.get(job), self.twins[job]) else { return vec![] };
        let devices = [&self.devices[0][old], &self.devices[1][new]];
        let Ok(ports) = ports::propose(devices, &job.stated) else { return vec![] };
        let listed = devices.map(|device| device.ports().len());
        let end = |side: usize, index: usize| {
            let unlisted = || ports.sides[side][index].name.parse().ok().map(PortId::unlisted);
            Some(End {
                device: [old, new][side],
                port: (index < listed[side]).then(|| PortId::listed(index)).or_else(unlisted)?,
            })
        };
        ports.pairing.pairs.iter().filter_map(|&([before, after], _)| Some([end(0, before)?, end(1, after)?])).collect()
    }
}

impl Matching {
    /// `edges` are ports that are paired though their devices may not be.
    pub fn new(networks: &Networks, edges: &[[End; 2]]) -> Result<Matching, Error> {
        let options = networks.options;
        if options.failures.is_none() && options.down.is_empty() {
            return Ok(Matching::default());
        }
        let partners = partners(networks, edges);
        let mut links = match_links(networks, &partners);
        let mut given = Vec::new();
        for name in &options.down {
            let named = [0, 1].map(|side| links_down(&networks.networks[side], std::slice::from_ref(name)));
            if let [Err(error), Err(_)] = named {
                return Err(error);
            }
            let ids = named.map(|down| down.ok().and_then(|down| down.links().first().copied()));
            let counterpart = |side: usize| {
                let other = ids[1 - side]?;
                let matched = links.iter().find(|link| link[1 - side] == Some(other)).map(|link| link[side]);
                let end = *networks.topology(1 - side).link(other).ends().first()?;
                let partner = || partners.iter().find(|pair| pair[1 - side] == end);
                matched.unwrap_or_else(|| networks.topology(side).link_at(partner()?[side]))
            };
            given.push([0, 1].map(|side| ids[side].or_else(|| counterpart(side))));
        }
        let given = given.into_iter().unique().collect_vec();
        for link in &mut links {
            *link = [0, 1].map(|side| link[side].filter(|&id| given.iter().all(|it| it[side] != Some(id))));
        }
        links.retain(|link| *link != [None, None]);
        Ok(Matching { given: given.len(), links: [given, links].concat() })
    }

    pub fn can_fail(&self) -> Vec<LinkId> {
        (self.given as LinkId..self.links.len() as LinkId).collect()
    }

    fn with_given<'a>(&'a self, failed: &'a [LinkId]) -> impl Iterator<Item = Shared> + 'a {
        self.links[..self.given].iter().copied().chain(failed.iter().map(|&link| self.links[link as usize]))
    }

    pub fn down(&self, side: usize, failed: &[LinkId]) -> Down {
        self.with_given(failed).filter_map(|link| link[side]).collect()
    }

    /// A link that one side lacks always counts, since its failure sets the sides apart.
    pub fn among(&self, is_used: impl Fn(usize, LinkId) -> bool) -> Vec<LinkId> {
        let counts = |link: &Shared| (0..2).any(|side| link[side].is_none_or(|id| is_used(side, id)));
        self.links.iter().positions(counts).map(|index| index as LinkId).collect()
    }

    /// Each link goes by an end that has the same name on both sides, if it has one.
    pub fn names(&self, networks: &Networks, failed: &[LinkId]) -> Failed {
        let mut names = Failed::default();
        for link in self.with_given(failed) {
            let [old, new] = [0, 1].map(|side| {
                let topology = networks.topology(side);
                link[side]
                    .iter()
                    .flat_map(|&id| topology.link(id).ends())
                    .map(|&end| topology.end_name(end))
                    .collect_vec()
            });
            let common = old.iter().find(|name| new.contains(name));
            let [old, new] = [&old, &new].map(|ends| common.or(ends.first()).cloned());
            names.down.extend(old.clone().or(new.clone()));
            names.down_before.extend(old);
            names.down_after.extend(new);
        }
        names
    }
}

/// Also those of devices that are not compared, since their links fail too.
fn partners(networks: &Networks, edges: &[[End; 2]]) -> Vec<[End; 2]> {
    let compared = (0..networks.jobs.len()).flat_map(|job| networks.paired_ends(job));
    let [old, new] = [0, 1].map(|side| {
        let topology = networks.topology(side);
        topology.links().iter().flat_map(Link::ends).map(move |&end| (topology.end_name(end).to_lowercase(), end))
    });
    let new: HashMap<String, End> = new.collect();
    let named = old.filter_map(|(name, end)| Some([end, *new.get(&name)?]));
    // `--device A=B` pairs two devices of what may be one network, whose links stay their own.
    let is_namesake = |pair: &[End; 2]| {
        let [old, new] = [0, 1].map(|side| &networks.devices[side][pair[side].device].name);
        networks.options.device.is_none() || old.eq_ignore_ascii_case(new)
    };
    let all = edges.iter().copied().chain(compared.filter(is_namesake)).chain(named);
    all.unique_by(|pair| pair[0]).unique_by(|pair| pair[1]).collect()
}

/// By their ends, and else by their devices, where one link alone joins those on each side.
fn match_links(networks: &Networks, partners: &[[End; 2]]) -> Vec<Shared> {
    let earlier: HashMap<End, End> = partners.iter().map(|pair| (pair[1], pair[0])).collect();
    let [old, new] = [0, 1].map(|side| networks.topology(side).links());
    let by_ends: HashMap<Vec<End>, LinkId> =
        old.iter().map(|it| it.ends().iter().copied().sorted().collect()).zip(0..).collect();
    let mut links: Vec<Shared> = (0..old.len() as LinkId).map(|id| [Some(id), None]).collect();
    let mut left = Vec::new();
    for (link, id) in new.iter().zip(0..) {
        let ends: Option<Vec<End>> = link.ends().iter().map(|end| earlier.get(end).copied()).sorted().collect();
        match ends.and_then(|ends| by_ends.get(&ends)) {
            Some(&twin) => links[twin as usize][1] = Some(id),
            None => left.push(id),
        }
    }
    let devices = |side: usize, id: LinkId| {
        let ends = networks.topology(side).link(id).ends().iter();
        ends.map(|end| networks.devices[side][end.device].name.to_lowercase()).sorted().collect_vec()
    };
    let unmatched = links.iter().filter(|link| link[1].is_none()).filter_map(|link| link[0]);
    let unmatched = unmatched.into_group_map_by(|&id| devices(0, id));
    let rivals = left.iter().counts_by(|&id| devices(1, id));
    for id in left {
        let joined = devices(1, id);
        match unmatched.get(&joined).map(Vec::as_slice) {
            Some(&[twin]) if rivals[&joined] == 1 && joined.len() == 2 => links[twin as usize][1] = Some(id),
            _ => links.push([None, Some(id)]),
        }
    }
    links
}
