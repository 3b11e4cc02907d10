//! The names that stand for a bridge's port numbers.

use std::collections::BTreeMap;

use samefate_hsa::PORT_NUMBERS;
use samefate_hsa::syntax::port_number::{LOCAL, parse};
use samefate_hsa::syntax::tokens::unquote;

/// OpenFlow cuts port names to this length.
const NAME_LENGTH: usize = 15;

/// What a port list shows of a name.
pub fn cut_name(name: &str) -> &str {
    name.get(..NAME_LENGTH).unwrap_or(name)
}

/// The port names of one bridge.
#[derive(Clone, Debug, Default)]
pub struct PortNames {
    pub bridge: Option<String>,
    pub numbers: BTreeMap<String, u16>,
}

/// Names that no file gives a number for, each with the number that stands in for it.
pub type Unnumbered = BTreeMap<String, u16>;

impl PortNames {
    pub fn known(&self, text: &str) -> Option<u16> {
        if let Some(number) = parse(text) {
            return Some(number);
        }
        let name = unquote(text);
        let listed = self.numbers.get(name).or_else(|| self.numbers.get(cut_name(name)));
        listed.copied().or_else(|| match name.strip_prefix(self.bridge.as_deref()?)? {
            "" => Some(LOCAL),
            // Mininet numbers a port after its interface.
            suffix => suffix.strip_prefix("-eth")?.parse().ok().filter(|number| PORT_NUMBERS.contains(number)),
        })
    }

    /// Like [`known`](Self::known), but a name without a number gets one that depends on the name alone,
    /// so that both sides of a comparison agree on it.
    pub fn resolve(&self, text: &str, unnumbered: &mut Unnumbered) -> Option<u16> {
        self.known(text).or_else(|| {
            let name = unquote(text);
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
            let is_name =
                name.len() < text.len() || name.starts_with(char::is_alphabetic) && name.chars().all(is_plain);
            let hash = name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(257).wrapping_add(byte.into()));
            let number = 0x1000 + (hash % 60_000) as u16;
            (is_name && !name.is_empty()).then(|| *unnumbered.entry(name.to_owned()).or_insert(number))
        })
    }
}
