//! What a translator gives the rest of samefate, in no vendor's terms.

mod datapath;
mod files;
mod interface;

pub use datapath::{CapturedSetting, Datapath, Failover};
pub use files::{Discovery, FileKind, HostRow, Layout, LineKind, Neighbour, Vendor};
pub use interface::{Translation, Translator};
