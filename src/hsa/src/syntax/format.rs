//! Prints packets and packet sets in the form that a switch prints and reads them.

use itertools::Itertools;

use super::packet::DEFAULT_TTL;
use super::protocol::{self, Protocol, SHORTHANDS};
use super::values::{FRAGMENT_WORDS, TCP_FLAGS};
use crate::{Field, FieldSet, Header, Notation, Pattern, Test, low_bits, vlan};

/// A switch that traces a packet wants each field after those that it depends on.
const ORDER: [Field; 31] = [
    Field::ETH_TYPE,
    Field::IN_PORT,
    Field::TUN_ID,
    Field::TUN_SRC,
    Field::TUN_DST,
    Field::PKT_MARK,
    Field::VLAN,
    Field::ETH_SRC,
    Field::ETH_DST,
    Field::IP_SRC,
    Field::IP_DST,
    Field::IPV6_SRC,
    Field::IPV6_DST,
    Field::IPV6_LABEL,
    Field::PROTO,
    Field::TOS,
    Field::TTL,
    Field::FRAG,
    Field::SRC_PORT,
    Field::DST_PORT,
    Field::TCP_FLAGS,
    Field::ICMP_TYPE,
    Field::ICMP_CODE,
    Field::ND_TARGET,
    Field::ND_SLL,
    Field::ND_TLL,
    Field::ARP_OP,
    Field::ARP_SPA,
    Field::ARP_TPA,
    Field::ARP_SHA,
    Field::ARP_THA,
];

/// Prints a packet that [`parse_packet`](super::parse_packet) and a switch read back. Fields with
/// their default value, and those in `omit`, are left out.
pub fn format_packet(header: &Header, omit: FieldSet) -> String {
    let default = |field| if field == Field::TTL { DEFAULT_TTL } else { 0 };
    let shown = Field::inputs().filter(|&field| {
        field == Field::ETH_TYPE || header.has(field) && header.get(field) != default(field) && !omit.contains(field)
    });
    let tests = shown.map(|field| Test::exact(field, header.get(field))).collect_vec();
    let known = Protocol::of(&tests);
    // In a packet, a switch takes `tp_dst` for TCP's alone, and `icmp_type` for ICMPv4's.
    let renames =
        [(protocol::UDP, "tp_", "udp_"), (protocol::SCTP, "tp_", "sctp_"), (protocol::ICMPV6, "icmp_", "icmpv6_")];
    let rename = renames.iter().find(|(kinds, ..)| known.is(kinds));
    let terms = terms(&tests).into_iter().filter(|term| !["nw_tos=0", "nw_ecn=0", "dl_vlan_pcp=0"].contains(&&**term));
    terms
        .map(|term| rename.and_then(|(_, old, new)| Some(format!("{new}{}", term.strip_prefix(old)?))).unwrap_or(term))
        .join(",")
}

/// Prints bit patterns, at most one per field, so that [`parse_match`](super::parse_match) reads them back.
/// With no test, the text is empty.
pub fn format_match(tests: &[Test]) -> String {
    terms(tests).join(",")
}

fn terms(tests: &[Test]) -> Vec<String> {
    let known = Protocol::of(tests);
    let shorthand = SHORTHANDS.iter().find(|(_, kind)| known.is(&[*kind]));
    let implied = |test: &Test| shorthand.is_some_and(|(_, kind)| kind.tests().contains(test));
    let position = |test: &&Test| ORDER.iter().position(|&field| field == test.field()).unwrap_or(ORDER.len());
    let mut terms = shorthand.iter().map(|(word, _)| word.to_string()).collect_vec();
    for test in tests.iter().filter(|test| !implied(test)).sorted_by_key(position) {
        let field = test.field();
        match test.pattern() {
            Pattern::Bits { mask: 0, .. } => {}
            Pattern::Bits { value, mask } => terms.extend(spell(field, value, mask)),
            Pattern::Range { low, high } => {
                terms.push(format!("{}={}-{}", field.name(), field.format(low), field.format(high)));
            }
        }
    }
    terms
}

fn spell(field: Field, value: u128, mask: u128) -> Vec<String> {
    let term = |text: String| vec![format!("{}={text}", field.name())];
    let exact = mask == field.ones();
    match (field, field.notation()) {
        (Field::VLAN, _) => tag(value, mask),
        (Field::TOS, _) => [("nw_tos", 0xfc), ("nw_ecn", 0x03)]
            .into_iter()
            .filter(|(_, bits)| mask & bits != 0)
            .map(|(name, bits)| match mask & bits {
                part if part == bits => format!("{name}={}", value & bits),
                part => format!("{name}={:#x}/{part:#x}", value & bits),
            })
            .collect(),
        (Field::FRAG, _) => term(fragment(value, mask)),
        (Field::TCP_FLAGS, _) => term(tcp_flags(value, mask)),
        (Field::ETH_TYPE, _) if exact => term(format!("{value:#06x}")),
        _ if exact => term(field.format(value)),
        (_, Notation::Ipv4 | Notation::Ipv6) if !mask & field.ones() == low_bits(mask.trailing_zeros() as u8) => {
            term(format!("{}/{}", field.format(value), mask.count_ones()))
        }
        (_, Notation::Decimal | Notation::Hex) => term(format!("{value:#x}/{mask:#x}")),
        _ => term(format!("{}/{}", field.format(value), field.format(mask))),
    }
}

fn tag(value: u128, mask: u128) -> Vec<String> {
    let parts = [("dl_vlan", vlan::ID), ("dl_vlan_pcp", vlan::PRIORITY)];
    let whole_parts = parts.into_iter().filter(|(_, bits)| mask & bits == *bits).collect_vec();
    let covered = whole_parts.iter().fold(vlan::PRESENT, |all, (_, bits)| all | bits);
    if value & vlan::PRESENT != 0 && mask == covered && !whole_parts.is_empty() {
        whole_parts.iter().map(|(name, bits)| format!("{name}={}", (value & bits) >> bits.trailing_zeros())).collect()
    } else if mask == Field::VLAN.ones() {
        vec![format!("vlan_tci={value:#06x}")]
    } else {
        vec![format!("vlan_tci={value:#06x}/{mask:#06x}")]
    }
}

fn fragment(value: u128, mask: u128) -> String {
    // A later fragment has both bits, so these patterns hold for the same packets.
    let pattern = match (value, mask) {
        (0, 1) => (0, 3),
        (2, 2) => (3, 3),
        other => other,
    };
    let word = FRAGMENT_WORDS.iter().find(|(_, value, mask)| (*value, *mask) == pattern);
    word.map_or_else(|| format!("{value}/{mask}"), |(word, ..)| word.to_string())
}

fn tcp_flags(value: u128, mask: u128) -> String {
    let named = low_bits(TCP_FLAGS.len() as u8);
    let flags = |bits: u128| TCP_FLAGS.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 == 1);
    match mask == Field::TCP_FLAGS.ones() {
        true if value != 0 && value <= named => flags(value).map(|(_, name)| name).join("|"),
        true => format!("{value:#x}"),
        false if mask <= named => {
            flags(mask).map(|(bit, name)| format!("{}{name}", if value >> bit & 1 == 1 { '+' } else { '-' })).join("")
        }
        false => format!("{value:#x}/{mask:#x}"),
    }
}
