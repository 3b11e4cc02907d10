//! Recognises the rows of captured tables that are about one learnt host.

use std::net::IpAddr;

use itertools::Itertools;

/// What a row of an ARP, MAC or forwarding table says of a host that was learnt.
pub(super) struct HostRow {
    /// A row of a MAC table has no address, and the other rows have no `mac`.
    pub address: Option<IpAddr>,
    pub mac: Option<String>,
    /// The row without its age, which differs in every capture.
    pub key: String,
}

impl HostRow {
    /// The row must be in lower case, with single spaces.
    pub fn read(row: &str) -> Option<HostRow> {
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
}
