//! Finds and takes the lines of a feature among those that a config has not modelled yet.

use samefate_device::interface::Interface;
use samefate_device::interface_name::Medium;
use samefate_device::opaque::{Feature, Footprint, OpaqueLine};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use crate::opaque::statements;
use crate::words::{starts_with_any, without_no};

/// Whether packets arrive on the interface, and leave by it, in our model.
pub fn is_lowered(interface: &Interface) -> bool {
    let name = &interface.name;
    let is_carried = name.is_port()
        || interface.has_bridge
        || interface.tag.is_some()
        || matches!(name.medium(), Medium::Vlan | Medium::Bundle);
    is_carried && interface.switchport.is_none() && interface.bundle.is_none()
}

/// What follows the phrase, in each line that starts with it.
pub fn commands<'a>(lines: &'a [OpaqueLine], phrase: &'static str) -> impl Iterator<Item = Statement<'a>> {
    statements(lines).filter_map(move |line| line.after(phrase))
}

/// Whether a line, with or without `no`, starts with one of the phrases, which are separated by commas.
pub fn is_any_command(line: &str, phrases: &'static str) -> bool {
    starts_with_any(without_no(line), phrases)
}

/// Marks the commands and blocks of a feature that is modelled. No packet meets them, but a change to one is undecided.
pub fn keep_as_state(lines: &mut [OpaqueLine], phrases: &'static str) {
    lines.iter_mut().filter(|line| is_under(line, phrases)).for_each(|line| line.footprint = Footprint::State);
}

/// The same for timeouts and helpers, which also count against a device of another kind.
pub fn keep_as_setting(lines: &mut [OpaqueLine], phrases: &'static str) {
    lines.iter_mut().filter(|line| is_under(line, phrases)).for_each(|line| line.footprint = Footprint::Setting);
}

/// Whether a known line is one of these commands, or in the block of one.
pub fn is_under(line: &OpaqueLine, phrases: &'static str) -> bool {
    line.what != Feature::Unknown && is_any_command(header_of(line), phrases)
}

/// The header of the line's block, or else the line itself.
pub fn header_of(line: &OpaqueLine) -> &str {
    if line.context.is_empty() { &line.text } else { &line.context }
}

/// Takes the lines of a command that holds one value, which each line replaces and `no` clears.
pub fn take_last<T>(
    lines: &mut Vec<OpaqueLine>,
    phrase: &'static str,
    mut read: impl FnMut(&str, Place) -> Option<T>,
) -> Option<T> {
    let mut last = None;
    for line in commands(lines, phrase) {
        last = line.stating(read(line.text, line.place)?);
    }
    lines.retain(|line| !is_any_command(&line.text, phrase));
    last
}
