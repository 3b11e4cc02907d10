//! Locking the operator out is a difference.

use crate::sandbox::*;

fn guarded(lines: &str, host: u8) -> String {
    config_with(&format!("{lines}\naccess-list 9 permit 10.1.0.{host}"))
}

#[test]
fn an_edited_or_removed_guard_is_a_difference_in_control_traffic() {
    let vty = "line vty 0 4\n access-class 9 in";
    for lines in [vty, "snmp-server community zQx RO 9", "ntp access-group peer 9", "ip http access-class 9"] {
        for after in [guarded(lines, 2), guarded("!", 1)] {
            let sandbox = Sandbox::pair(&guarded(lines, 1), &after);
            let report = sandbox.diff("", "different");
            let [port, packet] = ["in_port", "example"].map(|key| report["differences"][0][key].as_str().unwrap());
            let is_local = |side| {
                let run = sandbox.run(&format!("trace {side} --at {port} --packet {packet} --format json"));
                serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap()["fates"][0]["local"] == true
            };
            assert_ne!(is_local("a"), is_local("b"), "{lines}");
            sandbox.diff("--ignore control", "equivalent");
        }
    }
}

#[test]
fn line_numbers_and_community_strings_are_no_difference() {
    let before = "line vty 0 15\n access-class 9 in\nsnmp-server community one RO 9";
    let split = "snmp-server community two RO 9\nline vty 0 2\n access-class 9 in\nline vty 3 4";
    Sandbox::pair(&guarded(before, 1), &guarded(&format!("{split}\n access-class 9 in"), 1)).diff("", "equivalent");
    Sandbox::pair(&guarded(before, 1), &guarded(split, 1)).diff("", "different");
}

#[test]
fn a_guard_is_compared_by_what_it_permits() {
    let renamed = "ip access-list extended ADMINS\n permit ip 10.1.0.0 0.0.0.1 any";
    let numbered = "access-list 9 permit 10.1.0.1\naccess-list 9 permit 10.1.0.0";
    for uses in
        ["line vty 0 4\n access-class LIST in", "snmp-server group G v3 priv context c match prefix access LIST"]
    {
        let [before, after] = [("9", numbered), ("ADMINS", renamed)]
            .map(|(name, list)| config_with(&format!("{}\n{list}", uses.replace("LIST", name))));
        Sandbox::pair(&before, &after).diff("", "equivalent");
    }
}

#[test]
fn no_report_holds_a_community_string() {
    for line in [
        "snmp-server community zebra RO 9",
        "SNMP-SERVER COM zebra view V RW 9",
        "snmp-server community 7 zebra RO 9",
        "snmp-server group zebra v2c access 9",
    ] {
        let sandbox = Sandbox::pair(&guarded(line, 1), &guarded(&line.replace("zebra", "zebras"), 2));
        for command in ["diff a b", "diff a b --format json", "show a", "trace a --at snmp --packet udp"] {
            let run = sandbox.run(command);
            assert!(!format!("{run:?}").contains("zebra"), "{run:?}");
        }
        assert_ne!(sandbox.run("diff a b").status, Some(0), "{line}");
    }
}
