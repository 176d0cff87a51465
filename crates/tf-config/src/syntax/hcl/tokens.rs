//! HCL's tokens. A string or a heredoc is one token, even if it holds a template. Comments are skipped.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memmem};

use crate::syntax::tree::{MAX_DEPTH, MAX_TEXT, Parsed, SyntaxError, TOO_DEEP};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A name or a number.
    Word,
    Text,
    Heredoc,
    /// A string or a heredoc that holds `${…}` or `%{…}`.
    Template,
    Open(u8),
    Close(u8),
    Equals,
    Colon,
    Comma,
    Question,
    Operator,
    LineEnd,
    End,
}

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

impl Token {
    pub fn fail<T>(self, problem: &str) -> Parsed<T> {
        fail(self.start, problem)
    }
}

fn fail<T>(offset: usize, problem: &str) -> Parsed<T> {
    Err(SyntaxError { offset, problem: problem.into() })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..)
}

/// A name may be in any script. A pasted Unicode space, dash or quote is refused, because it would silently become part
/// of the name.
fn word_length(rest: &[u8], start: usize) -> Parsed<usize> {
    let word = &rest[..rest.iter().take_while(|byte| is_word(**byte)).count()];
    if word.is_ascii() {
        return Ok(word.len());
    }
    let is_pasted =
        |each: &char| each.is_whitespace() || matches!(each, '\u{200b}' | '\u{feff}' | '\u{2010}'..='\u{201f}');
    match word.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).find(is_pasted) {
        Some(found) => {
            fail(start, &format!("the character U+{:04X} is not valid here; retype it in ASCII", u32::from(found)))
        }
        None => Ok(word.len()),
    }
}

#[derive(Clone)]
pub struct Tokens<'a> {
    bytes: &'a [u8],
    at: usize,
    depth: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(bytes: &'a [u8], start: usize) -> Self {
        Self { bytes, at: start, depth: 0 }
    }

    /// Goes on at an offset where a token is known to end.
    pub fn jump_to(&mut self, offset: usize) {
        self.at = offset;
    }

    fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    pub fn next(&mut self) -> Parsed<Token> {
        self.skip_blanks()?;
        let start = self.at;
        let rest = self.rest();
        let (kind, length) = match *rest {
            [] => (Kind::End, 0),
            [b'\n', ..] => (Kind::LineEnd, 1),
            [b'\r', b'\n', ..] => (Kind::LineEnd, 2),
            [b'"', ..] => (self.skip_string()?, 0),
            [b'<', b'<', ..] => (self.skip_heredoc()?, 0),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'=', b'>', ..] | [b':', b':', ..] => (Kind::Operator, 2),
            [b'=', ..] => (Kind::Equals, 1),
            [b':', ..] => (Kind::Colon, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b'?', ..] => (Kind::Question, 1),
            [byte @ (b'{' | b'[' | b'('), ..] => (Kind::Open(byte), 1),
            [byte @ (b'}' | b']' | b')'), ..] => (Kind::Close(byte), 1),
            [byte, ..] if is_word(byte) => (Kind::Word, word_length(rest, start)?),
            [byte, ..] if b"+*/%!<>&|.~".contains(&byte) => (Kind::Operator, 1),
            [b'\'', ..] => return fail(start, "expected a string in double quotes, found a single quote"),
            [byte, ..] => return fail(start, &format!("the character {:?} is not valid here", char::from(byte))),
        };
        self.at += length;
        Ok(Token { kind, start, end: self.at })
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        loop {
            let rest = self.rest();
            self.at += match rest {
                [b' ' | b'\t', ..] => 1,
                [b'#', ..] | [b'/', b'/', ..] => memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', comment @ ..] => match memmem::find(comment, b"*/") {
                    Some(length) => length + 4,
                    None => return fail(self.at, "this comment is never closed"),
                },
                _ => return Ok(()),
            };
        }
    }

    fn skip_string(&mut self) -> Parsed<Kind> {
        let start = self.at;
        let mut kind = Kind::Text;
        self.at += 1;
        loop {
            match self.rest() {
                [] | [b'\n', ..] | [b'\\', b'\n', ..] => return fail(start, "this string is never closed"),
                [b'"', ..] => break,
                [b'\\', ..] => self.at += 2,
                _ if self.skip_template_part()? => kind = Kind::Template,
                _ => {}
            }
        }
        self.at += 1;
        Ok(kind)
    }

    /// Stops before the line end that follows the closing marker.
    fn skip_heredoc(&mut self) -> Parsed<Kind> {
        let start = self.at;
        let line = |rest: &'a [u8]| &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
        let opening = line(self.rest());
        let marker = opening[2..].strip_prefix(b"-").unwrap_or(&opening[2..]).trim_ascii_end();
        if marker.is_empty() || !marker.iter().copied().all(is_word) {
            return fail(start, "a heredoc starts with `<<NAME` and a line break");
        }
        let mut kind = Kind::Heredoc;
        self.at += opening.len();
        loop {
            match self.rest() {
                [] => return fail(start, "this heredoc is never closed"),
                [b'\n', rest @ ..] if str::from_utf8(line(rest)).is_ok_and(|line| line.trim().as_bytes() == marker) => {
                    self.at += 1 + line(rest).trim_ascii_end().len();
                    return Ok(kind);
                }
                _ if self.skip_template_part()? => kind = Kind::Template,
                _ => {}
            }
        }
    }

    /// Skips one byte, an escaped `$${` or `%%{`, or a whole `${…}` or `%{…}`. Returns true if it skipped a `${…}` or
    /// `%{…}`.
    fn skip_template_part(&mut self) -> Parsed<bool> {
        match self.rest() {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => self.at += 3,
            [b'$' | b'%', b'{', ..] => {
                self.at += 2;
                return self
                    .skip_brackets(Token { kind: Kind::Open(b'{'), start: self.at - 1, end: self.at })
                    .map(|_| true);
            }
            _ => self.at += 1,
        }
        Ok(false)
    }

    /// Skips past the bracket that closes `open`. Returns the offset after that bracket, and the token between the
    /// brackets if there is exactly one.
    pub fn skip_brackets(&mut self, open: Token) -> Parsed<(usize, Option<Token>)> {
        self.descend(open)?;
        let mut last = None;
        let mut count = 0;
        loop {
            let token = self.next()?;
            match (open.kind, token.kind) {
                (Kind::Open(b'{'), Kind::Close(b'}'))
                | (Kind::Open(b'['), Kind::Close(b']'))
                | (Kind::Open(b'('), Kind::Close(b')')) => {
                    self.ascend();
                    return Ok((token.end, last.filter(|_| count == 1)));
                }
                (_, Kind::Close(_) | Kind::End) => return open.fail("this bracket is never closed"),
                (_, Kind::LineEnd) => continue,
                (_, Kind::Open(_)) => drop(self.skip_brackets(token)?),
                _ => {}
            }
            (last, count) = (Some(token), count + 1);
        }
    }

    pub fn descend(&mut self, open: Token) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { open.fail(TOO_DEEP) } else { Ok(()) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// The text of a word, a string or a heredoc, and the span of that text in the file.
    pub fn text(&self, token: Token) -> (Cow<'a, str>, Range<usize>) {
        let whole = &self.bytes[token.start..token.end];
        let inside = match token.kind {
            Kind::Text => token.start + 1..token.end - 1,
            Kind::Heredoc => {
                let from = memchr(b'\n', whole).unwrap_or(0);
                let lines = &whole[from..memchr::memrchr(b'\n', whole).unwrap_or(from)];
                let start = token.start + from + lines.len() - lines.trim_ascii_start().len();
                start..start + lines.trim_ascii().len()
            }
            _ => token.start..token.end,
        };
        if whole.len() > MAX_TEXT {
            return (Cow::Borrowed(""), inside);
        }
        let text = String::from_utf8_lossy(&self.bytes[inside.clone()]);
        // HCL has the same escapes as JSON, plus `\U`, which is for characters that no pin holds.
        let unescaped = (token.kind == Kind::Text && text.contains('\\')).then(|| serde_json::from_slice(whole).ok());
        (unescaped.flatten().map_or(text, Cow::Owned), inside)
    }
}
