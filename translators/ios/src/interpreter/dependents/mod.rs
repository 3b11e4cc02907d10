//! Whether anything in a config depends on a line that is inert elsewhere.

mod dhcp;
mod igp;

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::LazyLock;

use igp::Igps;
use itertools::Itertools;
use samefate_device::acl::Acl;
use samefate_device::interface::Interface;
use samefate_device::interface_name::Medium;
use samefate_device::opaque::Footprint;
use samefate_syntax::{CommandId, Phrases, Tree};

use crate::catalogue::Dependent;
use crate::commands::{Kind, Stated, name_of};
use crate::config::Config;
use crate::opaque;
use crate::words::{after, has_word, spells, starts_with_any};

/// What a line shows the router to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Sign {
    Ppp,
    PppAuthentication,
    ChapHostname,
    PortAuthentication,
    /// Users log in to a tunnel, a proxy or a wireless network.
    RemoteLogin,
    NewModel,
    /// An AAA server hands out lists, VLANs or routes.
    NetworkAuthorization,
    Certificates,
    IkePolicy,
    HostnameIdentity,
    /// The next word is the name or the address of a peer.
    Peer,
    NamedPeer,
    VoiceVlan,
    OnDemandRouting,
    Trunk,
    BundleMember,
    Pseudowire,
    Template,
    LdpAutoconfig,
    Ipsec,
    SharedKey,
    Dhcp,
    BpduDefault,
    CommunityList,
}

/// Any short form of a keyword counts, since a sign too many costs only a doubt.
const SIGNS: &[(Sign, &str)] = &[
    (Sign::Ppp, "enc[apsulation] ppp, enc[apsulation] * ppp, ppp"),
    (Sign::PppAuthentication, "ppp auth[entication], ppp chap, ppp pap, ppp eap"),
    (Sign::ChapHostname, "ppp chap hostname"),
    (
        Sign::PortAuthentication,
        "authentication port-control auto, access-session port-control auto, dot1x port-control auto, mab",
    ),
    (
        Sign::RemoteLogin,
        "client authentication list, crypto map * client authentication, crypto map * isakmp authorization, \
         isakmp authorization, aaa authorization group, aaa authorization user, aaa authentication eap, \
         aaa authentication anyconnect-eap, keyring aaa, webvpn, crypto ssl, vpdn enable, ip auth-proxy name, \
         ip admission name, autocommand access-enable, dot11 ssid, wlan, aaa route download, cts authorization",
    ),
    (Sign::NewModel, "aaa new-model"),
    (Sign::NetworkAuthorization, "aaa authorization network, aaa authorization auth-proxy"),
    (
        Sign::Certificates,
        "authentication rsa-sig, authentication rsa-encr, authentication ecdsa-sig, authentication * rsa-sig, \
         authentication * ecdsa-sig, pki trustpoint, ca trust-point, ssl trustpoint, pki-trustpoint, webvpn, crypto ssl",
    ),
    (Sign::IkePolicy, "crypto isakmp policy"),
    (Sign::HostnameIdentity, "crypto isakmp identity hostname, self-identity fqdn, l2tp-class, vpdn-group"),
    (
        Sign::Peer,
        "set peer, tun[nel] dest[ination], ip nhrp nhs * nbma, radius-server host, initiate-to ip, icmp-echo, \
         tcp-connect, udp-echo, udp-jitter",
    ),
    (Sign::NamedPeer, "object-group fqdn, crypto isakmp key * hostname, http get, ftp get"),
    (Sign::VoiceVlan, "sw[itchport] vo[ice] v[lan], network-policy, trust device, mls qos trust device"),
    (Sign::OnDemandRouting, "router odr"),
    (Sign::Trunk, "sw[itchport] m[ode] t[runk], sw[itchport] m[ode] dy[namic]"),
    (Sign::BundleMember, "channel-g[roup]"),
    (Sign::Pseudowire, "xconnect"),
    (Sign::Template, "source template"),
    (Sign::LdpAutoconfig, "mpls ldp autoconfig"),
    (Sign::Ipsec, "crypto ipsec profile, crypto map * * ipsec-isakmp"),
    (Sign::SharedKey, "crypto isakmp key, crypto keyring, authentication pre-share, authentication * pre-share"),
    (Sign::Dhcp, "ip dhcp pool, ip helper[-address], peer default ip address"),
    (
        Sign::BpduDefault,
        "spanning-tree portfast bpduguard, spanning-tree portfast bpdufilter, spanning-tree portfast edge bpduguard, \
         spanning-tree portfast edge bpdufilter",
    ),
    (Sign::CommunityList, "ip community-list"),
];

/// What a line may bear on, and what it is.
type Doubt = (Footprint, &'static str);

/// The signs of the whole config.
struct Signs<'t> {
    tree: &'t Tree<Kind>,
    igps: Igps,
    lines: Vec<(Sign, Stated<'t>)>,
    /// Each sign under [`CommandId::ROOT`], and under the global command whose block shows it.
    shown: HashSet<(Sign, CommandId)>,
    checks_hashed_passwords: bool,
}

/// Marks each conditional line as inert, or files it as opaque.
pub(super) fn file(config: &mut Config, tree: &Tree<Kind>, conditional: &[(Stated, Dependent)]) {
    let signs = Signs::of(config, tree);
    let learns_routes = config.learns_routes();
    let mut known = HashMap::new();
    for &(line, dependent) in conditional {
        let header = line.headers().last().filter(|header| *header.kind() == Kind::Interface);
        let doubt = match (header, dependent) {
            (Some(header), _) => {
                let interface = config.interfaces.get(&name_of(header));
                interface.and_then(|interface| signs.of_interface(header, interface, line, dependent))
            }
            (None, Dependent::LocalUser) => signs.of_user(line.text()),
            (None, _) => *known.entry(dependent).or_insert_with(|| signs.of_router(dependent)),
        };
        // A metric counts only beside a routing protocol, and the line that starts one may be among the unknown.
        let doubt = doubt.map(|(effect, what)| (if learns_routes { effect } else { Footprint::State }, what));
        match (doubt, header.and_then(|header| config.interfaces.get_mut(&name_of(header)))) {
            (None, _) => config.mark_inert(line),
            (Some((effect, what)), Some(own)) => opaque::record(own, line.place(), line.text(), effect, what),
            (Some((effect, what)), None) => config.opaque_lines.push(opaque::command(line, effect, what)),
        }
    }
    config.server_applies_names =
        signs.has(Sign::PortAuthentication) || signs.asks_aaa() && signs.has(Sign::NetworkAuthorization);
}

impl<'t> Signs<'t> {
    fn of(config: &Config, tree: &'t Tree<Kind>) -> Signs<'t> {
        static PHRASES: LazyLock<Phrases<Sign>> = LazyLock::new(|| Phrases::new(SIGNS));
        let may_show = |header: &Stated| match header.kind() {
            Kind::Route(_) | Kind::Acl(_) => false,
            Kind::Interface => config.interfaces.get(&name_of(*header)).is_some_and(|port| port.shutdown.is_none()),
            _ => true,
        };
        let igps = Igps::of(config, tree);
        let mut signs = Signs { tree, igps, lines: vec![], shown: HashSet::new(), checks_hashed_passwords: false };
        for header in tree.globals().filter(may_show) {
            for line in [header].into_iter().chain(header.descendants()) {
                // One word alone may be another command in full, as `network` is.
                let shortened = PHRASES.longest_abbreviated(line.text()).filter(|found| found.length > 1);
                let Some(found) = shortened.or_else(|| PHRASES.longest(line.text())) else { continue };
                let sign = match found.meaning {
                    _ if after(line.text(), "no").is_some() => continue,
                    Sign::Peer if found.next.is_some_and(|peer| peer.parse::<IpAddr>().is_err()) => Sign::NamedPeer,
                    Sign::IkePolicy if !has_line(line, "auth[entication] pre[-share]") => Sign::Certificates,
                    sign => sign,
                };
                signs.lines.push((sign, line));
                signs.shown.extend([(sign, CommandId::ROOT), (sign, header.id())]);
            }
        }
        let mut unread = config.acls.values().flat_map(Acl::entries).filter_map(|(entry, _)| entry.unread.as_ref());
        if unread.any(|entry| names_host(&entry.text)) {
            signs.shown.insert((Sign::NamedPeer, CommandId::ROOT));
        }
        Signs { checks_hashed_passwords: signs.receives_passwords(), ..signs }
    }

    fn has(&self, sign: Sign) -> bool {
        self.shown.contains(&(sign, CommandId::ROOT))
    }

    fn lines(&self, wanted: Sign) -> impl Iterator<Item = Stated<'t>> {
        self.lines.iter().filter(move |(sign, _)| *sign == wanted).map(|&(_, line)| line)
    }

    fn authenticates_ppp(&self) -> bool {
        self.has(Sign::PppAuthentication) || self.has(Sign::ChapHostname)
    }

    /// Whether a tunnel or a link takes its answer from AAA. A port always does.
    fn asks_aaa(&self) -> bool {
        self.has(Sign::NewModel) && (self.has(Sign::RemoteLogin) || self.authenticates_ppp())
    }

    /// Whether AAA asks a kind of server about anything but those who manage the router.
    fn asks_server(&self) -> bool {
        let is_for_traffic = |line: &Stated| {
            starts_with_any(line.text(), "aaa authentication ppp, aaa authorization network, aaa route download")
                || self.has(Sign::RemoteLogin) && after(line.text(), "aaa authentication login").is_some()
        };
        self.asks_aaa() && self.tree.globals().filter(is_for_traffic).any(|line| has_word(line.text(), "group"))
    }

    fn of_router(&self, dependent: Dependent) -> Option<Doubt> {
        let asks_about_ports = self.has(Sign::PortAuthentication);
        let may_ask = self.has(Sign::RemoteLogin) || self.authenticates_ppp();
        let (depends, what) = match dependent {
            Dependent::Mtu => return (!self.igps.with_neighbours.is_empty()).then_some((Footprint::Metric, MTU)),
            Dependent::PppName => (self.sends_hostname(), "the name that a link or a tunnel authenticates with"),
            Dependent::Aaa => (asks_about_ports || may_ask, "how a port, a link or a tunnel is authenticated"),
            Dependent::LoginMethod => (self.has(Sign::RemoteLogin), "how the users of a tunnel or a proxy log in"),
            Dependent::Radius => (asks_about_ports || self.asks_server(), "what a RADIUS server decides"),
            Dependent::Tacacs => (self.asks_server(), "what a TACACS+ server decides"),
            Dependent::Certificate => {
                // The default policies of IKE take a certificate where there is no shared key.
                let has_default = self.has(Sign::Ipsec) && !self.has(Sign::SharedKey);
                (self.has(Sign::Certificates) || has_default, "a key that a tunnel authenticates with")
            }
            Dependent::LdpAutoconfig => (self.has(Sign::LdpAutoconfig), "label switching"),
            Dependent::NameLookup => {
                (self.has(Sign::NamedPeer) || self.has(Sign::HostnameIdentity), "how the name of a peer is resolved")
            }
            Dependent::VoiceVlan => (self.has(Sign::VoiceVlan) || self.has(Sign::OnDemandRouting), DISCOVERY),
            Dependent::Dhcp => (self.has(Sign::Dhcp), HOST_ADDRESSES),
            Dependent::DhcpExclusion => (dhcp::has_exhausted_pool(self.tree), HOST_ADDRESSES),
            Dependent::CommunityPattern => {
                (self.lines(Sign::CommunityList).any(is_expanded), "the notation that community patterns match")
            }
            Dependent::LocalUser | Dependent::Speed | Dependent::Keepalive | Dependent::BpduDefault => return None,
        };
        depends.then_some((Footprint::State, what))
    }

    fn of_interface(&self, header: Stated, interface: &Interface, line: Stated, dependent: Dependent) -> Option<Doubt> {
        let (igps, name) = (&self.igps, &interface.name);
        let shows = |sign| self.shown.contains(&(sign, header.id()));
        let medium = interface.name.parent().as_ref().unwrap_or(&interface.name).medium();
        match dependent {
            Dependent::Mtu if is_too_small_for_ipv6(line.text()) && igps.with_ipv6.contains(name) => {
                Some((Footprint::State, "an MTU too small for IPv6"))
            }
            Dependent::Mtu if shows(Sign::Pseudowire) || igps.sizes_tunnel(interface) => {
                Some((Footprint::State, "an MTU that a pseudowire or a tunnel takes on"))
            }
            Dependent::Mtu if igps.with_neighbours.contains(name) => Some((Footprint::Metric, MTU)),
            Dependent::Mtu => {
                shows(Sign::BundleMember).then_some((Footprint::State, "an MTU that a bundle's members share"))
            }
            Dependent::Speed if shows(Sign::Trunk) || shows(Sign::BundleMember) => {
                Some((Footprint::State, "a speed that spanning tree or a bundle goes by"))
            }
            Dependent::Speed => igps.with_costs.contains(name).then_some((Footprint::Metric, "a routing metric")),
            Dependent::Keepalive => {
                (medium == Medium::PointToPoint).then_some((Footprint::State, "whether a link stays up"))
            }
            Dependent::VoiceVlan => {
                let has_voice = shows(Sign::VoiceVlan) || shows(Sign::Template) && self.has(Sign::VoiceVlan);
                (has_voice || self.has(Sign::OnDemandRouting)).then_some((Footprint::State, DISCOVERY))
            }
            Dependent::BpduDefault => self
                .has(Sign::BpduDefault)
                .then_some((Footprint::State, "whether BPDUs shut the port down, or are ignored")),
            _ => self.of_router(dependent),
        }
    }

    /// Whether peers send their passwords to be checked against the local users.
    fn receives_passwords(&self) -> bool {
        let sends_password = |line: Stated| has_word(line.text(), "pap") || has_word(line.text(), "eap");
        let is_local_method =
            |line: Stated| after(line.text(), "aaa authentication dot1x").is_some() && has_word(line.text(), "local");
        self.has(Sign::RemoteLogin)
            || self.lines(Sign::PppAuthentication).any(sends_password)
            || self.has(Sign::PortAuthentication) && self.tree.globals().any(is_local_method)
    }

    /// CHAP needs the password itself, so it can't use a user whose `secret` is a hash.
    fn of_user(&self, line: &str) -> Option<Doubt> {
        let has_only_hash = has_word(line, "sec[ret]");
        // A peer may ask for CHAP though this end doesn't.
        let may_be_peer = self.authenticates_ppp() || self.has(Sign::Ppp) && !has_word(line, "priv[ilege]");
        (may_be_peer && !has_only_hash || self.checks_hashed_passwords)
            .then_some((Footprint::State, "a user that a link, a port or a tunnel may authenticate"))
    }

    fn sends_hostname(&self) -> bool {
        let is_peer = |line: Stated| after(line.text(), "user[name]").is_some() && self.of_user(line.text()).is_some();
        let lacks_own_name = |line: Stated| {
            line.headers().last().is_some_and(|header| !self.shown.contains(&(Sign::ChapHostname, header.id())))
        };
        let uses_chap = |line: &Stated| after(line.text(), "ppp pap").is_none() && !is_only_pap(line.text());
        self.has(Sign::HostnameIdentity)
            || self.lines(Sign::PppAuthentication).filter(uses_chap).any(lacks_own_name)
            || self.lines(Sign::Ppp).any(lacks_own_name) && self.tree.globals().any(is_peer)
    }
}

const MTU: &str = "an MTU that a routing protocol compares";
const DISCOVERY: &str = "what neighbours learn from CDP and LLDP";
const HOST_ADDRESSES: &str = "which addresses and routes hosts are given";

fn names_host(entry: &str) -> bool {
    let mut pairs = entry.split_whitespace().tuple_windows();
    pairs.any(|(mark, host)| spells(mark, "h[ost]") && host.parse::<IpAddr>().is_err())
}

fn has_line(header: Stated, phrase: &'static str) -> bool {
    header.children().any(|line| after(line.text(), phrase).is_some())
}

fn is_only_pap(line: &str) -> bool {
    has_word(line, "pap") && !line.to_ascii_lowercase().contains("chap")
}

/// A numbered list is expanded from 100 on.
fn is_expanded(line: Stated) -> bool {
    let name = line.text().split_whitespace().nth(2).unwrap_or_default();
    spells(name, "exp[anded]") || name.parse::<u16>().is_ok_and(|number| number >= 100)
}

fn is_too_small_for_ipv6(line: &str) -> bool {
    const SMALLEST: u32 = 1280;
    after(line, "mtu").and_then(|bytes| bytes.trim().parse::<u32>().ok()).is_some_and(|bytes| bytes < SMALLEST)
}
