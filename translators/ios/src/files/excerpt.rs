//! Tells a command that prints the config from one that prints a part of it.

use crate::tables::CONFIGS;
use crate::words::{after, is_just, starts_with_any};

/// What may follow `show running-config` and leave every command in.
const WHOLE: &str = "all, br[ief], full, view full";
/// Lines that people leave out of a capture because they vary or are secret.
const DISPENSABLE: [&str; 9] =
    ["last", "nvram", "building", "current", "clock-period", "password", "secret", "username", "community"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// From some line to the end, which is all of it if that line is near the top.
    Tail,
    Part,
}

/// `None` unless the command prints the config.
pub fn extent(command: &str) -> Option<Extent> {
    let (command, filter) =
        command.split_once('|').map_or((command, None), |(command, filter)| (command, Some(filter)));
    let shown = after(command, "sh[ow]")?;
    let rest = CONFIGS.split(", ").find_map(|spelling| after(shown, spelling))?;
    if !rest.trim().is_empty() && !WHOLE.split(", ").any(|words| is_just(rest, words)) {
        return Some(Extent::Part);
    }
    let is_dispensable = |pattern: &str| {
        let pattern = pattern.to_lowercase();
        !pattern.contains(char::is_alphanumeric) || DISPENSABLE.iter().any(|word| pattern.contains(word))
    };
    Some(match filter {
        None => Extent::Whole,
        Some(filter) if starts_with_any(filter, "tee") => Extent::Whole,
        Some(filter) if starts_with_any(filter, "b[egin]") => Extent::Tail,
        Some(filter) => match after(filter, "e[xclude]") {
            Some(patterns) if patterns.split('|').all(is_dispensable) => Extent::Whole,
            _ => Extent::Part,
        },
    })
}
