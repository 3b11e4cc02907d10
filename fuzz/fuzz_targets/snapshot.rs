//! A folder, through the commands: how files are recognised, every YAML file, links and routing.
//!
//! A form feed starts another file, and the first line of each is its name.
#![no_main]

use std::path::Path;
use std::time::Duration;

use samefate::{Options, Snapshot};

libfuzzer_sys::fuzz_target!(|files: &str| {
    // No path in a manifest may lead out of the folder.
    let is_absolute = |(at, _)| !files[..at].ends_with(|before: char| before.is_ascii_alphanumeric());
    if files.contains("..") || files.contains('\\') || files.match_indices('/').any(is_absolute) {
        return;
    }
    let root = tempfile::tempdir().expect("a temporary folder");
    let folder = root.path().join("snapshot");
    std::fs::create_dir(&folder).expect("a new folder");
    for (name, text) in files.split('\x0c').filter_map(|file| file.split_once('\n')) {
        let is_beside = ["intent.yaml", "policy.yaml"].contains(&name);
        _ = std::fs::write(if is_beside { root.path() } else { &folder }.join(name), text);
    }
    ask(root.path(), &folder);
});

fn ask(root: &Path, folder: &Path) {
    let Ok(snapshot) = Snapshot::open(folder) else { return };
    let given = |name: &str| Some(root.join(name)).filter(|path| path.exists());
    let mut options = Options::default();
    (options.expect, options.policy) = (given("intent.yaml"), given("policy.yaml"));
    options.timeout = Some(Duration::from_secs(2));
    if options.policy.is_some() {
        _ = samefate::check(&snapshot, &options);
    } else {
        _ = samefate::diff(&snapshot, &snapshot, &options);
    }
}
