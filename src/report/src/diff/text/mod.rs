//! The report of a comparison, for people: the verdict and its scope, then the causes, worst first.

mod announcements;
mod cause;
mod intent;
mod network;
mod writer;

use anstyle::Style;
use itertools::Itertools;
use samefate_analysis::diff::{Compared, Difference, PortPair, Relevance, SIDES, Undecided, basis_words, list_names};
use samefate_analysis::options::EXODUS;
use samefate_analysis::quote::Quote;
use samefate_analysis::text::{counted, shell_word};
use samefate_analysis::verdict::Verdict;
use samefate_hsa::Kind;
use samefate_network::Basis;

use super::causes::CauseGroup;
use super::view::{View, relevant_words};
use crate::formats::sheet::Panel;
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, labelled};
use writer::{MAX_LISTED, Writer};

const MAX_CAUSES_PER_KIND: usize = 6;

pub(super) fn write(view: &View) -> String {
    let [mut writer, mut rest] = [(); 2].map(|()| Writer { page: Page::default(), view, is_terse: false });
    writer.opening();
    for Panel { title, facts } in view.overview() {
        writer.page.heading(PLAIN, &title.to_uppercase());
        for (label, row) in facts {
            let row = writer.shortened(&row);
            writer.page.item(label, &[(PLAIN, &row)]);
        }
    }
    rest.closing();
    match view.answer.overview.is_some() && !view.rendering.all {
        true => writer.network_causes(rest.page.len()),
        false => writer.causes(),
    }
    writer.page.append(rest.page);
    writer.page.finish()
}

impl Writer<'_> {
    /// Writes all that follows the causes.
    fn closing(&mut self) {
        let View { answer, rendering, .. } = self.view;
        self.announcements();
        if let Some(intent) = &answer.intent {
            self.intent(intent);
        }
        self.undecided(&answer.open_doubts());
        self.page.list("Notes", &answer.notes, rendering.cap(MAX_LISTED));
        if !matches!(answer.overall_verdict(), Verdict::Equivalent | Verdict::Holds) {
            self.advice();
        }
    }

    fn opening(&mut self) {
        let View { answer, causes, is_of_lists, rendering } = self.view;
        let verdict = answer.overall_verdict();
        let (colour, word) = match verdict {
            Verdict::Equivalent => (GREEN, "EQUIVALENT"),
            Verdict::Different => (RED, "DIFFERENT"),
            Verdict::Holds => (GREEN, "AS INTENDED"),
            Verdict::Fails => (RED, "NOT AS INTENDED"),
            _ => (YELLOW, "INCONCLUSIVE"),
        };
        let claim = match (verdict, is_of_lists) {
            (Verdict::Equivalent, true) => "the two lists permit the same packets".into(),
            (Verdict::Different, true) => {
                format!("one list permits what the other denies, from {}", counted(causes.len(), "cause"))
            }
            _ => self.view.claim(),
        };
        self.page.line(&[(colour.bold(), word), (BOLD, ": "), (BOLD, &claim)]);
        self.page.item("scope", &[(PLAIN, &answer.scope)]);
        let Compared { devices, acl, policies, has_several_devices, .. } = &answer.compared;
        for (side, label) in SIDES.into_iter().enumerate() {
            let what = match &devices[side][..] {
                [(name, vendor)] => format!("{name}, {vendor}"),
                several => counted(several.len(), "device"),
            };
            let named = policies.as_ref().map(|(kind, flag)| (kind.to_string(), flag));
            let named = named.or(acl.as_ref().map(|flag| ("access list".into(), flag)));
            let list = named.map(|(kind, flag)| format!("{kind} {} of ", list_names(flag)[side])).unwrap_or_default();
            self.page.item(label, &[(PLAIN, &list), (PLAIN, &self.view.path(side)), (DIM, &format!(" ({what})"))]);
        }
        if let Some(intent) = &answer.intent {
            self.page.item("intent", &[(PLAIN, &intent.file)]);
        }
        let is_plain =
            *has_several_devices && !rendering.all && answer.ports.iter().all(|pair| pair.basis == Basis::Name);
        if !is_of_lists && !is_plain {
            self.ports(&answer.ports);
        }
    }

    fn ports(&mut self, pairs: &[PortPair]) {
        let by_basis = pairs.iter().into_group_map_by(|pair| pair.basis);
        for (label, (basis, pairs)) in labelled("ports", by_basis.into_iter().sorted_by_key(|&(basis, _)| basis)) {
            let names = pairs.iter().map(|PortPair { device, before, after, .. }| {
                let port = self.view.port(device, before);
                if before == after { port } else { format!("{port} = {after}") }
            });
            let names = self.first_few(&names.collect_vec());
            self.page.item(label, &[(PLAIN, &names), (DIM, &format!(" (paired {})", basis_words(basis)))]);
        }
    }

    /// The heading that a cause goes under, with its colour.
    fn heading(&self, cause: &CauseGroup) -> (Style, String) {
        let Difference { kind, folded, relevance, .. } = cause.differences[0];
        let words = match kind {
            _ if folded.is_some() => "learnt hosts".into(),
            Kind::Dropped if self.view.is_of_lists => "newly denied".into(),
            _ => relevant_words(*kind, *relevance),
        };
        let lead = if self.view.answer.intent.is_some() { "UNEXPECTED: " } else { "" };
        let is_grave = *kind <= Kind::Dropped && folded.is_none() && *relevance != Relevance::DeadLink;
        (if is_grave { RED } else { YELLOW }, format!("{lead}{}", words.to_uppercase()))
    }

    fn causes(&mut self) {
        let (view, mut number) = (self.view, 0);
        for causes in view.causes.chunk_by(|a, b| self.heading(a) == self.heading(b)).collect_vec() {
            let (colour, heading) = self.heading(&causes[0]);
            self.page.heading(colour, &heading);
            let shown = view.head(causes, MAX_CAUSES_PER_KIND);
            for (nth, cause) in shown.iter().enumerate() {
                if nth > 0 {
                    self.page.line(&[]);
                }
                number += 1;
                self.cause(number, cause);
            }
            self.page.more(causes.len() - shown.len(), "more cause");
        }
    }

    fn undecided(&mut self, undecided: &[&Undecided]) {
        let shown = self.list_heading(YELLOW, "UNDECIDED", undecided);
        for doubt @ Undecided { device, why, line: Quote { file, line, text }, failed, .. } in shown {
            let lead = match device {
                Some(device) if self.view.answer.compared.has_several_devices => format!("{device}: "),
                _ => String::new(),
            };
            self.page.line(&[(PLAIN, " - "), (BOLD, &lead), (BOLD, why)]);
            self.down(failed);
            if let Some(file) = file {
                let place = text.as_ref().and(*line).map_or(file.clone(), |line| format!("{file}:{line}  "));
                self.page.item("at", &[(CYAN, &place), (PLAIN, &self.shortened(text.as_deref().unwrap_or_default()))]);
            }
            if let rows @ [_, ..] = &self.view.replay_doubt(doubt)[..] {
                self.example(rows, "");
            }
        }
        self.page.more(undecided.len() - shown.len(), "more line");
        if undecided.iter().any(|doubt| doubt.line.text.is_some() && !doubt.is_loss) {
            self.page.line(&[(DIM, "   If a line can't change any fate, vouch for it with --ignore-line REGEX.")]);
        }
    }

    fn advice(&mut self) {
        let answer = self.view.answer;
        self.page.line(&[]);
        if !answer.equivalent_ignoring.is_empty() {
            let words = [&answer.ignored[..], &answer.equivalent_ignoring].concat();
            let within_exodus =
                words.len() > 3 && words.iter().all(|&name| EXODUS.iter().any(|word| word.name() == name));
            let shorter = if within_exodus { ", or --ignore exodus" } else { "" };
            self.page
                .line(&[(BOLD, &format!("The two sides are equivalent under --ignore {}{shorter}.", words.join(",")))]);
        }
        if !answer.differences.is_empty() && !self.view.is_of_lists {
            let applied =
                answer.compared.applied.iter().map(|change| format!(" --apply {}", shell_word(change))).join("");
            let command =
                format!("samefate trace {}{applied} --at ... --packet ...", shell_word(&answer.compared.paths[1]));
            self.page.line(&[(DIM, &format!("To follow an example: {command}"))]);
        }
    }
}
