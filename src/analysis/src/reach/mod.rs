//! `reach`: in which states of the links some traffic arrives.

mod answer;
mod delivery;
pub(crate) mod example;
mod extent;
mod question;
pub(crate) mod reply;

use itertools::Itertools;
use samefate_hsa::with_deep_stacks;
use samefate_network::topology::LinkId;

use crate::apply::read_changed;
use crate::common::LinkedSnapshot;
use crate::drawing::route::Wiring;
use crate::error::Error;
use crate::examples::sendable;
use crate::network::peers_to_state;
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;
use question::{Question, traffic};

pub use answer::*;
pub use reply::{MissedState, ReplyView};

/// Whether traffic that comes in at one `DEVICE:PORT` gets `to` another, or without that, where it gets.
pub fn reach(snapshot: &Snapshot, from: &str, to: Option<&str>, options: &Options) -> Result<ReachAnswer, Error> {
    with_deep_stacks(|| {
        let sources = &Sources::new(&[snapshot], options)?;
        let at = if options.device.is_some() { "" } else { from };
        let (mut devices, mut notes) = read_changed(snapshot, at, sources, options)?;
        if let (Some(name), None) = (&options.device, &options.apply) {
            devices.retain(|device| device.name.eq_ignore_ascii_case(name.trim()));
        }
        let LinkedSnapshot { ref network, down: always_down, warnings } =
            LinkedSnapshot::new(snapshot, &devices, sources, options, &mut notes)?;
        let all_links = 0..network.topology().links().len() as LinkId;
        let links = all_links.filter(|&link| !always_down.contains(link)).collect_vec();
        let failures = options.failures(links.len())?;
        let traffic = traffic(network, from, to, options)?;
        let question = Question { network, traffic, always_down, links, failures, sources, options };
        let findings = if to.is_some() {
            Findings::Delivery(delivery::by_worst_port(question)?)
        } else {
            notes.splice(0..0, extent::untried_ports_note(&question));
            Findings::Extent(extent::find(&question)?)
        };

        let (mut examples, mut wiring) = (Vec::new(), Wiring::default());
        if options.wants_examples {
            let headers = match &findings {
                Findings::Delivery(delivery) => delivery.witnesses.iter().flat_map(Witness::headers).collect_vec(),
                Findings::Extent(extent) => extent.reached.iter().map(|reached| &reached.packets.header).collect(),
            };
            examples = sendable(headers.into_iter().cloned(), &[snapshot]);
        }
        if options.draws {
            wiring.add(network.topology());
        }
        let (Findings::Delivery(Delivery { undecided, .. }) | Findings::Extent(Extent { undecided, .. })) = &findings;
        let unknown_peers =
            peers_to_state(network, undecided.iter().map(|doubt| (doubt.line.file.as_ref(), doubt.line.line)), sources);
        Ok(ReachAnswer { findings, unknown_peers, notes, warnings, examples, wiring, home: snapshot.home() })
    })
}
