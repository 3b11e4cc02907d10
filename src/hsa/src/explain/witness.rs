//! Picks a plausible packet out of a set, and replays it through the interpreter.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::plausible::{between_hosts, nearest, ordinary_part, prefer, usual_value};
use super::result::Example;
use crate::kernel::budget::Limited;
use crate::kernel::compare::{Criteria, Ingress};
use crate::kernel::compose::{Composer, ExitId, Rewrite, Side};
use crate::kernel::diagram::Node;
use crate::kernel::interpret::{Fate, Walk, trace_from};
use crate::kernel::model::{Field, Header, Influence, PortId, STRANGER_MAC, Test, Variable, tcp_flag, vlan};
use crate::kernel::tracker::Connections;

/// The copies of a fate by their common ports and, if that counts, what goes to the controller and the CPU.
pub(super) type Effect = (Vec<(ExitId, Header)>, Option<(bool, bool, Vec<u32>)>);

#[derive(Clone)]
pub(super) struct Witness {
    pub ports: [Option<PortId>; 2],
    pub header: Header,
    /// The packets of its session that come before it.
    pub earlier: Vec<Witness>,
    /// The values of the diagram's fields, which are the header's unless this is a later packet of a session.
    pub inputs: Header,
    /// The common number of the ingress port.
    pub ingress: ExitId,
    /// The variables that the set depends on, as diagrams hold them.
    pub variables: BTreeMap<Field, u128>,
}

impl Witness {
    pub fn pick(composer: &mut Composer, ingress: Ingress, mut set: Node) -> Limited<Witness> {
        set = ordinary_part(set, &mut composer.store)?;
        if composer.is_stateful {
            set = prefer(set, &[vec![Test::exact(Field::TCP_FLAGS, tcp_flag::SYN)]], &mut composer.store)?;
        }
        if let Ingress::Port { ports, .. } = ingress {
            set = between_hosts(set, composer.pipelines, ports, &mut composer.store)?;
        }
        let (id, ports) = match ingress {
            Ingress::Port { id, ports } => (id, ports),
            Ingress::Others => {
                let number;
                (number, set) = composer.store.choose(set, Field::IN_PORT, |_, is_last| is_last.into());
                (number as ExitId, composer.pipelines.map(|pipeline| pipeline.port_numbered(number as u16)))
            }
        };
        let (header, inputs, variables) = Default::default();
        let mut witness = Witness { ports, header, earlier: vec![], inputs, ingress: id, variables };
        for field in Field::inputs() {
            let wish = witness.wish(composer, field);
            let nearest = |wish| nearest(set, field, wish, &composer.store);
            let stranger = (field == Field::ETH_DST && wish != 0).then_some(STRANGER_MAC);
            let granted = |wish| Some(nearest(wish)).filter(|found| found.0 == wish);
            let value;
            (value, set) = granted(wish).or_else(|| granted(stranger?)).unwrap_or_else(|| nearest(wish));
            witness.header.set(field, value);
        }
        while let Some(field) = composer.store.top_field(set) {
            let value;
            (value, set) = composer.store.choose(set, field, |_, _| 0);
            witness.variables.insert(field, value);
        }
        Ok(Witness { inputs: witness.header.clone(), ..witness })
    }

    /// The value that looks most natural, given the fields before it.
    fn wish(&self, composer: &Composer, field: Field) -> u128 {
        let on = |side: usize| composer.pipelines[side].interface_for(self.ports[side]?, &self.header);
        match field {
            // An example has to state the MAC of an interface that one side lacks, so it had better be a real one.
            Field::ETH_DST => match (on(0), on(1)) {
                (Some(lone), None) | (None, Some(lone)) if lone.mac_is_symbol => {
                    lone.shared.first().map_or(lone.mac, |&(_, mac)| mac).into()
                }
                (before, after) => before.or(after).map_or(0, |interface| interface.mac.into()),
            },
            _ => usual_value(field),
        }
    }

    pub fn read(&self, field: Field) -> u128 {
        match field {
            Field::IN_PORT => self.ingress.into(),
            _ => self.variables.get(&field).copied().unwrap_or_else(|| self.inputs.get(field)),
        }
    }

    pub fn value_of(&self, field: Field, variable: &Variable) -> Option<u128> {
        self.variables.get(&field).map(|top_bits| top_bits >> (128 - variable.width.clamp(1, 128)))
    }

    /// The packet that arrives in a later form of a session, when the diagram's fields have this one's values.
    pub fn in_form(self, form: &Rewrite) -> Witness {
        let header =
            Field::outputs().map(|field| (field, form.get(field).evaluate(&|input| self.read(input)))).collect();
        Witness { header, ..self }
    }

    pub fn example(&self) -> Example {
        Example {
            ports: self.ports,
            header: self.header.clone(),
            earlier: self.earlier.iter().map(Witness::example).collect(),
        }
    }

    /// Its fates on both sides as a first packet, or `None` if they are too many to list.
    pub fn replay(&self, composer: &Composer, ttl_never_expires: bool) -> Option<[Vec<Fate>; 2]> {
        self.replay_from(composer, &[(); 2].map(|()| vec![Connections::default()]), ttl_never_expires)
    }

    /// Its fates in all of each side's states.
    pub fn replay_from(
        &self,
        composer: &Composer,
        states: &[Vec<Connections>; 2],
        ttl_never_expires: bool,
    ) -> Option<[Vec<Fate>; 2]> {
        let values = |variable: &Variable, nth: u16| {
            let chosen = composer.names.field_of(variable, nth).and_then(|field| self.value_of(field, variable));
            Some(chosen.or(variable.values.first().map(|value| value.0)).unwrap_or(0))
        };
        let walk = Walk { values: Some(&values), ttl_never_expires, settle_ties: true, assumed: None };
        let [before, after] = [0, 1].map(|side| {
            let fates = states[side].iter().map(|held| match self.ports[side] {
                Some(port) => trace_from(composer.pipelines[side], port, &self.header, held, walk).ok(),
                None => Some(vec![Fate { connections: held.clone(), ..Fate::default() }]),
            });
            fates.collect::<Option<Vec<_>>>().map(|fates| fates.concat())
        });
        Some([before?, after?])
    }

    /// What the criteria looks at in one of its fates.
    pub fn effect(&self, composer: &Composer, side: Side, fate: &Fate, criteria: Criteria) -> Effect {
        let vlan_of = |header: &Header| header.get(Field::VLAN) & (vlan::PRESENT | vlan::ID);
        let copies = fate.outputs.iter().map(|sent| (composer.names.exit(side, sent.port), &sent.header));
        let is_hairpin = |exit, header| exit == self.ingress && vlan_of(header) == vlan_of(&self.header);
        let copies = copies.filter(|&(exit, header)| criteria.hairpins || !is_hairpin(exit, header));
        let masked = |header: &Header| criteria.omitted.iter().fold(header.clone(), |all, field| all.with(field, 0));
        let copies = copies.map(|(exit, header)| (exit, masked(header))).sorted().collect_vec();
        let keys = fate.opaque.iter().map(|&(id, _)| composer.names.opaque_key(side, id));
        let messages = keys.filter(|&key| composer.names.opaque_influence(key) == Influence::Instructs);
        (copies, criteria.control.then(|| (fate.controller, fate.local, messages.sorted().collect_vec())))
    }

    /// Whether the interpreter's fates differ in what the criteria looks at.
    pub fn differs(&self, composer: &Composer, fates: &[Vec<Fate>; 2], criteria: Criteria) -> bool {
        let [before, after] = Side::BOTH.map(|side| {
            fates[side.index()].iter().map(|fate| self.effect(composer, side, fate, criteria)).collect::<BTreeSet<_>>()
        });
        before != after
    }
}
