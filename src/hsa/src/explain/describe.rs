//! Puts a set of packets into a form that people and programs can read.

use std::rc::Rc;

use itertools::Itertools;
use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use crate::kernel::budget::Limited;
use crate::kernel::compare::Universe;
use crate::kernel::diagram::{ALL, EMPTY, Node, Store};
use crate::kernel::model::{Field, FieldSet, Header, Notation, Pattern, Test, eth_type, frag};

/// How much to spell out.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// The most causes for each port and kind of difference.
    pub causes: usize,
    /// The most rows of a description, and values in a constraint.
    pub rows: usize,
    pub matches: usize,
}

/// The values of one field: those `within` some patterns (or any, if there are none), less those in `except`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub field: Field,
    pub within: Vec<Pattern>,
    pub except: Vec<Pattern>,
    /// Only the first patterns of `within` are given, of a set of this many values.
    pub cut_from: Option<BigUint>,
}

/// The packets that meet all the constraints.
pub type Row = Vec<Constraint>;

/// The packets that meet `common`, and one of the `rows` if there are any, and no row of `except`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    pub common: Row,
    pub rows: Vec<Row>,
    pub except: Vec<Row>,
    /// The list of rows, or of exceptions, goes on.
    pub is_cut: bool,
}

#[derive(Clone, Debug)]
pub struct Packets {
    /// There is one description for each kind of packet in the set.
    pub descriptions: Vec<Description>,
    /// Disjoint ternary matches.
    pub matches: Vec<Vec<Test>>,
    pub matches_are_cut: bool,
    /// The number of whole headers.
    pub count: BigUint,
    /// The number of distinct addresses, protocols and ports.
    pub five_tuples: BigUint,
    /// The set may hold packets that don't belong.
    pub is_upper_bound: bool,
}

const FIVE_TUPLE: [Field; 7] =
    [Field::IP_DST, Field::IPV6_DST, Field::IP_SRC, Field::IPV6_SRC, Field::PROTO, Field::DST_PORT, Field::SRC_PORT];

/// A product: for some fields, the set of their values.
type Product = Vec<(Field, Node)>;

/// For each set that has been met, what follows its first field, and for which values.
type Splits = FxHashMap<Node, Rc<[(Node, Node)]>>;

impl Packets {
    /// One packet of a set that is not known in full.
    pub(crate) fn sample(header: &Header) -> Packets {
        let values = Field::inputs().filter(|&field| header.has(field)).map(|field| (field, header.get(field)));
        let only = |value| vec![Pattern::Range { low: value, high: value }];
        let exactly = |(field, value)| Constraint { field, within: only(value), except: vec![], cut_from: None };
        Packets {
            descriptions: vec![Description { common: values.clone().map(exactly).collect(), ..Description::default() }],
            matches: vec![values.map(|(field, value)| Test::exact(field, value)).collect()],
            matches_are_cut: true,
            count: 1u8.into(),
            five_tuples: 1u8.into(),
            is_upper_bound: false,
        }
    }

    pub(crate) fn of(set: Node, universe: Universe, detail: Detail, store: &mut Store) -> Limited<Packets> {
        let five_tuple = FieldSet::from_iter(FIVE_TUPLE);
        let tuples = store.project(set, |field| five_tuple.contains(field))?;
        let mut matches = Vec::new();
        if detail.matches > 0 {
            let bare = store.simplify(set, universe.real)?;
            let mut describer = Describer { store, care: universe.real, limit: detail.matches };
            describer.add_matches(bare, &mut vec![], &mut matches, &mut Splits::default())?;
        }
        Ok(Packets {
            descriptions: describe_by_kind(set, universe.not_ignored, detail.rows, store)?,
            matches_are_cut: matches.len() > detail.matches,
            matches: matches.into_iter().take(detail.matches).collect(),
            count: store.count(set, Field::inputs()),
            five_tuples: store.count(tuples, FIVE_TUPLE),
            is_upper_bound: false,
        })
    }
}

/// Describes each kind of packet apart, since protocols have different fields, and later fragments have no ports.
fn describe_by_kind(set: Node, care: Node, limit: usize, store: &mut Store) -> Limited<Vec<Description>> {
    if store.simplify(set, care)? == ALL {
        return Ok(vec![Description::default()]);
    }
    let types = [eth_type::IPV4, eth_type::IPV6, eth_type::ARP].into_iter();
    let mut types: Vec<Node> = types.map(|kind| store.cube(&[Test::exact(Field::ETH_TYPE, kind)])).try_collect()?;
    let named = store.or_all(types.clone())?;
    types.push(store.not(named)?);
    let mut descriptions = Vec::new();
    for frames in types {
        let care_here = store.and(care, frames)?;
        for (bare, kinds) in by_fragments(set, care_here, store)? {
            let mut description = Describer { care: store.and(care_here, kinds)?, store, limit }.describe(bare)?;
            let is_whole = store.is_subset(care_here, kinds)?;
            let mut describer = Describer { store, care, limit };
            if !is_whole {
                description.common.insert(0, describer.constraint(Field::FRAG, kinds)?);
            }
            let frames = describer.store.and(frames, set)?;
            let frames = describer.store.project(frames, |field| field == Field::ETH_TYPE)?;
            if description.fields().all(|field| field != Field::ETH_TYPE) {
                description.common.insert(0, describer.constraint(Field::ETH_TYPE, frames)?);
            }
            descriptions.push(description);
        }
    }
    Ok(descriptions)
}

/// Simplified sets, each with the kinds of fragment for which it stands. Kinds share a set if one serves for both.
fn by_fragments(set: Node, care: Node, store: &mut Store) -> Limited<Vec<(Node, Node)>> {
    let mut groups: Vec<(Node, Node)> = Vec::new();
    'kinds: for kind in [frag::NO, frag::FIRST, frag::LATER] {
        let kind = store.cube(&[Test::exact(Field::FRAG, kind)])?;
        let care = store.and(care, kind)?;
        let members = store.and(set, care)?;
        if members == EMPTY && care != EMPTY {
            continue;
        }
        for (bare, kinds) in &mut groups {
            if store.and(*bare, care)? == members {
                *kinds = store.or(*kinds, kind)?;
                continue 'kinds;
            }
        }
        if members != EMPTY {
            groups.push((store.simplify(members, care)?, kind));
        }
    }
    Ok(groups)
}

impl Description {
    fn fields(&self) -> impl Iterator<Item = Field> {
        self.rows.iter().chain([&self.common]).flatten().map(|constraint| constraint.field)
    }
}

struct Describer<'a> {
    store: &'a mut Store,
    /// What is outside this set may be included or not, whichever reads better.
    care: Node,
    limit: usize,
}

impl Describer<'_> {
    fn describe(&mut self, set: Node) -> Limited<Description> {
        let mut rest = set;
        let (mut common, mut hull) = (Product::new(), Product::new());
        for field in self.store.support(rest) {
            let values = self.store.project(rest, |other| other == field)?;
            let others = self.store.project(rest, |other| other != field)?;
            if self.store.and(values, others)? == rest {
                rest = others;
                common.push((field, values));
            } else if values != ALL {
                hull.push((field, values));
            }
        }
        let rows = self.products(rest, self.care)?;
        let all = self.store.and_all(hull.iter().map(|&(_, values)| values))?;
        let holes = self.store.minus(all, rest)?;
        let context =
            self.store.and_all([all, self.care].into_iter().chain(common.iter().map(|&(_, values)| values)))?;
        let holes = self.store.and(holes, context)?;
        let holes = self.store.simplify(holes, context)?;
        let holes = self.products(holes, context)?;

        let by_exception = 2 * holes.len() < rows.len() || rows.len() > self.limit && holes.len() <= self.limit;
        let listed = if by_exception { holes } else { rows };
        let is_cut = listed.len() > self.limit;
        let listed = listed.iter().take(self.limit).filter(|product| !product.is_empty());
        let listed = listed.map(|product| self.row(product)).try_collect()?;
        Ok(if by_exception {
            let common = self.row(&common.into_iter().chain(hull).sorted().collect())?;
            Description { common, rows: vec![], except: listed, is_cut }
        } else {
            Description { common: self.row(&common)?, rows: listed, except: vec![], is_cut }
        })
    }

    /// The set as disjoint products: one more than the limit at most.
    fn products(&mut self, set: Node, context: Node) -> Limited<Vec<Product>> {
        let mut products = Vec::new();
        self.add_products(set, &mut vec![], &mut products)?;
        for (field, values) in products.iter_mut().flatten() {
            let possible = self.store.project(context, |other| other == *field)?;
            *values = self.store.and(*values, possible)?;
        }
        Ok(products)
    }

    fn add_products(&mut self, set: Node, path: &mut Product, products: &mut Vec<Product>) -> Limited<()> {
        let Some(field) = self.store.top_field(set) else {
            products.extend((set == ALL).then(|| path.clone()));
            return Ok(());
        };
        for (rest, values) in self.store.split_field(set, field)? {
            if products.len() <= self.limit {
                path.push((field, values));
                self.add_products(rest, path, products)?;
                path.pop();
            }
        }
        Ok(())
    }

    fn add_matches(
        &mut self,
        set: Node,
        path: &mut Vec<Test>,
        matches: &mut Vec<Vec<Test>>,
        splits: &mut Splits,
    ) -> Limited<()> {
        let Some(field) = self.store.top_field(set) else {
            matches.extend((set == ALL).then(|| path.clone()));
            return Ok(());
        };
        let parts = match splits.get(&set) {
            Some(known) => known.clone(),
            None => {
                let parts = self.store.split_field(set, field)?.into_iter().filter(|part| part.0 != EMPTY);
                let parts = parts.map(|(rest, values)| Ok((rest, self.possible(field, values)?)));
                splits.entry(set).or_insert(parts.collect::<Limited<_>>()?).clone()
            }
        };
        for &(rest, values) in parts.iter() {
            for (value, mask) in self.store.patterns(values, field, (self.limit + 1).saturating_sub(matches.len())) {
                if matches.len() <= self.limit {
                    path.push(Test::masked(field, value, mask));
                    self.add_matches(rest, path, matches, splits)?;
                    path.pop();
                }
            }
        }
        Ok(())
    }

    fn possible(&mut self, field: Field, values: Node) -> Limited<Node> {
        if field > Field::VLAN {
            return Ok(values);
        }
        let possible = self.store.project(self.care, |other| other == field)?;
        self.store.and(values, possible)
    }

    fn row(&mut self, product: &Product) -> Limited<Row> {
        product.iter().map(|&(field, values)| self.constraint(field, values)).collect()
    }

    /// The shortest of: a list, all but a list, and one prefix but a list.
    fn constraint(&mut self, field: Field, values: Node) -> Limited<Constraint> {
        let values = self.possible(field, values)?;
        let whole = |within, except| Constraint { field, within, except, cut_from: None };
        let mut options = Vec::from_iter(self.list(field, values).map(|within| whole(within, vec![])));
        let others = self.store.not(values)?;
        let others = self.possible(field, others)?;
        options
            .extend(self.list(field, others).filter(|except| !except.is_empty()).map(|except| whole(vec![], except)));
        if matches!(field.notation(), Notation::Ipv4 | Notation::Ipv6) {
            let cover = self.store.covering(values, field);
            let prefix = self.store.cube(&[cover])?;
            let holes = self.store.minus(prefix, values)?;
            options.extend(self.list(field, holes).map(|except| whole(vec![cover.pattern()], except)));
        }
        // A range of addresses that is no prefix is harder to read than a prefix.
        let weight = |pattern: &Pattern| match *pattern {
            Pattern::Range { low, high } if field.width() >= 32 && !is_prefix(low, high) => 5,
            _ => 2,
        };
        let length = |option: &Constraint| option.within.iter().chain(&option.except).map(weight).sum::<usize>();
        Ok(options.into_iter().min_by_key(length).unwrap_or_else(|| {
            let first = self.store.first_ranges(values, field, self.limit);
            let within = first.into_iter().map(|(low, high)| Pattern::Range { low, high }).collect();
            Constraint { cut_from: Some(self.store.count(values, [field])), ..whole(within, vec![]) }
        }))
    }

    fn list(&self, field: Field, values: Node) -> Option<Vec<Pattern>> {
        let limit = 2 * self.limit;
        let ranges = self.store.ranges(values, field, limit);
        let patterns = self.store.patterns(values, field, limit + 1);
        match ranges {
            Some(ranges) if ranges.len() <= 2 * patterns.len() && field != Field::TCP_FLAGS => {
                Some(ranges.into_iter().map(|(low, high)| Pattern::Range { low, high }).collect())
            }
            _ => (patterns.len() <= limit)
                .then(|| patterns.into_iter().map(|(value, mask)| Pattern::Bits { value, mask }).collect()),
        }
    }
}

fn is_prefix(low: u128, high: u128) -> bool {
    let free = low ^ high;
    free & free.wrapping_add(1) == 0 && low & free == 0
}
