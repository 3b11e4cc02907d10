//! The lines that only state a default, as `show running-config all` prints them.

use std::sync::LazyLock;

use itertools::Itertools;
use samefate_device::config::Config;
use samefate_device::interface_name::Medium;
use samefate_device::opaque::OpaqueLine;
use samefate_syntax::Phrases;

use crate::words::{after, starts_with_any, without_no};

/// Each is a whole line. Defaults that differ between platforms or releases are left out.
const GLOBAL: &str = "no ip arp poll, ip forward-protocol udp, ip forward-protocol udp tftp, ip forward-protocol udp domain, \
    ip forward-protocol udp time, ip forward-protocol udp nameserver, ip forward-protocol udp tacacs, \
    ip forward-protocol udp netbios-ns, ip forward-protocol udp netbios-dgm, ip forward-protocol udp bootps, \
    ip forward-protocol udp bootpc, no ip forward-protocol sdns, no ip forward-protocol spanning-tree, \
    no ip forward-protocol turbo-flood, no ip multicast-routing, no ip multicast-routing distributed, \
    no ipv6 multicast-routing, ip multicast route-limit 2147483647, ip pim dm-fallback, ip pim autorp, \
    no ip pim bidir-enable, ip pim bidir-offer-interval 100 msec, ip pim bidir-offer-limit 3, \
    ip pim v1-rp-reachability, ip pim log-neighbor-changes, ip igmp snooping, ip igmp snooping vlan *, \
    ip igmp snooping report-suppression, ip igmp snooping last-member-query-interval 1000, \
    ip igmp snooping last-member-query-count 2, ip igmp snooping robustness-variable 2, no ip igmp snooping querier, \
    no ip igmp ssm-map enable, ip igmp ssm-map query dns, no ipv6 mld snooping, no ipv6 cef, no ipv6 source-route, \
    ipv6 hop-limit 64, no service config, no ip dhcp snooping, ip dhcp snooping information option, \
    ip dhcp snooping verify mac-address, ip dhcp snooping verify no-relay-agent-address, \
    no ip dhcp snooping information option allow-untrusted, no dot1x system-auth-control, \
    no authentication mac-move permit, no mls qos, mls qos rewrite ip dscp, no ip options drop, \
    ip sticky-arp, no ip default-gateway, no ip local policy, \
    no ip route profile, ip route static inter-vrf, ip route static adjust-time 60, \
    vtp version 1, no vtp pruning, no vtp password, spanning-tree extend system-id, \
    spanning-tree etherchannel guard misconfig, spanning-tree transmit hold-count 6, spanning-tree bridge assurance, \
    no spanning-tree loopguard default, no spanning-tree uplinkfast, no spanning-tree backbonefast, \
    no spanning-tree logging, spanning-tree portfast normal default, no spanning-tree portfast default, \
    no spanning-tree portfast bpduguard default, no spanning-tree portfast bpdufilter default, \
    no spanning-tree portfast edge bpduguard default, no spanning-tree portfast edge bpdufilter default, \
    spanning-tree vlan * priority 32768, spanning-tree vlan * hello-time 2, spanning-tree vlan * forward-time 15, \
    spanning-tree vlan * max-age 20, no vlan dot1q tag native, no bridge irb, no bridge crb, mpls ip, \
    mpls ip propagate-ttl, mpls label protocol ldp, no mpls traffic-eng tunnels, no fhrp version vrrp v3, \
    fhrp version vrrp v2, bfd slow-timers 1000, service dhcp, cdp timer 60, cdp holdtime 180, cdp advertise-v2, \
    lldp timer 30, lldp holdtime 120, lldp reinit 2";

const INTERFACE: &str = "arp arpa, encapsulation arpa, ip split-horizon, ip split-horizon eigrp *, \
    ip next-hop-self eigrp *, ip igmp query-interval 60, ip igmp query-max-response-time 10, ip igmp version 2, \
    ip igmp last-member-query-interval 1000, ip igmp last-member-query-count 2, ip igmp v3-query-max-response-time 10, \
    ip igmp snooping tcn flood, ip pim dr-priority 1, ip pim query-interval 30, ip pim join-prune-interval 60, \
    ip mfib forwarding input, ip mfib forwarding output, ip mfib cef input, ip mfib cef output, \
    ipv6 mfib forwarding input, ipv6 mfib forwarding output, ipv6 mfib cef input, ipv6 mfib cef output, \
    ip sticky-arp, no ip local-proxy-arp, no ip irdp, no ip unnumbered, no ip helper-address, no ip policy, \
    no ip nat enable, no ip nat inside, no ip nat outside, no ip verify source, no ip dhcp relay information trusted, \
    no ip dhcp snooping trust, no ip dhcp snooping limit rate, ip dhcp snooping limit rate 4294967295, \
    no ip dhcp snooping information option allow-untrusted, no ip arp inspection trust, \
    ip arp inspection limit rate 15, ip arp inspection limit rate 15 burst interval 1, no bgp-policy source ip-prec-map, \
    no bgp-policy source ip-qos-map, no bgp-policy destination ip-prec-map, no bgp-policy destination ip-qos-map, \
    no switchport protected, no switchport block multicast, no switchport block unicast, no switchport port-security, \
    no switchport autostate exclude, no switchport vepa enabled, switchport voice vlan none, \
    switchport port-security violation shutdown, switchport port-security aging time 0, \
    switchport port-security aging type absolute, no switchport port-security aging static, \
    no switchport port-security mac-address sticky, switchport trunk pruning vlan 2-1001, \
    spanning-tree port-priority 128, spanning-tree cost 0, no spanning-tree guard, no spanning-tree bpduguard, \
    no spanning-tree bpdufilter, mls qos cos 0, no mls qos trust, no mls qos vlan-based, no mab, vtp, \
    lacp port-priority 32768, authentication port-control force-authorized, access-session port-control force-authorized, \
    authentication host-mode single-host, authentication control-direction both, no authentication open, \
    no authentication periodic, authentication violation shutdown, dot1x timeout quiet-period 60, \
    dot1x timeout tx-period 30, dot1x timeout supp-timeout 30, dot1x timeout server-timeout 0, dot1x max-req 2, \
    dot1x max-reauth-req 2, keepalive 10, cdp enable, lldp transmit, lldp receive, media-type auto-select, \
    ipv6 nd ra lifetime 1800, ipv6 nd router-preference medium, no ipv6 nd managed-config-flag, \
    ipv6 nd prefix framed-ipv6-prefix, ip ospf priority 1, ip ospf retransmit-interval 5, ip ospf transmit-delay 1, \
    standby * priority 100, standby * timers 3 10, no standby * preempt, standby * authentication cisco, \
    standby redirect, standby delay minimum 0 reload 0, standby mac-refresh 10, vrrp * priority 100, vrrp * preempt";

const OSPF: &str = "maximum-paths 4, distance 110, auto-cost reference-bandwidth 100, capability opaque, capability lls, \
    capability transit, compatible rfc1583, discard-route external 254 internal 110";

const EIGRP: &str = "maximum-paths 4, distance eigrp 90 170, variance 1, metric weights 0 1 0 1 0 0, \
    metric maximum-hops 100, traffic-share balanced, timers active-time 3";

const BGP: &str = "bgp fast-external-fallover, bgp default local-preference 100, bgp default ipv4-unicast, \
    bgp client-to-client reflection, bgp enforce-first-as, distance bgp 20 200 200, maximum-paths 1, \
    maximum-paths ibgp 1, bgp scan-time 60, timers bgp 60 180, timers bgp 60 180 0, no bgp always-compare-med, \
    no bgp deterministic-med, bgp nexthop trigger enable, bgp nexthop trigger delay 5, bgp update-delay 120, \
    bgp transport path-mtu-discovery, bgp aggregate-timer 30";

const ETHERNET_MTU: u32 = 1500;

/// Takes out the opaque lines that state a default, unless another line of their block may have changed that setting.
pub fn drop_stated(config: &mut Config) {
    static PHRASES: LazyLock<[Phrases<()>; 5]> = LazyLock::new(|| TABLES.map(Phrases::list));
    let [global, of_interface, ospf, eigrp, bgp] = &*PHRASES;
    let blocks = [("router ospf", ospf), ("router eigrp", eigrp), ("router bgp", bgp)];
    let table_for = |context: &str| {
        let of_block = || blocks.iter().find(|(header, _)| after(context, header).is_some()).map(|&(_, table)| table);
        if context.is_empty() { Some(global) } else { of_block() }
    };
    drop_from(&mut config.opaque_lines, |line| {
        table_for(&line.context).is_some_and(|table| is_listed(table, &line.text))
    });
    for interface in config.interfaces.values_mut() {
        let has_usual_mtu = config.system_mtu.is_none()
            && interface.name.medium() == Medium::Ethernet
            && [interface.mtu, interface.ip_mtu].into_iter().flatten().all(|bytes| bytes == ETHERNET_MTU);
        let is_usual_mtu = |text: &str| has_usual_mtu && starts_with_any(text, "mtu, ip mtu");
        drop_from(&mut interface.opaque_lines, |line| is_listed(of_interface, &line.text) || is_usual_mtu(&line.text));
    }
}

fn is_listed(table: &Phrases<()>, line: &str) -> bool {
    let is_negated = after(line, "no").is_some();
    table.longest(line).is_some_and(|found| found.next.is_none() && is_negated == (found.phrase.first() == Some(&"no")))
}

fn drop_from(lines: &mut Vec<OpaqueLine>, is_default: impl Fn(&OpaqueLine) -> bool) {
    let (defaults, others): (Vec<_>, Vec<_>) = lines.iter().partition(|line| is_default(line));
    let idle = defaults.into_iter().filter(|line| {
        !others.iter().any(|other| {
            other.context.is_empty() == line.context.is_empty() && may_share_setting(&line.text, &other.text)
        })
    });
    let idle = idle.map(|line| (line.place, line.text.clone())).collect_vec();
    lines.retain(|line| !idle.iter().any(|(place, text)| (*place, text) == (line.place, &line.text)));
}

/// A line that is on by default ends in its value, if it has one. Lists of numbers may overlap, so any two count as equal.
fn may_share_setting(default: &str, other: &str) -> bool {
    let mut words = without_no(default).split_whitespace().collect_vec();
    let ends_in_number = words.last().is_some_and(|last| last.starts_with(|c: char| c.is_ascii_digit()));
    if after(default, "no").is_none() && (words.len() > 2 || ends_in_number) {
        let keywords = words.iter().rposition(|word| !word.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(0);
        words.truncate(if ends_in_number { keywords + 1 } else { keywords });
    }
    let is_alike = |(own, its): (&str, &str)| {
        let is_numeric = [own, its].iter().all(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        is_numeric || own.bytes().zip(its.bytes()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
    };
    let others = without_no(other).split_whitespace();
    others.clone().count() >= words.len().min(2) && words.into_iter().zip(others).all(is_alike)
}

pub(super) const TABLES: [&str; 5] = [GLOBAL, INTERFACE, OSPF, EIGRP, BGP];
