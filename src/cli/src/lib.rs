//! Proves that two routers or switches give every packet the same fate, or shows which packets differ.
//!
//! ```
//! use samefate::{Options, Snapshot, Verdict};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! let before = Snapshot::open("testdata/migration/ios")?;
//! let after = Snapshot::open("testdata/migration/openflow")?;
//! let mut options = Options::default();
//! options.ignore = vec!["control".into()];
//! let report = samefate::diff(&before, &after, &options)?;
//! assert_eq!(report.verdict(), Some(Verdict::Different));
//! println!("{report}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod device;
mod diff;
mod error;
mod fate;
mod network;
mod notes;
mod options;
mod page;
mod progress;
mod prose;
mod reach;
mod report;
mod routes;
mod show;
mod snapshot;
mod sources;
mod trace;
mod trip;
mod yaml;

pub use diff::diff;
pub use error::Error;
pub use options::Options;
pub use reach::reach;
pub use report::{Report, Verdict};
pub use routes::routes;
pub use show::show;
pub use snapshot::Snapshot;
pub use trace::trace;
