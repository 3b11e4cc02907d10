//! Lowers each guarded way into the device to a control port. What its list permits is delivered locally.

use itertools::Itertools;
use samefate_hsa::{Action, Match, PortInfo, ProgramId, Source};

use super::lowering::{CARRY_ON, Lowering};
use super::parts::{call, port_numbers};
use crate::acl::Verdict;
use crate::device::Condition;
use crate::digest::digest;
use crate::guards::{Access, Guard};
use crate::interface::Direction;
use crate::routing::Family;

impl Lowering<'_> {
    pub(super) fn add_guard_ports(&mut self) {
        for (guard, number) in self.device.guards().into_iter().zip(port_numbers().skip(self.ports.len())) {
            let mut rules = Vec::new();
            for family in Family::BOTH {
                let accesses = guard.alternatives.iter().map(|access| &access[family as usize]);
                let paths = accesses.map(|access| self.enter(&guard, access, family)).unique().collect();
                let actions = self.any_of(paths);
                rules.push((Match::all([family.frame_type()]), self.builder.program(actions), Source::default()));
            }
            let entry = self.first_match(&guard.port, rules, CARRY_ON);
            let port = self.builder.port(PortInfo { name: guard.port, control: true, ..PortInfo::default() }, number);
            let entry = self.builder.program([entry]);
            self.builder.set_entry(port, entry);
        }
    }

    fn enter(&mut self, guard: &Guard, access: &Access, family: Family) -> Vec<Action> {
        let cite =
            |note| Action::Cite(guard.place.map_or(Source::implied(note), |place| Source::from(place).noting(note)));
        let (name, place) = match access {
            Access::Open => return vec![cite("no list guards this way in"), Action::Local],
            Access::Closed => return vec![cite("nothing grants this access")],
            Access::Unknown(lines) => {
                let why = format!("who can reach {} rests on a line or a default that isn't modelled", guard.port);
                return vec![self.undecided(Condition::UnknownAccess(*lines), &why, guard.place), Action::Local];
            }
            Access::List(name, place) => (name, *place),
        };
        self.warn_if_missing(family, name, place);
        let local = self.builder.program([Action::Local]);
        let list = self.device.config.list(family, name);
        let stage = list.map(|(name, acl)| self.acl_stage(name, acl, Direction::In, [local, ProgramId::NOTHING]));
        let if_missing = (self.conventions().missing_list == Verdict::Permit).then_some(Action::Local);
        [Action::Cite(place.into())].into_iter().chain(stage.map(call).or(if_missing)).collect()
    }

    /// When only lists are compared, which list guards what must stay the same.
    pub(super) fn set_aside_guards(&mut self) {
        for guard in self.device.guards() {
            for (position, access) in guard.accesses().enumerate() {
                let (grounds, place) = match access {
                    Access::List(name, place) => (digest(name), Some(*place)),
                    Access::Unknown(lines) => (*lines, guard.place),
                    Access::Open if guard.place.is_some() => (0, guard.place),
                    Access::Open | Access::Closed => continue,
                };
                let key = Condition::Guard(digest((&guard.port, position, grounds)));
                self.set_aside(key, "which sources can reach the router itself", place);
            }
        }
    }
}
