//! A device as stages of prioritised rules: what every translator emits, and the engine reads.

use std::net::IpAddr;

use ipnet::IpNet;

use super::action::Action;
use super::connection::{DatapathGuess, Tracker};
use super::diagnostic::Diagnostic;
use super::field::{Field, vlan};
use super::header::Header;
use super::ids::{InterfaceId, OpaqueId, PortId, ProgramId, StageId, VariableId};
use super::key::Key;
use super::matching::{Match, Pattern, Test};
use super::role::Role;
use super::source::{FileId, Place, Source};

#[derive(Clone, Debug)]
pub struct Rule {
    /// The highest wins. Where matching rules tie and their programs differ, any of them may win.
    pub priority: u32,
    pub matches: Match,
    pub program: ProgramId,
    pub source: Source,
}

/// A table of rules, in any order.
#[derive(Clone, Debug)]
pub struct Stage {
    /// For reports: "access list 104", "ext-acl table 0".
    pub name: String,
    pub role: Role,
    /// It holds routes or flows, so a miss means that the device knows no way for the packet.
    pub is_forwarding_table: bool,
    pub rules: Vec<Rule>,
    /// Runs if no rule matches.
    pub miss: ProgramId,
    pub miss_source: Source,
}

impl Stage {
    /// A stage with no rules, which does nothing.
    pub fn new(name: impl Into<String>) -> Stage {
        Stage {
            name: name.into(),
            role: Role::Helper,
            is_forwarding_table: false,
            rules: vec![],
            miss: ProgramId::NOTHING,
            miss_source: Source::default(),
        }
    }

    /// The program of each rule, and then that of the miss.
    pub fn programs(&self) -> impl Iterator<Item = ProgramId> {
        self.rules.iter().map(|rule| rule.program).chain([self.miss])
    }
}

/// What is known about a port, to name it and to find its counterpart on the other side.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PortInfo {
    /// The full name, as reports give it: `GigabitEthernet0/1`, `3`, `ext-acl/1`.
    pub name: String,
    /// Other names for it, such as the `eth0` of a port list.
    pub aliases: Vec<String>,
    /// Its own MACs, where a file gives them.
    pub macs: Vec<u64>,
    pub subnets: Vec<IpNet>,
    pub vlans: Vec<u16>,
    /// It is not a physical port, but a way to or from the device's CPU: `LOCAL`, a vty.
    pub control: bool,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub info: PortInfo,
    /// The value of [`Field::IN_PORT`] on arrival: unique within a bridge.
    pub number: u16,
    /// What an arriving packet meets.
    pub entry: ProgramId,
}

/// A routed interface: a routed port, a subinterface or an SVI.
#[derive(Clone, Debug)]
pub struct Interface {
    pub name: String,
    /// The router's MAC on it.
    pub mac: u64,
    /// No file gives the MAC, so `mac` is a stand-in that reports print as `mac-of(NAME)`.
    pub mac_is_symbol: bool,
    /// The ports that reach it, each with the VLAN id that frames must be tagged with.
    pub attachments: Vec<(PortId, Option<u16>)>,
    /// Its addresses, each with the length of its subnet.
    pub addresses: Vec<IpNet>,
    /// The HSRP and VRRP addresses that it answers for, with their MACs.
    pub shared: Vec<(IpAddr, u64)>,
}

/// An action or a setting that we don't model.
#[derive(Clone, Debug)]
pub struct Opaque {
    /// Equal on both sides only if the line, and all that it names, is unchanged. Never shown.
    pub key: Key,
    /// For reports: what it is, and why we can't decide. No secrets.
    pub why: String,
    pub source: Source,
    /// Registers, or `IN_PORT`, that it reads besides the header.
    pub reads: Vec<Field>,
    pub influence: Influence,
}

/// The key of an action that the files don't show.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Unseen(Key, FileId);

impl Opaque {
    /// Stands for a part of a device that its capture has lost. The key includes the file, and no two sides share a
    /// file, so the action never counts as unchanged.
    pub fn unseen(part: Key, why: String, place: Place, influence: Influence) -> Opaque {
        Opaque { key: Key::new(Unseen(part, place.file)), why, source: place.into(), reads: vec![], influence }
    }

    /// The part that [`unseen`](Self::unseen) was given, if it made this action.
    pub fn unseen_part(&self) -> Option<&Key> {
        self.key.get().map(|Unseen(part, _)| part)
    }

    pub fn is_unseen(&self) -> bool {
        self.unseen_part().is_some()
    }
}

/// What an opaque action can do, and so which differences stand beside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Influence {
    /// It says how the packet's connection is kept, as a timeout does. No trace shows it, and it sees no header.
    Tunes,
    /// It teaches where the sender is. Only the fates of other packets depend on that, so no trace shows it.
    Teaches,
    /// It is a message to the controller, and so a part of the fate. Messages with other keys surely differ.
    Instructs,
    /// It updates state, or drops packets only at times. Any difference in the copies sent stands.
    #[default]
    Observes,
    /// It sends copies of its own. A difference stands if the same headers reach it on both sides.
    Sends,
    /// It may drop, steer or rewrite the packet. No difference after it stands.
    Decides,
}

/// Something that a fate depends on and no header shows: a clock, a connection's state, a test that we can't read.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Both sides share the variable if they have the same key: see [`Opaque::key`].
    pub key: Key,
    /// For reports: `ct_state`, `time range WORK`. No secrets.
    pub label: String,
    pub width: u8,
    /// The values that it can take, each with its wording. Empty if it can take any. Sides that share it pool
    /// their values.
    pub values: Vec<(u128, String)>,
    pub certainty: Certainty,
    pub source: Source,
}

/// Which values of a variable are known to occur. A difference that needs any other is not confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Certainty {
    /// All of them, even if only one side asks, because the value comes with the packet.
    Always,
    /// All of them, provided that the other side shares the variable.
    EveryValue,
    /// Zero does: the state in which the snapshot was taken.
    Zero,
    Unknown,
}

impl Variable {
    /// A condition that is 1 if it holds, with the wording of each answer.
    pub fn boolean(key: Key, label: String, [no, yes]: [&str; 2], certainty: Certainty, source: Source) -> Variable {
        Variable { key, label, width: 1, values: vec![(0, no.into()), (1, yes.into())], certainty, source }
    }

    /// The label with one of its values: "time range WORK is active".
    pub fn describe(&self, value: u128) -> String {
        match self.values.iter().find(|(candidate, _)| *candidate == value) {
            Some((_, wording)) => format!("{} is {wording}", self.label),
            None => format!("{} is {value:#x}", self.label),
        }
    }
}

/// One device. Made by a [`Builder`](crate::Builder), which checks what the engine relies on.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub(crate) stages: Vec<Stage>,
    pub(crate) programs: Vec<Box<[Action]>>,
    pub(crate) ports: Vec<Port>,
    pub(crate) other_ports: Option<ProgramId>,
    pub(crate) interfaces: Vec<Interface>,
    pub(crate) opaques: Vec<Opaque>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) settings: Vec<Opaque>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// The opaque action that stands for copies which multiply in a loop between devices.
    pub(crate) storm: Option<OpaqueId>,
    /// A packet that comes back with a lower TTL may go another way.
    pub(crate) ttl_steers: bool,
    /// Frames to or from these MACs are the business of a controller.
    pub(crate) control_macs: Vec<u64>,
    pub(crate) datapath_guess: DatapathGuess,
}

/// The numbers that a port which no list names can have: those above are reserved.
pub const PORT_NUMBERS: std::ops::RangeInclusive<u16> = 1..=0xfeff;

impl Pipeline {
    /// A stage's rules are sorted by falling priority.
    pub fn stage(&self, id: StageId) -> &Stage {
        &self.stages[id.index()]
    }

    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    pub fn program(&self, id: ProgramId) -> &[Action] {
        self.programs.get(id.index()).map_or(&[], |actions| actions)
    }

    pub fn ports(&self) -> impl Iterator<Item = (PortId, &Port)> {
        (0..).map(PortId).zip(&self.ports)
    }

    /// The entry of every port in [`PORT_NUMBERS`] that is not listed, if all those exist.
    pub fn other_ports(&self) -> Option<ProgramId> {
        self.other_ports
    }

    /// `None` for one of the [`other_ports`](Self::other_ports).
    pub fn port(&self, id: PortId) -> Option<&Port> {
        self.ports.get(id.index())
    }

    pub fn port_name(&self, id: PortId) -> String {
        self.port(id).map_or_else(|| self.port_number(id).to_string(), |port| port.info.name.clone())
    }

    pub fn port_number(&self, id: PortId) -> u16 {
        self.port(id).map_or(id.0 as u16, |port| port.number)
    }

    /// The first port with this number, listed or not.
    pub fn port_numbered(&self, number: u16) -> Option<PortId> {
        let listed = self.ports().find(|(_, port)| port.number == number).map(|(id, _)| id);
        listed.or((self.other_ports.is_some() && PORT_NUMBERS.contains(&number)).then(|| PortId::unlisted(number)))
    }

    pub(crate) fn entry(&self, id: PortId) -> ProgramId {
        self.port(id).map(|port| port.entry).or(self.other_ports).unwrap_or(ProgramId::NOTHING)
    }

    pub fn interface(&self, id: InterfaceId) -> &Interface {
        &self.interfaces[id.index()]
    }

    pub fn interfaces(&self) -> &[Interface] {
        &self.interfaces
    }

    /// The routed interface that takes frames with this header's tag from this port.
    pub fn interface_for(&self, port: PortId, header: &Header) -> Option<&Interface> {
        let tag = Some((header.get(Field::VLAN) & vlan::ID) as u16).filter(|&id| id != 0);
        self.interfaces.iter().find(|interface| interface.attachments.contains(&(port, tag)))
    }

    pub fn opaque(&self, id: OpaqueId) -> &Opaque {
        &self.opaques[id.index()]
    }

    /// Whether only tagged frames reach some routed interface, so that they are ordinary traffic here.
    pub(crate) fn has_tagged_interface(&self) -> bool {
        let mut attachments = self.interfaces.iter().map(|interface| &interface.attachments);
        attachments.any(|ports| !ports.is_empty() && ports.iter().all(|(_, tag)| tag.is_some()))
    }

    pub fn opaques(&self) -> &[Opaque] {
        &self.opaques
    }

    /// Makes the opaque actions that pass the test do nothing. Every id keeps its meaning.
    pub fn skip_opaques(&mut self, is_skipped: impl FnMut(&Opaque) -> bool) {
        let skipped: Vec<bool> = self.opaques.iter().map(is_skipped).collect();
        let stays = |action: &&Action| !matches!(action, Action::Opaque(id) if skipped[id.index()]);
        self.programs.iter_mut().for_each(|program| *program = program.iter().filter(stays).cloned().collect());
    }

    pub fn variable(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }

    /// The variable that a test of this field reads, if it is one.
    pub fn variable_at(&self, field: Field) -> Option<&Variable> {
        self.variables.get(field.as_variable()?)
    }

    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Lines that no packet meets but that could change fates, such as how routes are learnt.
    /// One whose key the other side lacks makes a comparison inconclusive.
    pub fn settings(&self) -> &[Opaque] {
        &self.settings
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// How many rules its stages have, and programs to go with them.
    pub fn rule_count(&self) -> usize {
        self.programs.len() + self.stages.iter().map(|stage| stage.rules.len()).sum::<usize>()
    }

    /// Whether it keeps any state between packets.
    pub fn tracks_connections(&self) -> bool {
        self.programs.iter().flatten().any(|action| matches!(action, Action::Track(_)))
    }

    pub(crate) fn has_tracker(&self, tracker: Tracker) -> bool {
        self.programs.iter().flatten().any(|action| matches!(action, Action::Track(track) if track.tracker == tracker))
    }

    /// The same device on the kernel's datapath. Every id keeps its meaning.
    pub(crate) fn on_linux(&self) -> Pipeline {
        let mut pipeline = Pipeline { datapath_guess: DatapathGuess::None, ..self.clone() };
        for action in pipeline.programs.iter_mut().flatten() {
            if let Action::Track(track) = action
                && track.tracker == Tracker::Conntrack
            {
                track.tracker = Tracker::Linux;
            }
        }
        pipeline
    }

    /// Whether a rule tests the field, or an action names it.
    pub fn uses(&self, field: Field) -> bool {
        self.uses_where(field, |_| true)
    }

    /// Whether it does more with the TTL than to lower it.
    pub fn minds_ttl(&self) -> bool {
        self.uses(Field::TTL)
    }

    /// Whether it does more with the TTL than to lower it, and to catch one that is about to expire.
    pub fn minds_live_ttl(&self) -> bool {
        self.uses_where(Field::TTL, |test| match test.pattern() {
            Pattern::Bits { value, mask } => (2..=255).any(|ttl| ttl & mask == value),
            Pattern::Range { high, .. } => high > 1,
        })
    }

    fn uses_where(&self, field: Field, counts: impl Fn(&Test) -> bool) -> bool {
        let mut is_tested = false;
        for rule in self.stages.iter().flat_map(|stage| &stage.rules) {
            rule.matches.visit_tests(&mut |test| is_tested |= test.field() == field && counts(test));
        }
        is_tested
            || self.programs.iter().flatten().any(|action| {
                let reads = matches!(action, Action::Copy { from, .. } | Action::Push(from) if from.field == field);
                reads || action.written_field() == Some(field) && *action != Action::DecTtl
            })
    }
}
