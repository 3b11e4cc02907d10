//! The threads that the engine runs on.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Room for the deepest walk that the limits allow. Pages are touched only as they are used.
const STACK_BYTES: usize = 256 << 20;

static POOL: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());

/// Runs `work`, and all that it hands to rayon, on threads with deep stacks.
pub fn with_deep_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
