//! Whether one mix is safe, and if not, which devices that rests on.

use samefate_hsa::{Budget, Source, Space};

use super::crossing::Crossings;
use super::entrance::{doors, entrances};
use super::graph::Builder;
use super::promises::{Fates, Promises, Shortfall, Unsure};
use super::versions::{Mixed, Versions};
use super::witness::{Witness, confirm};
use super::{Breach, Conflict, Mix, Rules, Ruling};
use crate::journey::Stopped;
use crate::reach::Doubt;
use crate::topology::DeviceId;

/// How many earlier witnesses are tried on a mix before all its packets are.
const RECENT_WITNESSES: usize = 16;

pub(super) enum Judgement<B> {
    Safe,
    Unknown(Unsure),
    Unsafe(Conflict<B>),
}

pub(super) struct Judge<'a, B> {
    pub versions: &'a Versions,
    pub rules: Option<Rules<'a, B>>,
    pub examined: usize,
    budget: &'a Budget,
    crossings: Crossings,
    ends: [Mixed; 2],
    promises: Option<Promises>,
    witnesses: Vec<Witness>,
}

impl<'a, B> Judge<'a, B> {
    pub fn new(
        versions: &'a Versions,
        rules: Option<Rules<'a, B>>,
        budget: &'a Budget,
    ) -> Result<Judge<'a, B>, Stopped> {
        let ends = [&Mix::new(), &versions.changed].map(|mix| versions.mixed(mix));
        let crossings = Crossings::new()?;
        Ok(Judge { versions, rules, examined: 0, budget, crossings, ends, promises: None, witnesses: vec![] })
    }

    pub fn into_space(self) -> Space {
        self.crossings.space
    }

    pub fn judge(&mut self, mix: &Mix) -> Result<Judgement<B>, Stopped> {
        self.budget.check()?;
        let mixed = self.versions.mixed(mix);
        let mut doubt = None;
        // The end states keep their own promises.
        if self.ends.iter().all(|end| end.mix != *mix) {
            self.examined += 1;
            match self.find_harm(&mixed)? {
                Judgement::Safe => {}
                Judgement::Unknown(found) => doubt = Some(found),
                conflict => return Ok(conflict),
            }
        }
        Ok(match self.rules.map_or(Ok(Ruling::Kept), |rules| rules(&mixed.network))? {
            Ruling::Broken(breach, path) => {
                let path = path.unwrap_or_else(|| self.versions.changed.iter().copied().collect());
                self.conflict(&mixed, path, Breach::Rule(breach))
            }
            Ruling::Unknown(found) => Judgement::Unknown(doubt.unwrap_or(found.into())),
            Ruling::Kept => doubt.map_or(Judgement::Safe, Judgement::Unknown),
        })
    }

    /// Whether every mix between `mix` and that with all of `either` is surely safe, as far as one graph can show.
    /// None of `either` may be far-reaching.
    pub fn is_safe_either_way(&mut self, mix: &Mix, either: &Mix) -> Result<bool, Stopped> {
        self.budget.check()?;
        self.examined += 1;
        let [without, with] = [mix, &(mix | either)].map(|mix| self.versions.mixed(mix));
        let is_safe = matches!(self.analyse(&without, Some(&with))?, Ok(None));
        Ok(is_safe && !without.steering().any(|device| either.contains(&device)))
    }

    fn find_harm(&mut self, mixed: &Mixed) -> Result<Judgement<B>, Stopped> {
        let common = self.promises.as_ref().map(|it| &it.common);
        let recent =
            self.witnesses.iter().rev().filter(|it| common.is_some_and(|all| all.contains(&it.shortfall.entrance)));
        let mut replays = recent.take(RECENT_WITNESSES).filter_map(|it| it.again(self.versions, mixed).ok().flatten());
        let witness = match replays.next() {
            Some(witness) => witness,
            None => {
                let shortfall = match self.analyse(mixed, None)? {
                    Ok(doubt) => return Ok(doubt.map_or(Judgement::Safe, Judgement::Unknown)),
                    Err(shortfall) => shortfall,
                };
                let Crossings { space, all, .. } = &mut self.crossings;
                let Some(witness) = confirm(self.versions, (mixed, &self.ends), shortfall, (space, *all))? else {
                    let why = "the replay of an example did not confirm the analysis".into();
                    let doubt = Doubt { device: shortfall.entrance.device(), why, source: Source::default() };
                    return Ok(Judgement::Unknown(Unsure { doubt, is_suspect: true }));
                };
                self.witnesses.push(witness.clone());
                witness
            }
        };
        let path = witness.trip.hops.iter().map(|hop| hop.at.device).collect();
        Ok(self.conflict(mixed, path, Breach::Promise(witness.into())))
    }

    /// A device off the path that moves no route and no link has no say in what happens on it.
    fn conflict(&self, mixed: &Mixed, path: Vec<DeviceId>, breach: Breach<B>) -> Judgement<B> {
        let involved = path.into_iter().chain(mixed.steering()).chain(self.versions.far_reaching.iter().copied());
        let changed = involved.filter(|device| self.versions.changed.contains(device));
        let (switched, waiting) = changed.partition(|device| mixed.mix.contains(device));
        Judgement::Unsafe(Conflict { switched, waiting, mix: mixed.mix.clone(), breach })
    }

    fn analyse(&mut self, mixed: &Mixed, other: Option<&Mixed>) -> Result<Result<Option<Unsure>, Shortfall>, Stopped> {
        let Judge { versions, crossings, budget, ends, promises, .. } = self;
        let fates = |crossings: &mut Crossings, mixed, other, wanted: &_| {
            let graph =
                Builder::new(versions, crossings, budget).build(mixed, other, &doors(versions, mixed, wanted))?;
            Fates::new(graph, &mut crossings.space).map_err(Stopped::from)
        };
        let promises = match promises {
            Some(promises) => promises,
            None => {
                let [before, after] = ends.each_ref().map(|end| fates(crossings, end, None, &entrances(versions, end)));
                promises.insert(Promises::new([before?, after?], crossings.all, &mut crossings.space)?)
            }
        };
        let mut wanted = promises.common.clone();
        wanted.extend(other.into_iter().chain([mixed]).flat_map(|it| entrances(versions, it)));
        let fates = fates(crossings, mixed, other, &wanted)?;
        Ok(promises.judge(&fates, &mut crossings.space)?)
    }
}
