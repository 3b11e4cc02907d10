//! A comment for a pull request. Names appear only as code, where no markup, link or @mention works.

use itertools::Itertools;
use samefate_analysis::text::{counted, printable};

use super::sheet::{Item, Sheet, Status, row};

/// GitHub refuses a comment of over 65,536 characters. The rest is room for the last lines, and for the user's own.
const MAX_BYTES: usize = 60_000;
const MAX_ROW_CHARS: usize = 240;
const MAX_ROWS: usize = 60;
/// The items after this many are folded.
const UNFOLDED: usize = 3;

pub(super) fn write(sheet: &Sheet) -> String {
    let sign = match sheet.status {
        Status::Passed => "✅",
        Status::Failed => "❌",
        _ => "⚠️",
    };
    let mut page = format!("## {sign} {}\n\n", sheet.headline());
    page += &block("text", &sheet.facts.iter().map(row).collect_vec());
    for panel in &sheet.panels {
        page += &format!("**{}**\n\n{}", panel.title, block("text", &panel.facts.iter().map(row).collect_vec()));
    }
    let mut shown = 0;
    for item in &sheet.items {
        let section = section(item, shown + 1);
        if page.len() + section.len() > MAX_BYTES {
            break;
        }
        page += &section;
        shown += 1;
    }
    let mut left_out = Vec::new();
    if shown < sheet.items.len() {
        left_out.push(counted(sheet.items.len() - shown, "more finding"));
    }
    if !sheet.notes.is_empty() {
        let count = counted(sheet.notes.len(), "note");
        let notes = folded(&count, &block("text", &sheet.notes));
        if page.len() + notes.len() > MAX_BYTES {
            left_out.push(count);
        } else {
            page += &notes;
        }
    }
    if !left_out.is_empty() {
        page += &format!("**Left out, to fit a comment: {}.** `--format html` has room.\n", left_out.join(" and "));
    }
    format!("{}\n", page.trim_end())
}

fn section(item: &Item, number: usize) -> String {
    let heading = shortened(&item.heading());
    let ticks = "`".repeat(longest_ticks(&heading) + 1);
    let body = block("diff", &item.body());
    let body = if number > UNFOLDED && !body.is_empty() { folded("Details", &body) } else { body };
    format!("**{number}. {}** {ticks} {heading} {ticks}\n\n{body}", item.kind.replace('-', " "))
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}</details>\n\n")
}

fn block(language: &str, rows: &[String]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let more = (rows.len() > MAX_ROWS).then(|| format!("  ... and {}", counted(rows.len() - MAX_ROWS, "more line")));
    let text = rows.iter().take(MAX_ROWS).map(|row| shortened(row)).chain(more).join("\n");
    let fence = "`".repeat(longest_ticks(&text).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n\n")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn shortened(text: &str) -> String {
    let cut = text.char_indices().nth(MAX_ROW_CHARS);
    printable(&cut.map_or(text.into(), |(end, _)| format!("{}...", &text[..end])))
}
