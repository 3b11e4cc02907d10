//! The lines and rows that are treated apart when a difference is blamed.

use itertools::Itertools;
use samefate_device::translator::{HostRow, LineKind};

pub(super) fn is_line_of_kind(line: &str, kind: LineKind) -> bool {
    let starts = |text: &str, words: &[&str]| words.iter().any(|word| text.starts_with(word));
    let unnumbered = line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
    match kind {
        LineKind::Framing => starts(line.trim_start(), &["!", "Total", "Load for", "Time source"]),
        LineKind::Remark => {
            unnumbered.trim().is_empty()
                || starts(unnumbered, &["!", "description", "remark", "Building", "Current", "end"])
        }
        LineKind::ListEntry => starts(unnumbered, &["permit", "deny", "access-list", "ip access-"]),
    }
}

pub(super) fn host_row(row: &str) -> Option<HostRow> {
    let words = row.split(' ').collect_vec();
    let is_mac = |word: &&str| word.len() == 14 && word.split('.').all(|hex| u16::from_str_radix(hex, 16).is_ok());
    let is_age = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    match words[..] {
        ["internet", address, age, ref rest @ ..] if is_age(age) => {
            let key = format!("internet {address} {}", rest.join(" "));
            Some(HostRow { address: Some(address.parse().ok()?), key, mac: None })
        }
        [prefix, hop, _] if prefix.ends_with("/32") => {
            let address = prefix.trim_end_matches("/32");
            let row = HostRow { address: Some(address.parse().ok()?), key: row.into(), mac: None };
            (hop == "attached" || hop == address).then_some(row)
        }
        _ => {
            let at = words.iter().take(4).position(is_mac)?;
            let key = words[..at].iter().chain(words[at..].iter().filter(|word| !is_age(word))).join(" ");
            let row = HostRow { address: None, key, mac: Some(words[at].into()) };
            words.iter().any(|word| word.starts_with("dynamic")).then_some(row)
        }
    }
}
