//! What an ordinary packet looks like, so that examples are easy to read and to send.

use ipnet::IpNet;

use crate::kernel::budget::Limited;
use crate::kernel::diagram::{EMPTY, Node, Store};
use crate::kernel::model::{Field, Pipeline, PortId, Test, eth_type, proto, vlan};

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

/// The part of a set that comes from the hosts on the ingress port, and goes to an address that a host may have.
pub(crate) fn between_hosts(
    set: Node,
    pipelines: [&Pipeline; 2],
    ports: [Option<PortId>; 2],
    store: &mut Store,
) -> Limited<Node> {
    let is_lan = |subnet: &&IpNet| subnet.addr().is_ipv4() && subnet.prefix_len() < 29;
    let mut sources = Vec::new();
    for (pipeline, port) in pipelines.into_iter().zip(ports).filter_map(|(pipeline, port)| Some((pipeline, port?))) {
        for interface in pipeline.interfaces() {
            for (_, tag) in interface.attachments.iter().filter(|(attached, _)| *attached == port) {
                let tag = Test::masked(Field::VLAN, tag.unwrap_or(0).into(), vlan::ID);
                let lans = interface.addresses.iter().filter(is_lan);
                sources.extend(lans.map(|&lan| vec![tag, Test::prefix(Field::IP_SRC, lan)]));
            }
        }
        let lans = pipeline.port(port).into_iter().flat_map(|port| &port.info.subnets).filter(is_lan);
        sources.extend(lans.map(|&lan| vec![Test::prefix(Field::IP_SRC, lan)]));
    }
    let set = prefer(set, &sources, store)?;
    let subnets =
        pipelines.iter().flat_map(|pipeline| pipeline.interfaces()).flat_map(|interface| &interface.addresses);
    let no_hosts = subnets.filter(|subnet| subnet.addr().is_ipv4()).flat_map(|&subnet| match subnet.prefix_len() {
        30.. => vec![subnet.trunc()],
        _ => [subnet.network(), subnet.addr(), subnet.broadcast()].map(IpNet::from).into(),
    });
    let no_hosts: Vec<_> = no_hosts.map(|prefix| vec![Test::prefix(Field::IP_DST, prefix)]).collect();
    let no_hosts = store.any_of(&no_hosts)?;
    let for_hosts = store.minus(set, no_hosts)?;
    Ok(if for_hosts == EMPTY { set } else { for_hosts })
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
