//! `protocol rip --network`: what a real network's RIP can do between a failure and convergence, prefix by prefix.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::with_deep_stacks;
use samefate_network::Network;
use samefate_protocol::{Limits, Model, Source};
use samefate_routing::rip_failure::{Failure, Feature, Held, Obstacle};

use super::answer::{ModelCheck, ProtocolAnswer};
use super::question::{Drawing, ProtocolQuestion, in_model};
use super::rip_model::Routers;
use crate::apply::read_whole;
use crate::common::{LinkedSnapshot, link_ends};
use crate::error::{Code, Error};
use crate::options::Options;
use crate::routes::{RouteDoubt, route_doubts};
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use crate::text::counted;
use crate::verdict::Verdict;

const DEFAULT_STATES: u64 = 1_000_000;
const DEFAULT_PROPERTIES: [&str; 2] = ["loop_free", "converges"];
const MAX_ROUTERS: usize = 100;

pub(super) fn check(
    snapshot: &Snapshot,
    question: &ProtocolQuestion,
    options: &Options,
    limits: Limits,
) -> Result<ProtocolAnswer, Error> {
    if question.model.as_deref() != Some("rip") {
        let message = "only the model `rip` can be built from configs";
        return Err(Error::of(Code::Usage, message).at("--network").hint("name `rip`"));
    }
    if question.drawing == Some(Drawing::Dot) || options.device.is_some() {
        let hint = "save one prefix's model from --print, and run that";
        return Err(Error::of(Code::Usage, "it takes neither --device nor `--format dot`").at("--network").hint(hint));
    }
    let limits = Limits { states: limits.states.or(Some(DEFAULT_STATES)), ..limits };
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        let (devices, mut notes) = read_whole(snapshot, &sources, options)?;
        let LinkedSnapshot { network, down, .. } =
            LinkedSnapshot::new(snapshot, &devices, &sources, options, &mut notes)?;
        let failure = Failure::new(&network.plane, &down);
        if failure.routers.is_empty() {
            let hint = "`samefate routes` shows what they run";
            return Err(Error::of(Code::Missing, "no router runs RIP version 2").at(&snapshot.path).hint(hint));
        }
        if failure.routers.len() > MAX_ROUTERS {
            let message = format!("more than {MAX_ROUTERS} routers run RIP");
            return Err(Error::of(Code::Limit, message).at(&snapshot.path).hint("name a part of the network"));
        }
        let doubts = route_doubts(&network, &down, &failure.routers, &sources);
        let (outside, undecided): (Vec<_>, _) = doubts.into_iter().partition(|doubt| doubt.outside);
        notes.extend(outside.into_iter().map(|doubt| doubt.why));
        let down = link_ends(network.topology(), down.links());
        let mut answer = ModelCheck { down, undecided, notes, ..ModelCheck::new("rip") };

        // With a line unread, neither a loop nor its absence would be sure.
        let changes =
            if answer.undecided.is_empty() { changes(&network, &failure, &sources, &mut answer) } else { vec![] };
        let names = failure.routers.iter().map(|&id| network.plane.name(id)).collect();
        let max_paths =
            failure.routers.iter().filter_map(|&id| Some(network.plane.settings(id).rip.as_ref()?.max_paths));
        let routers = Routers::new(names, max_paths.collect(), &failure.feeds);
        if question.print && !changes.is_empty() {
            let source = changes.iter().map(|(prefix, held)| routers.model(prefix, held)).join("\n");
            return question.refuse_drawing("--print").map(|()| ProtocolAnswer::Printed { source });
        }
        check_each(&routers, &changes, question, &limits, &mut answer)?;
        Ok(answer.conclude())
    })
}

/// A prefix, and each router's route to it before the failure and after convergence.
type Change = (String, [Vec<Held>; 2]);

/// The prefixes that the failure touches and the model can describe. The others go into the answer.
fn changes(network: &Network, failure: &Failure, sources: &Sources, answer: &mut ModelCheck) -> Vec<Change> {
    let (mut changes, mut untouched, mut blocked) = (Vec::new(), 0, IndexMap::<_, Vec<String>>::new());
    for prefix in network.plane.prefixes() {
        match failure.change(prefix) {
            Ok(Some(held)) => changes.push((prefix.to_string(), held)),
            Ok(None) => untouched += 1,
            Err(obstacle) => blocked.entry(explain(obstacle, sources)).or_default().push(prefix.to_string()),
        }
    }
    for ((device, what, source), prefixes) in blocked {
        let name = network.plane.name(device);
        let why = format!("{}: the model leaves out {what}, on {name}", prefixes.join(", "));
        answer.undecided.push(RouteDoubt::new(vec![name], why, source, sources));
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
        let starts = |line: &str, keyword| line.trim_start().to_lowercase().starts_with(keyword);
        let find = |&keyword| from_here.iter().chain(before).find(|(line, _)| starts(line, keyword));
        place.line = keywords.iter().find_map(find).map_or(place.line, |&(_, number)| number);
    }
    (obstacle.device, what, source)
}

fn check_each(
    routers: &Routers,
    changes: &[Change],
    question: &ProtocolQuestion,
    limits: &Limits,
    answer: &mut ModelCheck,
) -> Result<(), Error> {
    let (settings, mut properties) = (question.settings()?, question.property_names());
    if properties.is_empty() {
        properties = DEFAULT_PROPERTIES.map(String::from).into();
    }
    // A lone router shows a misspelt setting or property, even if no prefix is to be checked.
    let alone = [(); 2].map(|()| vec![Held { metric: 0, next_hops: vec![] }]);
    let trial = Source::new("rip", Routers::new(vec!["R1".into()], vec![1], &[]).model("one router", &alone));
    Model::new(&trial, &settings).and_then(|model| model.check(&properties, &Limits::default())).map_err(in_model)?;

    for (prefix, held) in changes {
        let model = Model::new(&Source::new(format!("the model of {prefix}"), routers.model(prefix, held)), &settings);
        let model = model.map_err(|problem| {
            Error::of(Code::Limit, format!("the network is too large to model: {}", problem.message))
                .hint("name a part of it")
        })?;
        answer.add(&model, model.check(&properties, limits).map_err(in_model)?, Some(prefix));
    }
    for property in &mut answer.properties {
        if let (Some(trace), Verdict::Fails, true) =
            (&property.trace, property.verdict, property.name.ends_with("loop_free"))
        {
            property.forwarding_loop = routers.forwarding_loop(trace);
        }
        if property.name == "converges" {
            property.description = "the tables settle on what `routes` computes".into();
        }
    }
    Ok(())
}
