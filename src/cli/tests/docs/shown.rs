//! Compares what a command did with what its page shows.

use itertools::Itertools;
use regex::Regex;

use crate::desk::Run;
use crate::markdown::Example;

pub fn fault(example: &Example, run: &Run) -> Option<String> {
    if run.status != example.status {
        return Some(format!("exits {}, not {}:\n{}{}", run.status, example.status, run.stdout, run.stderr));
    }
    let fits = example.output.is_empty() || [&run.stdout, &run.stderr].iter().any(|text| fits(&example.output, text));
    (!fits).then(|| format!("prints something else:\n{}{}", run.stdout, run.stderr))
}

/// `...` stands for any lines if it is alone on its line, and otherwise for any text in that line.
fn fits(shown: &[String], printed: &str) -> bool {
    let pattern = shown.iter().map(|line| match line.trim() {
        "..." => "(?:.*\n)*".into(),
        _ => line.trim_end().split("...").map(regex::escape).join(".*") + " *\n",
    });
    Regex::new(&format!("^{}\n*$", pattern.format(""))).unwrap().is_match(printed)
}

#[test]
fn only_dots_leave_anything_out() {
    let fits = |shown: &str| fits(&shown.lines().map(String::from).collect_vec(), "a b\nc\nd\n");
    assert!(["a b\nc\nd", "a...\n...", "...\nd"].into_iter().all(fits));
    assert!(!["a b\nc", "a\n...", "a...\nd", "...\nd\nc", "a.b\n..."].into_iter().any(fits));
}
