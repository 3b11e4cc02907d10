//! Follows a running command: shows a progress bar, and keeps what to report if a limit ends it.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use samefate_analysis::text::{counted, printable};
use samefate_analysis::watch::{Counterexample, Observer, Progress};

/// A quick answer shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(300);
const LINK_STATES_BAR: &str = "{msg} {bar:30} {pos}/{len} {elapsed}";
const MODEL_STATES_BAR: &str = "{human_pos} states {elapsed}";

pub struct Monitor {
    keeps_counterexample: bool,
    pub counterexample: OnceLock<Counterexample>,
    state: Mutex<State>,
}

struct State {
    covered: String,
    /// The bar of the search that is under way. It draws only on a terminal.
    bar: Option<ProgressBar>,
}

impl Monitor {
    pub fn new(keeps_counterexample: bool) -> Monitor {
        let state = State { covered: "the files were not all read".into(), bar: None };
        Monitor { keeps_counterexample, counterexample: OnceLock::new(), state: Mutex::new(state) }
    }

    /// How far the work has come, in words.
    pub fn covered(&self) -> String {
        self.state().covered.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// The bar in this style, if it is time to draw it.
    fn due_bar(&self, template: &str) -> Option<&ProgressBar> {
        let bar = self.bar.as_ref().filter(|bar| !bar.is_hidden() && bar.elapsed() > BAR_DELAY)?;
        bar.set_style(ProgressStyle::with_template(template).ok()?);
        Some(bar)
    }
}

impl Observer for Monitor {
    fn progress(&self, progress: Progress) {
        let mut state = self.state();
        match progress {
            Progress::Read(path) => state.covered = format!("{} was read, and nothing is proved", printable(path)),
            Progress::SearchBegan => state.bar = Some(ProgressBar::no_length()),
            Progress::LinkStates { failures, done, total } => {
                if done <= 1 && failures > 0 {
                    let links = counted(failures - 1, "link");
                    state.covered = format!("the states with at most {links} down were searched");
                }
                if let Some(bar) = state.due_bar(LINK_STATES_BAR) {
                    bar.set_length(total as u64);
                    bar.set_position(done as u64);
                    bar.set_message(format!("{} down", counted(failures, "link")));
                }
            }
            Progress::ModelStates(states) => {
                state.covered = format!("{} had been found", counted(states, "state"));
                if let Some(bar) = state.due_bar(MODEL_STATES_BAR) {
                    bar.set_position(states);
                }
            }
            Progress::SearchEnded => state.bar.take().iter().for_each(ProgressBar::finish_and_clear),
        }
    }

    fn wants_counterexample(&self) -> bool {
        self.keeps_counterexample && self.counterexample.get().is_none()
    }

    fn found(&self, counterexample: Counterexample) {
        _ = self.counterexample.set(counterexample);
    }
}
