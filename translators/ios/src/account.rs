//! The status of each line that one side has and the other lacks.

#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use samefate_device::acl::split_name;
use samefate_device::config::Config;
use samefate_device::device::Device;
use samefate_device::device::fingerprints::Fingerprints;
use samefate_device::digest::digest;
use samefate_device::interface::{Direction, Interface};
use samefate_device::{ChangedLine, LineStatus};
use samefate_hsa::Place;
use samefate_syntax::Command;

use crate::catalogue;
use crate::catalogue::Treatment;
use crate::commands::{Kind, Stated, name_of};
use crate::words::{is_just, without_no};

/// The commands of BEFORE that are gone, and then those of AFTER that are new. Their order in the files plays no part.
pub fn changed_lines(sides: [&Device; 2]) -> Vec<ChangedLine> {
    let [Some(old), Some(new)] = sides.map(Account::new) else { return vec![] };
    let accounts = [old, new];
    let [old, new] =
        without_common_ends(accounts.each_ref().map(|account| account.source.tree.commands().collect_vec()));
    let [old, new] = [old, new].map(|side| side.into_iter().map(|command| (identity(command), command)).collect_vec());
    let mut changed = Vec::new();
    for (own, other, is_added) in [(&old, &new, false), (&new, &old, true)] {
        let mut spare: HashMap<u128, usize> = other.iter().map(|(identity, _)| *identity).counts();
        let account = &accounts[usize::from(is_added)];
        for &(identity, command) in own {
            match spare.get_mut(&identity).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => {
                    changed.push(ChangedLine { place: command.place(), is_added, standing: account.standing(command) })
                }
            }
        }
    }
    changed
}

/// Most edits touch a few lines of a long config, and comparing lines is quicker than hashing them.
fn without_common_ends([mut old, mut new]: [Vec<Stated>; 2]) -> [Vec<Stated>; 2] {
    let is_same = |(a, b): &(&Stated, &Stated)| {
        a.text() == b.text() && a.headers().map(Command::text).eq(b.headers().map(Command::text))
    };
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(is_same).count();
    old.truncate(old.len() - tail);
    new.truncate(new.len() - tail);
    let head = old.iter().zip(&new).take_while(is_same).count();
    [old.split_off(head), new.split_off(head)]
}

fn identity(command: Stated) -> u128 {
    let path = [command].into_iter().chain(command.headers());
    digest(path.map(|line| line.text().split_whitespace().collect_vec()).collect_vec())
}

pub(crate) struct Account<'a> {
    router: &'a Device,
    source: &'a crate::config::Config,
    /// The unmodelled lines, each with whether it is in force.
    filed: OnceCell<HashMap<Place, bool>>,
    inert_routing: OnceCell<HashSet<Place>>,
    /// The names in use, and the lists and maps that something unseen may use.
    uses: OnceCell<(BTreeSet<&'a str>, HashSet<Place>)>,
}

impl<'a> Account<'a> {
    /// `None` for a device that another translator made.
    pub fn new(router: &'a Device) -> Option<Account<'a>> {
        let source = router.vendor_model()?;
        Some(Account { router, source, filed: OnceCell::new(), inert_routing: OnceCell::new(), uses: OnceCell::new() })
    }

    pub fn standing(&self, command: Stated) -> LineStatus {
        let config = &*self.router.config;
        let header = command.headers().last().unwrap_or(command);
        let is_shut = || interface(config, header).is_some_and(|interface| interface.shutdown.is_some());
        match (self.filed().get(&command.place()), *header.kind()) {
            (Some(true), _) if self.inert_routing().contains(&command.place()) => {
                LineStatus::Inert("it changes no route that a protocol settles on")
            }
            (Some(true), _) => LineStatus::Opaque,
            _ if self.source.inert.contains(&command.id()) => LineStatus::Inert("nothing in this config depends on it"),
            (_, Kind::Interface) if is_shut() && !decides_state(command) => {
                LineStatus::Inert("its interface is shut down")
            }
            (Some(false), Kind::Interface) if interface(config, header).is_some_and(|found| !config.is_up(found)) => {
                LineStatus::Opaque
            }
            (Some(false), _) => LineStatus::Inert("nothing in this config depends on it"),
            // Without ports, the lists themselves are what is compared.
            (_, Kind::Acl(_)) if config.ports().next().is_none() || is_applied(config, header.text()) => {
                LineStatus::Modelled
            }
            (_, Kind::Acl(_)) => self.of_name(split_name(header.text()).1, header.place()),
            (_, Kind::Global(Treatment::Qualifies(word))) => self.of_name(word, header.place()),
            (_, Kind::Global(Treatment::Defines)) => {
                let name = catalogue::global(header.text()).and_then(|(_, name)| name).unwrap_or_default();
                self.of_name(name, config.definitions.get(name).map_or(header.place(), |first| first.place))
            }
            _ => LineStatus::Modelled,
        }
    }

    fn filed(&self) -> &HashMap<Place, bool> {
        self.filed.get_or_init(|| {
            let config = &self.router.config;
            let filed =
                config.opaque_lines.iter().chain(config.interfaces.values().flat_map(|port| &port.opaque_lines));
            let in_force = config.lines_in_force().map(|(_, line)| (line.place, true));
            filed.map(|line| (line.place, false)).chain(in_force).collect()
        })
    }

    fn inert_routing(&self) -> &HashSet<Place> {
        self.inert_routing.get_or_init(|| self.router.inert_routing_lines())
    }

    fn of_name(&self, name: &str, place: Place) -> LineStatus {
        let (used, unseen) = self.uses.get_or_init(|| {
            let fingerprints = Fingerprints::new(self.router);
            (fingerprints.used_names(), fingerprints.applied_unseen().into_iter().map(|(place, _)| place).collect())
        });
        match (used.contains(name), unseen.contains(&place)) {
            (true, _) => LineStatus::Modelled,
            (false, true) => LineStatus::Opaque,
            (false, false) => LineStatus::Inert("nothing that forwards or guards uses it"),
        }
    }
}

fn interface<'a>(config: &'a Config, header: Stated) -> Option<&'a Interface> {
    config.interfaces.get(&name_of(header))
}

fn decides_state(command: Stated) -> bool {
    *command.kind() == Kind::Interface || is_just(without_no(command.text()), "sh[utdown]")
}

fn is_applied(config: &Config, full_name: &str) -> bool {
    let (family, name) = split_name(full_name);
    let applies = |interface: &Interface| {
        let groups = [Direction::In, Direction::Out].map(|way| interface.access_group(family, way));
        groups.into_iter().flatten().any(|(applied, _)| applied == name)
    };
    config.interfaces.values().filter(|interface| interface.shutdown.is_none()).any(applies)
}
