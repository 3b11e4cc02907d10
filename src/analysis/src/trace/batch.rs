//! Many packets through one device, which is read once. Tests that hold `trace` against a real switch need thousands.

use std::io::Read;

use samefate_hsa::{Header, PortId, Walk, syntax, with_deep_stacks};
use serde::Serialize;

use crate::device::{find_arrival, read_devices};
use crate::error::{Code, Error};
use crate::fate::{FateView, FateViewer};
use crate::options::{Options, in_flag};
use crate::snapshot::{Snapshot, read_stream};
use crate::sources::Sources;

#[derive(Serialize)]
pub struct BatchAnswer {
    pub traces: Vec<BatchTrace>,
}

#[derive(Serialize)]
pub struct BatchTrace {
    pub fates: Vec<FateView>,
}

/// Each line of the input is a port, a space and a packet, which gets no tag or MAC from its port.
pub fn trace_batch(snapshot: &Snapshot, input: impl Read, options: &Options) -> Result<BatchAnswer, Error> {
    let text = read_stream(input, "--batch")?;
    if text.trim().is_empty() {
        let hint = "give a port and a packet on each line";
        return Err(Error::of(Code::Missing, "there is no packet").at("--batch").hint(hint));
    }
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        let devices = read_devices(snapshot, 0, &sources)?;
        let [device] = &devices[..] else {
            let hint = "give that device's files";
            return Err(Error::of(Code::Usage, "a batch is for one device").at(&snapshot.path).hint(hint));
        };
        let pipeline = device.model.lower(&device.name, &sources)?;
        let viewer = FateViewer { device: &device.name, pipeline: &pipeline, sources: &sources };
        let trace = |line: &str| -> Result<_, Error> {
            let (at, packet) = line.rsplit_once(char::is_whitespace).unwrap_or((line, ""));
            // The input may be another file altogether, so no error repeats it.
            let unreadable = |problem| in_flag("--batch", problem).saying("this line does not end in a packet");
            let header = syntax::parse_packet(packet).map_err(unreadable)?.header;
            let (port, _) = find_arrival(device, &pipeline, at.trim_end())
                .map_err(|error| error.saying(format!("this line starts with no port of {}", device.name)))?;
            Ok(BatchTrace { fates: fates(&viewer, port, &header, Walk::default())? })
        };
        let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        let traces = lines.map(|(line, number)| trace(line).map_err(|error| error.at(format!("--batch:{number}"))));
        Ok(BatchAnswer { traces: traces.collect::<Result<_, _>>()? })
    })
}

/// Runs one packet through the viewer's device.
pub(super) fn fates(viewer: &FateViewer, port: PortId, header: &Header, walk: Walk) -> Result<Vec<FateView>, Error> {
    let fates = samefate_hsa::trace(viewer.pipeline, port, header, walk);
    let fates = fates.map_err(|limit| Error::of(Code::Limit, limit.to_string()))?;
    Ok(fates.iter().map(|fate| viewer.view(fate, header)).collect())
}
