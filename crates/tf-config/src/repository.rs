//! Where a git repository begins.

use std::path::Path;

/// In a worktree or a submodule, `.git` is a file.
pub fn root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}
