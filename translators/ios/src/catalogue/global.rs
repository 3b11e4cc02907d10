//! The commands of global mode that we know but don't model.

use samefate_device::opaque::Footprint::{Learning, Packets, Setting, State};
use samefate_device::opaque::PacketScope::{Any, Beside, Chosen, Dscp, Featured, Group, Ipv6, Switched};

use super::treatment::Treatment::{Block, Defines, Inert, InertUnless, Opaque, Qualifies, Service};
use super::treatment::{Contents, Dependent, GUARD, Treatment};

pub(super) const GLOBAL: &[(Treatment, &str)] = &[
    // These describe the system and its hardware.
    (
        Inert,
        "version, service, boot, boot-start-marker, boot-end-marker, scheduler, license, diagnostic, \
         memory, memory-size, process, exception, buffers, file, warm-reboot, configuration, upgrade fpd, \
         environment, power, stack-power, facility-alarm, system environment, no system ignore startupconfig, \
         switch * provision, switch * priority, stack-mac, platform punt-keepalive, platform qfp utilization, \
         platform console, platform hardware throughput, platform sslvpn, platform shell, network-clock, \
         network-clock-select, subscriber templating, mmi, iox, setup express, location, clock calendar-valid, \
         resource policy, config-register, energywise, platform tcam-parity-error, platform management port, \
         fabric timer, fabric buffer-reserve, system flowcontrol, secure boot-image, secure boot-config, \
         no macro auto monitor, esmc",
    ),
    // These decide who may log in and what they may type, but not from where.
    (
        Inert,
        "ena[ble], privilege, parser, prompt, alias, menu, security, login, login on-success, login on-failure, \
         login block-for, login delay, password, password encryption, kerberos, crypto pki token, ban[ner], ip ssh, \
         ip scp, ip ftp, ip tftp, ip telnet, ip http, netconf, netconf-yang, restconf, nmsp, aaa session-id, \
         aaa accounting, aaa authentication enable, aaa authentication banner, aaa authentication fail-message, \
         aaa authentication attempts, aaa authorization exec, aaa authorization commands, \
         aaa authorization config-commands, aaa authorization console",
    ),
    // These are logs, clocks and monitoring.
    (
        Inert,
        "logg[ing], snmp[-server], snmp, rmon, ntp, sntp, dot11 syslog, cts logging, ip flow-export, \
         ip flow-cache, ip flow-egress, ip flow-capture, ip flow ingress layer2-switched, ip accounting-list, \
         ip accounting-threshold, mls netflow, mls flow, mls nde, mls aging, mls sampling, \
         mac address-table notification, mac-address-table notification, vlan access-log, ip access-list log-update, \
         ip access-list logging, ipv6 access-list log-update, ip sla enable, ip sla logging, \
         no ip sla auto discovery, ip nat log, ip inspect log, ip inspect audit-trail, ip inspect alert-off, \
         epm logging, template data timeout",
    ),
    // These tune what the router itself asks, answers or sends.
    (
        Inert,
        "ip dns, ip bootp, ip icmp, ipv6 icmp, ip gratuitous-arps, ip arp gratuitous, no mop, ip tcp synwait-time, \
         ip tcp path-mtu-discovery, ip tcp selective-ack, ip tcp window-size, ip tcp timestamp, ip tcp mss, \
         ip tcp ecn, ip tcp queuemax, ip dhcp conflict, ip dhcp ping, ip dhcp bootp, ip dhcp binding, \
         ip dhcp database, ip dhcp snooping database, ip dhcp-client broadcast-flag, ip arp queue, ip arp incomplete, ccm-manager, sccp, no dspfarm",
    ),
    // These are about speed, queues, timers and the length of frames, none of which is in a fate.
    (
        Inert,
        "ip cef, ip cef optimize, ip cef load-sharing, ip cef accounting, ipv6 cef, mls ip cef load-sharing, \
         mls cef error, port-channel load-balance, access-list compiled, ip access-list persistent, \
         ip routing protocol purge, ip spd, ipv6 spd, mls qos srr-queue, mls qos queue-set, \
         qos queue-softmax-multiplier, errdisable, udld, mac address-table aging-time, \
         mac-address-table aging-time, vlan internal allocation",
    ),
    // These state defaults or notation, or are exec commands.
    (
        Inert,
        "ip classless, ip subnet-zero, ip forward-protocol nd, ip ospf name-lookup, route-tag notation, \
         ip prefix-list sequence-number, ip admission max-nodata-conns, ip auth-proxy max-nodata-conns, ip audit po, \
         ip audit notify, ip ips po, wr[ite], copy run[ning-config] start[up-config], do wr[ite], do sh[ow], \
         ter[minal] len[gth]",
    ),
    (InertUnless(Dependent::PppName), "hostn[ame], multilink bundle-name"),
    (InertUnless(Dependent::LocalUser), "user[name], user-name"),
    (InertUnless(Dependent::Aaa), "aaa"),
    (InertUnless(Dependent::LoginMethod), "aaa authentication login"),
    (InertUnless(Dependent::Radius), "radius-server, ip radius, device classifier, device-sensor"),
    (InertUnless(Dependent::Tacacs), "tacacs-server, ip tacacs"),
    (InertUnless(Dependent::Certificate), "crypto key, crypto pki trustpool, crypto pki crl, crypto engine compliance"),
    (
        InertUnless(Dependent::NameLookup),
        "ip domain, ip domain-[name], ip domain-lookup, ip domain-list, ip name[-server], ip host, ipv6 host",
    ),
    (InertUnless(Dependent::VoiceVlan), "cdp, lldp"),
    (InertUnless(Dependent::Dhcp), "service dhcp, ip dhcp use, ip dhcp-server"),
    (InertUnless(Dependent::DhcpExclusion), "ip dhcp excluded-address"),
    (InertUnless(Dependent::Mtu), "sys[tem] mtu, system jumbomtu"),
    (InertUnless(Dependent::CommunityPattern), "ip bgp-community"),
    (Service("http"), "ip http port, ip http active-session-modules, ip http session-module-list"),
    (Service("https"), "ip http secure-port, ip http secure-active-session-modules"),
    (Service("snmp"), "snmp[-server] u[ser]"),
    // With the method `none`, reaching the router is enough to log in.
    (
        Service("login"),
        "aaa authentication login * none, aaa authentication login * * none, aaa authentication login * * * none",
    ),
    (Service("ssh"), "ip ssh port"),
    (Service("gnmi"), "gnxi, gnmi-yang"),
    (Service("rcmd"), "ip rcmd"),
    (Service("ftp"), "ftp-server"),
    (Service("ip-sla"), "ip sla responder, ip sla key-chain, ip sla server"),
    (Service("ntp"), "ntp allow"),
    (
        Block(Contents::Inert),
        "archive, call-home, redundancy, transceiver type, stack-power stack, stack-power switch, \
         location civic-location, parser view, aaa common-criteria, ip ssh pubkey-chain, ip ssh server certificate, \
         logging tls-profile, pnp profile, wsma, telemetry ietf, telemetry receiver, ip dns view, ip dns view-list, \
         ip ddns update method, ip flow-top-talkers, ip flow-aggregation, flow record, flow exporter, flow monitor, \
         sampler, et-analytics, voice, voice-card, voice-port, dial-peer, sip-ua, mgcp, gateway, gatekeeper, \
         telephony-service, call-manager-fallback, ephone, ephone-dn, dspfarm profile, sccp ccm group",
    ),
    (
        Block(Contents::InertUnless(Dependent::Radius)),
        "radius server, ldap server, aaa group server, aaa server radius, aaa attribute list",
    ),
    (Block(Contents::InertUnless(Dependent::Tacacs)), "tacacs server, aaa group server tacacs+"),
    (
        Block(Contents::InertUnless(Dependent::Certificate)),
        "crypto pki trustpoint, crypto pki certificate, crypto pki server, crypto pki trustpool policy, \
         crypto pki profile, crypto ca trustpoint, crypto ca certificate, crypto key pubkey-chain",
    ),
    (Block(Contents::Voice), "voice service"),
    (Block(Contents::Terminal), "lin[e]"),
    (Block(Contents::DhcpPool), "ip dhcp pool, ip dhcp class, ipv6 dhcp pool"),
    (Block(Contents::ControlPlane), "control-plane"),
    (
        Defines,
        "route-m[ap], ip prefix[-list], ipv6 prefix[-list], ip as-path access-list, ip community-list, \
         ip community-list standard, ip community-list expanded, ip extcommunity-list, ip extcommunity-list standard, \
         ip extcommunity-list expanded, access-list, ipv6 access-l[ist], mac access-list extended, time-range, \
         object-group network, object-group service, object-group ip address, object-group ip port, key chain, \
         class-map, class-map match-any, class-map match-all, policy-map, track, ip sla, ip sla schedule, ip nat pool, \
         ip sla monitor, ip sla monitor schedule, ip sla reaction-configuration, rtr, rtr schedule, table-map, \
         arp access-list, ip policy-list",
    ),
    (Qualifies("time-range"), "clock"),
    (Treatment::Noted, "ip arp proxy"),
    (Qualifies("helper-address"), "ip dhcp relay, ip dhcp smart-relay"),
    (
        Qualifies("mpls"),
        "no mpls ip, no mpls traffic-eng, mpls label protocol, mpls label range, mpls ip propagate-ttl",
    ),
    (Opaque(State, "how labels are exchanged"), "mpls ldp"),
    (Qualifies("crypto"), "no crypto ipsec nat-transparency"),
    (Qualifies("wccp"), "ip wccp"),
    (Qualifies("protocol"), "ip nbar"),
    (Qualifies("track"), "track timer, track resolution, ip sla group schedule"),
    (
        GUARD,
        "access-c[lass], ipv6 access-class, snmp[-server] com[munity], snmp[-server] group, \
         snmp[-server] tftp-server-list, snmp[-server] file-transfer, ntp access-group, ip http access-class, \
         ip ssh access-class, ip ssh server access-list, login quiet-mode, netconf-yang ssh, netconf ssh, \
         restconf ipv4, restconf ipv6, tftp-server",
    ),
    (Opaque(Learning, "a routing protocol"), "router, ipv6 router, aaa route download"),
    (Opaque(State, "spanning tree"), "span[ning-tree]"),
    (Opaque(State, "which VLANs are learnt"), "vtp domain, vtp password, vtp version"),
    (Opaque(State, "which router is active"), "redundancy inter-device, application redundancy, interchassis, fhrp"),
    (Opaque(State, "how failures are detected"), "bfd, bfd-template"),
    (Opaque(State, "how a link is dialled"), "dialer-list, chat-script, isdn, ip local pool"),
    (
        Opaque(State, "which hardware is in use"),
        "controller, card type, hw-module, sdm prefer, switch, stackwise-virtual, no power enable, app-hosting, \
         license boot, service unsupported-transceiver, power inline, network-clock-participate, virtual-service, \
         energywise level",
    ),
    (Opaque(State, "wireless access points"), "ap, wireless"),
    (Opaque(State, "a default that other features rest on"), "no ip cef, no ip subnet-zero"),
    // The guards read the plain form of each of these.
    (
        Opaque(State, "a server that the router runs"),
        "ip http server, ip http secure-server, ip dns server, ip finger, ip identd, service finger, \
         service tcp-small-servers, service udp-small-servers, vstack",
    ),
    (Opaque(State, "source routing"), "ip source-route, ipv6 source-route"),
    (Opaque(State, "what hosts learn from router advertisements"), "ipv6 hop-limit"),
    (Opaque(State, "the key that other keys rest on"), "key config-key, crypto key zeroize"),
    (Opaque(State, "a server that can change the config"), "cns, service config, boot host, boot network"),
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
    (Opaque(Packets(Dscp), "QoS marking"), "mls qos"),
    (Opaque(Setting, "QoS marking"), "mls qos map, auto qos"),
    (Opaque(Packets(Beside), "port mirroring"), "monitor session"),
    (Opaque(Setting, "a script that can change the config"), "event manager, kron, macro auto"),
    (Opaque(Setting, "a gateway for when routing is off"), "ip default-gateway"),
    (Opaque(Packets(Chosen), "a change to how routes are looked up"), "no ip classless, ip default-network"),
    (Opaque(Packets(Chosen), "a static ARP entry"), "arp"),
    (Opaque(Packets(Featured), "NAT"), "ip nat"),
    (Opaque(State, "which routes a VRF exchanges"), "ip vrf, vrf def[inition]"),
    (Opaque(Packets(Featured), "IPsec"), "crypto"),
    (
        Opaque(Packets(Featured), "a stateful firewall"),
        "zone, zone-pair, ip inspect, parameter-map, class-map type, policy-map type, ip reflexive-list",
    ),
    (Opaque(Packets(Switched), "switching"), "vlan, vtp, mac address-table, mac-address-table, port-channel"),
    (Opaque(Packets(Beside), "bridging"), "bridge, bridge-domain"),
    (Opaque(Packets(Any), "a VLAN that is switched off"), "shut[down] vlan"),
    (Opaque(Packets(Ipv6), "IPv6"), "ipv6, prefix-delegation"),
    (Opaque(Packets(Any), "translation between IPv4 and IPv6"), "ipv6 nat, nat64"),
    (
        Opaque(Packets(Group), "multicast routing or broadcast relay"),
        "ip multicast-routing, ip multicast, ip pim, ip igmp, ip msdp, ip mroute, ip forward-protocol, \
         mls ip multicast",
    ),
];
