//! Bytes to text, a read at a time. Terragrunt drops a stream that carries invalid UTF-8.

use std::mem;

#[derive(Default)]
pub struct Decoder {
    /// The start of a character that the next read may complete.
    pending: Vec<u8>,
}

impl Decoder {
    /// The text that is complete so far, with U+FFFD for whatever can never be valid.
    pub fn decode(&mut self, bytes: &[u8]) -> String {
        let mut complete = mem::take(&mut self.pending);
        complete.extend_from_slice(bytes);
        self.pending = complete.split_off(complete.len() - unfinished_length(&complete));
        lossy(complete)
    }

    /// What is left when the input has ended.
    pub fn finish(&mut self) -> String {
        lossy(mem::take(&mut self.pending))
    }
}

/// How many of the last bytes begin a character without ending it.
fn unfinished_length(bytes: &[u8]) -> usize {
    let is_cut_short = |tail| str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    (1..=bytes.len().min(3)).find(|length| is_cut_short(&bytes[bytes.len() - length..])).unwrap_or(0)
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_the_reads_never_changes_the_text() {
        let cases: [(&[u8], &str); 5] = [
            ("aé│🦀z".as_bytes(), "aé│🦀z"),
            (b"a\xffb\x80", "a\u{fffd}b\u{fffd}"),
            (b"\xe2\x94\xe2\x94\x82", "\u{fffd}│"),
            (b"\xed\xa0\x80", "\u{fffd}\u{fffd}\u{fffd}"),
            (b"cut \xf0\x9f\xa6", "cut \u{fffd}"),
        ];
        for (bytes, expected) in cases {
            for size in 1..=bytes.len() {
                let mut decoder = Decoder::default();
                let text: String = bytes.chunks(size).map(|read| decoder.decode(read)).collect();
                assert_eq!(text + &decoder.finish(), expected, "in reads of {size}");
            }
        }
    }

    #[test]
    fn only_an_unfinished_character_is_held_back() {
        assert_eq!(Decoder::default().decode(b"\xff value: \xe2\x94"), "\u{fffd} value: ");
    }
}
