//! Turns flows into rules.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use samefate_hsa::syntax::fields::CONJ_ID;
use samefate_hsa::syntax::protocol::Protocol;
use samefate_hsa::{
    Action, Call, Code, Diagnostic, Field, Match, ProgramId, Role, Rule, Source, StageId, Test, frag, vlan,
};

use super::survey::is_clause;
use super::{Lowering, Site};
use crate::actions::Act;
use crate::flows::Flow;
use crate::loss::Extent;
use crate::packed::bits;
use crate::port_list::FragmentMode;

/// Up to this many flows with one opaque action list each get a program that cites their line. The rest share one.
const MAX_CITED_FLOWS: usize = 256;
const MAX_FALLBACK_MATCHES: usize = 2_000_000;

/// Among rules of one OpenFlow priority, the later kind wins.
#[derive(Clone, Copy)]
enum Rank {
    Conjunction,
    Plain,
    Learnt,
}

fn ranked(priority: u16, rank: Rank) -> u32 {
    u32::from(priority) * 3 + rank as u32
}

/// All that a flow's program depends on, within its table.
type ProgramKey = (u32, Protocol, Option<bool>);

/// For each conjunction's priority, id and number of clauses: its first line, and the alternatives of each clause.
type Conjunctions = BTreeMap<(u16, u32, u8), (Source, Vec<Vec<Match>>)>;

#[derive(Default)]
struct Programs {
    shared: FxHashMap<ProgramKey, ProgramId>,
    cited: FxHashMap<ProgramKey, usize>,
}

impl Lowering<'_> {
    pub(super) fn table(&mut self, bridge: usize, table: u8) -> StageId {
        if let Some(&id) = self.tables.get(&(bridge, table)) {
            return id;
        }
        let id = self.builder.stage(self.table_name(bridge, table));
        let unseen = self.unseen(bridge, |extent| matches!(extent, Extent::TablesBesides(whole) if *whole != table));
        let miss = self.builder.program(unseen);
        let stage = self.builder.stage_mut(id);
        (stage.miss, stage.miss_source) = (miss, Source::implied("no flow matches"));
        stage.is_forwarding_table = true;
        self.tables.insert((bridge, table), id);
        id
    }

    pub(super) fn table_name(&self, bridge: usize, table: u8) -> String {
        self.qualified(bridge, ' ', self.bridge(bridge).tables.label(table))
    }

    pub(super) fn add_tables(&mut self, bridge: usize) -> Result<(), Diagnostic> {
        let survey = self.survey(bridge);
        let mut tables: BTreeMap<u8, &[Flow]> = survey.learns.keys().map(|&table| (table, &[][..])).collect();
        let flows = &self.bridge(bridge).flows.flows;
        tables.extend(flows.chunk_by(|a, b| a.table == b.table).map(|flows| (flows[0].table, flows)));
        for (table, flows) in tables {
            self.add_timeouts(bridge, flows);
            let mut rules = self.rules(bridge, flows);
            let learnt = self.learnt_rules(bridge, table)?;
            let is_conjunctive = survey.conjunctive_tables.contains(&table);
            if is_conjunctive || !learnt.is_empty() {
                rules.iter_mut().for_each(|rule| rule.priority = ranked(rule.priority as u16, Rank::Plain));
                let rank = |rule: Rule| Rule { priority: ranked(rule.priority as u16, Rank::Learnt), ..rule };
                rules.extend(learnt.into_iter().map(rank));
            }
            if is_conjunctive {
                rules = self.with_conjunctions(bridge, table, flows, rules)?;
            }
            let stage = self.table(bridge, table);
            self.builder.stage_mut(stage).rules = rules;
        }
        Ok(())
    }

    /// One rule for each flow, in the same order.
    fn rules(&mut self, bridge: usize, flows: &[Flow]) -> Vec<Rule> {
        let (all, mode) = (&self.bridge(bridge).flows, self.survey(bridge).fragments);
        let rule = |flow: &Flow| Rule {
            priority: flow.priority.into(),
            matches: lookup_match(flow, mode),
            program: ProgramId::NOTHING,
            source: all.place(flow).into(),
        };
        let mut rules: Vec<Rule> = flows.par_iter().map(rule).collect();
        let mut programs = Programs::default();
        for (flow, rule) in flows.iter().zip(&mut rules) {
            rule.program = self.flow_program(bridge, flow, &rule.matches.tests, &mut programs);
            if !flow.unmodelled.is_empty() {
                let unknown = flow.unmodelled.iter().map(|term| self.unmodelled_test(bridge, flow, term));
                rule.matches.tests = rule.matches.tests.iter().copied().chain(unknown).collect();
            }
        }
        rules
    }

    fn flow_program(&mut self, bridge: usize, flow: &Flow, tests: &[Test], programs: &mut Programs) -> ProgramId {
        // Actions can rewrite the ICMP type, but nothing else that tells protocols apart.
        let protocol = Protocol { icmp_type: None, ..Protocol::of(tests) };
        let mut tags = tests.iter().filter(|test| test.field() == Field::VLAN).map(bits);
        let tagged = tags.find_map(|(value, mask)| (mask & vlan::PRESENT != 0).then_some(value & vlan::PRESENT != 0));
        let key = (flow.actions, protocol, tagged);
        if let Some(&program) = programs.shared.get(&key) {
            return program;
        }
        let flows = &self.bridge(bridge).flows;
        let may_cite = programs.cited.get(&key).is_none_or(|&count| count < MAX_CITED_FLOWS);
        let source = if may_cite { flows.place(flow).into() } else { Source::implied("an action of many flows") };
        let mut site = Site { bridge, table: Some(flow.table), protocol, tagged, list: flows.list(flow), source };
        let opaques_before = self.opaques_made;
        // A packet that meets any flow meets one of table 0 first.
        let mut actions = self.unseen(bridge, |extent| *extent == Extent::FlowActions && flow.table == 0);
        actions.extend(self.actions(flows.list(flow), &mut site));
        let program = self.builder.program(actions);
        if may_cite && self.opaques_made > opaques_before {
            *programs.cited.entry(key).or_default() += 1;
        } else {
            programs.shared.insert(key, program);
        }
        program
    }

    /// Replaces the clause flows by one rule for each conjunction, which repeats the lookup with `conj_id` set.
    fn with_conjunctions(
        &mut self,
        bridge: usize,
        table: u8,
        flows: &[Flow],
        rules: Vec<Rule>,
    ) -> Result<Vec<Rule>, Diagnostic> {
        let all = &self.bridge(bridge).flows;
        let mut conjunctions: Conjunctions = BTreeMap::new();
        let (mut first, mut second) = (Vec::new(), Vec::new());
        let mut by_id: HashMap<u32, Vec<Match>> = HashMap::new();
        let mut clause_matches = HashSet::new();
        for (index, rule) in rules.into_iter().enumerate() {
            let flow = flows.get(index);
            if let Some(flow) = flow.filter(|flow| is_clause(all.list(flow))) {
                for act in all.list(flow) {
                    if let Act::Conjunction { id, clause, clauses } = *act {
                        let empty = || (rule.source, vec![Vec::new(); clauses.into()]);
                        let (_, parts) = conjunctions.entry((flow.priority, id, clauses)).or_insert_with(empty);
                        parts[usize::from(clause) - 1].push(rule.matches.clone());
                    }
                }
                clause_matches.insert((&flow.tests, &flow.unmodelled));
                continue;
            }
            let id = flow.and_then(|flow| flow.tests.value(CONJ_ID));
            let tests = rule.matches.tests.iter().copied().filter(|test| test.field() != CONJ_ID).collect();
            let without_id = Match { tests, clauses: rule.matches.clauses.clone() };
            if id.is_none_or(|id| id == 0) {
                first.push(Rule { matches: without_id.clone(), ..rule.clone() });
            }
            if let Some(id) = id {
                by_id.entry(id).or_default().push(without_id);
            }
            // The second lookup sees only the highest flow of those with one match, even if that is a clause.
            if flow.is_none_or(|flow| !clause_matches.contains(&(&flow.tests, &flow.unmodelled))) {
                second.push(rule);
            }
        }
        conjunctions.retain(|_, (_, clauses)| clauses.iter().all(|clause| !clause.is_empty()));

        // A conjunction whose second lookup finds nothing gives way to the next one.
        let has_no_id = |rule: &&Rule| rule.matches.tests.iter().all(|test| test.field() != CONJ_ID);
        let fallbacks = second.iter().filter(has_no_id).map(|rule| rule.matches.clone()).collect_vec();
        let always_finds = fallbacks.contains(&Match::default());
        if !always_finds && fallbacks.len().saturating_mul(conjunctions.len()) > MAX_FALLBACK_MATCHES {
            let message = format!("table {table} has too many conjunctions for a table without a default flow");
            return Err(Code::TooLarge
                .at(flows.first().map(|flow| all.place(flow)), message)
                .hint(format!("add the flow `table={table},priority=0,actions=drop`")));
        }
        let again = self.builder.stage(format!("{} with conj_id", self.table_name(bridge, table)));
        let role = Role::SecondLookup(self.table(bridge, table));
        let stage = self.builder.stage_mut(again);
        (stage.rules, stage.role) = (second, role);
        for ((priority, id, _), (source, mut clauses)) in conjunctions {
            if !always_finds {
                clauses.push(by_id.get(&id).into_iter().flatten().chain(&fallbacks).cloned().collect());
            }
            let lookup = [Action::set(CONJ_ID, id.into()), Action::Call(again, Call::Inline)];
            first.push(Rule {
                priority: ranked(priority, Rank::Conjunction),
                matches: Match { tests: Box::default(), clauses: clauses.into() },
                program: self.builder.program(lookup),
                source: source.noting("with the other clauses of its conjunction"),
            });
        }
        Ok(first)
    }
}

/// In the default mode every fragment is looked up with its ports, or its ICMP type and code, at zero.
fn lookup_match(flow: &Flow, mode: FragmentMode) -> Match {
    let is_hidden = |test: &Test| {
        mode == FragmentMode::Normal
            && [Field::SRC_PORT, Field::DST_PORT, Field::ICMP_TYPE, Field::ICMP_CODE].contains(&test.field())
    };
    let whole_packet = Test::exact(Field::FRAG, frag::NO);
    let (mut count, mut hides, mut accepts_zero) = (0, false, true);
    for test in flow.tests.iter() {
        count += 1;
        hides |= is_hidden(&test);
        accepts_zero &= !is_hidden(&test) || test.accepts(0);
    }
    if hides && accepts_zero {
        let (hidden, shown): (Vec<Test>, Vec<Test>) = flow.tests.iter().partition(is_hidden);
        return Match::all(shown)
            .and_any([Match::all(hidden), Match::all([Test::range(Field::FRAG, frag::FIRST, frag::LATER)])]);
    }
    let mut tests = Vec::with_capacity(count + usize::from(hides));
    tests.extend(flow.tests.iter().chain(hides.then_some(whole_packet)));
    Match { tests: tests.into(), clauses: Box::default() }
}
