//! Finds the packets that particular rules of a stage win.

use rustc_hash::FxHashMap;

use crate::kernel::budget::Limited;
use crate::kernel::compose::{Composer, Point, Rewrite, Side};
use crate::kernel::diagram::{Node, Winner};
use crate::kernel::model::{Field, Rule, StageId, Test};

/// Some of the rules of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Choice {
    Rule(u32),
    Miss,
    /// Every rule that names one destination and nothing else of the five-tuple.
    Hosts,
}

impl Choice {
    pub fn is_for_one_host(rule: &Rule) -> bool {
        let tests = || rule.matches.tests.iter();
        let names_host = |test: &Test| {
            [Field::IP_DST, Field::IPV6_DST, Field::ETH_DST].contains(&test.field()) && test.only_value().is_some()
        };
        tests().any(names_host) && !tests().any(|test| (Field::IP_SRC..=Field::TTL).contains(&test.field()))
    }
}

#[derive(Default)]
pub(super) struct Choices(FxHashMap<(Side, StageId, Rewrite, Choice), Node>);

impl Choices {
    /// The arriving headers for which a chosen rule of the stage wins, if the point looks that stage up next.
    pub fn won_by(&mut self, composer: &mut Composer, at: Point, id: StageId, choice: Choice) -> Limited<Option<Node>> {
        let Some((side, query)) = composer.query(at) else { return Ok(None) };
        let Some(lookup @ (_, _, view)) = query.lookup(side).filter(|&(_, next, _)| next == id) else {
            return Ok(None);
        };
        let key = (side, id, view.clone(), choice);
        if let Some(&known) = self.0.get(&key) {
            return Ok(Some(known));
        }
        let Composer { store, stages, pipelines, .. } = composer;
        let rules = &pipelines[side.index()].stage(id).rules;
        let mut lookup = stages.narrow(*pipelines, lookup);
        if let Choice::Rule(index) = choice {
            let tests = |index: u32| rules[index as usize].matches.tests.iter();
            let clash =
                |a: &Test| tests(index).any(|b| a.field() == b.field() && !a.pattern().may_overlap(b.pattern()));
            lookup.rules.retain(|&other| other <= index && !tests(other).any(clash));
        }
        store.meter.spend(rules.len() / 8 + 4 * lookup.rules.len())?;
        let effect = |index, rule: &Rule| match choice {
            Choice::Hosts => u32::from(Choice::is_for_one_host(rule)),
            _ => u32::from(choice == Choice::Rule(index)),
        };
        let (sets, contenders) = stages.job(*pipelines, &lookup, &store.meter).contenders(effect)?;
        let (swept, diagram, winners) = sets.sweep(&contenders, u32::from(choice == Choice::Miss))?;
        let diagram = store.import(&swept, diagram)?;
        let is_chosen = |leaf: usize| winners.get(leaf).is_some_and(|winner| *winner != Winner::Effect(0));
        let won = store.map_leaves(diagram, |leaf| Node::when(is_chosen(leaf)))?;
        self.0.insert(key, won);
        Ok(Some(won))
    }
}
