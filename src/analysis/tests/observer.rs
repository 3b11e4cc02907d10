//! A counterexample that an observer hears of becomes the verdict if a limit ends the command, so it must be decisive.
#![allow(clippy::unwrap_used, reason = "only tests use this")]

use std::sync::{Arc, Mutex};

use samefate_analysis::diff::diff;
use samefate_analysis::options::Options;
use samefate_analysis::snapshot::Snapshot;
use samefate_analysis::verdict::Verdict;
use samefate_analysis::watch::{Counterexample, Observer, Progress, Watch};

const ROUTER: &str = "hostname r1
interface GigabitEthernet0/0
 ip address 10.1.1.1 255.255.255.0
interface GigabitEthernet0/1
 ip address 10.3.3.1 255.255.255.0
ip access-list extended WEB
 permit tcp any any eq 443
";
const UNPLUGGED: &str = "r1#show interfaces
GigabitEthernet0/1 is down, line protocol is down (notconnect)
  Hardware is iGbE, address is 0200.0000.0003 (bia 0200.0000.0003)
";

#[derive(Default)]
struct Listener(Mutex<Option<Verdict>>);

impl Observer for Listener {
    fn progress(&self, _: Progress) {}

    fn wants_counterexample(&self) -> bool {
        true
    }

    fn found(&self, counterexample: Counterexample) {
        *self.0.lock().unwrap() = Some(counterexample.verdict);
    }
}

/// The verdict on a new filter on the unplugged port, and the one that the observer heard of on the way.
fn verdicts(end_to_end: bool) -> (Verdict, Option<Verdict>) {
    let folders = ["", "interface Gi0/1\n ip access-group WEB in\n"].map(|lines| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("config.txt"), format!("{ROUTER}{lines}end\n")).unwrap();
        std::fs::write(folder.path().join("interfaces.txt"), UNPLUGGED).unwrap();
        folder
    });
    let [before, after] = folders.each_ref().map(|folder| Snapshot::open(folder.path()).unwrap());
    let listener = Arc::new(Listener::default());
    let options = Options { end_to_end, watch: Watch::new(listener.clone()), ..Options::default() };
    let verdict = diff(&before, &after, &options).unwrap().verdict;
    (verdict, *listener.0.lock().unwrap())
}

#[test]
fn a_difference_at_one_device_is_no_counterexample_end_to_end() {
    assert_eq!(verdicts(false), (Verdict::Different, Some(Verdict::Different)));
    assert_eq!(verdicts(true), (Verdict::Inconclusive, None));
}
