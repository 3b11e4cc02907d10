//! Reads values for the bits of the type-of-service byte, as lists test them and policies test or set them.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, verify};
use samefate_device::features::classes::Marking;

use super::names;
use crate::words::{Parsed, Words, keyword, named, number};

/// A number or a name for the `width` bits that start `shift` bits from the lowest.
pub(super) fn bits<'a>(width: u8, shift: u8, names: &'static [(&str, u8)]) -> impl Words<'a, Marking> {
    let fitting = verify(alt((number::<u8>, named(names))), move |value| value >> width == 0);
    fitting.map(move |value| Marking { value: value << shift, mask: ((1 << width) - 1) << shift })
}

pub fn precedence(input: &str) -> Parsed<'_, Marking> {
    bits(3, 5, names::PRECEDENCES).parse(input)
}

pub fn dscp(input: &str) -> Parsed<'_, Marking> {
    bits(6, 2, names::DSCPS).parse(input)
}

/// Reads what follows `set`: `[ip] dscp VALUE` or `[ip] precedence VALUE`.
pub fn marking(input: &str) -> Parsed<'_, Marking> {
    let either = alt(((keyword("dscp"), dscp), (keyword("prec[edence]"), precedence)));
    (opt(keyword("ip")), either).map(|(_, (_, marking))| marking).parse(input)
}
