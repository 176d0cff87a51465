//! Path operations that work on the text alone and follow no links, as Go's `filepath` does.

use std::path::{Component, Path, PathBuf};

/// Joins `path` to `folder`, and removes `.` and `..`.
pub fn resolve(folder: &Path, path: &str) -> PathBuf {
    clean_path(&folder.join(path))
}

/// The path without `.`, `..` and repeated separators. A relative path keeps any `..` at its start.
pub fn clean_path(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        match (part, resolved.components().next_back()) {
            (Component::ParentDir, Some(Component::Normal(_))) => drop(resolved.pop()),
            (Component::ParentDir, Some(Component::RootDir)) | (Component::CurDir, _) => {}
            _ => resolved.push(part),
        }
    }
    resolved
}

pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    or_here(&up.chain(to.components().skip(shared)).collect::<PathBuf>()).to_owned()
}

pub fn parent(path: &Path) -> &Path {
    or_here(path.parent().unwrap_or(path))
}

fn or_here(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}
