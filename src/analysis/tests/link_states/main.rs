//! The search of link states against solving every state on its own. `SAMEFATE_SEEDS=N` tries more networks.

#![allow(clippy::panic, clippy::unwrap_used, reason = "only tests use this")]

mod campus;
mod networks;

use itertools::Itertools;
use networks::{DESIGNS, Design, random_network};
use samefate_hsa::{Field, FileId, Header, Match, Test, Text, eth_type, proto};
use samefate_network::graph::Reason;
use samefate_network::journey::follow;
use samefate_network::reach::{Aim, Answer, Reacher, Traffic, watch_every_state};
use samefate_network::states::SearchBounds;
use samefate_network::topology::{Down, End, LinkId, Links};
use samefate_network::{Network, Place};

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SAMEFATE_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

fn for_each_network(usual_seeds: u64, mut check: impl FnMut(&Network, &str)) {
    for (seed, design) in seeds(usual_seeds).cartesian_product(DESIGNS.iter().copied()) {
        // These take longest to solve.
        if matches!(design, Design::Interior(_)) && seed % 3 != 2 {
            continue;
        }
        let configs = random_network(seed, design);
        let member = |(text, index): (&String, u32)| {
            samefate_ios::read(&[Text { file: FileId(index), text }], None)
                .unwrap()
                .member(&format!("R{index}"), false)
                .unwrap()
        };
        let network = Network::new(configs.iter().zip(0..).map(member).collect(), &[]);
        check(&network, &format!("{design:?} with seed {seed}:\n{}", configs.concat()));
    }
}

/// By the bits of the index.
fn states(network: &Network) -> Vec<Down> {
    let links = network.topology().links().len() as LinkId;
    (0..1u32 << links).map(|bits| (0..links).filter(|link| bits >> link & 1 == 1).collect()).collect()
}

fn lan(network: &Network, device: usize) -> End {
    let ports = &network.topology().nodes[device].ports;
    End { device, port: ports.iter().find(|port| port.1.name == "GigabitEthernet0/0").unwrap().0 }
}

fn verdict(answer: &Answer) -> &'static str {
    match answer {
        Answer::Holds => "holds",
        Answer::Fails(_) => "fails",
        Answer::Unknown(doubt) if doubt.why != Reason::Unconfirmed => "unknown",
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_route_stays_while_the_links_that_it_rests_on_do() {
    for_each_network(6, |network, context| {
        let states = states(network).into_iter().map(|down| network.plane.converge(down, true)).collect_vec();
        for (device, prefix) in
            (0..network.plane.routers().len()).cartesian_product(network.plane.prefixes().collect_vec())
        {
            let address = prefix.network().to_bits();
            let lookups = states.iter().map(|state| {
                let mut used = Links::new();
                let (routes, unsettled) = state.routes_to(device, &(address..=address), &mut used);
                let routes =
                    routes.iter().map(|(prefix, it)| (*prefix, it.kind, it.metric, it.hops.clone())).collect_vec();
                (unsettled.is_none().then_some(routes), used.ones().map(|link| 1usize << link).sum::<usize>())
            });
            let lookups = lookups.collect_vec();
            for (down, (routes, used)) in lookups.iter().enumerate() {
                for more in (0..lookups.len()).filter(|more| more & down == down && more & !down & used == 0) {
                    assert_eq!(
                        *routes, lookups[more].0,
                        "R{device} to {prefix}, down {down:#b} and {more:#b}, in {context}"
                    );
                }
            }
        }
    });
}

#[test]
fn a_router_in_focus_has_the_routes_that_it_has_among_all() {
    for_each_network(6, |network, context| {
        for (down, focus) in states(network).into_iter().step_by(7).cartesian_product([vec![0], vec![1, 3]]) {
            let mut states = [down.clone(), down].map(|down| network.plane.converge(down, true));
            states[1].focus_on(&focus);
            for (_, device) in focus.iter().flat_map(|&device| network.plane.tables(device)) {
                let [all, alone] = states.each_ref().map(|state| {
                    let mut used = Links::new();
                    let (routes, unsettled) = state.routes_to(device, &(0..=u32::MAX), &mut used);
                    let routes = routes.iter().map(|(prefix, it)| (*prefix, it.kind, it.metric, &it.hops, it.spare));
                    (routes.collect_vec(), unsettled, used.ones().collect_vec())
                });
                assert_eq!(alone, all, "R{device}, in {context}");
            }
        }
    });
}

#[test]
fn classes_give_each_state_the_verdict_that_it_has_on_its_own() {
    let mut seen = Vec::new();
    for_each_network(3, |network, context| assert_classes_agree(network, [context.len() % 3, 3], context, &mut seen));
    assert!(seen.contains(&"holds") && seen.contains(&"fails"));
}

/// Web traffic goes from the LAN of the first device to 10.1.3.0/24, at the second. Adds the verdicts to `seen`.
fn assert_classes_agree(network: &Network, ends: [usize; 2], context: &str, seen: &mut Vec<&str>) {
    let links = (0..network.topology().links().len() as LinkId).collect_vec();
    let [from, to] = ends.map(|device| lan(network, device));
    let web = [
        Test::exact(Field::ETH_TYPE, eth_type::IPV4),
        Test::exact(Field::PROTO, proto::TCP),
        Test::exact(Field::DST_PORT, 80),
    ];
    // Each aim solves every state anew, so the larger networks take turns with them.
    let aims = [Aim::EveryPath, Aim::AnyPath, Aim::Blocked].into_iter().cycle().skip(context.len() / 3 % 3);
    for aim in aims.take(if links.len() > 5 { 1 } else { 3 }) {
        let traffic = Traffic {
            from: Place::Port(from),
            to: Some(Place::Port(to)),
            via: None,
            both_ways: false,
            packets: Match::all(web),
            aim,
        };
        let bounds = SearchBounds {
            links: &links,
            failures: links.len(),
            budget: samefate_hsa::Budget::default(),
            progress: &|_, _, _| (),
        };
        let classes = watch_every_state(network, &traffic, &Down::default(), bounds, &|_, _| ()).unwrap().classes;
        let mut reacher = Reacher::new(network, &traffic).unwrap();
        for down in states(network) {
            let covering = classes.iter().filter(|(cube, _)| {
                cube.down.iter().all(|&link| down.contains(link)) && !cube.up.iter().any(|&link| down.contains(link))
            });
            let alone = verdict(&reacher.solve(down.clone(), false).answer);
            assert_eq!(covering.map(|it| verdict(&it.1)).collect_vec(), [alone], "{aim:?}, {down:?}, in {context}");
            seen.extend((!seen.contains(&alone)).then_some(alone));

            // The interpreter shares no set algebra with either.
            let source = 0x0a01_0009 | (from.device as u128) << 8;
            let fields = web.map(|test| (test.field(), test.only_value().unwrap()));
            let packet = Header::from_iter(fields)
                .with(Field::IP_SRC, source)
                .with(Field::IP_DST, 0x0a01_0309)
                .with(Field::TTL, 64);
            let trips = follow(&network.state(down.clone(), false), from, &reacher.sending.framed(&packet), None, None)
                .unwrap();
            let arrivals = trips
                .iter()
                .map(|trip| trip.exits.iter().any(|(hop, sent)| (hop.at.device, sent.port) == (to.device, to.port)));
            let holds = match (aim, arrivals.collect_vec()) {
                (Aim::EveryPath, arrivals) => !arrivals.contains(&false),
                (Aim::AnyPath, arrivals) => arrivals.contains(&true),
                (Aim::Blocked | Aim::Sealed, arrivals) => !arrivals.contains(&true),
            };
            assert!(alone == "unknown" || holds == (alone == "holds"), "{aim:?}, {down:?}, in {context}");
        }
    }
}
