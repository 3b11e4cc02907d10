//! Reads the output of `ovs-ofctl show` and `dump-ports-desc`.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use samefate_hsa::syntax::port_number::LOCAL;
use samefate_hsa::syntax::tokens::lower_case;
use samefate_hsa::{Code, Diagnostic, Place};

use crate::lines::port_line;
use crate::sections::{Section, cut_off};

/// How a bridge looks up IP fragments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FragmentMode {
    /// Every fragment, even the first, is looked up with its ports and ICMP type at zero.
    #[default]
    Normal,
    Drop,
    /// First fragments show their ports.
    NxMatch,
}

#[derive(Clone, Debug)]
pub struct ListedPort {
    pub place: Place,
    pub name: String,
    pub mac: Option<u64>,
    /// The words of its `config` and `state` lines, in upper case.
    pub flags: BTreeSet<String>,
}

impl ListedPort {
    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(flag)
    }

    pub fn is_blocked(&self) -> bool {
        self.has("STP_BLOCK") || self.has("STP_LEARN")
    }

    pub fn is_down(&self) -> bool {
        self.has("PORT_DOWN") || self.has("LINK_DOWN")
    }
}

#[derive(Clone, Debug, Default)]
pub struct PortList {
    pub ports: BTreeMap<u16, ListedPort>,
    pub fragments: Option<FragmentMode>,
    /// Some list came from a command with no filter, so there are no other ports.
    pub is_whole: bool,
}

/// The bridge's name, which its `LOCAL` port bears.
pub fn bridge_name<'a>(section: &Section<'a>) -> Option<&'a str> {
    let mut ports = section.lines.iter().filter_map(|line| port_line(line.text).ok());
    ports.find(|(_, (number, ..))| *number == LOCAL).map(|(_, (_, name, _))| name)
}

fn sign_of_cut(section: &Section) -> Option<&'static str> {
    let holds = |words: &str| section.lines.iter().any(|line| lower_case(line.text).contains(words));
    let mut last_port = section.lines.iter().rev().take_while(|line| port_line(line.text).is_err());
    if holds("frags=") {
        None
    } else if holds("capabilities:") {
        Some("this port list lacks its last line, which gives `frags=`")
    } else {
        let lacks_state = holds("state:") && !last_port.any(|line| lower_case(line.text).contains("state:"));
        (lacks_state && holds("ofpst_port_desc")).then_some("the last port of this list lacks its state")
    }
}

impl PortList {
    /// The number of each name that only one port has. OpenFlow cuts long names, so several may share one.
    pub fn numbers(&self) -> BTreeMap<String, u16> {
        let holders = self.ports.iter().map(|(&number, port)| (&port.name, number)).into_group_map();
        holders.into_iter().filter(|(_, all)| all.len() == 1).map(|(name, all)| (name.clone(), all[0])).collect()
    }

    pub fn add(&mut self, section: &Section) -> Result<(), Diagnostic> {
        // A list that lost ports would make outputs to them count as nothing.
        if let Some((last, symptom)) = section.lines.last().zip(sign_of_cut(section)) {
            return Err(
                cut_off(section.place_of(last), symptom).hint("save the whole output of `ovs-ofctl show BRIDGE`")
            );
        }
        self.is_whole |= section.filter.is_none();
        let mut current = None;
        for line in &section.lines {
            let place = section.place_of(line);
            let hint = "save the output of `ovs-ofctl show BRIDGE` unchanged";
            let unreadable = || Code::Syntax.at(place, "can't read this line of the port list").hint(hint);
            if let Ok((_, (number, name, mac))) = port_line(line.text) {
                let port = ListedPort { place, name: name.into(), mac: mac.map(|mac| mac as u64), flags: [].into() };
                if self.ports.entry(number).or_insert(port).name != name {
                    return Err(Code::Conflict
                        .at(place, format!("port {number} is listed under two names"))
                        .hint("give each bridge its own folder, or assign the files in samefate.yaml"));
                }
                current = Some(number);
                continue;
            }
            let text = lower_case(line.text);
            if let Some((_, mode)) = text.split_once("frags=") {
                self.fragments = Some(match mode.split_whitespace().next() {
                    Some("normal") => FragmentMode::Normal,
                    Some("drop") => FragmentMode::Drop,
                    Some("nx-match") => FragmentMode::NxMatch,
                    _ => return Err(unreadable()),
                });
                continue;
            }
            let (label, words) = text.split_once(':').ok_or_else(unreadable)?;
            match label.trim() {
                "config" | "state" => {
                    let port = current.and_then(|number| self.ports.get_mut(&number)).ok_or_else(unreadable)?;
                    let says_something = |word: &&str| !["0", "live", "stp_forward"].contains(word);
                    port.flags.extend(words.split_whitespace().filter(says_something).map(str::to_ascii_uppercase));
                }
                "n_tables" | "capabilities" | "actions" | "current" | "advertised" | "supported" | "peer" | "speed" => {
                }
                label if label.starts_with("ofpt_") || label.starts_with("ofpst_") => {}
                _ => return Err(unreadable()),
            }
        }
        Ok(())
    }
}
