//! What a comparison is asked, and the changes that were meant.

use super::describe::Detail;
use super::result::Difference;
use crate::kernel::compare::{Coverage, Kind};
use crate::kernel::compose::Side;
use crate::kernel::model::{Field, Match, Pipeline, Place, PortId, Test, vlan};

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub pipelines: [&'a Pipeline; 2],
    /// A listed port that is in no pair is compared with one that drops everything.
    pub pairs: &'a [[PortId; 2]],
    pub coverage: &'a Coverage,
    pub detail: Detail,
    /// Whether the other side lacks this line. It steers the blame, never the verdict.
    pub is_changed: &'a (dyn Fn(Place) -> bool + Sync),
}

#[derive(Clone, Copy, Default)]
pub struct Intent<'a> {
    pub claims: &'a [Claim],
    /// Give each difference that no claim covers an [`Outline`].
    pub drafts: bool,
}

/// One change that was meant.
#[derive(Clone, Debug, Default)]
pub struct Claim {
    /// Where its packets arrive.
    pub at: Vec<(Side, Gate)>,
    /// They also arrive on every port but the ways into the device's own CPU.
    pub is_everywhere: bool,
    /// A packet needs to match one.
    pub packets: Vec<Match>,
    pub becomes: Option<Becomes>,
    /// The only ways in which its packets may differ, whichever field is rewritten. With none, any way counts.
    pub kinds: Vec<Kind>,
    /// Gates of the second side that lead to an SVI, with its MAC. Frames for other MACs pass it by.
    pub bridged: Vec<(Gate, u64)>,
}

/// A port, or one VLAN on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gate {
    pub port: PortId,
    /// Zero for untagged frames.
    pub vlan: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Becomes {
    Dropped,
    /// On every path. If gates of the second side are given, by one of them and by no other port.
    Forwarded(Option<Vec<Gate>>),
}

impl Gate {
    pub(super) fn test(self) -> Option<Test> {
        self.vlan.map(|id| Test::masked(Field::VLAN, id.into(), vlan::ID))
    }
}

/// A condition on what the second side does. It holds for a packet if it holds for any of its possible fates.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Probe {
    Lacks(Becomes),
    /// A copy leaves by none of these.
    LeavesElsewhere(Vec<Gate>),
    IsForTheDevice,
}

/// A shortcut only narrows the packets that the composer and the comparator look at, so none changes a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shortcuts {
    None,
    /// Those that leave the list of differences complete.
    #[default]
    Complete,
    /// All of them, unless there is an [`Intent`]. The list may then be partial, which `Doubt::Unlisted` says.
    Brief,
}

/// How to answer a [`Question`].
#[derive(Clone, Copy, Default)]
pub struct Method<'a> {
    pub shortcuts: Shortcuts,
    pub intent: Intent<'a>,
    /// A proof must hold on both of Open vSwitch's datapaths even for a side that has no file to name one.
    pub assumes_no_datapath: bool,
    /// Is told the first confirmed packet that differs and that no claim covers, before any work goes into its cause.
    pub on_difference: Option<&'a (dyn Fn(&Difference) + Sync)>,
}
