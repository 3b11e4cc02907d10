//! The answer to a question, for people and for programs.

use std::fmt;

use serde::Serialize;

/// The version of the JSON documents.
const SCHEMA: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    Equivalent,
    Different,
    Inconclusive,
}

/// `Display` gives the text, without colour.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) verdict: Option<Verdict>,
    pub(crate) text: String,
    pub(crate) json: serde_json::Value,
    pub(crate) warnings: Vec<String>,
}

impl Report {
    /// `None` for a question that has no verdict, such as a trace.
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict
    }

    /// The text, with ANSI colours.
    pub fn to_ansi(&self) -> &str {
        &self.text
    }

    /// The document that `--format json` prints.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            schema: u32,
            #[serde(flatten)]
            body: &'a serde_json::Value,
        }
        serde_json::to_string_pretty(&Document { schema: SCHEMA, body: &self.json }).unwrap_or_default()
    }

    /// What is doubtful about the input. The text and the JSON hold these too.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.text).fmt(f)
    }
}
