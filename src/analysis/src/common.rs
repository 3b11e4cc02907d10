//! The steps that several questions about one snapshot share.

use samefate_network::Network;
use samefate_network::topology::{Down, LinkId, Topology};
use serde::{Serialize, Serializer};

use crate::device::NamedDevice;
use crate::error::Error;
use crate::network::{Linked, link, links_down, unused_peers};
use crate::options::Options;
use crate::snapshot::Snapshot;
use crate::sources::Sources;

/// A snapshot as a network, with the links that the options take down.
pub struct LinkedSnapshot {
    pub network: Network,
    pub down: Down,
    pub warnings: Vec<String>,
}

impl LinkedSnapshot {
    /// Adds the warnings to `notes`, and then the files that were not read.
    pub fn new(
        snapshot: &Snapshot,
        devices: &[NamedDevice],
        sources: &Sources,
        options: &Options,
        notes: &mut Vec<String>,
    ) -> Result<LinkedSnapshot, Error> {
        // Hosts come and go, so one that no table lists is taken to answer ARP.
        let Linked { network, warnings } = link(snapshot, 0, devices, sources, false)?;
        let mut warnings = crate::notes::warnings(&warnings, sources, options);
        warnings.extend(unused_peers(&snapshot.peers, &[&network]));
        notes.extend(warnings.iter().cloned().chain(snapshot.unread_notes()));
        Ok(LinkedSnapshot { down: links_down(&network, &options.down)?, network, warnings })
    }
}

/// The two ends of each link, as `DEVICE:PORT`.
pub fn link_ends(topology: &Topology, links: &[LinkId]) -> Vec<[String; 2]> {
    links.iter().map(|&link| topology.link_names(topology.link(link))).collect()
}

/// Serializes a list of names and values as an object.
pub fn as_map<S: Serializer>(pairs: &[(impl Serialize, impl Serialize)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}
