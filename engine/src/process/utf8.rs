//! Bytes to text, a read at a time. Terragrunt drops a stream that carries invalid UTF-8.

use std::sync::mpsc::{self, Receiver};

use utf8_zero::LossyDecoder;

type Callback = Box<dyn FnMut(&str) + Send>;

pub struct Decoder {
    /// `None` once the input has ended.
    input: Option<LossyDecoder<Callback>>,
    decoded: Receiver<String>,
}

impl Decoder {
    pub fn new() -> Self {
        let (sender, decoded) = mpsc::channel();
        Self { input: Some(LossyDecoder::new(Box::new(move |text| drop(sender.send(text.to_owned()))))), decoded }
    }

    /// The text that is complete so far, with U+FFFD for whatever can never be valid. `None` is the end of the input.
    pub fn decode(&mut self, bytes: Option<&[u8]>) -> String {
        match (&mut self.input, bytes) {
            (Some(input), Some(bytes)) => input.feed(bytes),
            // A dropped `LossyDecoder` replaces the character that it was holding back.
            _ => self.input = None,
        }
        self.decoded.try_iter().collect()
    }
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
                let mut decoder = Decoder::new();
                let text: String = bytes.chunks(size).map(|read| decoder.decode(Some(read))).collect();
                assert_eq!(text + &decoder.decode(None), expected, "in reads of {size}");
            }
        }
    }

    #[test]
    fn only_an_unfinished_character_is_held_back() {
        assert_eq!(Decoder::new().decode(Some(b"\xff value: \xe2\x94")), "\u{fffd} value: ");
    }
}
