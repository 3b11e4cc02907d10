//! Small networks. Router `a` meets router `b` in 10.0.ab.0/24 on its Gi0/b, and has the loopback a.a.a.a/32.

use itertools::Itertools;
use samefate_device::Device;
use samefate_device::member::DeviceState;
use samefate_device::routing::Hop;
use samefate_hsa::{FileId, Text};
use samefate_network::topology::{Down, Links};
use samefate_network::{Network, Wanted};

pub const LINE: &[[usize; 2]] = &[[1, 2], [2, 3]];
pub const TRIANGLE: &[[usize; 2]] = &[[1, 2], [2, 3], [1, 3]];
pub const SQUARE: &[[usize; 2]] = &[[1, 2], [1, 3], [2, 4], [3, 4]];

pub struct Lab {
    pub routers: Vec<Device>,
    pub network: Network,
    texts: Vec<String>,
}

/// Each router gets `shared`, then its own lines. In both, `;` starts an indented line, and `|` one that isn't.
pub fn lab(links: &[[usize; 2]], shared: &str, own: &[&str]) -> Lab {
    let config = |id: usize| {
        let ports = links.iter().filter(|link| link.contains(&id)).map(|[a, b]| {
            format!("interface GigabitEthernet0/{};ip address 10.0.{a}{b}.{id} 255.255.255.0", a + b - id)
        });
        let loopback = format!("interface Loopback0;ip address {id}.{id}.{id}.{id} 255.255.255.255");
        let lines =
            format!("hostname R{id}|{loopback}|{}|{shared}|{}|", ports.format("|"), own.get(id - 1).unwrap_or(&""));
        lines.replace(';', "\n ").replace('|', "\n")
    };
    let texts = (1..=*links.iter().flatten().max().unwrap()).map(config).collect_vec();
    let routers = (0..)
        .zip(&texts)
        .map(|(id, text)| samefate_ios::read(&[Text { file: FileId(id), text }], None).unwrap())
        .collect_vec();
    let members = (1..).zip(&routers).map(|(id, router)| router.member(&format!("R{id}"), true).unwrap());
    Lab { network: Network::new(members.collect(), &[]), routers, texts }
}

impl Lab {
    /// The links between these pairs of routers.
    pub fn down(&self, pairs: &[[usize; 2]]) -> Down {
        let links = (0..).zip(self.network.topology().links());
        links
            .filter(|(_, link)| pairs.iter().any(|pair| link.ends().iter().map(|end| end.device + 1).eq(*pair)))
            .map(|(id, _)| id)
            .collect()
    }

    /// Such as `OspfIntra 3 via 2 3`, with the next routers. Empty if there is none.
    pub fn route(&self, router: usize, prefix: &str) -> String {
        self.route_without(&[], router, prefix)
    }

    pub fn route_without(&self, down: &[[usize; 2]], router: usize, prefix: &str) -> String {
        self.describe(down, router - 1, prefix)
    }

    pub fn route_in(&self, vrf: &str, down: &[[usize; 2]], router: usize, prefix: &str) -> String {
        self.describe(down, self.network.plane.router(router - 1, Some(vrf)).unwrap(), prefix)
    }

    fn describe(&self, down: &[[usize; 2]], table: usize, prefix: &str) -> String {
        let next = |hop: &Hop<usize>| match hop {
            Hop::Neighbour(_, address) => address.to_string().rsplit('.').next().unwrap().to_owned(),
            Hop::Discard => "null".to_owned(),
            _ => "link".to_owned(),
        };
        let mut found = String::new();
        let state = self.network.state(self.down(down), false);
        let settled = state.routes.visit(prefix.parse().unwrap(), |device, route| {
            if device == table {
                found =
                    format!("{:?} {} via {}", route.kind, route.metric, route.hops.iter().map(next).sorted().join(" "));
            }
        });
        settled.map_or("unsettled".to_owned(), |()| found)
    }

    /// The line that leaves a router's routes in doubt, or nothing.
    pub fn gap(&self, router: usize, has_failures: bool) -> &str {
        let Some(unseen) = self.network.plane.unknown_routes(router - 1, has_failures) else { return "" };
        let place = unseen.gap.source.place.unwrap();
        self.texts[place.file.0 as usize].lines().nth(place.line as usize - 1).unwrap().trim()
    }

    pub fn situation(&self, down: &[[usize; 2]], router: usize) -> DeviceState {
        self.network.state(self.down(down), false).device_routes(router - 1, &Wanted::ALL, &mut Links::new()).situation
    }
}
