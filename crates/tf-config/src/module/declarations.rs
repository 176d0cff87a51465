//! What one file of a module says about the tool's version, providers and other modules.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tf_versions::Tool;

use super::code::{Code, Written};
use super::code_file::CodeFile;
use super::pins::{self, Kind, Pin, Value};
use super::requirement::{Origin, Requirement};
use super::unknown::{Affects, Cause, Part, Unknown};
use crate::Place;
use crate::syntax::tree::Item;

/// The limits for one file. Real files have a few dozen of each.
const MAX_CLAUSES: usize = 10_000;
const MAX_PROVIDERS: usize = 10_000;
const MAX_CALLS: usize = 100_000;
const RESOURCES: [&str; 4] = ["resource", "data", "ephemeral", "action"];

#[derive(Default)]
pub struct Declarations {
    pub is_override: bool,
    pub tool_requirements: Vec<Requirement>,
    /// The entries of `required_providers`.
    pub required: Vec<Required>,
    /// The `version` of `provider` blocks, with each block's name and alias.
    pub configured: Vec<((String, String), Requirement)>,
    /// The providers that blocks use, by local name.
    pub used: BTreeMap<String, Use>,
    /// The providers of blocks that may be left out of a generated file.
    pub maybe_used: BTreeMap<String, Unknown>,
    pub calls: Vec<DeclaredCall>,
    pub unknowns: Vec<Unknown>,
}

#[derive(Clone)]
pub struct Required {
    pub name: String,
    /// None if the source is unknown. It is the local name if the entry has no source.
    pub source: Option<String>,
    pub requirement: Option<Requirement>,
    pub place: Place,
    pub part: Part,
}

#[derive(Clone)]
pub struct Use {
    pub place: Place,
    pub part: Part,
    /// A hash of the address of each block that uses the provider. An override file can give a resource another
    /// provider.
    pub blocks: Vec<u64>,
}

/// An override file may leave out either value.
#[derive(Clone)]
pub struct DeclaredCall {
    pub name: String,
    pub source: Option<Result<Written, Unknown>>,
    pub version: Option<Result<Written, Unknown>>,
    pub place: Place,
}

struct Reader<'a> {
    code: &'a Code,
    tool: Tool,
    is_tofu: bool,
    found: Declarations,
    clauses: usize,
    providers: usize,
    calls: usize,
}

impl Declarations {
    pub fn of(code: &Code, tool: Tool) -> Self {
        let name = code.file.path.file_name().unwrap_or_default().to_string_lossy();
        let name = CodeFile::named(&name);
        let mut reader = Reader::new(code, tool, name.is_some_and(CodeFile::is_tofu));
        reader.found.is_override = name.is_some_and(CodeFile::is_override);
        let parsed = code.file.each_item(|block| reader.block(&block));
        let mut found = reader.found;
        found.unknowns.extend(parsed.err().map(|error| code.unparsed(&error)));
        found.unknowns.extend(code.holes().into_iter().filter_map(|(hole, affects)| code.gap_in(hole, affects)));
        found
    }

    /// The modules that the `run` blocks of a test file call. Each call is named after its file and its block.
    pub fn of_test(code: &Code, tool: Tool) -> Self {
        let mut reader = Reader::new(code, tool, false);
        let parsed = code.file.each_item(|block| {
            if let ("run", [label], Some(module)) = (&*block.name, &block.labels[..], block.child("module")) {
                reader.call(Pin::of(&module, Kind::Module, &format!("{}.{label}", code.file.path.display())));
            }
        });
        reader.found.unknowns.extend(parsed.err().map(|error| code.unparsed(&error)));
        reader.found
    }

    pub fn unreadable(unknown: Unknown) -> Self {
        Self { unknowns: vec![unknown], ..Self::default() }
    }
}

impl<'a> Reader<'a> {
    fn new(code: &'a Code, tool: Tool, is_tofu: bool) -> Self {
        Self { code, tool, is_tofu, found: Declarations::default(), clauses: 0, providers: 0, calls: 0 }
    }

    fn block(&mut self, block: &Item<'_>) {
        self.check_name(block, Affects::Both);
        match (&*block.name, &block.labels[..]) {
            ("terraform", []) if self.code.template().is_some() => {
                block.each_child(|child| self.check_name(&child, Affects::Both));
            }
            ("provider", [name]) => self.uses(name, block, 0),
            ("check", _) => block.each_child(|inner| self.resource(&inner)),
            _ => self.resource(block),
        }
        pins::find(block, &mut |pin| match pin.kind {
            Kind::Core if self.is_tofu => self.tool_requirement(&pin, Origin::TofuRequiredVersion),
            Kind::Core => self.tool_requirement(&pin, Origin::RequiredVersion),
            Kind::Language if self.tool == Tool::OpenTofu => self.tool_requirement(&pin, Origin::Language),
            Kind::Provider => self.required(pin),
            Kind::ProviderBlock => self.configured(pin, block),
            Kind::Module => self.call(pin),
            _ => {}
        });
    }

    fn check_name(&mut self, item: &Item<'_>, affects: Affects) {
        if self.code.template().is_some_and(|template| template.hides(&item.name)) {
            self.known(self.code.check_certain(item.span.start, &item.name, affects));
        }
    }

    fn known<T>(&mut self, value: Result<T, Unknown>) -> Option<T> {
        value.map_err(|unknown| self.found.unknowns.push(unknown)).ok()
    }

    /// Whether `count` is within the limit. Only the first count over it adds an unknown.
    fn is_within(&mut self, count: usize, limit: usize, what: &str, offset: usize, affects: Affects) -> bool {
        if count == limit + 1 {
            let problem = format!("the file is over the limit of {limit} {what}");
            self.found.unknowns.push(self.code.unknown(offset, problem, Cause::Unevaluated, affects));
        }
        count <= limit
    }

    fn has_room_for_a_provider(&mut self, offset: usize) -> bool {
        self.providers += 1;
        self.is_within(self.providers, MAX_PROVIDERS, "providers", offset, Affects::Providers)
    }

    fn tool_requirement(&mut self, pin: &Pin, origin: Origin) {
        let Some(value) = &pin.version else { return };
        for _ in value.text.as_deref().unwrap_or_default().split(',') {
            self.clauses += 1;
            if !self.is_within(self.clauses, MAX_CLAUSES, "clauses", value.span.start, Affects::ToolVersion) {
                return;
            }
        }
        let requirement = self.requirement(value, origin, Affects::ToolVersion);
        self.found.tool_requirements.extend(requirement);
    }

    fn requirement(&mut self, value: &Value, origin: Origin, affects: Affects) -> Option<Requirement> {
        let Written { text, place, span } = self.known(self.code.written(value, origin.name(), affects))??;
        if text.is_empty() && affects == Affects::Providers {
            return None;
        }
        let constraint = origin.parse(&text).map_err(|error| {
            let cause = if error == tf_versions::Error::TooLong { Cause::Unevaluated } else { Cause::Broken };
            self.code.unknown(value.span.start, format!("{}: {error}", origin.name()), cause, affects)
        });
        let constraint = self.known(constraint)?;
        Some(Requirement { origin, text, constraint, place, span, is_remote: self.code.is_remote })
    }

    fn required(&mut self, pin: Pin) {
        if !self.has_room_for_a_provider(pin.code.start) {
            return;
        }
        let source = self.code.check_certain(pin.code.start, &pin.name, Affects::Providers).and_then(|()| {
            let written = pin.source.as_ref().map(|value| self.code.written(value, "source", Affects::Providers));
            Ok(written.transpose()?.flatten().map_or_else(|| pin.name.clone(), |written| written.text))
        });
        let source = self.known(source);
        let version = pin.version.as_ref().filter(|_| source.is_some());
        let requirement =
            version.and_then(|value| self.requirement(value, Origin::RequiredProvider, Affects::Providers));
        let place = self.code.place(pin.code.start..pin.code.start);
        self.found.required.push(Required { name: pin.name, source, requirement, place, part: self.code.part() });
    }

    fn configured(&mut self, pin: Pin, block: &Item<'_>) {
        let Some(value) = pin.version.filter(|_| self.has_room_for_a_provider(pin.code.start)) else { return };
        let alias = block.child("alias").as_ref().and_then(Item::text).unwrap_or_default().to_owned();
        let requirement = self.requirement(&value, Origin::ProviderBlock, Affects::Providers);
        self.found.configured.extend(requirement.map(|requirement| ((pin.name, alias), requirement)));
    }

    fn call(&mut self, pin: Pin) {
        self.calls += 1;
        if !self.is_within(self.calls, MAX_CALLS, "modules", pin.code.start, Affects::Both) {
            return;
        }
        let place = self.code.place(pin.code.start..pin.code.start);
        let written = |value: Option<Value>, name| self.code.written(&value?, name, Affects::Both).transpose();
        let source = written(pin.source, "source");
        let version = written(pin.version, "version");
        self.found.calls.push(DeclaredCall { name: pin.name, source, version, place });
    }

    fn resource(&mut self, block: &Item<'_>) {
        if !RESOURCES.contains(&&*block.name) {
            return;
        }
        let mut add = |kind: &str, name: &str, body: &Item<'_>| {
            let named = body.child("provider").map(|provider| {
                let written = String::from_utf8_lossy(&self.code.file.bytes[provider.value.span]);
                written.trim_matches('"').split(['.', '[']).next().unwrap_or_default().trim().to_owned()
            });
            // A type such as `${local.cloud}_instance` is kept whole, so that it is seen to be computed.
            let is_computed = |at: &usize| self.code.template().is_some() && kind[*at..].starts_with("____");
            let implied = kind.find('_').filter(|at| !is_computed(at)).map_or(kind, |at| &kind[..at]);
            let address = BuildHasherDefault::<DefaultHasher>::default().hash_one((&block.name, kind, name));
            if named.is_some() || !self.found.is_override {
                self.uses(named.as_deref().unwrap_or(implied), body, address);
            }
        };
        match &block.labels[..] {
            [kind, name] => add(kind, name, block),
            // In JSON, the labels are nested objects.
            _ => block.each_child(|kind| kind.each_child(|body| add(&kind.name, &body.name, &body))),
        }
    }

    /// `address` is 0 for a `provider` block.
    fn uses(&mut self, name: &str, block: &Item<'_>, address: u64) {
        let offset = block.span.start;
        let is_new = !self.found.used.contains_key(name) && !self.found.maybe_used.contains_key(name);
        if is_new && !self.has_room_for_a_provider(offset) {
            return;
        }
        if let Err(unknown) = self.code.check_certain(offset, name, Affects::Providers) {
            self.found.maybe_used.entry(name.into()).or_insert(unknown);
            return;
        }
        let first = || Use { place: self.code.place(offset..offset), part: self.code.part(), blocks: Vec::new() };
        self.found.used.entry(name.into()).or_insert_with(first).blocks.push(address);
    }
}
