//! The composed function against the interpreter, on random pipelines.

use crate::sketch::{Effects, Sketch, effects, matches, space, space_as_match};
use fastrand::Rng;
use itertools::Itertools;
use samefate_hsa::{Coverage, FlatRule, Header, normal_form};

fn coverage() -> Coverage {
    Coverage { packets: space_as_match(), ..Coverage::default() }
}

/// `None` if the rule copies bits, which it describes only in words.
fn apply(rule: &FlatRule, header: &Header) -> Option<Effects> {
    let effects = rule.effects.iter().map(|effect| {
        let copies = effect.transfers.iter().map(|transfer| {
            let mut sent = header.clone();
            for write in &transfer.writes {
                let old = header.get(write.field);
                let new = match &write.computed {
                    None => old & write.mask | write.rewrite,
                    Some(text) => old - text.strip_prefix("nw_ttl-")?.parse::<u128>().unwrap(),
                };
                sent.set(write.field, new);
            }
            Some((transfer.out_port.unwrap(), sent))
        });
        Some((copies.collect::<Option<Vec<_>>>()?.into_iter().sorted().collect(), effect.controller))
    });
    effects.collect()
}

#[test]
fn the_composed_function_agrees_with_the_interpreter() {
    let mut forwarded = 0;
    for seed in 0..300 {
        let sketch = Sketch::random(&mut Rng::with_seed(seed));
        let pipeline = sketch.build();
        for table in normal_form(&pipeline, &coverage(), None, usize::MAX).unwrap() {
            let counts = table.counts;
            assert_eq!(counts.transfer + counts.controller + counts.drop, table.rules.len().into());
            for (port, header) in table.in_ports.iter().flatten().cartesian_product(space().collect_vec()) {
                let rule = table.rules.iter().find(|rule| matches(&rule.tests, &header)).unwrap();
                let Some(composed) = apply(rule, &header) else { continue };
                forwarded += usize::from(composed.iter().any(|effect| !effect.0.is_empty()));
                assert_eq!(
                    composed,
                    effects(&pipeline, *port, &header),
                    "seed {seed}: {port:?} {header:?} {sketch:#?}"
                );
            }
        }
    }
    assert!(forwarded > 20_000, "only {forwarded} packets were forwarded");
}
