//! Random switched networks, whose roles are held against a plain exchange of BPDUs and against each other.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use itertools::Itertools;
use samefate_hsa::{FileId, PortId, Text};
use samefate_network::topology::{Down, End, Links};
use samefate_network::{Network, Wanted};

use crate::{assert_classes_agree, seeds, states};

const SWITCHES: usize = 4;
const TRUNKS: usize = 5;
const VLAN: u16 = 10;

#[derive(Clone, Copy)]
struct Port {
    switch: usize,
    cost: u32,
    priority: u32,
    has_root_guard: bool,
}

/// Trunk T is on Gi1/T. Switches 0 and 1 share a gateway address, and each has an uplink to the router with the servers.
struct Campus {
    priorities: Vec<u32>,
    trunks: Vec<[Port; 2]>,
    network: Network,
    configs: String,
}

fn gateway(rng: &mut Rng, switch: usize) -> String {
    let keyword = ["standby", "vrrp"][usize::from(rng.u8(..8) == 0)];
    let mut text = format!(
        "ip routing\nip route 10.1.3.0 255.255.255.0 10.0.{switch}.2\ntrack 1 interface Gi0/1 line-protocol\n\
         interface Gi0/1\n no switchport\n ip address 10.0.{switch}.1 255.255.255.252\n\
         interface Vlan{VLAN}\n ip address 10.1.2.{} 255.255.255.0\n {keyword} 1 ip 10.1.2.1\n {keyword} 1 priority {}\n",
        switch + 2,
        rng.choice([100, 105, 110]).unwrap(),
    );
    for line in ["preempt", "track 1 decrement 20"].into_iter().filter(|_| rng.u8(..4) > 0) {
        writeln!(text, " {keyword} 1 {line}").unwrap();
    }
    text
}

fn campus(seed: u64, [switches, trunks]: [usize; 2]) -> Campus {
    let mut rng = Rng::with_seed(seed);
    let priorities = (0..switches).map(|_| 4096 * rng.u32(1..=3)).collect_vec();
    let mut pairs = (1..switches).map(|switch| vec![rng.usize(..switch), switch]).collect_vec();
    pairs.resize_with(trunks, || rng.choose_multiple(0..switches, 2));
    let mut port = |switch| Port {
        switch,
        cost: rng.choice([4, 4, 8, 19]).unwrap(),
        priority: rng.choice([64, 128, 128]).unwrap(),
        has_root_guard: rng.u8(..10) == 0,
    };
    let trunks = pairs.iter().map(|pair| [port(pair[0]), port(pair[1])]).collect_vec();
    let mut configs = Vec::new();
    for (switch, priority) in priorities.iter().enumerate() {
        let mut text = format!("spanning-tree vlan {VLAN} priority {priority}\n");
        writeln!(text, "interface Gi0/0\n switchport mode access\n switchport access vlan {VLAN}").unwrap();
        for (index, trunk) in trunks.iter().enumerate() {
            writeln!(text, "interface Gi1/{index}\n switchport mode trunk\n switchport trunk allowed vlan {VLAN}")
                .unwrap();
            match trunk.iter().find(|port| port.switch == switch) {
                Some(Port { cost, priority, has_root_guard, .. }) => {
                    let guard = if *has_root_guard { "root" } else { "none" };
                    let lines = format!("cost {cost},port-priority {priority},guard {guard}");
                    lines.split(',').for_each(|line| writeln!(text, " spanning-tree {line}").unwrap());
                }
                None => text += " shutdown\n",
            }
        }
        configs.push(if switch < 2 { text + &gateway(&mut rng, switch) } else { text });
    }
    let address = |(port, address)| format!("interface Gi0/{port}\n ip address {address}\n");
    let lans = ["10.1.3.1 255.255.255.0", "10.0.0.2 255.255.255.252", "10.0.1.2 255.255.255.252"];
    configs.push(lans.into_iter().enumerate().map(address).collect());
    let member = |(text, index): (&String, u32)| {
        let device = samefate_ios::read(&[Text { file: FileId(index), text }], None).unwrap();
        device.member(&format!("S{index}"), false).unwrap()
    };
    let stated = trunks.iter().enumerate().map(|(index, ports)| ports.map(|port| end(port, index))).collect_vec();
    let network = Network::new(configs.iter().zip(0..).map(member).collect(), &stated);
    Campus { priorities, trunks, network, configs: format!("seed {seed}:\n{}", configs.join("end\n")) }
}

fn end(port: Port, trunk: usize) -> End {
    End { device: port.switch, port: PortId::listed(1 + trunk) }
}

impl Campus {
    /// Passes BPDUs on until nothing changes. MACs are in the order of the switches' names.
    fn blocked_by_bpdus(&self, down: &Down) -> BTreeSet<End> {
        let topology = self.network.topology();
        let live = (0..TRUNKS).filter(|&index| topology.is_up(end(self.trunks[index][0], index), down));
        let ports = live
            .cartesian_product([0, 1])
            .map(|(index, side)| (index, self.trunks[index][side], self.trunks[index][1 - side]));
        let ports = ports.collect_vec();
        let id = |switch: usize| (self.priorities[switch], switch);
        // Each switch's root, its cost, the neighbour's switch and port, and its own port.
        let mut best = (0..SWITCHES).map(|switch| (id(switch), 0, id(switch), (0, 0), None)).collect_vec();
        for &(index, own, far) in
            ports.iter().cycle().take(ports.len() * SWITCHES).filter(|(_, own, _)| !own.has_root_guard)
        {
            let (root, cost, ..) = best[far.switch];
            let offer = (root, cost + own.cost, id(far.switch), (far.priority, index), Some(index));
            best[own.switch] = best[own.switch].min(offer);
        }
        let bpdu = |port: Port| (best[port.switch].0, best[port.switch].1, id(port.switch));
        let blocked =
            ports.iter().filter(|&&(index, own, far)| bpdu(far) < bpdu(own) && best[own.switch].4 != Some(index));
        blocked.map(|&(index, own, _)| end(own, index)).collect()
    }
}

#[test]
fn the_tree_is_the_one_that_an_exchange_of_bpdus_settles_on() {
    let mut kinds = BTreeSet::new();
    for campus in seeds(8).map(|seed| campus(seed, [SWITCHES, TRUNKS])) {
        for down in states(&campus.network) {
            let state = campus.network.state(down.clone(), false);
            let blocked =
                state.roles().trees.iter().filter(|tree| tree.vlans.contains(VLAN)).flat_map(|tree| &tree.blocked);
            kinds.extend(blocked.clone().map(|port| port.is_inconsistent));
            let blocked: BTreeSet<End> = blocked.flat_map(|port| port.ports.clone()).collect();
            assert_eq!(blocked, campus.blocked_by_bpdus(&down), "{down:?}, with {}", campus.configs);
        }
    }
    assert_eq!(kinds.len(), 2);
}

#[test]
fn a_device_keeps_its_roles_while_the_links_that_they_rest_on_stay_up() {
    for Campus { network, configs, .. } in seeds(3).map(|seed| campus(seed, [SWITCHES, TRUNKS])) {
        let states = states(&network).into_iter().map(|down| network.state(down, true)).collect_vec();
        for device in 0..SWITCHES {
            let wanted = Wanted { has_other_frames: false, ..Wanted::ALL };
            let roles = states.iter().map(|state| {
                let mut used = Links::new();
                let roles = state.device_routes(device, &wanted, &mut used).situation.roles;
                (roles, used.ones().map(|link| 1usize << link).sum::<usize>())
            });
            let roles = roles.collect_vec();
            for (down, (own, used)) in roles.iter().enumerate() {
                for more in (0..roles.len()).filter(|more| more & down == down && more & !down & used == 0) {
                    assert!(*own == roles[more].0, "S{device}, down {down:#b} and {more:#b}, with {configs}");
                }
            }
        }
    }
}

#[test]
fn classes_give_each_state_of_a_campus_the_verdict_that_it_has_on_its_own() {
    let mut seen = Vec::new();
    for Campus { network, configs, .. } in seeds(2).map(|seed| campus(seed, [3, 3])) {
        assert_classes_agree(&network, [2, 3], &configs, &mut seen);
    }
    assert!(seen.contains(&"holds") && seen.contains(&"fails"));
}
