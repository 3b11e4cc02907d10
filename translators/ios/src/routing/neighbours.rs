//! BGP's `neighbor` commands, and peer groups.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use indexmap::IndexMap;
use nom::Parser;
use nom::combinator::{opt, verify};
use nom::multi::many1;
use nom::sequence::preceded;
use samefate_device::config::RoutingLine;
use samefate_device::digest::digest;
use samefate_device::interface::Direction;
use samefate_device::routing::policy::PolicyChain;
use samefate_device::routing::{BgpNeighbour, BgpTimers, Protocol};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::common::direction;
use super::policies::Filter;
use super::reader::{Reader, Use};
use super::terms::system_number;
use crate::interface_name::name as interface_name;
use crate::secrets::password;
use crate::words::{Parsed, Words, end, keyword, named, number, starts_with_any, whole, word};

/// These change how soon a session or its routes come and go.
const INERT: &str = "des[cription], soft[-reconfiguration], advertisement-interval, version, log-neighbor-changes, \
    ha-mode, slow-peer, transport path-mtu-discovery";
/// BFD takes a session down only once it has been up itself, unless it is strict.
const FALL_OVER: &str = "bfd, single-hop, multi-hop, check-control-plane-failure";
/// IOS takes no hold time of 1 or 2 seconds.
const MIN_HOLD_SECONDS: u16 = 3;
const OWN_AS_VISITS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    System,
    Activate,
    Shutdown,
    Source,
    Multihop,
    TtlSecurity,
    Unchecked,
    Password,
    Client,
    NextHopSelf,
    Communities,
    Default,
    Weight,
    OwnAs,
    Override,
    RemovePrivate,
    Capabilities,
    Advertise,
    Limit,
    Timers,
    /// A filter is named by its place in [`FILTERS`].
    Filter(usize, Direction),
}

const KEYS: &[(&str, Key)] = &[
    ("remot[e-as]", Key::System),
    ("ac[tivate]", Key::Activate),
    ("sh[utdown]", Key::Shutdown),
    ("up[date-source]", Key::Source),
    ("eb[gp-multihop]", Key::Multihop),
    ("ttl[-security]", Key::TtlSecurity),
    ("disable-c[onnected-check]", Key::Unchecked),
    ("pas[sword]", Key::Password),
    ("route-r[eflector-client]", Key::Client),
    ("next-hop-s[elf]", Key::NextHopSelf),
    ("send-c[ommunity]", Key::Communities),
    ("def[ault-originate]", Key::Default),
    ("w[eight]", Key::Weight),
    ("allowas[-in]", Key::OwnAs),
    ("as-o[verride]", Key::Override),
    ("remov[e-private-as]", Key::RemovePrivate),
    ("additional-paths", Key::Capabilities),
    ("advertise additional-paths", Key::Advertise),
    ("maximum-p[refix]", Key::Limit),
    ("ti[mers]", Key::Timers),
];

/// The filters, in the order in which a route meets them.
const FILTERS: [(&str, Filter); 4] = [
    ("distr[ibute-list]", Filter::AccessList),
    ("pre[fix-list]", Filter::PrefixList),
    ("fil[ter-list]", Filter::AsPathList),
    ("route-m[ap]", Filter::RouteMap),
];

/// What the process says for all its neighbours.
#[derive(Default)]
pub(super) struct Defaults {
    pub asn: u32,
    /// These filter all that comes in, and all that goes out.
    pub lists: [PolicyChain; 2],
    pub needs_activation: bool,
    pub selects_all_paths: bool,
    /// Whether the router offers to send additional paths, and to receive them.
    pub capabilities: [bool; 2],
    pub timers: BgpTimers,
}

/// A neighbour or a peer group.
struct Peer<'a> {
    place: Place,
    group: Option<&'a str>,
    is_active_by_default: bool,
    /// What follows each keyword.
    settings: BTreeMap<Key, Statement<'a>>,
}

#[derive(Default)]
pub(super) struct Neighbours<'a>(IndexMap<&'a str, Peer<'a>>);

/// Reads `send`, `receive` or both.
pub(super) fn capabilities(text: &str) -> Option<[bool; 2]> {
    let stated = whole(text, many1(named(&[("s[end]", 0), ("r[eceive]", 1), ("d[isable]", 2)])))?;
    Some([0, 1].map(|direction| stated.contains(&direction)))
}

/// Reads `KEEPALIVE HOLD [MINIMUM]`.
pub(super) fn timers(input: &str) -> Parsed<'_, BgpTimers> {
    let hold = || verify(number::<u16>, |&seconds| seconds == 0 || seconds >= MIN_HOLD_SECONDS);
    let (rest, (keepalive, hold, min_hold)) = (number, hold(), opt(hold())).parse(input)?;
    Ok((rest, BgpTimers { keepalive, hold, min_hold: min_hold.unwrap_or(0) }))
}

/// Sending extended communities changes no computed route, as a route map that sets or matches them is a gap.
fn is_inert_in_snapshot(line: Statement) -> bool {
    let options = line.after("fall-over").map(|line| line.text.split_whitespace());
    line.after("send-community e[xtended]").is_some()
        || options.is_some_and(|mut words| words.all(|word| starts_with_any(word, FALL_OVER)))
}

impl<'a> Neighbours<'a> {
    /// Runs what follows `neighbor`.
    pub fn run(&mut self, line: Statement<'a>, defaults: &Defaults) -> Option<RoutingLine> {
        let (text, name) = word(line.text).ok()?;
        let line = Statement { text, ..line };
        let is_group = name.parse::<IpAddr>().is_err();
        let removes =
            line.is_bare() || line.starts_with_any(if is_group { "pe[er-group]" } else { "pe[er-group], remot[e-as]" });
        if line.is_negated && removes {
            self.0.retain(|held, peer| *held != name && peer.group != Some(name));
            return Some(RoutingLine::Modelled);
        }
        let is_active_by_default = !defaults.needs_activation;
        let fresh = || Peer { place: line.place, group: None, is_active_by_default, settings: BTreeMap::new() };
        let peer = self.0.entry(name).or_insert_with(fresh);
        if line.starts_with_any(INERT) {
            return Some(RoutingLine::Inert);
        }
        if is_inert_in_snapshot(line) {
            return Some(RoutingLine::InertInSnapshot);
        }
        if let Some(group) = line.value("pe[er-group]", opt(word)) {
            peer.group = group.flatten();
            return Some(RoutingLine::Modelled);
        }
        let filter = FILTERS.iter().enumerate().find_map(|(index, (phrase, _))| {
            let (text, direction) = whole(line.after(phrase)?.text, (word, direction))?;
            Some((Key::Filter(index, direction), Statement { text, ..line }))
        });
        let (key, line) = filter.or_else(|| KEYS.iter().find_map(|&(phrase, key)| Some((key, line.after(phrase)?))))?;
        peer.settings.remove(&key);
        peer.settings.extend((!line.is_negated || key == Key::Activate).then_some((key, line)));
        // Real routers hold more prefixes than the snapshot gives them, so a change to a limit proves nothing.
        Some(if key == Key::Limit { RoutingLine::Opaque } else { RoutingLine::Modelled })
    }

    /// The neighbours that exchange IPv4 routes.
    pub fn resolve(&self, reader: &mut Reader<'a>, defaults: &Defaults) -> Vec<BgpNeighbour> {
        let mut neighbours = Vec::new();
        for (name, peer) in &self.0 {
            let Ok(address) = name.parse::<IpAddr>() else { continue };
            let group = peer.group.and_then(|name| self.0.get(name));
            let settings = group.into_iter().chain([peer]).flat_map(|own| own.settings.clone()).collect();
            let session = Session { settings, defaults, place: peer.place };
            let by_default = peer.is_active_by_default && address.is_ipv4();
            let is_active = session.get(Key::Activate).map_or(by_default, |line| !line.is_negated);
            if session.get(Key::Shutdown).is_some() || !is_active {
                continue;
            }
            let found = match address {
                IpAddr::V4(address) => session.neighbour(reader, address),
                IpAddr::V6(_) => Err(peer.place),
            };
            match found {
                Ok(neighbour) => neighbours.extend(neighbour),
                Err(place) => reader.gap(Protocol::Bgp, place, "a setting of a BGP neighbour"),
            }
        }
        neighbours
    }
}

/// A neighbour's own settings over those of its group.
struct Session<'a, 'd> {
    defaults: &'d Defaults,
    settings: BTreeMap<Key, Statement<'a>>,
    place: Place,
}

impl<'a> Session<'a, '_> {
    fn get(&self, key: Key) -> Option<Statement<'a>> {
        self.settings.get(&key).copied()
    }

    /// The value of a setting. The error is the line, if `read` can't read it.
    fn value<T>(&self, key: Key, read: impl FnOnce(&'a str) -> Option<T>) -> Result<Option<T>, Place> {
        self.get(key).map(|line| read(line.text).ok_or(line.place)).transpose()
    }

    fn parsed<T>(&self, key: Key, parser: impl Words<'a, T>) -> Result<Option<T>, Place> {
        self.value(key, |text| whole(text, parser))
    }

    /// Whether a keyword is set that takes nothing after it.
    fn flag(&self, key: Key) -> Result<bool, Place> {
        Ok(self.parsed(key, end)?.is_some())
    }

    /// Returns `None` if the interface that it speaks from is down.
    fn neighbour(&self, reader: &mut Reader<'a>, address: Ipv4Addr) -> Result<Option<BgpNeighbour>, Place> {
        let defaults = self.defaults;
        let asn = self.parsed(Key::System, system_number)?.ok_or(self.place)?;
        let speaks_from = match self.parsed(Key::Source, interface_name)? {
            Some(name) if reader.index_of(&name).is_none() => return Ok(None),
            name => name.and_then(|name| reader.index_of(&name)),
        };
        let only_warns = self.get(Key::Limit).is_some_and(|line| line.has_word("w[arning-only]"));
        let max_prefixes = self.value(Key::Limit, |text| Some(number::<u32>(text).ok()?.1))?;
        let secured = self.parsed(Key::TtlSecurity, preceded(keyword("h[ops]"), number::<u8>))?;
        let multihop = self.parsed(Key::Multihop, opt(number::<u8>))?.map(|ttl| ttl.unwrap_or(u8::MAX));
        let is_external = asn != defaults.asn;
        let is_multihop = multihop.or(secured).is_some_and(|hops| hops > 1);
        let stated_timers = self.parsed(Key::Timers, timers)?;
        let next_hop_self = self.parsed(Key::NextHopSelf, opt(keyword("a[ll]")))?;
        let communities = opt(keyword("b[oth]").or(keyword("s[tandard]")));
        let [sends_paths, takes_all_paths] =
            self.value(Key::Capabilities, capabilities)?.unwrap_or(defaults.capabilities);
        let advertises_all = self.parsed(Key::Advertise, keyword("all"))?.is_some();
        let own_as = self.parsed(Key::OwnAs, opt(number))?;
        let [import, export] = [Direction::In, Direction::Out].map(|direction| {
            let own = FILTERS.iter().enumerate().filter_map(|(index, &(_, filter))| {
                let line = self.get(Key::Filter(index, direction))?;
                Some(reader.policy(Use::Session { direction, is_external }, filter, (line.text, line.place)))
            });
            defaults.lists[direction as usize].iter().cloned().chain(own).collect()
        });
        Ok(Some(BgpNeighbour {
            address,
            asn,
            speaks_from,
            may_be_distant: !is_external || is_multihop || self.flag(Key::Unchecked)?,
            ttl: if is_external && secured.is_none() { multihop.unwrap_or(1) } else { u8::MAX },
            min_ttl: secured.map_or(0, |hops| u8::MAX - hops),
            key: self.value(Key::Password, password)?.map(|password| digest(password) as u64),
            timers: stated_timers.unwrap_or(defaults.timers),
            max_prefixes: if only_warns { None } else { max_prefixes },
            is_client: self.flag(Key::Client)?,
            next_hop_self: next_hop_self.is_some(),
            next_hop_self_always: next_hop_self.flatten().is_some(),
            sends_communities: self.parsed(Key::Communities, communities)?.is_some(),
            sends_all_paths: sends_paths && advertises_all && defaults.selects_all_paths,
            takes_all_paths,
            originates_default: self.flag(Key::Default)?,
            weight: self.parsed(Key::Weight, number)?.unwrap_or(0),
            allows_own_as: own_as.map_or(0, |visits| visits.unwrap_or(OWN_AS_VISITS)),
            overrides_as: self.flag(Key::Override)?,
            removes_private_as: self.flag(Key::RemovePrivate)?,
            import,
            export,
            source: self.place.into(),
        }))
    }
}
