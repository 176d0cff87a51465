//! Reads an expression's tokens in the file that holds it, and gives each error its place in that file.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use super::config::Config;
use crate::hcl::tokens::{Kind, Token, Tokens};
use crate::tree::Parsed;
use crate::{Error, hcl};

/// `config` is the file that holds an expression, and `main` is the file that is being evaluated. They differ for an
/// expression in an included file.
#[derive(Clone)]
pub struct Scope {
    pub config: Arc<Config>,
    pub main: Arc<Config>,
    /// The expression in a stack that gives `values`.
    pub values: Option<Arc<(Scope, Range<usize>)>>,
}

impl Scope {
    pub fn of(config: Arc<Config>) -> Self {
        Self { main: config.clone(), config, values: None }
    }

    pub fn fail<T>(&self, offset: usize, problem: impl Display) -> Result<T, Error> {
        Err(self.config.file.invalid(offset, problem))
    }

    /// Fails for an expression that Terragrunt could evaluate, but this crate cannot.
    pub fn skip<T>(&self, offset: usize, problem: impl Display) -> Result<T, Error> {
        Err(Error::Unevaluated { place: self.config.file.place(offset), problem: problem.to_string() })
    }

    fn parsed<T>(&self, parsed: Parsed<T>) -> Result<T, Error> {
        parsed.or_else(|error| self.fail(error.offset, error.problem))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.config.file.bytes
    }
}

pub fn member_span(scope: &Scope, object: Range<usize>, name: &str) -> Result<Option<Range<usize>>, Error> {
    let mut found = None;
    scope.parsed(hcl::members(scope.bytes(), object, &mut |member| {
        if member.name == name {
            found = Some(member.value.span);
        }
    }))?;
    Ok(found)
}

pub fn next(scope: &Scope, tokens: &mut Tokens<'_>) -> Result<Token, Error> {
    loop {
        let token = scope.parsed(tokens.next())?;
        if token.kind != Kind::LineEnd {
            return Ok(token);
        }
    }
}

/// Skips past the bracket that closes `open`, and returns the span between the two brackets.
pub fn inside(scope: &Scope, tokens: &mut Tokens<'_>, open: Token) -> Result<Range<usize>, Error> {
    Ok(open.end..scope.parsed(tokens.skip_brackets(open))?.0 - 1)
}

/// The spans of a call's arguments. At most three are read, which is more than any supported function takes.
pub fn arguments(scope: &Scope, span: Range<usize>) -> Result<Vec<Range<usize>>, Error> {
    let (mut tokens, mut found, mut start) = (Tokens::new(&scope.bytes()[..span.end], span.start), Vec::new(), None);
    loop {
        let token = next(scope, &mut tokens)?;
        match token.kind {
            Kind::Comma | Kind::End => found.extend(start.take().map(|start| start..token.start)),
            _ => start = start.or(Some(token.start)),
        }
        match token.kind {
            Kind::Open(_) => _ = inside(scope, &mut tokens, token)?,
            Kind::End => return Ok(found),
            _ if found.len() == 3 => return Ok(found),
            _ => {}
        }
    }
}
