//! `show mac address-table`, in any of its layouts.

use samefate_hsa::{Diagnostic, Place};

use crate::interface_name::InterfaceName;
use crate::words::{mac, number, spells, whole};

/// The columns other than the MAC and the ports vary, so they are told apart by their contents.
#[derive(Clone, Debug)]
pub struct MacRow {
    pub vlan: Option<u16>,
    pub mac: u64,
    pub is_static: bool,
    pub ports: Vec<InterfaceName>,
    pub place: Place,
}

impl MacRow {
    /// Adds a row, or the ports that wrapped from the row above. Legends and totals add nothing.
    pub fn read(line: &str, place: Place, rows: &mut Vec<MacRow>) -> Result<(), Diagnostic> {
        let words: Vec<&str> = line.trim_start_matches('*').split_whitespace().collect();
        let last = words.last().copied().unwrap_or_default();
        let ports: Vec<_> = last.split(',').filter(|port| !port.is_empty()).map(InterfaceName::new).collect();
        let has_type = |kinds: &[&str]| words.iter().any(|word| kinds.iter().any(|kind| spells(word, kind)));
        match words.iter().find_map(|word| whole(word, mac)) {
            Some(mac) if words.len() > 2 => {
                let vlan = words.iter().take(3).find_map(|word| whole(word, number));
                rows.push(MacRow { vlan, mac, is_static: has_type(&["static", "self"]), ports, place });
            }
            None if words.len() == 1 && ports.iter().any(InterfaceName::is_standard) => {
                rows.last_mut().into_iter().for_each(|row| row.ports.extend_from_slice(&ports));
            }
            None if !words.first().is_some_and(|first| first.starts_with(|c: char| c.is_ascii_digit())) => {}
            _ => {
                return Err(Diagnostic::new(place, "can't read this row of the MAC table")
                    .hint("capture `show mac address-table` again if it was cut off"));
            }
        }
        Ok(())
    }
}
