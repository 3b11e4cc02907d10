//! Fills in a template of HTML or XML, with every value escaped.

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use samefate_analysis::error::{Code, Error};
use samefate_analysis::text::printable;
use serde_json::Value;

pub(super) fn render(template: &str, mut values: Value) -> Result<String, Error> {
    clean(&mut values);
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let filled = environment.render_str(template, Serde(values));
    let failed = |problem| Error::of(Code::Internal, format!("can't write the report: {problem}"));
    Ok(filled.map_err(failed)? + "\n")
}

/// XML has no way at all to write most control characters, or the last two of the basic plane.
fn clean(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"),
        Value::Array(values) => values.iter_mut().for_each(clean),
        Value::Object(values) => values.values_mut().for_each(clean),
        _ => {}
    }
}
