//! What an interface's lines say about its end of a link.

use samefate_hsa::Place;

use crate::interface_name::InterfaceName;
use crate::link::{Authentication, Bundling, Encapsulation, Secret, Stated, TreeSettings};

#[derive(Clone, Debug, Default)]
pub struct LinkSettings {
    /// Only a serial line has one.
    pub default_encapsulation: Option<Encapsulation>,
    /// The highest speed that the port can run at, if that is known.
    pub top_megabits: Option<u32>,
    pub encapsulation: Option<Stated<Encapsulation>>,
    pub megabits: Option<Stated<u32>>,
    pub is_full_duplex: Option<Stated<bool>>,
    pub bundling: Option<Stated<Bundling>>,
    /// PAgP waits to hear its partner before it bundles.
    pub is_non_silent: bool,
    pub local_proxy_arp: Option<Place>,
    /// The last line that switches proxy ARP on or off.
    pub proxy_arp_line: Option<Place>,
    pub tunnel: Tunnel,
    /// The interface whose address it goes by, as it has none of its own.
    pub lender: Option<InterfaceName>,
    /// DTP has made the port a trunk. Only a network can tell.
    pub has_negotiated_trunk: bool,
    pub portfast: Option<Stated<PortFast>>,
    pub has_bpdu_guard: Option<Stated<bool>>,
    pub has_bpdu_filter: bool,
    pub has_root_guard: Stated<bool>,
    pub tree: TreeSettings,
    /// The speed that its kind of port runs at, if nothing holds it lower.
    pub nominal_megabits: Option<u32>,
    pub ppp: PppSettings,
    pub crc_bits: Option<Stated<u8>>,
    pub keepalive_seconds: Option<Stated<u16>>,
    pub never_negotiates: Stated<bool>,
    pub tag_type: Option<Stated<u16>>,
    pub min_links: Option<Stated<usize>>,
    pub directed_broadcast: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortFast {
    Off,
    UnlessTrunk,
    Always,
    /// The port runs bridge assurance.
    Network,
}

/// What decides whether a tunnel is up.
#[derive(Clone, Debug, Default)]
pub struct Tunnel {
    pub mode: TunnelMode,
    /// The line that protects it with IPsec.
    pub protection: Option<Place>,
    /// A line gives the source, perhaps in a form that isn't modelled.
    pub has_source: bool,
    pub has_destination: bool,
    /// The VRF that carries its outer packets.
    pub vrf: Option<String>,
    /// No route leads to its destination.
    pub is_unrouted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TunnelMode {
    #[default]
    PointToPoint,
    /// It needs a source, but no destination.
    Multipoint,
    /// What it needs is not known.
    Other,
}

impl Tunnel {
    pub fn needs_destination(&self) -> bool {
        self.mode == TunnelMode::PointToPoint
    }
}

/// Only digests of the names and passwords are kept.
#[derive(Clone, Debug, Default)]
pub struct PppSettings {
    pub demands: Stated<Vec<Authentication>>,
    pub refuses: Vec<Authentication>,
    pub chap_name: Option<u128>,
    pub chap_secret: Option<Secret>,
    pub pap_login: Option<(u128, Secret)>,
}
