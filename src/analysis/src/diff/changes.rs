//! Which lines one side has and the other lacks. It guides the blame, and never the verdict.

use std::collections::HashMap;
use std::sync::OnceLock;

use itertools::Itertools;
use samefate_hsa::{FileId, Place};

use super::DevicePair;
use super::hosts::HostRow;
use crate::device::Model;
use crate::snapshot::Content;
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
    /// The lines of BEFORE that `--apply` took out, each with the command that did it.
    undone: HashMap<Place, Place>,
}

impl<'a> Changes<'a> {
    pub fn new(devices: DevicePair, sources: &'a Sources<'a>) -> Changes<'a> {
        let mut changes = Changes { sources, files: vec![], surplus: OnceLock::new(), undone: HashMap::new() };
        let [Some(before), Some(after)] = devices else { return changes };
        if before.vendor() == after.vendor() {
            // A side without tables borrows the other's, so no row has changed.
            let is_table = |file: &FileId| sources.file(*file).content == Content::Table;
            let both_have_tables = [before, after].iter().all(|device| device.files.iter().any(is_table));
            let files = before.files.iter().chain(&after.files).copied();
            changes.files = files.filter(|file| both_have_tables || !is_table(file)).collect();
        }
        if let Model::Configured(router) = &after.model {
            for &[line, command] in router.undone_lines() {
                let twin = before.files.iter().find(|&&file| sources.file(file).path == sources.file(line.file).path);
                changes.undone.extend(twin.map(|&file| (Place { file, ..line }, command)));
            }
        }
        changes
    }

    pub fn across<'d>(pairs: impl Iterator<Item = DevicePair<'d>>, sources: &'a Sources<'a>) -> Changes<'a> {
        let mut all = Changes::new([None, None], sources);
        for changes in pairs.map(|devices| Changes::new(devices, sources)) {
            all.files.extend(changes.files);
            all.undone.extend(changes.undone);
        }
        all.files = all.files.into_iter().unique().collect();
        all
    }

    fn surplus(&self) -> &Surplus {
        self.surplus.get_or_init(|| {
            let mut lines: Surplus = HashMap::new();
            for (count, place) in self.unlike_lines() {
                let (surplus, places) = lines.entry(key(&self.sources.quote(place))).or_default();
                *surplus += count;
                places[self.sources.side(place.file)] = Some(place);
            }
            lines.retain(|_, (surplus, _)| *surplus != 0);
            lines
        })
    }

    /// The same for lines as they were written, in order. Quoting is slow, and most lines cancel out here.
    fn unlike_lines(&self) -> Vec<(isize, Place)> {
        let (old, new): (Vec<_>, Vec<_>) = self.files.iter().partition(|&&file| self.sources.side(file) == 0);
        let text = |file: &FileId| self.sources.text(*file).text;
        let mut lines: HashMap<&str, (isize, [Option<Place>; 2])> = HashMap::new();
        for pair in old.into_iter().zip_longest(new).map(|pair| <[_; 2]>::from(pair.left_and_right())) {
            let files = pair.into_iter().enumerate().filter_map(|(side, file)| Some((side, file?)));
            for (side, file) in files.filter(|_| pair[0].map(text) != pair[1].map(text)).collect_vec() {
                for (text, line) in text(file).lines().zip(1..) {
                    let (surplus, places) = lines.entry(text).or_default();
                    *surplus += [-1, 1][side];
                    places[side] = Some(Place { file: *file, line });
                }
            }
        }
        let unlike = lines.into_values().filter(|it| it.0 != 0);
        unlike
            .filter_map(|(count, places)| Some((count, places[usize::from(count > 0)]?)))
            .sorted_by_key(|it| it.1)
            .collect()
    }

    pub fn is_changed(&self, place: Place) -> bool {
        let is_after = self.sources.side(place.file) == 1;
        Some(place.file) == self.sources.change
            || self.undone.contains_key(&place)
            || self.files.contains(&place.file)
                && self.surplus().get(&key(&self.sources.quote(place))).is_some_and(|line| (line.0 > 0) == is_after)
    }

    /// One place for each changed line, in no order.
    pub fn lines(&self) -> impl Iterator<Item = Place> {
        let applied = self
            .sources
            .change
            .into_iter()
            .flat_map(|file| self.sources.quoted_lines(file).zip(1..).map(move |(_, line)| Place { file, line }));
        self.surplus().values().filter_map(|(surplus, places)| places[usize::from(*surplus > 0)]).chain(applied)
    }

    pub fn host_row(&self, place: Place) -> Option<HostRow> {
        HostRow::read(&self.sources.quote(place).to_lowercase())
    }

    /// A comment, or a line around a table that changes with each capture.
    pub fn is_remark(&self, place: Place) -> bool {
        let text = self.sources.text_at(place).trim_start();
        text.is_empty() || ["!", "Total", "Load for", "Time source"].iter().any(|start| text.starts_with(start))
    }

    /// The command of `--apply` that took this line out.
    pub fn undone_by(&self, place: Place) -> Option<Place> {
        self.undone.get(&place).copied()
    }

    /// The changed line of the other side that this one most looks like.
    pub fn counterpart(&self, place: Place) -> Option<Place> {
        if let Some(command) = self.undone_by(place) {
            return Some(command);
        }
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

fn key(line: &str) -> String {
    let line = line.to_lowercase();
    HostRow::read(&line).map_or(line, |row| row.key)
}
