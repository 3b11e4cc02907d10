//! Gathers a device's `show` output, each kind in its own reader, and makes the tables from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use samefate_device::config::{ArpRow, MacRow, Tables};
use samefate_device::opaque::{Footprint, OpaqueLine};
use samefate_device::routes;
use samefate_device::routing::Family;
use samefate_hsa::{Code, Diagnostic, Place, Text};

use super::access_lists::ListedAcl;
use super::arp::check_arp;
use super::cef::CefReader;
use super::gateways::GatewayReader;
use super::heading::{has_address, vrf_named_by};
use super::links::LinkReader;
use super::rib::Rib;
use super::route_tables::{RouteListings, table_id};
use super::spanning_tree::TreeReader;
use super::{Command, Table, is_decoration, is_message, last_row};
use crate::capture::Line;
use crate::config::Config;
use crate::opaque;

#[derive(Default)]
pub struct Listings {
    pub(super) routes: RouteListings,
    pub(super) arp: Option<Vec<ArpRow>>,
    /// The rows of `show ip arp vrf NAME`, with the name.
    vrf_arp: Vec<(String, ArpRow)>,
    pub(super) macs: Option<Vec<MacRow>>,
    pub(super) links: Option<LinkReader>,
    pub(super) tree: Option<TreeReader>,
    gateways: Option<GatewayReader>,
    pub lists: Vec<ListedAcl>,

    /// The command whose output is being read, if the file has it.
    command: Option<(Command, Place)>,
    /// The table that the last heading opened.
    table: Option<Table>,
    /// The lines that no heading has claimed yet.
    unclaimed: Vec<OpaqueLine>,
    unread: Vec<OpaqueLine>,
    /// What commands with a filter printed.
    excerpts: Vec<(Command, Place, Vec<OpaqueLine>)>,
    /// Where the pager was left, for each table that was printed. `None` if it was printed in full at least once.
    cuts: BTreeMap<(Table, Option<String>), Option<Place>>,
    /// The rows at which a file stops without a line end.
    unended_rows: Vec<(String, Place)>,
    warnings: Vec<Diagnostic>,
}

impl Listings {
    pub fn open(&mut self, command: Command, place: Place) {
        self.table = command.table.filter(|table| *table == Table::Harmless);
        self.command = Some((command, place));
    }

    /// The output was given up at the pager's mark.
    pub fn abandon(&mut self, pager: Place) {
        match self.table {
            Some(Table::Cef) if self.routes.cef.last().is_some_and(|(cef, _)| cef.has_last_row()) => return,
            Some(Table::Cef) => drop(self.routes.cef.pop()),
            Some(Table::Routes | Table::Ipv6Routes) => drop(self.routes.ribs.pop()),
            Some(Table::AccessLists) => drop(self.lists.pop()),
            Some(Table::SpanningTree) => self.tree.iter_mut().for_each(TreeReader::abandon),
            Some(Table::Gateways) => self.gateways.iter_mut().for_each(GatewayReader::abandon),
            Some(Table::Arp | Table::Mac) => {}
            // An interface that is not listed counts as up.
            Some(Table::Links | Table::NoCef | Table::Harmless) | None => return,
        }
        if let Some(table) = self.table.take() {
            self.cuts.entry((table, self.vrf().map(str::to_owned))).or_insert(Some(pager));
        }
    }

    pub fn note_unended_row(&mut self, line: &Line) {
        if matches!(self.table, Some(Table::Cef | Table::Routes | Table::Ipv6Routes | Table::Arp | Table::Mac)) {
            self.unended_rows.push((line.text.to_string(), line.place));
        }
    }

    /// The next command shows that the output has not lost its end.
    pub fn close_at_command(&mut self) -> Result<(), Diagnostic> {
        if matches!(self.table, Some(Table::Routes | Table::Ipv6Routes)) {
            self.routes.ribs.last_mut().into_iter().for_each(|(rib, _)| rib.has_end = true);
        }
        self.close()
    }

    /// Ends the output of one command.
    pub fn close(&mut self) -> Result<(), Diagnostic> {
        if let Some(table) = self.table {
            self.cuts.insert((table, self.vrf().map(str::to_owned)), None);
        }
        match self.command.take().filter(|(command, _)| command.is_filtered && !self.unclaimed.is_empty()) {
            Some((command, place)) => self.excerpts.push((command, place, std::mem::take(&mut self.unclaimed))),
            None => self.unread.append(&mut self.unclaimed),
        }
        self.table = None;
        self.tree.as_mut().map_or(Ok(()), TreeReader::close)?;
        self.gateways.as_mut().map_or(Ok(()), GatewayReader::close)
    }

    /// Whether the output being read is of a known kind.
    pub fn is_known(&self) -> bool {
        self.table.is_some()
    }

    /// Whether lines are being passed over, in a file with no prompts to show where that ends.
    pub fn may_end_unmarked(&self) -> bool {
        self.command.is_none() && matches!(self.table, Some(Table::Harmless | Table::Gateways))
    }

    fn vrf(&self) -> Option<&str> {
        self.command.as_ref()?.0.vrf.as_deref()
    }

    pub fn read_heading(&mut self, table: Table, line: &Line) -> Result<(), Diagnostic> {
        let (text, place) = (&*line.text, line.place);
        let command = self.command.as_ref().map(|(command, _)| command);
        if command.is_some_and(|command| command.is_filtered) {
            self.set_aside(line);
            return Ok(());
        }
        let has_command = command.is_some_and(|command| command.table == Some(table));
        // What stands above a heading is its title or legend, unless it has the look of a row.
        self.unread.extend(self.unclaimed.drain(..).filter(|line| has_address(&line.text)));
        let earlier = self.table.replace(table);
        match table {
            Table::Cef if earlier != Some(table) => {
                self.routes.cef.push((CefReader::new(self.vrf().map(str::to_owned), place), has_command));
            }
            Table::NoCef => {
                self.warnings.push(Code::LossyCapture.at(place, "CEF is not running, so this gives no routes"));
                self.table = None;
            }
            Table::Routes | Table::Ipv6Routes => {
                let is_legend = table == Table::Routes && vrf_named_by(text).is_none();
                let is_opening = self.routes.ribs.last().is_some_and(|(rib, _)| rib.is_opening());
                if is_legend && is_opening && matches!(earlier, Some(Table::Routes | Table::Ipv6Routes)) {
                    self.table = earlier;
                } else {
                    let family = if table == Table::Routes { Family::V4 } else { Family::V6 };
                    let id = table_id(vrf_named_by(text).or(self.vrf()), family);
                    self.routes.ribs.push((Rib::new(id, place), has_command));
                }
                self.routes.ribs.last_mut().into_iter().for_each(|(rib, _)| rib.read_heading(text));
            }
            Table::Arp if self.vrf().is_none() => drop(self.arp.get_or_insert_default()),
            Table::Mac => drop(self.macs.get_or_insert_default()),
            Table::Links => self.links.get_or_insert_default().read_heading(line)?,
            Table::SpanningTree => self.tree.get_or_insert_default().read_heading(text, place)?,
            Table::Gateways => self.gateways.get_or_insert_default().read_heading(text, place)?,
            Table::AccessLists => self.lists.push(ListedAcl::new(text, place)?),
            Table::Cef | Table::Arp | Table::Harmless => {}
        }
        Ok(())
    }

    pub fn read(&mut self, line: &Line) -> Result<(), Diagnostic> {
        let (text, place) = (&*line.text, line.place);
        if is_decoration(text) {
            return Ok(());
        }
        let read = match self.table {
            Some(Table::Cef) => self.routes.cef.last_mut().map_or(Ok(()), |(cef, _)| cef.read(text, place)),
            _ if is_message(text) => Ok(()),
            Some(Table::Routes | Table::Ipv6Routes) => {
                self.routes.ribs.last_mut().map_or(Ok(()), |(rib, _)| rib.read(text, place))
            }
            Some(Table::Arp) => super::arp::read(text, place).map(|row| match self.vrf().map(str::to_owned) {
                Some(vrf) => self.vrf_arp.extend(row.map(|row| (vrf, row))),
                None => self.arp.get_or_insert_default().extend(row),
            }),
            Some(Table::Mac) => super::mac::read(text, place, self.macs.get_or_insert_default()),
            Some(Table::Links) => self.links.get_or_insert_default().read(line),
            Some(Table::SpanningTree) => self.tree.get_or_insert_default().read(text, place),
            Some(Table::Gateways) => self.gateways.get_or_insert_default().read(text, place),
            Some(Table::AccessLists) => self.lists.last_mut().map_or(Ok(()), |list| list.read(text, place)),
            Some(Table::Harmless | Table::NoCef) | None => {
                self.set_aside(line);
                Ok(())
            }
        };
        // Among the many rows of CEF, only one that fails is looked at twice.
        read.or_else(|error| if is_message(text) { Ok(()) } else { Err(error) })
    }

    fn set_aside(&mut self, line: &Line) {
        let unread =
            || opaque::line(line.place, &line.text, Footprint::Setting, "`show` output that samefate doesn't read");
        self.unclaimed.extend(self.table.is_none().then(unread));
    }

    pub fn finish(mut self, config: &mut Config, texts: &[Text]) -> Result<Tables, Diagnostic> {
        if let Some(&pager) = self.cuts.values().flatten().next() {
            return Err(Code::LossyCapture
                .at(pager, "this table stops at `--More--`")
                .hint("capture it again after `terminal length 0`"));
        }
        self.unended_rows.iter().try_for_each(|(row, place)| last_row::check(row, *place, config, texts))?;
        for row in self.vrf_arp.into_iter().filter_map(|(vrf, row)| placed_in_vrf(row, &vrf, config)) {
            self.arp.get_or_insert_default().push(row);
        }
        self.arp.as_deref().map_or(Ok(()), check_arp)?;
        let tables = Tables {
            outdated: Default::default(),
            routes: self.routes.finish(config)?,
            arp: self.arp.map(Arc::new),
            macs: self.macs.map(Arc::new),
            blocked: self.tree.map(|tree| Arc::new(tree.finish(config))),
            gateways: self.gateways.map(|reader| Arc::new(reader.rows)),
            links: self.links.map(|reader| Arc::new(reader.rows)),
        };
        for (command, place, lines) in self.excerpts.into_iter().filter(|(command, ..)| !has_whole(&tables, command)) {
            let warning =
                Code::LossyCapture.at(place, "this command prints only a part of its table, so it is not used");
            config.warnings.extend(command.table.map(|_| warning.hint("capture it again with no filter")));
            config.opaque_lines.extend(lines);
        }
        config.opaque_lines.append(&mut self.unread);
        config.warnings.append(&mut self.warnings);
        Ok(tables)
    }
}

/// Whether all that the command prints a part of was given too.
fn has_whole(tables: &Tables, command: &Command) -> bool {
    let has_routes = |family| tables.routes.contains_key(&table_id(command.vrf.as_deref(), family));
    match command.table {
        Some(Table::Cef | Table::Routes) => has_routes(Family::V4),
        Some(Table::Ipv6Routes) => has_routes(Family::V6),
        Some(Table::Arp) => tables.arp.is_some() && command.vrf.is_none(),
        Some(Table::Mac) => tables.macs.is_some(),
        Some(Table::SpanningTree) => tables.blocked.is_some(),
        Some(Table::Gateways) => tables.gateways.is_some(),
        _ => false,
    }
}

/// A row with no interface would be taken for one of the global table. `None` if no subnet of the VRF holds it.
fn placed_in_vrf(row: ArpRow, vrf: &str, config: &Config) -> Option<ArpRow> {
    let table = table_id(Some(vrf), Family::V4);
    let by_subnet = || routes::own_addresses(config, &table).find(|(_, subnet, _)| subnet.contains(&row.address));
    let interface = row.interface.clone().or_else(|| Some(by_subnet()?.0.clone()))?;
    Some(ArpRow { interface: Some(interface), ..row })
}
