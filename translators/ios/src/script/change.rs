//! Runs a change as people paste it, or as a terminal logged it.
//!
//! A saved config is known to have been accepted. A change is not, so here what IOS would refuse is an error.

use std::collections::{HashMap, HashSet};

use itertools::{Itertools, iproduct};
use samefate_device::interface::Interface;
use samefate_device::interface_name::{InterfaceName, Medium};
use samefate_hsa::{Code, Diagnostic, Place, Text};
use samefate_syntax::{CommandId, Rule};

use super::{interface_key, is_end};
use crate::capture::Line;
use crate::catalogue::Treatment;
use crate::commands::{Global, Kind, edits, is_modelled, modelled_global};
use crate::interface_name::read_names;
use crate::script::Script;
use crate::words::{after, is_just, starts_with_any, whole, word};
use crate::{acl, capture, catalogue, interpreter};

/// Exec commands that leave the running config alone.
const HARMLESS_EXEC: &str = "sh[ow], wr[ite], cop[y] r[unning-config], ter[minal], pi[ng], trace[route], dir, \
    deb[ug], u[ndebug], cle[ar], reload in, reload at, reload can[cel], conf[igure] confirm, logout";
/// Commands of an interface whose `default` form is their `no` form.
const DEFAULT_IS_NO: &str = "ip add[ress], ip access-g[roup], ipv6 add[ress], ipv6 tr[affic-filter], mac-a[ddress], \
    sw[itchport] a[ccess], sw[itchport] t[runk], sw[itchport] v[oice], channel-g[roup], standb[y], vrrp, \
    ip unn[umbered], vrf for[warding], ip vrf for[warding]";
const ONLY_IN_INTERFACE: &str = "ip add[ress], ip access-g[roup], ipv6 add[ress], ipv6 tr[affic-filter], switchport, \
    channel-g[roup], encap[sulation], ip helper[-address], ip policy, shut[down]";
/// What the device prints between the commands of a log.
const REPLIES: &str = "Destination filename, Compressed configuration";

fn is_configure(text: &str) -> bool {
    is_just(text, "conf[igure] t[erminal]") || is_just(text, "conf[igure]")
}

fn refused(place: Place, message: impl Into<String>, advice: &str) -> Diagnostic {
    Code::InvalidValue.at(place, message).hint(format!("IOS refuses this: {advice}"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    /// Config mode was left on this line.
    Exec(u32),
    Global,
    /// In a block, or perhaps in one that we don't know of.
    Deeper,
}

struct Session<'a> {
    script: &'a mut Script,
    level: Level,
    /// The interfaces as they were last read, by their headers.
    interfaces: HashMap<CommandId, Interface>,
    /// The interfaces that a command has touched since then.
    touched: HashSet<CommandId>,
}

impl Script {
    /// Runs commands as if they were pasted at the prompt.
    pub(super) fn apply(&mut self, change: Text) -> Result<(), Diagnostic> {
        self.enter();
        self.tree.begin_change();
        let lines: Vec<Line> = capture::lines(change).try_collect()?;
        let last_prompt = lines.iter().rposition(|line| line.device.is_some());
        let interfaces = self.tree.globals().filter(|command| *command.kind() == Kind::Interface);
        let touched = interfaces.map(|header| header.id()).collect();
        let mut session = Session { script: self, level: Level::Global, interfaces: HashMap::new(), touched };
        let (mut is_output, mut has_command) = (false, false);
        for (index, line) in lines.iter().enumerate() {
            let text = &*line.text;
            // Only a later prompt shows where a command's output ends.
            is_output &= line.device.is_none() && !is_configure(text) && Some(index) < last_prompt;
            if is_output || text.is_empty() || text.starts_with(['!', '#']) || is_reply(line)? {
                continue;
            }
            if is_harmless_exec(line)? {
                is_output = line.device.is_some();
            } else {
                has_command |= session.step(line)?;
            }
        }
        let empty = || Code::UnknownFormat.at(Place { file: change.file, line: 1 }, "there is no config command here");
        has_command.then_some(()).ok_or_else(|| empty().hint("give the commands that follow `configure terminal`"))
    }
}

fn is_reply(line: &Line) -> Result<bool, Diagnostic> {
    let text = &*line.text;
    if starts_with_any(text, "% Invalid, % Incomplete, % Ambiguous, % Unknown, % Duplicate") {
        return Err(Code::InvalidValue
            .at(line.place, "the device refused the command above")
            .hint("correct that command or take it out, and this reply with it"));
    }
    let is_syslog =
        text.split_whitespace().take(7).any(|word| word.starts_with('%') && word.contains('-') && word.ends_with(':'));
    let is_command = text.starts_with(char::is_lowercase) || is_modelled(text) || acl::takes(text);
    Ok(line.device.is_none() && !is_command && (text == "^" || is_syslog || starts_with_any(text, REPLIES)))
}

fn is_harmless_exec(line: &Line) -> Result<bool, Diagnostic> {
    let escaped = after(&line.text, "do");
    let text = escaped.unwrap_or(&line.text);
    let is_exec = line.is_exec || escaped.is_some();
    // By itself `sh` is `shutdown`.
    if starts_with_any(text, HARMLESS_EXEC) && (is_exec || !is_just(text, "sh"))
        || is_just(text, "en[able]")
        || line.is_exec && is_just(text, "exi[t]")
    {
        return Ok(true);
    }
    if is_exec && !is_configure(text) || starts_with_any(text, "reload, cop[y], conf[igure] replace") {
        return Err(Code::Unsupported
            .at(line.place, "can't tell what this exec command does to the config")
            .hint("take it out; a config command needs `configure terminal` before it"));
    }
    Ok(false)
}

impl Session<'_> {
    /// Whether the line did more than change the mode.
    fn step(&mut self, line: &Line) -> Result<bool, Diagnostic> {
        let (text, place) = (&*line.text, line.place);
        let is_exit = is_just(text, "ex[it]");
        let is_end = is_end(text);
        // A config prompt proves that the device was in config mode.
        if line.device.is_some() && matches!(self.level, Level::Exec(_)) {
            self.level = Level::Global;
        }
        match self.level {
            _ if is_configure(text) => self.leave_for(Level::Global),
            Level::Exec(_) if is_exit || is_end => {}
            Level::Exec(left) => {
                let message = format!("this command comes after line {left} left config mode");
                return Err(refused(place, message, "put `configure terminal` before it"));
            }
            _ if is_end => self.leave_for(Level::Exec(place.line)),
            Level::Global if is_exit => self.leave_for(Level::Exec(place.line)),
            _ if is_exit => {
                let was_in_known_block = matches!(self.open_kind(), Some(Kind::Interface | Kind::Acl(_)));
                self.script.exit(line.indent);
                if was_in_known_block && self.open_kind().is_none() {
                    self.leave_for(Level::Global);
                }
            }
            _ => return self.configure(line).map(|()| true),
        }
        Ok(false)
    }

    fn leave_for(&mut self, level: Level) {
        self.script.enter();
        self.level = level;
    }

    /// The kind of the global command whose block is open.
    fn open_kind(&self) -> Option<Kind> {
        self.script.cursor.blocks().first().map(|block| block.kind)
    }

    fn open_interfaces(&self) -> Vec<CommandId> {
        let block = self.script.cursor.blocks().first().filter(|block| block.kind == Kind::Interface);
        block.map(|block| block.headers.clone()).unwrap_or_default()
    }

    fn header_of(&self, name: &InterfaceName) -> Option<CommandId> {
        self.script.tree.find(CommandId::ROOT, &interface_key(name)).map(|header| header.id())
    }

    fn configure(&mut self, line: &Line) -> Result<(), Diagnostic> {
        let place = line.place;
        let text = match after(&line.text, "def[ault]") {
            Some(rest) if self.open_kind() == Some(Kind::Interface) && default_is_no(rest) => {
                format!("no{rest}").into()
            }
            _ => line.text.clone(),
        };
        self.check_context(&text, place)?;
        if let Some(Global::Interface(rest) | Global::DefaultInterface(rest)) = modelled_global(&text) {
            let named = read_names(rest, place)?.0.iter().filter_map(|name| self.header_of(name)).collect_vec();
            self.touched.extend(named);
        }
        self.script.run(&Line { text: text.clone(), ..*line })?;
        self.touched.extend(self.open_interfaces());
        self.level = if is_modelled(&text) && self.open_kind().is_none() { Level::Global } else { Level::Deeper };
        self.check_overlap(&text, place)
    }

    fn check_context(&self, text: &str, place: Place) -> Result<(), Diagnostic> {
        let negation = after(text, "no");
        let bare = negation.unwrap_or(text);
        let is_in_interface = self.open_kind() == Some(Kind::Interface);
        let is_in_list = matches!(self.open_kind(), Some(Kind::Acl(_)));
        let is_known_block = self.level == Level::Global || is_in_interface || is_in_list;
        if is_known_block && !is_in_interface && starts_with_any(bare, ONLY_IN_INTERFACE) {
            return Err(refused(place, "this command is for an interface", "put `interface NAME` before it"));
        }
        let is_entry = whole(bare, word).is_some_and(|only| only.parse::<u32>().is_ok())
            || starts_with_any(bare.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' '), "permit, deny");
        if is_known_block && is_entry && !is_in_list {
            let advice = "put `ip access-list extended NAME` before it";
            return Err(refused(place, "this command is for an access list", advice));
        }
        let Some(Global::Interface(rest) | Global::DefaultInterface(rest)) = modelled_global(text) else {
            return Ok(());
        };
        for name in read_names(rest, place)?.0 {
            let port = name.parent().unwrap_or(name.clone());
            if port.medium() != Medium::Ethernet {
                continue;
            }
            if self.header_of(&port).is_none() {
                let advice = "check the name; if the port exists, add it to the config";
                return Err(refused(place, format!("the config has no port {port}"), advice));
            }
            if negation.is_some() && port == name {
                let advice = "use `shutdown` or `default interface`";
                return Err(refused(place, format!("{port} is a physical port, and can't be removed"), advice));
            }
        }
        Ok(())
    }

    /// IOS checks an address when it is set, and again when its interface is brought up.
    fn check_overlap(&mut self, text: &str, place: Place) -> Result<(), Diagnostic> {
        if after(text, "ip add[ress]").is_none() && !is_just(text, "no sh[utdown]") {
            return Ok(());
        }
        self.reread_touched()?;
        let counts = |interface: &&Interface| {
            let parent = interface.name.parent().and_then(|parent| self.interfaces.get(&self.header_of(&parent)?));
            let port = parent.unwrap_or(interface);
            interface.shutdown.or(port.shutdown).is_none() && port.name.medium() != Medium::PointToPoint
        };
        for own in self.open_interfaces().iter().filter_map(|header| self.interfaces.get(header)).filter(counts) {
            let overlap = |other: &'_ Interface| {
                let mut subnets = iproduct!(own.addresses(), other.addresses()).map(|(a, b)| (a.0, b.0));
                subnets.find(|(a, b)| a.contains(b) || b.contains(a))
            };
            let others = self.interfaces.values().filter(|other| own.name != other.name && own.vrf == other.vrf);
            let overlaps = others.filter_map(|other| Some((other, overlap(other)?))).filter(|(other, _)| counts(other));
            if let Some((other, (a, b))) = overlaps.min_by_key(|(other, _)| other.place) {
                let message = format!("{} overlaps {} on {}", a.trunc(), b.trunc(), other.name);
                return Err(refused(place, message, "first remove that address, or shut its interface down"));
            }
        }
        Ok(())
    }

    fn reread_touched(&mut self) -> Result<(), Diagnostic> {
        for id in std::mem::take(&mut self.touched).into_iter().sorted() {
            let interface = interpreter::interface(self.script.tree.get(id))?;
            match self.header_of(&interface.name) == Some(id) {
                true => self.interfaces.insert(id, interface),
                false => self.interfaces.remove(&id),
            };
        }
        Ok(())
    }
}

/// Whether the `default` form of an interface's command is its `no` form.
fn default_is_no(command: &str) -> bool {
    let rule = edits::rules_under(Some((Kind::Interface, ""))).rule(command);
    starts_with_any(command, DEFAULT_IS_NO)
        || matches!(rule, Some(Rule::Value | Rule::Member))
        || catalogue::in_interface(command) == Some(Treatment::Inert)
}
