//! A file's bytes, and the items and places in it.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use super::encoding::why_not_text;
use super::tree::{Item, SyntaxError, TOO_DEEP};
use super::{hcl, json};
use crate::{Error, Place};

const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl File {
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

    /// False if the file is encrypted, binary, UTF-16 or UTF-32.
    pub fn is_text(&self) -> bool {
        why_not_text(&self.bytes).is_none()
    }

    /// The offset of the first character, after any BOM. Fails if the file is not text, or if its lines end in CR alone.
    pub fn start(&self) -> Result<usize, Error> {
        if let Some(problem) = why_not_text(&self.bytes) {
            return Err(self.invalid(0, problem));
        }
        if let Some(offset) = memchr::memchr(b'\r', &self.bytes).filter(|_| !self.bytes.contains(&b'\n'))
            && offset + 1 < self.bytes.len()
        {
            return Err(self.invalid(offset, "the file's lines end in CR alone; save it with LF or CRLF"));
        }
        Ok(if self.bytes.starts_with(BOM) { BOM.len() } else { 0 })
    }

    /// The file is read as JSON if its name ends in `.json`. An error can come after some items were visited.
    pub(crate) fn each_item<'a>(&'a self, mut visit: impl FnMut(Item<'a>)) -> Result<(), Error> {
        let read = if self.is_json() { json::body } else { hcl::body };
        let read = read(&self.bytes, self.start()?..self.bytes.len(), &mut visit);
        read.map_err(|SyntaxError { offset, problem }| match problem == TOO_DEEP {
            true => Error::Unevaluated { place: self.place(offset), problem },
            false => self.invalid(offset, problem),
        })
    }
}
