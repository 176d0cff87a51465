//! Taking the one binary out of a verified archive. No name in the archive ever becomes a path.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::bufread::GzDecoder;
use zip::ZipArchive;

use crate::Error;

/// The binaries are about 100 MB.
const MAX_BINARY: u64 = 2 << 30;
const BUFFER: usize = 256 << 10;

/// Extracts the entry that has the same file name as `destination`.
pub fn extract(archive: &Path, archive_name: &str, destination: &Path) -> Result<(), Error> {
    let wanted = destination.file_name().unwrap_or_default().to_string_lossy();
    let unpack = || {
        let file = BufReader::with_capacity(BUFFER, File::open(archive)?);
        if archive_name.ends_with(".zip") {
            let mut zip = ZipArchive::new(file)?;
            let entry = zip.by_name(&wanted)?;
            return if entry.is_file() { save(entry, destination) } else { Err(io::ErrorKind::NotFound.into()) };
        }
        for entry in tar::Archive::new(GzDecoder::new(file)).entries()? {
            let entry = entry?;
            let path = entry.path()?;
            if entry.header().entry_type().is_file() && path.strip_prefix(".").unwrap_or(&path) == Path::new(&*wanted) {
                return save(entry, destination);
            }
        }
        Err(io::ErrorKind::NotFound.into())
    };
    unpack().map_err(|cause| match cause.raw_os_error() {
        Some(_) => Error::Store { path: destination.into(), cause },
        None => Error::Invalid(format!("cannot extract `{wanted}` from {archive_name}: {cause}")),
    })
}

fn save(entry: impl Read, destination: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    let mut file = options.write(true).create_new(true).open(destination)?;
    if io::copy(&mut BufReader::with_capacity(BUFFER, entry.take(MAX_BINARY + 1)), &mut file)? > MAX_BINARY {
        return Err(io::Error::other(format!("the unpacked file is over the limit of {} GiB", MAX_BINARY >> 30)));
    }
    // Without this, a power cut after the rename could leave an empty binary in the store.
    file.sync_all()
}
