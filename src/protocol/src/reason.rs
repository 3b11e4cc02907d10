//! What a trace doesn't say by itself, or why a property has no verdict.

use std::fmt;

use crate::search::Limit;
use crate::trace::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// No state meets a `reachable` property.
    Unreachable,
    Deadlock,
    /// No enabled action receives the messages that this channel holds.
    StuckChannel {
        channel: String,
        held: Value,
    },
    /// Runs lead only one way between the last state and the first starting state. Where there are several starting
    /// states, `start` has that one's free values.
    OneWay {
        start: Option<String>,
        is_reached: bool,
    },
    /// The cycle has no useful action.
    NoProgress,
    /// The cycle has neither a fault nor a normal state.
    NoRecovery,
    /// The last state is not normal, and only a fault is enabled in it.
    OnlyFaults,
    /// The last recovery takes more steps than any first one.
    SlowerRecovery {
        last: u32,
        first: u32,
    },
    Limit(Limit),
    FormulaTooLarge,
    /// The checker found that a counterexample exists, but could not build it.
    LostCounterexample,
    /// The checker's counterexample was not confirmed by its replay.
    Unconfirmed,
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reason::Unreachable => write!(out, "no run reaches such a state"),
            Reason::Deadlock => write!(out, "no action is enabled after the last step"),
            Reason::StuckChannel { channel, held } => {
                write!(out, "no enabled action receives from {channel}, which holds {held}")
            }
            Reason::OneWay { start, is_reached } => {
                let way = if *is_reached { "from the last state back to" } else { "to the last state from" };
                match start {
                    None => write!(out, "no run leads {way} the start"),
                    Some(values) => write!(out, "no run leads {way} the starting state with {values}"),
                }
            }
            Reason::NoProgress => write!(out, "the steps that repeat do nothing useful"),
            Reason::NoRecovery => write!(out, "the steps that repeat have no fault, and never reach a normal state"),
            Reason::OnlyFaults => write!(out, "the last state is not normal, and only a fault can follow it"),
            Reason::SlowerRecovery { last, first } => {
                write!(out, "the last recovery takes {last} steps, but a first one at most {first}")
            }
            Reason::Limit(Limit::States) => write!(out, "the limit on states was reached"),
            Reason::Limit(Limit::Memory) => write!(out, "the limit on memory was reached"),
            Reason::Limit(Limit::Time) => write!(out, "the limit on time was reached"),
            Reason::FormulaTooLarge => write!(out, "the formula is too large to translate: split it into properties"),
            Reason::LostCounterexample => write!(out, "a counterexample could not be built, which is a bug"),
            Reason::Unconfirmed => write!(out, "a counterexample did not replay, which is a bug"),
        }
    }
}
