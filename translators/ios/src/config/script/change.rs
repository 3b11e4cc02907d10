//! Runs a change as people paste it, or as a terminal logged it.
//!
//! A saved config is known to have been accepted. A change is not, so here what IOS would refuse is an error.

use std::collections::{HashMap, HashSet};

use itertools::{Itertools, iproduct};
use samefate_hsa::{Diagnostic, Place, Text};

use super::{Command, Mode, RESET, Script, command, is_modelled};
use crate::acl::{Acl, Style, full_name};
use crate::capture::{self, Line};
use crate::config::catalogue::{self, Treatment};
use crate::config::{Direction, Interface, interface};
use crate::interface_name::{InterfaceName, Medium};
use crate::routes::Family;
use crate::words::{after, is_just, starts_with_any, whole, without_no, word};

/// Exec commands that leave the running config alone.
const HARMLESS_EXEC: &str = "sh[ow], wr[ite], cop[y] r[unning-config], ter[minal], pi[ng], trace[route], dir, \
    deb[ug], u[ndebug], cle[ar], reload in, reload at, reload can[cel], conf[igure] confirm, logout";
/// Commands of an interface whose `default` form is their `no` form.
const DEFAULT_IS_NO: &str = "ip add[ress], ip access-g[roup], ipv6 add[ress], ipv6 tr[affic-filter], mac-a[ddress], \
    sw[itchport] a[ccess], sw[itchport] t[runk], sw[itchport] v[oice], channel-g[roup], standb[y], vrrp";
const ONLY_IN_INTERFACE: &str = "ip add[ress], ip access-g[roup], ipv6 add[ress], ipv6 tr[affic-filter], switchport, \
    channel-g[roup], encap[sulation], ip helper[-address], ip policy, shut[down]";
/// What the device prints between the commands of a log.
const REPLIES: &str = "Destination filename, Compressed configuration";

fn is_configure(text: &str) -> bool {
    is_just(text, "conf[igure] t[erminal]") || is_just(text, "conf[igure]")
}

fn refused(place: Place, message: impl Into<String>, advice: &str) -> Diagnostic {
    Diagnostic::new(place, message).hint(format!("IOS refuses this: {advice}"))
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
    /// The interfaces that were reset, and whether a later line said if they are shut down.
    reset: HashMap<InterfaceName, bool>,
}

impl Script {
    /// Runs commands as if they were pasted at the prompt.
    pub fn apply(&mut self, change: Text) -> Result<(), Diagnostic> {
        self.enter();
        let lines: Vec<Line> = capture::lines(change).try_collect()?;
        let last_prompt = lines.iter().rposition(|line| line.device.is_some());
        let mut session = Session { script: self, level: Level::Global, reset: HashMap::new() };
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
        session.settle_resets();
        let empty = || Diagnostic::new(Place { file: change.file, line: 1 }, "there is no config command here");
        has_command.then_some(()).ok_or_else(|| empty().hint("give the commands that follow `configure terminal`"))
    }
}

fn is_reply(line: &Line) -> Result<bool, Diagnostic> {
    let text = &*line.text;
    if starts_with_any(text, "% Invalid, % Incomplete, % Ambiguous, % Unknown, % Duplicate") {
        return Err(Diagnostic::new(line.place, "the device refused the command above")
            .hint("correct that command or take it out, and this reply with it"));
    }
    let is_syslog =
        text.split_whitespace().take(7).any(|it| it.starts_with('%') && it.contains('-') && it.ends_with(':'));
    let is_command = text.starts_with(char::is_lowercase) || is_modelled(text) || Acl::takes(text);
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
        return Err(Diagnostic::new(line.place, "can't tell what this exec command does to the config")
            .hint("take it out; a config command needs `configure terminal` before it"));
    }
    Ok(false)
}

impl Session<'_> {
    /// Whether the line did more than change the mode.
    fn step(&mut self, line: &Line) -> Result<bool, Diagnostic> {
        let (text, place) = (&*line.text, line.place);
        let is_exit = is_just(text, "ex[it]");
        let is_end = is_just(text, "end") || text == "^Z" || text == "\u{1a}";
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
            _ if is_exit && matches!(self.script.mode, Mode::Interfaces(_) | Mode::Acl(..)) => {
                self.leave_for(Level::Global);
            }
            _ if is_exit => self.script.run(line)?,
            _ => return self.configure(line).map(|()| true),
        }
        Ok(false)
    }

    fn leave_for(&mut self, level: Level) {
        self.script.enter();
        self.level = level;
    }

    fn configure(&mut self, line: &Line) -> Result<(), Diagnostic> {
        let place = line.place;
        let is_harmless = |rest| catalogue::in_interface(rest) == Some(Treatment::Harmless);
        let text = match after(&line.text, "def[ault]").filter(|_| self.interfaces().next().is_some()) {
            Some(rest)
                if starts_with_any(rest, DEFAULT_IS_NO) || catalogue::is_off_by_default(rest) || is_harmless(rest) =>
            {
                format!("no{rest}").into()
            }
            _ => line.text.clone(),
        };
        self.check_context(&text, place)?;
        let scope = (self.script.mode.clone(), &*text);
        let earlier = self.places(&scope);
        self.script.run(&Line { text: text.clone(), ..*line })?;
        let kept: HashSet<Place> = self.places(&scope).into_iter().collect();
        self.script.config.undone.extend(earlier.into_iter().filter(|it| !kept.contains(it)).map(|it| [it, place]));

        let is_global = is_modelled(&text) && matches!(self.script.mode, Mode::Global);
        self.level = if is_global { Level::Global } else { Level::Deeper };
        let bare = without_no(&text);
        if let Some(Command::DefaultInterface(rest)) = command(&text) {
            self.reset.extend(interface::read_names(rest, place)?.into_iter().map(|name| (name, false)));
        } else if is_just(bare, "sh[utdown]") {
            for name in self.interfaces().map(|it| it.name.clone()).collect_vec() {
                self.reset.entry(name).and_modify(|is_stated| *is_stated = true);
            }
        }
        self.check_overlap(&text, place)
    }

    /// Those of the open block.
    fn interfaces(&self) -> impl Iterator<Item = &Interface> {
        let names = if let Mode::Interfaces(names) = &self.script.mode { &names[..] } else { &[] };
        names.iter().filter_map(|name| self.script.config.interfaces.get(name))
    }

    fn check_context(&self, text: &str, place: Place) -> Result<(), Diagnostic> {
        let (config, mode) = (&self.script.config, &self.script.mode);
        let negation = after(text, "no");
        let bare = negation.unwrap_or(text);
        let is_known_block = self.level == Level::Global || matches!(mode, Mode::Acl(..) | Mode::Interfaces(_));
        let is_in_interface = matches!(mode, Mode::Interfaces(_));
        if is_known_block && !is_in_interface && starts_with_any(bare, ONLY_IN_INTERFACE) {
            return Err(refused(place, "this command is for an interface", "put `interface NAME` before it"));
        }
        let is_entry = whole(bare, word).is_some_and(|it| it.parse::<u32>().is_ok())
            || starts_with_any(bare.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' '), "permit, deny");
        if is_known_block && is_entry && !matches!(mode, Mode::Acl(..)) {
            let advice = "put `ip access-list extended NAME` before it";
            return Err(refused(place, "this command is for an access list", advice));
        }
        let Some(Command::Interface(rest) | Command::DefaultInterface(rest)) = command(text) else { return Ok(()) };
        for name in interface::read_names(rest, place)? {
            let port = name.parent().unwrap_or(name.clone());
            if port.medium() != Medium::Ethernet {
                continue;
            }
            if !config.interfaces.contains_key(&port) {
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
    fn check_overlap(&self, text: &str, place: Place) -> Result<(), Diagnostic> {
        if after(text, "ip add[ress]").is_none() && !is_just(text, "no sh[utdown]") {
            return Ok(());
        }
        let interfaces = &self.script.config.interfaces;
        let counts = |it: &&Interface| {
            let port = it.name.parent().and_then(|parent| interfaces.get(&parent)).unwrap_or(it);
            it.shutdown.or(port.shutdown).is_none() && port.name.medium() != Medium::PointToPoint
        };
        for (own, other) in iproduct!(self.interfaces().filter(counts), interfaces.values().filter(counts)) {
            let mut subnets = iproduct!(own.addresses(), other.addresses()).map(|(a, b)| (a.0, b.0));
            if own.name != other.name
                && own.vrf == other.vrf
                && let Some((a, b)) = subnets.find(|(a, b)| a.contains(b) || b.contains(a))
            {
                let message = format!("{} overlaps {} on {}", a.trunc(), b.trunc(), other.name);
                return Err(refused(place, message, "first remove that address, or shut its interface down"));
            }
        }
        Ok(())
    }

    /// The lines in force that a command in a mode could take out, so that a report can blame the command.
    fn places(&self, (mode, text): &(Mode, &str)) -> Vec<Place> {
        let config = &self.script.config;
        let of_list = |name: &str| config.acls.get(name).into_iter().flat_map(Acl::entries).map(|it| it.1).collect();
        let of_interfaces = |names: &[InterfaceName]| {
            names.iter().filter_map(|name| config.interfaces.get(name)).flat_map(lines_of).collect()
        };
        let is_removal = starts_with_any(text, "no, default");
        match (command(text), mode) {
            (None, Mode::Interfaces(names)) => of_interfaces(names),
            _ if !is_removal => vec![],
            (None, Mode::Acl(name)) => of_list(name),
            (Some(Command::NumberedAcl(name, ..)), _) => of_list(name),
            (Some(Command::NamedAcl(Style::Ipv6, name)), _) => of_list(&full_name(Family::V6, name.trim())),
            (Some(Command::NamedAcl(_, name)), _) => of_list(name.trim()),
            (Some(Command::Route(..)), _) => config.static_routes.iter().map(|route| route.place).collect(),
            (Some(Command::Interface(rest) | Command::DefaultInterface(rest)), _) => {
                let anywhere = Place { file: Default::default(), line: 1 };
                of_interfaces(&interface::read_names(rest, anywhere).unwrap_or_default())
            }
            _ => vec![],
        }
    }

    /// Platforms differ in whether a fresh port is up, and whether it switches. Later lines may say both.
    fn settle_resets(&mut self) {
        let config = &mut self.script.config;
        for (name, _) in self.reset.iter().filter(|(_, is_stated)| **is_stated) {
            let Some(it) = config.interfaces.get_mut(name) else { continue };
            let may_switch = config.can_switch && matches!(name.medium(), Medium::Ethernet | Medium::Bundle);
            if it.shutdown.is_some() || !may_switch || it.is_routed || it.switchport.is_some() {
                it.unmodelled.retain(|line| line.what != RESET);
            }
        }
    }
}

fn lines_of(interface: &Interface) -> impl Iterator<Item = Place> {
    let groups = iproduct!(Family::BOTH, [Direction::In, Direction::Out])
        .filter_map(|(family, direction)| Some(interface.access_group(family, direction)?.1));
    let addresses = Family::BOTH.into_iter().flat_map(|family| interface.addresses_of(family)).map(|it| it.1);
    groups.chain(addresses).chain(interface.shutdown).chain(interface.bundle.as_ref().map(|it| it.1))
}
