//! A line of the input, as an answer cites it.

use samefate_hsa::{Place, Source};
use serde::Serialize;

use crate::snapshot::Snapshot;
use crate::sources::Sources;

/// The text has its secrets masked. Every field is `None` for a rule that no line states.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Quote {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub text: Option<String>,
}

impl Quote {
    pub fn at(place: Place, sources: &Sources) -> Quote {
        let file = Some(sources.file(place.file).path.clone());
        Quote { file, line: Some(place.line), text: Some(sources.quote(place)) }
    }

    pub fn of(source: Source, sources: &Sources) -> Quote {
        source.place.map(|place| Quote::at(place, sources)).unwrap_or_default()
    }

    pub fn location(&self) -> Option<String> {
        Some(format!("{}:{}", self.file.as_ref()?, self.line?))
    }
}

impl Snapshot {
    /// The first device's first file, which stands for them all where a finding has no line to cite.
    pub fn home(&self) -> String {
        let first = self.plans.iter().flat_map(|plan| plan.files()).find_map(|index| self.files.get(index));
        first.map_or(&self.path, |file| &file.path).clone()
    }
}
