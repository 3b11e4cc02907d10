//! What the settings of one BGP neighbour mean.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use nom::combinator::opt;
use nom::sequence::preceded;
use samefate_device::digest::digest;
use samefate_device::interface::Direction;
use samefate_device::routing::policy::{Lines, Policy};
use samefate_device::routing::{BgpNeighbour, Conditional, LocalAs, Relation};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::neighbours::{Defaults, FILTERS, Key, capabilities, timers};
use super::reader::{Reader, Use};
use super::terms::system_number;
use crate::interface_name::name as interface_name;
use crate::secrets::password;
use crate::words::{Words, end, keyword, named, number, whole, word};

const OWN_AS_VISITS: usize = 3;

/// A neighbour's own settings over those of its group or its templates.
pub(super) struct Session<'a, 'd> {
    pub defaults: &'d Defaults,
    pub settings: BTreeMap<Key, Statement<'a>>,
    pub place: Place,
}

impl<'a> Session<'a, '_> {
    pub fn get(&self, key: Key) -> Option<Statement<'a>> {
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
    pub fn neighbour(&self, reader: &mut Reader<'a>, address: Ipv4Addr) -> Result<Option<BgpNeighbour>, Place> {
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
        let relation = match asn {
            _ if asn == defaults.asn => Relation::Internal,
            _ if defaults.members.contains(&asn) => Relation::Member,
            _ => Relation::External,
        };
        let (is_internal, is_external) = (relation == Relation::Internal, relation == Relation::External);
        let is_multihop = multihop.or(secured).is_some_and(|hops| hops > 1);
        let stated_timers = self.parsed(Key::Timers, timers)?;
        let next_hop_self = self.parsed(Key::NextHopSelf, opt(keyword("a[ll]")))?;
        let [sends_paths, takes_all_paths] =
            self.value(Key::Capabilities, capabilities)?.unwrap_or(defaults.capabilities);
        let advertises_all = self.parsed(Key::Advertise, keyword("all"))?.is_some();
        let own_as = self.parsed(Key::OwnAs, opt(number))?;
        let [import, export]: [Vec<_>; 2] = [Direction::In, Direction::Out].map(|direction| {
            let own = FILTERS.iter().enumerate().filter_map(|(index, &(_, filter))| {
                let line = self.get(Key::Filter(index, direction))?;
                Some(reader.policy(Use::Session { direction, is_external }, filter, (line.text, line.place)))
            });
            defaults.lists[direction as usize].iter().cloned().chain(own).collect()
        });
        let outbound = Use::Session { direction: Direction::Out, is_external };
        let lines = self.settings.iter().filter(|(key, _)| key.bears_on_paths()).map(|(_, line)| line.place);
        Ok(Some(BgpNeighbour {
            address,
            asn,
            relation,
            local_as: self.local_as(asn, relation)?,
            default_map: self.default_map(reader, outbound)?,
            conditional: self.conditional(reader, outbound)?,
            unsuppress_map: self.unsuppress_map(reader, outbound, &export)?,
            lines: Lines(lines.collect()),
            speaks_from,
            may_be_distant: is_internal || is_multihop || self.flag(Key::Unchecked)?,
            ttl: if !is_internal && secured.is_none() { multihop.unwrap_or(1) } else { u8::MAX },
            min_ttl: secured.map_or(0, |hops| u8::MAX - hops),
            key: self.value(Key::Password, password)?.map(|password| digest(password) as u64),
            timers: stated_timers.unwrap_or(defaults.timers),
            max_prefixes: if only_warns { None } else { max_prefixes },
            is_client: self.flag(Key::Client)?,
            next_hop_self: next_hop_self.is_some(),
            next_hop_self_always: next_hop_self.flatten().is_some(),
            sends_communities: self.get(Key::Communities).is_some(),
            sends_targets: self.get(Key::Targets).is_some(),
            sends_all_paths: sends_paths && advertises_all && defaults.selects_all_paths,
            takes_all_paths,
            originates_default: self.get(Key::Default).is_some(),
            weight: self.parsed(Key::Weight, number)?.unwrap_or(0),
            allows_own_as: own_as.map_or(0, |visits| visits.unwrap_or(OWN_AS_VISITS)),
            overrides_as: self.flag(Key::Override)?,
            removes_private_as: self.flag(Key::RemovePrivate)?,
            import,
            export,
            source: self.place.into(),
        }))
    }

    /// Only an external session is modelled with it, and only if that stays external.
    fn local_as(&self, remote: u32, relation: Relation) -> Result<Option<LocalAs>, Place> {
        self.value(Key::LocalAs, |text| {
            let options = (opt(keyword("n[o-prepend]")), opt(keyword("r[eplace-as]")), opt(keyword("d[ual-as]")));
            let (asn, (no_prepend, replace, dual)) = whole(text, (system_number, options))?;
            let (is_prepended, replaces_own, is_optional) = (no_prepend.is_none(), replace.is_some(), dual.is_some());
            let is_modelled = relation == Relation::External && asn != remote && asn != self.defaults.asn;
            is_modelled.then_some(LocalAs { asn, is_prepended, replaces_own, is_optional })
        })
    }

    fn default_map(&self, reader: &mut Reader<'a>, used: Use) -> Result<Option<Arc<Policy>>, Place> {
        let name = self.parsed(Key::Default, opt(preceded(keyword("r[oute-map]"), word)))?.flatten();
        let Some((name, line)) = name.zip(self.get(Key::Default)) else { return Ok(None) };
        let map = reader.route_map(used, (name, line.place));
        if map.tests_only_prefixes() { Ok(Some(map)) } else { Err(line.place) }
    }

    fn conditional(&self, reader: &mut Reader<'a>, used: Use) -> Result<Option<Conditional>, Place> {
        let stated =
            self.parsed(Key::Conditional, (word, named(&[("e[xist-map]", true), ("n[on-exist-map]", false)]), word))?;
        let Some(((announced, needs_presence, watched), line)) = stated.zip(self.get(Key::Conditional)) else {
            return Ok(None);
        };
        let [announced, watched] = [announced, watched].map(|name| reader.route_map(used, (name, line.place)));
        // The other tests of the second map may be met by a path that is not the best.
        let is_modelled = watched.tests_only_prefixes() && announced.0.iter().all(|clause| clause.changes.is_empty());
        if is_modelled { Ok(Some(Conditional { announced, watched, needs_presence })) } else { Err(line.place) }
    }

    /// It is not documented which of the neighbour's outbound `filters` an unsuppressed path still meets.
    fn unsuppress_map(
        &self,
        reader: &mut Reader<'a>,
        used: Use,
        filters: &[Arc<Policy>],
    ) -> Result<Option<Arc<Policy>>, Place> {
        let Some((name, line)) = self.parsed(Key::Unsuppress, word)?.zip(self.get(Key::Unsuppress)) else {
            return Ok(None);
        };
        if filters.is_empty() { Ok(Some(reader.route_map(used, (name, line.place)))) } else { Err(line.place) }
    }
}
