//! Which lines one side has and the other lacks. It guides the blame, and never the verdict.

use std::collections::HashMap;
use std::sync::OnceLock;

use itertools::Itertools;
use samefate_hsa::{FileId, Place};

use crate::sources::Sources;

/// With more changed lines than this, the closest one is unlikely to be the counterpart.
const MAX_CANDIDATES: usize = 200;
const MAX_LINE_BYTES: usize = 1000;

/// For each line, how many more times it occurs after than before, and where it last does on each side.
type Surplus = HashMap<String, (isize, [Option<Place>; 2])>;

pub(super) struct Changes<'a> {
    sources: &'a Sources<'a>,
    /// Empty if the sides are written in different languages.
    files: Vec<FileId>,
    surplus: OnceLock<Surplus>,
}

impl<'a> Changes<'a> {
    pub fn new(files: Vec<FileId>, sources: &'a Sources<'a>) -> Changes<'a> {
        Changes { sources, files, surplus: OnceLock::new() }
    }

    fn surplus(&self) -> &Surplus {
        self.surplus.get_or_init(|| {
            let mut lines: Surplus = HashMap::new();
            for &file in &self.files {
                let side = self.sources.side(file);
                for (text, line) in self.sources.quoted_lines(file).zip(1..) {
                    let (surplus, places) = lines.entry(text.to_lowercase()).or_default();
                    *surplus += [-1, 1][side];
                    places[side] = Some(Place { file, line });
                }
            }
            lines.retain(|_, (surplus, _)| *surplus != 0);
            lines
        })
    }

    pub fn is_changed(&self, place: Place) -> bool {
        let is_after = self.sources.side(place.file) == 1;
        !self.files.is_empty()
            && self
                .surplus()
                .get(&self.sources.quote(place).to_lowercase())
                .is_some_and(|line| (line.0 > 0) == is_after)
    }

    /// The changed line of the other side that this one most looks like.
    pub fn counterpart(&self, place: Place) -> Option<Place> {
        let other = 1 - self.sources.side(place.file);
        let text = self.sources.quote(place).to_lowercase();
        if !self.is_changed(place) || self.surplus().len() > MAX_CANDIDATES || text.len() > MAX_LINE_BYTES {
            return None;
        }
        let candidates =
            self.surplus().iter().filter(|(text, line)| (line.0 > 0) == (other == 1) && text.len() <= MAX_LINE_BYTES);
        let candidates = candidates.map(|(text, _)| text.as_str()).sorted().collect_vec();
        let closest = similar::get_close_matches(text.as_str(), &candidates, 1, 0.75);
        self.surplus().get(*closest.first()?)?.1[other]
    }
}
