//! Deletes each access list entry of a real router in turn, and checks every verdict with the interpreter.
//!
//! `SAMEFATE_ROUTER=FOLDER/PREFIX cargo test --release --test deletions -- --ignored --nocapture`

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use fastrand::Rng;
use samefate_device::reconcile;
use samefate_hsa::{
    Coverage, Detail, Event, Field, FileId, Header, Match, Pattern, Pipeline, Place, PortId, Question, Walk, Word,
    compare, eth_type, proto, trace, vlan,
};

use crate::common::read_files;

const SAMPLES: usize = 2000;

fn effects(device: &Pipeline, port: PortId, header: &Header) -> Vec<String> {
    let fates = trace(device, port, header, Walk::default()).unwrap();
    let copies =
        |fate: &samefate_hsa::Fate| fate.outputs.iter().map(|it| (it.port, it.header.clone())).collect::<Vec<_>>();
    let mut all: Vec<_> =
        fates.iter().map(|fate| format!("{:?}", (copies(fate), fate.local, fate.controller))).collect();
    all.sort();
    all.dedup();
    all
}

/// The router's interfaces, with those that apply a list more often than the rest.
fn pick_interface<'a>(device: &'a Pipeline, filtered: &[&str], rng: &mut Rng) -> &'a samefate_hsa::Interface {
    let usable = device.interfaces().iter().filter(|it| !it.attachments.is_empty() && !it.addresses.is_empty());
    let wants_filter = rng.bool() && usable.clone().any(|it| filtered.contains(&&*it.name));
    rng.choice(usable.filter(|it| !wants_filter || filtered.contains(&&*it.name)).collect::<Vec<_>>()).unwrap()
}

/// A packet between two of the router's subnets, bent to fit an entry.
fn sample(device: &Pipeline, filtered: &[&str], entry: Option<&Match>, rng: &mut Rng) -> (PortId, Header) {
    let [from, to] = [(); 2].map(|()| pick_interface(device, filtered, rng));
    let mut host = |it: &samefate_hsa::Interface| match it.addresses[rng.usize(..it.addresses.len())].network() {
        IpAddr::V4(network) if rng.u8(..4) > 0 => u128::from(network.to_bits() + rng.u32(1..30)),
        _ => rng.u32(..).into(),
    };
    let mut header = Header::from_iter([(Field::IP_SRC, host(from)), (Field::IP_DST, host(to)), (Field::TTL, 64)]);
    let (port, tag) = from.attachments[rng.usize(..from.attachments.len())];
    header.set(Field::ETH_TYPE, eth_type::IPV4);
    header.set(Field::ETH_DST, from.mac.into());
    header.set(Field::VLAN, tag.map_or(0, |id| vlan::PRESENT | u128::from(id)));
    header.set(Field::PROTO, rng.choice([proto::TCP, proto::UDP]).unwrap());
    header.set(Field::DST_PORT, rng.u16(..1100).into());
    if let Some(entry) = entry {
        let alternatives: Vec<_> = entry.clauses.iter().filter_map(|clause| rng.choice(clause)).collect();
        for test in alternatives.into_iter().chain([entry]).flat_map(|it| &it.tests) {
            let value = match test.pattern() {
                Pattern::Bits { value, mask } => value | header.get(test.field()) & !mask,
                Pattern::Range { low, high } => rng.choice([low, high]).unwrap(),
            };
            header.set(test.field(), value);
        }
    }
    let absent: Vec<_> = Field::inputs().filter(|&field| !header.has(field)).collect();
    (port, absent.into_iter().fold(header, |header, field| header.with(field, 0)))
}

#[test]
#[ignore = "needs a router's files, and takes minutes"]
fn every_deletion_gets_a_verdict_that_the_interpreter_upholds() {
    let prefix = PathBuf::from(std::env::var("SAMEFATE_ROUTER").unwrap());
    let paths = std::fs::read_dir(prefix.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.to_string_lossy().starts_with(&*prefix.to_string_lossy()));
    let mut texts: Vec<_> = paths.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    texts.sort_by_key(|text| !text.contains("access-group"));
    let files: Vec<&str> = texts.iter().map(String::as_str).collect();
    let original = read_files(&files, 0).unwrap();
    let blocks = files[0].split("\ninterface ").filter(|block| block.contains("ip access-group"));
    let filtered: Vec<&str> = blocks.filter_map(|block| block.split_whitespace().next()).collect();

    let (mut rng, mut counts) = (Rng::with_seed(1), BTreeMap::<&str, usize>::new());
    let lines: Vec<&str> = files[0].lines().collect();
    let is_entry = |line: &str| {
        line.split_whitespace().take(3).any(|word| word == "permit" || word == "deny") && !line.contains("remark")
    };
    for index in (0..lines.len()).filter(|&index| is_entry(lines[index])) {
        let edited = [&lines[..index], &[""], &lines[index + 1..]].concat().join("\n");
        let (mut old, mut new) =
            (original.clone(), read_files(&[&[edited.as_str()], &files[1..]].concat(), 100).unwrap());
        let names: Vec<_> = old.ports().into_iter().map(|port| (port.name.clone(), port.name)).collect();
        reconcile(&mut old, &mut new, &names);
        let [old, new] = [old, new].map(|router| router.lower().unwrap());
        let pairs: Vec<_> = old.ports().map(|(port, _)| [port; 2]).collect();
        let ask = |coverage: &Coverage| {
            let detail = Detail { causes: 1, rows: 1, matches: 0 };
            let (pipelines, is_changed) = ([&old, &new], &|_| false);
            compare(Question { pipelines, pairs: &pairs, coverage, detail, is_changed }).unwrap()
        };
        let mut found = ask(&Coverage::default());
        // Multicast routing isn't modelled, and some lists feed it.
        if found.differences.is_empty() && !found.undecided.is_empty() {
            found = ask(&Coverage { ignored: [Word::Multicast].into(), ..Coverage::default() });
            *counts.entry("decided only with multicast ignored").or_default() += 1;
        }
        let differs = |port, header: &Header| effects(&old, port, header) != effects(&new, port, header);

        assert!(!found.differences.is_empty() || found.undecided.is_empty(), "{}: {:?}", lines[index], found.undecided);
        for difference in &found.differences {
            assert!(differs(difference.example.ports[0].unwrap(), &difference.example.header), "{}", lines[index]);
            *counts.entry("witnesses confirmed").or_default() += 1;
        }
        let place = Some(Place { file: FileId(0), line: index as u32 + 1 });
        let mut entry = None;
        let is_refuted = (0..SAMPLES).any(|_| {
            let (port, header) = sample(&old, &filtered, entry, &mut rng);
            // The first packet to meet the entry's list shows where the entry is.
            for step in trace(&old, port, &header, Walk::default()).unwrap().iter().flat_map(|fate| &fate.steps) {
                if let (Event::Lookup(stage, _), None) = (step.event, entry) {
                    entry =
                        old.stage(stage).rules.iter().find(|rule| rule.source.place == place).map(|rule| &rule.matches);
                }
            }
            differs(port, &header)
        });
        assert!(!(is_refuted && found.differences.is_empty()), "{} is not redundant", lines[index]);
        let outcome = match (found.differences.is_empty(), is_refuted, entry.is_some()) {
            (true, _, true) => "equivalent, in a list that samples met",
            (true, _, false) => "equivalent, in a list that no sample met",
            (false, true, _) => "different, and samples showed it too",
            (false, false, _) => "different, though no sample showed it",
        };
        *counts.entry(outcome).or_default() += 1;
    }
    println!("{counts:#?}");
    assert!(counts.contains_key("different, and samples showed it too"), "the samples can refute nothing");
}
