//! The text that changed between two files, in rows for two columns.

use itertools::Itertools;
use samefate_hsa::FileId;
use serde::Serialize;
use similar::{Algorithm, ChangeTag, DiffTag, TextDiff};

use crate::sources::Sources;

const CONTEXT: usize = 2;
const MAX_ROWS: usize = 400;
/// A diff's time grows with the square of its input, so these limit it.
const MAX_DIFFED_LINES: usize = 20_000;
const MAX_DIFFED_BYTES: usize = 2_000;

#[derive(Serialize)]
pub struct EditedFile {
    names: [String; 2],
    hunks: Vec<Vec<[Option<Cell>; 2]>>,
    /// Some changes are not among the hunks.
    is_cut: bool,
}

#[derive(Serialize)]
struct Cell {
    number: usize,
    is_changed: bool,
    pieces: Pieces,
}

/// The parts of a line, each with whether the line across from it lacks that part.
pub type Pieces = Vec<(bool, String)>;

/// Returns `None` if the files read alike. Lines are masked before they are compared, so a new password leaves no trace.
pub fn compare(files: [FileId; 2], sources: &Sources) -> Option<EditedFile> {
    if sources.text(files[0]).text == sources.text(files[1]).text {
        return None;
    }
    let texts = files.map(|file| {
        let lines = sources.text(file).text.lines().zip(sources.quoted_lines(file));
        lines.map(|(raw, quoted)| shown(raw, &quoted)).collect_vec()
    });
    let mut edited =
        EditedFile { names: files.map(|file| sources.file(file).path.clone()), hunks: vec![], is_cut: true };
    let [old, new] = &texts;
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    if old.len() + new.len() - 2 * (head + tail) > MAX_DIFFED_LINES {
        return Some(edited);
    }
    let mut room = MAX_ROWS;
    for hunk in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, old, new), CONTEXT) {
        let rows = hunk.iter().flat_map(|step| {
            let pairs = step.old_range().zip_longest(step.new_range());
            pairs.map(|pair| row(pair.left_and_right().into(), step.tag() != DiffTag::Equal, &texts))
        });
        let mut rows = rows.take(room + 1).collect_vec();
        let fits = rows.len() <= room;
        rows.truncate(room);
        room -= rows.len();
        edited.hunks.push(rows);
        if !fits {
            return Some(edited);
        }
    }
    Some(EditedFile { is_cut: false, ..edited }).filter(|edited| !edited.hunks.is_empty())
}

/// Restores what quoting took from a harmless line: its indent, and a lone keyword that was masked as a likely password.
fn shown(raw: &str, quoted: &str) -> String {
    let indent = if raw.starts_with([' ', '\t']) { " " } else { "" };
    format!("{indent}{}", ["!", "end", "exit"].into_iter().find(|&word| word == raw.trim()).unwrap_or(quoted))
}

fn row(indices: [Option<usize>; 2], is_changed: bool, texts: &[Vec<String>; 2]) -> [Option<Cell>; 2] {
    let lines = [0, 1].map(|side| indices[side].and_then(|index| texts[side].get(index)));
    [0, 1].map(|side| {
        let pieces = pieces(lines[side]?, lines[1 - side].map(String::as_str));
        Some(Cell { number: indices[side]? + 1, is_changed, pieces })
    })
}

pub fn pieces(line: &str, across: Option<&str>) -> Pieces {
    let Some(across) = across.filter(|across| across.len() + line.len() <= MAX_DIFFED_BYTES) else {
        return vec![(false, line.into())];
    };
    let [own, other] = [line, across].map(words);
    let diff = TextDiff::from_slices(&own, &other);
    let own = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Insert);
    let own = own.map(|change| (change.tag() == ChangeTag::Delete, change.value().to_string()));
    own.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + &b.1)) } else { Err((a, b)) }).collect()
}

/// Splits a line into words and separators. Commas and equals signs separate too, since flows have few spaces.
fn words(line: &str) -> Vec<&str> {
    const SEPARATORS: [char; 3] = [' ', ',', '='];
    let parts = line.split_inclusive(SEPARATORS).map(|part| part.split_at(part.trim_end_matches(SEPARATORS).len()));
    parts.flat_map(<[_; 2]>::from).filter(|word| !word.is_empty()).collect()
}
