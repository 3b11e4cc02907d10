//! What keeps the fate of some packets from being known.

use samefate_hsa::Source;

use crate::limit::Limit;
use crate::topology::{DeviceId, Fault};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Doubt {
    pub device: DeviceId,
    pub why: Reason,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Reason {
    /// An action or a setting is not modelled. Its translator says what it is.
    #[error("{0}")]
    Unmodelled(String),
    /// The device may have routes that are not computed. The control plane says why.
    #[error("{0}")]
    UncomputedRoutes(String),
    /// A link or a tunnel may not carry the packets. The topology says why.
    #[error("{0}")]
    Link(String),
    /// One of the caller's policies is undecided. The caller says why.
    #[error("{0}")]
    Policy(String),
    /// The device's state decides. This holds the label of the variable that stands for it.
    #[error("it depends on {0}")]
    Variable(String),
    /// Elections may go several ways, which give other answers. This holds one of the things that decide them.
    #[error("it depends on whether {0}, which no file tells")]
    Tie(String),
    #[error("a route is not known")]
    UnknownRoute,
    #[error("the router has more equal paths than it uses, and which it picks is not known")]
    SparePaths,
    #[error("it depends on a MAC that no file gives")]
    UnknownMac,
    #[error("the packet's connection clashes with another, or holds a value that is not known")]
    UnknownConnection,
    #[error("the packets are for the router itself, and its own replies are not followed")]
    OwnReply,
    #[error("a rule reads or sets the TTL, which is not counted here")]
    UncountedTtl,
    #[error("packets leave by {port} for {device}, whose config is not read")]
    UnreadDevice { port: String, device: String },
    #[error("packets leave by {port} for {device}, which is not in the snapshot")]
    MissingDevice { port: String, device: String },
    #[error("packets leave by {interface} for a router that is not in the snapshot, which may send them back in")]
    OutsideRouter { interface: String },
    #[error("no file says where {port} leads, and another device takes the same VLAN")]
    UnlistedTrunk { port: String },
    #[error("the configs don't give this captured route table, so its routes during the change are not known")]
    UnexplainedCapture,
    #[error("packets that are blocked before and after go to a controller on the way")]
    Controller,
    #[error("the replay of an example did not confirm the analysis")]
    Unconfirmed,
    #[error(transparent)]
    Limit(Limit),
}

impl From<&Fault> for Doubt {
    fn from(fault: &Fault) -> Doubt {
        Doubt::new(fault.at.device, Reason::Link(fault.why.clone()), fault.source)
    }
}

impl Doubt {
    pub fn new(device: DeviceId, why: Reason, source: Source) -> Doubt {
        Doubt { device, why, source }
    }

    /// A doubt that no line of a file is to blame for.
    pub fn at(device: DeviceId, why: Reason) -> Doubt {
        Doubt::new(device, why, Source::default())
    }
}
