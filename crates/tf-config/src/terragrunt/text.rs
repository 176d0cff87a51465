//! A string that remembers where its parts are written.

use std::ops::Range;
use std::sync::Arc;

use crate::File;

#[derive(Clone, Default)]
pub struct Text {
    value: String,
    /// In order. What a function or an escape yields has none.
    pieces: Vec<Piece>,
}

/// Bytes that stand in a file just as they do in the value.
#[derive(Clone)]
struct Piece {
    in_value: Range<usize>,
    file: Arc<File>,
    offset: usize,
}

impl Text {
    pub fn as_str(&self) -> &str {
        &self.value
    }

    /// The file and the bytes to edit in order to change this part of the value, if it is written in one piece.
    pub fn origin(&self, part: Range<usize>) -> Option<(&File, Range<usize>)> {
        let piece =
            self.pieces.iter().find(|each| each.in_value.start <= part.start && part.end <= each.in_value.end)?;
        let start = piece.offset + part.start - piece.in_value.start;
        Some((&piece.file, start..start + part.len()))
    }

    pub(super) fn computed(value: impl Into<String>) -> Self {
        Self { value: value.into(), pieces: Vec::new() }
    }

    pub(super) fn written(file: &Arc<File>, span: Range<usize>) -> Self {
        match str::from_utf8(&file.bytes[span.clone()]) {
            Ok("") => Self::default(),
            Ok(value) => {
                let piece = Piece { in_value: 0..value.len(), file: file.clone(), offset: span.start };
                Self { value: value.into(), pieces: vec![piece] }
            }
            Err(_) => Self::computed(String::from_utf8_lossy(&file.bytes[span])),
        }
    }

    pub(super) fn append(&mut self, other: Self) {
        let shift = self.value.len();
        let shifted = |each: Piece| Piece { in_value: each.in_value.start + shift..each.in_value.end + shift, ..each };
        self.pieces.extend(other.pieces.into_iter().map(shifted));
        self.value.push_str(&other.value);
    }
}
