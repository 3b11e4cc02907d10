//! The lines of `standby`, `vrrp` and `glbp` that decide which router is active.

use std::collections::BTreeMap;

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_device::config::Config;
use samefate_device::digest::digest;
use samefate_device::interface::{GatewayGroup, GatewayProtocol, Interface, TrackedObject};
use samefate_device::link::{Candidacy, Secret, Stated};
use samefate_device::opaque::Definition;
use samefate_device::roles::Election;
use samefate_syntax::Statement;

use crate::interface_name;
use crate::secrets::read_secret;
use crate::static_route::tracked_interface;
use crate::words::{Parsed, after, keyword, named, number, whole, word};

const PROTOCOLS: &[(&str, GatewayProtocol)] =
    &[("standb[y]", GatewayProtocol::Hsrp), ("vrrp", GatewayProtocol::Vrrp), ("glbp", GatewayProtocol::Glbp)];
const USUAL_PRIORITY: u8 = 100;
const USUAL_DECREMENT: u8 = 10;
/// HSRP sends this password unless it is given another.
const HSRP_PASSWORD: &[u8] = b"cisco";

/// These change how soon a router takes over, or what it says besides, but not which router is active in the end.
const BESIDE_THE_ELECTION: &str = "delay, bfd, redirect[s], mac-refresh, send, arp, name, forwarder preempt, \
    timers redirect, client-cache, des[cription]";

/// How much of a line the election holds.
#[derive(PartialEq)]
enum Reading {
    Whole,
    /// The election is computed without it, so a change to it is undecided.
    Aside,
}

pub(super) fn read(config: &mut Config) {
    let Config { interfaces, definitions, .. } = config;
    interfaces.values_mut().for_each(|interface| read_interface(interface, definitions));
}

fn defaults(protocol: GatewayProtocol) -> Candidacy {
    let is_vrrp = protocol == GatewayProtocol::Vrrp;
    let [hello_millis, hold_millis] = if is_vrrp { [1000, 3000] } else { [3000, 10_000] };
    Candidacy { priority: USUAL_PRIORITY, preempts: is_vrrp, hello_millis, hold_millis, ..Candidacy::default() }
}

fn read_interface(interface: &mut Interface, definitions: &BTreeMap<String, Definition>) {
    let Interface { gateways, opaque_lines, .. } = interface;
    gateways.groups.iter_mut().for_each(|(&(protocol, _), group)| group.candidacy = defaults(protocol));
    for line in opaque_lines {
        // A line of VRRPv3's inner mode comes after its header.
        let (header, inner) = line.text.split_once(" > ").map_or((&line.text[..], None), |(a, b)| (a, Some(b)));
        let outer = Statement::new(header, line.place);
        let Ok((text, (protocol, id))) = (named(PROTOCOLS), opt(number::<u16>)).parse(outer.text) else { continue };
        let (key, mut stated) = ((protocol, id.unwrap_or(0)), Statement { text, ..outer });
        if let Some(family) = stated.after("address-f[amily]") {
            if !family.is_just("ipv4") {
                continue;
            }
            gateways.is_vrrp_3 = true;
            stated = Statement::new(inner.unwrap_or_default(), line.place);
        }
        let Some(group) = gateways.groups.get_mut(&key) else { continue };
        match run(group, protocol, stated, definitions) {
            Some(reading) => {
                line.traits.election = (reading == Reading::Whole).then_some(Election::Gateway(protocol, key.1))
            }
            None => group.candidacy.unread = Stated::new(true, line.place),
        }
    }
}

/// Returns `None` for a line that may change the election in a way that isn't read.
fn run(
    group: &mut GatewayGroup,
    protocol: GatewayProtocol,
    line: Statement,
    definitions: &BTreeMap<String, Definition>,
) -> Option<Reading> {
    let own = &mut group.candidacy;
    if line.is_bare() || line.starts_with_any(BESIDE_THE_ELECTION) {
        return Some(Reading::Whole);
    } else if let Some(priority) = line.value("pri[ority]", number) {
        own.priority = priority.unwrap_or(USUAL_PRIORITY);
    } else if let Some(rest) = line.after("pre[empt]") {
        // Taking the delay away leaves preemption on.
        own.preempts = !line.is_negated || own.preempts && !rest.is_bare();
    } else if let Some(rest) = line.after("tim[ers]") {
        [own.hello_millis, own.hold_millis] = timers(protocol, rest)?;
    } else if let Some(rest) = line.after("au[thentication]") {
        own.authentication = if line.is_negated { None } else { authentication(protocol, rest.text) };
        if own.authentication.is_some_and(|(_, secret)| secret == Secret::Hidden) {
            return Some(Reading::Aside);
        }
    } else if let Some(rest) = line.after("tr[ack]") {
        let (object, decrement) = track(rest.text, definitions)?;
        group.tracks.retain(|(held, _)| *held != object);
        group.tracks.extend(line.stating((object, decrement)));
    } else {
        // Every router of a GLBP group is tried as the forwarder, however hosts are shared out among them.
        let shares_load = line.starts_with_any("load-b[alancing] round-robin, load-b[alancing] host-dependent");
        return shares_load.then_some(Reading::Aside);
    }
    Some(Reading::Whole)
}

fn millis(input: &str) -> Parsed<'_, u32> {
    let scaled = |(unit, count): (Option<&str>, u32)| count.saturating_mul(if unit.is_some() { 1 } else { 1000 });
    (opt(keyword("m[sec]")), number).map(scaled).parse(input)
}

fn timers(protocol: GatewayProtocol, line: Statement) -> Option<[u32; 2]> {
    match line.after("a[dvertise]") {
        _ if line.is_negated => Some([defaults(protocol).hello_millis, defaults(protocol).hold_millis]),
        // VRRPv3 counts in milliseconds without saying so, and VRRPv2 never waits as long as 100 seconds.
        Some(rest) => {
            let hello = rest.read(number).filter(|&count| count >= 100).or_else(|| rest.read(millis))?;
            Some([hello, hello.saturating_mul(3)])
        }
        None => line.read((millis, millis)).map(<[u32; 2]>::from),
    }
}

/// Returns `None` for the password that the protocol sends by default.
fn authentication(protocol: GatewayProtocol, text: &str) -> Option<(bool, Secret)> {
    if let Some(rest) = after(text, "md5") {
        let key = after(rest, "key-s[tring]").map(|key| key.split(" timeout ").next().unwrap_or(key));
        return Some((true, key.map_or(Secret::Hidden, read_secret)));
    }
    let secret = read_secret(after(text, "text").filter(|rest| word(rest).is_ok()).unwrap_or(text));
    let is_usual = protocol == GatewayProtocol::Hsrp && secret == Secret::Known(digest(HSRP_PASSWORD.to_vec()));
    (!is_usual).then_some((false, secret))
}

/// Reads `OBJECT [decrement N | shutdown]`, or the older `INTERFACE [N]`.
fn track(text: &str, definitions: &BTreeMap<String, Definition>) -> Option<(TrackedObject, Option<u8>)> {
    let (rest, object) = match number::<u16>(text) {
        Ok((rest, id)) => {
            (rest, tracked_interface(definitions, id).map_or(TrackedObject::Numbered(id), TrackedObject::Interface))
        }
        Err(_) => interface_name::name(text).ok().map(|(rest, name)| (rest, TrackedObject::Interface(name)))?,
    };
    if whole(rest, keyword("sh[utdown]")).is_some() {
        return Some((object, None));
    }
    let decrement = whole(rest, opt(preceded(opt(keyword("d[ecrement]")), number)))?;
    Some((object, Some(decrement.unwrap_or(USUAL_DECREMENT))))
}
