//! Finds the commands in a page, and the files that it spells out.

use regex::Regex;

const SHELLS: [&str; 4] = ["sh", "bash", "shell", "console"];
/// What a machine with only Rust and git can be trusted to have.
const AT_HAND: [&str; 13] =
    ["samefate", "git", "cat", "cd", "cp", "echo", "export", "grep", "head", "ls", "mkdir", "mv", "rm"];
/// These build, install or test samefate itself, so they need the whole repository.
const OF_THE_REPOSITORY: [&str; 7] =
    ["cargo ", "maturin ", "pip ", "pre-commit ", "scripts/", "python3 -m scripts", ".ci/"];

#[derive(Debug, Default)]
pub struct Example {
    pub line: usize,
    /// Without its comment.
    pub command: String,
    pub status: i32,
    /// Empty if none is shown.
    pub output: Vec<String>,
}

pub enum Item {
    Commands(Vec<Example>),
    File { name: String, text: String },
}

/// What runs a block of commands. The most demanding of them decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runner {
    Test,
    TestWithTools,
    Script,
}

impl Runner {
    pub fn of(block: &[Example]) -> Runner {
        let parts = block.iter().flat_map(|example| example.command.split(" | ").flat_map(|part| part.split(" && ")));
        parts.map(Runner::of_command).max().unwrap_or(Runner::Test)
    }

    pub fn of_command(command: &str) -> Runner {
        if OF_THE_REPOSITORY.iter().any(|start| command.starts_with(start)) {
            Runner::Script
        } else if command.split(' ').find(|word| !word.contains('=')).is_some_and(|program| AT_HAND.contains(&program))
        {
            Runner::Test
        } else {
            Runner::TestWithTools
        }
    }
}

pub fn items(page: &str) -> Vec<Item> {
    let file_name = Regex::new(r"^[#!] ([\w./-]+\.\w+)$").unwrap();
    let mut items = Vec::new();
    let mut lines = (1..).zip(page.lines());
    while let Some((number, line)) = lines.next() {
        let Some((indent, language)) = line.split_once("```").filter(|(indent, _)| indent.trim().is_empty()) else {
            items.extend(inline(number, line));
            continue;
        };
        let inside = lines.by_ref().take_while(|(_, line)| line.trim() != "```");
        let body: Vec<_> = inside.map(|(number, line)| (number, line.strip_prefix(indent).unwrap_or(line))).collect();
        let first = body.first().map_or("", |(_, line)| line);
        // A block with the wrong label, or none, must not escape.
        if SHELLS.contains(&language) || first.starts_with("$ ") || first.starts_with("samefate ") {
            items.push(Item::Commands(block(&body, first.starts_with("$ "))));
        } else if let Some(name) = file_name.captures(first) {
            let text = body.iter().flat_map(|(_, line)| [line, "\n"]).collect();
            items.push(Item::File { name: name[1].into(), text });
        }
    }
    items
}

/// `samefate diff` and `git difftool` only name a command: it takes an argument to show one.
fn inline(number: usize, line: &str) -> impl Iterator<Item = Item> {
    let is_command = |code: &&str| match code.split_whitespace().collect::<Vec<_>>()[..] {
        ["samefate" | "git", _, _, ..] => true,
        [_, _, ..] => Runner::of_command(code) == Runner::Script,
        _ => false,
    };
    let status = stated_status(line.split_once("<!--").unwrap_or_default().1);
    line.split('`').skip(1).step_by(2).filter(is_command).map(move |code| {
        Item::Commands(vec![Example { line: number, command: code.replace("\\|", "|"), status, output: vec![] }])
    })
}

fn block(body: &[(usize, &str)], has_prompts: bool) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    let mut lines = body.iter();
    while let Some(&(number, line)) = lines.next() {
        let Some(typed) = line.strip_prefix(if has_prompts { "$ " } else { "" }) else {
            examples.last_mut().unwrap().output.push(line.into());
            continue;
        };
        let mut typed = typed.to_string();
        while let Some(start) = typed.strip_suffix('\\') {
            typed = format!("{start}{}", lines.next().unwrap().1.trim_start());
        }
        let (command, comment) = typed.split_once(" # ").unwrap_or((&typed, ""));
        if !command.trim().is_empty() && !command.starts_with('#') {
            let status = stated_status(comment);
            examples.push(Example { line: number, command: command.trim().into(), status, output: vec![] });
        }
    }
    examples
}

fn stated_status(comment: &str) -> i32 {
    let digit = comment.to_lowercase().split_once("exits ").and_then(|(_, rest)| rest.get(..1)?.parse().ok());
    digit.unwrap_or(0)
}
