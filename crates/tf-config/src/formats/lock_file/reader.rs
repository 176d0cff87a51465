//! The small part of HCL that a lock file may use: no templates, no escapes and no expressions.

use crate::syntax::hcl::tokens::{Kind, Token, Tokens};
use crate::syntax::tree::{Parsed, SyntaxError};

#[derive(Clone)]
pub struct Reader<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    /// The end of the last token that was taken.
    pub offset: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, start: usize) -> Self {
        Self { text, tokens: Tokens::new(text.as_bytes(), start), offset: start }
    }

    pub fn error(&self, problem: impl ToString) -> SyntaxError {
        SyntaxError { offset: self.offset, problem: problem.to_string() }
    }

    /// The next token that is not a line end.
    fn next(&mut self) -> Parsed<Token> {
        loop {
            let token = self.tokens.next();
            let offset = token.as_ref().map_or_else(|error| error.offset, |token| token.start);
            let rest = self.text.get(offset..).unwrap_or_default();
            if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| rest.starts_with(marker)) {
                return Err(SyntaxError { offset, problem: "the file has an unresolved merge conflict".into() });
            }
            let token = token?;
            self.offset = token.end;
            if token.kind != Kind::LineEnd {
                return Ok(token);
            }
        }
    }

    pub fn peek(&self) -> Parsed<Token> {
        self.clone().next()
    }

    /// The next token, as it is written.
    pub fn take(&mut self) -> Parsed<&'a str> {
        match self.next()? {
            token if token.kind == Kind::End => token.fail("the file ends too early"),
            token => Ok(&self.text[token.start..token.end]),
        }
    }

    /// Whether the line ends before the next token. The end of a block or of the file counts too.
    pub fn is_at_line_end(&self) -> Parsed<bool> {
        let next = self.peek()?;
        Ok(matches!(next.kind, Kind::End | Kind::Close(b'}')) || self.text[self.offset..next.start].contains('\n'))
    }

    /// Takes the token if it comes next.
    pub fn skip(&mut self, wanted: &str) -> Parsed<bool> {
        let is_next = self.clone().take()? == wanted;
        if is_next {
            self.take()?;
        }
        Ok(is_next)
    }

    pub fn expect(&mut self, wanted: &str) -> Parsed<()> {
        let found = self.take()?;
        if found == wanted { Ok(()) } else { Err(self.unexpected(&format!("`{wanted}`"), found)) }
    }

    pub fn string(&mut self) -> Parsed<&'a str> {
        let found = self.take()?;
        match found.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(text) if text.contains(['\\', '$', '%']) => Err(self.error("a string must be plain text")),
            Some(text) => Ok(text),
            None => Err(self.unexpected("a string", found)),
        }
    }

    pub fn unexpected(&self, wanted: &str, found: &str) -> SyntaxError {
        self.error(format!("expected {wanted}, found `{:.40}`", found.lines().next().unwrap_or_default()))
    }
}
