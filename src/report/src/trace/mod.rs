//! The report of `trace`: each fate of the packet, with the lines that lead to it.

use itertools::Itertools;
use samefate_analysis::fate::{FateView, StepView};
use samefate_analysis::text::counted;
use samefate_analysis::trace::{BatchAnswer, Fates, TraceAnswer};
use samefate_analysis::trip::TripView;

use crate::page::{BOLD, CYAN, DIM, PLAIN, Page};
use crate::{Rendering, Report};

const MAX_FATES: usize = 8;
const MAX_STEPS: usize = 40;
const MAX_NOTES: usize = 8;

pub fn report(answer: TraceAnswer, rendering: Rendering) -> Report {
    let mut page = Page::default();
    page.line(&[(BOLD, &answer.packet), (PLAIN, &format!(" arrives at {} on {}", answer.device, answer.in_port))]);
    answer.down.iter().for_each(|ends| page.item("down", &[(PLAIN, &ends.join(" - "))]));
    match &answer.fates {
        Fates::InDevice(fates) => write_fates(&mut page, fates, rendering),
        Fates::InNetwork(trips) => write_trips(&mut page, trips, rendering),
    }
    page.list("Notes", &answer.notes, rendering.cap(MAX_NOTES));
    let warnings = answer.warnings.clone();
    Report::new(None, page.finish(), answer, warnings)
}

/// Only programs ask for a batch, so its text is JSON too.
pub fn batch_report(answer: BatchAnswer) -> Report {
    Report::new(None, serde_json::to_string(&answer).unwrap_or_default() + "\n", answer, vec![])
}

fn write_fates(page: &mut Page, fates: &[FateView], rendering: Rendering) {
    let shown = rendering.cap(MAX_FATES);
    for (fate, number) in fates.iter().take(shown).zip(1..) {
        page.line(&[]);
        if fates.len() > 1 {
            page.line(&[(BOLD, &format!("Fate {number} of {}", counted(fates.len(), "possible one")))]);
        }
        fate.given.iter().for_each(|given| page.item("if", &[(PLAIN, given)]));
        write_steps(page, &fate.steps, rendering);
        fate.lines(rendering.all).iter().for_each(|line| page.line(&[(DIM, "=> "), (BOLD, line)]));
    }
    page.more(fates.len().saturating_sub(shown), "more fate");
}

fn write_trips(page: &mut Page, trips: &[TripView], rendering: Rendering) {
    let shown = rendering.cap(MAX_FATES);
    for (trip, number) in trips.iter().take(shown).zip(1..) {
        page.line(&[]);
        if trips.len() > 1 {
            let count = counted(trips.len(), "possible one");
            page.line(&[(BOLD, &format!("Path {number} of {count}: {}", trip.path()))]);
        }
        trip.fate.given.iter().for_each(|given| page.item("if", &[(PLAIN, given)]));
        for hop in &trip.hops {
            let out = if hop.out_ports.is_empty() { "" } else { ", out " };
            let ports = format!(": in {}{out}{}", hop.in_port, hop.out_ports.join(", "));
            page.line(&[(BOLD, &hop.device), (PLAIN, &ports)]);
            write_steps(page, &hop.steps, rendering);
        }
        trip.endings.iter().for_each(|line| page.line(&[(DIM, "=> "), (BOLD, line)]));
    }
    page.more(trips.len().saturating_sub(shown), "more path");
}

fn write_steps(page: &mut Page, steps: &[StepView], rendering: Rendering) {
    let rows = steps.iter().take(rendering.cap(MAX_STEPS)).map(StepView::place_and_text).collect_vec();
    let width = rows.iter().map(|(place, _)| place.chars().count()).max().unwrap_or(0);
    rows.iter().for_each(|(place, text)| page.line(&[(CYAN, &format!("   {place:<width$}  ")), (PLAIN, text)]));
    page.more(steps.len() - rows.len(), "more step");
}
