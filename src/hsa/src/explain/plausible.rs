//! What an ordinary packet looks like, so that examples are easy to read and to send.

use crate::kernel::budget::Limited;
use crate::kernel::diagram::{EMPTY, Node, Store};
use crate::kernel::model::{Field, Test, eth_type, proto, vlan};

/// The part of a set that meets one of the cubes, or all of it if none does.
pub(crate) fn prefer(set: Node, cubes: &[Vec<Test>], store: &mut Store) -> Limited<Node> {
    let wanted = store.any_of(cubes)?;
    let narrower = store.and(set, wanted)?;
    Ok(if narrower == EMPTY { set } else { narrower })
}

/// The IPv4 addresses that a host may have.
pub(crate) fn ordinary_addresses(field: Field) -> Vec<Vec<Test>> {
    vec![vec![Test::range(field, 0x0100_0000, 0x7eff_ffff)], vec![Test::range(field, 0x8000_0000, 0xdfff_ffff)]]
}

/// The most ordinary part of a set.
pub(crate) fn ordinary_part(set: Node, store: &mut Store) -> Limited<Node> {
    let exactly = |field, value| vec![vec![Test::exact(field, value)]];
    let most_wanted_first = [
        exactly(Field::ETH_TYPE, eth_type::IPV4),
        exactly(Field::ETH_TYPE, eth_type::IPV6),
        exactly(Field::ETH_TYPE, eth_type::ARP),
        // Open vSwitch rewrites nothing in a packet of protocol 0.
        vec![vec![Test::range(Field::PROTO, 1, 255)]],
        exactly(Field::FRAG, 0),
        exactly(Field::VLAN, 0),
        exactly(Field::TTL, 64),
        ordinary_addresses(Field::IP_DST),
        ordinary_addresses(Field::IP_SRC),
        vec![vec![Test::range(Field::VLAN, vlan::PRESENT | 10, vlan::PRESENT | 4094)]],
        exactly(Field::PROTO, proto::TCP),
        exactly(Field::PROTO, proto::UDP),
        exactly(Field::PROTO, proto::ICMP),
    ];
    most_wanted_first.iter().try_fold(set, |set, cubes| prefer(set, cubes, store))
}

/// The value that an example has if it can. The addresses are those reserved for documentation.
pub(crate) fn usual_value(field: Field) -> u128 {
    match field {
        Field::ETH_TYPE => 0x88cc,
        Field::IP_DST | Field::ARP_TPA => 0xc633_6407,
        Field::IP_SRC | Field::ARP_SPA => 0xcb00_7109,
        Field::IPV6_DST | Field::ND_TARGET => 0x2001_0db8_0002 << 80 | 7,
        Field::IPV6_SRC => 0x2001_0db8_0001 << 80 | 9,
        Field::PROTO | Field::ARP_OP => 1,
        Field::DST_PORT => 80,
        Field::SRC_PORT => 40_000,
        Field::ICMP_TYPE => 8,
        Field::TTL => 64,
        _ => 0,
    }
}

/// A value of the set's first field that is close to `wish`, and what follows it.
pub(crate) fn nearest(set: Node, field: Field, wish: u128, store: &Store) -> (u128, Node) {
    let octets = (wish << (128 - field.width())).to_be_bytes();
    store.choose(set, field, |octet, _| octets[octet])
}

/// For each of these fields in turn, the most ordinary value that the set still allows. They must be in their order.
pub fn ordinary_values(mut set: Node, fields: impl IntoIterator<Item = Field>, store: &Store) -> Vec<(Field, u128)> {
    let pick = |field| {
        let value;
        (value, set) = nearest(set, field, usual_value(field), store);
        (field, value)
    };
    fields.into_iter().map(pick).collect()
}
