//! The page of a text report, and the pieces that all its sections use.

use anstyle::Style;
use samefate_analysis::diff::FailedLinks;

use crate::diff::view::View;
use crate::page::{BOLD, DIM, PLAIN, Page, labelled};

pub(super) const MAX_PORTS_DESCRIBED: usize = 2;
pub(super) const MAX_LINES: usize = 8;
pub(super) const MAX_LISTED: usize = 8;
const MAX_QUOTE: usize = 150;
/// How many characters show on either side of the place where two lines part.
const CONTEXT: usize = 30;

pub(super) struct Writer<'a> {
    pub page: Page,
    pub view: &'a View<'a>,
    /// An overview has said what matters most, so a cause takes fewer lines.
    pub is_terse: bool,
}

impl Writer<'_> {
    /// Writes the heading unless the list is empty. Returns the part of the list to show.
    pub fn list_heading<'l, T>(&mut self, style: Style, heading: &str, list: &'l [T]) -> &'l [T] {
        if !list.is_empty() {
            self.page.heading(style, heading);
        }
        self.view.head(list, MAX_LISTED)
    }

    /// How many of something a cause lists.
    pub fn most(&self, usual: usize, terse: usize) -> usize {
        self.view.rendering.cap(if self.is_terse { terse } else { usual })
    }

    pub fn first_few(&self, names: &[String]) -> String {
        match self.view.first_few(names) {
            (shown, 0) => shown,
            (shown, hidden) => format!("{shown} and {hidden} more (see --all)"),
        }
    }

    pub fn down(&mut self, failed: &FailedLinks) {
        if !failed.down.is_empty() {
            self.page.item("down", &[(BOLD, &failed.down.join(" and "))]);
        }
    }

    /// The remark tells how the flags differ on the second side. Two lists have no flags, so it is left out there.
    pub fn example(&mut self, rows: &[String], remark: &str) {
        for ((label, row), number) in labelled("example", rows).zip(1..) {
            let remark = if number == rows.len() && !self.view.is_of_lists { remark } else { "" };
            self.page.item(label, &[(PLAIN, row), (DIM, remark)]);
        }
    }

    /// Shortens a line so that the character at this position, where it parts from another line, still shows.
    pub fn shortened_around(&self, text: &str, position: usize) -> String {
        let (room, length) = (self.view.rendering.cap(MAX_QUOTE), text.chars().count());
        if length <= room || position + CONTEXT < room {
            return self.shortened(text);
        }
        let start = position.saturating_sub(CONTEXT).min(length - room / 2);
        let [head, middle] = [0, start].map(|from| text.chars().skip(from).take(room / 2).collect::<String>());
        format!("{head}...{middle}{}", if start + room / 2 < length { "..." } else { "" })
    }

    pub fn shortened(&self, text: &str) -> String {
        match text.char_indices().nth(self.view.rendering.cap(MAX_QUOTE)) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text.into(),
        }
    }
}
