//! `.terraform/modules/modules.json`, in which `init` records the modules that it has downloaded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tf_versions::{Constraint, Rules, Tool, Version};

use crate::address::sorted_query;
use crate::{Error, Files};

const MODULES: &str = ".terraform/modules";

/// The records of one or more manifests, by the name of the call.
#[derive(Default)]
pub struct Manifest(HashMap<String, Vec<Record>>);

pub struct Record {
    source: (String, String),
    pub version: Option<Version>,
    pub folder: PathBuf,
    /// The top of the download, which `folder` is in.
    pub package: PathBuf,
}

impl Manifest {
    /// Adds the manifest of a folder that `init` has run in, if there is one.
    pub fn add(&mut self, files: &Files, root: &Path) -> Result<(), Error> {
        let file = files.read_small_if_present(&root.join(MODULES).join("modules.json"))?;
        // Terraform accepts an empty file.
        let Some(file) = file.filter(|file| !file.bytes.is_empty()) else { return Ok(()) };
        let manifest: Value = serde_json::from_slice(&file.bytes[file.start()?..])
            .map_err(|error| file.invalid(0, format!("the file is not valid JSON: {error}")))?;
        if !manifest.is_object() || !matches!(manifest["Modules"], Value::Array(_) | Value::Null) {
            return Err(file.invalid(0, "expected an object with a `Modules` list"));
        }
        for record in manifest["Modules"].as_array().into_iter().flatten() {
            let [key, source, folder] = ["Key", "Source", "Dir"].map(|name| record[name].as_str().unwrap_or_default());
            let folder = Path::new(folder);
            let depth = if folder.starts_with(MODULES) { 3 } else { usize::MAX };
            self.0.entry(key.rsplit('.').next().unwrap_or_default().into()).or_default().push(Record {
                source: comparable(source),
                version: record["Version"].as_str().and_then(|version| version.parse().ok()),
                folder: root.join(folder),
                package: root.join(PathBuf::from_iter(folder.components().take(depth))),
            });
        }
        Ok(())
    }

    /// The downloads that have this source, and a version that the call admits.
    pub fn records(&self, name: &str, source: &str, version: Option<&str>, tool: Tool) -> Vec<&Record> {
        let Ok(wanted) = version.map(|version| Constraint::parse(version, Rules::Module(tool))).transpose() else {
            return Vec::new();
        };
        let source = comparable(source);
        let is_admitted = |record: &Record| {
            wanted.as_ref().is_none_or(|wanted| record.version.as_ref().is_some_and(|version| wanted.allows(version)))
        };
        self.0.get(name).into_iter().flatten().filter(|record| record.source == source && is_admitted(record)).collect()
    }
}

/// A source's address and query in a form for comparison. Terraform adds a scheme, a host or `.git` when it records a
/// source.
fn comparable(source: &str) -> (String, String) {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let address = address.rsplit("::").next().unwrap_or_default();
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let address = Tool::BOTH.iter().find_map(|tool| address.strip_prefix(tool.registry())).unwrap_or(address);
    let address = address.replace(':', "/").replace(".git", "").replace("//", "/");
    (address.trim_matches('/').to_owned(), sorted_query(query))
}
