//! What one end of a link asks of the other.

use samefate_hsa::Source;

use super::bridge::TreePort;

/// A value and the line that gives it. Two are equal if their values are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stated<T> {
    pub value: T,
    pub source: Source,
}

impl<T: PartialEq> PartialEq for Stated<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T> Stated<T> {
    pub fn new(value: T, source: impl Into<Source>) -> Stated<T> {
        Stated { value, source: source.into() }
    }
}

/// The settings of a port that must suit the far end. `None` is a setting that it negotiates or doesn't have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinkTerms {
    /// Only a serial line has an encapsulation.
    pub encapsulation: Option<Stated<Encapsulation>>,
    pub ppp: Option<Box<Ppp>>,
    /// The length of a serial line's checksum, where a line states it.
    pub crc_bits: Option<Stated<u8>>,
    /// The interval of keepalives, where a line states it. Zero turns keepalives off.
    pub keepalive_seconds: Option<Stated<u16>>,
    /// Autonegotiation is off.
    pub never_negotiates: Stated<bool>,
    /// The type that marks its VLAN tags, unless that is 802.1Q's own.
    pub tag_type: Option<Stated<u16>>,
    /// The least number of members that its bundle needs, if the bundle has fewer.
    pub unmet_min_links: Option<Stated<usize>>,
    /// A line by which it takes in no unicast frames, or no broadcasts.
    pub stops_traffic: Stated<bool>,
    pub megabits: Option<Stated<u32>>,
    /// The most that its hardware can do, where its name tells.
    pub top_megabits: Option<u32>,
    pub is_full_duplex: Option<Stated<bool>>,
    pub bundling: Option<Stated<Bundling>>,
    pub switching: Option<Switching>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encapsulation {
    Hdlc,
    Ppp,
    FrameRelay,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bundling {
    /// The bundle's number on its own device.
    pub group: u16,
    pub mode: BundleMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BundleMode {
    /// It bundles without asking.
    On,
    LacpActive,
    LacpPassive,
    PagpDesirable,
    PagpAuto,
}

/// A switch port's part in trunking and in spanning tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Switching {
    pub mode: Stated<TrunkMode>,
    /// It sends DTP frames.
    pub negotiates: bool,
    /// A digest of its VTP domain. Ports in two domains negotiate no trunk.
    pub domain: Option<u128>,
    /// It is a trunk, by its mode or by negotiation.
    pub is_trunk: bool,
    /// As a trunk, it tags frames with ISL and not with 802.1Q.
    pub uses_isl: bool,
    /// The access VLAN, or a trunk's native VLAN.
    pub untagged_vlan: Stated<u16>,
    pub sends_bpdus: bool,
    /// A BPDU shuts the port down.
    pub has_bpdu_guard: Stated<bool>,
    /// A BPDU from a better root blocks the port.
    pub has_root_guard: Stated<bool>,
    /// The port blocks unless the far end sends BPDUs in every role.
    pub has_bridge_assurance: Stated<bool>,
    pub tree: Box<TreePort>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TrunkMode {
    Access,
    Trunk,
    #[default]
    DynamicAuto,
    DynamicDesirable,
}

/// PPP authentication. Names are digests of their lower case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ppp {
    /// The peer must pass by one of these methods, if there are any.
    pub demands: Stated<Vec<Authentication>>,
    pub refuses: Vec<Authentication>,
    pub chap_name: u128,
    /// It answers a challenger that is not among `users` with this.
    pub chap_secret: Option<Secret>,
    pub pap_login: Option<(u128, Secret)>,
    pub users: Vec<(u128, Secret)>,
    /// A server may know users besides.
    pub asks_server: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Authentication {
    Chap,
    Pap,
    /// Both versions take the names and passwords of CHAP.
    MsChap,
    MsChapV2,
    /// A method whose credentials are not read, such as EAP.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Secret {
    /// A digest of the password.
    Known(u128),
    /// The device has only a one-way hash, with which it can check a password but can't do CHAP.
    Hashed,
    /// The password is encrypted with the device's own key, or taken out of the file.
    Hidden,
}

impl Encapsulation {
    pub fn name(self) -> &'static str {
        match self {
            Encapsulation::Hdlc => "HDLC",
            Encapsulation::Ppp => "PPP",
            Encapsulation::FrameRelay => "Frame Relay",
            Encapsulation::Other => "another encapsulation",
        }
    }
}

impl BundleMode {
    pub fn name(self) -> &'static str {
        match self {
            BundleMode::On => "on",
            BundleMode::LacpActive => "LACP active",
            BundleMode::LacpPassive => "LACP passive",
            BundleMode::PagpDesirable => "PAgP desirable",
            BundleMode::PagpAuto => "PAgP auto",
        }
    }

    /// Both ends must speak one protocol, and one of them must speak first.
    pub fn bundles_with(self, other: BundleMode) -> bool {
        use BundleMode::{LacpActive, LacpPassive, On, PagpAuto, PagpDesirable};
        let starts = |pair| {
            matches!(
                pair,
                (On, On) | (LacpActive, LacpActive | LacpPassive) | (PagpDesirable, PagpDesirable | PagpAuto)
            )
        };
        starts((self, other)) || starts((other, self))
    }
}

impl TrunkMode {
    pub fn is_dynamic(self) -> bool {
        matches!(self, TrunkMode::DynamicAuto | TrunkMode::DynamicDesirable)
    }
}

impl Switching {
    /// Whether the two are trunks whose BPDUs name their VLANs, so that they find out if their native VLANs differ.
    pub fn checks_native_vlan_of(&self, far: &Switching) -> bool {
        [self, far].iter().all(|own| own.is_trunk && own.sends_bpdus && own.tree.bridge.region.is_none())
    }

    /// Whether DTP makes this port a trunk when it faces `far`.
    pub fn negotiates_trunk_with(&self, far: &Switching) -> bool {
        let is_offered = match far.mode.value {
            TrunkMode::Access => false,
            TrunkMode::Trunk | TrunkMode::DynamicDesirable => true,
            TrunkMode::DynamicAuto => self.mode.value == TrunkMode::DynamicDesirable,
        };
        let domains_differ = self.domain.zip(far.domain).is_some_and(|(own, other)| own != other);
        self.mode.value.is_dynamic() && self.negotiates && far.negotiates && is_offered && !domains_differ
    }
}

impl Ppp {
    /// Whether this end surely refuses the peer. What the files don't show is taken to match.
    pub fn rejects(&self, peer: &Ppp) -> bool {
        let may_pass = |method: &Authentication| match method {
            _ if peer.refuses.contains(method) => false,
            Authentication::Chap | Authentication::MsChap | Authentication::MsChapV2 => self.may_pass_chap(peer),
            Authentication::Pap => self.may_pass_pap(peer),
            Authentication::Other => true,
        };
        !self.demands.value.is_empty() && !self.demands.value.iter().any(may_pass)
    }

    fn secret_of(&self, name: u128) -> Option<Secret> {
        let listed = self.users.iter().find(|user| user.0 == name).map(|user| user.1);
        if self.asks_server { Some(Secret::Hidden) } else { listed }
    }

    fn may_pass_chap(&self, peer: &Ppp) -> bool {
        let answer = peer.secret_of(self.chap_name).or(peer.chap_secret);
        match (self.secret_of(peer.chap_name), answer) {
            (None | Some(Secret::Hashed), _) | (_, None | Some(Secret::Hashed)) => false,
            (Some(Secret::Known(expected)), Some(Secret::Known(given))) => expected == given,
            _ => true,
        }
    }

    fn may_pass_pap(&self, peer: &Ppp) -> bool {
        peer.pap_login.is_some_and(|(name, given)| match (self.secret_of(name), given) {
            (None, _) => false,
            (Some(Secret::Known(expected)), Secret::Known(given)) => expected == given,
            _ => true,
        })
    }
}
