//! The paths that .gitignore files exclude. The files apply even outside a git repository.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use tf_config::File;

/// The .gitignore files that apply in one folder, nearest first. Paths are absolute.
#[derive(Clone, Default)]
pub struct Ignored(Option<Arc<(Gitignore, Ignored)>>);

impl Ignored {
    /// Adds the .gitignore of `folder`, if there is one. Fails unless every line of that file can be obeyed.
    pub fn add_that_of(&mut self, folder: &Path) -> Result<()> {
        let lines = read(folder).map_err(|error| {
            anyhow!(
                "{error}. tfmesh cannot tell which paths to skip; correct the file, or skip its folder with --exclude"
            )
        })?;
        if let Some(lines) = lines {
            *self = Self(Some(Arc::new((lines, self.clone()))));
        }
        Ok(())
    }

    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let files = std::iter::successors(self.0.as_deref(), |(_, above)| above.0.as_deref());
        let verdict = files.map(|(lines, _)| lines.matched(path, is_folder)).find(|verdict| !verdict.is_none());
        verdict.is_some_and(|verdict| verdict.is_ignore())
    }
}

/// The files that git tracks although a .gitignore names them. Without git's answer, there are none.
pub fn tracked_anyway(repository: &Path) -> Vec<PathBuf> {
    let git = duct::cmd!(
        "git",
        "-c",
        "core.fsmonitor=false",
        "ls-files",
        "-z",
        "--cached",
        "--ignored",
        "--exclude-standard"
    );
    let listing = git.dir(repository).stdin_null().stderr_null().stdout_capture().run().map(|output| output.stdout);
    String::from_utf8_lossy(&listing.unwrap_or_default()).split_terminator('\0').map(|it| repository.join(it)).collect()
}

fn read(folder: &Path) -> Result<Option<Gitignore>> {
    let path = folder.join(".gitignore");
    if path.is_dir() {
        return Ok(None);
    }
    let Some(file) = File::read_small_if_present(&path)? else { return Ok(None) };
    let mut builder = GitignoreBuilder::new(folder);
    for (number, line) in (1..).zip(String::from_utf8_lossy(&file.bytes[file.start()?..]).lines()) {
        let added = as_glob(line).and_then(|glob| Ok(builder.add_line(None, &glob).map(drop)?));
        added.map_err(|cause| anyhow!("{}:{number}: {cause}", path.display()))?;
    }
    // The only failure left is the size limit of the compiled patterns.
    builder.build().map(Some).map_err(|_| anyhow!("{} has too many patterns with wildcards", path.display()))
}

/// Rewrites a line so that the `ignore` crate reads it as git does.
fn as_glob(line: &str) -> Result<String> {
    if line.starts_with('#') {
        return Ok(String::new());
    }
    let mut glob = String::new();
    let mut rest = line.chars();
    let mut is_in_brackets = false;
    while let Some(each) = rest.next() {
        match each {
            '\\' => match rest.next() {
                Some(escaped) => glob.extend([each, escaped]),
                // In git, a line that ends in a backslash matches nothing.
                None => return Ok(String::new()),
            },
            // Git has no `{a,b}`, so a template's folder such as `{{name}}` is a plain name.
            '{' | '}' if !is_in_brackets => glob.extend(['\\', each]),
            '[' | ']' => {
                let is_class = each == '[' && is_in_brackets && rest.as_str().starts_with(':');
                ensure!(!is_class, "a class such as `[:digit:]` is not supported; write a range such as `0-9`");
                is_in_brackets = each == '[';
                glob.push(each);
            }
            _ => glob.push(each),
        }
    }
    Ok(glob)
}
