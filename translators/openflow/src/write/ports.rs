//! Lists a bridge's ports as `ovs-ofctl show` does.

use std::fmt::Write;

use samefate_hsa::{Field, Pipeline};

/// Each port has its old name, and the router's MAC if it has one. The last line gives the mode for fragments.
pub fn port_list(pipeline: &Pipeline) -> String {
    let mut text = String::from("OFPT_FEATURES_REPLY (OF1.3) (xid=0x2): dpid:0000000000000000\n");
    for (_, port) in pipeline.ports().filter(|(_, port)| !port.info.control) {
        let name = port.info.name.replace(|c: char| c.is_control() || "()".contains(c), "_");
        let address = port.info.macs.first().map(|&mac| format!(" addr:{}", Field::ETH_DST.format(mac.into())));
        _ = writeln!(text, " {}({name}):{}", port.number, address.unwrap_or_default());
    }
    text + "OFPT_GET_CONFIG_REPLY (OF1.3) (xid=0x9): frags=nx-match miss_send_len=0\n"
}
