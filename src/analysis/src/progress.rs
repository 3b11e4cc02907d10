//! Shows how far a search has come, on a terminal only.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::page::counted;
use crate::watch;

/// A quick answer shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// A program that uses the library keeps its terminal to itself.
pub fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Progress {
        let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len} {elapsed}");
        Progress(ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub fn show(&self, failures: usize, done: usize, total: usize) {
        if done <= 1 && failures > 0 {
            watch::reached(format!("the states with at most {} down were searched", counted(failures - 1, "link")));
        }
        if self.is_due() {
            self.0.set_length(total as u64);
            self.0.set_position(done as u64);
            self.0.set_message(format!("{} down", counted(failures, "link")));
        }
    }

    /// For a search whose end is not known.
    pub fn counter() -> Progress {
        let style = ProgressStyle::with_template("{human_pos} states {elapsed}");
        Progress(ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner())))
    }

    pub fn count(&self, states: u64) {
        watch::reached(format!("{} had been found", counted(states, "state")));
        if self.is_due() {
            self.0.set_position(states);
        }
    }

    fn is_due(&self) -> bool {
        IS_ENABLED.load(Ordering::Relaxed) && !self.0.is_hidden() && self.0.elapsed() > PATIENCE
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if IS_ENABLED.load(Ordering::Relaxed) {
            self.0.finish_and_clear();
        }
    }
}
