//! An IOS config: the neutral one, with the commands that it was read from.

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use samefate_syntax::{Command, CommandId, Tree};

use crate::commands::{Kind, Stated};
use crate::words::{after, without_no};

/// It derefs to the neutral config, which the readers fill in.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub neutral: Arc<samefate_device::config::Config>,
    pub tree: Arc<Tree<Kind>>,
    /// The commands that nothing in this config depends on.
    pub inert: Arc<HashSet<CommandId>>,
    /// The first number of its `version`.
    pub release: Option<u16>,
}

impl Deref for Config {
    type Target = samefate_device::config::Config;

    fn deref(&self) -> &Self::Target {
        &self.neutral
    }
}

impl DerefMut for Config {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Arc::make_mut(&mut self.neutral)
    }
}

impl Config {
    pub fn mark_inert(&mut self, command: Stated) {
        Arc::make_mut(&mut self.inert).insert(command.id());
    }

    /// The global commands that start with a phrase, with or without `no`.
    pub fn globals<'a>(&'a self, phrase: &'static str) -> impl Iterator<Item = Command<'a, Kind>> + Clone {
        let catalogued = self.tree.globals().filter(|command| matches!(command.kind(), Kind::Global(_)));
        catalogued.filter(move |command| after(without_no(command.text()), phrase).is_some())
    }
}
