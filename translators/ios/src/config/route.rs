//! `ip route`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while};
use nom::combinator::{opt, verify};
use nom::multi::many0;
use nom::sequence::{delimited, preceded};
use samefate_hsa::{Diagnostic, Place};

use super::interface;
use crate::interface_name::InterfaceName;
use crate::words::{Parsed, address, address_and_mask, end, keyword, number, spells, whole, word};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub interface: Option<InterfaceName>,
    pub next_hop: Option<IpAddr>,
}

#[derive(Clone, Debug)]
pub struct StaticRoute {
    pub prefix: IpNet,
    pub target: Target,
    pub distance: u8,
    pub tag: Option<u32>,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct StaticRoutes(BTreeMap<IpNet, BTreeMap<Target, StaticRoute>>);

enum Extra {
    Distance(u8),
    Tag(u32),
    Name,
}

impl StaticRoutes {
    pub fn iter(&self) -> impl Iterator<Item = &StaticRoute> + Clone {
        self.0.values().flat_map(BTreeMap::values)
    }

    /// Runs what follows `[no] ip route`. `false` if it has terms that we don't model, such as `track`.
    pub(super) fn run(&mut self, text: &str, negated: bool, place: Place) -> Result<bool, Diagnostic> {
        let fail = |message: &str| {
            Diagnostic::new(place, message).hint("write `ip route 10.0.0.0 255.0.0.0`, then an interface or a next hop")
        };
        let (rest, prefix) = address_and_mask(text).map_err(|_| fail("can't read this route's address and mask"))?;
        if prefix != prefix.trunc() {
            return Err(Diagnostic::new(place, format!("{prefix} has bits set outside its mask"))
                .hint(format!("IOS refuses this route: did you mean {}?", prefix.trunc())));
        }
        if negated && end(rest).is_ok() {
            self.0.remove(&prefix);
            return Ok(true);
        }
        if word(rest).is_ok_and(|(_, first)| spells(first, "dhcp")) {
            return Ok(false);
        }
        let (rest, target) = target(rest).map_err(|_| fail("can't read this route's next hop"))?;
        if word(rest).is_ok_and(|(_, next)| next.contains('.') && next.starts_with(|c: char| c.is_ascii_digit())) {
            return Err(fail("can't read this route's next hop"));
        }
        let rivals = self.0.entry(prefix).or_default();
        // Stating a route again replaces it, whatever its other terms.
        rivals.remove(&target);
        let Some(extras) = whole(rest, many0(extra)) else { return Ok(false) };
        let mut route = StaticRoute { prefix, target, distance: 1, tag: None, place };
        for extra in extras {
            match extra {
                Extra::Distance(distance) => route.distance = distance,
                Extra::Tag(tag) => route.tag = Some(tag),
                Extra::Name => {}
            }
        }
        if !negated {
            rivals.insert(route.target.clone(), route);
        }
        Ok(true)
    }
}

fn target(input: &str) -> Parsed<'_, Target> {
    let interface = verify(interface::name, |name| name.as_str().starts_with(char::is_alphabetic));
    alt((address.map(|next_hop| (None, Some(next_hop))), (interface.map(Some), opt(address))))
        .map(|(interface, next_hop)| Target { interface, next_hop: next_hop.map(IpAddr::V4) })
        .parse(input)
}

fn extra(input: &str) -> Parsed<'_, Extra> {
    let quoted = delimited((take_while(char::is_whitespace), tag("\"")), take_until("\""), tag("\""));
    alt((
        verify(number, |&distance| distance > 0).map(Extra::Distance),
        preceded(keyword("tag"), number).map(Extra::Tag),
        preceded(keyword("na[me]"), alt((quoted, word))).map(|_| Extra::Name),
    ))
    .parse(input)
}
