//! Reads one line of an object group.

use ipnet::Ipv4Net;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, opt, value, verify};
use nom::sequence::preceded;
use samefate_device::acl::{AnyOf, GroupKind, Member};
use samefate_hsa::{Field, Test, proto};

use super::names;
use super::terms::{PortNames, icmp_message, operand, operation};
use crate::words::{Parsed, address, address_and_mask, after, keyword, named, number, tidy, whole, word};

pub fn read_member(text: &str, kind: GroupKind) -> Member {
    let nested = whole(text, preceded(keyword("group[-object]"), word)).map(|name| Member::Group(name.to_owned()));
    let ports = |names| whole(text, |input| operation(input, Field::DST_PORT, names, 1));
    let member = nested.or_else(|| match kind {
        GroupKind::Addresses => whole(text, addresses).map(|test| Member::Values(vec![test])),
        GroupKind::Ports => ports(names::TCP_PORTS).or_else(|| ports(names::UDP_PORTS)).map(Member::Values),
        GroupKind::Services => service(text),
    });
    member.unwrap_or_else(|| Member::Unread(tidy(text)))
}

fn addresses(input: &str) -> Parsed<'_, Test> {
    let field = Field::IP_DST;
    let length = map_opt(word, |typed| whole(typed.strip_prefix('/')?, number::<u8>));
    let with_length = map_opt((address, length), |(address, length)| Ipv4Net::new(address, length).ok());
    // Host bits suggest a wildcard in place of the mask.
    let subnet = verify(alt((address_and_mask, with_length.map(Into::into))), |net| *net == net.trunc());
    let range = verify((address, address), |(low, high)| low <= high);
    alt((
        subnet.map(|net| Test::prefix(field, net)),
        value(Test::masked(field, 0, 0), keyword("any")),
        preceded(keyword("h[ost-info]"), address).map(|host| Test::exact(field, host.to_bits().into())),
        preceded(keyword("ra[nge]"), range)
            .map(|(low, high)| Test::range(field, low.to_bits().into(), high.to_bits().into())),
    ))
    .parse(input)
}

fn service(text: &str) -> Option<Member> {
    let of = |protocols: &[u128], transport| {
        let protocols = protocols.iter().map(|&protocol| Test::exact(Field::PROTO, protocol)).collect();
        Some(Member::Service { network: vec![protocols], transport })
    };
    if whole(text, keyword("ip")).is_some() {
        return Some(Member::Service { network: vec![], transport: vec![] });
    }
    if let Some(protocol) = whole(text, alt((named(names::PROTOCOLS), verify(number::<u8>, |&number| number > 0)))) {
        return of(&[protocol.into()], vec![]);
    }
    if let Some(rest) = after(text, "tcp-[udp]") {
        let both = ports(rest, names::TCP_PORTS).or_else(|| ports(rest, names::UDP_PORTS));
        return of(&[proto::TCP, proto::UDP], both?);
    }
    let (rest, protocol) = named(names::PROTOCOLS).map(u128::from).parse(text).ok()?;
    let transport = match protocol {
        proto::TCP => ports(rest, names::TCP_PORTS),
        proto::UDP => ports(rest, names::UDP_PORTS),
        proto::ICMP => whole(rest, |input| icmp_message(input, names::ICMP_MESSAGES)),
        _ => None,
    };
    of(&[protocol], transport?)
}

/// `[source PORTS] [PORTS]`, where `eq` may be left out.
fn ports(text: &str, names: PortNames) -> Option<Vec<AnyOf>> {
    let side = |field| {
        let bare = (move |input| operand(input, field, names)).map(move |port| vec![Test::exact(field, port)]);
        alt((move |input| operation(input, field, names, 1), bare))
    };
    let sides = (opt(preceded(keyword("source"), side(Field::SRC_PORT))), opt(side(Field::DST_PORT)));
    whole(text, sides).map(|(source, destination)| source.into_iter().chain(destination).collect())
}
