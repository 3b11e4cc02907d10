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
    let message = format!("no file gives {side}'s own MAC on {ports}: it is assumed to be the other side's");
    Some(Code::Missing.at(None, message))
}

/// In `pairs`, the lender's name is first.
pub fn tables(borrower: &mut Device, lender: &Device, pairs: &Pairs, [side, other]: [&str; 2]) -> Option<Diagnostic> {
    let names: HashMap<_, _> = pairs.iter().map(|(theirs, ours)| (theirs, ours)).collect();
    let rename = |name: &InterfaceName| names.get(name).copied().unwrap_or(name).clone();
    let (ours, theirs) = (&mut borrower.tables, &lender.tables);
    let is_lacking = |table| !ours.routes.contains_key(table) && lender.computed_for(table).is_none();
    let lacking = theirs.routes.iter().filter(|&(table, _)| is_lacking(table)).collect_vec();
    for (table, routes) in &lacking {
        ours.routes.insert((*table).clone(), Arc::new(renamed(routes, &rename)));
    }
    let arp = |row: &ArpRow| ArpRow { interface: row.interface.as_ref().map(rename), ..*row };
    let mac = |row: &MacRow| MacRow { ports: row.ports.iter().map(rename).collect(), ..*row };
    let blocked = |row: &BlockedPort| BlockedPort { port: rename(&row.port), ..*row };
    let gateway = |row: &GatewayRow| GatewayRow { interface: rename(&row.interface), ..*row };
    let link = |row: &LinkRow| LinkRow { interface: rename(&row.interface), ..*row };
    let taken = [
        ("route", !lacking.is_empty()),
        ("ARP", copy(&mut ours.arp, &theirs.arp, arp)),
        ("MAC", copy(&mut ours.macs, &theirs.macs, mac)),
        ("spanning tree", copy(&mut ours.blocked, &theirs.blocked, blocked)),
        ("gateway", copy(&mut ours.gateways, &theirs.gateways, gateway)),
        ("interface", copy(&mut ours.links, &theirs.links, link)),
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
        let new_hops = || route.hops.iter().map(|hop| hop.map(rename)).sorted().collect();
        let hops = known.entry(route.hops.clone()).or_insert_with(new_hops);
        Route { hops: Arc::clone(hops), ..*route }
    };
    routes.iter().map(adapt).collect()
}
