//! The small part of HCL that a lock file may use: no templates, no escapes and no expressions.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Sign(char),
}

#[derive(Clone)]
pub struct Tokens<'a> {
    length: usize,
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { length: text.len(), rest: text.trim_start_matches('\u{feff}') }
    }

    pub fn offset(&self) -> usize {
        self.length - self.rest.len()
    }

    /// Steps over spaces and comments. None at the end of the file.
    pub fn next_start(&mut self) -> Result<Option<usize>> {
        loop {
            self.rest = self.rest.trim_ascii_start();
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                self.rest = comment.split_once("*/").context("a comment is never closed")?.1;
            } else {
                return Ok((!self.rest.is_empty()).then(|| self.offset()));
            }
        }
    }

    pub fn take(&mut self) -> Result<Token<'a>> {
        self.next_start()?;
        let first = self.rest.chars().next().context("the file ends too early")?;
        let is_conflict = ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| self.rest.starts_with(marker));
        ensure!(!is_conflict, "the file has an unresolved merge conflict");
        let word_length =
            self.rest.find(|each: char| !each.is_ascii_alphanumeric() && each != '_').unwrap_or(self.rest.len());
        let (token, length) = if first == '"' {
            let end =
                self.rest[1..].find(['"', '\n', '\\', '$', '%']).filter(|end| self.rest[1 + end..].starts_with('"'));
            let end = end.context("a string must be plain text, on one line")?;
            (Token::Text(&self.rest[1..=end]), end + 2)
        } else if word_length > 0 {
            (Token::Word(&self.rest[..word_length]), word_length)
        } else {
            (Token::Sign(first), first.len_utf8())
        };
        self.rest = &self.rest[length..];
        Ok(token)
    }

    /// Whether the line ends before the next token. The end of a block or of the file counts too.
    pub fn is_at_line_end(&self) -> Result<bool> {
        let mut ahead = self.clone();
        let is_last = ahead.next_start()?.is_none() || ahead.rest.starts_with('}');
        Ok(is_last || self.rest[..ahead.offset() - self.offset()].contains('\n'))
    }

    /// Takes the token if it comes next.
    pub fn skip(&mut self, wanted: Token<'_>) -> Result<bool> {
        self.next_start()?;
        let mut ahead = self.clone();
        let is_next = ahead.take()? == wanted;
        if is_next {
            *self = ahead;
        }
        Ok(is_next)
    }

    pub fn expect(&mut self, wanted: Token<'_>) -> Result<()> {
        let found = self.take()?;
        ensure!(found == wanted, "expected {wanted}, found {found}");
        Ok(())
    }

    pub fn text(&mut self) -> Result<&'a str> {
        match self.take()? {
            Token::Text(text) => Ok(text),
            other => bail!("expected a string, found {other}"),
        }
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(formatter, "`{word:.40}`"),
            Self::Text(_) => write!(formatter, "a string"),
            Self::Sign(sign) => write!(formatter, "{sign:?}"),
        }
    }
}
