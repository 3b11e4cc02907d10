//! Changes to a finished pipeline's own MACs, for the scopes that leave them out.

use crate::action::Action;
use crate::field::Field;
use crate::matching::Test;
use crate::pipeline::{Pipeline, PortId, ProgramId};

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
            let is_mac = field.notation() == crate::Notation::Mac;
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
}
