//! The changed lines that could have moved a route, on whichever router they are.

use itertools::Itertools;
use samefate_device::translator::LineKind;
use samefate_hsa::{FileId, Place};
use similar::{Algorithm, DiffOp};

use crate::device::NamedDevice;
use crate::diff::changes::applied_lines;
use crate::diff::pairing::by_name;
use crate::fate::StepView;
use crate::snapshot::Content;
use crate::sources::Sources;
use crate::translators::is_line_of_kind;

const MAX_LINES: usize = 50;
/// A diff of more lines than this may take long, so the lines are compared as sets.
const MAX_DIFFED_LINES: usize = 20_000;

pub(super) fn find(devices: &[Vec<NamedDevice>; 2], sources: &Sources) -> Vec<StepView> {
    let config = |side: usize, id: Option<usize>| {
        devices[side][id?].files.iter().copied().find(|&file| sources.file(file).content == Content::Config)
    };
    let namesakes = by_name([&devices[0], &devices[1]]).into_iter();
    let configs = namesakes.filter_map(|[before, after]| Some([config(0, before)?, config(1, after)?]));
    let edited = configs.filter(|&[old, new]| sources.text(old).text != sources.text(new).text);
    let is = |place: Place, kind| is_line_of_kind(sources.text_at(place), kind);
    let places = applied_lines(sources).chain(edited.flat_map(|files| edits(files, sources)));
    // A line of a list moves a route only through a policy that names the list, so such lines come last.
    let ranked =
        places.filter(|&place| !is(place, LineKind::Remark)).sorted_by_key(|&place| is(place, LineKind::ListEntry));
    ranked.take(MAX_LINES).map(|place| StepView::of(place.into(), None, sources)).collect()
}

fn edits(files: [FileId; 2], sources: &Sources) -> Vec<Place> {
    let texts = files.map(|file| sources.text(file).text.lines().map(str::trim).collect_vec());
    let place = |side: usize| move |index: usize| Place { file: files[side], line: index as u32 + 1 };
    if texts[0].len() + texts[1].len() > MAX_DIFFED_LINES {
        let counts = texts.each_ref().map(|lines| lines.iter().counts());
        let lone = |side: usize| {
            texts[side].iter().positions(|line| !counts[1 - side].contains_key(line)).map(place(side)).collect_vec()
        };
        return [lone(0), lone(1)].concat();
    }
    let steps = similar::capture_diff_slices(Algorithm::Myers, &texts[0], &texts[1]);
    let changes = steps.into_iter().filter(|step| !matches!(step, DiffOp::Equal { .. }));
    changes.flat_map(|step| step.old_range().map(place(0)).chain(step.new_range().map(place(1)))).collect()
}
