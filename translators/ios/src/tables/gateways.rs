//! `show standby` and `show vrrp`, in full or brief.

use std::net::IpAddr;

use nom::Parser;
use samefate_device::config::GatewayRow;
use samefate_device::interface_name::InterfaceName;
use samefate_hsa::{Code, Diagnostic, Place};

use super::port_name;
use crate::words::{after, named, whole, word};

const BEFORE_ADDRESS: &str = "virtual ip address is, hot standby ip address is, link-local virtual ipv6 address is";

/// Whether the router answers for the group in each state.
const STATES: &[(&str, bool)] = &[
    ("active", true),
    ("master", true),
    ("standby", false),
    ("backup", false),
    ("listen", false),
    ("speak", false),
    ("learn", false),
    ("init[ial]", false),
    ("disabled", false),
];

#[derive(Default)]
enum Layout {
    #[default]
    Between,
    /// A block whose address has not come yet, with its state if that has.
    Block(InterfaceName, Place, Option<bool>),
    Brief {
        /// How many follow the state. The last is the group's address.
        columns: usize,
        /// A long name has a line to itself.
        wrapped: Option<(InterfaceName, Place)>,
    },
}

#[derive(Default)]
pub struct GatewayReader {
    pub rows: Vec<GatewayRow>,
    layout: Layout,
}

impl GatewayReader {
    pub fn read_heading(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        self.close()?;
        let (rest, first) = word(line).map_err(|_| unreadable(place))?;
        self.layout = if after(rest, "- group").is_some() {
            Layout::Block(port_name(first).ok_or_else(|| unreadable(place))?, place, None)
        } else {
            Layout::Brief { columns: if line.to_lowercase().contains("master") { 2 } else { 3 }, wrapped: None }
        };
        Ok(())
    }

    pub fn abandon(&mut self) {
        self.layout = Layout::Between;
    }

    pub fn close(&mut self) -> Result<(), Diagnostic> {
        match std::mem::take(&mut self.layout) {
            Layout::Block(_, place, _) | Layout::Brief { wrapped: Some((_, place)), .. } => Err(unreadable(place)),
            _ => Ok(()),
        }
    }

    pub fn read(&mut self, line: &str, place: Place) -> Result<(), Diagnostic> {
        self.try_read(line, place).ok_or_else(|| unreadable(place))
    }

    fn try_read(&mut self, line: &str, place: Place) -> Option<()> {
        match &mut self.layout {
            // Timers, priorities and peers.
            Layout::Between => {}
            Layout::Block(interface, _, is_active) => {
                let starting = |starts: &'static str| starts.split(", ").find_map(|start| after(line, start));
                if let Some(rest) = starting("state is, local state is") {
                    *is_active = Some(named(STATES).parse(rest.split(',').next()?).ok()?.1);
                } else if let Some(rest) = starting(BEFORE_ADDRESS) {
                    self.rows.extend(row(interface.clone(), (*is_active)?, word(rest).ok()?.1)?);
                    self.layout = Layout::Between;
                }
            }
            Layout::Brief { columns, wrapped } => {
                let words: Vec<&str> = line.split_whitespace().collect();
                if let ([name], None) = (&words[..], &wrapped) {
                    *wrapped = Some((port_name(name)?, place));
                    return Some(());
                }
                let interface = wrapped.take().map(|(name, _)| name).or_else(|| port_name(words.first()?))?;
                let state = |(index, text)| Some((index, whole(text, named(STATES))?));
                let (index, is_active) = words.iter().copied().enumerate().find_map(state)?;
                let mut later = words.iter().skip(index + 1).filter(|text| !text.starts_with('('));
                self.rows.extend(row(interface, is_active, later.nth(*columns - 1)?)?);
            }
        }
        Some(())
    }
}

/// `Some(None)` for a group that has no address yet.
fn row(interface: InterfaceName, is_active: bool, address: &str) -> Option<Option<GatewayRow>> {
    match address.parse::<IpAddr>() {
        Ok(address) => Some(Some(GatewayRow { interface, address, is_active })),
        Err(_) => ["unknown", "no"].iter().any(|none| address.eq_ignore_ascii_case(none)).then_some(None),
    }
}

fn unreadable(place: Place) -> Diagnostic {
    Code::Syntax
        .at(place, "can't read the state and the address of this HSRP or VRRP group")
        .hint("capture `show standby` or `show vrrp` again if it was cut off")
}
