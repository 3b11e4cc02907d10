//! The ends of links as files name them, and the lines on which they stand.

/// One end of a link, as a file names it.
#[derive(Clone, Debug, Default)]
pub struct NamedEnd {
    pub device: String,
    /// The device's config, which may give it another name.
    pub config: Option<String>,
    pub port: String,
    /// What else the device may call the port.
    pub aliases: Vec<String>,
    pub line: u32,
}

/// Finds the lines of values that a parser has read in order, but without their places.
pub(super) struct LineFinder<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> LineFinder<'a> {
    pub fn after(key: &str, text: &'a str) -> LineFinder<'a> {
        let mut finder = LineFinder { rest: text, line: 1 };
        finder.next(key);
        finder
    }

    pub fn next(&mut self, value: &str) -> u32 {
        let (passed, rest) = self.rest.split_once(value).unwrap_or(("", self.rest));
        (self.rest, self.line) = (rest, self.line + passed.matches('\n').count() as u32);
        self.line
    }
}
