//! Some prefixes, as one entry of a prefix list names them.

use std::fmt;
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use ipnet::Ipv4Net;
use samefate_device::routing::policy::PrefixTest;

/// An example holds the first of these addresses that it can.
pub(super) const USUAL: [Ipv4Addr; 3] =
    [Ipv4Addr::new(198, 51, 100, 0), Ipv4Addr::new(10, 1, 0, 0), Ipv4Addr::new(1, 1, 0, 0)];

/// The prefixes within `prefix` that have one of these lengths. None of the lengths is below its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrefixRange {
    pub prefix: Ipv4Net,
    pub lengths: RangeInclusive<u8>,
}

impl PrefixRange {
    pub fn test(&self) -> PrefixTest {
        PrefixTest::within(self.prefix, self.lengths.clone())
    }

    /// The member that looks most like a route that a network would announce.
    pub fn example(&self) -> Ipv4Net {
        let length = 24.clamp(*self.lengths.start(), *self.lengths.end());
        let address = USUAL.into_iter().find(|address| self.prefix.contains(address));
        Ipv4Net::new(address.unwrap_or(self.prefix.network()), length).map_or(self.prefix, |found| found.trunc())
    }
}

impl From<Ipv4Net> for PrefixRange {
    fn from(prefix: Ipv4Net) -> PrefixRange {
        PrefixRange { prefix: prefix.trunc(), lengths: prefix.prefix_len()..=prefix.prefix_len() }
    }
}

impl fmt::Display for PrefixRange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (prefix, own, (low, high)) = (self.prefix, self.prefix.prefix_len(), self.lengths.clone().into_inner());
        match (low == own, high) {
            (true, _) if high == own => write!(formatter, "{prefix}"),
            (true, _) => write!(formatter, "{prefix} le {high}"),
            (false, 32) => write!(formatter, "{prefix} ge {low}"),
            (false, _) => write!(formatter, "{prefix} ge {low} le {high}"),
        }
    }
}

impl FromStr for PrefixRange {
    type Err = ();

    fn from_str(text: &str) -> Result<PrefixRange, ()> {
        let text = text.to_ascii_lowercase();
        let words: Vec<&str> = text.split_whitespace().collect();
        let (first, bounds) = words.split_first().ok_or(())?;
        let prefix = first.parse::<Ipv4Net>().map_err(drop)?;
        let (own, number) = (prefix.prefix_len(), |word: &str| word.parse::<u8>().map_err(drop));
        let (low, high) = match *bounds {
            [] => (own, own),
            ["le", high] => (own, number(high)?),
            ["ge", low] => (number(low)?, 32),
            ["ge", low, "le", high] => (number(low)?, number(high)?),
            _ => return Err(()),
        };
        let is_valid = prefix == prefix.trunc() && own <= low && low <= high && high <= 32;
        is_valid.then_some(PrefixRange { prefix, lengths: low..=high }).ok_or(())
    }
}
