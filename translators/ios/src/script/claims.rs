//! Which block takes a line, as the modes of the command line decide.

use samefate_device::opaque::Footprint;
use samefate_hsa::{FileId, Place};
use samefate_syntax::{Block, Claim};

use crate::catalogue::{Contents, Treatment};
use crate::commands::{INTERFACE, Kind, Submode, is_modelled};
use crate::interface_name::read_name;
use crate::words::{after, keyword, starts_with_any, whole, without_no, word};
use crate::{acl, catalogue, interface};

/// On what terms the innermost of these blocks takes a line. `header` is the line that opened the outermost.
pub(super) fn claim(blocks: &[Block<Kind>], header: &str, line: &str, indent: usize) -> Claim {
    let (Some(outermost), Some(innermost)) = (blocks.first(), blocks.last()) else { return Claim::Never };
    let of_outermost = || outermost_claim(outermost, header, line, indent);
    if blocks.len() == 1 {
        return of_outermost();
    }
    let opened = Submode::opened_by(line, header);
    match innermost.kind {
        Kind::Submode(mode) if mode.commands.is_some_and(|all| starts_with_any(without_no(line), all)) => {
            let is_sibling = opened.is_some_and(|opened| opened == mode);
            if is_sibling || is_modelled(line) { Claim::Never } else { Claim::Always }
        }
        Kind::Submode(mode) if opened.is_some_and(|opened| opened.rank <= mode.rank) => Claim::Never,
        Kind::Submode(Submode { commands: None, .. }) => match of_outermost() {
            // Older releases print the lines of an address family no deeper than its header.
            Claim::IfIndented if outermost.encloses(indent) => Claim::Always,
            claim => claim,
        },
        _ if of_outermost() == Claim::Never => Claim::Never,
        _ => Claim::IfIndented,
    }
}

fn outermost_claim(block: &Block<Kind>, header: &str, line: &str, indent: usize) -> Claim {
    let global = || catalogue::global(line).map(|(treatment, _)| treatment);
    match block.kind {
        Kind::Acl(_) if acl::takes(line) => Claim::Always,
        Kind::Unknown => Claim::IfIndented,
        // With nothing after the number, it is a service that names the list.
        Kind::Global(Treatment::Block(_)) if whole(line, (keyword("access-list"), word)).is_some() => Claim::IfIndented,
        _ if is_modelled(line) => Claim::Never,
        Kind::Acl(_) if global().is_some() => Claim::Never,
        Kind::Acl(_) => Claim::IfIndented,
        Kind::Interface if catalogue::is_never_in_interface(line) => Claim::Never,
        Kind::Interface if block.encloses(indent) => Claim::Always,
        Kind::Interface => interface_claim(header, line),
        _ if catalogue::is_subcommand(line) || Submode::opened_by(line, header).is_some() => Claim::Always,
        Kind::Global(Treatment::Opaque(Footprint::Learning, _)) => Claim::IfIndented,
        Kind::Global(Treatment::Block(Contents::DhcpPool))
            if starts_with_any(line, "prefix-delegation, vrf, relay") =>
        {
            Claim::Always
        }
        _ if after(header, "template").is_some() => Claim::IfIndented,
        _ => match global() {
            Some(Treatment::Opaque(Footprint::Setting, _)) | None => Claim::IfIndented,
            Some(Treatment::Inert | Treatment::InertUnless(_) | Treatment::Service(_)) => Claim::IfIndented,
            Some(_) if after(line, "ip vrf for[warding]").is_some() => Claim::IfIndented,
            Some(_) => Claim::Never,
        },
    }
}

fn interface_claim(header: &str, line: &str) -> Claim {
    let anywhere = Place { file: FileId::default(), line: 1 };
    let mut scratch = interface::with_defaults(read_name(after(header, INTERFACE).unwrap_or(header)), anywhere);
    if !matches!(interface::run(&mut scratch, line, anywhere), Ok(false)) || Submode::opened_by(line, header).is_some()
    {
        return Claim::Always;
    }
    match (catalogue::in_interface(line), catalogue::global(line)) {
        (Some(_), Some(_)) => Claim::UnlessDedented,
        (Some(_), None) => Claim::Always,
        (None, _) => Claim::IfIndented,
    }
}
