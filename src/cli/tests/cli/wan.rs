//! Everyday changes to a hub and its branch, which DMVPN and EIGRP join over a provider, and to tracked routes.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const IPSEC: &str = "\
crypto ikev2 keyring K
 peer ANY
  address 0.0.0.0 0.0.0.0
  pre-shared-key first
crypto ikev2 profile I
 match identity remote any
 authentication remote pre-share
 authentication local pre-share
 keyring local K
crypto ipsec profile P
 set ikev2-profile I
";
const EIGRP: &str = "router eigrp 1\n network 10.0.0.0\n";
const NEW_KEY: &str = "crypto ikev2 keyring K\n peer ANY\n  pre-shared-key second\n";
const REACH: &str = "--from branch:Gi0/0 --to hub:Gi0/0";

fn router(name: &str, id: u8, role: &str, lines: &str) -> String {
    format!(
        "version 17.9\nhostname {name}\n{IPSEC}\
         interface GigabitEthernet0/0\n ip address 10.{id}.0.1 255.255.255.0\n\
         interface GigabitEthernet0/1\n ip address 198.51.{id}.2 255.255.255.252\n\
         interface Tunnel0\n ip address 10.9.0.{id} 255.255.255.0\n ip nhrp network-id 1\n{role} tunnel source GigabitEthernet0/1\n \
         tunnel mode gre multipoint\n tunnel key 1\n tunnel protection ipsec profile P\n\
         ip route 198.51.0.0 255.255.0.0 198.51.{id}.1\n{lines}end\n"
    )
}

/// Each side has the lines of the hub, then those of the branch.
fn networks(before: [&str; 2], after: [&str; 2]) -> Sandbox {
    let sandbox = Sandbox::new(&[]);
    for (side, [hub, branch]) in [("a", before), ("b", after)] {
        sandbox.write(&format!("{side}/hub.cfg"), router("hub", 1, "", hub));
        let role = " ip nhrp nhs 10.9.0.1 nbma 198.51.1.2 multicast\n";
        sandbox.write(&format!("{side}/branch.cfg"), router("branch", 2, role, branch));
    }
    sandbox
}

/// The report of a comparison that leaves nothing undecided.
#[track_caller]
fn decided(base: [&str; 2], edits: [&str; 2], flags: &str, status: i32) -> Value {
    let after = [0, 1].map(|router| format!("{}{}", base[router], edits[router]));
    let report = networks(base, [&after[0], &after[1]]).json(&format!("diff a b {flags}"), status);
    assert_eq!(report["undecided"], json!([]), "{edits:?} {flags}");
    report
}

#[test]
fn changes_at_a_branch_are_decided() {
    for (edits, status) in [
        (["", "router eigrp 1\n eigrp stub connected summary\n"], 0),
        (["", "router eigrp 1\n eigrp stub receive-only\n"], 1),
        (["", "interface Tunnel0\n shutdown\n"], 1),
        (["", "interface Tunnel0\n tunnel key 2\n"], 1),
        (["", NEW_KEY], 1),
        ([NEW_KEY, NEW_KEY], 0),
    ] {
        decided([EIGRP; 2], edits, "", status);
        decided([EIGRP; 2], edits, "--end-to-end", status);
    }
    // The branch's LAN has no neighbour outside, though no other link is left.
    let shut = networks([EIGRP; 2], [EIGRP, &format!("{EIGRP}interface Tunnel0\n shutdown\n")]);
    assert_eq!(shut.json("routes b", 0)["undecided"], json!([]));
    // What the summary newly draws to the branch is dropped there.
    let summary = ["", "interface Tunnel0\n ip summary-address eigrp 1 10.2.0.0 255.255.0.0\n"];
    decided([EIGRP; 2], summary, "", 1);
    decided([EIGRP; 2], summary, "--end-to-end", 0);
}

#[test]
fn a_broken_tunnel_loses_what_static_routes_send_into_it() {
    let statics = ["ip route 10.2.0.0 255.255.255.0 10.9.0.2\n", "ip route 10.1.0.0 255.255.255.0 10.9.0.1\n"];
    decided(statics, ["", NEW_KEY], "", 1);
    let sandbox = networks(statics, [statics[0], &format!("{}{NEW_KEY}", statics[1])]);
    sandbox.json(&format!("reach a {REACH} --both-ways"), 0);
    let run = sandbox.run(&format!("reach b {REACH}"));
    assert!(run.stdout.starts_with("FAILS") && (run.stdout + &run.stderr).contains("differ in their IKE key"));
}

#[test]
fn a_key_that_the_far_end_hides_or_lacks_stays_in_doubt() {
    let hidden = "crypto ikev2 keyring K\n peer ANY\n  pre-shared-key 6 abcd\n";
    networks([hidden, ""], [hidden, NEW_KEY]).json("diff a b", 3);
    networks(["", ""], ["", NEW_KEY]).json("diff a/branch.cfg b/branch.cfg", 3);
}

#[test]
fn a_tracked_route_is_tried_both_ways() {
    let tracked = format!(
        "{EIGRP} redistribute static route-map D\nip prefix-list D permit 0.0.0.0/0\nroute-map D\n match ip address prefix-list D\n\
         ip sla 1\n icmp-echo 198.51.1.1\ntrack 1 ip sla 1 reachability\nip route 0.0.0.0 0.0.0.0 198.51.1.1 track 1\n"
    );
    let base = [&tracked, EIGRP];
    decided(base, ["interface Tunnel0\n delay 100\n", ""], "", 0);
    let report = decided(base, ["", "ip route 0.0.0.0 0.0.0.0 198.51.2.1 250\n"], "", 1);
    assert_eq!(report["differences"][0]["given"], json!(["track 1 of hub is down"]));
    let other_probe = tracked.replace("echo 198.51.1.1", "echo 192.0.2.1");
    networks(base, [&other_probe, EIGRP]).json("diff a b", 3);
}
