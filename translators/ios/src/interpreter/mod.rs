//! Reads a tree of commands into a config. Each command is modelled, marked as inert, or filed as opaque.

mod completion;
mod dependents;
mod interface_block;
mod platform;
mod removals;
mod vlans;

use itertools::Itertools;
use samefate_device::interface::Interface;
use samefate_device::interface_name::Medium;
use samefate_device::opaque::{Definition, Feature, Footprint, PacketScope};
use samefate_device::routing::Family;
use samefate_hsa::{Diagnostic, Place};
use samefate_syntax::{Statement, Tree};

use crate::catalogue::{Contents, Dependent, Treatment};
use crate::commands::{Global, Kind, Stated, modelled_global, own_lines};
use crate::config::Config;
use crate::opaque::ANY_PACKET;
use crate::words::{after, number, spells, tidy, without_no};
use crate::{acl, catalogue, opaque, static_route};

const NO_ROUTING: &str = "no ip routing";

#[derive(Default)]
struct Interpreter<'t> {
    config: Config,
    /// The lines that are inert only if nothing depends on them, which shows once the whole tree is read.
    conditional: Vec<(Stated<'t>, Dependent)>,
}

pub fn read(tree: &Tree<Kind>) -> Result<Config, Diagnostic> {
    let mut interpreter = Interpreter::default();
    interpreter.config.conventions = platform::conventions();
    interpreter.config.undone = tree.removals_by_change().map(|removal| [removal.place, removal.by]).collect();
    tree.globals().try_for_each(|command| interpreter.global(command))?;
    let interfaces = tree.globals().filter(|command| *command.kind() == Kind::Interface);
    interfaces.for_each(|header| interpreter.settle_reset(header));
    let Interpreter { mut config, conditional } = interpreter;
    dependents::file(&mut config, tree, &conditional);
    config.opaque_lines.extend(removals::with_side_effects(tree));
    Ok(config)
}

/// One interface by itself.
pub fn interface(header: Stated) -> Result<Interface, Diagnostic> {
    Interpreter::default().interface(header)
}

impl<'t> Interpreter<'t> {
    fn global(&mut self, command: Stated<'t>) -> Result<(), Diagnostic> {
        let kind = *command.kind();
        match kind {
            Kind::Route(family) => self.route(command, family)?,
            Kind::Routing => self.routing(command),
            Kind::Interface => {
                let interface = self.interface(command)?;
                self.config.can_switch |= interface.name.medium() == Medium::Vlan;
                self.config.interfaces.insert(interface.name.clone(), interface);
            }
            Kind::Acl(_) => {
                let acl = acl::read(command, &mut self.config.undone)?;
                self.config.acls.insert(command.text().to_owned(), acl);
                let remarks = command.children().filter(|line| acl::is_remark(line.text()));
                remarks.for_each(|remark| self.config.mark_inert(remark));
            }
            Kind::Global(treatment) => self.catalogued(command, treatment),
            _ => self.unknown(command, PacketScope::Beside),
        }
        // A stray line may have been meant for its block, and there could touch any packet.
        let is_modelled_block = matches!(kind, Kind::Interface | Kind::Acl(_) | Kind::Global(Treatment::Defines));
        for stray in command.descendants().filter(|line| kind != Kind::Unknown && *line.kind() == Kind::Unknown) {
            self.unknown(stray, if is_modelled_block { PacketScope::Any } else { PacketScope::Beside });
        }
        Ok(())
    }

    fn unknown(&mut self, command: Stated<'t>, reach: PacketScope) {
        for line in [command].into_iter().chain(command.descendants()) {
            match line.id() != command.id() && catalogue::is_comment(line.text()) {
                true => self.config.mark_inert(line),
                false => self.record(line, Footprint::Packets(reach), Feature::Unknown),
            }
        }
    }

    fn record(&mut self, command: Stated, footprint: Footprint, what: impl Into<Feature>) {
        self.config.opaque_lines.push(opaque::command(command, footprint, what));
    }

    fn catalogued(&mut self, command: Stated<'t>, treatment: Treatment) {
        let (text, place) = (command.text(), command.place());
        self.config.note(text, place);
        if acl::guards::run(&mut self.config.guards, command.statement()) {
            return;
        }
        match treatment {
            Treatment::Block(contents) => self.block(command, contents),
            Treatment::Defines => {
                let name = catalogue::global(text).and_then(|(_, name)| name).unwrap_or_default();
                self.define(name, command);
            }
            Treatment::Qualifies(word) => self.define(word, command),
            Treatment::Opaque(footprint, what) => self.opaque_block(command, footprint, what),
            _ => {
                if treatment == Treatment::Inert {
                    let reversal = opaque::reversal(place, text, &self.config.opaque_lines);
                    self.config.opaque_lines.extend(reversal);
                }
                [command].into_iter().chain(own_lines(command)).for_each(|line| self.file(line, treatment));
            }
        }
    }

    fn file(&mut self, command: Stated<'t>, treatment: Treatment) {
        match treatment {
            Treatment::Inert | Treatment::Block(_) => self.config.mark_inert(command),
            Treatment::InertUnless(dependent) => self.conditional.push((command, dependent)),
            Treatment::Noted => {}
            Treatment::Service(service) => {
                let headers = command.headers().map(|header| tidy(header.text())).join(" ");
                let setting = format!("{headers} {}", tidy(command.text()));
                self.config.guards.add_setting(service, setting, command.place());
            }
            Treatment::Opaque(footprint, what) => self.record(command, footprint, what),
            Treatment::Defines | Treatment::Qualifies(_) => {
                self.record(command, Footprint::Packets(PacketScope::Beside), Feature::Unknown);
            }
        }
    }

    fn block(&mut self, header: Stated<'t>, contents: Contents) {
        // A `no` that is still in the tree may have removed a block of another spelling.
        let is_removal = after(header.text(), "no").is_some();
        let of_header = match contents {
            Contents::InertUnless(dependent) => Treatment::InertUnless(dependent),
            Contents::DhcpPool | Contents::ControlPlane if is_removal => catalogue::in_block(contents, header.text()),
            _ => Treatment::Inert,
        };
        self.file(header, of_header);
        for line in own_lines(header) {
            if !acl::guards::vty::run(&mut self.config.guards.vtys, header.text(), line.statement()) {
                self.file(line, catalogue::in_block(contents, line.text()));
            }
        }
    }

    fn opaque_block(&mut self, header: Stated<'t>, footprint: Footprint, what: &'static str) {
        let mut lines = own_lines(header).collect_vec();
        // A line of a routing process can override one of its address families, and the reverse.
        if footprint == Footprint::Learning {
            lines.sort_by_key(|line| line.id());
        }
        let is_vlan = after(header.text(), "vlan").is_some();
        self.file(header, Treatment::Opaque(footprint, what));
        for line in lines {
            let treatment = match without_no(line.text()) {
                text if catalogue::is_comment(text) => Treatment::Inert,
                // A RADIUS server may give a port its VLAN by name.
                text if is_vlan && after(text, "name").is_some() => Treatment::InertUnless(Dependent::Radius),
                text if is_vlan && after(text, "mtu").is_some() => Treatment::InertUnless(Dependent::Mtu),
                _ => Treatment::Opaque(footprint, what),
            };
            self.file(line, treatment);
        }
    }

    fn define(&mut self, name: &str, header: Stated<'t>) {
        let place = header.place();
        let empty = Definition { place, lines: vec![], places: vec![], follows_clock: false, is_open_to_server: false };
        let (comments, lines): (Vec<_>, Vec<_>) =
            [header].into_iter().chain(own_lines(header)).partition(|line| catalogue::is_comment(line.text()));
        comments.into_iter().for_each(|comment| self.config.mark_inert(comment));
        let definition = self.config.definitions.entry(name.to_owned()).or_insert(empty);
        definition.lines.extend(lines.iter().map(|line| tidy(line.text())));
        definition.places.extend(lines.iter().map(|line| line.place()));
    }

    fn route(&mut self, command: Stated, family: Family) -> Result<(), Diagnostic> {
        let (text, place, config) = (command.text(), command.place(), &mut self.config);
        let Some(Global::Route(_, rest)) = modelled_global(text) else { return Ok(()) };
        let line = Statement { text: rest, ..command.statement() };
        // Such a route only tells where multicasts may come from.
        if rest
            .split_whitespace()
            .tuple_windows()
            .any(|(before, word)| spells(word, "mu[lticast]") && !spells(before, "na[me]") && !spells(before, "vrf"))
            && !rest.contains('"')
        {
            config.opaque_lines.push(opaque::command(command, Footprint::Setting, "a route for multicast"));
            return Ok(());
        }
        let mut removed = Vec::new();
        let is_modelled = static_route::run(&mut config.static_routes, family, line, &mut removed)?;
        config.undone.extend(removed.into_iter().filter(|_| command.is_pasted()).map(|gone| [gone, place]));
        // A `no` that we can read may remove a route that we can't.
        if !is_modelled || line.is_negated && config.has_conditional_route {
            config.has_conditional_route = true;
            let (footprint, what) = match line.has_word("dhcp") {
                true => (Footprint::Learning, "a route whose next hop the router is given"),
                false => (ANY_PACKET, "a static route with a condition or an unknown term"),
            };
            config.opaque_lines.push(opaque::command(command, footprint, what));
        }
        Ok(())
    }

    fn routing(&mut self, command: Stated) {
        let (config, place) = (&mut self.config, command.place());
        let is_on = after(command.text(), "no").is_none();
        config.ip_routing = is_on.then_some(place);
        config.opaque_lines.retain(|line| line.text != NO_ROUTING);
        if !is_on {
            config.opaque_lines.push(opaque::line(place, NO_ROUTING, ANY_PACKET, "routing that is switched off"));
        }
    }
}

impl Config {
    /// Takes what it models from a global line that the catalogue files too.
    fn note(&mut self, text: &str, place: Place) {
        let line = Statement::new(text, place);
        platform::note(&mut self.platform, line);
        if let Some(release) = after(text, "version").and_then(|rest| rest.trim().split_once('.')?.0.parse().ok()) {
            self.release = Some(release);
        } else if line.after("ip arp proxy d[isable]").is_some() {
            self.refuses_proxy_arp = !line.is_negated;
        } else if let Some(rest) = line.after("sys[tem] mtu").filter(|rest| !rest.starts_with_any("jumbo")) {
            self.system_mtu = rest.after("rou[ting]").unwrap_or(rest).read(number);
        }
    }
}
