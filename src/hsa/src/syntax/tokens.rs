//! The tokens that flows, actions, groups and packets share.

use std::borrow::Cow;
use std::net::Ipv6Addr;

use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case, take_till1, take_while, take_while_m_n};
use nom::character::complete::{char, digit1, hex_digit1, one_of, space0, u8 as decimal_u8};
use nom::combinator::{all_consuming, map_res, opt, success};
use nom::error::{Error, ErrorKind};
use nom::multi::fold_many_m_n;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

pub type Parsed<'a, T> = IResult<&'a str, T>;

/// Runs a parser that must use up the text.
pub fn whole<'a, T>(parser: impl Parser<&'a str, Output = T, Error = Error<&'a str>>, text: &'a str) -> Option<T> {
    all_consuming(parser).parse(text).ok().map(|(_, value)| value)
}

/// `key`, `key=value`, `key:value` or `key(value)`.
#[derive(Clone, Debug)]
pub struct Item<'a> {
    /// The key, in lower case.
    pub key: Cow<'a, str>,
    pub value: &'a str,
    /// All of it, as written.
    pub text: &'a str,
}

pub fn lower_case(text: &str) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) { text.to_ascii_lowercase().into() } else { text.into() }
}

fn is_separator(c: char) -> bool {
    matches!(c, ',' | ' ' | '\t' | '\r' | '\n' | '\u{a0}')
}

pub fn separators(input: &str) -> Parsed<'_, &str> {
    take_while(is_separator).parse(input)
}

pub fn key(input: &str) -> Parsed<'_, &str> {
    take_till1(|c| matches!(c, '=' | ':' | '(' | ')') || is_separator(c)).parse(input)
}

/// Text up to a separator or a closing bracket that is outside all brackets and quotes.
/// It counts instead of recursing, so no nesting can overflow the stack.
fn balanced(input: &str, stops_at_separator: bool) -> Parsed<'_, &str> {
    let (mut depth, mut quoted) = (0usize, false);
    let mut chars = input.char_indices();
    while let Some((index, c)) = chars.next() {
        match c {
            '\\' if quoted => _ = chars.next(),
            '"' => quoted = !quoted,
            _ if quoted => {}
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ if c == ')' || depth == 0 && stops_at_separator && is_separator(c) => {
                return Ok((&input[index..], &input[..index]));
            }
            _ => {}
        }
    }
    if depth == 0 && !quoted { Ok(("", input)) } else { Err(nom::Err::Failure(Error::new(input, ErrorKind::Eof))) }
}

pub fn item(input: &str) -> Parsed<'_, Item<'_>> {
    let assigned = preceded((space0, one_of("=:"), space0), |rest| balanced(rest, true));
    let arrow = opt((tag("->"), |rest| balanced(rest, true)));
    let bracketed = delimited(char('('), |rest| balanced(rest, false), (char(')'), arrow));
    let (rest, (key, value)) = (key, alt((assigned, bracketed, success("")))).parse(input)?;
    Ok((rest, Item { key: lower_case(key), value: value.trim(), text: &input[..input.len() - rest.len()] }))
}

/// Whether a key describes a flow's life rather than what it does to a packet.
pub fn is_decoration(key: &str) -> bool {
    matches!(
        key,
        "cookie"
            | "duration"
            | "n_packets"
            | "n_bytes"
            | "n_offload_packets"
            | "n_offload_bytes"
            | "idle_age"
            | "hard_age"
            | "idle_timeout"
            | "hard_timeout"
            | "importance"
            | "send_flow_rem"
            | "check_overlap"
            | "reset_counts"
            | "no_packet_counts"
            | "no_byte_counts"
    )
}

pub fn actions_keyword(input: &str) -> Parsed<'_, ()> {
    (alt((tag_no_case("actions"), tag_no_case("action"))), space0, one_of("=:")).map(drop).parse(input)
}

/// Splits a list. `None` if a bracket or a quote is left open, or a value has no key.
pub fn items(text: &str) -> Option<Vec<Item<'_>>> {
    whole((nom::multi::many0(preceded(separators, item)), separators), text).map(|(items, _)| items)
}

/// An integer as C writes it, so `010` is eight.
pub fn number(input: &str) -> Parsed<'_, u128> {
    let hex = map_res(preceded(tag_no_case("0x"), hex_digit1), |digits| u128::from_str_radix(digits, 16));
    let plain =
        map_res(digit1, |digits: &str| u128::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }));
    alt((hex, plain)).parse(input)
}

pub fn integer<T: TryFrom<u128>>(text: &str) -> Option<T> {
    whole(number, text)?.try_into().ok()
}

fn octets<'a>(input: &'a str, octet: fn(&'a str) -> Parsed<'a, u8>, between: char, more: usize) -> Parsed<'a, u128> {
    let (rest, first) = octet(input)?;
    let append = |sum: u128, next: u8| sum << 8 | u128::from(next);
    fold_many_m_n(more, more, preceded(char(between), octet), || first.into(), append).parse(rest)
}

pub fn ipv4(input: &str) -> Parsed<'_, u128> {
    octets(input, decimal_u8, '.', 3)
}

pub fn mac(input: &str) -> Parsed<'_, u128> {
    fn octet(input: &str) -> Parsed<'_, u8> {
        map_res(take_while_m_n(1, 2, |c: char| c.is_ascii_hexdigit()), |digits| u8::from_str_radix(digits, 16))
            .parse(input)
    }
    octets(input, octet, ':', 5)
}

pub fn ipv6(input: &str) -> Parsed<'_, u128> {
    let address = take_while(|c: char| c.is_ascii_hexdigit() || c == ':' || c == '.');
    map_res(address, str::parse::<Ipv6Addr>).map(u128::from).parse(input)
}

pub fn unquote(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

/// The start of a text that is safe to show, short enough for a message.
pub fn shortened(text: &str) -> String {
    const LONGEST: usize = 60;
    let text = text.trim();
    let shown = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c });
    shown.chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}
