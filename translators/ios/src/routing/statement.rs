//! One line of a routing protocol's script.

use nom::Parser;
use nom::combinator::map_opt;
use nom::error::Error;
use samefate_hsa::Place;

use crate::words::{Parsed, after, has_word, is_just, starts_with_any, whole, word};

#[derive(Clone, Copy)]
pub(super) struct Statement<'a> {
    /// The text of the line, without its `no`.
    pub text: &'a str,
    pub is_negated: bool,
    pub place: Place,
}

impl<'a> Statement<'a> {
    pub fn new(text: &'a str, place: Place) -> Statement<'a> {
        let negation = after(text, "no");
        Statement { text: negation.unwrap_or(text), is_negated: negation.is_some(), place }
    }

    /// What follows a phrase.
    pub fn after(self, phrase: &'static str) -> Option<Statement<'a>> {
        Some(Statement { text: after(self.text, phrase)?, ..self })
    }

    /// `phrases` is a list that commas separate.
    pub fn starts_with_any(self, phrases: &'static str) -> bool {
        starts_with_any(self.text, phrases)
    }

    /// Whether any of its words is the keyword.
    pub fn has_word(self, keyword: &str) -> bool {
        has_word(self.text, keyword)
    }

    /// Whether the line turns the phrase on or off, if it is just that.
    pub fn switch(self, phrase: &'static str) -> Option<bool> {
        is_just(self.text, phrase).then_some(!self.is_negated)
    }

    /// The value that follows a phrase, which `no` clears.
    pub fn value<T>(
        self,
        phrase: &'static str,
        parser: impl Parser<&'a str, Output = T, Error = Error<&'a str>>,
    ) -> Option<Option<T>> {
        let rest = after(self.text, phrase)?;
        if self.is_negated { Some(None) } else { whole(rest, parser).map(Some) }
    }

    /// The value, unless the line takes it away.
    pub fn stating<T>(self, value: T) -> Option<T> {
        (!self.is_negated).then_some(value)
    }
}

/// The rest of the line.
pub(super) fn rest(input: &str) -> Parsed<'_, &str> {
    Ok(("", input.trim()))
}

/// A number of 32 bits, or its halves on either side of a mark.
pub(super) fn halves(typed: &str, mark: char) -> Option<u32> {
    match typed.split_once(mark) {
        Some((high, low)) => Some(u32::from(high.parse::<u16>().ok()?) << 16 | u32::from(low.parse::<u16>().ok()?)),
        None => typed.parse().ok(),
    }
}

pub(super) fn system_number(input: &str) -> Parsed<'_, u32> {
    map_opt(word, |typed| halves(typed, '.')).parse(input)
}

/// An area or a cluster: a number, or an address.
pub(super) fn identifier(input: &str) -> Parsed<'_, u32> {
    let read = |typed: &str| typed.parse().ok().or(typed.parse().ok().map(std::net::Ipv4Addr::to_bits));
    map_opt(word, read).parse(input)
}
