//! `reach` without a destination: the devices and the ports that the packets get to.

use std::collections::BTreeMap;

use itertools::Itertools;
use samefate_hsa::{Exhausted, Header, PortId, Set};
use samefate_network::journey::Stopped;
use samefate_network::reach::{Doubt, Onward, Sending, Sets, Spread, Unsent};
use samefate_network::states::{Cube, count, search};
use samefate_network::topology::{DeviceId, End, LinkId};
use serde::Serialize;
use serde_json::json;

use super::findings::DETAIL;
use super::text::{write_limit, write_states, write_undecided};
use super::{Question, exhausted, sheet, unsent};
use crate::error::Error;
use crate::formats::sheet::{Item, Sheet, Status, facts};
use crate::page::{BOLD, DIM, PLAIN, Page, counted};
use crate::prose::describe_briefly;
use crate::report::{Report, Verdict};
use crate::trip::{packet_text, stopped};

const MAX_LISTED: usize = 40;
const MAX_LINES: usize = 3;

/// A device, or a port by which packets leave the network there.
type Spot = (DeviceId, Option<PortId>);
type Extent = (Vec<Spot>, Vec<Doubt>);

#[derive(Serialize)]
struct Reached {
    device: String,
    /// `None` for the device itself.
    port: Option<String>,
    /// In how many states some packet gets there.
    states: String,
    /// The packets that do in the first of these.
    summary: Vec<String>,
    packets: Vec<String>,
    example: String,
    #[serde(skip)]
    header: Header,
}

struct Walker<'a> {
    question: &'a Question<'a>,
    sets: Sets,
    sending: Sending,
}

impl<'a> Walker<'a> {
    fn new(question: &'a Question) -> Result<Walker<'a>, Unsent> {
        let mut sets = Sets::default();
        Ok(Walker { sending: question.traffic.sending(question.network, &mut sets.space)?, question, sets })
    }

    fn spread(&mut self, down: &[LinkId]) -> Result<Spread, Stopped> {
        let state = self.question.network.state(self.question.with_always(down), self.question.failures > 0);
        self.sets.spread(&state, self.sending.start)
    }

    fn spots(&mut self, spread: &Spread) -> Result<BTreeMap<Spot, Set>, Exhausted> {
        let mut spots = BTreeMap::new();
        for (arriving, visit) in &spread.visits {
            let exits = visit
                .legs()
                .filter(|leg| matches!(leg.onward, Onward::Leaves))
                .map(|leg| (Some(leg.from.port), leg.packets));
            for (port, packets) in exits.chain([(None, visit.packets)]) {
                let all = spots.entry((arriving.at.device, port)).or_insert(Set::EMPTY);
                *all = self.sets.space.or(*all, packets)?;
            }
        }
        Ok(spots)
    }

    /// Where the packets get in one state, what is in doubt, and the links that this rests on.
    fn solve(&mut self, down: &[LinkId]) -> Result<(Extent, Vec<LinkId>), Stopped> {
        let spread = self.spread(down)?;
        let cases = spread.visits.values().flat_map(|visit| &visit.cases);
        let doubts = cases.filter_map(|case| case.doubt.clone()).unique().collect();
        let spots = self.spots(&spread)?.into_keys().collect();
        Ok(((spots, doubts), spread.used.ones().map(|link| link as LinkId).collect()))
    }

    fn describe(&mut self, (device, port): Spot, packets: Set, states: String) -> Result<Reached, Exhausted> {
        let (topology, space) = (self.question.network.topology(), &mut self.sets.space);
        let everything = space.packets(&Default::default())?;
        let summary =
            describe_briefly(&space.describe(packets, self.sending.start.packets, DETAIL)?.descriptions, None);
        let example = space.example(packets)?;
        Ok(Reached {
            device: topology.nodes[device].name.clone(),
            port: port.map(|port| topology.port_name(End { device, port })),
            states,
            summary: if packets == self.sending.start.packets { vec!["all of them".into()] } else { summary },
            packets: space
                .describe(packets, everything, DETAIL)?
                .matches
                .iter()
                .map(|it| samefate_openflow::format_match(it))
                .collect(),
            example: packet_text(&example, &self.sending.framing),
            header: self.sending.framed(&example),
        })
    }
}

pub(super) fn report(question: &Question, notes: Vec<String>, warnings: Vec<String>) -> Result<Report, Error> {
    let mut walker = Walker::new(question).map_err(unsent)?;
    let solve = |walker: &mut Result<Walker, Unsent>, down: &[LinkId]| {
        let solved = match walker {
            Ok(walker) => walker.solve(down),
            Err(Unsent::NoPackets) => Ok(Default::default()),
            Err(Unsent::Exhausted(limit)) => Err((*limit).into()),
        };
        solved.map_or_else(|why| (Err(why), vec![]), |(extent, used)| (Ok(extent), used))
    };
    let cover = question.search(|bounds| search(bounds, || Walker::new(question), solve));
    let failed = |why| stopped(why, question.sources, "--from");
    let (mut cubes, mut doubts) = (BTreeMap::<Spot, Vec<&Cube>>::new(), Vec::new());
    for (cube, answer) in &cover.classes {
        let (spots, more) = answer.as_ref().map_err(|why| failed(why.clone()))?;
        spots.iter().for_each(|&spot| cubes.entry(spot).or_default().push(cube));
        doubts.extend(more.iter().map(|doubt| (doubt, &cube.down)));
    }
    let links = question.link_names();
    let states = |cubes: &[&Cube]| count(cubes.iter().copied(), links.len(), question.failures).to_string();
    let mut reached = BTreeMap::new();
    for down in cubes.values().map(|cubes| &cubes[0].down).unique() {
        let spread = walker.spread(down).map_err(failed)?;
        for (spot, packets) in walker.spots(&spread).map_err(exhausted)? {
            let Some(cubes) = cubes.get(&spot).filter(|cubes| cubes[0].down == *down) else { continue };
            reached.insert(spot, walker.describe(spot, packets, states(cubes)).map_err(exhausted)?);
        }
    }
    let reached = reached.into_values().collect_vec();
    let undecided = doubts
        .into_iter()
        .unique_by(|it| (&it.0.why, it.0.source))
        .map(|it| question.open(it.0.clone(), it.1))
        .collect_vec();
    let (from, all_states) = (question.traffic.from.name(question.network.topology()), states(&[&Cube::default()]));

    let mut page = Page::default();
    let ports = reached.iter().filter(|it| it.port.is_some()).count();
    let extent =
        format!("reaches {}, and leaves by {}", counted(reached.len() - ports, "device"), counted(ports, "port"));
    page.line(&[(BOLD, &format!("Traffic from {from} {extent}"))]);
    write_states(&mut page, question);
    write_limit(&mut page, cover.stopped_at);
    page.line(&[]);
    write_reached(&mut page, &reached, &all_states, question);
    write_undecided(&mut page, &undecided, question);
    page.list("Notes", &notes, question.options.cap(8));
    let verdict = (!undecided.is_empty() || cover.stopped_at.is_some()).then_some(Verdict::Inconclusive);
    let document = json!({
        "from": from, "failures": question.failures, "links": links, "states": all_states, "stopped_at": cover.stopped_at,
        "reached": reached, "undecided": undecided, "notes": notes,
    });
    crate::replay::write(reached.iter().map(|it| it.header.clone()), &[question.snapshot], question.options)?;
    crate::formats::attach(Report::new(verdict, page.finish(), document, warnings), question.options, || {
        let mut sheet = sheet::blank(question, verdict, format!("the traffic {extent}"), cover.stopped_at);
        sheet.items.extend(reached.iter().map(|it| item(it, &all_states)));
        sheet.items.extend(undecided.iter().map(sheet::undecided));
        Sheet { notes, ..sheet }
    })
}

fn item(reached: &Reached, all_states: &str) -> Item {
    let rest = [("example", reached.example.clone()), ("states", format!("{} of {all_states}", reached.states))];
    Item {
        status: Status::Passed,
        kind: if reached.port.is_some() { "leaves" } else { "reaches" }.into(),
        device: reached.device.clone(),
        title: reached.port.as_ref().map_or("the device".into(), |port| format!("out {port}")),
        facts: facts("packets", reached.summary.clone()).chain(rest).collect(),
        ..Item::default()
    }
}

fn write_reached(page: &mut Page, reached: &[Reached], all_states: &str, question: &Question) {
    let shown = question.options.cap(MAX_LISTED);
    for it in reached.iter().take(shown) {
        let states = if it.states == all_states {
            String::new()
        } else {
            format!("  (in {} of {all_states} states)", it.states)
        };
        let Some(port) = &it.port else {
            page.line(&[(BOLD, &it.device), (DIM, &states)]);
            continue;
        };
        let mut lines = it.summary.iter().take(question.options.cap(MAX_LINES));
        page.line(&[(PLAIN, &format!("   out {port}: {}", lines.next().map_or("", String::as_str))), (DIM, &states)]);
        lines.for_each(|line| page.line(&[(PLAIN, &format!("      {line}"))]));
    }
    page.more(reached.len().saturating_sub(shown), "more line");
}
