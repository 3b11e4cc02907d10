//! The name of an interface, and the kind of interface that it implies.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Medium {
    #[default]
    Ethernet,
    /// A port without MACs or ARP: a serial line, or a tunnel, a dialer and the like.
    PointToPoint,
    Loopback,
    Null,
    Subinterface,
    /// The routed interface of a VLAN.
    Vlan,
    /// Several ports that act as one link.
    Bundle,
    /// The routed interface of a bridge group or a bridge domain.
    Bridged,
}

/// What a translator can tell from a name alone. The default is an Ethernet port.
#[derive(Clone, Debug, Default)]
pub struct InterfaceKind {
    pub medium: Medium,
    /// The name is one of the vendor's types with a number, as opposed to a name that a user chose.
    pub is_standard: bool,
    pub is_tunnel: bool,
    /// The VLAN that the interface routes for.
    pub vlan: Option<u16>,
    /// The interface that carries this subinterface.
    pub parent: Option<InterfaceName>,
}

#[derive(Debug, Default)]
struct Parts {
    full: String,
    folded: String,
    kind: InterfaceKind,
}

/// A name in full. Letter case plays no part in comparisons.
#[derive(Clone, Debug, Default)]
pub struct InterfaceName(Arc<Parts>);

impl InterfaceName {
    pub fn of_kind(full: impl Into<String>, kind: InterfaceKind) -> InterfaceName {
        let full = full.into();
        InterfaceName(Arc::new(Parts { folded: full.to_lowercase(), full, kind }))
    }

    pub fn ethernet(full: impl Into<String>) -> InterfaceName {
        InterfaceName::of_kind(full, InterfaceKind::default())
    }

    pub fn as_str(&self) -> &str {
        &self.0.full
    }

    pub fn medium(&self) -> Medium {
        self.0.kind.medium
    }

    pub fn is_standard(&self) -> bool {
        self.0.kind.is_standard
    }

    pub fn is_port(&self) -> bool {
        matches!(self.medium(), Medium::Ethernet | Medium::PointToPoint)
    }

    pub fn is_tunnel(&self) -> bool {
        self.0.kind.is_tunnel
    }

    pub fn vlan(&self) -> Option<u16> {
        self.0.kind.vlan
    }

    pub fn parent(&self) -> Option<InterfaceName> {
        self.0.kind.parent.clone()
    }

    /// The interface that carries this subinterface, or else the interface itself.
    pub fn carrier(&self) -> &InterfaceName {
        self.0.kind.parent.as_ref().unwrap_or(self)
    }

    pub fn is_ethernet_subinterface(&self) -> bool {
        self.parent().is_some_and(|parent| matches!(parent.medium(), Medium::Ethernet | Medium::Bundle))
    }
}

impl fmt::Display for InterfaceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl PartialEq for InterfaceName {
    fn eq(&self, other: &Self) -> bool {
        self.0.folded == other.0.folded
    }
}

impl Eq for InterfaceName {}

impl Hash for InterfaceName {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.folded.hash(hasher);
    }
}

impl Ord for InterfaceName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.folded.cmp(&other.0.folded)
    }
}

impl PartialOrd for InterfaceName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
