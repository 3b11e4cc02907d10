//! The opaque lines that leave most packets alone, so that a difference in the fates of those stands beside them.

use samefate_hsa::{Action, Certainty, Field, Influence, Match, Opaque, Test, eth_type, frag};

use super::lowering::Lowering;
use super::parts::is_type;
use crate::device::Condition;
use crate::device::fingerprints::KeyedLine;
use crate::interface::Direction;
use crate::opaque::{Feature, PacketScope};

impl Lowering<'_> {
    /// What a packet meets of such a line as it arrives or leaves. It is `None` where no packet needs to meet it.
    pub(super) fn passing(
        &mut self,
        keyed: &KeyedLine,
        line: Opaque,
        scope: PacketScope,
        way: Direction,
    ) -> Option<Action> {
        let comparison = &self.device.comparison;
        let is_shared = comparison.shared_lines.contains(&keyed.key);
        match (scope, keyed.line.what) {
            (PacketScope::Fragments, _) if is_shared || !comparison.is_paired => None,
            (PacketScope::Fragments, _) => {
                let is_fragment =
                    Match::all([is_type(eth_type::IPV4), Test::range(Field::FRAG, frag::FIRST, frag::LATER)]);
                let doubt = self.builder.opaque(line);
                Some(self.if_else(is_fragment, vec![doubt], vec![]))
            }
            (PacketScope::Metered, _) => Some(self.builder.opaque(Opaque { influence: Influence::Observes, ..line })),
            (_, Feature::Named(what)) if is_shared => {
                let site = keyed.owner.map(|owner| format!(" on {}", self.device.shared_name(&owner.name)));
                let label = format!("{what}{}", site.unwrap_or_default());
                // Only a packet's arrival is the same on both sides, so only there can a difference name the condition.
                let certainty = if way == Direction::In { Certainty::EveryValue } else { Certainty::Zero };
                let wording = ["leaving the packet alone", "taking the packet"];
                let takes = self.holds(Condition::Chosen(keyed.key, way), &label, wording, certainty, keyed.line.place);
                let doubt = self.builder.opaque(line);
                Some(self.if_holds(takes, vec![doubt, Action::Exit], vec![]))
            }
            _ => Some(self.builder.opaque(line)),
        }
    }
}
