//! The neighbours and sessions of routing protocols that go down or come up.

use std::collections::BTreeSet;

use itertools::Itertools;
use samefate_device::routing::Protocol;
use samefate_network::LinkState;
use samefate_routing::Neighbour;

use super::{News, Topic};

pub(super) fn tell(news: &mut News, states: [&LinkState; 2]) {
    let [old, new] = states.map(sessions);
    for (verb, lone) in [("down", old.difference(&new)), ("up", new.difference(&old))] {
        for (protocol, names, _) in lone {
            news.add(Topic::Session, format!("{protocol} goes {verb}: "), names.clone(), "");
        }
    }
}

/// Each session by the names of its ends, with a number that tells parallel ones apart, since ports may be renamed.
fn sessions(state: &LinkState) -> BTreeSet<(Protocol, String, usize)> {
    let plane = &state.network.plane;
    let named = state.routes.neighbours().into_iter().map(|(protocol, router, neighbour)| {
        let ends = match neighbour {
            Neighbour::Router(other) => [router, other].map(|end| plane.name(end)).into_iter().sorted().join(" - "),
            Neighbour::Outside(address) => format!("{} - {address}", plane.name(router)),
        };
        (protocol, ends)
    });
    let counted = named.counts().into_iter();
    counted.flat_map(|((protocol, ends), count)| (0..count).map(move |nth| (protocol, ends.clone(), nth))).collect()
}
