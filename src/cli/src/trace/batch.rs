//! Many packets through one device, which is read once. Tests that hold `trace` against a real switch need thousands.

use std::io::{self, Read};

use itertools::Itertools;
use samefate_hsa::{Walk, with_deep_stacks};
use serde_json::json;

use crate::device::{find_arrival, read_devices};
use crate::error::Error;
use crate::fate::FateViewer;
use crate::options::{Options, in_flag};
use crate::report::Report;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

/// Each line is a port, a space and a packet, which gets no tag or MAC from its port. The answer is JSON in any format.
pub(crate) fn trace_batch(snapshot: &Snapshot, input: impl Read, options: &Options) -> Result<Report, Error> {
    let lines = io::read_to_string(input).map_err(|problem| Error::new(problem.to_string()).at("--batch"))?;
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        let devices = read_devices(snapshot, 0, &sources)?;
        let [device] = &devices[..] else {
            return Err(Error::new("a batch is for one device").at(&snapshot.path).hint("give that device's files"));
        };
        let pipeline = device.model.clone().lower(&device.name, &sources)?;
        let viewer = FateViewer { device: &device.name, pipeline: &pipeline, sources: &sources };
        let trace = |line: &str| -> Result<_, Error> {
            let (at, packet) = line.rsplit_once(' ').unwrap_or((line, ""));
            let header = samefate_openflow::parse_packet(packet).map_err(|problem| in_flag("--batch", problem))?.header;
            let (port, _) = find_arrival(device, &pipeline, at)?;
            let fates = samefate_hsa::trace(&pipeline, port, &header, Walk::default())
                .map_err(|limit| Error::limit(limit.to_string()))?;
            Ok(json!({ "fates": fates.iter().map(|fate| viewer.view(fate, &header)).collect_vec() }))
        };
        let answer = json!({ "traces": lines.lines().map(trace).collect::<Result<Vec<_>, _>>()? });
        Ok(Report::new(None, format!("{answer}\n"), answer, vec![]))
    })
}
