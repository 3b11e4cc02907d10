//! Tells which fields a pipeline looks at.

use super::action::Action;
use super::field::Field;
use super::matching::{Pattern, Test};
use super::pipeline::Pipeline;

impl Pipeline {
    /// Whether a rule tests the field, or an action names it.
    pub fn uses(&self, field: Field) -> bool {
        self.uses_where(field, |_| true)
    }

    /// Whether it does more with the TTL than to lower it.
    pub fn minds_ttl(&self) -> bool {
        self.uses(Field::TTL)
    }

    /// Whether it does more with the TTL than to lower it, and to catch one that is about to expire.
    pub fn minds_live_ttl(&self) -> bool {
        self.uses_where(Field::TTL, |test| match test.pattern() {
            Pattern::Bits { value, mask } => (2..=255).any(|ttl| ttl & mask == value),
            Pattern::Range { high, .. } => high > 1,
        })
    }

    fn uses_where(&self, field: Field, counts: impl Fn(&Test) -> bool) -> bool {
        let mut is_tested = false;
        for rule in self.stages.iter().flat_map(|stage| &stage.rules) {
            rule.matches.visit_tests(&mut |test| is_tested |= test.field() == field && counts(test));
        }
        is_tested
            || self.programs.iter().flatten().any(|action| {
                let reads = matches!(action, Action::Copy { from, .. } | Action::Push(from) if from.field == field);
                reads || action.written_field() == Some(field) && *action != Action::DecTtl
            })
    }
}
