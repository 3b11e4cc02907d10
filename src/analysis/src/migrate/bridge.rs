//! One router as flows, each of which leads back to its line.

use std::collections::BTreeMap;

use itertools::Itertools;
use samefate_hsa::{Diagnostic, Field, Pipeline, Place, Source};
use samefate_ios::is_about_undefined_name;
use samefate_openflow::write::{Legend, Written, write};
use serde::Serialize;

use super::routers::Settled;
use crate::error::Error;
use crate::page::{counted, printable};
use crate::sources::Sources;

pub(super) struct Bridge {
    pub settled: Settled,
    pub pipeline: Pipeline,
    pub written: Written,
    /// Within the output. Empty for a lone bridge.
    pub folder: String,
}

#[derive(Serialize)]
pub(super) struct Summary {
    pub name: String,
    pub folder: String,
    pub flows: usize,
    pub groups: usize,
    pub ports: Vec<NumberedPort>,
    pub picked_macs: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub(super) struct NumberedPort {
    pub before: String,
    pub after: String,
}

struct Lines<'a>(&'a Sources<'a>);

impl Legend for Lines<'_> {
    /// Open vSwitch prints a cookie in hex, so the digits are chosen to read as decimal.
    fn cookie(&self, place: Place) -> u64 {
        u64::from_str_radix(&format!("{}{:08}", place.file.0 + 1, place.line), 16).unwrap_or(0)
    }

    fn remark(&self, source: Source) -> String {
        let line =
            source.place.map(|it| format!("{}:{}: {}", self.0.file(it.file).name, it.line, self.0.quote(it).trim()));
        printable(&line.into_iter().chain(source.note.map(|note| format!("({note})"))).join(" "))
    }
}

impl Bridge {
    pub fn of(settled: Settled, sources: &Sources) -> Result<Bridge, Error> {
        let failed = |problem| sources.error(problem, &settled.name);
        let pipeline = settled.router.lower().map_err(failed)?;
        let written = write(&pipeline, &Lines(sources)).map_err(failed)?;
        Ok(Bridge { settled, pipeline, written, folder: String::new() })
    }

    pub fn ports(&self) -> impl Iterator<Item = (u16, String)> {
        let ports = self.pipeline.ports().filter(|(_, port)| !port.info.control);
        ports.map(|(_, port)| (port.number, port.info.name.clone()))
    }

    pub fn picked_macs(&self) -> BTreeMap<String, String> {
        self.settled
            .picked_macs
            .iter()
            .map(|(name, mac)| (name.clone(), Field::ETH_DST.format((*mac).into())))
            .collect()
    }

    pub fn summary(&self) -> Summary {
        Summary {
            name: self.settled.name.clone(),
            folder: self.folder.clone(),
            flows: self.written.flow_count,
            groups: self.written.group_count,
            ports: self.ports().map(|(number, before)| NumberedPort { before, after: number.to_string() }).collect(),
            picked_macs: self.picked_macs(),
        }
    }
}

/// IOS lets such a name pass, and it is rarely meant to.
pub(super) fn refuse_undefined(bridges: &[Bridge], sources: &Sources) -> Result<(), Error> {
    let of_bridge = |bridge: &Bridge| {
        let met = bridge.pipeline.warnings().iter().filter(|it| is_about_undefined_name(it)).cloned();
        met.chain(bridge.settled.router.undefined_names()).collect_vec()
    };
    let undefined = bridges.iter().flat_map(of_bridge).unique_by(|it| it.place).collect_vec();
    let Some(first) = undefined.first() else { return Ok(()) };
    let mut message = first.message.clone();
    if undefined.len() > 1 {
        message +=
            &format!(" (and {} like it, which `samefate check` lists)", counted(undefined.len() - 1, "more line"));
    }
    let problem =
        Diagnostic::new(first.place, message).hint("define it, or add --allow-undefined to migrate it as it acts");
    Err(sources.error(problem, ""))
}

pub(super) fn notes(bridges: &[Bridge]) -> Vec<String> {
    let note = |applies: &dyn Fn(&Bridge) -> bool, text: &str| {
        let names = bridges.iter().filter(|it| applies(it)).map(|it| &it.settled.name).collect_vec();
        let more = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        names.first().map(|first| format!("{first}{more}: {text}"))
    };
    let notes = [
        note(
            &|it| it.written.unresolved.contains(&4),
            "with no ARP table, packets for unknown next hops go to the controller, which no proof covers; add the output of `show ip arp`",
        ),
        note(
            &|it| it.written.unresolved.contains(&6),
            "IPv6 neighbours are not known, so routed IPv6 goes to the controller; add ipv6 to --ignore",
        ),
        note(
            &|it| !it.settled.picked_macs.is_empty(),
            "no file gives some of the router's MACs, so samefate.yaml records new ones, which neighbours must learn; add the output of `show interfaces` to keep the old ones",
        ),
    ];
    notes.into_iter().flatten().collect()
}
