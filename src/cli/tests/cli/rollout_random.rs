//! `rollout` against brute force over all orders. The oracle is a small model of its own, which follows single packets.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use itertools::Itertools;
use serde_json::Value;

use crate::sandbox::Sandbox;

const NETWORKS: u64 = 150;

/// Router `r` has the LAN 10.0.r.0/24, and link `l` is 10.1.l.0/31.
struct Map {
    routers: usize,
    links: Vec<[usize; 2]>,
    runs_ospf: bool,
}

#[derive(Clone, PartialEq)]
struct Config {
    /// By link.
    costs: Vec<u32>,
    /// By LAN, the link that leads there.
    statics: Vec<Option<usize>>,
    /// By link, then the own LAN: whether web traffic is denied on arrival.
    filters: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Lan(usize),
    LinkEnd(usize, usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Delivered,
    Dropped,
    Loops,
}

impl Map {
    fn random(rng: &mut Rng) -> Map {
        let routers = rng.usize(3..=6);
        let mut links = (1..routers).map(|far| [rng.usize(..far), far]).collect_vec();
        links.extend((0..routers).tuple_combinations().map(|(a, b)| [a, b]).filter(|_| rng.u8(..3) == 0));
        Map { routers, links: links.into_iter().unique().collect(), runs_ospf: rng.u8(..4) > 0 }
    }

    fn links_of(&self, router: usize) -> Vec<usize> {
        self.links.iter().positions(|ends| ends.contains(&router)).collect()
    }

    fn beyond(&self, link: usize, router: usize) -> usize {
        self.links[link][0] + self.links[link][1] - router
    }

    fn edited(&self, router: usize, mut config: Config, edits: usize, rng: &mut Rng) -> Config {
        for _ in 0..edits {
            let link = rng.choice(self.links_of(router)).unwrap();
            match rng.u8(..7) {
                0 | 1 if self.runs_ospf => config.costs[link] = rng.u32(1..=4),
                2 | 3 => config.filters[link] ^= true,
                4 => config.filters[self.links.len()] ^= true,
                _ => config.statics[rng.usize(..self.routers)] = Some(link).filter(|_| rng.u8(..4) > 0),
            }
        }
        config
    }

    fn text(&self, router: usize, config: &Config) -> String {
        let filter = |index: usize| if config.filters[index] { " ip access-group WEB in\n" } else { "" };
        let address = |link: usize, of: usize| format!("10.1.{link}.{}", usize::from(self.links[link][1] == of));
        let mut text = format!("hostname R{router}\ninterface Gi0/0\n ip address 10.0.{router}.1 255.255.255.0\n");
        text += filter(self.links.len());
        for link in self.links_of(router) {
            let (own, cost) = (address(link, router), config.costs[link]);
            write!(text, "interface Gi1/{link}\n ip address {own} 255.255.255.254\n ip ospf cost {cost}\n").unwrap();
            text += filter(link);
        }
        if self.runs_ospf {
            text +=
                "router ospf 1\n passive-interface Gi0/0\n network 10.0.0.0 0.255.255.255 area 0\n maximum-paths 16\n";
        }
        for (lan, link) in config.statics.iter().enumerate().filter_map(|(lan, link)| Some((lan, (*link)?))) {
            writeln!(text, "ip route 10.0.{lan}.0 255.255.255.0 {}", address(link, self.beyond(link, router))).unwrap();
        }
        text + "ip access-list extended WEB\n deny tcp any any eq 80\n permit ip any any\nend\n"
    }

    /// By router, the links that it sends to a destination by.
    fn next_links(&self, configs: &[&Config], to: Destination) -> Vec<Vec<usize>> {
        let mut distances = vec![1000; self.routers];
        match to {
            Destination::Lan(owner) => distances[owner] = 1,
            Destination::LinkEnd(link, _) => {
                self.links[link].iter().for_each(|&it| distances[it] = configs[it].costs[link])
            }
        }
        let by = |distances: &[u32], at: usize, link: usize| configs[at].costs[link] + distances[self.beyond(link, at)];
        for (_, at) in (0..self.routers).cartesian_product(0..self.routers) {
            distances[at] =
                self.links_of(at).iter().map(|&link| by(&distances, at, link)).fold(distances[at], u32::min);
        }
        let next = |at: usize| match to {
            Destination::Lan(lan) if configs[at].statics[lan].is_some() => Vec::from_iter(configs[at].statics[lan]),
            Destination::LinkEnd(link, _) if self.links[link].contains(&at) => vec![link],
            _ => self
                .links_of(at)
                .into_iter()
                .filter(|&it| self.runs_ospf && by(&distances, at, it) == distances[at])
                .collect(),
        };
        (0..self.routers).map(next).collect()
    }

    /// For each destination, kind of packet and LAN of origin, how its paths end.
    fn ends(&self, configs: &[&Config]) -> Vec<BTreeSet<End>> {
        let link_ends =
            self.links.iter().enumerate().flat_map(|(link, ends)| ends.map(|it| Destination::LinkEnd(link, it)));
        let mut all = Vec::new();
        for to @ (Destination::Lan(owner) | Destination::LinkEnd(_, owner)) in
            (0..self.routers).map(Destination::Lan).chain(link_ends)
        {
            let next = self.next_links(configs, to);
            for (is_web, from) in [false, true].into_iter().cartesian_product(0..self.routers) {
                let (mut ends, mut paths) = (BTreeSet::new(), vec![vec![(from, self.links.len())]]);
                while let Some(path) = paths.pop() {
                    let (&(at, by), earlier) = path.split_last().unwrap();
                    match () {
                        () if is_web && configs[at].filters[by] => _ = ends.insert(End::Dropped),
                        () if at == owner => _ = ends.insert(End::Delivered),
                        () if earlier.contains(&(at, by)) => _ = ends.insert(End::Loops),
                        () if next[at].is_empty() => _ = ends.insert(End::Dropped),
                        () => {
                            paths.extend(next[at].iter().map(|&it| [&path[..], &[(self.beyond(it, at), it)]].concat()))
                        }
                    }
                }
                all.push(ends);
            }
        }
        all
    }

    /// By the bit mask of the routers that are switched over.
    fn safe_mixes(&self, versions: &[[Config; 2]]) -> Vec<bool> {
        let configs = |mix: usize| versions.iter().enumerate().map(|(at, it)| &it[mix >> at & 1]).collect_vec();
        let ends = (0..1 << self.routers).map(|mix| self.ends(&configs(mix))).collect_vec();
        let claims: [fn(&BTreeSet<End>) -> bool; 3] = [
            |ends| !ends.contains(&End::Loops),
            |ends| !ends.contains(&End::Delivered),
            |ends| ends.iter().all(|&end| end == End::Delivered),
        ];
        let is_safe = |mix: &Vec<_>| {
            let mut packets = itertools::izip!(&ends[0], mix, ends.last().unwrap());
            packets.all(|(before, now, after)| claims.iter().all(|holds| holds(now) || !holds(before) || !holds(after)))
        };
        ends.iter().map(is_safe).collect()
    }
}

fn mask(names: &Value) -> usize {
    names.as_array().unwrap().iter().map(|name| 1 << name.as_str().unwrap()[1..].parse::<usize>().unwrap()).sum()
}

#[test]
fn it_agrees_with_brute_force_over_all_orders() {
    let (mut constrained, mut impossible, mut joined) = (0, 0, 0);
    for seed in 0..NETWORKS {
        let rng = &mut Rng::with_seed(seed);
        let (map, sandbox) = (Map::random(rng), Sandbox::new(&[]));
        let (links, lans) = (map.links.len(), map.routers);
        let plain = Config { costs: vec![2; links], statics: vec![None; lans], filters: vec![false; links + 1] };
        let versions = (0..map.routers).map(|router| {
            let before = map.edited(router, plain.clone(), if map.runs_ospf { 2 } else { 16 }, rng);
            [before.clone(), map.edited(router, before, rng.usize(..6), rng)]
        });
        let versions = versions.collect_vec();
        for ((router, configs), side) in versions.iter().enumerate().cartesian_product(0..2) {
            sandbox.write(&format!("{side}/R{router}.cfg"), map.text(router, &configs[side]));
        }
        let is_safe = map.safe_mixes(&versions);
        let changed = versions.iter().positions(|it| it[0] != it[1]).map(|router| 1 << router).collect_vec();
        let works =
            |order: Vec<&usize>| (1..order.len()).all(|done| is_safe[order[..done].iter().copied().sum::<usize>()]);
        let orders = changed.iter().permutations(changed.len()).map(works).collect_vec();

        println!("seed {seed}");
        let report = sandbox.json("rollout 0 1", i32::from(!orders.contains(&true)));
        let mixes =
            |least: usize, most: usize| (0..is_safe.len()).filter(move |mix| mix & least == least && mix & !most == 0);
        let mut done = 0;
        for step in report["steps"].as_array().into_iter().flatten().map(mask) {
            assert!(mixes(done, done | step).all(|mix| is_safe[mix]), "{report:#}");
            (done, joined) = (done | step, joined + usize::from(step.count_ones() > 1));
        }
        for conflict in report["conflicts"].as_array().unwrap() {
            assert!(
                mixes(mask(&conflict["switched"]), !mask(&conflict["waiting"])).all(|mix| !is_safe[mix]),
                "{report:#}"
            );
        }
        if orders.contains(&true) {
            assert_eq!([done, mask(&report["order"])], [changed.iter().sum::<usize>(); 2]);
            constrained += usize::from(orders.contains(&false));
        } else {
            assert!(report["order"].is_null() && report["conflicts"][1].is_object());
            impossible += 1;
        }
    }
    println!("{constrained} need an order, {impossible} have none, {joined} joint steps");
    assert!(constrained >= 20 && impossible >= 5 && joined >= 20);
}
