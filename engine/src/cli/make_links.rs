//! The `link` command.

use std::path::{self, Path};
use std::{env, fs, io, process};

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use tf_versions::Tool;

use super::hand_over::DEPTH;
use crate::stamp::NAME;

/// Larger than any build of the engine.
const MAX_SIZE: u64 = 256 << 20;

/// Makes both links, and returns their paths, one a line. Makes neither if another program has one of the names.
pub fn in_folder(folder: &Path) -> Result<String> {
    let (engine, folder) =
        (env::current_exe().context("cannot find the engine's own executable")?, path::absolute(folder)?);
    let links = Tool::BOTH.map(|tool| folder.join(format!("{}{}", tool.program(), env::consts::EXE_SUFFIX)));
    for link in &links {
        ensure!(
            link.symlink_metadata().is_err() || stands_for_an_engine(link),
            "{} is another program, so no link was made. Choose a folder that holds no `terraform` and no `tofu`",
            link.display()
        );
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for link in links.iter().filter(|link| !same_file::is_same_file(link, &engine).unwrap_or(false)) {
        // The link is renamed into place, so that a run at the same moment finds either the old link or the new one.
        let staged = link.with_extension(format!("{}.partial", process::id()));
        let made = make(&engine, &staged).and_then(|()| fs::rename(&staged, link));
        // This is needed after a success too: renaming a hard link onto another hard link of the same file keeps both.
        let _ = fs::remove_file(&staged);
        made.with_context(|| format!("cannot create the link {}", link.display()))?;
    }
    Ok(links.iter().map(|link| format!("{}\n", link.display())).collect())
}

/// Whether the path is any release of the engine, or a link to an engine that has been deleted.
fn stands_for_an_engine(path: &Path) -> bool {
    let Ok(file) = path.metadata() else {
        let target = fs::read_link(path).unwrap_or_default();
        return target.file_name().is_some_and(|name| name.to_string_lossy().starts_with(NAME));
    };
    let is_engine = |bytes: Vec<u8>| {
        !bytes.starts_with(b"#!") && [NAME, DEPTH].iter().all(|text| memmem::find(&bytes, text.as_bytes()).is_some())
    };
    file.is_file() && file.len() <= MAX_SIZE && fs::read(path).is_ok_and(is_engine)
}

#[cfg(unix)]
fn make(engine: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(engine, link)
}

/// On Windows a symbolic link needs a privilege, so this makes a hard link. Across drives, only a copy works.
#[cfg(windows)]
fn make(engine: &Path, link: &Path) -> io::Result<()> {
    fs::hard_link(engine, link).or_else(|_| fs::copy(engine, link).map(drop))
}
