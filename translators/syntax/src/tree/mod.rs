//! A config as a tree of commands. `K` is what the translator makes of each.

mod editing;
#[cfg(test)]
mod tests;

use samefate_hsa::{FileId, Place};

use crate::statement::Statement;

/// Ids rise in the order in which the commands were first stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(usize);

impl CommandId {
    /// Global mode, which has no line of its own.
    pub const ROOT: CommandId = CommandId(0);
}

#[derive(Clone, Debug)]
struct Node<K> {
    text: Box<str>,
    place: Place,
    kind: K,
    parent: CommandId,
    children: Vec<CommandId>,
    is_removed: bool,
    /// The number of the last edit that stated it.
    stated_at: usize,
}

/// A command that an edit took out, or gave another value.
#[derive(Clone, Debug)]
pub struct Removal {
    pub text: Box<str>,
    pub place: Place,
    /// The line of the edit.
    pub by: Place,
    /// The edit was a `no` for this very command, in global mode.
    pub is_global_unset: bool,
    /// The number of the edit.
    pub removed_at: usize,
}

#[derive(Clone, Debug)]
pub struct Tree<K> {
    nodes: Vec<Node<K>>,
    removals: Vec<Removal>,
    index: editing::Index,
    /// The number of edits so far.
    clock: usize,
    /// The first edit of a pasted change, and the first id that it could take.
    change_start: Option<(usize, CommandId)>,
}

/// A command that is in force.
pub struct Command<'t, K> {
    tree: &'t Tree<K>,
    id: CommandId,
}

impl<K> Clone for Command<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Command<'_, K> {}

impl<K: Default> Default for Tree<K> {
    fn default() -> Self {
        let (place, parent) = (Place { file: FileId::default(), line: 1 }, CommandId::ROOT);
        let (text, kind) = ("".into(), K::default());
        let root = Node { text, place, kind, parent, children: vec![], is_removed: false, stated_at: 0 };
        Tree { nodes: vec![root], removals: vec![], index: Default::default(), clock: 0, change_start: None }
    }
}

impl<K> Tree<K> {
    pub fn get(&self, id: CommandId) -> Command<'_, K> {
        Command { tree: self, id }
    }

    pub fn globals(&self) -> impl DoubleEndedIterator<Item = Command<'_, K>> + Clone {
        self.get(CommandId::ROOT).children()
    }

    /// Every command in force, in the order in which they were first stated.
    pub fn commands(&self) -> impl Iterator<Item = Command<'_, K>> + Clone {
        (1..self.nodes.len()).filter(|&index| !self.nodes[index].is_removed).map(|index| self.get(CommandId(index)))
    }

    pub fn removals(&self) -> &[Removal] {
        &self.removals
    }

    /// Marks the end of the saved config. The edits that follow are a pasted change.
    pub fn begin_change(&mut self) {
        self.change_start = Some((self.clock + 1, CommandId(self.nodes.len())));
    }

    pub fn is_in_change(&self) -> bool {
        self.change_start.is_some()
    }

    /// The removals that a pasted change made.
    pub fn removals_by_change(&self) -> impl Iterator<Item = &Removal> {
        self.removals.iter().filter(|removal| self.change_start.is_some_and(|(start, _)| removal.removed_at >= start))
    }
}

impl<'t, K> Command<'t, K> {
    fn node(self) -> &'t Node<K> {
        &self.tree.nodes[self.id.0]
    }

    pub fn id(self) -> CommandId {
        self.id
    }

    pub fn text(self) -> &'t str {
        &self.node().text
    }

    pub fn place(self) -> Place {
        self.node().place
    }

    pub fn statement(self) -> Statement<'t> {
        Statement::new(self.text(), self.place())
    }

    pub fn kind(self) -> &'t K {
        &self.node().kind
    }

    /// Whether a pasted change added it.
    pub fn is_pasted(self) -> bool {
        self.tree.change_start.is_some_and(|(_, first)| self.id >= first)
    }

    pub fn was_last_stated_before(self, removal: &Removal) -> bool {
        self.node().stated_at < removal.removed_at
    }

    /// The headers of the blocks that hold it, innermost first.
    pub fn headers(self) -> impl Iterator<Item = Command<'t, K>> {
        let parent = |command: &Self| Some(command.node().parent).filter(|&id| id != CommandId::ROOT);
        std::iter::successors(Some(self), move |command| Some(self.tree.get(parent(command)?))).skip(1)
    }

    pub fn children(self) -> impl DoubleEndedIterator<Item = Command<'t, K>> + Clone {
        self.node().children.iter().map(move |&id| self.tree.get(id)).filter(|child| !child.node().is_removed)
    }

    /// The commands under it, in the order in which the device would print them.
    pub fn descendants(self) -> impl Iterator<Item = Command<'t, K>> {
        let mut pending: Vec<_> = self.children().rev().collect();
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().rev());
            Some(next)
        })
    }
}
