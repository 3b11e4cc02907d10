//! Files and folders whose names start with a dot.

/// What version control, editors and other tools keep for themselves.
const TOOLS: &str = ".hg .svn .bzr .jj .ds_store .idea .vscode .editorconfig .devcontainer .circleci .travis.yml \
    .pre-commit-config.yaml .venv .tox .direnv .terraform .ansible .ipynb_checkpoints";
/// Besides git's own files, these cover `.github`, macOS's `._NAME`, Emacs's locks, and our own unfinished output.
const TOOL_STARTS: [&str; 5] = [".git", "._", ".#", ".collect-ovs.", ".samefate"];
const TOOL_ENDS: [&str; 3] = [".swp", ".swo", "cache"];

/// Whether a file or a folder is a tool's, and so no part of the snapshot.
pub(super) fn belongs_to_tool(base_name: &str) -> bool {
    if !base_name.starts_with('.') {
        return false;
    }
    let name = base_name.to_lowercase();
    TOOLS.split_whitespace().any(|known| known == name)
        || TOOL_STARTS.iter().any(|start| name.starts_with(start))
        || TOOL_ENDS.iter().any(|end| name.ends_with(end))
}

/// Takes a name within the snapshot, with `/` between folders.
pub(super) fn is_hidden(name: &str) -> bool {
    name.split('/').any(|part| part.starts_with('.'))
}
