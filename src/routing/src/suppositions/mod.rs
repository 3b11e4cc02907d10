//! A few concrete things that providers may announce, which together stand for all that they could.
//!
//! Policies sort prefixes into classes, and the routes to one prefix don't depend on those to another of its class. So it
//! is enough to try each class alone: from each peer with each kind of attributes that policies tell apart, from each two
//! of them with either path the shorter, and from all. Where that takes too many tries, nothing is supposed, and the
//! peers stay gaps. Each of these is tried in every state of the tracked objects that static routes depend on.

mod classes;
mod peers;
mod tracks;

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::Attributes;
use samefate_hsa::Budget;

use crate::links::DeviceId;
use crate::links::wiring::TrackedObject;
use crate::plane::ControlPlane;
use crate::solver::Supposed;
pub use classes::Class;
use peers::Provider;
use tracks::Track;

pub const MAX_SUPPOSITIONS: usize = 96;
/// A path that is longer by this much outweighs the prepending of most policies.
const LONGER_BY: usize = 6;

/// What the providers of some networks may announce. The first supposition is the usual one.
#[derive(Default)]
pub struct Suppositions {
    providers: Vec<Provider>,
    tracks: Vec<Track>,
    pub classes: Vec<Class>,
    pub all: Vec<Supposition>,
}

#[derive(Clone, Default)]
pub struct Supposition {
    /// A sentence such as `192.0.2.1 announces a default route`.
    pub given: String,
    /// An index into the classes, unless nobody announces anything.
    pub class: Option<usize>,
    /// Each is an index into the providers.
    announcers: Vec<(usize, Attributes)>,
    /// The indices of the tracks that are down.
    tracks_down: Vec<usize>,
}

impl Suppositions {
    /// Returns `None` if there is nothing to suppose.
    pub fn plan(planes: &[&ControlPlane], budget: &Budget) -> Option<Suppositions> {
        let (of_providers, tracks) = (Suppositions::of_providers(planes, budget), tracks::find(planes));
        let count = of_providers.as_ref().map_or(1, |plan| plan.all.len()) << tracks.len();
        if tracks.is_empty() || count > 2 * MAX_SUPPOSITIONS {
            return of_providers;
        }
        let plan = of_providers
            .unwrap_or_else(|| Suppositions { all: vec![Supposition::default()], ..Suppositions::default() });
        let combine = |(tracks_down, usual): (Vec<usize>, &Supposition)| {
            let parts = [&usual.given, &tracks::words(&tracks, &tracks_down)];
            let given = parts.into_iter().filter(|words| !words.is_empty()).join(", and ");
            Supposition { given, tracks_down, ..usual.clone() }
        };
        let all = (0..tracks.len()).powerset().cartesian_product(&plan.all).map(combine).collect();
        Some(Suppositions { all, tracks, ..plan })
    }

    /// Returns `None` if the planes have no provider whose announcements are unknown, or if too many would have to be tried.
    fn of_providers(planes: &[&ControlPlane], budget: &Budget) -> Option<Suppositions> {
        let providers = peers::find(planes);
        if providers.is_empty() {
            return None;
        }
        let inner = peers::inner_policies(planes, &providers)?;
        let inner = inner.iter().collect_vec();
        let classes = classes::sort(planes, &providers, &inner, budget)?;
        let mut all = Vec::new();
        for (index, class) in classes.iter().enumerate() {
            let offers =
                providers.iter().map(|provider| provider.offers(&inner, class, budget)).collect::<Option<Vec<_>>>()?;
            for (announcers, remark) in announcers(&offers, &providers)? {
                let given = words(&announcers, &providers, class) + &remark;
                all.push(Supposition { given, class: Some(index), announcers, tracks_down: vec![] });
            }
        }
        all.push(Supposition {
            given: "no BGP peer outside announces a route that is accepted".into(),
            ..Supposition::default()
        });
        (all.len() <= MAX_SUPPOSITIONS).then_some(Suppositions { providers, classes, all, tracks: vec![] })
    }

    /// The sessions of the plane with this index, each with every prefix that it is ever taken to announce.
    pub fn sessions(&self, plane: usize) -> impl Iterator<Item = (DeviceId, Ipv4Addr, Vec<Ipv4Net>)> {
        self.providers.iter().enumerate().filter_map(move |(index, provider)| {
            let announcing = self.all.iter().filter(|own| own.announcers.iter().any(|(its, _)| *its == index));
            let prefixes = announcing
                .filter_map(|own| own.class)
                .unique()
                .flat_map(|class| provider.may_announce(&self.classes[class]));
            Some((provider.routers[plane]?, provider.address, prefixes.collect()))
        })
    }

    /// The tracked objects of the plane with this index that are tried both ways.
    pub fn objects(&self, plane: usize) -> impl Iterator<Item = TrackedObject> {
        self.tracks.iter().filter_map(move |track| track.objects[plane])
    }

    /// Those that are down under one supposition.
    pub fn objects_down(&self, supposition: usize, plane: usize) -> Vec<TrackedObject> {
        let down = self.all.get(supposition).into_iter().flat_map(|supposition| &supposition.tracks_down);
        down.filter_map(|&index| self.tracks[index].objects[plane]).collect()
    }

    /// What one supposition means for the plane with this index.
    pub fn announcements(&self, supposition: usize, plane: usize) -> Supposed {
        let mut supposed = Supposed::default();
        let Some(Supposition { class: Some(class), announcers, .. }) = self.all.get(supposition) else {
            return supposed;
        };
        for (index, attributes) in announcers {
            let provider = &self.providers[*index];
            let Some(router) = provider.routers[plane] else { continue };
            let prefixes = provider.may_announce(&self.classes[*class]);
            supposed.extend(prefixes.map(|prefix| ((router, provider.address, prefix), attributes.clone())));
        }
        supposed
    }
}

type Announcers = Vec<(usize, Attributes)>;

/// Who announces a class together, with a remark on whose path is shorter. `offers` are each provider's attributes.
fn announcers(offers: &[Vec<Attributes>], providers: &[Provider]) -> Option<Vec<(Announcers, String)>> {
    let singles =
        offers.iter().enumerate().flat_map(|(index, own)| own.iter().map(move |route| (index, route.clone())));
    let singles = singles.collect_vec();
    if singles.len().pow(2) > MAX_SUPPOSITIONS {
        return None;
    }
    let everyone = singles.iter().unique_by(|(index, _)| index).cloned().collect_vec();
    let mut all = Vec::from_iter((everyone.len() > 2).then(|| (everyone, String::new())));
    let pairs =
        singles.iter().tuple_combinations().filter(|(a, b)| a.0 != b.0).map(|(a, b)| vec![a.clone(), b.clone()]);
    all.extend(pairs.clone().map(|pair| (pair, String::new())));
    all.extend(singles.iter().map(|single| (vec![single.clone()], String::new())));
    for (mut pair, longer) in pairs.cartesian_product([1, 0]) {
        let path = &mut pair[longer].1.as_path;
        path.splice(..0, path.first().copied().into_iter().cycle().take(LONGER_BY).collect_vec());
        let remark = format!(", with the shorter path from {}", providers[pair[1 - longer].0].name);
        all.push((pair, remark));
    }
    Some(all)
}

fn words(announcers: &Announcers, providers: &[Provider], class: &Class) -> String {
    let name = |(index, attributes): &(usize, Attributes)| (&providers[*index].name, peers::oddities(attributes));
    let mut names = announcers.iter().map(name);
    let first = names.next().map(|(name, odd)| format!("{name} announces {}{odd}", class.words)).unwrap_or_default();
    let others = names.map(|(name, odd)| format!("{name}{odd}")).collect_vec();
    match (others.len(), providers.len()) {
        (0, 1) => first,
        (0, _) => format!("{first}, and no other peer does"),
        (1, _) => format!("{first}, and so does {}", others.concat()),
        _ => format!("{first}, and so do {}", others.join(", ")),
    }
}
