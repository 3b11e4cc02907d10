//! The changed lines that could have moved a route, on whichever router they are.

use itertools::Itertools;
use samefate_hsa::{FileId, Place};
use similar::{Algorithm, DiffOp};

use super::Networks;
use crate::diff::findings::Entry;
use crate::fate::StepView;
use crate::snapshot::Content;
use crate::sources::Sources;

const MAX_SUSPECTS: usize = 50;
/// A diff of more lines than this may take long, so the lines are compared as sets.
const MAX_DIFFED_LINES: usize = 20_000;
const REMARKS: [&str; 6] = ["!", "description", "remark", "Building", "Current", "end"];
/// These move a route only through a policy that names their list, so they come last.
const LIST_ENTRIES: [&str; 4] = ["permit", "deny", "access-list", "ip access-"];

impl Networks<'_> {
    pub(super) fn blame_routes(&self, entry: &mut Entry) {
        entry.title = "The routes differ".into();
        entry.suspects.clone_from(self.suspects.get_or_init(|| self.changed_lines()));
        entry.is_rerouted = true;
    }

    fn changed_lines(&self) -> Vec<StepView> {
        let sources = self.sources;
        let config = |side: usize, device: usize| {
            self.devices[side][device].files.iter().copied().find(|&file| sources.file(file).content == Content::Config)
        };
        let by_name = |side: usize| {
            self.devices[side].iter().map(|it| it.name.to_lowercase()).enumerate().sorted_by(|a, b| a.1.cmp(&b.1))
        };
        let namesakes = by_name(0).merge_join_by(by_name(1), |a, b| a.1.cmp(&b.1)).filter_map(|pair| pair.both());
        let configs = namesakes.filter_map(|(before, after)| Some([config(0, before.0)?, config(1, after.0)?]));
        let edited = configs.filter(|&[old, new]| sources.text(old).text != sources.text(new).text);
        let applied = sources
            .change
            .into_iter()
            .flat_map(|file| (1..).zip(lines(file, sources)).map(move |it| Place { file, line: it.0 }));
        let starts = |place: Place, words: &[&str]| {
            let text = sources.text_at(place).trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
            text.trim().is_empty() || words.iter().any(|word| text.starts_with(word))
        };
        let places = applied.chain(edited.flat_map(|files| edits(files, sources))).filter(|&it| !starts(it, &REMARKS));
        let ranked = places.sorted_by_key(|&place| starts(place, &LIST_ENTRIES)).take(MAX_SUSPECTS);
        ranked.map(|place| StepView::of(place.into(), None, sources)).collect()
    }
}

fn lines<'a>(file: FileId, sources: &'a Sources) -> Vec<&'a str> {
    sources.text(file).text.lines().map(str::trim).collect()
}

fn edits(files: [FileId; 2], sources: &Sources) -> Vec<Place> {
    let texts = files.map(|file| lines(file, sources));
    let place = |side: usize| move |index: usize| Place { file: files[side], line: index as u32 + 1 };
    if texts[0].len() + texts[1].len() > MAX_DIFFED_LINES {
        let counts = texts.each_ref().map(|lines| lines.iter().counts());
        let lone = |side: usize| {
            texts[side].iter().positions(|it| !counts[1 - side].contains_key(it)).map(place(side)).collect_vec()
        };
        return [lone(0), lone(1)].concat();
    }
    let steps = similar::capture_diff_slices(Algorithm::Myers, &texts[0], &texts[1]);
    let changes = steps.into_iter().filter(|step| !matches!(step, DiffOp::Equal { .. }));
    changes.flat_map(|step| step.old_range().map(place(0)).chain(step.new_range().map(place(1)))).collect()
}
