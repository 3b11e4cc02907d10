//! The text of `reach`: the verdict, the counts, and the smallest failures first.

use itertools::Itertools;
use samefate_analysis::reach::{
    Delivery, Extent, Findings, LinkStates, ReachAnswer, ReplyView, Sample, Undecided, Witness,
};
use samefate_analysis::text::counted;
use samefate_analysis::trip::TripView;
use samefate_analysis::verdict::Verdict;
use samefate_network::reach::Aim;

use super::reply;
use crate::Rendering;
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};

const MAX_CUTS: usize = 5;
const MAX_LISTED: usize = 8;
const MAX_REACHED: usize = 40;
const MAX_SUMMARY_LINES: usize = 3;
/// The last lines that a packet meets say why it ends there.
const MAX_STEPS: usize = 2;

pub(super) fn write(answer: &ReachAnswer, rendering: Rendering) -> String {
    let mut page = Page::default();
    match &answer.findings {
        Findings::Delivery(delivery) => write_delivery(&mut page, delivery, rendering),
        Findings::Extent(extent) => write_extent(&mut page, extent, rendering),
    }
    page.peers_to_state(&answer.unknown_peers);
    page.list("Notes", &answer.notes, rendering.cap(MAX_LISTED));
    page.finish()
}

fn write_delivery(page: &mut Page, delivery: &Delivery, rendering: Rendering) {
    let Delivery { link_states: LinkStates { failures, links, .. }, cuts, witnesses, .. } = delivery;
    let (colour, word) = match delivery.verdict {
        Verdict::Holds => (GREEN, "HOLDS"),
        Verdict::Fails => (RED, "FAILS"),
        _ => (YELLOW, "INCONCLUSIVE"),
    };
    page.line(&[(colour.bold(), word), (BOLD, &format!(": {}", delivery_claim(delivery)))]);
    page.item("from", &[(PLAIN, &delivery.from)]);
    page.item("to", &[(PLAIN, &delivery.to)]);
    page.items("packets", &delivery.scope);
    page.items("covers", delivery.first_packets);
    write_states(page, &delivery.link_states);
    if let (Some(count), 1..) = (delivery.tolerates, failures) {
        let is_exact = cuts.first().is_some_and(|cut| cut.len() == count + 1) || count == links.len();
        page.item("survives", &[(PLAIN, if is_exact { "" } else { "at least " }), (PLAIN, &counted(count, "failure"))]);
    }
    if let Some(bounds) = &delivery.availability {
        let [low, high] = [bounds.at_least, bounds.at_most].map(|chance| format!("{:.6}%", 100.0 * chance));
        let share = if low == high { low } else { format!("between {low} and {high}") };
        page.item("holds", &[(PLAIN, &format!("{share} of the time"))]);
    }
    write_limit(page, delivery.stopped_at);

    if let Some(Sample { example, fate, reply }) = &delivery.round_trip {
        page.heading(PLAIN, "One round trip");
        page.item("example", &[(PLAIN, example)]);
        write_trip(page, "path", fate, 0, rendering);
        write_reply(page, reply, 0, rendering);
    }
    let shown = witnesses.len().min(rendering.cap(MAX_CUTS));
    if *failures > 0 && shown > 0 {
        let effect = if delivery.aim == Aim::Blocked { "LET IT THROUGH" } else { "BREAK IT" };
        page.heading(RED, &format!("SMALLEST FAILURES THAT {effect}"));
    }
    for (index, (witness, cut)) in witnesses.iter().zip(cuts).take(shown).enumerate() {
        if index > 0 || *failures == 0 {
            page.line(&[]);
        }
        let down = cut.iter().map(|&link| links[link].join(" - ")).join(" and ");
        let title = if cut.is_empty() { "With no link failing".into() } else { format!("Down: {down}") };
        page.line(&[(BOLD, &format!("{}. {title}", index + 1))]);
        write_witness(page, witness, rendering);
    }
    page.more(cuts.len() - shown, "more cut");
    write_undecided(page, &delivery.undecided, rendering);
}

fn write_extent(page: &mut Page, extent: &Extent, rendering: Rendering) {
    page.line(&[(BOLD, &format!("Traffic from {} {}", extent.from, extent_claim(extent)))]);
    page.items("covers", extent.first_packets);
    write_states(page, &extent.link_states);
    write_limit(page, extent.stopped_at);
    page.line(&[]);
    let all_states = &extent.link_states.states;
    page.capped(&extent.reached, rendering.cap(MAX_REACHED), "more line", |page, reached| {
        let states = match reached.states == *all_states {
            true => String::new(),
            false => format!("  (in {} of {all_states} states)", reached.states),
        };
        let Some(port) = &reached.port else { return page.line(&[(BOLD, &reached.device), (DIM, &states)]) };
        let mut lines = reached.packets.summary.iter().take(rendering.cap(MAX_SUMMARY_LINES));
        page.line(&[(PLAIN, &format!("   out {port}: {}", lines.next().map_or("", String::as_str))), (DIM, &states)]);
        lines.for_each(|line| page.line(&[(PLAIN, &format!("      {line}"))]));
    });
    write_undecided(page, &extent.undecided, rendering);
}

pub(super) fn delivery_claim(delivery: &Delivery) -> String {
    let Delivery { link_states: LinkStates { states, failures, .. }, holding, failing, .. } = delivery;
    let aim = match delivery.aim {
        Aim::Blocked | Aim::Sealed => "none of the traffic arrives",
        Aim::AnyPath if delivery.both_ways => "the traffic gets there and back on some path",
        Aim::EveryPath if delivery.both_ways => "the traffic gets there and back",
        Aim::AnyPath => "the traffic arrives on some path",
        Aim::EveryPath => "the traffic arrives",
    };
    match (delivery.verdict, failures) {
        (Verdict::Holds, 0) => aim.into(),
        (Verdict::Fails, 0) if delivery.aim == Aim::Blocked => "traffic gets through".into(),
        (Verdict::Fails, 0) if delivery.witnesses.iter().any(|witness| witness.reply.is_some()) => {
            "replies do not come back".into()
        }
        (Verdict::Fails, 0) => "traffic does not arrive".into(),
        (_, 0) => format!("it is not known whether {aim}"),
        (Verdict::Holds, _) => format!("{aim} in all {states} link states"),
        (Verdict::Fails, _) if delivery.undecided.is_empty() && delivery.stopped_at.is_none() => {
            format!("{aim} in {holding} of {states} link states")
        }
        _ => format!("{aim} in at least {holding} of {states} link states, and this fails in at least {failing}"),
    }
}

pub(super) fn extent_claim(extent: &Extent) -> String {
    let ports = extent.reached.iter().filter(|reached| reached.port.is_some()).count();
    format!("reaches {}, and leaves by {}", counted(extent.reached.len() - ports, "device"), counted(ports, "port"))
}

pub(super) fn states_in_words(states: &LinkStates) -> String {
    let links = counted(states.links.len(), "link");
    match states.failures {
        0 => format!("{links} between devices, none failing"),
        failures if failures == states.links.len() => format!("any of {links} down"),
        failures => format!("at most {failures} of {links} down"),
    }
}

fn write_states(page: &mut Page, states: &LinkStates) {
    states.always_down.iter().for_each(|ends| page.item("down", &[(PLAIN, &ends.join(" - "))]));
    page.item("states", &[(PLAIN, &states_in_words(states))]);
}

fn write_limit(page: &mut Page, stopped_at: Option<usize>) {
    if let Some(down) = stopped_at {
        let links = counted(down.saturating_sub(1), "link");
        let text =
            format!("a limit of time or memory ended the search; all states with up to {links} down are covered");
        page.item("limit", &[(YELLOW, &text)]);
    }
}

fn write_witness(page: &mut Page, Witness { packets, fate, reply, .. }: &Witness, rendering: Rendering) {
    page.items("packets", &packets.summary);
    page.item("example", &[(PLAIN, &packets.example)]);
    write_trip(page, "path", fate, if reply.is_some() { 0 } else { MAX_STEPS }, rendering);
    if let Some(reply) = reply {
        write_reply(page, reply, MAX_STEPS, rendering);
    }
}

fn write_reply(page: &mut Page, reply: &ReplyView, steps: usize, rendering: Rendering) {
    reply::write_packet(page, reply);
    write_trip(page, "back", &reply.fate, steps, rendering);
    reply::write_causes(page, reply);
}

/// Writes the devices on a trip, how it ends, and its last few `steps`.
fn write_trip(page: &mut Page, label: &str, trip: &TripView, steps: usize, rendering: Rendering) {
    page.item(label, &[(PLAIN, &trip.path())]);
    trip.endings.iter().take(rendering.cap(MAX_LISTED)).for_each(|line| page.item("fate", &[(BOLD, line)]));
    for step in trip.hops.last().into_iter().flat_map(|hop| &hop.steps).tail(steps) {
        let (place, text) = step.place_and_text();
        page.item("", &[(CYAN, &format!("{place}  ")), (PLAIN, &text)]);
    }
}

fn write_undecided(page: &mut Page, undecided: &[Undecided], rendering: Rendering) {
    if !undecided.is_empty() {
        page.heading(YELLOW, "UNDECIDED");
    }
    page.capped(undecided, rendering.cap(MAX_LISTED), "more reason", |page, Undecided { device, why, line, down }| {
        let state = if down.is_empty() { String::new() } else { format!(", with {} down", down.join(" and ")) };
        page.line(&[(PLAIN, &format!(" - At {device}{state}: {why}"))]);
        if line.line.is_some() {
            let (place, text) = line.place_and_text();
            page.line(&[(CYAN, &format!("   {place}  ")), (PLAIN, &text)]);
        }
    });
}
