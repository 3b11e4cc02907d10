//! Two routers that have just lost the only way to a subnet.

use samefate_protocol::{Model, Property, Verdict, check};

const INFINITY: u8 = 16;

struct DistanceVector {
    split_horizon: bool,
}

/// For each router, its metric, and whether it routes through the other.
type Routes = [(u8, bool); 2];

impl Model for DistanceVector {
    type State = Routes;
    /// The router that hears an update.
    type Step = usize;

    fn initial_state(&self) -> Routes {
        [(INFINITY, false), (2, true)]
    }

    fn successors(&self, routes: &Routes) -> Vec<(usize, Routes)> {
        let hears = |router: usize| {
            let ((own, via_other), (offered, points_back)) = (routes[router], routes[1 - router]);
            let offered = if self.split_horizon && points_back { INFINITY } else { INFINITY.min(offered + 1) };
            let mut next = *routes;
            if via_other || offered < own {
                next[router] = (offered, offered < INFINITY);
            }
            (next != *routes).then_some((router, next))
        };
        (0..2).filter_map(hears).collect()
    }
}

fn verdicts(split_horizon: bool, max_states: usize) -> Vec<Verdict<usize>> {
    let loop_free = Property::Always(&|routes: &Routes| !(routes[0].1 && routes[1].1));
    let withdrawn = Property::AtRest(&|routes: &Routes| routes.iter().all(|route| route.0 == INFINITY));
    check(&DistanceVector { split_horizon }, &[loop_free, withdrawn], max_states).verdicts
}

#[test]
fn counting_to_infinity_loops_after_one_update_but_ends() {
    assert_eq!(verdicts(false, 1000), [Verdict::Fails(vec![0]), Verdict::Holds]);
}

#[test]
fn split_horizon_prevents_the_loop() {
    assert_eq!(verdicts(true, 1000), [Verdict::Holds, Verdict::Holds]);
}

#[test]
fn a_search_that_is_cut_short_proves_nothing() {
    assert_eq!(verdicts(false, 3), [Verdict::Fails(vec![0]), Verdict::Inconclusive]);
}
