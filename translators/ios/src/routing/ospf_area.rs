//! Reads the `area` lines of an OSPF process.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, recognize, value};
use nom::multi::many0;
use nom::sequence::preceded;
use samefate_device::routing::{Nssa, OspfDefault, Summary};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::common::direction;
use super::ospf_interface::{Authentication, Settings};
use super::policies::Named;
use super::terms::{prefix, rest};
use crate::words::{Parsed, address, keyword, named, number, whole, word};

pub(super) type Summaries = BTreeMap<Ipv4Net, Summary>;

#[derive(Default)]
pub(super) struct AreaScript<'a> {
    is_stub: bool,
    /// The options so far, if it is a not-so-stubby area.
    nssa: Option<Vec<NssaOption>>,
    pub has_no_summaries: bool,
    default_cost: Option<u32>,
    pub ranges: Summaries,
    pub filters: [Option<Named<'a>>; 2],
    pub authentication: Option<Authentication<'a>>,
    /// Each is listed by the router id of its far end.
    pub virtual_links: BTreeMap<Ipv4Addr, (Settings<'a>, Place)>,
}

#[derive(Clone, Copy, PartialEq)]
enum NssaOption {
    NoSummary,
    NoRedistribution,
    Default,
    Metric(u32),
    Type1(bool),
    Translate,
    Always,
    SuppressAddress,
}

fn nssa_option(input: &str) -> Parsed<'_, NssaOption> {
    let switches = &[
        ("no-s[ummary]", NssaOption::NoSummary),
        ("no-r[edistribution]", NssaOption::NoRedistribution),
        ("d[efault-information-originate]", NssaOption::Default),
        ("a[lways]", NssaOption::Always),
        ("s[uppress-fa]", NssaOption::SuppressAddress),
    ];
    alt((
        named(switches),
        preceded(keyword("metric"), number).map(NssaOption::Metric),
        preceded(keyword("metric-[type]"), named(&[("1", true), ("2", false)])).map(NssaOption::Type1),
        value(NssaOption::Translate, (keyword("t[ranslate]"), keyword("t[ype7]"))),
    ))
    .parse(input)
}

/// One option of a virtual link, which has the words of the same command of an interface.
fn virtual_link_option(input: &str) -> Parsed<'_, &str> {
    let interval = alt((
        keyword("h[ello-interval]"),
        keyword("d[ead-interval]"),
        keyword("retransmit-interval"),
        keyword("transmit-delay"),
    ));
    let key = alt((keyword("authentication-[key]"), keyword("message-digest-[key]")));
    let kind = opt(alt((
        recognize(keyword("message-digest")),
        recognize(keyword("null")),
        recognize((keyword("key-chain"), word)),
    )));
    alt((
        recognize((interval, opt(number::<u16>))),
        recognize((key, rest)),
        recognize((keyword("authentication"), kind)),
    ))
    .parse(input)
}

/// Runs what follows `range` or `summary-address`. `value` is the keyword of its one number.
pub(super) fn run_summary(all: &mut Summaries, line: Statement, value: &'static str) -> Option<(Ipv4Net, Option<u32>)> {
    let announced = opt(named(&[("a[dvertise]", true), ("not[-advertise]", false)]));
    let (prefix, announced, number) = whole(line.text, (prefix, announced, opt(preceded(keyword(value), number))))?;
    (!line.is_negated || announced.is_none() && number.is_none()).then_some(())?;
    let (is_announced, source) = (announced.unwrap_or(true), line.place.into());
    all.remove(&prefix);
    all.extend(line.stating((prefix, Summary { prefix, is_announced, cost: None, tag: 0, discard: None, source })));
    Some((prefix, number))
}

impl<'a> AreaScript<'a> {
    pub fn run(&mut self, line: Statement<'a>) -> Option<()> {
        // IOS refuses to make a stub area not-so-stubby, and the reverse.
        if let Some(line) = line.after("st[ub]") {
            self.nssa.is_none().then_some(())?;
            if line.is_bare() {
                (self.is_stub, self.has_no_summaries) = (!line.is_negated, !line.is_negated && self.has_no_summaries);
            } else {
                let is_on = line.switch("no-s[ummary]")?;
                (self.is_stub, self.has_no_summaries) = (is_on || self.is_stub, is_on);
            }
        } else if let Some(line) = line.after("n[ssa]") {
            (!self.is_stub).then_some(())?;
            self.run_nssa(line)?;
        } else if let Some(line) = line.after("v[irtual-link]") {
            let (far, options) = whole(line.text, (address, many0(virtual_link_option)))?;
            if line.is_negated && options.is_empty() {
                self.virtual_links.remove(&far);
                return Some(());
            }
            let (settings, _) = self.virtual_links.entry(far).or_insert((Settings::default(), line.place));
            for text in options {
                settings.run_option(Statement { text, ..line })?;
            }
        } else if let Some(cost) = line.value("d[efault-cost]", number) {
            self.default_cost = cost;
        } else if let Some(line) = line.after("r[ange]") {
            let (prefix, cost) = run_summary(&mut self.ranges, line, "c[ost]")?;
            self.ranges.entry(prefix).and_modify(|range| range.cost = cost);
        } else if let Some(line) = line.after("f[ilter-list] p[refix]") {
            let (name, direction) = whole(line.text, (word, direction))?;
            self.filters[direction as usize] = line.stating((name, line.place));
        } else {
            let kind = line.value("a[uthentication]", opt(keyword("m[essage-digest]")))?;
            self.authentication = kind.map(|digest| digest.map_or(Authentication::Plain, |_| Authentication::Digest));
        }
        Some(())
    }

    /// Each line adds its options, and its `no` form takes away those that it names, or else the whole setting.
    fn run_nssa(&mut self, line: Statement) -> Option<()> {
        let options = whole(line.text, many0(nssa_option))?;
        if !line.is_negated {
            self.nssa.get_or_insert_default().extend(options);
        } else if options.is_empty() {
            self.nssa = None;
        } else if let Some(held) = &mut self.nssa {
            let is_of_default = |option: &NssaOption| matches!(option, NssaOption::Metric(_) | NssaOption::Type1(_));
            held.retain(|option| {
                !(options.contains(option) || is_of_default(option) && options.contains(&NssaOption::Default))
            });
        }
        self.has_no_summaries = self.nssa.as_ref().is_some_and(|held| held.contains(&NssaOption::NoSummary));
        Some(())
    }

    /// The cost of the default route that border routers send into it in place of routes from other areas.
    pub fn stub_cost(&self) -> Option<u32> {
        (self.is_stub || self.has_no_summaries).then(|| self.default_cost.unwrap_or(1))
    }

    pub fn nssa(&self) -> Option<Nssa> {
        let options = self.nssa.as_ref()?;
        let mut default =
            OspfDefault { is_always: false, metric: self.default_cost.unwrap_or(1), is_type_1: false, tag: 0 };
        for option in options {
            match *option {
                NssaOption::Metric(metric) => default.metric = metric,
                NssaOption::Type1(is_type_1) => default.is_type_1 = is_type_1,
                _ => {}
            }
        }
        Some(Nssa {
            default: options.contains(&NssaOption::Default).then_some(default),
            takes_redistributed: !options.contains(&NssaOption::NoRedistribution),
            always_translates: options.contains(&NssaOption::Always),
            keeps_forwarding_address: !options.contains(&NssaOption::SuppressAddress),
        })
    }
}
