//! Every line that we know but don't model, and what it can do. A line that is not here is opaque.
//!
//! A phrase matches the start of a line, with or without `no`; one that starts with `no` matches only that form.
//! The longest phrase wins.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;

use super::phrases::{Found, Phrases};
use crate::words::spells;

pub const UNKNOWN: &str = "a command that samefate doesn't know";
pub const MIRRORING: &str = "port mirroring";

/// The packets that an unmodelled line can touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// All; for a line of an interface, all that enter or leave by it.
    Any,
    /// As `Any`, but it only adds copies, or is assumed to: a difference in the packet's own fate stands.
    Beside,
    /// As `Beside`, where nothing that we model reads or writes the DSCP. Otherwise as `Any`.
    Dscp,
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

const GUARD: Treatment = Opaque(Guard, "an access list that guards the router itself");

const GLOBAL: &[(Treatment, &str)] = &[
    // The system and its hardware.
    (
        Harmless,
        "hostn[ame], version, service, boot, boot-start-marker, boot-end-marker, scheduler, license, diagnostic, \
         memory, memory-size, process, exception, buffers, file, warm-reboot, configuration, upgrade fpd, \
         environment, power, stack-power, facility-alarm, system environment, no system ignore startupconfig, \
         switch * provision, switch * priority, stack-mac, platform punt-keepalive, platform qfp utilization, \
         platform console, platform hardware throughput, platform sslvpn, platform shell, network-clock, \
         network-clock-participate, network-clock-select, subscriber templating, multilink bundle-name, mmi, iox, \
         vstack, setup express, location, clock calendar-valid, resource policy, \
         config-register, energywise, device classifier, device-sensor, platform tcam-parity-error, \
         platform management port, fabric timer, fabric buffer-reserve, system flowcontrol, secure boot-image, \
         secure boot-config, no macro auto monitor, esmc",
    ),
    // Accounts, and the services that manage the router.
    (
        Harmless,
        "ena[ble], user[name], aaa, privilege, parser, prompt, alias, menu, security, login, login on-success, \
         login on-failure, login block-for, login delay, password, password encryption, key config-key, \
         tacacs-server, radius-server, kerberos, ip tacacs, ip radius, crypto key, crypto pki token, \
         crypto pki trustpool, no banner, ip ssh, ip scp, ip ftp, ip tftp, ip telnet, ip http, ip finger, ip identd, \
         ip rcmd, ftp-server, netconf, netconf-yang, restconf, gnxi, gnmi-yang, cns, nmsp, crypto pki crl, \
         crypto engine compliance",
    ),
    // Logs, clocks and monitoring.
    (
        Harmless,
        "logg[ing], snmp[-server], snmp, rmon, ntp, sntp, cdp, lldp, dot11 syslog, cts logging, ip flow-export, \
         ip flow-cache, ip flow-egress, ip flow-capture, ip flow ingress layer2-switched, ip accounting-list, \
         ip accounting-threshold, mls netflow, mls flow, mls nde, mls aging, mls sampling, \
         mac address-table notification, mac-address-table notification, vlan access-log, ip access-list log-update, \
         ip access-list logging, ipv6 access-list log-update, ip sla responder, ip sla enable, ip sla logging, \
         ip sla key-chain, ip sla server, no ip sla auto discovery, ip nat log, epm logging, \
         template data timeout",
    ),
    // What the router itself asks, answers or sends.
    (
        Harmless,
        "ip domain, ip domain-[name], ip domain-lookup, ip domain-list, ip name[-server], ip host, ipv6 host, \
         ip dns, ip bootp, ip icmp, ipv6 icmp, ipv6 hop-limit, ip gratuitous-arps, ip arp gratuitous, ip arp proxy, \
         no mop, ip tcp synwait-time, ip tcp path-mtu-discovery, ip tcp selective-ack, ip tcp window-size, \
         ip tcp timestamp, ip tcp mss, ip tcp ecn, ip tcp queuemax, ip dhcp excluded-address, ip dhcp conflict, \
         ip dhcp ping, ip dhcp use, ip dhcp bootp, ip dhcp binding, ip dhcp database, ip dhcp snooping database, \
         ip dhcp-server, ip dhcp-client broadcast-flag, ccm-manager, sccp, no dspfarm",
    ),
    // Speed, queues and timers. A packet's length and its options are out of scope.
    (
        Harmless,
        "ip cef, ip cef optimize, ip cef load-sharing, ip cef accounting, ipv6 cef, mls ip cef load-sharing, \
         mls cef error, port-channel load-balance, access-list compiled, ip access-list persistent, \
         ip routing protocol purge, ip spd, ipv6 spd, mls qos srr-queue, mls qos queue-set, \
         qos queue-softmax-multiplier, system mtu, system jumbomtu, errdisable, udld, \
         mac address-table aging-time, mac-address-table aging-time, vlan internal allocation, \
         ip source-route, ipv6 source-route",
    ),
    // Defaults, notation, and exec commands.
    (
        Harmless,
        "ip classless, ip subnet-zero, ip forward-protocol nd, ip bgp-community, ip ospf name-lookup, \
         route-tag notation, ip prefix-list sequence-number, ip vrf forwarding, \
         ip admission max-nodata-conns, \
         ip auth-proxy max-nodata-conns, ip audit po, ip audit notify, ip ips po, wr[ite], \
         copy run[ning-config] start[up-config], do wr[ite], do sh[ow], ter[minal] len[gth]",
    ),
    (
        HarmlessBlock,
        "lin[e], archive, call-home, redundancy, control-plane, transceiver type, stack-power stack, \
         stack-power switch, location civic-location, parser view, aaa group server, aaa server radius, \
         aaa attribute list, aaa common-criteria, tacacs server, radius server, ldap server, crypto pki trustpoint, \
         crypto pki certificate, crypto pki server, crypto pki trustpool policy, crypto pki profile, \
         crypto ca trustpoint, crypto ca certificate, crypto key pubkey-chain, ip ssh pubkey-chain, \
         ip ssh server certificate, logging tls-profile, pnp profile, wsma, telemetry ietf, telemetry receiver, \
         ip dhcp pool, ip dhcp class, ipv6 dhcp pool, ip dns view, ip dns view-list, ip ddns update method, \
         ip flow-top-talkers, ip flow-aggregation, flow record, flow exporter, flow monitor, sampler, et-analytics, \
         voice, voice-card, voice-port, dial-peer, sip-ua, mgcp, gateway, gatekeeper, telephony-service, \
         call-manager-fallback, ephone, ephone-dn, dspfarm profile, sccp ccm group",
    ),
    (
        Defines,
        "route-m[ap], ip prefix[-list], ipv6 prefix[-list], ip as-path access-list, ip community-list, \
         ip community-list standard, ip community-list expanded, ip extcommunity-list, ip extcommunity-list standard, \
         ip extcommunity-list expanded, access-list, ipv6 access-l[ist], mac access-list extended, time-range, \
         object-group network, object-group service, object-group ip address, object-group ip port, key chain, \
         class-map, class-map match-any, class-map match-all, policy-map, track, ip sla, ip sla schedule, ip nat pool, \
         ip sla monitor, ip sla monitor schedule, ip sla reaction-configuration, rtr, rtr schedule, table-map, \
         arp access-list",
    ),
    (Qualifies("time-range"), "clock"),
    (Qualifies("helper-address"), "service dhcp, ip dhcp relay, ip dhcp smart-relay"),
    (Qualifies("mpls"), "no mpls ip, no mpls traffic-eng"),
    (Qualifies("crypto"), "no crypto ipsec nat-transparency"),
    (Qualifies("port-control"), "aaa authentication dot1x, aaa authorization network"),
    (Qualifies("wccp"), "ip wccp check"),
    (Qualifies("protocol"), "ip nbar"),
    (Qualifies("track"), "track timer, track resolution, ip sla group schedule"),
    (
        GUARD,
        "access-c[lass], ipv6 access-class, snmp[-server] com[munity], snmp[-server] group, snmp[-server] user, \
         snmp[-server] tftp-server-list, snmp[-server] file-transfer, ntp access-group, ip http access-class, \
         ip ssh access-class, ip ssh server access-list, login quiet-mode, netconf-yang ssh, netconf ssh, \
         restconf ipv4, restconf ipv6, tftp-server",
    ),
    (Opaque(Learning, "a routing protocol"), "router, ipv6 router, aaa route download"),
    (Opaque(State, "spanning tree"), "spanning-tree"),
    (Opaque(State, "which VLANs are learnt"), "vtp domain, vtp password, vtp version"),
    (Opaque(State, "which router is active"), "redundancy inter-device, application redundancy, fhrp"),
    (Opaque(State, "how failures are detected"), "bfd, bfd-template"),
    (Opaque(State, "how a link is dialled"), "dialer-list, chat-script, isdn, ip local pool"),
    (
        Opaque(State, "which hardware is in use"),
        "controller, card type, hw-module, sdm prefer, switch, stackwise-virtual, no power enable, app-hosting",
    ),
    (Opaque(State, "wireless access points"), "ap, wireless"),
    (Opaque(State, "a default that other features rest on"), "no ip cef, no ip subnet-zero"),
    (Opaque(Setting, "a filter on IP options"), "ip options"),
    (Opaque(Setting, "a filter on the router's own traffic"), "ip access-list match-local-traffic"),
    (
        Opaque(Setting, "a check on the hosts of a port"),
        "ip dhcp snooping, ip arp inspection, ip source binding, ip device tracking, device-tracking, dot1x, \
         authentication mac-move, authentication critical, authentication logging, access-session, service-template",
    ),
    (Opaque(Setting, "a template for interfaces"), "template"),
    (
        Opaque(Setting, "a policy for the router's own traffic"),
        "service-policy, ip local policy, management-interface, ip receive, mls rate-limit, platform rate-limit",
    ),
    (Opaque(Packets(Reach::Dscp), "QoS marking"), "mls qos"),
    (Opaque(Setting, "QoS marking"), "mls qos map, auto qos"),
    (Opaque(Packets(Reach::Featured), "redirection to a cache"), "ip wccp"),
    (Opaque(Packets(Reach::Beside), MIRRORING), "monitor session"),
    (Opaque(Setting, "a script that can change the config"), "event manager, kron, macro auto"),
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
    (Opaque(Packets(Reach::Switched), "switching"), "vlan, vtp, mac address-table, mac-address-table, port-channel"),
    (Opaque(Packets(Reach::Any), "a VLAN that is switched off"), "shut[down] vlan"),
    (Opaque(Packets(Reach::Ipv6), "IPv6"), "ipv6, prefix-delegation"),
    (Opaque(Packets(Reach::Any), "translation between IPv4 and IPv6"), "ipv6 nat, nat64"),
    (
        Opaque(Packets(Reach::Group), "multicast routing or broadcast relay"),
        "ip multicast-routing, ip multicast, ip pim, ip igmp, ip msdp, ip mroute, ip forward-protocol, \
         mls ip multicast",
    ),
];

const INTERFACE: &[(Treatment, &str)] = &[
    // The wire, and how soon a link comes and goes.
    (
        Harmless,
        "des[cription], macro description, location, spe[ed], dup[lex], full-duplex, half-duplex, nego[tiation], \
         nonegotiate, media-type, mdix, fec, flowcontrol, power inline, power efficient-ethernet, clock rate, \
         clock source, clockrate, serial, physical-layer, dsl, atm ilmi-keepalive, keepalive, carrier-delay, \
         dampening, link debounce, udld, channel-protocol, lacp rate, spanning-tree portfast, \
         spanning-tree link-type, energywise, dsu, framing, cablelength, crc, scramble, service-module t1, \
         service-module e1",
    ),
    // Lengths, queues and caches.
    (
        Harmless,
        "mtu, ip mtu, ipv6 mtu, ip tcp adjust-mss, ipv6 tcp adjust-mss, hold-queue, fair-queue, tx-ring-limit, \
         srr-queue, wrr-queue, rcv-queue, priority-queue, queue-set, max-reserved-bandwidth, ip route-cache, \
         ip mroute-cache, ip load-sharing, port-channel load-balance, clns route-cache, random-detect",
    ),
    // Monitoring.
    (
        Harmless,
        "load-interval, logging event, snmp trap, snmp ifindex, rmon, ip flow, ipv6 flow, datalink flow, \
         mls netflow, ip accounting, ip nbar protocol-discovery, et-analytics, history bps, history pps, \
         storm-control action trap",
    ),
    // What the router itself sends.
    (
        Harmless,
        "cdp, lldp, mop, ntp, arp timeout, ip redirects, ip unreachables, ip proxy-arp, ip local-proxy-arp, ip mask-reply, \
         ip information-reply, ip irdp, ip ddns, ipv6 nd, ipv6 nd ra, ipv6 redirects, ipv6 unreachables, \
         ipv6 nd prefix default, ipv6 dhcp server, h323-gateway",
    ),
    (Harmless, "no ip directed-broadcast, no ip virtual-reassembly, no mpls ip, do sh[ow], do wr[ite]"),
    (Opaque(Metric, "a routing metric"), "band[width], delay"),
    (
        Opaque(State, "a routing protocol"),
        "ip rip, ip router, isis, bfd, ip summary-address, ip split-horizon, ip hello-interval, ip hold-time, \
         ip authentication, ip bandwidth-percent, ip next-hop-self",
    ),
    (Opaque(Learning, "a routing protocol"), "ip ospf, ospfv3, ipv6 ospf, ipv6 rip, ipv6 eigrp, ipv6 router"),
    (Opaque(Learning, "a route from router advertisements"), "ipv6 nd autoconfig"),
    (Opaque(State, "spanning tree"), "spanning-tree"),
    (Opaque(State, "how a link is negotiated"), "sw[itchport] m[ode] dy[namic], sw[itchport] non[egotiate], lacp"),
    (Opaque(State, "which VLANs are learnt"), "vtp"),
    (Opaque(State, "which router is the gateway"), "standb[y], vrrp"),
    (Opaque(State, "where broadcasts are relayed to"), "ip helper[-address], ip dhcp relay, ipv6 dhcp relay"),
    (Opaque(State, "how an address is asked for"), "ip dhcp client"),
    // These only drop, and only what a misbehaving host sends.
    (
        Opaque(Setting, "a check on the hosts of a port"),
        "sw[itchport] port-sec[urity], storm-control, ip dhcp snooping trust, ip dhcp snooping limit, \
         ip arp inspection trust, ip arp inspection limit, ip device tracking maximum, device-tracking",
    ),
    (Opaque(Setting, "how hosts are authenticated"), "authentication, access-session, dot1x, mab"),
    (
        Opaque(Packets(Reach::Ingress), "port authentication"),
        "authentication port-control, access-session port-control, dot1x port-control",
    ),
    (Opaque(Setting, "QoS marking"), "mls qos trust, mls qos cos, mls qos vlan-based, auto qos, trust device"),
    (Opaque(Packets(Reach::Beside), "directed broadcasts"), "ip directed-broadcast"),
    (
        Opaque(State, "how a link carries packets"),
        "tunnel, ip nhrp, ppp, dialer, dialer-group, encap[sulation] ppp, encap[sulation] hdlc, encap[sulation] slip",
    ),
    (Opaque(Packets(Reach::Ingress), "policy routing"), "ip policy"),
    (Opaque(Packets(Reach::Ingress), "a check of the source address"), "ip verify"),
    (Opaque(Packets(Reach::Ingress), "a traffic policy"), "service-policy in[put], rate-limit input"),
    (Opaque(Packets(Reach::Ingress), "switching"), "sw[itchport], channel-group"),
    (Opaque(Packets(Reach::Any), "a traffic policy"), "service-policy, rate-limit"),
    (Opaque(Packets(Reach::Any), "NAT"), "ip nat, ip virtual-reassembly"),
    (Opaque(Packets(Reach::Any), "redirection to a cache"), "ip wccp"),
    (Opaque(Packets(Reach::Any), "a shared gateway address"), "glbp"),
    (Opaque(Packets(Reach::Any), "an encapsulation"), "encap[sulation], service instance"),
    (Opaque(Packets(Reach::Any), "IPsec"), "crypto map, crypto ipsec client"),
    (Opaque(Packets(Reach::Any), "a stateful firewall"), "zone-member, ip inspect"),
    (Opaque(Packets(Reach::Any), "translation between IPv4 and IPv6"), "ipv6 nat, nat64"),
    (Opaque(Packets(Reach::Ipv6), "IPv6"), "ipv6, ipv6 nd raguard, ipv6 nd inspection, ipv6 nd suppress attach-policy"),
    (Opaque(Packets(Reach::Ipv6), "a prefix that becomes a connected route"), "ipv6 nd prefix"),
    (
        Opaque(Packets(Reach::Group), "multicast routing or broadcast relay"),
        "ip pim, ip igmp, ip cgmp, ip dvmrp, ip multicast",
    ),
];

/// Global commands that start like a command of an interface.
const NEVER_IN_INTERFACE: &str = "\
    ip wccp check, ip wccp * redirect-list, ip wccp * group-list, \
    ip nat inside source, ip nat inside destination, ip nat outside source, ip nat pool, \
    ip nat translation, ip inspect name, ipv6 route, ipv6 router, ipv6 unicast-routing, ipv6 access-l[ist], \
    ipv6 prefix[-list], ntp server, ntp peer, ntp source, ntp access-group, cdp run, lldp run, spanning-tree mode, \
    spanning-tree extend, spanning-tree mst configuration, spanning-tree vlan * priority, spanning-tree vlan * root, \
    spanning-tree mst * priority, spanning-tree portfast default, spanning-tree portfast edge default, \
    spanning-tree portfast bpduguard, spanning-tree portfast bpdufilter, spanning-tree portfast edge bpduguard, \
    spanning-tree portfast edge bpdufilter, dot1x system-auth-control, authentication mac-move, \
    access-session mac-move, device-tracking policy, ip pim rp-address, ip pim ssm, ipv6 cef, ipv6 dhcp pool, \
    ipv6 multicast-routing, ipv6 nd raguard policy, location civic-location, vtp m[ode], vtp domain, vtp password, \
    vtp version, vtp pruning";

/// Lines that belong to the block above them even if they are not indented.
const SUBCOMMANDS: &str = "des[cription], rem[ark], name, match, set, continue, per[mit], den[y], sequence, class, \
    police, periodic, absolute, host, range, group-object, tcp, udp, tcp-udp, icmp, key, key-string, net[work], \
    nei[ghbor], area, router-id, passive[-interface], redist[ribute], default-information, distribute-list, distance, \
    bgp, address-family, exit-address-family, maximum-paths, auto-summary, log-adjacency-changes, version, rd, \
    aggregate-address, auto-cost, default-metric, offset-list, summary-address, synchronization, \
    route-target, login, password, transport, exec, exec-timeout, session-timeout, logging synchronous, \
    privilege level, stopbits, length, history, access-c[lass], ipv6 access-class, service-policy, default-router, \
    dns-server, domain-name, lease, certificate, quit, shut[down], \
    enrollment, subject-name, revocation-check, rsakeypair, fqdn, serial-number, key-hash, log config, notify, \
    hidekeys, path, maximum, write-memory, time-period, mode, main-cpu, auto-sync, server, server-private, client, \
    address, timeout, retransmit, source, destination, collect, record, exporter, cache, export-protocol, \
    template data timeout, top, sort-by, option, import, netbios-name-server, next-server, bootfile, client-identifier, \
    hardware-address, contact-email-addr, profile, active, absolute-timeout, escape-character, width, speed, \
    flowcontrol, modem, rotary, activation-character, authorization, accounting, icmp-echo, udp-jitter, frequency, \
    threshold, delay, bandwidth, priority, shape, fair-queue, random-detect, queue-limit, encr[yption], hash, \
    group, authentication, lifetime, eigrp, instance, revision, action, clock source, framing, linecode";

/// Lines of a block that change no fate, whatever the block.
const COMMENTS: &str = "des[cription], rem[ark], nei[ghbor] * des[cription], log-adj[acency-changes], \
    bgp log-neighbor-changes, eigrp log-neighbor-changes, eigrp log-neighbor-warnings, exit-address-family";

/// Commands whose `no` form restores the default. That of any other may switch a default off.
const OFF_BY_DEFAULT: &str = "router, ip nat inside, ip nat outside, ip policy, ip verify, ip unn[umbered], \
    vrf for[warding], ip vrf for[warding], service-policy, crypto map, zone-member, access-c[lass], \
    ip helper[-address]";

const LIST_MARKS: &[&str] = &["access-c[lass]", "access-g[roup]", "access-l[ist]", "acl"];
/// The rest of such a line is free text, or the name of another command.
const MENTIONS_COMMANDS: &[&str] = &["alias", "level", "commands", "menu", "do", "location", "contact"];

/// A harmless phrase must not swallow a longer one that was typed short, as in `snmp-server f`.
fn treatment<'a>(phrases: &Phrases<Treatment>, line: &'a str) -> Option<Found<'a, Treatment>> {
    let found = phrases.longest(line)?;
    let is_harmless = |found: &Found<_>| matches!(found.meaning, Harmless | HarmlessBlock);
    let longer = is_harmless(&found).then(|| phrases.longest_abbreviated(line)).flatten();
    let found = longer.filter(|longer| longer.length > found.length && !is_harmless(longer)).unwrap_or(found);
    let is_guard = is_harmless(&found) && !is_comment(line) && names_list(line, found.length);
    Some(if is_guard { Found { meaning: GUARD, ..found } } else { found })
}

/// Many services take a list of who may use them, as in `username NAME access-class 10`.
fn names_list(line: &str, keywords: usize) -> bool {
    let words = line.split_whitespace();
    let is_mark = |word: &str| LIST_MARKS.iter().any(|mark| spells(word, mark));
    words.clone().skip(keywords).tuple_windows().any(|(word, _name)| is_mark(word))
        && !words.take(8).any(|word| MENTIONS_COMMANDS.iter().any(|mark| spells(word, mark)))
}

/// How to treat a line under a harmless header.
pub fn in_harmless_block(line: &str) -> Treatment {
    match global(line) {
        None | Some((Defines, _)) if names_list(line, 0) => GUARD,
        found => found.map_or(Harmless, |(treatment, _)| treatment),
    }
}

fn list(phrases: &'static str) -> Phrases<()> {
    Phrases::new(&[((), phrases)])
}

static GLOBAL_PHRASES: LazyLock<Phrases<Treatment>> = LazyLock::new(|| Phrases::new(GLOBAL));

/// How to treat a global line, and the word after the phrase that says so.
pub fn global(line: &str) -> Option<(Treatment, Option<&str>)> {
    treatment(&GLOBAL_PHRASES, line).map(|found| (found.meaning, found.next))
}

pub fn in_interface(line: &str) -> Option<Treatment> {
    static PHRASES: LazyLock<Phrases<Treatment>> = LazyLock::new(|| Phrases::new(INTERFACE));
    treatment(&PHRASES, line).map(|found| found.meaning)
}

pub fn is_never_in_interface(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| list(NEVER_IN_INTERFACE));
    PHRASES.longest(line).is_some()
}

pub fn is_off_by_default(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| list(OFF_BY_DEFAULT));
    PHRASES.longest(line).is_some()
}

pub fn is_comment(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| list(COMMENTS));
    PHRASES.longest(line).is_some()
}

/// A longer global phrase wins: `key 1` belongs to a block, but `key chain` opens one.
pub fn is_subcommand(line: &str) -> bool {
    static PHRASES: LazyLock<Phrases<()>> = LazyLock::new(|| list(SUBCOMMANDS));
    let is_longest = |found: Found<()>| GLOBAL_PHRASES.longest(line).is_none_or(|it| it.length <= found.length);
    PHRASES.longest(line).is_some_and(is_longest) || is_data(line)
}

/// Whether the word is a keyword of some command here.
pub fn has_keyword(word: &str) -> bool {
    static KEYWORDS: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let rows = GLOBAL.iter().chain(INTERFACE).map(|row| row.1).chain([NEVER_IN_INTERFACE, SUBCOMMANDS]);
        rows.flat_map(|row| row.split([' ', ','])).map(|keyword| keyword.replace(['[', ']'], "")).collect()
    });
    KEYWORDS.contains(&word.to_lowercase())
}

/// A numbered entry, or a row of a certificate or a key.
pub fn is_data(line: &str) -> bool {
    let is_hex = |word: &str| word.len().is_multiple_of(2) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    line.trim_start().starts_with(|c: char| c.is_ascii_digit()) || line.split_whitespace().all(is_hex)
}
