//! Changes to the links between devices, which a comparison of each device with its namesake doesn't show.

use std::collections::BTreeMap;

use itertools::Itertools;
use samefate_network::topology::{End, Fault, Topology};

use super::Networks;
use crate::diff::findings::Open;
use crate::error::Error;

impl Networks<'_> {
    pub(super) fn link_doubts(&self) -> Result<Vec<Open>, Error> {
        let mut doubts = self.changed_faults();
        if self.options.end_to_end {
            doubts.extend(self.changes_behind_captures()?);
        } else {
            doubts.extend(self.moved_cables().into_iter().chain(self.changed_proxies()));
        }
        Ok(doubts)
    }

    /// With `--device`, a link counts only if it ends there.
    fn is_compared(&self, side: usize, ends: &[End]) -> bool {
        ends.iter().any(|end| self.twins.iter().any(|twins| twins[side] == Some(end.device)))
    }

    /// A link that is surely down shows as ports that are down. One that may not work shows only here.
    fn changed_faults(&self) -> Vec<Open> {
        let [old, new] = [0, 1].map(|side| {
            let topology = self.topology(side);
            let identity = |fault: &Fault| {
                let ends = topology.link_names(topology.link(fault.link)).map(|name| name.to_lowercase());
                (ends.into_iter().sorted().collect_vec(), fault.kind, fault.impact.tags().to_vec())
            };
            let doubtful = topology.faults().iter().filter(|fault| !fault.is_down());
            let compared = doubtful.filter(|fault| self.is_compared(side, topology.link(fault.link).ends()));
            compared.map(|fault| (identity(fault), fault)).collect::<BTreeMap<_, _>>()
        });
        let alone = |side: usize, when: &'static str| {
            let [own, other] = if side == 0 { [&old, &new] } else { [&new, &old] };
            own.iter().filter(|(identity, _)| !other.contains_key(*identity)).map(move |(_, fault)| {
                let device = &self.topology(side).nodes[fault.at.device].name;
                Open::at(Some(device), format!("{when} the change, {}", fault.why), fault.source, self.sources)
            })
        };
        alone(1, "after").chain(alone(0, "before")).collect()
    }

    /// The ports that are up on both sides, and that lead to other ports. A side on which no file states a link says
    /// nothing about those that no subnet shows.
    fn moved_cables(&self) -> Vec<Open> {
        let topologies = [0, 1].map(|side| self.topology(side));
        let lists_links = topologies.map(|topology| (0..topology.nodes.len()).any(|it| topology.has_stated_links(it)));
        if lists_links == [false; 2] {
            return vec![];
        }
        let [old, new] = topologies.map(ports_by_name);
        let mut doubts = Vec::new();
        let mut reported: Vec<String> = Vec::new();
        for (name, ends) in new.iter().filter_map(|(name, &end)| Some((name, [*old.get(name)?, end]))) {
            // A port that only one side has is a difference already.
            let [before, after] = [0, 1].map(|side| {
                let others = topologies[side].wire_at(ends[side]).iter().filter(|&&far| far != ends[side]);
                let names = others.map(|&far| topologies[side].end_name(far));
                let is_on_both =
                    |far: &String| [&old, &new].iter().all(|ports| ports.contains_key(&far.to_lowercase()));
                names.filter(is_on_both).sorted_by_key(|far| far.to_lowercase()).join(", ")
            });
            let is_stated = [0, 1]
                .map(|side| topologies[side].link_at(ends[side]).is_some_and(|link| topologies[side].is_stated(link)));
            let is_unknown = |side: usize| !lists_links[side] && topologies[side].far_end(ends[side]).is_none();
            let is_known_move =
                !before.eq_ignore_ascii_case(&after) && is_stated != [false; 2] && !is_unknown(0) && !is_unknown(1);
            if !is_known_move || reported.contains(name) || !self.is_compared(1, &ends[1..]) {
                continue;
            }
            reported.extend(before.split(", ").chain(after.split(", ")).map(str::to_lowercase));
            let [before, after] = [before, after].map(|far| if far.is_empty() { "no device".into() } else { far });
            let node = &topologies[1].nodes[ends[1].device];
            let why =
                format!("{} led to {before}, and now leads to {after}; add --end-to-end", node.end_name(ends[1].port));
            let source = node.ports.iter().find(|(port, _)| *port == ends[1].port).map(|(_, info)| info.source);
            doubts.push(Open::at(Some(&node.name), why, source.unwrap_or_default(), self.sources));
        }
        doubts
    }

    /// End to end, a port that had no link is no edge port and carries nothing.
    fn changes_behind_captures(&self) -> Result<Vec<Open>, Error> {
        let mut doubts = Vec::new();
        for job in self.jobs {
            let Some(restored) = job.run_restored(self.coverage)? else { continue };
            let captured = job.run_as_captured(self.coverage)?;
            if restored.differences.iter().any(|entry| !captured.shows_cause_of(entry))
                || restored.undecided.len() > captured.undecided.len()
            {
                let why = "its config changed where a port had no link or was blocked at capture time; leave out --end-to-end";
                doubts.push(Open::at(Some(job.name(1)), why.into(), Default::default(), self.sources));
            }
        }
        Ok(doubts)
    }
}

/// By `device:port` in lower case.
fn ports_by_name(topology: &Topology) -> BTreeMap<String, End> {
    let nodes = topology.nodes.iter().enumerate();
    let ports = nodes.flat_map(|(device, node)| node.ports.iter().map(move |port| (device, node, port)));
    let named =
        ports.map(|(device, node, (port, info))| (format!("{}:{}", node.name, info.name), End { device, port: *port }));
    named.map(|(name, end)| (name.to_lowercase(), end)).collect()
}
