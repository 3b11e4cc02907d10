//! Subinterfaces, switch ports, bundles, shared addresses, tunnels, VRFs and IPv6.

use samefate_hsa::{Fate, Field, Header, Pipeline, Walk, eth_type, trace, vlan};

use crate::common::*;

const SWITCH: &str = "hostname s1
interface Gi0/1
 switchport access vlan 10
interface Gi0/2
 switchport access vlan 10
interface Gi0/3
 switchport trunk allowed vlan 10,20
 switchport trunk allowed vlan add 30-32
 switchport trunk native vlan 20
 switchport mode trunk
interface Gi0/4
 channel-group 1 mode active
interface Gi0/5
 channel-group 1 mode active
interface Port-channel1
 switchport trunk allowed vlan 20,30
 switchport mode trunk
interface Vlan10
 ip address 10.0.10.2 255.255.255.0
 standby 7 ip 10.0.10.1
interface Vlan20
 ip address 10.0.20.1 255.255.255.0
interface Vlan40
 ip address 10.0.40.1 255.255.255.0
";
const HOST: u128 = 0x0200_0000_0099;
const HSRP_7: u128 = 0x0000_0c07_ac07;
const MACS: &str = "Vlan Mac Address Type Ports\n10 0200.0000.0099 DYNAMIC Gi0/2\n";

fn lowered(files: &[&str]) -> Pipeline {
    read_files(files, 0).unwrap().lower().unwrap()
}

fn tagged(id: u128, header: Header) -> Header {
    header.with(Field::VLAN, vlan::PRESENT | id)
}

fn to_mac(mac: u128) -> Header {
    tcp("10.0.10.9", 80).with(Field::ETH_DST, mac)
}

/// Each fate as its ports and tags, such as `0/2 0/3.10`. A destination MAC of zero stands for the router's.
fn exits(device: &Pipeline, at: &str, mut header: Header) -> String {
    let (port, _) = device.ports().find(|(_, port)| port.info.name.ends_with(at)).unwrap();
    if let Some(interface) = device.interface_for(port, &header).filter(|_| header.get(Field::ETH_DST) == 0) {
        header.set(Field::ETH_DST, interface.mac.into());
    }
    let describe = |fate: &Fate| {
        let copies = fate.outputs.iter().map(|sent| {
            let port = device.port_name(sent.port).replace("GigabitEthernet", "");
            match sent.header.get(Field::VLAN) {
                0 => port,
                tag => format!("{port}.{}", tag & vlan::ID),
            }
        });
        copies.chain(fate.local.then(|| "local".into())).collect::<Vec<_>>().join(" ")
    };
    trace(device, port, &header, Walk::default()).unwrap().iter().map(describe).collect::<Vec<_>>().join(" | ")
}

#[test]
fn a_vlan_floods_unless_the_mac_table_knows_better() {
    let switch = lowered(&[SWITCH]);
    assert_eq!(exits(&switch, "0/1", to_mac(HOST)), "0/2 0/3.10");
    assert_eq!(exits(&switch, "0/1", tagged(10, to_mac(HOST))), "");
    assert_eq!(exits(&switch, "0/3", tagged(10, to_mac(HOST))), "0/1 0/2");
    assert_eq!(exits(&switch, "0/3", tagged(11, to_mac(HOST))), "");
    assert_eq!(exits(&switch, "0/1", to_mac(0x0180_c200_0000)), "local");
    let learnt = lowered(&[SWITCH, MACS]);
    assert_eq!(exits(&learnt, "0/1", to_mac(HOST)), "0/2");
    assert_eq!(exits(&learnt, "0/2", to_mac(HOST)), "");
}

#[test]
fn a_bundle_sends_by_one_member_and_never_back() {
    let switch = lowered(&[SWITCH]);
    assert_eq!(exits(&switch, "0/3", to_mac(HOST)), "0/4.20 | 0/5.20");
    assert_eq!(exits(&switch, "0/4", tagged(20, to_mac(HOST))), "0/3");
    let halved = lowered(&[&format!("{SWITCH}interface Gi0/4\n shutdown")]);
    assert_eq!(exits(&halved, "0/3", tagged(30, to_mac(HOST))), "0/5.30");
}

#[test]
fn an_svi_routes_while_a_port_carries_its_vlan() {
    let switch = lowered(&[SWITCH]);
    assert_eq!(exits(&switch, "0/3", tcp("10.0.10.9", 80)), "0/1 0/2 0/3.10");
    assert_eq!(exits(&switch, "0/1", tcp("10.0.40.1", 80)), "");
    let forced = lowered(&[&format!("{SWITCH} no autostate")]);
    assert_eq!(exits(&forced, "0/1", tcp("10.0.40.1", 80)), "local");
    let arp =
        "Protocol Address Age (min) Hardware Addr Type Interface\nInternet 10.0.10.9 1 0200.0000.0099 ARPA Vlan10";
    assert_eq!(exits(&lowered(&[SWITCH, MACS, arp]), "0/3", tcp("10.0.10.9", 80)), "0/2");
}

#[test]
fn only_the_active_router_owns_a_shared_address() {
    let to_gateway = || tcp("10.0.10.1", 80).with(Field::ETH_DST, HSRP_7);
    assert_eq!(exits(&lowered(&[SWITCH]), "0/1", to_gateway()), "local");
    let arp =
        "Protocol Address Age (min) Hardware Addr Type Interface\nInternet 10.0.10.1 4 0000.0c07.ac07 ARPA Vlan10";
    assert_eq!(exits(&lowered(&[SWITCH, arp]), "0/1", to_gateway()), "0/2 0/3.10");
}

#[test]
fn edits_to_switching_get_their_verdicts() {
    let edit = |lines: &str| diff(&[SWITCH], &[&format!("{SWITCH}{lines}")]).0;
    assert_eq!(edit("interface Gi0/3\n switchport trunk allowed vlan 30,31,32,20,10"), "equivalent");
    assert_eq!(edit("interface Gi0/3\n switchport trunk allowed vlan remove 30"), "different");
    assert_eq!(edit("interface Gi0/3\n switchport trunk native vlan 10"), "different");
    assert_eq!(edit("interface Gi0/1\n ip access-group 1 in\naccess-list 1 deny any"), "different");
    assert_eq!(edit("interface Vlan10\n standby version 2"), "different");
    assert_eq!(edit("no vlan 30"), "different");
    assert_eq!(edit("interface Vlan10\n standby 7 priority 200"), "inconclusive");
    assert_eq!(edit("interface Gi0/1\n switchport trunk allowed vlan 5"), "inconclusive");
    assert_eq!(edit("spanning-tree vlan 10 priority 0"), "inconclusive");
    assert_eq!(diff(&[&format!("vlan 30\n{SWITCH}")], &[SWITCH]).0, "different");
}

#[test]
fn a_subinterface_takes_and_sends_its_tag() {
    let sub = |number, tag| {
        format!("interface Gi0/2.{number}\n encapsulation dot1Q {tag}\n ip address 10.0.5.1 255.255.255.0")
    };
    let router = device(&sub(1, 5), &[]);
    assert_eq!(exits(&router, "0/0", tcp("10.0.5.9", 80)), "0/2.5");
    assert_eq!(exits(&router, "0/2", tagged(5, tcp("8.8.8.8", 80))), "0/1");
    assert_eq!(exits(&router, "0/2", tagged(6, tcp("8.8.8.8", 80))), "");
    assert_eq!(verdict(&sub(1, 5), &sub(2, 5)), "equivalent");
}

#[test]
fn a_tunnel_is_a_port_with_an_outer_address() {
    let tunnel = |to: &str| {
        format!("interface Tunnel0\n ip address 10.9.0.1 255.255.255.0\n tunnel source Gi0/1\n tunnel destination {to}")
    };
    assert_eq!(exits(&device(&tunnel("8.8.8.8"), &[]), "0/0", tcp("10.9.0.2", 80)), "Tunnel0");
    assert_eq!(verdict(&tunnel("8.8.8.8"), &tunnel("8.8.4.4")), "different");
}

#[test]
fn a_vrf_reaches_the_global_table_only_when_told() {
    let vrf = "interface Gi0/0\n vrf forwarding A\n ip address 10.0.0.1 255.255.255.0\n";
    let leak = "ip route vrf A 8.0.0.0 255.0.0.0 10.0.2.2";
    assert_eq!(outcome(&device(&format!("{vrf}{leak}"), &[]), tcp("8.8.8.8", 80)), "drop");
    assert_eq!(outcome(&device(&format!("{vrf}{leak} global"), &[]), tcp("8.8.8.8", 80)), "Gi0/2 10.0.2.2");
}

#[test]
fn a_tracked_route_is_in_doubt_only_for_its_own_packets() {
    let tracked = |frequency| {
        format!("ip sla 3\n frequency {frequency}\ntrack 1 ip sla 3\nip route 8.0.0.0 255.0.0.0 10.0.2.2 track 1\n")
    };
    assert_eq!(outcome(&device(&tracked(5), &[]), tcp("8.8.8.8", 80)), "Gi0/2 10.0.2.2 | Gi0/1 10.0.1.2");
    assert_eq!(verdict(&tracked(5), &tracked(5)), "equivalent");
    assert_eq!(verdict(&tracked(5), &tracked(9)), "inconclusive");
    assert_eq!(verdict(&tracked(5), &(tracked(5) + "ip route 9.0.0.0 255.0.0.0 Null0")), "different");
}

#[test]
fn ipv6_is_routed_once_it_is_switched_on() {
    let lines =
        "interface Gi0/0\n ipv6 address 2001:db8::1/64\ninterface Gi0/2\n ipv6 enable\nipv6 route ::/0 Gi0/2 FE80::2\n";
    let packet =
        |to: u128| Header::from_iter([(Field::ETH_TYPE, eth_type::IPV6), (Field::TTL, 64), (Field::IPV6_DST, to)]);
    let (own, far) = (0x2001_0db8 << 96 | 1, 0x2001_0db9 << 96);
    let [host, router] = ["", "ipv6 unicast-routing"].map(|more| device(&format!("{lines}{more}"), &[]));
    assert_eq!([exits(&host, "0/0", packet(own)), exits(&host, "0/0", packet(far))], ["local", ""]);
    assert_eq!(exits(&router, "0/0", packet(far)), "0/2");
}

#[test]
fn a_static_arp_entry_gives_the_next_hop_its_mac() {
    assert_eq!(
        outcome(&device("arp 10.0.1.2 0200.0000.0099 ARPA", &[]), tcp("8.8.8.8", 80)),
        "Gi0/1 02:00:00:00:00:99"
    );
}
