//! Refuses a YAML file that would take too long to parse, or too much memory once its aliases are expanded.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use crate::error::{Code, Error};

const MAX_MIB: usize = 1;
const MAX_EXPANDED_MIB: usize = 4;
const MAX_NESTING: usize = 100;

/// The outer error is a limit, and the inner one a mistake in the YAML.
pub(super) fn check(yaml: &str) -> Result<Result<(), serde_yaml::Error>, Error> {
    if yaml.len() > MAX_MIB << 20 {
        let message = format!("the file is over the limit of {MAX_MIB} MiB");
        return Err(Error::of(Code::TooLarge, message).hint("shorten it"));
    }
    // The parser's time grows with the square of this depth, before it yields a single value.
    check_brackets(yaml)?;
    let (size, deepest) = (Cell::new(0), Cell::new(0));
    let measured =
        Measure { size: &size, deepest: &deepest, depth: 0 }.deserialize(serde_yaml::Deserializer::from_str(yaml));
    if size.get() > MAX_EXPANDED_MIB << 20 {
        let message = format!("with its aliases expanded, the file is over the limit of {MAX_EXPANDED_MIB} MiB");
        return Err(Error::of(Code::TooLarge, message).hint("repeat less through aliases"));
    }
    if deepest.get() > MAX_NESTING { Err(too_deep()) } else { Ok(measured) }
}

/// Limits the nesting of YAML or JSON before it is parsed. Brackets in strings and comments count too.
pub fn check_brackets(text: &str) -> Result<(), Error> {
    let step = |depth: usize, byte| match byte {
        b'[' | b'{' => (depth < MAX_NESTING).then_some(depth + 1),
        b']' | b'}' => Some(depth.saturating_sub(1)),
        _ => Some(depth),
    };
    text.bytes().try_fold(0, step).map(drop).ok_or_else(too_deep)
}

fn too_deep() -> Error {
    Error::of(Code::TooLarge, format!("the file is over the limit of {MAX_NESTING} levels of nesting"))
        .hint("look for brackets that aren't closed")
}

/// Visits every value, through aliases too, and keeps none. A value counts as its text and one byte more.
#[derive(Clone, Copy)]
struct Measure<'a> {
    size: &'a Cell<usize>,
    deepest: &'a Cell<usize>,
    depth: usize,
}

impl Measure<'_> {
    fn count<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.size.set(self.size.get() + bytes + 1);
        self.deepest.set(self.deepest.get().max(self.depth));
        let is_over = self.size.get() > MAX_EXPANDED_MIB << 20 || self.depth > MAX_NESTING;
        if is_over { Err(E::custom("over a limit")) } else { Ok(()) }
    }

    fn inside<E: de::Error>(self) -> Result<Self, E> {
        let inner = Measure { depth: self.depth + 1, ..self };
        inner.count(0).map(|()| inner)
    }
}

impl<'de> DeserializeSeed<'de> for Measure<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E: de::Error>(self $(, _: $type)?) -> Result<(), E> {
            self.count(0)
        }
    )*};
}

impl<'de> Visitor<'de> for Measure<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    scalars!(visit_none(), visit_unit(), visit_bool(bool), visit_f64(f64));
    scalars!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.count(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let inner = self.inside()?;
        while items.next_element_seed(inner)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let inner = self.inside()?;
        while entries.next_entry_seed(inner, inner)?.is_some() {}
        Ok(())
    }

    /// A value with a tag.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}
