//! `protocol rip --network`: what a real network's RIP can do between a failure and convergence, prefix by prefix.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::with_deep_stacks;
use samefate_network::Network;
use samefate_network::control::rip_failure::{Failure, Feature, Held, Obstacle};
use samefate_protocol::{Limits, Model, Source, Verdict};

use super::answer::Answer;
use super::rip_model::Routers;
use super::{Drawing, Inquiry, in_model};
use crate::apply::read_whole;
use crate::error::Error;
use crate::network::{Linked, link, links_down};
use crate::options::Options;
use crate::page::counted;
use crate::report::Report;
use crate::routes::{Doubt, gaps};
use crate::snapshot::Snapshot;
use crate::sources::Sources;

const DEFAULT_STATES: u64 = 1_000_000;
const DEFAULT_PROPERTIES: [&str; 2] = ["loop_free", "converges"];
const MAX_ROUTERS: usize = 100;

pub(super) fn check(
    snapshot: &Snapshot,
    inquiry: &Inquiry,
    options: &Options,
    limits: Limits,
) -> Result<Report, Error> {
    if inquiry.model.as_deref() != Some("rip") {
        return Err(Error::new("only the model `rip` can be built from configs").at("--network").hint("name `rip`"));
    }
    if inquiry.drawing == Some(Drawing::Dot) || options.device.is_some() {
        let hint = "save one prefix's model from --print, and run that";
        return Err(Error::new("it takes neither --device nor `--format dot`").at("--network").hint(hint));
    }
    let limits = Limits { states: limits.states.or(Some(DEFAULT_STATES)), ..limits };
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        let (devices, notes) = read_whole(snapshot, &sources, options)?;
        let Linked { network, warnings } = link(snapshot, 0, &devices, &sources, false)?;
        let (down, topology) = (links_down(&network, &options.down)?, network.topology());
        let failure = Failure::new(&network.plane, &down);
        if failure.routers.is_empty() {
            return Err(Error::new("no router runs RIP version 2")
                .at(&snapshot.path)
                .hint("`samefate routes` shows what they run"));
        }
        if failure.routers.len() > MAX_ROUTERS {
            let message = format!("more than {MAX_ROUTERS} routers run RIP");
            return Err(Error::limit(message).at(&snapshot.path).hint("name a part of the network"));
        }
        let mut answer = Answer { notes, ..Answer::new("rip") };
        answer.notes.extend(crate::notes::warnings(&warnings, &sources, options));
        answer.notes.extend(snapshot.unread_notes());
        answer.down = down.links().iter().map(|&link| topology.link_names(topology.link(link))).collect();
        let (outside, unread): (Vec<_>, _) =
            gaps(&network, &down, &failure.routers, &sources).into_iter().partition(|it| it.outside);
        answer.notes.extend(outside.into_iter().map(|it| it.why));
        answer.undecided = unread;

        // With a line unread, neither a loop nor its absence would be sure.
        let changes =
            if answer.undecided.is_empty() { changes(&network, &failure, &sources, &mut answer) } else { vec![] };
        let names = failure.routers.iter().map(|&it| topology.nodes[it].name.clone()).collect();
        let max_paths =
            failure.routers.iter().filter_map(|&it| Some(network.plane.speaker(it).rip.as_ref()?.max_paths));
        let routers = Routers::new(names, max_paths.collect(), &failure.feeds);
        if inquiry.prints && !changes.is_empty() {
            return inquiry.printed(&changes.iter().map(|(prefix, held)| routers.model(prefix, held)).join("\n"));
        }
        check_each(&routers, &changes, inquiry, &limits, &mut answer)?;
        Ok(answer.report(inquiry, options))
    })
}

type Change = (String, [Vec<Held>; 2]);

/// The prefixes that the failure touches and the model can describe. The others go into the answer.
fn changes(network: &Network, failure: &Failure, sources: &Sources, answer: &mut Answer) -> Vec<Change> {
    let (mut changes, mut untouched, mut blocked) = (Vec::new(), 0, IndexMap::<_, Vec<String>>::new());
    for prefix in network.plane.prefixes() {
        match failure.change(prefix) {
            Ok(Some(held)) => changes.push((prefix.to_string(), held)),
            Ok(None) => untouched += 1,
            Err(obstacle) => blocked.entry(explain(obstacle, sources)).or_default().push(prefix.to_string()),
        }
    }
    for ((device, what, source), prefixes) in blocked {
        let name = &network.topology().nodes[device].name;
        let why = format!("{}: the model leaves out {what}, on {name}", prefixes.join(", "));
        answer.undecided.push(Doubt::new(vec![name.clone()], why, source, sources));
    }
    if untouched > 0 {
        answer.notes.push(format!("{} in which the failure changes no RIP route", counted(untouched, "other network")));
    }
    changes
}

/// The device, what it does, and the line. RIP's settings are known by their `router rip` line, so a keyword finds the rest.
fn explain(obstacle: Obstacle, sources: &Sources) -> (usize, &'static str, samefate_hsa::Source) {
    let (what, keywords): (_, &[&str]) = match obstacle.feature {
        Feature::Filter => ("route filters", &["distribute-list", "offset-list", "distance"]),
        Feature::Offset => ("offsets to metrics", &["offset-list", "distribute-list"]),
        Feature::Summary => ("summaries", &["ip summary-address rip", "auto-summary"]),
        Feature::Redistribution => ("redistribution", &["redistribute", "default-information"]),
        Feature::OtherRoute => ("routes that are not RIP's", &[]),
        Feature::ParallelLinks => ("parallel links to one neighbour", &[]),
        Feature::TooManyPaths => ("the choice among more equal paths than a router keeps", &["maximum-paths"]),
        Feature::Unsettled => ("routes that don't settle", &[]),
    };
    let mut source = obstacle.source;
    if let Some(place) = &mut source.place {
        let lines = sources.quoted_lines(place.file).zip(1..).collect_vec();
        let (before, from_here) = lines.split_at((place.line as usize).saturating_sub(1).min(lines.len()));
        let find =
            |word: &&str| from_here.iter().chain(before).find(|it| it.0.trim_start().to_lowercase().starts_with(word));
        place.line = keywords.iter().find_map(find).map_or(place.line, |it| it.1);
    }
    (obstacle.device, what, source)
}

fn check_each(
    routers: &Routers,
    changes: &[Change],
    inquiry: &Inquiry,
    limits: &Limits,
    answer: &mut Answer,
) -> Result<(), Error> {
    let (settings, mut properties) = (inquiry.settings()?, inquiry.properties());
    if properties.is_empty() {
        properties = DEFAULT_PROPERTIES.map(String::from).into();
    }
    // A lone router shows a misspelt setting or property, even if no prefix is to be checked.
    let alone = [(); 2].map(|()| vec![Held { metric: 0, next_hops: vec![] }]);
    let trial = Source::new("rip", Routers::new(vec!["R1".into()], vec![1], &[]).model("one router", &alone));
    Model::new(&trial, &settings).and_then(|it| it.check(&properties, &Limits::default())).map_err(in_model)?;

    for (prefix, held) in changes {
        let model = Model::new(&Source::new(format!("the model of {prefix}"), routers.model(prefix, held)), &settings);
        let model = model.map_err(|problem| {
            Error::limit(format!("the network is too large to model: {}", problem.message)).hint("name a part of it")
        })?;
        answer.add(&model, model.check(&properties, limits).map_err(in_model)?, Some(prefix.clone()));
    }
    for entry in &mut answer.entries {
        if let (Some(trace), Verdict::Fails) = (&entry.finding.trace, entry.finding.verdict) {
            entry.circle = if entry.finding.name.ends_with("loop_free") { routers.circle(trace) } else { vec![] };
        }
        if entry.finding.name == "converges" {
            entry.finding.description = "the tables settle on what `routes` computes".into();
        }
    }
    Ok(())
}
