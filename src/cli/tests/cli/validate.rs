//! Holds a document against a file of `schemas/`, more strictly than the standard does.
//!
//! A report's schema allows further keys, so that it stays valid for later versions. Here, a key that it doesn't list is
//! a fault. So is a keyword that this doesn't know. CI also runs a standard validator, from `docs/json.md`.

use std::path::PathBuf;

use regex::Regex;
use serde_json::Value;

pub fn root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn faults(schema: &str, document: &Value) -> Vec<String> {
    let file = load(&format!("{schema}.schema.json"));
    check(&file, &file, document, "")
}

fn load(name: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(root().join("schemas").join(name)).unwrap()).unwrap()
}

fn check(file: &Value, schema: &Value, value: &Value, at: &str) -> Vec<String> {
    let mut faults = Vec::new();
    for (keyword, rule) in schema.as_object().unwrap() {
        match keyword.as_str() {
            "$schema" | "$defs" | "title" | "description" | "properties" | "additionalProperties" => {}
            "$ref" => {
                let (name, pointer) = rule.as_str().unwrap().split_once('#').unwrap();
                let other = (!name.is_empty()).then(|| load(name));
                let file = other.as_ref().unwrap_or(file);
                faults.extend(check(file, file.pointer(pointer).unwrap(), value, at));
            }
            "anyOf" => {
                let choices = one_or_many(rule).iter().map(|choice| check(file, choice, value, at));
                faults.extend(choices.min_by_key(Vec::len).unwrap());
            }
            "items" => {
                let items = value.as_array().into_iter().flatten().enumerate();
                faults.extend(items.flat_map(|(index, item)| check(file, rule, item, &format!("{at}/{index}"))));
            }
            "required" => {
                let keys = one_or_many(rule).iter().filter_map(Value::as_str);
                let missing = keys.filter(|key| value.is_object() && value.get(key).is_none());
                faults.extend(missing.map(|key| format!("{at} lacks {key}")));
            }
            _ if keeps(keyword, rule, value) == Some(true) => {}
            _ => faults.push(format!("{at} is {value}, against {keyword}: {rule}")),
        }
    }
    // A schema with no `type` only leads to others, which list the keys.
    for (key, member) in value.as_object().filter(|_| schema.get("type").is_some()).into_iter().flatten() {
        match schema["properties"].get(key).or(schema.get("additionalProperties")).filter(|it| it.is_object()) {
            Some(schema) => faults.extend(check(file, schema, member, &format!("{at}/{key}"))),
            None => faults.push(format!("{at}/{key} is not in the schema")),
        }
    }
    faults
}

fn keeps(keyword: &str, rule: &Value, value: &Value) -> Option<bool> {
    let length = value.as_array().map(|items| items.len() as u64);
    Some(match keyword {
        "type" => one_or_many(rule).iter().any(|name| name == type_of(value) || name == "number" && value.is_number()),
        "const" | "enum" => one_or_many(rule).contains(value),
        "pattern" => value.as_str().is_none_or(|text| Regex::new(rule.as_str().unwrap()).unwrap().is_match(text)),
        "minimum" => !value.is_number() || value.as_f64() >= rule.as_f64(),
        "minItems" => length.is_none() || length >= rule.as_u64(),
        "maxItems" => length <= rule.as_u64(),
        _ => return None,
    })
}

fn one_or_many(rule: &Value) -> &[Value] {
    rule.as_array().map_or(std::slice::from_ref(rule), Vec::as_slice)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
