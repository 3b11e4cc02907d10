//! `ip route` and `ipv6 route`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while};
use nom::combinator::{map_opt, opt, verify};
use nom::multi::many0;
use nom::sequence::{delimited, preceded};
use samefate_device::config::{StaticRoute, StaticRoutes, Target, TrackedRoute};
use samefate_device::interface_name::InterfaceName;
use samefate_device::opaque::Definition;
use samefate_device::routing::{Family, TableId};
use samefate_hsa::{Code, Diagnostic, FileId, Place};
use samefate_syntax::Statement;

use crate::commands::{Global, modelled_global};
use crate::interface_name;
use crate::opaque::defining;
use crate::words::{Parsed, address_and_mask, end, keyword, number, spells, whole, word};

enum Extra {
    Distance(u8),
    Tag(u32),
    Track(u16),
    Permanent,
    Global,
    Name,
}

/// Runs what follows `[no] ip route`. `false` if it has terms that we don't model.
/// `removed` gets the lines of the routes that it takes out.
pub fn run(
    routes: &mut StaticRoutes,
    family: Family,
    line: Statement,
    removed: &mut Vec<Place>,
) -> Result<bool, Diagnostic> {
    let Statement { text, is_negated: negated, place } = line;
    let fail = |message: &str| {
        Code::Syntax.at(place, message).hint("write `ip route 10.0.0.0 255.0.0.0`, then an interface or a next hop")
    };
    let destination = |input| match family {
        Family::V4 => address_and_mask(input),
        Family::V6 => map_opt(word, |typed| typed.parse().ok().map(IpNet::V6)).parse(input),
    };
    let (rest, (vrf, prefix)) = (opt(preceded(keyword("vrf"), word)), destination)
        .parse(text)
        .map_err(|_| fail("can't read this route's address and mask"))?;
    let table = TableId { vrf: vrf.map(str::to_owned), family };
    if prefix != prefix.trunc() {
        return Err(Code::InvalidValue
            .at(place, format!("{prefix} has bits set outside its mask"))
            .hint(format!("IOS refuses this route: did you mean {}?", prefix.trunc())));
    }
    if negated && end(rest).is_ok() {
        removed.extend(routes.0.remove(&(table, prefix)).into_iter().flatten().map(|(_, route)| route.place));
        return Ok(true);
    }
    if word(rest).is_ok_and(|(_, first)| spells(first, "dhcp")) {
        return Ok(false);
    }
    let fits = |(_, target): &(&str, Target)| target.next_hop.is_none_or(|address| Family::of(address) == family);
    let (rest, target) = target(rest).ok().filter(fits).ok_or_else(|| fail("can't read this route's next hop"))?;
    if word(rest).is_ok_and(|(_, next)| next.contains('.') && next.starts_with(|c: char| c.is_ascii_digit())) {
        return Err(fail("can't read this route's next hop"));
    }
    let rivals = routes.0.entry((table.clone(), prefix)).or_default();
    // Stating a route again replaces it, whatever its other terms.
    removed.extend(rivals.remove(&target).filter(|_| negated).map(|route| route.place));
    let Some(extras) = whole(rest, many0(extra)) else { return Ok(false) };
    let mut route = StaticRoute::new(table, prefix, target, place);
    for extra in extras {
        match extra {
            Extra::Distance(distance) => route.distance = distance,
            Extra::Tag(tag) => route.tag = Some(tag),
            Extra::Track(object) => route.track = Some(object),
            Extra::Permanent => route.is_permanent = true,
            Extra::Global => route.is_via_global = true,
            Extra::Name => {}
        }
    }
    if !negated {
        routes.insert(route);
    }
    Ok(true)
}

/// Whether the line is a static route of which every word can be read.
pub fn is_whole_route(line: &str) -> bool {
    let Some(Global::Route(family, rest)) = modelled_global(line) else { return false };
    let line = Statement { text: rest, is_negated: false, place: Place { file: FileId::default(), line: 1 } };
    matches!(run(&mut StaticRoutes::default(), family, line, &mut vec![]), Ok(true))
}

fn target(input: &str) -> Parsed<'_, Target> {
    let is_name = |name: &str| name.starts_with(char::is_alphabetic) && !name.contains("::");
    let interface = verify(interface_name::name, |name| is_name(name.as_str()));
    let address = || map_opt(word, |typed| typed.parse::<IpAddr>().ok());
    alt((address().map(|next_hop| (None, Some(next_hop))), (interface.map(Some), opt(address()))))
        .map(|(interface, next_hop)| Target { interface, next_hop })
        .parse(input)
}

fn extra(input: &str) -> Parsed<'_, Extra> {
    let quoted = delimited((take_while(char::is_whitespace), tag("\"")), take_until("\""), tag("\""));
    alt((
        verify(number, |&distance| distance > 0).map(Extra::Distance),
        preceded(keyword("tr[ack]"), number).map(Extra::Track),
        keyword("p[ermanent]").map(|_| Extra::Permanent),
        keyword("g[lobal]").map(|_| Extra::Global),
        preceded(keyword("tag"), number).map(Extra::Tag),
        preceded(keyword("na[me]"), alt((quoted, word))).map(|_| Extra::Name),
    ))
    .parse(input)
}

/// The interface of `track N interface NAME line-protocol`. Its delays change no state in the end.
pub fn tracked_interface(definitions: &BTreeMap<String, Definition>, id: u16) -> Option<InterfaceName> {
    let mut headers = defining(definitions.get(&id.to_string())).filter_map(|line| line.after("track"));
    let (Some(header), None) = (headers.next(), headers.next()) else { return None };
    let terms = (word, keyword("int[erface]"), crate::interface_name::name, keyword("l[ine-protocol]"));
    header.read(terms).map(|(_, _, name, _)| name)
}

/// `track N ip route PREFIX`, where the prefix has a mask or a length.
pub fn tracked_route(header: &str, place: Place) -> Option<TrackedRoute> {
    let (rest, (_, name, _, _)) = (keyword("track"), word, word, keyword("ro[ute]")).parse(header).ok()?;
    let with_length = || word(rest).ok()?.1.parse().ok();
    let prefix = address_and_mask(rest).ok().map(|(_, prefix)| prefix).or_else(with_length)?;
    Some(TrackedRoute { name: name.into(), prefix, place })
}
