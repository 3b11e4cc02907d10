//! Clears away half-written files when a signal ends the command.

use samefate_analysis::watch::Watch;

/// A shell reports a process that a signal ended with this status plus the signal's number.
const SIGNALLED: i32 = 128;

#[cfg(unix)]
pub fn end_cleanly(watch: Watch) {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup)) else {
        return;
    };
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            watch.abandon(|| std::process::exit(SIGNALLED + signal));
        }
    });
}

/// A handler would undo `nohup`. Only Linux tells what is ignored, so elsewhere the signal is left as it is.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_none_or(|mask| mask >> (signal - 1) & 1 == 1)
}

#[cfg(not(unix))]
pub fn end_cleanly(watch: Watch) {
    const SIGINT: i32 = 2;
    _ = ctrlc::set_handler(move || watch.abandon(|| std::process::exit(SIGNALLED + SIGINT)));
}
