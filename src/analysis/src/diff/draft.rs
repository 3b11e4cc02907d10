//! `--write-ports`: the pairing as a `samefate.yaml`, to be checked and edited.

use std::io::Write;
use std::path::Path;

use itertools::Itertools;
use samefate_hsa::PortInfo;

use super::job::Job;
use super::ports::{self, Ports};
use super::text::basis_name;
use crate::error::Error;
use crate::page::{counted, printable, shell_word};

const HEADING: &str = "\
# Which port is which, as BEFORE: AFTER. Check each GUESS against the cabling.
# Pass this file to `diff --read-ports`, or save it as samefate.yaml in a snapshot's folder.
version: 1
pairs:
";
const MAX_FACTS: usize = 4;

/// Returns what to tell the user.
pub(super) fn write(path: &Path, jobs: &[Job]) -> Result<String, Error> {
    let mut lines = Vec::new();
    for job in jobs {
        let [Some(before), Some(after)] = job.devices else { continue };
        let prefix = if jobs.len() > 1 { format!("{}:", before.name) } else { String::new() };
        lines.extend(draft(&ports::propose([before, after], &job.stated)?, &prefix));
    }
    let is_pair = |line: &String| !line.starts_with('#');
    // With no entry under it, `pairs` would not be a map.
    let heading = if lines.iter().any(is_pair) { HEADING } else { HEADING.trim_end_matches("pairs:\n") };
    let text: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    create(path, &format!("{heading}{text}"), "use it with --read-ports, or give --write-ports another name")?;
    let guesses = lines.iter().filter(|line| line.contains("\"  # GUESS")).count();
    let name = path.display().to_string();
    Ok(format!(
        "the pairing is drafted in {name}, with {}: check it, then use --read-ports {}",
        counted(guesses, "guessed pair"),
        shell_word(&name)
    ))
}

fn draft(ports: &Ports, prefix: &str) -> Vec<String> {
    let line = |pair: [usize; 2], remark: String| {
        let [before, after] = ports.infos(pair).map(|port| &port.name);
        (pair[0], format!("{}: {}  # {remark}", quoted(&format!("{prefix}{before}")), quoted(after)))
    };
    let found = ports.pairing.pairs.iter().map(|&(pair, basis)| match ports.infos(pair).map(facts) {
        [before, after] if before == after || after.is_empty() => line(pair, format!("{}{before}", basis_name(basis))),
        [before, after] => line(pair, format!("{}; before{before}; after{after}", basis_name(basis))),
    });
    let guesses = ports.guesses();
    let guessed = guesses.iter().map(|&pair| line(pair, format!("GUESS, by order{}", facts(ports.infos(pair)[0]))));
    let mut lines = found.chain(guessed).sorted().map(|(_, line)| line).collect_vec();
    for (side, label) in ["before", "after"].into_iter().enumerate() {
        let taken = guesses.iter().map(|pair| pair[side]).sorted().collect_vec();
        for &index in ports.pairing.unpaired[side].iter().filter(|index| taken.binary_search(index).is_err()) {
            let port = &ports.sides[side][index];
            lines.push(format!("# UNPAIRED {label}: {}{}", quoted(&format!("{prefix}{}", port.name)), facts(port)));
        }
    }
    lines
}

fn facts(port: &PortInfo) -> String {
    let subnets = port.subnets.iter().map(ToString::to_string);
    let mut all = subnets.chain(port.vlans.iter().map(|id| format!("VLAN {id}")));
    let shown: String = all.by_ref().take(MAX_FACTS).map(|fact| format!(", {fact}")).collect();
    printable(&if all.next().is_some() { shown + ", ..." } else { shown })
}

/// A YAML string in plain ASCII.
pub(super) fn quoted(name: &str) -> String {
    let escape = |c: char| match c {
        ' '..='~' if !"\"\\".contains(c) => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    format!("\"{}\"", name.chars().map(escape).join(""))
}

/// The file appears whole or not at all, and never in another's place.
pub(super) fn create(path: &Path, text: &str, if_taken: &str) -> Result<(), Error> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let written = crate::watch::unbroken(|| {
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path)).and_then(|mut file| {
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path).map_err(|failure| failure.error)
        })
    });
    written.map(drop).map_err(|problem| match problem.kind() {
        std::io::ErrorKind::AlreadyExists => {
            Error::new("the file exists already, and is left as it is").at(path.display()).hint(if_taken)
        }
        kind => Error::new(format!("can't be written: {kind}")).at(path.display()).hint("check the folder"),
    })
}
