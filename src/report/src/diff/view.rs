//! An answer with its differences grouped, and the words that the text and the sheet share.

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_analysis::diff::{AcceptedLine, DiffAnswer, Difference, IntentAnswer, Relevance, Undecided, kind_words};
use samefate_analysis::fate::FateView;
use samefate_analysis::session::SessionPacket;
use samefate_analysis::text::{counted, shell_word};
use samefate_analysis::verdict::Verdict;
use samefate_hsa::Kind;

use super::causes::{self, CauseGroup};
use crate::Rendering;

pub(super) const UNLISTED_PORTS: &str = "any other port";
pub(super) const UPPER_BOUND: &str = "but only those whose copied fields are unequal";
const MAX_NAMED: usize = 8;

pub(super) struct View<'a> {
    pub answer: &'a DiffAnswer,
    pub causes: Vec<CauseGroup<'a>>,
    pub rendering: Rendering,
    /// Two access lists were compared, so there are no ports, and a fate is only a permit or a deny.
    pub is_of_lists: bool,
}

impl<'a> View<'a> {
    pub fn new(answer: &'a DiffAnswer, rendering: Rendering) -> View<'a> {
        let is_of_lists = answer.compared.acl.is_some();
        View { answer, causes: causes::group(answer, rendering.all), rendering, is_of_lists }
    }

    /// The start of a list, as long as is usual or with `--all` in full.
    pub fn head<'l, T>(&self, list: &'l [T], usual: usize) -> &'l [T] {
        &list[..list.len().min(self.rendering.cap(usual))]
    }

    /// What the verdict means. It holds no name from a file.
    pub fn claim(&self) -> String {
        if let Some(claim) = self.claim_about_routes() {
            return claim;
        }
        let causes = self.causes.len() + self.announcements().len();
        match (&self.answer.intent, self.answer.overall_verdict()) {
            (None, Verdict::Equivalent) => "every packet in scope meets the same fate".into(),
            (None, Verdict::Different) => format!("some packets meet another fate, from {}", counted(causes, "cause")),
            (None, _) => "no difference is confirmed, but some packets can't be decided".into(),
            (Some(IntentAnswer { expected, .. }), Verdict::Holds) => {
                format!("{}, and no other difference", counted(expected.len(), "change"))
            }
            (Some(IntentAnswer { missing, .. }), Verdict::Fails) => {
                let faults = [(causes, "unexpected difference"), (missing.len(), "missing change")].into_iter();
                faults.filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)).join(" and ")
            }
            (Some(_), _) => "nothing is confirmed against the intent, but some packets can't be decided".into(),
        }
    }

    /// The path of a side's snapshot, and of the change that was applied to it.
    pub fn path(&self, side: usize) -> String {
        let compared = &self.answer.compared;
        match &compared.applied {
            Some(change) if side == 1 => format!("{} with {change}", compared.paths[side]),
            _ => compared.paths[side].clone(),
        }
    }

    pub fn port(&self, device: &str, port: &str) -> String {
        if self.answer.compared.has_several_devices { format!("{device}:{port}") } else { port.into() }
    }

    /// Joins the first few names. Returns them, and how many are left out.
    pub fn first_few(&self, names: &[String]) -> (String, usize) {
        let shown = self.head(names, MAX_NAMED);
        (shown.join(", "), names.len() - shown.len())
    }

    /// The flags with which `trace` follows an example.
    pub fn example(&self, device: &str, port: &str, packet: &str, down: &[String]) -> String {
        if self.is_of_lists {
            return packet.into();
        }
        format!("--at {} --packet {}{}", shell_word(&self.port(device, port)), shell_word(packet), down_flags(down))
    }

    /// The flags with which `trace` plays a difference's session and its example. Each row but the last ends in a
    /// backslash, as in a shell.
    pub fn replay(&self, difference: &Difference) -> Vec<String> {
        let Difference { device, in_port, session, example, quotes, failed, .. } = difference;
        let last = self.example(device, in_port, example, &failed.down_before);
        self.session_flags(device, session.iter().map(|earlier| &earlier.packet), last, quotes)
    }

    /// The same for a doubt. There are none if it has no example.
    pub fn replay_doubt(&self, doubt: &Undecided) -> Vec<String> {
        let Undecided { device: Some(device), in_port: Some(port), example: Some(packet), .. } = doubt else {
            return vec![];
        };
        let last = self.example(device, port, packet, &doubt.failed.down_before);
        self.session_flags(device, doubt.session.iter(), last, &doubt.quotes)
    }

    fn session_flags<'d>(
        &self,
        device: &str,
        earlier: impl Iterator<Item = &'d SessionPacket>,
        last: String,
        quotes: &Option<String>,
    ) -> Vec<String> {
        let quoting =
            |quotes: &Option<String>| quotes.as_ref().map(|quoted| format!("--quotes {}", shell_word(quoted)));
        let mut rows = Vec::new();
        for packet in earlier {
            rows.push(self.example(packet.device.as_deref().unwrap_or(device), &packet.in_port, &packet.packet, &[]));
            rows.extend(quoting(&packet.quotes));
        }
        rows.push(last);
        rows.extend(quoting(quotes));
        rows.iter_mut().rev().skip(1).for_each(|row| *row += " \\");
        rows
    }

    /// The lines that describe a difference's packets.
    pub fn packets<'d>(&self, difference: &'d Difference) -> &'d [String] {
        if self.rendering.all { &difference.summary } else { &difference.brief }
    }

    /// Each description of packets, with the ports that they arrive on, as `port` names them.
    pub fn ports_by_packets<'d>(
        &self,
        differences: &[&'d Difference],
        port: impl Fn(&Difference) -> String,
    ) -> IndexMap<&'d [String], Vec<String>> {
        let mut ports: IndexMap<_, Vec<_>> = IndexMap::new();
        differences.iter().for_each(|found| ports.entry(self.packets(found)).or_default().push(port(found)));
        ports
    }

    pub fn fate_lines(&self, fate: &FateView) -> Vec<String> {
        match (self.is_of_lists, fate.outputs.is_empty()) {
            (true, true) => vec!["denied".into()],
            (true, false) => vec!["permitted".into()],
            (false, _) => fate.lines(self.rendering.all),
        }
    }
}

/// A kind of difference, with what keeps it from mattering to hosts.
pub(super) fn relevant_words(kind: Kind, relevance: Relevance) -> String {
    match relevance {
        Relevance::DeadLink => "in on a link that is down on one side".into(),
        Relevance::OnlyHere => format!("{} at one hop", kind_words(kind)),
        Relevance::Hosts | Relevance::NoHosts => kind_words(kind),
    }
}

pub(super) fn why_accepted(AcceptedLine { reason, undecided, .. }: &AcceptedLine) -> String {
    if undecided.is_empty() { format!("{reason} (no such changed line is undecided)") } else { reason.clone() }
}

pub(super) fn down_flags(links: &[String]) -> String {
    links.iter().map(|link| format!(" --down {}", shell_word(link))).collect()
}
