//! The identity of a route table: its VRF and its address family.

use std::net::IpAddr;

use samefate_hsa::{Field, Test, eth_type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    #[default]
    V4,
    V6,
}

/// One of a router's route tables. The default is the global one for IPv4.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId {
    pub vrf: Option<String>,
    pub family: Family,
}

impl TableId {
    pub fn ipv4(vrf: Option<&str>) -> TableId {
        TableId { vrf: vrf.map(str::to_owned), family: Family::V4 }
    }
}

impl Family {
    pub const BOTH: [Family; 2] = [Family::V4, Family::V6];

    pub fn of(address: IpAddr) -> Family {
        if address.is_ipv4() { Family::V4 } else { Family::V6 }
    }

    /// The test that frames of this family pass.
    pub fn frame_type(self) -> Test {
        Test::exact(Field::ETH_TYPE, if self == Family::V4 { eth_type::IPV4 } else { eth_type::IPV6 })
    }

    /// The field that its tables look up.
    pub fn destination(self) -> Field {
        if self == Family::V4 { Field::IP_DST } else { Field::IPV6_DST }
    }
}
