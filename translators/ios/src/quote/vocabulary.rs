//! The keywords of IOS commands and tables, and what each announces.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::words::spells;
use crate::{acl, commands};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    BeforeName,
    BeforeText,
    BeforeSecret,
}

/// A keyword that holds one of these may have a secret after it.
const SECRET_MARKS: [&str; 6] = ["password", "secret", "key", "psk", "token", "passphrase"];

const BEFORE_SECRET: &str = "pas[sword] sec[ret] com[munity] ke[y] aut[hentication] md5 sha hmac-sha-256 spi pmk cak \
    priv pre-shared-key shared-secret encrypted community-map credentials text ascii hex";

/// Keywords that may announce a secret, each with the keywords that can follow it instead.
const SAFE_AFTER: [(&str, &str); 4] = [
    ("key", "chain generate zeroize pubkey-chain"),
    ("md5", "key-chain"),
    ("pass", "log"),
    (
        "auth[entication]",
        "key-chain message-digest null mode md5 port-control host-mode order priority event timer violation periodic \
         open control-direction fallback mac-move critical logging login enable dot1x ppp chap pap ms-chap ms-chap-v2 \
         eap pre-share rsa-sig local remote list",
    ),
];

const BEFORE_TEXT: &str = "des[cription] rem[ark] location contact banner alias prompt subject-name chassis-id \
    contact-email-addr vacant-message refuse-message msg";

const BEFORE_NAME: &str = "access-c[lass] access-g[roup] access-l[ist] acl address addrgroup applet as-path \
    attach-policy attribute-map advertise-map chain class class-map comm-list community-list default-list \
    destination distribute-list domain domain-name dynamic-map eigrp evaluate exist-map expanded exporter \
    extcommunity extcommunity-list extended filter-list forw[arding] definition group group-list group-object \
    hostn[ame] inp[ut] inspect int[erface] ipsec-profile isakmp-profile isis key-chain keyring leak-map list map \
    match-all match-any monitor name nei[ghbor] network non-exist-map object-group offset-list outp[ut] peer-group \
    peer-policy peer-session policy policy-list policy-map pool portgroup prefix prefix-l[ist] profile proposal \
    protocol record redirect-list reflect ro route-m[ap] rw security server service service-policy source standard \
    suppress-map table-map template time-range tr[affic-filter] transform-set trustpoint unsuppress-map \
    user[name] view vrf access read write notify ikev2-profile timezone summer-time parameter-map port rip table";

/// The words that the tables of the front end lack.
const PLAIN: &str = "ieee service-instance weighting load-balancing \
    no default exit end do conf[igure] t[erminal] all any both none auto on off true false \
    disable disabled enabled in out inside outside only to from via is of and or not with by for \
    access acc[ess-list] act accept action activate active additive additional-paths advertise advertisement-interval \
    aes aggregate aggressive algorithm allow allow-default allow-self-ping allowas-in allowed always always-compare-med \
    append application arpa as as-override as-set asdot asnotation attached attempts attribute authorize authorized \
    authenticator auto-rp autoconfig average backdoor backup base best bestpath bidir bind block bps bridge bridge-group \
    broadcast bsr-candidate buffered burst bytes call callin capability cef cir classless client-to-client cli cluster-id \
    command compare-routerid confederation config connected console continue source-protocol cost count critical cron current \
    database dead debug debugging decrement default-cost default-information default-originate dense-mode \
    desirable detect deterministic-med dhcp direct directly disable-connected-check discard dot dot1q dot1q-tunnel \
    down drop dscp dual duplicate dynamic ebgp edge egress elapsed enforce-first-as enforcement entry equal error \
    errors esp eui-64 ethernet event exact-match except exclude export extendable external fail fall-over fallback \
    fast fast-external-fallover fast-reroute filter flash force-authorized force-unauthorized format forward \
    frame-relay full ge global glean graceful-restart gratuitous gre guard half hdlc hello high hops \
    ibgp id identifier identity idle ietf ignore igp inactivity inbound include incomplete independent informational \
    ingress inherit inject inter-area intercept internal internet interval intra-area ip ipsec-isakmp ipv4 ipv6 irb \
    ispf join-group label lacp last-as ldp le level level-1 level-1-2 level-2 level-2-only lfa limit line-protocol \
    link-local listen load local local-address local-as local-preference log-input loop loopguard low lsa \
    mask match max max-lsa max-metric maxas-limit med method metric metric-style metric-type min min_rx minimal minimum \
    missing-as-worst msec mst multi-auth multi-domain multi-host multicast multiplier multipoint multipath multipath-relax \
    native nbma negotiated net netmask network-id new-format next next-hop next-hop-unchanged next-server nhs \
    no-advertise no-alias no-export no-payload no-prepend no-redistribution no-summary non-broadcast non-silent \
    normal notifications nsf nssa nssa-external on-startup origin originate ospf outbound overload \
    pae pagp passive path payload peer peers per-destination per-packet percent permanent pfs \
    point-to-multipoint point-to-point pop post-routing pps precedence prefer prefix-length prefix-suppression prepend \
    primary private-vlan promiscuous protect protected protection proxy pruning pvst query-interval \
    radius rapid-pvst rate reachability reachable-via reauthenticate receive recursive redirect redistribute-internal \
    reference-bandwidth reflection register registration reinitialize reload remaining remove remove-private-as replace-as \
    reset restart restrict retransmit-interval reverse-path reverse-route reversible rewrite rfc1583 role-based root \
    round-robin route route-type router-lsa routing rp-address rp-candidate rx secondary seconds select self send \
    send-label sensitivity seq sequence serve serve-only query-only session sha1 sha256 sha384 sha512 shared short \
    shortcut single-host slow soft sparse-dense-mode sparse-mode spf src-dst-ip ssh start-stop start-time state static \
    status sticky stop strict stub subnets summary summary-only suppress suspend symmetric sync syslog system system-id \
    tacacs+ tag tagged telnet threshold throttle timer traffic traffic-eng translate transmit transparent trap traps \
    trunk trust ttl-security tunnel tx type type-1 type-2 unchanged unicast unnumbered untagged up update uptime \
    use-bia v1 v2 v2c v3 2c variance verify-availability violation virtual-link vlan voice vpnv4 vpnv6 vty con aux \
    dual-as exist-map non-exist-map suppress-map confed peer-session peer-policy \
    vrf-also vrf-lite extcommunity rt soo \
    warning-only warnings weight wide 3des des esp-aes esp-3des esp-sha-hmac esp-sha256-hmac esp-md5-hmac \
    esp-gcm set-dscp-transmit set-prec-transmit bc be forever now life daily weekdays weekend start monday tuesday \
    wednesday thursday friday saturday sunday class-default ef cs1 cs2 cs3 cs4 cs5 cs6 cs7 dot11 l2tp-class \
    pseudowire-class dial-pool-number sw[itchport] m[ode] add[ress] ad[d] sh[utdown] en[able] eq neq gt lt established \
    fragments ttl tos option wildcard bits matches timestamps datetime localtime show-timezone timezone summer-time \
    recurring new-model common lookup secure-server source-interface vlan-id rewrite csr_mgmt \
    accept-filter add-route allocate allow-connections async auth-port acct-port authenticated auto-configure \
    autonomous-system bgp-policy bootup cisco-phone eibgp entries link-status linkdown linkup coldstart mismatch \
    non-recursive non-static recovery cause psecure-violation security-level self-signed selfsigned sip smart sso \
    within udi free low-watermark processor disable-kernel-core counter contenttype plaintext ifmib persist    is-type facility local0 local1 local2 local3 local4 local5 local6 local7 time-out authentication-retries \
    log-adjacency-changes set-overload-bit lsp-gen-interval spf-interval circuit-type hello-multiplier \
    entity envmon warmstart cpu syslog flash-override origin-id rate-limit sequence-numbers tcp-keepalives-in \
    tcp-keepalives-out max-concurrent-reauth tx-period reauth-period server-timeout aging verify-source min-links \
    ethertype unknown-unicast bpdu pathcost long uplinkfast backbonefast etherchannel misconfig \
    gateway resort subnetted variably masks possibly codes distance known directly drop attached receive \
    protocol age hardware addr mac ports learn yes cpu switch router incomplete snap static dynamic \
    designated desg altn back mstr fwd blk lis lrn bkn p2p shr prio nbr sts role standby listen init speak master \
    receive-only redistributed weights maximum-hops rib-scale summary-metric traffic-share balanced active-time \
    hello-interval hold-time split-horizon next-hop-self bandwidth-percent stub-site 32bit 64bit \
    administratively connected notconnect err-disabled bia line kbit usec dly bw reliability txload rxload";

/// Every spelling of a keyword such as `int[erface]`.
fn spellings(keyword: &str) -> impl Iterator<Item = String> {
    let (required, optional) = keyword.trim_end_matches(']').split_once('[').unwrap_or((keyword, ""));
    (0..=optional.len()).filter_map(move |length| Some(format!("{required}{}", optional.get(..length)?)))
}

pub(super) fn role(word: &str) -> Option<Role> {
    static ROLES: LazyLock<HashMap<String, Role>> = LazyLock::new(|| {
        let plain = commands::keywords().chain(acl::keywords()).chain(PLAIN.split_whitespace());
        let by_looks = |keyword: &'static str| {
            let is_mark = SECRET_MARKS.iter().any(|mark| keyword.replace(['[', ']'], "").contains(mark));
            (keyword, if is_mark { Role::BeforeSecret } else { Role::Plain })
        };
        let stated =
            [(BEFORE_NAME, Role::BeforeName), (BEFORE_TEXT, Role::BeforeText), (BEFORE_SECRET, Role::BeforeSecret)];
        let stated =
            stated.into_iter().flat_map(|(list, role)| list.split_whitespace().map(move |keyword| (keyword, role)));
        let all = plain.chain(SAFE_AFTER.iter().flat_map(|row| row.1.split_whitespace())).map(by_looks).chain(stated);
        let known = all.filter(|(keyword, _)| !matches!(*keyword, "" | "*" | "_"));
        known.flat_map(|(keyword, role)| spellings(keyword).map(move |spelling| (spelling, role))).collect()
    });
    ROLES.get(&word.to_ascii_lowercase()).copied()
}

pub(super) fn follows_safely(mark: &str, word: &str) -> bool {
    let mut safe = SAFE_AFTER.iter().filter(|row| spells(mark, row.0)).flat_map(|row| row.1.split_whitespace());
    safe.any(|keyword| keyword.eq_ignore_ascii_case(word))
}
