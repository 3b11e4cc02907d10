//! `show ip cef`.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, opt};
use nom::sequence::preceded;
use samefate_device::config::{Hop, Route};
use samefate_device::interface_name::{InterfaceName, Medium};
use samefate_device::routes::find;
use samefate_hsa::{Code, Diagnostic, Place, Source};

use super::port_name;
use crate::words::{Parsed, address, keyword, whole, word};

pub struct CefReader {
    /// As the command names it.
    pub vrf: Option<String>,
    pub heading: Place,
    pub(super) routes: Vec<Route>,
    /// A million rows have few distinct endings, so each is parsed and stored once.
    endings: HashMap<String, Arc<[Hop]>>,
    /// The further paths of the last row.
    further: Vec<Hop>,
}

impl CefReader {
    pub fn new(vrf: Option<String>, heading: Place) -> CefReader {
        CefReader { vrf, heading, routes: vec![], endings: HashMap::new(), further: vec![] }
    }

    /// The interfaces that have a subnet or a host in the table.
    pub fn attached(&self) -> impl Iterator<Item = &InterfaceName> {
        let hops = self.endings.values().flat_map(|hops| hops.iter());
        hops.filter(|hop| matches!(hop, Hop::Attached(_))).filter_map(Hop::interface)
    }

    pub fn has_last_row(&self) -> bool {
        self.routes.last().is_some_and(|route| route.prefix.addr() == Ipv4Addr::BROADCAST)
    }

    /// A router prints 0.0.0.0/32 near the start of its table, and the broadcast address at the very end.
    pub fn is_cut_off(&self) -> bool {
        let has = |address: Ipv4Addr| self.routes.iter().any(|route| route.prefix == Ipv4Net::from(address).into());
        has(Ipv4Addr::UNSPECIFIED) && !has(Ipv4Addr::BROADCAST)
    }

    pub fn append(&mut self, mut other: CefReader) {
        self.close_row();
        other.close_row();
        self.routes.append(&mut other.routes);
    }

    pub fn read(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        let unreadable = || {
            Code::Syntax
                .at(place, "can't read this row of the route table")
                .hint("a row is `PREFIX NEXT-HOP INTERFACE`: capture `show ip cef` again if it was cut off")
        };
        match prefix(line) {
            Ok((ending, prefix)) => {
                self.close_row();
                let hops = self.hops(ending.trim_start()).ok_or_else(unreadable)?;
                self.routes.push(Route { prefix, hops, source: place.into() });
            }
            Err(_) if self.routes.is_empty() => return Err(unreadable()),
            Err(_) => self.further.push(whole(line, hop).ok_or_else(unreadable)?),
        }
        Ok(())
    }

    fn hops(&mut self, ending: &str) -> Option<Arc<[Hop]>> {
        if let Some(hops) = self.endings.get(ending) {
            return Some(hops.clone());
        }
        let hops: Arc<[Hop]> = [whole(ending, hop)?].into();
        self.endings.insert(ending.to_owned(), hops.clone());
        Some(hops)
    }

    pub(super) fn close_row(&mut self) {
        if let Some(route) = self.routes.last_mut().filter(|_| !self.further.is_empty()) {
            route.hops = self.further.drain(..).chain(route.hops.iter().cloned()).sorted().dedup().collect();
        }
    }

    /// The routes, sorted by prefix.
    pub fn finish(mut self) -> Result<Vec<Route>, Diagnostic> {
        self.close_row();
        let CefReader { mut routes, heading, .. } = self;
        if routes.is_empty() {
            return Err(Code::Syntax.at(heading, "this route table has no rows").hint("capture `show ip cef` again"));
        }
        routes.sort_by_key(|route| route.prefix);
        if let Some((_, second)) = routes.iter().tuple_windows().find(|(a, b)| a.prefix == b.prefix && a.hops != b.hops)
        {
            return Err(Code::Conflict
                .at(second.source.place, format!("two rows disagree about {}", second.prefix))
                .hint("keep one capture of `show ip cef` for each VRF, with its command above it"));
        }
        routes.dedup_by_key(|route| route.prefix);
        add_loopback_block(&mut routes);
        Ok(routes)
    }
}

/// Some releases list the other reserved blocks, but not 127.0.0.0/8.
fn add_loopback_block(routes: &mut Vec<Route>) {
    let block = |first| IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(first, 0, 0, 0), 8));
    if let (Some(_), Err(index)) =
        (find(routes, block(0)), routes.binary_search_by_key(&block(127), |route| route.prefix))
    {
        let source = Source::implied("a reserved address");
        routes.insert(index, Route { prefix: block(127), hops: [Hop::Discard].into(), source });
    }
}

fn prefix(input: &str) -> Parsed<'_, IpNet> {
    map_opt(word, |text| {
        let (address, length) = text.split_once('/')?;
        let prefix = Ipv4Net::new(address.parse().ok()?, length.parse().ok()?).ok()?;
        (prefix == prefix.trunc()).then_some(prefix.into())
    })
    .parse(input)
}

fn hop(input: &str) -> Parsed<'_, Hop> {
    let interface = || map_opt(word, port_name);
    let hop = alt((
        (address, interface()).map(|(next_hop, interface)| match next_hop.is_unspecified() {
            true => Hop::Attached(interface),
            false => Hop::Neighbour(interface, next_hop.into()),
        }),
        preceded(keyword("attached"), interface()).map(Hop::Attached),
        (keyword("receive"), opt(word)).map(|_| Hop::Receive),
        (alt((keyword("drop"), keyword("multicast"), preceded(keyword("no"), keyword("route")))), opt(word))
            .map(|_| Hop::Discard),
    ));
    hop.map(|hop| match hop {
        Hop::Attached(name) | Hop::Neighbour(name, _) if name.medium() == Medium::Null => Hop::Discard,
        hop => hop,
    })
    .parse(input)
}
