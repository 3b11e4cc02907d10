//! What the catalogue can say about a line.

use samefate_device::opaque::Footprint;

/// Something that a config may have, and that would depend on a line which is otherwise inert.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dependent {
    /// A PPP link authenticates with the router's name.
    PppName,
    /// A link, a port or a tunnel checks a peer against the local users.
    LocalUser,
    /// A link, a port or a tunnel asks AAA.
    Aaa,
    /// A remote access tunnel or a web proxy logs its users in.
    LoginMethod,
    Radius,
    Tacacs,
    /// A tunnel or a link authenticates with keys and certificates.
    Certificate,
    /// A peer or a list is given by its name.
    NameLookup,
    /// A phone learns its VLAN from CDP or LLDP.
    VoiceVlan,
    /// The router serves or relays DHCP.
    Dhcp,
    /// The exclusions leave a pool no address.
    DhcpExclusion,
    /// A routing protocol compares the MTU with its neighbour's.
    Mtu,
    /// A cost comes from the speed.
    Speed,
    /// The link stays up only while keepalives come back.
    Keepalive,
    /// PortFast arms the BPDU guard or filter.
    BpduDefault,
    /// LDP switches labels on every interface that doesn't opt out.
    LdpAutoconfig,
    /// A pattern is matched against communities as they are printed.
    CommunityPattern,
}

/// What the lines under a header that is itself inert may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Inert,
    InertUnless(Dependent),
    Terminal,
    Voice,
    DhcpPool,
    ControlPlane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Inert,
    InertUnless(Dependent),
    /// The model of the link holds its value.
    Noted,
    /// It may open or close this service of the router to some sources.
    Service(&'static str),
    Block(Contents),
    /// Does nothing until a line names it. Its name is the word after the phrase.
    Defines,
    /// Matters to the lines that hold this word.
    Qualifies(&'static str),
    Opaque(Footprint, &'static str),
}

impl Treatment {
    /// Whether some config has nothing that depends on such a line.
    pub fn may_be_inert(self) -> bool {
        matches!(self, Treatment::Inert | Treatment::InertUnless(_) | Treatment::Block(_))
    }
}

pub(super) const GUARD: Treatment = Treatment::Opaque(Footprint::Guard, "an access list that guards the router itself");
