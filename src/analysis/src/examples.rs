//! Prepares example packets to be sent into a lab.

use samefate_hsa::{Field, Header};

use crate::snapshot::Snapshot;

/// This address is locally administered.
const SENDER_MAC: u128 = 0x025a_fe00_0001;

/// Gives a source MAC to the examples that have none, since switches discard a frame from the MAC 0.
///
/// Another MAC is as good a witness only if no rule can tell the two apart.
pub fn sendable(examples: impl Iterator<Item = Header>, snapshots: &[&Snapshot]) -> Vec<Header> {
    let is_free = !snapshots.iter().flat_map(|snapshot| &snapshot.files).any(|file| reads_source_mac(&file.text));
    let with_sender = |example: Header| match example.get(Field::ETH_SRC) {
        0 if is_free => example.with(Field::ETH_SRC, SENDER_MAC),
        _ => example,
    };
    examples.map(with_sender).collect()
}

fn reads_source_mac(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let is_written = |at: usize| text[..at].ends_with("->") || text[..at].ends_with("mod_");
    ["dl_src", "eth_src"].iter().flat_map(|name| text.match_indices(name)).any(|(at, _)| !is_written(at))
}
