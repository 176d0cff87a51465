//! Finds remote modules that Terraform or Terragrunt has already downloaded. A copy counts only if it has the pinned
//! version.

use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;
use tf_versions::{Constraint, Rules, Tool};

use crate::{Error, File};

const CACHE: &str = ".terragrunt-cache";

/// The modules that `init` has recorded in `.terraform/modules/modules.json`.
#[derive(Default)]
pub struct Manifests {
    /// Each manifest, with the folder that `init` ran in.
    read: Vec<(PathBuf, Value)>,
    /// One warning for each manifest that cannot be read.
    pub warnings: Vec<String>,
}

impl Manifests {
    pub fn read(roots: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut all = Self::default();
        for root in roots {
            match read_manifest(&root) {
                Ok(manifest) => all.read.extend(manifest.map(|manifest| (root, manifest))),
                Err(error) => all.warnings.push(format!(
                    "{error}. The modules that this file lists count as not downloaded. Delete the file and \
                     run `terraform init`"
                )),
            }
        }
        all
    }

    /// Whether the module has been downloaded at any version.
    pub fn has(&self, key: &str) -> bool {
        let records = self.read.iter().filter_map(|(_, manifest)| manifest["Modules"].as_array());
        records.flatten().any(|record| record["Key"] == key)
    }

    /// `key` is the path of calls from the root, such as `network.subnets`.
    pub fn folder_of(&self, key: &str, source: &str, version: Option<&str>, tool: Tool) -> Option<PathBuf> {
        let wanted = version.map(|version| Constraint::parse(version, Rules::Module(tool))).transpose().ok()?;
        let is_pinned_one = |record: &&Value| {
            let installed = record["Version"].as_str().and_then(|version| version.parse().ok());
            record["Key"] == key
                && record["Source"].as_str().is_some_and(|recorded| bare(recorded) == bare(source))
                && wanted.as_ref().is_none_or(|wanted| installed.is_some_and(|installed| wanted.allows(&installed)))
        };
        self.read.iter().find_map(|(root, manifest)| {
            let record = manifest["Modules"].as_array()?.iter().find(is_pinned_one)?;
            Some(root.join(record["Dir"].as_str()?)).filter(|folder| folder.is_dir())
        })
    }
}

fn read_manifest(root: &Path) -> Result<Option<Value>, Error> {
    let file = File::read_small_if_present(&root.join(".terraform/modules/modules.json"))?;
    // Terraform accepts an empty file.
    let Some(file) = file.filter(|file| !file.bytes.is_empty()) else { return Ok(None) };
    let manifest: Value = serde_json::from_slice(&file.bytes[file.start()?..])
        .map_err(|error| file.invalid(0, format!("the file is not valid JSON: {error}")))?;
    if !manifest.is_object() || !matches!(manifest["Modules"], Value::Array(_) | Value::Null) {
        return Err(file.invalid(0, "expected an object with a `Modules` list"));
    }
    Ok(Some(manifest))
}

/// A source's address and query in a form for comparison. Terraform adds a scheme, a host or `.git` when it records a
/// source.
fn bare(source: &str) -> (String, String) {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let address = address.rsplit("::").next().unwrap_or_default();
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let address = Tool::BOTH.iter().find_map(|tool| address.strip_prefix(tool.registry())).unwrap_or(address);
    (address.replace(':', "/").replace(".git", "").trim_matches('/').to_owned(), sorted(query))
}

/// The query as Go's `url.Values.Encode` writes it.
fn sorted(query: &str) -> String {
    let mut pairs = Vec::from_iter(form_urlencoded::parse(query.as_bytes()));
    pairs.sort_by(|one, other| one.0.cmp(&other.0));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// Splits a source into its repository, the folder in that repository, and its query.
fn split(source: &str) -> (&str, &str, &str) {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let start = address.find("://").map_or(0, |at| at + 3);
    match address[start..].find("//") {
        Some(at) => (&address[..start + at], address[start + at + 2..].trim_start_matches('/'), query),
        None => (address, "", query),
    }
}

/// The folders in which Terragrunt has run the tool for this unit, including those for an earlier version of the
/// source.
pub fn working_copies(unit: &Path, source: &str) -> Vec<PathBuf> {
    downloads(unit).map(|download| download.join(split(source).1)).collect()
}

/// The working copy that holds exactly this remote source. Terragrunt names the folder after a hash of the repository,
/// and writes a hash of the query into it.
pub fn working_copy_of(unit: &Path, source: &str) -> Option<PathBuf> {
    let hash = |text: &str| BASE64_URL_SAFE_NO_PAD.encode(sha1_smol::Sha1::from(text).digest().bytes());
    let (repository, inside, query) = split(source);
    let (name, version) = (hash(&as_url(repository)), hash(&sorted(query)));
    let is_it = |download: &PathBuf| {
        download.ends_with(&name)
            && fs::read(download.join(".terragrunt-source-version")).is_ok_and(|found| found == version.as_bytes())
    };
    downloads(unit).find(is_it).map(|download| download.join(inside)).filter(|copy| copy.is_dir())
}

/// Expands a short address such as `github.com/acme/net` in the way that Terragrunt does.
fn as_url(repository: &str) -> String {
    let rest = repository.trim_start_matches("git::");
    if rest.contains("://") {
        repository.to_owned()
    } else if rest.starts_with("git@") {
        format!("git::ssh://{}", rest.replacen(':', "/", 1))
    } else {
        format!("git::https://{}.git", rest.trim_end_matches(".git"))
    }
}

fn downloads(unit: &Path) -> impl Iterator<Item = PathBuf> {
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    children(unit.join(CACHE)).flat_map(children)
}
