//! Reads values for the DSCP and precedence bits.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, opt, verify};
use samefate_device::features::classes::Marking;

use crate::words::{Parsed, keyword, number, spells, word};

const PRECEDENCES: [&str; 8] =
    ["routine", "priority", "immediate", "flash", "flash-override", "critical", "internet", "network"];

pub fn precedence(input: &str) -> Parsed<'_, Marking> {
    let by_name =
        map_opt(word, |typed| (0..).zip(PRECEDENCES).find(|(_, name)| spells(typed, name)).map(|(value, _)| value));
    let by_number = verify(number::<u8>, |&value| value < 8);
    alt((by_number, by_name)).map(|value| Marking { value: value << 5, mask: 0xe0 }).parse(input)
}

pub fn dscp(input: &str) -> Parsed<'_, Marking> {
    let by_name = map_opt(word, |typed| match *typed.to_ascii_lowercase().as_bytes() {
        [b'e', b'f'] => Some(46),
        [b'c', b's', class @ b'1'..=b'7'] => Some((class - b'0') * 8),
        [b'a', b'f', class @ b'1'..=b'4', drop @ b'1'..=b'3'] => Some((class - b'0') * 8 + (drop - b'0') * 2),
        _ => spells(typed, "default").then_some(0),
    });
    let by_number = verify(number::<u8>, |&value| value < 64);
    alt((by_number, by_name)).map(|value| Marking { value: value << 2, mask: 0xfc }).parse(input)
}

/// Reads what follows `set`: `[ip] dscp VALUE` or `[ip] precedence VALUE`.
pub fn marking(input: &str) -> Parsed<'_, Marking> {
    let either = alt(((keyword("dscp"), dscp), (keyword("prec[edence]"), precedence)));
    (opt(keyword("ip")), either).map(|(_, (_, marking))| marking).parse(input)
}
