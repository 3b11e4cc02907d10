//! Translates a flow's first packet. What earlier packets left in the table is a variable.

use itertools::Itertools;
use samefate_hsa::{Action, Certainty, Field, Match, Place, Rule, Source, Test, frag, proto};

use super::lowering::{CARRY_ON, Lowering};
use super::parts::{FROM_INSIDE, HOST, PEER, PICKED_PORT, any_value, call};
use super::questions::answer;
use crate::acl::Reference;
use crate::device::Condition;
use crate::digest::digest;
use crate::features::nat::{Addresses, Dynamic, Endpoint, Nat, Selector, Side, Static};
use crate::interface::{Direction, Interface};
use crate::link::address_bits;

/// The first and last address, or else a digest of the interface whose address is not known.
type Bounds = Result<[u128; 2], u128>;
/// An address field and its port.
type End = [Field; 2];
const SOURCE: End = [Field::IP_SRC, Field::SRC_PORT];
const DESTINATION: End = [Field::IP_DST, Field::DST_PORT];

fn initial() -> Test {
    Test::range(Field::FRAG, frag::NO, frag::FIRST)
}

fn has_ports() -> Match {
    Match::all([initial()]).and_any(any_value(Field::PROTO, [proto::TCP, proto::UDP]))
}

impl<'a> Lowering<'a> {
    fn nat(&self) -> &'a Nat {
        &self.device.config.features.nat
    }

    /// From outside, a packet is translated before it is routed.
    pub(super) fn translate_on_arrival(&mut self, interface: &Interface) -> Vec<Action> {
        match self.nat().sides.get(&interface.name).map(|&(side, _)| side) {
            None => vec![],
            Some(Side::Inside) => vec![Action::set(FROM_INSIDE, 1)],
            Some(Side::Outside) => {
                let inward = self.cache.inward_nat.clone().unwrap_or_else(|| {
                    self.set_aside_nat_options();
                    let replies = self.translate_replies();
                    let destination = self.statics(Side::Inside, DESTINATION, None, replies);
                    let source = self.statics(Side::Outside, SOURCE, None, vec![]);
                    self.shared([destination, source].concat())
                });
                vec![self.cache.inward_nat.insert(inward).clone()]
            }
        }
    }

    /// From inside, a packet is translated once it is known to leave by an outside interface.
    pub(super) fn translate_on_departure(&mut self, exit: &Interface) -> Vec<Action> {
        if self.nat().sides.get(&exit.name).is_none_or(|&(side, _)| side != Side::Outside) {
            return vec![];
        }
        let dynamics = self.dynamics(exit);
        let source = self.statics(Side::Inside, SOURCE, Some(exit), dynamics);
        let destination = self.statics(Side::Outside, DESTINATION, None, vec![]);
        vec![self.if_holds(Test::exact(FROM_INSIDE, 1), [source, destination].concat(), vec![])]
    }

    /// Writes an unknown value to an address, a port, or a register that holds an address.
    fn sample(&mut self, key: Condition, label: &str, to: Field, certainty: Certainty, place: Place) -> Action {
        Action::Sample { variable: self.unknown(key, label, to.width().min(32), certainty, place), to: to.into() }
    }

    fn set_aside_nat_options(&mut self) {
        for (rule, place) in self.nat().statics.iter().filter(|(rule, _)| !rule.options.is_empty()) {
            let key = Condition::NatOptions(digest((&rule.real, &rule.options)));
            self.set_aside(key, "an option of NAT, which isn't modelled", *place);
        }
    }

    /// Applies the static rules of one side to one end of the packet, and runs `rest` if none matches.
    ///
    /// Rules with ports come first, then those for a host, then those for a network.
    fn statics(&mut self, side: Side, end: End, exit: Option<&Interface>, mut rest: Vec<Action>) -> Vec<Action> {
        let from = |rule: &'a Static| if end == SOURCE { &rule.real } else { &rule.mapped };
        let all = self.nat().statics.iter().filter(|(rule, _)| rule.side == side);
        let conflicting = all.clone().into_group_map_by(|(rule, _)| self.identity(from(rule)));
        let tier = |rule: &'a Static| match &from(rule).addresses {
            _ if from(rule).port.is_some() => 33,
            Addresses::Subnet(subnet) => subnet.prefix_len(),
            _ => 32,
        };
        let distinct = all.unique_by(|(rule, _)| self.identity(from(rule)));
        let distinct = distinct.sorted_by_key(|(rule, _)| (tier(rule), self.identity(from(rule))));
        for (_, members) in &distinct.chunk_by(|(rule, _)| tier(rule)) {
            let mut rules = Vec::new();
            for &(ref rule, place) in members {
                let to = if end == SOURCE { &rule.mapped } else { &rule.real };
                let mut tests = vec![self.is_among(&from(rule).addresses, end[0], place)];
                let readdress = self.readdress(&to.addresses, end[0], place);
                let mut cases = Vec::new();
                if let Some(((protocol, old), (_, new))) = from(rule).port.zip(to.port) {
                    tests.push(Test::exact(Field::PROTO, protocol));
                    let key = Condition::NatFragment(digest((end, self.identity(from(rule)))));
                    let (label, wording) = ("the flow of a later fragment", ["not translated", "translated"]);
                    let follows = self.holds(key, label, wording, Certainty::Zero, place);
                    cases.push((vec![Test::exact(Field::FRAG, frag::LATER), follows], None));
                    let has_port = vec![initial(), Test::exact(end[1], old.into())];
                    cases.push((has_port, Some(Action::set(end[1], new.into()))));
                } else {
                    cases.push((vec![], None));
                }
                for (more, new_port) in cases {
                    let mut steps = readdress.iter().cloned().chain(new_port).collect_vec();
                    if let Some(conflicting) = conflicting.get(&self.identity(from(rule))).filter(|all| all.len() > 1) {
                        steps = self.ambiguous(conflicting, place);
                    } else if let Some(map) = &rule.route_map {
                        steps = self.if_mapped(map, exit, place, [steps, rest.clone()]);
                    }
                    let matches = Match::all(tests.iter().chain(&more).copied());
                    rules.push((matches, self.builder.program(steps), place.into()));
                }
            }
            let miss = (self.builder.program(rest), Source::default());
            rest = vec![self.first_match("NAT", rules, miss)];
        }
        rest
    }

    /// Several static rules translate the same endpoint, so its packets are undecided.
    fn ambiguous(&mut self, conflicting: &[&(Static, Place)], place: Place) -> Vec<Action> {
        let meanings = conflicting.iter().map(|(rule, _)| {
            let map = rule.route_map.as_ref().map(|name| self.fingerprints.of_names(name));
            (self.identity(&rule.real), self.identity(&rule.mapped), map)
        });
        let key = Condition::NatAmbiguity(digest(meanings.collect_vec()));
        self.steering(key, "several static translations of one address, which isn't modelled", place)
    }

    /// Releases differ on whether the route map of a static rule limits packets from outside, which have no `exit` yet.
    fn if_mapped(&mut self, map: &str, exit: Option<&Interface>, at: Place, branches: [Vec<Action>; 2]) -> Vec<Action> {
        let [then, otherwise] = branches;
        if exit.is_some() {
            let question = self.selected_by_map(map, exit);
            return self.ask(question, then, otherwise);
        }
        let (key, label) =
            (Condition::NatMapFromOutside(self.fingerprints.of_names(map)), format!("from outside, route map {map}"));
        let applies = self.holds(key, &label, ["not matched", "matched"], Certainty::Unknown, at);
        vec![self.if_holds(applies, then, otherwise)]
    }

    fn dynamics(&mut self, exit: &Interface) -> Vec<Action> {
        let rules = &self.nat().dynamics;
        let order = digest(rules.iter().map(|(rule, _)| &rule.selector).collect_vec());
        let (mut rest, mut any_later) = (vec![], vec![]);
        for (index, &(ref rule, place)) in rules.iter().enumerate().rev() {
            let mut steps = vec![Action::Cite(place.into())];
            steps.extend(self.readdress(&rule.global, Field::IP_SRC, place));
            if rule.overloads {
                steps.push(self.pick_port(place));
            }
            // Which of two rules takes a packet that both match depends on the release.
            if !rest.is_empty() {
                let (key, label) = (Condition::NatOrder(order, index), "a NAT rule that overlaps another");
                let yields = self.holds(key, label, ["tried first", "tried last"], Certainty::Unknown, place);
                let yielded = self.if_holds(yields, rest.clone(), steps.clone());
                steps = self.ask(any_later.clone(), vec![yielded], steps);
            }
            let question = self.selected(&rule.selector, Some(exit), place);
            let [chain, any] = [(steps, rest), (vec![answer(1)], any_later)].map(|(yes, no)| {
                let actions = self.ask(question.clone(), yes, no);
                vec![self.shared(actions)]
            });
            (rest, any_later) = (chain, any);
        }
        rest
    }

    /// A device may keep the source port if it is free. The variable's zero, which is no port, stands for that.
    fn pick_port(&mut self, place: Place) -> Action {
        let label = "the port that NAT picks (0 keeps the packet's own)";
        let variable =
            self.unknown(Condition::NatPickedPort, label, Field::SRC_PORT.width(), Certainty::EveryValue, place);
        let is_kept = Match::all([Test::exact(PICKED_PORT, 0)]);
        let replace = self.if_else(is_kept, vec![], vec![Action::copy(PICKED_PORT, Field::SRC_PORT)]);
        self.if_else(has_ports(), vec![Action::Sample { variable, to: PICKED_PORT.into() }, replace], vec![])
    }

    /// A packet for a global address may belong to a translation of any host that a rule could have picked.
    fn translate_replies(&mut self) -> Vec<Action> {
        let rules = &self.nat().dynamics;
        let Some(&(_, first)) = rules.first() else { return vec![] };
        let grounds = rules.iter().filter_map(|(rule, _)| self.unmodelled_selection(rule)).sorted().collect_vec();
        let (key, label) = (Condition::NatEntry(digest(grounds)), "a NAT entry from earlier traffic");
        let has_entry = self.holds(key, label, ["absent", "present"], Certainty::Zero, first);
        let (mut rest, mut globals) = (vec![], vec![]);
        for &(ref rule, place) in rules.iter().rev() {
            let mut steps = vec![Action::Cite(place.into()), Action::copy(HOST, Field::IP_DST)];
            if rule.overloads {
                let label = "the inside port of a NAT entry";
                let port = self.sample(Condition::NatEntryPort, label, Field::DST_PORT, Certainty::Unknown, place);
                steps.push(self.if_else(has_ports(), vec![port], vec![]));
            }
            if self.tests_only_addresses(&rule.selector) {
                let mut question = Vec::from([Field::IP_SRC, Field::IP_DST].map(|field| Action::Push(field.into())));
                question.extend([Action::copy(HOST, Field::IP_SRC), Action::copy(PEER, Field::IP_DST)]);
                question.extend(self.selected(&rule.selector, None, place));
                question.extend([Field::IP_DST, Field::IP_SRC].map(|field| Action::Pop(field.into())));
                steps = self.ask(question, steps, rest.clone());
            }
            let global = Match::all([self.is_among(&rule.global, Field::IP_DST, place)]);
            rest = vec![self.if_else(global.clone(), steps, rest)];
            globals.push(global);
        }
        let ends = [
            (Condition::NatEntryHost, "the inside host of a NAT entry", HOST),
            (Condition::NatEntryPeer, "the host that a NAT entry was made for", PEER),
        ];
        let mut steps = ends.map(|(key, label, to)| self.sample(key, label, to, Certainty::Unknown, first)).to_vec();
        steps.extend(rest);
        let program = self.builder.program(steps);
        let rule =
            Rule { priority: 0, matches: Match::all([has_entry]).and_any(globals), program, source: first.into() };
        vec![call(self.new_stage("", vec![rule], CARRY_ON))]
    }

    /// A digest of what decides which entries a rule makes, where [`Self::translate_replies`] doesn't follow it.
    fn unmodelled_selection(&self, rule: &Dynamic) -> Option<u128> {
        let (Selector::List(name) | Selector::RouteMap(name)) = &rule.selector;
        if !self.tests_only_addresses(&rule.selector) {
            return Some(self.fingerprints.of_names(name));
        }
        let Selector::RouteMap(name) = &rule.selector else { return None };
        let map = self.nat().route_maps.get(name)?;
        let exits = map.clauses.values().flat_map(|clause| &clause.interfaces);
        let exits = exits.map(|exit| self.device.shared_name(exit)).collect_vec();
        (!exits.is_empty()).then(|| digest(exits))
    }

    fn tests_only_addresses(&self, selector: &Selector) -> bool {
        let lists = self.nat().lists_of(selector).into_iter().filter_map(|name| self.device.config.acls.get(name));
        lists.flat_map(|acl| acl.entries()).all(|(entry, _)| {
            let mut tests = entry.network.iter().chain(&entry.transport).flatten();
            tests.all(|test| [Field::IP_SRC, Field::IP_DST].contains(&test.field()))
                && entry.references.iter().all(|reference| matches!(reference, Reference::Addresses(..)))
                && entry.unread.is_none()
        })
    }

    fn selected(&mut self, selector: &'a Selector, exit: Option<&Interface>, place: Place) -> Vec<Action> {
        match selector {
            Selector::List(name) => vec![self.permitted_by(name, Direction::Out, place)],
            Selector::RouteMap(name) => self.selected_by_map(name, exit),
        }
    }

    /// Answers 1 if the map permits the packet as it leaves by `exit`. Without one, if it could by some exit.
    fn selected_by_map(&mut self, name: &str, exit: Option<&Interface>) -> Vec<Action> {
        let mut rest = vec![];
        for clause in self.nat().route_maps.get(name).into_iter().flat_map(|map| map.clauses.values().rev()) {
            let fits_exit = exit.map_or(clause.permits, |exit| clause.interfaces.contains(&exit.name));
            if clause.interfaces.is_empty() || fits_exit {
                let matched = self.permitted_by_any(&clause.lists, Direction::Out, clause.place);
                let steps =
                    self.ask(matched, vec![Action::Cite(clause.place.into()), answer(clause.permits.into())], rest);
                rest = vec![self.shared(steps)];
            }
        }
        rest
    }

    fn bounds(&self, addresses: &Addresses) -> Bounds {
        let ends = match addresses {
            Addresses::Subnet(subnet) => [subnet.network(), subnet.broadcast()].map(Into::into),
            Addresses::Range(first, last) => [*first, *last].map(Into::into),
            Addresses::Of(name) => {
                let owner = self.device.config.interfaces.get(name).filter(|owner| owner.down.is_none());
                let own = owner.and_then(|owner| owner.addresses().next());
                [own.ok_or_else(|| digest(self.device.shared_name(name)))?.0.addr(); 2]
            }
        };
        Ok(ends.map(address_bits))
    }

    fn identity(&self, endpoint: &Endpoint) -> (Bounds, Option<(u128, u16)>) {
        (self.bounds(&endpoint.addresses), endpoint.port)
    }

    fn is_among(&mut self, addresses: &Addresses, field: Field, place: Place) -> Test {
        match self.bounds(addresses) {
            Ok([first, last]) => Test::range(field, first, last),
            Err(owner) => {
                let (label, wording) = ("the destination", ["another address", "the address that NAT uses"]);
                self.holds(Condition::IsForNatInterface(owner), label, wording, Certainty::Zero, place)
            }
        }
    }

    fn readdress(&mut self, to: &Addresses, field: Field, place: Place) -> Vec<Action> {
        match (to, self.bounds(to)) {
            (_, Err(owner)) => {
                let key = Condition::NatInterfaceAddress(owner);
                vec![self.sample(key, "the address that NAT uses", field, Certainty::Unknown, place)]
            }
            (Addresses::Range(..), Ok([first, last])) if first < last => {
                let label = "the address that NAT picks";
                let picked = self.sample(Condition::NatPickedAddress, label, field, Certainty::EveryValue, place);
                let in_pool = Match::all([Test::range(field, first, last)]);
                vec![picked, self.if_else(in_pool, vec![], vec![Action::set(field, first)])]
            }
            (_, Ok([first, last])) => vec![Action::Set { field, value: first, mask: field.ones() & !(first ^ last) }],
        }
    }
}
