//! Lowers `ct`, `learn` and meters: each is opaque, and what later depends on it is a variable.

use itertools::Itertools;
use samefate_hsa::syntax::fields::{CT_COUNT, CT_LABEL, CT_MARK, CT_STATE, CT_ZONE, LEARNT, OVER_RATE};
use samefate_hsa::syntax::redact::excerpt;
use samefate_hsa::syntax::values::CT_FLAGS;
use samefate_hsa::{
    Action, Call, Certainty, Code, Diagnostic, Field, Influence, Key, Match, Rule, Scope, Slice, Source, Test, Variable,
};

use super::keys::{SwitchKey, UnknownRewrite};
use super::opaque::{Follows, state_named_in};
use super::{Lowering, Site};
use crate::stateful::{Conntrack, Learn, Zone};

/// The states that `ct` can leave a packet in, when it translates no address.
const CT_STATES: [&str; 9] = [
    "+new+trk",
    "+est+trk",
    "+est+rpl+trk",
    "+rel+trk",
    "+rel+rpl+trk",
    "+new+rel+trk",
    "+est+rel+trk",
    "+est+rel+rpl+trk",
    "+inv+trk",
];

fn ct_states() -> Vec<(u128, String)> {
    let bits = |state: &str| CT_FLAGS.iter().positions(|flag| state.contains(flag)).map(|bit| 1u128 << bit).sum();
    CT_STATES.iter().map(|state| (bits(state), state.to_string())).collect()
}

/// The values of `ct_state` that any table can see, by the constraints in ovs-fields(7).
pub fn possible_states() -> Match {
    let is_possible = |state: &u128| {
        let has = |name: &str| CT_FLAGS.iter().positions(|flag| *flag == name).any(|bit| state >> bit & 1 == 1);
        match (has("trk"), has("inv")) {
            (false, _) => *state == 0,
            (true, true) => state.count_ones() == 2,
            (true, false) => !(has("new") && (has("est") || has("rpl"))),
        }
    };
    let states = (0..1 << CT_FLAGS.len()).filter(is_possible);
    Match::default().and_any(states.map(|state| Match::all([Test::exact(CT_STATE, state)])))
}

pub fn clear_conntrack() -> Vec<Action> {
    [CT_STATE, CT_ZONE, CT_MARK, CT_LABEL].map(|field| Action::set(field, 0)).into()
}

/// Counts the `ct` actions that a packet has met, in unary, so that their order is a part of what each one sees.
fn count_conntrack() -> Vec<Action> {
    const MOST: u8 = 16;
    let slices = Slice::new(CT_COUNT, 0, MOST).zip(Slice::new(CT_COUNT, 1, MOST));
    let shift = slices.map(|(from, to)| Action::Copy { from, to });
    shift.into_iter().chain([Action::Set { field: CT_COUNT, value: 1, mask: 1 }]).collect()
}

/// The text of some `learn` actions, which identifies the flows that they add.
fn learns_text(learns: &[&Learn]) -> String {
    learns.iter().map(|learn| &learn.text).sorted().dedup().join(" ")
}

impl Lowering<'_> {
    fn sample(&mut self, variable: Variable, field: Field, offset: u8) -> Option<Action> {
        let to = Slice::new(field, offset, variable.width)?;
        Some(Action::Sample { variable: self.builder.variable(variable), to })
    }

    pub(super) fn conntrack(&mut self, ct: &Conntrack, site: &Site) -> Vec<Action> {
        let why = "ct depends on the connections seen so far".into();
        let mut reads = state_named_in(&ct.text);
        reads.push(CT_COUNT);
        let mut actions = count_conntrack();
        if let Some(table) = ct.table {
            let mut body = Vec::from_iter(match ct.zone {
                Zone::Number(zone) => Some(Action::set(CT_ZONE, zone.into())),
                Zone::Field(bits) => Slice::new(CT_ZONE, 0, 16).map(|to| Action::Copy { from: bits.slice, to }),
            });
            let marks = if ct.marks { Certainty::Unknown } else { Certainty::Zero };
            for (label, field, width, values, certainty) in [
                ("ct_state", CT_STATE, 8, ct_states(), Certainty::EveryValue),
                ("ct_mark", CT_MARK, 32, vec![], marks),
                ("ct_label", CT_LABEL, 128, vec![], marks),
            ] {
                if field == CT_STATE || self.survey(site.bridge).reads(field) {
                    let key = Key::new(SwitchKey::ConntrackField(field, certainty, ct.zone));
                    let variable = Variable { key, label: label.into(), width, values, certainty, source: site.source };
                    body.extend(self.sample(variable, field, 0));
                }
            }
            // Reading the answer ties it to this lookup: the two sides can't swap the answers of two lookups.
            reads.push(CT_STATE);
            body.push(self.opaque(SwitchKey::Conntrack(ct.text.clone()), why, reads, Influence::Observes, site));
            body.extend(self.look_up(site.bridge, table, Call::Table { deepens: true, as_port: None }));
            let body = self.then_action_set(site.bridge, body);
            actions.push(Action::Scope(Scope::Recirculate, self.builder.program(body)));
        } else {
            actions.push(self.opaque(SwitchKey::Text(ct.text.clone()), why, reads, Influence::Observes, site));
        }
        // The packet that carries on here is untracked.
        actions.extend(clear_conntrack());
        actions
    }

    /// A meter drops only the copies that are sent after it, so its place among the outputs counts.
    pub(super) fn meter(&mut self, text: &str, site: &Site) -> Vec<Action> {
        // A drop ends only the clone that it happens in, whereas `Exit` ends everything.
        let context = self.survey(site.bridge).meters_in_clone().then(|| self.switch_digest());
        let key = SwitchKey::Meter(text.into(), context);
        let why = format!("{} depends on the rate of traffic", excerpt(text));
        let mut actions = vec![self.opaque(key.clone(), why, vec![], Influence::Observes, site)];
        let (key, label) = (self.key(site.bridge, key), excerpt(text));
        let over = Variable::boolean(key, label, ["within its rate", "over its rate"], Certainty::Zero, site.source);
        actions.extend(self.sample(over, OVER_RATE, 0));
        actions.push(self.only_if(Match::all([Test::masked(OVER_RATE, 1, 1)]), vec![Action::Exit]));
        actions
    }

    pub(super) fn learn(&mut self, learn: &Learn, site: &Site) -> Action {
        let cause = UnknownRewrite::LearnResult(self.bridge(site.bridge).tables.label(learn.table));
        if learn.has_result {
            return self.rewriting(cause, Follows::Anything, site);
        }
        let key = SwitchKey::Text(learn.text.clone());
        self.opaque(key, cause.to_string(), state_named_in(&learn.text), Influence::Observes, site)
    }

    /// The first flow that holds one of these actions.
    fn learn_source(&self, bridge: usize, learns: &[&Learn]) -> Source {
        let place = learns.first().and_then(|learn| self.survey(bridge).learn_places.get(&*learn.text));
        Source { place: place.copied(), note: None }
    }

    /// Decides whether a learnt flow matches. It does so anew for each lookup, since the header may have changed.
    pub(super) fn sample_learnt(&mut self, bridge: usize, table: u8) -> Vec<Action> {
        let priorities = self.survey(bridge).learns.get(&table).into_iter().flat_map(|priorities| priorities.values());
        let sample = |(bit, learns): (u8, &Vec<&Learn>)| {
            let key = self.key(bridge, SwitchKey::Text(learns_text(learns)));
            let label = format!("a matching learnt flow in {}", self.table_name(bridge, table));
            let source = self.learn_source(bridge, learns);
            self.sample(Variable::boolean(key, label, ["absent", "present"], Certainty::Zero, source), LEARNT, bit)
        };
        (0..LEARNT.width()).zip(priorities).filter_map(sample).collect()
    }

    /// A rule for each priority at which the table may gain flows.
    pub(super) fn learnt_rules(&mut self, bridge: usize, table: u8) -> Result<Vec<Rule>, Diagnostic> {
        let mut rules = Vec::new();
        for (bit, (&priority, learns)) in self.survey(bridge).learns.get(&table).into_iter().flatten().enumerate() {
            let source = self.learn_source(bridge, learns).noting("a flow that this action has learnt");
            if bit >= LEARNT.width().into() {
                let message = format!("table {table} learns flows at more than {} priorities", LEARNT.width());
                let hint = "compare the bridge without its learn actions";
                return Err(Code::TooLarge.at(source.place, message).hint(hint));
            }
            let site = Site { bridge, table: Some(table), source, ..Site::default() };
            let actions = self.learnt_actions(learns, &site);
            let matches = Match::all([Test::masked(LEARNT, u128::MAX, 1 << bit)]);
            rules.push(Rule { priority: priority.into(), matches, program: self.builder.program(actions), source });
        }
        Ok(rules)
    }

    fn learnt_actions(&mut self, learns: &[&Learn], site: &Site) -> Vec<Action> {
        let cause = UnknownRewrite::LearntFlow;
        let loads: Option<Vec<_>> = learns.iter().map(|learn| learn.loads.as_ref()).collect();
        let Some(loads) = loads else { return vec![self.rewriting(cause, Follows::Anything, site)] };
        let text = &learns_text(learns);
        let reads = state_named_in(text).into_iter().chain([Field::IN_PORT]).unique().collect();
        let ports = self.named_reach_digest(site.bridge);
        let key = |load| SwitchKey::Learnt { learns: text.clone(), ports, load };
        let mut actions = vec![self.opaque(key(None), cause.to_string(), reads, Influence::Sends, site)];
        let slices = loads.into_iter().flatten().map(|bits| bits.slice);
        for slice in slices.sorted_by_key(|slice| (slice.field(), slice.offset(), slice.width())).dedup() {
            let (key, label) = (Key::new(key(Some(slice))), "a value that a learnt flow loads".into());
            let (width, certainty) = (slice.width(), Certainty::Unknown);
            let variable = Variable { key, label, width, values: vec![], certainty, source: site.source };
            actions.extend(self.sample(variable, slice.field(), slice.offset()));
        }
        actions
    }
}
