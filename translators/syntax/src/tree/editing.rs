//! Applies edits to the tree.
//!
//! An edit is resolved only where its result is certain. Otherwise its line is appended, after the lines that it may
//! bear on. A reader then replays them in order, or finds a line that it can't read, so no edit is ever lost.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use samefate_hsa::Place;

use super::{Command, CommandId, Node, Removal, Tree};
use crate::edit::{Edit, Key};
use crate::words::after;

#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    /// The commands of each name in each block, oldest first.
    named: BTreeMap<(CommandId, String), Vec<Held>>,
    /// Inner modes override their outer ones, so a topic spans a global command's whole block.
    topics: HashMap<(CommandId, String), Topic>,
    /// The last edit with an unknown command, which may be a short form of any with the same initials.
    last_unknown: HashMap<(CommandId, String), usize>,
}

#[derive(Clone, Debug)]
struct Held {
    id: CommandId,
    /// A line that was only appended has none, and is never given another.
    value: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default)]
struct Topic {
    /// The number of its commands that are in force, at most.
    count: usize,
    /// The lines that were appended because their effect is not certain.
    unresolved: Vec<CommandId>,
    last_changed: usize,
    last_unresolved_no: usize,
}

/// A line on its way into a block.
struct Typed<'a, K> {
    parent: CommandId,
    text: &'a str,
    place: Place,
    kind: K,
}

impl<K> Tree<K> {
    /// Returns the command that the line states, unless it only removed others.
    pub fn edit(&mut self, parent: CommandId, edit: &Edit, text: &str, place: Place, kind: K) -> Option<CommandId> {
        self.clock += 1;
        let line = Typed { parent, text, place, kind };
        match edit {
            Edit::Append => Some(self.append(line)),
            Edit::Log(key) => Some(self.log(line, key)),
            Edit::Unknown(key) => Some(self.state_unknown(line, key)),
            Edit::Set(key, value) => Some(self.set(line, key, value)),
            Edit::Enter(key, value) => Some(self.enter(line, key, value)),
            Edit::Unset(key, value) => self.unset(line, key, value),
            Edit::Clear(key) => self.clear(line, key),
        }
    }

    /// The command that has this name in a block.
    pub fn find(&self, parent: CommandId, key: &Key) -> Option<Command<'_, K>> {
        self.last_held(parent, key).map(|held| self.get(held.id))
    }

    /// Removes all the commands of a block, and leaves its header.
    pub fn empty(&mut self, header: CommandId, by: Place) {
        self.clock += 1;
        for child in std::mem::take(&mut self.nodes[header.0].children) {
            self.remove(child, by, false);
        }
    }

    fn is_in_force(&self, id: CommandId) -> bool {
        !self.nodes[id.0].is_removed
    }

    fn says(&self, id: CommandId, text: &str) -> bool {
        self.nodes[id.0].text.split_whitespace().eq(text.split_whitespace())
    }

    fn last_held(&self, parent: CommandId, key: &Key) -> Option<&Held> {
        self.index.named.get(&(parent, key.name.clone()))?.last().filter(|held| self.is_in_force(held.id))
    }

    /// The global command whose block holds `parent`, or else global mode.
    fn scope(&self, parent: CommandId) -> CommandId {
        self.get(parent).headers().last().map_or(parent, Command::id)
    }

    fn topic(&mut self, parent: CommandId, key: &Key) -> &mut Topic {
        self.index.topics.entry((self.scope(parent), key.topic.clone())).or_default()
    }

    /// Whether no later line can have overridden a command. The lines of a saved config stand side by side, but
    /// for a `no` among them.
    fn still_stands(&mut self, id: CommandId, key: &Key) -> bool {
        let Node { parent, stated_at, .. } = self.nodes[id.0];
        let since = self.change_start.map_or(stated_at, |(start, _)| stated_at.max(start - 1));
        let last_unknown = self.index.last_unknown.get(&(self.scope(parent), key.initials())).copied().unwrap_or(0);
        let topic = self.topic(parent, key);
        topic.last_changed.max(last_unknown) <= since && topic.last_unresolved_no <= stated_at
    }

    /// A device prints each block once, and every line of it holds. So within one visit to a block of a saved config,
    /// no line replaces another, whatever the rules take them for.
    fn may_replace(&self, id: CommandId) -> bool {
        let Node { parent, stated_at, .. } = self.nodes[id.0];
        self.is_in_change() || self.nodes[self.scope(parent).0].stated_at > stated_at
    }

    fn append(&mut self, Typed { parent, text, place, kind }: Typed<K>) -> CommandId {
        let id = CommandId(self.nodes.len());
        let (text, stated_at) = (text.into(), self.clock);
        self.nodes.push(Node { text, place, kind, parent, children: vec![], is_removed: false, stated_at });
        self.nodes[parent.0].children.push(id);
        id
    }

    fn add(&mut self, line: Typed<K>, key: &Key, value: Option<&[String]>) -> CommandId {
        let (parent, clock) = (line.parent, self.clock);
        let id = self.append(line);
        self.index.named.entry((parent, key.name.clone())).or_default().push(Held { id, value: value.map(Vec::from) });
        let topic = self.topic(parent, key);
        (topic.count, topic.last_changed) = (topic.count + 1, clock);
        id
    }

    fn log(&mut self, line: Typed<K>, key: &Key) -> CommandId {
        let (parent, clock, is_negated) = (line.parent, self.clock, after(line.text, "no").is_some());
        let is_repeat = self.last_held(parent, key).is_some_and(|held| self.says(held.id, line.text));
        let last_changed = self.topic(parent, key).last_changed;
        let id = self.add(line, key, None);
        let topic = self.topic(parent, key);
        topic.unresolved.push(id);
        if is_negated {
            topic.last_unresolved_no = clock;
        } else if is_repeat {
            // The topic's other lines already stood beside this one.
            topic.last_changed = last_changed;
        }
        id
    }

    fn state_unknown(&mut self, line: Typed<K>, key: &Key) -> CommandId {
        let repeated = self.last_held(line.parent, key).map(|held| held.id).filter(|&id| self.says(id, line.text));
        if let Some(id) = repeated.filter(|&id| self.still_stands(id, key)) {
            self.nodes[id.0].stated_at = self.clock;
            return id;
        }
        self.index.last_unknown.insert((self.scope(line.parent), key.initials()), self.clock);
        self.log(line, key)
    }

    fn set(&mut self, line: Typed<K>, key: &Key, value: &[String]) -> CommandId {
        let held = self.last_held(line.parent, key).and_then(|held| Some((held.id, held.value.as_deref()? == value)));
        match held {
            Some((id, is_same)) if (is_same || self.may_replace(id)) && self.still_stands(id, key) => {
                self.restate(id, line, key, value, is_same)
            }
            _ => self.add(line, key, Some(value)),
        }
    }

    fn enter(&mut self, line: Typed<K>, key: &Key, value: &[String]) -> CommandId {
        // A header may leave out the words that the block was made with.
        let held = self.last_held(line.parent, key);
        let held = held.and_then(|held| Some((held.id, held.value.as_deref()? == value || value.is_empty())));
        match held {
            Some((id, is_same)) if (is_same || self.is_in_change()) && !self.may_have_twin(id, key) => {
                self.restate(id, line, key, value, is_same)
            }
            _ => self.add(line, key, Some(value)),
        }
    }

    /// Whether a header that no rule resolved may have opened or removed the same block.
    fn may_have_twin(&self, id: CommandId, key: &Key) -> bool {
        let Node { parent, stated_at, .. } = self.nodes[id.0];
        let Some(topic) = self.index.topics.get(&(self.scope(parent), key.topic.clone())) else { return false };
        let is_block = |&other: &CommandId| self.is_in_force(other) && !self.nodes[other.0].children.is_empty();
        topic.last_unresolved_no > stated_at || topic.unresolved.iter().any(is_block)
    }

    fn restate(&mut self, id: CommandId, line: Typed<K>, key: &Key, value: &[String], is_same: bool) -> CommandId {
        let (clock, node) = (self.clock, &mut self.nodes[id.0]);
        node.stated_at = clock;
        if is_same {
            return id;
        }
        let (text, place) = (std::mem::replace(&mut node.text, line.text.into()), node.place);
        (node.place, node.kind) = (line.place, line.kind);
        self.removals.push(Removal { text, place, by: line.place, is_global_unset: false, removed_at: clock });
        if let Some(held) = self.index.named.get_mut(&(line.parent, key.name.clone())).and_then(|all| all.last_mut()) {
            held.value = Some(value.to_vec());
        }
        self.topic(line.parent, key).last_changed = clock;
        id
    }

    fn unset(&mut self, line: Typed<K>, key: &Key, value: &[String]) -> Option<CommandId> {
        let held = self.last_held(line.parent, key).and_then(|held| held.value.as_ref());
        let agrees = held.is_some_and(|held| held.starts_with(value));
        let topic = self.index.topics.get(&(self.scope(line.parent), key.topic.clone()));
        let has_unresolved = topic.is_some_and(|topic| topic.unresolved.iter().any(|&id| self.is_in_force(id)));
        let names = if agrees && !has_unresolved { vec![key.name.clone()] } else { vec![] };
        self.remove_named(line, key, names)
    }

    fn clear(&mut self, line: Typed<K>, key: &Key) -> Option<CommandId> {
        let following = self.index.named.range((line.parent, key.name.clone())..).map(|(name, _)| name);
        let group = following.take_while(|(parent, name)| *parent == line.parent && name.starts_with(&key.name));
        let names = group.map(|(_, name)| name.clone()).collect();
        self.remove_named(line, key, names)
    }

    /// Where there is nothing to remove, the line stays unless it surely does nothing.
    fn remove_named(&mut self, line: Typed<K>, key: &Key, names: Vec<String>) -> Option<CommandId> {
        let named = names.into_iter().filter_map(|name| self.index.named.remove(&(line.parent, name)));
        let ids = named.flatten().map(|held| held.id).collect_vec();
        let ids = ids.into_iter().filter(|&id| self.is_in_force(id)).collect_vec();
        if ids.is_empty() && !self.surely_lacks(line.parent, key) {
            return Some(self.log(line, key));
        }
        ids.iter().for_each(|&id| self.remove(id, line.place, line.parent == CommandId::ROOT));
        self.topic(line.parent, key).count -= ids.len();
        None
    }

    /// A block that a change opened may be an old one under another spelling, and then holds more than it shows.
    fn surely_lacks(&mut self, parent: CommandId, key: &Key) -> bool {
        self.is_in_change() && !self.get(parent).is_pasted() && self.topic(parent, key).count == 0
    }

    fn remove(&mut self, id: CommandId, by: Place, is_global_unset: bool) {
        if !self.is_in_force(id) {
            return;
        }
        for gone in [id].into_iter().chain(self.get(id).descendants().map(Command::id)).collect_vec() {
            let node = &mut self.nodes[gone.0];
            node.is_removed = true;
            let (text, place, is_global_unset) = (node.text.clone(), node.place, is_global_unset && gone == id);
            self.removals.push(Removal { text, place, by, is_global_unset, removed_at: self.clock });
        }
    }
}
