//! Reads SNMP communities, groups and users.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map, opt, verify};
use nom::sequence::preceded;
use samefate_device::digest::digest;
use samefate_device::guards::{Access, Community, Snmp};
use samefate_syntax::Statement;

use crate::words::{after, has_word, is_just, keyword, named, spells, whole, word};

/// What Oxidized puts in place of all that follows `snmp-server community`.
const HIDDEN_LINE: &str = "<configuration removed>";

/// What follows a string that a backup tool replaced, as with `<removed>` or `<secret hidden>`.
fn after_placeholder(text: &str) -> Option<&str> {
    Some(text.trim_start().strip_prefix('<')?.split_once('>')?.1)
}

/// What a line grants besides the sources of its group: that the group has users, or that it asks for no password.
/// Returns `None` for a user who has a list of their own.
pub(super) fn grant(line: &str) -> Option<String> {
    if let Some(rest) = after(line, "snmp[-server] g[roup]") {
        let (_, group) = word(rest).ok()?;
        return has_word(rest, "noa[uth]").then(|| format!("{group} noauth"));
    }
    let (rest, (_, group, version)) = (word, word, word).parse(after(line, "snmp[-server] u[ser]")?).ok()?;
    (!has_word(rest, "ac[cess]")).then(|| format!("{group} {}", version.to_ascii_lowercase()))
}

/// Runs a global line. Returns `None` if it is not a community or a group that can be read.
pub fn run(snmp: &mut Snmp, line: Statement) -> Option<()> {
    let (is_on, place) = (!line.is_negated, line.place);
    if !is_on && is_just(line.text, "snmp[-server]") {
        snmp.communities.clear();
        return Some(());
    }
    let community = |access, may_write| Community { access, may_write, sources: 0, place };
    let lists = || (opt(preceded(keyword("ipv6"), word)), opt(word));
    let (identity, may_write, (ipv6, ipv4)) = if let Some(rest) = after(line.text, "snmp[-server] com[munity]") {
        if is_on && rest.trim() == HIDDEN_LINE {
            let community = community([Access::Unknown(0), Access::Unknown(0)], false);
            snmp.communities.insert(digest((HIDDEN_LINE, snmp.communities.len())), community);
            return Some(());
        }
        // Where an encrypted or quoted string ends is not sure.
        let mut string = verify(word, |string: &str| string.len() > 1 || !string.starts_with(char::is_numeric));
        let (terms, identity) = match after_placeholder(rest) {
            Some(terms) if is_on => (terms, digest((rest, snmp.communities.len()))),
            _ => string.parse(rest).ok().map(|(terms, string)| (terms, digest(string)))?,
        };
        let (view, mode) = (opt((keyword("view"), word)), opt(named(&[("ro", false), ("rw", true)])));
        if rest.contains('"') {
            return None;
        }
        let (_, may_write, lists) = whole(terms, (view, mode, lists()))?;
        (identity, may_write.unwrap_or(false), lists)
    } else {
        let level = opt(named(&[("auth", 0), ("noauth", 1), ("priv", 2)]));
        let version = map(word, str::to_ascii_lowercase);
        let (rest, group) = (word, version, level).parse(after(line.text, "snmp[-server] g[roup]")?).ok()?;
        let (rest, context) = opt((keyword("context"), word, opt((keyword("match"), word)))).parse(rest).ok()?;
        let view = || opt((alt((keyword("read"), keyword("write"), keyword("notify"))), word));
        let (first, second, third, lists) =
            whole(rest, (view(), view(), view(), opt(preceded(keyword("access"), lists()))))?;
        let may_write = [first, second, third].into_iter().flatten().any(|(right, _)| spells(right, "write"));
        (digest((group, context)), may_write, lists.unwrap_or_default())
    };
    let access = [ipv4, ipv6].map(|list| Access::new(list, place));
    match is_on {
        true => _ = snmp.communities.insert(identity, community(access, may_write)),
        false => _ = snmp.communities.shift_remove(&identity),
    }
    Some(())
}
