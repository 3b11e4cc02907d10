//! The versions of OpenFlow, and what a dump in each of them leaves out.

use std::fmt;
use std::str::FromStr;

use samefate_hsa::{Code, Diagnostic, Influence};

/// OpenFlow 1.0 to 1.5, by the digit after the dot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u8);

impl Version {
    /// What `ovs-ofctl` speaks unless `-O` says otherwise.
    pub(crate) const OLDEST: Version = Version(0);

    fn with_minor(digit: &str) -> Option<Version> {
        digit.parse().ok().filter(|minor| *minor <= 5).map(Version)
    }

    /// Reads the first line of a reply, which must be in lower case. Only OpenFlow 1.0 goes unnamed there.
    pub(crate) fn of_header(header: &str) -> Option<Version> {
        match header.split_once("(of1.") {
            Some((_, rest)) => Version::with_minor(rest.get(..1)?),
            None => Some(Version::OLDEST),
        }
    }

    /// The newest in a list such as `OpenFlow10,OpenFlow13`.
    pub(crate) fn of_option(list: &str) -> Option<Version> {
        list.to_lowercase().split(',').filter_map(|name| Version::with_minor(name.strip_prefix("openflow1")?)).max()
    }

    /// The actions that it can't print, and the most that those can do.
    pub(crate) fn losses(self) -> Option<(&'static str, Influence)> {
        match self.0 {
            0 => Some(("write_actions, meters and VLAN pushes", Influence::Decides)),
            1 => Some(("meters and the masks of rewrites", Influence::Decides)),
            2 => Some(("meters", Influence::Observes)),
            _ => None,
        }
    }
}

impl FromStr for Version {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Version, Diagnostic> {
        let version = text.trim().strip_prefix("1.").and_then(Version::with_minor);
        version
            .ok_or_else(|| Code::InvalidValue.at(None, "this is no version of OpenFlow").hint("write 1.0, 1.1 or 1.2"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}
