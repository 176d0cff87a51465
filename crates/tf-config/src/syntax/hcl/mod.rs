//! Parses HCL's blocks, attributes and objects. Other expressions are skipped, so a syntax error inside one may go
//! unnoticed.
//!
//! This parser exists because the HCL crates reject files that Terraform accepts: files with a BOM, a repeated object
//! key or a huge integer.

pub mod tokens;

use std::borrow::Cow;
use std::ops::Range;

use self::tokens::{Kind, Token, Tokens};
use crate::syntax::tree::{Body, Expression, Item, MAX_TEXT, Parsed, Shape, Visit};

/// Visits the items of a file, or the items between a block's braces.
pub fn body<'a>(bytes: &'a [u8], span: Range<usize>, visit: Visit<'a, '_>) -> Parsed<()> {
    Parser::new(bytes, span).body(None, visit)
}

/// Visits the members of an object. `span` includes the object's braces.
pub fn members<'a>(bytes: &'a [u8], span: Range<usize>, visit: Visit<'a, '_>) -> Parsed<()> {
    let mut parser = Parser::new(bytes, span);
    let open = parser.next()?;
    parser.object(open, visit).map(drop)
}

/// From the end of the last token on the line that `offset` is in, to the end of that line.
pub fn after_code(bytes: &[u8], offset: usize) -> Range<usize> {
    let line_end = offset + memchr::memchr2(b'\r', b'\n', &bytes[offset..]).unwrap_or(bytes.len() - offset);
    let mut tokens = Tokens::new(&bytes[..line_end], offset);
    let last = std::iter::from_fn(|| tokens.next().ok().filter(|token| token.kind != Kind::End)).last();
    last.map_or(offset, |token| token.end)..line_end
}

struct Parser<'a> {
    bytes: &'a [u8],
    tokens: Tokens<'a>,
    peeked: Option<Token>,
}

/// The position of an expression, which decides what token ends the expression.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Attribute,
    Key,
    Member,
}

impl<'a> Parser<'a> {
    fn new(bytes: &'a [u8], span: Range<usize>) -> Self {
        Self { bytes, tokens: Tokens::new(&bytes[..span.end], span.start), peeked: None }
    }

    fn next(&mut self) -> Parsed<Token> {
        self.peeked.take().map_or_else(|| self.tokens.next(), Ok)
    }

    fn peek(&mut self) -> Parsed<Token> {
        let token = self.next()?;
        Ok(*self.peeked.insert(token))
    }

    fn next_after_line_ends(&mut self) -> Parsed<Token> {
        loop {
            let token = self.next()?;
            if token.kind != Kind::LineEnd {
                return Ok(token);
            }
        }
    }

    /// Reads up to the brace that closes `open`, and leaves that brace as the next token. Without `open`, reads to the
    /// end of the file.
    fn body(&mut self, open: Option<Token>, visit: Visit<'a, '_>) -> Parsed<()> {
        loop {
            let token = self.next_after_line_ends()?;
            match (token.kind, open) {
                (Kind::End, None) | (Kind::Close(b'}'), Some(_)) => {
                    self.peeked = Some(token);
                    return Ok(());
                }
                (Kind::End, Some(open)) => return open.fail("this block is never closed"),
                (Kind::Word, _) => visit(self.item(token)?),
                _ => return token.fail("expected an attribute or a block"),
            }
        }
    }

    fn item(&mut self, name: Token) -> Parsed<Item<'a>> {
        let mut labels = Vec::new();
        let value = loop {
            let token = self.next()?;
            match token.kind {
                Kind::Equals if labels.is_empty() => break self.expression(Context::Attribute)?,
                Kind::Word | Kind::Text if labels.len() == 3 => {}
                Kind::Word | Kind::Text => labels.push(self.tokens.text(token).0),
                Kind::Open(b'{') => {
                    self.tokens.descend(token)?;
                    self.body(Some(token), &mut drop)?;
                    self.tokens.ascend();
                    let close = self.next()?;
                    let inside = Body { bytes: self.bytes, span: token.end..close.start, read: body };
                    break Expression { span: token.start..close.end, shape: Shape::Items(inside) };
                }
                _ => return token.fail("expected `=` or a block's `{`"),
            }
        };
        Ok(Item { name: self.tokens.text(name).0, labels, span: name.start..value.span.end, value })
    }

    fn expression(&mut self, context: Context) -> Parsed<Expression<'a>> {
        let (mut found, mut open_conditions): (Option<Expression<'a>>, usize) = (None, 0);
        loop {
            let token = self.peek()?;
            match (token.kind, context) {
                (Kind::Colon, _) if open_conditions > 0 => open_conditions -= 1,
                (Kind::Question, _) => open_conditions += 1,
                (Kind::LineEnd | Kind::End | Kind::Close(b'}'), _)
                | (Kind::Equals | Kind::Colon, Context::Key)
                | (Kind::Comma, Context::Member) => return found.map_or_else(|| token.fail("expected a value"), Ok),
                (Kind::Equals | Kind::Colon | Kind::Comma | Kind::Close(_), _) => {
                    return token.fail("expected the end of the line");
                }
                _ => {}
            }
            let term = self.term()?;
            found = Some(match found {
                Some(before) => Expression { span: before.span.start..term.span.end, shape: Shape::Other },
                None => term,
            });
        }
    }

    /// Reads one token, or one pair of brackets with everything between them.
    fn term(&mut self) -> Parsed<Expression<'a>> {
        let first = self.next()?;
        let (shape, end) = match first.kind {
            Kind::Text | Kind::Heredoc => (self.literal(first), first.end),
            Kind::Open(b'{') => self.object(first, &mut drop)?,
            Kind::Open(bracket) => {
                let (end, only) = self.tokens.skip_brackets(first)?;
                let only = only.filter(|only| bracket == b'(' && only.kind == Kind::Text);
                (only.map_or(Shape::Other, |only| self.literal(only)), end)
            }
            _ => (Shape::Other, first.end),
        };
        Ok(Expression { span: first.start..end, shape })
    }

    fn literal(&self, token: Token) -> Shape<'a> {
        if token.end - token.start > MAX_TEXT {
            return Shape::Other;
        }
        let (text, inside) = self.tokens.text(token);
        Shape::Text(text, inside)
    }

    fn object(&mut self, open: Token, visit: Visit<'a, '_>) -> Parsed<(Shape<'a>, usize)> {
        let mut token = self.next_after_line_ends()?;
        if token.kind == Kind::Word && self.tokens.text(token).0 == "for" {
            return Ok((Shape::Other, self.tokens.skip_brackets(open)?.0));
        }
        self.tokens.descend(open)?;
        while token.kind != Kind::Close(b'}') {
            if token.kind == Kind::End {
                return open.fail("this `{` is never closed");
            }
            self.peeked = Some(token);
            visit(self.member(token)?);
            if self.peek()?.kind == Kind::Comma {
                self.next()?;
            }
            token = self.next_after_line_ends()?;
        }
        self.tokens.ascend();
        Ok((Shape::Items(Body { bytes: self.bytes, span: open.start..token.end, read: members }), token.end))
    }

    fn member(&mut self, first: Token) -> Parsed<Item<'a>> {
        let key = self.expression(Context::Key)?;
        let separator = self.next()?;
        if !matches!(separator.kind, Kind::Equals | Kind::Colon) {
            return separator.fail("expected `=` after the key");
        }
        let name = match key.shape {
            Shape::Text(name, _) => name,
            _ if first.kind == Kind::Word && key.span.end == first.end => self.tokens.text(first).0,
            _ => Cow::Borrowed(""),
        };
        let value = self.expression(Context::Member)?;
        Ok(Item { name, labels: Vec::new(), span: first.start..value.span.end, value })
    }
}

#[cfg(test)]
mod tests;
