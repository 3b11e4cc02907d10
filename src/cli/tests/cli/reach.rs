//! `reach` and `trace` on networks.

mod connections;
mod random_replies;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};

const TRIANGLE: [(&str, &str); 3] = [
    ("net/R1.cfg", include_str!("../../../../testdata/triangle/R1.cfg")),
    ("net/R2.cfg", include_str!("../../../../testdata/triangle/R2.cfg")),
    ("net/R3.cfg", include_str!("../../../../testdata/triangle/R3.cfg")),
];
const PC_TO_SERVER: &str = "reach net --from R3:Gi0/0 --to R1:Gi0/0";

/// The triangle, with lines added to the end of one router's config.
fn triangle_with(router: usize, lines: &str) -> Sandbox {
    let sandbox = Sandbox::new(&TRIANGLE);
    let (name, config) = TRIANGLE[router - 1];
    sandbox.write(name, config.replace("\nend", &format!("\n{lines}\nend")));
    sandbox
}

fn counts(report: &Value) -> [&str; 2] {
    ["holding", "states"].map(|key| report[key].as_str().unwrap())
}

#[test]
fn web_works_in_four_states_and_dns_in_five() {
    let sandbox = Sandbox::new(&TRIANGLE);
    let web = sandbox.json(&format!("{PC_TO_SERVER} --packets tcp,tp_dst=80 --failures all"), 1);
    assert_eq!((counts(&web), &web["cuts"], &web["tolerates"]), (["4", "8"], &json!([[1]]), &json!(0)));
    assert_eq!(web["links"][1], json!(["R1:GigabitEthernet0/2", "R3:GigabitEthernet0/1"]));
    let dns = sandbox.json(&format!("{PC_TO_SERVER} --packets udp,tp_dst=53 --failures all"), 1);
    assert_eq!((counts(&dns), &dns["cuts"], &dns["tolerates"]), (["5", "8"], &json!([[0, 1], [1, 2]]), &json!(1)));
    assert_eq!(counts(&sandbox.json(&format!("{PC_TO_SERVER} --packets udp,tp_dst=53 --failures 1"), 0)), ["4", "4"]);
}

#[test]
fn a_cut_comes_with_a_packet_that_trace_confirms() {
    let sandbox = Sandbox::new(&TRIANGLE);
    let witness = &sandbox.json(&format!("{PC_TO_SERVER} --failures 1"), 1)["witnesses"][0];
    let [packet, down] = [&witness["example"], &witness["down"][0]].map(|it| it.as_str().unwrap());
    let traced = sandbox.json(&format!("trace net --at R3:Gi0/0 --packet {packet} --down {down}"), 0);
    assert_eq!((&traced["fates"][0], &traced["fates"][0]["outputs"]), (&witness["fate"], &json!([])));
    assert!(sandbox.run(&format!("{PC_TO_SERVER} --failures 1")).stdout.contains("ip access-group DNS-ONLY out"));
}

#[test]
fn availability_is_exact_over_all_states_and_bounded_over_some() {
    let sandbox = Sandbox::new(&TRIANGLE);
    let bounds = |failures: &str, status| {
        let question =
            format!("{PC_TO_SERVER} --packets udp,tp_dst=53 --link-failure-probability 0.1 --failures {failures}");
        let report = sandbox.json(&question, status);
        ["at_least", "at_most"].map(|key| (report["availability"][key].as_f64().unwrap() * 1000.0).round())
    };
    assert_eq!([bounds("0", 0), bounds("all", 1)], [[900.0, 1000.0], [981.0, 981.0]]);
}

#[test]
fn a_failure_can_restore_delivery_and_let_blocked_traffic_through() {
    let filter = "interface Gi0/2\n ip access-group NO-DNS in\nip access-list extended NO-DNS\n deny udp any any eq domain\n permit ip any any";
    let sandbox = triangle_with(1, filter);
    let dns = format!("{PC_TO_SERVER} --packets udp,tp_dst=53 --failures all");
    let delivered = sandbox.json(&dns, 1);
    assert_eq!(
        (counts(&delivered), &delivered["cuts"], &delivered["tolerates"]),
        (["1", "8"], &json!([[]]), &Value::Null)
    );
    let blocked = sandbox.json(&format!("{dns} --blocked"), 1);
    assert_eq!((counts(&blocked), &blocked["cuts"]), (["7", "8"], &json!([[1]])));
}

#[test]
fn a_filter_that_stops_rip_takes_the_routes_with_it() {
    let sandbox = triangle_with(3, "interface Gi0/1\n ip access-group DNS-ONLY in");
    let trace = sandbox.json("trace net --at R3:Gi0/0 --packet udp,nw_src=10.10.3.2,nw_dst=10.10.1.2,udp_dst=53", 0);
    assert_eq!(column(&trace["fates"][0]["hops"], "device"), json!(["R3", "R2", "R1"]));
    let output = &trace["fates"][0]["outputs"][0];
    assert_eq!((&output["device"], &output["set"]["nw_ttl"]), (&json!("R1"), &json!(61)));
    assert_eq!(output["set"]["dl_dst"], "mac-of(10.10.1.2)");
}

#[test]
fn every_equal_cost_path_counts_unless_any_will_do() {
    let routes = "ip route 10.10.1.0 255.255.255.0 10.10.13.1\nip route 10.10.1.0 255.255.255.0 10.10.23.2";
    let sandbox = triangle_with(3, routes);
    assert_eq!(sandbox.json(&format!("{PC_TO_SERVER} --packets tcp"), 1)["verdict"], "fails");
    assert_eq!(sandbox.json(&format!("{PC_TO_SERVER} --packets tcp --any-path"), 0)["verdict"], "holds");
    let trace = sandbox.json("trace net --at R3:Gi0/0 --packet udp,nw_dst=10.10.1.2,udp_dst=53", 0);
    let ttls = trace["fates"].as_array().unwrap().iter().map(|fate| fate["outputs"][0]["set"]["nw_ttl"].clone());
    assert_eq!(ttls.collect::<Value>(), json!([62, 61]));
}

#[test]
fn a_loop_is_shown_and_never_arrives() {
    let sandbox = triangle_with(1, "ip route 10.10.1.128 255.255.255.128 10.10.13.3");
    let trace = sandbox.json("trace net --at R3:Gi0/0 --packet tcp,nw_dst=10.10.1.200", 0);
    assert_eq!((column(&trace["fates"], "loop"), &trace["fates"][0]["outputs"]), (json!([true]), &json!([])));
    let witness = &sandbox.json(PC_TO_SERVER, 1)["witnesses"][0];
    assert_eq!(witness["fate"]["loop"], true);
    assert_eq!(sandbox.json(&format!("{PC_TO_SERVER} --packets ip,nw_dst=10.10.1.0/25"), 0)["verdict"], "holds");
}

#[test]
fn a_short_ttl_runs_out_on_the_longer_path() {
    let question = format!("{PC_TO_SERVER} --packets udp,tp_dst=53,nw_ttl=3 --failures 1");
    assert_eq!(Sandbox::new(&TRIANGLE).json(&question, 1)["cuts"], json!([[1]]));
}

#[test]
fn routes_that_cannot_be_computed_leave_the_answer_open() {
    let report = triangle_with(3, "router isis\n net 49.0001.0000.0000.0001.00").json(PC_TO_SERVER, 3);
    assert_eq!(report["undecided"][0]["text"], "router isis");
}

#[test]
fn without_a_destination_it_lists_where_packets_get() {
    let report = Sandbox::new(&TRIANGLE)
        .json("reach net --from R3:Gi0/0 --packets udp,nw_dst=10.10.1.2,tp_dst=53 --failures 1", 0);
    assert_eq!(column(&report["reached"], "device"), json!(["R1", "R1", "R2", "R3"]));
    assert_eq!(column(&report["reached"], "port"), json!([null, "GigabitEthernet0/0", null, null]));
    assert_eq!(column(&report["reached"], "states"), json!(["4", "4", "1", "4"]));
}

#[test]
fn a_link_that_is_given_as_down_is_not_counted() {
    let report = Sandbox::new(&TRIANGLE)
        .json(&format!("{PC_TO_SERVER} --packets udp,tp_dst=53 --down R3:Gi0/1 --failures all"), 1);
    assert_eq!((counts(&report), &report["cuts"]), (["1", "4"], &json!([[0], [1]])));
}

#[test]
fn a_time_limit_reports_what_was_covered() {
    let report = Sandbox::new(&TRIANGLE).json(&format!("{PC_TO_SERVER} --failures all --timeout 0"), 3);
    assert_eq!((counts(&report), &report["stopped_at"]), (["4", "8"], &json!(1)));
}

#[test]
fn questions_that_make_no_sense_are_refused() {
    let sandbox = Sandbox::new(&TRIANGLE);
    sandbox.refuses("reach net --from R3:Gi0/9 --to R1:Gi0/0", &["--from", "GigabitEthernet0/"]);
    sandbox.refuses(&format!("{PC_TO_SERVER} --failures some"), &["--failures"]);
    sandbox.refuses(&format!("{PC_TO_SERVER} --link-failure-probability 2"), &["from 0 to 1"]);
    sandbox.refuses("reach net --from R3:Gi0/0 --blocked", &["--to"]);
}
