//! The report of a comparison, for people: the verdict and its scope, then the causes, worst first.

mod cause;
mod intent;

use itertools::Itertools;
use samefate_hsa::Kind;
use samefate_network::Basis;

use super::causes;
use super::findings::{Entry, Failed, Open, kind_name};
use super::{DevicePair, Findings};
use crate::options::{EXODUS, Options};
use crate::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, counted, shell_word};
use crate::report::Verdict;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

const MAX_CAUSES_PER_KIND: usize = 6;
const MAX_PORTS_DESCRIBED: usize = 2;
const MAX_LINES: usize = 8;
const MAX_PORTS_NAMED: usize = 8;
const MAX_LISTED: usize = 8;
const MAX_QUOTE: usize = 150;

struct Writer<'a> {
    page: Page,
    sources: &'a Sources<'a>,
    options: &'a Options,
    is_network: bool,
}

pub(super) fn write(
    findings: &Findings,
    snapshots: [&Snapshot; 2],
    devices: &[DevicePair],
    sources: &Sources,
    options: &Options,
) -> String {
    let mut writer = Writer { page: Page::default(), sources, options, is_network: findings.has_several_devices };
    let causes = causes::group(findings.unexpected(), sources, options);
    writer.opening(findings, causes.len(), snapshots, devices);

    let mut number = 0;
    for (name, causes) in &causes.iter().chunk_by(|cause| heading(cause.entries[0], options)) {
        let causes = causes.collect_vec();
        let first = causes[0].entries[0];
        let colour = if first.kind <= Kind::Dropped && first.folded.is_none() { RED } else { YELLOW };
        let lead = if findings.intent.is_some() { "UNEXPECTED: " } else { "" };
        writer.page.heading(colour, &format!("{lead}{}", name.replace('-', " ").to_uppercase()));
        let shown = causes.len().min(options.cap(MAX_CAUSES_PER_KIND));
        for (cause, nth) in causes[..shown].iter().zip(0..) {
            number += 1;
            (nth > 0).then(|| writer.page.line(&[]));
            writer.cause(number, &cause.entries);
            writer.repeats(cause);
        }
        writer.page.more(causes.len() - shown, "more cause");
    }
    findings.intent.iter().for_each(|judgement| writer.intent(judgement, &findings.differences));
    writer.undecided(&findings.undecided);
    writer.page.list("Notes", &findings.notes, options.cap(MAX_LISTED));
    writer.closing(findings, snapshots);
    writer.page.finish()
}

impl Writer<'_> {
    fn opening(&mut self, findings: &Findings, causes: usize, snapshots: [&Snapshot; 2], devices: &[DevicePair]) {
        let lists = self.options.acl.as_deref().map(super::lists::names);
        let (colour, word, meaning) = match findings.verdict {
            Some(Verdict::Equivalent) if lists.is_some() => {
                (GREEN, "EQUIVALENT", "the two lists permit the same packets".into())
            }
            Some(Verdict::Different) if lists.is_some() => {
                (RED, "DIFFERENT", format!("one list permits what the other denies, from {}", counted(causes, "cause")))
            }
            Some(Verdict::Equivalent) => (GREEN, "EQUIVALENT", "every packet in scope meets the same fate".into()),
            Some(Verdict::Different) => {
                (RED, "DIFFERENT", format!("some packets meet another fate, from {}", counted(causes, "cause")))
            }
            _ => (YELLOW, "INCONCLUSIVE", "no difference is confirmed, but some packets can't be decided".into()),
        };
        let (colour, word, meaning) =
            findings.intent.as_ref().map_or((colour, word, meaning), |it| intent::headline(it, causes));
        self.page.line(&[(colour.bold(), word), (BOLD, ": "), (BOLD, &meaning)]);
        self.page.item("scope", &[(PLAIN, &findings.scope)]);
        for (side, label) in ["before", "after"].into_iter().enumerate() {
            let what = match devices.iter().filter_map(|pair| pair[side]).exactly_one() {
                Ok(device) => format!("{}, {}", device.name, device.vendor()),
                Err(several) => counted(several.count(), "device"),
            };
            let mut path = snapshots[side].path.clone();
            path.extend(self.options.apply.iter().filter(|_| side == 1).map(|it| format!(" with {}", it.display())));
            let list = lists.map(|names| format!("access list {} of ", names[side])).unwrap_or_default();
            self.page.item(label, &[(PLAIN, &list), (PLAIN, &path), (DIM, &format!(" ({what})"))]);
        }
        findings.intent.iter().for_each(|it| self.page.item("intent", &[(PLAIN, &it.file)]));
        let is_plain = self.is_network && !self.options.all && findings.ports.iter().all(|it| it.basis == Basis::Name);
        if lists.is_some() || is_plain {
            return;
        }
        let by_basis = findings.ports.iter().into_group_map_by(|pair| pair.basis);
        for ((basis, pairs), label) in by_basis.into_iter().sorted_by_key(|group| group.0).zip(labels("ports")) {
            let names = pairs.iter().map(|pair| match pair.before == pair.after {
                true => self.port(&pair.device, &pair.before),
                false => format!("{} = {}", self.port(&pair.device, &pair.before), pair.after),
            });
            let names = self.first_few(names.collect());
            self.page.item(label, &[(PLAIN, &names), (DIM, &format!(" (paired {})", basis_name(basis)))]);
        }
    }

    fn port(&self, device: &str, port: &str) -> String {
        if self.is_network { format!("{device}:{port}") } else { port.into() }
    }

    fn first_few(&self, names: Vec<String>) -> String {
        let shown = names.len().min(self.options.cap(MAX_PORTS_NAMED));
        let more =
            if shown < names.len() { format!(" and {} more (see --all)", names.len() - shown) } else { String::new() };
        format!("{}{more}", names[..shown].join(", "))
    }

    fn down(&mut self, failed: &Failed) {
        if !failed.down.is_empty() {
            self.page.item("down", &[(BOLD, &failed.down.join(" and "))]);
        }
    }

    fn example(&mut self, device: &str, port: &str, (packet, failed): (&str, &Failed), remark: &str) {
        if self.options.acl.is_some() {
            return self.page.item("example", &[(PLAIN, packet)]);
        }
        let flags = format!(
            "--at {} --packet {}{}",
            shell_word(&self.port(device, port)),
            shell_word(packet),
            down_flags(&failed.down_before)
        );
        self.page.item("example", &[(PLAIN, &flags), (DIM, remark)]);
    }

    fn shortened(&self, text: &str) -> String {
        match text.char_indices().nth(self.options.cap(MAX_QUOTE)) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text.into(),
        }
    }

    fn undecided(&mut self, undecided: &[Open]) {
        if !undecided.is_empty() {
            self.page.heading(YELLOW, "UNDECIDED");
        }
        let shown = undecided.len().min(self.options.cap(MAX_LISTED));
        for open in &undecided[..shown] {
            let device = open
                .device
                .as_ref()
                .filter(|_| self.is_network)
                .map(|device| format!("{device}: "))
                .unwrap_or_default();
            self.page.line(&[(PLAIN, " - "), (BOLD, &device), (BOLD, &open.why)]);
            self.down(&open.failed);
            if let Some(file) = &open.file {
                let place = open.text.as_ref().and(open.line).map_or(file.clone(), |line| format!("{file}:{line}  "));
                self.page
                    .item("at", &[(CYAN, &place), (PLAIN, &self.shortened(open.text.as_deref().unwrap_or_default()))]);
            }
            if let (Some(device), Some(port), Some(packet)) = (&open.device, &open.in_port, &open.example) {
                self.example(device, port, (packet, &open.failed), "");
            }
        }
        self.page.more(undecided.len() - shown, "more line");
        if undecided.iter().any(|open| open.text.is_some() && !open.is_loss) {
            self.page.line(&[(DIM, "   If a line can't change any fate, vouch for it with --ignore-line REGEX.")]);
        }
    }

    fn closing(&mut self, findings: &Findings, snapshots: [&Snapshot; 2]) {
        if matches!(findings.outcome(), Some(Verdict::Equivalent | Verdict::Holds)) {
            return;
        }
        self.page.line(&[]);
        if !findings.equivalent_ignoring.is_empty() {
            let words = findings.ignored.iter().chain(&findings.equivalent_ignoring).collect_vec();
            let within_exodus =
                words.len() > 3 && words.iter().all(|&&name| EXODUS.iter().any(|word| word.name() == name));
            let shorter = if within_exodus { ", or --ignore exodus" } else { "" };
            self.page.line(&[(
                BOLD,
                &format!("The two sides are equivalent under --ignore {}{shorter}.", words.iter().join(",")),
            )]);
        }
        if !findings.differences.is_empty() && self.options.acl.is_none() {
            let mut words = vec![shell_word(&snapshots[1].path).into_owned()];
            words.extend(self.options.apply.iter().map(|it| format!("--apply {}", shell_word(&it.to_string_lossy()))));
            self.page.line(&[(
                DIM,
                &format!("To follow an example: samefate trace {} --at ... --packet ...", words.join(" ")),
            )]);
        }
    }
}

fn down_flags(links: &[String]) -> String {
    links.iter().map(|link| format!(" --down {}", shell_word(link))).collect()
}

fn heading(entry: &Entry, options: &Options) -> &'static str {
    match entry.kind {
        _ if entry.folded.is_some() => "learnt hosts",
        Kind::Dropped if options.acl.is_some() => "newly denied",
        kind => kind_name(kind),
    }
}

pub(super) fn basis_name(basis: Basis) -> &'static str {
    match basis {
        Basis::Stated => "as stated",
        Basis::Name => "by name",
        Basis::Mac => "by MAC",
        Basis::Subnet => "by subnet",
        Basis::Vlans => "by VLANs",
    }
}

/// The label for a first line, and none for the rest.
fn labels(first: &'static str) -> impl Iterator<Item = &'static str> {
    [first].into_iter().chain(std::iter::repeat(""))
}
