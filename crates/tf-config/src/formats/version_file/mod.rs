//! The files in which version managers pin a tool.

mod entry;
mod lines;
mod mise;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tf_versions::Tool;

pub use self::entry::{VersionEntry, VersionFile};
use crate::files::memo::Memo;
use crate::{Error, File, Files};

/// What the version files say about one tool. None means that no file names the tool.
pub type Found = Option<Result<VersionFile, Error>>;

impl VersionFile {
    /// The folder that a version file applies to. Returns None if the path is not that of a version file.
    pub fn folder_of(path: &Path) -> Option<&Path> {
        let is_plain =
            path.ends_with(lines::SHARED) || Tool::BOTH.iter().any(|it| path.ends_with(lines::own_name(*it)));
        if is_plain { path.parent() } else { mise::folder_of(path) }
    }

    /// The tool's entry in one version file, with any mise.lock applied. The file's name decides its format.
    pub fn read(file: &File, tool: Tool, files: &Files) -> Result<Option<Self>, Error> {
        if file.path.extension().is_some_and(|end| end == "toml") {
            mise::read(file, tool, files)
        } else if file.path.ends_with(lines::SHARED) || file.path.ends_with(lines::own_name(tool)) {
            lines::read(file, tool)
        } else {
            Ok(None)
        }
    }
}

/// Searches upwards for version files, and reads each folder's files once.
#[derive(Default)]
pub struct VersionFiles {
    /// By the folder, and by whether mise's files count there.
    folders: Memo<(PathBuf, bool), Arc<InFolder>>,
}

/// What the files of one folder say.
pub struct InFolder {
    terraform: Found,
    opentofu: Found,
}

impl InFolder {
    pub fn of(&self, tool: Tool) -> &Found {
        if tool == Tool::Terraform { &self.terraform } else { &self.opentofu }
    }

    fn read(folder: &Path, with_mise: bool, files: &Files) -> Self {
        let mut shared = vec![folder.join(lines::SHARED)];
        if with_mise {
            shared.extend(mise::paths_in(folder, files));
        }
        let read = |path: &Path| files.read_small_if_present(path).transpose();
        let shared = Vec::from_iter(shared.iter().filter_map(|path| read(path)));
        let first_for = |tool| {
            let own = read(&folder.join(lines::own_name(tool)));
            own.iter().chain(&shared).find_map(|file| match file {
                Ok(file) => VersionFile::read(file, tool, files).transpose(),
                Err(error) => Some(Err(error.clone())),
            })
        };
        Self { terraform: first_for(Tool::Terraform), opentofu: first_for(Tool::OpenTofu) }
    }
}

impl VersionFiles {
    /// `folder` and each folder above it, the nearest first.
    pub fn above<'a>(&'a self, folder: &'a Path, files: &'a Files) -> impl Iterator<Item = Arc<InFolder>> {
        let repository = files.repository(folder);
        folder.ancestors().map(move |folder| {
            // One of mise's files above the repository holds personal settings.
            let with_mise = repository.is_none_or(|top| folder.starts_with(top));
            self.folders.get_or((folder.to_owned(), with_mise), || InFolder::read(folder, with_mise, files).into())
        })
    }

    /// The nearest file that names the tool. The path of `folder` may lead through a symbolic link. The files above the
    /// real folder then decide, so that every way into the folder gives one version. A file above the link counts if
    /// there is no such file.
    pub fn nearest(&self, folder: &Path, tool: Tool, files: &Files) -> Found {
        let search = |folder: &Path| self.above(folder, files).find_map(|each| each.of(tool).clone());
        let Some(real) = files.real(folder).filter(|real| real != folder) else { return search(folder) };
        let (own, by_link) = match (search(&real), search(folder)) {
            (Some(Ok(own)), Some(Ok(by_link))) => (own, by_link),
            (own, by_link) => return own.or(by_link),
        };
        let holder = VersionFile::folder_of(&by_link.place().path).and_then(|holder| files.real(holder));
        let Some(holder) = holder else { return Some(Ok(own)) };
        if VersionFile::folder_of(&own.place().path) == Some(&holder) {
            // This is the same file, under the name that the user knows.
            return Some(Ok(by_link));
        }
        let text = |file: &VersionFile| file.entry().map_or("system".into(), |entry| entry.request.to_string());
        // Within one repository, a file above the link was written for this folder just as much.
        let is_rival = !real.starts_with(&holder)
            && files.repository(&holder).is_some_and(|top| real.starts_with(top))
            && text(&by_link) != text(&own);
        if is_rival {
            let both = [own, by_link].map(|file| format!("`{}` at {}", text(&file), file.place()));
            return Some(Err(Error::Conflict(both.into())));
        }
        Some(Ok(own))
    }
}
