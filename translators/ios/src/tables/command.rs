//! What the command above some output says about it: whose it is, and whether it is all there.

use nom::Parser;
use nom::combinator::opt;
use nom::sequence::preceded;

use super::Table;
use crate::words::{after, end, keyword, starts_with_any, whole, word};

pub const CONFIGS: &str = "ru[nning-config], star[tup-config], conf[iguration]";

/// `show` commands whose output has no bearing on a fate, or repeats the config.
const HARMLESS: &str = "ver[sion],clo[ck],inv[entory],users,logg[ing],proc[esses],cdp,lldp,vl[an],vlan-s[witch],vtp,\
    ip int[erface],ipv6 int[erface],int[erfaces] stat[us],int[erfaces] des[cription],int[erfaces] tr[unk],\
    int[erfaces] sw[itchport],int[erfaces] co[unters],int[erfaces] sum[mary],etherc[hannel],env[ironment],mod[ule],\
    lic[ense],plat[form],mem[ory],ntp,snmp,boot,flash[:],pow[er],red[undancy],sw[itch],vrf,ip vrf,ip prot[ocols],\
    ip o[spf] n[eighbor],ip ei[grp] n[eighbors],ip b[gp] su[mmary],ip ro[ute] su[mmary],ip cef su[mmary],\
    ip arp su[mmary],sp[anning-tree] su[mmary],sp[anning-tree] ro[ot],stacks,controllers,buffers,\
file systems,history,sessions,diag[nostic],region,mac ad[dress-table] co[unt]";

const TABLES: &[(&str, Table)] = &[
    ("ip ro[ute]", Table::Routes),
    ("ipv[6] ro[ute]", Table::Ipv6Routes),
    ("ip ce[f]", Table::Cef),
    ("ip ar[p]", Table::Arp),
    ("arp", Table::Arp),
    ("mac a[ddress-table]", Table::Mac),
    ("mac-[address-table]", Table::Mac),
    ("sp[anning-tree] mst", Table::SpanningTree),
    ("sp[anning-tree] ac[tive]", Table::SpanningTree),
    ("sp[anning-tree]", Table::SpanningTree),
    ("stan[dby]", Table::Gateways),
    ("vrrp", Table::Gateways),
    ("int[erfaces]", Table::Links),
    ("acc[ess-lists]", Table::AccessLists),
    ("ip acc[ess-lists]", Table::AccessLists),
    ("ipv[6] acc[ess-list]", Table::AccessLists),
];

/// A command other than one that prints the config.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The table that it prints. [`Table::Harmless`] if it is known to print none that matters.
    pub table: Option<Table>,
    pub vrf: Option<String>,
    /// It prints only some of the rows.
    pub is_filtered: bool,
}

impl Command {
    /// `None` unless the line is a command with output of its own.
    pub fn read(line: &str) -> Option<Command> {
        let harmless = Command { table: Some(Table::Harmless), ..Command::default() };
        if starts_with_any(line, "ping, tr[aceroute], dir") {
            return Some(harmless);
        }
        let rest = after(line, "sh[ow]")?;
        let (rest, filter) = rest.split_once('|').map_or((rest, None), |(rest, filter)| (rest, Some(filter)));
        if starts_with_any(rest, CONFIGS) {
            return None;
        }
        let is_piped = filter.is_some();
        if starts_with_any(rest, HARMLESS) {
            return Some(Command { is_filtered: is_piped, ..harmless });
        }
        let Some((rest, table)) = TABLES.iter().find_map(|&(start, table)| Some((after(rest, start)?, table))) else {
            return Some(Command { is_filtered: is_piped, ..Command::default() });
        };
        let (rest, vrf) = opt(preceded(keyword("v[rf]"), word)).parse(rest).ok()?;
        let skips_only_legend = table == Table::Routes
            && vrf != Some("*")
            && filter.and_then(|text| whole(text, (keyword("b[egin]"), keyword("gat[eway]")))).is_some();
        Some(match table {
            // A filter leaves counters, or a part of what the config has.
            Table::Links | Table::AccessLists if is_piped => Command { is_filtered: true, ..harmless },
            _ => {
                // In these, each interface or list stands by itself.
                let is_itemised = matches!(table, Table::Links | Table::Gateways | Table::AccessLists);
                let is_filtered = is_piped && !skips_only_legend || !is_itemised && end(rest).is_err();
                Command { table: Some(table), vrf: vrf.filter(|name| *name != "*").map(str::to_owned), is_filtered }
            }
        })
    }
}
