//! Port numbers, and the words that stand for the reserved ones.

use crate::PORT_NUMBERS;

pub const LAST_PHYSICAL: u16 = *PORT_NUMBERS.end();
pub const IN_PORT: u16 = 0xfff8;
pub const TABLE: u16 = 0xfff9;
pub const NORMAL: u16 = 0xfffa;
pub const FLOOD: u16 = 0xfffb;
pub const ALL: u16 = 0xfffc;
pub const CONTROLLER: u16 = 0xfffd;
pub const LOCAL: u16 = 0xfffe;
pub const NONE: u16 = 0xffff;

const RESERVED: [(&str, u16); 9] = [
    ("IN_PORT", IN_PORT),
    ("TABLE", TABLE),
    ("NORMAL", NORMAL),
    ("FLOOD", FLOOD),
    ("ALL", ALL),
    ("CONTROLLER", CONTROLLER),
    ("LOCAL", LOCAL),
    ("ANY", NONE),
    ("NONE", NONE),
];

/// A port's number, or its word if it is reserved.
pub fn spell(number: u16) -> String {
    let reserved = RESERVED.iter().find(|(_, reserved)| *reserved == number);
    reserved.map_or_else(|| number.to_string(), |(word, _)| word.to_string())
}

/// Reads a number, or the word for a reserved port.
pub fn parse(text: &str) -> Option<u16> {
    if let Ok(number) = text.parse::<u32>() {
        // The reserved ports may also be written at the top of 32 bits.
        return u16::try_from(number).ok().or((number >= 0xffff_ff00).then_some(number as u16));
    }
    RESERVED.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, number)| *number)
}
