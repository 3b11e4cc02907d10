//! The `peers` of `samefate.yaml`: what BGP neighbours outside the snapshot announce.

use std::collections::BTreeSet;
use std::fmt;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use itertools::Itertools;
use samefate_device::routing::policy::Attributes;
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};

use crate::error::{Code, Error};
use crate::yaml::{Document, Step};

/// Finding a line means reading the file again, so only the first peers get theirs.
const MAX_LOCATED: usize = 100;

#[derive(Clone, Debug)]
pub struct Peer {
    pub address: Ipv4Addr,
    /// Without this, it is the neighbour of every device that has one at the address.
    pub device: Option<String>,
    pub announces: Vec<(Ipv4Net, Attributes)>,
    pub location: String,
}

impl Peer {
    pub fn is_of(&self, device: &str) -> bool {
        self.device.as_ref().is_none_or(|own| own.trim().eq_ignore_ascii_case(device))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenPeer {
    address: String,
    device: Option<String>,
    announces: Vec<Announcement>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRoute {
    prefix: String,
    #[serde(default)]
    as_path: Vec<u32>,
    #[serde(default)]
    communities: Vec<String>,
    med: Option<u32>,
}

/// A prefix alone, or with its attributes.
struct Announcement(WrittenRoute);

impl<'de> Deserialize<'de> for Announcement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Announcement, D::Error> {
        deserializer.deserialize_any(Announcement(WrittenRoute::default()))
    }
}

impl<'de> Visitor<'de> for Announcement {
    type Value = Announcement;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a prefix, or a mapping with `prefix`")
    }

    fn visit_str<E>(self, prefix: &str) -> Result<Announcement, E> {
        Ok(Announcement(WrittenRoute { prefix: prefix.into(), ..self.0 }))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Announcement, A::Error> {
        WrittenRoute::deserialize(MapAccessDeserializer::new(map)).map(Announcement)
    }
}

pub(super) fn read(written: Vec<WrittenPeer>, document: &Document) -> Result<Vec<Peer>, Error> {
    let mut peers: Vec<Peer> = Vec::new();
    for (index, WrittenPeer { address, device, announces }) in written.into_iter().enumerate() {
        let at = |key| document.location(&[Step::Key("peers"), Step::Item(index), Step::Key(key)]);
        let refusal = |key, message: String, hint: &str| Error::of(Code::InvalidValue, message).at(at(key)).hint(hint);
        let Ok(address) = address.trim().parse() else {
            return Err(refusal(
                "address",
                format!("`{address}` is no IPv4 address"),
                "give the address of a BGP neighbour",
            ));
        };
        let overlaps =
            |other: &Peer| other.device.as_ref().zip(device.as_ref()).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b));
        if peers.iter().any(|other| other.address == address && overlaps(other)) {
            return Err(refusal(
                "address",
                format!("the peer {address} is listed twice"),
                "join the two, or give each its `device`",
            ));
        }
        let announces: Vec<_> = announces
            .into_iter()
            .map(|Announcement(route)| route.read())
            .try_collect()
            .map_err(|(message, hint)| refusal("announces", message, hint))?;
        if let Some(prefix) = announces.iter().map(|(prefix, _)| prefix).duplicates().next() {
            return Err(refusal("announces", format!("{prefix} is listed twice"), "keep one of them"));
        }
        let location = if peers.len() < MAX_LOCATED { at("address") } else { document.path.clone() };
        peers.push(Peer { address, device, announces, location });
    }
    Ok(peers)
}

impl WrittenRoute {
    /// The error is a message and a hint.
    fn read(self) -> Result<(Ipv4Net, Attributes), (String, &'static str)> {
        let WrittenRoute { prefix, as_path, communities, med } = self;
        let read = prefix.trim().parse::<Ipv4Net>().ok().filter(|read| *read == read.trunc());
        let prefix = read
            .ok_or_else(|| (format!("`{prefix}` is no IPv4 prefix"), "write it as 10.1.0.0/16, with no host bits"))?;
        let community = |text: &String| {
            let halves = text
                .split_once(':')
                .and_then(|(high, low)| high.trim().parse::<u16>().ok().zip(low.trim().parse::<u16>().ok()));
            let (high, low) = halves.ok_or_else(|| (format!("`{text}` is no community"), "write it as \"64500:1\""))?;
            Ok(u32::from(high) << 16 | u32::from(low))
        };
        let communities: BTreeSet<u32> = communities.iter().map(community).try_collect()?;
        Ok((prefix, Attributes { as_path, communities, metric: med, ..Attributes::default() }))
    }
}
