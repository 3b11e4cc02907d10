//! `--timeout` and `--max-memory`.

use serde_json::Value;

use crate::sandbox::*;
use crate::validate::faults;

/// Its normal form takes far more than the limits here allow.
fn tangled() -> Sandbox {
    let entry = |n: u32| match n % 3 {
        0 => format!("deny tcp any host 10.1.{}.{} eq {n}", n / 250, n % 250),
        1 => format!("permit tcp host 11.1.{}.{} any range {n} {}", n / 250, n % 250, n + 999),
        _ => format!("deny tcp any range {n} {} any", n + 1),
    };
    let entries: Vec<String> = (1..6000).map(entry).collect();
    Sandbox::new(&[("a/config", &with_entry(CONFIG, &entries.join("\n "))), ("a/arp", ARP)])
}

#[test]
fn a_limit_ends_any_command_as_inconclusive() {
    let sandbox = tangled();
    for (flag, value) in [("--max-memory", "40M"), ("--timeout", "0")] {
        let run = sandbox.run(&format!("show a {flag} {value} --format json"));
        let report: Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!((run.status, report["stopped_by"].as_str()), (Some(3), Some(flag)));
        assert_eq!(faults("stopped", &report), [""; 0]);
    }
}

#[test]
fn a_limit_that_is_not_reached_changes_nothing() {
    let sandbox = Sandbox::pair(CONFIG, CONFIG);
    sandbox.diff("--max-memory 2G --timeout 600", "equivalent");
    sandbox.refuses("diff a b --max-memory lots", &["--max-memory"]);
}
