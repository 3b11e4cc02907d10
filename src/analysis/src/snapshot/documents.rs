//! Tells which files are plainly prose or a picture. A change to any other file that isn't read rules out a proof.

use std::path::Path;

const MARKUP_TYPES: [&str; 5] = ["md", "markdown", "rst", "adoc", "html"];
const PICTURE_AND_PRINT_TYPES: [&str; 12] =
    ["png", "jpg", "jpeg", "gif", "svg", "webp", "bmp", "drawio", "vsdx", "pdf", "docx", "odt"];
const TEXT_TYPES: [&str; 3] = ["", "txt", "text"];
const PROSE_NAMES: [&str; 7] = ["readme", "license", "licence", "notice", "notes", "changelog", "todo"];
/// Sentences in comments, or in a router's complaints, make no file prose.
const COMMENT_MARKS: [&str; 5] = ["#", "!", ";", "//", "%"];

/// What a file's name suggests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    PictureOrPrint,
    Markup,
    /// Such as `README` or `notes.txt`.
    Prose,
    /// Any other name that plain text may have.
    Text,
    Other,
}

impl Naming {
    pub fn of(name: &str) -> Naming {
        let lower = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_lowercase();
        let (stem, extension) = (lower(Path::new(name).file_stem()), lower(Path::new(name).extension()));
        match &*extension {
            kind if PICTURE_AND_PRINT_TYPES.contains(&kind) => Naming::PictureOrPrint,
            kind if MARKUP_TYPES.contains(&kind) => Naming::Markup,
            kind if TEXT_TYPES.contains(&kind) && PROSE_NAMES.contains(&&*stem) => Naming::Prose,
            kind if TEXT_TYPES.contains(&kind) => Naming::Text,
            _ => Naming::Other,
        }
    }

    /// Whether the file may be a document that only quotes the config or the flows in it.
    pub fn may_quote(self, text: &str) -> bool {
        let is_sentence = |line: &str| !line.starts_with(['#', '!', ' ']) && has_sentences(&[line]);
        matches!(self, Naming::Markup | Naming::Prose) && (is_marked_up(text) || text.lines().any(is_sentence))
    }

    /// Whether a file that holds no device is a document.
    pub fn is_document(self, text: &str) -> bool {
        let is_comment = |line: &&str| COMMENT_MARKS.iter().any(|mark| line.starts_with(mark));
        let lines = || text.lines().map(str::trim).filter(|line| !is_comment(line)).collect::<Vec<_>>();
        match self {
            Naming::PictureOrPrint | Naming::Markup => true,
            Naming::Prose => {
                let lines = lines();
                is_marked_up(text) || 2 * commands(&lines) < lines.iter().filter(|line| !line.is_empty()).count().max(1)
            }
            Naming::Text => {
                let lines = lines();
                has_sentences(&lines) && commands(&lines) == 0
            }
            Naming::Other => false,
        }
    }
}

/// The text without what a document sets off as a quotation.
pub(super) fn unquoted(text: &str) -> String {
    let is_quoted = |line: &&str| line.starts_with("  ") || line.starts_with('\t');
    if is_marked_up(text) {
        return String::new();
    }
    text.lines().filter(|line| !is_quoted(line)).flat_map(|line| [line, "\n"]).collect()
}

fn is_marked_up(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("```")) || text.trim_start().starts_with('<')
}

/// How many lines read as rules or commands: they neither start a sentence, nor carry one on, nor end one.
fn commands(lines: &[&str]) -> usize {
    let (mut count, mut is_in_sentence) = (0, false);
    for line in lines {
        let ends_sentence = line.is_empty() || line.ends_with(['.', '?', '!', ':']);
        let is_option =
            line.strip_prefix(['-', '*', ':', '/']).is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        let is_command = !is_in_sentence && !ends_sentence && (is_option || line.starts_with(char::is_lowercase));
        count += usize::from(is_command);
        // A short line is a title, not the start of a wrapped sentence.
        is_in_sentence = !is_command && !ends_sentence && line.split_whitespace().count() > 4;
    }
    count
}

/// Whether the lines hold sentences, and little but plain words.
fn has_sentences(lines: &[&str]) -> bool {
    let is_plain = |word: &&str| {
        word.trim_matches(|c: char| c.is_ascii_punctuation()).chars().all(|c| c.is_alphabetic() || c == '\'')
    };
    let words = || lines.iter().flat_map(|line| line.split_whitespace());
    let sentences = words().filter(|word| word.len() > 2 && word.ends_with(['.', '?'])).count();
    let count = words().count();
    sentences > 0 && count <= 40 * sentences && 5 * words().filter(is_plain).count() >= 4 * count
}
