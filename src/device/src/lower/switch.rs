//! The switch ports of a device, the members of each VLAN, and the rows of its MAC table.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use itertools::Itertools;

use crate::config::{MacRow, rows_of};
use crate::device::Device;
use crate::interface::{Interface, PortVlans};
use crate::interface_name::InterfaceName;

/// A live switch port or bundle, without the VLANs that are blocked on it.
pub struct SwitchPort<'a> {
    pub interface: &'a Interface,
    pub port_vlans: PortVlans,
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
        let blocked = rows_of(&device.tables.blocked).into_group_map_by(|row| &row.port);
        let mut switch = Switch::default();
        for (interface, port_vlans) in device.config.switch_ports() {
            let port_vlans =
                port_vlans.without(blocked.get(&interface.name).into_iter().flatten().map(|row| row.vlan).collect());
            for id in port_vlans.vlans().iter() {
                switch.members.entry(id).or_default().push((&interface.name, port_vlans.untagged != Some(id)));
            }
            switch.ports.insert(&interface.name, SwitchPort { interface, port_vlans });
        }
        for row in rows_of(&device.tables.macs) {
            switch.rows.entry(row.vlan).or_default().insert(row.mac, row);
        }
        switch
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
