//! Picks a plausible packet out of a set, and replays it through the interpreter.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::equal::Lens;
use super::ports::Ingress;
use crate::compose::{Composer, ExitId, Side};
use crate::coverage::any_of;
use crate::diagram::{EMPTY, Node};
use crate::fate::Fate;
use crate::field::{Field, eth_type, proto, vlan};
use crate::header::Header;
use crate::interpret::{Walk, trace};
use crate::matching::Test;
use crate::pipeline::{PortId, Variable};

pub(super) struct Witness {
    pub ports: [Option<PortId>; 2],
    pub header: Header,
    /// The common number of the ingress port.
    ingress: ExitId,
    /// The variables that the set depends on, as diagrams hold them.
    pub variables: BTreeMap<Field, u128>,
}

/// The sets that a plausible packet is in, most wanted first.
fn preferences(composer: &Composer, ingress: Ingress) -> Vec<Vec<Vec<Test>>> {
    let ordinary = |field| {
        vec![vec![Test::range(field, 0x0100_0000, 0x7eff_ffff)], vec![Test::range(field, 0x8000_0000, 0xdfff_ffff)]]
    };
    let exactly = |field, value| vec![vec![Test::exact(field, value)]];
    let mut preferences = vec![
        exactly(Field::ETH_TYPE, eth_type::IPV4),
        exactly(Field::ETH_TYPE, eth_type::IPV6),
        exactly(Field::ETH_TYPE, eth_type::ARP),
        // Open vSwitch rewrites nothing in a packet of protocol 0.
        vec![vec![Test::range(Field::PROTO, 1, 255)]],
        exactly(Field::FRAG, 0),
        exactly(Field::VLAN, 0),
        exactly(Field::TTL, 64),
        ordinary(Field::IP_DST),
        ordinary(Field::IP_SRC),
        vec![vec![Test::range(Field::VLAN, vlan::PRESENT | 10, vlan::PRESENT | 4094)]],
    ];
    preferences.extend([proto::TCP, proto::UDP, proto::ICMP].map(|protocol| exactly(Field::PROTO, protocol)));
    if let Ingress::Port { ports, .. } = ingress {
        let infos = (0..2).filter_map(|side| composer.pipelines[side].port(ports[side]?)).map(|port| &port.info);
        let subnets = infos.flat_map(|info| &info.subnets).filter(|net| net.addr().is_ipv4() && net.prefix_len() < 29);
        preferences.push(subnets.map(|&subnet| vec![Test::prefix(Field::IP_SRC, subnet)]).collect());
    }
    preferences
}

impl Witness {
    pub fn pick(composer: &mut Composer, ingress: Ingress, mut set: Node) -> Witness {
        for cubes in preferences(composer, ingress) {
            let wanted = any_of(&mut composer.store, &cubes);
            set = Some(composer.store.and(set, wanted)).filter(|&narrower| narrower != EMPTY).unwrap_or(set);
        }
        let (id, ports) = match ingress {
            Ingress::Port { id, ports } => (id, ports),
            Ingress::Others => {
                let number;
                (number, set) = composer.store.choose(set, Field::IN_PORT, |_, is_last| is_last.into());
                (number as ExitId, composer.pipelines.map(|pipeline| pipeline.port_numbered(number as u16)))
            }
        };
        let mut witness = Witness { ports, header: Header::default(), ingress: id, variables: BTreeMap::new() };
        for field in Field::inputs() {
            let wish = (witness.wish(composer, field) << (128 - field.width())).to_be_bytes();
            let value;
            (value, set) = composer.store.choose(set, field, |octet, _| wish[octet]);
            witness.header.set(field, value);
        }
        while let Some(field) = composer.store.top_field(set) {
            let value;
            (value, set) = composer.store.choose(set, field, |_, _| 0);
            witness.variables.insert(field, value);
        }
        witness
    }

    /// The value that looks most natural, given the fields before it. Addresses are those for documentation.
    fn wish(&self, composer: &Composer, field: Field) -> u128 {
        match field {
            Field::ETH_TYPE => 0x88cc,
            Field::IP_DST | Field::ARP_TPA => 0xc633_6407,
            Field::IP_SRC | Field::ARP_SPA => 0xcb00_7109,
            Field::IPV6_DST | Field::ND_TARGET => 0x2001_0db8_0002 << 80 | 7,
            Field::IPV6_SRC => 0x2001_0db8_0001 << 80 | 9,
            Field::PROTO | Field::ARP_OP => 1,
            Field::DST_PORT => 80,
            Field::SRC_PORT => 40_000,
            Field::ICMP_TYPE => 8,
            Field::TTL => 64,
            Field::ETH_DST => {
                let on = |side: usize| composer.pipelines[side].interface_for(self.ports[side]?, &self.header);
                on(0).or(on(1)).map_or(0, |interface| interface.mac.into())
            }
            _ => 0,
        }
    }

    pub fn read(&self, field: Field) -> u128 {
        match field {
            Field::IN_PORT => self.ingress.into(),
            _ => self.variables.get(&field).copied().unwrap_or_else(|| self.header.get(field)),
        }
    }

    pub fn value_of(&self, field: Field, variable: &Variable) -> Option<u128> {
        self.variables.get(&field).map(|top_bits| top_bits >> (128 - variable.width.clamp(1, 128)))
    }

    /// Its fates on both sides, or `None` if they are too many to list.
    pub fn replay(&self, composer: &Composer, ttl_never_expires: bool) -> Option<[Vec<Fate>; 2]> {
        let values = |variable: &Variable, nth: u16| {
            let chosen = composer.names.field_of(variable, nth).and_then(|field| self.value_of(field, variable));
            Some(chosen.or(variable.values.first().map(|value| value.0)).unwrap_or(0))
        };
        let walk = Walk { values: Some(&values), ttl_never_expires, settle_ties: true };
        let [before, after] = [0, 1].map(|side| match self.ports[side] {
            Some(port) => trace(composer.pipelines[side], port, &self.header, walk).ok(),
            None => Some(vec![Fate::default()]),
        });
        Some([before?, after?])
    }

    /// Whether the interpreter's fates differ in what the lens looks at.
    pub fn differs(&self, composer: &Composer, fates: &[Vec<Fate>; 2], lens: Lens) -> bool {
        let vlan_of = |header: &Header| header.get(Field::VLAN) & (vlan::PRESENT | vlan::ID);
        let effect = |side: Side, fate: &Fate| {
            let copies = fate.outputs.iter().map(|sent| (composer.names.exit(side, sent.port), &sent.header));
            let is_hairpin = |exit, header| exit == self.ingress && vlan_of(header) == vlan_of(&self.header);
            let copies = copies.filter(|&(exit, header)| lens.hairpins || !is_hairpin(exit, header));
            let masked = |header: &Header| lens.omitted.iter().fold(header.clone(), |all, field| all.with(field, 0));
            let copies = copies.map(|(exit, header)| (exit, masked(header))).sorted().collect_vec();
            (copies, lens.control && fate.controller, lens.control && fate.local)
        };
        let [before, after] =
            Side::BOTH.map(|side| fates[side.index()].iter().map(|fate| effect(side, fate)).collect::<BTreeSet<_>>());
        before != after
    }
}
