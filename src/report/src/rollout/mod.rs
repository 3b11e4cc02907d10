//! The report of `rollout`.
