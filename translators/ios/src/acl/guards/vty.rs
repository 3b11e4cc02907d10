//! Reads the vty lines. Without `transport input`, older releases take every protocol and newer ones none.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use nom::combinator::opt;
use samefate_device::guards::{Access, Transport, Vtys};
use samefate_device::routing::Family;
use samefate_syntax::Statement;

use crate::words::{after, is_just, keyword, number, spells, whole, word};

const LAST_VTY: u16 = 2000;
/// These lines exist whether the config names them or not.
const BUILT_IN: RangeInclusive<u16> = 0..=4;

/// Adds the lines that the config needn't name.
pub fn add_built_in(vtys: &mut Vtys) {
    for number in BUILT_IN {
        vtys.0.entry(number).or_default();
    }
}

fn numbers(header: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) = whole(after(header, "lin[e] v[ty]")?, (number::<u16>, opt(number::<u16>)))?;
    Some(first..=last.unwrap_or(first).min(LAST_VTY))
}

fn protocols(list: &str) -> BTreeSet<Transport> {
    let named = |typed| match typed {
        _ if spells(typed, "n[one]") => vec![],
        _ if spells(typed, "a[ll]") => vec![Transport::Telnet, Transport::Ssh, Transport::Other],
        _ if spells(typed, "t[elnet]") => vec![Transport::Telnet],
        _ if spells(typed, "s[sh]") => vec![Transport::Ssh],
        _ => vec![Transport::Other],
    };
    list.split_whitespace().flat_map(named).collect()
}

pub fn run_header(vtys: &mut Vtys, line: Statement) {
    for number in numbers(line.text).into_iter().flatten() {
        if !line.is_negated {
            vtys.0.entry(number).or_default();
        } else if !BUILT_IN.contains(&number) {
            vtys.0.remove(&number);
        }
    }
}

/// Runs a line of a block. Returns whether the line is now modelled in full.
pub fn run(vtys: &mut Vtys, header: &str, line: Statement) -> bool {
    let Some(numbers) = numbers(header) else { return false };
    let (line, is_on, place) = (line.text, !line.is_negated, line.place);
    let (family, rest) = after(line, "ipv6").map_or((Family::V4, line), |rest| (Family::V6, rest));
    let class = whole(rest, (keyword("access-c[lass]"), word, keyword("i[n]"), opt(keyword("vrf-also"))));
    let transport = after(line, "trans[port] in[put]").map(|list| protocols(if is_on { list } else { "" }));
    let is_exec = is_just(line, "exec");
    for number in numbers {
        let vty = vtys.0.entry(number).or_default();
        if let Some((_, list, _, vrf_also)) = class {
            vty.access[family as usize] = Access::new(is_on.then_some(list), place);
            vty.serves_vrfs = if family == Family::V4 { vrf_also.is_some() } else { vty.serves_vrfs };
        } else if transport.is_some() {
            (vty.transports, vty.place) = (transport.clone(), Some(place));
        } else if is_exec {
            (vty.is_disabled, vty.place) = (!is_on, Some(place));
        }
    }
    class.is_some() || transport.is_some() || is_exec
}
