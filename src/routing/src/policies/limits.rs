//! What can end a comparison of policies before it has an answer.

use std::fmt;

use samefate_hsa::{Budget, Exhausted};

/// A step takes some tens of nanoseconds, and keeps a few bytes at most.
const MAX_STEPS: usize = 100_000_000;
const STEPS_PER_CHECK: usize = 4096;

pub type Limited<T> = Result<T, Stopped>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// The time ran out, or the work was cancelled.
    Budget(Exhausted),
    TooLarge,
    /// A term has no meaning as a set, or some routes could be neither shown to exist nor ruled out.
    Unsupported,
}

impl fmt::Display for Stopped {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Stopped::Budget(exhausted) => exhausted.fmt(formatter),
            Stopped::TooLarge => formatter.write_str("they tell too many kinds of route apart"),
            Stopped::Unsupported => formatter.write_str("they have a term that can't be compared for every route"),
        }
    }
}

/// Counts work against the limit and the budget.
pub struct Meter {
    spent: usize,
    next_check: usize,
    budget: Budget,
}

impl Meter {
    pub fn new(budget: &Budget) -> Meter {
        Meter { spent: 0, next_check: 0, budget: budget.clone() }
    }

    pub fn spend(&mut self, steps: usize) -> Limited<()> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent >= self.next_check {
            self.budget.check().map_err(Stopped::Budget)?;
            at_most(self.spent, MAX_STEPS)?;
            self.next_check = self.spent + STEPS_PER_CHECK;
        }
        Ok(())
    }
}

pub fn at_most(count: usize, limit: usize) -> Limited<()> {
    if count <= limit { Ok(()) } else { Err(Stopped::TooLarge) }
}
