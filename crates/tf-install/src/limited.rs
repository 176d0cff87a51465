//! Reads a file that the user named, up to a size limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Fails if the file has more than `limit` bytes. The error states the limit in whole MiB.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("the file is over the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}
