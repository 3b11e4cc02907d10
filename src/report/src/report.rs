//! An answer as it is written, for people and for programs.

use std::io::{self, Write};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

pub(crate) use samefate_analysis::verdict::SCHEMA;
use samefate_analysis::verdict::Verdict;
use serde::Serialize;

/// An answer that is ready to be written as text, as JSON, and in one other format if that was asked for.
#[derive(Clone)]
pub struct Report {
    /// `None` for a question that has no verdict, such as a trace.
    pub verdict: Option<Verdict>,
    pub body: Arc<dyn Body>,
    /// What is doubtful about the input. The text and the JSON hold these too.
    pub warnings: Vec<String>,
    pub document: Option<String>,
}

/// What a report says. A long one is put into words only when, and as, it is asked for.
pub trait Body: Send + Sync + RefUnwindSafe {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()>;
    /// Writes the whole document, with its schema.
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()>;
}

#[derive(Serialize)]
struct Written<T> {
    schema: u32,
    #[serde(flatten)]
    json: T,
    #[serde(skip)]
    text: String,
}

impl<T: Serialize + Send + Sync + RefUnwindSafe> Body for Written<T> {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes())
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        Ok(serde_json::to_writer_pretty(out, self)?)
    }
}

impl Report {
    pub(crate) fn new(
        verdict: Option<Verdict>,
        text: String,
        json: impl Serialize + Send + Sync + RefUnwindSafe + 'static,
        warnings: Vec<String>,
    ) -> Report {
        Report { verdict, body: Arc::new(Written { schema: SCHEMA, json, text }), warnings, document: None }
    }

    pub(crate) fn with_document(self, document: String) -> Report {
        Report { document: Some(document), ..self }
    }

    /// The text, with ANSI colours.
    pub fn to_ansi(&self) -> String {
        in_memory(|out| self.body.write_text(out))
    }

    /// The document that `--format json` prints.
    pub fn to_json(&self) -> String {
        in_memory(|out| self.body.write_json(out))
    }
}

fn in_memory(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).ok().and_then(|()| String::from_utf8(bytes).ok()).unwrap_or_default()
}
