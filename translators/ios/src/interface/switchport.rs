//! The `switchport` commands of one port.

use samefate_device::interface::{Switchport, VLAN_IDS, VlanSet};
use samefate_device::link::TrunkMode;
use samefate_hsa::{Code, Diagnostic, Place};
use samefate_syntax::Statement;

use crate::words::{after, is_just, number, whole};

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

pub(super) fn bad_vlan(place: Place) -> Diagnostic {
    Code::Syntax.at(place, "can't read this VLAN").hint("give a number from 1 to 4094")
}

fn vlan_id(text: &str) -> Option<u16> {
    whole(text, number).filter(|id| VLAN_IDS.contains(id))
}

/// Runs what follows `[no] switchport`. `false` if it is not a command that we model.
pub fn run(port: &mut Switchport, line: Statement) -> Result<bool, Diagnostic> {
    let set = |slot: &mut Option<(u16, Place)>, rest: Statement| {
        let id = vlan_id(rest.text);
        *slot = id.and_then(|id| line.stating((id, line.place)));
        let is_read = id.is_some() || line.is_negated;
        // A word in place of the number, such as `dot1p`, is left to the catalogue.
        let is_word = rest.text.trim_start().starts_with(char::is_alphabetic);
        if is_read || is_word { Ok(is_read) } else { Err(bad_vlan(line.place)) }
    };
    if let Some(mode) = line.after("m[ode]") {
        let stated = MODES.into_iter().find(|(name, _)| mode.is_just(name)).map(|(_, mode)| mode);
        // The modes that aren't modelled, such as that of a private VLAN, negotiate no trunk.
        port.mode = line.stating((stated.unwrap_or(TrunkMode::Access), line.place));
        Ok(stated.is_some() || line.is_negated)
    } else if line.is_just("non[egotiate]") {
        port.nonegotiate = line.stating(line.place);
        Ok(true)
    } else if let Some(rest) = line.after("t[runk] e[ncapsulation]") {
        port.dot1q = (!line.is_negated && rest.is_just("d[ot1q]")).then_some(line.place);
        port.uses_isl = !line.is_negated && rest.is_just("i[sl]");
        Ok(rest.is_just("d[ot1q]"))
    } else if let Some(rest) = line.after("a[ccess] v[lan]") {
        set(&mut port.access, rest)
    } else if let Some(rest) = line.after("vo[ice] v[lan]") {
        set(&mut port.voice, rest)
    } else if let Some(rest) = line.after("t[runk] n[ative] v[lan]") {
        set(&mut port.native, rest)
    } else if let Some(rest) = line.after("t[runk] a[llowed] v[lan]") {
        port.allowed = if line.is_negated { None } else { Some((edited_list(port, rest)?, line.place)) };
        Ok(true)
    } else {
        Ok(line.is_bare())
    }
}

fn edited_list(port: &Switchport, Statement { text, place, .. }: Statement) -> Result<VlanSet, Diagnostic> {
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
