//! `show mac address-table`, in any of its layouts.

use samefate_device::config::MacRow;
use samefate_device::interface::VLAN_IDS;
use samefate_device::interface_name::InterfaceName;
use samefate_hsa::{Code, Diagnostic, Place};

use super::port_name;
use crate::words::{is_among, mac, named, number, spells, starts_with_any, whole};

/// Whether a row of each type stays when its port leaves the VLAN.
const TYPES: &[(&str, bool)] =
    &[("dynamic", false), ("static", true), ("self", true), ("secure", true), ("system", false), ("igmp", false)];
/// What stands between the type and the ports, apart from numbers.
const FILLERS: &[&str] = &["yes", "no", "-", "n/a", "pv", "ip", "ipx", "assigned", "other"];
const OWN_PORTS: &[&str] = &["router", "switch", "cpu", "stby-switch"];
const CAPTIONS: &str = "total, displaying, multicast entries, no entries, module, active supervisor[:]";

/// Adds a row, or the ports that wrapped from the row above. Legends and totals add nothing.
/// The columns other than the MAC and the ports vary, so they are told apart by their contents.
pub fn read(line: &str, place: Place, rows: &mut Vec<MacRow>) -> Result<(), Diagnostic> {
    let words: Vec<&str> = line.split([' ', '\t', ',', '*']).filter(|word| !word.is_empty()).collect();
    let is_port = |name: &InterfaceName| name.is_standard() || is_among(name.as_str(), OWN_PORTS);
    let read = match words.iter().position(|word| whole(word, mac).is_some()) {
        Some(index) => row(words.split_at(index), place).map(|row| rows.push(row)),
        None if is_caption(line, &words) => Some(()),
        None => (ports(&words).filter(|ports| ports.iter().all(is_port)).zip(rows.last_mut()))
            .map(|(ports, row)| row.ports.extend(ports)),
    };
    read.ok_or_else(|| {
        Code::Syntax
            .at(place, "can't read this row of the MAC table")
            .hint("capture `show mac address-table` again if it was cut off")
    })
}

/// From the words before the MAC, and the rest.
fn row((before, rest): (&[&str], &[&str]), place: Place) -> Option<MacRow> {
    let [address, kind, rest @ ..] = rest else { return None };
    let is_static = whole(kind, named(TYPES))?;
    let vlan = match before.last().or(rest.first())? {
        label if is_among(label, &["all", "---", "-", "n/a"]) => None,
        // A routed port stands for its internal VLAN, which no frame can name.
        label if port_name(label).is_some_and(|name| name.is_standard()) => Some(0),
        label => Some(whole(label, number).filter(|id| VLAN_IDS.contains(id))?),
    };
    let columns = rest.iter().take_while(|word| is_among(word, FILLERS) || whole(word, number::<u32>).is_some());
    let ports = ports(rest.get(columns.count()..)?)?;
    let is_cut = ports.is_empty() && (spells(kind, "dynamic") || rest.is_empty() && is_static);
    (!is_cut).then_some(MacRow { vlan, mac: whole(address, mac)?, is_static, ports, place })
}

fn ports(words: &[&str]) -> Option<Vec<InterfaceName>> {
    words.iter().map(|word| port_name(word)).collect()
}

fn is_caption(line: &str, words: &[&str]) -> bool {
    words.get(1) == Some(&"-")
        || words.iter().any(|word| is_among(word, &["count:", "table:"]))
        || starts_with_any(line, CAPTIONS)
}
