//! One file of a module, from the disk or from a `generate` block, and the values in it that are certain.

use std::cell::Cell;
use std::ops::Range;

use super::pins::Value;
use super::unknown::{Affects, Cause, Part, Unknown};
use crate::syntax::Template;
use crate::syntax::tree::Item;
use crate::{Error, File, ModuleSource, Package, Place, Span, Text};

pub struct Code {
    pub file: File,
    pub is_remote: bool,
    generated: Option<Generation>,
    /// An offset and its line. Counting on from there, and not from the start of the file, keeps the time linear.
    counted: Cell<(usize, usize)>,
}

struct Generation {
    template: Template,
    /// The `contents` attribute.
    place: Place,
    /// Why the file may not be written at all.
    doubt: Option<String>,
}

/// A string that is known in full.
#[derive(Clone)]
pub struct Written {
    pub text: String,
    pub place: Place,
    /// The bytes that hold the end of the text. For a source, they hold the end of its `ref`.
    pub span: Option<Span>,
}

impl Code {
    pub fn on_disk(file: File, is_remote: bool) -> Self {
        Self { file, is_remote, generated: None, counted: Cell::new((0, 1)) }
    }

    pub fn generated(name: &str, contents: Text, place: Place, doubt: Option<String>) -> Self {
        let (template, bytes) = Template::parse(contents);
        let file = File { path: name.into(), bytes };
        Self { generated: Some(Generation { template, place, doubt }), ..Self::on_disk(file, false) }
    }

    pub fn template(&self) -> Option<&Template> {
        self.generated.as_ref().map(|generated| &generated.template)
    }

    pub fn part(&self) -> Part {
        match &self.generated {
            Some(_) => Part::Generate,
            None if self.is_remote => Part::RemoteFile,
            None => Part::File,
        }
    }

    pub fn place(&self, bytes: Range<usize>) -> Place {
        if let Some(Generation { template, place, .. }) = &self.generated {
            return template.text.place_of(bytes).unwrap_or_else(|| place.clone());
        }
        let lines_in = |bytes: Range<usize>| memchr::memchr_iter(b'\n', &self.file.bytes[bytes]).count();
        let (offset, line) = self.counted.get();
        let line = match bytes.start < offset {
            true => line - lines_in(bytes.start..offset),
            false => line + lines_in(offset..bytes.start),
        };
        self.counted.set((bytes.start, line));
        Place { path: self.file.path.clone(), line }
    }

    pub fn unknown(&self, offset: usize, problem: impl Into<String>, cause: Cause, affects: Affects) -> Unknown {
        let place = self.place(offset..offset);
        Unknown { place, problem: problem.into(), cause, part: self.part(), affects }
    }

    /// For a file that does not parse.
    pub fn unparsed(&self, error: &Error) -> Unknown {
        let unknown = Unknown::of(error, &self.file.path, self.part(), Affects::Both);
        let Some(Generation { template, place, doubt }) = &self.generated else { return unknown };
        let is_whole = template.text.problem().is_none() && doubt.is_none();
        Unknown {
            place: place.clone(),
            problem: format!("`contents` of `generate` cannot be read in full: {}", unknown.problem),
            cause: if is_whole { unknown.cause } else { Cause::Unevaluated },
            ..unknown
        }
    }

    /// Fails if the code at this offset may be left out of the file, or if the name that it declares is computed.
    pub fn check_certain(&self, offset: usize, name: &str, affects: Affects) -> Result<(), Unknown> {
        let Some(Generation { template, doubt, .. }) = &self.generated else { return Ok(()) };
        let problem = match doubt {
            Some(doubt) => doubt,
            None if template.is_conditional(offset) => {
                "a condition or a loop in `contents` of `generate` is not evaluated"
            }
            None if template.hides(name) => "a name in `contents` of `generate` is computed",
            None => return Ok(()),
        };
        Err(self.unknown(offset, problem, Cause::Unevaluated, affects))
    }

    /// The value of the attribute `name`. Returns None if the value is `null`.
    pub fn written(&self, value: &Value, name: &str, affects: Affects) -> Result<Option<Written>, Unknown> {
        self.check_certain(value.span.start, "", affects)?;
        if let Some(gap) = self.gap_in(value.span.clone(), affects) {
            return Err(gap);
        }
        let raw = str::from_utf8(&self.file.bytes[value.span.clone()]).unwrap_or_default();
        let place = self.place(value.span.clone());
        let (text, span) = match (&value.text, raw.parse::<f64>()) {
            (Some(text), _) if text == raw => {
                let text = text.trim_end();
                let version = ModuleSource::version_span(text).unwrap_or(0..text.len());
                (text.to_owned(), self.span(value.span.start + version.start, &text[version]))
            }
            (Some(text), _) => (text.trim_end().to_owned(), None),
            // Terraform also accepts a bare number, and reads 1.10 as 1.1.
            (None, Ok(number)) => (number.to_string(), None),
            _ if raw == "null" => return Ok(None),
            _ => {
                let problem = format!("write {name} as a plain string, of up to 1024 characters");
                return Err(self.unknown(value.span.start, problem, Cause::Unevaluated, affects));
            }
        };
        Ok(Some(Written { text, place, span }))
    }

    fn span(&self, start: usize, text: &str) -> Option<Span> {
        let bytes = start..start + text.len();
        match self.template() {
            Some(template) => template.text.span_of_end(bytes),
            None => Some(Span { path: self.file.path.clone(), bytes }),
        }
    }

    /// The first part of these bytes that could not be evaluated.
    pub fn gap_in(&self, bytes: Range<usize>, affects: Affects) -> Option<Unknown> {
        let Generation { template, place, .. } = self.generated.as_ref()?;
        let problem = format!("`contents` of `generate` is computed: {}", template.text.problem_in(bytes.clone())?);
        let gap = template.text.part(bytes);
        let expression = gap.failed_expressions().next().map(|(file, span)| file.place(span.start));
        let cause = if gap.is_unevaluated() { Cause::Unevaluated } else { Cause::Broken };
        Some(Unknown { place: expression.unwrap_or_else(|| place.clone()), problem, cause, part: self.part(), affects })
    }

    /// The computed parts that stand where a declaration could, each with what it could hold.
    pub fn holes(&self) -> Vec<(Range<usize>, Affects)> {
        let Some(holes) = self.template().map(|template| &template.holes).filter(|holes| !holes.is_empty()) else {
            return Vec::new();
        };
        let mut found = vec![Some(Affects::Both); holes.len()];
        let mut set = |item: &Item<'_>, affects| {
            let [start, end] = [item.span.start, item.span.end].map(|at| holes.partition_point(|hole| hole.start < at));
            found[start..end].fill(affects);
        };
        // A syntax error is reported on its own.
        let _ = self.file.each_item(|block| {
            let (directly_inside, in_a_child) = match &*block.name {
                "terraform" => (Some(Affects::Both), None),
                "language" => (Some(Affects::ToolVersion), Some(Affects::ToolVersion)),
                "provider" => (Some(Affects::Providers), None),
                "module" if may_lack_its_version(&block) => (Some(Affects::Both), None),
                _ => (None, None),
            };
            set(&block, directly_inside);
            block.each_child(|child| {
                let lists_providers = block.name == "terraform" && child.name == "required_providers";
                set(&child, if lists_providers { Some(Affects::Providers) } else { in_a_child });
            });
        });
        holes.iter().zip(found).filter_map(|(hole, affects)| Some((hole.clone(), affects?))).collect()
    }
}

fn may_lack_its_version(call: &Item<'_>) -> bool {
    let [source, version] = call.children(["source", "version"]);
    let is_in_a_registry = |source: &str| matches!(ModuleSource::parse(source).package, Package::Registry { .. });
    source.as_ref().and_then(Item::text).is_none_or(|source| version.is_none() && is_in_a_registry(source))
}
