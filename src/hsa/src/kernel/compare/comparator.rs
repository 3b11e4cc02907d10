//! Compares two pipelines port by port, and keeps the account from which a proof is read.

use std::collections::HashSet;
use std::rc::Rc;

use itertools::Itertools;

use super::certainty::Variables;
use super::classes::{Class, Classifier};
use super::coverage::{Coverage, Universe, Word};
use super::equal::breaking;
use super::ports::{Ingress, number_ports, other_numbers};
use crate::kernel::budget::Limited;
use crate::kernel::compose::{Analysis, Composer, Exploration, Point, Side};
use crate::kernel::diagram::{EMPTY, Node};
use crate::kernel::model::{Field, Opaque, Pipeline, PortId, Test};

/// One place where packets arrive, with the point at which they start on each side.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub ingress: Ingress,
    pub starts: [Point; 2],
    pub packets: Node,
}

/// The packets of one arrival whose fates are not plainly the same.
pub(crate) struct Discrepancies {
    /// Disjoint sets, in the order of their classes.
    pub classes: Vec<(Class, Node)>,
    /// The variables on which they depend.
    pub variables: Variables,
}

pub(crate) struct Comparator<'a> {
    pub composer: Composer<'a>,
    pub universe: Universe,
    pub ingresses: Vec<Ingress>,
    /// The port numbers in scope that [`Ingress::Others`] stands for.
    other_numbers: Node,
    classifier: Classifier,
    /// What walks have found so far. Ports share it, so that what lies behind their filters is compared once.
    pub walk: Exploration,
    /// How many of the ingresses have been compared.
    compared: usize,
    /// What was found at those.
    found: Vec<(Class, Node)>,
}

impl<'a> Comparator<'a> {
    /// Returns `None` if the coverage leaves no packet.
    pub fn new(
        pipelines: [&'a Pipeline; 2],
        analyses: Rc<[Analysis; 2]>,
        pairs: &[[PortId; 2]],
        coverage: &Coverage,
    ) -> Limited<Option<Comparator<'a>>> {
        let (exits, mut ingresses) = number_ports(pipelines, pairs);
        let mut composer = Composer::with(analyses, pipelines, exits, !coverage.ignores(Word::Ttl));
        let store = &mut composer.store;
        let universe = coverage.universe(store)?;
        let mut other_numbers = other_numbers(&ingresses, store)?;
        if let Some(only) = coverage.ingress {
            let number = only.as_unlisted().map(|number| store.cube(&[Test::exact(Field::IN_PORT, number.into())]));
            other_numbers = store.and(other_numbers, number.unwrap_or(Ok(EMPTY))?)?;
            ingresses.retain(|ingress| match ingress {
                Ingress::Port { ports, .. } => ports[0] == Some(only),
                Ingress::Others => other_numbers != EMPTY,
            });
        }
        ingresses.retain(|ingress| !(coverage.ignores(Word::Control) && ingress.is_control(pipelines)));
        if universe.covered == EMPTY || ingresses.is_empty() {
            return Ok(None);
        }
        let (classifier, walk, found) = (Classifier::new(coverage), Exploration::default(), vec![]);
        Ok(Some(Comparator { composer, universe, ingresses, other_numbers, classifier, walk, compared: 0, found }))
    }

    /// The arrival of these packets at each ingress.
    pub fn arrivals(&mut self, packets: Node) -> Limited<Vec<Arrival>> {
        let composer = &mut self.composer;
        let on_other_ports = composer.store.and(packets, self.other_numbers)?;
        let arrival = |&ingress: &Ingress| {
            let starts = [ingress.start(composer, Side::Before)?, ingress.start(composer, Side::After)?];
            let packets = if matches!(ingress, Ingress::Others) { on_other_ports } else { packets };
            Ok(Arrival { ingress, starts, packets })
        };
        self.ingresses.iter().map(arrival).collect()
    }

    /// A diagram from each packet of `care` to the number of its class. `EMPTY` stands for the same fate.
    pub fn classify(&mut self, arrival: Arrival, care: Node) -> Limited<Node> {
        let Comparator { composer, classifier, walk, .. } = self;
        let answer = composer.explore(arrival.starts, care, walk, &mut |at, points| classifier.judge(at, points))?;
        let answer = arrival.ingress.settle(answer, &mut composer.store)?;
        composer.store.and(answer, care)
    }

    /// Compares one arrival, and enters the result in the account. No packet outside `suspects` may differ.
    pub fn compare(&mut self, arrival: Arrival, suspects: Node) -> Limited<Discrepancies> {
        let care = self.composer.store.and(arrival.packets, suspects)?;
        let answer = self.classify(arrival, care)?;
        let variables = Variables::of(answer, &mut self.composer)?;
        let answer = self.composer.store.and(answer, variables.possible)?;
        let parts = self.composer.store.split(answer, |_| true)?.into_iter();
        let classes = parts.filter_map(|(leaf, set)| Some((self.classifier.classes.get_index(leaf)?.clone(), set)));
        let classes = classes.filter(|(class, _)| *class != Class::Same).sorted().collect_vec();
        self.found.extend(classes.iter().cloned());
        self.compared += 1;
        Ok(Discrepancies { classes, variables })
    }

    /// Whether every ingress was compared, every packet there has one fate on both sides, and no setting changed.
    pub fn is_proven(&mut self) -> Limited<bool> {
        let store = &mut self.composer.store;
        for (class, packets) in &self.found {
            let links = match class {
                Class::Same | Class::Loop => continue,
                Class::Linked(links) => links,
                Class::Different { .. } | Class::Opaque(_) | Class::SymbolicMac => return Ok(false),
            };
            for &link in links {
                let broken = breaking(link, store)?;
                if store.and(*packets, broken)? != EMPTY {
                    return Ok(false);
                }
            }
        }
        Ok(self.compared == self.ingresses.len() && changed_settings(self.composer.pipelines).next().is_none())
    }
}

/// The settings that only one side has.
pub(crate) fn changed_settings(pipelines: [&Pipeline; 2]) -> impl Iterator<Item = &Opaque> {
    let keys = pipelines.map(|pipeline| pipeline.settings().iter().map(|setting| &setting.key).collect::<HashSet<_>>());
    let settings = pipelines.into_iter().flat_map(Pipeline::settings);
    settings.filter(move |setting| keys.iter().any(|keys| !keys.contains(&setting.key)))
}
