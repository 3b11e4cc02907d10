//! One line, split into its `no` and its command.

use samefate_hsa::Place;

use crate::words::{Words, after, end, has_word, is_just, starts_with_any, whole};

/// A line, or what is left of it after some phrase.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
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

    /// Whether it is this phrase and no more.
    pub fn is_just(self, phrase: &'static str) -> bool {
        is_just(self.text, phrase)
    }

    /// Whether no word is left.
    pub fn is_bare(self) -> bool {
        end(self.text).is_ok()
    }

    /// Whether the line turns the phrase on or off, if it is just that.
    pub fn switch(self, phrase: &'static str) -> Option<bool> {
        is_just(self.text, phrase).then_some(!self.is_negated)
    }

    /// The value that its words give. `None` if it has a `no`, or can't be read.
    pub fn read<T>(self, parser: impl Words<'a, T>) -> Option<T> {
        if self.is_negated { None } else { whole(self.text, parser) }
    }

    /// The value that follows a phrase, which `no` clears.
    pub fn value<T>(self, phrase: &'static str, parser: impl Words<'a, T>) -> Option<Option<T>> {
        let rest = after(self.text, phrase)?;
        if self.is_negated { Some(None) } else { whole(rest, parser).map(Some) }
    }

    /// The value, unless the line takes it away.
    pub fn stating<T>(self, value: T) -> Option<T> {
        (!self.is_negated).then_some(value)
    }
}
