//! The line that holds a pin, as a plan shows it.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use tf_config::File;

use crate::output::redacted;

/// The longest line that a plan shows, in bytes.
const LONGEST_SHOWN: usize = 1000;

#[derive(Clone)]
pub struct Line {
    pub number: usize,
    /// The line's text, without credentials and without control characters.
    pub shown: String,
}

/// Finds line numbers by counting from the previous request. That needs no table of lines, and no pass over the file
/// for each pin.
pub struct Lines<'a> {
    bytes: &'a [u8],
    /// A line of JSON is never shown, because one line can hold a whole configuration with all its secrets.
    is_json: bool,
    offset: usize,
    number: usize,
}

impl<'a> Lines<'a> {
    pub fn of(file: &'a File) -> Self {
        let is_json = file.path.extension().is_some_and(|end| end == "json");
        Self { bytes: &file.bytes, is_json, offset: 0, number: 1 }
    }

    /// A line that is too long is replaced by `value` and is never cut, because the password in half a URL could not be
    /// recognized and hidden.
    pub fn at(&mut self, offset: usize, value: &str) -> Line {
        let passed = memchr_iter(b'\n', &self.bytes[offset.min(self.offset)..offset.max(self.offset)]).count();
        self.number = if offset < self.offset { self.number - passed } else { self.number + passed };
        self.offset = offset;
        let line = self.around(offset).map(|line| String::from_utf8_lossy(&self.bytes[line]));
        let text = line.filter(|line| !has_other_values(line)).unwrap_or_else(|| format!("… {value} …").into());
        let shown = redacted(text.trim_start_matches('\u{feff}').trim()).replace(char::is_control, " ");
        Line { number: self.number, shown }
    }

    /// The span of the line at `offset`, or None if the line may not be shown.
    pub fn around(&self, offset: usize) -> Option<Range<usize>> {
        let from = offset.saturating_sub(LONGEST_SHOWN + 1);
        let to = self.bytes.len().min(offset + LONGEST_SHOWN + 1);
        let start = memrchr(b'\n', &self.bytes[from..offset]).map_or(from, |at| from + at + 1);
        let end = memchr(b'\n', &self.bytes[offset..to]).map_or(to, |at| offset + at);
        (!self.is_json && end - start <= LONGEST_SHOWN).then_some(start..end)
    }
}

/// Whether the line sets more than the pin, as `{ ref = "v1.0.0", password = "…" }` does. Another value may be a secret.
fn has_other_values(line: &str) -> bool {
    let mut keys = Vec::new();
    let mut is_in_string = false;
    let mut rest = line.char_indices();
    while let Some((at, each)) = rest.next() {
        match each {
            // A string with line ends, such as the `contents` of a `generate` block, holds a whole file.
            '\\' if is_in_string && matches!(rest.next(), Some((_, 'n'))) => return true,
            '"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            '#' => break,
            '/' if line[at..].starts_with("//") => break,
            '=' | ':' if !line[at + 1..].trim_start().starts_with('{') => {
                keys.push(line[..at].trim_end().trim_end_matches('"'));
            }
            _ => {}
        }
    }
    let is_part_of_a_pin =
        |key: &&str| ["source", "version", "configuration_aliases"].iter().any(|own| key.ends_with(own));
    keys.len() > 1 && !keys.iter().all(is_part_of_a_pin)
}
