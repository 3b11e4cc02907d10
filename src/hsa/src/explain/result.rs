//! What a comparison finds.

use super::describe::Packets;
use crate::kernel::compare::{Kind, Word};
use crate::kernel::compose::Side;
use crate::kernel::interpret::Fate;
use crate::kernel::model::{Field, Header, Pattern, PortId, Source, StageId, Test};

/// The two sides are equivalent if there is no difference and nothing undecided.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// There is one difference for each ingress port, kind and cause, worst kind first.
    pub differences: Vec<Difference>,
    pub undecided: Vec<Undecided>,
    /// Packets that loop, though their fates agree.
    pub loops: Vec<Example>,
    /// The audit of each claim, in order.
    pub audits: Vec<Audit>,
}

/// What the packets of one difference have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    Line(Side, Source),
    /// Rules of this stage that are each for one host.
    Hosts(Side, StageId),
    /// The other side lacks the ingress port.
    LonePort,
    /// No line is to blame: the kind of difference describes all the packets.
    Whole,
    Word(Word),
    /// The causes beyond [`Detail::causes`](crate::Detail::causes).
    Others,
    /// A limit ended the work once the example was confirmed, so the difference holds that packet alone.
    Untraced,
}

#[derive(Clone, Debug)]
pub struct Example {
    /// The ingress port on each side that has it.
    pub ports: [Option<PortId>; 2],
    pub header: Header,
    /// The packets of its session that come before it.
    pub earlier: Vec<Example>,
}

/// A packet of a session, with the fates that the interpreter gave it.
#[derive(Clone, Debug)]
pub struct Earlier {
    pub example: Example,
    pub fates: [Vec<Fate>; 2],
}

/// The value of a variable, such as a time range, under which an example differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub label: String,
    pub value: u128,
    pub wording: String,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub kind: Kind,
    pub cause: Cause,
    /// A word of `--ignore` that would leave the difference out.
    pub word: Option<Word>,
    /// The example's port is one of the many that neither side mentions.
    pub on_unlisted_ports: bool,
    pub packets: Packets,
    /// The packets that come before the example. They have the same fates on both sides, or are out of scope.
    pub session: Vec<Earlier>,
    pub example: Example,
    pub conditions: Vec<Condition>,
    /// The example's fates, from the interpreter.
    pub fates: [Vec<Fate>; 2],
    /// The first claim that all its packets fall under.
    pub claim: Option<usize>,
    pub outline: Option<Outline>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// An opaque action that changed, or before or after which the sides differ.
    Action { why: String, source: Source, changed: bool },
    /// Something that a capture has lost, so that nothing shows whether it changed.
    Unseen { why: String, source: Source },
    /// A setting that changed.
    Setting { why: String, source: Source },
    /// The fates differ for a value of this variable that may never occur.
    Variable { label: String, source: Source },
    /// One side sends to a MAC that it doesn't know, and the other to a given one.
    SymbolicMac,
    /// Copied fields may differ, but no packet was found in which they do.
    Copies,
    /// A packet opens two connections that clash, so what NAT does to it is not known.
    Clash { source: Source },
    /// The sides keep state in different ways, and not all sessions could be explored.
    Sessions,
    /// The sides differ if they run on the Linux kernel's datapath, and nothing says whether they do. Unless that is
    /// sure, they only couldn't be proved alike there.
    Datapath { source: Source, is_sure: bool },
    /// The interpreter could not confirm a difference.
    Unconfirmed,
    /// The comparison outgrew the engine's limits.
    TooLarge,
    /// The sides differ so widely that only some of the differences were looked for.
    Unlisted,
    /// The time ran out, with this many of the ingress ports done.
    TooSlow { done: usize, ports: usize },
}

#[derive(Clone, Debug)]
pub struct Undecided {
    pub doubt: Doubt,
    pub example: Option<Example>,
}

/// What became of a claim.
#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// Some of its packets meet another fate than they did.
    pub changes_something: bool,
    /// For each ingress port, the packets that lack the stated fate. Their kind and cause mean nothing.
    pub breaches: Vec<Difference>,
    /// What keeps the fate of other packets from being known.
    pub doubt: Option<(String, Source, Example)>,
}

/// A few matches that hold a difference's packets: all of them, or all those of one IP version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Outline {
    pub matches: Vec<Vec<Test>>,
    /// For some address fields, the ranges that the packets have there. The matches then leave those fields out.
    pub addresses: Vec<(Field, Vec<(u128, u128)>)>,
    /// To stay short, the outline also holds addresses or ports that don't differ.
    pub is_widened: bool,
    /// Later fragments are left out, unless there is nothing else.
    pub is_of_later_fragments: bool,
}

impl Outline {
    /// Whether each match of the other plainly lies within one of these.
    pub fn holds(&self, other: &Outline) -> bool {
        let follows = |wide: &Test, narrow: &Test| match (wide.pattern(), narrow.pattern()) {
            (Pattern::Bits { value, mask }, Pattern::Bits { value: given, mask: known }) => {
                wide.field() == narrow.field() && mask & known == mask && given & mask == value
            }
            _ => wide == narrow,
        };
        let within =
            |narrow: &[Test], wide: &[Test]| wide.iter().all(|test| narrow.iter().any(|other| follows(test, other)));
        self.addresses.iter().all(|ranges| other.addresses.contains(ranges))
            && other.matches.iter().all(|narrow| self.matches.iter().any(|wide| within(narrow, wide)))
    }
}
