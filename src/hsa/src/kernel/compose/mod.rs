//! The composer: merges the stages of a pipeline into one function from header to fate.
//!
//! Merging a rule with the next stage cuts its match down to the packets that, once rewritten, meet
//! the next rule, and lays the second rewrite over the first. The composer does that on sets. A
//! [`Point`] is a paused run with its rewrite so far, and its diagram leads from the *arriving*
//! header to the next points. Equal points are one, so the function stays factored: ports whose
//! filters differ meet again at one forwarding point. Points are opened only when asked for.

mod analysis;
mod composer;
mod explore;
mod fields;
mod focus;
mod hop;
mod machine;
mod names;
mod query;
mod stages;
mod state;
mod table;
mod value;

pub(crate) use analysis::Analysis;
pub(crate) use composer::{Composer, NOWHERE, Point};
pub(crate) use explore::{Estimator, Exploration, Judge};
pub use names::Side;
pub(crate) use names::{ExitId, Exits, HeaderId, Names};
pub(crate) use query::Answer;
pub(crate) use state::{Emitted, Outcome};
pub(crate) use table::Job;
pub(crate) use value::{Bit, Rewrite, Value, merged};
