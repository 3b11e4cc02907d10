//! Static NAT, which needs no table unless a route map picks its packets.

use std::collections::HashMap;

use itertools::Itertools;
use samefate_hsa::connection::NEW_PORT;
use samefate_hsa::{Action, Certainty, Field, Key, Match, Place, Source, Test, Variable, frag, proto};

use super::lowering::Lowering;
use super::nat_terms::Bounds;
use super::parts::swap_ends;
use crate::device::Condition;
use crate::digest::digest;
use crate::features::nat::{Addresses, Endpoint, Rules, Side, Static};
use crate::interface::Interface;

/// The end of a packet that is translated.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum End {
    Source,
    Destination,
}

impl End {
    /// Its address and its port.
    fn fields(self) -> [Field; 2] {
        if self == End::Source { [Field::IP_SRC, Field::SRC_PORT] } else { [Field::IP_DST, Field::DST_PORT] }
    }

    /// The same in the packet that an ICMP error quotes, which went the other way.
    fn quoted_fields(self) -> [Field; 2] {
        match self {
            End::Source => [Field::QUOTED_IP_DST, Field::QUOTED_DST_PORT],
            End::Destination => [Field::QUOTED_IP_SRC, Field::QUOTED_SRC_PORT],
        }
    }

    /// What a rule matches there, and what it writes.
    fn endpoints(self, rule: &Static) -> [&Endpoint; 2] {
        if self == End::Source { [&rule.real, &rule.mapped] } else { [&rule.mapped, &rule.real] }
    }

    /// Rules with ports come first, then those for a host, then those for a network.
    fn precedence(self, rule: &Static) -> u8 {
        match self.endpoints(rule)[0] {
            Endpoint { port: Some(_), .. } => 33,
            Endpoint { addresses: Addresses::Subnet(subnet), .. } => subnet.prefix_len(),
            _ => 32,
        }
    }
}

/// The ports that static rules name, by a digest of their address.
type PortsByAddress = HashMap<u128, Vec<u16>>;

impl<'a> Lowering<'a> {
    /// Applies the static rules to one end of the packet and runs `then`, or runs `rest` if none matches.
    pub(super) fn statics(
        &mut self,
        rules: &Rules<'a>,
        (end, exit): (End, Option<&Interface>),
        then: &[Action],
        mut rest: Vec<Action>,
    ) -> Vec<Action> {
        let by_match =
            rules.statics.iter().copied().into_group_map_by(|(rule, _)| self.identity(end.endpoints(rule)[0]));
        let groups = by_match.into_iter().sorted_by_key(|(identity, group)| (end.precedence(&group[0].0), *identity));
        let all = self.device.config.features.nat.statics.iter().map(|(rule, _)| end.endpoints(rule)[0]);
        let ports = all.filter_map(|own| Some((self.address_of(own), own.port?.1))).into_group_map();
        let mut errors = Vec::new();
        for (_, tier) in &groups.chunk_by(|(_, group)| end.precedence(&group[0].0)) {
            let mut stage = Vec::new();
            for (_, group) in tier {
                let &(ref rule, place) = group[0];
                for (matches, port) in self.static_cases((rule, place), end, &ports) {
                    let [_, to] = end.endpoints(rule);
                    let mut steps = vec![self.readdress(&to.addresses, end.fields()[0], place)];
                    steps.extend(port.map(|port| Action::set(end.fields()[1], port)));
                    steps = match &rule.route_map {
                        _ if group.len() > 1 => self.ambiguous(&group, place),
                        Some(map) if end == End::Source => {
                            let mut commit = self.pick_address(rules.side, &to.addresses, place);
                            commit.extend(port.map(|port| Action::set(NEW_PORT, port)));
                            commit.extend(self.open_translation(rules, port.is_some(), place));
                            let question = self.selected_by_map(map, exit);
                            self.ask(question, commit, rest.clone())
                        }
                        Some(map) => self.if_mapped_from_outside((rule, place), map, steps, [then, &rest]),
                        None => [&steps, then].concat(),
                    };
                    stage.push((matches, self.builder.program(steps), place.into()));
                }
                if group.len() == 1 && rule.route_map.is_none() {
                    errors.push((rule, place));
                }
            }
            let miss = (self.builder.program(rest), Source::default());
            rest = vec![self.first_match("NAT", stage, miss)];
        }
        if errors.is_empty() {
            return rest;
        }
        let mut stage = Vec::new();
        for (rule, place) in errors.into_iter().rev() {
            for (matches, steps) in self.error_cases(rule, end, place) {
                stage.push((matches, self.builder.program([&steps, then].concat()), place.into()));
            }
        }
        let miss = (self.builder.program(rest), Source::default());
        vec![self.first_match("", stage, miss)]
    }

    /// The packets that a rule matches, each with the port that they get.
    fn static_cases(
        &mut self,
        (rule, place): (&Static, Place),
        end: End,
        ports: &PortsByAddress,
    ) -> Vec<(Match, Option<u128>)> {
        let ([from, to], [address, port]) = (end.endpoints(rule), end.fields());
        let has_address = self.is_among(&from.addresses, address, place);
        let Some(((protocol, old), (_, new))) = from.port.zip(to.port) else {
            return vec![(Match::all([has_address]), None)];
        };
        let follows = Test::exact(self.port_of_fragment(end, from, ports, place), u128::from(old) + 1);
        let with =
            |more: [Test; 2]| Match::all([has_address, Test::exact(Field::PROTO, protocol)].into_iter().chain(more));
        vec![
            (with([Test::exact(Field::FRAG, frag::LATER), follows]), None),
            (with([Test::range(Field::FRAG, frag::NO, frag::FIRST), Test::exact(port, old.into())]), Some(new.into())),
        ]
    }

    fn address_of(&self, endpoint: &Endpoint) -> u128 {
        digest(self.identity(endpoint).0)
    }

    /// A variable for the port that a later fragment's datagram has at this end. It holds one more than a port that some
    /// rule names, or zero for any other.
    fn port_of_fragment(&mut self, end: End, from: &Endpoint, ports: &PortsByAddress, place: Place) -> Field {
        let address = self.address_of(from);
        let key = Key::new(Condition::NatFragment(digest((end, address))));
        let ports = ports.get(&address).into_iter().flatten().sorted().dedup();
        let ports = ports.map(|&port| (u128::from(port) + 1, port.to_string()));
        let values = [(0, "one that no static rule names".to_owned())].into_iter().chain(ports).collect();
        // Flows may put a datagram together first, so only against another config is every port known to count.
        let certainty = if self.device.comparison.is_paired { Certainty::Always } else { Certainty::Zero };
        let label = "the port of a later fragment's datagram".into();
        let variable = Variable { key, label, width: 17, values, certainty, source: place.into() };
        self.builder.variable(variable).field()
    }

    /// The ICMP errors that quote a packet of the rule, each with its translation.
    fn error_cases(&mut self, rule: &Static, end: End, place: Place) -> Vec<(Match, Vec<Action>)> {
        let ([from, to], [outer, _], [address, port]) = (end.endpoints(rule), end.fields(), end.quoted_fields());
        let mut tests = vec![Test::exact(Field::PROTO, proto::ICMP), self.is_among(&from.addresses, address, place)];
        let mut quote = vec![self.readdress(&to.addresses, address, place)];
        match from.port.zip(to.port) {
            Some(((protocol, old), (_, new))) => {
                tests.extend([Test::exact(Field::QUOTED_PROTO, protocol), Test::exact(port, old.into())]);
                quote.push(Action::set(port, new.into()));
            }
            None => tests.push(Test::range(Field::QUOTED_PROTO, 1, Field::QUOTED_PROTO.ones())),
        }
        let of_host = Match::all(tests.iter().copied().chain([self.is_among(&from.addresses, outer, place)]));
        let mut cases = vec![(of_host, [quote.clone(), vec![self.readdress(&to.addresses, outer, place)]].concat())];
        // A router on the way may send the error. An inside one takes the host's mapped address, as RFC 5508 asks.
        if end == End::Source {
            quote.extend((rule.side == Side::Inside).then(|| Action::copy(address, outer)));
            cases.push((Match::all(tests), quote));
        }
        cases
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

    /// Translates a packet from outside that answers no connection. Unless the rule is reversible, releases differ on
    /// whether its route map limits such packets.
    fn if_mapped_from_outside(
        &mut self,
        (rule, place): (&Static, Place),
        map: &str,
        translation: Vec<Action>,
        [then, rest]: [&[Action]; 2],
    ) -> Vec<Action> {
        let translated = [&translation, then].concat();
        if rule.is_reversible {
            let [address, port] = End::Destination.fields();
            let save = vec![Action::Push(address.into()), Action::Push(port.into())];
            let restore = vec![Action::Pop(port.into()), Action::Pop(address.into())];
            let question = [save, translation, swap_ends(), self.selected_by_map(map, None), swap_ends(), restore];
            return self.ask(question.concat(), translated, rest.to_vec());
        }
        let (key, label) =
            (Condition::NatMapFromOutside(self.fingerprints.of_names(map)), format!("from outside, route map {map}"));
        let applies = self.holds(key, &label, ["not matched", "matched"], Certainty::Unknown, place);
        vec![self.if_holds(applies, translated, rest.to_vec())]
    }

    pub(super) fn set_aside_nat_options(&mut self) {
        for (rule, place) in self.nat().statics.iter().filter(|(rule, _)| !rule.options.is_empty()) {
            let key = Condition::NatOptions(digest((&rule.real, &rule.options)));
            self.set_aside(key, "an option of NAT, which isn't modelled", *place);
        }
    }

    fn identity(&self, endpoint: &Endpoint) -> (Bounds, Option<(u128, u16)>) {
        (self.bounds(&endpoint.addresses), endpoint.port)
    }
}
