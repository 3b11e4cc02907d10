//! The pages, and the check that CI runs those of their commands that build, install or test samefate.

use std::fs;
use std::path::PathBuf;

use itertools::Itertools;

use crate::markdown::{self, Item, Runner};

/// Runs that take minutes at their documented size, each with the smaller or wider one that CI makes.
const STAND_INS: [(&[&str], &str); 7] = [
    (&["cargo build --release"], "cargo build --locked --release"),
    (&["cargo test --test link_states"], "cargo test"),
    (
        &["scripts/bench"],
        r#"scripts/bench --binary "$binary" --runs 1 acl campus fib tangle acl-changes prefix-lists fleet=100 wan=40 routes=100 rollout=40 ring=10"#,
    ),
    (
        &["scripts/bench --check", "scripts/bench --check campus", "scripts/bench acl fib=50000 --seed 2 --runs 3"],
        r#"scripts/bench --binary "$binary" --check --seed 2 acl"#,
    ),
    (
        &["cargo build", "python3 -m scripts.differential --binary target/debug/samefate --pipelines 2000 --jobs 3"],
        r#"python3 -m scripts.differential --binary "$binary""#,
    ),
    (
        &["python3 -m scripts.differential --stateful --pipelines 1000"],
        r#"python3 -m scripts.differential --binary "$binary" --stateful --pipelines 20 --seconds 1"#,
    ),
    (
        &["scripts/collect-ovs before br-int", "scripts/collect-ovs after br-int"],
        r#"scripts/check-collect-ovs "$binary""#,
    ),
];

pub fn root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn read(name: &str) -> String {
    fs::read_to_string(root().join(name)).unwrap()
}

/// Each page's name and text.
pub fn pages() -> Vec<(String, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let docs = docs.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    docs.chain(["README.md".into()]).sorted().map(|name| (name.clone(), read(&name))).collect()
}

/// Whether the command is a step of `.ci/run`, or a line of a script that is one.
pub fn ci_runs(command: &str) -> bool {
    let main = read(".ci/run");
    let steps = main.lines().filter_map(|line| line.strip_prefix("step ")).collect_vec();
    let scripts = steps.iter().filter_map(|step| step.split(' ').next()).filter(|name| name.starts_with("scripts/"));
    steps.contains(&command) || scripts.map(read).any(|script| script.lines().any(|line| line.trim() == command))
}

#[test]
fn ci_runs_the_commands_that_cargo_test_cannot() {
    assert!(ci_runs("cargo test --test docs -- --ignored"));
    assert!(!ci_runs("cargo test --test"));
    let mut faults = Vec::new();
    for (page, text) in pages() {
        for item in markdown::items(&text) {
            let Item::Commands(block) = item else { continue };
            for example in block.iter().filter(|_| Runner::of(&block) == Runner::Script) {
                let stand_in = STAND_INS.iter().find(|(shown, _)| shown.contains(&example.command.as_str()));
                if !ci_runs(stand_in.map_or(&example.command, |(_, step)| step)) {
                    faults.push(crate::describe(&page, example, "is no step of .ci/run, nor a line of its scripts"));
                } else if !example.output.is_empty() {
                    faults.push(crate::describe(&page, example, "shows output that nothing checks"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
