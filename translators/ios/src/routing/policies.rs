//! Route maps and lists as policies.

use std::sync::Arc;

use itertools::Itertools;
use nom::Parser;
use nom::combinator::opt;
use nom::multi::many1;
use nom::sequence::preceded;
use samefate_device::features::route_map::{Clause as StatedClause, RouteMap};
use samefate_device::interface::Direction;
use samefate_device::routing::policy::{Change, Clause, Condition, Lines, Origin, Policy};
use samefate_device::routing::{Protocol, RouteKind};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use super::lists;
use super::lists::community;
use super::reader::{Reader, Use};
use super::terms::{eigrp_metric, system_number};
use crate::features::route_map;
use crate::opaque::defining;
use crate::words::{Parsed, after, end, is_just, keyword, named, number, whole, word};

/// A name, and the line that uses it.
pub(super) type Named<'a> = (&'a str, Place);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filter {
    AccessList,
    PrefixList,
    AsPathList,
    RouteMap,
}

impl Use {
    fn protocol(self) -> Protocol {
        match self {
            Use::Filter(protocol) | Use::Redistribution(protocol) => protocol,
            Use::Origination | Use::Table | Use::Alone | Use::Session { .. } => Protocol::Bgp,
        }
    }

    fn ignores(self, term: Term) -> bool {
        match term {
            Term::Prepend | Term::RepeatFirstAs => !matches!(self, Use::Alone | Use::Session { is_external: true, .. }),
            // A route of another protocol has neither, and counts as a match.
            Term::AsPath | Term::Community => self == Use::Redistribution(Protocol::Bgp),
            Term::SetIpv6NextHop => true,
            _ => false,
        }
    }

    /// Whether it is known what a match does here. Releases differ on the others, or warn that they don't support them.
    fn supports(self, term: Term) -> bool {
        match term {
            _ if self == Use::Alone => true,
            Term::AsPath | Term::Community | Term::Targets | Term::LocalPreference => {
                matches!(self, Use::Session { .. } | Use::Table)
            }
            Term::Continue => matches!(self, Use::Session { .. }),
            Term::SourceProtocol => matches!(self, Use::Redistribution(_)),
            Term::LocalRoute => matches!(self, Use::Session { direction: Direction::Out, .. }),
            Term::Tag => !matches!(self, Use::Session { .. } | Use::Table),
            Term::NextHop | Term::NextHopPrefixes => !matches!(self, Use::Session { direction: Direction::In, .. }),
            Term::RouteType => self.protocol() != Protocol::Bgp,
            _ => true,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Term {
    Prefixes,
    NextHopPrefixes,
    NextHop,
    AsPath,
    Community,
    Targets,
    Tag,
    Metric,
    LocalPreference,
    LocalRoute,
    RouteType,
    SourceProtocol,
    SetMetric,
    SetMetricType,
    SetTag,
    SetLocalPreference,
    SetWeight,
    SetOrigin,
    RepeatFirstAs,
    Prepend,
    DeleteCommunities,
    SetCommunity,
    SetIpv6NextHop,
    Continue,
}

/// The terms of a route map, in the order in which they take effect.
const TERMS: &[(&str, Term)] = &[
    ("mat[ch] ip add[ress] prefix[-list]", Term::Prefixes),
    ("mat[ch] ip next[-hop] prefix[-list]", Term::NextHopPrefixes),
    ("mat[ch] ip next[-hop]", Term::NextHop),
    ("mat[ch] as[-path]", Term::AsPath),
    ("mat[ch] com[munity]", Term::Community),
    ("mat[ch] ext[community]", Term::Targets),
    ("mat[ch] tag", Term::Tag),
    ("mat[ch] met[ric]", Term::Metric),
    ("mat[ch] loc[al-preference]", Term::LocalPreference),
    ("mat[ch] route-t[ype] lo[cal]", Term::LocalRoute),
    ("mat[ch] route-t[ype]", Term::RouteType),
    ("mat[ch] source-p[rotocol]", Term::SourceProtocol),
    ("set metric", Term::SetMetric),
    ("set metric-[type]", Term::SetMetricType),
    ("set tag", Term::SetTag),
    ("set loc[al-preference]", Term::SetLocalPreference),
    ("set w[eight]", Term::SetWeight),
    ("set or[igin]", Term::SetOrigin),
    ("set as[-path] p[repend] l[ast-as]", Term::RepeatFirstAs),
    ("set as[-path] p[repend]", Term::Prepend),
    ("set comm-[list]", Term::DeleteCommunities),
    ("set commu[nity]", Term::SetCommunity),
    ("set ipv6 next[-hop]", Term::SetIpv6NextHop),
    ("con[tinue]", Term::Continue),
];

const POLICY_LIST: &str = "mat[ch] policy[-list]";
/// This is held for a term that takes no value.
const BARE: &str = "-";

/// Lets through the routes that meet a condition.
pub(super) fn only(condition: Condition) -> Arc<Policy> {
    Policy::only(condition, Lines::default())
}

impl<'a> Reader<'a> {
    /// A list that can't be read leaves a gap, and refuses all.
    pub fn policy(&mut self, used: Use, filter: Filter, (name, place): Named<'a>) -> Arc<Policy> {
        let condition = match filter {
            Filter::AccessList => lists::access_list(self.config, name).map(|list| Condition::Prefix(vec![list])),
            Filter::PrefixList => lists::prefix_list(self.config, name).map(|list| Condition::Prefix(vec![list])),
            Filter::AsPathList => lists::as_path_list(self.config, name, place)
                .map(|list| Condition::AsPath(vec![list], self.as_notation)),
            Filter::RouteMap => return self.route_map(used, (name, place)),
        };
        condition.map(|condition| Policy::only(condition, Lines(vec![place]))).unwrap_or_else(|place| {
            self.gap(used.protocol(), place, "a list of routes that is missing or has a term");
            Arc::default()
        })
    }

    /// A route map that is not defined refuses all.
    pub fn route_map(&mut self, used: Use, (name, place): Named<'a>) -> Arc<Policy> {
        if let Some(policy) = self.route_maps.get(&(name, used)) {
            return policy.clone();
        }
        let policy = Arc::new(Policy(self.clauses(used, (name, place)).unwrap_or_else(|place| {
            self.gap(used.protocol(), place, "a term of a route map");
            vec![]
        })));
        self.route_maps.insert((name, used), policy.clone());
        policy
    }

    pub fn clause(
        &self,
        map: &RouteMap,
        (&sequence, stated): (&u16, &StatedClause),
        used: Use,
    ) -> Result<Clause, Place> {
        let protocol = used.protocol();
        let mut clause = Clause { permits: stated.permits, lines: Lines(vec![stated.place]), ..Clause::default() };
        clause.lines.0.extend(&stated.list_places);
        clause.lines.0.extend(stated.exits.next_hops.first().map(|hop| hop.1));
        let (exits, defaults) = (&stated.exits, &stated.default_exits);
        let for_packets = exits.interfaces.iter().chain(&defaults.interfaces).map(|exit| exit.1);
        let next_hops = exits.next_hops.iter().skip(usize::from(protocol == Protocol::Bgp)).chain(&defaults.next_hops);
        let mut unread = for_packets.chain(next_hops.map(|hop| hop.1)).chain(stated.marking.map(|marking| marking.1));
        // It is not known in which table a leak looks up the next hop that it sets.
        let leaked_next_hop = exits.next_hops.first().filter(|_| used == Use::Table).map(|hop| hop.1);
        if let Some(place) = unread.next().or(leaked_next_hop) {
            return Err(place);
        }
        clause.changes.extend(exits.next_hops.first().map(|hop| Change::NextHop(hop.0)));
        if !stated.lists.is_empty() {
            let lists = stated.lists.iter().map(|name| lists::access_list(self.config, name));
            clause.conditions.push(Condition::Prefix(lists.try_collect()?));
        }
        if !stated.interfaces.is_empty() {
            // Null0 has no index, and BGP passes over the term.
            let is_listed = |name| self.config.interfaces.contains_key(name);
            if protocol == Protocol::Bgp || !stated.interfaces.iter().all(is_listed) {
                return Err(stated.place);
            }
            let indices = stated.interfaces.iter().filter_map(|name| self.index_of(name));
            clause.conditions.push(Condition::Interface(indices.collect()));
        }
        let (naming, others): (Vec<_>, Vec<_>) = stated
            .other_terms
            .iter()
            .partition(|(text, place)| Statement::new(text, *place).after(POLICY_LIST).is_some());
        for (names, place) in policy_list_lines(&naming)? {
            if protocol != Protocol::Bgp {
                return Err(place);
            }
            clause.lines.0.push(place);
            let groups = names.into_iter().map(|name| self.policy_list((name, place), used, &mut clause.lines));
            clause.conditions.push(Condition::Groups(groups.try_collect()?));
        }
        let terms = terms(&others)?.into_iter().filter(|found| !used.ignores(found.0)).collect_vec();
        for (term, text, place) in &terms {
            let (term, place) = (*term, *place);
            // Releases differ on the order of the two ways to prepend.
            if !used.supports(term) || term == Term::RepeatFirstAs && terms.iter().any(|other| other.0 == Term::Prepend)
            {
                return Err(place);
            }
            clause.lines.0.push(place);
            match self.condition(term, text, place)? {
                Some(condition) => clause.conditions.push(condition),
                None if term == Term::Continue => clause.continues_at = Some(target(map, sequence, text).ok_or(place)?),
                None if used == Use::Alone => {
                    let change = self.change(term, text, place, protocol);
                    clause.changes.push(change.or_else(|_| self.change(term, text, place, Protocol::Eigrp))?);
                }
                None => clause.changes.push(self.change(term, text, place, protocol)?),
            }
        }
        Ok(clause)
    }

    pub(super) fn clauses(&self, used: Use, (name, place): Named) -> Result<Vec<Clause>, Place> {
        let map = route_map::read(self.config.definitions.get(name)).ok_or(place)?;
        map.clauses.iter().map(|clause| self.clause(&map, clause, used)).collect()
    }

    /// The conditions of a policy list, which hold as if the clause stated them. Adds their lines to the clause's.
    fn policy_list(&self, (name, used_at): Named, used: Use, lines: &mut Lines) -> Result<Vec<Condition>, Place> {
        let stated = route_map::read_policy_list(defining(self.config.definitions.get(name))).ok_or(used_at)?;
        let is_nested = |text: &str| Statement::new(text, used_at).after(POLICY_LIST).is_some();
        // What a list that denies does to its clause is not documented.
        if !stated.permits || stated.other_terms.iter().any(|(text, _)| is_nested(text)) {
            return Err(stated.place);
        }
        let clause = self.clause(&RouteMap::default(), (&0, &stated), used)?;
        if !clause.changes.is_empty() || clause.continues_at.is_some() {
            return Err(stated.place);
        }
        lines.0.extend(clause.lines.0);
        Ok(clause.conditions)
    }

    /// Returns `None` if the term is not a `match`.
    fn condition(&self, term: Term, text: &str, place: Place) -> Result<Option<Condition>, Place> {
        let (config, names) = (self.config, text.split_whitespace());
        let numbers = || whole(text, many1(number::<u32>)).ok_or(place);
        let prefix_lists = || names.clone().map(|name| lists::prefix_list(config, name)).try_collect();
        let as_path_list = |name| lists::as_path_list(config, name, place);
        Ok(Some(match term {
            Term::Prefixes => Condition::Prefix(prefix_lists()?),
            Term::NextHopPrefixes => Condition::NextHop(prefix_lists()?),
            Term::NextHop => Condition::NextHop(names.map(|name| lists::access_list(config, name)).try_collect()?),
            Term::AsPath => Condition::AsPath(names.map(as_path_list).try_collect()?, self.as_notation),
            Term::Community => {
                let (exact, names): (Vec<_>, Vec<_>) = names.partition(|name| is_just(name, "exact[-match]"));
                let lists = names.iter().map(|name| lists::community_list(config, name, !exact.is_empty(), place));
                Condition::Community(lists.try_collect()?)
            }
            Term::Targets => {
                Condition::Targets(names.map(|name| lists::target_list(config, name, place)).try_collect()?)
            }
            Term::Tag => Condition::Tag(numbers()?),
            Term::Metric => Condition::Metric(whole(text, many1(metric_range)).ok_or(place)?),
            Term::LocalPreference => Condition::LocalPreference(numbers()?),
            Term::RouteType => Condition::Kind(route_types(text).ok_or(place)?),
            Term::LocalRoute if text == BARE => Condition::Kind(vec![RouteKind::Aggregate]),
            Term::SourceProtocol => {
                let kinds = named(&[("c[onnected]", RouteKind::Connected), ("s[tatic]", RouteKind::Static)]);
                Condition::Kind(whole(text, many1(kinds)).ok_or(place)?)
            }
            _ => return Ok(None),
        }))
    }

    fn change(&self, term: Term, text: &str, place: Place, protocol: Protocol) -> Result<Change, Place> {
        let change = match term {
            // Only BGP adds to a metric.
            Term::SetMetric if text.starts_with(['+', '-']) && protocol != Protocol::Bgp => None,
            Term::SetMetric if text.starts_with(['+', '-']) => text.parse().ok().map(Change::AddToMetric),
            Term::SetMetric if protocol == Protocol::Eigrp => whole(text, eigrp_metric).map(Change::EigrpMetric),
            Term::SetMetric => whole(text, number).map(Change::Metric),
            Term::SetMetricType => whole(text, named(&[("type-1", true), ("type-2", false)])).map(Change::Type1),
            Term::SetTag => whole(text, number).map(Change::Tag),
            Term::SetLocalPreference => whole(text, number).map(Change::LocalPreference),
            Term::SetWeight => whole(text, number).map(Change::Weight),
            Term::SetOrigin => {
                let origins =
                    named(&[("ig[p]", Origin::Igp), ("e[gp]", Origin::Egp), ("in[complete]", Origin::Incomplete)]);
                whole(text, (origins, opt(system_number))).map(|origin| Change::Origin(origin.0))
            }
            Term::Prepend => whole(text, many1(system_number)).map(Change::Prepend),
            Term::RepeatFirstAs => whole(text, number).map(Change::RepeatFirstAs),
            Term::DeleteCommunities => {
                let (name, _) = whole(text, (word, keyword("d[elete]"))).ok_or(place)?;
                Some(Change::DeleteCommunities(lists::community_list(self.config, name, false, place)?))
            }
            Term::SetCommunity if is_just(text, "none") => Some(Change::Communities([].into())),
            Term::SetCommunity => whole(text, (many1(community), opt(keyword("add[itive]")))).map(|(all, adds)| {
                let all = all.into_iter().collect();
                if adds.is_some() { Change::AddCommunities(all) } else { Change::Communities(all) }
            }),
            _ => None,
        };
        change.ok_or(place)
    }
}

/// Reads `VALUE` or `VALUE +- DEVIATION`.
fn metric_range(input: &str) -> Parsed<'_, std::ops::RangeInclusive<u32>> {
    let (rest, (value, deviation)) = (number::<u32>, opt(preceded(keyword("+-"), number::<u32>))).parse(input)?;
    let deviation = deviation.unwrap_or(0);
    Ok((rest, value.saturating_sub(deviation)..=value.saturating_add(deviation)))
}

/// The index of the clause that `continue` leads to. Returns `None` unless the map has that clause further on.
fn target(map: &RouteMap, from: u16, text: &str) -> Option<usize> {
    if text == BARE {
        return Some(map.clauses.range(..=from).count());
    }
    let wanted = whole(text, number::<u16>).filter(|&wanted| wanted > from)?;
    map.clauses.keys().position(|&sequence| sequence == wanted)
}

/// The names on each `match policy-list` line that is left. A route must meet one list of every line.
fn policy_list_lines<'l>(lines: &[&'l (String, Place)]) -> Result<Vec<(Vec<&'l str>, Place)>, Place> {
    let mut held: Vec<(Vec<&str>, Place)> = Vec::new();
    for (text, place) in lines {
        let line = Statement::new(text, *place).after(POLICY_LIST).ok_or(*place)?;
        let names = line.text.split_whitespace().collect_vec();
        match (line.is_negated, names.is_empty()) {
            (false, false) => held.push((names, *place)),
            (true, true) => held.clear(),
            (true, false) if held.iter().any(|line| line.0 == names) => held.retain(|line| line.0 != names),
            _ => return Err(*place),
        }
    }
    Ok(held)
}

/// The terms that are left after all lines have run. A match adds to its values, and most others replace theirs.
fn terms(lines: &[&(String, Place)]) -> Result<Vec<(Term, String, Place)>, Place> {
    let mut held: Vec<Option<(String, Place)>> = vec![None; TERMS.len()];
    for (text, place) in lines {
        let line = Statement::new(text, *place);
        let mut found =
            TERMS.iter().zip(&mut held).filter_map(|(known, held)| Some((known, after(line.text, known.0)?, held)));
        let (&(phrase, term), values, held) = found.next().ok_or(*place)?;
        let is_match = phrase.starts_with("mat");
        let old = held.take().map(|earlier| earlier.0).unwrap_or_default();
        let new = match line.is_negated {
            true if is_match && end(values).is_err() => {
                old.split_whitespace().filter(|value| !values.split_whitespace().contains(value)).join(" ")
            }
            // Releases differ on whether these edit the values or replace them.
            _ if matches!(term, Term::SetCommunity | Term::Prepend) && !old.is_empty() && end(values).is_err() => {
                if old != values.trim() {
                    return Err(*place);
                }
                line.stating(old).unwrap_or_default()
            }
            true => String::new(),
            false if end(values).is_ok() && matches!(term, Term::Continue | Term::LocalRoute) => BARE.to_owned(),
            false if end(values).is_ok() => return Err(*place),
            false if is_match => format!("{old} {values}").trim().to_owned(),
            false => values.trim().to_owned(),
        };
        *held = (!new.is_empty()).then_some((new, *place));
    }
    Ok(TERMS.iter().zip(held).filter_map(|(known, held)| held.map(|(text, place)| (known.1, text, place))).collect())
}

/// Reads `internal`, `external 1`, `external type-2` and the like.
pub(super) fn ospf_kinds(input: &str) -> Parsed<'_, Vec<RouteKind>> {
    let typed = |phrase, kinds: [RouteKind; 2]| {
        let index = opt(named(&[("1", 0), ("type-1", 0), ("2", 1), ("type-2", 1)]));
        (keyword(phrase), index).map(move |(_, index)| index.map_or(kinds.to_vec(), |index: usize| vec![kinds[index]]))
    };
    let internal = keyword("i[nternal]").map(|_| vec![RouteKind::OspfIntra, RouteKind::OspfInter]);
    let external = typed("e[xternal]", [RouteKind::OspfExternal1, RouteKind::OspfExternal2]);
    let not_so_stubby = typed("nssa-e[xternal]", [RouteKind::OspfNssa1, RouteKind::OspfNssa2]);
    many1(internal.or(external).or(not_so_stubby)).map(|kinds| kinds.concat()).parse(input)
}

/// With no type, `external` takes in external BGP and EIGRP too.
fn route_types(text: &str) -> Option<Vec<RouteKind>> {
    let mut kinds = whole(text, ospf_kinds)?;
    if kinds.contains(&RouteKind::OspfIntra) {
        kinds.extend([RouteKind::EigrpInternal, RouteKind::EigrpDiscard]);
    }
    if is_just(text, "e[xternal]") {
        kinds.extend([RouteKind::Ebgp, RouteKind::EigrpExternal]);
    }
    Some(kinds)
}
