//! Takes the configuration files out of a package. No name in the package can lead out of the folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

use crate::settings::is_code;

/// The limit for an archive, and for what git fetches. Most modules have less than one megabyte.
pub const MAX_DOWNLOAD: u64 = 256 << 20;
const MAX_UNPACKED: u64 = 1 << 30;
/// The limit for a package's configuration files together.
const MAX_KEPT: u64 = 64 << 20;
const MAX_ENTRIES: usize = 100_000;
const MAX_DEPTH: usize = 64;

struct Unpacker<'a> {
    folder: &'a Path,
    entries: usize,
    kept: u64,
}

/// The format is told by the first bytes.
pub fn archive(file: File, folder: &Path) -> Result<()> {
    let mut file = BufReader::new(file);
    match file.fill_buf()? {
        [0x1f, 0x8b, ..] => tar(MultiGzDecoder::new(file), folder),
        [b'P', b'K', ..] => {
            let mut zip = ZipArchive::new(file).context("the zip cannot be read")?;
            let mut unpacker = Unpacker { folder, entries: 0, kept: 0 };
            for index in 0..zip.len() {
                let entry = zip.by_index(index)?;
                let path = unpacker.admit(Path::new(&*String::from_utf8_lossy(entry.name_raw())))?;
                if !entry.is_dir() {
                    unpacker.file(&path, entry)?;
                }
            }
            Ok(())
        }
        _ => bail!("the download is neither a zip nor a tar.gz"),
    }
}

/// A folder is made only for the files in it. So a git submodule is missing, and is not taken for an empty module.
pub fn tar(stream: impl Read, folder: &Path) -> Result<()> {
    let mut unpacker = Unpacker { folder, entries: 0, kept: 0 };
    let mut archive = tar::Archive::new(stream.take(MAX_UNPACKED));
    let mut links = Vec::new();
    let mut read_all = || {
        for entry in archive.entries()? {
            let entry = entry.context("the archive cannot be read")?;
            let path = unpacker.admit(&entry.path()?)?;
            let kind = entry.header().entry_type();
            if let Some(target) = entry.link_name()?.filter(|_| kind.is_symlink()) {
                fs::create_dir_all(path.parent().unwrap_or(folder))?;
                links.push((path, target.into_owned()));
            } else if kind.is_file() {
                unpacker.file(&path, entry)?;
            }
        }
        anyhow::Ok(())
    };
    let read = read_all();
    // A stream reports its own failure only at its end.
    let mut rest = archive.into_inner();
    let read = read.and_then(|()| Ok(io::copy(&mut rest, &mut io::sink())?));
    ensure!(rest.limit() > 0, "the package unpacks to more than the limit of {} GiB", MAX_UNPACKED >> 30);
    read?;
    // Links come last, so that nothing is written through one. tf-config follows none that leads outside.
    links.iter().try_for_each(|(path, target)| link(path, target))
}

impl Unpacker<'_> {
    fn admit(&mut self, name: &Path) -> Result<PathBuf> {
        self.entries += 1;
        ensure!(self.entries <= MAX_ENTRIES, "the package holds more than the limit of {MAX_ENTRIES} files");
        let is_plain = name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(is_plain, "the package holds {name:?}, which leads outside it");
        ensure!(
            name.components().count() <= MAX_DEPTH,
            "the package nests deeper than the limit of {MAX_DEPTH} folders"
        );
        Ok(self.folder.join(name))
    }

    fn file(&mut self, path: &Path, contents: impl Read) -> Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
        if has_code(path) {
            self.kept += io::copy(&mut contents.take(MAX_KEPT + 1 - self.kept), &mut File::create(path)?)?;
            ensure!(self.kept <= MAX_KEPT, "the package's configuration is over the limit of {} MiB", MAX_KEPT >> 20);
        }
        Ok(())
    }
}

fn has_code(path: &Path) -> bool {
    path.file_name().is_some_and(|name| is_code(&name.to_string_lossy()))
}

#[cfg(unix)]
fn link(path: &Path, target: &Path) -> Result<()> {
    std::os::unix::fs::symlink(target, path).context("the package has a link that cannot be made")
}

/// A call into a linked folder then finds no folder, and is unknown.
#[cfg(not(unix))]
fn link(path: &Path, _: &Path) -> Result<()> {
    ensure!(!has_code(path), "the package has a link in place of a configuration file");
    Ok(())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn header(name: &str, kind: tar::EntryType, size: u64) -> Vec<u8> {
        let mut header = tar::Header::new_gnu();
        header.set_path(name).unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        header.as_bytes().to_vec()
    }

    #[test]
    fn an_endless_archive_is_refused_at_a_limit_that_is_named() {
        for (start, limit) in [
            (header("main.tf", tar::EntryType::Regular, 4 << 30), "configuration is over the limit of 64 MiB"),
            (header("film.mp4", tar::EntryType::Regular, 4 << 30), "unpacks to more than the limit of 1 GiB"),
            (header("a", tar::EntryType::Directory, 0).repeat(MAX_ENTRIES + 1), "the limit of 100000 files"),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let error = tar(start.chain(File::open("/dev/zero").unwrap()), folder.path()).unwrap_err().to_string();
            assert!(error.ends_with(limit), "{error}");
        }
    }
}
