//! Reads the block of one interface, with its inner modes.

use itertools::Itertools;
use nom::Parser;
use nom::branch::alt;
use samefate_device::interface::{Direction, Interface};
use samefate_device::interface_name::Medium;
use samefate_device::opaque::{Feature, Footprint, PacketScope};
use samefate_device::routing::Family;
use samefate_hsa::{Diagnostic, Place};
use samefate_syntax::Command;

use super::Interpreter;
use crate::catalogue::Treatment;
use crate::commands::{Kind, Stated, VRRP_GROUP, name_of, own_lines};
use crate::opaque::{ANY_PACKET, record};
use crate::words::{address, after, is_just, keyword, number, whole, without_no, word};
use crate::{catalogue, interface, opaque};

impl<'t> Interpreter<'t> {
    pub(super) fn interface(&mut self, header: Stated<'t>) -> Result<Interface, Diagnostic> {
        let mut interface = interface::with_defaults(name_of(header), header.place());
        for line in header.children() {
            let (text, place) = (line.text(), line.place());
            match *line.kind() {
                Kind::Unknown => {}
                // Whether the default is up or down depends on the platform.
                Kind::Reset => record(&mut interface, place, text, ANY_PACKET, "a reset to the platform's defaults"),
                Kind::LinkType => record(&mut interface, place, text, Footprint::State, "how a link carries packets"),
                Kind::Submode(mode) if *mode == VRRP_GROUP => self.vrrp_group(&mut interface, line)?,
                _ => {
                    let earlier = if line.is_pasted() { lines_of(&interface) } else { vec![] };
                    self.interface_line(&mut interface, line)?;
                    let undone = earlier.into_iter().filter(|earlier| !lines_of(&interface).contains(earlier));
                    self.config.undone.extend(undone.map(|gone| [gone, place]));
                    for inner in own_lines(line) {
                        self.submode_line(&mut interface, inner, ANY_PACKET, "a line of an inner mode");
                    }
                }
            }
        }
        Ok(interface)
    }

    fn interface_line(&mut self, interface: &mut Interface, line: Stated<'t>) -> Result<(), Diagnostic> {
        let (text, place) = (line.text(), line.place());
        self.config.can_switch |= after(without_no(text), "sw[itchport]").is_some();
        if interface.runs_ip() && interface.tag.is_some() && after(text, "no enc[apsulation]").is_some() {
            let what = "the removal of a tag, which may take the addresses with it";
            record(interface, place, text, Footprint::State, what);
        }
        if interface::run(interface, text, place)? {
            return Ok(());
        }
        match catalogue::in_interface(text) {
            Some(Treatment::Opaque(footprint, what)) => record(interface, place, text, footprint, what),
            None => record(interface, place, text, ANY_PACKET, Feature::Unknown),
            Some(treatment) => {
                interface.opaque_lines.extend(opaque::reversal(place, text, &interface.opaque_lines));
                self.file(line, treatment);
            }
        }
        Ok(())
    }

    /// Its headers go before its text, so that no reader takes it for a line of the interface itself.
    fn submode_line(&mut self, interface: &mut Interface, line: Stated, footprint: Footprint, what: &'static str) {
        if catalogue::is_comment(line.text()) {
            return self.config.mark_inert(line);
        }
        let inner_headers = line.headers().filter(|header| *header.kind() != Kind::Interface).collect_vec();
        let path = inner_headers.into_iter().rev().chain([line]).map(Command::text).join(" > ");
        record(interface, line.place(), &path, footprint, what);
    }

    /// A live IPv4 group of VRRPv3 has the addresses and the MAC of an older one.
    fn vrrp_group(&mut self, interface: &mut Interface, header: Stated) -> Result<(), Diagnostic> {
        const ELECTION: &str = "which router is the gateway";
        let group = whole(header.text(), (word, number::<u8>, word, keyword("ipv4"))).map(|(_, group, ..)| group);
        let is_live = !header.children().any(|line| is_just(line.text(), "sh[utdown]"));
        record(interface, header.place(), header.text(), Footprint::State, ELECTION);
        for line in own_lines(header) {
            let rank = alt((keyword("p[rimary]").map(|_| ""), keyword("s[econdary]").map(|_| "secondary")));
            let is_address = after(without_no(line.text()), "add[ress]").is_some();
            match group.zip(whole(line.text(), (keyword("add[ress]"), address, rank))) {
                Some((group, (_, shared, rank))) if is_live => {
                    interface::run(interface, &format!("vrrp {group} ip {shared} {rank}"), line.place())?;
                }
                _ if is_live && is_address => {
                    let reach = if group.is_some() { PacketScope::Any } else { PacketScope::Ipv6 };
                    self.submode_line(interface, line, Footprint::Packets(reach), "a shared gateway address");
                }
                _ => self.submode_line(interface, line, Footprint::State, ELECTION),
            }
        }
        Ok(())
    }

    /// Platforms differ in whether a fresh port is up, and whether it switches. Later lines may say both.
    pub(super) fn settle_reset(&mut self, header: Stated) {
        let is_reset = header.children().next().is_some_and(|first| *first.kind() == Kind::Reset);
        if !is_reset || !header.children().any(|line| is_just(without_no(line.text()), "sh[utdown]")) {
            return;
        }
        let reset = header.children().next().map(Command::place);
        let can_switch = self.config.can_switch;
        let Some(port) = self.config.interfaces.get_mut(&name_of(header)) else { return };
        let may_switch = can_switch && matches!(port.name.medium(), Medium::Ethernet | Medium::Bundle);
        if port.shutdown.is_some() || !may_switch || port.is_routed || port.switchport.is_some() {
            port.opaque_lines.retain(|line| Some(line.place) != reset);
        }
    }
}

/// The modelled lines of an interface that a later one can take out.
fn lines_of(interface: &Interface) -> Vec<Place> {
    let groups = Family::BOTH.into_iter().cartesian_product([Direction::In, Direction::Out]);
    let groups = groups.filter_map(|(family, direction)| Some(interface.access_group(family, direction)?.1));
    let addresses = Family::BOTH.into_iter().flat_map(|family| interface.addresses_of(family)).map(|(_, place)| place);
    let bundle = interface.bundle.as_ref().map(|(_, place)| *place);
    groups.chain(addresses).chain(interface.shutdown).chain(bundle).collect()
}
