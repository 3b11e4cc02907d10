//! What stands in for the state that a router keeps, and a bridge lacks.

use samefate_hsa::{Action, Certainty, Pipeline, Rule, StageId, Test};

use super::sections::Writer;

/// The outcome of a test of state. It is taken as at rest, except that a deny which may hold does hold.
pub fn settled(pipeline: &Pipeline, rule: &Rule, test: &Test) -> Option<bool> {
    let variable = pipeline.variable_at(test.field())?;
    let denies = pipeline.program(rule.program) == [Action::Exit];
    Some(test.accepts(0) || denies && variable.certainty == Certainty::Unknown)
}

impl Writer<'_> {
    /// Whether the action may write a value that only the router would know, such as a port that NAT picks.
    pub(super) fn may_need_state(&mut self, action: &Action) -> bool {
        match *action {
            Action::Sample { .. } => true,
            Action::Call(stage, _) => self.stage_may_need_state(stage),
            _ => false,
        }
    }

    fn stage_may_need_state(&mut self, id: StageId) -> bool {
        if let Some(&known) = self.needing_state.get(&id) {
            return known;
        }
        let (pipeline, programs) = (self.pipeline, self.pipeline.stage(id).programs());
        let needs = programs.flat_map(|program| pipeline.program(program)).any(|action| self.may_need_state(action));
        self.needing_state.insert(id, needs);
        needs
    }
}
