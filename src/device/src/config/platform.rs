//! What kind of device it is, and the settings that count for all its links.

use std::collections::BTreeMap;
use std::sync::Arc;

use samefate_hsa::Place;

use crate::interface::Switchport;
use crate::link::{Bridge, Secret};

#[derive(Clone, Debug, Default)]
pub struct Platform {
    /// A line which shows a kind of switch that routes only if it is told to.
    pub needs_routing_enabled: Option<Place>,
    /// A routing protocol is configured, which shows that routing is on.
    pub has_routing_process: bool,
    /// A digest of the name that it authenticates with.
    pub hostname: Option<u128>,
    /// By the digests of their names.
    pub users: BTreeMap<u128, Secret>,
    pub asks_server_for_ppp: bool,
    pub vtp_domain: Option<u128>,
    pub portfast_by_default: Option<Place>,
    /// BPDU guard is on for every edge port.
    pub guards_edge_ports: bool,
    pub bridge: Arc<Bridge>,
    pub network_ports_by_default: Option<Place>,
    pub lacks_bridge_assurance: bool,
}

/// What a vendor's devices do without being told, where vendors differ.
#[derive(Clone, Debug)]
pub struct Conventions {
    /// The settings of a switch port that has no lines of its own.
    pub switchport: Switchport,
    /// A switch may keep the VLANs up to this one out of its config.
    pub last_unlisted_vlan: u16,
    /// The UDP ports whose broadcasts an interface with a relay hands to the device.
    pub relayed_ports: &'static [u16],
    /// The best distance that a routing protocol has by default.
    pub best_learnt_distance: u8,
    /// What a MAC table calls the device itself.
    pub cpu_ports: &'static [&'static str],
    pub commands: CommandNames,
}

/// The vendor's commands that messages tell users of.
#[derive(Clone, Copy, Debug)]
pub struct CommandNames {
    pub enable_routing: &'static str,
    /// The reason for a drop, on a switch that lacks that command.
    pub routing_is_off: &'static str,
    pub set_mac: &'static str,
    pub show_arp: &'static str,
    pub show_fib: &'static str,
}

impl Default for Conventions {
    fn default() -> Conventions {
        Conventions {
            switchport: Switchport::default(),
            last_unlisted_vlan: 0,
            relayed_ports: &[67],
            best_learnt_distance: 20,
            cpu_ports: &[],
            commands: CommandNames {
                enable_routing: "a line that enables routing",
                routing_is_off: "routing is off",
                set_mac: "configured MAC",
                show_arp: "the ARP table",
                show_fib: "the forwarding table",
            },
        }
    }
}
