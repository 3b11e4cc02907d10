//! One router as flows, each of which leads back to its line.

use std::collections::BTreeMap;

use itertools::Itertools;
use samefate_hsa::{Code, Field, Pipeline, Place, Source};
use samefate_openflow::write::{Legend, Written, write};
use serde::Serialize;

use super::routers::FrozenRouter;
use crate::error::Error;
use crate::sources::Sources;
use crate::text::{counted, printable};

pub(super) struct Bridge {
    pub router: FrozenRouter,
    pub pipeline: Pipeline,
    pub written: Written,
    /// The bridge's folder within the output, which is empty for a lone bridge.
    pub folder: String,
}

#[derive(Serialize)]
pub struct WrittenDevice {
    pub name: String,
    pub folder: String,
    pub flows: usize,
    pub groups: usize,
    pub ports: Vec<NumberedPort>,
    pub picked_macs: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct NumberedPort {
    pub before: String,
    pub after: String,
}

/// Ties each flow to the line that it comes from.
impl Legend for Sources<'_> {
    /// Open vSwitch prints a cookie in hex, so the digits are chosen to read as decimal.
    fn cookie(&self, place: Place) -> u64 {
        u64::from_str_radix(&format!("{}{:08}", place.file.0 + 1, place.line), 16).unwrap_or(0)
    }

    fn remark(&self, source: Source) -> String {
        let quote = |at: Place| format!("{}:{}: {}", self.file(at.file).name, at.line, self.quote(at).trim());
        let line = source.place.map(quote);
        printable(&line.into_iter().chain(source.note.map(|note| format!("({note})"))).join(" "))
    }
}

impl Bridge {
    pub fn of(mut router: FrozenRouter, sources: &Sources) -> Result<Bridge, Error> {
        router.device.leaves_relay_to_controller = true;
        let failed = |problem| sources.error(problem, &router.name);
        let pipeline = router.device.lower().map_err(failed)?;
        let written = write(&pipeline, sources).map_err(failed)?;
        Ok(Bridge { router, pipeline, written, folder: String::new() })
    }

    pub fn ports(&self) -> impl Iterator<Item = (u16, String)> {
        let ports = self.pipeline.ports().filter(|(_, port)| !port.info.control);
        ports.map(|(_, port)| (port.number, port.info.name.clone()))
    }

    pub fn picked_macs(&self) -> BTreeMap<String, String> {
        let formatted = |(name, mac): &(String, u64)| (name.clone(), Field::ETH_DST.format((*mac).into()));
        self.router.picked_macs.iter().map(formatted).collect()
    }

    pub fn summary(&self) -> WrittenDevice {
        WrittenDevice {
            name: self.router.name.clone(),
            folder: self.folder.clone(),
            flows: self.written.flow_count,
            groups: self.written.group_count,
            ports: self.ports().map(|(number, before)| NumberedPort { before, after: number.to_string() }).collect(),
            picked_macs: self.picked_macs(),
        }
    }
}

/// A router may accept a name that nothing defines, but that is rarely what its author meant.
pub(super) fn refuse_undefined(bridges: &[Bridge], sources: &Sources) -> Result<(), Error> {
    let of_bridge = |bridge: &Bridge| {
        let met = bridge.pipeline.warnings().iter().filter(|warning| warning.code == Code::UndefinedName).cloned();
        met.chain(bridge.router.device.undefined_names()).collect_vec()
    };
    let undefined = bridges.iter().flat_map(of_bridge).unique_by(|warning| warning.place).collect_vec();
    let Some(first) = undefined.first() else { return Ok(()) };
    let mut message = first.message.clone();
    if undefined.len() > 1 {
        message +=
            &format!(" (and {} like it, which `samefate check` lists)", counted(undefined.len() - 1, "more line"));
    }
    let hint = "define it, or add --allow-undefined to migrate it as it acts";
    Err(sources.error(Code::UndefinedName.at(first.place, message).hint(hint), ""))
}
