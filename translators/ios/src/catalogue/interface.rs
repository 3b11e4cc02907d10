//! The commands of an interface that we know but don't model.

use samefate_device::opaque::Footprint::{Learning, Metric, Packets, Setting, State};
use samefate_device::opaque::PacketScope::{Any, Beside, Chosen, Fragments, Group, Ingress, Ipv6};

use super::treatment::Treatment::{Inert, InertUnless, Noted, Opaque, Service};
use super::treatment::{Dependent, Treatment};

pub(super) const INTERFACE: &[(Treatment, &str)] = &[
    // These leave the link up whatever its other end does, or only decide how soon it comes and goes.
    (
        Inert,
        "des[cription], macro description, location, spe[ed] auto, dup[lex], full-duplex, half-duplex, \
         nego[tiation] auto, \
         media-type rj45, mdix auto, fec auto, flowcontrol, power inline, \
         power efficient-ethernet, serial restart-delay, serial restart_delay, carrier-delay, dampening, \
         link debounce, udld, channel-protocol, lacp rate, spanning-tree link-type, energywise",
    ),
    // These are about queues, caches and the length of segments.
    (
        Inert,
        "ip tcp adjust-mss, ipv6 tcp adjust-mss, hold-queue, fair-queue, tx-ring-limit, srr-queue, wrr-queue, \
         rcv-queue, priority-queue, queue-set, max-reserved-bandwidth, ip route-cache, ip mroute-cache, \
         ip load-sharing, port-channel load-balance, clns route-cache, random-detect, traffic-shape, priority-group, \
         custom-queue-list, ip rtp priority, ip rtp reserve, tx-queue-limit, mls qos queue-mode, no qos pre-classify",
    ),
    // These are monitoring.
    (
        Inert,
        "load-interval, logging event, snmp trap, snmp ifindex, rmon, ip flow, ipv6 flow, datalink flow, \
         mls netflow, ip accounting, ip nbar protocol-discovery, et-analytics, history bps, history pps, \
         storm-control action trap, ip cef accounting, bgp-policy accounting, nmsp, \
         no macro auto processing, performance monitor",
    ),
    // These tune what the router itself sends, and give no host an address or a route.
    (
        Inert,
        "mop, ntp, arp timeout, ip redirects, ip unreachables, ip mask-reply, ip information-reply, ip ddns, \
         ipv6 redirects, ipv6 unreachables, ipv6 nd ra interval, ipv6 nd ra dns, ipv6 nd reachable-time, \
         ipv6 nd ns-interval, ipv6 nd dad, ipv6 nd nud, ipv6 nd cache expire, ipv6 nd other-config-flag, h323-gateway",
    ),
    (Inert, "no ip directed-broadcast, no ip virtual-reassembly, do sh[ow], do wr[ite]"),
    (Noted, "ip prox[y-arp]"),
    (InertUnless(Dependent::Speed), "spe[ed]"),
    (InertUnless(Dependent::Mtu), "mtu, ip mtu, ipv6 mtu"),
    (InertUnless(Dependent::Keepalive), "keepalive"),
    (InertUnless(Dependent::VoiceVlan), "cdp, lldp"),
    (InertUnless(Dependent::BpduDefault), "spanning-tree portfast"),
    (InertUnless(Dependent::LdpAutoconfig), "no mpls ip"),
    (Opaque(State, "a queue that holds no packet"), "hold-queue 0"),
    (Service("ntp"), "ntp disable"),
    (
        Opaque(State, "a setting that both ends of the link must share"),
        "nego[tiation], no nego[tiation] auto, nonegotiate, spe[ed] nonegotiate, media-type, mdix, no mdix auto, fec, \
         clock rate, clock source, clockrate, serial, physical-layer, dsl, atm ilmi-keepalive, dsu, framing, \
         cablelength, crc, scramble, service-module t1, service-module e1",
    ),
    (
        Opaque(State, "whether the port's device gets power"),
        "power inline never, power inline auto max, power inline static max, power inline consumption, \
         energywise level",
    ),
    (
        Opaque(State, "which addresses and routes hosts are given"),
        "ip irdp, ip local-proxy-arp, ipv6 nd, ipv6 nd prefix default, ipv6 dhcp server",
    ),
    (Opaque(State, "spanning tree"), "spanning-tree portfast network"),
    (Opaque(Metric, "a routing metric"), "band[width], delay"),
    (
        Opaque(State, "a routing protocol"),
        "ip rip, ip router, isis, bfd, ip summary-address, ip split-horizon, ip hello-interval, ip hold-time, \
         ip authentication, ip bandwidth-percent, ip next-hop-self",
    ),
    (Opaque(Learning, "a routing protocol"), "ip ospf, ospfv3, ipv6 ospf, ipv6 rip, ipv6 eigrp, ipv6 router"),
    (Opaque(Learning, "a route from router advertisements"), "ipv6 nd autoconfig"),
    (Opaque(State, "spanning tree"), "span[ning-tree]"),
    (Opaque(State, "how a link is negotiated"), "sw[itchport] m[ode] dy[namic], sw[itchport] non[egotiate], lacp"),
    (Opaque(State, "which VLANs are learnt"), "vtp"),
    (Opaque(State, "which router is the gateway"), "standb[y], vrrp, glbp"),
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
        Opaque(Packets(Ingress), "port authentication"),
        "authentication port-control, access-session port-control, dot1x port-control",
    ),
    (
        Opaque(Packets(Chosen), "port authentication"),
        "authentication port-control auto, access-session port-control auto, dot1x port-control auto, ip admission, \
         ip auth-proxy",
    ),
    (
        Opaque(Packets(Chosen), "a check of the sender"),
        "ip verify source, ipv6 source-guard, cts role-based enforcement",
    ),
    (Opaque(Packets(Chosen), "a filter of frames"), "sw[itchport] protected, sw[itchport] block, mac access-group"),
    (Opaque(Packets(Chosen), "intrusion prevention"), "ip ips, ip audit, utd enable, ip urlfilter"),
    (
        Opaque(Packets(Chosen), "label switching"),
        "mpls ip, tag-switching ip, mpls bgp forwarding, mpls traffic-eng tunnels",
    ),
    (Opaque(Packets(Chosen), "a protocol other than IP"), "clns, ipx, appletalk, decnet, ethernet cfm, ethernet lmi"),
    (Opaque(Packets(Chosen), "the optimisation of flows"), "waas, appnav, service-insertion"),
    (Opaque(Packets(Chosen), "the export of copies"), "ip traffic-export"),
    (Opaque(State, "how a link is encrypted"), "macsec, mka"),
    (Opaque(Packets(Chosen), "PPP over Ethernet"), "pppoe enable"),
    (Opaque(State, "how labels are exchanged"), "mpls ldp, mpls label, mpls mtu, mpls traffic-eng, ip rsvp"),
    (Opaque(State, "how headers are compressed"), "ip tcp header-compression, ip rtp header-compression, compress"),
    (Opaque(State, "how a link is watched"), "ethernet oam, loopdetect, ptp"),
    (Opaque(Setting, "how packets are classified"), "qos pre-classify, qos trust, ip nbar"),
    (Opaque(Setting, "how ARP entries are kept"), "ip sticky-arp"),
    (Opaque(Packets(Fragments), "the reassembly of fragments"), "ip virtual-reassembly, ip virtual-reassembly-out"),
    (Opaque(Setting, "QoS marking"), "mls qos trust, mls qos cos, mls qos vlan-based, auto qos, trust device"),
    (Opaque(Packets(Beside), "directed broadcasts"), "ip directed-broadcast"),
    (
        Opaque(State, "how a link carries packets"),
        "tunnel, ip nhrp, ppp, dialer, dialer-group, encap[sulation] ppp, encap[sulation] hdlc, encap[sulation] slip",
    ),
    (Opaque(Packets(Ingress), "policy routing"), "ip policy"),
    (Opaque(Packets(Ingress), "a check of the source address"), "ip verify"),
    (Opaque(Packets(Ingress), "a traffic policy"), "service-policy in[put], rate-limit input"),
    (Opaque(Packets(Ingress), "switching"), "sw[itchport], channel-group"),
    (Opaque(Packets(Any), "a traffic policy"), "service-policy, rate-limit"),
    (Opaque(Packets(Any), "NAT"), "ip nat"),
    (Opaque(Packets(Chosen), "redirection to a cache"), "ip wccp"),
    (Opaque(Packets(Any), "bridging"), "bridge-g[roup]"),
    (Opaque(Packets(Any), "an encapsulation"), "encap[sulation], service instance"),
    (Opaque(Packets(Any), "IPsec"), "crypto map, crypto ipsec client"),
    (Opaque(Packets(Any), "a stateful firewall"), "zone-member, ip inspect"),
    (Opaque(Packets(Any), "translation between IPv4 and IPv6"), "ipv6 nat, nat64"),
    (Opaque(Packets(Ipv6), "IPv6"), "ipv6, ipv6 nd raguard, ipv6 nd inspection, ipv6 nd suppress attach-policy"),
    (Opaque(Packets(Ipv6), "a prefix that becomes a connected route"), "ipv6 nd prefix"),
    (
        Opaque(Packets(Group), "multicast routing or broadcast relay"),
        "ip pim, ip igmp, ip cgmp, ip dvmrp, ip multicast, ip mfib, ip broadcast-address",
    ),
];

/// Global commands that start like a command of an interface.
pub(super) const NEVER_IN_INTERFACE: &str = "\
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
