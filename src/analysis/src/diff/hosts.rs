//! Hosts come and go between two captures. However many differences that makes, they are reported as one.

use std::net::IpAddr;

use itertools::Itertools;
use samefate_hsa::{Cause, Field, Place};

use super::answer::{Difference, Folded};
use super::changes::Changes;
use super::describe::Describer;
use crate::text::counted;

/// Up to this many hosts are each blamed on their own rows.
const FEW_HOSTS: usize = 3;

/// Describes the differences. If `folds`, those that only come from learnt hosts become one, which goes last.
pub(super) fn describe(found: &[samefate_hsa::Difference], describer: &Describer, folds: bool) -> Vec<Difference> {
    let changes = describer.changes;
    let hosts = if folds && !found.is_empty() { count_hosts(changes) } else { 0 };
    if hosts <= FEW_HOSTS {
        return found.iter().map(|difference| describer.difference(difference)).collect();
    }
    let only_hosts_changed =
        changes.lines().all(|place| changes.host_row(place).is_some() || changes.is_framing(place));
    let (routine, others): (Vec<_>, Vec<_>) = found.iter().partition(|difference| {
        // A difference that stands for the further causes may come from anything that changed.
        comes_from_hosts(difference, changes) && (only_hosts_changed || difference.cause != Cause::Others)
    });
    let mut differences = others.into_iter().map(|difference| describer.difference(difference)).collect_vec();
    if let Some(first) = routine.iter().min_by_key(|found| (found.word.is_some(), found.cause == Cause::Others)) {
        let mut folded = describer.difference(first);
        folded.cause = format!("Which hosts were learnt: the tables differ in {}", counted(hosts, "host"));
        folded.packets_complete &= routine.len() == 1;
        if !routine.iter().map(|found| found.word).all_equal() {
            folded.ignorable_as = None;
        }
        let in_ports = routine.iter().map(|found| describer.port_name(&found.example)).unique().collect();
        folded.folded = Some(Folded { hosts, in_ports });
        differences.push(folded);
    }
    differences
}

fn count_hosts(changes: &Changes) -> usize {
    let rows = changes.lines().filter_map(|place| changes.host_row(place)).collect_vec();
    let addresses = rows.iter().filter_map(|row| row.address).unique().count();
    addresses.max(rows.iter().filter_map(|row| row.mac.as_ref()).unique().count())
}

/// Whether the only changed lines on the example's paths are rows about the host that it is sent to.
fn comes_from_hosts(difference: &samefate_hsa::Difference, changes: &Changes) -> bool {
    let places = difference.fates.iter().flatten().flat_map(|fate| &fate.steps).filter_map(|step| step.source.place);
    let changed = places.filter(|&place| changes.is_changed(place)).collect_vec();
    // The row of a next hop decides the fate of other hosts' packets, which is no routine matter.
    let is_destination = |&place: &Place| {
        changes.host_row(place).is_some_and(|row| match row.address {
            Some(IpAddr::V4(address)) => difference.example.header.get(Field::IP_DST) == address.to_bits().into(),
            _ => true,
        })
    };
    let concerns_intent = difference.claim.is_some() || difference.outline.is_some();
    !concerns_intent && !changed.is_empty() && changed.iter().all(is_destination)
}
