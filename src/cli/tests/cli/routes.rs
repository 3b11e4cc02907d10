//! `routes`.

use serde_json::{Value, json};

use crate::links::router;
use crate::sandbox::{FLOWS, Sandbox};

const RIP: &str = "router rip\n version 2\n no auto-summary\n network 10.0.0.0\n";
const TABLE: &str = "R1#show ip route\nGateway of last resort is not set\n\n\
    \x20     10.0.0.0/8 is variably subnetted, 5 subnets, 2 masks\n\
    C        10.0.1.0/24 is directly connected, GigabitEthernet0/1\n\
    L        10.0.1.1/32 is directly connected, GigabitEthernet0/1\n\
    C        10.0.2.0/24 is directly connected, GigabitEthernet0/2\n\
    L        10.0.2.1/32 is directly connected, GigabitEthernet0/2\n\
    R        10.0.3.0/24 [120/1] via 10.0.1.2, 00:00:09, GigabitEthernet0/1\nR1#\n";

fn pair(protocol: &str) -> Sandbox {
    Sandbox::new(&[
        ("R1.cfg", &router("R1", &[("Gi0/1", "1.1"), ("Gi0/2", "2.1")], protocol)),
        ("R2.cfg", &router("R2", &[("Gi0/1", "1.2"), ("Gi0/2", "3.1")], protocol)),
    ])
}

#[test]
fn routes_are_listed_alike_on_any_number_of_threads() {
    let sandbox = pair(&format!("ip route 192.0.2.0 255.255.255.0 Null0\n{RIP}"));
    assert_eq!(
        sandbox.run("routes . --device r1").stdout,
        "4 routes on 1 router, with every link up\n\nR1\n\
         \x20  10.0.1.0/24         connected       0  on GigabitEthernet0/1\n\
         \x20  10.0.2.0/24         connected       0  on GigabitEthernet0/2\n\
         \x20  10.0.3.0/24         rip             1  via 10.0.1.2 on GigabitEthernet0/1\n\
         \x20  192.0.2.0/24        static          0  discard\n"
    );
    let [one, many] = [1, 5].map(|threads| sandbox.run_on_threads("routes . --format json", threads).stdout);
    assert_eq!(one, many);
    assert_eq!(
        sandbox.json("routes .", 0)["routes"]["R2"]["10.0.2.0/24"],
        json!({ "protocol": "rip", "metric": 1, "next_hops": ["10.0.1.1"], "interfaces": ["GigabitEthernet0/1"] })
    );
}

#[test]
fn a_captured_table_holds_only_with_every_link_up() {
    let sandbox = pair(RIP);
    let computed = sandbox.json("routes .", 0);
    sandbox.write("table.txt", TABLE);
    let report = sandbox.json("routes .", 0);
    assert_eq!((&report["captured"], &report["routes"]), (&json!(["R1"]), &computed["routes"]));
    assert_eq!(sandbox.json("routes . --down R2:Gi0/2", 0)["routes"]["R1"]["10.0.3.0/24"], Value::Null);

    sandbox.write("table.txt", TABLE.replace("R        10.0.3.0/24 [120/1]", "D        10.0.9.0/24\n   [90/3072]"));
    let route = &sandbox.json("routes .", 0)["routes"]["R1"]["10.0.9.0/24"];
    assert_eq!((&route["protocol"], &route["metric"]), (&json!("eigrp"), &json!(3072)));
    assert_eq!(sandbox.json("routes . --down R2:Gi0/2", 3)["undecided"][0]["file"], "./table.txt");
}

#[test]
fn a_protocol_that_is_not_computed_is_named_with_its_line() {
    let sandbox = pair("router isis\n");
    let doubt = &sandbox.json("routes .", 3)["undecided"][0];
    assert_eq!((&doubt["device"], &doubt["line"], &doubt["outside"]), (&json!("R1"), &json!(6), &json!(false)));
    assert!(sandbox.run("routes .").stdout.contains("Undecided\n - ./R1.cfg:6: "));
}

#[test]
fn a_neighbour_outside_the_snapshot_is_named_but_is_no_failure() {
    let sandbox = pair("router bgp 1\n neighbor 10.0.2.9 remote-as 2\n");
    let doubt = &sandbox.json("routes R1.cfg", 0)["undecided"][0];
    assert_eq!((&doubt["line"], &doubt["outside"]), (&json!(7), &json!(true)));
}

#[test]
fn routes_that_oscillate_are_inconclusive() {
    // Each of three routers prefers the path through the next one to its own link to the origin.
    let sandbox = Sandbox::new(&[]);
    let peers: String = (1..=3).map(|n| format!(" neighbor 10.0.{n}.2 remote-as {n}\n")).collect();
    let ports = [("Gi0/1", "1.1"), ("Gi0/2", "2.1"), ("Gi0/3", "3.1"), ("Gi0/9", "9.1")];
    sandbox
        .write("O.cfg", router("O", &ports, &format!("router bgp 9\n network 10.0.9.0 mask 255.255.255.0\n{peers}")));
    for (n, next, last) in [(1, 2, 3), (2, 3, 1), (3, 1, 2)] {
        let bgp = format!(
            "router bgp {n}\n neighbor 10.0.{n}.1 remote-as 9\n neighbor 10.0.1{n}.2 remote-as {next}\n \
             neighbor 10.0.1{n}.2 route-map PREFER in\n neighbor 10.0.1{last}.1 remote-as {last}\n\
             ip as-path access-list 1 permit ^{next}_9$\nroute-map PREFER permit 10\n match as-path 1\n set local-preference 200\n"
        );
        let ports = [("Gi0/0", &*format!("{n}.2")), ("Gi0/1", &*format!("1{n}.1")), ("Gi0/2", &*format!("1{last}.2"))];
        sandbox.write(&format!("R{n}.cfg"), router(&format!("R{n}"), &ports, &bgp));
    }
    let report = sandbox.json("routes .", 3);
    assert!(report["undecided"][0]["why"].as_str().unwrap().contains("10.0.9.0/24 oscillate"), "{report}");
    assert_eq!(
        sandbox.json("routes . --down R1:Gi0/1", 0)["routes"]["R3"]["10.0.9.0/24"]["next_hops"],
        json!(["10.0.13.2"])
    );
}

#[test]
fn flows_have_no_routes() {
    Sandbox::new(&[("flows", FLOWS)]).refuses("routes flows", &["no route table", "samefate show"]);
}

const LEAKING: &str = "hostname R1
ip vrf red
 rd 1:1
 route-target import 1:2
ip vrf blue
 rd 1:2
 route-target export 1:2
interface Gi0/1
 ip vrf forwarding red
 ip address 10.0.1.1 255.255.255.0
interface Gi0/2
 ip vrf forwarding blue
 ip address 10.0.2.1 255.255.255.0
router bgp 1
 bgp router-id 1.1.1.1
 address-family ipv4 vrf blue
  redistribute connected
  aggregate-address 10.0.2.0 255.255.254.0
end
";

#[test]
fn a_vrf_is_listed_for_the_routers_that_have_it() {
    let sandbox = Sandbox::new(&[("R1.cfg", LEAKING), ("R2.cfg", &router("R2", &[("Gi0/1", "7.1")], ""))]);
    let route = |protocol, interfaces: &[&str]| json!({ "protocol": protocol, "metric": 0, "next_hops": [], "interfaces": interfaces });
    let red = json!({
        "10.0.1.0/24": route("connected", &["GigabitEthernet0/1"]),
        "10.0.2.0/23": route("bgp", &[]),
        "10.0.2.0/24": route("bgp", &["GigabitEthernet0/2"]),
    });
    assert_eq!(sandbox.json("routes . --vrf red", 0)["routes"], json!({ "R1": red }));
    assert_eq!(sandbox.json("routes . --vrf blue", 0)["routes"]["R1"]["10.0.2.0/23"], route("aggregate", &[]));
    assert_eq!(sandbox.json("routes . --vrf red --down R1:Gi0/2", 0)["routes"]["R1"].as_object().unwrap().len(), 1);
    sandbox.refuses("routes . --vrf green", &["no router has the VRF green", "blue, red"]);
}

#[test]
fn a_lone_routers_leaks_are_decided() {
    let sandbox = Sandbox::new(&[("R1.cfg", LEAKING)]);
    for (change, status) in [
        ("ip vrf red\nno route-target import 1:2", 1),
        ("ip vrf red\nroute-target import 1:7", 0),
        ("ip vrf blue\nroute-target import 1:1", 0),
        ("router bgp 1\naddress-family ipv4 vrf blue\nno redistribute connected", 1),
        (
            "ip prefix-list P permit 10.0.2.0/23 le 24\nroute-map M\nmatch ip address prefix-list P\nip vrf red\nimport map M",
            0,
        ),
    ] {
        sandbox.write("change.txt", change);
        assert_eq!(sandbox.json("diff R1.cfg --apply change.txt", status)["undecided"], json!([]), "{change}");
    }
    sandbox.json("reach R1.cfg --from Gi0/1 --to Gi0/2", 0);
    sandbox.json("reach R1.cfg --from Gi0/2 --to Gi0/1 --blocked", 0);
    for command in ["trace R1.cfg --at Gi0/1 --packet", "show R1.cfg --at Gi0/1 --packets"] {
        let printed = sandbox.run(&format!("{command} tcp,nw_dst=10.0.2.9")).stdout;
        assert!(printed.contains("GigabitEthernet0/2") && !printed.contains("learnt"), "{printed}");
    }
}

#[test]
fn a_change_is_computed_where_the_configs_give_the_captured_table() {
    let sandbox = pair(RIP);
    let reach = "reach . --from R1:Gi0/2 --to R2:Gi0/2 --device R2 --apply ../change.txt";
    let changes = Sandbox::new(&[
        ("withdraw.txt", "router rip\ndistribute-list 1 out\naccess-list 1 deny any"),
        ("dearer.txt", "router rip\noffset-list 1 out 2\naccess-list 1 permit any"),
    ]);
    let with =
        |command: &str, name: &str| command.replace("../change.txt", &changes.path().join(name).to_string_lossy());
    let diff = "diff . --device R2 --apply ../change.txt";
    sandbox.write("table.txt", TABLE);
    for (name, status) in [("withdraw.txt", 1), ("dearer.txt", 0)] {
        assert_eq!(sandbox.json(&with(diff, name), status)["undecided"], json!([]), "{name}");
        sandbox.json(&with(reach, name), status);
    }

    let unexplained = "R        10.0.9.0/24 [120/1] via 10.0.1.2, 00:00:09, GigabitEthernet0/1\nR1#";
    sandbox.write("table.txt", TABLE.replace("5 subnets", "6 subnets").replace("\nR1#", &format!("\n{unexplained}")));
    sandbox.json(&with(diff, "withdraw.txt"), 3);
    sandbox.json(&with(reach, "withdraw.txt"), 3);
}
