//! `reach`: in which states of the links some traffic arrives.

mod extent;
mod findings;
mod sheet;
mod text;

use itertools::Itertools;
use samefate_hsa::{Exhausted, with_deep_stacks};
use samefate_network::reach::{Aim, Traffic, Unsent};
use samefate_network::states::Bounds;
use samefate_network::topology::{Down, End, LinkId};
use samefate_network::{Network, Place};

use crate::apply::read_changed;
use crate::error::Error;
use crate::network::{find_place, link, links_down};
use crate::options::{Options, in_flag};
use crate::progress::Progress;
use crate::report::{Report, Verdict};
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use findings::Findings;

/// One question, with its names resolved.
pub struct Question<'a> {
    pub snapshot: &'a Snapshot,
    pub network: &'a Network,
    pub traffic: Traffic,
    /// The links that are down in every state.
    pub always: Down,
    pub failures: usize,
    pub sources: &'a Sources<'a>,
    pub options: &'a Options,
}

/// Whether traffic that comes in at one `DEVICE:PORT` gets `to` another, or without that, where it gets.
pub fn reach(snapshot: &Snapshot, from: &str, to: Option<&str>, options: &Options) -> Result<Report, Error> {
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        let (mut devices, notes) =
            read_changed(snapshot, if options.device.is_some() { "" } else { from }, &sources, options)?;
        if let Some(name) = options.device.as_ref().filter(|_| options.apply.is_none()) {
            devices.retain(|device| device.name.eq_ignore_ascii_case(name.trim()));
        }
        // Hosts come and go, so one that no table lists is taken to answer ARP.
        let linked = link(snapshot, 0, &devices, &sources, false)?;
        let network = &linked.network;
        let always = links_down(network, &options.down)?;
        let failures = options.failures(may_fail(network, &always).len())?;
        let from = find_place(network, from, "--from")?;
        let to = to.map(|to| find_place(network, to, "--to")).transpose()?;
        let mut question = Question {
            snapshot,
            network,
            traffic: traffic(network, from, to, options)?,
            always,
            failures,
            sources: &sources,
            options,
        };
        let warnings = crate::notes::warnings(&linked.warnings, &sources, options);
        let notes = [notes, warnings.clone(), snapshot.unread_notes()].concat();
        if to.is_none() {
            return extent::report(&question, question.untried_ports().into_iter().chain(notes).collect(), warnings);
        }
        let findings = question.by_worst_port(&notes)?;
        let text = text::write(&findings, &question);
        crate::replay::write(findings.witnesses.iter().map(|witness| witness.header.clone()), &[snapshot], options)?;
        let report =
            Report::new(Some(findings.verdict), text, serde_json::to_value(&findings).unwrap_or_default(), warnings);
        crate::formats::attach(report, options, || sheet::of(&findings, &question))
    })
}

fn traffic(network: &Network, from: Place, to: Option<Place>, options: &Options) -> Result<Traffic, Error> {
    let (in_port, packets) = options.split_packets()?;
    if in_port.is_some() {
        return Err(Error::new("--from gives the ingress port").at("--packets").hint("leave in_port out"));
    }
    if from.entrance(network.topology()).is_none() {
        let message = format!("no packet can arrive on {}", from.name(network.topology()));
        return Err(Error::new(message).at("--from").hint("name a port, a subinterface or an SVI"));
    }
    if options.link_failure_probability.is_some_and(|chance| !(0.0..=1.0).contains(&chance)) {
        return Err(Error::new("this is no probability")
            .at("--link-failure-probability")
            .hint("give a number from 0 to 1"));
    }
    if to.is_none() && (options.blocked || options.any_path || options.link_failure_probability.is_some()) {
        return Err(Error::new("the question needs a destination").hint("add --to DEVICE:PORT"));
    }
    let aim = match (options.blocked, options.any_path) {
        (true, _) => Aim::Blocked,
        (false, true) => Aim::AnyPath,
        (false, false) => Aim::EveryPath,
    };
    let packets = samefate_openflow::parse_match(&packets).map_err(|problem| in_flag("--packets", problem))?;
    Ok(Traffic { from, to, via: None, packets, aim })
}

fn may_fail(network: &Network, always: &Down) -> Vec<LinkId> {
    (0..network.topology().links().len() as LinkId).filter(|&link| !always.contains(link)).collect()
}

impl Question<'_> {
    pub fn links(&self) -> Vec<LinkId> {
        may_fail(self.network, &self.always)
    }

    /// Ports have filters of their own, so the traffic of an SVI or a bundle is tried by each. The question is left with
    /// the first port by which it fails, or else the first by which it is undecided.
    fn by_worst_port(&mut self, notes: &[String]) -> Result<Findings, Error> {
        let mut worst = findings::find(self, notes.to_vec())?;
        for traffic in self.traffic.by_each_port(self.network.topology()).into_iter().skip(1) {
            if worst.verdict == Verdict::Fails {
                break;
            }
            let earlier = std::mem::replace(&mut self.traffic, traffic);
            let found = findings::find(self, notes.to_vec())?;
            match (worst.verdict, found.verdict) {
                (_, Verdict::Fails) | (Verdict::Holds, Verdict::Inconclusive) => worst = found,
                _ => self.traffic = earlier,
            }
        }
        Ok(worst)
    }

    fn untried_ports(&self) -> Option<String> {
        let (topology, from) = (self.network.topology(), self.traffic.from);
        let tried = topology.end_name(End { device: from.device(), port: from.entrance(topology)?.0 });
        (self.traffic.by_each_port(topology).len() > 1).then(|| {
            format!("several ports lead to {}, and only {tried} is tried; with --to, each is", from.name(topology))
        })
    }

    fn search<T>(&self, search: impl FnOnce(Bounds) -> T) -> T {
        let (progress, links) = (Progress::new(), self.links());
        let progress = &|failures, done, total| progress.show(failures, done, total);
        search(Bounds { links: &links, failures: self.failures, deadline: self.options.deadline(), progress })
    }

    fn with_always(&self, down: &[LinkId]) -> Down {
        down.iter().chain(self.always.links()).copied().collect()
    }

    /// The two ends of each link that can fail.
    fn link_names(&self) -> Vec<[String; 2]> {
        let topology = self.network.topology();
        self.links().into_iter().map(|link| topology.link_names(topology.link(link))).collect_vec()
    }

    /// The places of some links among those that can fail.
    fn places(&self, links: &[LinkId]) -> Vec<usize> {
        links.iter().map(|&link| link as usize - self.always.links().partition_point(|&it| it < link)).collect()
    }
}

fn unsent(why: Unsent) -> Error {
    match why {
        Unsent::NoPackets => {
            Error::new("no packet matches, so there is nothing to ask about").at("--packets").hint("widen the match")
        }
        Unsent::Exhausted(limit) => exhausted(limit),
    }
}

fn exhausted(limit: Exhausted) -> Error {
    Error::limit(limit.to_string()).hint("narrow the question with --packets")
}
