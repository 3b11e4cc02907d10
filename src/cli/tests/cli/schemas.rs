//! The published schemas describe what samefate reads and writes. `Sandbox::json` holds every report against them.

use std::path::PathBuf;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::sandbox::{CONFIG, Sandbox};
use crate::validate::{faults, root};

/// Each file that a user writes, with the keys by which one is recognised.
const INPUTS: [(&str, &[&str]); 3] =
    [("policy", &["policies"]), ("intent", &["changes"]), ("samefate", &["devices", "pairs", "links"])];

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = WalkDir::new(root().join(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

#[test]
fn the_examples_of_input_files_fit() {
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap();
    let mut examples: Vec<String> = files("testdata", "yaml").into_iter().map(read).collect();
    for page in files("docs", "md").into_iter().chain([root().join("README.md")]).map(read) {
        examples.extend(page.split("```yaml\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0.into())));
    }
    let examples: Vec<Value> = examples.iter().map(|text| serde_yaml::from_str(text).unwrap()).collect();
    for (schema, keys) in INPUTS {
        let own: Vec<_> = examples.iter().filter(|example| keys.iter().any(|key| example.get(key).is_some())).collect();
        assert!(!own.is_empty(), "no example for {schema}");
        own.iter().for_each(|example| assert_eq!(faults(schema, example), [""; 0], "{example}"));
    }
}

#[test]
fn a_report_that_strays_from_its_schema_is_caught() {
    let report = Sandbox::pair(CONFIG, &CONFIG.replace("eq 443", "eq 444")).diff("", "different");
    let changed = |pointer: &str, key: &str, value: Option<Value>| {
        let mut report = report.clone();
        let object = report.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        match value {
            Some(value) => object.insert(key.into(), value),
            None => object.remove(key),
        };
        faults("diff", &report)
    };
    let fate = "/differences/0/before/0";
    assert_eq!(changed(fate, "colour", Some(json!(1))), [format!("{fate}/colour is not in the schema")]);
    assert_eq!(changed(fate, "loop", None), [format!("{fate} lacks loop")]);
    assert_eq!(changed("/differences/0", "count", Some(json!(7))).len(), 1);
    assert_eq!(changed("/differences/0", "count", Some(json!("many"))).len(), 1);
    assert_eq!(changed("", "verdict", Some(json!("holds"))).len(), 1);
}

#[test]
fn every_command_with_a_report_has_a_schema() {
    let help = Sandbox::new(&[]).run("--help").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.strip_prefix("  "));
    let commands: Vec<_> = listed.filter_map(|line| line.split(' ').next()).collect();
    assert!(commands.contains(&"diff"));
    for command in commands.iter().filter(|name| !["", "help", "completions", "man"].contains(name)) {
        assert!(root().join(format!("schemas/{command}.schema.json")).is_file(), "{command} has no schema");
    }
}
