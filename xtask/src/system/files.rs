//! Reading and writing files, with the path in every error and a bound on what is held in memory.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err::{self as fs, File};
use memchr::memmem::Finder;
use signed_sums::Digest;

/// The size limit for checksum lists, signatures, certificates, notes and manifests. Real ones are a few kilobytes.
pub const MAX_SMALL_FILE: u64 = 1 << 20;

pub fn digest(path: &Path) -> Result<Digest> {
    Ok(Digest::of_reader(File::open(path)?)?)
}

pub fn read_small(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut bounded = File::open(path)?.take(MAX_SMALL_FILE + 1);
    bounded.read_to_end(&mut bytes)?;
    ensure!(bounded.limit() > 0, "{} is over the limit of {} MiB", path.display(), MAX_SMALL_FILE >> 20);
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read_small(path)?).with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn read_toml(path: &Path) -> Result<toml::Table> {
    toml::from_str(&read_text(path)?).with_context(|| format!("cannot parse {}", path.display()))
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => Ok(result?),
    }
}

pub fn make_executable(path: &Path) -> Result<()> {
    #[cfg(unix)]
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    #[cfg(not(unix))]
    let permissions = fs::metadata(path)?.permissions();
    Ok(fs::set_permissions(path, permissions)?)
}

/// Also restores the executable bit, which a workflow's artifacts lose.
pub fn copy_executable(source: &Path, copy: &Path) -> Result<()> {
    fs::copy(source, copy)?;
    make_executable(copy)
}

pub fn link_folder(original: &Path, link: &Path) -> Result<()> {
    #[cfg(unix)]
    use fs_err::os::unix::fs::symlink;
    #[cfg(windows)]
    use fs_err::os::windows::fs::symlink_dir as symlink;

    if fs::read_link(link).ok().as_deref() != Some(original) {
        remove_if_present(link)?;
        symlink(original, link)?;
    }
    Ok(())
}

/// Up to `length` bytes from each place where `marker` starts, without holding the file in memory.
pub fn find_marked(path: &Path, marker: &[u8], length: u64) -> Result<Vec<Vec<u8>>> {
    const CHUNK: u64 = 256 << 10;
    const MAX_PLACES: usize = 100;

    let mut file = File::open(path)?;
    let mut read_at = |start: u64, length: u64, buffer: &mut Vec<u8>| {
        buffer.clear();
        file.seek(SeekFrom::Start(start)).and_then(|_| (&file).take(length).read_to_end(buffer))
    };
    let finder = Finder::new(marker);
    let (mut found, mut chunk, mut start) = (Vec::new(), Vec::new(), 0);
    // Chunks overlap by one byte less than the marker, so each marker is whole in exactly one chunk.
    while read_at(start, CHUNK + marker.len() as u64 - 1, &mut chunk)? > 0 {
        for offset in finder.find_iter(&chunk) {
            ensure!(
                found.len() < MAX_PLACES,
                "{} contains the text {:?} more than {MAX_PLACES} times, which is over the limit",
                path.display(),
                String::from_utf8_lossy(marker)
            );
            let mut text = Vec::new();
            read_at(start + offset as u64, length, &mut text)?;
            found.push(text);
        }
        start += CHUNK;
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn an_error_names_the_file_and_the_cause() {
        let folder = tempfile::tempdir().unwrap();
        for (path, cause) in [(folder.path().join("absent"), "No such file"), (folder.path().into(), "Is a directory")]
        {
            for error in [digest(&path).err(), read_small(&path).err(), find_marked(&path, b"x", 1).err()] {
                let message = error.unwrap().to_string();
                assert!(message.contains(path.to_str().unwrap()) && message.contains(cause), "{message}");
            }
        }
    }

    #[test]
    fn a_marker_is_found_once_wherever_it_meets_a_chunk_boundary() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for offset in (256 << 10) - 8..(256 << 10) + 2 {
            fs::write(&file, [vec![0; offset], b"MARKER text".to_vec()].concat()).unwrap();
            assert_eq!(find_marked(file.path(), b"MARKER", 9).unwrap(), [b"MARKER te"], "at {offset}");
        }
    }
}
