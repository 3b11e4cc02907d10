//! Hides secrets among words, with no knowledge of the command that holds them.

use crate::words::spells;

pub const MASK: &str = "<hidden>";

/// A comment, or a line that a bad paste ran on, can put a secret where the grammar has none.
pub fn hide_trailing_secret(words: &mut [&str]) {
    let is_mark =
        |word: &&str| ["password", "secret", "key", "key-string", "community"].iter().any(|mark| spells(word, mark));
    let comment = words.iter().position(|word| word.starts_with('!'));
    let shown = comment.into_iter().chain(words.iter().position(is_mark).map(|mark| mark + 1)).min();
    words.iter_mut().skip(shown.unwrap_or(usize::MAX)).for_each(|word| *word = MASK);
}

/// The first words of the part of a line that can't be read, as a message may show them.
pub fn excerpt(rest: &str) -> String {
    let mut words: Vec<&str> = rest.split_whitespace().take(3).collect();
    let is_comment = words.first().is_some_and(|word| word.starts_with('!'));
    hide_trailing_secret(&mut words);
    if is_comment { "!".into() } else { words.join(" ") }
}
