//! Interface names, however they are shortened, and what kind of interface each implies.

use itertools::Itertools;
use nom::bytes::complete::{tag, take_while};
use nom::character::complete::u16 as unit;
use nom::combinator::opt;
use samefate_device::interface_name::{InterfaceKind, InterfaceName, Medium};
use samefate_hsa::{Code, Diagnostic, Place};

use crate::words::{Parsed, after, keyword, named, spells, whole, word};

/// IOS takes one dot in a name. The limit keeps a name with thousands of them cheap.
const MAX_PARENTS: usize = 4;

const TYPES: &[(&str, Medium)] = &[
    ("G[igabitEthernet]", Medium::Ethernet),
    ("F[astEthernet]", Medium::Ethernet),
    ("E[thernet]", Medium::Ethernet),
    ("Te[nGigabitEthernet]", Medium::Ethernet),
    ("Tw[oGigabitEthernet]", Medium::Ethernet),
    ("Twe[ntyFiveGigE]", Medium::Ethernet),
    ("Fi[veGigabitEthernet]", Medium::Ethernet),
    ("Fo[rtyGigabitEthernet]", Medium::Ethernet),
    ("Hu[ndredGigE]", Medium::Ethernet),
    ("Ap[pGigabitEthernet]", Medium::Ethernet),
    ("S[erial]", Medium::PointToPoint),
    ("POS", Medium::PointToPoint),
    ("AT[M]", Medium::PointToPoint),
    ("As[ync]", Medium::PointToPoint),
    ("Ce[llular]", Medium::PointToPoint),
    ("L[oopback]", Medium::Loopback),
    ("Nu[ll]", Medium::Null),
    ("Vl[an]", Medium::Vlan),
    ("Po[rt-channel]", Medium::Bundle),
    ("BV[I]", Medium::Bridged),
    ("BD[I]", Medium::Bridged),
    ("Tu[nnel]", Medium::PointToPoint),
    ("Di[aler]", Medium::PointToPoint),
    ("Mu[ltilink]", Medium::PointToPoint),
    ("Group-Async", Medium::PointToPoint),
    ("Virtual-T[emplate]", Medium::PointToPoint),
    ("Virtual-A[ccess]", Medium::PointToPoint),
    ("Virtual-PPP", Medium::PointToPoint),
    ("VirtualPortGroup", Medium::PointToPoint),
    ("NVI", Medium::PointToPoint),
    ("nve", Medium::PointToPoint),
];

/// A name of no known type, such as `out_dmz`, is an Ethernet port.
pub fn read_name(typed: &str) -> InterfaceName {
    let typed: String = typed.split_whitespace().collect();
    let (kind, unit) = typed.split_at(typed.find(|c: char| c.is_ascii_digit()).unwrap_or(typed.len()));
    let is_unit = !unit.is_empty() && unit.chars().all(|c| c.is_ascii_digit() || "/.:".contains(c));
    let known = TYPES.iter().find(|(spelling, _)| is_unit && spells(kind, spelling));
    let full = known.map_or_else(|| typed.clone(), |(spelling, _)| spelling.replace(['[', ']'], "") + unit);

    let stem = full.len() - unit.len();
    let named = |parent: Option<InterfaceName>, end: usize| {
        let full = &full[..end];
        let medium = if parent.is_some() { Medium::Subinterface } else { known.map_or(Medium::Ethernet, |row| row.1) };
        let vlan = full.strip_prefix("Vlan").and_then(|id| id.parse().ok());
        let (is_standard, is_tunnel) = (known.is_some(), full.starts_with("Tunnel"));
        InterfaceName::of_kind(full, InterfaceKind { medium, is_standard, is_tunnel, vlan, parent })
    };
    let dots =
        unit.rmatch_indices('.').take(if is_unit { MAX_PARENTS } else { 0 }).map(|(at, _)| stem + at).collect_vec();
    named(dots.into_iter().rev().fold(None, |parent, end| Some(named(parent, end))), full.len())
}

const MAX_RANGE: usize = 4096;

/// As in `Gig 0/1 - 4`.
const WORDS_OF_RANGE: usize = 4;

/// The interfaces that follow the keyword `interface`: one, or a `range`. With them comes the type of link, if stated.
pub fn read_names(text: &str, place: Place) -> Result<(Vec<InterfaceName>, Option<String>), Diagnostic> {
    let names = match after(text, "ra[nge]") {
        Some(ranges) => ranges.split(',').map(range).collect::<Option<Vec<_>>>().map(|ranges| (ranges.concat(), None)),
        None => {
            let topology = opt(named(&[("point[-to-point]", "point-to-point"), ("multi[point]", "multipoint")]));
            let stated = whole(text, (name, topology, opt((keyword("type"), word))));
            stated
                .map(|(name, topology, kind)| (vec![name], topology.or(kind.map(|kind| kind.1)).map(str::to_lowercase)))
        }
    };
    names.ok_or_else(|| {
        Code::Syntax.at(place, "can't read this interface name").hint("write `interface GigabitEthernet0/1`")
    })
}

/// The interfaces that a line of unknown grammar may name: alone, in two words or as a range.
pub fn names_within(line: &str) -> Vec<InterfaceName> {
    let words: Vec<&str> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let runs = (1..=WORDS_OF_RANGE).flat_map(|length| words.windows(length));
    runs.filter_map(|run| range(&run.concat())).flatten().collect()
}

/// A name in one word, or in two as in `Gig 0/1`.
pub fn name(input: &str) -> Parsed<'_, InterfaceName> {
    let (rest, first) = word(input)?;
    if let Ok((rest, unit)) = word(rest)
        && !first.contains(|c: char| c.is_ascii_digit())
        && unit.matches('.').count() < 2
        && let name = read_name(&format!("{first}{unit}"))
        && name.is_standard()
    {
        return Ok((rest, name));
    }
    Ok((rest, read_name(first)))
}

/// `Gi0/1` or `Gi0/1 - 4`.
fn range(text: &str) -> Option<Vec<InterfaceName>> {
    let text: String = text.split_whitespace().collect();
    let single = read_name(&text);
    if single.is_standard() {
        return Some(vec![single]);
    }
    let stem = text.rsplit_once('-')?.0.trim_end_matches(|c: char| c.is_ascii_digit());
    let (_, first, _, last) = whole(&text, (tag(stem), unit, take_while(|c| c == '-'), unit))?;
    let names: Vec<_> = (first..=last).take(MAX_RANGE + 1).map(|n| read_name(&format!("{stem}{n}"))).collect();
    (names.first()?.is_standard() && names.len() <= MAX_RANGE).then_some(names)
}

#[cfg(test)]
mod tests {
    use samefate_device::translator::Translator;

    use super::*;
    use crate::Ios;

    #[test]
    fn short_names_are_spelt_out() {
        for (typed, full) in [
            ("gi 0/1", "GigabitEthernet0/1"),
            ("Te3/3.10", "TenGigabitEthernet3/3.10"),
            ("Twe1/0/1", "TwentyFiveGigE1/0/1"),
            ("po10", "Port-channel10"),
            ("out_dmz", "out_dmz"),
        ] {
            assert_eq!(read_name(typed).as_str(), full);
        }
        assert!(Ios.same_interface("OUT_DMZ", "out_dmz"));
        assert!(!Ios.same_interface("Gi0/1", "Gi0/10"));
    }
}
