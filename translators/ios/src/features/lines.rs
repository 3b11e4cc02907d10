//! Finds and takes the lines of a feature among those that a config has not modelled yet.

use samefate_device::interface::Interface;
use samefate_device::interface_name::Medium;
use samefate_device::opaque::{Feature, Footprint, OpaqueLine};
use samefate_hsa::Place;

use crate::words::{after, starts_with_any, without_no};

/// Whether packets arrive on the interface, and leave by it, in our model.
pub fn is_lowered(interface: &Interface) -> bool {
    let name = &interface.name;
    let is_carried =
        name.is_port() || interface.tag.is_some() || matches!(name.medium(), Medium::Vlan | Medium::Bundle);
    is_carried && interface.switchport.is_none() && interface.bundle.is_none()
}

/// What follows a phrase in a line, and whether `no` came before it.
pub fn command<'a>(line: &'a str, phrase: &'static str) -> Option<(&'a str, bool)> {
    let negation = after(line, "no");
    Some((after(negation.unwrap_or(line), phrase)?, negation.is_some()))
}

/// Whether a line, with or without `no`, starts with one of the phrases, which are separated by commas.
pub fn is_any_command(line: &str, phrases: &'static str) -> bool {
    starts_with_any(without_no(line), phrases)
}

/// Marks the commands and blocks of a feature that is modelled. No packet meets them, but a change to one is undecided.
pub fn keep_as_state(lines: &mut [OpaqueLine], phrases: &'static str) {
    for line in lines.iter_mut().filter(|line| line.what != Feature::Unknown) {
        if is_any_command(if line.context.is_empty() { &line.text } else { &line.context }, phrases) {
            line.footprint = Footprint::State;
        }
    }
}

/// Takes the lines of a command that holds one value, which each line replaces and `no` clears.
pub fn take_last<T>(
    lines: &mut Vec<OpaqueLine>,
    phrase: &'static str,
    mut read: impl FnMut(&str, Place) -> Option<T>,
) -> Option<T> {
    let mut last = None;
    for line in lines.iter() {
        if let Some((rest, negated)) = command(&line.text, phrase) {
            let value = read(rest, line.place)?;
            last = (!negated).then_some(value);
        }
    }
    lines.retain(|line| command(&line.text, phrase).is_none());
    last
}
