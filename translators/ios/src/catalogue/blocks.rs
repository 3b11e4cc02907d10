//! The commands of blocks that we don't model.

use samefate_device::opaque::Footprint::{Packets, Setting, State};
use samefate_device::opaque::PacketScope;

use super::treatment::Treatment;
use super::treatment::Treatment::{Inert, Opaque, Service};

/// Lines that belong to the block above them even if they are not indented.
pub(super) const SUBCOMMANDS: &str = "des[cription], rem[ark], name, match, set, continue, per[mit], den[y], sequence, class, \
    police, periodic, absolute, host, range, group-object, tcp, udp, tcp-udp, icmp, key, key-string, net[work], \
    nei[ghbor], area, router-id, passive[-interface], redist[ribute], default-information, distribute-list, distance, \
    bgp, address-family, maximum-paths, auto-summary, log-adjacency-changes, version, rd, \
    aggregate-address, auto-cost, default-metric, offset-list, summary-address, synchronization, \
    peer, pre-shared-key, variance, max-metric, metric, summary-metric, traffic-share, autonomous-system, af-interface, topology, \
    route-target, login, password, transport, exec, exec-timeout, session-timeout, logging synchronous, \
    privilege level, stopbits, length, history, access-c[lass], ipv6 access-class, service-policy, default-router, \
    dns-server, domain-name, lease, certificate, quit, shut[down], \
    enrollment, subject-name, revocation-check, rsakeypair, fqdn, serial-number, key-hash, log config, notify, \
    hidekeys, path, maximum, write-memory, time-period, mode, main-cpu, auto-sync, server, server-private, client, \
    address, timeout, retransmit, source, destination, collect, record, exporter, cache, export-protocol, \
    template data timeout, top, sort-by, option, import, netbios-name-server, next-server, bootfile, client-identifier, \
    hardware-address, contact-email-addr, profile, active, absolute-timeout, escape-character, width, speed, \
    flowcontrol, modem, rotary, vacant-message, refuse-message, activation-character, authorization, accounting, icmp-echo, udp-jitter, frequency, \
    threshold, delay, bandwidth, priority, shape, fair-queue, random-detect, queue-limit, encr[yption], hash, \
    group, authentication, lifetime, eigrp, instance, revision, action, clock source, framing, linecode";

/// Lines of a block that change no fate, whatever the block.
pub(super) const COMMENTS: &str = "des[cription], rem[ark], nei[ghbor] * des[cription], log-adj[acency-changes], \
    bgp log-neighbor-changes, eigrp log-neighbor-changes, eigrp log-neighbor-warnings";

const HOST_ROUTES: Treatment = Opaque(State, "which addresses and routes hosts are given");

/// Any other line of a DHCP pool is opaque.
pub(super) const DHCP_POOL: (&[(Treatment, &str)], Treatment) = (
    &[
        (
            Inert,
            "dns-server, domain-name, lease, netbios-name-server, netbios-node-type, next-server, bootfile, \
             client-name, utilization, sntp, information refresh, option",
        ),
        // These options are the mask, the gateway, and static routes.
        (HOST_ROUTES, "option 1, option 3, option 33, option 121, option 249"),
        (Opaque(Packets(PacketScope::Ipv6), "IPv6"), "prefix-delegation"),
    ],
    HOST_ROUTES,
);

pub(super) const TERMINAL: &[(Treatment, &str)] = &[
    (Inert, "trans[port] in[put] n[one], no trans[port] in[put]"),
    (Service("login"), "no login"),
    (Service("reverse-telnet"), "trans[port] in[put], rotary"),
    (Opaque(State, "how a link is dialled"), "modem, autoselect, script"),
    (Opaque(State, "which logins open a dynamic list"), "autocommand access-enable"),
];

/// These list the sources that may place calls.
pub(super) const TRUSTED_CALLERS: &str = "ip address trusted, ipv4, ipv6";

pub(super) const CONTROL_PLANE: Treatment = Opaque(Setting, "a policy for the router's own traffic");
