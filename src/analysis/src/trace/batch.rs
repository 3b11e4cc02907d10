//! Many packets through one device, which is read once. Tests that hold `trace` against a real switch need thousands.

use std::io::Read;

use itertools::Itertools;
use samefate_hsa::{Walk, with_deep_stacks};
use serde_json::json;

use crate::device::{find_arrival, read_devices};
use crate::error::Error;
use crate::fate::FateViewer;
use crate::options::{Options, in_flag};
use crate::report::Report;
use crate::snapshot::{Snapshot, read_stream};
use crate::sources::Sources;

/// Each line is a port, a space and a packet, which gets no tag or MAC from its port. The answer is JSON in any format.
pub fn trace_batch(snapshot: &Snapshot, input: impl Read, options: &Options) -> Result<Report, Error> {
    let text = read_stream(input, "--batch")?;
    if text.trim().is_empty() {
        return Err(Error::new("there is no packet").at("--batch").hint("give a port and a packet on each line"));
    }
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        let devices = read_devices(snapshot, 0, &sources)?;
        let [device] = &devices[..] else {
            return Err(Error::new("a batch is for one device").at(&snapshot.path).hint("give that device's files"));
        };
        let pipeline = device.model.clone().lower(&device.name, &sources)?;
        let viewer = FateViewer { device: &device.name, pipeline: &pipeline, sources: &sources };
        let trace = |line: &str| -> Result<_, Error> {
            let (at, packet) = line.rsplit_once(char::is_whitespace).unwrap_or((line, ""));
            // The input may be another file altogether, so no error repeats it.
            let read = samefate_openflow::parse_packet(packet);
            let unreadable = |problem| in_flag("--batch", problem).saying("this line does not end in a packet");
            let header = read.map_err(unreadable)?.header;
            let (port, _) = find_arrival(device, &pipeline, at.trim_end())
                .map_err(|error| error.saying(format!("this line starts with no port of {}", device.name)))?;
            let fates = samefate_hsa::trace(&pipeline, port, &header, Walk::default())
                .map_err(|limit| Error::limit(limit.to_string()))?;
            Ok(json!({ "fates": fates.iter().map(|fate| viewer.view(fate, &header)).collect_vec() }))
        };
        let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        let traces = lines.map(|(line, number)| trace(line).map_err(|error| error.at(format!("--batch:{number}"))));
        let answer = json!({ "traces": traces.collect::<Result<Vec<_>, _>>()? });
        Ok(Report::new(None, format!("{answer}\n"), answer, vec![]))
    })
}
