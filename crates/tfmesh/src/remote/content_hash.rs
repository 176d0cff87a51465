//! Computes a provider's `h1:` hash, which covers the files inside the provider's zip.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use signed_sums::{Digest, HashingWriter};
use zip::ZipArchive;

/// The size limit for a zip, and for all its files together. The largest providers unpack to 800 MB.
pub const MAX_SIZE: u64 = 2 << 30;
/// A provider is a program and a few documents.
const MAX_FILES: usize = 1000;
const BUFFER: usize = 128 << 10;

/// Nothing is unpacked to disk, and memory does not grow with the files.
pub fn of_zip(zip: File) -> Result<String> {
    let mut archive =
        ZipArchive::new(BufReader::with_capacity(BUFFER, zip)).context("the download is not a readable zip")?;
    ensure!(archive.len() <= MAX_FILES, "the zip holds more than the limit of {MAX_FILES} files");
    let mut declared: u64 = 0;
    for index in 0..archive.len() {
        declared = declared.saturating_add(archive.by_index_raw(index)?.size());
    }
    ensure!(declared <= MAX_SIZE, "the zip would unpack to {declared} bytes, over the limit of {} GiB", MAX_SIZE >> 30);

    let mut digests = BTreeMap::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        if entry.is_dir() {
            continue;
        }
        let name = plain_name(entry.name_raw())?;
        let size = entry.size();
        let mut hashing = HashingWriter::new(io::sink());
        let read = io::copy(&mut BufReader::with_capacity(BUFFER, (&mut entry).take(size + 1)), &mut hashing);
        let read = read.with_context(|| format!("{name:?} cannot be unpacked"))?;
        ensure!(read == size, "{name:?} does not have the {size} bytes that the zip declares");
        ensure!(digests.insert(name.clone(), hashing.finish().1).is_none(), "the zip holds {name:?} twice");
    }
    ensure!(!digests.is_empty(), "the zip holds no file");
    let lines = String::from_iter(digests.iter().map(|(name, digest)| format!("{digest}  {name}\n")));
    Ok(format!("h1:{}", BASE64_STANDARD.encode(Digest::of(lines.as_bytes()).as_bytes())))
}

/// The name that the file has once Terraform has unpacked it.
fn plain_name(raw: &[u8]) -> Result<String> {
    let name = str::from_utf8(raw).context("a file name in the zip is not UTF-8")?;
    let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    ensure!(!parts.contains(&"..") && !name.contains('\n'), "Terraform would not unpack a file named {name:?}");
    Ok(parts.join("/"))
}
