//! What a port does to frames as they come in, before it looks at where they go.
//!
//! Whether a host trips a check is a condition that both sides share. A check that both sides have alike drops the same
//! frames on both, so only those of ports on which the sides differ are lowered.

use itertools::Itertools;
use samefate_hsa::{Action, Certainty, Field, Match, ProgramId, Slice, Source, Test, eth_type, frag, proto, vlan};

use super::lowering::{CARRY_ON, Lowering};
use super::parts::{BROADCAST_MAC, any_value, is_type};
use super::switching::tagged_with;
use crate::device::Condition;
use crate::interface::{Audience, Interface, PortMarking, PortSecurity, PortVlans, StormLimit};
use crate::link::{GROUP_BIT, Stated};
use crate::routing::Family;

const DHCP_SERVER_PORT: u128 = 67;
const SENDER_COUNT_BITS: u8 = 16;
const RATE_BITS: u8 = 48;

type Rule = (Match, ProgramId, Source);

impl<'a> Lowering<'a> {
    pub(super) fn mark_on_arrival(&mut self, port: &Interface) -> Option<Action> {
        let to = Slice::new(Field::TOS, 2, 6)?;
        let steps = match port.marking {
            PortMarking::Keeps => return None,
            PortMarking::Clears(line) => {
                [Action::Cite(line.into()), Action::Set { field: Field::TOS, value: 0, mask: 0xfc }]
            }
            PortMarking::Derives(how, line) => {
                let variable = self.unknown(Condition::PortMark(how), "the port's DSCP", 6, Certainty::Always, line);
                [Action::Cite(line.into()), Action::Read { variable, to }]
            }
        };
        let is_ip = Match::default().and_any(Family::BOTH.map(|family| Match::all([family.frame_type()])));
        Some(self.if_else(is_ip, steps.into(), vec![]))
    }

    pub(super) fn check_hosts(&mut self, port: &'a Interface, vlans: &PortVlans) -> Option<Action> {
        self.device.comparison.changed_checks.get(self.device.shared_name(&port.name))?;
        let drop = self.builder.program([Action::Exit]);
        let mut rules = Vec::from_iter(self.snoop(port, vlans, drop));
        for (audience, limit) in Audience::ALL.into_iter().zip(port.checks.storm_limits) {
            rules.extend(limit.and_then(|limit| self.limit_storm(audience, limit, drop)));
        }
        rules.extend(port.checks.security.iter().flat_map(|security| self.secure(security, drop)).collect_vec());
        Some(self.first_match(&format!("checks of {}", port.name), rules, CARRY_ON))
    }

    fn secure(&mut self, security: &Stated<PortSecurity>, drop: ProgramId) -> Vec<Rule> {
        let (Stated { value: PortSecurity { maximum, listed }, source }, Some(place)) =
            (security, security.source.place)
        else {
            return vec![];
        };
        let label = "the number of other senders that the port has learnt";
        let learnt =
            self.unknown(Condition::SecuredSenders, label, SENDER_COUNT_BITS, Certainty::Always, place).field();
        let room = usize::from(*maximum).saturating_sub(listed.len()) as u128;
        let is_listed = Match::default().and_any(any_value(Field::ETH_SRC, listed.iter().map(|&mac| mac.into())));
        let is_full = Match::all([Test::range(learnt, room, (1 << SENDER_COUNT_BITS) - 1)]);
        let known = (!listed.is_empty()).then_some((is_listed, ProgramId::NOTHING, *source));
        known.into_iter().chain([(is_full, drop, source.noting("port security admits no further sender"))]).collect()
    }

    fn limit_storm(&mut self, audience: Audience, limit: Stated<StormLimit>, drop: ProgramId) -> Option<Rule> {
        let (StormLimit { unit, rate }, highest) = (limit.value, (1u128 << RATE_BITS) - 1);
        let is_group = |bit: u64| Test::masked(Field::ETH_DST, bit.into(), GROUP_BIT.into());
        let (frames, tests) = match audience {
            Audience::Broadcast => ("broadcasts", vec![Test::exact(Field::ETH_DST, BROADCAST_MAC)]),
            Audience::Multicast => {
                ("multicasts", vec![is_group(GROUP_BIT), Test::range(Field::ETH_DST, 0, BROADCAST_MAC - 1)])
            }
            Audience::Unicast => ("unicasts", vec![is_group(0)]),
        };
        let (key, label) = (Condition::StormRate(audience, unit), format!("the port's rate of {frames}, in {unit},"));
        let measured = self.unknown(key, &label, RATE_BITS, Certainty::Always, limit.source.place?).field();
        let is_above = Test::range(measured, (u128::from(rate) + 1).min(highest), highest);
        Some((Match::all(tests.into_iter().chain([is_above])), drop, limit.source.noting("storm control")))
    }

    fn snoop(&mut self, port: &Interface, vlans: &PortVlans, drop: ProgramId) -> Option<Rule> {
        let (snooped, line) = self.device.config.snooped_vlans.filter(|_| !port.checks.trusts_dhcp.value)?;
        let has_no_tag = Match::all([Test::masked(Field::VLAN, 0, vlan::PRESENT)]);
        let untagged = vlans.untagged.filter(|&id| snooped.contains(id)).map(|_| has_no_tag);
        let tagged = Some(vlans.tagged.within(snooped)).filter(|ids| !ids.is_empty()).map(|ids| tagged_with(&ids));
        let frames = untagged.into_iter().chain(tagged).collect_vec();
        frames.first()?;
        let wording = ["not a DHCP server's message", "a DHCP server's message"];
        let tests = [
            is_type(eth_type::IPV4),
            Test::exact(Field::PROTO, proto::UDP),
            Test::range(Field::FRAG, frag::NO, frag::FIRST),
            Test::exact(Field::SRC_PORT, DHCP_SERVER_PORT),
            self.holds(Condition::FromDhcpServer, "the payload", wording, Certainty::Always, line),
        ];
        Some((
            Match::all(tests).and_any(frames),
            drop,
            Source::from(line).noting("DHCP snooping doesn't trust the port"),
        ))
    }
}
