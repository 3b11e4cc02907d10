//! Unicast reverse path forwarding: `ip verify unicast`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::value;
use samefate_hsa::Place;

use crate::routes::Family;
use crate::words::{keyword, named, number, spells};

#[derive(Clone, Debug)]
pub struct SourceCheck {
    /// The route to the source must use the interface that the packet came in on.
    pub is_strict: bool,
    pub allows_default: bool,
    pub allows_self_ping: bool,
    /// The list that permits packets which fail.
    pub excusing: Option<String>,
    pub place: Place,
}

pub(super) fn command(family: Family) -> &'static str {
    if family == Family::V4 { "ip verify u[nicast]" } else { "ipv6 verify u[nicast]" }
}

impl SourceCheck {
    pub(super) fn read(text: &str, family: Family, place: Place) -> Option<SourceCheck> {
        let mode = named(&[("r[x]", true), ("a[ny]", false)]);
        let current = (keyword("s[ource]"), keyword("r[eachable-via]"), mode).map(|(.., mode)| (mode, false));
        // The old form is strict, and takes the default route.
        let old = value((true, true), keyword("r[everse-path]"));
        let (rest, (is_strict, allows_default)) = alt((current, old)).parse(text).ok()?;
        let mut check = SourceCheck { is_strict, allows_default, allows_self_ping: false, excusing: None, place };
        for option in rest.split_whitespace() {
            match option {
                _ if check.excusing.is_some() => return None,
                _ if spells(option, "allow-d[efault]") => check.allows_default = true,
                _ if spells(option, "allow-s[elf-ping]") => check.allows_self_ping = true,
                _ if family == Family::V4 && number::<u16>(option).is_ok() => check.excusing = Some(option.into()),
                _ => return None,
            }
        }
        Some(check)
    }
}
