//! The header-space engine of samefate. It knows no vendor and does no I/O.
//!
//! A translator describes a device as a [`Pipeline`]. [`trace`] walks one packet through it, and
//! [`compare`] finds all the packets that two of them treat differently.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod action;
mod admission;
mod builder;
mod compare;
mod compose;
mod coverage;
mod describe;
mod diagnostic;
mod diagram;
mod embed;
mod exhausted;
mod fate;
mod field;
mod fingerprint;
mod header;
mod interpret;
mod key;
mod matching;
mod misses;
mod normal;
mod own_macs;
mod pipeline;
mod plausible;
mod role;
mod shadow;
mod source;
mod space;
pub mod syntax;
mod threads;
mod trail;

pub use action::{Action, Call, MAX_DEPTH, MAX_LOOKUPS, Output, Scope, Slot};
pub use admission::accepted_macs;
pub use builder::Builder;
pub use compare::{
    Audit, Becomes, Cause, Claim, Comparison, Condition, Difference, Doubt, Example, Gate, Intent, Kind, Method,
    NoPackets, Outline, Question, Shortcuts, Undecided, compare, compare_briefly, compare_by, compare_with,
    compare_within,
};
pub use compose::{MAX_POINTS, Side};
pub use coverage::{Coverage, Word};
pub use describe::{Constraint, Description, Detail, Packets, Row};
pub use diagnostic::{Code, Diagnostic};
pub use diagram::MAX_EDGES;
pub use embed::{Part, Sender};
pub use exhausted::{Budget, Exhausted};
pub use fate::{Event, Fate, Given, Sent, Step};
pub use field::{Field, FieldSet, Notation, Slice, eth_type, frag, low_bits, proto, vlan};
pub use header::{Header, STRANGER_MAC};
pub use interpret::{TooManyPaths, Values, Walk, trace};
pub use key::Key;
pub use matching::{Match, Pattern, Test};
pub use misses::{NO_FLOW, NO_ROUTE};
pub use normal::{Effect, FlatRule, RuleCounts, Table, Ternary, Transfer, Unprintable, Write, normal_form};
pub use pipeline::{
    Certainty, Interface, InterfaceId, Opaque, OpaqueId, PORT_NUMBERS, Pipeline, Port, PortId, PortInfo, Power,
    ProgramId, Rule, Stage, StageId, Variable, VariableId,
};
pub use role::Role;
pub use shadow::{Contest, Hidden, Tie};
pub use source::{FileId, Place, Source, Text};
pub use space::{Branch, Form, Passage, Set, Space};
pub use threads::with_deep_stacks;
