//! BGP's `neighbor` commands, and peer groups.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use indexmap::IndexMap;
use nom::combinator::opt;
use nom::multi::many1;
use samefate_hsa::Place;
use samefate_network::control::policy::Chain;
use samefate_network::control::speaker::{Neighbour, Protocol};

use super::common::direction;
use super::line::{Line, system_number};
use super::policies::Filter;
use super::reader::Reader;
use super::secrets::password;
use crate::config::{Direction, interface_name};
use crate::digest::digest;
use crate::words::{end, is_just, keyword, named, number, whole, word};

const HARMLESS: &str = "des[cription], timers, soft[-reconfiguration], advertisement-interval, version, fall-over, \
    log-neighbor-changes, ha-mode, slow-peer, transport path-mtu-discovery, send-community e[xtended]";
/// A lower limit on prefixes could be reached by those of the snapshot itself.
const AMPLE_PREFIXES: u32 = 1000;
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
    /// By its place in [`FILTERS`].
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
];

/// In the order in which a route meets them.
const FILTERS: [(&str, Filter); 4] = [
    ("distr[ibute-list]", Filter::AccessList),
    ("pre[fix-list]", Filter::PrefixList),
    ("fil[ter-list]", Filter::AsPathList),
    ("route-m[ap]", Filter::RouteMap),
];

/// What the process says for all its neighbours.
#[derive(Default)]
pub(super) struct Defaults {
    pub needs_activation: bool,
    pub selects_all_paths: bool,
    /// To send additional paths, and to receive them.
    pub capabilities: [bool; 2],
}

/// A neighbour or a peer group.
struct Peer<'a> {
    place: Place,
    group: Option<&'a str>,
    is_active_by_default: bool,
    /// What follows each keyword.
    settings: BTreeMap<Key, Line<'a>>,
}

#[derive(Default)]
pub(super) struct Neighbours<'a>(IndexMap<&'a str, Peer<'a>>);

/// `send`, `receive` or both.
pub(super) fn capabilities(text: &str) -> Option<[bool; 2]> {
    let stated = whole(text, many1(named(&[("s[end]", 0), ("r[eceive]", 1), ("d[isable]", 2)])))?;
    Some([0, 1].map(|it| stated.contains(&it)))
}

impl<'a> Neighbours<'a> {
    /// Runs what follows `neighbor`.
    pub fn run(&mut self, line: Line<'a>, defaults: &Defaults) -> Option<()> {
        let (text, name) = word(line.text).ok()?;
        let line = Line { text, ..line };
        let is_group = name.parse::<IpAddr>().is_err();
        let removes = end(text).is_ok()
            || line.starts_with_any(if is_group { "pe[er-group]" } else { "pe[er-group], remot[e-as]" });
        if line.is_negated && removes {
            self.0.retain(|held, peer| *held != name && peer.group != Some(name));
            return Some(());
        }
        let is_active_by_default = !defaults.needs_activation;
        let fresh = || Peer { place: line.place, group: None, is_active_by_default, settings: BTreeMap::new() };
        let peer = self.0.entry(name).or_insert_with(fresh);
        if line.starts_with_any(HARMLESS) {
            return Some(());
        }
        if let Some(group) = line.value("pe[er-group]", opt(word)) {
            peer.group = group.flatten();
            return Some(());
        }
        let filter = FILTERS.iter().enumerate().find_map(|(index, (phrase, _))| {
            let (text, direction) = whole(line.after(phrase)?.text, (word, direction))?;
            Some((Key::Filter(index, direction), Line { text, ..line }))
        });
        let (key, line) = filter.or_else(|| KEYS.iter().find_map(|&(phrase, key)| Some((key, line.after(phrase)?))))?;
        peer.settings.remove(&key);
        peer.settings.extend((!line.is_negated || key == Key::Activate).then_some((key, line)));
        Some(())
    }

    /// Those that exchange IPv4 routes. `lists` filter all that comes in, and all that goes out.
    pub fn resolve(
        &self,
        reader: &mut Reader<'a>,
        asn: u32,
        defaults: &Defaults,
        lists: &[Chain; 2],
    ) -> Vec<Neighbour> {
        let mut neighbours = Vec::new();
        for (name, peer) in &self.0 {
            let Ok(address) = name.parse::<IpAddr>() else { continue };
            let group = peer.group.and_then(|name| self.0.get(name));
            let settings = group.into_iter().chain([peer]).flat_map(|it| it.settings.clone()).collect();
            let session = Session { settings, place: peer.place };
            let is_active = session.get(Key::Activate).map(|line| !line.is_negated);
            if session.has(Key::Shutdown) || !is_active.unwrap_or(peer.is_active_by_default && address.is_ipv4()) {
                continue;
            }
            let found = match address {
                IpAddr::V4(address) => session.neighbour(reader, address, asn, defaults, lists),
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
struct Session<'a> {
    settings: BTreeMap<Key, Line<'a>>,
    place: Place,
}

impl<'a> Session<'a> {
    fn get(&self, key: Key) -> Option<Line<'a>> {
        self.settings.get(&key).copied()
    }

    fn has(&self, key: Key) -> bool {
        self.settings.contains_key(&key)
    }

    /// The error is a line that `read` can't.
    fn value<T>(&self, key: Key, read: impl FnOnce(&'a str) -> Option<T>) -> Result<Option<T>, Place> {
        self.get(key).map(|line| read(line.text).ok_or(line.place)).transpose()
    }

    /// A keyword with nothing after it.
    fn flag(&self, key: Key) -> Result<bool, Place> {
        Ok(self.value(key, |text| end(text).ok())?.is_some())
    }

    /// `None` if the interface that it speaks from is down.
    fn neighbour(
        &self,
        reader: &mut Reader<'a>,
        address: Ipv4Addr,
        own_asn: u32,
        defaults: &Defaults,
        lists: &[Chain; 2],
    ) -> Result<Option<Neighbour>, Place> {
        let asn = self.value(Key::System, |text| whole(text, system_number))?.ok_or(self.place)?;
        let speaks_from = match self.value(Key::Source, |text| whole(text, interface_name))? {
            Some(name) if reader.index_of(&name).is_none() => return Ok(None),
            name => name.and_then(|name| reader.index_of(&name)),
        };
        let is_ample =
            |text: &str| number::<u32>(text).is_ok_and(|it| it.1 >= AMPLE_PREFIXES) || text.contains("warning-only");
        self.value(Key::Limit, |text| is_ample(text).then_some(()))?;
        self.get(Key::Limit).into_iter().for_each(|line| reader.assume_harmless(line.place));
        let secured =
            self.value(Key::TtlSecurity, |text| whole(text, (keyword("h[ops]"), number::<u8>)))?.map(|it| it.1);
        let multihop =
            self.value(Key::Multihop, |text| whole(text, opt(number::<u8>)))?.map(|it| it.unwrap_or(u8::MAX));
        let max_hops = multihop.or(secured).filter(|&hops| hops > 1).or(self.flag(Key::Unchecked)?.then_some(1));
        let next_hop_self = self.value(Key::NextHopSelf, |text| whole(text, opt(keyword("a[ll]"))))?;
        let communities = |text| whole(text, opt(named(&[("b[oth]", ()), ("s[tandard]", ())])));
        let [sends_paths, takes_all_paths] =
            self.value(Key::Capabilities, capabilities)?.unwrap_or(defaults.capabilities);
        let advertises_all = self.value(Key::Advertise, |text| is_just(text, "all").then_some(()))?.is_some();
        let own_as = self.value(Key::OwnAs, |text| whole(text, opt(number)))?;
        let [import, export] = [Direction::In, Direction::Out].map(|direction| {
            let own = FILTERS.iter().enumerate().filter_map(|(index, &(_, filter))| {
                let line = self.get(Key::Filter(index, direction))?;
                Some(reader.policy(Protocol::Bgp, filter, (line.text, line.place)))
            });
            lists[direction as usize].iter().cloned().chain(own).collect()
        });
        Ok(Some(Neighbour {
            address,
            asn,
            speaks_from,
            max_hops: if asn == own_asn { Some(u8::MAX) } else { max_hops },
            terms: digest((self.value(Key::Password, password)?, secured.is_some())) as u64,
            is_client: self.flag(Key::Client)?,
            next_hop_self: next_hop_self.is_some(),
            next_hop_self_always: next_hop_self.flatten().is_some(),
            sends_communities: self.value(Key::Communities, communities)?.is_some(),
            sends_all_paths: sends_paths && advertises_all && defaults.selects_all_paths,
            takes_all_paths,
            originates_default: self.flag(Key::Default)?,
            weight: self.value(Key::Weight, |text| whole(text, number))?.unwrap_or(0),
            allows_own_as: own_as.map_or(0, |visits| visits.unwrap_or(OWN_AS_VISITS)),
            overrides_as: self.flag(Key::Override)?,
            removes_private_as: self.flag(Key::RemovePrivate)?,
            import,
            export,
            source: self.place.into(),
        }))
    }
}
