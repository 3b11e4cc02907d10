//! `show spanning-tree` and `show spanning-tree mst`.

use std::collections::BTreeMap;

use itertools::Itertools;
use nom::Parser;
use nom::combinator::{map_opt, opt};
use samefate_device::config::BlockedPort;
use samefate_device::interface::{VLAN_IDS, VlanSet};
use samefate_device::interface_name::InterfaceName;
use samefate_device::opaque::Footprint;
use samefate_device::opaque::PacketScope::Switched;
use samefate_hsa::{Code, Diagnostic, Place};

use super::port_name;
use crate::config::Config;
use crate::interface::switchport::read_vlans;
use crate::opaque;
use crate::words::{after, keyword, number, whole, word};

const NOT_FORWARDING: [&str; 6] = ["BLK", "BKN", "LIS", "LSN", "LRN", "DIS"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Instance {
    Vlan(u16),
    Mst(u16),
}

impl Instance {
    /// From `VLAN0010`, `MST1`, or `##### MST1 vlans mapped: 10-20`, with the list in the last.
    pub fn headed_by(line: &str) -> Option<(Instance, Option<&str>)> {
        let name = map_opt(word, |name: &str| {
            let (kind, id) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
            let id = id.parse().ok()?;
            let vlan = (kind.eq_ignore_ascii_case("vlan") && name.len() == 8).then_some(Instance::Vlan(id));
            vlan.or(kind.eq_ignore_ascii_case("mst").then_some(Instance::Mst(id)))
        });
        let (rest, (_, instance)) = (opt(keyword("#####")), name).parse(line).ok()?;
        let list = after(rest, "vlans mapped:");
        (list.is_some() || rest.trim().is_empty()).then_some((instance, list))
    }
}

pub struct TreePort {
    pub instance: Instance,
    pub port: InterfaceName,
    pub forwards: bool,
    pub place: Place,
}

#[derive(Default)]
pub struct TreeReader {
    pub ports: Vec<TreePort>,
    /// Each instance, with its VLANs as the listing gives them.
    instances: BTreeMap<Instance, String>,
    current: Option<Instance>,
    /// The heading of a block whose ports have not come yet.
    opening: Option<Place>,
}

impl TreeReader {
    pub fn read_heading(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        if let Some((instance, list)) = Instance::headed_by(line) {
            self.close()?;
            let known = self.instances.entry(instance).or_default();
            *known = list.map_or_else(|| known.clone(), |list| list.trim().to_owned());
            (self.current, self.opening) = (Some(instance), Some(place));
        } else if after(line, "interface").is_some() {
            self.opening.take().ok_or_else(|| unreadable(place))?;
        }
        Ok(())
    }

    pub fn abandon(&mut self) {
        self.opening = None;
    }

    pub fn close(&mut self) -> Result<(), Diagnostic> {
        self.current = None;
        self.opening.map_or(Ok(()), |heading| Err(unreadable(heading)))
    }

    pub fn read(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        let instance = self.current.ok_or_else(|| unreadable(place))?;
        if self.opening.is_some() {
            // Above the ports stand the root and the timers, and the rest of a long list of VLANs.
            let is_list = line.chars().all(|c| c.is_ascii_digit() || ",-".contains(c));
            if let Some(list) = self.instances.get_mut(&instance).filter(|list| is_list && !list.is_empty()) {
                list.extend((!list.ends_with(',')).then_some(',').into_iter().chain(line.chars()));
            }
            return Ok(());
        }
        // A broken port's state runs into its cost: `BKN*4`.
        let state = map_opt(word, |text: &str| {
            let state = text.split('*').next()?.to_uppercase();
            (state == "FWD").then_some(true).or(NOT_FORWARDING.contains(&&*state).then_some(false))
        });
        let (_, (port, _, forwards)) =
            (map_opt(word, port_name), word, state).parse(line).map_err(|_| unreadable(place))?;
        self.ports.push(TreePort { instance, port, forwards, place });
        Ok(())
    }

    pub fn finish(self, config: &mut Config) -> Vec<BlockedPort> {
        let mapped = self.configured_instances(config);
        let mut blocked = Vec::new();
        let rows = self.ports.iter().filter(|row| !row.forwards).unique_by(|row| (row.instance, &row.port));
        for TreePort { instance, port, place, .. } in rows {
            let vlans = match *instance {
                Instance::Vlan(id) => VLAN_IDS.contains(&id).then(|| [id].into_iter().collect()),
                Instance::Mst(id) => (self.instances.get(instance).and_then(|list| read_vlans(list)))
                    .or_else(|| mapped.as_ref()?.get(&id).cloned()),
            };
            let Some(vlans) = vlans else {
                let text = format!("{instance:?} blocks {port}");
                let what = "a port that is blocked for unknown VLANs";
                config.opaque_lines.push(opaque::line(*place, &text, Footprint::Packets(Switched), what));
                continue;
            };
            blocked.extend(vlans.iter().map(|vlan| BlockedPort { vlan, port: port.clone(), place: *place }));
        }
        blocked
    }

    /// The VLANs of each MST instance. `None` unless the config accounts for every instance that is listed.
    fn configured_instances(&self, config: &Config) -> Option<BTreeMap<u16, VlanSet>> {
        let mut mapped: BTreeMap<u16, VlanSet> = BTreeMap::new();
        let mut taken = VlanSet::default();
        for line in config.opaque_lines.iter().filter(|line| after(&line.context, "span[ning-tree] mst").is_some()) {
            if after(&line.text, "no").is_some() {
                return None;
            }
            let Some(rest) = after(&line.text, "inst[ance]") else { continue };
            let (list, (id, _)) = (number, keyword("vlan")).parse(rest).ok()?;
            let vlans = read_vlans(whole(&list.replace(", ", ","), word)?)?;
            if id == 0 || vlans.iter().any(|vlan| taken.contains(vlan)) {
                return None;
            }
            taken = taken.with(vlans);
            let earlier = mapped.remove(&id).unwrap_or_default();
            mapped.insert(id, earlier.with(vlans));
        }
        mapped.insert(0, VlanSet::all().without(taken));
        let is_known = |instance: &Instance| !matches!(instance, Instance::Mst(id) if !mapped.contains_key(id));
        self.instances.keys().all(is_known).then_some(mapped)
    }
}

fn unreadable(place: Place) -> Diagnostic {
    Code::Syntax.at(place, "can't read this part of the spanning tree").hint(
        "each VLAN has a row `PORT ROLE STATE` for each port: capture `show spanning-tree` again if it was cut off",
    )
}
