//! Checks which folders of the engine may use which.

use std::fs;
use std::path::Path;

/// The first word after each `crate::` in the code under `path`, leaving comments aside.
fn imported(path: &Path) -> Vec<String> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| imported(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let first_word = |rest: &str| rest.chars().take_while(|letter| letter.is_alphanumeric()).collect();
    code.flat_map(|line| line.split("crate::").skip(1).map(first_word)).collect()
}

#[test]
fn the_kernel_and_the_shortcuts_import_only_from_the_kernel() {
    for folder in ["src/kernel", "src/shortcuts"] {
        let mut roots = imported(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        roots.dedup();
        assert_eq!(roots, ["kernel"], "{folder}");
    }
}
