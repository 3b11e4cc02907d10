//! Which ports the spanning tree blocks.

use super::{FAILS, HOLDS, OPEN, assert_paths, assert_reach, campus, conditions, decided, paths};

const DIRECT: &[&str] = &["acc c1 edge"];
const AROUND: &[&str] = &["acc c2 c1 edge"];
const NO_PRIORITY: &str = "no spanning-tree vlan 1-4094 priority";
const MST: &str = "spanning-tree mode mst\nspanning-tree mst configuration\n name ONE\n instance 1 vlan 10\n";

#[test]
fn priorities_and_costs_pick_the_way() {
    assert_paths(["", "", ""], "", DIRECT);
    assert_paths(["", "spanning-tree vlan 10 priority 0", ""], "", AROUND);
    assert_paths(["", "spanning-tree vlan 20 priority 0", ""], "", DIRECT);
    // The way round costs 4 for the cable and 3 for the bundle. At a tie the neighbour with the better priority wins.
    assert_paths(["", "", "interface Gi0/1\n spanning-tree cost 7"], "", DIRECT);
    assert_paths(["", "", "interface Gi0/1\n spanning-tree cost 8"], "", AROUND);
    assert_paths(["", "", "interface Gi0/1\n spanning-tree vlan 10 cost 4\n spanning-tree cost 8"], "", DIRECT);
}

#[test]
fn a_bundle_costs_more_once_it_has_lost_a_member() {
    let lines = ["", "", "interface Gi0/1\n spanning-tree cost 8"];
    assert_paths(lines, "--down c1:Gi0/2", DIRECT);
}

#[test]
fn a_blocked_port_takes_over_from_a_link_that_fails() {
    assert_paths(["", "", ""], "--down acc:Gi0/1", AROUND);
}

#[test]
fn mst_blocks_a_port_even_where_the_other_way_lacks_the_vlan() {
    let root = format!("{MST}spanning-tree mst 1 priority 0");
    let second = format!("{MST}spanning-tree mst 0-1 priority 4096");
    assert_paths([&second, &root, MST], "", AROUND);
    assert_reach([&second, &root, &format!("{MST}interface Gi0/2\n switchport trunk allowed vlan 20")], "", FAILS);
}

#[test]
fn root_guard_cuts_off_a_switch_that_claims_the_root() {
    let guard = "interface Gi0/1\n spanning-tree guard root";
    assert_reach([guard, guard, ""], "", HOLDS);
    assert_reach([guard, guard, "spanning-tree vlan 10 priority 0"], "", FAILS);
}

#[test]
fn each_outcome_of_a_tie_between_macs_is_covered() {
    let second = "spanning-tree vlan 10 priority 4096";
    assert_paths(["", second, ""], "", &["acc c1 edge", "acc c2 c1 edge"]);
    assert_reach([NO_PRIORITY, NO_PRIORITY, ""], "", HOLDS);
    let filtered = format!("{second}\naccess-list 1 deny any\ninterface Gi0/1\n ip access-group 1 in");
    assert_reach(["", &filtered, ""], "", OPEN);

    let report = decided(&campus(["", "", ""], ["", second, ""]), "", "different");
    assert_eq!(conditions(&report), ["c2 has a lower MAC than c1"]);
    decided(&campus(["", second, ""], ["", &format!("{second}\nspanning-tree mode rapid-pvst"), ""]), "", "equivalent");
}

#[test]
fn a_line_that_moves_no_port_changes_nothing_until_a_link_fails() {
    let sandbox =
        campus(["", "", ""], ["spanning-tree vlan 1-4094 priority 0", "", "interface Gi0/2\n spanning-tree cost 9"]);
    decided(&sandbox, "", "equivalent");
    decided(&campus(["", "", ""], ["", "", "interface Gi0/1\n spanning-tree cost 8"]), "", "different");
    let guarded = campus(["", "", ""], ["", "interface Gi0/1\n spanning-tree guard root", ""]);
    decided(&guarded, "", "equivalent");
    decided(&guarded, "--down c1:Gi0/2 --down c1:Gi0/3", "different");
}

#[test]
fn end_to_end_only_the_way_changes() {
    decided(&campus(["", "", ""], ["", "spanning-tree vlan 10 priority 0", ""]), "--end-to-end", "equivalent");
}

#[test]
fn a_change_on_a_blocked_port_still_shows() {
    let report =
        decided(&campus(["", "", ""], ["", "", "interface Gi0/2\n switchport trunk allowed vlan 20"]), "", "different");
    assert!(conditions(&report).iter().all(|given| given.contains("the ports that are blocked forward")));
}

#[test]
fn a_priority_stays_undecided_beside_a_trunk_to_a_switch_that_is_not_read() {
    let open = "interface Gi0/9\n switchport mode trunk\n";
    campus([open, "", ""], [&format!("{open}spanning-tree vlan 1-4094 priority 0"), "", ""]).diff("", "inconclusive");
    campus(["", "", ""], ["", "", "spanning-tree uplinkfast"]).diff("", "inconclusive");
}

#[test]
fn captured_output_breaks_a_tie_and_hides_no_change() {
    let captured = "acc#show spanning-tree\n\nVLAN0010\n  Spanning tree enabled protocol rstp\n\n\
                    Interface           Role Sts Cost      Prio.Nbr Type\n\
                    ------------------- ---- --- --------- -------- ----\n\
                    Gi0/1               Altn BLK 4         128.1    P2p\n\
                    Gi0/2               Root FWD 4         128.2    P2p\n";
    let tied = ["", "spanning-tree vlan 10 priority 4096", ""];
    let sandbox = campus(tied, ["spanning-tree vlan 10 priority 0", tied[1], ""]);
    for folder in ["a", "b"] {
        let name = format!("{folder}/acc.cfg");
        sandbox.write(&name, sandbox.read(&name) + captured);
    }
    assert_eq!(paths(&sandbox, "a", ""), AROUND);
    decided(&sandbox, "", "different");
}
