//! A file's bytes, and the pins and places in it.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::tree::{Item, SyntaxError};
use crate::{Error, Pin, Place, hcl, json, pins};

/// Generated JSON configurations reach some tens of megabytes.
const MAX_SIZE: u64 = 256 << 20;
/// The size limit for version files and mise.toml, which are decoded in one piece.
const MAX_SMALL_SIZE: u64 = 1 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_up_to(path, MAX_SIZE)
    }

    fn read_up_to(path: &Path, limit: u64) -> Result<Self, Error> {
        let read = || {
            let file = std::fs::File::open(path)?;
            let size = file.metadata()?.len();
            let mut bytes = Vec::new();
            if size <= limit {
                bytes.try_reserve_exact(size as usize + 1)?;
            }
            if size > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
                return Err(io::Error::other(format!("the file is over the limit of {} MiB", limit >> 20)));
            }
            Ok(bytes)
        };
        read()
            .map(|bytes| Self { path: path.to_owned(), bytes })
            .map_err(|cause| Error::Read { path: path.into(), cause })
    }

    pub(crate) fn read_if_present(path: &Path) -> Result<Option<Self>, Error> {
        Self::if_present(Self::read(path))
    }

    /// Reads a file of at most 1 MiB, such as a version file. Returns None if the file does not exist.
    pub fn read_small_if_present(path: &Path) -> Result<Option<Self>, Error> {
        Self::if_present(Self::read_up_to(path, MAX_SMALL_SIZE))
    }

    fn if_present(read: Result<Self, Error>) -> Result<Option<Self>, Error> {
        match read {
            Err(Error::Read { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    /// Visits the file's pins in the order in which they are written. The file is read as JSON if its name ends in
    /// `.json`. An error can come after some pins were visited.
    pub fn each_pin(&self, mut visit: impl FnMut(Pin)) -> Result<(), Error> {
        self.each_item(|block| pins::find(&block, &mut visit))
    }

    /// The blanks and comments after the last code on a line. `offset` is the end of a value on that line.
    pub fn after_code(&self, offset: usize) -> Range<usize> {
        if self.is_json() { offset..offset } else { hcl::after_code(&self.bytes, offset.min(self.bytes.len())) }
    }

    fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|end| end == "json")
    }

    pub fn place(&self, offset: usize) -> Place {
        let before = self.bytes.get(..offset).unwrap_or(&self.bytes);
        Place { path: self.path.clone(), line: memchr::memchr_iter(b'\n', before).count() + 1 }
    }

    pub(crate) fn invalid(&self, offset: usize, problem: impl fmt::Display) -> Error {
        Error::Invalid { place: self.place(offset), problem: problem.to_string() }
    }

    /// The whole file as text, including any BOM. Fails unless the file is UTF-8 with LF or CRLF line ends.
    pub fn text(&self) -> Result<&str, Error> {
        self.start()?;
        str::from_utf8(&self.bytes)
            .map_err(|error| self.invalid(error.valid_up_to(), "the file is not UTF-8; save it as UTF-8"))
    }

    /// The offset of the first character, after any BOM. Fails if the file is UTF-16, or if its lines end in CR alone.
    pub fn start(&self) -> Result<usize, Error> {
        if matches!(self.bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..]) {
            return Err(self.invalid(0, "the file is UTF-16 or UTF-32; save it as UTF-8"));
        }
        if let Some(offset) = memchr::memchr(b'\r', &self.bytes).filter(|_| !self.bytes.contains(&b'\n'))
            && offset + 1 < self.bytes.len()
        {
            return Err(self.invalid(offset, "the file's lines end in CR alone; save it with LF or CRLF"));
        }
        Ok(if self.bytes.starts_with(BOM) { BOM.len() } else { 0 })
    }

    pub(crate) fn each_item<'a>(&'a self, mut visit: impl FnMut(Item<'a>)) -> Result<(), Error> {
        let read = if self.is_json() { json::body } else { hcl::body };
        let read = read(&self.bytes, self.start()?..self.bytes.len(), &mut visit);
        read.map_err(|SyntaxError { offset, problem }| self.invalid(offset, problem))
    }
}
