//! Reads `key chain`.

use crate::config::Config;
use crate::opaque::defining;
use crate::secrets::password;
use crate::words::{after, number, whole};

#[derive(Default, Hash)]
pub(super) struct Key {
    pub id: u32,
    pub password: Vec<u8>,
    pub algorithm: String,
}

/// The one key of a chain, or `None` if it has several keys, or lifetimes.
pub(super) fn only_key(config: &Config, chain: &str) -> Option<Key> {
    let (mut key, mut id) = (Key::default(), None);
    for line in defining(config.definitions.get(chain)) {
        if line.is_negated {
            return None;
        } else if let Some(text) = after(line.text, "key-s[tring]") {
            key.password = password(text)?;
        } else if let Some(name) = after(line.text, "crypto[graphic-algorithm]") {
            key.algorithm = name.trim().to_lowercase();
        } else if after(line.text, "key chain").is_none() {
            key.id = whole(after(line.text, "key")?, number)?;
            (*id.get_or_insert(key.id) == key.id).then_some(())?;
        }
    }
    id.map(|_| key)
}
