//! The line that holds a pin, as a plan shows it.

use crate::address::redacted;

/// In bytes.
const LONGEST_SHOWN: usize = 1000;

pub struct Line {
    pub number: usize,
    /// Without credentials, and safe for a terminal.
    pub shown: String,
}

pub struct Lines<'a> {
    bytes: &'a [u8],
    /// The last one is the end of the file.
    ends: Vec<usize>,
    /// One line of JSON can hold a whole configuration, with all its secrets.
    is_json: bool,
}

impl<'a> Lines<'a> {
    pub fn of(bytes: &'a [u8], is_json: bool) -> Self {
        Self { bytes, ends: memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]).collect(), is_json }
    }

    /// A line is shown whole or gives way to `value`, since half a URL would not show where its password is.
    pub fn at(&self, offset: usize, value: &str) -> Line {
        let index = self.ends.partition_point(|end| *end < offset);
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous] + 1);
        let text = match &self.bytes[start..self.ends[index]] {
            line if !self.is_json && line.len() <= LONGEST_SHOWN => String::from_utf8_lossy(line),
            _ => format!("… {value} …").into(),
        };
        let shown = redacted(text.trim_start_matches('\u{feff}').trim()).replace(char::is_control, " ");
        Line { number: index + 1, shown }
    }
}
