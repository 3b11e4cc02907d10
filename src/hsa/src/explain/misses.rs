//! Tells a packet that is dropped for want of a route or a flow from one that some line drops.

use crate::kernel::model::{Action, Field, Match, Pipeline, ProgramId, Stage, Test};

impl Pipeline {
    /// The same device, but what it would drop for want of a route or a flow goes to its CPU.
    pub fn with_misses_received(&self) -> Pipeline {
        let mut pipeline = self.clone();
        pipeline.programs.resize(self.programs.len().max(1), Box::default());
        let receive = ProgramId(pipeline.programs.len() as u32);
        pipeline.programs.push([Action::Local].into());
        let dropping = |stage: &&mut Stage| stage.is_forwarding_table && self.program(stage.miss).is_empty();
        pipeline.stages.iter_mut().filter(dropping).for_each(|stage| stage.miss = receive);
        pipeline
    }

    /// The packets whose destination some route or flow names, a default route apart.
    pub fn named_destinations(&self) -> Match {
        let rules = self.stages.iter().filter(|stage| stage.is_forwarding_table).flat_map(|stage| &stage.rules);
        let names = |test: &&Test| {
            [Field::IP_DST, Field::IPV6_DST, Field::ETH_DST].contains(&test.field())
                && **test != Test::masked(test.field(), 0, 0)
        };
        let naming = rules.filter(|rule| rule.matches.tests.iter().any(|test| names(&test)));
        let on_arrival = |test: &Test| Field::inputs().any(|field| field == test.field());
        Match::default().and_any(naming.map(|rule| Match::all(rule.matches.tests.iter().copied().filter(on_arrival))))
    }
}
