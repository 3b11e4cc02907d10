//! The interfaces on which a routing protocol may go by the MTU or the speed. Where that isn't clear, it may.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use nom::Parser;
use samefate_device::interface::Interface;
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::Family;
use samefate_syntax::{Command, Phrases, Statement, Tree};

use crate::commands::{Kind, name_of};
use crate::config::Config;
use crate::interface_name::name as interface_name;
use crate::words::{address, after, is_just, starts_with_any, whole};

/// Each set holds the routed interfaces, and the ports and bundles that carry them.
#[derive(Default)]
pub(super) struct Igps {
    pub with_neighbours: HashSet<InterfaceName>,
    pub with_costs: HashSet<InterfaceName>,
    pub with_ipv6: HashSet<InterfaceName>,
    /// A tunnel with a neighbour has no `ip mtu` of its own, and so takes one from the interface that carries it.
    has_unsized_tunnel: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Enables {
    Ospf,
    /// OSPFv3 or IS-IS.
    Other,
}

static ENABLING: LazyLock<Phrases<Enables>> = LazyLock::new(|| {
    let other = "ipv6 ospf, ospfv3, ip router isis, ipv6 router isis, clns router isis";
    Phrases::new(&[(Enables::Ospf, "ip ospf * area, ip ospf multi-area"), (Enables::Other, other)])
});

/// An OSPF process, as far as it tells where it runs.
#[derive(Default)]
struct Ospf {
    /// Each is an address and a wildcard. `None` stands for a statement that we can't read.
    networks: Vec<Option<(Ipv4Addr, Ipv4Addr)>>,
    is_passive_by_default: bool,
    /// The interfaces that depart from that default.
    exceptions: HashSet<InterfaceName>,
}

impl Ospf {
    fn read(header: Command<Kind>) -> Ospf {
        let mut process = Ospf::default();
        for line in header.descendants() {
            let Statement { text, is_negated, .. } = line.statement();
            if let Some(rest) = after(line.text(), "net[work]") {
                process.networks.push((address, address).parse(rest).ok().map(|(_, network)| network));
            } else if let Some(rest) = after(text, "passive[-interface]") {
                if is_just(rest, "default") {
                    process.is_passive_by_default = !is_negated;
                    process.exceptions.clear();
                } else if let Some(name) = whole(rest, interface_name) {
                    match is_negated == process.is_passive_by_default {
                        true => process.exceptions.insert(name),
                        false => process.exceptions.remove(&name),
                    };
                }
            }
        }
        process
    }

    fn covers(&self, interface: &Interface) -> bool {
        let holds = |own: IpAddr, network: &Option<(Ipv4Addr, Ipv4Addr)>| match (own, *network) {
            // IOS takes a subnet mask for the wildcard too.
            (IpAddr::V4(own), Some((first, wildcard))) => {
                own & !wildcard == first & !wildcard || own & wildcard == first && wildcard.octets()[0] == 255
            }
            _ => true,
        };
        interface.has_unstated_address && !self.networks.is_empty()
            || interface.addresses().any(|(own, _)| self.networks.iter().any(|network| holds(own.addr(), network)))
    }

    fn is_passive(&self, name: &InterfaceName) -> bool {
        self.is_passive_by_default != self.exceptions.contains(name)
    }
}

impl Igps {
    pub fn of(config: &Config, tree: &Tree<Kind>) -> Igps {
        let blocks = || tree.globals().filter(|header| matches!(header.kind(), Kind::Global(_)));
        let processes: Vec<Ospf> =
            blocks().filter(|header| after(header.text(), "router o[spf]").is_some()).map(Ospf::read).collect();
        let has_eigrp = blocks().any(|header| starts_with_any(header.text(), "router e[igrp], ipv6 router e[igrp]"));
        let mut igps = Igps::default();
        for header in tree.globals().filter(|header| *header.kind() == Kind::Interface) {
            let Some(interface) = config.interfaces.get(&name_of(header)) else { continue };
            let name = &interface.name;
            let shows = |wanted| {
                let mut lines = header.children().filter_map(|line| ENABLING.longest_abbreviated(line.text()));
                lines.any(|found| found.meaning == wanted)
            };
            let (names_area, runs_other) = (shows(Enables::Ospf), shows(Enables::Other));
            let runs_ospf = names_area || processes.iter().any(|process| process.covers(interface));
            let is_active = match names_area {
                true => processes.is_empty() || processes.iter().any(|process| !process.is_passive(name)),
                false => processes.iter().any(|process| process.covers(interface) && !process.is_passive(name)),
            };
            let is_sized = header.children().any(|line| after(line.text(), "ip mtu").is_some());
            igps.has_unsized_tunnel |= name.is_tunnel() && is_active && !is_sized;
            let is_routed = Family::BOTH.into_iter().any(|family| interface.runs(family));
            for (set, holds) in [
                (&mut igps.with_neighbours, is_active || runs_other),
                (&mut igps.with_costs, runs_ospf || runs_other || has_eigrp && is_routed),
                (&mut igps.with_ipv6, interface.runs(Family::V6)),
            ] {
                if holds {
                    set.extend(name.parent().into_iter().chain([name.clone()]));
                }
            }
        }
        for set in [&mut igps.with_neighbours, &mut igps.with_costs, &mut igps.with_ipv6] {
            let is_member = |port: &&Interface| port.bundle.as_ref().is_some_and(|(bundle, _)| set.contains(bundle));
            let members: Vec<_> = config.ports().filter(is_member).map(|port| port.name.clone()).collect();
            set.extend(members);
        }
        igps
    }

    pub fn sizes_tunnel(&self, interface: &Interface) -> bool {
        self.has_unsized_tunnel && interface.runs_ip() && !interface.name.is_tunnel()
    }
}
