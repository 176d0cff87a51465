//! `.tfmesh.toml`: a repository's settings for which pins are updated, and how far.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use tf_config::File;
use tf_versions::{Constraint, Rules, Tool};
use toml::Spanned;

use crate::pattern::{Paths, SourceGlob, absolute};

pub const FILE_NAME: &str = ".tfmesh.toml";
const MAX_SIZE: u64 = 1 << 20;
/// Keys that the file may not set. Someone who can edit a repository must not be able to redirect its users' tokens, or
/// to approve changes for them.
const FORBIDDEN: [&str; 4] = ["auto-approve", "force", "mirror", "var"];

/// The largest step that a pin may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Deserialize)]
#[serde(try_from = "String")]
pub enum MaxBump {
    Patch,
    Minor,
    #[default]
    Major,
}

/// What to do with a range such as `~> 4.0`. The variants are ordered from the least change to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Ranges {
    Keep,
    Widen,
    Bump,
}

#[derive(Default)]
pub struct Config {
    /// The folder of `.tfmesh.toml`. Paths in the file are relative to this folder.
    pub folder: PathBuf,
    pub settings: Settings,
    pub rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub recursive: Option<bool>,
    pub exclude: Texts,
    pub source: Texts,
    pub terraform_file_pattern: Option<String>,
    pub max_bump: Option<MaxBump>,
    pub ranges: Option<Ranges>,
    pub exclude_prerelease: Option<bool>,
    pub ignore_constraints: Option<bool>,
    pub lock: Option<bool>,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct WrittenRule {
    #[serde(default)]
    source: Texts,
    #[serde(default)]
    path: Texts,
    max_bump: Option<MaxBump>,
    ranges: Option<Ranges>,
    constraint: Option<String>,
    ignore: Option<bool>,
}

/// A rule applies to a pin that matches both `sources` and `paths`. If either is empty, it matches every pin.
pub struct Rule {
    pub sources: Vec<SourceGlob>,
    pub paths: Option<Paths>,
    pub max_bump: Option<MaxBump>,
    pub ranges: Option<Ranges>,
    /// Kept as text, because providers and modules interpret a constraint differently.
    pub constraint: Option<String>,
    pub ignore: Option<bool>,
    /// `FILE:LINE`
    pub place: String,
}

impl Config {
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
        let mut settings: Settings = toml::from_str(text).map_err(|error| {
            // Use only the message, because the whole error quotes the line, and the line may hold a token.
            let (place, cause) = (place(error.span().map_or(0, |span| span.start)), error.message());
            match FORBIDDEN.iter().find(|key| cause.starts_with(&format!("unknown field `{key}`"))) {
                Some(key) => {
                    anyhow!("{place}: for safety, {FILE_NAME} cannot set `{key}`; pass --{key} on the command line")
                }
                None => anyhow!("{place}: {}", cause.replace("unknown field", "unknown key")),
            }
        })?;
        let pattern = Vec::from_iter(settings.terraform_file_pattern.as_deref());
        for (key, globs) in [("source", settings.source.list()), ("terraform-file-pattern", pattern)] {
            for glob in globs {
                let place = place(text.find(glob).unwrap_or_default());
                SourceGlob::new(glob).map_err(|cause| anyhow!("{place}: bad value for `{key}`: {cause}"))?;
            }
        }
        let rules = settings.rule.drain(..).map(|rule| {
            let place = place(rule.span().start);
            Rule::new(rule.into_inner(), folder, place.clone()).context(place)
        });
        Ok(Self { folder: folder.to_owned(), rules: rules.collect::<Result<_>>()?, settings })
    }
}

impl Rule {
    fn new(written: WrittenRule, folder: &Path, place: String) -> Result<Self> {
        let WrittenRule { source, path, max_bump, ranges, constraint, ignore } = written;
        let (sources, paths) = (source.list(), path.list());
        ensure!(
            !sources.is_empty() || !paths.is_empty(),
            "a rule needs `source` or `path`, to select the pins that it applies to"
        );
        ensure!(
            max_bump.is_some() || ranges.is_some() || constraint.is_some() || ignore.is_some(),
            "a rule needs `max-bump`, `ranges`, `constraint` or `ignore`, to say what to do with its pins"
        );
        if let Some(Err(cause)) = constraint.as_ref().map(|text| Constraint::parse(text, Rules::Module(Tool::OpenTofu)))
        {
            bail!("the rule's `constraint` is not valid: {cause}");
        }
        let sources =
            sources.into_iter().map(SourceGlob::new).collect::<Result<_, _>>().map_err(|cause| anyhow!(cause))?;
        let paths =
            (!paths.is_empty()).then(|| Paths::new(folder, paths)).transpose().map_err(|cause| anyhow!(cause))?;
        Ok(Self { sources, paths, max_bump, ranges, constraint, ignore, place })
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

impl FromStr for MaxBump {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "patch" => Ok(Self::Patch),
            "minor" => Ok(Self::Minor),
            "major" => Ok(Self::Major),
            _ => Err(format!("{text:?} is not patch, minor or major")),
        }
    }
}

impl FromStr for Ranges {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "keep" => Ok(Self::Keep),
            "widen" => Ok(Self::Widen),
            "bump" => Ok(Self::Bump),
            _ => Err(format!("{text:?} is not keep, widen or bump")),
        }
    }
}

impl TryFrom<String> for MaxBump {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl TryFrom<String> for Ranges {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
