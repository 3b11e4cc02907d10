//! `ip ospf`, and what else about an interface OSPF goes by.

use std::collections::BTreeMap;

use itertools::Itertools;
use nom::combinator::opt;
use samefate_hsa::Place;

use super::line::{Line, identifier, rest};
use super::secrets::{only_key, password};
use crate::config::{Config, Interface};
use crate::digest::digest;
use crate::interface_name::Medium;
use crate::words::{end, keyword, named, number, whole, word};

const HARMLESS: &str = "bfd, retransmit-interval, transmit-delay, lls, flood-reduction, resync-timeout, \
    demand-circuit, fast-reroute";
const HELLO_SECONDS: u32 = 10;
const ETHERNET_MTU: u32 = 1500;
const GRE_MTU: u32 = 1476;
/// In kilobits a second, by how a name starts.
const BANDWIDTHS: &[(&str, u64)] = &[
    ("Ethernet", 10_000),
    ("FastEthernet", 100_000),
    ("GigabitEthernet", 1_000_000),
    ("TwoGigabitEthernet", 2_500_000),
    ("FiveGigabitEthernet", 5_000_000),
    ("TenGigabitEthernet", 10_000_000),
    ("TwentyFiveGigE", 25_000_000),
    ("FortyGigabitEthernet", 40_000_000),
    ("HundredGigE", 100_000_000),
    ("Vlan", 1_000_000),
    ("Loopback", 8_000_000),
    ("Serial", 1_544),
    ("Tunnel", 100),
    ("Dialer", 56),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Authentication<'a> {
    Null,
    Plain,
    Digest,
    Chain(&'a str),
}

#[derive(Default)]
pub(super) struct Settings<'a> {
    /// The process and the area, and whether secondary addresses are announced.
    pub membership: Option<(u32, u32, bool)>,
    pub cost: Option<u32>,
    pub is_point_to_point: Option<bool>,
    pub priority: Option<u8>,
    pub is_shut_down: bool,
    pub ignores_mtu: bool,
    hello: Option<u32>,
    dead: Option<u32>,
    has_fast_hellos: bool,
    authentication: Option<Authentication<'a>>,
    plain_key: Option<&'a str>,
    digest_keys: BTreeMap<u8, &'a str>,
}

/// The process that a line of the interface puts it in.
pub(super) fn process(interface: &Interface) -> Option<(u32, Place)> {
    let mut settings = Settings::default();
    let lines = interface.unmodelled.iter().map(|it| Line::new(&it.text, it.place));
    let place = lines.filter(|&line| settings.run(line).is_some()).last()?.place;
    Some((settings.membership?.0, place))
}

impl<'a> Settings<'a> {
    pub fn run(&mut self, line: Line<'a>) -> Option<()> {
        let line = line.after("ip ospf")?;
        let secondaries = opt((keyword("s[econdaries]"), keyword("n[one]")));
        if let Some((id, _, area, none)) = whole(line.text, (number, keyword("a[rea]"), identifier, secondaries)) {
            self.membership =
                (!line.is_negated || none.is_some()).then_some((id, area, none.is_none() || line.is_negated));
        } else if let Some(cost) = line.value("c[ost]", number::<u16>) {
            self.cost = cost.map(u32::from);
        } else if let Some(kind) = line.value("n[etwork]", named(&[("point-to-p[oint]", true), ("b[roadcast]", false)]))
        {
            self.is_point_to_point = kind;
        } else if let Some(priority) = line.value("pri[ority]", number) {
            self.priority = priority;
        } else if let Some(seconds) = line.value("h[ello-interval]", number) {
            self.hello = seconds;
        } else if let Some(seconds) = line.value("dea[d-interval]", number) {
            (self.dead, self.has_fast_hellos) = (seconds, false);
        } else if line.after("dea[d-interval] m[inimal]").is_some() {
            (self.dead, self.has_fast_hellos) = (Some(1), true);
        } else if let Some(is_on) = line.switch("mtu[-ignore]") {
            self.ignores_mtu = is_on;
        } else if let Some(is_on) = line.switch("sh[utdown]") {
            self.is_shut_down = is_on;
        } else if let Some(key) = line.value("authentication-[key]", rest) {
            self.plain_key = key;
        } else if let Some(line) = line.after("me[ssage-digest-key]") {
            let (id, key) = whole(line.text, (number, opt((keyword("md5"), rest))))?;
            self.digest_keys.remove(&id);
            self.digest_keys.extend(key.and_then(|key| line.stating((id, key.1))));
        } else if let Some(line) = line.after("auth[entication]") {
            let kind = whole(
                line.text,
                named(&[("m[essage-digest]", Authentication::Digest), ("n[ull]", Authentication::Null)]),
            )
            .or(whole(line.text, (keyword("k[ey-chain]"), word)).map(|it| Authentication::Chain(it.1)))
            .or(end(line.text).ok().map(|_| Authentication::Plain))?;
            self.authentication = line.stating(kind);
        } else if !line.starts_with_any(HARMLESS) {
            return None;
        }
        Some(())
    }

    /// A digest of what neighbours must agree on. `None` if the keys can't be compared.
    pub fn terms(&self, config: &Config, of_area: Option<Authentication>) -> Option<u64> {
        let hello = if self.has_fast_hellos { 0 } else { self.hello.unwrap_or(HELLO_SECONDS) };
        let timers = (hello, self.dead.unwrap_or(hello.saturating_mul(4)));
        let cut = |text, length| Some(password(text)?.into_iter().take(length).collect_vec());
        let key = match self.authentication.or(of_area).unwrap_or(Authentication::Null) {
            Authentication::Null => None,
            Authentication::Plain => Some((0, cut(self.plain_key.unwrap_or_default(), 8)?, String::new())),
            Authentication::Digest => {
                let (id, key) = self.digest_keys.iter().at_most_one().ok()?.map_or((0, ""), |(id, key)| (*id, *key));
                Some((id.into(), cut(key, 16)?, "md5".into()))
            }
            Authentication::Chain(name) => {
                only_key(config, name).map(|key| Some((key.id, key.password, key.algorithm)))?
            }
        };
        Some(digest((timers, key)) as u64)
    }
}

fn parent<'a>(config: &'a Config, interface: &Interface) -> Option<&'a Interface> {
    config.interfaces.get(&interface.name.parent()?)
}

/// In kilobits a second: with every link up, and at the least while the interface is up.
pub(super) fn bandwidth(config: &Config, interface: &Interface) -> Option<[u64; 2]> {
    let lines = interface.unmodelled.iter().map(|it| Line::new(&it.text, it.place));
    let mut lines =
        lines.filter(|line| line.after("band[width]").is_some_and(|it| !it.starts_with_any("qos-reference, receive")));
    if let Some(line) = lines.next_back()
        && let Some(stated) = line.value("band[width]", number)?
    {
        return Some([stated; 2]);
    }
    if let Some(parent) = parent(config, interface) {
        return bandwidth(config, parent);
    }
    if interface.name.medium() == Medium::Bundle {
        let members = config.members(interface).into_iter().map(|it| Some(bandwidth(config, it)?[0]));
        let members: Vec<u64> = members.collect::<Option<_>>()?;
        return Some([members.iter().fold(0, |sum, it| it.saturating_add(sum)), *members.iter().min()?]);
    }
    let usual = || BANDWIDTHS.iter().find(|(start, _)| interface.name.as_str().starts_with(start)).map(|it| it.1);
    Some([interface.wire.megabits.map(|it| u64::from(it) * 1000).or_else(usual)?; 2])
}

/// `None` on a switch, where a global command that we don't keep may set it.
pub(super) fn mtu(config: &Config, interface: &Interface) -> Option<u32> {
    let inherited = || parent(config, interface)?.wire.mtu;
    let usual = if interface.name.as_str().starts_with("Tunnel") { GRE_MTU } else { ETHERNET_MTU };
    interface.wire.ip_mtu.or(interface.wire.mtu).or_else(inherited).or((!config.can_switch).then_some(usual))
}
