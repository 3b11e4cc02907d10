//! Reads `ip verify unicast`, which checks the route back to a packet's source.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::value;
use samefate_device::features::security::SourceCheck;
use samefate_device::routing::Family;
use samefate_hsa::Place;

use crate::words::{keyword, named, number, spells};

pub(super) fn command(family: Family) -> &'static str {
    if family == Family::V4 { "ip verify u[nicast]" } else { "ipv6 verify u[nicast]" }
}

pub(super) fn read(text: &str, family: Family, place: Place) -> Option<SourceCheck> {
    let mode = named(&[("r[x]", true), ("a[ny]", false)]);
    let current = (keyword("s[ource]"), keyword("r[eachable-via]"), mode).map(|(.., mode)| (mode, false));
    // The old form is strict, and takes the default route.
    let old = value((true, true), keyword("r[everse-path]"));
    let (rest, (is_strict, allows_default)) = alt((current, old)).parse(text).ok()?;
    let mut check = SourceCheck { is_strict, allows_default, allows_self_ping: false, exceptions: None, place };
    for option in rest.split_whitespace() {
        match option {
            _ if check.exceptions.is_some() => return None,
            _ if spells(option, "allow-d[efault]") => check.allows_default = true,
            _ if spells(option, "allow-s[elf-ping]") => check.allows_self_ping = true,
            _ if family == Family::V4 && number::<u16>(option).is_ok() => check.exceptions = Some(option.into()),
            _ => return None,
        }
    }
    Some(check)
}
