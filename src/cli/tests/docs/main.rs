//! Runs the commands that the README, the docs and `--help` show. `docs/testing.md` gives the conventions.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "only tests use this")]

mod desk;
mod help;
mod markdown;
mod pipelines;
mod repository;
mod shown;

use itertools::Itertools;

use crate::desk::Desk;
use crate::markdown::{Example, Item, Runner};

/// Runs a page's examples in order, in one folder, and says what went wrong.
fn faults(page: &str, text: &str, runners: &[Runner]) -> Vec<String> {
    let items = markdown::items(text);
    let is_run = |item: &Item| matches!(item, Item::Commands(block) if runners.contains(&Runner::of(block)));
    if !items.iter().any(is_run) {
        return vec![];
    }
    let desk = Desk::new();
    let mut faults = Vec::new();
    for item in &items {
        match item {
            Item::File { name, text } => desk.write(name, text),
            Item::Commands(block) if is_run(item) => {
                let runs = desk.run_each(&block.iter().map(|example| example.command.as_str()).collect_vec());
                for (example, run) in block.iter().zip(runs) {
                    faults.extend(shown::fault(example, &run).map(|fault| describe(page, example, &fault)));
                }
            }
            Item::Commands(_) => {}
        }
    }
    faults
}

fn describe(page: &str, example: &Example, fault: &str) -> String {
    format!("{page}:{}: `{}` {fault}", example.line, example.command)
}

fn assert_pages_hold(runners: &[Runner]) {
    let faults = repository::pages().iter().flat_map(|(page, text)| faults(page, text, runners)).join("\n\n");
    assert!(faults.is_empty(), "{faults}\n\nSee \"Commands in the docs\" in docs/testing.md.");
}

#[test]
fn documented_commands_do_what_is_shown() {
    assert_pages_hold(&[Runner::Test]);
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn documented_commands_with_other_tools_do_what_is_shown() {
    assert_pages_hold(&[Runner::Test, Runner::TestWithTools]);
}

#[test]
fn a_stale_page_is_caught() {
    let page = "\
Run `samefate diff r1.cfg --apply change.txt`.

```sh
samefate routes configs --no-such-flag
samefate diff r1.cfg \\
  --apply change.txt  # exits 1
```

```console
$ samefate diff r1.cfg r1.cfg
DIFFERENT...
...
$ samefate diff r1.cfg r1.cfg
EQUIVALENT...
...
```
";
    let faults = faults("page", page, &[Runner::Test]);
    let places = faults.iter().filter_map(|fault| fault.split(": ").next()).collect_vec();
    assert_eq!(places, ["page:1", "page:4", "page:10"], "{faults:#?}");
}
