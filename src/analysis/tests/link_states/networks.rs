//! Small random networks, as IOS configs. Values come from few choices, so that routes really compete.

#[path = "vrf_networks.rs"]
mod vrfs;

#[path = "interior.rs"]
mod interior;

use std::fmt::Write;

use fastrand::Rng;
use interior::Interior;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Design {
    Static,
    Rip,
    Ospf,
    OspfAreas,
    Bgp,
    /// OSPF within one AS, with iBGP over loopbacks, and eBGP to the other routers.
    Transit,
    /// OSPF on some links and RIP on the others, redistributed.
    Mixed,
    /// The first three routers are members of a confederation, and some announcements have conditions.
    Confederation,
    /// BGP and OSPF in several tables of each router, with leaks between those tables.
    Vrfs,
    Interior(Interior),
}

pub const DESIGNS: &[Design] = &[
    Design::Static,
    Design::Rip,
    Design::Ospf,
    Design::OspfAreas,
    Design::Bgp,
    Design::Transit,
    Design::Mixed,
    Design::Confederation,
    Design::Vrfs,
    Design::Interior(Interior::Eigrp),
    Design::Interior(Interior::Redistributed),
    Design::Interior(Interior::NotSoStubby),
    Design::Interior(Interior::VirtualLinks),
    Design::Interior(Interior::Tunnel),
];

/// Router N has the LAN 10.1.N.0/24 on Gi0/0, and the loopback 10.255.0.N+1. Link L is 10.0.L.0/24, on Gi1/L.
struct Draft {
    rng: Rng,
    design: Design,
    routers: usize,
    /// The routers on each link, and its OSPF area. In a mixed network, area 1 stands for RIP.
    /// With VRFs, it stands for BGP.
    links: Vec<(Vec<usize>, u32)>,
    has_stub_area: bool,
}

pub fn random_network(seed: u64, design: Design) -> Vec<String> {
    if let Design::Interior(design) = design {
        return interior::random_network(seed, design);
    }
    let mut rng = Rng::with_seed(seed);
    let routers = rng.usize(4..=5);
    let mut members: Vec<Vec<usize>> = (1..routers).map(|router| vec![rng.usize(..router), router]).collect();
    while members.iter().map(|it| if it.len() > 2 { it.len() } else { 1 }).sum::<usize>() < 6 {
        let size = if rng.u8(..8) == 0 { 3 } else { 2 };
        members.push(rng.choose_multiple(0..routers, size));
    }
    let areas = match design {
        Design::OspfAreas => 3,
        Design::Mixed | Design::Vrfs => 2,
        _ => 1,
    };
    let links = members.into_iter().map(|members| (members, rng.u32(..areas))).collect();
    let mut draft = Draft { has_stub_area: rng.bool(), rng, design, routers, links };
    (0..routers).map(|router| draft.config(router)).collect()
}

impl Draft {
    fn sometimes(&mut self, one_in: u8, line: impl Into<String>) -> String {
        if self.rng.u8(..one_in) == 0 { line.into() + "\n" } else { String::new() }
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn own_links(&self, router: usize) -> Vec<usize> {
        (0..self.links.len()).filter(|&link| self.links[link].0.contains(&router)).collect()
    }

    /// Each with its address on a link that they share.
    fn neighbours(&self, router: usize) -> Vec<(usize, String)> {
        let on =
            |link: usize| self.links[link].0.iter().map(move |&other| (other, format!("10.0.{link}.{}", other + 1)));
        self.own_links(router).into_iter().flat_map(on).filter(|it| it.0 != router).collect()
    }

    fn asn(&self, router: usize) -> usize {
        if self.design == Design::Transit && router < 3 { 100 } else { 200 + router }
    }

    fn config(&mut self, router: usize) -> String {
        if self.design == Design::Vrfs {
            return self.with_vrfs(router) + POLICIES;
        }
        let host = router + 1;
        let mut text = format!(
            "hostname R{router}\ninterface Loopback0\n ip address 10.255.0.{host} 255.255.255.255\n\
             interface GigabitEthernet0/0\n ip address 10.1.{router}.1 255.255.255.0\n"
        );
        for link in self.own_links(router) {
            writeln!(text, "interface GigabitEthernet1/{link}\n ip address 10.0.{link}.{host} 255.255.255.0").unwrap();
            writeln!(text, " ip ospf cost {}", self.pick(&["1", "1", "2", "5"])).unwrap();
            text += &self.sometimes(10, " ip access-group NO-WEB out");
            text += &self.sometimes(14, " ip access-group NO-WEB in");
            text += &self.sometimes(10, " ip verify unicast source reachable-via rx");
            if matches!(self.design, Design::Rip | Design::Mixed) {
                text += &self.sometimes(10, " ip summary-address rip 10.1.0.0 255.255.252.0");
            }
        }
        text += &self.statics(router);
        text += &match self.design {
            Design::Static | Design::Interior(_) => String::new(),
            Design::Rip => self.rip(router),
            Design::Ospf | Design::OspfAreas => self.ospf(router),
            Design::Bgp | Design::Confederation | Design::Vrfs => self.bgp(router),
            Design::Transit if router < 3 => self.ospf(router) + &self.bgp(router),
            Design::Transit => self.bgp(router),
            Design::Mixed => self.ospf(router) + &self.rip(router),
        };
        text + POLICIES
    }

    fn statics(&mut self, router: usize) -> String {
        let count = if self.design == Design::Static { 9 } else { self.rng.usize(..3) };
        let mut text = String::new();
        for _ in 0..count {
            let (target, neighbours) = (self.rng.usize(..self.routers), self.neighbours(router));
            let prefix = match self.rng.u8(..8) {
                0 => "0.0.0.0 0.0.0.0".into(),
                1 => "10.1.0.0 255.255.252.0".into(),
                2 => format!("10.255.0.{} 255.255.255.255", target + 1),
                _ => format!("10.1.{target}.0 255.255.255.0"),
            };
            let via = match self.rng.u8(..8) {
                0 => "Null0".into(),
                1 | 2 => format!("10.255.0.{}", (router + self.rng.usize(1..self.routers)) % self.routers + 1),
                _ => neighbours[self.rng.usize(..neighbours.len())].1.clone(),
            };
            writeln!(text, "ip route {prefix} {via} {}", self.pick(&["1", "1", "115", "250"])).unwrap();
        }
        text
    }

    fn ospf(&mut self, router: usize) -> String {
        let runs_it = |&link: &usize| match self.design {
            Design::Mixed => self.links[link].1 == 0,
            Design::Transit => self.links[link].0.iter().any(|&other| other != router && other < 3),
            _ => true,
        };
        let links: Vec<usize> = self.own_links(router).into_iter().filter(runs_it).collect();
        let Some(home) = links.first().map(|&link| self.links[link].1) else { return String::new() };
        let mut text = "router ospf 1\n passive-interface GigabitEthernet0/0\n".to_owned();
        links
            .iter()
            .for_each(|&link| writeln!(text, " network 10.0.{link}.0 0.0.0.255 area {}", self.links[link].1).unwrap());
        writeln!(text, " network 10.255.0.0 0.0.0.255 area {home}").unwrap();
        text += &match self.rng.u8(..4) {
            0 => " redistribute connected subnets\n".into(),
            _ => format!(" network 10.1.0.0 0.0.255.255 area {home}\n"),
        };
        let kind = self.pick(&["1", "2"]);
        text += &self.sometimes(3, format!(" redistribute static subnets metric-type {kind}"));
        text += &self.sometimes(6, " default-information originate");
        text += &self.sometimes(8, " summary-address 10.1.0.0 255.255.252.0");
        text += &self.sometimes(12, " distribute-list prefix NOT-3 in");
        if self.design == Design::OspfAreas {
            text += &self.sometimes(3, " area 1 range 10.1.0.0 255.255.248.0");
            if self.has_stub_area {
                text += self.pick(&[" area 2 stub\n", " area 2 stub no-summary\n"]);
            }
        }
        if self.design == Design::Mixed {
            text += &self.sometimes(2, " redistribute rip subnets");
        }
        if self.design == Design::Transit {
            text += &self.sometimes(4, " redistribute bgp 100 subnets");
        }
        text
    }

    fn rip(&mut self, router: usize) -> String {
        let mut text =
            "router rip\n version 2\n no auto-summary\n network 10.0.0.0\n passive-interface GigabitEthernet0/0\n"
                .to_owned();
        if self.design == Design::Mixed {
            let others = self.own_links(router).into_iter().filter(|&link| self.links[link].1 == 0);
            others.for_each(|link| writeln!(text, " passive-interface GigabitEthernet1/{link}").unwrap());
            let has_ospf = self.own_links(router).iter().any(|&link| self.links[link].1 == 0);
            text += &if has_ospf { self.sometimes(2, " redistribute ospf 1 metric 3") } else { String::new() };
        }
        text += &self.sometimes(3, " redistribute static");
        text += &self.sometimes(8, " distribute-list prefix NOT-3 out");
        text + &self.sometimes(8, " default-information originate")
    }

    fn bgp(&mut self, router: usize) -> String {
        let asn = self.asn(router);
        let mut text = format!("router bgp {asn}\n network 10.1.{router}.0 mask 255.255.255.0\n");
        let is_confederated = self.design == Design::Confederation;
        if is_confederated && router < 3 {
            text += " bgp confederation identifier 100\n bgp confederation peers 200 201 202\n";
        }
        for (other, address) in
            self.neighbours(router).into_iter().filter(|it| self.asn(it.0) != asn).collect::<Vec<_>>()
        {
            let remote = if is_confederated && router >= 3 && other < 3 { 100 } else { self.asn(other) };
            writeln!(text, " neighbor {address} remote-as {remote}\n neighbor {address} send-community").unwrap();
            if is_confederated {
                let condition = self.pick(&[
                    "advertise-map LAN-3 exist-map LAN-1",
                    "advertise-map LAN-3 non-exist-map LAN-1",
                    "default-originate route-map LAN-3",
                ]);
                text += &self.sometimes(5, format!(" neighbor {address} {condition}"));
                text += &self.sometimes(2, format!(" neighbor {address} next-hop-self"));
            }
            let policy = self.pick(&["PREFER in", "PREPEND out", "MED out", "MARK out", "UNMARKED in"]);
            text += &self.sometimes(3, format!(" neighbor {address} route-map {policy}"));
            text += &self.sometimes(20, format!(" neighbor {address} default-originate"));
        }
        // R0 reflects routes between the other two.
        for other in (0..3).filter(|&other| asn == 100 && (router == 0) != (other == 0)) {
            let neighbour = format!(" neighbor 10.255.0.{}", other + 1);
            writeln!(text, "{neighbour} remote-as 100\n{neighbour} update-source Loopback0\n{neighbour} next-hop-self")
                .unwrap();
            text += &if router == 0 { format!("{neighbour} route-reflector-client\n") } else { String::new() };
        }
        if is_confederated {
            text += &self.sometimes(6, " auto-summary");
        }
        text += &self.sometimes(3, " maximum-paths 4");
        text += &self.sometimes(4, " redistribute static");
        text += &self.sometimes(6, " redistribute connected");
        let only = self.pick(&["", " summary-only", " as-set"]);
        text + &self.sometimes(5, format!(" aggregate-address 10.1.0.0 255.255.252.0{only}"))
    }
}

const POLICIES: &str = "\
ip access-list extended NO-WEB
 deny tcp any any eq www
 permit ip any any
ip prefix-list NOT-3 deny 10.1.3.0/24
ip prefix-list NOT-3 permit 0.0.0.0/0 le 32
ip community-list standard MARKED permit 1:1
route-map PREFER permit 10
 set local-preference 200
route-map PREPEND permit 10
 set as-path prepend 9 9
route-map MED permit 10
 set metric 50
route-map MARK permit 10
 set community 1:1 additive
route-map UNMARKED deny 10
 match community MARKED
route-map UNMARKED permit 20
ip prefix-list LAN-1 permit 10.1.1.0/24
ip prefix-list LAN-3 permit 10.1.3.0/24
route-map LAN-1 permit 10
 match ip address prefix-list LAN-1
route-map LAN-3 permit 10
 match ip address prefix-list LAN-3
ip prefix-list LANS permit 10.1.0.0/16 le 24
route-map LANS permit 10
 match ip address prefix-list LANS
route-map ALL permit 10
route-map RETARGET permit 10
 match ip address prefix-list LAN-3
 set extcommunity rt 1:1
end
";
