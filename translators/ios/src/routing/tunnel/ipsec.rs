//! Reads an IPsec profile, with the IKE profile, proposals and keys behind it.

use std::net::Ipv4Addr;

use indexmap::IndexMap;
use ipnet::Ipv4Net;
use itertools::Itertools;
use nom::Parser;
use nom::combinator::{map_opt, opt};
use nom::multi::many1;
use samefate_device::link::Secret;
use samefate_device::routing::{IkeProposal, Ipsec, SharedKey};
use samefate_hsa::Place;
use samefate_syntax::Statement;

use crate::commands::{Stated, lines_under};
use crate::config::Config;
use crate::routing::terms::rest;
use crate::secrets::read_secret;
use crate::words::{Parsed, address, keyword, named, starts_with_any, whole, word};

/// These have no bearing on whether the ends agree.
const TUNING: &str = "set security-association, lifetime, dpd, keepalive, nat keepalive, no config-exchange";
const TRANSFORMS: &str = "esp-aes, esp-gcm, esp-gmac, esp-3des, esp-des, esp-null, esp-md5-hmac, esp-sha-hmac, \
    esp-sha256-hmac, esp-sha384-hmac, esp-sha512-hmac, 128, 192, 256";
/// The kinds of algorithm in an IKEv1 policy, each with its default.
const POLICY_TERMS: [(&str, &str); 4] =
    [("encr[yption]", "des"), ("hash", "sha"), ("group", "1"), ("auth[entication]", "rsa-sig")];
const PROPOSAL_TERMS: [&str; 4] = ["encr[yption]", "int[egrity]", "gr[oup]", "prf"];
const PRE_SHARED: &str = "pre-share";

pub struct Reader<'a> {
    pub config: &'a Config,
    /// The outer addresses that the tunnel's config names.
    pub named_peers: Vec<Ipv4Addr>,
    /// The lines whose whole effect the settings show.
    pub places: Vec<Place>,
}

/// An address with an optional mask. The address 0.0.0.0 alone stands for all.
fn peers(input: &str) -> Parsed<'_, Ipv4Net> {
    let subnet = |(start, mask): (Ipv4Addr, Option<Ipv4Addr>)| {
        let whole = if start.is_unspecified() { start } else { Ipv4Addr::BROADCAST };
        Some(Ipv4Net::with_netmask(start, mask.unwrap_or(whole)).ok()?.trunc())
    };
    map_opt((address, opt(address)), subnet).parse(input)
}

/// The words in lower case, without the key length that is the default.
fn algorithm(text: &str) -> String {
    text.split_whitespace().filter(|word| *word != "128").map(str::to_lowercase).join(" ")
}

impl<'a> Reader<'a> {
    /// Returns `None` if a line that the profile rests on is missing, or can't be read.
    pub fn profile(&mut self, name: &str) -> Option<Ipsec> {
        let mut ipsec = Ipsec { identities: Some(vec![Ipv4Net::default()]), ..Ipsec::default() };
        let mut ike_profile = None;
        for line in self.block("crypto ipsec profile", name)? {
            if let Some(names) = line.value("set tr[ansform-set]", many1(word)) {
                ipsec.transforms =
                    names.into_iter().flatten().map(|name| self.transforms(name)).collect::<Option<_>>()?;
            } else if let Some(group) = line.value("set pfs", rest) {
                ipsec.pfs_group = group.map(algorithm);
            } else {
                ike_profile = line.value("set ikev2[-profile]", word)?;
            }
        }
        match ike_profile {
            Some(name) => self.ikev2(name, &mut ipsec)?,
            None => self.ikev1(&mut ipsec)?,
        }
        Some(ipsec)
    }

    /// The headers that start with a phrase, each with the rest of its line.
    fn headers(&self, phrase: &'static str) -> impl Iterator<Item = (Stated<'a>, Statement<'a>)> + use<'a> {
        self.config.globals(phrase).filter_map(move |header| Some((header, header.statement().after(phrase)?)))
    }

    /// The lines under a header, apart from those that only tune it.
    fn lines(&mut self, header: Stated<'a>) -> Vec<Statement<'a>> {
        let is_tuning = |line: &Stated| starts_with_any(line.text(), TUNING);
        let lines = lines_under(header).filter(|line| !is_tuning(line));
        let lines = lines.map(|line| line.statement()).collect_vec();
        self.places.extend(lines.iter().map(|line| line.place).chain([header.place()]));
        lines
    }

    fn header(&self, phrase: &'static str, name: &str) -> Option<(Stated<'a>, Statement<'a>)> {
        let named = self.headers(phrase).filter(|(_, rest)| rest.text.split_whitespace().next() == Some(name));
        named.exactly_one().ok().filter(|(_, rest)| !rest.is_negated)
    }

    fn block(&mut self, phrase: &'static str, name: &str) -> Option<Vec<Statement<'a>>> {
        Some(self.lines(self.header(phrase, name)?.0))
    }

    fn transforms(&mut self, name: &str) -> Option<String> {
        let (header, rest) = self.header("crypto ipsec transform-set", name)?;
        let names = word(rest.text).ok()?.0;
        let is_known =
            names.split_whitespace().all(|name| TRANSFORMS.split(", ").any(|known| known.eq_ignore_ascii_case(name)));
        // An end in transport mode falls back to tunnel mode.
        let is_mode = |line: &Statement| line.is_just("mode tr[ansport]") || line.is_just("mode tu[nnel]");
        (is_known && self.lines(header).iter().all(is_mode)).then(|| algorithm(names).split(' ').sorted().join(" "))
    }

    fn ikev1(&mut self, ipsec: &mut Ipsec) -> Option<()> {
        for (header, rest) in self.headers("crypto isakmp policy") {
            (!rest.is_negated).then_some(())?;
            let mut proposal: IkeProposal = POLICY_TERMS.map(|(_, default)| vec![default.to_owned()]);
            for line in self.lines(header) {
                let mut terms = POLICY_TERMS.iter().zip(&mut proposal);
                let (value, held) = terms.find_map(|((phrase, _), held)| Some((line.after(phrase)?, held)))?;
                *held = vec![algorithm(value.read(self::rest)?)];
            }
            ipsec.proposals.push(proposal);
        }
        let mut keys = Vec::new();
        for (_, line) in self.headers("crypto isakmp key") {
            let (secret, far) = line.text.rsplit_once(" address ").filter(|_| !line.is_negated)?;
            let (peers, _) = whole(far, (peers, opt(keyword("no-xauth"))))?;
            keys.push(self.shared_key(peers, [read_secret(secret); 2], &[line.place]));
        }
        for (header, _) in self.headers("crypto keyring") {
            for line in lines_under(header).map(|line| line.statement()) {
                let (peers, _, secret) = line.after("pre-shared-key address")?.read((peers, keyword("key"), rest))?;
                keys.push(self.shared_key(peers, [read_secret(secret); 2], &[line.place]));
            }
        }
        // Which key counts may depend on an IKE profile, or on a VRF.
        let is_ambiguous = keys.iter().tuple_combinations().any(|(a, b)| a.peers == b.peers && a != b);
        (!is_ambiguous && self.headers("crypto isakmp profile").next().is_none()).then_some(())?;
        let methods = ipsec.proposals.iter().map(|[.., method]| method == &[PRE_SHARED]);
        let is_shared =
            if ipsec.proposals.is_empty() { !keys.is_empty() } else { methods.dedup().exactly_one().ok()? };
        ipsec.keys = is_shared.then_some(keys);
        Some(())
    }

    /// A key for peers that the config doesn't name may serve one that the snapshot lacks, so its lines stay opaque.
    fn shared_key(&mut self, peers: Ipv4Net, [local, remote]: [Secret; 2], places: &[Place]) -> SharedKey {
        if peers.prefix_len() == 0 || self.named_peers.iter().any(|peer| peers == Ipv4Net::from(*peer)) {
            self.places.extend(places);
        }
        SharedKey { peers, local, remote }
    }

    fn ikev2(&mut self, name: &str, ipsec: &mut Ipsec) -> Option<()> {
        let (mut identities, mut has_names, mut keyring) = (Vec::new(), false, None);
        let mut methods = Vec::new();
        for line in self.block("crypto ikev2 profile", name)? {
            (!line.is_negated).then_some(())?;
            if let Some(line) = line.after("match identity remote address") {
                identities.push(line.read(peers)?);
            } else if line.is_just("match identity remote any") {
                identities.push(Ipv4Net::default());
            } else if let Some(line) =
                line.after("auth[entication] l[ocal]").or(line.after("auth[entication] r[emote]"))
            {
                methods.push(line.read(named(&[
                    ("pre[-share]", true),
                    ("rsa[-sig]", false),
                    ("ecdsa[-sig]", false),
                ]))?);
            } else if let Some(line) = line.after("keyring") {
                keyring = Some(line.read((opt(keyword("local")), word))?.1);
            } else if line
                .starts_with_any("match identity, match certificate, match fvrf, match address, identity, pki")
            {
                // What these ask for is taken to be met.
                has_names = true;
            } else {
                return None;
            }
        }
        (methods.len() >= 2).then_some(())?;
        let is_shared = methods.into_iter().all_equal_value().ok()?;
        ipsec.keys = if is_shared { Some(self.keyring(keyring?)?) } else { None };
        (ipsec.is_ikev2, ipsec.identities) = (true, (!has_names).then_some(identities));
        if let Some((policy, rest)) = self.headers("crypto ikev2 policy").at_most_one().ok()? {
            (!rest.is_negated).then_some(())?;
            for line in self.lines(policy).into_iter().filter(|line| !line.is_just("match fvrf any")) {
                ipsec.proposals.push(self.proposal(line.after("proposal")?.read(word)?)?);
            }
        }
        Some(())
    }

    fn proposal(&mut self, name: &str) -> Option<IkeProposal> {
        let mut proposal = IkeProposal::default();
        for line in self.block("crypto ikev2 proposal", name)? {
            let mut terms = PROPOSAL_TERMS.iter().zip(&mut proposal);
            let (names, held) = terms.find_map(|(phrase, held)| Some((line.after(phrase)?, held)))?;
            *held = names.read(many1(word))?.into_iter().map(str::to_lowercase).collect();
        }
        // Without a line of its own, the pseudorandom function is the integrity algorithm.
        if proposal[3].is_empty() {
            proposal[3] = proposal[1].clone();
        }
        Some(proposal)
    }

    fn keyring(&mut self, name: &str) -> Option<Vec<SharedKey>> {
        let (header, _) = self.header("crypto ikev2 keyring", name)?;
        self.places.push(header.place());
        let (mut blocks, mut peer) = (IndexMap::<_, Vec<Statement>>::new(), None);
        for line in lines_under(header).map(|line| line.statement()) {
            peer = line.after("peer").map_or(peer, |name| name.read(word));
            blocks.entry(peer?).or_default().push(line);
        }
        let mut keys = Vec::new();
        for lines in blocks.values() {
            let (mut addresses, mut secrets) = (None, [None; 2]);
            for line in lines.iter().filter(|line| line.after("peer").is_none()) {
                if let Some(stated) = line.value("add[ress]", peers) {
                    addresses = stated;
                } else if let Some(text) = line.value("pre[-shared-key] local", rest) {
                    secrets[0] = text.map(read_secret);
                } else if let Some(text) = line.value("pre[-shared-key] remote", rest) {
                    secrets[1] = text.map(read_secret);
                } else {
                    secrets = [line.value("pre[-shared-key]", rest)?.map(read_secret); 2];
                }
            }
            let places = lines.iter().map(|line| line.place).collect_vec();
            keys.push(self.shared_key(addresses?, [secrets[0]?, secrets[1]?], &places));
        }
        Some(keys)
    }
}
