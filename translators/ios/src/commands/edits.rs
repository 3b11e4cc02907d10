//! How IOS tells the commands of each mode apart, and what their `no` forms do.
//!
//! A command is a value or a member only if it is off by default, and a value only if no two of its lines can hold at
//! once. One that is not here is never edited away.

use std::sync::LazyLock;

use samefate_syntax::Rule::{
    Block, Group, LastingMember, LastingValue, Logged, Member, NamedBlock, Replayed, Switch, Value,
};
use samefate_syntax::{EditRules, Rule};

use super::modes::Kind;
use crate::words::starts_with_any;

type Table = &'static [(Rule, &'static str)];

const GLOBAL: Table = &[
    (
        Value,
        "hostn[ame], ena[ble] secret, ip default-gateway, sys[tem] mtu routing, \
         ip local policy route-map, ip nat pool *, ip sla schedule *, vtp domain, logg[ing] source-interface, \
         snmp[-server] location, snmp[-server] contact, spanning-tree vlan * priority, ip http port, \
         ip http secure-port, ban[ner] *",
    ),
    (
        Member,
        "ip nat inside source, ip nat outside source, ip name[-server], ntp server, ntp peer, logg[ing] host, \
         snmp[-server] host, ip dhcp excluded-address, radius-server host, tacacs-server host, crypto isakmp key, \
         ip pim rp-address, ip inspect name, ip source binding",
    ),
    // IOS ignores an entry that a list already has.
    (
        LastingMember,
        "ip prefix[-list] * s[eq], ipv6 prefix[-list] * s[eq], ip prefix[-list] * p[ermit], ip prefix[-list] * d[eny], \
         ip as-path access-list * p[ermit], ip as-path access-list * d[eny], ip community-list * p[ermit], \
         ip community-list * d[eny], ip community-list standard * p[ermit], ip community-list standard * d[eny], \
         ip community-list expanded * p[ermit], ip community-list expanded * d[eny]",
    ),
    (Switch, "ip classless, ip source-route, cdp run, lldp run, service dhcp"),
    (
        Block,
        "class-map, class-map _ *, class-map type inspect _ *, policy-map, zone security, key chain, time-range, \
         object-group, ip dhcp pool, ipv6 dhcp pool, radius server, tacacs server, aaa group server, control-plane, \
         router r[ip], router b[gp], router e[igrp], router isis, router ospfv3, ipv6 router, crypto isakmp policy, \
         crypto isakmp profile, crypto map ipv6 * *, crypto ipsec profile, crypto ikev2 profile, crypto ikev2 keyring, \
         crypto ikev2 proposal, crypto ikev2 policy, crypto keyring, crypto pki trustpoint, vrf def[inition], ip vrf, \
         spanning-tree mst configuration, template, flow record, flow exporter, flow monitor, archive",
    ),
    (
        NamedBlock,
        "route-m[ap] * _ *, router o[spf] *, crypto map * *, zone-pair security *, crypto ipsec transform-set *, \
         track *, event manager applet *, ip policy-list *",
    ),
    (
        Group,
        "route-m[ap] *, ip prefix[-list] *, ipv6 prefix[-list] *, ip as-path access-list *, ip community-list *, \
         ip community-list standard *, ip community-list expanded *, user[name] *",
    ),
    (
        Logged,
        "ip prefix[-list] sequence-number, ipv6 prefix[-list] sequence-number, crypto map * client, \
         crypto map * isakmp, crypto map * isakmp-profile, track timer, track resolution",
    ),
    // Several lines may cover one terminal, one VLAN or one community, so only their order tells what holds.
    (Replayed, "lin[e], vlan, vtp m[ode], arp, snmp[-server] com[munity], snmp[-server] g[roup], ntp ac[cess-group]"),
];

const INTERFACE: Table = &[
    (
        Replayed,
        "ip add[ress], ipv6 add[ress], ipv6 en[able], ip access-g[roup], ipv6 tr[affic-filter], sh[utdown], \
         mac-a[ddress], vrf for[warding], ip vrf for[warding], ip unn[umbered], channel-g[roup], autostate, \
         tun[nel] so[urce], tun[nel] dest[ination]",
    ),
    (Logged, "sw[itchport], enc[apsulation]"),
    (LastingMember, "sw[itchport] port-sec[urity], sw[itchport] block, sw[itchport] protected"),
    (Group, "standb[y] *, vrrp *, glbp *"),
    (
        Value,
        "des[cription], mtu, ip mtu, ipv6 mtu, spe[ed], dup[lex], band[width], delay, ip policy, ip verify u[nicast] s[ource], \
         ipv6 verify u[nicast] s[ource], crypto map, zone-member, ip tcp adjust-mss, load-interval, ip ospf cost, \
         ip ospf priority, ip ospf network, ip ospf hello-interval, ip ospf dead-interval, ip ospf mtu-ignore, \
         ip ospf authentication, ip ospf authentication-key, ip ospf message-digest-key *, ip ospf _ area, \
         spanning-tree cost, spanning-tree port-priority, spanning-tree guard, spanning-tree bpduguard, \
         spanning-tree bpdufilter, spanning-tree portfast, standb[y] * priority, standb[y] * preempt, \
         standb[y] * timers, standb[y] * authentication, vrrp * priority, tunnel key, tunnel mode, ip nhrp authentication, ip nhrp network-id, media-type, \
         clock rate, ppp authentication, authentication port-control, access-session port-control",
    ),
    (LastingValue, "standb[y] * preempt delay, band[width] receive, band[width] inherit, band[width] qos-reference"),
    // IOS refuses a second policy in one direction, so it doesn't replace the first.
    (
        Member,
        "ip helper[-address], ip nat inside, ip nat outside, service-policy, ip inspect, ip wccp, \
         standb[y] * track, ip directed-broadcast",
    ),
    (Switch, "ip redirects, ip unreachables, ip prox[y-arp], cdp enable, keepalive, nego[tiation] auto"),
    (NamedBlock, "ser[vice] ins[tance] *"),
    (Block, "vrrp * address-f[amily], pvc, cts manual"),
];

const ROUTER: Table = &[
    (Block, "address-f[amily], af-interface, topology, template"),
    (
        Value,
        "router-id, bgp router-id, eigrp router-id, auto-cost, default-metric, timers bgp, variance, eigrp stub, \
         metric weights, distance eigrp, \
         nei[ghbor] * des[cription], nei[ghbor] * route-map _ in, nei[ghbor] * route-map _ out, \
         nei[ghbor] * prefix-list _ in, nei[ghbor] * prefix-list _ out, nei[ghbor] * update-source, \
         nei[ghbor] * password, nei[ghbor] * shut[down], nei[ghbor] * next-hop-self, nei[ghbor] * weight, \
         nei[ghbor] * ebgp-multihop, nei[ghbor] * timers, nei[ghbor] * route-reflector-client, \
         nei[ghbor] * soft-reconfiguration, nei[ghbor] * maximum-prefix, \
         nei[ghbor] * local-as, nei[ghbor] * unsuppress-map, nei[ghbor] * inherit peer-session, \
         nei[ghbor] * inherit peer-policy, bgp confederation identifier, rd, import map, export map, import ipv4 unicast, export ipv4 unicast",
    ),
    // The `no` form of each of these removes the whole neighbour, or parts of other lines.
    (LastingValue, "nei[ghbor] * remote-as, nei[ghbor] * peer-group"),
    (LastingMember, "redist[ribute], area, nei[ghbor] * send-community, default-information, passive[-interface]"),
    (Member, "net[work], aggregate-address, summary-address, distribute-list, route-target"),
    (
        Switch,
        "auto-summary, synchronization, nei[ghbor] * activate, bgp log-neighbor-changes, \
         bgp default ipv4-unicast, log-adj[acency-changes], version",
    ),
];

/// These are the commands of route maps, class maps, policy maps, crypto maps, pools and the like.
const OTHER_BLOCKS: Table = &[
    (Block, "class, peer"),
    (Value, "set ikev2-profile"),
    (LastingValue, "pre-shared-key, pre-shared-key local, pre-shared-key remote, pre-shared-key address *"),
    (
        Value,
        "des[cription], name, shape *, band[width], prio[rity], fair[-queue], queue-limit, drop, pass, inspect, \
         set dscp, set prec[edence], set cos, set ip dscp, set ip prec[edence], set local-preference, set weight, \
         set tag, set origin, set metric-type, set transform-set, set pfs, mat[ch] add[ress], default-router, \
         dns-server, domain-name, lease, key-s[tring], sh[utdown], encap[sulation], bridge-domain",
    ),
    (LastingValue, "police, band[width] remaining, prio[rity] level, set dscp tunnel, set prec[edence] tunnel"),
    (LastingMember, "conform-action, exceed-action, violate-action, mat[ch] add[ress] local"),
    (
        Member,
        "mat[ch] access-g[roup], mat[ch] prot[ocol], mat[ch] dscp, mat[ch] ip dscp, mat[ch] prec[edence], \
         mat[ch] ip prec[edence], mat[ch] class[-map], mat[ch] any, set peer, service-policy, periodic, host, range, \
         group-object, add[ress]",
    ),
    // Several lines may cover one terminal, so a `no` here may undo a line of another block.
    (Replayed, "access-c[lass], ipv6 access-c[lass], trans[port] in[put], exec"),
];

const KEY_CHAIN: Table =
    &[(Block, "key"), (Value, "key-s[tring], crypto[graphic-algorithm], accept-lifetime, send-lifetime")];

/// The rules for the lines under a global command, or for global commands if there is none.
pub fn rules_under(header: Option<(Kind, &str)>) -> &'static EditRules {
    static RULES: LazyLock<[EditRules; 5]> =
        LazyLock::new(|| [GLOBAL, INTERFACE, ROUTER, KEY_CHAIN, OTHER_BLOCKS].map(EditRules::new));
    let [global, interface, router, key_chain, other] = &*RULES;
    match header {
        None => global,
        Some((Kind::Interface, _)) => interface,
        Some((_, text)) if starts_with_any(text, "router, ipv6 router, vrf def[inition], ip vrf") => router,
        Some((_, text)) if starts_with_any(text, "key chain") => key_chain,
        Some(_) => other,
    }
}

pub fn keywords() -> impl Iterator<Item = &'static str> {
    [GLOBAL, INTERFACE, ROUTER, KEY_CHAIN, OTHER_BLOCKS].into_iter().flatten().flat_map(|row| row.1.split([' ', ',']))
}
