//! Fetches one commit into a bare scratch repository, and reads its files without checking them out.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::unpack::{self, MAX_DOWNLOAD};
use crate::remote::git::{Git, in_scratch};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const FETCHED: &str = "refs/fetched";
/// This overrides the module's own .gitattributes, which could name a filter program or hide files.
const ATTRIBUTES: &str = "* -filter -export-ignore -export-subst -text -ident -working-tree-encoding\n";

pub struct Checkout {
    repository: TempDir,
    pub commit: String,
}

/// Whether the text is a commit's whole id.
pub fn is_commit(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && is_hex(text)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Checkout {
    /// `name` is a ref, or a commit's id, which may be abbreviated.
    pub fn fetch(git: &Git<'_>, name: &str, repository: TempDir) -> Result<Self> {
        let is_special = |each: char| each.is_control() || " :*^~?[\\".contains(each);
        ensure!(!name.starts_with(['-', '+']) && !name.contains(is_special), "{name:?} cannot be the name of a ref");
        let path = repository.path();
        let local = |arguments: &[&str]| in_scratch(path, arguments).stdin_null().stderr_null().read();
        local(&["init", "--quiet", "--bare", "--template="]).context("cannot make a scratch repository with git")?;
        fs::create_dir_all(path.join("info")).and_then(|()| fs::write(path.join("info/attributes"), ATTRIBUTES))?;

        let is_within_size = || {
            let sizes = WalkDir::new(path).into_iter().flatten().filter_map(|entry| Some(entry.metadata().ok()?.len()));
            ensure!(sizes.sum::<u64>() <= MAX_DOWNLOAD, "the fetch is over the limit of {} MiB", MAX_DOWNLOAD >> 20);
            Ok(())
        };
        let fetch =
            |options: &[&str], refspecs: &[&str]| git.fetch(path, options, refspecs, (TIME_LIMIT, &is_within_size));
        let refspec = format!("{name}:{FETCHED}");
        let wanted = match fetch(&["--depth=1"], &[&refspec])? {
            Ok(()) => FETCHED,
            // A server may refuse a commit that no ref names, and none takes an abbreviated id.
            Err(_) if is_hex(name) => {
                fetch(&[], &["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"])?.map(|()| name)?
            }
            // A server of plain files cannot do a shallow fetch.
            Err(error) if error.to_string().contains("shallow") => fetch(&[], &[&refspec])?.map(|()| FETCHED)?,
            Err(error) => return Err(error),
        };
        is_within_size()?;
        let commit = local(&["rev-parse", "--verify", &format!("{wanted}^{{commit}}")]).ok().filter(|it| is_commit(it));
        Ok(Self { commit: commit.with_context(|| format!("the repository has no commit {name}"))?, repository })
    }

    pub fn unpack(&self, folder: &Path) -> Result<()> {
        let archive = in_scratch(self.repository.path(), &["archive", "--format=tar", &self.commit]);
        unpack::tar(archive.stdin_null().stderr_null().reader()?, folder)
    }
}
