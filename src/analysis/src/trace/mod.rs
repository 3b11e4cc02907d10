//! `trace`: what happens to one packet, or to the last of a session, and why.

mod answer;
mod batch;
mod picks;
mod session;
mod session_file;
mod tracer;

use itertools::Itertools;
use samefate_hsa::with_deep_stacks;
use samefate_network::Wanted;
use samefate_network::topology::Links;

use crate::apply::read_changed;
use crate::device::{NamedDevice, find_device, pick_device};
use crate::error::{Code, Error};
use crate::network::{find_place, link, links_down};
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use session::Arrival;
use tracer::Tracer;

pub use answer::{Fates, Played, TraceAnswer};
pub use batch::{BatchAnswer, BatchTrace, trace_batch};
pub use session::Session;

/// Follows each packet in the state that those before it left, starting with none.
pub fn trace(snapshot: &Snapshot, session: &Session, options: &Options) -> Result<TraceAnswer, Error> {
    // A trace is too short to be stopped on its way.
    options.cancellation.check().map_err(|limit| Error::of(Code::Limit, limit.to_string()))?;
    with_deep_stacks(|| {
        let sources = Sources::new(&[snapshot], options)?;
        // With --apply, --device names the device that the change is for.
        let picks_change = options.apply.is_some() && options.device.is_some();
        let last = session.arrivals.last().filter(|_| !picks_change).map(Arrival::place).unwrap_or_default();
        let (devices, notes) = read_changed(snapshot, &last, &sources, options)?;
        let notes = [notes, snapshot.unread_notes(), session.notes.clone()].concat();
        let ports = session.each(|arrival| {
            // The two sides of a comparison may call their only device by different names.
            let place = if devices.len() == 1 { arrival.at.clone() } else { arrival.place() };
            pick_device(&devices, options.device.as_deref(), &place).map(|(device, port)| (device, port.to_string()))
        })?;
        let tracer = Tracer::new(session, &sources, options, notes)?;
        let needs_routes = !options.down.is_empty() || !snapshot.peers.is_empty();
        if devices.len() == 1 && !needs_routes && !devices[0].model.has_leaks() {
            return tracer.in_device(&devices[0], devices[0].model.clone(), &ports, false);
        }

        let linked = link(snapshot, 0, &devices, &sources, true)?;
        let state = linked.network.state(links_down(&linked.network, &options.down)?, false);
        let place = |((device, port), arrival): (&(&NamedDevice, String), &Arrival)| {
            let find = |port: &str| find_place(&linked.network, &format!("{}:{port}", device.name), "--at").ok();
            find(port).filter(|&place| arrival.packet.in_port.as_deref().is_none_or(|port| find(port) == Some(place)))
        };
        if (options.device.is_none() || picks_change)
            && let Some(places) = ports.iter().zip(&session.arrivals).map(place).collect::<Option<Vec<_>>>()
        {
            return tracer.in_network(&state, &places, &linked.warnings);
        }
        let Ok(name) = ports.iter().map(|(device, _)| &device.name).all_equal_value() else {
            return Err(across_devices(session, &ports, &linked.network));
        };
        let index = find_device(&devices, name)?;
        let routes = state.device_routes(index, &Wanted::ALL, &mut Links::new());
        let model = devices[index].model.in_situation(&routes.situation)?;
        tracer.in_device(&devices[index], model, &ports, devices.len() > 1)
    })
}

/// Why a session whose packets arrive at several devices can't be followed through the network.
fn across_devices(session: &Session, ports: &[(&NamedDevice, String)], network: &samefate_network::Network) -> Error {
    let unknown = ports.iter().enumerate().find_map(|(index, (device, port))| {
        let error = find_place(network, &format!("{}:{port}", device.name), "--at").err()?;
        Some(session.place(index, error))
    });
    let error = Error::of(Code::Usage, "the packets arrive at several devices, but the trace is kept to one");
    unknown.unwrap_or(error.hint("leave out --device, and in_port in the packets"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cancelled_trace_is_a_limit() -> Result<(), Box<dyn std::error::Error>> {
        let flows = tempfile::NamedTempFile::with_suffix(".txt")?;
        std::fs::write(&flows, "priority=1,ip actions=output:2\n")?;
        let (snapshot, options) = (Snapshot::open(&flows)?, Options::default());
        let session = Session::of_flags(&["1".into()], &["tcp".into()], &[])?;
        trace(&snapshot, &session, &options)?;
        options.cancellation.cancel();
        assert!(trace(&snapshot, &session, &options).is_err_and(|error| error.is_limit()));
        Ok(())
    }
}
