//! A mistake in a model, as the parser and the compiler find it. `error.rs` has the form that a caller gets.

use itertools::Itertools;

/// A point in one of the model's files.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub file: usize,
    /// How many bytes of the file are left at this point.
    pub left: usize,
}

/// An error whose place has not been looked up yet. Boxed, so that results fit in registers.
pub(crate) type Fallible<T> = Result<T, Box<Mistake>>;

#[derive(Debug)]
pub(crate) struct Mistake {
    pub at: Option<Span>,
    pub message: String,
    pub hint: String,
    /// The line may be quoted, since it is known to be a part of a model.
    pub may_quote: bool,
}

#[cold]
pub(crate) fn mistake<T>(
    at: impl Into<Option<Span>>,
    message: impl Into<String>,
    hint: impl Into<String>,
) -> Fallible<T> {
    Err(Box::new(Mistake { at: at.into(), message: message.into(), hint: hint.into(), may_quote: true }))
}

/// The hint for a name that is not among `known`.
pub(crate) fn suggest<T: AsRef<str>>(name: &str, known: impl IntoIterator<Item = T>) -> String {
    const LONGEST_LIST: usize = 20;
    let known = known.into_iter().map(|other| other.as_ref().to_string()).collect_vec();
    let distance = |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    let near = known.iter().filter(|other| other.len().abs_diff(name.len()) <= 3 && name.len() <= 100);
    match near.map(|other| (distance(other), other)).min() {
        Some((distance, nearest)) if distance <= name.len().div_ceil(3) => format!("did you mean `{nearest}`?"),
        _ if known.is_empty() => "the model declares none".into(),
        _ if known.len() <= LONGEST_LIST => format!("use one of: {}", known.join(", ")),
        _ => "check the spelling, and declare it before it is used".into(),
    }
}
