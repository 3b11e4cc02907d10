//! `show ip cef`.

use std::collections::HashMap;
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, opt};
use nom::sequence::preceded;
use samefate_hsa::{Diagnostic, Place};

use crate::interface_name::{InterfaceName, Medium};
use crate::routes::{Hop, Route};
use crate::words::{Parsed, address, end, keyword, whole, word};

#[derive(Default)]
pub struct CefReader {
    routes: Vec<Route>,
    /// A million rows have few distinct endings, so each is parsed and stored once.
    endings: HashMap<String, Arc<[Hop]>>,
    /// The further paths of the last row.
    further: Vec<Hop>,
}

impl CefReader {
    pub fn read(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        let unreadable = || {
            Diagnostic::new(place, "can't read this row of the route table")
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

    fn close_row(&mut self) {
        if let Some(route) = self.routes.last_mut().filter(|_| !self.further.is_empty()) {
            route.hops = self.further.drain(..).chain(route.hops.iter().cloned()).sorted().dedup().collect();
        }
    }

    /// The routes, sorted by prefix. `heading` is where the table starts.
    pub fn finish(mut self, heading: Place) -> Result<Vec<Route>, Diagnostic> {
        self.close_row();
        let mut routes = self.routes;
        if routes.is_empty() {
            return Err(Diagnostic::new(heading, "this route table has no rows").hint("capture `show ip cef` again"));
        }
        routes.sort_by_key(|route| route.prefix);
        if let Some((_, second)) = routes.iter().tuple_windows().find(|(a, b)| a.prefix == b.prefix && a.hops != b.hops)
        {
            return Err(Diagnostic::new(second.source.place, format!("two rows disagree about {}", second.prefix))
                .hint("keep one capture of `show ip cef`, for the global table"));
        }
        routes.dedup_by_key(|route| route.prefix);
        Ok(routes)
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
    let interface = || word.map(InterfaceName::new);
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
    (hop, end)
        .map(|(hop, _)| match hop {
            Hop::Attached(name) | Hop::Neighbour(name, _) if name.medium() == Medium::Null => Hop::Discard,
            hop => hop,
        })
        .parse(input)
}
