//! Flows that expire. Fates are those of the moment of the dump, so a timeout is a setting: it is unchanged only if
//! the flows that would take over are unchanged too.

use super::Lowering;
use super::keys::SwitchKey;
use super::survey::{digest, is_final, next_table};
use crate::flows::Flow;

/// With more pairs of flows than this to try for an overlap, all the lower flows of a table count as taking over.
const MAX_PAIRS: usize = 10_000_000;

impl Lowering<'_> {
    /// `flows` are those of one table, by falling priority.
    pub(super) fn add_timeouts(&mut self, bridge: usize, flows: &[Flow]) {
        let expires = |flow: &&Flow| flow.timeouts != [0; 2];
        let count = flows.iter().filter(expires).count();
        if count == 0 {
            return;
        }
        let digests: Vec<u64> = flows.iter().map(|flow| self.flow_digest(bridge, flow)).collect();
        let mut from_here_on = digests.clone();
        for index in (1..flows.len()).rev() {
            from_here_on[index - 1] = from_here_on[index - 1].wrapping_add(from_here_on[index]);
        }
        for flow in flows.iter().filter(expires) {
            let first = flows.partition_point(|other| other.priority > flow.priority);
            let beneath = match count.saturating_mul(flows.len()) > MAX_PAIRS {
                true => from_here_on[first],
                false => (flows.iter().zip(&digests).skip(first))
                    .filter(|(other, _)| other.line != flow.line && other.tests.overlaps(&flow.tests))
                    .fold(0, |sum: u64, (_, digest)| sum.wrapping_add(*digest)),
            };
            let identity = (flow.table, flow.priority, &flow.tests, &flow.unmodelled);
            let key = SwitchKey::Timeout(digest((identity, flow.timeouts, beneath)));
            let why = "this flow's timeout, or what takes over when it expires";
            self.setting(bridge, key, why, self.bridge(bridge).flows.place(flow).into());
        }
    }

    /// Identifies a flow, and all that its packets can go on to.
    fn flow_digest(&self, bridge: usize, flow: &Flow) -> u64 {
        let (survey, list) = (self.survey(bridge), self.bridge(bridge).flows.list(flow));
        let onward = if !self.switch.wires.is_empty() {
            Some(self.switch_digest())
        } else if survey.is_single_pass {
            next_table(list).map(|table| survey.digest_from(table))
        } else {
            (!is_final(list)).then(|| survey.whole_digest())
        };
        digest((flow.priority, &flow.tests, &flow.unmodelled, list, onward))
    }
}
