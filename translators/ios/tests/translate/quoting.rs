//! A quote shows the words that could be read, and no others.

use samefate_ios::quote;

#[test]
fn ordinary_lines_and_rows_are_shown_whole() {
    for line in [
        "neighbor 192.0.2.2 route-map PASS-IN in",
        "neighbor KEY-PEERS prefix-list SECRET-NETS out",
        "neighbor 192.0.2.2 send-community both",
        "match community NO-AUTH BLACKHOLE",
        "set community 65000:1 no-export additive",
        "ip community-list standard KEYS permit 65000:1",
        "ip as-path access-list 1 permit ^65000_[0-9]+$",
        "ip prefix-list BYPASS seq 5 permit 10.0.0.0/8 le 24",
        "ip route 10.0.0.0 255.0.0.0 10.0.1.2 name bypass",
        "ip nat inside source route-map KEYSTONE interface Gi0/1 overload",
        "area 0 authentication message-digest",
        "ip ospf authentication key-chain CORE",
        "key chain CORE",
        "set transform-set AES-SHA",
        "service-policy output SHAPE-KEY",
        "vrf forwarding PASSENGERS",
        "switchport trunk allowed vlan add 10,20-29",
        "passive-interface default",
        "authentication port-control auto",
        "ppp authentication chap callin",
        "per tcp any any eq tel log",
        "O*E2 0.0.0.0/0 [110/1] via 10.0.0.2, 1w2d, GigabitEthernet0/1",
        "i L2 10.9.0.0/16 [115/20] via 10.0.0.2, 00:01:02, Vlan10",
        "C 10.0.0.0/24 is directly connected, Gi1",
        "[110/20] via 10.0.0.6, 3d04h, Port-channel1",
        "10.0.0.0/8 is variably subnetted, 4 subnets, 2 masks",
        "10.0.2.2/32 attached Vl10",
        "Internet 10.0.1.2 7 0200.0000.0102 ARPA GigabitEthernet0/1",
        "* 10 0200.0000.0102 dynamic Yes 5 Te3/3,Po10",
        "Gi0/1 Altn BLK 4 128.1 P2p",
    ] {
        assert_eq!(quote(line), line);
    }
}

/// Secrets that look like a name, a keyword and a number.
const SECRETS: [&str; 5] = ["Zq9Xw7Kp", "zebrafish", "login", "default", "31337"];

#[test]
fn a_secret_is_hidden_however_its_keyword_is_typed() {
    for line in [
        "neighbor 192.0.2.2 password @",
        "neighbor 192.0.2.2 pasword @",
        "neighbor 192.0.2.2 pa @",
        "nei 192.0.2.2 pass 7 @",
        "ip ospf authentication-k @",
        "ip ospf mess 1 md @",
        "standby 1 auth @",
        "standby 1 authentication md5 key-string @",
        "vrrp 1 authentication text @",
        "ip nhrp authentication @",
        "tunnel key @",
        "snmp-server comunity @ RO 10",
        "snmp-server co @ RO 10",
        "snmp com @ RO 10",
        "snmp-server host 10.0.0.9 version 2c @",
        "snmp-server h 10.0.0.9 @",
        "snmp-server user @ OPS v2c access 10",
        "crypto isakmp k @ address 10.0.0.2",
        "pre-shared-key local @",
        "radius-server host 10.0.0.9 auth-port 1812 key @",
        "username ann pasword @",
        "enable @",
        "energywise domain D security shared-secret @",
        "vtp pass @",
        "ntp authentication-key 1 md5 @",
        "ip access-group IN in password @",
        "permit tcp any any pasword @",
        "ip route 10.0.0.0 255.0.0.0 10.0.1.2 key @",
        "description the password is @",
        "! the password is @",
        "frobnicate @",
    ] {
        for secret in SECRETS {
            let quoted = quote(&line.replace('@', secret));
            assert!(!quoted.contains(secret), "{quoted}");
        }
    }
}

#[test]
fn a_long_number_is_shown_only_where_a_keyword_announces_it() {
    for line in ["neighbor 192.0.2.2 84721935", "snmp-server 84721935 RO", "crypto isakmp 84721935 address 10.0.0.2"] {
        assert!(!quote(line).contains("84721935"), "{line}");
    }
    for line in ["neighbor 192.0.2.2 remote-as 4200000000", "police 8000000 1500000"] {
        assert_eq!(quote(line), line);
    }
}

#[test]
fn a_word_by_itself_may_be_a_password() {
    for word in ["letmein", "se1", "12345678"] {
        assert_eq!(quote(word), "<hidden>");
    }
}
