//! Which packets can open a connection, and how a host answers one.

use samefate_hsa::{Exhausted, Field, Form, Header, Match, Set, Space, Test, eth_type, frag, proto, tcp_flag};

use crate::topology::{End, HOST_MAC, Topology};

pub(crate) const USUAL_TTL: u128 = 64;
/// Each source with its destination. A sender knows a reply by these.
pub(crate) const ENDS: [[Field; 2]; 3] =
    [[Field::IP_SRC, Field::IP_DST], [Field::IPV6_SRC, Field::IPV6_DST], [Field::SRC_PORT, Field::DST_PORT]];
const SWAPPED: [[Field; 2]; 5] =
    [ENDS[0], ENDS[1], ENDS[2], [Field::ETH_SRC, Field::ETH_DST], [Field::TUN_SRC, Field::TUN_DST]];
/// The protocols whose replies differ from their requests in more than their ends, with the value that says so.
const MARKS: [(u128, Field, u128); 3] = [
    (proto::TCP, Field::TCP_FLAGS, tcp_flag::SYN | tcp_flag::ACK),
    (proto::ICMP, Field::ICMP_TYPE, 0),
    (proto::ICMPV6, Field::ICMP_TYPE, 129),
];

/// A port, and the tag of the frames that are delivered by it.
type Outlet = (End, Option<u16>);

/// The packets that every tracker takes as the first of a connection, and that a host answers.
pub(crate) fn opening(space: &mut Space) -> Result<Set, Exhausted> {
    use tcp_flag::{ACK, FIN, PSH, RST, SYN, URG};
    let is = |protocol| Test::exact(Field::PROTO, protocol);
    let [ipv4, ipv6] = [eth_type::IPV4, eth_type::IPV6].map(|family| Test::exact(Field::ETH_TYPE, family));
    let [source, destination] = ENDS[2].map(|port| Test::range(port, 1, port.ones()));
    let syn = Test::masked(Field::TCP_FLAGS, SYN, SYN | ACK | FIN | RST | PSH | URG);
    let echo = |kind| [Test::exact(Field::ICMP_TYPE, kind), Test::exact(Field::ICMP_CODE, 0)];
    let mut kinds = vec![
        Match::all([is(proto::TCP), source, destination, syn]),
        Match::all([is(proto::UDP), source, destination]),
        Match::all([ipv4, is(proto::ICMP)].into_iter().chain(echo(8))),
        Match::all([ipv6, is(proto::ICMPV6)].into_iter().chain(echo(128))),
    ];
    let named = [proto::ICMP, proto::TCP, proto::UDP, proto::ICMPV6, Field::PROTO.ones() + 1];
    let gaps = named.windows(2).map(|pair| (pair[0] + 1, pair[1] - 1)).chain([(0, 0)]);
    kinds.extend(gaps.map(|(low, high)| Match::all([Test::range(Field::PROTO, low, high)])));
    let whole = Match::all([Test::range(Field::FRAG, frag::NO, frag::FIRST)]);
    space.packets(&whole.and_any([ipv4, ipv6].map(|family| Match::all([family]))).and_any(kinds))
}

/// What a reply holds besides its swapped ends. `None` is the MAC of a host that no table lists.
fn framing(outlet: Outlet, is_bridged: bool, has_next_hop: bool, topology: &Topology) -> Vec<(Field, Option<u128>)> {
    let (end, tag) = outlet;
    let gateway = match (topology.nodes[end.device].is_programmed, is_bridged) {
        (true, _) => topology.sole_mac(end),
        (false, true) => None,
        (false, false) => topology.gateway_macs(end.device, (end.port, tag)).first().copied(),
    };
    let mut values = vec![(Field::TTL, Some(USUAL_TTL))];
    values.extend([Field::NEXT_HOP_FAMILY, Field::NEXT_HOP, Field::PKT_MARK].map(|field| (field, Some(0))));
    values.extend(gateway.map(|mac| (Field::ETH_DST, Some(mac.into()))));
    values.extend(has_next_hop.then_some((Field::ETH_SRC, None)));
    values
}

/// Splits delivered packets by the form of their replies.
pub(crate) fn to_set(
    packets: Set,
    form: Form,
    outlet: Outlet,
    topology: &Topology,
    space: &mut Space,
) -> Result<Vec<(Set, Form)>, Exhausted> {
    let has_next_hop = space.bounds(packets, form, Field::NEXT_HOP_FAMILY)?.0 != 0;
    let framing = framing(outlet, space.is_unchanged(form, Field::ETH_SRC), has_next_hop, topology);
    let swapped = space.swapping(form, &SWAPPED);
    let plain = space.setting(swapped, &framing);
    let (mut replies, mut rest) = (Vec::new(), packets);
    for (protocol, field, value) in MARKS {
        let part = space.passing(rest, form, Test::exact(Field::PROTO, protocol))?;
        rest = space.minus(rest, part)?;
        replies.push((part, space.setting(plain, &[(field, Some(value))])));
    }
    Ok(replies.into_iter().chain([(rest, plain)]).filter(|(part, _)| !part.is_empty()).collect())
}

/// The reply to a packet that was sent as one header, and delivered as another.
pub(crate) fn to_packet(sent: &Header, delivered: &Header, outlet: Outlet, topology: &Topology) -> Header {
    let mut reply = delivered.clone();
    for [source, destination] in SWAPPED {
        reply = reply.with(source, delivered.get(destination)).with(destination, delivered.get(source));
    }
    let is_bridged = delivered.get(Field::ETH_SRC) == sent.get(Field::ETH_SRC);
    for (field, value) in framing(outlet, is_bridged, delivered.get(Field::NEXT_HOP_FAMILY) != 0, topology) {
        reply.set(field, value.unwrap_or(HOST_MAC.into()));
    }
    match MARKS.into_iter().find(|&(protocol, ..)| protocol == delivered.get(Field::PROTO)) {
        Some((_, field, value)) => reply.with(field, value),
        None => reply,
    }
}

/// Whether the sender of a packet takes this one as its reply.
pub(crate) fn is_reverse(sent: &Header, reply: &Header) -> bool {
    ENDS.into_iter().all(|[a, b]| (reply.get(a), reply.get(b)) == (sent.get(b), sent.get(a)))
}
