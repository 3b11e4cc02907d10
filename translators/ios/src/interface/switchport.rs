//! The `switchport` commands of one port.

use samefate_device::interface::{Switchport, VLAN_IDS, VlanSet};
use samefate_device::link::TrunkMode;
use samefate_hsa::{Code, Diagnostic, Place};

use crate::words::{after, end, is_just, number, whole};

const MODES: [(&str, TrunkMode); 4] = [
    ("a[ccess]", TrunkMode::Access),
    ("t[runk]", TrunkMode::Trunk),
    ("dy[namic] a[uto]", TrunkMode::DynamicAuto),
    ("dy[namic] d[esirable]", TrunkMode::DynamicDesirable),
];

/// Reads `10,20-29`.
pub fn read_vlans(text: &str) -> Option<VlanSet> {
    let range = |part: &str| {
        let (low, high) = part.split_once('-').unwrap_or((part, part));
        Some(vlan_id(low)?..=vlan_id(high)?).filter(|range| !range.is_empty())
    };
    Some(text.split(',').map(range).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}

/// A port with no mode is dynamic auto.
pub fn with_defaults() -> Switchport {
    Switchport { is_dynamic_by_default: true, ..Switchport::default() }
}

fn vlan_id(text: &str) -> Option<u16> {
    whole(text, number).filter(|id| VLAN_IDS.contains(id))
}

/// Runs what follows `[no] switchport`. `false` if it is not a command that we model.
pub fn run(port: &mut Switchport, text: &str, negated: bool, place: Place) -> Result<bool, Diagnostic> {
    let set = |slot: &mut Option<(u16, Place)>, rest: &str| {
        let id = vlan_id(rest);
        *slot = if negated { None } else { id.map(|id| (id, place)) };
        // A word in place of the number, such as `dot1p`, is left to the catalogue.
        match id.is_some() || negated || rest.trim_start().starts_with(char::is_alphabetic) {
            true => Ok(id.is_some() || negated),
            false => Err(Code::Syntax.at(place, "can't read this VLAN").hint("give a number from 1 to 4094")),
        }
    };
    if let Some(mode) = after(text, "m[ode]") {
        let stated = MODES.into_iter().find(|(name, _)| is_just(mode, name)).map(|(_, mode)| mode);
        // The modes that aren't modelled, such as that of a private VLAN, negotiate no trunk.
        port.mode = (!negated).then(|| (stated.unwrap_or(TrunkMode::Access), place));
        Ok(stated.is_some() || negated)
    } else if is_just(text, "non[egotiate]") {
        port.nonegotiate = (!negated).then_some(place);
        Ok(true)
    } else if let Some(rest) = after(text, "t[runk] e[ncapsulation]") {
        port.dot1q = (!negated && is_just(rest, "d[ot1q]")).then_some(place);
        port.uses_isl = !negated && is_just(rest, "i[sl]");
        Ok(is_just(rest, "d[ot1q]"))
    } else if let Some(rest) = after(text, "a[ccess] v[lan]") {
        set(&mut port.access, rest)
    } else if let Some(rest) = after(text, "vo[ice] v[lan]") {
        set(&mut port.voice, rest)
    } else if let Some(rest) = after(text, "t[runk] n[ative] v[lan]") {
        set(&mut port.native, rest)
    } else if let Some(rest) = after(text, "t[runk] a[llowed] v[lan]") {
        port.allowed = if negated { None } else { Some((edited_list(port, rest, place)?, place)) };
        Ok(true)
    } else {
        Ok(end(text).is_ok())
    }
}

fn edited_list(port: &Switchport, text: &str, place: Place) -> Result<VlanSet, Diagnostic> {
    let held = port.allowed.map_or_else(VlanSet::all, |(vlans, _)| vlans);
    let list = |keyword| after(text, keyword).and_then(read_vlans);
    (read_vlans(text))
        .or_else(|| list("ad[d]").map(|more| held.with(more)))
        .or_else(|| list("r[emove]").map(|fewer| held.without(fewer)))
        .or_else(|| list("e[xcept]").map(|others| VlanSet::all().without(others)))
        .or_else(|| is_just(text, "al[l]").then(VlanSet::all))
        .or_else(|| is_just(text, "n[one]").then(VlanSet::default))
        .ok_or_else(|| {
            Code::Syntax
                .at(place, "can't read this list of VLANs")
                .hint("write it as 10,20-29, with numbers from 1 to 4094, and check that the line is whole")
        })
}
