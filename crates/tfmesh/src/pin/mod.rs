//! One pin: what it is for, where its version stands, and what its comment allows.

pub mod comment;
mod line;
mod spelling;

use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tf_config::{File, Kind, Value};
use tf_versions::{Rules, Tool};

use self::comment::Comment;
use self::line::{Line, Lines};
pub use self::spelling::Spelled;
use crate::address;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Terraform,
    Provider,
    Module,
    Engine,
}

/// A file as it was when it was read. Its bytes are not kept, so that memory follows the pins and not the files.
pub struct Scanned {
    pub path: PathBuf,
    pub checksum: u64,
}

pub struct Pin {
    pub target: Target,
    pub name: String,
    pub file: Arc<Scanned>,
    pub source: Option<String>,
    pub is_source_computed: bool,
    pub written: Written,
    /// What follows the version on its line.
    pub comment: Comment,
    pub code: Range<usize>,
    /// The one that holds the version, or else starts the block.
    pub line: Line,
    /// Set where the file itself decides the tool.
    pub tool: Option<Tool>,
    /// Whether it chooses the tool's version, as .terraform-version does, and does not just bound it.
    pub is_version_file: bool,
    /// The folders of the Terragrunt units whose own module it ends up in, by an include or a `generate` block.
    pub units: Vec<PathBuf>,
}

pub enum Written {
    Missing,
    Computed(String),
    /// A version, a range, a tag, a branch or anything else in plain text.
    Text {
        text: String,
        span: Range<usize>,
        is_ref: bool,
    },
}

impl Pin {
    pub fn all_in(file: &File) -> Result<Vec<Self>> {
        let found = file.pins()?;
        if found.is_empty() {
            return Ok(Vec::new());
        }
        let scanned = Arc::new(Scanned { path: file.path.clone(), checksum: checksum(&file.bytes) });
        let lines = Lines::of(&file.bytes, scanned.is_json());
        Ok(found.into_iter().map(|pin| Self::new(pin, file, &lines, scanned.clone())).collect())
    }

    fn new(found: tf_config::Pin, file: &File, lines: &Lines<'_>, scanned: Arc<Scanned>) -> Self {
        let (target, name) = match found.kind {
            Kind::Core => (Target::Terraform, "terraform".into()),
            Kind::Engine => (Target::Engine, "engine".into()),
            Kind::Provider | Kind::ProviderBlock => (Target::Provider, found.name),
            Kind::UnitSource => (Target::Module, unit_name(&file.path)),
            _ => (Target::Module, found.name),
        };
        let raw = |value: &Value| String::from_utf8_lossy(&file.bytes[value.span.clone()]);
        // Escapes, or bytes that are not UTF-8, would put a span's bytes out of step with its text.
        let plain =
            |value: &Value| value.text.clone().filter(|text| *text.as_bytes() == file.bytes[value.span.clone()]);
        let holder = found.version.as_ref().or(found.source.as_ref());
        let written = match (holder, holder.and_then(plain)) {
            (None, _) => Written::Missing,
            (Some(value), None) => Written::Computed(value.text.clone().unwrap_or_else(|| raw(value).into())),
            (Some(value), Some(text)) => {
                let in_source = || address::version_span(&text).map(|span| (span, !text.starts_with("tfr:")));
                let own = || Some((spelling::version_span(&text), target == Target::Engine));
                if found.version.is_some() { own() } else { in_source() }.map_or(Written::Missing, |(span, is_ref)| {
                    let in_file = value.span.start + span.start..value.span.start + span.end;
                    Written::Text { text: text[span].into(), span: in_file, is_ref }
                })
            }
        };
        let line = match holder {
            Some(value) => lines.at(value.span.start, &raw(value)),
            None => lines.at(found.code.start, &name),
        };
        Self {
            target,
            name,
            file: scanned,
            source: found.source.as_ref().map(|value| value.text.clone().unwrap_or_else(|| raw(value).into())),
            is_source_computed: found.source.as_ref().is_some_and(|value| value.text.is_none()),
            written,
            comment: holder.map(|value| Comment::of(value.end, found.code.end, file)).unwrap_or_default(),
            code: found.code,
            line,
            tool: None,
            is_version_file: false,
            units: Vec::new(),
        }
    }

    /// Whether it has, or could have, versions to choose from. A local module has none.
    pub fn is_remote(&self) -> bool {
        match (&self.written, self.source.as_deref()) {
            // Such as "${get_repo_root()}/modules/network".
            (Written::Computed(_), Some(template)) if template.starts_with('"') => {
                template.contains('=') || template.ends_with("}\"")
            }
            (_, Some(_)) if self.is_source_computed => true,
            (_, Some(source)) if address::is_unversioned(source) => false,
            (Written::Missing, None) => self.target == Target::Provider,
            _ => true,
        }
    }

    /// The version, the range or the ref, as it stands in the file.
    pub fn version_text(&self) -> Option<&str> {
        match &self.written {
            Written::Missing => None,
            Written::Computed(text) | Written::Text { text, .. } => Some(text),
        }
    }

    /// The version, or why this pin is to be left alone.
    pub fn version(&self) -> Result<Spelled, &'static str> {
        match &self.written {
            Written::Missing => Err("it names no version"),
            Written::Computed(_) => Err("its value is computed, or holds escapes"),
            Written::Text { text, is_ref: true, .. } => Spelled::tag(text).ok_or("its ref is a branch or a commit"),
            Written::Text { text, .. } => Spelled::plain(text).ok_or("it is a range, or not a version"),
        }
    }

    /// The dialect of its comment.
    pub fn rules(&self) -> Rules {
        if self.target == Target::Provider { Rules::Provider } else { Rules::Module(Tool::OpenTofu) }
    }

    pub fn title(&self) -> String {
        match self.target {
            Target::Terraform | Target::Engine => self.name.clone(),
            target => format!("{target} {:?}", self.name),
        }
    }
}

impl Scanned {
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|end| end == "json")
    }

    /// Fails if the file is no longer what was scanned.
    pub fn read_again(&self) -> Result<File> {
        let file = File::read(&self.path)?;
        anyhow::ensure!(
            checksum(&file.bytes) == self.checksum,
            "{} has changed meanwhile; run this again",
            self.path.display()
        );
        Ok(file)
    }
}

fn checksum(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// A unit is known by its folder, and a shared include by its file.
fn unit_name(path: &Path) -> String {
    let folder = Path::new(".").join(path).parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
    let name = if path.ends_with("terragrunt.hcl") { folder.file_name() } else { path.file_stem() };
    name.unwrap_or_default().to_string_lossy().into()
}

impl Target {
    /// The original tfmesh also takes plurals.
    pub fn named(word: &str) -> Option<Self> {
        let all = [Self::Terraform, Self::Provider, Self::Module, Self::Engine];
        all.into_iter().find(|target| target.to_string().eq_ignore_ascii_case(word.trim_end_matches('s')))
    }

    pub fn has_names(self) -> bool {
        matches!(self, Self::Provider | Self::Module)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_that_is_not_utf8_has_no_span_to_edit() {
        let file = File { path: "main.tf".into(), bytes: b"module a{source=\"\xff?ref=1\"}".into() };
        assert!(matches!(Pin::all_in(&file).unwrap()[0].written, Written::Computed(_)));
    }
}
