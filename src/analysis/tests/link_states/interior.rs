//! Small random networks with EIGRP, tunnels and the rarer parts of OSPF. They are addressed as the others are.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interior {
    Eigrp,
    /// Two EIGRP processes and OSPF, each on some of the links.
    Redistributed,
    NotSoStubby,
    VirtualLinks,
    /// EIGRP and static routes over a tunnel that OSPF carries.
    Tunnel,
}

const ROUTERS: usize = 5;

struct Draft {
    rng: Rng,
    /// The routers on each link, and its area or its process.
    links: Vec<(Vec<usize>, u32)>,
    configs: Vec<String>,
}

pub fn random_network(seed: u64, design: Interior) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    let mut links: Vec<_> = match design {
        Interior::NotSoStubby => [(0, 1, 0), (0, 2, 0), (1, 3, 1), (2, 4, 1), (3, 4, 1)].map(link).into(),
        Interior::VirtualLinks => [(0, 1, 0), (0, 2, 0), (1, 4, 1), (2, 4, 1), (3, 4, 2)].map(link).into(),
        _ => (1..ROUTERS).map(|router| link((rng.usize(..router), router, rng.u32(..3)))).collect(),
    };
    while links.len() < if design == Interior::Tunnel { 5 } else { 6 } {
        let size = if design != Interior::Tunnel && links.len() == 5 && rng.u8(..4) == 0 { 3 } else { 2 };
        links.push((rng.choose_multiple(0..ROUTERS, size), rng.u32(..3)));
    }
    let mut draft = Draft { rng, links, configs: vec![String::new(); ROUTERS] };
    for router in 0..ROUTERS {
        draft.interfaces(router);
        match design {
            Interior::Eigrp => draft.eigrp(router, 1, "10.0.0.0"),
            Interior::Redistributed => draft.redistributed(router),
            Interior::NotSoStubby | Interior::VirtualLinks => draft.areas(router, design),
            Interior::Tunnel => draft.add(
                router,
                "router ospf 1\n network 10.0.0.0 0.0.255.255 area 0\n network 10.255.0.0 0.0.0.255 area 0",
            ),
        }
    }
    if design == Interior::Tunnel {
        draft.tunnel();
    }
    draft.configs.into_iter().map(|text| text + POLICIES).collect()
}

fn link((near, far, kind): (usize, usize, u32)) -> (Vec<usize>, u32) {
    (vec![near, far], kind)
}

impl Draft {
    fn add(&mut self, router: usize, lines: &str) {
        self.configs[router] += lines;
        self.configs[router].push('\n');
    }

    /// Adds one of the choices, once in so many times.
    fn sometimes(&mut self, router: usize, one_in: u8, choices: &[&str]) {
        if self.rng.u8(..one_in) == 0 {
            let line = choices[self.rng.usize(..choices.len())];
            self.add(router, line);
        }
    }

    /// Each link comes with its area or its process.
    fn own_links(&self, router: usize) -> Vec<(usize, u32)> {
        let links = self.links.iter().enumerate().filter(|(_, link)| link.0.contains(&router));
        links.map(|(index, link)| (index, link.1)).collect()
    }

    fn interfaces(&mut self, router: usize) {
        let host = router + 1;
        self.add(
            router,
            &format!(
                "version 17.9\nhostname R{router}\ninterface Loopback0\n ip address 10.255.0.{host} 255.255.255.255"
            ),
        );
        self.add(router, &format!("interface GigabitEthernet0/0\n ip address 10.1.{router}.1 255.255.255.0"));
        for (link, _) in self.own_links(router) {
            self.add(
                router,
                &format!("interface GigabitEthernet1/{link}\n ip address 10.0.{link}.{host} 255.255.255.0"),
            );
            self.sometimes(router, 2, &[" ip ospf cost 2", " ip ospf cost 5"]);
            self.sometimes(router, 3, &[" bandwidth 100000", " bandwidth 10000", " delay 3", " delay 200"]);
            self.sometimes(router, 12, &[" ip access-group NO-WEB in", " ip access-group NO-GRE in"]);
            self.sometimes(
                router,
                8,
                &[" ip summary-address eigrp 1 10.1.0.0 255.255.252.0", " no ip split-horizon eigrp 1"],
            );
        }
        let watched = self.own_links(router)[0].0;
        self.add(router, &format!("track 1 interface GigabitEthernet1/{watched} line-protocol"));
        let statics = [
            "9.0.0.0 255.0.0.0 Null0",
            "0.0.0.0 0.0.0.0 Null0 200",
            "10.1.3.0 255.255.255.0 10.255.0.4 150",
            "9.0.0.0 255.0.0.0 Null0 track 1",
        ];
        self.sometimes(router, 2, &statics.map(|route| format!("ip route {route}")).each_ref().map(String::as_str));
    }

    fn eigrp(&mut self, router: usize, asn: u32, network: &str) {
        if self.rng.u8(..5) == 0 {
            self.add(router, &format!("router eigrp N{asn}\n address-family ipv4 unicast autonomous-system {asn}"));
        } else {
            self.add(router, &format!("router eigrp {asn}"));
        }
        self.add(router, &format!("  network {network}"));
        self.sometimes(router, 8, &["  eigrp stub", "  eigrp stub connected static", "  eigrp stub leak-map UNTAGGED"]);
        self.sometimes(router, 3, &["  redistribute static", "  redistribute static route-map TAG"]);
        self.sometimes(router, 6, &["  variance 3", "  distance eigrp 160 100", "  offset-list 0 in 256"]);
        self.sometimes(router, 8, &["  distribute-list route-map UNTAGGED in", "  metric maximum-hops 2"]);
    }

    fn redistributed(&mut self, router: usize) {
        let links = self.own_links(router);
        for process in (0..3).filter(|&process| links.iter().any(|link| link.1 == process)) {
            let subnets =
                links.iter().filter(|link| link.1 == process).map(|(link, _)| format!("10.0.{link}.0 0.0.0.255"));
            let lan = (links[0].1 == process).then(|| "10.1.0.0 0.0.255.255".to_owned());
            let networks: Vec<_> = subnets.chain(lan).collect();
            if process == 0 {
                self.add(router, &format!("router ospf 1\n network {} area 0", networks.join(" area 0\n network ")));
                self.sometimes(router, 1, &[" redistribute eigrp 1", " redistribute eigrp 2"]);
            } else {
                self.eigrp(router, process, &networks.join("\n  network "));
                let other = format!("  redistribute eigrp {}", 3 - process);
                self.sometimes(router, 1, &["  redistribute ospf 1 metric 100000 10 255 1 1500", &other]);
            }
        }
    }

    fn areas(&mut self, router: usize, design: Interior) {
        let links = self.own_links(router);
        self.add(router, "router ospf 1\n passive-interface GigabitEthernet0/0");
        links
            .iter()
            .for_each(|(link, area)| self.add(router, &format!(" network 10.0.{link}.0 0.0.0.255 area {area}")));
        let home = links[self.rng.usize(..links.len())].1;
        self.add(
            router,
            &format!(" network 10.1.0.0 0.0.255.255 area {home}\n network 10.255.0.0 0.0.0.255 area {home}"),
        );
        self.sometimes(router, 2, &[" redistribute static", " redistribute static metric-type 1"]);
        self.sometimes(router, 6, &[" max-metric router-lsa", " max-metric router-lsa include-stub summary-lsa"]);
        self.sometimes(router, 6, &[" area 0 range 10.1.0.0 255.255.248.0", " summary-address 8.0.0.0 254.0.0.0"]);
        if design == Interior::NotSoStubby {
            self.add(router, " area 1 nssa");
            let options =
                ["no-summary", "default-information-originate", "no-redistribution", "translate type7 suppress-fa"];
            self.sometimes(
                router,
                2,
                &options.map(|option| format!(" area 1 nssa {option}")).each_ref().map(String::as_str),
            );
        } else if router == 4 {
            self.add(router, " area 1 virtual-link 10.255.0.2\n area 1 virtual-link 10.255.0.3");
        } else if router == 1 || router == 2 && self.rng.bool() {
            self.add(router, " area 1 virtual-link 10.255.0.5");
        }
    }

    /// R3 is the far end of R0, or the hub of R0 and R1.
    fn tunnel(&mut self) {
        let is_multipoint = self.rng.bool();
        for router in if is_multipoint { &[0, 1, 3][..] } else { &[0, 3] }.iter().copied() {
            let host = router + 1;
            self.add(
                router,
                &format!("interface Tunnel0\n ip address 10.8.0.{host} 255.255.255.0\n tunnel source Loopback0"),
            );
            if !is_multipoint {
                self.add(router, &format!(" tunnel destination 10.255.0.{}", 5 - host));
                self.sometimes(router, 2, &[" keepalive 10 3"]);
            } else if router == 3 {
                self.add(router, " tunnel mode gre multipoint\n ip nhrp network-id 1\n no ip split-horizon eigrp 1");
                self.sometimes(router, 2, &[" no ip next-hop-self eigrp 1"]);
            } else {
                self.add(router, " tunnel mode gre multipoint\n ip nhrp network-id 1\n ip nhrp nhs 10.8.0.4 nbma 10.255.0.4 multicast");
            }
            self.add(router, "router eigrp 1\n network 10.8.0.0 0.0.0.255\n network 10.1.0.0 0.0.255.255");
        }
        self.sometimes(0, 2, &["ip route 10.1.3.0 255.255.255.0 10.8.0.4"]);
    }
}

const POLICIES: &str = "\
ip access-list extended NO-WEB
 deny tcp any any eq www
 permit ip any any
ip access-list extended NO-GRE
 deny gre any any
 permit ip any any
route-map TAG permit 10
 set tag 7
route-map UNTAGGED deny 10
 match tag 7
route-map UNTAGGED permit 20
end
";
