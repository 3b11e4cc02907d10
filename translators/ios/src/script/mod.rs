//! Turns the lines of a config into a tree of commands, as the router's own parser would.

mod change;
mod claims;

use samefate_device::acl::{Acl, Style, full_name};
use samefate_device::interface_name::InterfaceName;
use samefate_device::opaque::{Footprint, OpaqueLine};
use samefate_device::routing::Family;
use samefate_hsa::{Code, Diagnostic, Place, Text};
use samefate_syntax::{Block, Command, CommandId, Cursor, Edit, Key, Rule, Tree};

use crate::acl::style_of_number;
use crate::capture::Line;
use crate::catalogue::Treatment;
use crate::commands::{Global, Kind, Submode, edits, is_named_exit, modelled_global};
use crate::config::Config;
use crate::interface_name::read_names;
use crate::secrets::REMOVED_SECRET;
use crate::words::{after, is_just, number, whole, word};
use crate::{catalogue, interpreter, opaque};

/// Real configs nest four blocks at most. Deeper indentation opens no further one.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub struct Script {
    tree: Tree<Kind>,
    cursor: Cursor<Kind>,
    has_ended: bool,
    /// The interfaces of a flat block that an inert global command closed. That line may have been theirs.
    lingering: Vec<CommandId>,
    /// Doubts about the files, which no command stands for.
    pub doubts: Vec<OpaqueLine>,
    pub warnings: Vec<Diagnostic>,
}

fn interface_key(name: &InterfaceName) -> Key {
    Key::new(["interface", &name.as_str().to_lowercase()])
}

fn acl_key(full_name: &str) -> Key {
    Key::new(["acl", full_name])
}

fn is_end(text: &str) -> bool {
    is_just(text, "end") || text == "^Z" || text == "\u{1a}"
}

impl Script {
    /// Starts over in global mode, as `configure terminal` does.
    pub fn enter(&mut self) {
        self.cursor.leave_to(0);
        self.lingering.clear();
        self.has_ended = false;
    }

    /// The access list that has this [full name](full_name), as the lines so far leave it.
    pub fn acl(&self, name: &str) -> Result<Option<Acl>, Diagnostic> {
        self.tree.find(CommandId::ROOT, &acl_key(name)).map(|header| crate::acl::read(header, &mut vec![])).transpose()
    }

    /// Reads the tree. `read_tables` sees the config as it was captured, before any change is run on it.
    pub fn finish<T>(
        mut self,
        change: Option<Text>,
        read_tables: impl FnOnce(&mut Config) -> Result<T, Diagnostic>,
    ) -> Result<(Config, T), Diagnostic> {
        let mut config = interpreter::read(&self.tree)?;
        let stated = config.opaque_lines.len();
        let tables = read_tables(&mut config)?;
        if let Some(change) = change {
            self.apply(change)?;
            let mut captured = std::mem::replace(&mut config, interpreter::read(&self.tree)?);
            config.opaque_lines.extend(captured.opaque_lines.drain(stated..));
            config.warnings = std::mem::take(&mut captured.warnings);
        }
        config.opaque_lines.append(&mut self.doubts);
        config.warnings.splice(..0, self.warnings);
        Ok((config.complete(self.tree), tables))
    }

    pub fn run(&mut self, line: &Line) -> Result<(), Diagnostic> {
        let (text, place, indent) = (&*line.text, line.place, line.indent);
        if let Some(comment) = text.strip_prefix('!') {
            let command = comment.trim_start();
            if command.contains(REMOVED_SECRET) && command.starts_with(char::is_lowercase) {
                return self.run_command(command, place, comment.len() - command.len());
            }
            self.cursor.rule_off();
            self.lingering.clear();
        } else if is_just(text, "conf[igure] t[erminal]") {
            self.enter();
        } else if is_end(text) {
            self.enter();
            self.has_ended = true;
        } else if is_just(text, "exi[t]") {
            self.exit(indent);
        } else if is_named_exit(text) {
            let is_left = |block: &Block<Kind>| matches!(block.kind, Kind::Submode(mode) if mode.is_left_by(text));
            self.cursor.blocks().iter().rposition(is_left).into_iter().for_each(|depth| self.cursor.leave_to(depth));
        } else {
            self.run_command(text, place, indent)?;
        }
        Ok(())
    }

    /// Leaves the innermost mode that is known to be one.
    fn exit(&mut self, indent: usize) {
        self.lingering.clear();
        let blocks = self.cursor.blocks();
        let is_mode = |block: &Block<Kind>| matches!(block.kind, Kind::Submode(_)) || block.has_indented_lines;
        let depth = match (blocks.iter().rposition(is_mode), blocks.first()) {
            (Some(inner @ 1..), _) => inner,
            // An indented `exit` may close an inner block that we don't know of.
            (_, Some(only)) if only.encloses(indent) && !matches!(only.kind, Kind::Interface | Kind::Acl(_)) => 1,
            _ => 0,
        };
        self.cursor.leave_to(depth);
    }

    /// The global command whose block is open.
    fn open_header(&self) -> Option<Command<'_, Kind>> {
        Some(self.tree.get(*self.cursor.blocks().first()?.headers.first()?))
    }

    fn run_command(&mut self, text: &str, place: Place, indent: usize) -> Result<(), Diagnostic> {
        self.check_not_ended(text, place);
        let header = self.open_header().map_or("", Command::text);
        let claim = |blocks: &[Block<Kind>]| claims::claim(blocks, header, text, indent);
        match self.cursor.depth_for(indent, !self.tree.is_in_change(), claim) {
            0 => self.run_global(text, place, indent),
            depth => {
                self.cursor.move_to(depth, indent);
                self.run_in_block(text, place, indent);
                Ok(())
            }
        }
    }

    /// A router stops at `end`, but whoever appended lines to the file meant them to count.
    fn check_not_ended(&mut self, text: &str, place: Place) {
        if self.has_ended && !matches!(catalogue::global(text), Some((Treatment::Inert, _))) {
            self.has_ended = false;
            self.doubts.push(opaque::line(place, text, Footprint::Setting, "a command after `end`"));
            let warning =
                Code::LikelyMistake.at(place, "commands follow `end`: they are read here, but a router would stop");
            self.warnings.push(warning.hint("move `end` to the last line"));
        }
    }

    fn run_in_block(&mut self, text: &str, place: Place, indent: usize) {
        let (Some(header), Some(block)) = (self.open_header(), self.cursor.blocks().last()) else { return };
        if let Kind::Acl(_) = block.kind {
            return self.append(header.id(), text, place, Kind::Entry);
        }
        let rules = edits::rules_under(Some((*header.kind(), header.text())));
        let submode = Submode::opened_by(text, header.text()).filter(|_| after(text, "no").is_none());
        let (edit, kind) = (rules.edit(text), submode.map_or(Kind::Subcommand, Kind::Submode));
        // Only the lines under it can show that a command which we don't know opens a mode.
        let is_unknown = matches!(edit, Edit::Unknown(_))
            && (block.kind != Kind::Interface || catalogue::in_interface(text).is_none());
        let parents = block.headers.clone();
        let stated =
            parents.into_iter().filter_map(|parent| self.tree.edit(parent, &edit, text, place, kind)).collect();
        if submode.is_some() || is_unknown {
            self.open(stated, kind, indent);
        }
    }

    fn open(&mut self, headers: Vec<CommandId>, kind: Kind, indent: usize) {
        if !headers.is_empty() && self.cursor.blocks().len() < MAX_DEPTH {
            self.cursor.enter(headers, kind, indent);
        }
    }

    fn run_global(&mut self, text: &str, place: Place, indent: usize) -> Result<(), Diagnostic> {
        if let Some(command) = modelled_global(text) {
            self.cursor.leave_to(0);
            self.lingering.clear();
            return self.run_modelled(command, text, place, indent);
        }
        let Some(treatment) = global_treatment(text) else {
            self.run_unknown(text, place, indent);
            return Ok(());
        };
        let opens_block = match treatment {
            Treatment::Opaque(footprint, _) => footprint != Footprint::Guard,
            _ => matches!(treatment, Treatment::Block(_) | Treatment::Defines),
        };
        match self.cursor.blocks().first() {
            Some(block) if block.kind == Kind::Interface && block.is_flat() => self.lingering = block.headers.clone(),
            _ => self.lingering.clear(),
        }
        self.cursor.leave_to(0);
        let (rules, kind) = (edits::rules_under(None), Kind::Global(treatment));
        let stated = self.tree.edit(CommandId::ROOT, &rules.edit(text), text, place, kind);
        if opens_block || matches!(rules.rule(text), Some(Rule::Block | Rule::NamedBlock)) {
            self.lingering.clear();
            self.open(stated.into_iter().collect(), kind, indent);
        }
        Ok(())
    }

    /// In a flat block it may belong to that block, and so may the lines after it.
    fn run_unknown(&mut self, text: &str, place: Place, indent: usize) {
        let blocks = self.cursor.blocks();
        let is_open = |block: &Block<Kind>| block.is_flat() && !matches!(block.kind, Kind::Unknown | Kind::Subcommand);
        let depth = blocks.iter().take_while(|block| is_open(block)).count();
        let parents = match blocks[..depth].last() {
            Some(block) => block.headers.clone(),
            None if self.lingering.is_empty() => vec![CommandId::ROOT],
            None => self.lingering.clone(),
        };
        self.cursor.leave_to(depth);
        let edit = edits::rules_under(None).edit(text);
        let edit = if matches!(edit, Edit::Unknown(_)) { edit } else { Edit::Append };
        let stated = parents.into_iter().filter_map(|parent| self.tree.edit(parent, &edit, text, place, Kind::Unknown));
        let stated = stated.collect();
        self.open(stated, Kind::Unknown, indent);
    }

    fn run_modelled(&mut self, command: Global, text: &str, place: Place, indent: usize) -> Result<(), Diagnostic> {
        let is_negated = after(text, "no").is_some();
        let unreadable = |hint: &str| Code::Syntax.at(place, "can't read this access list command").hint(hint);
        match command {
            Global::Interface(rest) if is_negated => {
                for name in read_names(rest, place)?.0 {
                    self.remove(&interface_key(&name), text, place);
                }
            }
            Global::Interface(rest) => {
                let (names, link_type) = read_names(rest, place)?;
                let headers: Vec<_> = names.iter().filter_map(|name| self.state_interface(name, place)).collect();
                if let Some(link_type) = link_type {
                    let edit = Edit::Set(Key::new(["link-type"]), vec![link_type.clone()]);
                    headers.iter().for_each(|&id| _ = self.tree.edit(id, &edit, &link_type, place, Kind::LinkType));
                }
                self.open(headers, Kind::Interface, indent);
            }
            Global::DefaultInterface(rest) => {
                for name in read_names(rest, place)?.0 {
                    let Some(header) = self.state_interface(&name, place) else { continue };
                    self.tree.empty(header, place);
                    self.append(header, text, place, Kind::Reset);
                }
            }
            // Whatever follows the number, the whole list goes.
            Global::NumberedAcl(name, ..) if is_negated => self.remove(&acl_key(name), text, place),
            Global::NumberedAcl(name, style, entry) => {
                let header = self.state_acl(name, style, place)?;
                self.append(header, entry, place, Kind::Entry);
            }
            Global::NamedAcl(style, rest) => {
                let name = whole(rest, word).ok_or_else(|| unreadable("end it with the list's name"))?;
                let name = &full_name(if style == Style::Ipv6 { Family::V6 } else { Family::V4 }, name);
                let header = self.state_acl(name, style, place)?;
                match is_negated {
                    true => self.remove(&acl_key(name), text, place),
                    false => self.open(vec![header], Kind::Acl(style), indent),
                }
            }
            Global::Resequence(rest) => {
                let parsed = whole(rest, (word, number::<u32>, number::<u32>));
                let (name, ..) = parsed.ok_or_else(|| unreadable("give the list, a start and a step"))?;
                if let Some(header) = self.tree.find(CommandId::ROOT, &acl_key(name)).map(Command::id) {
                    self.append(header, rest, place, Kind::Resequence);
                }
            }
            Global::Route(family, _) => self.append(CommandId::ROOT, text, place, Kind::Route(family)),
            Global::Routing => self.append(CommandId::ROOT, text, place, Kind::Routing),
        }
        Ok(())
    }

    fn append(&mut self, parent: CommandId, text: &str, place: Place, kind: Kind) {
        self.tree.edit(parent, &Edit::Append, text, place, kind);
    }

    /// Removes an interface or an access list, if there is one. Their names have one spelling, so that is certain.
    fn remove(&mut self, key: &Key, text: &str, place: Place) {
        if self.tree.find(CommandId::ROOT, key).is_some() {
            self.tree.edit(CommandId::ROOT, &Edit::Unset(key.clone(), vec![]), text, place, Kind::Unknown);
        }
    }

    /// A subinterface implies its port.
    fn state_interface(&mut self, name: &InterfaceName, place: Place) -> Option<CommandId> {
        let state = |name: InterfaceName| {
            let edit = Edit::Enter(interface_key(&name), vec![]);
            self.tree.edit(CommandId::ROOT, &edit, &format!("interface {name}"), place, Kind::Interface)
        };
        name.parent().into_iter().chain([name.clone()]).map(state).fold(None, |_, last| last)
    }

    fn state_acl(&mut self, name: &str, style: Style, place: Place) -> Result<CommandId, Diagnostic> {
        let (edit, kind) = (Edit::Enter(acl_key(name), vec![]), Kind::Acl(style_of_number(name).unwrap_or(style)));
        let header = self.tree.edit(CommandId::ROOT, &edit, name, place, kind);
        header.filter(|&id| *self.tree.get(id).kind() == Kind::Acl(style)).ok_or_else(|| {
            Code::Conflict
                .at(place, format!("access list {name} can't be both standard and extended"))
                .hint("IOS refuses this: use another name or number")
        })
    }
}

/// `None` for a line that no global command fits.
fn global_treatment(text: &str) -> Option<Treatment> {
    match catalogue::global(text)? {
        (Treatment::Defines, None) => None,
        // IOS has no `access-list NAME`. Other numbers are lists for other protocols.
        (Treatment::Defines, Some(name)) if after(text, "access-list").is_some() => {
            whole(name, number::<u16>).map(|_| Treatment::Defines)
        }
        (treatment, _) => Some(treatment),
    }
}
