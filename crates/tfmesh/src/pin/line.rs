//! The line that holds a pin, as a plan shows it.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use tf_config::File;

use crate::address::redacted;

/// In bytes.
const LONGEST_SHOWN: usize = 1000;

#[derive(Clone)]
pub struct Line {
    pub number: usize,
    /// Without credentials, and safe for a terminal.
    pub shown: String,
}

/// Counts on from the last line that was asked for, so it needs neither a table nor a pass for each pin.
pub struct Lines<'a> {
    bytes: &'a [u8],
    /// One line of JSON can hold a whole configuration, with all its secrets.
    is_json: bool,
    offset: usize,
    number: usize,
}

impl<'a> Lines<'a> {
    pub fn of(file: &'a File) -> Self {
        let is_json = file.path.extension().is_some_and(|end| end == "json");
        Self { bytes: &file.bytes, is_json, offset: 0, number: 1 }
    }

    /// A line is shown whole or gives way to `value`, since half a URL would not show where its password is.
    pub fn at(&mut self, offset: usize, value: &str) -> Line {
        let passed = memchr_iter(b'\n', &self.bytes[offset.min(self.offset)..offset.max(self.offset)]).count();
        self.number = if offset < self.offset { self.number - passed } else { self.number + passed };
        self.offset = offset;
        let text = match self.around(offset) {
            Some(line) => String::from_utf8_lossy(&self.bytes[line]),
            None => format!("… {value} …").into(),
        };
        let shown = redacted(text.trim_start_matches('\u{feff}').trim()).replace(char::is_control, " ");
        Line { number: self.number, shown }
    }

    /// The line, if it may be shown.
    pub fn around(&self, offset: usize) -> Option<Range<usize>> {
        let (from, to) = (offset.saturating_sub(LONGEST_SHOWN + 1), self.bytes.len().min(offset + LONGEST_SHOWN + 1));
        let start = memrchr(b'\n', &self.bytes[from..offset]).map_or(from, |at| from + at + 1);
        let end = memchr(b'\n', &self.bytes[offset..to]).map_or(to, |at| offset + at);
        (!self.is_json && end - start <= LONGEST_SHOWN).then_some(start..end)
    }
}
