//! The table of translators, and the questions that are put to all of them. A new vendor is one more line in it.

use itertools::Itertools;
use samefate_device::translator::{FileKind, HostRow, LineKind, Translator};
use samefate_hsa::Diagnostic;

/// Messages list the vendors in this order. A file goes to the last one that recognises it, so a translator must come
/// after any that would take its files for another vendor's.
#[rustfmt::skip]
const ALL: &[&dyn Translator] = &[
    &samefate_ios::Ios,
    &samefate_openflow::OpenFlow,
];

/// Quotes the lines of a file that no translator recognises.
pub(crate) const FALLBACK: &dyn Translator = ALL[0];

/// Reads what `migrate` writes, and the `bridges` of a `samefate.yaml`.
pub(crate) const BRIDGES: &dyn Translator = &samefate_openflow::OpenFlow;

pub(crate) fn recognise(text: &str) -> Option<(&'static dyn Translator, FileKind)> {
    ALL.iter().rev().find_map(|&translator| Some((translator, translator.recognise(text)?)))
}

/// Whether two names mean one interface to any vendor. A bridge's ports often bear the names of a router's.
pub fn same_interface(a: &str, b: &str) -> bool {
    ALL.iter().any(|translator| translator.same_interface(a, b))
}

/// `GigabitEthernet0/1` for `Gi0/1`.
pub fn full_interface_name(name: &str) -> String {
    ALL.iter().find_map(|translator| translator.full_interface_name(name)).unwrap_or_else(|| name.into())
}

/// Whether any vendor takes the line to be of this kind.
pub fn is_line_of_kind(line: &str, kind: LineKind) -> bool {
    ALL.iter().any(|translator| translator.is_line_of_kind(line, kind))
}

/// What a row of any vendor's table says of a learnt host.
pub fn host_row(row: &str) -> Option<HostRow> {
    ALL.iter().find_map(|translator| translator.host_row(row))
}

/// What a containerlab node of this `kind` may call one of its ports.
pub(crate) fn lab_port_names(kind: &str, port: &str) -> Vec<String> {
    ALL.iter().flat_map(|translator| translator.lab_port_names(kind, port)).collect()
}

/// The files that can stand for a device, in words that can follow "give" or "add".
pub(crate) fn main_files() -> String {
    ALL.iter().map(|translator| translator.vendor().main_file).join(", or ")
}

/// The short names of the vendors whose devices have configs, joined by "or".
pub(crate) fn configured_vendors() -> String {
    let vendors = ALL.iter().map(|translator| translator.vendor());
    vendors.filter(|vendor| vendor.has_configs).map(|vendor| vendor.short_name).join(" or ")
}

/// Checks the version of the protocol that the user says a bridge's controller speaks.
pub(crate) fn controller_version(text: &str) -> Result<String, Diagnostic> {
    Ok(text.parse::<samefate_openflow::Version>()?.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_goes_to_its_own_translator() {
        let owner = |text| recognise(text).map(|(translator, kind)| (translator.vendor().name, kind));
        assert_eq!(owner("hostname r1\ninterface Gi0/1\n"), Some(("Cisco IOS", FileKind::Config)));
        assert_eq!(owner("priority=1,ip actions=drop\n"), Some(("OpenFlow", FileKind::Flows)));
        assert_eq!(owner("Nothing here is a device.\n"), None);
    }

    #[test]
    fn a_vendor_has_a_name_of_its_own_and_applies_changes_if_it_has_configs() {
        assert!(ALL.iter().map(|translator| translator.vendor().name).all_unique());
        for translator in ALL {
            let change = samefate_hsa::Text { file: Default::default(), text: "" };
            assert_eq!(translator.apply(&[], change).is_some(), translator.vendor().has_configs, "{translator:?}");
        }
    }
}
