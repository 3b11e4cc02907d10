//! One end of a tunnel, and what the two ends must agree on.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;

use crate::link::Secret;

#[derive(Clone, Debug, PartialEq)]
pub struct TunnelEnd {
    pub interface: usize,
    pub encapsulation: TunnelEncapsulation,
    pub source: Ipv4Addr,
    /// The interface that has the source address.
    pub source_interface: usize,
    /// A multipoint tunnel has none.
    pub destination: Option<Ipv4Addr>,
    /// The VRF that routes the outer packets.
    pub carrier_vrf: Option<String>,
    /// A digest of the key.
    pub key: Option<u128>,
    /// It is up only while the far end answers.
    pub follows_far_end: bool,
    pub nhrp: Option<Nhrp>,
    pub ipsec: Option<Ipsec>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TunnelEncapsulation {
    Gre,
    IpInIp,
    Ipsec,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nhrp {
    /// Addresses in the tunnel, each with the outer address that leads there.
    pub mappings: Vec<(Ipv4Addr, Ipv4Addr)>,
    /// The addresses in the tunnel of the hubs that it registers with.
    pub servers: Vec<Ipv4Addr>,
    /// The outer addresses that it copies multicasts to.
    pub multicast: Vec<Ipv4Addr>,
    /// It copies them to every spoke that has registered, too.
    pub multicasts_to_spokes: bool,
    pub authentication: Option<Secret>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ipsec {
    pub is_ikev2: bool,
    /// The sets of transforms, of which the ends need one in common. With none, the platform's default holds.
    pub transforms: Vec<String>,
    pub pfs_group: Option<String>,
    /// With none, the platform's defaults hold.
    pub proposals: Vec<IkeProposal>,
    /// The addresses of the peers that it accepts. It is `None` if peers go by other identities.
    pub identities: Option<Vec<Ipv4Net>>,
    /// It is `None` if the ends prove themselves by certificates.
    pub keys: Option<Vec<SharedKey>>,
}

/// For each kind of algorithm, those on offer.
pub type IkeProposal = [Vec<String>; 4];

#[derive(Clone, Debug, PartialEq)]
pub struct SharedKey {
    pub peers: Ipv4Net,
    /// The key that it proves itself with, and the one that it expects.
    pub local: Secret,
    pub remote: Secret,
}

/// Whether two ends suit each other. Of several results, the greatest holds. A reason completes "as".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    Shown,
    /// A hidden secret or a certificate is taken to match.
    Assumed,
    Unknown(&'static str),
    Refuted(&'static str),
}

impl Agreement {
    fn unless(differs: bool, otherwise: Agreement) -> Agreement {
        if differs { otherwise } else { Agreement::Shown }
    }

    fn of_secrets(ours: Secret, theirs: Secret, reason: &'static str) -> Agreement {
        match (ours, theirs) {
            (Secret::Known(ours), Secret::Known(theirs)) => {
                Agreement::unless(ours != theirs, Agreement::Refuted(reason))
            }
            _ => Agreement::Assumed,
        }
    }
}

impl TunnelEnd {
    /// Whether each end would take the other's packets, if they got there.
    pub fn agreement(&self, other: &TunnelEnd) -> Agreement {
        let protection = match (&self.ipsec, &other.ipsec) {
            (None, None) => Agreement::Shown,
            (Some(ours), Some(theirs)) => ours.agreement(theirs, [self.source, other.source]),
            _ => Agreement::Refuted("only one end has IPsec"),
        };
        let modes = Agreement::unless(
            self.encapsulation != other.encapsulation,
            Agreement::Refuted("its ends differ in their mode"),
        );
        modes
            .max(Agreement::unless(self.key != other.key, Agreement::Refuted("its ends differ in their tunnel key")))
            .max(protection)
    }

    /// The outer address that its config gives for an address in the tunnel.
    pub fn stated_destination(&self, inner: Ipv4Addr) -> Option<Ipv4Addr> {
        let mapped = || self.nhrp.as_ref()?.mappings.iter().find(|mapping| mapping.0 == inner).map(|mapping| mapping.1);
        self.destination.or_else(mapped)
    }

    pub fn servers(&self) -> &[Ipv4Addr] {
        self.nhrp.as_ref().map_or(&[], |nhrp| &nhrp.servers)
    }
}

impl Nhrp {
    pub fn agreement(&self, other: &Nhrp) -> Agreement {
        match (self.authentication, other.authentication) {
            (None, None) => Agreement::Shown,
            (Some(ours), Some(theirs)) => {
                Agreement::of_secrets(ours, theirs, "its ends differ in their NHRP authentication")
            }
            _ => Agreement::Unknown("only one end has NHRP authentication"),
        }
    }
}

impl Ipsec {
    /// `addresses` are the outer ones: this end's, then the other's.
    fn agreement(&self, other: &Ipsec, addresses: [Ipv4Addr; 2]) -> Agreement {
        if self.is_ikev2 != other.is_ikev2 {
            return Agreement::Refuted("its ends differ in their version of IKE");
        }
        let overlap =
            |ours: &Vec<String>, theirs: &Vec<String>| ours == theirs || ours.iter().any(|name| theirs.contains(name));
        let suits = |ours: &IkeProposal, theirs: &IkeProposal| {
            ours.iter().zip(theirs).all(|(ours, theirs)| overlap(ours, theirs))
        };
        let transforms = have_one_in_common(
            &self.transforms,
            &other.transforms,
            String::eq,
            "its ends share no IPsec transform set",
        );
        let proposals = have_one_in_common(&self.proposals, &other.proposals, suits, "its ends share no IKE proposal");
        let pfs = Agreement::unless(
            self.pfs_group != other.pfs_group,
            Agreement::Unknown("its ends differ in their PFS group"),
        );
        let [ours, theirs] = addresses;
        let proofs = self.accepts(other, [ours, theirs]).max(other.accepts(self, [theirs, ours]));
        transforms.max(proposals).max(pfs).max(proofs)
    }

    /// Whether it accepts the identity and the proof of the other end.
    fn accepts(&self, other: &Ipsec, [ours, theirs]: [Ipv4Addr; 2]) -> Agreement {
        // A carrier may translate a private address, and the end then goes by another.
        let stranger = |reason| {
            if theirs.is_private() && !ours.is_private() {
                Agreement::Unknown(reason)
            } else {
                Agreement::Refuted(reason)
            }
        };
        let identity = self.identities.as_ref().map_or(Agreement::Assumed, |accepted| {
            let is_listed = accepted.iter().any(|peers| peers.contains(&theirs));
            Agreement::unless(!is_listed, stranger("one end's IKE profile doesn't match the other"))
        });
        let key_for = |keys: &[SharedKey], peer| {
            let matching = keys.iter().rev().filter(|key| key.peers.contains(&peer));
            matching.max_by_key(|key| key.peers.prefix_len()).cloned()
        };
        let proof = match (self.keys.as_deref(), other.keys.as_deref()) {
            (None, None) => Agreement::Assumed,
            (Some(own), Some(its)) => match (key_for(own, theirs), key_for(its, ours)) {
                (Some(own), Some(its)) => {
                    Agreement::of_secrets(own.remote, its.local, "its ends differ in their IKE key")
                }
                (None, _) => stranger("one end has no IKE key for the other"),
                (_, None) => Agreement::Shown,
            },
            _ => Agreement::Unknown("only one end has a pre-shared key"),
        };
        identity.max(proof)
    }
}

/// An empty list stands for defaults, which differ between releases.
fn have_one_in_common<T>(ours: &[T], theirs: &[T], suits: impl Fn(&T, &T) -> bool, reason: &'static str) -> Agreement {
    if ours.is_empty() || theirs.is_empty() {
        return Agreement::unless(
            ours.len() != theirs.len(),
            Agreement::Unknown("only one end has the default algorithms"),
        );
    }
    let mut pairs = ours.iter().cartesian_product(theirs);
    Agreement::unless(!pairs.any(|(ours, theirs)| suits(ours, theirs)), Agreement::Refuted(reason))
}
