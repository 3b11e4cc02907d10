//! What a router does to a packet besides filtering and routing it.

use samefate_hsa::Diagnostic;

use crate::config::Config;

#[derive(Clone, Debug, Default)]
pub struct Features {}

impl Features {
    /// Takes the lines that it models out of the config's unmodelled ones. The rest stay opaque.
    pub fn take_from(_config: &mut Config) -> Result<Features, Diagnostic> {
        Ok(Features {})
    }
}
