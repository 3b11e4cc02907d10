//! One entry of an access list.
//!
//! Each term of an entry only narrows it. So where reading stops early, the terms read so far
//! bound the packets that the entry can match, and an unknown condition stands for the rest.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, not, opt, peek, value, verify};
use nom::multi::{many_m_n, many1};
use nom::sequence::preceded;
use samefate_hsa::{Field, Test, frag, proto};

use super::{Style, names};
use crate::quote::excerpt;
use crate::words::{Parsed, address, after, end, keyword, named, number, spells, tidy, whole, word};

const MAX_VALUES_AFTER_EQ: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Permit,
    Deny,
}

/// Tests of which one must hold.
pub type Spans = Vec<Test>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Entry {
    /// `None` if even that can't be read.
    pub verdict: Option<Verdict>,
    /// Conditions on the IP header.
    pub network: Vec<Spans>,
    /// Conditions on ports, flags and ICMP messages, which a later fragment lacks.
    pub transport: Vec<Spans>,
    pub unread: Option<Unread>,
    /// Changes no fate, but `no permit ...` tells entries apart by it.
    pub logging: Logging,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Logging {
    #[default]
    Off,
    Log,
    LogInput,
}

/// An entry that is not modelled in full.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unread {
    pub text: String,
    /// What is wrong with it. `None` if it is valid IOS that we don't model.
    pub fault: Option<String>,
}

const UNMODELLED_TERMS: &[&str] =
    &["time-range", "reflect", "object-group", "addrgroup", "portgroup", "option", "tos", "evaluate", "dynamic"];

impl Entry {
    pub fn read(text: &str, style: Style) -> Entry {
        let mut reader = Reader { rest: text, entry: Entry::default() };
        let finished = reader.entry(style).is_some();
        let mut entry = reader.entry;
        if !finished {
            let fault = match word(reader.rest) {
                Ok((_, term)) if UNMODELLED_TERMS.iter().any(|known| spells(term, known)) => None,
                _ if entry.verdict.is_none() => Some("it is neither `permit` nor `deny`".into()),
                Ok(_) => Some(format!("it stops making sense at `{}`", excerpt(reader.rest))),
                Err(_) => Some("it is cut off, or its terms don't go together".into()),
            };
            entry.unread = Some(Unread { text: tidy(text), fault });
            entry.verdict = entry.verdict.or(after(text, "eval[uate]").map(|_| Verdict::Permit));
        }
        entry
    }

    /// `deny any` or `deny ADDRESS` in an extended list, as Exodus writes them: any protocol and destination.
    pub fn short_form(text: &str) -> Option<Entry> {
        whole(text, (verdict, alt((value((), keyword("any")), value((), address)))))?;
        Some(Entry::read(text, Style::Standard))
    }
}

/// The protocols whose keyword allows further terms. The same protocol given by number allows none.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Transport {
    Tcp,
    Udp,
    Icmp,
    Other,
}

struct Reader<'a> {
    rest: &'a str,
    entry: Entry,
}

impl<'a> Reader<'a> {
    fn take<T>(&mut self, mut parser: impl Parser<&'a str, Output = T>) -> Option<T> {
        let (rest, output) = parser.parse(self.rest).ok()?;
        self.rest = rest;
        Some(output)
    }

    fn entry(&mut self, style: Style) -> Option<()> {
        self.entry.verdict = Some(self.take(verdict)?);
        if style == Style::Standard {
            // A bare address is one host, but only if no broken wildcard follows it.
            let bare = (address, peek(alt((end, keyword("log"))))).map(|(host, _)| (host.into(), 0));
            let source = self.take(alt((addresses, bare)))?;
            self.require_addresses(Field::IP_SRC, source);
            self.logging();
            return self.take(end).map(drop);
        }
        let transport = self.protocol()?;
        for (side, port) in [(Field::IP_SRC, Field::SRC_PORT), (Field::IP_DST, Field::DST_PORT)] {
            let found = self.take(addresses)?;
            self.require_addresses(side, found);
            self.ports(transport, port);
        }
        if transport == Transport::Icmp {
            self.icmp_message();
        }
        while self.take(end).is_none() {
            self.logging().or_else(|| self.header_option()).or_else(|| self.flags(transport))?;
        }
        // IOS refuses `fragments` beside a port or a flag.
        let fragments_only = self.entry.network.contains(&vec![later_fragments()]);
        (!fragments_only || self.entry.transport.is_empty()).then_some(())
    }

    fn protocol(&mut self) -> Option<Transport> {
        if self.take(keyword("ip")).is_some() {
            return Some(Transport::Other);
        }
        let name = self.take(named(names::PROTOCOLS)).map(u128::from);
        // Releases disagree on whether protocol 0 means any protocol.
        let protocol = name.or_else(|| self.take(verify(number::<u8>, |&number| number > 0)).map(u128::from))?;
        self.entry.network.push(vec![Test::exact(Field::PROTO, protocol)]);
        Some(match name {
            Some(proto::TCP) => Transport::Tcp,
            Some(proto::UDP) => Transport::Udp,
            Some(proto::ICMP) => Transport::Icmp,
            _ => Transport::Other,
        })
    }

    fn require_addresses(&mut self, field: Field, (address, wildcard): (u32, u32)) {
        if wildcard != u32::MAX {
            self.entry.network.push(vec![Test::masked(field, address.into(), (!wildcard).into())]);
        }
    }

    fn ports(&mut self, transport: Transport, field: Field) {
        let names = match transport {
            Transport::Tcp => names::TCP_PORTS,
            Transport::Udp => names::UDP_PORTS,
            _ => return,
        };
        let spans = self.take(|input| comparison(input, field, names));
        self.entry.transport.extend(spans);
    }

    fn icmp_message(&mut self) {
        if let Some((kind, code)) = self.take(alt(((number::<u8>, opt(number::<u8>)), named(names::ICMP_MESSAGES)))) {
            self.entry.transport.push(vec![Test::exact(Field::ICMP_TYPE, kind.into())]);
            self.entry.transport.extend(code.map(|code| vec![Test::exact(Field::ICMP_CODE, code.into())]));
        }
    }

    fn logging(&mut self) -> Option<()> {
        let kinds = (value(Logging::Log, keyword("log")), value(Logging::LogInput, keyword("log-[input]")));
        self.entry.logging = self.take(alt(kinds))?;
        Some(())
    }

    fn header_option(&mut self) -> Option<()> {
        let top_bits = |width: u8, names: &'static [(&str, u8)]| {
            verify(alt((number::<u8>, named(names))), move |value| value >> width == 0)
                .map(move |value| vec![Test::masked(Field::TOS, (value << (8 - width)).into(), 0xff << (8 - width))])
        };
        let spans = self.take(alt((
            keyword("frag[ments]").map(|_| vec![later_fragments()]),
            preceded(keyword("dscp"), top_bits(6, names::DSCPS)),
            preceded(keyword("prec[edence]"), top_bits(3, names::PRECEDENCES)),
            preceded(keyword("ttl"), |input| comparison(input, Field::TTL, &[])),
        )))?;
        self.entry.network.push(spans);
        Some(())
    }

    fn flags(&mut self, transport: Transport) -> Option<()> {
        if transport != Transport::Tcp {
            return None;
        }
        let set = |bit: u8| Test::masked(Field::TCP_FLAGS, bit.into(), bit.into());
        // Several bare flags are left unread: platforms disagree on whether any or all must be set.
        let is_first = !self.entry.transport.iter().flatten().any(|test| test.field() == Field::TCP_FLAGS);
        let flags = alt((
            keyword("est[ablished]").map(|_| vec![vec![set(names::RST), set(names::ACK)]]),
            preceded(keyword("match-any"), many1(signed_flag)).map(|tests| vec![tests]),
            preceded(keyword("match-all"), many1(signed_flag.map(|test| vec![test]))),
            named(names::TCP_FLAGS).map(|bit| vec![vec![set(bit)]]),
        ));
        let further_flag = alt((
            named(names::TCP_FLAGS).map(drop),
            verify(word, |term: &str| term.starts_with(['+', '-'])).map(drop),
            keyword("est[ablished]").map(drop),
        ));
        let (conditions, ()) = self.take(verify((flags, not(further_flag)), |_| is_first))?;
        self.entry.transport.extend(conditions);
        Some(())
    }
}

fn later_fragments() -> Test {
    Test::exact(Field::FRAG, frag::LATER)
}

fn verdict(input: &str) -> Parsed<'_, Verdict> {
    named(&[("p[ermit]", Verdict::Permit), ("d[eny]", Verdict::Deny)]).parse(input)
}

/// An address and a wildcard.
fn addresses(input: &str) -> Parsed<'_, (u32, u32)> {
    alt((
        (address, address).map(|(address, wildcard)| (address.into(), wildcard.into())),
        value((0, u32::MAX), keyword("a[ny]")),
        preceded(keyword("h[ost]"), address).map(|host| (host.into(), 0)),
    ))
    .parse(input)
}

fn signed_flag(input: &str) -> Parsed<'_, Test> {
    map_opt(word, |term| {
        let bit = u128::from(whole(term.strip_prefix(['+', '-'])?, named(names::TCP_FLAGS))?);
        Some(Test::masked(Field::TCP_FLAGS, if term.starts_with('+') { bit } else { 0 }, bit))
    })
    .parse(input)
}

/// `eq`, `neq`, `lt`, `gt` or `range`, with its operands.
fn comparison<'a>(input: &'a str, field: Field, names: &'static [(&str, u16)]) -> Parsed<'a, Spans> {
    let max = field.ones();
    let operand = || verify(alt((number::<u16>, named(names))).map(u128::from), move |&operand| operand <= max);
    let below = |bound: u128| bound.checked_sub(1).map(|high| Test::range(field, 0, high));
    let above = |bound: u128| (bound < max).then(|| Test::range(field, bound + 1, max));
    let (rest, spans) = alt((
        preceded(keyword("eq"), many_m_n(1, MAX_VALUES_AFTER_EQ, operand().map(|one| Test::exact(field, one)))),
        preceded(keyword("neq"), operand()).map(|one| below(one).into_iter().chain(above(one)).collect()),
        map_opt(preceded(keyword("lt"), operand()), |bound| Some(vec![below(bound)?])),
        map_opt(preceded(keyword("gt"), operand()), |bound| Some(vec![above(bound)?])),
        map_opt(preceded(keyword("ra[nge]"), (operand(), operand())), |(low, high)| {
            (low <= high).then(|| vec![Test::range(field, low, high)])
        }),
    ))
    .parse(input)?;
    // An unknown word here could be one more alternative, which would widen the test.
    peek(alt((end, verify(word, follows_operands)))).parse(rest)?;
    Ok((rest, spans))
}

fn follows_operands(term: &str) -> bool {
    let terms = [
        "a[ny]",
        "h[ost]",
        "log",
        "log-[input]",
        "est[ablished]",
        "match-any",
        "match-all",
        "dscp",
        "prec[edence]",
        "ttl",
        "frag[ments]",
    ];
    let flags = names::TCP_FLAGS.iter().map(|(flag, _)| flag);
    address(term).is_ok() || terms.iter().chain(UNMODELLED_TERMS).chain(flags).any(|known| spells(term, known))
}
