//! The answer to `reach` with a destination: classes of link states, counts, and the smallest cuts.

use itertools::Itertools;
use samefate_hsa::{Detail, Header, Set, Source};
use samefate_network::reach::{Answer, Doubt, Reacher, watch_every_state};
use samefate_network::states::{Cover, Cube, count, minimal};
use samefate_network::topology::LinkId;
use serde::Serialize;

use super::{Question, exhausted, unsent};
use crate::error::Error;
use crate::fate::StepView;
use crate::formats::route::Route;
use crate::prose::describe_briefly;
use crate::report::Verdict;
use crate::trip::{TripView, packet_text, stopped};
use crate::watch::{self, Counterexample};

pub(super) const DETAIL: Detail = Detail { causes: 1, rows: 4, matches: 200 };
/// The cuts that come with a packet's path, unless all are asked for.
const MAX_EXPLAINED: usize = 100;

#[derive(Serialize)]
pub struct Findings {
    pub verdict: Verdict,
    pub from: String,
    pub to: String,
    pub scope: Vec<String>,
    pub failures: usize,
    pub links: Vec<[String; 2]>,
    pub states: String,
    pub holding: String,
    pub failing: String,
    /// Every state with at most this many links down holds.
    pub tolerates: Option<usize>,
    /// A limit left out some states with this many links down, and all with more.
    pub stopped_at: Option<usize>,
    pub availability: Option<Availability>,
    pub classes: Vec<Class>,
    pub cuts: Vec<Vec<usize>>,
    /// For the first cuts, in their order.
    pub witnesses: Vec<Witness>,
    pub undecided: Vec<Open>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Availability {
    pub at_least: f64,
    pub at_most: f64,
}

#[derive(Serialize)]
pub struct Class {
    pub up: Vec<usize>,
    pub down: Vec<usize>,
    pub verdict: Verdict,
    pub example: Option<String>,
}

#[derive(Serialize)]
pub struct Witness {
    /// One end of each link, as `--down` takes it.
    pub down: Vec<String>,
    pub summary: Vec<String>,
    pub packets: Vec<String>,
    pub example: String,
    pub fate: TripView,
    #[serde(skip)]
    pub header: Header,
    #[serde(skip)]
    pub route: Route,
}

#[derive(Serialize)]
pub struct Open {
    pub device: String,
    pub why: String,
    #[serde(flatten)]
    pub line: StepView,
    /// The fewest links with which it was met.
    pub down: Vec<String>,
}

fn verdict(answer: &Answer) -> Verdict {
    match answer {
        Answer::Holds => Verdict::Holds,
        Answer::Fails(_) => Verdict::Fails,
        Answer::Unknown(_) | Answer::Stopped(_) => Verdict::Inconclusive,
    }
}

pub fn find(question: &Question, notes: Vec<String>) -> Result<Findings, Error> {
    let &Question { network, ref traffic, failures, sources, .. } = question;
    let mut reacher = Reacher::new(network, traffic).map_err(unsent)?;
    let watch = |down: &[LinkId]| watch::found(|| question.counterexample(down));
    let cover = question.search(|bounds| watch_every_state(network, traffic, &question.always, bounds, &watch));
    let Cover { classes, stopped_at } = cover.map_err(unsent)?;
    let links = question.link_names();
    let with = |wanted: Verdict| classes.iter().filter(move |it| verdict(&it.1) == wanted).map(|it| &it.0);
    let failing = classes.iter().enumerate().filter(|it| verdict(&it.1.1) == Verdict::Fails);
    let cuts = minimal(failing.map(|(index, class)| (index, &class.0.down[..])));
    let cuts =
        cuts.into_iter().map(|index| &classes[index].0.down).sorted_by_key(|cut| (cut.len(), *cut)).collect_vec();

    let mut undecided = Vec::new();
    for (cube, answer) in &classes {
        let doubt = match answer {
            Answer::Unknown(doubt) => (**doubt).clone(),
            Answer::Stopped(why) => match stopped((**why).clone(), sources, "--from") {
                limit if limit.is_limit() => {
                    Doubt { device: traffic.from.device(), why: limit.to_string(), source: Source::default() }
                }
                bad_input => return Err(bad_input),
            },
            _ => continue,
        };
        undecided.push((doubt, &cube.down));
    }
    let undecided =
        undecided.into_iter().unique_by(|it| (it.0.why.clone(), it.0.source)).map(|it| question.open(it.0, it.1));
    let undecided = undecided.collect_vec();

    let first_miss =
        classes.iter().filter(|it| verdict(&it.1) != Verdict::Holds).map(|it| it.0.down.len()).chain(stopped_at).min();
    let framing = reacher.sending.framing.clone();
    let class = |(cube, answer): &(Cube, Answer)| Class {
        up: question.places(&cube.up),
        down: question.places(&cube.down),
        verdict: verdict(answer),
        example: if let Answer::Fails(example) = answer { Some(packet_text(example, &framing)) } else { None },
    };
    let chance = |wanted, failure| with(wanted).map(|cube| cube.chance(failure)).fold(0.0, |sum, it| sum + it).min(1.0);
    let everything = reacher.sets.space.packets(&Default::default()).map_err(exhausted)?;
    let scope =
        reacher.sets.space.describe(reacher.sending.start.packets, everything, DETAIL).map_err(exhausted)?.descriptions;
    let explained = cuts.iter().take(question.options.cap(MAX_EXPLAINED));
    Ok(Findings {
        verdict: match (stopped_at, cuts.is_empty(), undecided.is_empty()) {
            (_, false, _) => Verdict::Fails,
            (None, true, true) => Verdict::Holds,
            _ => Verdict::Inconclusive,
        },
        from: traffic.from.name(network.topology()),
        to: traffic.to.map(|to| to.name(network.topology())).unwrap_or_default(),
        scope: describe_briefly(&scope, None),
        failures,
        states: count([&Cube::default()].into_iter(), links.len(), failures).to_string(),
        holding: count(with(Verdict::Holds), links.len(), failures).to_string(),
        failing: count(with(Verdict::Fails), links.len(), failures).to_string(),
        tolerates: first_miss.map_or(Some(failures), |down| down.checked_sub(1)),
        stopped_at,
        availability: question.options.link_failure_probability.map(|failure| {
            let at_least = chance(Verdict::Holds, failure);
            Availability { at_least, at_most: (1.0 - chance(Verdict::Fails, failure)).max(at_least) }
        }),
        classes: classes.iter().map(class).collect(),
        witnesses: explained.filter_map(|cut| question.witness(&mut reacher, cut)).collect(),
        cuts: cuts.iter().map(|cut| question.places(cut)).collect(),
        links,
        undecided,
        notes,
    })
}

impl Question<'_> {
    pub(super) fn down_names(&self, down: &[LinkId]) -> Vec<String> {
        let topology = self.network.topology();
        down.iter().map(|&link| topology.link_names(topology.link(link))).map(|[near, _]| near).collect()
    }

    pub(super) fn open(&self, doubt: Doubt, down: &[LinkId]) -> Open {
        Open {
            device: self.network.topology().nodes[doubt.device].name.clone(),
            why: doubt.why,
            line: StepView::of(doubt.source, None, self.sources),
            down: self.down_names(down),
        }
    }

    fn counterexample(&self, down: &[LinkId]) -> Option<Counterexample> {
        let witness = self.witness(&mut Reacher::new(self.network, &self.traffic).ok()?, down)?;
        let state = if down.is_empty() { String::new() } else { format!("with {} down, ", witness.down.join(" and ")) };
        Some(Counterexample {
            verdict: Verdict::Fails,
            summary: format!(
                "{state}{} goes {}; {}",
                witness.example,
                witness.fate.path(),
                witness.fate.endings.join("; ")
            ),
            list: "witnesses",
            entry: serde_json::to_value(&witness).ok()?,
        })
    }

    fn witness(&self, reacher: &mut Reacher, cut: &[LinkId]) -> Option<Witness> {
        let solved = reacher.solve(self.with_always(cut), false);
        let (Answer::Fails(example), Some(trip)) = (&solved.answer, &solved.trip) else { return None };
        let (all, space): (Set, _) = (reacher.sending.start.packets, &mut reacher.sets.space);
        let packets = space.describe(solved.packets, all, DETAIL).ok()?;
        let everything = space.packets(&Default::default()).ok()?;
        let matches = space.describe(solved.packets, everything, DETAIL).ok()?.matches;
        Some(Witness {
            down: self.down_names(cut),
            summary: if solved.packets == all {
                vec!["all of them".into()]
            } else {
                describe_briefly(&packets.descriptions, None)
            },
            packets: matches.iter().map(|tests| samefate_openflow::format_match(tests)).collect(),
            example: packet_text(example, &reacher.sending.framing),
            header: reacher.sending.framed(example),
            route: match self.options.draws() {
                true => Route::of(std::slice::from_ref(trip), self.network.topology()),
                false => Route::default(),
            },
            fate: TripView::of(trip, &reacher.sending.framed(example), self.network.topology(), self.sources),
        })
    }
}
