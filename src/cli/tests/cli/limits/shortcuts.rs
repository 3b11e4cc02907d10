//! `diff` against `diff --no-shortcuts`, on random edits to random networks.

#[path = "../../../../analysis/tests/link_states/networks.rs"]
mod networks;

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use networks::{DESIGNS, random_network};
use serde_json::Value;

use crate::sandbox::Sandbox;

/// Some edits move routes, some change a filter alone, and some change nothing.
fn edited(config: &str, rng: &mut Rng) -> String {
    let mut lines = config.lines().collect_vec();
    let mut pick = |wanted: &[&str]| {
        rng.choice(lines.iter().positions(|line| wanted.iter().any(|start| line.starts_with(start))).collect_vec())
    };
    let cost = pick(&[" ip ospf cost"]).or_else(|| pick(&[" ip address"])).unwrap() + 1;
    let route = pick(&[" network", "ip route", " redistribute"]);
    match (rng.u8(..7), route) {
        (0, _) => lines.insert(cost, " ip ospf cost 9\n delay 900"),
        (1, _) => lines.insert(cost, " shutdown"),
        (2, _) => lines.insert(cost, " description edited"),
        (3, _) => lines.insert(lines.len() - 1, "ip route 10.1.2.0 255.255.255.0 Null0 240"),
        (4, Some(route)) => drop(lines.remove(route)),
        _ => lines.insert(cost, " ip access-group NO-WEB out"),
    }
    lines.join("\n") + "\n"
}

/// The verdict, and where and with how many links down each kind of difference shows.
fn findings(sandbox: &Sandbox, flags: &str) -> (String, BTreeSet<String>) {
    let run = sandbox.run(&format!("diff a b {flags} --format json"));
    assert_ne!(run.status, Some(2), "{flags}: {}", run.stderr);
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let differences = report["differences"].as_array().unwrap().iter();
    // Of several states that show the same packets, the report names whichever it came to first.
    let place = |entry: &Value| {
        format!(
            "{} {} {} {}",
            entry["device"],
            entry["in_port"],
            entry["kind"],
            entry["down"].as_array().unwrap().len()
        )
    };
    let places = differences.map(place);
    (report["verdict"].as_str().unwrap().into(), places.collect())
}

#[test]
fn shortcuts_change_nothing_on_random_networks() {
    let questions = [
        "",
        "--failures 1 --packets ip,nw_dst=10.1.2.0/24",
        "--failures 2 --packets tcp,nw_dst=10.1.3.9",
        "--end-to-end --failures 1 --packets ip,nw_dst=10.1.2.0/24",
    ];
    let mut verdicts = Vec::new();
    for (seed, (design, flags)) in (0..14).zip(DESIGNS.iter().copied().cycle().zip(questions.into_iter().cycle())) {
        let (mut rng, configs, sandbox) = (Rng::with_seed(seed), random_network(seed, design), Sandbox::new(&[]));
        let chosen = rng.usize(..configs.len());
        for (router, config) in configs.iter().enumerate() {
            sandbox.write(&format!("a/R{router}.cfg"), config);
            sandbox.write(
                &format!("b/R{router}.cfg"),
                if router == chosen { edited(config, &mut rng) } else { config.clone() },
            );
        }
        let usual = findings(&sandbox, flags);
        assert_eq!(usual, findings(&sandbox, &format!("{flags} --no-shortcuts")), "seed {seed}, {design:?}, {flags}");
        verdicts.push(usual.0);
    }
    let counts = verdicts.iter().map(String::as_str).counts();
    assert!(counts["equivalent"] >= 2 && counts["different"] >= 2, "{counts:?}");
}
