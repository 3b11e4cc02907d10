//! Follows which modes are open, and so which block a line is for.
//!
//! The device tries a line in the innermost mode first, and leaves that mode for a command of an outer one.
//! Indentation means nothing to it. It only settles the lines that the translator can't place by their words.

use crate::tree::CommandId;

/// On what terms a mode takes a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    Never,
    /// The line is not known to be a command of the mode.
    IfIndented,
    /// The line is a command of the mode, and of an outer one too.
    UnlessDedented,
    Always,
}

/// An open mode.
#[derive(Clone, Debug)]
pub struct Block<K> {
    /// The headers that its lines go under. A range of interfaces has several.
    pub headers: Vec<CommandId>,
    pub kind: K,
    indent: usize,
    pub has_indented_lines: bool,
    /// A comment came after the header, as one does where a printed block ends.
    is_ruled_off: bool,
}

impl<K> Block<K> {
    /// Whether nothing in the layout shows where the block ends.
    pub fn is_flat(&self) -> bool {
        !self.has_indented_lines && !self.is_ruled_off
    }

    pub fn encloses(&self, indent: usize) -> bool {
        indent > self.indent
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cursor<K> {
    /// The outermost comes first. In global mode there are none.
    open: Vec<Block<K>>,
}

impl<K> Cursor<K> {
    pub fn blocks(&self) -> &[Block<K>] {
        &self.open
    }

    pub fn enter(&mut self, headers: Vec<CommandId>, kind: K, indent: usize) {
        self.open.push(Block { headers, kind, indent, has_indented_lines: false, is_ruled_off: false });
    }

    /// Leaves all but the outermost `depth` modes.
    pub fn leave_to(&mut self, depth: usize) {
        self.open.truncate(depth);
    }

    pub fn rule_off(&mut self) {
        self.open.iter_mut().for_each(|block| block.is_ruled_off = true);
    }

    /// How many modes stay open for a line. `claim` is asked about the open blocks up to each one, innermost first.
    ///
    /// A saved file means what its layout shows, so there a line that steps out of an inner block leaves it.
    pub fn depth_for(&self, indent: usize, is_saved: bool, claim: impl Fn(&[Block<K>]) -> Claim) -> usize {
        let takes = |&depth: &usize| {
            let blocks = &self.open[..depth];
            let block = &blocks[depth - 1];
            if is_saved && depth > 1 && block.has_indented_lines && !block.encloses(indent) {
                return false;
            }
            match claim(blocks) {
                Claim::Never => false,
                Claim::IfIndented => block.encloses(indent),
                Claim::UnlessDedented => block.encloses(indent) || block.is_flat(),
                Claim::Always => true,
            }
        };
        (1..=self.open.len()).rev().find(takes).unwrap_or(0)
    }

    /// Leaves all but `depth` modes for a line, and learns the layout from its indentation.
    pub fn move_to(&mut self, depth: usize, indent: usize) {
        self.leave_to(depth);
        self.open.iter_mut().for_each(|block| block.has_indented_lines |= indent > block.indent);
    }
}
