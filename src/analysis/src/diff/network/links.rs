//! Which link is which on the two sides, so that it fails on both at once.

use std::collections::HashMap;

use itertools::Itertools;
use samefate_network::topology::{Down, End, Link, LinkId};

use super::networks::{Networks, UsedLinks, paired_ends};
use crate::diff::answer::FailedLinks;
use crate::error::Error;
use crate::network::links_down;

/// The id of a link on each side that has it.
type LinkPair = [Option<LinkId>; 2];

/// The links of both sides. A set of failures names them by their indices here.
#[derive(Default)]
pub(super) struct PairedLinks {
    links: Vec<LinkPair>,
    /// The first so many links are those that `--down` names. The others can fail.
    given: usize,
}

impl PairedLinks {
    /// `edges` are ports that are paired though their devices may not be.
    pub fn new(networks: &Networks, edges: &[[End; 2]]) -> Result<PairedLinks, Error> {
        let options = networks.question.options;
        if options.failures.is_none() && options.down.is_empty() {
            return Ok(PairedLinks::default());
        }
        let partners = partners(networks, edges);
        let mut links = match_links(networks, &partners);
        let mut given = Vec::new();
        for name in &options.down {
            let named = networks.sides.each_ref().map(|network| links_down(network, std::slice::from_ref(name)));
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
            *link = [0, 1].map(|side| link[side].filter(|&id| given.iter().all(|down| down[side] != Some(id))));
        }
        links.retain(|link| *link != [None, None]);
        Ok(PairedLinks { given: given.len(), links: [given, links].concat() })
    }

    pub fn can_fail(&self) -> Vec<LinkId> {
        (self.given as LinkId..self.links.len() as LinkId).collect()
    }

    fn with_given(&self, failed: &[LinkId]) -> impl Iterator<Item = LinkPair> {
        self.links[..self.given].iter().copied().chain(failed.iter().map(|&link| self.links[link as usize]))
    }

    pub fn down(&self, side: usize, failed: &[LinkId]) -> Down {
        self.with_given(failed).filter_map(|link| link[side]).collect()
    }

    /// The links that either side used. One that a side lacks always counts, since its failure sets the sides apart.
    pub fn among(&self, used: &UsedLinks) -> Vec<LinkId> {
        let counts = |link: &LinkPair| (0..2).any(|side| link[side].is_none_or(|id| used[side].contains(id as usize)));
        self.links.iter().positions(counts).map(|index| index as LinkId).collect()
    }

    /// Each link goes by an end that has the same name on both sides, if it has one.
    pub fn names(&self, networks: &Networks, failed: &[LinkId]) -> FailedLinks {
        let mut names = FailedLinks::default();
        for link in self.with_given(failed) {
            let [old, new] = [0, 1].map(|side| {
                let topology = networks.topology(side);
                let ends = link[side].iter().flat_map(|&id| topology.link(id).ends());
                ends.map(|&end| topology.end_name(end)).collect_vec()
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

/// Pairs the ports of all devices, even of those that are not compared, since their links fail too.
fn partners(networks: &Networks, edges: &[[End; 2]]) -> Vec<[End; 2]> {
    // `--device A=B` pairs two devices of what may be one network, whose links stay their own.
    let is_chosen = networks.question.options.device.is_some();
    let compared = networks.pairs.iter().filter(|pair| !is_chosen || pair.name(0).eq_ignore_ascii_case(pair.name(1)));
    let [old, new] = [0, 1].map(|side| {
        let topology = networks.topology(side);
        topology.links().iter().flat_map(Link::ends).map(move |&end| (topology.end_name(end).to_lowercase(), end))
    });
    let new: HashMap<String, End> = new.collect();
    let named = old.filter_map(|(name, end)| Some([end, *new.get(&name)?]));
    let all = edges.iter().copied().chain(compared.flat_map(paired_ends)).chain(named);
    all.unique_by(|pair| pair[0]).unique_by(|pair| pair[1]).collect()
}

/// Matches links by their ends, or else by their devices, where one link alone joins those on each side.
fn match_links(networks: &Networks, partners: &[[End; 2]]) -> Vec<LinkPair> {
    let earlier: HashMap<End, End> = partners.iter().map(|pair| (pair[1], pair[0])).collect();
    let [old, new] = [0, 1].map(|side| networks.topology(side).links());
    let by_ends: HashMap<Vec<End>, LinkId> =
        old.iter().map(|link| link.ends().iter().copied().sorted().collect()).zip(0..).collect();
    let mut links: Vec<LinkPair> = (0..old.len() as LinkId).map(|id| [Some(id), None]).collect();
    let mut left = Vec::new();
    for (link, id) in new.iter().zip(0..) {
        let ends: Option<Vec<End>> = link.ends().iter().map(|end| earlier.get(end).copied()).sorted().collect();
        match ends.and_then(|ends| by_ends.get(&ends)) {
            Some(&before) => links[before as usize][1] = Some(id),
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
            Some(&[before]) if rivals[&joined] == 1 && joined.len() == 2 => links[before as usize][1] = Some(id),
            _ => links.push([None, Some(id)]),
        }
    }
    links
}
