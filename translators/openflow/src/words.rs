//! The values and the spelling that flows, actions and commands share.

pub const DEFAULT_PRIORITY: u16 = 32768;
pub const LAST_TABLE: u8 = 254;

/// The text with uniform spacing, so that two spellings of what is not modelled compare equal.
pub fn compact(text: &str) -> String {
    text.replace(", ", ",").split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn table_number(text: &str) -> Option<u8> {
    text.parse().ok().filter(|&table| table <= LAST_TABLE)
}
