//! The rules of `docs/architecture.md` about which package may know of which.
#![allow(clippy::unwrap_used, reason = "only tests use this")]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use walkdir::WalkDir;

/// The folder under `translators/` that vendors share.
const SHARED: &str = "syntax";
const MAY_NAME_VENDORS: [&str; 2] = ["src/analysis/src/translators.rs", "src/analysis/src/migrate"];
/// A released flag, a key of `samefate.yaml`, and an ending of file names.
const FIXED_WORDING: [&str; 4] = ["assume_openflow", "--assume-openflow", "\"openflow\"", "`openflow`"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn vendors() -> Vec<String> {
    let folders = root().join("translators").read_dir().unwrap();
    let names = folders.map(|folder| folder.unwrap().file_name().into_string().unwrap());
    let vendors: Vec<_> = names.filter(|name| name != SHARED).collect();
    assert!(vendors.len() >= 2, "{vendors:?}");
    vendors
}

/// For each package of the workspace, the others that it depends on, for tests too. All lack the prefix `samefate-`.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let short_name = |entry: &Value| entry["name"].as_str().unwrap().trim_start_matches("samefate-").to_owned();
    let of_package = |package: &Value| {
        let local = package["dependencies"].as_array().unwrap().iter().filter(|entry| entry["path"].is_string());
        (short_name(package), local.map(short_name).collect())
    };
    metadata["packages"].as_array().unwrap().iter().map(of_package).collect()
}

/// Whether a line of code or a string in it has the vendor's name as a word, or as a part of an identifier.
fn names(line: &str, vendor: &str) -> bool {
    let code = line.split("//").next().unwrap_or_default();
    let code = FIXED_WORDING.iter().fold(code.to_owned(), |code, fixed| code.replace(fixed, ""));
    let starts_word = |at: usize| {
        !code[..at].ends_with(|c: char| c.is_ascii_alphabetic()) || code[at..].starts_with(char::is_uppercase)
    };
    let ends_word = |at: usize| !code[at..].starts_with(|c: char| c.is_ascii_lowercase());
    code.to_ascii_lowercase().match_indices(vendor).any(|(at, _)| starts_word(at) && ends_word(at + vendor.len()))
}

#[test]
fn a_translator_depends_only_on_the_device_the_engine_and_the_shared_syntax() {
    let dependencies = dependencies();
    for translator in vendors().into_iter().chain([SHARED.into()]) {
        for used in &dependencies[&translator] {
            assert!(["device", "hsa", SHARED].contains(&used.as_str()), "{translator} depends on {used}");
        }
    }
}

#[test]
fn only_the_analysis_depends_on_a_vendor() {
    let dependencies = dependencies();
    for vendor in vendors() {
        let users: Vec<_> = dependencies.iter().filter(|(_, used)| used.contains(&vendor)).map(|row| row.0).collect();
        assert_eq!(users, ["analysis"], "{vendor}");
    }
}

#[test]
fn only_the_table_of_translators_and_the_writer_of_migrate_name_a_vendor() {
    let (root, vendors) = (root(), vendors());
    let mut naming = BTreeSet::new();
    for entry in WalkDir::new(root.join("src")).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&root).unwrap();
        if path.extension().is_some_and(|ending| ending == "rs") && path.iter().nth(2).unwrap() == "src" {
            let text = std::fs::read_to_string(entry.path()).unwrap();
            if text.lines().any(|line| vendors.iter().any(|vendor| names(line, vendor))) {
                naming.insert(path.to_owned());
            }
        }
    }
    assert!(naming.contains(Path::new(MAY_NAME_VENDORS[0])));
    naming.retain(|path| !MAY_NAME_VENDORS.iter().any(|allowed| path.starts_with(allowed)));
    assert_eq!(naming, BTreeSet::new());
}

#[test]
fn a_vendor_is_found_in_paths_types_and_strings_but_not_in_other_words() {
    for line in ["use samefate_ios::read;", "Model::Ios(router)", "struct CiscoIosConfig;", "hint(\"IOS refuses\")"] {
        assert!(names(line, "ios"), "{line}");
    }
    for line in ["let ratios = 1;", "iostream", "run(); // as in IOS"] {
        assert!(!names(line, "ios"), "{line}");
    }
}
