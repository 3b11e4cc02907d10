//! Makes the lines that aren't modelled, with all that the neutral device needs to know about their words.

use itertools::Itertools;

use samefate_device::interface::Interface;
use samefate_device::opaque::{Definition, Feature, Footprint, LineTraits, OpaqueLine, PacketScope};
use samefate_device::routing::Family;
use samefate_hsa::Place;
use samefate_syntax::Statement;

use crate::commands::{Kind, Stated};
use crate::interface_name::names_within;
use crate::words::{after, has_word, number, starts_with_any, tidy, without_no};

/// The footprint of a line that could do anything to any packet.
pub const ANY_PACKET: Footprint = Footprint::Packets(PacketScope::Any);

pub fn line(place: Place, text: &str, footprint: Footprint, what: impl Into<Feature>) -> OpaqueLine {
    in_block(place, String::new(), tidy(text), footprint, what.into())
}

/// A command of the tree, with the headers of its blocks.
pub fn command(command: Stated, footprint: Footprint, what: impl Into<Feature>) -> OpaqueLine {
    let context = command.headers().last().map(|header| tidy(header.text())).unwrap_or_default();
    let submodes = command.headers().filter(|header| matches!(header.kind(), Kind::Submode(_)));
    OpaqueLine {
        submodes: submodes.map(|header| tidy(header.text())).collect_vec().into_iter().rev().collect(),
        ..in_block(command.place(), context, tidy(command.text()), footprint, what.into())
    }
}

pub fn record(interface: &mut Interface, place: Place, text: &str, footprint: Footprint, what: impl Into<Feature>) {
    interface.opaque_lines.push(line(place, text, footprint, what));
}

/// Each line, split into its `no` and its command.
pub fn statements(lines: &[OpaqueLine]) -> impl DoubleEndedIterator<Item = Statement<'_>> {
    lines.iter().map(|line| Statement::new(&line.text, line.place))
}

/// The same for the lines of a definition, if there is one.
pub fn defining(definition: Option<&Definition>) -> impl Iterator<Item = Statement<'_>> {
    let lines = definition.into_iter().flat_map(|definition| definition.lines.iter().zip(&definition.places));
    lines.map(|(text, &place)| Statement::new(text, place))
}

/// A line that states a default is inert, unless it takes back an opaque one, as `no ip directed-broadcast` can.
pub fn reversal(place: Place, text: &str, lines: &[OpaqueLine]) -> Option<OpaqueLine> {
    let negation = after(text, "no");
    let is_alike = |(a, b): (&str, &str)| a.bytes().zip(b.bytes()).all(|(a, b)| a.eq_ignore_ascii_case(&b));
    let is_reversed = |line: &&OpaqueLine| match (negation, after(&line.text, "no")) {
        (Some(_), Some(_)) | (None, None) => false,
        (ours, theirs) => {
            let theirs = theirs.unwrap_or(&line.text).split_whitespace();
            ours.unwrap_or(text).split_whitespace().zip(theirs).all(is_alike)
        }
    };
    let reversed = lines.iter().filter(|line| line.context.is_empty()).find(is_reversed)?;
    Some(line(place, text, reversed.footprint, reversed.what))
}

fn in_block(place: Place, context: String, text: String, footprint: Footprint, what: Feature) -> OpaqueLine {
    let starts = |phrases| starts_with_any(&text, phrases);
    let says = |phrases| starts(phrases) || starts_with_any(&context, phrases);
    let mut traits = LineTraits {
        nameless_bytes: text.len() - names_in(&text).len(),
        list_is_optional: starts("snmp[-server], tftp-server"),
        stops_all_traffic: stops_all_traffic(&text),
        relays_broadcasts: starts("ip helper[-address]"),
        tunes_spanning_tree: starts("span[ning-tree]"),
        starts_process: !starts("no, ip ospf, ipv6 ospf") && after(&context, "router").is_none(),
        imports_routes: starts("route-t[arget], import, export ipv4, route-replicate"),

        ..LineTraits::default()
    };
    if footprint == Footprint::Learning && !says("ospfv3, router ospfv3, router isis") {
        traits.family = Some(if says("ipv6, address-f[amily] ipv6") { Family::V6 } else { Family::V4 });
    }
    if matches!(footprint, Footprint::Packets(PacketScope::Beside | PacketScope::Dscp)) {
        let whole_line = format!("{context} {text}");
        let has_word = |keyword| has_word(&whole_line, keyword);
        let is_mirror =
            what != Feature::Unknown && starts_with_any(without_no(whole_line.trim()), "mo[nitor] s[ession]");
        if !is_mirror || has_word("d[estination]") {
            traits.takes_over = names_within(&whole_line).into_iter().unique().collect();
        }
        // A mirror of another type routes its copies, and with `ingress` its destination takes frames in.
        let sends_on = is_mirror && ["t[ype]", "ing[ress]", "rem[ote]"].into_iter().any(has_word);
        traits.copies_stay_on_path = what != Feature::Unknown && !sends_on;
    }
    OpaqueLine { place, context, submodes: vec![], text, footprint, what, traits }
}

/// The end of a line that could hold names. The numbers of a process, and of a gateway group and its election, are none.
fn names_in(line: &str) -> &str {
    let gateway = after(line, "standb[y]").or_else(|| after(line, "vrrp")).or_else(|| after(line, "glbp"));
    let setting = gateway.map(|rest| number::<u16>(rest).map_or(rest, |(setting, _)| setting));
    let is_election = setting.is_some_and(|setting| starts_with_any(setting, "timers, priority, preempt"));
    if is_election || after(line, "router").is_some() { "" } else { setting.unwrap_or(line) }
}

/// Whether a line is storm control that lets no unicast frame in, or no ARP request.
fn stops_all_traffic(line: &str) -> bool {
    let level = after(line, "storm-control u[nicast] l[evel]").or(after(line, "storm-control b[roadcast] l[evel]"));
    let rising = level.and_then(|rest| rest.split_whitespace().find(|typed| !["bps", "pps"].contains(typed)));
    rising.is_some_and(|typed| typed.trim_end_matches(['k', 'm', 'g']).parse() == Ok(0.0))
}
