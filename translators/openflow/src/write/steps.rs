//! Turns a program into a flow's actions.

use itertools::Itertools;
use samefate_hsa::syntax::protocol::{self, IP};
use samefate_hsa::{Action, Call, Code, Diagnostic, Field, PortId, ProgramId, Role, StageId};

use super::layout::{Bucket, Group, List, SectionId, Step, Table};
use super::sections::{Context, Writer};

/// A run of this many copies gets a section of its own, or each host of a VLAN would repeat all of its ports.
const FLOOD: usize = 3;
/// Open vSwitch sends nothing back by the ingress port, but a router does.
const ALLOW_HAIRPIN: &str = "load:0->NXM_OF_IN_PORT[]";
const CARRY_ON: &str = "note:00";

fn has_effect(action: &Action) -> bool {
    !matches!(action, Action::Cite(_) | Action::Opaque(_))
}

fn writes(action: &Action, wanted: Field) -> Option<u128> {
    if let Action::Set { field, value, .. } = *action { (field == wanted).then_some(value) } else { None }
}

impl Writer<'_> {
    /// Replaces the calls of stages that have no rules by what they run, unless they belong to another table.
    pub(super) fn flattened(&self, actions: &[Action], table: Table) -> Vec<Action> {
        let inline = |action: &Action| match *action {
            Action::Call(id, _) if self.pipeline.stage(id).rules.is_empty() && self.can_inline(id, table) => {
                self.flattened(self.pipeline.program(self.pipeline.stage(id).miss), table)
            }
            Action::Opaque(_) => vec![],
            _ => vec![action.clone()],
        };
        actions.iter().flat_map(inline).collect()
    }

    fn can_inline(&self, id: StageId, table: Table) -> bool {
        let stage = self.pipeline.stage(id);
        let has_own_role = |action: &Action| match *action {
            Action::Call(callee, _) => self.pipeline.stage(callee).role != Role::Helper,
            _ => true,
        };
        let is_filter = table.for_role(stage.role).after_filter().is_some();
        stage.role == Role::Helper || !is_filter && self.pipeline.program(stage.miss).iter().all(has_own_role)
    }

    pub(super) fn translate(&mut self, actions: &[Action], context: Context) -> Result<List, Diagnostic> {
        let mut list = List::default();
        for (index, action) in actions.iter().enumerate() {
            let (from_here, rest) = (&actions[index..], &actions[index + 1..]);
            if self.ends_in_controller(from_here, context) {
                list.steps.push(Step::Plain(Action::Controller));
                list.steps.extend((!context.is_last).then_some(Step::Plain(Action::Exit)));
                break;
            }
            if let Some(table) = self.better_place(from_here, context.table) {
                let section = self.outline(from_here, Context { table, ..context })?;
                list.steps.extend(self.enter(section));
                break;
            }
            let is_last =
                rest.iter().find(|next| has_effect(next)).map_or(context.is_last, |next| *next == Action::Exit);
            match *action {
                Action::Call(id, Call::Inline) => {
                    let table = context.table.for_role(self.pipeline.stage(id).role);
                    let Some(next) = table.after_filter() else {
                        list.steps.extend(self.call(id, Context { table, is_last, ..context })?);
                        continue;
                    };
                    let permitted = self.outline(rest, Context { table: next, ..context })?;
                    let filter = self.stage(id, Context { table, is_last: true, ..context })?;
                    list.steps.push(Step::Select(permitted));
                    list.steps.extend(self.enter(filter));
                    break;
                }
                Action::Choose(ref options) if !options.is_empty() => {
                    list.steps.push(self.group(options, false, Context { is_last, ..context })?);
                }
                _ => self.add_simple(&mut list, action)?,
            }
        }
        if list.steps.is_empty() && !context.is_last {
            list.steps.push(Step::Literal(CARRY_ON.into()));
        }
        Ok(list)
    }

    /// Whether these actions start a rewrite that only the controller could finish. It then gets the packet as it is.
    fn ends_in_controller(&mut self, actions: &[Action], context: Context) -> bool {
        match actions {
            [Action::Sample { .. }, ..] => true,
            [Action::Set { field: Field::ETH_SRC, .. }, rest @ ..] => {
                let version = rest.iter().find_map(|action| writes(action, Field::NEXT_HOP_FAMILY));
                self.unresolved.extend(version.map(|version| version as u8));
                version.is_some()
            }
            [Action::Set { field: Field::IP_SRC | Field::IP_DST, .. }, rest @ ..] if context.table == Table::Nat => {
                rest.iter().any(|action| self.may_need_state(action))
            }
            _ => false,
        }
    }

    /// Whether the action may write a value that only the router would know, such as a port that NAT picks.
    fn may_need_state(&mut self, action: &Action) -> bool {
        let Action::Call(id, _) = *action else { return matches!(action, Action::Sample { .. }) };
        if let Some(&known) = self.needing_state.get(&id) {
            return known;
        }
        let (pipeline, programs) = (self.pipeline, self.pipeline.stage(id).programs());
        let needs = programs.flat_map(|program| pipeline.program(program)).any(|action| self.may_need_state(action));
        self.needing_state.insert(id, needs);
        needs
    }

    /// The table that all these actions belong in, if it is another.
    fn better_place(&self, actions: &[Action], table: Table) -> Option<Table> {
        let sends = |action: &&Action| matches!(action, Action::Output(_) | Action::Choose(_));
        let first = actions.first()?;
        if writes(first, Field::ETH_SRC).is_some() {
            return (table != Table::NextHop).then_some(Table::NextHop);
        }
        (table != Table::Copies && sends(&first) && actions.iter().filter(sends).nth(FLOOD - 1).is_some())
            .then_some(Table::Copies)
    }

    fn enter(&self, section: SectionId) -> [Step; 2] {
        [Step::Select(section), Step::Resubmit(self.bridge.sections[section].table)]
    }

    fn call(&mut self, id: StageId, context: Context) -> Result<Vec<Step>, Diagnostic> {
        let stage = self.pipeline.stage(id);
        if stage.role == Role::Failover {
            let options = stage.rules.iter().map(|rule| rule.program).collect_vec();
            return Ok(vec![self.group(&options, true, context)?]);
        }
        let section = self.stage(id, context)?;
        Ok(self.enter(section).into())
    }

    fn add_simple(&self, list: &mut List, action: &Action) -> Result<(), Diagnostic> {
        match *action {
            Action::Cite(_) | Action::Opaque(_) | Action::Choose(_) => return Ok(()),
            Action::Output(output) => {
                let allow = Step::Literal(ALLOW_HAIRPIN.into());
                let is_needed = !output.unless_ingress && !list.steps.contains(&allow);
                list.steps.extend(is_needed.then_some(allow));
                list.steps.push(Step::Output(self.pipeline.port_number(output.port)));
                return Ok(());
            }
            Action::Set { field, .. } => list.needs.push(protocol::carriers(field)),
            Action::Copy { from, to } => list.needs.extend([from, to].map(|slice| protocol::carriers(slice.field()))),
            Action::Push(slice) | Action::Pop(slice) => list.needs.push(protocol::carriers(slice.field())),
            Action::DecTtl => list.needs.push(IP),
            Action::Controller | Action::Local | Action::Exit => {}
            _ => return Err(Code::Unsupported.at(None, "this kind of device can't be written as flows")),
        }
        list.steps.push(Step::Plain(action.clone()));
        Ok(())
    }

    fn group(&mut self, options: &[ProgramId], is_failover: bool, context: Context) -> Result<Step, Diagnostic> {
        let mut buckets = Vec::new();
        for &option in options {
            let actions = self.flattened(self.pipeline.program(option), Table::NextHop);
            // A bucket is a set of actions, so any longer list needs a flow.
            let steps = match actions[..] {
                [Action::Output(_)] => self.translate(&actions, context)?.steps,
                _ => {
                    let section = self.outline(&actions, Context { table: Table::NextHop, ..context })?;
                    self.enter(section).into()
                }
            };
            let watch = self.exits(option).into_iter().unique().exactly_one().ok();
            buckets.push(Bucket { watch: watch.map(|port| self.pipeline.port_number(port)), steps });
        }
        let mut group = Group { is_failover, buckets };
        // Open vSwitch refuses a failover unless each bucket watches a port, so only the first choice is left.
        if is_failover && group.buckets.iter().any(|bucket| bucket.watch.is_none()) {
            group.buckets.truncate(1);
            group.is_failover = false;
        }
        let id = *self.group_ids.entry(group).or_insert_with_key(|group| {
            self.bridge.groups.push(group.clone());
            self.bridge.groups.len()
        });
        Ok(Step::Group(id))
    }

    /// The ports that a program may send by.
    fn exits(&self, program: ProgramId) -> Vec<PortId> {
        let (mut programs, mut next, mut ports) = (indexmap::IndexSet::from([program]), 0, Vec::new());
        while let Some(&program) = programs.get_index(next) {
            next += 1;
            for action in self.pipeline.program(program) {
                match action {
                    Action::Output(output) => ports.push(output.port),
                    Action::Choose(options) => programs.extend(options),
                    Action::Call(id, _) => programs.extend(self.pipeline.stage(*id).programs()),
                    _ => {}
                }
            }
        }
        ports
    }
}
