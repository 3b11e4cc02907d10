//! Reports get pasted into tickets, so they hold no password, key or community string.

use crate::sandbox::*;

const SECRETS: &str = r#"enable secret 5 zQx1
username bob password zQx2
snmp-server community zQx3 RO 9
snmp-server community 7 zQx4 RO 9
snmp-server community "zQx5 zQx6" RO 9
snmp-server host 10.1.0.9 zQx7
snmp-server user u g v3 auth sha zQx8 priv aes 128 zQx9 access 9
access-list 9 permit 10.1.0.9
crypto isakmp key zQxa address 192.0.2.1
router bgp 1
 neighbor 192.0.2.1 password zQxb
interface Gi0/1
 standby 1 authentication zQxc
 ip ospf message-digest-key 1 md5 zQxd
 ppp chap password zQxe
key chain K
 key 1
  key-string zQxf
ip access-list extended FROM-OUTSIDE
 remark password zQxg
 permit udp any any ! login with zQxh
 permit icmp any any password zQxi
frobnicate zQxj
zQxk"#;

#[test]
fn no_command_prints_a_secret() {
    let [old, new] = ["zQx", "zQxx"].map(|mark| config_with(&SECRETS.replace("zQx", mark)));
    let sandbox = Sandbox::new(&[("plain", CONFIG), ("old", &old), ("new", &new)]);
    for command in ["diff plain old", "diff old new", "diff old old", "show old", "trace old --at Gi0/0 --packet udp"] {
        for format in ["text", "json"] {
            let run = sandbox.run(&format!("{command} --all --format {format}"));
            assert!(!run.stdout.is_empty(), "{run:?}");
            let printed = run.stdout + &run.stderr;
            let leaks: Vec<_> = printed.lines().filter(|line| line.to_lowercase().contains("zqx")).collect();
            assert!(leaks.is_empty(), "{command}: {leaks:#?}");
        }
    }
}

#[test]
fn a_masked_line_is_still_recognisable() {
    let sandbox = Sandbox::pair(CONFIG, &config_with("router bgp 1\n neighbor 192.0.2.1 password hunter2"));
    let report = sandbox.run("diff a b --all --format json").stdout;
    assert!(report.contains("neighbor 192.0.2.1 password <hidden>"), "{report}");
}

#[test]
fn a_lone_unknown_word_is_not_printed() {
    let run = Sandbox::pair(CONFIG, &config_with("letmein")).run("diff a b");
    assert_eq!(run.status, Some(3));
    assert!(!(run.stdout + &run.stderr).contains("letmein"));
}
