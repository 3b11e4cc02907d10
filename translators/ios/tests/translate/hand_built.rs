//! A device that no translator made can be proved equivalent to an IOS config.

use samefate_device::acl::{Acl, Entry, Style, Verdict};
use samefate_device::config::{Config, StaticRoute, Tables, Target};
use samefate_device::features::conventions::LaterFragments;
use samefate_device::interface::{Direction, Interface};
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::{Family, TableId};
use samefate_device::{Device, reconcile};
use samefate_hsa::{Field, FileId, Place, Test, proto};

use crate::common::{judge, read_files};

const HERE: Place = Place { file: FileId(9), line: 1 };
const CONFIG: &str = "hostname edge
interface GigabitEthernet0/0
 ip address 192.0.2.1 255.255.255.0
 ip access-group FROM-OUTSIDE in
interface GigabitEthernet0/1
 ip address 10.0.0.1 255.255.255.0
ip route 0.0.0.0 0.0.0.0 192.0.2.254
ip access-list extended FROM-OUTSIDE
 deny ip 10.0.0.0 0.255.255.255 any
 permit tcp any any eq 443
line vty 0 4
 transport input none
";

/// The same router, with names of its own for the ports and the list.
fn by_hand(open_port: u128, gateway: &str) -> Config {
    let mut config = Config::default();
    config.features.conventions.later_fragments = LaterFragments::MatchPermits;
    for (name, address) in [("wan", "192.0.2.1/24"), ("lan", "10.0.0.1/24")] {
        let name = InterfaceName::ethernet(name);
        let primary = Some((address.parse().unwrap(), HERE));
        config
            .interfaces
            .insert(name.clone(), Interface { primary, has_proxy_arp: true, ..Interface::new(name, HERE) });
    }

    let spoofed = Entry::new(Verdict::Deny, [Test::prefix(Field::IP_SRC, "10.0.0.0/8".parse().unwrap())]);
    let web =
        Entry::new(Verdict::Permit, [Test::exact(Field::PROTO, proto::TCP), Test::exact(Field::DST_PORT, open_port)]);
    config.acls.insert("inbound".into(), Acl::new(Style::Extended, HERE, vec![(spoofed, HERE), (web, HERE)]));
    config.interfaces[0].access_groups[Family::V4 as usize][Direction::In as usize] = Some(("inbound".into(), HERE));

    let target = Target { interface: None, next_hop: Some(gateway.parse().unwrap()) };
    config.static_routes.insert(StaticRoute::new(TableId::default(), "0.0.0.0/0".parse().unwrap(), target, HERE));
    config
}

fn verdict(config: Config) -> &'static str {
    let (mut ios, mut neutral) = (read_files(&[CONFIG], 0).unwrap(), Device::new(config, Tables::default()));
    let pairs = [("Gi0/0", "wan"), ("Gi0/1", "lan")].map(|(old, new)| (old.into(), new.into()));
    reconcile(&mut ios, &mut neutral, &pairs);
    judge(&ios.lower().unwrap(), &neutral.lower().unwrap())
}

#[test]
fn a_device_that_is_built_by_hand_is_equivalent_to_its_ios_config() {
    assert_eq!(verdict(by_hand(443, "192.0.2.254")), "equivalent");
}

#[test]
fn another_port_gateway_or_vendor_convention_makes_it_different() {
    assert_eq!(verdict(by_hand(444, "192.0.2.254")), "different");
    assert_eq!(verdict(by_hand(443, "192.0.2.253")), "different");
    let mut strict = by_hand(443, "192.0.2.254");
    strict.features.conventions.later_fragments = LaterFragments::NeverMatch;
    assert_eq!(verdict(strict), "different");
}
