//! `show interfaces`. Of each block, only the state and the MAC bear on a fate.

use nom::Parser;
use samefate_device::config::LinkRow;
use samefate_hsa::{Code, Diagnostic, Place};

use super::port_name;
use crate::capture::Line;
use crate::words::{after, keyword, mac, named, word};

#[derive(Default)]
pub struct LinkReader {
    pub rows: Vec<LinkRow>,
    /// The block is indented, so a line that is not is no part of it.
    is_indented: bool,
}

impl LinkReader {
    pub fn read_heading(&mut self, line: &Line) -> Result<(), Diagnostic> {
        self.is_indented = false;
        self.rows.push(states(&line.text, line.place).ok_or_else(|| unreadable(line.place))?);
        Ok(())
    }

    pub fn read(&mut self, line: &Line) -> Result<(), Diagnostic> {
        let text = &*line.text;
        let is_cut_heading = word(text).is_ok_and(|(_, first)| port_name(first).is_some_and(|name| name.is_standard()));
        if line.indent == 0 && (self.is_indented || is_cut_heading) {
            return Err(unreadable(line.place));
        }
        self.is_indented |= line.indent > 0;
        let stated =
            after(text, "hardware is").and_then(|rest| rest.split(',').find_map(|field| after(field, "address is")));
        if let (Some(stated), Some(row)) = (stated, self.rows.last_mut()) {
            row.mac = Some(mac(stated).map_err(|_| unreadable(line.place))?.1);
        }
        Ok(())
    }
}

/// `Gi0/1 is up, line protocol is down (notconnect)`.
fn states(line: &str, place: Place) -> Option<LinkRow> {
    let (physical, protocol) = line.split_once(',')?;
    let (state, (name, _)) = (word, keyword("is")).parse(physical).ok()?;
    let protocol = after(protocol, "line protocol is")?.split([',', '(']).next()?;
    let (_, is_up) = named(&[("up", true), ("down", false)]).parse(protocol).ok()?;
    let has_no_link = !is_up && after(state, "administratively").is_none();
    Some(LinkRow { interface: port_name(name)?, has_no_link, mac: None, place })
}

fn unreadable(place: Place) -> Diagnostic {
    Code::Syntax
        .at(place, "can't read this line of `show interfaces`")
        .hint("capture it again if it was cut off, and put other output in another file or under its prompt")
}
