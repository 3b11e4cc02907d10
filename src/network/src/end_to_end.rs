//! A network in one state as one pipeline, whose ports are the edge ports.
//!
//! An output to a linked port becomes a stage that does what [`Topology::carry`] does, and runs the far port's entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use samefate_device::link::{GROUP_BIT, Interface};
use samefate_hsa::{
    Action, Builder, Call, Diagnostic, Field, Influence, InterfaceId, Key, Match, Opaque, Output, Part, Pipeline,
    PortId, PortInfo, ProgramId, Rule, Scope, Source, StageId, Test, vlan,
};

use crate::journey::{next_hop_in, tag_bits};
use crate::roles::Roles;
use crate::topology::{Addressee, Arrival, Carried, Down, End, FaultKind, HOST_MAC, Topology};

/// This stands for every unicast MAC that no neighbour has.
const OTHER_MAC: u64 = HOST_MAC - 1;
/// This stands for every tag that no neighbour names.
const OTHER_TAG: u16 = 0xfff;
/// What a device knows about a packet, and the wire doesn't carry.
const METADATA: [Field; 3] = [Field::TUN_DST, Field::TUN_SRC, Field::PKT_MARK];

pub struct Whole<'a> {
    pub topology: &'a Topology,
    pub down: &'a Down,
    pub roles: &'a Roles,
    /// Each device in this state, with the name under which the other side knows it.
    pub devices: &'a [(Arc<Pipeline>, String)],
    /// The ports of the result, in order. A port may have a link, and hosts too.
    pub edges: &'a [(End, PortInfo)],
    /// Which side of the comparison this is.
    pub side: usize,
    /// The other side has the same links and edge ports, and each of its devices does the same.
    pub has_same_insides: bool,
}

/// The kinds of opaque action that joining adds. Ports go by their names in lower case, which both sides share.
#[derive(Debug, PartialEq, Eq, Hash)]
enum NetworkKey {
    /// The doubt belongs to one side, so it never cancels out against the other side's.
    OneSided {
        side: usize,
        why: String,
    },
    UnreliableLink {
        port: String,
        fault: FaultKind,
    },
    GuessedRoute {
        port: String,
    },
}

/// A linked port, and the routed interface that sends by it.
type Outlet = (End, Option<InterfaceId>);

struct Joiner<'a> {
    whole: &'a Whole<'a>,
    topology: Topology,
    builder: Builder,
    edges: FxHashMap<End, PortId>,
    entries: FxHashMap<End, ProgramId>,
    /// The fields of [`METADATA`] that some device uses. Clearing any other would show as a rewrite that means nothing.
    metadata: Vec<Field>,
}

impl Whole<'_> {
    pub fn join(&self) -> Result<Pipeline, Diagnostic> {
        let mut builder = Builder::default();
        let port = |(end, info): &(End, PortInfo)| (*end, builder.port(info.clone(), self.number(*end)));
        let edges = self.edges.iter().map(port).collect();
        let pipelines = || self.devices.iter().map(|device| &device.0);
        let why = "the packet loops, and is copied on its way round";
        builder.watch_for_loops(self.doubt(why, Source::default()), pipelines().any(|pipeline| pipeline.minds_ttl()));
        let metadata = METADATA.into_iter().filter(|&field| pipelines().any(|pipeline| pipeline.uses(field))).collect();
        let topology = self.with_lowered_macs();
        let mut joiner = Joiner { whole: self, topology, builder, edges, entries: FxHashMap::default(), metadata };
        for (outlet, stage) in joiner.embed_devices() {
            joiner.fill_wire(outlet, stage);
        }
        for (end, _) in self.edges.iter().filter(|(end, _)| self.topology.is_up(*end, self.down)) {
            joiner.builder.set_entry(joiner.edges[end], joiner.entries[end]);
        }
        joiner.builder.finish()
    }

    fn number(&self, end: End) -> u16 {
        self.devices[end.device].0.port_number(end.port)
    }

    fn doubt(&self, why: &str, source: Source) -> Opaque {
        let key = Key::new(NetworkKey::OneSided { side: self.side, why: why.into() });
        Opaque { key, why: why.into(), source, reads: vec![], influence: Influence::Decides }
    }

    /// The topology with the MACs that the pipelines use, since a router may have taken its MACs from the other side.
    fn with_lowered_macs(&self) -> Topology {
        let mut topology = self.topology.clone();
        for (node, (pipeline, _)) in topology.nodes.iter_mut().zip(self.devices) {
            let lowered: FxHashMap<_, _> =
                pipeline.interfaces().iter().map(|interface| (&interface.name, interface)).collect();
            for interface in &mut node.interfaces {
                if let Some(lowered) = lowered.get(&interface.name) {
                    (interface.mac, interface.mac_is_symbol) = (lowered.mac, lowered.mac_is_symbol);
                }
            }
        }
        topology
    }
}

impl Joiner<'_> {
    /// Returns the stages of the wires, which are still empty.
    fn embed_devices(&mut self) -> BTreeMap<Outlet, StageId> {
        let (whole, topology, edges) = (self.whole, &self.topology, &self.edges);
        let linked = topology.links().iter().flat_map(|link| link.ends()).copied();
        let mut ends =
            linked.chain(whole.edges.iter().map(|&(end, _)| end)).unique().into_group_map_by(|end| end.device);
        let has_switches = topology.nodes.iter().any(|node| node.is_programmed || !node.vlans.is_empty());
        let elected =
            whole.roles.gateways.iter().filter(|gateway| gateway.is_computed).flat_map(|gateway| &gateway.members);
        let gateways = elected.map(|&(device, index)| topology.interface(device, index).mac).unique().collect_vec();
        let mut wires = BTreeMap::new();
        for (device, (pipeline, key)) in whole.devices.iter().enumerate() {
            let ends = ends.remove(&device).unwrap_or_default();
            let ports = ends.iter().map(|end| (end.port, edges.get(end).copied())).collect_vec();
            let mut send = |builder: &mut Builder, output: Output| {
                let end = End { device, port: output.port };
                if !topology.is_up(end, whole.down) {
                    return vec![Action::Cite(Source::implied("the link is down"))];
                }
                if topology.is_edge(end) {
                    let exit = |&port| leave(builder, Output { port, ..output }, has_switches);
                    let sent = edges.get(&end).map(exit).into_iter().collect();
                    return if topology.switching(end).is_some() { unless_for(builder, &gateways, sent) } else { sent };
                }
                let wire = *wires.entry((end, output.interface)).or_insert_with(|| builder.stage(""));
                let cross = Action::Call(wire, Call::Inline);
                if !output.unless_ingress {
                    return vec![cross];
                }
                let back =
                    builder.program([Action::Cite(Source::implied("an output to the ingress port sends nothing"))]);
                let cross = builder.program([cross]);
                vec![builder.branch(Match::all([Test::exact(Field::IN_PORT, whole.number(end).into())]), back, cross)]
            };
            let part = Part { pipeline, name: &topology.nodes[device].name, key, ports: &ports };
            self.entries.extend(ends.into_iter().zip(self.builder.embed(&part, &mut send)));
        }
        wires
    }

    fn fill_wire(&mut self, outlet: Outlet, stage: StageId) {
        let tagged = |id: u16| Test::masked(Field::VLAN, tag_bits(Some(id)), vlan::PRESENT | vlan::ID);
        let untagged = [Test::masked(Field::VLAN, 0, vlan::PRESENT), tagged(0)].map(|test| (None, Some(test)));
        let named = self.tags_on(outlet.0).into_iter().map(|id| (Some(id), Some(tagged(id))));
        let mut rules = Vec::new();
        for (tag, test) in untagged.into_iter().chain(named).chain([(Some(OTHER_TAG), None)]) {
            let cases = self.addressees(outlet.0, tag);
            let mut cases = cases.into_iter().map(|(tests, to)| (tests, self.carry(outlet, tag, to))).collect_vec();
            if cases.iter().map(|case| case.1).all_equal() {
                cases.drain(..cases.len() - 1);
            }
            rules
                .extend(cases.into_iter().map(|(tests, program)| (Match::all(tests.into_iter().chain(test)), program)));
        }
        let rule = |(priority, (matches, program))| Rule { priority, matches, program, source: Source::default() };
        self.builder.stage_mut(stage).rules = (0..).zip(rules.into_iter().rev()).map(rule).collect();
    }

    fn tags_on(&self, from: End) -> Vec<u16> {
        let tags = self.topology.wire_at(from).iter().flat_map(|end| {
            let node = &self.topology.nodes[end.device];
            let sockets =
                node.interfaces.iter().flat_map(|interface| &interface.sockets).chain(node.vlans.iter().flatten());
            sockets.filter(|socket| socket.0 == end.port).filter_map(|socket| socket.1)
        });
        tags.sorted().dedup().collect()
    }

    /// Whom a frame can be for, each with its tests. The first that fits counts, and the last fits all.
    fn addressees(&self, from: End, tag: Option<u16>) -> Vec<(Vec<Test>, Option<Addressee>)> {
        let topology = &self.topology;
        let to_mac = |mac: u64| Test::exact(Field::ETH_DST, mac.into());
        let unresolved = [to_mac(0), Test::range(Field::NEXT_HOP_FAMILY, 1, 7)];
        let mut cases = Vec::new();
        for (next_hops, addressee) in topology.next_hops_beyond(from, tag) {
            let family = Test::exact(Field::NEXT_HOP_FAMILY, if next_hops.start().is_ipv4() { 4 } else { 6 });
            cases.push((vec![to_mac(0), family, next_hop_in(&next_hops)], Some(addressee)));
        }
        cases.push(([&unresolved[..], &[Test::exact(Field::NEXT_HOP, 0)]].concat(), None));
        cases.push((unresolved.into(), Some(Addressee::Host)));
        let macs =
            self.routers_on(from, tag).flat_map(|router| router.shared.iter().map(|&(_, mac)| mac).chain([router.mac]));
        cases.extend(macs.chain([0, HOST_MAC]).unique().map(|mac| (vec![to_mac(mac)], Some(Addressee::Mac(mac)))));
        let group = Test::masked(Field::ETH_DST, GROUP_BIT.into(), GROUP_BIT.into());
        cases.extend([(vec![group], Some(Addressee::Mac(GROUP_BIT))), (vec![], Some(Addressee::Mac(OTHER_MAC)))]);
        cases
    }

    /// The other devices' routed interfaces on the wire, and on the sender's LAN.
    fn routers_on(&self, from: End, tag: Option<u16>) -> impl Iterator<Item = &Interface> {
        let topology = &self.topology;
        let far = topology.wire_at(from).iter().filter(move |far| **far != from);
        let beside = far.filter_map(move |far| Some((far.device, topology.interface_at(far.device, (far.port, tag))?)));
        let own = topology.interface_at(from.device, (from.port, tag));
        let peers = own.into_iter().flat_map(move |own| topology.peers(from.device, own));
        let all = beside.chain(peers.map(|peer| (peer.device, peer.interface)));
        all.unique().map(|(device, index)| topology.interface(device, index))
    }

    /// With no addressee, the next hop is that of a route which no file gives.
    fn carry(&mut self, (from, interface): Outlet, tag: Option<u16>, to: Option<Addressee>) -> ProgramId {
        if let Some((why, source)) = to.and_then(|to| self.topology.tunnel_doubt(from, to, self.whole.down)) {
            let doubt = self.builder.opaque(self.whole.doubt(&why, source));
            return self.builder.program([doubt]);
        }
        let Some(to) = to else { return self.guess(from, tag) };
        let options: Vec<Vec<Action>> =
            match self.topology.carry(from, tag, to, (self.whole.down, self.whole.roles), &mut vec![]) {
                Carried::Lost => vec![vec![Action::Cite(Source::implied("the link is down"))]],
                Carried::Leaves => vec![vec![self.leave_on_wire((from, interface), tag, to)]],
                Carried::Arrives(ways) => {
                    ways.iter().map(|way| way.iter().map(|arrival| self.hop(from, arrival, to)).collect()).collect()
                }
            };
        let unreliable = self.topology.unreliable_at(from, tag).map(|fault| {
            let port = self.topology.end_name(from).to_lowercase();
            let (key, influence) =
                (Key::new(NetworkKey::UnreliableLink { port, fault: fault.kind }), Influence::Observes);
            self.builder.opaque(Opaque { key, influence, ..self.whole.doubt(&fault.why, fault.source) })
        });
        let programs =
            options.into_iter().map(|actions| self.builder.program(unreliable.iter().cloned().chain(actions)));
        let options = programs.unique().collect_vec();
        match options[..] {
            [only] => only,
            _ => self.builder.program([Action::Choose(options.into())]),
        }
    }

    /// A packet on a guessed route is not followed: each router may send it any way, and the paths would be too many.
    fn guess(&mut self, from: End, tag: Option<u16>) -> ProgramId {
        let Some(own) = self.topology.routed_at(from, tag) else {
            let why = "a route that can't be computed may send packets on from a switch";
            let doubt = self.builder.opaque(self.whole.doubt(why, Source::default()));
            return self.builder.program([doubt]);
        };
        let why = "a route that can't be computed may send packets to another device from here";
        let mut guess = self.whole.doubt(why, own.source);
        if self.whole.has_same_insides {
            guess.key = Key::new(NetworkKey::GuessedRoute { port: self.topology.end_name(from).to_lowercase() });
        }
        let guess = self.builder.opaque(guess);
        self.builder.program([guess])
    }

    fn leave_on_wire(&mut self, (from, interface): Outlet, tag: Option<u16>, to: Addressee) -> Action {
        let is_resolved = interface.is_some() && matches!(to, Addressee::Mac(0 | OTHER_MAC));
        let nameless = self.routers_on(from, tag).find(|router| router.mac_is_symbol).map(|router| router.source);
        match (nameless, self.edges.get(&from)) {
            (Some(source), _) if is_resolved => {
                let why = "no file gives this interface's MAC, so a frame on its link may or may not be for it";
                self.builder.opaque(self.whole.doubt(why, source))
            }
            (_, Some(&port)) => leave(&mut self.builder, Output { port, unless_ingress: false, interface }, true),
            _ => Action::Cite(Source::implied("no device on the link takes the frame")),
        }
    }

    fn hop(&mut self, from: End, Arrival { end, changes }: &Arrival, to: Addressee) -> Action {
        // A frame for a host keeps the host's address with it, to be named by it where it leaves.
        let mac =
            changes.iter().find(|(field, _)| *field == Field::ETH_DST).map(|(_, mac)| mac.unwrap_or(HOST_MAC.into()));
        let is_for_host = to == Addressee::Mac(HOST_MAC) || mac == Some(HOST_MAC.into());
        let is_written = |field: Field| match field {
            Field::NEXT_HOP | Field::NEXT_HOP_FAMILY => !is_for_host,
            _ => !METADATA.contains(&field) || self.metadata.contains(&field),
        };
        let changes = changes.iter().filter(|change| is_written(change.0));
        let mut body =
            changes.map(|&(field, value)| Action::set(field, value.unwrap_or(HOST_MAC.into()))).collect_vec();
        if self.topology.nodes[from.device].is_programmed {
            let clear = self.builder.program([Action::set(Field::VLAN, 0)]);
            let half_a_tag = [Test::masked(Field::VLAN, 0, vlan::PRESENT), Test::range(Field::VLAN, 1, 0xffff)];
            body.push(self.builder.branch(Match::all(half_a_tag), clear, ProgramId::NOTHING));
        }
        body.push(Action::set(Field::IN_PORT, self.whole.number(*end).into()));
        body.extend(self.entries.get(end).into_iter().flat_map(|&entry| self.builder.actions(entry)).cloned());
        Action::Scope(Scope::Hop, self.builder.program(body))
    }
}

/// Switches learn where the routers of a group are from their hellos, so no frame for one of these MACs goes to hosts.
fn unless_for(builder: &mut Builder, macs: &[u64], sent: Vec<Action>) -> Vec<Action> {
    if macs.is_empty() {
        return sent;
    }
    let is_for_one = macs.iter().map(|&mac| Match::all([Test::exact(Field::ETH_DST, mac.into())]));
    let sent = builder.program(sent);
    vec![builder.branch(Match::default().and_any(is_for_one), ProgramId::NOTHING, sent)]
}

/// Sends a copy out of the network. Behind a switch, it may hold the next hop that an earlier router chose.
fn leave(builder: &mut Builder, output: Output, has_switches: bool) -> Action {
    if !has_switches {
        return Action::Output(output);
    }
    let mut rewritten = |fields: &[Field]| {
        let body = builder.program(fields.iter().map(|&field| Action::set(field, 0)).chain([Action::Output(output)]));
        builder.program([Action::Scope(Scope::Clone, body)])
    };
    let (named, resolved) = (rewritten(&[Field::ETH_DST]), rewritten(&[Field::NEXT_HOP_FAMILY, Field::NEXT_HOP]));
    let has_next_hop = Test::range(Field::NEXT_HOP_FAMILY, 1, 7);
    let source = Source::default();
    let rule = |priority, mac, program| Rule { priority, matches: Match::all([has_next_hop, mac]), program, source };
    let (id, miss) = (builder.stage(""), builder.program([Action::Output(output)]));
    let stage = builder.stage_mut(id);
    stage.miss = miss;
    stage.rules = vec![
        rule(1, Test::exact(Field::ETH_DST, HOST_MAC.into()), named),
        rule(0, Test::range(Field::ETH_DST, 1, u128::MAX), resolved),
    ];
    Action::Call(id, Call::Inline)
}
