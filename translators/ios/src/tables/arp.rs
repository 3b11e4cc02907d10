//! `show ip arp`.

use std::net::IpAddr;

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};
use samefate_hsa::{Diagnostic, Place};

use crate::interface_name::InterfaceName;
use crate::words::{address, keyword, mac, number, whole, word};

#[derive(Clone, Debug)]
pub struct ArpRow {
    pub address: IpAddr,
    pub mac: u64,
    /// A static entry may have none.
    pub interface: Option<InterfaceName>,
    /// Its age is `-`: it is the router's own, a shared gateway's or static.
    pub is_permanent: bool,
    pub place: Place,
}

impl ArpRow {
    /// `None` for an incomplete entry.
    pub fn read(line: &str, place: Place) -> Result<Option<ArpRow>, Diagnostic> {
        let age = alt((value(true, keyword("-")), value(false, number::<u32>)));
        let hardware = alt((mac.map(Some), value(None, keyword("incomplete"))));
        let row = whole(line, (keyword("internet"), address, age, hardware, word, opt(word)));
        match row {
            Some((_, _, _, None, ..)) => Ok(None),
            Some((_, address, is_permanent, Some(mac), _, interface)) if is_permanent || interface.is_some() => {
                let interface = interface.map(InterfaceName::new);
                Ok(Some(ArpRow { address: address.into(), mac, interface, is_permanent, place }))
            }
            _ => Err(Diagnostic::new(place, "can't read this row of the ARP table").hint(
                "a row is `Internet ADDRESS AGE MAC ARPA INTERFACE`: capture `show ip arp` again if it was cut off",
            )),
        }
    }
}
