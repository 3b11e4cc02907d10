//! What the commands ask of a router besides its stages.

use samefate_hsa::{Diagnostic, Place, Text};

use crate::acl::split_name;
use crate::device::Device;
use crate::opaque::Feature;
use crate::routing::policy::{NamedPolicy, PolicyKind};

/// What tells whether two ports that look alike have to be told apart.
pub struct PortRole {
    pub is_shut_down: bool,
    pub bundle: Option<String>,
}

impl Device {
    /// One for each of the [`ports`](Self::ports).
    pub fn port_roles(&self) -> Vec<PortRole> {
        let roles = self.config.ports().map(|port| PortRole {
            is_shut_down: port.shutdown.is_some(),
            bundle: port.bundle.as_ref().map(|(name, _)| name.to_string()),
        });
        roles.collect()
    }

    /// The names that opaque lines and definitions use, but that nothing defines. Lowering warns of those that packets meet.
    pub fn undefined_names(&self) -> Vec<Diagnostic> {
        self.vendor_model.undefined_names(&self.config)
    }

    /// The lists and definitions that no line of these files names.
    pub fn unused_names(&self, files: &[Text]) -> Vec<Diagnostic> {
        self.vendor_model.unused_names(&self.config, files)
    }

    /// The route maps and lists of routes whose kinds and names are wanted.
    pub fn named_policies(&self, is_wanted: &dyn Fn(PolicyKind, &str) -> bool) -> Vec<NamedPolicy> {
        self.vendor_model.named_policies(&self.config, is_wanted)
    }

    /// Each line that the change took out, with the line of the change that did it.
    pub fn undone_lines(&self) -> &[[Place; 2]] {
        &self.config.undone
    }

    /// The lines that we can't read, and that may have been meant for this access list.
    pub fn unknown_lines_naming(&self, name: &str) -> Vec<Place> {
        let name = split_name(name).1;
        let lines = self.config.opaque_lines.iter().filter(|line| line.what == Feature::Unknown);
        let naming = lines.filter(|line| line.context.split(' ').chain(line.text.split(' ')).any(|word| word == name));
        naming.map(|line| line.place).collect()
    }
}
