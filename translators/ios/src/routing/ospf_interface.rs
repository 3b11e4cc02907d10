//! Reads `ip ospf`, and the other settings of an interface that OSPF goes by.

use std::collections::BTreeMap;

use itertools::Itertools;
use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_device::config::RoutingLine;
use samefate_device::digest::digest;
use samefate_device::interface::Interface;
use samefate_device::interface_name::Medium;
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::key_chain::only_key;
use super::terms::{identifier, rest};
use crate::config::Config;
use crate::opaque::statements;
use crate::secrets::password;
use crate::words::{keyword, named, number, whole, word};

/// These change how soon routes converge.
const INERT: &str = "retransmit-interval, transmit-delay, resync-timeout, fast-reroute";
/// Any IOS router copes with these on its neighbour.
const INERT_IN_SNAPSHOT: &str = "lls, flood-reduction, demand-circuit";
const HELLO_SECONDS: u32 = 10;
/// The hello interval of non-broadcast and multipoint networks.
const SLOW_HELLO_SECONDS: u32 = 30;
const ETHERNET_MTU: u32 = 1500;
/// The bytes that each kind of tunnel puts before a packet, and that a key adds to GRE.
const GRE_HEADERS: u32 = 24;
const IP_HEADER: u32 = 20;
const GRE_KEY: u32 = 4;
/// The default bandwidth in kilobits a second, by how the name of an interface starts.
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Network {
    Broadcast,
    NonBroadcast,
    PointToPoint,
    Multipoint,
    NonBroadcastMultipoint,
}

const NETWORKS: &[(&str, Network)] = &[
    ("b[roadcast]", Network::Broadcast),
    ("n[on-broadcast]", Network::NonBroadcast),
    ("point-to-p[oint]", Network::PointToPoint),
    ("point-to-m[ultipoint]", Network::Multipoint),
    ("point-to-m[ultipoint] n[on-broadcast]", Network::NonBroadcastMultipoint),
];

#[derive(Default)]
pub(super) struct Settings<'a> {
    /// The process and the area, and whether secondary addresses are announced.
    pub membership: Option<(u32, u32, bool)>,
    pub cost: Option<u32>,
    pub network: Option<Network>,
    pub priority: Option<u8>,
    pub is_shut_down: bool,
    pub ignores_mtu: bool,
    pub hello_multiplier: Option<u8>,
    hello: Option<u32>,
    dead: Option<u32>,
    authentication: Option<Authentication<'a>>,
    plain_key: Option<&'a str>,
    digest_keys: BTreeMap<u8, &'a str>,
}

/// The process that a line of the interface puts it in.
pub(super) fn process(interface: &Interface) -> Option<(u32, Place)> {
    let mut settings = Settings::default();
    let place = statements(&interface.opaque_lines).filter(|&line| settings.run(line).is_some()).last()?.place;
    Some((settings.membership?.0, place))
}

/// BFD takes a neighbour down only once it has been up itself. In strict mode, no neighbour comes up without it.
pub(super) fn is_lenient_bfd(line: Statement) -> bool {
    line.after("bfd").is_some_and(|options| line.is_negated || !options.has_word("s[trict-mode]"))
}

impl<'a> Settings<'a> {
    pub fn run(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        self.run_option(line.after("ip ospf")?)
    }

    /// Runs what follows `ip ospf`, or one option of a virtual link.
    pub fn run_option(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        if line.starts_with_any(INERT) {
            return Some(RoutingLine::Inert);
        }
        if line.starts_with_any(INERT_IN_SNAPSHOT) || is_lenient_bfd(line) {
            return Some(RoutingLine::InertInSnapshot);
        }
        let secondaries = opt((keyword("s[econdaries]"), keyword("n[one]")));
        if let Some((id, _, area, none)) = whole(line.text, (number, keyword("a[rea]"), identifier, secondaries)) {
            self.membership =
                (!line.is_negated || none.is_some()).then_some((id, area, none.is_none() || line.is_negated));
        } else if let Some(cost) = line.value("c[ost]", number::<u16>) {
            self.cost = cost.map(u32::from);
        } else if let Some(line) = line.after("n[etwork]") {
            let stated = NETWORKS.iter().find(|(phrase, _)| line.is_just(phrase));
            self.network = if line.is_negated { None } else { Some(stated?.1) };
        } else if let Some(priority) = line.value("pri[ority]", number) {
            self.priority = priority;
        } else if let Some(seconds) = line.value("h[ello-interval]", number) {
            self.hello = seconds;
        } else if let Some(seconds) = line.value("dea[d-interval]", number) {
            (self.dead, self.hello_multiplier) = (seconds, None);
        } else if let Some(multiplier) = line.value("dea[d-interval] m[inimal] h[ello-multiplier]", number) {
            (self.dead, self.hello_multiplier) = (Some(1), multiplier);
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
            let simple = named(&[("m[essage-digest]", Authentication::Digest), ("n[ull]", Authentication::Null)]);
            let chain = preceded(keyword("k[ey-chain]"), word).map(Authentication::Chain);
            let kind = whole(line.text, simple).or(whole(line.text, chain));
            let kind = kind.or(line.is_bare().then_some(Authentication::Plain))?;
            self.authentication = line.stating(kind);
        } else {
            return None;
        }
        Some(RoutingLine::Modelled)
    }

    /// The hello and dead intervals that it announces, in seconds.
    pub fn intervals(&self) -> (u32, u32) {
        let is_quick = matches!(self.network, None | Some(Network::Broadcast | Network::PointToPoint));
        let usual = if is_quick { HELLO_SECONDS } else { SLOW_HELLO_SECONDS };
        let hello = if self.hello_multiplier.is_some() { 0 } else { self.hello.unwrap_or(usual) };
        (hello, self.dead.unwrap_or(hello.saturating_mul(4)))
    }

    pub fn has_own_key(&self) -> bool {
        self.authentication.is_some() || self.plain_key.is_some() || !self.digest_keys.is_empty()
    }

    /// A digest of its authentication, if it has any. The outer `None` is for keys that can't be compared.
    pub fn key(&self, config: &Config, of_area: Option<Authentication>) -> Option<Option<u64>> {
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
        Some(key.map(|key| digest(key) as u64))
    }
}

pub(super) fn parent<'a>(config: &'a Config, interface: &Interface) -> Option<&'a Interface> {
    config.interfaces.get(&interface.name.parent()?)
}

/// The last `bandwidth` line that routing goes by.
fn bandwidth_line(interface: &Interface) -> Option<Statement<'_>> {
    let mut lines = statements(&interface.opaque_lines);
    lines.rfind(|line| line.after("band[width]").is_some_and(|rest| !rest.starts_with_any("qos-reference, receive")))
}

pub(super) fn states_bandwidth(config: &Config, interface: &Interface) -> bool {
    parent(config, interface).into_iter().chain([interface]).filter_map(bandwidth_line).any(|line| !line.is_negated)
}

/// The speed that its name or its `speed` line gives, in kilobits a second.
pub(super) fn speed(interface: &Interface) -> Option<u64> {
    let usual = || BANDWIDTHS.iter().find(|(start, _)| interface.name.as_str().starts_with(start)).map(|row| row.1);
    interface.routing_speed.map(|megabits| u64::from(megabits) * 1000).or_else(usual)
}

/// The highest speed of an Ethernet port, in kilobits a second, if its bandwidth is whichever speed it negotiates.
pub(super) fn negotiated_speed(config: &Config, interface: &Interface) -> Option<u64> {
    let port = parent(config, interface).unwrap_or(interface);
    let is_ethernet = port.name.is_port() && port.name.medium() != Medium::PointToPoint;
    (is_ethernet && !states_bandwidth(config, interface)).then(|| Some(bandwidth(config, port)?[0]))?
}

/// The bandwidth in kilobits a second with every link up, and the least that it can be while the interface is up.
pub(super) fn bandwidth(config: &Config, interface: &Interface) -> Option<[u64; 2]> {
    if let Some(line) = bandwidth_line(interface)
        && let Some(stated) = line.value("band[width]", number)?
    {
        return Some([stated; 2]);
    }
    if let Some(parent) = parent(config, interface) {
        return bandwidth(config, parent);
    }
    if interface.name.medium() == Medium::Bundle {
        let members = config.members(interface).into_iter().map(|member| Some(bandwidth(config, member)?[0]));
        let members: Vec<u64> = members.collect::<Option<_>>()?;
        return Some([members.iter().fold(0, |sum, each| each.saturating_add(sum)), *members.iter().min()?]);
    }
    Some([speed(interface)?; 2])
}

/// The longest IP packet that it sends, or `None` for a tunnel whose headers are of no known length.
pub(super) fn mtu(config: &Config, interface: &Interface) -> Option<u32> {
    let stated = interface.mtu.or_else(|| parent(config, interface)?.mtu);
    if let Some(ip_mtu) = interface.ip_mtu {
        return Some(stated.map_or(ip_mtu, |mtu| mtu.min(ip_mtu)));
    }
    if interface.name.is_tunnel() {
        return stated.or_else(|| tunnel_mtu(config, interface));
    }
    Some(stated.or(config.system_mtu).unwrap_or(ETHERNET_MTU))
}

/// What its headers leave of the usual MTU.
fn tunnel_mtu(config: &Config, tunnel: &Interface) -> Option<u32> {
    let lines = |phrase| statements(&tunnel.opaque_lines).filter_map(move |line| line.after(phrase));
    let last = |phrase| lines(phrase).next_back().filter(|line| !line.is_negated);
    let headers = match last("tunnel m[ode]") {
        _ if last("tunnel prot[ection]").is_some() => return None,
        Some(mode) if mode.switch("ipip").is_some() => IP_HEADER,
        Some(mode) if !mode.starts_with_any("gre ip, gre m[ultipoint]") => return None,
        _ => GRE_HEADERS + last("tunnel k[ey]").map_or(0, |_| GRE_KEY),
    };
    Some(config.system_mtu.unwrap_or(ETHERNET_MTU).saturating_sub(headers))
}
