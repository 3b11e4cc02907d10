//! Routers whose interfaces are in random tables, so that a VRF may face any table of its neighbour.

use std::fmt::Write;

use super::Draft;

const TABLES: [Option<&str>; 3] = [None, Some("red"), Some("blue")];

impl Draft {
    pub(super) fn with_vrfs(&mut self, router: usize) -> String {
        let mut text = format!("hostname R{router}\n");
        for (index, name) in TABLES.into_iter().flatten().enumerate() {
            text += &self.definition(name, index);
        }
        let mut interface = |name: String, table: Option<&str>, address: String| {
            let vrf = table.map_or(String::new(), |vrf| format!(" vrf forwarding {vrf}\n"));
            writeln!(text, "interface {name}\n{vrf} ip address {address} 255.255.255.0\n ip ospf cost 1").unwrap();
        };
        let links =
            self.own_links(router).into_iter().map(|link| (link, TABLES[self.rng.usize(..3)])).collect::<Vec<_>>();
        interface("GigabitEthernet0/0".into(), TABLES[self.rng.usize(..3)], format!("10.1.{router}.1"));
        for &(link, table) in &links {
            interface(format!("GigabitEthernet1/{link}"), table, format!("10.0.{link}.{}", router + 1));
        }
        for (process, table) in TABLES.into_iter().enumerate() {
            let own = links.iter().filter(|link| link.1 == table).map(|link| link.0).collect::<Vec<_>>();
            text += &self.protocols(router, (process + 1, table), &own);
        }
        text + &self.leaked_statics(router, &links)
    }

    fn definition(&mut self, name: &str, index: usize) -> String {
        let mut text =
            format!("vrf definition {name}\n rd 1:{index}\n address-family ipv4\n  route-target export 1:{index}\n");
        for line in [
            "import ipv4 unicast map ALL",
            "export ipv4 unicast map ALL",
            &format!("route-target import 1:{}", 1 - index),
        ] {
            if self.rng.u8(..4) > 0 {
                writeln!(text, "  {line}").unwrap();
            }
        }
        text += &self.sometimes(6, "  export map RETARGET");
        let map = self.pick(&["PREFER", "LAN-3"]);
        text + &self.sometimes(6, format!("  import map {map}"))
    }

    fn protocols(&mut self, router: usize, (process, table): (usize, Option<&str>), links: &[usize]) -> String {
        let (asn, vrf) = (self.asn(router), table.map_or(String::new(), |vrf| format!(" vrf {vrf}")));
        let (in_ospf, in_bgp): (Vec<usize>, _) = links.iter().partition(|&&link| self.links[link].1 == 0);
        let mut text = String::new();
        if !in_ospf.is_empty() {
            writeln!(text, "router ospf {process}{vrf}\n capability vrf-lite\n network 10.1.0.0 0.0.255.255 area 0")
                .unwrap();
            in_ospf.iter().for_each(|link| writeln!(text, " network 10.0.{link}.0 0.0.0.255 area 0").unwrap());
            text += &self.sometimes(2, format!(" redistribute bgp {asn} subnets"));
        }
        writeln!(text, "router bgp {asn}\n bgp router-id 1.1.1.{}\n address-family ipv4{vrf}", router + 1).unwrap();
        for link in in_bgp {
            for &other in self.links[link].0.iter().filter(|&&other| other != router) {
                writeln!(text, "  neighbor 10.0.{link}.{} remote-as {}", other + 1, self.asn(other)).unwrap();
            }
        }
        writeln!(text, "  network 10.1.{router}.0 mask 255.255.255.0").unwrap();
        text += &self.sometimes(2, format!("  redistribute ospf {process} route-map LANS"));
        text + &self.sometimes(4, "  redistribute static")
    }

    fn leaked_statics(&mut self, router: usize, links: &[(usize, Option<&str>)]) -> String {
        let (link, _) = links[self.rng.usize(..links.len())];
        let neighbour = self.links[link].0.iter().find(|&&other| other != router).unwrap() + 1;
        let prefix = self.pick(&["0.0.0.0 0.0.0.0", "10.1.3.0 255.255.255.0", "10.1.1.0 255.255.255.0"]);
        self.sometimes(3, format!("ip route vrf red {prefix} 10.1.1.9 global"))
            + &self.sometimes(3, format!("ip route vrf blue {prefix} 10.0.{link}.{neighbour} global 250"))
            + &self.sometimes(5, format!("ip route {prefix} GigabitEthernet1/{link} 10.0.{link}.{neighbour}"))
    }
}
