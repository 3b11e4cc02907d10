//! Reads `offset-list`, with which RIP and EIGRP add to the metrics of some routes.

use std::sync::Arc;

use nom::combinator::opt;
use samefate_device::interface::Direction;
use samefate_device::interface_name::InterfaceName;
use samefate_device::routing::Protocol;
use samefate_device::routing::policy::{Change, Clause, Condition, Policy};
use samefate_syntax::Statement;

use super::common::direction;
use super::lists::access_list;
use super::reader::Reader;
use crate::interface_name::name as interface_name;
use crate::words::{number, whole, word};

struct Offset<'a> {
    list: &'a str,
    direction: Direction,
    amount: u32,
    interface: Option<InterfaceName>,
}

#[derive(Default)]
pub(super) struct Offsets<'a>(Vec<Offset<'a>>);

impl<'a> Offsets<'a> {
    /// Runs what follows `offset-list`.
    pub fn run(&mut self, line: Statement<'a>) -> Option<()> {
        let (list, direction, amount, interface) = whole(line.text, (word, direction, number, opt(interface_name)))?;
        self.0.retain(|offset| (offset.direction, &offset.interface) != (direction, &interface));
        self.0.extend(line.stating(Offset { list, direction, amount, interface }));
        Some(())
    }

    /// The list for one interface wins over that for all.
    pub fn policy(
        &self,
        reader: &mut Reader,
        protocol: Protocol,
        direction: Direction,
        interface: &InterfaceName,
    ) -> Option<Arc<Policy>> {
        let mut clauses = Vec::new();
        let scoped = |scope| self.0.iter().filter(move |offset| offset.interface.as_ref() == scope);
        for offset in scoped(Some(interface)).chain(scoped(None)).filter(|offset| offset.direction == direction) {
            let changes = vec![Change::AddToMetric(offset.amount.into())];
            match access_list(reader.config, offset.list).map(|list| vec![Condition::Prefix(vec![list])]) {
                Ok(conditions) => clauses.push(Clause { permits: true, conditions, changes, ..Clause::default() }),
                Err(place) => reader.gap(protocol, place, "a term of a list of routes"),
            }
        }
        clauses.first()?;
        clauses.push(Clause { permits: true, ..Clause::default() });
        Some(Arc::new(Policy(clauses)))
    }
}
