//! `protocol`: model-checks a protocol.

mod answer;
mod list;
mod network;
mod question;
mod rip_model;

use samefate_protocol::{Limits, Model};

use crate::error::{Code, Error};
use crate::options::Options;
use question::{in_model, open_model};

pub use answer::{ModelCheck, Property, ProtocolAnswer, limit_flag};
pub use list::{ModelList, ModelSummary, Parameter, list_models};
pub use question::{Drawing, ProtocolQuestion};

const DEFAULT_MEMORY: u64 = 4 << 30;
/// What the process takes besides the search's own tables.
const OVERHEAD: u64 = 32 << 20;

/// Checks a model's properties.
pub fn protocol(question: &ProtocolQuestion, options: &Options) -> Result<ProtocolAnswer, Error> {
    let (observer, budget) = (options.watch.search(), options.budget());
    let limits = Limits {
        states: question.max_states,
        memory: Some(options.max_memory.map_or(DEFAULT_MEMORY, |limit| limit - OVERHEAD.min(limit / 2))),
        is_out_of_time: Some(&|| budget.check().is_err()),
        progress: Some(&|states| observer.model_states(states)),
    };
    if let Some(snapshot) = &question.network {
        return network::check(snapshot, question, options, limits);
    }
    if options.device.is_some() || options.apply.is_some() || !options.ignore_lines.is_empty() {
        let message = "--device, --apply and --ignore-line are about a snapshot";
        return Err(Error::of(Code::Usage, message).hint("leave them out, or use `rip --network`"));
    }
    let source = open_model(question.model.as_deref().unwrap_or_default())?;
    if question.print {
        return question.refuse_drawing("--print").map(|()| ProtocolAnswer::Printed { source: source.text });
    }
    let model = Model::new(&source, &question.settings()?).map_err(in_model)?;
    let graph = (question.drawing == Some(Drawing::Dot)).then(|| model.dot()).transpose().map_err(in_model)?;
    let outcome = model.check(&question.property_names(), &limits).map_err(in_model)?;
    // An empty or cut-off file must not pass.
    if outcome.findings.is_empty() && graph.is_none() {
        let hint = "add one, such as `property alive: no deadlock`, or name an optional one with --property";
        return Err(Error::of(Code::Missing, "the model has no property to check").at(&source.name).hint(hint));
    }
    let mut check = ModelCheck { graph, ..ModelCheck::new(&source.name) };
    check.add(&model, outcome, None);
    Ok(check.conclude())
}
