//! A string that remembers where its parts are written.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::{Error, File, Place, Span};

#[derive(Clone, Default)]
pub struct Text {
    value: String,
    /// In the order of the value. Text that comes from a function or an escape sequence has no piece.
    pieces: Vec<Piece>,
    /// In the order of the value. Only text from `Evaluation::pinned` has gaps.
    gaps: Vec<Gap>,
}

/// A part of the value that is written in a file, byte for byte.
#[derive(Clone)]
pub struct Piece {
    pub in_value: Range<usize>,
    pub file: Arc<File>,
    pub offset: usize,
    /// The offset in the file after the string that holds this piece, including the closing quote.
    pub string_end: usize,
}

/// An expression that could not be evaluated. The value holds the expression's source text in its place.
#[derive(Clone)]
struct Gap {
    in_value: Range<usize>,
    problem: Arc<str>,
    /// See [`Text::is_unevaluated`].
    is_unevaluated: bool,
    expression: Option<(Arc<File>, Range<usize>)>,
}

impl Text {
    pub fn as_str(&self) -> &str {
        &self.value
    }

    /// The file and the bytes to edit in order to change this part of the value, if it is written in one piece.
    pub fn origin(&self, part: Range<usize>) -> Option<(&File, Range<usize>)> {
        let piece = self.piece_at(part.start).filter(|piece| part.end <= piece.in_value.end)?;
        let start = piece.offset + part.start - piece.in_value.start;
        Some((&piece.file, start..start + part.len()))
    }

    /// The piece that holds this byte of the value.
    pub fn piece_at(&self, offset: usize) -> Option<&Piece> {
        let index = self.pieces.partition_point(|piece| piece.in_value.end <= offset);
        self.pieces.get(index).filter(|piece| piece.in_value.start <= offset)
    }

    /// If there is a gap in this part of the value, the reason why it could not be evaluated.
    pub fn problem_in(&self, part: Range<usize>) -> Option<&str> {
        let index = self.gaps.partition_point(|gap| gap.in_value.end <= part.start);
        self.gaps.get(index).filter(|gap| gap.in_value.start < part.end).map(|gap| &*gap.problem)
    }

    pub fn problem(&self) -> Option<&str> {
        self.problem_in(0..self.value.len())
    }

    /// Whether a gap is an expression that Terragrunt could evaluate, such as a call of `get_env`. Other gaps refer to
    /// something that is missing, so Terragrunt could not run the file in this folder either.
    pub fn is_unevaluated(&self) -> bool {
        self.gaps.iter().any(|gap| gap.is_unevaluated)
    }

    /// Where each gap is in the value, in order.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = Range<usize>> {
        self.gaps.iter().map(|gap| gap.in_value.clone())
    }

    /// The value with a `_` for each byte of a gap, so that a `?` or `/` inside an expression is not mistaken for part
    /// of an address.
    pub fn masked(&self) -> Cow<'_, str> {
        let mut text = Cow::Borrowed(self.value.as_str());
        for Gap { in_value, .. } in &self.gaps {
            text.to_mut().replace_range(in_value.clone(), &"_".repeat(in_value.len()));
        }
        text
    }

    /// The line to show for this part of the value: where its first digit is written, as that may be in a local.
    pub(crate) fn place_of(&self, part: Range<usize>) -> Option<Place> {
        let digit = self.value.get(part.clone())?.find(|each: char| each.is_ascii_digit());
        let start = part.start + digit.unwrap_or(0);
        self.origin(start..start + 1).map(|(file, bytes)| file.place(bytes.start))
    }

    /// The bytes that hold the end of this part of the value, without any blanks after it.
    pub(crate) fn span_of_end(&self, part: Range<usize>) -> Option<Span> {
        let end = part.start + self.value.get(part.clone())?.trim_end().len();
        let piece = self.piece_at(end.checked_sub(1).filter(|_| end > part.start)?)?;
        let (file, bytes) = self.origin(piece.in_value.start.max(part.start)..end)?;
        Some(Span { path: file.path.clone(), bytes })
    }

    /// Whether the end of `other` is written in the same place as some of this text.
    pub(crate) fn takes_from(&self, other: &Self) -> bool {
        let is_same = |one: &Piece, last: &Piece| one.string_end == last.string_end && one.file.path == last.file.path;
        other.pieces.last().is_some_and(|last| self.pieces.iter().any(|piece| is_same(piece, last)))
    }

    pub(crate) fn computed(value: impl Into<String>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }

    pub(crate) fn unknown(written: &[u8], problem: &str, is_unevaluated: bool) -> Self {
        let value = String::from_utf8_lossy(written).into_owned();
        let gap = Gap { in_value: 0..value.len(), problem: problem.into(), is_unevaluated, expression: None };
        Self { gaps: vec![gap], value, pieces: Vec::new() }
    }

    /// Records where the expression that could not be evaluated is written.
    pub(crate) fn written_at(mut self, file: &Arc<File>, span: Range<usize>) -> Self {
        self.gaps.iter_mut().for_each(|gap| gap.expression = Some((file.clone(), span.clone())));
        self
    }

    pub(crate) fn failed_expressions(&self) -> impl Iterator<Item = &(Arc<File>, Range<usize>)> {
        self.gaps.iter().filter_map(|gap| gap.expression.as_ref())
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = (Arc<File>, Range<usize>)> {
        self.pieces.iter().map(|piece| (piece.file.clone(), piece.offset..piece.offset + piece.in_value.len()))
    }

    pub(crate) fn failed(written: &[u8], error: &Error) -> Self {
        Self::unknown(written, &error.problem(), error.is_beyond_this_crate())
    }

    /// A gap for the expression at `span`, which failed with `error`.
    pub(crate) fn failed_at(written: &[u8], error: &Error, file: &Arc<File>, span: Range<usize>) -> Self {
        let text = Self::failed(written, error);
        // The expression depends on none of the values that the object has.
        if matches!(error, Error::NoSuchKey { .. }) { text } else { text.written_at(file, span) }
    }

    /// The text with each gap's problem replaced.
    pub(crate) fn explained(mut self, problem: &str) -> Self {
        self.gaps.iter_mut().for_each(|gap| gap.problem = problem.into());
        self
    }

    /// A comment in a heredoc may be in any encoding. Only the bytes that are not UTF-8 lose their link to the file.
    pub(crate) fn append_written(&mut self, file: &Arc<File>, span: Range<usize>, string_end: usize) {
        let mut offset = span.start;
        for chunk in file.bytes[span].utf8_chunks() {
            let in_value = self.value.len()..self.value.len() + chunk.valid().len();
            if !in_value.is_empty() {
                self.pieces.push(Piece { in_value, file: file.clone(), offset, string_end });
            }
            self.value.push_str(chunk.valid());
            if !chunk.invalid().is_empty() {
                self.value.push(char::REPLACEMENT_CHARACTER);
            }
            offset += chunk.valid().len() + chunk.invalid().len();
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        let shift = self.value.len();
        let shifted = |part: Range<usize>| part.start + shift..part.end + shift;
        self.pieces.extend(other.pieces.into_iter().map(|each| Piece { in_value: shifted(each.in_value), ..each }));
        self.gaps.extend(other.gaps.into_iter().map(|each| Gap { in_value: shifted(each.in_value), ..each }));
        self.value.push_str(&other.value);
    }

    /// Cuts out a string literal of the code that this text holds. `inside` is the span between the quotes, and `end`
    /// is the offset after the closing quote.
    pub(crate) fn inner_string(&self, inside: Range<usize>, end: usize) -> Self {
        self.cut(inside, Some(end))
    }

    pub(crate) fn part(&self, part: Range<usize>) -> Self {
        self.cut(part, None)
    }

    fn cut(&self, inside: Range<usize>, end: Option<usize>) -> Self {
        let cut =
            |part: &Range<usize>| part.start.max(inside.start) - inside.start..part.end.min(inside.end) - inside.start;
        let quote = end.and_then(|end| Some((self.piece_at(end.saturating_sub(1))?, end)));
        let pieces = &self.pieces[self.pieces.partition_point(|each| each.in_value.end <= inside.start)..];
        let pieces = pieces.iter().take_while(|each| each.in_value.start < inside.end).map(|each| {
            let own_quote =
                quote.filter(|(it, _)| Arc::ptr_eq(&it.file, &each.file) && it.string_end == each.string_end);
            Piece {
                in_value: cut(&each.in_value),
                file: each.file.clone(),
                offset: each.offset + inside.start.saturating_sub(each.in_value.start),
                string_end: own_quote.map_or(each.string_end, |(quote, end)| quote.offset + end - quote.in_value.start),
            }
        });
        let gaps = &self.gaps[self.gaps.partition_point(|each| each.in_value.end <= inside.start)..];
        let gaps = gaps.iter().take_while(|each| each.in_value.start < inside.end);
        let gaps = gaps.map(|each| Gap { in_value: cut(&each.in_value), ..each.clone() });
        match self.value.get(inside.clone()) {
            Some(value) => Self {
                value: value.into(),
                pieces: pieces.filter(|it| !it.in_value.is_empty()).collect(),
                gaps: gaps.collect(),
            },
            None => Self::default(),
        }
    }
}
