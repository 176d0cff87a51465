//! Reads an expression's tokens in the file that holds it, and gives each error its place in that file.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use super::config::{Config, Object, Spans};
use crate::Error;
use crate::syntax::hcl;
use crate::syntax::hcl::tokens::{Kind, Token, Tokens};
use crate::syntax::tree::Parsed;

const MAX_ARGUMENTS: usize = 100;

/// `config` is the file that holds an expression, and `main` is the file that is being evaluated. They differ for an
/// expression in an included file.
#[derive(Clone)]
pub struct Scope {
    pub config: Arc<Config>,
    pub main: Arc<Config>,
    /// The expression in a stack that gives `values`.
    pub values: Option<Arc<(Scope, Range<usize>)>>,
    /// In a stack's `autoinclude` block, `local` and `values` are those of the stack.
    pub stack: Option<Arc<Scope>>,
}

impl Scope {
    pub fn of(config: Arc<Config>) -> Self {
        Self { main: config.clone(), config, values: None, stack: None }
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

/// Reads the object that `open` starts, and skips past its end.
pub fn object(scope: &Scope, tokens: &mut Tokens<'_>, open: Token) -> Result<Arc<Object>, Error> {
    if let Some(known) = scope.config.objects.get(&open.start) {
        tokens.jump_to(known.span.end);
        return Ok(known);
    }
    let first = next(scope, &mut tokens.clone())?;
    let is_a_loop = first.kind == Kind::Word && tokens.text(first).0 == "for";
    let span = open.start..inside(scope, tokens, open)?.end + 1;
    let mut members = Spans::new();
    scope.parsed(hcl::members(scope.bytes(), span.clone(), &mut |member| {
        members.insert(member.name.into(), member.value.span);
    }))?;
    let is_complete = !is_a_loop && !members.contains_key("");
    Ok(scope.config.objects.keep(open.start, Arc::new(Object { span, members, is_complete })))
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

/// The spans of a call's arguments.
pub fn arguments(scope: &Scope, span: Range<usize>) -> Result<Vec<Range<usize>>, Error> {
    let mut tokens = Tokens::new(&scope.bytes()[..span.end], span.start);
    let mut found = Vec::new();
    let mut start = None;
    loop {
        let token = next(scope, &mut tokens)?;
        match token.kind {
            Kind::Comma | Kind::End => found.extend(start.take().map(|start| start..token.start)),
            _ => start = start.or(Some(token.start)),
        }
        match token.kind {
            Kind::Open(_) => _ = inside(scope, &mut tokens, token)?,
            Kind::End => return Ok(found),
            _ if found.len() == MAX_ARGUMENTS => {
                return scope.skip(span.start, format!("this call is over the limit of {MAX_ARGUMENTS} arguments"));
            }
            _ => {}
        }
    }
}
