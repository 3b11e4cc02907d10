//! `show ip arp`.

use std::collections::HashMap;

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, opt, value};
use samefate_device::config::ArpRow;
use samefate_hsa::{Code, Diagnostic, Place};

use super::port_name;
use crate::words::{address, keyword, mac, number, whole, word};

/// `None` for an incomplete entry.
pub fn read(line: &str, place: Place) -> Result<Option<ArpRow>, Diagnostic> {
    let age = alt((value(true, keyword("-")), value(false, number::<u32>)));
    let hardware = alt((mac.map(Some), value(None, keyword("incomplete"))));
    let interface = opt(map_opt(word, port_name));
    let row = whole(line, (keyword("internet"), address, age, hardware, word, interface));
    match row {
        Some((_, _, _, None, ..)) => Ok(None),
        Some((_, address, is_permanent, Some(mac), _, interface)) if is_permanent || interface.is_some() => {
            Ok(Some(ArpRow { address: address.into(), mac, interface, is_permanent, place }))
        }
        _ => Err(Code::Syntax
            .at(place, "can't read this row of the ARP table")
            .hint("a row is `Internet ADDRESS AGE MAC ARPA INTERFACE`: capture `show ip arp` again if it was cut off")),
    }
}

pub fn check_arp(rows: &[ArpRow]) -> Result<(), Diagnostic> {
    let mut seen = HashMap::new();
    for row in rows {
        if seen.insert((&row.interface, row.address), row.mac).is_some_and(|earlier| earlier != row.mac) {
            return Err(Code::Conflict
                .at(row.place, format!("two ARP entries disagree about {}", row.address))
                .hint("keep one capture of `show ip arp`"));
        }
    }
    Ok(())
}
