//! A hash that is wide enough to stand for its value.

use std::hash::{DefaultHasher, Hash, Hasher};

pub fn digest(value: impl Hash) -> u128 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    let high = hasher.finish();
    value.hash(&mut hasher);
    u128::from(high) << 64 | u128::from(hasher.finish())
}
