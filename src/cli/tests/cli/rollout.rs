//! `rollout`, on small networks whose safe orders can be seen by eye.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};
use crate::validate::root;

const WEB: &str = "ip access-list extended WEB\n deny tcp any any eq 80\n permit ip any any\n";
const FILTER: &str = "interface Gi0/0\n ip access-group WEB in\n";
const OSPF: &str = "router ospf 1\n network 10.0.0.0 0.255.255.255 area 0\n passive-interface Gi0/0\n";

/// Router `n` has the LAN 10.0.n.0/24. Its port Gi1/m leads to router `m`, and has the address 10.1.nm.n, lowest first.
fn router(own: u8, neighbours: &[u8], lines: &str) -> String {
    let link = |&far: &u8| {
        format!("interface Gi1/{far}\n ip address 10.1.{}{}.{own} 255.255.255.0\n", own.min(far), own.max(far))
    };
    let links: String = neighbours.iter().map(link).collect();
    format!("hostname R{own}\ninterface Gi0/0\n ip address 10.0.{own}.1 255.255.255.0\n{links}{WEB}{lines}end\n")
}

/// Three routers, all linked, with these lines before and after.
fn triangle(lines: [[&str; 2]; 3]) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for ((own, neighbours), lines) in [(1, [2, 3]), (2, [1, 3]), (3, [1, 2])].into_iter().zip(lines) {
        sandbox.write(&format!("a/R{own}"), router(own, &neighbours, lines[0]));
        sandbox.write(&format!("b/R{own}"), router(own, &neighbours, lines[1]));
    }
    sandbox
}

fn route(lan: u8, next_hop: &str) -> String {
    format!("ip route 10.0.{lan}.0 255.255.255.0 10.1.{next_hop}\n")
}

/// R1 and R2 swap which of them goes through the other to R3.
fn reversal(on_r3: &str) -> Sandbox {
    triangle([[&route(3, "13.3"), &route(3, "12.2")], [&route(3, "12.1"), &route(3, "23.3")], [on_r3; 2]])
}

fn kinds(report: &Value) -> Value {
    column(&report["conflicts"], "kind")
}

#[test]
fn the_router_nearer_the_destination_goes_first() {
    let sandbox = reversal("");
    let report = sandbox.json("rollout a b", 0);
    assert_eq!((&report["order"], &report["steps"]), (&json!(["R2", "R1"]), &json!([["R2"], ["R1"]])));
    assert_eq!(sandbox.json("rollout b a", 0)["order"], json!(["R1", "R2"]));
    assert_eq!(sandbox.json("rollout a a", 0)["order"], json!([]));
    assert_eq!(sandbox.run_on_threads("rollout a b", 1).stdout, sandbox.run_on_threads("rollout a b", 4).stdout);
}

#[test]
fn a_filter_is_put_up_before_the_old_one_is_taken_down() {
    let [to_r3, inner] = [route(3, "13.3"), "interface Gi1/1\n ip access-group WEB in\n".into()];
    let sandbox = triangle([[&format!("{to_r3}{FILTER}"), &to_r3], ["", ""], ["", &inner]]);
    assert_eq!(sandbox.json("rollout a b", 0)["steps"], json!([["R3"], ["R1"]]));
}

#[test]
fn two_opposite_reversals_have_no_order() {
    let [r1, r2] = [["13.3", "12.2"], ["12.1", "23.3"]].map(|hops| {
        let other = |hop| route(3, hop).replace(".0 255.255.255.0", ".128 255.255.255.128");
        [route(3, hops[0]) + &other(hops[1]), route(3, hops[1]) + &other(hops[0])]
    });
    let sandbox = triangle([[&r1[0], &r1[1]], [&r2[0], &r2[1]], ["", FILTER]]);
    let report = sandbox.json("rollout a b", 1);
    assert_eq!((&report["order"], kinds(&report)), (&Value::Null, json!(["loop", "loop"])));
    assert_eq!(column(&report["conflicts"], "switched"), json!([["R1"], ["R2"]]));
    assert_eq!(column(&report["conflicts"], "waiting"), json!([["R2"], ["R1"]]));

    let conflict = &report["conflicts"][0];
    ["b/R1", "a/R2", "a/R3"].iter().for_each(|file| sandbox.write(&format!("mix/{}", &file[2..]), sandbox.read(file)));
    let trace = sandbox.json(&format!("trace mix --at {} --packet {}", conflict["at"], conflict["example"]), 0);
    assert_eq!(trace["fates"][0]["loop"], true);
    assert!(sandbox.run("rollout a b").stdout.contains("With R1 switched over, but not R2: packets loop"));
}

#[test]
fn a_conflict_between_two_of_many_devices_is_found_without_trying_the_rest() {
    let sandbox = Sandbox::new(&[]);
    for side in 0..2 {
        let [here, there] = [["13.3", "12.2"], ["12.1", "23.3"]].map(|hops| {
            route(3, hops[side]) + &route(3, hops[1 - side]).replace(".0 255.255.255.0", ".128 255.255.255.128")
        });
        sandbox.write(&format!("{side}/R1"), router(1, &[2, 3], &here));
        sandbox.write(&format!("{side}/R2"), router(2, &[1, 3], &there));
        sandbox.write(&format!("{side}/R3"), router(3, &[1, 2], ""));
        (10..40).for_each(|own| sandbox.write(&format!("{side}/R{own}"), router(own, &[], ["", FILTER][side])));
    }
    let report = sandbox.json("rollout 0 1", 1);
    assert_eq!(kinds(&report), json!(["loop", "loop"]));
    assert!(report["examined"].as_u64().unwrap() <= 32);
}

#[test]
fn leaving_by_another_port_is_no_delivery() {
    let outwards = "ip route 10.0.3.0 255.255.255.0 10.0.2.9\n";
    let shut_out = "interface Gi0/0\n ip access-group NONE in\nip access-list extended NONE\n deny ip any any\n";
    let r2 = [format!("{shut_out}{outwards}"), format!("{shut_out}{}", route(3, "23.3"))];
    let sandbox = triangle([[&route(3, "13.3"), &route(3, "12.2")], [&r2[0], &r2[1]], ["", ""]]);
    assert_eq!(sandbox.json("rollout a b", 0)["steps"], json!([["R2"], ["R1"]]));
}

#[test]
fn a_filter_that_silences_ospf_is_not_taken_for_a_local_change() {
    let deaf = |port| {
        format!(
            "{OSPF}interface {port}\n ip access-group DEAF in\nip access-list extended DEAF\n deny ospf any any\n permit ip any any\n"
        )
    };
    let sandbox = triangle([[OSPF, &deaf("Gi1/3")], [&deaf("Gi1/3"), OSPF], [OSPF; 2]]);
    assert_eq!(sandbox.json("rollout a b", 0)["steps"], json!([["R2"], ["R1"]]));
}

#[test]
fn a_new_router_comes_before_the_routes_through_it_and_an_old_one_goes_after() {
    let sandbox = Sandbox::new(&[]);
    for (side, middle) in [("a", 2), ("b", 4)] {
        let [near, far] = if middle == 2 { ["12.2", "23.3"] } else { ["14.4", "34.3"] };
        sandbox.write(&format!("{side}/R1"), router(1, &[2, 4], &route(3, near)));
        sandbox.write(&format!("{side}/R3"), router(3, &[2, 4], ""));
        sandbox.write(&format!("{side}/R{middle}"), router(middle, &[1, 3], &route(3, far)));
    }
    let report = sandbox.json("rollout a b", 0);
    assert_eq!(report["order"], json!(["R4", "R1", "R2"]));
    assert_eq!(column(&report["changed"], "change"), json!(["changed", "removed", "added"]));
}

#[test]
fn a_policy_holds_at_every_step_and_at_both_ends() {
    let policy = |rest| format!("policies:\n  - {{name: p, from: 'R1:Gi0/0', to: 'R3:Gi0/0', {rest}}}\n");
    let detour = route(3, "12.2");
    let sandbox = triangle([[&detour, &format!("{detour}{FILTER}")], [&route(3, "23.3"); 2], ["", FILTER]]);
    sandbox.write("web", policy("packets: 'tcp,tp_dst=80', expect: delivered"));
    sandbox.write("dns", policy("packets: 'udp,tp_dst=53', expect: delivered, via: R2"));
    assert_eq!(sandbox.json("rollout a b --policy dns", 0)["steps"], json!([["R1", "R3"]]));
    for (sides, state) in [("a b", "after"), ("b a", "before")] {
        let report = sandbox.json(&format!("rollout {sides} --policy web"), 1);
        assert_eq!((kinds(&report), &report["conflicts"][0]["state"]), (json!(["policy"]), &json!(state)));
    }
    sandbox.write("odd", policy("expect: delivered, via: R9"));
    sandbox.refuses("rollout a b --policy odd", &["there is no device R9"]);
}

#[test]
fn a_policy_can_decide_the_order() {
    // R1 moves its backup route from R2 to R4. Only a failure shows whether that router knows the way.
    let floating = |hop| route(3, hop).replace('\n', " 200\n");
    let direct = "ip route 10.0.3.0 255.255.255.0 Gi1/3 10.1.13.3\n";
    let sandbox = Sandbox::new(&[]);
    for (side, backup, [r2, r4]) in [("a", "12.2", [&*route(3, "23.3"), ""]), ("b", "14.4", ["", &route(3, "34.3")])] {
        sandbox.write(&format!("{side}/R1"), router(1, &[2, 3, 4], &format!("{direct}{}", floating(backup))));
        sandbox.write(&format!("{side}/R2"), router(2, &[1, 3], r2));
        sandbox.write(&format!("{side}/R3"), router(3, &[1, 2, 4], ""));
        sandbox.write(&format!("{side}/R4"), router(4, &[1, 3], r4));
    }
    sandbox.write("p", "policies:\n  - {name: p, from: 'R1:Gi0/0', to: 'R3:Gi0/0', expect: delivered, failures: 1}\n");
    assert_eq!(sandbox.json("rollout a b", 0)["steps"], json!([["R1", "R2", "R4"]]));
    assert_eq!(sandbox.json("rollout a b --policy p", 0)["steps"], json!([["R4"], ["R1"], ["R2"]]));
}

#[test]
fn what_is_not_known_gives_neither_an_order_nor_a_refusal() {
    for lines in
        ["router isis\n net 49.0001.0000.0000.0001.00\n", "interface Gi1/2\n crypto map VPN\n ip wccp 61 redirect in\n"]
    {
        let report = reversal(lines).json("rollout a b", 3);
        assert_eq!((&report["order"], &report["unproved_order"]), (&Value::Null, &json!(["R2", "R1"])));
        assert_eq!(report["undecided"][0]["device"], "R3");
    }
    let sandbox = reversal("");
    assert_eq!(sandbox.json("rollout a b --timeout 0", 3)["undecided"][0]["why"], "the time ran out");
    sandbox.write("b/firewall", "ASA Version 9.8(2)\nhostname fw\n");
    assert_eq!(sandbox.json("rollout a b", 3)["undecided"][0]["file"], "b/firewall");
}

#[test]
fn the_output_of_migrate_rolls_out_in_any_order() {
    let (sandbox, routers) = (Sandbox::new(&[]), root().join("testdata/network-migration/captured"));
    let routers = shlex::try_quote(routers.to_str().unwrap()).unwrap();
    sandbox.json(&format!("migrate {routers} --out bridges"), 0);
    for sides in [format!("{routers} bridges"), format!("bridges {routers}")] {
        let report = sandbox.json(&format!("rollout {sides}"), 0);
        assert_eq!(report["steps"], json!([["branch", "hq", "relay"]]));
        assert!(report["assumptions"][0].as_str().unwrap().contains("announcing its routes: branch, hq, relay"));
    }
}
