//! A few matches that hold a difference's packets, for a person to read and edit.

use itertools::Itertools;

use crate::explain::describe::{Detail, Packets};
use crate::explain::explainer::Explainer;
use crate::explain::plausible::{ordinary_addresses, usual_value};
use crate::explain::result::Outline;
use crate::kernel::budget::Limited;
use crate::kernel::compare::{Kind, Universe};
use crate::kernel::diagram::{ALL, EMPTY, Node, Store};
use crate::kernel::model::{Field, Test, eth_type, frag};

/// So many matches read better than ranges of addresses do.
const FEW: usize = 3;
const MOST: usize = 8;
const MAX_RANGES: usize = 64;
const VERSIONS: [(u128, [Field; 2]); 2] =
    [(eth_type::IPV4, [Field::IP_SRC, Field::IP_DST]), (eth_type::IPV6, [Field::IPV6_SRC, Field::IPV6_DST])];
/// These fields are widened first, since it is mostly earlier rules and routes that cut holes in them.
const WIDENED_FIRST: [Field; 5] = [Field::IP_SRC, Field::IPV6_SRC, Field::SRC_PORT, Field::IP_DST, Field::IPV6_DST];

impl Explainer<'_> {
    /// Outlines all of a port's unclaimed packets of each kind together, where that needs no widening. What the device
    /// itself stops or starts to get goes with the packets that are dropped or permitted, if there are only the one.
    pub(crate) fn outline_kinds(&mut self, unclaimed: &[(Kind, Node)]) -> Limited<()> {
        let kinds = unclaimed.iter().map(|&(kind, _)| kind).unique().collect_vec();
        let partner = kinds.iter().copied().filter(|kind| *kind <= Kind::Dropped).exactly_one().ok();
        let group = |kind| partner.filter(|_| kind == Kind::Control).unwrap_or(kind);
        self.claim_sets.outlines.clear();
        for kind in kinds {
            let parts = unclaimed.iter().filter(|part| group(part.0) == group(kind)).map(|part| part.1).collect();
            let packets = self.comparator.composer.store.or_all(parts)?;
            let outline = self.outline_alone(packets)?;
            self.claim_sets.outlines.extend((!outline.is_widened).then_some((kind, outline)));
        }
        Ok(())
    }

    pub(crate) fn outline(&mut self, kind: Kind, packets: Node) -> Limited<Outline> {
        let shared = self.claim_sets.outlines.iter().find(|(own, _)| *own == kind).map(|(_, outline)| outline.clone());
        shared.map_or_else(|| self.outline_alone(packets), Ok)
    }

    fn outline_alone(&mut self, packets: Node) -> Limited<Outline> {
        let packets = self.arriving(packets)?;
        let store = &mut self.comparator.composer.store;
        let later = store.cube(&[Test::exact(Field::FRAG, frag::LATER)])?;
        let whole = store.minus(packets, later)?;
        let is_of_later_fragments = whole == EMPTY;
        let mut set = self.without_framing(if is_of_later_fragments { packets } else { whole })?;
        let no_hosts = self.no_hosts(Field::IP_DST, false)?;
        let (universe, store) = (self.comparator.universe, &mut self.comparator.composer.store);
        let mut outline = Outline { is_of_later_fragments, ..Outline::default() };
        if let Some(matches) = few_matches(set, FEW, universe, store)? {
            return Ok(Outline { matches, ..outline });
        }
        set = with_holes_filled(set, no_hosts, store)?;
        // The ranges of one field can't tell two IP versions apart, so a draft's next round takes up the other packets.
        for (kind, addresses) in VERSIONS {
            let version = store.cube(&[Test::exact(Field::ETH_TYPE, kind)])?;
            let part = store.and(set, version)?;
            if part != EMPTY && (part == set || few_matches(set, MOST, universe, store)?.is_none()) {
                set =
                    addresses.into_iter().try_fold(part, |set, field| outline.take_ranges(set, field, false, store))?;
                break;
            }
        }
        let others = Field::inputs().rev().filter(|field| !WIDENED_FIRST.contains(field));
        for field in WIDENED_FIRST.into_iter().chain(others) {
            if let Some(matches) = few_matches(set, MOST, universe, store)? {
                return Ok(Outline { matches, ..outline });
            }
            let narrower = set;
            if VERSIONS.iter().any(|(_, addresses)| addresses.contains(&field)) {
                set = outline.take_ranges(set, field, true, store)?;
            }
            let values = store.project(set, |other| other == field)?;
            let cover =
                if WIDENED_FIRST.contains(&field) { store.cube(&[store.covering(values, field)])? } else { ALL };
            let rest = store.project(set, |other| other != field)?;
            set = store.and(rest, cover)?;
            outline.is_widened |= set != narrower;
        }
        Ok(Outline { matches: few_matches(set, MOST, universe, store)?.unwrap_or(vec![vec![]]), ..outline })
    }

    /// Frees the fields that nobody means to state, if the set has ordinary values in them.
    fn without_framing(&mut self, packets: Node) -> Limited<Node> {
        let is_routed = self.comparator.composer.pipelines.iter().any(|pipeline| !pipeline.interfaces().is_empty());
        let store = &mut self.comparator.composer.store;
        let mut freed = vec![Field::IN_PORT, Field::INNER_VLAN, Field::VLAN_8021AD];
        freed.extend(is_routed.then_some(Field::ETH_DST));
        for field in [Field::TTL, Field::FRAG, Field::VLAN] {
            let usual = store.cube(&[Test::exact(field, usual_value(field))])?;
            freed.extend((store.and(packets, usual)? != EMPTY).then_some(field));
        }
        store.project(packets, |field| !freed.contains(&field) && field.as_variable().is_none())
    }
}

impl Outline {
    /// Moves an address field out of the set and into ranges, unless it has one prefix or too many ranges there.
    /// Without `may_widen`, it does so only where the other fields don't depend on it.
    fn take_ranges(&mut self, set: Node, field: Field, may_widen: bool, store: &mut Store) -> Limited<Node> {
        let values = store.project(set, |other| other == field)?;
        let rest = store.project(set, |other| other != field)?;
        let is_prefix = store.cube(&[store.covering(values, field)])? == values;
        match store.ranges(values, field, MAX_RANGES) {
            Some(ranges) if !is_prefix && (may_widen || store.and(values, rest)? == set) => {
                self.addresses.push((field, ranges));
                Ok(rest)
            }
            _ => Ok(set),
        }
    }
}

/// Adds the destinations that no host has, where they only cut holes in the ranges of a set of IPv4 packets.
fn with_holes_filled(set: Node, no_hosts: Node, store: &mut Store) -> Limited<Node> {
    let field = Field::IP_DST;
    let ordinary = store.any_of(&ordinary_addresses(field))?;
    let hosts = store.minus(ordinary, no_hosts)?;
    let values = store.project(set, |other| other == field)?;
    let rest = store.project(set, |other| other != field)?;
    let (wanted, unwanted) = (store.and(hosts, values)?, store.minus(hosts, values)?);
    let allowed = store.not(unwanted)?;
    let Some(ranges) = store.ranges(allowed, field, MAX_RANGES) else { return Ok(set) };
    if wanted == EMPTY || store.and(values, rest)? != set {
        return Ok(set);
    }
    let mut filled = values;
    for (low, high) in ranges {
        let range = store.cube(&[Test::range(field, low, high)])?;
        if store.and(range, wanted)? != EMPTY {
            filled = store.or(filled, range)?;
        }
    }
    store.and(filled, rest)
}

/// The set as matches, or `None` if they are more than `limit`.
fn few_matches(set: Node, limit: usize, universe: Universe, store: &mut Store) -> Limited<Option<Vec<Vec<Test>>>> {
    let real = store.and(set, universe.real)?;
    let detail = Detail { causes: 0, rows: 1, matches: limit };
    let Packets { mut matches, matches_are_cut, .. } = Packets::of(real, universe, detail, store)?;
    // A test of a port already implies that the packet is no later fragment.
    let not_later = Test::masked(Field::FRAG, 0, frag::LATER & !frag::FIRST);
    matches.iter_mut().for_each(|tests| tests.retain(|&test| test != not_later));
    Ok((!matches_are_cut).then_some(matches))
}
