//! Checks the readers against captures of real devices, in the folder that `SAMEFATE_DATA` names.
//!
//! Beside each `.raw` file of `show-output` is a `.yml` with the rows that the ntc-templates project expects.

use std::fs;
use std::path::{Path, PathBuf};

use ipnet::IpNet;
use itertools::Itertools;
use samefate_device::config::Hop;
use samefate_device::device::Device;
use samefate_device::interface_name::InterfaceName;
use samefate_device::translator::FileKind;
use samefate_hsa::{FileId, Text};
use serde_yaml::Value;

use super::Listings;
use super::rib::Origin;
use super::spanning_tree::Instance;
use crate::interface_name::read_name;
use crate::recognise::recognise;
use crate::words::{mac, whole};

fn files(folder: &str, ending: &str) -> Vec<PathBuf> {
    let folder = Path::new(&std::env::var("SAMEFATE_DATA").unwrap()).join(folder);
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.filter(|path| path.to_string_lossy().ends_with(ending)).sorted().collect_vec();
    assert!(!found.is_empty(), "no samples in {}", folder.display());
    found
}

/// Reads output beside a config, and makes sure that no line is left over.
fn read_whole(path: &Path, config: &str) -> (Device, Listings) {
    let output = fs::read_to_string(path).unwrap();
    assert!(matches!(recognise(&output), Some(FileKind::Table | FileKind::AccessLists)), "{path:?} is not recognised");
    let texts = [Text { file: FileId(0), text: config }, Text { file: FileId(1), text: &output }];
    let router = crate::read(&texts, None).unwrap_or_else(|error| panic!("{path:?}: {error:?}"));
    let left =
        router.config.opaque_lines.iter().filter(|line| line.place.file == FileId(1) && !line.text.contains("listed-"));
    assert_eq!(left.map(|line| &line.text).collect_vec(), [""; 0], "{path:?}");
    (router, crate::files::listings(&texts).unwrap())
}

/// Runs a check on what was read of each sample, and on its expected rows. It returns ours, then theirs.
fn agree<T: PartialEq + std::fmt::Debug>(folders: &[&str], check: impl Fn(Listings, &[Value]) -> [Vec<T>; 2]) {
    for path in folders.iter().flat_map(|folder| files(&format!("show-output/{folder}"), ".raw")) {
        let expected: Value = serde_yaml::from_str(&fs::read_to_string(path.with_extension("yml")).unwrap()).unwrap();
        let [ours, theirs] =
            check(read_whole(&path, "hostname r1").1, expected["parsed_sample"].as_sequence().unwrap());
        ours.iter().zip_longest(&theirs).for_each(|pair| assert_eq!(pair.clone().left(), pair.right(), "{path:?}"));
        println!("{} rows agree in {}", ours.len(), path.display());
    }
}

/// The first of these fields that has a value.
fn field<'a>(row: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().filter_map(|key| row[key].as_str()).find(|text| !text.is_empty())
}

fn text<'a>(row: &'a Value, key: &str) -> &'a str {
    row[key].as_str().unwrap()
}

fn list<'a>(row: &'a Value, key: &str) -> impl Iterator<Item = &'a str> {
    row[key].as_sequence().unwrap().iter().map(|item| item.as_str().unwrap())
}

fn interface(row: &Value, key: &str) -> Option<InterfaceName> {
    field(row, &[key]).map(read_name)
}

fn prefix(row: &Value, key: &str) -> IpNet {
    let length = field(row, &["prefix_length"]).map(|length| format!("/{length}")).unwrap_or_default();
    format!("{}{length}", text(row, key)).parse::<IpNet>().unwrap().trunc()
}

#[test]
#[ignore = "needs SAMEFATE_DATA"]
fn route_tables() {
    agree(&["show_ip_route", "show_ipv6_route"], |found, expected| {
        let rows = found.routes.ribs.iter().flat_map(|(rib, _)| rib.rows.iter().map(move |row| (&rib.id.vrf, row)));
        let ours = rows.flat_map(|(vrf, row)| {
            let kind = (row.origin == Origin::Connected, row.origin == Origin::Local);
            row.paths.iter().map(move |path| {
                (vrf.clone(), row.prefix, kind, path.next_hop, path.interface.clone(), path.vrf.clone())
            })
        });
        let theirs = expected.iter().map(|row| {
            let [vrf, via_vrf] = ["vrf", "nexthop_vrf"].map(|key| field(row, &[key]).map(str::to_owned));
            let kind = (text(row, "protocol") == "C", text(row, "protocol") == "L");
            let next_hop = field(row, &["nexthop_ip"]).map(|address| address.parse().unwrap());
            (vrf, prefix(row, "network"), kind, next_hop, interface(row, "nexthop_if"), via_vrf)
        });
        [ours.collect(), theirs.collect()]
    });
}

#[test]
#[ignore = "needs SAMEFATE_DATA"]
fn cef_tables() {
    agree(&["show_ip_cef"], |found, expected| {
        let routes = found.routes.cef.into_iter().flat_map(|(mut cef, _)| {
            cef.close_row();
            cef.routes
        });
        let theirs = expected.iter().map(|row| {
            let mut interfaces = list(row, "interface").map(read_name);
            let hops = list(row, "nexthop").map(|next_hop| match (next_hop, interfaces.next()) {
                ("receive", _) => Hop::Receive,
                ("drop" | "no route", _) => Hop::Discard,
                (_, Some(name)) if name.as_str() == "Null0" => Hop::Discard,
                ("attached", name) => Hop::Attached(name.unwrap()),
                (address, name) => Hop::Neighbour(name.unwrap(), address.parse().unwrap()),
            });
            (prefix(row, "ip_address"), hops.sorted().collect_vec())
        });
        [routes.map(|route| (route.prefix, route.hops.to_vec())).collect(), theirs.collect()]
    });
}

#[test]
#[ignore = "needs SAMEFATE_DATA"]
fn arp_tables() {
    agree(&["show_arp", "show_ip_arp"], |found, expected| {
        let ours = found.arp.unwrap().into_iter().map(|row| (row.address, row.mac, row.interface, row.is_permanent));
        let theirs = expected.iter().filter(|row| row["hardware_address"] != "Incomplete").map(|row| {
            let address = field(row, &["address", "ip_address"]).unwrap().parse().unwrap();
            let hardware = whole(field(row, &["hardware_address", "mac_address"]).unwrap(), mac).unwrap();
            (address, hardware, interface(row, "interface"), field(row, &["age", "age_min"]) == Some("-"))
        });
        [ours.collect(), theirs.collect()]
    });
}

#[test]
#[ignore = "needs SAMEFATE_DATA"]
fn mac_tables() {
    agree(&["show_mac-address-table"], |found, expected| {
        let theirs = expected.iter().map(|row| {
            let ports = list(row, "destination_port").flat_map(|ports| ports.split(',')).map(read_name);
            let address = whole(text(row, "destination_address"), mac).unwrap();
            let is_static = text(row, "type").eq_ignore_ascii_case("static");
            (text(row, "vlan_id").parse().ok(), address, is_static, ports.collect_vec())
        });
        // The templates leave out the rows of type `system`, which are for groups.
        let listed = found.macs.unwrap().into_iter().filter(|row| row.is_static || !is_system_group(row.mac));
        [listed.map(|row| (row.vlan, row.mac, row.is_static, row.ports)).collect(), theirs.collect()]
    });
}

fn is_system_group(address: u64) -> bool {
    address == 0xffff_ffff_ffff || address >> 24 == 0x01_000c
}

#[test]
#[ignore = "needs SAMEFATE_DATA"]
fn interfaces() {
    agree(&["show_interfaces"], |found, expected| {
        let theirs = expected.iter().map(|row| {
            let is_down = text(row, "protocol_status").starts_with("down");
            let has_no_link = is_down && text(row, "link_status") != "administratively down";
            (interface(row, "interface").unwrap(), has_no_link, whole(text(row, "mac_address"), mac))
        });
        let ours = found.links.unwrap().rows.into_iter().map(|row| (row.interface, row.has_no_link, row.mac));
        [ours.collect(), theirs.collect()]
    });
}

#[test]
#[ignore = "needs SAMEFATE_DATA"]
fn spanning_trees() {
    agree(&["show_spanning-tree"], |found, expected| {
        let theirs = expected.iter().map(|row| {
            let instance = Instance::Vlan(text(row, "vlan_id").parse().unwrap());
            (instance, interface(row, "interface").unwrap(), text(row, "status") == "FWD")
        });
        let ours = found.tree.unwrap().ports.into_iter().map(|row| (row.instance, row.port, row.forwards));
        [ours.collect(), theirs.collect()]
    });
}

/// The fields of the two templates that make an entry, in the order in which IOS prints them.
const ENTRY_FIELDS: &str = "sn line_num action protocol service_object_group_name source src_host src_any src_network \
    src_wildcard src_network_object_group_name operator_source_port source_port src_port_match src_port \
    src_port_range_start src_port_range_end destination dst_host dst_any dst_network dst_wildcard \
    dst_network_object_group_name operator_destination_port destination_port dst_port_match dst_port \
    dst_port_range_start dst_port_range_end flags_match tcp_flag icmp_type modifier log time";

#[test]
#[ignore = "needs SAMEFATE_DATA"]
fn access_lists() {
    // The templates have no field for these words, or give them in some fields only.
    let telling = |entry: &str| {
        let words = entry.split([' ', ',']).take_while(|word| !["precedence", "tos"].contains(word));
        words.filter(|word| !["", "host", "object-group", "time-range", "wildcard", "bits"].contains(word)).join(" ")
    };
    let entries = |found: Listings, expected: &[Value]| {
        let ours = found.lists.iter().flat_map(|acl| {
            let (header, entries) = acl.commands.split_first().unwrap();
            entries.iter().map(|(entry, _)| (header.0.clone(), telling(entry)))
        });
        let theirs = expected.iter().filter(|row| field(row, &["action"]).is_some()).map(|row| {
            let style = field(row, &["type", "acl_type"]).unwrap().to_lowercase();
            let entry = ENTRY_FIELDS.split_whitespace().filter_map(|key| field(row, &[key])).join(" ");
            (format!("ip access-list {style} {}", field(row, &["name", "acl_name"]).unwrap()), telling(&entry))
        });
        [ours.collect_vec(), theirs.collect()]
    };
    agree(&["show_ip_access-lists"], entries);
    // This template files some destination ports as source ports, so the order of the words can't be compared.
    let unordered = |(list, entry): (String, String)| (list, entry.split(' ').sorted().join(" "));
    agree(&["show_access-list"], |found, expected| {
        entries(found, expected).map(|rows| rows.into_iter().map(unordered).collect())
    });
}

#[test]
#[ignore = "needs SAMEFATE_DATA"]
fn stanford_backbone() {
    let mut rows = [0; 4];
    let mut lines = [0; 4];
    for config in files("stanford", "_config.txt") {
        for (index, kind) in ["route", "arp_table", "mac_table", "spanning_tree"].into_iter().enumerate() {
            let path = PathBuf::from(config.to_string_lossy().replace("_config.txt", &format!("_{kind}.txt")));
            // Four routers come without a route table.
            if kind == "route" && !path.exists() {
                continue;
            }
            let tables = read_whole(&path, &fs::read_to_string(&config).unwrap()).0.tables;
            rows[index] += match kind {
                "route" => tables.routes.values().map(|routes| routes.len()).sum(),
                "arp_table" => tables.arp.unwrap().len(),
                "mac_table" => tables.macs.unwrap().len(),
                _ => tables.blocked.unwrap().len(),
            };
            let is_row = |line: &&str| match kind {
                "route" => line.starts_with(|c: char| c.is_ascii_digit()),
                "spanning_tree" => line.contains(" BLK "),
                _ => line.split_whitespace().any(|word| whole(word, mac).is_some()),
            };
            lines[index] += fs::read_to_string(&path).unwrap().lines().filter(is_row).count();
        }
    }
    assert_eq!(rows, lines);
}
