//! What a question proved.

use serde::Serialize;

/// The version of the JSON documents that answers become.
pub const SCHEMA: u32 = 1;

/// What was proved. Test for the verdict that you want, since more may be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Every packet in scope meets the same fate on both sides.
    Equivalent,
    /// Some packet is confirmed to meet another fate.
    Different,
    /// Nothing was proved either way. The report names the line or the limit that is the cause.
    Inconclusive,
    /// What was asked is true of every packet and link state in scope.
    Holds,
    /// There is a confirmed counterexample to what was asked.
    Fails,
}
