//! Cisco IOS's files, as the rest of samefate sees them.

mod lines;

use samefate_device::translator::{FileKind, HostRow, Layout, LineKind, Neighbour, Translation, Translator, Vendor};
use samefate_device::{ChangedLine, Device};
use samefate_hsa::{Diagnostic, Text};

use crate::account::changed_lines;
use crate::files::read;
use crate::interface_name::read_name;
use crate::neighbours::neighbours;
use crate::quote::quote;
use crate::recognise::{device_name, recognise};

#[derive(Debug)]
pub struct Ios;

impl Translator for Ios {
    fn vendor(&self) -> Vendor {
        Vendor {
            name: "Cisco IOS",
            short_name: "IOS",
            main_file: "a Cisco IOS config",
            main_command: "show running-config",
            has_configs: true,
        }
    }

    fn recognise(&self, text: &str) -> Option<FileKind> {
        recognise(text)
    }

    fn device_name(&self, text: &str) -> Option<String> {
        device_name(text)
    }

    fn read(&self, texts: &[Text], _layout: &Layout) -> Result<Translation, Diagnostic> {
        Ok(Translation::Device(read(texts, None)?.into()))
    }

    fn apply(&self, texts: &[Text], change: Text) -> Option<Result<Device, Diagnostic>> {
        Some(read(texts, Some(change)))
    }

    fn quote(&self, line: &str) -> String {
        quote(line)
    }

    fn is_line_of_kind(&self, line: &str, kind: LineKind) -> bool {
        lines::is_line_of_kind(line, kind)
    }

    fn host_row(&self, row: &str) -> Option<HostRow> {
        lines::host_row(row)
    }

    fn neighbours(&self, texts: &[Text]) -> Vec<Neighbour> {
        neighbours(texts)
    }

    fn changed_lines(&self, sides: [&Device; 2]) -> Vec<ChangedLine> {
        changed_lines(sides)
    }

    fn same_interface(&self, a: &str, b: &str) -> bool {
        read_name(a) == read_name(b)
    }

    fn full_interface_name(&self, name: &str) -> Option<String> {
        Some(read_name(name).to_string())
    }

    /// Each image has its own name for its container's `ethN`. Its first port is for management.
    fn lab_port_names(&self, kind: &str, port: &str) -> Vec<String> {
        let kind = kind.trim_start_matches("vr-").trim_start_matches("cisco_");
        let number_after = |start: &str| port.strip_prefix(start)?.parse::<u16>().ok().map(u32::from);
        // For vIOS, containerlab also counts the data ports from `Gi0`, though the image has no such names.
        let data_port = if kind == "vios" { number_after("Gi").or(number_after("GigabitEthernet")) } else { None };
        let Some(number) = number_after("eth").or(data_port.map(|number| number + 1)) else { return vec![] };
        let in_fours = format!("{}/{}", number / 4, number % 4);
        match kind {
            "iol" => vec![format!("Ethernet{in_fours}")],
            "csr" | "csr1000v" | "c8000v" => vec![format!("GigabitEthernet{}", number + 1)],
            "cat9kv" => vec![format!("GigabitEthernet1/0/{number}")],
            "vios" => vec![format!("GigabitEthernet0/{number}"), format!("GigabitEthernet{in_fours}")],
            _ => vec![],
        }
    }
}
