//! What is wrong with the input.

use super::key::Key;
use super::source::Place;

/// The kind of an error or a warning. Logic goes by this, and never by the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Code {
    /// A file or a revision can't be read or written.
    Io,
    /// The bytes are not text.
    Encoding,
    /// A file is of no known kind, or is not of the kind that is needed.
    UnknownFormat,
    /// A line or an argument can't be parsed.
    Syntax,
    /// A value can be parsed, but is not allowed where it stands.
    InvalidValue,
    /// Something names a list, a port, a device or the like that doesn't exist.
    UndefinedName,
    /// A definition that nothing names.
    UnusedName,
    /// Two statements contradict or repeat each other.
    Conflict,
    /// The input can be read in more than one way.
    Ambiguous,
    /// Something that the question needs is not given.
    Missing,
    /// A capture is cut short, filtered, or has lost something.
    LossyCapture,
    /// A line is valid, but is probably not what its author meant.
    LikelyMistake,
    /// The input is valid, but samefate doesn't model it.
    Unsupported,
    /// The options don't suit the question, or each other.
    Usage,
    /// The input is larger, or is nested more deeply, than a stated limit allows.
    TooLarge,
    /// The input is good, but the answer needs more time or memory than is allowed, or was cancelled.
    Limit,
    /// A check of samefate's own work failed.
    Internal,
}

impl Code {
    /// A diagnostic of this kind.
    // `Code` is a part of the public API of the `samefate` package, and this method is not.
    #[doc(hidden)]
    pub fn at(self, place: impl Into<Option<Place>>, message: impl Into<String>) -> Diagnostic {
        Diagnostic { code: self, place: place.into(), message: message.into(), hint: None, subject: None }
    }
}

/// An error or a warning about the input. It must never quote a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub code: Code,
    pub place: Option<Place>,
    pub message: String,
    /// What the user should do next.
    pub hint: Option<String>,
    /// What it is about, so that two diagnostics can be matched without reading their messages.
    pub subject: Option<Key>,
}

impl Diagnostic {
    pub fn hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { hint: Some(hint.into()), ..self }
    }

    pub fn about(self, subject: Key) -> Diagnostic {
        Diagnostic { subject: Some(subject), ..self }
    }
}
