//! The action set, and buckets, which are action sets too.

use itertools::Itertools;
use samefate_hsa::{Action, Call, Slot};

use super::keys::UnknownRewrite;
use super::opaque::Follows;
use super::{Lowering, Site};
use crate::actions::Act;

/// An action's place in Open vSwitch's order. `None` if it has none, or we don't know it.
fn slot(act: &Act) -> Option<Slot> {
    Some(match act {
        Act::PopVlan => Slot::Once(0),
        Act::PushVlan { .. } => Slot::Once(1),
        Act::DecTtl => Slot::Once(2),
        Act::SetField(..) | Act::Modify(..) | Act::ModifyPort(..) | Act::Move(..) | Act::Harmless => Slot::Write,
        Act::Group(_) => Slot::Final(0),
        Act::Output(_) => Slot::Final(1),
        Act::Resubmit { .. } => Slot::Final(2),
        Act::ClearConntrack => Slot::Final(3),
        Act::Conntrack(_) => Slot::Final(4),
        _ => return None,
    })
}

fn slotted(acts: &[Act]) -> Option<Vec<(Slot, &Act)>> {
    acts.iter().map(|act| Some((slot(act)?, act))).collect()
}

impl Lowering<'_> {
    pub(super) fn write_actions(&mut self, acts: &[Act], site: &Site) -> Vec<Action> {
        let Some(entries) = slotted(acts) else { return vec![self.unordered(site)] };
        let defer = |(slot, act)| {
            let actions = self.action(act, &mut Site { table: None, tagged: None, ..*site });
            Action::Defer(slot, self.builder.program(actions))
        };
        entries.into_iter().map(defer).collect()
    }

    /// The actions of a bucket, in the order in which they run.
    pub(super) fn bucket_actions(&mut self, site: &mut Site) -> Vec<Action> {
        let Some(entries) = slotted(site.list) else { return vec![self.unordered(site)] };
        let in_order = entries.into_iter().sorted_by_key(|(slot, _)| *slot);
        let latest = in_order.coalesce(|a, b| if a.0 == b.0 && a.0 != Slot::Write { Ok(b) } else { Err((a, b)) });
        let latest = latest.collect_vec();
        let Some(last) = latest.iter().position(|(slot, _)| matches!(slot, Slot::Final(_))) else { return vec![] };
        latest[..=last].iter().flat_map(|(_, act)| self.action(act, site)).collect()
    }

    fn unordered(&mut self, site: &Site) -> Action {
        self.rewriting(UnknownRewrite::UnorderedActionSet, Follows::Anything, site)
    }

    /// Runs the action set after `actions`, even if an expired TTL cuts those short.
    pub(super) fn then_action_set(&mut self, bridge: usize, mut actions: Vec<Action>) -> Vec<Action> {
        if !self.survey(bridge).uses_action_set {
            return actions;
        }
        if !matches!(actions[..], [.., Action::Call(_, Call::Table { .. })] if actions.iter().rev().skip(1).all(never_ends_list))
        {
            let body = self.builder.program(actions);
            actions = vec![Action::Call(self.helper(vec![], body), Call::Table { deepens: false, as_port: None })];
        }
        actions.push(Action::RunDeferred);
        actions
    }
}

fn never_ends_list(action: &Action) -> bool {
    !matches!(action, Action::DecTtl | Action::Call(_, Call::Inline))
}
