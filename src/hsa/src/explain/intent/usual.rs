//! The packets that must get through for a claim of forwarding to hold: what hosts send, as `reach` has it.
//!
//! Each default applies only to a field that the claim leaves unsaid, and never takes away all the packets.

use ipnet::IpNet;
use itertools::Itertools;

use crate::explain::explainer::Explainer;
use crate::explain::plausible::{ordinary_addresses, prefer, usual_value};
use crate::explain::question::{Gate, Probe};
use crate::kernel::budget::Limited;
use crate::kernel::compare::{Arrival, Ingress};
use crate::kernel::diagram::{EMPTY, Node};
use crate::kernel::model::{Field, FieldSet, Pipeline, PortId, Test, eth_type, frag, vlan};

pub(super) const ZERO_FROM_HOSTS: [Field; 6] =
    [Field::INNER_VLAN, Field::VLAN_8021AD, Field::TUN_ID, Field::TUN_DST, Field::TUN_SRC, Field::PKT_MARK];

/// The hosts behind a port, in one VLAN.
#[derive(Default)]
struct Lan {
    tag: Option<u16>,
    gateway: Option<u64>,
    subnets: Vec<IpNet>,
}

impl Explainer<'_> {
    pub(super) fn usual(&mut self, arrival: Arrival, claim: usize, claimed: Node, exits: &[Gate]) -> Limited<Node> {
        let pipeline = self.comparator.composer.pipelines[1];
        let senders = match arrival.ingress {
            Ingress::Port { ports: [_, Some(port)], .. } => lans(pipeline, port),
            _ => vec![Lan::default()],
        };
        let beyond = |gate: &Gate| {
            let vlan = gate.vlan;
            lans(pipeline, gate.port).into_iter().filter(move |lan| vlan.is_none_or(|id| id == lan.tag.unwrap_or(0)))
        };
        let receivers = exits.iter().flat_map(beyond).flat_map(|lan| lan.subnets).collect_vec();
        let mut usual = Vec::new();
        for matches in &self.method.intent.claims[claim].packets {
            let mut given = FieldSet::default();
            matches.visit_tests(&mut |test| given.insert(test.field()));
            let matched = self.comparator.composer.store.matching(matches)?;
            let packets = self.comparator.composer.store.and(claimed, matched)?;
            let (mut sent, stranger) = (Vec::new(), Lan::default());
            for lan in &senders {
                let framed = self.framed(packets, lan)?;
                sent.extend((framed != EMPTY).then_some((framed, lan)));
            }
            sent.extend(sent.is_empty().then_some((packets, &stranger)));
            for (packets, lan) in sent {
                let packets = self.between_hosts(packets, given, lan, &receivers)?;
                // The device may answer for an address that no interface lists, such as a standby address.
                let own = self.probe(arrival, packets, &Probe::IsForTheDevice)?.yes;
                let own = self.comparator.composer.store.project(own, |field| field.as_variable().is_none())?;
                usual.push(self.without(packets, own)?);
            }
        }
        self.comparator.composer.store.or_all(usual)
    }

    fn framed(&mut self, packets: Node, lan: &Lan) -> Limited<Node> {
        let store = &mut self.comparator.composer.store;
        let id = lan.tag.map_or(0, u128::from);
        let in_vlan = store.cube(&[Test::masked(Field::VLAN, id, vlan::ID)])?;
        let packets = store.and(packets, in_vlan)?;
        prefer(packets, &[vec![Test::exact(Field::VLAN, lan.tag.map_or(0, |_| vlan::PRESENT | id))]], store)
    }

    fn between_hosts(&mut self, mut packets: Node, given: FieldSet, lan: &Lan, receivers: &[IpNet]) -> Limited<Node> {
        let store = &mut self.comparator.composer.store;
        let usual = [(Field::ETH_TYPE, eth_type::IPV4), (Field::FRAG, frag::NO), (Field::TTL, usual_value(Field::TTL))];
        let framing = ZERO_FROM_HOSTS.map(|field| (field, 0)).into_iter();
        let framing = framing.chain(lan.gateway.map(|mac| (Field::ETH_DST, mac.into())));
        for (field, value) in usual.into_iter().chain(framing).filter(|wish| !given.contains(wish.0)) {
            packets = prefer(packets, &[vec![Test::exact(field, value)]], store)?;
        }
        let ipv6 = store.cube(&[Test::exact(Field::ETH_TYPE, eth_type::IPV6)])?;
        let is_ipv6 = store.is_subset(packets, ipv6)?;
        let fields = if is_ipv6 { [Field::IPV6_SRC, Field::IPV6_DST] } else { [Field::IP_SRC, Field::IP_DST] };
        for (field, subnets) in fields.into_iter().zip([&lan.subnets[..], receivers]) {
            if !given.contains(field) {
                let subnets = subnets.iter().filter(|subnet| subnet.addr().is_ipv6() == is_ipv6);
                let within = subnets.map(|&subnet| vec![Test::prefix(field, subnet)]).collect_vec();
                packets = prefer(packets, &within, &mut self.comparator.composer.store)?;
                if !is_ipv6 {
                    packets = prefer(packets, &ordinary_addresses(field), &mut self.comparator.composer.store)?;
                }
            }
            let others = self.no_hosts(field, is_ipv6)?;
            packets = self.without(packets, others)?;
        }
        Ok(packets)
    }

    fn without(&mut self, packets: Node, others: Node) -> Limited<Node> {
        let rest = self.comparator.composer.store.minus(packets, others)?;
        Ok(if rest == EMPTY { packets } else { rest })
    }

    /// The routers' addresses, and the first and the last of each subnet.
    pub(super) fn no_hosts(&mut self, field: Field, is_ipv6: bool) -> Limited<Node> {
        let pipeline = self.comparator.composer.pipelines[1];
        if let Some(&known) = self.claim_sets.no_hosts.get(&field) {
            return Ok(known);
        }
        let routers = pipeline.interfaces().iter().flat_map(|interface| &interface.addresses).collect_vec();
        let subnets = routers.iter().copied().chain(pipeline.ports().flat_map(|port| &port.1.info.subnets));
        let lans = subnets.filter(|subnet| subnet.prefix_len() + 1 < subnet.max_prefix_len());
        let ends = lans.flat_map(|lan| [Some(lan.network()), (!is_ipv6).then(|| lan.broadcast())]).flatten();
        let addresses =
            ends.chain(routers.iter().map(|router| router.addr())).filter(|address| address.is_ipv6() == is_ipv6);
        let addresses = addresses.map(|address| vec![Test::prefix(field, address.into())]).collect_vec();
        let addresses = self.comparator.composer.store.any_of(&addresses)?;
        self.claim_sets.no_hosts.insert(field, addresses);
        Ok(addresses)
    }
}

fn lans(pipeline: &Pipeline, port: PortId) -> Vec<Lan> {
    let mut lans = Vec::new();
    for interface in pipeline.interfaces() {
        let tags = interface.attachments.iter().filter(|attached| attached.0 == port).map(|attached| attached.1);
        lans.extend(tags.map(|tag| Lan { tag, gateway: Some(interface.mac), subnets: interface.addresses.clone() }));
    }
    // A trunk's own interface has no address, and no hosts.
    if lans.iter().any(|lan| !lan.subnets.is_empty()) {
        lans.retain(|lan| !lan.subnets.is_empty());
    }
    let bare = || match pipeline.port(port).map(|port| &port.info) {
        Some(info) => {
            Lan { tag: None, gateway: info.macs.iter().copied().exactly_one().ok(), subnets: info.subnets.clone() }
        }
        None => Lan::default(),
    };
    lans.extend(lans.is_empty().then(bare));
    lans
}
