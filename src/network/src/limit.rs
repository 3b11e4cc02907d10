//! Why the work on a question stopped before it had an answer.

use samefate_hsa::{Diagnostic, Exhausted, TooManyPaths};

#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub enum Stopped {
    /// A device can't be lowered.
    Input(#[from] Diagnostic),
    Limit(#[from] Limit),
}

/// A bound on time or memory. A variant with a number holds the value of that bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Limit {
    /// One of the kernel's limits, or the question's budget.
    #[error(transparent)]
    Exhausted(Exhausted),
    /// The interpreter found too many ways for one packet through one device.
    #[error("{}", TooManyPaths)]
    Paths,
    #[error("the packets arrive at ports in more than {0} ways")]
    Nodes(usize),
    #[error("the packet has more than {0} possible fates")]
    Fates(usize),
    #[error("the packet's paths have more than {0} hops in all")]
    Hops(usize),
    #[error("the search met more than {0} conflicts and dead ends")]
    Conflicts(usize),
}

impl From<Exhausted> for Stopped {
    fn from(limit: Exhausted) -> Stopped {
        Limit::Exhausted(limit).into()
    }
}
