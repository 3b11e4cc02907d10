//! A link carries traffic only if its two ends agree.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

const HOLDS: i32 = 0;
const FAILS: i32 = 1;
const OPEN: i32 = 3;

const ROUTER_CABLE: &str = "links:\n  - [r1:Gi0/1, r2:Gi0/1]\n";
const SWITCH_CABLE: &str = "links:\n  - [s1:Gi1/0/24, s2:Gi1/0/24]\n";

/// Router 1 or 2, with a LAN on Gi0/0 and a route to the other's. `ADDRESS` in `link` stands for its address there.
pub fn router(number: usize, link: &str) -> String {
    let other = 3 - number;
    let link = link.replace("ADDRESS", &format!("ip address 10.0.0.{number} 255.255.255.252"));
    format!(
        "hostname r{number}\ninterface Gi0/0\n ip address 10.{number}.0.1 255.255.255.0\n{link}\n\
         ip route 10.{other}.0.0 255.255.255.0 10.0.0.{other}\nend\n"
    )
}

/// A switch with a host port in VLAN 10, and these lines on its uplink.
fn switch(number: usize, uplink: &str) -> String {
    format!(
        "hostname s{number}\ninterface Gi1/0/1\n switchport mode access\n switchport access vlan 10\n\
         interface Gi1/0/24\n{uplink}\nend\n"
    )
}

fn write(sandbox: &Sandbox, folder: &str, configs: [String; 2], cable: &str) {
    configs.iter().enumerate().for_each(|(index, config)| sandbox.write(&format!("{folder}/{index}.cfg"), config));
    if !cable.is_empty() {
        sandbox.write(&format!("{folder}/samefate.yaml"), cable);
    }
}

fn routers(before: [&str; 2], after: [&str; 2], cable: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for (folder, [first, second]) in [("a", before), ("b", after)] {
        write(&sandbox, folder, [router(1, first), router(2, second)], cable);
    }
    sandbox
}

fn switches(before: [&str; 2], after: [&str; 2]) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for (folder, [first, second]) in [("a", before), ("b", after)] {
        write(&sandbox, folder, [switch(1, first), switch(2, second)], SWITCH_CABLE);
    }
    sandbox
}

#[track_caller]
fn assert_routed(ends: [&str; 2], cable: &str, status: i32) {
    let run = routers(ends, ends, cable).run("reach a --from r1:Gi0/0 --to r2:Gi0/0");
    assert_eq!(run.status, Some(status), "{ends:?}\n{}{}", run.stdout, run.stderr);
}

#[track_caller]
fn assert_switched(ends: [&str; 2], status: i32) {
    let run = switches(ends, ends).run("reach a --from s1:Gi1/0/1 --to s2:Gi1/0/1");
    assert_eq!(run.status, Some(status), "{ends:?}\n{}{}", run.stdout, run.stderr);
}

const HDLC: &str = "interface Serial0/0\n ADDRESS";
const PPP: &str = "interface Serial0/0\n ADDRESS\n encapsulation ppp";

#[test]
fn a_serial_line_needs_one_encapsulation() {
    assert_routed([PPP, PPP], "", HOLDS);
    assert_routed([HDLC, &format!("{HDLC}\n encap hdlc")], "", HOLDS);
    assert_routed([HDLC, PPP], "", FAILS);
    assert_routed([HDLC, &format!("{HDLC}\n encapsulation frame-relay")], "", FAILS);
}

#[test]
fn ppp_needs_the_peers_name_and_password() {
    let chap = |user: &str| format!("{PPP}\n ppp authentication chap\nusername {user}");
    assert_routed([&chap("r2 password cisco"), &chap("R1 password 7 0822455D0A16")], "", HOLDS);
    assert_routed([&chap("r2 password cisco"), &chap("r1 password other")], "", FAILS);
    assert_routed([&chap("r2 password cisco"), &chap("r9 password cisco")], "", FAILS);
    assert_routed([&chap("r2 secret 5 $1$abcd"), &chap("r1 password cisco")], "", FAILS);
    assert_routed([&chap("r2 password cisco"), PPP], "", FAILS);
    let client = format!("{PPP}\n ppp chap hostname branch\n ppp chap password 0 cisco");
    assert_routed([&chap("branch password cisco"), &client], "", HOLDS);
    assert_routed([&chap("r2 password <removed>"), &chap("r1 password cisco")], "", HOLDS);
    let pap = format!("{PPP}\n ppp authentication pap\nusername branch password cisco");
    assert_routed([&pap, &format!("{PPP}\n ppp pap sent-username branch password 0 cisco")], "", HOLDS);
    assert_routed([&pap, &format!("{PPP}\n ppp pap sent-username branch password 0 other")], "", FAILS);
}

fn bundle(mode: &str) -> String {
    format!("interface Gi0/1\n no ip address\n channel-group 1 mode {mode}\ninterface Po1\n ADDRESS")
}

#[test]
fn a_bundle_needs_one_protocol_and_an_end_that_speaks_first() {
    for (modes, status) in [
        (["active", "passive"], HOLDS),
        (["auto", "desirable"], HOLDS),
        (["on", "on"], HOLDS),
        (["on", "active"], FAILS),
        (["passive", "passive"], FAILS),
        (["active", "desirable"], FAILS),
    ] {
        let ends = modes.map(bundle);
        assert_routed([&ends[0], &ends[1]], ROUTER_CABLE, status);
        // Without a stated cable, a switch between the two could bundle with each.
        assert_routed([&ends[0], &ends[1]], "", if status == HOLDS { HOLDS } else { OPEN });
    }
}

#[test]
fn a_bundle_needs_a_bundle_at_the_far_end() {
    let (active, plain) = (bundle("active"), "interface Gi0/1\n ADDRESS");
    assert_routed([&active, plain], ROUTER_CABLE, FAILS);
    assert_routed([&active, plain], "", OPEN);
    let report = routers([&active; 2], [&active, plain], "").run("diff a b").stdout;
    assert!(report.contains("after the change, r1:GigabitEthernet0/1 bundles in mode LACP active"), "{report}");
}

#[test]
fn hosts_behind_a_bundle_survive_the_loss_of_one_member_but_not_of_both() {
    let members =
        [23, 24].map(|port| format!("interface Gi1/0/{port}\n{TRUNK}\n channel-group 1 mode active\n")).concat();
    let core = format!(
        "hostname s1\nip routing\n{members}interface Vlan10\n ip address 10.1.0.1 255.255.255.0\n\
         interface Gi1/0/2\n no switchport\n ip address 10.2.0.1 255.255.255.0\nend\n"
    );
    let sandbox = Sandbox::new(&[]);
    write(&sandbox, "a", [core, switch(2, &members)], &format!("{SWITCH_CABLE}  - [s1:Gi1/0/23, s2:Gi1/0/23]\n"));
    assert_eq!(sandbox.json("reach a --from s1:Vlan10 --to s1:Gi1/0/2 --failures 2", FAILS)["cuts"], json!([[0, 1]]));
}

#[test]
fn fixed_speed_and_duplex_must_match() {
    let port = |lines: &str| format!("interface Gi0/1\n ADDRESS\n{lines}");
    assert_routed([&port(" speed 100"), &port(" speed 1000")], ROUTER_CABLE, FAILS);
    assert_routed([&port(" speed 100"), &port(" speed 1000")], "", OPEN);
    assert_routed([&port(" speed 100"), &port(" speed auto")], ROUTER_CABLE, HOLDS);
    assert_routed([&port(" duplex full"), &port(" duplex half")], ROUTER_CABLE, OPEN);
    assert_routed([&port(" speed 100\n duplex full"), &port("")], ROUTER_CABLE, OPEN);
    assert_routed([&port(" speed 1000\n duplex full"), &port("")], ROUTER_CABLE, HOLDS);
}

fn tagged(vlan: u16) -> String {
    format!("interface Gi0/1.1\n encapsulation dot1Q {vlan}\n ADDRESS")
}

#[test]
fn a_subnet_needs_one_tag() {
    let untagged = "interface Gi0/1\n ADDRESS";
    assert_routed([&tagged(10), &tagged(10)], ROUTER_CABLE, HOLDS);
    assert_routed([&tagged(10), &tagged(20)], ROUTER_CABLE, FAILS);
    assert_routed([&tagged(10), untagged], ROUTER_CABLE, FAILS);
    assert_routed([&tagged(10), &tagged(20)], "", OPEN);
    // A switch that the snapshot lacks takes the tag off.
    assert_routed([&tagged(10), untagged], "", HOLDS);
}

const TRUNK: &str = " switchport mode trunk";
const DESIRABLE: &str = " switchport mode dynamic desirable";

#[test]
fn dtp_makes_a_trunk_only_if_one_end_offers_it() {
    assert_switched([TRUNK, ""], HOLDS);
    assert_switched([" switchport mode dynamic auto", DESIRABLE], HOLDS);
    assert_switched([DESIRABLE, DESIRABLE], HOLDS);
    assert_switched(["", ""], FAILS);
    assert_switched([DESIRABLE, " switchport mode access"], FAILS);
    assert_switched([&format!("{TRUNK}\n switchport nonegotiate"), ""], FAILS);
    assert_switched([&format!("{DESIRABLE}\nvtp domain one"), &format!("{DESIRABLE}\nvtp domain two")], FAILS);
    assert_switched([TRUNK, " switchport trunk allowed vlan 20"], FAILS);
}

#[test]
fn a_native_vlan_mismatch_blocks_those_vlans_alone() {
    let native = |vlan| format!("{TRUNK}\n switchport trunk native vlan {vlan}");
    assert_switched([&native(10), &native(10)], HOLDS);
    assert_switched([&native(10), TRUNK], FAILS);
    assert_switched([&native(99), TRUNK], HOLDS);
}

#[test]
fn bpdu_guard_shuts_a_port_that_faces_a_switch() {
    let guarded = format!("{TRUNK}\n spanning-tree bpduguard enable");
    let by_default = "spanning-tree portfast bpduguard default";
    assert_switched([&guarded, TRUNK], FAILS);
    assert_switched([&guarded, &format!("{TRUNK}\n spanning-tree bpdufilter enable")], HOLDS);
    assert_switched([&format!("{TRUNK}\n spanning-tree portfast trunk\n{by_default}"), TRUNK], FAILS);
    // Without `trunk`, PortFast does nothing on a trunk.
    assert_switched([&format!("{TRUNK}\n spanning-tree portfast\n{by_default}"), TRUNK], HOLDS);
}

#[test]
fn svis_hear_each_other_only_where_the_stated_trunk_carries_their_vlan() {
    let with_svi = |number: usize, allowed: u16| {
        format!(
            "{TRUNK}\n switchport trunk allowed vlan {allowed}\nip routing\ninterface Vlan10\n \
             ip address 10.0.0.{number} 255.255.255.0\ninterface Loopback0\n ip address 10.9.9.{number} 255.255.255.255\n\
             router ospf 1\n network 10.0.0.0 0.255.255.255 area 0"
        )
    };
    let sandbox = switches([&with_svi(1, 10), &with_svi(2, 10)], [&with_svi(1, 10), &with_svi(2, 20)]);
    let has_route = |folder| sandbox.run(&format!("routes {folder} --device s1")).stdout.contains("10.9.9.2/32");
    assert_eq!([has_route("a"), has_route("b")], [true, false]);
}

#[test]
fn every_command_sees_a_dead_link() {
    let sandbox = routers([HDLC, HDLC], [PPP, HDLC], "");
    sandbox.diff("", "different");
    sandbox.diff("--end-to-end", "different");
    let findings = &sandbox.json("check b", FAILS)["findings"];
    assert_eq!(column(findings, "kind"), json!(["dead-link"]));
    assert_eq!(findings[0]["text"], "encapsulation ppp");
    let trace = sandbox.json("trace b --at r1:Gi0/0 --packet tcp,nw_src=10.1.0.5,nw_dst=10.2.0.5", 0);
    assert_eq!(trace["fates"][0]["outputs"], json!([]));
    assert!(!sandbox.run("routes b --device r1").stdout.contains("10.2.0.0/24"));
}

#[test]
fn a_dead_link_moves_blocked_traffic_to_the_floating_route() {
    let backup = |number: usize, primary: &str| {
        let (other, list) = (3 - number, "ip access-list standard NONE\n deny any");
        format!(
            "{primary}\n ip access-group NONE out\ninterface Gi0/2\n ip address 10.0.1.{number} 255.255.255.252\n\
             ip route 10.{other}.0.0 255.255.255.0 10.0.1.{other} 200\n{list}"
        )
    };
    let blocked = |ends: [&str; 2]| {
        let ends = [backup(1, ends[0]), backup(2, ends[1])];
        let ends = [ends[0].as_str(), &ends[1]];
        routers(ends, ends, "").run("reach a --from r1:Gi0/0 --to r2:Gi0/0 --blocked").status
    };
    assert_eq!(blocked([PPP, PPP]), Some(HOLDS));
    assert_eq!(blocked([PPP, HDLC]), Some(FAILS));
    assert_eq!(blocked(["interface Gi0/1\n ADDRESS\n speed 10", "interface Gi0/1\n ADDRESS\n speed 100"]), Some(OPEN));
}

#[test]
fn a_change_that_keeps_both_ends_in_agreement_is_equivalent() {
    routers([HDLC, HDLC], [PPP, PPP], "").diff("", "equivalent");
    let [active, passive, on] = ["active", "passive", "on"].map(bundle);
    let sandbox = routers([&active, &active], [&active, &passive], "");
    sandbox.diff("", "equivalent");
    sandbox.json("rollout a b", HOLDS);
    routers([&active, &active], [&active, &on], "").diff("", "inconclusive");
    routers([&active, &active], [&active, &on], "").diff("--end-to-end", "inconclusive");
    switches([TRUNK, TRUNK], [TRUNK, DESIRABLE]).diff("", "equivalent");
    switches([DESIRABLE, ""], ["", ""]).diff("", "different");
    switches([TRUNK, ""], [&format!("{TRUNK}\n switchport nonegotiate"), ""]).diff("--end-to-end", "different");
}

#[test]
fn rollout_holds_the_ends_against_each_other_in_each_mix() {
    let [active, on] = ["active", "on"].map(bundle);
    let untagged = "interface Gi0/1\n ADDRESS";
    for (before, after) in [(HDLC, PPP), (&tagged(10), &tagged(20)), (untagged, &tagged(20)), (&active, &on)] {
        routers([before; 2], [after; 2], "").json("rollout a b", FAILS);
    }
    // The trunk survives only if s2 starts to offer it before s1 stops.
    let report = switches([DESIRABLE, ""], ["", DESIRABLE]).json("rollout a b", HOLDS);
    assert_eq!(report["steps"], json!([["s2"], ["s1"]]));
    let native = format!("{TRUNK}\n switchport trunk native vlan 10");
    switches([TRUNK; 2], [&native; 2]).json("rollout a b", OPEN);
    let compressed = format!("{PPP}\n ppp multilink");
    routers([PPP; 2], [&compressed; 2], "").json("rollout a b", OPEN);
}

#[test]
fn on_a_lone_device_a_change_to_what_the_far_end_must_suit_is_undecided() {
    let lone = |before: &str, after: &str, verdict| {
        Sandbox::pair(&router(1, before), &router(1, after)).diff("", verdict);
        Sandbox::pair(&router(1, after), &router(1, before)).diff("", verdict);
    };
    lone(HDLC, PPP, "inconclusive");
    lone(HDLC, &format!("{HDLC}\n encapsulation hdlc"), "equivalent");
    lone(&bundle("active"), &bundle("passive"), "inconclusive");
    lone(&bundle("auto"), &bundle("auto non-silent"), "inconclusive");
    lone(&bundle("active"), &bundle("ACT"), "equivalent");
    let lan = |lines: &str| format!("interface Gi0/0\n{lines}");
    lone(&lan(""), &lan(" no ip proxy-arp"), "inconclusive");
    lone(&lan(""), &lan(" ip local-proxy-arp"), "inconclusive");
    lone(&lan(""), "ip arp proxy disable", "inconclusive");
    lone(&lan(" no ip proxy-arp"), "ip arp proxy disable", "equivalent");
    let group = |id| lan(&format!(" standby use-bia\n standby {id} ip 10.1.0.254"));
    lone(&group(1), &group(2), "inconclusive");

    let lone =
        |before: &str, after: &str, verdict| Sandbox::pair(&switch(1, before), &switch(1, after)).diff("", verdict);
    lone(TRUNK, &format!("{TRUNK}\n switchport nonegotiate"), "inconclusive");
    lone("", DESIRABLE, "inconclusive");
    lone("", " switchport mode dynamic auto", "equivalent");
    lone(" switchport mode access", " switchport mode access\n switchport nonegotiate", "equivalent");
    lone(TRUNK, &format!(" switchport trunk encapsulation dot1q\n{TRUNK}"), "equivalent");
}

#[test]
fn a_moved_cable_is_reported() {
    let sandbox = switches([TRUNK; 2], [TRUNK; 2]);
    sandbox.write("b/samefate.yaml", "links:\n  - [s1:Gi1/0/24, s2:Gi1/0/1]\n");
    let whys = column(&sandbox.diff("", "inconclusive")["undecided"], "why").to_string();
    assert!(whys.contains("led to") && whys.contains("s2:GigabitEthernet1/0/1"), "{whys}");
    sandbox.diff("--end-to-end", "different");
    // A side with no list of links says nothing about them.
    sandbox.write("b/samefate.yaml", "version: 1\n");
    sandbox.diff("", "equivalent");
}

#[test]
fn a_tunnel_needs_a_live_source_and_a_route_that_does_not_lead_through_it() {
    let is_up = |lines: &str| {
        let tunnel =
            format!("interface Gi0/1\n ADDRESS\ninterface Tunnel1\n ip address 172.16.0.1 255.255.255.252\n{lines}");
        let run = Sandbox::new(&[("r1.cfg", &router(1, &tunnel))]).run("routes r1.cfg");
        assert!(run.stdout.contains("10.1.0.0/24"), "{}", run.stderr);
        run.stdout.contains("172.16.0.0/30")
    };
    let ends = " tunnel source Gi0/1\n tunnel destination 198.51.100.1";
    assert!(is_up(&format!("{ends}\nip route 0.0.0.0 0.0.0.0 10.0.0.2")));
    assert!(is_up(" tunnel source Gi0/1\n tunnel mode gre multipoint"));
    assert!(!is_up(ends));
    assert!(!is_up(&format!("{ends}\nip route 0.0.0.0 0.0.0.0 Tunnel1")));
    assert!(!is_up(&format!("{ends}\n tunnel vrf WAN\nip route 0.0.0.0 0.0.0.0 10.0.0.2")));
    assert!(!is_up(" tunnel destination 10.0.0.2"));
    assert!(!is_up(" tunnel source Gi0/1"));
    assert!(!is_up(" tunnel source Loopback0\n tunnel destination 10.0.0.2\ninterface Loopback0\n no ip address"));
}

#[test]
fn a_tunnel_goes_down_when_no_neighbour_announces_its_destination() {
    let ospf = |network: &str| format!("router ospf 1\n network 10.0.0.0 0.0.0.3 area 0\n{network}");
    let near = format!(
        "interface Gi0/1\n ADDRESS\ninterface Tunnel1\n ip address 172.16.0.1 255.255.255.252\n tunnel source Gi0/1\n \
         tunnel destination 10.9.9.2\n{}",
        ospf("")
    );
    let far = |network| {
        format!("interface Gi0/1\n ADDRESS\ninterface Lo0\n ip address 10.9.9.2 255.255.255.255\n{}", ospf(network))
    };
    let sandbox = routers([&near, &far(" network 10.9.9.2 0.0.0.0 area 0")], [&near, &far("")], "");
    let is_up = |folder| sandbox.run(&format!("routes {folder} --device r1")).stdout.contains("172.16.0.0/30");
    assert_eq!([is_up("a"), is_up("b")], [true, false]);
}

#[test]
fn a_catalyst_routes_only_with_ip_routing() {
    let config = |lines: &str| {
        let port = |id| {
            format!(
                "interface Gi1/0/{id}\n switchport access vlan {id}\ninterface Vlan{id}\n ip address 10.{id}.0.1 255.255.255.0\n"
            )
        };
        format!("hostname s1\n{lines}\n{}{}end\n", port(2), port(3))
    };
    let status =
        |lines| Sandbox::new(&[("s1.cfg", &config(lines))]).run("reach s1.cfg --from Gi1/0/2 --to Gi1/0/3").status;
    let stack = "switch 1 provision c9300-48p";
    assert_eq!([stack, "system mtu routing 1500"].map(status), [Some(FAILS); 2]);
    assert_eq!(["", "switch 1 provision c9300-48p\nip routing"].map(status), [Some(HOLDS); 2]);
    let report = Sandbox::pair(&config(&format!("{stack}\nip routing")), &config(stack)).diff("", "different");
    assert_eq!(report["undecided"], json!([]));
    Sandbox::pair(&config(""), &config(stack)).diff("", "inconclusive");
}

#[test]
fn hosts_behind_a_switch_that_does_not_route_use_the_router() {
    let access = "hostname s1\nswitch 1 provision ws-c2960x-24ts-l\ninterface Gi1/0/1\n switchport access vlan 10\n\
                  interface Gi1/0/24\n switchport access vlan 10\ninterface Vlan10\n ip address 10.1.0.2 255.255.255.0\nend\n";
    let sandbox = Sandbox::new(&[
        ("s1.cfg", access),
        ("r1.cfg", &router(1, "interface Gi0/2\n ip address 10.3.0.1 255.255.255.0")),
        ("samefate.yaml", "links:\n  - [s1:Gi1/0/24, r1:Gi0/0]\n"),
    ]);
    sandbox.json("reach . --from s1:Gi1/0/1 --to r1:Gi0/2", HOLDS);
}
