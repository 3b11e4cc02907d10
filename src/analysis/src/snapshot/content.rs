//! Tells from a file's text what it is, and which translator reads it.

use samefate_device::translator::{FileKind, Translator};

use super::documents::{Naming, unquoted};
use super::links::LinkFile;
use crate::translators;

pub const WRITTEN_BY_MIGRATE: &str = "# Written by samefate migrate.";
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Config,
    /// The output of a `show` command.
    Table,
    Flows,
    /// A bridge's groups or ports.
    BridgeDetail,
    Wiring,
    Links(LinkFile),
    OtherVendor(&'static str),
    /// Prose, an image, or a file of intents or policies.
    Document,
    /// What git stores in place of a file that is kept in git LFS.
    LfsPointer,
    /// Anything but a document, under a name or in a folder that starts with a dot.
    Hidden,
    Unknown,
}

/// "a NAME config", with the article that the name takes.
pub fn config_of(vendor: &str) -> String {
    format!("{} {vendor} config", if vendor.starts_with(['A', 'E', 'I', 'O']) { "an" } else { "a" })
}

pub(super) fn recognise(name: &str, text: &str) -> (Content, Option<&'static dyn Translator>) {
    let naming = Naming::of(name);
    if text.starts_with(LFS_POINTER) {
        let may_be_device = matches!(naming, Naming::Text | Naming::Other);
        return (if may_be_device { Content::LfsPointer } else { Content::Document }, None);
    }
    // Nothing tells a device with a remark in it from a document that quotes one without setting it off.
    if naming.may_quote(text) {
        let own_words = unquoted(text);
        let is_document = known_content(&own_words).is_none() && naming.is_document(&own_words);
        return (if is_document { Content::Document } else { Content::Unknown }, None);
    }
    match known_content(text) {
        Some(known) => known,
        None if text.lines().take(2).any(|line| line.trim_end() == WRITTEN_BY_MIGRATE) => written_by_migrate(text),
        None if naming.is_document(text) || is_question(text) => (Content::Document, None),
        None => (Content::Unknown, None),
    }
}

fn known_content(text: &str) -> Option<(Content, Option<&'static dyn Translator>)> {
    if let Some(links) = LinkFile::recognise(text) {
        return Some((Content::Links(links), None));
    }
    let (translator, kind) = translators::recognise(text)?;
    let content = match kind {
        FileKind::Config => Content::Config,
        FileKind::Table | FileKind::AccessLists => Content::Table,
        FileKind::Flows => Content::Flows,
        FileKind::BridgeDetail => Content::BridgeDetail,
        FileKind::Wiring => Content::Wiring,
        FileKind::OtherVendor(vendor) => Content::OtherVendor(vendor),
    };
    Some((content, Some(translator)))
}

/// Besides flows, `migrate` writes empty lists of groups, scripts, and a `samefate.yaml` for each bridge of a network.
fn written_by_migrate(text: &str) -> (Content, Option<&'static dyn Translator>) {
    match text.lines().nth(1).map(str::trim_end) {
        None => (Content::BridgeDetail, Some(translators::BRIDGES)),
        Some(WRITTEN_BY_MIGRATE | "version: 1") => (Content::Document, None),
        Some(_) => (Content::Unknown, None),
    }
}

/// Whether this is a file for `--expect` or `--policy`, which teams keep beside their configs.
fn is_question(text: &str) -> bool {
    let keys = || text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with([' ', '-', '#']));
    let is_list = |line: &str| line.starts_with("changes:") || line.starts_with("policies:");
    // Other programs have lists of policies too, whose entries lack our keys.
    let has_our_entries = !text.contains("- ") || ["from:", "packets:"].iter().any(|key| text.contains(key));
    keys().all(|line| is_list(line) || line.starts_with("version:")) && keys().any(is_list) && has_our_entries
}
