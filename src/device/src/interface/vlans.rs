//! Sets of VLANs, and the VLANs that a switch has.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use bitvec::BitArr;
use samefate_hsa::Place;

pub const VLAN_IDS: std::ops::RangeInclusive<u16> = 1..=4094;

#[derive(Clone, Copy, Debug, Default)]
pub struct VlanSet(BitArr!(for 4096));

/// Sets are compared and hashed by their words, since a bit array goes bit by bit.
impl PartialEq for VlanSet {
    fn eq(&self, other: &VlanSet) -> bool {
        self.0.data == other.0.data
    }
}

impl Eq for VlanSet {}

impl Hash for VlanSet {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.data.hash(hasher);
    }
}

impl VlanSet {
    pub fn all() -> VlanSet {
        static ALL: LazyLock<VlanSet> = LazyLock::new(|| VLAN_IDS.collect());
        *ALL
    }

    pub fn contains(&self, id: u16) -> bool {
        self.0.get(usize::from(id)).is_some_and(|bit| *bit)
    }

    pub fn is_empty(&self) -> bool {
        *self == VlanSet::default()
    }

    pub fn within(self, other: VlanSet) -> VlanSet {
        VlanSet(self.0 & other.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = u16> {
        self.0.iter_ones().map(|id| id as u16)
    }

    pub fn with(self, other: VlanSet) -> VlanSet {
        VlanSet(self.0 | other.0)
    }

    pub fn without(self, other: VlanSet) -> VlanSet {
        VlanSet(self.0 & !other.0)
    }
}

impl FromIterator<u16> for VlanSet {
    fn from_iter<I: IntoIterator<Item = u16>>(ids: I) -> VlanSet {
        let mut set = VlanSet::default();
        ids.into_iter().filter(|id| VLAN_IDS.contains(id)).for_each(|id| set.0.set(id.into(), true));
        set
    }
}

/// The VLANs that a switch has. A config need not list them.
#[derive(Clone, Debug, Default)]
pub struct Vlans {
    pub declared: BTreeMap<u16, Place>,
    /// Known not to exist.
    pub absent: VlanSet,
    /// The config listed them, and a change to it deleted them.
    pub deleted: VlanSet,
    /// The config lists every one.
    pub is_complete: bool,
}
