//! The addresses that an interface shares with other routers: HSRP, VRRP and GLBP.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use samefate_hsa::Place;

use crate::interface_name::InterfaceName;
use crate::link::{Candidacy, GroupId};

const HSRP_1_MACS: u64 = 0x0000_0c07_ac00;
const HSRP_2_MACS: u64 = 0x0000_0c9f_f000;
const VRRP_MACS: u64 = 0x0000_5e00_0100;
/// The MAC of the first forwarder stands for those of all.
const GLBP_MACS: u64 = 0x0007_b400_0001;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GatewayProtocol {
    Hsrp,
    Vrrp,
    Glbp,
}

#[derive(Clone, Debug, Default)]
pub struct GatewayGroup {
    pub primary: Option<(Ipv4Addr, Place)>,
    pub secondaries: BTreeMap<Ipv4Addr, Place>,
    pub mac: Option<u64>,
    /// Its tracks are kept apart, since what they watch depends on the rest of the config.
    pub candidacy: Candidacy,
    /// Each with what the priority loses while it is down. With `None`, the router leaves the group.
    pub tracks: Vec<(TrackedObject, Option<u8>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TrackedObject {
    Interface(InterfaceName),
    /// An object that watches something else.
    Numbered(u16),
}

#[derive(Clone, Debug, Default)]
pub struct Gateways {
    pub groups: BTreeMap<(GatewayProtocol, u16), GatewayGroup>,
    pub is_hsrp_2: bool,
    pub is_vrrp_3: bool,
    pub uses_own_mac: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct SharedAddress {
    pub address: Ipv4Addr,
    /// The group's primary address, by which captured tables name it.
    pub group: Ipv4Addr,
    /// `None` if it is the interface's own.
    pub mac: Option<u64>,
    election: GroupId,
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

    pub(crate) fn id(&self, (protocol, number): (GatewayProtocol, u16)) -> GroupId {
        let version = match protocol {
            GatewayProtocol::Hsrp => 1 + u8::from(self.is_hsrp_2),
            GatewayProtocol::Vrrp => 2 + u8::from(self.is_vrrp_3),
            GatewayProtocol::Glbp => 1,
        };
        GroupId { protocol, version, number }
    }

    /// Returns `None` if the group answers with the interface's own MAC.
    pub(crate) fn mac(&self, key @ (protocol, number): (GatewayProtocol, u16)) -> Option<u64> {
        let number = u64::from(number);
        let standard = match protocol {
            GatewayProtocol::Vrrp => Some(VRRP_MACS + number),
            GatewayProtocol::Glbp => Some(GLBP_MACS + (number << 8)),
            GatewayProtocol::Hsrp if self.uses_own_mac => None,
            GatewayProtocol::Hsrp if self.is_hsrp_2 => Some(HSRP_2_MACS + number),
            GatewayProtocol::Hsrp => Some(HSRP_1_MACS + number),
        };
        self.groups.get(&key)?.mac.or(standard)
    }

    pub fn addresses(&self) -> impl Iterator<Item = SharedAddress> {
        self.groups.iter().flat_map(move |(&key, group)| {
            let (mac, election) = (self.mac(key), self.id(key));
            let all = group.primary.into_iter().chain(group.secondaries.iter().map(|(&address, &at)| (address, at)));
            all.filter_map(move |(address, place)| {
                Some(SharedAddress { address, group: group.primary?.0, mac, election, place })
            })
        })
    }
}
