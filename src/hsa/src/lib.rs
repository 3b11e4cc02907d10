//! The header-space engine of samefate. It knows no vendor and does no I/O.
//!
//! A translator describes a device as a [`Pipeline`]. [`trace`] walks one packet through it.
//!
//! This crate is a part of the `samefate` package, and its API is not stable.

mod action;
mod builder;
mod fate;
mod field;
mod fingerprint;
mod header;
mod interpret;
mod matching;
mod pipeline;
mod source;

pub use action::{Action, Call, MAX_DEPTH, MAX_LOOKUPS, Output, Scope, Slot};
pub use builder::Builder;
pub use fate::{Event, Fate, Given, Sent, Step};
pub use field::{Field, FieldSet, Notation, Slice, eth_type, frag, low_bits, proto, vlan};
pub use header::Header;
pub use interpret::{TooManyPaths, Values, Walk, trace};
pub use matching::{Match, Pattern, Test};
pub use pipeline::{
    Certainty, Interface, InterfaceId, Opaque, OpaqueId, PORT_NUMBERS, Pipeline, Port, PortId, PortInfo, ProgramId,
    Rule, Stage, StageId, Variable, VariableId,
};
pub use source::{Diagnostic, FileId, Place, Source, Text};
