//! Whether a network keeps a policy.

use std::time::Instant;

use itertools::Itertools;
use samefate_hsa::{Match, Source, Space};
use samefate_network::reach::{Aim, Answer, Reacher, Traffic, Unsent, watch_every_state};
use samefate_network::states::Bounds;
use samefate_network::topology::{Down, LinkId, Topology};
use samefate_network::{Network, Place};

use super::finding::{Finding, Line, Open};
use super::hazards::DETAIL;
use crate::error::Error;
use crate::options::Severity;
use crate::page::counted;
use crate::prose::describe_briefly;
use crate::report::Verdict;
use crate::sources::Sources;
use crate::trip::{TripView, packet_text, stopped};

pub(super) const KIND: &str = "policy";

/// Its ports are those of the network that it was resolved in.
pub struct Policy {
    pub name: String,
    /// Its place in its file.
    pub index: usize,
    pub traffic: Traffic,
    pub failures: usize,
}

#[derive(Default)]
pub struct Outcome {
    /// With the fewest links down. It has no line yet.
    pub breach: Option<Finding>,
    pub undecided: Vec<Open>,
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        match (&self.breach, self.undecided.is_empty()) {
            (Some(_), _) => Verdict::Fails,
            (None, true) => Verdict::Holds,
            (None, false) => Verdict::Inconclusive,
        }
    }
}

impl Policy {
    pub fn evaluate(&self, network: &Network, sources: &Sources, deadline: Option<Instant>) -> Result<Outcome, Error> {
        let mut undecided = Vec::new();
        for traffic in self.traffic.by_each_port(network.topology()) {
            let by_one_port = Policy { name: self.name.clone(), traffic, ..*self };
            let outcome = by_one_port.search(network, sources, deadline)?;
            if outcome.breach.is_some() {
                return Ok(outcome);
            }
            undecided.extend(outcome.undecided);
        }
        let undecided = undecided.into_iter().unique_by(|it| (it.why.clone(), it.line.clone())).collect();
        Ok(Outcome { breach: None, undecided })
    }

    /// The packets that are tried, with the sources and destinations that the policy leaves unsaid.
    pub fn scope(&self, network: &Network) -> Vec<String> {
        let mut space = Space::default();
        let Ok(sending) = self.traffic.sending(network, &mut space) else { return vec![] };
        let described =
            space.packets(&Match::default()).and_then(|all| space.describe(sending.start.packets, all, DETAIL));
        described.map(|packets| describe_briefly(&packets.descriptions, None)).unwrap_or_default()
    }

    /// A port that faces another device is easily taken for the way into its own.
    pub fn caveat(&self, topology: &Topology) -> Option<String> {
        let Some(Place::Port(end)) = self.traffic.to.filter(|_| self.traffic.aim == Aim::Sealed) else { return None };
        let (name, port) = (&self.name, topology.end_name(end));
        (!topology.is_edge(end))
            .then(|| format!("policy `{name}` is about packets that leave by {port}, not those that arrive on it"))
    }

    fn search(&self, network: &Network, sources: &Sources, deadline: Option<Instant>) -> Result<Outcome, Error> {
        let topology = network.topology();
        let links = (0..topology.links().len() as LinkId).collect_vec();
        let bounds = Bounds { links: &links, failures: self.failures, deadline, progress: &|_, _, _| () };
        let watch =
            |down: &[LinkId]| crate::watch::found(|| Some(self.breach(network, down, sources)?.as_counterexample()));
        let cover =
            watch_every_state(network, &self.traffic, &Down::default(), bounds, &watch).map_err(|why| match why {
                Unsent::NoPackets => Error::new(format!("no packet matches the policy `{}`", self.name)),
                Unsent::Exhausted(limit) => Error::limit(format!("policy `{}`: {limit}", self.name)),
            })?;
        let failing = cover.classes.iter().find(|class| matches!(class.1, Answer::Fails(_)));
        if let Some(breach) = failing.and_then(|class| self.breach(network, &class.0.down, sources)) {
            return Ok(Outcome { breach: Some(breach), undecided: vec![] });
        }
        let open = |device: usize, why: &str, source, down: &[LinkId]| Open {
            device: Some(topology.nodes[device].name.clone()),
            why: format!("policy `{}`: {why}", self.name),
            line: Line::of(source, sources),
            down: down_names(topology, down),
            ..Open::default()
        };
        let unplaced = |why: &str, down: &[LinkId]| open(self.traffic.from.device(), why, Source::default(), down);
        let mut undecided = Vec::new();
        for (cube, answer) in &cover.classes {
            undecided.push(match answer {
                Answer::Holds => continue,
                Answer::Fails(_) => unplaced("the replay of an example did not confirm the analysis", &cube.down),
                Answer::Unknown(doubt) => open(doubt.device, &doubt.why, doubt.source, &cube.down),
                Answer::Stopped(why) => match stopped((**why).clone(), sources, "--policy") {
                    limit if limit.is_limit() => unplaced(&limit.to_string(), &cube.down),
                    bad_input => return Err(bad_input),
                },
            });
        }
        let cut_short = |down| format!("a limit stopped the search at {} down", counted(down, "link"));
        undecided.extend(cover.stopped_at.map(|down| unplaced(&cut_short(down), &[])));
        Ok(Outcome { breach: None, undecided })
    }

    fn breach(&self, network: &Network, down: &[LinkId], sources: &Sources) -> Option<Finding> {
        let (topology, Traffic { from, to, via, aim, .. }) = (network.topology(), &self.traffic);
        let mut reacher = Reacher::new(network, &self.traffic).ok()?;
        let solved = reacher.solve(down.iter().copied().collect(), false);
        let (Answer::Fails(example), Some(trip)) = (&solved.answer, &solved.trip) else { return None };
        let trip = TripView::of(trip, &reacher.sending.framed(example), topology, sources);
        let all = reacher.sending.start.packets;
        let summary = match solved.packets == all {
            true => vec!["all of them".into()],
            false => (reacher.sets.space.describe(solved.packets, all, DETAIL))
                .map(|packets| describe_briefly(&packets.descriptions, None))
                .unwrap_or_default(),
        };
        let verb = if *aim == Aim::Sealed { "get" } else { "don't get" };
        let via = via.map(|via| format!(" via {}", topology.nodes[via].name)).unwrap_or_default();
        let state = if down.is_empty() { String::new() } else { format!(" with {} down", counted(down.len(), "link")) };
        let (from_name, to_name) = (from.name(topology), to.as_ref()?.name(topology));
        let message =
            format!("policy `{}` is broken: packets from {from_name} {verb} to {to_name}{via}{state}", self.name);
        let deciding = trip.fate.because.iter().map(|step| Line::of(step.source, sources));
        Some(Finding {
            summary,
            example: Some(packet_text(example, &reacher.sending.framing)),
            at: Some(from_name),
            down: down_names(topology, down),
            path: Some(format!("{}; {}", trip.path(), trip.endings.join("; "))),
            related: deciding.unique().collect(),
            ..Finding::new(KIND, Severity::Error, &topology.nodes[from.device()].name, Line::default(), message)
        })
    }
}

/// One end of each link, as `--down` takes it.
fn down_names(topology: &Topology, down: &[LinkId]) -> Vec<String> {
    down.iter().map(|&link| topology.link_names(topology.link(link))).map(|[near, _]| near).collect()
}
