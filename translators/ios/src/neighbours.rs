//! Reads `show cdp neighbors` and `show lldp neighbors`, brief or in detail.

use itertools::Itertools;
use samefate_device::translator::{Discovery, Neighbour};
use samefate_hsa::{Code, Diagnostic, Place, Text};

use crate::capture;
use crate::capture::starts_in_any_case;
use crate::interface_name::read_name;
use crate::recognise::{hostnames, is_prompt_of};

/// LLDP's table cuts a name off here, and leaves no space after it.
const NAME_WIDTH: usize = 20;
/// CDP's table shortens the type of an interface to this.
const TYPE_WIDTH: usize = 3;

/// The neighbours that a device's files list, but not those under the prompt of another device.
pub fn neighbours(texts: &[Text]) -> Vec<Neighbour> {
    let found = texts.iter().flat_map(|&text| listed(text).entries).collect_vec();
    let has_prompt = found.iter().any(|(prompt, _)| prompt.is_some());
    let names = if has_prompt { texts.iter().flat_map(|text| hostnames(text.text)).collect() } else { vec![] };
    let is_own = |prompt: &str| names.is_empty() || names.iter().any(|name| is_prompt_of(prompt, name));
    found.into_iter().filter(|(prompt, _)| prompt.is_none_or(is_own)).map(|(_, neighbour)| neighbour).collect()
}

/// Refuses a listing that visibly stops short, since a link that is lost makes traffic seem blocked.
pub fn check(text: Text) -> Result<(), Diagnostic> {
    listed(text).cut_at.map_or(Ok(()), |place| {
        Err(Code::LossyCapture
            .at(place, "this list of neighbours is cut off")
            .hint("capture it again after `terminal length 0`"))
    })
}

#[derive(Default)]
struct Listed<'a> {
    /// Each with the name in the prompt above it.
    entries: Vec<(Option<&'a str>, Neighbour)>,
    cut_at: Option<Place>,
}

fn listed(text: Text<'_>) -> Listed<'_> {
    let mut all = Listed::default();
    if !mentions_port_id(text.text) {
        return all;
    }
    let (mut reader, mut prompt, mut lines) = (Reader::default(), None, capture::lines(text));
    let mut stub = None;
    for line in lines.by_ref().flatten() {
        if line.is_exec {
            // A listing that was given up at the pager is made good by a later one that was not.
            if reader.is_listing {
                all.cut_at = line.cut_at;
            }
            (reader, prompt, stub) = (Reader::default(), line.device, None);
            continue;
        }
        let (was_in_table, may_be_cut) = (reader.table.is_some(), capture::ends_file(text, &line));
        let found = reader.read(&line.text, line.place);
        let is_cut_row = may_be_cut && was_in_table && reader.table.is_some() && found.is_none();
        let is_cut_entry = reader.table.is_none() && reader.device.is_some();
        stub = (is_cut_row && !starts_in_any_case(&line.text, "tot") || is_cut_entry).then_some(line.place);
        all.entries.extend(found.map(|neighbour| (prompt, Neighbour { may_be_cut, ..neighbour })));
    }
    if reader.is_listing {
        all.cut_at = lines.cut_at().or(stub);
    }
    all
}

/// Every kind of listing says "port id". Looking for that first spares a large route table a second reading.
fn mentions_port_id(text: &str) -> bool {
    const PORT: &[u8] = b"port";
    let starts = text.as_bytes().windows(PORT.len()).positions(|bytes| bytes.eq_ignore_ascii_case(PORT));
    starts.filter_map(|start| text.get(start + PORT.len()..)).any(|rest| starts_in_any_case(rest.trim_start(), "id"))
}

#[derive(Default)]
struct Reader {
    /// A heading or an entry has come since the last command.
    is_listing: bool,
    table: Option<Discovery>,
    /// This and the two below are what earlier lines of the entry gave.
    device: Option<String>,
    local_port: Option<String>,
    port: Option<String>,
}

impl Reader {
    fn read(&mut self, line: &str, place: Place) -> Option<Neighbour> {
        let words = line.split_whitespace().collect_vec();
        let lower = words.join(" ").to_lowercase();
        let (label, value) = line.split_once(':').map_or(("", ""), |(label, value)| (label, value.trim()));
        let (discovery, local_port, device, port) = match &*label.split_whitespace().join(" ").to_lowercase() {
            "device id" => {
                *self = Reader { device: Some(value.into()), is_listing: true, ..Reader::default() };
                return None;
            }
            "interface" if lower.contains("port id") => {
                let (local, far) = value.split_once(',')?;
                (Discovery::Cdp, local.trim().into(), self.device.take()?, far.split_once(':')?.1.trim().into())
            }
            "local intf" => {
                *self = Reader { local_port: Some(value.into()), is_listing: true, ..Reader::default() };
                return None;
            }
            "port id" => {
                self.port = Some(value.into());
                return None;
            }
            "system name" => (Discovery::Lldp, self.local_port.take()?, value.into(), self.port.take()?),
            _ if lower.starts_with("device id local int") => {
                let table = if lower.contains("intrfce") { Discovery::Cdp } else { Discovery::Lldp };
                *self = Reader { table: Some(table), is_listing: true, ..Reader::default() };
                return None;
            }
            _ if lower.starts_with("total ") && lower.contains("entries") => {
                *self = Reader { is_listing: true, ..Reader::default() };
                return None;
            }
            _ => {
                let discovery = self.table?;
                // A long name has a line to itself.
                let above = std::mem::replace(&mut self.device, (words.len() == 1).then(|| line.into()));
                let (device, local_port) = start_of_row(&words).or_else(|| start_of_crowded_row(line))?;
                let device = Some(device).filter(|name| !name.is_empty()).or(above)?;
                (discovery, local_port, device, far_port(&words, discovery)?)
            }
        };
        Some(Neighbour { discovery, local_port, device, name_width: NAME_WIDTH, port, place, may_be_cut: false })
    }
}

/// The neighbour's name, and the local port, which stands before the hold time.
fn start_of_row(words: &[&str]) -> Option<(String, String)> {
    let times = words.iter().positions(|word| word.parse::<u32>().is_ok());
    times.cartesian_product([1, 2]).find_map(|(time, width)| {
        let (name, port) = words[..time].split_at(time.checked_sub(width)?);
        let port = port.concat();
        read_name(&port).is_standard().then(|| (name.join(" "), port))
    })
}

fn start_of_crowded_row(line: &str) -> Option<(String, String)> {
    let (name, rest) = line.split_at_checked(NAME_WIDTH)?;
    Some((name.into(), start_of_row(&rest.split_whitespace().collect_vec())?.1))
}

fn far_port(words: &[&str], discovery: Discovery) -> Option<String> {
    let [.., before, last] = words else { return None };
    // The platform may run into the port's type.
    let kind = if discovery == Discovery::Cdp { before.get(before.len().saturating_sub(TYPE_WIDTH)..) } else { None };
    let spaced = kind.filter(|kind| kind.chars().all(char::is_alphabetic)).map(|kind| format!("{kind}{last}"));
    Some(spaced.filter(|name| read_name(name).is_standard()).unwrap_or(last.to_string()))
}

#[cfg(test)]
mod tests {
    use samefate_hsa::FileId;

    use super::*;

    fn read(text: &str) -> Vec<String> {
        let found = neighbours(&[Text { file: FileId(0), text }]);
        found.iter().map(|row| format!("{} {} {}", row.local_port, row.device, row.port)).collect()
    }

    #[test]
    fn rows_may_wrap_and_columns_may_touch() {
        let cdp = "Device ID        Local Intrfce     Holdtme    Capability  Platform  Port ID\n\
            core.example.com\n                 Ten 1/1/3         173              R I   ASR1002-H Ten 0/1/0\n\
            S1               Gig 0             130              S I   WS-C2960-Gig 0/23\n\
            cam              Fas 0/1           130              H     IP Camera eth0\n";
        assert_eq!(read(cdp), ["Ten1/1/3 core.example.com Ten0/1/0", "Gig0 S1 Gig0/23", "Fas0/1 cam eth0"]);
        let lldp = "Device ID           Local Intf     Hold-time  Capability      Port ID\n\
            a-very-long-name.exaGi0/2          120        R               Gi0/0\n\
            Desk Phone 500      Gi0/3          120        S               7\n\nTotal entries displayed: 2\n";
        assert_eq!(read(lldp), ["Gi0/2 a-very-long-name.exa Gi0/0", "Gi0/3 Desk Phone 500 7"]);
    }

    #[test]
    fn spacing_does_not_matter() {
        let brief = "Device ID Local Intrfce Holdtme Capability Platform Port ID\nr2 Gig 0/1 173 R ISR4331 Gig 0/2\n";
        let detail = "Device ID: r2\nInterface: Gig0/1, Port ID (outgoing port): Gig0/2\n";
        for (listing, space) in [brief, detail].into_iter().cartesian_product(["\t", "  ", "\u{a0}"]) {
            assert_eq!(read(&listing.replace(' ', space)), ["Gig0/1 r2 Gig0/2"], "{space:?}");
        }
    }

    #[test]
    fn a_table_ends_at_the_next_command() {
        let log = "Device ID Local Intrfce Holdtme Capability Platform Port ID\nR1#show vlan\nusers Gi0/1 10 a b\n";
        assert_eq!(read(log), [""; 0]);
    }
}
