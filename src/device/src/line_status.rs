//! What a change to one line can do.

use samefate_hsa::Place;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineStatus {
    /// Its words went into the model, so the engine decides.
    Modelled,
    /// Nothing in this config depends on it, for the reason given.
    Inert(&'static str),
    /// The engine is told which packets it may touch, and leaves those undecided.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub struct ChangedLine {
    pub place: Place,
    /// Only AFTER has it. Otherwise only BEFORE does.
    pub is_added: bool,
    pub standing: LineStatus,
}
