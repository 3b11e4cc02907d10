//! `--write-ports`: the pairing as a `samefate.yaml`, to be checked and edited.

use std::path::Path;

use itertools::Itertools;
use samefate_hsa::PortInfo;
use samefate_network::Basis;

use super::devices::DevicePair;
use super::ports::Ports;
use crate::diff::answer::SIDES;
use crate::diff::draft_file::{create, quoted};
use crate::error::Error;
use crate::text::{counted, printable, shell_word};
use crate::watch::Watch;

const HEADING: &str = "\
# Which port is which, as BEFORE: AFTER. Check each GUESS against the cabling.
# Pass this file to `diff --read-ports`, or save it as samefate.yaml in a snapshot's folder.
version: 1
";
const MAX_FACTS: usize = 4;

/// Returns what to tell the user.
pub(in crate::diff) fn write(path: &Path, pairs: &[DevicePair], watch: &Watch) -> Result<String, Error> {
    let (mut lines, mut guessed, mut has_pairs) = (Vec::new(), 0, false);
    for pair in pairs {
        let Some(devices) = pair.both() else { continue };
        let prefix = if pairs.len() > 1 { format!("{}:", pair.name(0)) } else { String::new() };
        let ports = Ports::propose(devices, &pair.stated)?;
        let guesses = ports.guesses();
        lines.extend(draft(&ports, &guesses, &prefix));
        guessed += guesses.len();
        has_pairs |= guessed + ports.pairing.pairs.len() > 0;
    }
    // With no entry under it, `pairs` would not be a map.
    let key = if has_pairs { "pairs:\n" } else { "" };
    let text = format!("{HEADING}{key}{}", lines.iter().map(|line| format!("  {line}\n")).join(""));
    create(path, &text, "use it with --read-ports, or give --write-ports another name", watch)?;
    let (name, guessed) = (path.display().to_string(), counted(guessed, "guessed pair"));
    let word = shell_word(&name);
    Ok(format!("the pairing is drafted in {name}, with {guessed}: check it, then use --read-ports {word}"))
}

fn draft(ports: &Ports, guesses: &[[usize; 2]], prefix: &str) -> Vec<String> {
    let line = |pair: [usize; 2], remark: String| {
        let [before, after] = ports.infos(pair).map(|port| &port.name);
        (pair[0], format!("{}: {}  # {remark}", quoted(&format!("{prefix}{before}")), quoted(after)))
    };
    let found = ports.pairing.pairs.iter().map(|&(pair, basis)| match ports.infos(pair).map(facts) {
        [before, after] if before == after || after.is_empty() => line(pair, format!("{}{before}", basis_words(basis))),
        [before, after] => line(pair, format!("{}; before{before}; after{after}", basis_words(basis))),
    });
    let guessed = guesses.iter().map(|&pair| line(pair, format!("GUESS, by order{}", facts(ports.infos(pair)[0]))));
    let mut lines = found.chain(guessed).sorted().map(|(_, line)| line).collect_vec();
    for (side, label) in SIDES.into_iter().enumerate() {
        let taken = guesses.iter().map(|pair| pair[side]).sorted().collect_vec();
        for &index in ports.pairing.unpaired[side].iter().filter(|index| taken.binary_search(index).is_err()) {
            let port = &ports.sides[side][index];
            lines.push(format!("# UNPAIRED {label}: {}{}", quoted(&format!("{prefix}{}", port.name)), facts(port)));
        }
    }
    lines
}

/// The first few subnets and VLANs of a port, each after a comma.
fn facts(port: &PortInfo) -> String {
    let subnets = port.subnets.iter().map(ToString::to_string);
    let mut all = subnets.chain(port.vlans.iter().map(|id| format!("VLAN {id}")));
    let shown: String = all.by_ref().take(MAX_FACTS).map(|fact| format!(", {fact}")).collect();
    printable(&if all.next().is_some() { shown + ", ..." } else { shown })
}

/// The words that follow "paired".
pub fn basis_words(basis: Basis) -> &'static str {
    match basis {
        Basis::Stated => "as stated",
        Basis::Name => "by name",
        Basis::Mac => "by MAC",
        Basis::Subnet => "by subnet",
        Basis::Vlans => "by VLANs",
    }
}
