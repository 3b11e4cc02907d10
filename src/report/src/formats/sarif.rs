//! SARIF 2.1.0, which code hosts show as annotations on the lines of a config.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crc::{CRC_64_XZ, Crc};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use samefate_analysis::snapshot::split_revision;
use samefate_analysis::text::printable;
use serde_json::{Value, json};

use super::sheet::{Citation, Item, Sheet, Status};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// GitHub refuses a log with more results than this.
const MAX_RESULTS: usize = 25_000;
/// GitHub keeps no more of one result's locations, and refuses ten times as many.
const MAX_LOCATIONS: usize = 100;
/// What is escaped in a path: all but the slash and the unreserved characters of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const DECLARE: &str = "Undo the change, or declare it in an intent file if it was meant.";

pub(super) fn write(sheet: &Sheet) -> String {
    // The worst come first, so they are the last to be left out.
    let items = sheet.items.iter().filter(|item| item.status != Status::Passed).sorted_by_key(|item| item.status);
    let anchored =
        items.flat_map(|item| item.anchors.iter().map(Some).pad_using(1, |_| None).map(move |line| (item, line)));
    let mut anchored = anchored.collect_vec();
    let left_out = anchored.len().saturating_sub(MAX_RESULTS);
    anchored.truncate(MAX_RESULTS);
    let rules = anchored.iter().map(|(item, _)| &item.kind).unique().map(|kind| rule(kind, sheet.command));
    let remark = (left_out > 0).then(|| format!("{left_out} more results were left out; --format json has them all"));
    let notes = remark.iter().chain(&sheet.notes);
    let notes = notes.map(|note| json!({ "level": "note", "message": message(&printable(note)) }));
    let driver = json!({ "name": "samefate", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec() });
    let mut seen = HashMap::new();
    let results = anchored.iter().map(|&(item, anchor)| {
        let mut result = result(item, anchor, sheet);
        // A finding keeps its identity when its line moves.
        let hash = Crc::<u64>::new(&CRC_64_XZ).checksum(anchor.map_or(&item.title, |line| &line.text).as_bytes());
        let count =
            seen.entry((&item.kind, anchor.map(|line| &line.file), hash)).and_modify(|count| *count += 1).or_insert(1);
        result["partialFingerprints"] = json!({ "primaryLocationLineHash": format!("{hash:x}:{count}") });
        result
    });
    let run = json!({
        "tool": { "driver": driver },
        "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notes.collect_vec() }],
        "results": results.collect_vec(),
        "properties": { "command": sheet.command, "verdict": sheet.word.to_lowercase(), "summary": sheet.claim },
    });
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

fn rule(kind: &str, command: &str) -> Value {
    let (meaning, advice) = explain(kind);
    json!({
        "id": kind,
        "shortDescription": { "text": kind.replace('-', " ") },
        "fullDescription": { "text": meaning },
        "help": { "text": format!("{advice} `samefate {command}` gives the whole report.") },
    })
}

fn result(item: &Item, anchor: Option<&Citation>, sheet: &Sheet) -> Value {
    // By default, only an error fails a code host's check.
    let level = match item.status {
        Status::Failed | Status::Undecided => "error",
        Status::Warning => "warning",
        Status::Note | Status::Passed => "note",
    };
    // BEFORE's line numbers mean nothing in the files that the code host shows.
    let lines = item.sides.last().into_iter().flat_map(|side| &side.lines);
    let related = lines
        .filter(|line| anchor.is_none_or(|anchor| (&anchor.file, anchor.number) != (&line.file, line.number)))
        .filter_map(|line| Some((location(line)?, line)));
    let related = related.zip(1..MAX_LOCATIONS).map(|((place, line), id)| {
        json!({ "id": id, "physicalLocation": place, "message": message(&printable(&line.text)) })
    });
    let place = anchor.and_then(location).unwrap_or_else(|| physical(&sheet.home, 1, ""));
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

fn location(line: &Citation) -> Option<Value> {
    Some(physical(line.file.as_ref()?, line.number.unwrap_or(1), &line.text))
}

/// The region is as wide as the line's quotation, which has lost its indentation and its secrets.
fn physical(file: &str, line: u32, text: &str) -> Value {
    let (line, end) = (line.max(1), text.encode_utf16().count() + 1);
    let region = json!({ "startLine": line, "startColumn": 1, "endLine": line, "endColumn": end });
    json!({ "artifactLocation": { "uri": uri(file) }, "region": region })
}

/// Names a file from the top of its repository, or else from the current folder, or else absolutely.
fn uri(file: &str) -> String {
    let here = std::env::current_dir().and_then(|folder| folder.canonicalize()).unwrap_or_default();
    let top_of =
        |path: &Path| path.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here).to_path_buf();
    let path = match split_revision(file) {
        Some((_, path)) if !Path::new(file).exists() => {
            // The path of `REV:PATH` starts at the top, unless it starts with a dot, or is found only from here.
            let has_dot = path.starts_with("./") || path.starts_with("../");
            let starts_here = has_dot || !top_of(&here).join(path).exists() && here.join(path).exists();
            Path::new(path).components().fold(if starts_here { here.clone() } else { top_of(&here) }, step)
        }
        _ => Path::new(file).canonicalize().unwrap_or_else(|_| here.join(file)),
    };
    let slashed = |path: &Path| {
        utf8_percent_encode(&path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), ESCAPED).to_string()
    };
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

/// Returns what a kind of finding means, and what to do about it.
fn explain(kind: &str) -> (&'static str, &'static str) {
    match kind {
        "newly-permitted" => ("Packets that were dropped are now forwarded.", DECLARE),
        "newly-dropped" => ("Packets that were forwarded are now dropped.", DECLARE),
        "sent-elsewhere" => ("Packets now leave by other ports.", DECLARE),
        "rewritten-differently" => ("Packets now leave with other headers.", DECLARE),
        "control-traffic" => ("Other packets now reach the controller or the device itself.", DECLARE),
        "changed-announcement" => {
            ("A router accepts or announces other routes, or gives them other attributes.", DECLARE)
        }
        "route-leak" => {
            ("Routes from one provider can be announced to another.", "Filter what is announced to providers.")
        }
        "missing-change" => ("A change that the intent file declares was not made.", "Make it, or correct the file."),
        "dead-line" => {
            ("Earlier lines take every packet or route that this one matches.", "Move the line up, or remove it.")
        }
        "ambiguous-flow" => ("Flows of one priority overlap and act differently.", "Give them different priorities."),
        "undefined-name" => ("A line uses a name that no file defines.", "Define the name, or correct the line."),
        "unused-name" => ("No line uses this definition.", "Apply it, or remove it."),
        "loop" => ("Packets circle between devices.", "Correct one of the routes that the example follows."),
        "black-hole" => {
            ("Packets are sent to a device that has no route for them.", "Add the route, or correct the sender's.")
        }
        "policy" => ("A policy does not hold.", "Correct the lines that the example meets, or the policy."),
        "not-blocked" => ("Packets that should be blocked arrive.", "Filter them on the example's path."),
        "not-delivered" => ("Packets that should arrive do not.", "Correct the last line that the example meets."),
        "no-reply" => {
            ("Packets arrive, but their replies do not come back.", "Route both ways through one firewall or NAT.")
        }
        "undecided" => {
            ("samefate could not decide a part of the question.", "Add what the message asks for, or review the line.")
        }
        _ => ("A finding about the fates of packets.", "Read the result's message."),
    }
}
