//! Words and signs. Each parser here also takes the blanks and comments that follow it.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while, take_while1};
use nom::character::complete::{char, digit1, satisfy};
use nom::combinator::{not, opt, recognize, value};
use nom::error::{ErrorKind, ParseError};
use nom::multi::many0_count;
use nom::sequence::{delimited, terminated};
use nom::{Err, IResult, Parser};

use super::Name;
use crate::mistake::Span;

const MAX_NESTING: usize = 100;
const RESERVED: &str = "action always and any const count else entity eventually exists false for forall \
    function if implies import in leadsto least let mod next none not or param predicate procedure property then \
    true type until var when";

pub(super) type Parsed<'a, T> = IResult<&'a str, T, Stop<'a>>;

/// Where parsing stopped, and why.
pub(super) struct Stop<'a> {
    pub rest: &'a str,
    pub why: Why,
}

pub(super) enum Why {
    Expected(&'static str),
    Missing(&'static str),
    Refused { message: String, hint: &'static str },
}

impl<'a> ParseError<&'a str> for Stop<'a> {
    fn from_error_kind(rest: &'a str, _: ErrorKind) -> Self {
        Stop { rest, why: Why::Expected("something else") }
    }

    fn append(_: &'a str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub(super) fn expected<'a, T>(rest: &'a str, what: &'static str) -> Parsed<'a, T> {
    Err(Err::Failure(Stop { rest, why: Why::Expected(what) }))
}

pub(super) fn refuse<'a, T>(rest: &'a str, message: impl Into<String>, hint: &'static str) -> Parsed<'a, T> {
    Err(Err::Failure(Stop { rest, why: Why::Refused { message: message.into(), hint } }))
}

pub(super) fn blank(input: &str) -> Parsed<'_, usize> {
    many0_count(alt((take_while1(char::is_whitespace), recognize((char('#'), take_till(|letter| letter == '\n'))))))
        .parse(input)
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

pub(super) fn word(input: &str) -> Parsed<'_, &str> {
    let first = satisfy(|letter| letter.is_ascii_alphabetic() || letter == '_');
    terminated(recognize((first, take_while(is_in_word))), blank).parse(input)
}

/// A keyword or a sign.
pub(super) fn token<'a>(text: &'static str) -> impl Fn(&'a str) -> Parsed<'a, ()> {
    let is_word = text.ends_with(is_in_word);
    move |input| value((), (tag(text), not(satisfy(|letter| is_word && is_in_word(letter))), blank)).parse(input)
}

/// What follows the token, if it comes next.
pub(super) fn after<'a>(text: &'static str, input: &'a str) -> Option<&'a str> {
    token(text)(input).ok().map(|parsed| parsed.0)
}

/// A token that must come next.
pub(super) fn require<'a>(text: &'static str, input: &'a str) -> Result<&'a str, Err<Stop<'a>>> {
    after(text, input).ok_or(Err::Failure(Stop { rest: input, why: Why::Missing(text) }))
}

/// The meaning of whichever token comes next.
pub(super) fn one_of<'a, T: Copy>(choices: &[(&'static str, T)], input: &'a str) -> Option<(&'a str, T)> {
    choices.iter().find_map(|&(text, meaning)| Some((after(text, input)?, meaning)))
}

pub(super) fn number(input: &str) -> Parsed<'_, i64> {
    let (rest, digits) = terminated(digit1, blank).parse(input)?;
    match digits.parse() {
        Ok(number) => Ok((rest, number)),
        Err(_) => refuse(input, "this number is too large", "numbers have 64 bits"),
    }
}

pub(super) fn quoted(input: &str) -> Parsed<'_, &str> {
    let inside = take_till(|letter: char| letter == '"' || letter.is_control());
    match terminated(delimited(char('"'), inside, char('"')), blank).parse(input) {
        Err(_) if input.starts_with('"') => refuse(input, "this text has no end", "close it with `\"` on this line"),
        parsed => parsed,
    }
}

/// One item or more, with commas between them.
pub(super) fn commas<'a, T>(input: &'a str, item: impl Fn(&'a str) -> Parsed<'a, T>) -> Parsed<'a, Vec<T>> {
    nom::multi::separated_list1(token(","), item).parse(input)
}

/// Items up to and including `close`. A comma may follow the last.
pub(super) fn listed<'a, T>(
    mut input: &'a str,
    close: &'static str,
    item: impl Fn(&'a str) -> Parsed<'a, T>,
) -> Parsed<'a, Vec<T>> {
    let mut items = Vec::new();
    while after(close, input).is_none() {
        let (rest, (next, comma)) = (&item, opt(token(","))).parse(input)?;
        items.push(next);
        input = rest;
        if comma.is_none() {
            break;
        }
    }
    Ok((require(close, input)?, items))
}

/// Makes what was parsed a part of something larger.
pub(super) fn wrap<'a, T, U>(parsed: Parsed<'a, T>, whole: impl FnOnce(T) -> U) -> Parsed<'a, U> {
    parsed.map(|(rest, part)| (rest, whole(part)))
}

/// Where in a model a parser is.
#[derive(Clone, Copy)]
pub(super) struct Grammar {
    pub file: usize,
    pub depth: usize,
}

impl Grammar {
    pub fn at(self, input: &str) -> Span {
        Span { file: self.file, left: input.len() }
    }

    pub fn deeper(self, input: &str) -> Result<Grammar, Err<Stop<'_>>> {
        if self.depth == MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} deep");
            return refuse(input, message, "move a part into a function or a procedure").map(|parsed| parsed.1);
        }
        Ok(Grammar { depth: self.depth + 1, ..self })
    }

    pub fn name(self, input: &str) -> Parsed<'_, Name> {
        match word(input) {
            Ok((_, text)) if RESERVED.split(' ').any(|keyword| keyword == text) => {
                refuse(input, format!("expected a name, but `{text}` is a keyword"), "choose another name")
            }
            Ok((rest, text)) => Ok((rest, Name { text: text.into(), at: self.at(input) })),
            Err(_) => expected(input, "a name"),
        }
    }
}
