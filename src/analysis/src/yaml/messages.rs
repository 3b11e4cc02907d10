//! Rewrites the errors of serde, which quote what they could not take. That may be a whole config, with its secrets.

use crate::error::name_hint;

const LONGEST_KEY: usize = 24;
/// How serde starts a complaint that goes on to quote the input.
const QUOTING: [&str; 4] = ["invalid type: ", "invalid value: ", "unknown field `", "unknown variant `"];

/// The message with no text from the file but its keys, and a suggestion for a misspelt key.
pub fn without_input(message: &str) -> (String, Option<String>) {
    let found = QUOTING.iter().filter_map(|start| Some((message.find(start)?, *start))).min();
    let Some((at, start)) = found else { return (without_odd_path(message).into(), None) };
    let path = Some(&message[..at]).filter(|path| is_path(path.trim_end_matches(": "))).unwrap_or_default();
    let complaint = &message[at + start.len()..];
    let (given, expected) = complaint.rsplit_once(", expected ").unwrap_or((complaint, "nothing"));
    let expected = expected.split(" at line ").next().unwrap_or_default();
    let Some(what) = start.strip_suffix(" `") else {
        let expected = if expected.starts_with("struct ") { "keys with values" } else { expected };
        return (format!("{path}{start}{}, expected {expected}", kind_of_value(given)), None);
    };
    let word = given.trim_end_matches('`');
    let hint = Some(name_hint(word, expected.split('`').skip(1).step_by(2)));
    let is_plain = word.len() <= LONGEST_KEY && word.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
    (if is_plain { format!("{path}{what} `{word}`") } else { format!("{path}{what}") }, hint)
}

/// `string` of `string "text"`, and `integer` of ``integer `5` ``.
fn kind_of_value(given: &str) -> &str {
    given.split(['"', '`']).next().unwrap_or_default().trim_end()
}

/// Whether the text is the path to a value, such as `changes[2].at`.
fn is_path(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "._-/[]".contains(c))
}

/// A key that has spaces in it is a line of some other kind of file.
fn without_odd_path(message: &str) -> &str {
    message.rsplit_once(": ").filter(|(path, _)| !is_path(path)).map_or(message, |(_, rest)| rest)
}
