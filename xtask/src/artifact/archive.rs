//! A release's zip, which holds one executable and nothing else.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err::File;
use memchr::memmem;
use signed_sums::{Digest, HashingWriter};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipArchive, ZipWriter};

/// For a zip and for the binary in it; fifty times what the engine needs.
pub const MAX_SIZE: u64 = 256 << 20;
/// At this level, the zips are about as small as those that the `zip` command makes.
const LEVEL: i64 = 7;
const BUFFER: usize = 128 << 10;

pub fn check_size(what: &str, size: u64) -> Result<()> {
    ensure!(size <= MAX_SIZE, "{what} is {size} bytes, over the limit of {} MiB", MAX_SIZE >> 20);
    Ok(())
}

/// The zip's bytes depend on the binary's name and bytes alone. Returns the digest of what went in.
pub fn create(zip: &Path, name: &str, binary: &Path) -> Result<Digest> {
    check_size(name, fs_err::metadata(binary)?.len())?;
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(LEVEL))
        .last_modified_time(DateTime::DEFAULT)
        .system(System::Unix)
        .unix_permissions(0o755);
    let mut writer = ZipWriter::new(BufWriter::with_capacity(BUFFER, File::create(zip)?));
    writer.start_file(name, options)?;
    let mut hashing = HashingWriter::new(writer);
    io::copy(&mut BufReader::with_capacity(BUFFER, File::open(binary)?), &mut hashing)?;
    let (writer, digest) = hashing.finish();
    writer.finish()?.into_inner().map_err(io::IntoInnerError::into_error)?;
    Ok(digest)
}

pub struct Extracted {
    pub digest: Digest,
    /// What is wrong with the entry's name or mode; the binary can be examined all the same.
    pub faults: Vec<String>,
}

/// Unpacks the one entry to `destination`, whatever the entry is called.
pub fn extract(zip: &Path, expected_name: &str, destination: &Path) -> Result<Extracted> {
    let mut file = File::open(zip)?;
    let entries = declared_entries(&mut file)?;
    ensure!(entries == 1, "the zip holds {entries} entries, but must hold one executable");
    let mut archive =
        ZipArchive::new(BufReader::with_capacity(BUFFER, file)).context("the file is not a readable zip")?;
    ensure!(archive.len() == 1 && archive.offset() == 0, "the zip holds more than one executable");

    let mut entry = archive.by_index(0).context("the zip's entry cannot be read")?;
    let declared_size = entry.size();
    check_size("the zip's unpacked entry", declared_size)?;
    let mut faults = Vec::new();
    if entry.name_raw() != expected_name.as_bytes() {
        faults.push(format!(
            "the zip's entry is named {:?}, not {expected_name}",
            String::from_utf8_lossy(entry.name_raw())
        ));
    }
    // The type's bits may be absent, which means a plain file.
    let mode = entry.unix_mode().unwrap_or(0);
    if !matches!(mode, 0o755 | 0o100_755) {
        faults.push(format!("the zip's entry has mode {mode:o}, but must be a plain file with mode 755"));
    }

    let mut hashing = HashingWriter::new(File::create(destination)?);
    let mut bounded = BufReader::with_capacity(BUFFER, (&mut entry).take(declared_size + 1));
    let size = io::copy(&mut bounded, &mut hashing).context("the zip's entry cannot be unpacked")?;
    ensure!(size == declared_size, "the zip's entry does not have the {declared_size} bytes that it declares");
    Ok(Extracted { digest: hashing.finish().1, faults })
}

/// The count in the end record, read first because the zip crate would load millions of entries before it said so.
fn declared_entries(file: &mut File) -> Result<u16> {
    const LONGEST_END_RECORD: u64 = 22 + u16::MAX as u64;

    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LONGEST_END_RECORD)))?;
    file.read_to_end(&mut tail)?;
    let count = memmem::rfind(&tail, b"PK\x05\x06").and_then(|record| tail.get(record + 10..)?.first_chunk());
    count.map(|count| u16::from_le_bytes(*count)).context("the file is not a zip, or is cut short")
}
