//! Links that carry no traffic or may not, though no failure is asked about.

use samefate_hsa::{Code, Diagnostic, Source};
use samefate_routing::wiring::{End, LinkId};

/// Why a link doesn't carry traffic, or may not.
#[derive(Clone, Debug)]
pub struct Fault {
    pub link: LinkId,
    pub kind: FaultKind,
    pub impact: Impact,
    /// The end that has the line.
    pub at: End,
    pub why: String,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    Encapsulation,
    Authentication,
    Checksum,
    Keepalive,
    Speed,
    Duplex,
    Bundling,
    StormControl,
    BpduGuard,
    SpanningTree,
    RootGuard,
    Trunking,
    NativeVlan,
    Tags,
    Subnets,
    TunnelRoute,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Impact {
    /// These ports are down in every state of the links.
    Down(Vec<End>),
    /// Any frame may be lost, and the link may be down.
    Unreliable,
    /// Frames with these tags may be lost.
    UnreliableFor(Vec<Option<u16>>),
    /// The cable carries frames, but may not be where a file says that it is.
    Misplaced,
}

impl Impact {
    /// The only tags that it concerns, if it concerns only some.
    pub fn tags(&self) -> &[Option<u16>] {
        if let Impact::UnreliableFor(tags) = self { tags } else { &[] }
    }
}

impl Fault {
    pub fn is_down(&self) -> bool {
        matches!(self.impact, Impact::Down(_))
    }

    pub fn warning(&self) -> Diagnostic {
        let hint = match self.kind {
            FaultKind::Subnets => "check the list of links, and that it was captured whole",
            FaultKind::TunnelRoute => "add a route to the tunnel's destination",
            FaultKind::StormControl => "raise the level",
            FaultKind::RootGuard => "check the bridge priorities, and which ports should have the guard",
            _ => "make the two ends agree",
        };
        Code::Conflict.at(self.source.place, self.why.clone()).hint(hint)
    }
}
