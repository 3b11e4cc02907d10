//! YAML's merge key, `<<`, which the parser expands only on request.

use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
use serde_yaml::{Mapping, Value};

const KEY: &str = "<<";

/// Reads the value of a merge key as the one map that it stands for. Only that value is held in memory untyped, so
/// errors elsewhere in the file keep their lines.
pub fn merged<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Option<T>, D::Error> {
    let Some(sources) = Option::<Value>::deserialize(deserializer)? else { return Ok(None) };
    let mut map = Value::Mapping(Mapping::from_iter([(KEY.into(), sources)]));
    expand(&mut map).and_then(|()| serde_yaml::from_value(map)).map_err(D::Error::custom)
}

/// The library doesn't expand a merge key that is itself merged in, so the innermost go first.
fn expand(map: &mut Value) -> Result<(), serde_yaml::Error> {
    match map.get_mut(KEY) {
        None => return Ok(()),
        Some(Value::Sequence(sources)) => sources.iter_mut().try_for_each(expand)?,
        Some(source) => expand(source)?,
    }
    map.apply_merge()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    #[test]
    fn an_earlier_source_wins_with_all_that_it_merges_itself() {
        let sources = "[{a: 1, <<: {a: 2, b: 2}}, {b: 3, c: 3, <<: {c: 4, d: 4}}]";
        let map: BTreeMap<char, u8> = super::merged(serde_yaml::Deserializer::from_str(sources)).unwrap().unwrap();
        assert_eq!(map, BTreeMap::from([('a', 1), ('b', 2), ('c', 3), ('d', 4)]));
    }
}
