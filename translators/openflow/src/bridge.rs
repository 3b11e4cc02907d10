//! One bridge: its flows, groups and ports, as its files give them.

use std::collections::{BTreeMap, BTreeSet};

use samefate_hsa::{Diagnostic, Field, PORT_NUMBERS, Place};

use crate::actions::{Act, ActionList, ActionReader};
use crate::flows::{self, Flows};
use crate::groups::{self, Group};
use crate::lines::Kind;
use crate::port_list::{ListedPort, PortList};
use crate::port_number::{PortNames, Unnumbered};
use crate::sections::Section;
use crate::wiring::Setting;

#[derive(Debug)]
pub struct Bridge {
    pub name: Option<String>,
    /// Where its flows start.
    pub place: Place,
    pub flows: Flows,
    pub groups: BTreeMap<u32, Group>,
    pub port_list: PortList,
    pub names: PortNames,
    pub unnumbered: Unnumbered,
    /// All of its ports, if that is known.
    pub all_ports: Option<BTreeSet<u16>>,
    /// Ports that the layout or the wiring says exist.
    pub stated_ports: BTreeSet<u16>,
    pub settings: Vec<Setting>,
    pub warnings: Vec<Diagnostic>,
}

impl Bridge {
    /// `aliases` are further names for its ports, each after the port that it stands for.
    pub fn read(name: Option<&str>, sections: &[&Section], aliases: &[(&str, &str)]) -> Result<Bridge, Diagnostic> {
        let mut port_list = PortList::default();
        sections.iter().filter(|section| section.kind == Kind::Ports).try_for_each(|section| port_list.add(section))?;
        let numbers = port_list.ports.iter().map(|(&number, port)| (port.name.clone(), number)).collect();
        let mut names = PortNames { bridge: name.map(str::to_owned), numbers };
        let mut stated_ports = BTreeSet::new();
        for (port, alias) in aliases {
            if let Some(number) = names.known(port) {
                names.numbers.entry(alias.to_string()).or_insert(number);
                stated_ports.insert(number);
            }
        }

        let of = name.map_or_else(|| "the bridge".to_owned(), |name| format!("bridge {name}"));
        let flow_section = only(sections, Kind::Flows, &format!("flows for {of}"))?.ok_or_else(|| {
            Diagnostic::new(sections.first().map(|section| section.place()), format!("no file holds the flows of {of}"))
                .hint("add the output of `ovs-ofctl -O OpenFlow15 dump-flows BRIDGE`")
        })?;
        let mut flows = flows::read(flow_section, &names)?;
        let mut unnumbered = std::mem::take(&mut flows.unnumbered);
        let groups = match only(sections, Kind::Groups, &format!("groups for {of}"))? {
            Some(section) => groups::read(section, &mut ActionReader { names: &names, unnumbered: &mut unnumbered })?,
            None => BTreeMap::new(),
        };
        let warnings = [flow_section.warnings.clone(), std::mem::take(&mut flows.warnings)].concat();
        Ok(Bridge {
            name: name.map(str::to_owned),
            place: flow_section.place(),
            all_ports: (!port_list.ports.is_empty()).then(|| port_list.ports.keys().copied().collect()),
            flows,
            groups,
            port_list,
            names,
            unnumbered,
            stated_ports,
            settings: Vec::new(),
            warnings,
        })
    }

    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("the bridge")
    }

    pub fn listed(&self, number: u16) -> Option<&ListedPort> {
        self.port_list.ports.get(&number)
    }

    /// The action lists of its flows and buckets.
    pub fn lists(&self) -> impl Iterator<Item = &ActionList> {
        let mut in_use = vec![false; self.flows.lists.len()];
        self.flows.flows.iter().for_each(|flow| in_use[flow.actions as usize] = true);
        let of_flows = self.flows.lists.iter().zip(in_use).filter_map(|(list, in_use)| in_use.then_some(list));
        of_flows.chain(self.groups.values().flat_map(|group| &group.buckets).map(|bucket| &bucket.actions))
    }

    pub fn visit_actions<'a>(&'a self, mut visit: impl FnMut(&'a Act)) {
        self.lists().flat_map(|list| &list.acts).for_each(|act| act.visit(&mut visit));
    }

    /// The ports, reserved ones too, that its flows expect packets from.
    pub fn matched_ports(&self) -> BTreeSet<u16> {
        let mut ports = BTreeSet::new();
        ports.extend(
            self.flows.flows.iter().filter_map(|flow| flow.tests.value(Field::IN_PORT)).map(|port| port as u16),
        );
        ports
    }

    /// The physical ports that any file names.
    pub fn mentioned_ports(&self) -> BTreeSet<u16> {
        let mut ports = &self.matched_ports() | &self.stated_ports;
        ports.extend(self.groups.values().flat_map(|group| &group.buckets).filter_map(|bucket| bucket.watch_port));
        self.visit_actions(|act| {
            if let Act::Output(port) = act {
                ports.insert(*port);
            }
        });
        ports.retain(|port| PORT_NUMBERS.contains(port));
        ports
    }

    /// A name may go without its number only where nothing depends on what that number is.
    pub fn check_unnumbered(&self) -> Result<(), Diagnostic> {
        let Some(name) = self.unnumbered.keys().next() else { return Ok(()) };
        let stand_ins: BTreeSet<u16> = self.unnumbered.values().copied().collect();
        let mut numbers_matter =
            stand_ins.len() < self.unnumbered.len() || !self.mentioned_ports().is_subset(&stand_ins);
        let is_physical = |port: u16| PORT_NUMBERS.contains(&port) && !stand_ins.contains(&port);
        self.visit_actions(|act| {
            numbers_matter |= match act {
                Act::OutputField(_) => true,
                Act::Move(from, to) => [from, to].iter().any(|bits| bits.named.field == Field::IN_PORT),
                Act::Push(bits) | Act::Pop(bits) => bits.named.field == Field::IN_PORT,
                Act::SetField(named, bits) if named.field == Field::IN_PORT => {
                    bits.mask != Field::IN_PORT.ones() || is_physical(bits.value as u16)
                }
                Act::Resubmit { port, .. } => port.is_some_and(is_physical),
                _ => false,
            }
        });
        if self.all_ports.is_none() && !numbers_matter {
            return Ok(());
        }
        Err(Diagnostic::new(self.place, format!("no file gives the number of port {name} of {}", self.label()))
            .hint("add the current output of `ovs-ofctl show BRIDGE`, or dump the flows with --no-names"))
    }
}

fn only<'s, 'a>(sections: &[&'s Section<'a>], kind: Kind, what: &str) -> Result<Option<&'s Section<'a>>, Diagnostic> {
    let mut of_kind = sections.iter().filter(|section| section.kind == kind);
    match (of_kind.next(), of_kind.next()) {
        (_, Some(second)) => Err(Diagnostic::new(second.place(), format!("this is a second list of {what}"))
            .hint("keep one, give each bridge its own folder, or assign the files to bridges in samefate.yaml")),
        (first, None) => Ok(first.copied()),
    }
}
