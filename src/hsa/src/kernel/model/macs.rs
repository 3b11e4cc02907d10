//! Changes the MACs in a finished pipeline: its own, for the scopes that leave them out, and those of its next hops.

use super::action::{Action, Call, Output};
use super::field::{Field, Notation};
use super::ids::{PortId, ProgramId, StageId};
use super::matching::{Match, Test};
use super::pipeline::{Pipeline, Rule, Stage};
use super::source::Source;

impl Pipeline {
    /// Makes every frame that arrives on `port` look addressed to `mac`.
    pub fn address_arrivals_to(&mut self, port: PortId, mac: u64) {
        let actions = [&[Action::set(Field::ETH_DST, mac.into())], self.program(self.entry(port))].concat();
        if let Some(port) = self.ports.get_mut(port.index()) {
            port.entry = ProgramId(self.programs.len() as u32);
            self.programs.push(actions.into());
        }
    }

    /// The source MACs that it writes, which are its own.
    pub fn written_source_macs(&self) -> impl Iterator<Item = u64> {
        self.programs.iter().flatten().filter_map(|action| match *action {
            Action::Set { field: Field::ETH_SRC, value, mask } if mask == Field::ETH_SRC.ones() => Some(value as u64),
            _ => None,
        })
    }

    /// Replaces the device's own MACs, old by new, wherever a rule tests or writes a whole one.
    pub fn replace_macs(&mut self, replacements: &[(u64, u64)]) {
        let replace = |field: Field, mac: u128| {
            let is_mac = field.notation() == Notation::Mac;
            replacements.iter().find(|(old, _)| is_mac && u128::from(*old) == mac).map(|(_, new)| u128::from(*new))
        };
        for test in self.stages.iter_mut().flat_map(|stage| &mut stage.rules).flat_map(|rule| &mut rule.matches.tests) {
            if let Some(mac) = test.only_value().and_then(|mac| replace(test.field(), mac)) {
                *test = Test::exact(test.field(), mac);
            }
        }
        for action in self.programs.iter_mut().flatten() {
            if let Action::Set { field, value, mask } = action
                && *mask == field.ones()
            {
                *value = replace(*field, *value).unwrap_or(*value);
            }
        }
    }

    /// Gives routed copies the MAC of their IPv4 next hop, where that is one of these addresses.
    pub fn resolve_next_hops(&mut self, neighbours: &[(u32, u64)]) {
        let resolve = Action::Call(StageId(self.stages.len() as u32), Call::Inline);
        let is_routed = |action: &Action| matches!(action, Action::Output(Output { interface: Some(_), .. }));
        for program in &mut self.programs {
            let preceded =
                |action: &Action| is_routed(action).then(|| resolve.clone()).into_iter().chain([action.clone()]);
            *program = program.iter().flat_map(preceded).collect();
        }
        let mut rules = Vec::new();
        for &(address, mac) in neighbours {
            let tests = [Test::exact(Field::NEXT_HOP_FAMILY, 4), Test::exact(Field::NEXT_HOP, address.into())];
            let program = ProgramId(self.programs.len() as u32);
            let writes = [(Field::ETH_DST, mac.into()), (Field::NEXT_HOP_FAMILY, 0), (Field::NEXT_HOP, 0)];
            self.programs.push(writes.map(|(field, value)| Action::set(field, value)).into());
            rules.push(Rule { priority: 0, matches: Match::all(tests), program, source: Source::default() });
        }
        self.stages.push(Stage { rules, ..Stage::new("") });
    }
}
