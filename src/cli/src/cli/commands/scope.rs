//! The flags that narrow a question to some of the packets.

use clap::Args;
use samefate_analysis::options::Options;

#[derive(Args)]
pub struct Scope {
    /// Leave out any of: ttl, control, fragments, hairpin, tagged, ipv6, multicast, own-mac, mac, exodus
    #[arg(long, value_name = "LIST")]
    ignore: Vec<String>,
    /// Only the packets that match, in ovs-ofctl syntax: tcp,nw_dst=10.0.0.0/8
    #[arg(long, value_name = "MATCH")]
    packets: Option<String>,
}

impl Scope {
    pub fn narrow(self, options: &mut Options) {
        (options.ignore, options.packets) = (self.ignore, self.packets);
    }
}
