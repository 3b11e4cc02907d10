//! Every line that we know but don't model, and what it can do. A line that is not here is opaque.
//!
//! A phrase matches the start of a line, with or without `no`; one that starts with `no` matches only that form.
//! The longest phrase wins.

use std::sync::LazyLock;

use crate::words::spells;

pub const UNKNOWN: &str = "a command that samefate doesn't know";

/// The packets that an unmodelled line can touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// All; for a line of an interface, all that enter or leave by it.
    Any,
    /// Those that enter by the line's interface.
    Ingress,
    /// Those on ports where some other unmodelled line switches the feature on.
    Featured,
    /// Those on switch ports.
    Switched,
    Ipv6,
    /// Multicasts and broadcasts.
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Packets(Reach),
    /// Gives the router routes that the config doesn't state.
    Learning,
    /// Matters only to a routing protocol.
    Metric,
    /// Guards the router itself, if it names an access list.
    Guard,
    /// Shapes state that we take as given, such as which router is active. Only a change to it is in doubt.
    State,
    /// No packet meets it, but it could change fates.
    Setting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Harmless,
    /// Harmless, and so are the lines under it.
    HarmlessBlock,
    /// Does nothing until a line names it. Its name is the word after the phrase.
    Defines,
    /// Matters to the lines that hold this word.
    Qualifies(&'static str),
    Opaque(Effect, &'static str),
}

use Effect::{Guard, Learning, Metric, Packets, Setting, State};
use Treatment::{Defines, Harmless, HarmlessBlock, Opaque, Qualifies};

const GLOBAL: &[(Treatment, &str)] = &[
    (
        Harmless,
        "hostn[ame], version, service, boot, boot-start-marker, boot-end-marker, enable, user[name], aaa, logg[ing], \
         snmp[-server], snmp mib, ntp, sntp, scheduler, alias, privilege, parser, prompt, security, login, password, \
         license, diagnostic, memory, memory-size, process, exception, file, warm-reboot, configuration, \
         tacacs-server, radius-server, rmon, cdp, lldp, no banner, no mop, multilink bundle-name, \
         subscriber templating, environment, power, platform punt-keepalive, platform qfp utilization, \
         platform console, netconf, netconf-yang, restconf, no vstack, no mpls ip, no dspfarm, mmi, \
         crypto key, crypto pki token, no crypto ipsec nat-transparency, access-list compiled, \
         ip domain, ip domain-[name], ip domain-lookup, ip domain-list, ip name[-server], ip host, ip http, ip ssh, \
         ip scp, ip ftp, ip tftp, ip telnet, ip finger, ip bootp, ip rcmd, ip tacacs, ip radius, ip icmp, \
         ip tcp synwait-time, ip tcp path-mtu-discovery, ip tcp selective-ack, ip tcp window-size, ip tcp timestamp, \
         ip cef, ip classless, ip subnet-zero, ip source-route, ip gratuitous-arps, ip forward-protocol nd, \
         ip flow-export, ip flow-cache, ip flow-egress, ip bgp-community, ip ospf name-lookup, ip vrf forwarding, \
         ip dhcp excluded-address, ip dhcp conflict, ip dhcp ping, ip dhcp use, ip dhcp bootp, ip sla responder, \
         ip sla enable, ip access-list log-update, ip access-list logging, ip access-list persistent, \
         ip admission max-nodata-conns, ip auth-proxy max-nodata-conns, ip audit po, ip audit notify, \
         ipv6 cef, no ipv6 source-route, vlan access-log, vlan internal allocation, \
         vtp domain, vtp password, vtp version, errdisable, udld, port-channel load-balance, switch, system mtu, \
         mac address-table aging-time, mac-address-table aging-time, mac address-table notification, \
         wr[ite], copy run[ning-config] start[up-config], do wr[ite], do sh[ow], ter[minal] len[gth]",
    ),
    (
        HarmlessBlock,
        "line, archive, call-home, redundancy, control-plane, transceiver type, aaa group server, tacacs server, \
         radius server, crypto pki trustpoint, crypto pki certificate, crypto ca trustpoint, crypto ca certificate, \
         ip ssh pubkey-chain, ip dhcp pool, ip flow-top-talkers, flow record, flow exporter, flow monitor, sampler, \
         voice-card, mgcp, gatekeeper",
    ),
    (
        Defines,
        "route-m[ap], ip prefix[-list], ipv6 prefix[-list], ip as-path access-list, ip community-list, \
         ip community-list standard, ip community-list expanded, ip extcommunity-list, ip extcommunity-list standard, \
         ip extcommunity-list expanded, access-list, ipv6 access-l[ist], mac access-list extended, time-range, \
         object-group network, object-group service, object-group ip address, object-group ip port, key chain, \
         class-map, class-map match-any, class-map match-all, policy-map, track, ip sla, ip sla schedule, ip nat pool",
    ),
    (Qualifies("time-range"), "clock"),
    (
        Opaque(Guard, "an access list that guards the router itself"),
        "access-c[lass], ipv6 access-class, snmp[-server] com[munity], snmp[-server] group, snmp[-server] user, \
         snmp[-server] tftp-server-list, snmp[-server] file-transfer, ntp access-group, ip http access-class, \
         ip ssh access-class, ip ssh server access-list, login quiet-mode, netconf-yang ssh, netconf ssh, \
         restconf ipv4, restconf ipv6, tftp-server",
    ),
    (Opaque(Learning, "a routing protocol"), "router, ipv6 router"),
    (Opaque(State, "spanning tree"), "spanning-tree"),
    (Opaque(Setting, "a policy for the router's own traffic"), "service-policy, ip local policy, management-interface"),
    (Opaque(Setting, "a script that can change the config"), "event manager, kron"),
    (Opaque(Setting, "a gateway for when routing is off"), "ip default-gateway"),
    (Opaque(Packets(Reach::Any), "a change to how routes are looked up"), "no ip classless, ip default-network"),
    (Opaque(Packets(Reach::Any), "a static ARP entry"), "arp"),
    (Opaque(Packets(Reach::Featured), "NAT"), "ip nat"),
    (Opaque(State, "which routes a VRF exchanges"), "ip vrf, vrf definition"),
    (Opaque(Packets(Reach::Featured), "IPsec"), "crypto"),
    (
        Opaque(Packets(Reach::Featured), "a stateful firewall"),
        "zone, zone-pair, ip inspect, parameter-map, class-map type, policy-map type, ip reflexive-list",
    ),
    (
        Opaque(Packets(Reach::Switched), "switching"),
        "vlan, vtp, mac address-table, mac-address-table, port-channel, \
         ip dhcp snooping, ip arp inspection, ip igmp snooping, dot1x",
    ),
    (Opaque(Packets(Reach::Ipv6), "IPv6"), "ipv6"),
    (Opaque(Packets(Reach::Any), "translation between IPv4 and IPv6"), "ipv6 nat, nat64"),
    (
        Opaque(Packets(Reach::Group), "multicast routing or broadcast relay"),
        "ip multicast-routing, ip multicast, ip pim, ip igmp, ip msdp, ip mroute, ip forward-protocol",
    ),
];

const INTERFACE: &[(Treatment, &str)] = &[
    (
        Harmless,
        "des[cription], spe[ed], dup[lex], full-duplex, half-duplex, nego[tiation], media-type, mdix, mtu, ip mtu, \
         load-interval, keepalive, carrier-delay, hold-queue, flowcontrol, power inline, clock rate, serial, \
         physical-layer, fair-queue, cdp, lldp, mop, logging event, snmp trap, snmp ifindex, ntp, arp timeout, \
         ip redirects, ip unreachables, ip proxy-arp, ip mask-reply, ip route-cache, ip mroute-cache, ip flow, \
         ip accounting, ip nbar protocol-discovery, no ip directed-broadcast, no ip virtual-reassembly, \
         ip tcp adjust-mss, spanning-tree portfast, udld, channel-protocol, ipv6 nd, ipv6 mtu, ipv6 redirects, \
         ipv6 unreachables, do sh[ow], do wr[ite]",
    ),
    (Opaque(Metric, "a routing metric"), "band[width], delay"),
    (
        Opaque(State, "a routing protocol"),
        "ip rip, ip router, isis, bfd, ip summary-address, ip split-horizon, ip hello-interval, ip hold-time, \
         ip authentication, ip bandwidth-percent, ip next-hop-self",
    ),
    (Opaque(Learning, "a routing protocol"), "ip ospf, ospfv3, ipv6 ospf, ipv6 rip, ipv6 eigrp, ipv6 router"),
    (Opaque(State, "spanning tree"), "spanning-tree"),
    (Opaque(State, "how a link is negotiated"), "sw[itchport] m[ode] dy[namic], sw[itchport] non[egotiate], lacp"),
    (Opaque(State, "which router is the gateway"), "standby, vrrp"),
    (Opaque(State, "where broadcasts are relayed to"), "ip helper[-address]"),
    (
        Opaque(State, "how a link carries packets"),
        "tunnel, ppp, dialer, dialer-group, encap[sulation] ppp, encap[sulation] hdlc, encap[sulation] slip",
    ),
    (Opaque(Packets(Reach::Ingress), "policy routing"), "ip policy"),
    (Opaque(Packets(Reach::Ingress), "a check of the source address"), "ip verify"),
    (Opaque(Packets(Reach::Ingress), "a traffic policy"), "service-policy in[put], rate-limit input"),
    (Opaque(Packets(Reach::Ingress), "switching"), "sw[itchport], storm-control, channel-group"),
    (Opaque(Packets(Reach::Any), "a traffic policy"), "service-policy, rate-limit"),
    (Opaque(Packets(Reach::Any), "NAT"), "ip nat, ip virtual-reassembly"),
    (Opaque(Packets(Reach::Any), "a shared gateway address"), "glbp"),
    (Opaque(Packets(Reach::Any), "an encapsulation"), "encap[sulation], service instance"),
    (Opaque(Packets(Reach::Any), "IPsec"), "crypto map, crypto ipsec client"),
    (Opaque(Packets(Reach::Any), "a stateful firewall"), "zone-member, ip inspect"),
    (Opaque(Packets(Reach::Any), "translation between IPv4 and IPv6"), "ipv6 nat, nat64"),
    (Opaque(Packets(Reach::Ipv6), "IPv6"), "ipv6"),
    (
        Opaque(Packets(Reach::Group), "multicast routing or broadcast relay"),
        "ip pim, ip igmp, ip cgmp, ip dvmrp, ip multicast",
    ),
];

/// Global commands that start like a command of an interface.
const NEVER_IN_INTERFACE: &str = "ip nat inside source, ip nat inside destination, ip nat outside source, ip nat pool, \
    ip nat translation, ip inspect name, ipv6 route, ipv6 router, ipv6 unicast-routing, ipv6 access-l[ist], \
    ipv6 prefix[-list], ntp server, ntp peer, ntp source, ntp access-group, cdp run, lldp run, spanning-tree mode, \
    spanning-tree extend";

/// Lines that belong to the block above them even if they are not indented.
const SUBCOMMANDS: &str = "des[cription], rem[ark], name, match, set, continue, per[mit], den[y], sequence, class, \
    police, periodic, absolute, host, range, group-object, tcp, udp, tcp-udp, icmp, key, key-string, net[work], \
    nei[ghbor], area, router-id, passive[-interface], redist[ribute], default-information, distribute-list, distance, \
    bgp, address-family, exit-address-family, maximum-paths, auto-summary, log-adjacency-changes, version, rd, \
    route-target, login, password, transport, exec, exec-timeout, session-timeout, logging synchronous, \
    privilege level, stopbits, length, history, access-c[lass], ipv6 access-class, service-policy, default-router, \
    dns-server, domain-name, lease, certificate, quit, shut[down]";

/// Commands whose `no` form restores the default. That of any other may switch a default off.
const OFF_BY_DEFAULT: &str = "router, ip nat inside, ip nat outside, ip policy, ip verify, ip unn[umbered], \
    vrf for[warding], ip vrf for[warding], service-policy, crypto map, zone-member, access-c[lass], \
    ip helper[-address]";

type Phrases<T> = Vec<(Vec<&'static str>, T)>;

fn phrases<T: Copy>(table: &[(T, &'static str)]) -> Phrases<T> {
    let split = |&(meaning, list): &(T, &'static str)| {
        list.split(',').map(move |phrase| (phrase.split_whitespace().collect(), meaning))
    };
    table.iter().flat_map(split).collect()
}

/// The meaning of the longest phrase, and the word after it.
fn look_up<'a, T: Copy>(phrases: &Phrases<T>, line: &'a str) -> Option<(T, Option<&'a str>)> {
    let words: Vec<&str> = line.split_whitespace().take(8).collect();
    let start = usize::from(spells(words.first()?, "no"));
    let matched = phrases.iter().filter_map(|(phrase, meaning)| {
        let is_negative = phrase.first() == Some(&"no");
        let from = if is_negative { 0 } else { start };
        let typed = words.get(from..from + phrase.len())?;
        let fits = typed.iter().zip(phrase).all(|(typed, spelling)| spells(typed, spelling));
        fits.then_some((from + phrase.len(), is_negative, *meaning))
    });
    let (length, _, meaning) = matched.max_by_key(|&(length, is_negative, _)| (length, is_negative))?;
    Some((meaning, words.get(length).copied()))
}

/// How to treat a global line, and the word after the phrase that says so.
pub fn global(line: &str) -> Option<(Treatment, Option<&str>)> {
    static PHRASES: LazyLock<Phrases<Treatment>> = LazyLock::new(|| phrases(GLOBAL));
    look_up(&PHRASES, line)
}

pub fn in_interface(line: &str) -> Option<Treatment> {
    static PHRASES: LazyLock<Phrases<Treatment>> = LazyLock::new(|| phrases(INTERFACE));
    look_up(&PHRASES, line).map(|(treatment, _)| treatment)
}

pub fn is_never_in_interface(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| phrases(&[((), NEVER_IN_INTERFACE)]));
    look_up(&PHRASES, line).is_some()
}

pub fn is_off_by_default(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| phrases(&[((), OFF_BY_DEFAULT)]));
    look_up(&PHRASES, line).is_some()
}

pub fn is_subcommand(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| phrases(&[((), SUBCOMMANDS)]));
    look_up(&PHRASES, line).is_some() || line.starts_with(|c: char| c.is_ascii_digit())
}
