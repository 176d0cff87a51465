//! What the files of one module say about providers and other modules.

use std::collections::{BTreeMap, BTreeSet};

use crate::tree::{Item, Shape};
use crate::{Error, File};

/// The text that stands for a computed value. In a generated file, each byte that could not be evaluated is a `_`.
pub const COMPUTED: &str = "___";

#[derive(Default, Clone)]
pub struct Reference {
    pub source: Option<String>,
    pub version: Option<String>,
}

/// Override files must be added last, since each map keeps the last value of a key.
#[derive(Default)]
pub struct Declarations {
    /// The entries of `required_providers`, by the provider's local name.
    pub required: BTreeMap<String, Reference>,
    /// The old `version` of `provider` blocks, by local name and alias.
    pub configured: BTreeMap<(String, String), Option<String>>,
    /// The local name of each resource's provider.
    used: BTreeMap<Vec<String>, String>,
    pub calls: BTreeMap<String, Reference>,
}

impl Declarations {
    pub fn add(&mut self, file: &File) -> Result<(), Error> {
        file.each_item(|block| match (&*block.name, &block.labels[..]) {
            ("terraform", []) => block.each_child(|inner| {
                if inner.name == "required_providers" {
                    inner.each_child(|entry| self.require(file, &entry));
                }
            }),
            ("provider", [name]) => {
                let [alias, version] = block.children(["alias", "version"]).map(|child| text(file, child.as_ref()));
                let known = self.configured.entry((name.to_string(), alias.unwrap_or_default())).or_default();
                *known = version.or(known.take());
            }
            ("module", [name]) => {
                let (Reference { source, version }, known) =
                    (reference(file, &block), self.calls.entry(name.to_string()).or_default());
                *known =
                    Reference { source: source.or(known.source.take()), version: version.or(known.version.take()) };
            }
            ("check", _) => block.each_child(|inner| self.resource(file, &inner)),
            _ => self.resource(file, &block),
        })
    }

    /// The local name of every provider that the module declares or uses.
    pub fn names(&self) -> BTreeSet<&String> {
        self.required.keys().chain(self.configured.keys().map(|(name, _)| name)).chain(self.used.values()).collect()
    }

    fn require(&mut self, file: &File, entry: &Item<'_>) {
        let required = match entry.value.shape {
            Shape::Items(_) => reference(file, entry),
            _ => Reference { source: None, version: text(file, Some(entry)) },
        };
        self.required.insert(entry.name.to_string(), required);
    }

    fn resource(&mut self, file: &File, block: &Item<'_>) {
        if !["resource", "data", "ephemeral", "action"].contains(&&*block.name) {
            return;
        }
        let mut add = |kind: &str, name: &str, body: &Item<'_>| {
            let key = [&*block.name, kind, name].map(String::from).to_vec();
            let named = body.child("provider").map(|provider| {
                let written = String::from_utf8_lossy(&file.bytes[provider.value.span.clone()]);
                written.trim_matches('"').split(['.', '[']).next().unwrap_or_default().trim().to_owned()
            });
            let implied = || kind.split('_').next().unwrap_or_default().to_owned();
            let provider = named.or_else(|| self.used.remove(&key)).unwrap_or_else(implied);
            self.used.insert(key, provider);
        };
        match &block.labels[..] {
            [kind, name] => add(kind, name, block),
            // In JSON, the labels are nested objects.
            _ => block.each_child(|kind| kind.each_child(|body| add(&kind.name, &body.name, &body))),
        }
    }
}

fn reference(file: &File, item: &Item<'_>) -> Reference {
    let [source, version] = item.children(["source", "version"]).map(|child| text(file, child.as_ref()));
    Reference { source, version }
}

fn text(file: &File, item: Option<&Item<'_>>) -> Option<String> {
    let item = item?;
    let written = str::from_utf8(&file.bytes[item.value.span.clone()]).unwrap_or_default();
    match (item.text(), written.parse::<f64>()) {
        (Some(text), _) => Some(text.to_owned()).filter(|text| !text.trim().is_empty()),
        // Terraform takes a bare number too.
        (None, Ok(number)) => Some(number.to_string()),
        _ => (written != "null").then(|| COMPUTED.into()),
    }
}
