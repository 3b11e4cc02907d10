//! SARIF 2.1.0, which code hosts show as annotations on the lines of a config.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use serde_json::{Value, json};

use super::sheet::{Item, Line, Sheet, Status};
use crate::page::printable;
use crate::snapshot::split_revision;

pub(super) fn write(sheet: &Sheet) -> String {
    let items = sheet.items.iter().filter(|item| item.status != Status::Passed).collect_vec();
    let kinds = items.iter().map(|item| &item.kind).unique();
    let rules = kinds.map(|kind| json!({ "id": kind, "shortDescription": { "text": kind.replace('-', " ") } }));
    let notes = sheet.notes.iter().map(|note| json!({ "level": "note", "message": message(&printable(note)) }));
    let driver = json!({ "name": "samefate", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec() });
    let results = items.iter().flat_map(|item| {
        let anchors = item.anchors.iter().map(Some).pad_using(1, |_| None);
        anchors.map(|anchor| result(item, anchor, sheet))
    });
    let run = json!({
        "tool": { "driver": driver },
        "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notes.collect_vec() }],
        "results": results.collect_vec(),
        "properties": { "command": sheet.command, "verdict": sheet.word.to_lowercase(), "summary": sheet.claim },
    });
    format!("{:#}\n", json!({ "version": "2.1.0", "runs": [run] }))
}

fn result(item: &Item, anchor: Option<&Line>, sheet: &Sheet) -> Value {
    // By default, only an error fails a code host's check.
    let level = match item.status {
        Status::Failed | Status::Undecided => "error",
        Status::Warning => "warning",
        Status::Note | Status::Passed => "note",
    };
    // BEFORE's line numbers mean nothing in the files that the code host shows.
    let lines = item.sides.last().into_iter().flat_map(|side| &side.lines);
    let related = lines
        .filter(|line| anchor.is_none_or(|it| (&it.file, it.number) != (&line.file, line.number)))
        .filter_map(|it| Some((location(it)?, it)));
    let related = related.zip(1..).map(|((place, line), id)| {
        json!({ "id": id, "physicalLocation": place, "message": message(&printable(&line.text)) })
    });
    let place = anchor.and_then(location).unwrap_or_else(|| physical(&sheet.home, 1));
    json!({
        "ruleId": item.kind,
        "level": level,
        "message": message(&[item.heading()].into_iter().chain(item.body()).join("\n")),
        "locations": [{ "physicalLocation": place }],
        "relatedLocations": related.collect_vec(),
    })
}

/// In a message, square brackets make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [('\\', r"\\"), ('[', r"\["), (']', r"\]"), ('{', "{{"), ('}', "}}")];
    json!({ "text": escapes.iter().fold(text.to_string(), |text, (sign, escaped)| text.replace(*sign, escaped)) })
}

fn location(line: &Line) -> Option<Value> {
    Some(physical(line.file.as_ref()?, line.number.unwrap_or(1)))
}

fn physical(file: &str, line: u32) -> Value {
    json!({ "artifactLocation": { "uri": uri(file) }, "region": { "startLine": line.max(1) } })
}

/// From the top of the file's repository, or else from the current folder, or else absolute.
fn uri(file: &str) -> String {
    let here = std::env::current_dir().and_then(|folder| folder.canonicalize()).unwrap_or_default();
    let top_of = |path: &Path| path.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&here).to_path_buf();
    let path = match split_revision(file).filter(|_| !Path::new(file).exists()) {
        None => Path::new(file).canonicalize().unwrap_or_else(|_| here.join(file)),
        Some((_, path)) => {
            // The path of `REV:PATH` starts at the top, unless it starts with a dot, or is found only from here.
            let has_dot = path.starts_with("./") || path.starts_with("../");
            let starts_here = has_dot || !top_of(&here).join(path).exists() && here.join(path).exists();
            Path::new(path).components().fold(if starts_here { here.clone() } else { top_of(&here) }, step)
        }
    };
    let slashed = |path: &Path| encoded(&path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
    let absolute = |_| format!("file:///{}", slashed(&path).trim_start_matches('/'));
    path.strip_prefix(top_of(&path)).map_or_else(absolute, slashed)
}

fn step(mut path: PathBuf, component: Component) -> PathBuf {
    match component {
        Component::ParentDir => _ = path.pop(),
        Component::CurDir => {}
        other => path.push(other),
    }
    path
}

fn encoded(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).join("")
}
