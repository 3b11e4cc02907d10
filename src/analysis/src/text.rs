//! Small pieces of text that messages and reports share.

use std::borrow::Cow;

/// Replaces the characters that steer a terminal or reorder a line.
pub fn printable(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(steers, "\u{fffd}")
}

/// Quotes the text as one word of a shell command, if it needs that.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-./:=,_@".contains(c);
    if text.chars().all(is_plain) { text.into() } else { shlex::try_quote(text).unwrap_or_default() }
}

/// A number with its noun, such as "1 port" or "2 ports".
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
