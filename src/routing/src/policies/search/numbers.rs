//! Searches the attributes that are numbers. A fact changes only at a few values, so trying those tries all.

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::{Attributes, Change, List, PrefixTest};

use super::Search;
use crate::policies::effect::Attribute;
use crate::policies::fact::Fact;
use crate::policies::limits::Limited;
use crate::policies::partition::Partition;

impl Search<'_> {
    pub(super) fn fit_number(&mut self, attribute: Attribute, route: &mut Attributes) -> Limited<bool> {
        let mut values = self.turning_points(attribute);
        if attribute == Attribute::NextHop {
            values = self.next_hops(&values)?;
        }
        for value in values.into_iter().map(Some).chain([None]) {
            self.meter.spend(4 * self.wanted.len())?;
            attribute.set_number(route, value);
            if self.is_met_by(route) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The values at and beside which an edit reaches a bound of a range, the result of another edit, or the end of the scale.
    fn turning_points(&self, attribute: Attribute) -> Vec<u32> {
        let (mut targets, mut offsets) = (vec![0, u32::MAX], vec![0_i64]);
        for (fact, _) in self.wanted {
            if let Fact::InRange(_, _, range) = fact {
                targets.extend([*range.start(), *range.end()]);
            }
            for edit in fact.edits() {
                for end in [0, u32::MAX] {
                    let mut route = Attributes::default();
                    attribute.set_number(&mut route, Some(end));
                    targets.extend(attribute.number(&self.facts.changes.apply(edit, &route)));
                }
                let mut sum = 0_i64;
                for change in self.facts.changes.of(edit) {
                    if let Change::AddToMetric(more) = change {
                        sum = sum.saturating_add(*more);
                        offsets.push(sum);
                    }
                }
            }
        }
        let points = targets.into_iter().unique().cartesian_product(offsets.into_iter().unique());
        let points = points.map(|(target, offset)| i128::from(target) - i128::from(offset));
        points
            .flat_map(|point| point - 1..=point + 1)
            .filter_map(|point| u32::try_from(point).ok())
            .sorted()
            .dedup()
            .collect()
    }

    /// One address of each class that the lists and these addresses make.
    fn next_hops(&mut self, addresses: &[u32]) -> Limited<Vec<u32>> {
        let only = |test| [(true, test)].into_iter().collect::<List<_>>();
        let hosts = only(PrefixTest::within(Ipv4Net::default(), 32..=32));
        let single =
            addresses.iter().map(|&address| only(PrefixTest { address: (address, u32::MAX), ..PrefixTest::ANY }));
        let single = single.collect_vec();
        let named = self.wanted.iter().filter_map(|(fact, _)| match fact {
            Fact::NextHopListed(list) => Some(&self.facts.lists[*list]),
            _ => None,
        });
        let partition = Partition::new(named.chain(&single).chain([&hosts]), self.meter)?;
        let mut found = Vec::new();
        for class in partition.classes().filter(|&class| partition.permits(class, &hosts)) {
            self.meter.spend(partition.size())?;
            found.extend(partition.select(|other| other == class).examples().first().map(|host| host.addr().to_bits()));
        }
        // Reserved addresses make poor examples.
        found.sort_by_key(|address| matches!(address >> 24, 0 | 127 | 224..));
        Ok(found)
    }
}
