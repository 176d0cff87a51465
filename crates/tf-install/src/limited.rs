//! Reads a file that the user named, up to a size limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Fails if the file has more than `limit` bytes. The error states the limit in whole MiB.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    // Opening a FIFO waits for a writer. /dev/stdin and the pipe of a shell's `<(COMMAND)` already have one.
    let is_the_shells = path.starts_with("/dev") || path.starts_with("/proc/self/fd");
    if !is_the_shells && path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("the file is over the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}
