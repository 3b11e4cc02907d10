use itertools::Itertools;
use samefate_hsa::Fate;

use crate::{PORTS, check, fates, lower};

fn key(files: &[&str]) -> samefate_hsa::Key {
    lower(files).opaques()[0].key.clone()
}

#[test]
fn a_walk_round_a_loop_that_a_fuzzer_found_ends_at_the_limit() {
    let dumps = [
        include_str!("../../../../testdata/fuzz/opaque-loop.flows"),
        include_str!("../../../../testdata/fuzz/wired-loop.flows"),
    ];
    for pipeline in dumps.map(|dump| crate::lower(&[dump])) {
        let header = samefate_hsa::syntax::parse_packet("tcp").unwrap().header;
        let walk = |(port, _)| samefate_hsa::trace(&pipeline, port, &header, Default::default());
        assert!(pipeline.ports().map(walk).any(|fates| fates.is_err()));
    }
}

#[test]
fn an_unknown_match_may_hold_or_not() {
    check(&["priority=2,tcp,tun_metadata0=1 actions=2\npriority=1 actions=3"], &[("tcp", "2 | 3"), ("udp", "3")]);
    check(&["TPC,tp_dst=80 actions=2"], &[("tcp,tp_dst=80", "2 | drop")]);
}

#[test]
fn an_opaque_action_cites_the_flow_that_the_packet_met() {
    let pipeline = lower(&["tcp actions=NORMAL\nudp actions=NORMAL"]);
    let (met, _) = fates(&pipeline, "1", "udp")[0].opaque[0];
    assert_eq!(pipeline.opaque(met).source.place.unwrap().line, 2);
}

#[test]
fn an_unknown_rewrite_changes_with_all_that_follows_it() {
    let flows = "ip actions=push_mpls:0x8847,goto_table:2\narp actions=4\ntable=2,mpls actions=output:2";
    assert_eq!(key(&[flows]), key(&[&flows.replace("actions=4", "actions=5")]));
    assert_ne!(key(&[flows]), key(&[&flows.replace("output:2", "output:3")]));
    assert_ne!(key(&["actions=set_field:9->tun_ttl,2"]), key(&["actions=2,set_field:9->tun_ttl"]));
    let called = "actions=resubmit(,1),2\ntable=1 actions=set_field:9->tun_ttl";
    assert_ne!(key(&[called]), key(&[&called.replace("resubmit(,1),2", "2,resubmit(,1)")]));
}

#[test]
fn normal_changes_with_the_ports_and_their_vlans() {
    let show = "Bridge br0\n  Port eth1\n    tag: 10\n    Interface eth1";
    let flows = "actions=NORMAL";
    assert_eq!(key(&[flows, PORTS, show]), key(&["arp actions=normal", PORTS, show]));
    assert_ne!(key(&[flows, PORTS, show]), key(&[flows, PORTS, &show.replace("10", "20")]));
    assert_ne!(key(&[flows, PORTS]), key(&[flows, &PORTS.replace("NO_FLOOD", "0")]));
}

#[test]
fn ct_is_followed_in_every_state() {
    let flows = "tcp,ct_state=-trk actions=ct(zone=5,table=1)\ntable=1,ct_state=+trk+est,ct_zone=5 actions=2";
    check(&[flows], &[("tcp", "2; opaque | opaque")]);
    let pipeline = lower(&[flows]);
    let passing = fates(&pipeline, "1", "tcp").into_iter().find(|fate| !fate.outputs.is_empty()).unwrap().given[0];
    assert_eq!(pipeline.variable(passing.variable).describe(passing.value), "ct_state is +est+trk");
}

#[test]
fn a_learnt_flow_may_hide_lower_ones_only() {
    let flows = "arp actions=learn(table=1,priority=5,eth_dst=eth_src,output:in_port)\nip actions=resubmit(,1)
        table=1,priority=6,tcp actions=2\ntable=1,priority=4 actions=3";
    check(&[flows], &[("tcp", "2"), ("udp", "3 | opaque")]);
}

#[test]
fn a_meter_drops_only_later_copies() {
    check(&["actions=2,goto_table:1\ntable=1 actions=meter:1,3"], &[("ip", "2; 3; opaque | 2; opaque")]);
    assert_ne!(key(&["actions=clone(meter:1,2),3"]), key(&["actions=clone(meter:1,2,3)"]));
}

#[test]
fn a_ct_shows_its_place_and_its_answer() {
    let seen = |flows: &str| {
        let pipeline = lower(&[flows]);
        let of_fate = |fate: &Fate| {
            let met = fate.opaque.iter().map(|(id, header)| format!("{:?} {header:?}", pipeline.opaque(*id).key));
            (met.sorted().collect_vec(), fate.outputs.len())
        };
        fates(&pipeline, "1", "tcp").iter().map(of_fate).sorted().dedup().collect_vec()
    };
    let [one, two] = [1, 2].map(|mark| format!("ct(commit,exec(set_field:{mark}->ct_mark))"));
    assert_ne!(seen(&format!("ip actions={one},{two}")), seen(&format!("ip actions={two},{one}")));
    let lookups = |first: u8, second: u8| {
        let clone = |host, table| format!("clone(mod_nw_dst:10.0.0.{host},ct(table={table}))");
        format!("ip actions={},{}\ntable=1,ct_state=+est actions=2", clone(first, 1), clone(second, 2))
    };
    assert_ne!(seen(&lookups(1, 2)), seen(&lookups(2, 1)));
}

#[test]
fn nat_changes_only_with_the_tables_after_it() {
    let flows = "ip actions=ct(commit,nat(src=192.0.2.1),table=1)\narp actions=4\ntable=1,ip actions=ct(commit),2";
    assert_eq!(key(&[flows]), key(&[&flows.replace("actions=4", "actions=5")]));
    assert_ne!(key(&[flows]), key(&[&flows.replace("),2", "),3")]));
}

#[test]
fn an_unknown_action_changes_with_what_its_ports_stand_for() {
    let renumbered = PORTS.replace("1(eth1)", "1(eth2)").replace("2(eth2)", "2(eth1)");
    for flows in ["actions=output(port=2,max_len=99)", "ip actions=push_mpls:0x8847,2"] {
        assert_ne!(key(&[flows, PORTS]), key(&[flows, &renumbered]));
    }
    let (flows, show) = ("ip actions=push_mpls:0x8847,NORMAL", "Bridge br0\n  Port eth1\n    tag: 10");
    assert_ne!(key(&[flows, PORTS, show]), key(&[flows, PORTS, &show.replace("10", "20")]));
}

#[test]
fn settings_reach_a_bridge_whose_file_has_another_name() {
    let flows = "$ ovs-ofctl -O OpenFlow15 dump-flows unix:/run/switch\nactions=NORMAL";
    let show = "Bridge br0\n  Port eth1\n    tag: 10";
    assert_ne!(key(&[flows, show]), key(&[flows, &show.replace("10", "20")]));
}
