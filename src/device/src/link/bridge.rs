//! What a switch and its ports bring to the spanning tree.

use std::sync::Arc;

use super::terms::Stated;
use crate::interface::VlanSet;

/// A setting that lines give to some VLANs. No VLAN is in two of its sets.
#[derive(Clone, Debug, PartialEq)]
pub struct ByVlan<T>(Vec<(VlanSet, T)>);

impl<T> Default for ByVlan<T> {
    fn default() -> ByVlan<T> {
        ByVlan(vec![])
    }
}

impl<T: Copy + PartialEq> ByVlan<T> {
    /// `None` restores the default.
    pub fn set(&mut self, vlans: VlanSet, value: Option<T>) {
        self.0.iter_mut().for_each(|(held, _)| *held = held.without(vlans));
        match (self.0.iter_mut().find(|(_, held)| Some(*held) == value), value) {
            (Some((held, _)), _) => *held = held.with(vlans),
            (None, value) => self.0.extend(value.map(|value| (vlans, value))),
        }
        self.0.retain(|(held, _)| !held.is_empty());
    }

    pub fn get(&self, vlan: u16) -> Option<T> {
        self.0.iter().find(|(vlans, _)| vlans.contains(vlan)).map(|&(_, value)| value)
    }

    /// The sets of VLANs that share a value.
    pub fn sets(&self) -> impl Iterator<Item = VlanSet> {
        self.0.iter().map(|&(vlans, _)| vlans)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BridgePriority {
    Fixed(u16),
    /// The switch takes this priority, or one step less than the best of the others if that is lower.
    Best(u16),
}

/// The settings of a whole switch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bridge {
    /// A digest of its MST region. Without one, each VLAN has a tree of its own.
    pub region: Option<u128>,
    pub priorities: ByVlan<BridgePriority>,
    /// Its ports' default costs come from the 32-bit table.
    pub has_long_costs: bool,
    /// The VLANs that run no spanning tree.
    pub off: VlanSet,
    /// A line that shapes its trees in a way that isn't modelled.
    pub unread: Stated<bool>,
    /// It may treat a frame otherwise than by its VLAN and its MAC, so the way that frames take can decide their fate.
    pub has_filters: bool,
}

/// What the lines of a port or a bundle say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TreeSettings {
    pub costs: ByVlan<u32>,
    pub priorities: ByVlan<u16>,
    /// A line that shapes the port's role in a way that isn't modelled.
    pub unread: Stated<bool>,
}

/// A switch port's part in the spanning tree. A bundle's members each have that of the bundle.
#[derive(Clone, Debug, PartialEq)]
pub struct TreePort {
    pub bridge: Arc<Bridge>,
    /// The name of the port, or of its bundle.
    pub name: String,
    pub settings: TreeSettings,
    pub vlans: VlanSet,
    /// It neither sends BPDUs nor heeds them.
    pub has_bpdu_filter: bool,
    /// The speed that it offers.
    pub megabits: Option<u32>,
    /// The VLANs that captured output shows it to block. It is `None` if the switch has no such output.
    pub captured: Option<VlanSet>,
}
