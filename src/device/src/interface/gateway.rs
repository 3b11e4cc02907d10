//! The addresses that an interface shares with other routers: HSRP and VRRP.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use samefate_hsa::Place;

const HSRP_1_MACS: u64 = 0x0000_0c07_ac00;
const HSRP_2_MACS: u64 = 0x0000_0c9f_f000;
const VRRP_MACS: u64 = 0x0000_5e00_0100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GatewayProtocol {
    Hsrp,
    Vrrp,
}

#[derive(Clone, Debug, Default)]
pub struct GatewayGroup {
    pub primary: Option<(Ipv4Addr, Place)>,
    pub secondaries: BTreeMap<Ipv4Addr, Place>,
    pub mac: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Gateways {
    pub groups: BTreeMap<(GatewayProtocol, u16), GatewayGroup>,
    pub is_hsrp_2: bool,
    pub uses_own_mac: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct SharedAddress {
    pub address: Ipv4Addr,
    /// The group's primary address, by which captured tables name it.
    pub group: Ipv4Addr,
    /// `None` if it is the interface's own.
    pub mac: Option<u64>,
    /// The protocol, whether it is HSRP version 2, and the group's number. All routers of the group must share them.
    election: (GatewayProtocol, bool, u16),
    pub place: Place,
}

impl Gateways {
    /// Whether an address keeps its MAC in `other`, but is announced under another protocol, version or group number.
    pub fn renumbers(&self, other: &Gateways) -> bool {
        let is_renumbered = |own: &SharedAddress| {
            let mut kept = other.addresses().filter(|theirs| (theirs.address, theirs.mac) == (own.address, own.mac));
            kept.any(|theirs| theirs.election != own.election)
        };
        self.addresses().any(|own| is_renumbered(&own))
    }

    pub fn addresses(&self) -> impl Iterator<Item = SharedAddress> {
        self.groups.iter().flat_map(move |(&(protocol, id), group)| {
            let standard = match protocol {
                GatewayProtocol::Vrrp => VRRP_MACS,
                GatewayProtocol::Hsrp if self.is_hsrp_2 => HSRP_2_MACS,
                GatewayProtocol::Hsrp => HSRP_1_MACS,
            };
            let has_own = protocol == GatewayProtocol::Vrrp || !self.uses_own_mac;
            let mac = group.mac.or(has_own.then_some(standard + u64::from(id)));
            let all = group.primary.into_iter().chain(group.secondaries.iter().map(|(&address, &at)| (address, at)));
            let election = (protocol, protocol == GatewayProtocol::Hsrp && self.is_hsrp_2, id);
            all.filter_map(move |(address, place)| {
                Some(SharedAddress { address, group: group.primary?.0, mac, election, place })
            })
        })
    }
}
