//! Why a question could not be answered.

use samefate_hsa::Code;

/// Bad input or usage, or a limit. Its text names the file and line, if there is one, and the next step.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(pub(crate) samefate_analysis::error::Error);

impl Error {
    /// The kind of error. A program should go by this, and not by the text.
    pub fn code(&self) -> Code {
        self.0.code()
    }

    /// The input was good, but answering would take more time or memory than is allowed, or was cancelled.
    pub fn is_limit(&self) -> bool {
        self.0.is_limit()
    }
}
