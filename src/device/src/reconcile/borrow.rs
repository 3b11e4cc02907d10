//! Gives one side what only the other side's files say.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use samefate_hsa::{Code, Diagnostic};

use super::pairs::Pairs;
use crate::config::{ArpRow, BlockedPort, GatewayRow, LinkRow, MacRow, Route};
use crate::device::Device;
use crate::interface_name::InterfaceName;

/// In `pairs`, the lender's name is first.
pub fn macs(borrower: &mut Device, lender: &Device, pairs: &Pairs, side: &str) -> Option<Diagnostic> {
    let mut assumed = Vec::new();
    for (theirs, ours) in pairs {
        if let (Some(&mac), None) = (lender.own_macs.get(theirs), borrower.own_macs.get(ours)) {
            borrower.own_macs.insert(ours.clone(), mac);
            assumed.push(ours);
        }
    }
    let ports = match assumed.as_slice() {
        [] => return None,
        [first, _, _, _, ..] => format!("{first} and {} other interfaces", assumed.len() - 1),
        few => few.iter().join(", "),
    };
    Some(
        Code::Missing
            .at(None, format!("no file gives {side}'s own MAC on {ports}: it is assumed to be the other side's")),
    )
}

/// In `pairs`, the lender's name is first.
pub fn tables(borrower: &mut Device, lender: &Device, pairs: &Pairs, [side, other]: [&str; 2]) -> Option<Diagnostic> {
    let names: HashMap<_, _> = pairs.iter().map(|(theirs, ours)| (theirs, ours)).collect();
    let rename = |name: &InterfaceName| names.get(name).copied().unwrap_or(name).clone();
    let (ours, theirs) = (&mut borrower.tables, &lender.tables);
    let lacking = theirs
        .routes
        .iter()
        .filter(|(table, _)| !ours.routes.contains_key(table) && lender.computed_for(table).is_none())
        .collect_vec();
    for (table, routes) in &lacking {
        ours.routes.insert((*table).clone(), Arc::new(renamed(routes, &rename)));
    }
    let taken = [
        ("route", !lacking.is_empty()),
        (
            "ARP",
            copy(&mut ours.arp, &theirs.arp, |row| ArpRow { interface: row.interface.as_ref().map(rename), ..*row }),
        ),
        (
            "MAC",
            copy(&mut ours.macs, &theirs.macs, |row| MacRow { ports: row.ports.iter().map(rename).collect(), ..*row }),
        ),
        (
            "spanning tree",
            copy(&mut ours.blocked, &theirs.blocked, |row| BlockedPort { port: rename(&row.port), ..*row }),
        ),
        (
            "gateway",
            copy(&mut ours.gateways, &theirs.gateways, |row| GatewayRow { interface: rename(&row.interface), ..*row }),
        ),
        (
            "interface",
            copy(&mut ours.links, &theirs.links, |row| LinkRow { interface: rename(&row.interface), ..*row }),
        ),
    ];
    if matches!(taken, [.., (_, true)]) {
        borrower.apply_link_states();
    }
    let kinds = taken.iter().filter(|kind| kind.1).map(|kind| kind.0).join(" or ");
    (!kinds.is_empty())
        .then(|| Code::Missing.at(None, format!("{side} has no {kinds} table, so it borrows {other}'s entries")))
}

fn copy<T>(ours: &mut Option<Arc<Vec<T>>>, theirs: &Option<Arc<Vec<T>>>, adapt: impl Fn(&T) -> T) -> bool {
    let (None, Some(rows)) = (&ours, theirs) else { return false };
    *ours = Some(Arc::new(rows.iter().map(adapt).collect()));
    true
}

pub fn renamed(routes: &[Route], rename: &impl Fn(&InterfaceName) -> InterfaceName) -> Vec<Route> {
    let mut known = HashMap::new();
    let adapt = |route: &Route| {
        let hops = known
            .entry(route.hops.clone())
            .or_insert_with(|| route.hops.iter().map(|hop| hop.map(rename)).sorted().collect());
        Route { hops: Arc::clone(hops), ..*route }
    };
    routes.iter().map(adapt).collect()
}
