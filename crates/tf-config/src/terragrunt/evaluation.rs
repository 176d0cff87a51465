//! Evaluates one expression directly from its tokens. Only the locals that the expression needs are evaluated.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::config::{Block, Config, Configs, Object};
use super::privacy::{HIDDEN, without_private_path};
use super::scope::{Scope, arguments, inside, next, object};
use super::unit::is_main_file;
use crate::files::paths;
use crate::syntax::hcl::tokens::{Kind, Token, Tokens};
use crate::syntax::tree::MAX_TEXT;
use crate::{Error, Text};

const VALUES_FILE: &str = "terragrunt.values.hcl";
const MAX_DEPTH: usize = 50;
/// The limit on the bytes of expressions that one evaluation reads. Without it, locals that each use the previous one
/// twice would take exponential time.
const MAX_WORK: usize = 4 << 20;
/// Each expression counts as at least this many bytes.
const LEAST_WORK: usize = 256;

pub enum Value {
    Null,
    Text(Text),
    Object(Scope, Arc<Object>),
    Locals(Scope),
    Includes(Scope),
    /// An exposed include, or what `read_terragrunt_config` gives.
    Config(Scope),
}

pub struct Evaluation<'a> {
    pub(super) configs: &'a Configs,
    /// The unit's folder. If this is None, any expression that could differ between units fails.
    unit: Option<&'a Path>,
    /// If true, an expression that fails inside a template becomes a gap in the text, and the template does not fail.
    leaves_gaps: bool,
    /// Each `include` block that has been followed, by its file and offset.
    included: Vec<(Scope, usize, Scope)>,
    /// The expressions that are being evaluated, by file and offset.
    open: Vec<(Arc<Config>, usize)>,
    work: usize,
    /// How often `file()` or `get_env()` has given text. That text may be a secret.
    pub(super) private_reads: usize,
}

impl<'a> Evaluation<'a> {
    pub fn new(configs: &'a Configs, unit: &'a Path) -> Self {
        Self {
            configs,
            unit: Some(unit),
            leaves_gaps: false,
            included: Vec::new(),
            open: Vec::new(),
            work: 0,
            private_reads: 0,
        }
    }

    pub fn without_a_unit(&self) -> Self {
        Self { unit: None, ..Self::new(self.configs, Path::new("")) }
    }

    /// Evaluates as much of a string as possible, and leaves gaps for the rest. Returns None for `null`.
    pub fn pinned(&mut self, scope: &Scope, span: Range<usize>) -> Option<Text> {
        let value = self.with_gaps(true, |this| this.value(scope, span.clone()));
        with_its_failure(value, scope, span)
    }

    /// Like [`Self::pinned`], for one member of an object. Also returns None if the object does not appear to have that
    /// member.
    pub fn pinned_member(&mut self, scope: &Scope, span: Range<usize>, name: &str) -> Option<Text> {
        let is_named = |scope: &Scope, span: Range<usize>| memchr::memmem::find(&scope.bytes()[span], name.as_bytes());
        match self.value(scope, span.clone()) {
            Ok(Value::Object(own, object)) => self.pinned(&own, object.members.get(name)?.clone()),
            Err(error) => is_named(scope, span).map(|_| Text::failed(name.as_bytes(), &error)),
            Ok(other) => as_text(self.member(other, name, scope, span.start).ok()?, scope, span.start).ok(),
        }
    }

    fn with_gaps<T>(&mut self, leaves_gaps: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.leaves_gaps, leaves_gaps);
        let result = work(self);
        self.leaves_gaps = before;
        result
    }

    /// Evaluates a string that must have no gaps, such as a path or a key.
    pub fn text(&mut self, scope: &Scope, span: Range<usize>) -> Result<Text, Error> {
        let value = self.with_gaps(false, |this| this.value(scope, span.clone()))?;
        as_text(value, scope, span.start)
    }

    pub fn value(&mut self, scope: &Scope, span: Range<usize>) -> Result<Value, Error> {
        let is_this =
            |(config, start): &(Arc<Config>, usize)| Arc::ptr_eq(config, &scope.config) && *start == span.start;
        if self.open.iter().any(is_this) {
            return scope.fail(span.start, "this value depends on itself");
        }
        self.work += span.len().max(LEAST_WORK);
        if self.work > MAX_WORK || self.open.len() >= MAX_DEPTH {
            let limits = format!("{MAX_DEPTH} levels or {} MiB of expressions", MAX_WORK >> 20);
            return scope.skip(span.start, format!("this value is over the limit of {limits}"));
        }
        self.open.push((scope.config.clone(), span.start));
        let value = self.expression(scope, span);
        self.open.pop();
        value
    }

    /// The file that an `include` block of `scope` names.
    pub fn include(&mut self, scope: &Scope, block: &Block) -> Result<Scope, Error> {
        let start = block.span.start;
        let is_this = |(from, offset, _): &&(Scope, usize, Scope)| {
            *offset == start && Arc::ptr_eq(&from.config, &scope.config) && Arc::ptr_eq(&from.main, &scope.main)
        };
        if let Some((_, _, included)) = self.included.iter().find(is_this) {
            return Ok(included.clone());
        }
        let Some(path) = block.attributes.get("path") else {
            return scope.fail(start, "this `include` block has no `path`");
        };
        let (path, is_private) = self.text_and_privacy(scope, path.clone())?;
        let config = self.configs.shared(&paths::resolve(scope.config.folder(), path.as_str()));
        let config = config.or_else(|error| without_private_path(error, is_private, scope, start))?;
        let included = Scope { config, ..scope.clone() };
        self.included.push((scope.clone(), start, included.clone()));
        Ok(included)
    }

    /// Like [`Self::include`], but returns None if the block's `merge_strategy` is `no_merge`.
    pub fn merged_include(&mut self, scope: &Scope, block: &Block) -> Result<Option<Scope>, Error> {
        let strategy = block.attributes.get("merge_strategy").and_then(|span| self.text(scope, span.clone()).ok());
        strategy.is_none_or(|text| text.as_str() != "no_merge").then(|| self.include(scope, block)).transpose()
    }

    pub fn has_a_unit(&self) -> bool {
        self.unit.is_some()
    }

    pub(super) fn count_work(&mut self, bytes: usize) {
        self.work += bytes;
    }

    /// Evaluates a part of a string. If that fails and gaps are allowed, the gap's text is `written`.
    pub(super) fn interpolated(&mut self, scope: &Scope, span: Range<usize>, written: &[u8]) -> Result<Text, Error> {
        // Terragrunt accepts any value for `%v`, and in a template that holds nothing else.
        let part = self.value(scope, span.clone()).and_then(|value| match value {
            Value::Text(text) => Ok(text),
            _ => scope.skip(span.start, "this is not a string, so it is not evaluated"),
        });
        part.or_else(|error| self.gap(error, scope, span, written))
    }

    fn gap(&self, error: Error, scope: &Scope, span: Range<usize>, written: &[u8]) -> Result<Text, Error> {
        let is_allowed = self.leaves_gaps && self.work <= MAX_WORK;
        if is_allowed { Ok(Text::failed_at(written, &error, &scope.config.file, span)) } else { Err(error) }
    }

    pub(super) fn unit(&self, scope: &Scope, offset: usize) -> Result<&'a Path, Error> {
        self.unit.map_or_else(|| scope.fail(offset, "this depends on the unit"), Ok)
    }

    /// Evaluates `values`. It comes from the stack that is being read, or else from a generated terragrunt.values.hcl.
    fn values(&mut self, scope: &Scope, offset: usize) -> Result<Value, Error> {
        self.unit(scope, offset)?;
        if let Some((stack, span)) = scope.values.as_deref() {
            return self.value(stack, span.clone());
        }
        match self.configs.shared(&scope.main.folder().join(VALUES_FILE)) {
            Err(Error::Read { .. }) => scope.fail(offset, "`values` is set by a stack that is not among these files"),
            config => Ok(Value::Config(Scope::of(config?))),
        }
    }

    /// Evaluates a term and any `.name` or `[key]` after it.
    fn expression(&mut self, scope: &Scope, span: Range<usize>) -> Result<Value, Error> {
        let mut tokens = Tokens::new(&scope.bytes()[..span.end], span.start);
        let mut value = self.term(scope, &mut tokens)?;
        loop {
            let token = next(scope, &mut tokens)?;
            let name = match token.kind {
                Kind::End => return Ok(value),
                Kind::Operator if scope.bytes()[token.start] == b'.' => {
                    let name = next(scope, &mut tokens)?;
                    if scope.bytes().get(name.start) == Some(&b'*') {
                        return scope.skip(name.start, "`.*` is not evaluated");
                    }
                    tokens.text(name).0
                }
                Kind::Open(b'[') => {
                    let (key, is_private) = self.text_and_privacy(scope, inside(scope, &mut tokens, token)?)?;
                    let key = key.as_str();
                    let is_written = place_of(&value, key).is_some() || key == "locals";
                    let is_a_label = matches!(&value, Value::Includes(own)
                        if own.config.blocks("include").any(|block| block.label == key));
                    if is_private && !is_written && !is_a_label { HIDDEN.into() } else { key.to_owned().into() }
                }
                _ => return scope.skip(token.start, "operators and conditions are not evaluated"),
            };
            value = self.member(value, &name, scope, token.start)?;
        }
    }

    fn term(&mut self, scope: &Scope, tokens: &mut Tokens<'_>) -> Result<Value, Error> {
        let token = next(scope, tokens)?;
        match token.kind {
            Kind::Text | Kind::Heredoc | Kind::Template => self.template(scope, token).map(Value::Text),
            Kind::Open(b'(') => self.value(scope, inside(scope, tokens, token)?),
            Kind::Open(b'{') => Ok(Value::Object(scope.clone(), object(scope, tokens, token)?)),
            Kind::Word if scope.bytes()[token.start].is_ascii_digit() => number(scope, tokens, token),
            Kind::Word => match (&*tokens.text(token).0, next(scope, &mut tokens.clone())?.kind) {
                (name, Kind::Open(b'(')) => {
                    let open = next(scope, tokens)?;
                    let arguments = arguments(scope, inside(scope, tokens, open)?)?;
                    self.call(name, &arguments, scope, token.start)
                }
                ("null", _) => Ok(Value::Null),
                ("true" | "false", _) => Ok(Value::Text(Text::computed(tokens.text(token).0))),
                ("local", _) => Ok(Value::Locals(scope.stack.as_deref().unwrap_or(scope).clone())),
                ("values", _) if let Some(stack) = &scope.stack => self.values(stack, token.start),
                ("values", _) => self.values(scope, token.start),
                ("include", _) => match scope.config.blocks("include").find(|block| block.label.is_empty()) {
                    Some(bare) => self.include(scope, bare).map(Value::Config),
                    None => Ok(Value::Includes(scope.clone())),
                },
                (name, _) => scope.skip(
                    token.start,
                    format!("`{name:.80}` is not a string, a local or an include, so it is not evaluated"),
                ),
            },
            _ => scope.skip(token.start, "this is not a string, a local or an include, so it is not evaluated"),
        }
    }

    /// Evaluates the member `name`. `scope` and `offset` give the place for an error message.
    pub fn member(&mut self, of: Value, name: &str, scope: &Scope, offset: usize) -> Result<Value, Error> {
        let found = match of {
            Value::Config(own) if name == "locals" => return Ok(Value::Locals(own)),
            Value::Config(own) if !own.config.file.path.ends_with(VALUES_FILE) => {
                return self.member_of_config(&own, name, scope, offset);
            }
            Value::Includes(own) => match own.config.blocks("include").find(|block| block.label == name) {
                Some(block) => return self.include(&own, block).map(Value::Config),
                None => None,
            },
            Value::Object(_, object) if !object.members.contains_key(name) => {
                return match object.is_complete {
                    true => Err(Error::NoSuchKey { place: scope.config.file.place(offset), key: name.into() }),
                    false => scope.skip(offset, "an object's computed or inherited keys are not evaluated"),
                };
            }
            Value::Object(own, object) if !object.is_complete => {
                return self.value(&own, object.members[name].clone()).map(as_incomplete);
            }
            other => place_of(&other, name),
        };
        match found {
            Some((own, span)) => self.value(&own, span),
            None => scope.fail(offset, format!("`{name:.80}` is not defined")),
        }
    }

    /// Terragrunt gives a file's blocks and defaults too, after merging its includes. Only its own attributes are
    /// evaluated here.
    fn member_of_config(&mut self, own: &Scope, name: &str, scope: &Scope, offset: usize) -> Result<Value, Error> {
        let unknown = || {
            scope.skip(offset, format!("`{name:.80}` is not an attribute of that file itself, so it is not evaluated"))
        };
        let is_merged = own.config.blocks(name).next().is_some() || self.has_autoinclude(own);
        let Some(span) = own.config.attributes.get(name).filter(|_| !is_merged) else { return unknown() };
        match self.value(own, span.clone())? {
            value if own.config.blocks("include").next().is_none() => Ok(value),
            Value::Null => unknown(),
            Value::Text(text) if text.as_str().is_empty() => unknown(),
            value => Ok(as_incomplete(value)),
        }
    }

    pub(super) fn has_autoinclude(&self, scope: &Scope) -> bool {
        let path = &scope.config.file.path;
        is_main_file(path) && self.configs.autoinclude_beside(path).is_some()
    }

    /// A string or a heredoc. An indented heredoc keeps its indentation.
    fn template(&mut self, scope: &Scope, token: Token) -> Result<Text, Error> {
        let file = &scope.config.file;
        let is_quoted = scope.bytes()[token.start] == b'"';
        let Range { start: mut literal_from, end } = template_inside(scope.bytes(), token.start..token.end);
        let bytes = &scope.bytes()[..end];
        let mut at = literal_from;
        let mut text = Text::default();
        while at < end && text.as_str().len() + at - literal_from <= MAX_TEXT {
            let (part, length) = match bytes[at..] {
                [b'$', b'$', b'{', ..] => (Text::computed("${"), 3),
                [b'%', b'%', b'{', ..] => (Text::computed("%{"), 3),
                [sign @ (b'$' | b'%'), b'{', ..] => {
                    let open = Token { kind: Kind::Open(b'{'), start: at + 1, end: at + 2 };
                    let inner = inside(scope, &mut Tokens::new(bytes, open.end), open)?;
                    let written = &bytes[at..=inner.end];
                    let part = if sign == b'$' {
                        self.interpolated(scope, inner.clone(), written)?
                    } else {
                        self.work += LEAST_WORK;
                        let skipped = scope.skip(at, "a template's `%{…}` is not evaluated");
                        skipped.or_else(|error| self.gap(error, scope, inner.clone(), written))?
                    };
                    (part, inner.end + 1 - at)
                }
                [b'\\', letter, ..] if is_quoted => {
                    let length = if letter == b'u' { 6 } else { 2 };
                    let escape = [b"\"", &bytes[at..end.min(at + length)], b"\""].concat();
                    let Ok(meant) = serde_json::from_slice::<String>(&escape) else {
                        return scope.skip(at, "this escape sequence is not evaluated");
                    };
                    (Text::computed(meant), length)
                }
                _ => {
                    at += 1;
                    continue;
                }
            };
            text.append_written(file, literal_from..at, token.end);
            text.append(part);
            at += length;
            literal_from = at;
        }
        if at < end {
            return scope.skip(token.start, format!("this string is over the limit of {} MiB", MAX_TEXT >> 20));
        }
        text.append_written(file, literal_from..end, token.end);
        Ok(text)
    }
}

/// The expression that defines a member. Returns None if there is none, as when the member is a whole file or all of a
/// file's locals.
pub fn place_of(holder: &Value, name: &str) -> Option<(Scope, Range<usize>)> {
    let (own, span) = match holder {
        Value::Config(own) => (own, own.config.attributes.get(name).cloned()),
        Value::Locals(own) => (own, own.config.locals.get(name).cloned()),
        Value::Object(own, object) => (own, object.members.get(name).cloned()),
        Value::Includes(_) | Value::Null | Value::Text(_) => return None,
    };
    span.map(|span| (own.clone(), span))
}

/// For a value that a merge may add keys to.
fn as_incomplete(value: Value) -> Value {
    match value {
        Value::Object(own, object) if object.is_complete => {
            let object = Object { span: object.span.clone(), members: object.members.clone(), is_complete: false };
            Value::Object(own, Arc::new(object))
        }
        other => other,
    }
}

/// A number becomes the string that Terragrunt would make of it, so 1.10 gives "1.1".
fn number(scope: &Scope, tokens: &mut Tokens<'_>, first: Token) -> Result<Value, Error> {
    let rest = &scope.bytes()[first.start..];
    let length = rest.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    match str::from_utf8(&rest[..length]).unwrap_or_default().parse::<f64>() {
        // An f64 holds 15 digits exactly.
        Ok(number) if length <= 15 && first.end <= first.start + length => {
            tokens.jump_to(first.start + length);
            Ok(Value::Text(Text::computed(number.to_string())))
        }
        _ => scope.skip(first.start, "this number is not evaluated"),
    }
}

pub fn as_text(value: Value, scope: &Scope, offset: usize) -> Result<Text, Error> {
    if let Value::Text(text) = value { Ok(text) } else { scope.fail(offset, "this is not a string") }
}

fn with_its_failure(value: Result<Value, Error>, scope: &Scope, span: Range<usize>) -> Option<Text> {
    if matches!(value, Ok(Value::Null)) {
        return None;
    }
    let written = if span.len() <= MAX_TEXT { &scope.bytes()[span.clone()] } else { "…".as_bytes() };
    let text = value.and_then(|value| as_text(value, scope, span.start));
    Some(text.unwrap_or_else(|error| Text::failed_at(written, &error, &scope.config.file, span)))
}

/// The span of a string without its quotes, or of a heredoc without its first and last lines.
fn template_inside(bytes: &[u8], span: Range<usize>) -> Range<usize> {
    let after = |line_end: Option<usize>| line_end.map_or(span.end, |at| span.start + at + 1);
    match &bytes[span.clone()] {
        [b'"', .., b'"'] => span.start + 1..span.end - 1,
        whole => after(memchr::memchr(b'\n', whole))..after(memchr::memrchr(b'\n', whole)),
    }
}
