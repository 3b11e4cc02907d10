//! Hosts come and go between two captures. However many differences that makes, they are one entry.

use std::net::IpAddr;

use itertools::Itertools;
use samefate_hsa::{Cause, Difference, Field, Header, Place};

use super::changes::Changes;
use super::findings::{Entry, Folded};
use super::narrator::Narrator;
use crate::page::counted;

/// Up to this many hosts are each blamed on their own rows.
const FEW_HOSTS: usize = 3;

/// What a row of an ARP, MAC or CEF table says of a host that was learnt.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct HostRow {
    /// `None` in a MAC table.
    pub address: Option<IpAddr>,
    /// The row without its age, which differs in every capture.
    pub key: String,
    mac: Option<String>,
}

impl HostRow {
    /// The row must be in lower case, with single spaces.
    pub fn read(row: &str) -> Option<HostRow> {
        let words = row.split(' ').collect_vec();
        let is_mac = |word: &&str| word.len() == 14 && word.split('.').all(|it| u16::from_str_radix(it, 16).is_ok());
        let is_age = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
        match words[..] {
            ["internet", address, age, ref rest @ ..] if is_age(age) => {
                let key = format!("internet {address} {}", rest.join(" "));
                Some(HostRow { address: Some(address.parse().ok()?), key, mac: None })
            }
            [prefix, hop, _] if prefix.ends_with("/32") => {
                let address = prefix.trim_end_matches("/32");
                let row = HostRow { address: Some(address.parse().ok()?), key: row.into(), mac: None };
                (hop == "attached" || hop == address).then_some(row)
            }
            _ => {
                let at = words.iter().take(4).position(is_mac)?;
                let key = words[..at].iter().chain(words[at..].iter().filter(|word| !is_age(word))).join(" ");
                let row = HostRow { address: None, key, mac: Some(words[at].into()) };
                words.iter().any(|word| word.starts_with("dynamic")).then_some(row)
            }
        }
    }

    /// The row of a next hop decides the fate of other hosts' packets, which is no routine matter.
    fn is_for_destination(&self, header: &Header) -> bool {
        !matches!(self.address, Some(IpAddr::V4(address)) if header.get(Field::IP_DST) != address.to_bits().into())
    }
}

fn count_hosts(changes: &Changes) -> usize {
    let rows = changes.lines().filter_map(|place| changes.host_row(place)).collect_vec();
    let addresses = rows.iter().filter_map(|row| row.address).unique().count();
    addresses.max(rows.iter().filter_map(|row| row.mac.as_ref()).unique().count())
}

pub(super) fn entries(differences: &[Difference], narrator: &Narrator, folds: bool) -> Vec<Entry> {
    let changes = narrator.changes;
    let hosts = if folds && !differences.is_empty() { count_hosts(changes) } else { 0 };
    if hosts <= FEW_HOSTS {
        return differences.iter().map(|difference| narrator.entry(difference)).collect();
    }
    let only_hosts_changed = changes.lines().all(|place| changes.host_row(place).is_some() || changes.is_remark(place));
    let is_routine = |difference: &&Difference| {
        let steps = difference.fates.iter().flatten().flat_map(|fate| &fate.steps);
        let changed = steps.filter_map(|step| step.source.place).filter(|&it| changes.is_changed(it)).collect_vec();
        let is_host = |&place: &Place| {
            changes.host_row(place).is_some_and(|row| row.is_for_destination(&difference.example.header))
        };
        let stands_alone = difference.claim.is_some() || difference.outline.is_some();
        // The further causes may be anything that changed.
        !stands_alone
            && !changed.is_empty()
            && changed.iter().all(is_host)
            && (only_hosts_changed || difference.cause != Cause::Others)
    };
    let (routine, others): (Vec<_>, Vec<_>) = differences.iter().partition(is_routine);
    let mut entries = others.into_iter().map(|difference| narrator.entry(difference)).collect_vec();
    if let Some(first) = routine.iter().min_by_key(|it| (it.word.is_some(), it.cause == Cause::Others)) {
        let mut entry = narrator.entry(first);
        entry.title = format!("Which hosts were learnt: the tables differ in {}", counted(hosts, "host"));
        entry.packets_complete &= routine.len() == 1;
        entry.ignorable_as = entry.ignorable_as.filter(|_| routine.iter().map(|it| it.word).all_equal());
        let in_ports = routine.iter().map(|it| narrator.port_name(&it.example)).unique().collect();
        entry.folded = Some(Folded { hosts, in_ports });
        entries.push(entry);
    }
    entries
}
