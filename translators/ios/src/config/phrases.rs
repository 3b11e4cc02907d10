//! Finds the phrase of a table that a line starts with.

use std::collections::HashMap;

use itertools::Itertools;

use crate::words::spells;

const LONGEST: usize = 8;

/// By the initial of the first word that is not `no`.
pub struct Phrases<T>(HashMap<Option<char>, Vec<(Vec<&'static str>, T)>>);

pub struct Found<'a, T> {
    pub meaning: T,
    /// In words, a leading `no` included.
    pub length: usize,
    /// The word after the phrase.
    pub next: Option<&'a str>,
}

fn negation(words: &[&str]) -> usize {
    usize::from(words.first().is_some_and(|first| spells(first, "no")))
}

fn initial(words: &[&str]) -> Option<char> {
    Some(words.get(negation(words))?.chars().next()?.to_ascii_lowercase())
}

impl<T: Copy> Phrases<T> {
    /// Each row holds phrases between commas. In a phrase, `*` stands for any word.
    pub fn new(table: &[(T, &'static str)]) -> Phrases<T> {
        let split = |&(meaning, list): &(T, &'static str)| {
            list.split(',').map(move |phrase| (phrase.split_whitespace().collect_vec(), meaning))
        };
        Phrases(table.iter().flat_map(split).into_group_map_by(|(phrase, _)| initial(phrase)))
    }

    pub fn longest<'a>(&self, line: &'a str) -> Option<Found<'a, T>> {
        self.longest_by(line, spells)
    }

    /// Takes any start of a keyword for the keyword.
    pub fn longest_abbreviated<'a>(&self, line: &'a str) -> Option<Found<'a, T>> {
        self.longest_by(line, |typed, spelling| {
            let mut letters = spelling.bytes().filter(|letter| !b"[]".contains(letter));
            typed.bytes().all(|byte| letters.next() == Some(byte.to_ascii_lowercase()))
        })
    }

    fn longest_by<'a>(&self, line: &'a str, fits: impl Fn(&str, &str) -> bool) -> Option<Found<'a, T>> {
        let words = line.split_whitespace().take(LONGEST + 1).collect_vec();
        let start = negation(&words);
        let matched = self.0.get(&initial(&words))?.iter().filter_map(|(phrase, meaning)| {
            let is_negative = phrase.first() == Some(&"no");
            let from = if is_negative { 0 } else { start };
            let typed = words.get(from..from + phrase.len())?;
            let all_fit = typed.iter().zip(phrase).all(|(typed, &spelling)| spelling == "*" || fits(typed, spelling));
            (all_fit && (start == 1 || !is_negative)).then_some((from + phrase.len(), is_negative, *meaning))
        });
        let (length, _, meaning) = matched.max_by_key(|&(length, is_negative, _)| (length, is_negative))?;
        Some(Found { meaning, length, next: words.get(length).copied() })
    }
}
