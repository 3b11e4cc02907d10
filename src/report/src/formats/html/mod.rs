//! One page that needs no other file. All of it shows without scripts, which only filter.

mod drawing;
mod layout;
mod sequence;

use itertools::Itertools;
use samefate_analysis::drawing::edits::pieces;
use samefate_analysis::error::Error;
use serde_json::{Value, json};

use super::sheet::{Item, Sheet};
use super::template::render;
use crate::rendering::Rendering;

const MAX_ITEMS: usize = 200;
const MAX_EDITED_FILES: usize = 50;
const PAGE: &str = concat!(
    include_str!("parts.html"),
    include_str!("page.html"),
    "<script>\n",
    include_str!("filter.js"),
    "</script>\n</body>\n</html>"
);

pub(super) fn write(sheet: &Sheet, rendering: Rendering) -> Result<String, Error> {
    let items = sheet.items.iter().take(rendering.cap(MAX_ITEMS)).collect_vec();
    let edits = sheet.edits.iter().take(rendering.cap(MAX_EDITED_FILES)).collect_vec();
    let kinds = items.iter().map(|item| (&item.kind, item.status)).unique_by(|&(name, _)| name);
    let kinds = kinds.map(|(name, status)| {
        json!({ "name": name, "status": status, "count": items.iter().filter(|item| item.kind == *name).count() })
    });
    let leftmost = items.iter().flat_map(|item| &item.sides).find_map(|side| Some(&side.route.entrance.as_ref()?.0));
    let cards = items.iter().map(|item| {
        let sequence = sequence::draw(item);
        let drawing = sequence.is_none().then(|| drawing::draw(item, &sheet.wiring, leftmost));
        json!({ "item": item, "pieces": marked(item), "drawing": drawing, "sequence": sequence })
    });
    let values = json!({
        "command": sheet.command, "status": sheet.status, "word": sheet.word, "claim": sheet.claim,
        "facts": sheet.facts, "panels": sheet.panels, "notes": sheet.notes, "version": env!("CARGO_PKG_VERSION"),
        "kinds": kinds.collect_vec(), "cards": cards.collect_vec(), "more_cards": sheet.items.len() - items.len(),
        "overview": items.is_empty().then(|| drawing::overview(&sheet.wiring)),
        "more_edits": sheet.edits.len() - edits.len(), "edits": edits,
    });
    render(&PAGE.replacen("/* style */", include_str!("style.css"), 1), values)
}

/// For each side, each line in pieces. A changed line is set against the other side's that is most like it.
fn marked(item: &Item) -> Vec<Value> {
    let sides = item.sides.iter().enumerate().map(|(index, side)| {
        let others =
            item.sides.iter().enumerate().filter(|&(other, _)| other != index).flat_map(|(_, other)| &other.lines);
        let others = others.filter(|line| line.is_changed).map(|line| line.text.as_str()).collect_vec();
        let lines = side.lines.iter().map(|line| {
            let is_worth_it = line.is_changed && line.text.len() < 1000;
            let closest = is_worth_it.then(|| similar::get_close_matches(line.text.as_str(), &others, 1, 0.6));
            pieces(&line.text, closest.unwrap_or_default().first().copied())
        });
        json!(lines.collect_vec())
    });
    sides.collect()
}
