//! Reads the two actions that keep state between packets: `ct` and `learn`.

use samefate_hsa::syntax::fields::Bits;
use samefate_hsa::syntax::tokens::{Item, integer, items};

use crate::words::{DEFAULT_PRIORITY, compact, table_number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Zone {
    Number(u16),
    Field(Bits),
}

/// A `ct` action that leaves the header alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Conntrack {
    /// The action without its table, which is followed instead of being compared.
    pub text: String,
    pub table: Option<u8>,
    pub zone: Zone,
    /// It writes the connection's mark or label.
    pub marks: bool,
}

impl Conntrack {
    /// `None` for one that translates addresses, or has an option that we don't know.
    pub fn parse(item: &Item) -> Option<Conntrack> {
        let (mut table, mut zone, mut marks) = (None, Zone::Number(0), false);
        let mut kept = Vec::new();
        for option in items(item.value)? {
            match &*option.key {
                "table" => {
                    table = Some(table_number(option.value)?);
                    continue;
                }
                "zone" => {
                    zone = integer(option.value).map(Zone::Number).or(Bits::parse(option.value).map(Zone::Field))?
                }
                "exec" if !option.value.contains("nat") => marks = true,
                "commit" | "force" | "alg" => {}
                _ => return None,
            }
            kept.push(compact(option.text));
        }
        kept.sort();
        Some(Conntrack { text: format!("ct({})", kept.join(",")), table, zone, marks })
    }
}

/// For a `ct` that translates addresses, the table at which it goes on, if it does. `None` for other actions.
pub fn translating_table(action: &str) -> Option<Option<u8>> {
    let options = items(action.strip_prefix("ct(")?.strip_suffix(')')?)?;
    options.iter().find(|option| option.key == "nat")?;
    match options.iter().rfind(|option| option.key == "table") {
        Some(table) => table_number(table.value).map(Some),
        None => Some(None),
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Learn {
    pub text: String,
    pub table: u8,
    pub priority: u16,
    /// What a learnt flow overwrites, or `None` if that includes a field that we don't model.
    pub loads: Option<Vec<Bits>>,
    /// It reports to the packet whether it added a flow.
    pub has_result: bool,
}

impl Learn {
    pub fn parse(item: &Item) -> Option<Learn> {
        let text = compact(item.text);
        let mut learn = Learn { text, table: 1, priority: DEFAULT_PRIORITY, loads: Some(vec![]), has_result: false };
        for option in items(item.value)? {
            match &*option.key {
                "table" => learn.table = table_number(option.value)?,
                "priority" => learn.priority = integer(option.value)?,
                "result_dst" => learn.has_result = true,
                "load" => match option.value.split_once("->").and_then(|(_, to)| Bits::parse_writable(to)) {
                    Some(bits) => learn.loads.iter_mut().for_each(|loads| loads.push(bits)),
                    None => learn.loads = None,
                },
                _ => {}
            }
        }
        Some(learn)
    }
}
