//! Reads a user's YAML file into a type, with errors that name the file and line.
//!
//! The type should deny unknown fields, and have a `version` field: its value is checked here.
//! A struct refuses a repeated key by itself. A map needs [`without_repeats`].

mod limits;
mod locate;
mod merge;
mod messages;
mod unique_keys;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::error::{Code, Error};

pub use limits::check_brackets;
pub use locate::Step;
pub use merge::merged;
pub use messages::without_input;
pub use unique_keys::without_repeats;

/// The word that a file writes in place of a match to mean every packet.
pub const ANY_PACKET: &str = "any";
const VERSION: u64 = 1;

pub struct Document {
    pub path: String,
    pub text: String,
    /// The page that gives the format, such as `docs/snapshots.md`.
    pub guide: &'static str,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<String>,
}

impl Document {
    /// An empty file gives the default.
    pub fn parse<T: DeserializeOwned + Default>(&self) -> Result<T, Error> {
        self.check()?;
        // A later version may have keys that this one lacks, so it is looked at first.
        if let Ok(Versioned { version: Some(other) }) = serde_yaml::from_str(&self.text)
            && other.parse() != Ok(VERSION)
        {
            let is_later = other.parse().is_ok_and(|version: u64| version > VERSION);
            let hint = if is_later { "upgrade samefate" } else { "write `version: 1`" };
            let given = if other.parse::<f64>().is_ok() { format!(", not {other}") } else { String::new() };
            let message = format!("this samefate reads format version {VERSION}{given}");
            return Err(Error::of(Code::Unsupported, message).at(self.location(&[Step::Key("version")])).hint(hint));
        }
        let parsed: Option<T> = serde_yaml::from_str(&self.text).map_err(|problem| self.error(&problem))?;
        Ok(parsed.unwrap_or_default())
    }

    /// Parses another program's format, whose keys and versions aren't ours to check.
    pub fn parse_foreign<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.check()?;
        serde_yaml::from_str(&self.text).map_err(|problem| self.error(&problem))
    }

    fn check(&self) -> Result<(), Error> {
        let Err(problem) = limits::check(&self.text).map_err(|limit| limit.at(&self.path))? else { return Ok(()) };
        // The parser stumbles only some lines after such a key.
        let is_glued = |line: &str| line.split_once(":\u{a0}").is_some_and(|(key, _)| !key.contains(['#', ':']));
        let Some(index) = self.text.lines().position(is_glued) else { return Err(self.error(&problem)) };
        let error = Error::of(Code::Syntax, "a no-break space follows this key");
        Err(error.at(format!("{}:{}", self.path, index + 1)).hint("replace the no-break space with a plain one"))
    }

    /// The line of a value, such as `[Key("changes"), Item(2), Key("at")]`, or else of the nearest that holds it.
    /// Each call parses the file again.
    pub fn line(&self, steps: &[Step]) -> u32 {
        (0..=steps.len()).rev().find_map(|depth| locate::line(&self.text, steps.get(..depth)?)).unwrap_or(1)
    }

    /// As [`line`](Self::line), after the file's name.
    pub fn location(&self, steps: &[Step]) -> String {
        format!("{}:{}", self.path, self.line(steps))
    }

    fn error(&self, problem: &serde_yaml::Error) -> Error {
        let line = problem.location().map_or(1, |location| location.line());
        let text = problem.to_string();
        let message = match text.rsplit_once(" at line ") {
            Some((message, _)) if !text.contains(", while ") => message,
            _ => &text,
        };
        let (message, hint) = without_input(message);
        let cause = self.text.lines().nth(line.saturating_sub(1)).and_then(unseen_cause).unwrap_or_default();
        let hint = hint.unwrap_or_else(|| format!("{cause}{} gives the format", self.guide));
        Error::of(Code::Syntax, message).at(format!("{}:{line}", self.path)).hint(hint)
    }
}

/// What editors and web pages put in a line, and YAML's own messages don't name.
fn unseen_cause(line: &str) -> Option<&'static str> {
    match line {
        _ if line.trim_start_matches(' ').starts_with('\t') => Some("indent with spaces, not tabs; "),
        _ if line.contains('\u{a0}') => Some("replace the no-break space in this line; "),
        _ if line.starts_with("```") => Some("remove the Markdown fence; "),
        _ => None,
    }
}

/// Reads an optional key, so that one with no value isn't taken for one that was left out.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
