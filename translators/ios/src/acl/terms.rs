//! Parsers for the terms that entries and object groups share.

use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::Ipv6Net;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, peek, value, verify};
use nom::multi::many_m_n;
use nom::sequence::preceded;
use samefate_device::acl::{AnyOf, Verdict};
use samefate_hsa::{Field, Test};

use super::names;
use crate::words::{Parsed, address, end, keyword, named, number, spells, whole, word};

const MAX_VALUES_AFTER_EQ: usize = 10;

pub type PortNames = &'static [(&'static str, u16)];

/// Valid IOS that may stop the reading of an entry.
#[rustfmt::skip]
pub const UNMODELLED: &[&str] = &[
    "eval[uate]", "dyn[amic]", "object-g[roup]", "undet[ermined-transport]", "routing-type", "mobility-type",
    "dest-option-type", "hbh",
];

/// The same, for messages whose numbers our headers don't show or the references disagree on.
#[rustfmt::skip]
pub const UNMODELLED_MESSAGES: &[&str] = &[
    "destination-unreachable", "dvmrp", "host-query", "host-report", "mtrace-response", "mtrace-route", "pim", "trace",
    "v2-leave", "v2-report", "v3-report",
];

/// The other keywords that can follow a port.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "a[ny]", "h[ost]", "log", "log-[input]", "est[ablished]", "match-any", "match-all", "dscp", "prec[edence]", "tos",
    "ttl", "frag[ments]", "time-[range]", "refl[ect]", "opt[ion]", "addrgroup", "portgroup", "flow[-label]", "routing",
    "mobility", "dest-option", "auth",
];

pub fn verdict(input: &str) -> Parsed<'_, Verdict> {
    named(&[("p[ermit]", Verdict::Permit), ("d[eny]", Verdict::Deny)]).parse(input)
}

/// An IPv4 address, and the mask of the bits that count.
pub fn ipv4_addresses(input: &str) -> Parsed<'_, (u128, u128)> {
    alt((
        (address, address).map(|(address, wildcard)| (address.to_bits().into(), (!wildcard.to_bits()).into())),
        value((0, 0), keyword("a[ny]")),
        preceded(keyword("h[ost]"), address).map(|host| (host.to_bits().into(), u128::MAX)),
    ))
    .parse(input)
}

pub fn ipv6_addresses(input: &str) -> Parsed<'_, (u128, u128)> {
    let host = map_opt(word, |typed| typed.parse::<Ipv6Addr>().ok());
    alt((
        map_opt(word, |typed| typed.parse::<Ipv6Net>().ok()).map(|net| (net.addr().into(), net.netmask().into())),
        value((0, 0), keyword("a[ny]")),
        preceded(keyword("h[ost]"), host).map(|host| (host.into(), u128::MAX)),
    ))
    .parse(input)
}

pub fn signed_flag(input: &str) -> Parsed<'_, Test> {
    map_opt(word, |term| {
        let bit = u128::from(whole(term.strip_prefix(['+', '-'])?, named(names::TCP_FLAGS))?);
        Some(Test::masked(Field::TCP_FLAGS, if term.starts_with('+') { bit } else { 0 }, bit))
    })
    .parse(input)
}

/// A type, and maybe a code.
pub fn icmp_message<'a>(input: &'a str, names: &'static [(&str, (u8, Option<u8>))]) -> Parsed<'a, Vec<AnyOf>> {
    let (rest, (kind, code)) = alt(((number::<u8>, nom::combinator::opt(number::<u8>)), named(names))).parse(input)?;
    let tests = [(Field::ICMP_TYPE, Some(kind)), (Field::ICMP_CODE, code)];
    Ok((rest, tests.into_iter().filter_map(|(field, value)| Some(vec![Test::exact(field, value?.into())])).collect()))
}

pub fn operand(input: &str, field: Field, names: PortNames) -> Parsed<'_, u128> {
    verify(alt((number::<u16>, named(names))).map(u128::from), |&operand| operand <= field.ones()).parse(input)
}

/// `eq` or `neq` with up to `most` values, `lt`, `gt` or `range`.
pub fn operation(input: &str, field: Field, names: PortNames, most: usize) -> Parsed<'_, AnyOf> {
    let max = field.ones();
    let operand = |input| operand(input, field, names);
    let below = |bound: u128| bound.checked_sub(1).map(|high| Test::range(field, 0, high));
    let above = |bound: u128| (bound < max).then(|| Test::range(field, bound + 1, max));
    alt((
        preceded(keyword("eq"), many_m_n(1, most, operand.map(|one| Test::exact(field, one)))),
        preceded(keyword("neq"), many_m_n(1, most, operand)).map(|mut left_out| {
            left_out.sort_unstable();
            let gaps = left_out
                .windows(2)
                .filter(|pair| pair[0] + 1 < pair[1])
                .map(|pair| Test::range(field, pair[0] + 1, pair[1] - 1));
            let (first, last) = (left_out.first().copied(), left_out.last().copied());
            first.and_then(below).into_iter().chain(gaps).chain(last.and_then(above)).collect()
        }),
        map_opt(preceded(keyword("lt"), operand), |bound| Some(vec![below(bound)?])),
        map_opt(preceded(keyword("gt"), operand), |bound| Some(vec![above(bound)?])),
        map_opt(preceded(keyword("ra[nge]"), (operand, operand)), |(low, high)| {
            (low <= high).then(|| vec![Test::range(field, low, high)])
        }),
    ))
    .parse(input)
}

/// An operation within an entry.
pub fn comparison(input: &str, field: Field, names: PortNames) -> Parsed<'_, AnyOf> {
    let (rest, tests) = operation(input, field, names, MAX_VALUES_AFTER_EQ)?;
    // An unknown word here could be one more alternative, which would widen the test.
    peek(alt((end, verify(word, follows_operands)))).parse(rest)?;
    Ok((rest, tests))
}

fn keywords() -> impl Iterator<Item = &'static str> {
    KEYWORDS.iter().chain(UNMODELLED).chain(names::TCP_FLAGS.iter().map(|(flag, _)| flag)).copied()
}

fn follows_operands(term: &str) -> bool {
    address(term).is_ok() || ipv6_addresses(term).is_ok() || keywords().any(|known| spells(term, known))
}

/// The tag that may end a line after `log`. A word that could be short for a keyword is not taken for one.
pub fn cookie(input: &str) -> Parsed<'_, &str> {
    let is_tag = |term: &str| {
        let term = term.to_ascii_lowercase();
        let mut known = keywords().chain(names::ICMP_MESSAGES.iter().map(|(name, _)| *name));
        term.starts_with(char::is_alphanumeric) && !known.any(|known| known.replace(['[', ']'], "").starts_with(&term))
    };
    (verify(word, is_tag), end).map(|(tag, _)| tag).parse(input)
}

/// The first wildcard of an entry that looks like a subnet mask, as in `10.1.0.0 255.255.0.0`.
pub fn subnet_mask(mut text: &str) -> Option<Ipv4Addr> {
    loop {
        let Ok((rest, (address, counted))) = ipv4_addresses(text) else {
            text = word(text).ok()?.0;
            continue;
        };
        let wildcard = !(counted as u32);
        let length = wildcard.leading_ones();
        // A running config has already lost the address bits under the wildcard, so only a typed line shows it.
        if (8..32).contains(&length) && length == wildcard.count_ones() && address & !counted != 0 {
            return Some(wildcard.into());
        }
        text = rest;
    }
}
