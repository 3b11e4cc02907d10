//! The settings of a switch port, and which VLANs they make it carry.

use samefate_hsa::Place;

use super::vlans::VlanSet;
use crate::link::{Stated, TrunkMode};

const DEFAULT_VLAN: u16 = 1;

/// A value, and the line that set it.
type Setting<T> = Option<(T, Place)>;

#[derive(Clone, Debug, Default)]
pub struct Switchport {
    /// With no mode stated, the port becomes a trunk if the far end asks for one. Otherwise it is an access port.
    pub is_dynamic_by_default: bool,
    pub mode: Setting<TrunkMode>,
    pub nonegotiate: Option<Place>,
    /// The line that rules ISL out. A port that negotiates its trunk may otherwise pick it.
    pub dot1q: Option<Place>,
    pub uses_isl: bool,
    pub access: Setting<u16>,
    pub voice: Setting<u16>,
    pub native: Setting<u16>,
    pub allowed: Setting<VlanSet>,
}

/// The VLANs of a switch port.
#[derive(Clone, Debug)]
pub struct PortVlans {
    /// Those that it takes tagged frames for. It sends them tagged too, but for the `untagged` one.
    pub tagged: VlanSet,
    pub untagged: Option<u16>,
    /// The lines that decide the two.
    pub places: [Place; 2],
}

impl PortVlans {
    pub fn vlans(&self) -> VlanSet {
        self.tagged.with(self.untagged.into_iter().collect())
    }

    pub fn without(self, vlans: VlanSet) -> PortVlans {
        let untagged = self.untagged.filter(|&id| !vlans.contains(id));
        PortVlans { tagged: self.tagged.without(vlans), untagged, ..self }
    }
}

impl Switchport {
    /// `heading` is the line that opens its block.
    pub fn mode(&self, heading: Place) -> Stated<TrunkMode> {
        let by_default = if self.is_dynamic_by_default { TrunkMode::DynamicAuto } else { TrunkMode::Access };
        let (mode, place) = self.mode.unwrap_or((by_default, heading));
        Stated::new(mode, place)
    }

    pub fn untagged_vlan(&self, is_trunk: bool, heading: Place) -> Stated<u16> {
        let (id, place) = if is_trunk { self.native } else { self.access }.unwrap_or((DEFAULT_VLAN, heading));
        Stated::new(id, place)
    }

    /// A dynamic port is an access port unless it is known to have negotiated a trunk.
    pub fn port_vlans(&self, heading: Place, has_negotiated_trunk: bool) -> PortVlans {
        let (mode, fallback) = (self.mode(heading).value, self.mode.map_or(heading, |(_, place)| place));
        if mode == TrunkMode::Trunk || mode.is_dynamic() && has_negotiated_trunk {
            let (tagged, list) = self.allowed.unwrap_or_else(|| (VlanSet::all(), fallback));
            let (native, line) = self.native.unwrap_or((DEFAULT_VLAN, list));
            return PortVlans { tagged, untagged: tagged.contains(native).then_some(native), places: [list, line] };
        }
        let (access, line) = self.access.unwrap_or((DEFAULT_VLAN, fallback));
        let tagged = self.voice.iter().map(|&(id, _)| id).collect();
        PortVlans { tagged, untagged: Some(access), places: [self.voice.map_or(fallback, |voice| voice.1), line] }
    }

    /// What would count if the port negotiated a trunk, if it may and any is set.
    pub fn dormant_trunk(&self) -> Setting<(Option<VlanSet>, Option<u16>)> {
        let place = self.allowed.map(|list| list.1).or(self.native.map(|native| native.1))?;
        let settings = (self.allowed.map(|list| list.0), self.native.map(|native| native.0));
        self.mode(place).value.is_dynamic().then_some((settings, place))
    }
}
