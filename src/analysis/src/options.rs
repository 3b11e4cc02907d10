//! What narrows or steers a question.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use samefate_device::routing::policy::PolicyKind;
use samefate_hsa::syntax::{parse_match, split_in_port};
use samefate_hsa::{Budget, Coverage, Diagnostic, Word};
use serde::Serialize;

use crate::error::{Code, Error, name_hint};
use crate::watch::Watch;

/// What the published proof of the Exodus migration left out.
pub const EXODUS: [Word; 6] = [Word::Ttl, Word::Control, Word::Fragments, Word::Hairpin, Word::Tagged, Word::Ipv6];

/// Each field means what the command line's flag of that name does. `samefate::Options` documents the first group.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub ignore: Vec<String>,
    pub ignore_lines: Vec<String>,
    pub assume_openflow: Option<String>,
    pub ports: Vec<String>,
    pub read_ports: Option<PathBuf>,
    pub expect: Option<PathBuf>,
    pub apply: Option<PathBuf>,
    pub acl: Option<String>,
    pub route_map: Option<String>,
    pub prefix_list: Option<String>,
    pub packets: Option<String>,
    pub device: Option<String>,
    pub down: Vec<String>,
    pub failures: Option<String>,
    pub any_path: bool,
    pub blocked: bool,
    pub both_ways: bool,
    pub end_to_end: bool,
    pub no_shortcuts: bool,
    /// `migrate` sets this, since its flows may be loaded on either of Open vSwitch's datapaths.
    pub assumes_no_datapath: bool,
    pub policy: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub all: bool,

    pub write_ports: Option<PathBuf>,
    pub write_expect: Option<PathBuf>,
    pub link_failure_probability: Option<f64>,
    pub at: Option<String>,
    pub vrf: Option<String>,
    pub bits: bool,
    /// `--fail-on`: the least severity that fails a `check`.
    pub fail_on: Severity,
    /// `--max-memory`, in bytes. Only the command enforces it, since it ends the process.
    pub max_memory: Option<u64>,
    /// When the question began, since `--timeout` counts from then.
    pub started: Option<Instant>,
    /// The answer should hold what a drawing needs. Paths and whole files' changes take work to find.
    pub draws: bool,
    /// The answer is only printed as text, which lists no matches, so it need hold only the first few of them.
    pub is_for_text: bool,
    /// The answer should hold its examples as packets that can be sent.
    pub wants_examples: bool,
    /// Cancelling this stops the question as its timeout would.
    pub cancellation: Budget,
    /// Who follows the question while it runs.
    pub watch: Watch,
}

/// How much a finding of the `check` command matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Clutter, which changes no packet's fate.
    Note,
    /// Probably not what was meant.
    #[default]
    Warning,
    /// A loop, a broken policy, or a name that packets meet and nothing defines.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

impl Options {
    pub fn coverage(&self) -> Result<Coverage, Error> {
        let mut ignored = BTreeSet::new();
        for name in self.ignore.iter().flat_map(|list| list.split([',', ' '])).filter(|name| !name.is_empty()) {
            match Word::ALL.into_iter().find(|word| word.name().eq_ignore_ascii_case(name)) {
                Some(word) => _ = ignored.insert(word),
                None if name.eq_ignore_ascii_case("exodus") => ignored.extend(EXODUS),
                None => {
                    let hint = name_hint(name, Word::ALL.map(Word::name).into_iter().chain(["exodus"]));
                    return Err(Error::of(Code::InvalidValue, format!("unknown word `{name}`"))
                        .at("--ignore")
                        .hint(hint));
                }
            }
        }
        let packets = parse_match(&self.split_packets()?.1);
        Ok(Coverage { ignored, packets: packets.map_err(|problem| in_flag("--packets", problem))?, ingress: None })
    }

    /// The port that `--packets` names, which only a device can resolve, and the rest of the match.
    pub fn split_packets(&self) -> Result<(Option<&str>, String), Error> {
        split_in_port(self.packets.as_deref().unwrap_or_default()).map_err(|problem| in_flag("--packets", problem))
    }

    /// How many of the `links` may be down at once.
    pub fn failures(&self, links: usize) -> Result<usize, Error> {
        match self.failures.as_deref().map(str::trim) {
            None => Ok(0),
            Some(all) if all.eq_ignore_ascii_case("all") => Ok(links),
            Some(count) => count.parse().map(|count: usize| count.min(links)).map_err(|_| {
                let error = Error::of(Code::InvalidValue, format!("`{count}` is no number of links"));
                error.at("--failures").hint("give a number, or `all`")
            }),
        }
    }

    /// The kind of the two policies that are to be compared by themselves, and their names.
    pub fn named_policies(&self) -> Option<(PolicyKind, &str)> {
        let route_map = self.route_map.as_deref().map(|names| (PolicyKind::RouteMap, names));
        route_map.or(self.prefix_list.as_deref().map(|names| (PolicyKind::PrefixList, names)))
    }

    /// Whether two lists or maps are compared, without the rest of their devices.
    pub fn is_of_named_lists(&self) -> bool {
        self.acl.is_some() || self.named_policies().is_some()
    }

    /// Whether a flag of `diff` makes the links part of the question.
    pub fn asks_about_links(&self) -> bool {
        self.end_to_end || self.failures.is_some() || !self.down.is_empty()
    }

    /// When to give up: at the timeout, or once the question is cancelled.
    pub fn budget(&self) -> Budget {
        self.cancellation
            .until(self.timeout.and_then(|timeout| self.started.unwrap_or_else(Instant::now).checked_add(timeout)))
    }

    /// How many lines of a long list to print.
    pub fn cap(&self, usual: usize) -> usize {
        if self.all { usize::MAX } else { usual }
    }

    /// What a report covers, in words.
    pub fn scope(&self, coverage: &Coverage) -> String {
        if self.named_policies().is_some() {
            return "every IPv4 route".into();
        }
        let packets =
            self.packets.as_ref().map_or("every packet".into(), |packets| format!("packets that match {packets}"));
        match coverage.ignored.is_empty() {
            true => packets,
            false => format!("{packets}, ignoring {}", word_names(&coverage.ignored).join(", ")),
        }
    }
}

pub fn word_names(words: &BTreeSet<Word>) -> Vec<&'static str> {
    words.iter().map(|word| word.name()).collect()
}

/// An error in the packet or the match that a flag gives.
pub fn in_flag(flag: &str, problem: Diagnostic) -> Error {
    let hint = problem.hint.unwrap_or("write it as ovs-ofctl does: tcp,nw_dst=10.0.0.1,tp_dst=80".into());
    Error::of(problem.code, problem.message).at(flag).hint(hint)
}

pub fn no_packets() -> Error {
    Error::of(Code::Usage, "the scope leaves no packet, so there is nothing to prove")
        .hint("widen --packets, or take a word out of --ignore")
}
