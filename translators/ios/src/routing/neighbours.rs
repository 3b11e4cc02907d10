//! BGP's `neighbor` commands, peer groups and templates.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use indexmap::IndexMap;
use nom::Parser;
use nom::combinator::{opt, verify};
use nom::multi::many1;
use samefate_device::config::RoutingLine;
use samefate_device::interface::Direction;
use samefate_device::routing::policy::PolicyChain;
use samefate_device::routing::{BgpNeighbour, BgpTimers, Protocol};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::common::direction;
use super::policies::Filter;
use super::reader::Reader;
use super::session::Session;
use crate::words::{Parsed, named, number, starts_with_any, whole, word};

/// These change how soon a session or its routes come and go.
const INERT: &str = "des[cription], soft[-reconfiguration], advertisement-interval, version, log-neighbor-changes, \
    ha-mode, slow-peer, transport path-mtu-discovery";
/// BFD takes a session down only once it has been up itself, unless it is strict.
const FALL_OVER: &str = "bfd, single-hop, multi-hop, check-control-plane-failure";
/// IOS takes no hold time of 1 or 2 seconds.
const MIN_HOLD_SECONDS: u16 = 3;
/// IOS lets a neighbour inherit from far fewer templates than this.
const MAX_TEMPLATES: usize = 64;

/// A template of either kind, and its name.
pub(super) type Template<'a> = (TemplateKind, &'a str);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum TemplateKind {
    Session,
    Policy,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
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
    Targets,
    Default,
    Weight,
    OwnAs,
    Override,
    RemovePrivate,
    Capabilities,
    Advertise,
    Limit,
    Timers,
    LocalAs,
    Conditional,
    Unsuppress,
    /// A filter is named by its place in [`FILTERS`].
    Filter(usize, Direction),
}

impl Key {
    /// Whether it changes which paths are accepted or announced, or their attributes.
    pub fn bears_on_paths(self) -> bool {
        use Key::*;
        matches!(
            self,
            Filter(..)
                | Communities
                | Targets
                | Default
                | Weight
                | OwnAs
                | Override
                | RemovePrivate
                | NextHopSelf
                | LocalAs
                | Conditional
                | Unsuppress
        )
    }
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
    ("def[ault-originate]", Key::Default),
    ("w[eight]", Key::Weight),
    ("allowas[-in]", Key::OwnAs),
    ("as-o[verride]", Key::Override),
    ("remov[e-private-as]", Key::RemovePrivate),
    ("additional-paths", Key::Capabilities),
    ("advertise additional-paths", Key::Advertise),
    ("maximum-p[refix]", Key::Limit),
    ("ti[mers]", Key::Timers),
    ("local-a[s]", Key::LocalAs),
    ("advertise-m[ap]", Key::Conditional),
    ("uns[uppress-map]", Key::Unsuppress),
];

const COMMUNITIES: &[(&str, &[Key])] = &[
    ("s[tandard]", &[Key::Communities]),
    ("e[xtended]", &[Key::Targets]),
    ("b[oth]", &[Key::Communities, Key::Targets]),
];

/// The filters, in the order in which a route meets them.
pub(super) const FILTERS: [(&str, Filter); 4] = [
    ("distr[ibute-list]", Filter::AccessList),
    ("pre[fix-list]", Filter::PrefixList),
    ("fil[ter-list]", Filter::AsPathList),
    ("route-m[ap]", Filter::RouteMap),
];

/// What the process says for all its neighbours.
#[derive(Default)]
pub(super) struct Defaults {
    pub asn: u32,
    /// The other autonomous systems of its confederation.
    pub members: BTreeSet<u32>,
    /// These filter all that comes in, and all that goes out.
    pub lists: [PolicyChain; 2],
    pub needs_activation: bool,
    pub selects_all_paths: bool,
    /// Whether the router offers to send additional paths, and to receive them.
    pub capabilities: [bool; 2],
    pub timers: BgpTimers,
}

/// A neighbour, a peer group or a template.
#[derive(Default)]
struct Peer<'a> {
    place: Place,
    group: Option<&'a str>,
    is_active_by_default: bool,
    /// The templates that it inherits from, by kind and sequence number. The later override the earlier.
    parents: BTreeMap<(TemplateKind, u16), (&'a str, Place)>,
    /// What follows each keyword.
    settings: BTreeMap<Key, Statement<'a>>,
}

#[derive(Default)]
pub(super) struct Neighbours<'a> {
    peers: IndexMap<&'a str, Peer<'a>>,
    templates: IndexMap<Template<'a>, Peer<'a>>,
}

/// Reads `peer-session NAME` or `peer-policy NAME`.
pub(super) fn template(input: &str) -> Parsed<'_, Template<'_>> {
    (named(&[("peer-s[ession]", TemplateKind::Session), ("peer-p[olicy]", TemplateKind::Policy)]), word).parse(input)
}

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

fn is_inert_in_snapshot(line: Statement) -> bool {
    line.after("fall-over")
        .is_some_and(|line| line.text.split_whitespace().all(|word| starts_with_any(word, FALL_OVER)))
}

impl<'a> Peer<'a> {
    fn run(&mut self, line: Statement<'a>) -> Option<RoutingLine> {
        if line.starts_with_any(INERT) {
            return Some(RoutingLine::Inert);
        }
        if is_inert_in_snapshot(line) {
            return Some(RoutingLine::InertInSnapshot);
        }
        if let Some(group) = line.value("pe[er-group]", opt(word)) {
            self.group = group.flatten();
            return Some(RoutingLine::Modelled);
        }
        if let Some(line) = line.after("inh[erit]") {
            let ((kind, name), sequence) = whole(line.text, (template, opt(number)))?;
            self.parents.retain(|&(its_kind, _), &mut (its_name, _)| (its_kind, its_name) != (kind, name));
            self.parents.extend(line.stating(((kind, sequence.unwrap_or(0)), (name, line.place))));
            return Some(RoutingLine::Modelled);
        }
        if let Some(line) = line.after("send-c[ommunity]") {
            let keys = whole(line.text, opt(named(COMMUNITIES)))?.unwrap_or(&[Key::Communities]);
            for key in keys {
                self.settings.remove(key);
                self.settings.extend(line.stating((*key, line)));
            }
            return Some(RoutingLine::Modelled);
        }
        let filter = FILTERS.iter().enumerate().find_map(|(index, (phrase, _))| {
            let (text, direction) = whole(line.after(phrase)?.text, (word, direction))?;
            Some((Key::Filter(index, direction), Statement { text, ..line }))
        });
        let (key, line) = filter.or_else(|| KEYS.iter().find_map(|&(phrase, key)| Some((key, line.after(phrase)?))))?;
        let earlier = self.settings.remove(&key);
        self.settings.extend((!line.is_negated || key == Key::Activate).then_some((key, line)));
        let map = |line: Statement<'a>| line.text.split_whitespace().next();
        match key {
            // Releases differ on whether a second condition adds to the first or replaces it.
            Key::Conditional if earlier.is_some_and(|earlier| map(earlier) != map(line)) => None,
            // Real routers hold more prefixes than the snapshot gives them, so a change to a limit proves nothing.
            Key::Limit => Some(RoutingLine::Opaque),
            _ => Some(RoutingLine::Modelled),
        }
    }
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
            self.peers.retain(|held, peer| *held != name && peer.group != Some(name));
            return Some(RoutingLine::Modelled);
        }
        let is_active_by_default = !defaults.needs_activation;
        let fresh = || Peer { place: line.place, is_active_by_default, ..Peer::default() };
        self.peers.entry(name).or_insert_with(fresh).run(line)
    }

    pub fn add_template(&mut self, template: Template<'a>) -> impl FnMut(Statement<'a>) -> Option<RoutingLine> {
        let peer = self.templates.entry(template).or_default();
        |line| peer.run(line)
    }

    /// Adds the settings of a peer over those that it inherits. `left` is how many more templates may be read.
    fn gather(
        &self,
        peer: &Peer<'a>,
        settings: &mut BTreeMap<Key, Statement<'a>>,
        left: &mut usize,
    ) -> Result<(), Place> {
        for (&(kind, _), &(name, place)) in &peer.parents {
            *left = left.checked_sub(1).ok_or(place)?;
            self.gather(self.templates.get(&(kind, name)).ok_or(place)?, settings, left)?;
        }
        settings.extend(&peer.settings);
        Ok(())
    }

    /// The neighbours that exchange IPv4 routes.
    pub fn resolve(&self, reader: &mut Reader<'a>, defaults: &Defaults) -> Vec<BgpNeighbour> {
        let mut neighbours = Vec::new();
        for (name, peer) in &self.peers {
            let Ok(address) = name.parse::<IpAddr>() else { continue };
            let group = peer.group.and_then(|name| self.peers.get(name));
            let (mut settings, mut left) = (BTreeMap::new(), MAX_TEMPLATES);
            if let Err(place) =
                group.into_iter().chain([peer]).try_for_each(|own| self.gather(own, &mut settings, &mut left))
            {
                reader.gap(Protocol::Bgp, place, "a template that is missing or inherits from itself");
                continue;
            }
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
