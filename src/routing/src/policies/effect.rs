//! What policies have done to a route so far, whatever its attributes were.

use samefate_device::routing::policy::{Attributes, Change, Origin};
use smallvec::SmallVec;

/// The parts of a route that vary independently of each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Attribute {
    Metric,
    LocalPreference,
    Weight,
    Tag,
    Origin,
    MetricType,
    NextHop,
    Path,
    Communities,
    /// No policy that is compared reads any of the rest.
    Rest,
}

/// The changes to one attribute, in order, each as its index in [`Changes`].
pub type Edit = SmallVec<[u32; 4]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effect {
    edits: [Edit; Attribute::ALL.len()],
    /// The metric that a later clause tests. Only a metric that a policy gives replaces it.
    pub tested_metric: Edit,
    /// The changes that lines state, and that no later one has undone.
    pub stated: Edit,
}

impl Attribute {
    pub const ALL: [Attribute; 10] = {
        use Attribute::*;
        [Metric, LocalPreference, Weight, Tag, Origin, MetricType, NextHop, Path, Communities, Rest]
    };

    /// The attribute that a change touches, and whether the result is the same for every route.
    pub fn touched_by(change: &Change) -> (Attribute, bool) {
        match change {
            Change::Metric(_) | Change::ClearMetric => (Attribute::Metric, true),
            Change::AddToMetric(_) => (Attribute::Metric, false),
            Change::LocalPreference(_) => (Attribute::LocalPreference, true),
            Change::Weight(_) => (Attribute::Weight, true),
            Change::Tag(_) => (Attribute::Tag, true),
            Change::Origin(_) => (Attribute::Origin, true),
            Change::Type1(_) => (Attribute::MetricType, true),
            Change::NextHop(_) => (Attribute::NextHop, true),
            Change::Prepend(_) | Change::RepeatFirstAs(_) | Change::RemoveAses(_) | Change::ReplaceAs { .. } => {
                (Attribute::Path, false)
            }
            Change::Communities(_) => (Attribute::Communities, true),
            Change::AddCommunities(_) | Change::DeleteCommunities(_) => (Attribute::Communities, false),
            _ => (Attribute::Rest, false),
        }
    }

    /// Returns `None` if the route lacks the attribute, or if that is not a number.
    pub fn number(self, route: &Attributes) -> Option<u32> {
        match self {
            Attribute::Metric => route.metric,
            Attribute::LocalPreference => Some(route.local_preference),
            Attribute::Weight => Some(route.weight),
            Attribute::Tag => Some(route.tag),
            Attribute::Origin => Some(route.origin as u32),
            Attribute::MetricType => Some(route.is_type_1.into()),
            Attribute::NextHop => route.next_hop.map(Into::into),
            Attribute::Path | Attribute::Communities | Attribute::Rest => None,
        }
    }

    /// An attribute with few values takes the last of them for any higher number.
    pub fn set_number(self, route: &mut Attributes, value: Option<u32>) {
        let number = value.unwrap_or(0);
        match self {
            Attribute::Metric => route.metric = value,
            Attribute::LocalPreference => route.local_preference = number,
            Attribute::Weight => route.weight = number,
            Attribute::Tag => route.tag = number,
            Attribute::Origin => route.origin = [Origin::Igp, Origin::Egp, Origin::Incomplete][number.min(2) as usize],
            Attribute::MetricType => route.is_type_1 = number > 0,
            Attribute::NextHop => route.next_hop = value.map(Into::into),
            Attribute::Path | Attribute::Communities | Attribute::Rest => {}
        }
    }
}

impl Effect {
    pub fn edit(&self, attribute: Attribute) -> &Edit {
        &self.edits[attribute as usize]
    }
}

/// Every distinct change that has been met.
#[derive(Default)]
pub struct Changes(Vec<Change>);

impl Changes {
    pub fn index(&mut self, change: &Change) -> u32 {
        self.0.iter().position(|known| known == change).unwrap_or_else(|| {
            self.0.push(change.clone());
            self.0.len() - 1
        }) as u32
    }

    pub fn of<'a>(&'a self, edit: &'a Edit) -> impl Iterator<Item = &'a Change> {
        edit.iter().map(|&index| &self.0[index as usize])
    }

    pub fn add(&mut self, effect: &mut Effect, change: &Change, is_stated: bool) {
        let (index, (attribute, overwrites)) = (self.index(change), Attribute::touched_by(change));
        let edit = &mut effect.edits[attribute as usize];
        if overwrites {
            effect.stated.retain(|held| !edit.contains(held));
            edit.clear();
        }
        edit.push(index);
        if matches!(change, Change::Metric(_) | Change::AddToMetric(_)) {
            effect.tested_metric = edit.clone();
        }
        effect.stated.extend(is_stated.then_some(index));
    }

    pub fn apply(&self, edit: &Edit, route: &Attributes) -> Attributes {
        let mut route = route.clone();
        self.of(edit).for_each(|change| change.apply(&mut route));
        route
    }

    /// Whether an edit gives every route the same value.
    pub fn is_constant(&self, edit: &Edit) -> bool {
        self.of(edit).next().is_some_and(|first| Attribute::touched_by(first).1)
    }

    /// What an edit puts before every AS path. Returns `None` if it does anything else.
    pub fn prepended(&self, edit: &Edit) -> Option<Vec<u32>> {
        let mut route = Attributes::default();
        for change in self.of(edit) {
            match change {
                Change::Prepend(_) => change.apply(&mut route),
                Change::RepeatFirstAs(_) if !route.as_path.is_empty() => change.apply(&mut route),
                _ => return None,
            }
        }
        Some(route.as_path)
    }
}
