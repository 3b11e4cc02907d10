// TRANSITION: this file goes once every question uses `options.watch.search()`.
pub struct Progress(crate::watch::Search<'static>);

impl Progress {
    pub fn new() -> Progress {
        Progress(crate::watch::global().search())
    }
    pub fn counter() -> Progress {
        Progress::new()
    }
    pub fn show(&self, failures: usize, done: usize, total: usize) {
        self.0.link_states(failures, done, total);
    }
    pub fn count(&self, states: u64) {
        self.0.model_states(states);
    }
}
