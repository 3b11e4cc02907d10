//! Parsers for the words of a command. Each takes one whole word, or nothing.

use std::net::Ipv4Addr;
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use nom::bytes::complete::{take_till1, take_while};
use nom::combinator::{eof, map_opt, verify};
use nom::error::Error;
use nom::sequence::preceded;
use nom::{IResult, Parser};

pub type Parsed<'a, T> = IResult<&'a str, T>;

/// A parser that makes a `T` of some words.
pub trait Words<'a, T>: Parser<&'a str, Output = T, Error = Error<&'a str>> {}

impl<'a, T, P: Parser<&'a str, Output = T, Error = Error<&'a str>>> Words<'a, T> for P {}

pub fn word(input: &str) -> Parsed<'_, &str> {
    preceded(take_while(char::is_whitespace), take_till1(char::is_whitespace)).parse(input)
}

pub fn end(input: &str) -> Parsed<'_, &str> {
    preceded(take_while(char::is_whitespace), eof).parse(input)
}

/// Whether `typed` is the keyword, in any case. `int[erface]` may be cut anywhere in the brackets.
pub fn spells(typed: &str, keyword: &str) -> bool {
    if typed.bytes().next().map(|first| first | 0x20) != keyword.bytes().next().map(|first| first | 0x20) {
        return false;
    }
    let (required, optional) = keyword.trim_end_matches(']').split_once('[').unwrap_or((keyword, ""));
    typed.split_at_checked(required.len()).is_some_and(|(head, tail)| {
        head.eq_ignore_ascii_case(required) && optional.get(..tail.len()).is_some_and(|o| o.eq_ignore_ascii_case(tail))
    })
}

pub fn keyword<'a>(spelling: &'static str) -> impl Words<'a, &'a str> {
    verify(word, move |typed: &str| spells(typed, spelling))
}

/// What follows a phrase of keywords, if the line starts with it.
pub fn after<'a>(line: &'a str, phrase: &'static str) -> Option<&'a str> {
    // Each line is tried against hundreds of phrases, and nearly all fail at the first letter.
    if line.trim_start().bytes().next()? | 0x20 != phrase.bytes().next()? | 0x20 {
        return None;
    }
    phrase.split(' ').try_fold(line, |rest, spelling| {
        let rest = rest.trim_start();
        let (typed, rest) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
        spells(typed, spelling).then_some(rest)
    })
}

/// Whether the line starts with one of the phrases between commas.
pub fn starts_with_any(line: &str, phrases: &'static str) -> bool {
    phrases.split(',').any(|phrase| after(line, phrase.trim()).is_some())
}

/// Whether the keyword is any word of the line.
pub fn has_word(line: &str, keyword: &str) -> bool {
    line.split_whitespace().any(|typed| spells(typed, keyword))
}

pub fn is_among(typed: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| spells(typed, keyword))
}

pub fn without_no(line: &str) -> &str {
    after(line, "no").unwrap_or(line)
}

/// Whether the line is this phrase and no more.
pub fn is_just(line: &str, phrase: &'static str) -> bool {
    after(line, phrase).is_some_and(|rest| end(rest).is_ok())
}

/// The result of a parser that must take the rest of the line.
pub fn whole<'a, T>(input: &'a str, parser: impl Words<'a, T>) -> Option<T> {
    (parser, end).parse(input).ok().map(|(_, (value, _))| value)
}

/// The value of a word that a table names.
pub fn named<'a, T: Copy>(table: &'static [(&'static str, T)]) -> impl Words<'a, T> {
    map_opt(word, move |typed| table.iter().find(|(name, _)| spells(typed, name)).map(|&(_, value)| value))
}

pub fn number<T: FromStr>(input: &str) -> Parsed<'_, T> {
    map_opt(word, |typed| typed.bytes().all(|byte| byte.is_ascii_digit()).then(|| typed.parse().ok())?).parse(input)
}

pub fn address(input: &str) -> Parsed<'_, Ipv4Addr> {
    map_opt(word, |typed| typed.parse().ok()).parse(input)
}

/// An address and a subnet mask without gaps. The address keeps its host bits.
pub fn address_and_mask(input: &str) -> Parsed<'_, IpNet> {
    map_opt((address, address), |(address, mask)| Ipv4Net::with_netmask(address, mask).ok().map(IpNet::V4)).parse(input)
}

/// A MAC address in the form `0011.2233.4455`.
pub fn mac(input: &str) -> Parsed<'_, u64> {
    let group = |digits: &str| {
        let is_hex = digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        u64::from_str_radix(digits, 16).ok().filter(|_| is_hex)
    };
    map_opt(word, |typed| {
        let (high, middle, low) = typed.split('.').collect_tuple()?;
        Some(group(high)? << 32 | group(middle)? << 16 | group(low)?)
    })
    .parse(input)
}

/// The words of a line, one space apart.
pub fn tidy(line: &str) -> String {
    line.split_whitespace().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_shorten_only_so_far() {
        for (typed, expected) in
            [("int", true), ("INTERFACE", true), ("in", false), ("interfaces", false), ("iné", false)]
        {
            assert_eq!(spells(typed, "int[erface]"), expected, "{typed}");
        }
    }

    #[test]
    fn values_take_whole_words() {
        assert_eq!(whole(" cafe.0001.00A2 ", mac), Some(0xcafe_0001_00a2));
        assert_eq!(whole("cafe.0001.00", mac), None);
        assert_eq!(whole("+80", number::<u16>), None);
        assert_eq!(whole("10.0.0.1 255.0.255.0", address_and_mask), None);
    }
}
