//! BGP neighbours outside the snapshot: what they are stated or supposed to announce.

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::sandbox::*;

/// Two edge routers, each with a provider, and a LAN behind the first.
fn edge(number: u8, more: &str) -> String {
    let other = 3 - number;
    format!(
        "hostname E{number}
interface GigabitEthernet0/0
 ip address 192.0.{number}.2 255.255.255.252
interface GigabitEthernet0/1
 ip address 10.0.0.{number} 255.255.255.252
interface GigabitEthernet0/2
 ip address 10.{number}.0.1 255.255.255.0
router bgp 65000
 neighbor 10.0.0.{other} remote-as 65000
 neighbor 10.0.0.{other} next-hop-self
 neighbor 192.0.{number}.1 remote-as 6450{number}
 neighbor 192.0.{number}.1 route-map IN in
ip prefix-list SHORT permit 0.0.0.0/0 le 24
ip as-path access-list 1 permit _174$
route-map IN permit 10
 match ip address prefix-list SHORT
{more}
end
"
    )
}

fn pair(shared: &str, before: &str, after: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for (side, own) in [("a", before), ("b", after)] {
        sandbox.write(&format!("{side}/E1.cfg"), edge(1, &format!("{shared}\n{own}")));
        sandbox.write(&format!("{side}/E2.cfg"), edge(2, ""));
    }
    sandbox
}

fn denied(destination: &str) -> String {
    let list = format!("access-list 101 deny ip any {destination}\naccess-list 101 permit ip any any");
    format!("{list}\ninterface GigabitEthernet0/0\n ip access-group 101 out")
}

fn given(report: &Value) -> Vec<&str> {
    let differences = report["differences"].as_array().unwrap().iter();
    differences.filter_map(|difference| difference["given"][0].as_str()).unique().collect()
}

#[test]
fn a_difference_names_the_announcement_that_it_needs() {
    let report = pair("", "", &denied("host 8.8.8.8")).diff("", "different");
    assert_eq!(given(&report), ["192.0.1.1 announces a default route, and so does 192.0.2.1"]);
    assert_eq!(report["undecided"], json!([]));
}

#[test]
fn a_longer_prefix_from_outside_takes_packets_from_a_static_route() {
    let report =
        pair("ip route 172.20.0.0 255.255.0.0 10.1.0.9", "", &denied("172.20.1.0 0.0.0.255")).diff("", "different");
    assert!(given(&report)[0].starts_with("192.0.1.1 announces 0.0.0.0/0 ge 1 le 24"), "{:?}", given(&report));
    // No accepted prefix is longer than this one.
    pair("ip route 172.20.1.0 255.255.255.128 10.1.0.9", "", &denied("172.20.1.0 0.0.0.127")).diff("", "equivalent");
    // Nor does a provider announce our own subnets.
    pair("", "", &denied("10.1.0.0 0.0.0.255")).diff("", "equivalent");
}

#[test]
fn a_filter_that_stops_the_session_takes_its_routes() {
    let closed =
        "access-list 102 deny tcp any any\naccess-list 102 permit ip any any\nint g0/0\n ip access-group 102 in";
    let report = pair("", "", closed).diff("", "different");
    let events = column(&report["overview"]["events"], "text");
    assert!(events.as_array().unwrap().contains(&json!("BGP goes down: E1 - 192.0.1.1")), "{events}");
}

#[test]
fn a_policy_that_is_not_read_loses_no_supposed_route() {
    let report = pair("", "", " set frobnication 7").diff("", "different");
    assert_eq!([&report["overview"]["given"], &report["overview"]["traffic"]["lost"]], [&json!([]); 2]);
    assert_eq!(
        column(&report["differences"], "kind").as_array().unwrap().iter().unique().collect_vec(),
        ["newly-permitted"]
    );
    assert_ne!(report["undecided"], json!([]));
}

#[test]
fn reach_asks_for_the_peers_and_then_uses_them() {
    let (sandbox, command) = (pair("", "", ""), "reach a --from E1:Gi0/2 --to E2:Gi0/0 --packets tcp,nw_dst=8.8.8.8");
    assert_eq!(sandbox.json(command, 3)["unknown_peers"], json!(["192.0.1.1", "192.0.2.1"]));
    let text = sandbox.run(command).stdout;
    let pasted = text.lines().skip_while(|line| *line != "peers:").take(5).join("\n");
    sandbox.write("a/samefate.yaml", &pasted);
    sandbox.json(command, 1);
    let longer = "{prefix: 0.0.0.0/0, as_path: [64501, 3, 4]}";
    sandbox.write("a/samefate.yaml", pasted.replacen("0.0.0.0/0", longer, 1));
    sandbox.json(command, 0);
    assert_eq!(sandbox.json("routes a", 0)["routes"]["E1"]["0.0.0.0/0"]["next_hops"], json!(["10.0.0.2"]));
    // The second side takes over what the first states.
    sandbox.diff("", "equivalent");
}

#[test]
fn a_bad_or_unused_peer_is_told_with_its_line() {
    let sandbox = pair("", "", "");
    for (peer, cause) in [
        ("address: 192.0.1\n    announces: []", "no IPv4 address"),
        ("announces: [10.0.0.1/8]\n    address: 192.0.1.1", "no IPv4 prefix"),
        ("announces: [{prefix: 10.0.0.0/8, communities: [x]}]\n    address: 192.0.1.1", "no community"),
        ("announces: [10.0.0.0/8, 10.0.0.0/8]\n    address: 192.0.1.1", "listed twice"),
    ] {
        sandbox.write("a/samefate.yaml", format!("peers:\n  - {peer}\n"));
        sandbox.refuses("routes a", &["samefate.yaml:2", cause]);
    }
    sandbox.write("a/samefate.yaml", "peers:\n  - address: 10.0.0.2\n    announces: [8.0.0.0/8]\n");
    let report = sandbox.json("routes a", 0);
    assert!(
        report["notes"].to_string().contains("samefate.yaml:2: no router has")
            && !report["routes"].to_string().contains("8.0.0.0")
    );
}

/// Whatever differs for some stated announcements must also differ for those that are supposed.
#[test]
fn suppositions_stand_for_random_announcements() {
    let lines = [
        "ip route 172.20.0.0 255.255.0.0 10.1.0.9".to_owned(),
        "ip route 172.20.0.0 255.255.0.0 10.1.0.9 250".into(),
        "ip route 0.0.0.0 0.0.0.0 10.0.0.2".into(),
        "ip route 0.0.0.0 0.0.0.0 10.0.0.2 250".into(),
        "route-map IN deny 5\n match as-path 1".into(),
        "no route-map IN\nroute-map IN permit 10\n match as-path 1".into(),
        "router bgp 65000\n distance bgp 251 200 200".into(),
        "router bgp 65000\n maximum-paths eibgp 2".into(),
        "interface GigabitEthernet0/0\n ip verify unicast source reachable-via any".into(),
        denied("172.20.1.0 0.0.0.255"),
    ];
    let prefixes = ["0.0.0.0/0", "172.20.0.0/16", "172.20.1.0/24", "8.0.0.0/8"];
    let trial = |seed: u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let [shared, before, after] =
            [2, 1, 1].map(|count| random.choose_multiple(&lines, count).into_iter().join("\n"));
        let sandbox = pair(&shared, &before, &after);
        let count = |report: &Value| report["differences"].as_array().unwrap().len();
        let ask = || serde_json::from_str::<Value>(&sandbox.run("diff a b --format json").stdout).unwrap();
        let supposed = count(&ask());
        let mut peer = |number: u8| {
            let routes = random.choose_multiple(prefixes, 2).into_iter();
            let mut routes = routes
                .map(|prefix| format!("{{prefix: {prefix}, as_path: [{}]}}", ["", "174", "7, 8"][random.usize(..3)]));
            format!("  - address: 192.0.{number}.1\n    announces: [{}]\n", routes.join(", "))
        };
        sandbox.write("a/samefate.yaml", format!("peers:\n{}{}", peer(1), peer(2)));
        let stated = count(&ask());
        assert!(supposed > 0 || stated == 0, "seed {seed}: {shared}\n---\n{before}\n---\n{after}");
        usize::from(stated > 0)
    };
    let seeds = std::env::var("SAMEFATE_SEEDS").map_or(12, |count| count.parse().unwrap());
    assert!((0..seeds).into_par_iter().map(trial).sum::<usize>() > 0);
}
