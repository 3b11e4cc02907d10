//! The switch ports of a device, the members of each VLAN, and the rows of its MAC table.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use itertools::Itertools;
use samefate_hsa::Source;

use crate::config::{MacRow, rows_of};
use crate::device::Device;
use crate::interface::{Interface, PortVlans, VlanSet};
use crate::interface_name::InterfaceName;

/// A live switch port or bundle, without the VLANs that are blocked on it.
pub struct SwitchPort<'a> {
    pub interface: &'a Interface,
    pub port_vlans: PortVlans,
    /// The VLANs that are blocked on it, each with the line to cite.
    pub blocked: Vec<(VlanSet, Source)>,
    /// That line for the VLAN of its untagged frames.
    pub untagged_block: Option<Source>,
}

#[derive(Default)]
pub struct Switch<'a> {
    pub ports: IndexMap<&'a InterfaceName, SwitchPort<'a>>,
    /// The key `None` holds the rows for every VLAN.
    pub rows: HashMap<Option<u16>, BTreeMap<u64, &'a MacRow>>,
    members: HashMap<u16, Vec<Member<'a>>>,
}

/// A port of a VLAN, and whether the frames of that VLAN leave it tagged.
pub type Member<'a> = (&'a InterfaceName, bool);

impl<'a> Switch<'a> {
    pub fn of(device: &'a Device) -> Switch<'a> {
        let blocked = device.blocked_ports().into_iter().into_group_map_by(|&(port, ..)| port);
        let mut switch = Switch::default();
        for (interface, port_vlans) in device.config.switch_ports() {
            let blocked = blocked.get(&interface.name).into_iter().flatten();
            let blocked = blocked.map(|&(_, vlans, source)| (vlans.within(port_vlans.vlans()), source)).collect_vec();
            let is_untagged = |vlans: &VlanSet| port_vlans.untagged.is_some_and(|id| vlans.contains(id));
            let untagged_block = blocked.iter().find(|(vlans, _)| is_untagged(vlans)).map(|&(_, source)| source);
            let port_vlans = blocked.iter().fold(port_vlans, |open, &(vlans, _)| open.without(vlans));
            for id in port_vlans.vlans().iter() {
                switch.members.entry(id).or_default().push((&interface.name, port_vlans.untagged != Some(id)));
            }
            switch.ports.insert(&interface.name, SwitchPort { interface, port_vlans, blocked, untagged_block });
        }
        for row in rows_of(&device.tables.macs) {
            switch.rows.entry(row.vlan).or_default().insert(row.mac, row);
        }
        switch
    }

    /// The VLANs that have members, in rising order.
    pub fn vlans(&self) -> Vec<u16> {
        self.members.keys().copied().sorted().collect()
    }

    pub fn members(&self, vlan: u16) -> &[Member<'a>] {
        self.members.get(&vlan).map_or(&[], Vec::as_slice)
    }

    /// The members that a row sends to. Returns `None` if a learnt row's port has left the VLAN, which forgets the row.
    pub fn targets(&self, vlan: u16, row: &MacRow) -> Option<Vec<Member<'a>>> {
        let targets = self.members(vlan).iter().filter(|member| row.ports.contains(member.0)).copied().collect_vec();
        (row.is_static || !targets.is_empty()).then_some(targets)
    }
}
