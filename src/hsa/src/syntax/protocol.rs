//! Kinds of packet, and which of them have which fields.

use crate::{Field, Test, eth_type, proto};

/// What is known of a packet's protocols.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Protocol {
    pub eth_type: Option<u16>,
    pub ip_proto: Option<u8>,
    pub icmp_type: Option<u8>,
}

const fn frame(kind: u128) -> Protocol {
    Protocol { eth_type: Some(kind as u16), ip_proto: None, icmp_type: None }
}

const fn over(kind: u128, protocol: u128) -> Protocol {
    Protocol { ip_proto: Some(protocol as u8), ..frame(kind) }
}

const fn either_ip(protocol: u128) -> [Protocol; 2] {
    [over(eth_type::IPV4, protocol), over(eth_type::IPV6, protocol)]
}

/// A packet must be of one of these kinds.
pub type Kinds = &'static [Protocol];

pub const ANY: Kinds = &[Protocol { eth_type: None, ip_proto: None, icmp_type: None }];
pub const IPV4: Kinds = &[frame(eth_type::IPV4)];
pub const IPV6: Kinds = &[frame(eth_type::IPV6)];
pub const IP: Kinds = &[IPV4[0], IPV6[0]];
pub const ARP: Kinds = &[frame(eth_type::ARP), frame(eth_type::RARP)];
pub const TCP: Kinds = &either_ip(proto::TCP);
pub const UDP: Kinds = &either_ip(proto::UDP);
pub const SCTP: Kinds = &either_ip(proto::SCTP);
pub const WITH_PORTS: Kinds = &[TCP[0], TCP[1], UDP[0], UDP[1], SCTP[0], SCTP[1]];
pub const ICMPV4: Kinds = &[over(eth_type::IPV4, proto::ICMP)];
pub const ICMPV6: Kinds = &[over(eth_type::IPV6, proto::ICMPV6)];
pub const ICMP: Kinds = &[ICMPV4[0], ICMPV6[0]];
pub const SOLICITATION: Kinds = &[Protocol { icmp_type: Some(135), ..ICMPV6[0] }];
pub const ADVERTISEMENT: Kinds = &[Protocol { icmp_type: Some(136), ..ICMPV6[0] }];
pub const DISCOVERY: Kinds = &[SOLICITATION[0], ADVERTISEMENT[0]];

/// The words that stand for a protocol. Where two fit a packet, the first is printed.
pub const SHORTHANDS: &[(&str, Protocol)] = &[
    ("tcp", TCP[0]),
    ("udp", UDP[0]),
    ("icmp", ICMPV4[0]),
    ("sctp", SCTP[0]),
    ("ip", IPV4[0]),
    ("tcp6", TCP[1]),
    ("udp6", UDP[1]),
    ("icmp6", ICMPV6[0]),
    ("sctp6", SCTP[1]),
    ("ipv6", IPV6[0]),
    ("arp", ARP[0]),
    ("rarp", ARP[1]),
    ("mpls", frame(0x8847)),
    ("mplsm", frame(0x8848)),
    ("ipv4", IPV4[0]),
    ("ip4", IPV4[0]),
    ("ip6", IPV6[0]),
    ("igmp", over(eth_type::IPV4, 2)),
];

/// The packets that have `field`, fragments aside.
pub fn carriers(field: Field) -> Kinds {
    match field {
        Field::IP_DST | Field::IP_SRC => IPV4,
        Field::IPV6_DST | Field::IPV6_SRC | Field::IPV6_LABEL => IPV6,
        Field::FRAG | Field::PROTO | Field::TOS | Field::TTL => IP,
        Field::ARP_OP | Field::ARP_TPA | Field::ARP_SPA | Field::ARP_THA | Field::ARP_SHA => ARP,
        Field::DST_PORT | Field::SRC_PORT => WITH_PORTS,
        Field::TCP_FLAGS => TCP,
        Field::ICMP_TYPE | Field::ICMP_CODE => ICMP,
        Field::ND_TARGET => DISCOVERY,
        Field::ND_SLL => SOLICITATION,
        Field::ND_TLL => ADVERTISEMENT,
        _ => ANY,
    }
}

/// Whether a later fragment lacks the field.
pub fn is_transport(field: Field) -> bool {
    carriers(field).iter().any(|kind| kind.ip_proto.is_some())
}

impl Protocol {
    /// The protocols that the exact tests among these fix.
    pub fn of(tests: &[Test]) -> Protocol {
        Protocol::with(|field| tests.iter().find(|test| test.field() == field).and_then(Test::only_value))
    }

    pub(super) fn with(value: impl Fn(Field) -> Option<u128>) -> Protocol {
        Protocol {
            eth_type: value(Field::ETH_TYPE).map(|value| value as u16),
            ip_proto: value(Field::PROTO).map(|value| value as u8),
            icmp_type: value(Field::ICMP_TYPE).map(|value| value as u8),
        }
    }

    fn layers(self) -> [(Field, Option<u128>); 3] {
        [
            (Field::ETH_TYPE, self.eth_type.map(u128::from)),
            (Field::PROTO, self.ip_proto.map(u128::from)),
            (Field::ICMP_TYPE, self.icmp_type.map(u128::from)),
        ]
    }

    pub fn tests(self) -> impl Iterator<Item = Test> {
        self.layers().into_iter().filter_map(|(field, value)| Some(Test::exact(field, value?)))
    }

    /// Whether every such packet is of one of the kinds.
    pub fn is(self, kinds: &[Protocol]) -> bool {
        kinds.iter().any(|kind| {
            kind.eth_type.is_none_or(|wanted| self.eth_type == Some(wanted))
                && kind.ip_proto.is_none_or(|wanted| self.ip_proto == Some(wanted))
                && kind.icmp_type.is_none_or(|wanted| self.icmp_type == Some(wanted))
        })
    }

    /// The kinds that such a packet could be of.
    pub fn among(self, kinds: Kinds) -> impl Iterator<Item = Protocol> {
        kinds.iter().copied().filter(move |kind| {
            let mut layers = self.layers().into_iter().zip(kind.layers());
            layers.all(|((_, known), (_, wanted))| known.is_none() || wanted.is_none() || known == wanted)
        })
    }
}
