//! `.tfmesh.toml`: a repository's settings for which pins are updated, and how far.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use tf_config::File;
use toml::Spanned;

use super::patterns::{SourceGlob, absolute};
use super::rules::{Rule, Rules, WrittenRule};
use super::values::{MaxBump, Ranges};

pub const FILE_NAME: &str = ".tfmesh.toml";
const MAX_SIZE: u64 = 1 << 20;
/// Keys that the file may not set. Someone who can edit a repository must not be able to redirect its users' tokens, to
/// approve changes for them, or to run commands as them.
const FORBIDDEN: [&str; 5] = ["auto-approve", "force", "mirror", "run-init", "var"];

#[derive(Default)]
pub struct SettingsFile {
    /// The folder of `.tfmesh.toml`. Paths in the file are relative to this folder.
    pub folder: PathBuf,
    pub keys: Keys,
    pub rules: Arc<Rules>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Keys {
    pub recursive: Option<bool>,
    pub exclude: Texts,
    pub source: Texts,
    pub terraform_file_pattern: Option<String>,
    pub max_bump: Option<MaxBump>,
    pub ranges: Option<Ranges>,
    pub exclude_prerelease: Option<bool>,
    pub ignore_constraints: Option<bool>,
    pub commit_pins: Option<bool>,
    pub lock: Option<bool>,
    pub upgrade: Option<bool>,
    pub platform: Texts,
    rule: Vec<Spanned<WrittenRule>>,
}

/// A list of strings, or one string.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

impl SettingsFile {
    /// Reads the nearest `.tfmesh.toml` in `folder` or above it. Without such a file, nothing is set.
    pub fn find(folder: &Path) -> Result<Self> {
        let start = absolute(folder);
        let Some(folder) = start.ancestors().find(|folder| folder.join(FILE_NAME).symlink_metadata().is_ok()) else {
            return Ok(Self::default());
        };
        let path = folder.join(FILE_NAME);
        let unreadable = || format!("cannot read {}", path.display());
        let file = path.metadata().with_context(unreadable)?;
        ensure!(file.is_file() && file.len() <= MAX_SIZE, "{} must be a file of at most 1 MiB", path.display());
        Self::parse(File::read(&path)?.text()?, folder)
    }

    fn parse(text: &str, folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let line_ends = Vec::from_iter(memchr::memchr_iter(b'\n', text.as_bytes()));
        let place =
            |offset: usize| format!("{}:{}", path.display(), line_ends.partition_point(|end| *end < offset) + 1);
        let mut keys: Keys = toml::from_str(text).map_err(|error| {
            // Use only the message, because the whole error quotes the line, and the line may hold a token.
            let place = place(error.span().map_or(0, |span| span.start));
            let cause = error.message();
            match FORBIDDEN.iter().find(|key| cause.starts_with(&format!("unknown field `{key}`"))) {
                Some(key) => {
                    anyhow!("{place}: for safety, {FILE_NAME} cannot set `{key}`; pass --{key} on the command line")
                }
                None => anyhow!("{place}: {}", cause.replace("unknown field", "unknown key")),
            }
        })?;
        let pattern = Vec::from_iter(keys.terraform_file_pattern.as_deref());
        for (key, globs) in [("source", keys.source.list()), ("terraform-file-pattern", pattern)] {
            for glob in globs {
                let place = place(text.find(glob).unwrap_or_default());
                SourceGlob::new(glob).map_err(|cause| anyhow!("{place}: bad value for `{key}`: {cause}"))?;
            }
        }
        let rules = keys.rule.drain(..).map(|rule| {
            let place = place(rule.span().start);
            Rule::new(rule.into_inner(), folder, place.clone()).context(place)
        });
        let rules = Rules::new(rules.collect::<Result<_>>()?, folder)?;
        Ok(Self { folder: folder.to_owned(), keys, rules: rules.into() })
    }
}

impl Texts {
    pub fn list(&self) -> Vec<&str> {
        match self {
            Self::One(text) => vec![text],
            Self::Many(texts) => texts.iter().map(String::as_str).collect(),
        }
    }
}

impl Default for Texts {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}
