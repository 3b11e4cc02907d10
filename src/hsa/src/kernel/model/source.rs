//! Where a rule came from.

/// Numbers the files of a snapshot. Whoever reads the files assigns the ids, and keeps their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// The decoded contents of one file.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    pub file: FileId,
    pub text: &'a str,
}

/// A line of input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: FileId,
    /// Counted from 1.
    pub line: u32,
}

/// Why a rule exists: a line, a behaviour that the device has without being told, or both.
/// With neither, the rule is plumbing and is never shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    pub place: Option<Place>,
    /// A short phrase, such as "implicit deny".
    pub note: Option<&'static str>,
}

impl Source {
    pub fn implied(note: &'static str) -> Source {
        Source { place: None, note: Some(note) }
    }

    pub fn noting(self, note: &'static str) -> Source {
        Source { note: Some(note), ..self }
    }

    pub fn is_shown(&self) -> bool {
        *self != Source::default()
    }
}

impl From<Place> for Source {
    fn from(place: Place) -> Source {
        Source { place: Some(place), note: None }
    }
}
