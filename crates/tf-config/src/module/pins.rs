//! The places in one file that name a version.

use std::ops::Range;

use crate::syntax::tree::{Item, Shape};
use crate::{Error, File};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `required_version`.
    Core,
    /// An entry of `required_providers`.
    Provider,
    /// The old `version` in a `provider` block.
    ProviderBlock,
    Module,
    /// Terragrunt's `terraform { source }`.
    UnitSource,
    /// Terragrunt's `engine` block.
    Engine,
    /// OpenTofu's `language { compatible_with { opentofu } }`.
    Language,
    /// The `source` of a stack's `unit` or `stack` block.
    StackSource,
    /// `version` in the `values` of such a block.
    StackValue,
    /// An include or a generated file that may hold pins, and cannot be read.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pin {
    pub kind: Kind,
    /// The name of the provider or module. Empty for other kinds.
    pub name: String,
    pub source: Option<Value>,
    /// None if there is no version, or if the version is part of the source.
    pub version: Option<Value>,
    /// The span of the block or entry that holds the pin.
    pub code: Range<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Value {
    /// None if the value is computed.
    pub text: Option<String>,
    /// The span inside the quotes, or the span of the whole expression if the value is computed.
    pub span: Range<usize>,
    /// The offset after the expression, including any closing quote.
    pub end: usize,
}

impl File {
    /// Visits the file's pins in the order in which they are written. An error can come after some pins were visited.
    pub fn each_pin(&self, mut visit: impl FnMut(Pin)) -> Result<(), Error> {
        self.each_item(|block| find(&block, &mut visit))
    }
}

/// Finds the pins in one top-level block.
pub(crate) fn find(block: &Item<'_>, found: &mut dyn FnMut(Pin)) {
    match (&*block.name, &block.labels[..]) {
        ("terraform", []) => block.each_child(|item| in_terraform_block(&item, block, found)),
        ("module", [name]) => found(Pin::of(block, Kind::Module, name)),
        ("provider", [name]) if block.child("version").is_some() => found(Pin::of(block, Kind::ProviderBlock, name)),
        ("engine", []) => found(Pin::of(block, Kind::Engine, "")),
        ("language", []) => block.each_child(|inner| {
            if let Some(version) = inner.child("opentofu").filter(|_| inner.name == "compatible_with") {
                found(Pin { version: Some(Value::of(&version)), ..Pin::of(block, Kind::Language, "") });
            }
        }),
        _ => {}
    }
}

fn in_terraform_block(item: &Item<'_>, block: &Item<'_>, found: &mut dyn FnMut(Pin)) {
    let bare = |kind| Pin { kind, name: String::new(), source: None, version: None, code: block.span.clone() };
    match &*item.name {
        "required_version" => found(Pin { version: Some(Value::of(item)), ..bare(Kind::Core) }),
        "source" => found(Pin { source: Some(Value::of(item)), ..bare(Kind::UnitSource) }),
        "required_providers" => item.each_child(|entry| {
            let pin = Pin::of(&entry, Kind::Provider, &entry.name);
            match entry.value.shape {
                Shape::Items(_) => found(pin),
                // The old form: `aws = "3.0.0"`.
                _ => found(Pin { version: Some(Value::of(&entry)), ..pin }),
            }
        }),
        _ => {}
    }
}

impl Pin {
    pub(super) fn of(item: &Item<'_>, kind: Kind, name: &str) -> Self {
        let [source, version] = item.children(["source", "version"]).map(|child| child.as_ref().map(Value::of));
        Self { kind, name: name.to_owned(), source, version, code: item.span.clone() }
    }
}

impl Value {
    fn of(item: &Item<'_>) -> Self {
        let end = item.value.span.end;
        match &item.value.shape {
            Shape::Text(text, inside) => Self { text: Some(text.to_string()), span: inside.clone(), end },
            _ => Self { text: None, span: item.value.span.clone(), end },
        }
    }
}
