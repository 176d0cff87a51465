//! One pin: what it is for, where its version is written, and what its comment allows.

pub mod comment;
mod commit;
mod evaluated;
mod line;
mod scanned;
mod source;
mod spelling;
mod version_file;

use std::cell::LazyCell;
use std::fmt;
use std::hash::Hash;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use tf_config::{File, Kind, ModuleSource, Provider, Value};
use tf_versions::{Constraint, Rules, Tool};

use self::comment::Comment;
pub use self::commit::Commit;
use self::line::{Line, Lines};
pub use self::scanned::Scanned;
pub use self::source::{Address, Service, Source, TerragruntRegistry, host_and_path};
pub use self::spelling::Spelled;

/// The limit on pins in one file. Each pin takes about a kilobyte in a plan, which can be many times its size in the
/// file.
const MAX_PINS: usize = 100_000;
/// In bytes. A longer expression is not kept.
const MAX_EXPRESSION: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Terraform,
    Provider,
    Module,
    Engine,
}

#[derive(Clone)]
pub struct Pin {
    pub target: Target,
    pub name: String,
    pub file: Arc<Scanned>,
    pub source: Option<String>,
    pub is_source_computed: bool,
    /// Whether Terragrunt reads the source, and not Terraform.
    pub is_terragrunts: bool,
    pub written: Written,
    pub form: Form,
    /// What follows the version on its line.
    pub comment: Comment,
    /// Set if the ref is a commit whose comment names a tag.
    pub commit: Option<Box<Commit>>,
    pub code: Range<usize>,
    /// The line that holds the version, or else the first line of the block.
    pub line: Line,
    /// Set where the file itself decides the tool.
    pub tool: Option<Tool>,
    /// The tool from `--tool`, or else that of the roots that use the pin.
    pub folder_tool: Tool,
    /// Whether the pin selects the tool's version, as .terraform-version does, and is not just a constraint.
    pub is_version_file: bool,
    /// The files of the Terragrunt units that get this pin through an include or a `generate` block.
    pub units: Vec<Arc<Scanned>>,
    /// A reason why the pin can be neither judged nor edited, whatever its version is.
    pub obstacle: Option<Box<str>>,
    /// The span of a stack's `values.version` in the same file, which must get the same new text.
    pub echo: Option<Range<usize>>,
    /// If the version is not written in one place, the spans of all bytes that the version may depend on.
    pub uses: Box<[(Arc<Scanned>, Range<usize>)]>,
}

/// What a run without `--recursive` does with a pin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// It judges a pin that is written out in its own block, in a selected file.
    Plain,
    /// It lists a unit's source that is built from parts, and leaves that source alone.
    Composed,
    /// It omits any other pin.
    Indirect,
}

#[derive(Clone)]
pub enum Written {
    Missing,
    Computed(String),
    /// A version, a range, a tag, a branch or anything else in plain text.
    Text {
        text: String,
        /// The span of the text in the file. It excludes a prefix that is written elsewhere, such as the `v` in
        /// `v${local.version}`.
        span: Range<usize>,
        is_ref: bool,
    },
}

impl Pin {
    /// The pins in Terraform's own blocks. `scanned` is called only if there is such a pin.
    pub fn of_module(file: &File, scanned: impl FnOnce() -> Arc<Scanned>) -> Result<Vec<Self>> {
        let scanned = LazyCell::new(scanned);
        let mut pins = Vec::new();
        let mut lines = Lines::of(file);
        let mut count = 0;
        file.each_pin(|found| {
            count += 1;
            if count <= MAX_PINS && !matches!(found.kind, Kind::UnitSource | Kind::Engine) {
                pins.push(Self::as_written(found, file, &mut lines, Arc::clone(&scanned)));
            }
        })?;
        ensure!(count <= MAX_PINS, "{} is over the limit of {MAX_PINS} pins; split it", file.path.display());
        pins.shrink_to_fit();
        Ok(pins)
    }

    /// Stands for a provider in a lock file, so that rules and selectors can match that provider too.
    pub fn of_locked(provider: &Provider, tool: Tool) -> Self {
        let Provider { host, namespace, name } = provider;
        let source = if host == tool.registry() { format!("{namespace}/{name}") } else { provider.to_string() };
        let nowhere = Scanned::new(PathBuf::new(), PathBuf::new(), PathBuf::new(), &[], false);
        let line = Line { number: 0, shown: String::new() };
        let pin = Self::new(Target::Provider, name.clone(), nowhere.into(), 0..0, line);
        Self { source: Some(source), tool: Some(tool), ..pin }
    }

    /// The real path and the offset at which the written version ends. That is how a root knows the pin.
    pub fn end(&self) -> Option<(&Path, usize)> {
        match (self.commit.as_deref(), &self.written) {
            (Some(Commit::Followed { span, .. }), _) | (_, Written::Text { span, .. }) => {
                Some((&self.file.real, span.end))
            }
            _ => None,
        }
    }

    /// A pin with no source and no version yet.
    fn new(target: Target, name: String, file: Arc<Scanned>, code: Range<usize>, line: Line) -> Self {
        Self {
            target,
            name,
            file,
            source: None,
            is_source_computed: false,
            is_terragrunts: false,
            written: Written::Missing,
            form: Form::Indirect,
            comment: Comment::default(),
            commit: None,
            code,
            line,
            tool: None,
            folder_tool: Tool::Terraform,
            is_version_file: false,
            units: Vec::new(),
            obstacle: None,
            echo: None,
            uses: Box::default(),
        }
    }

    fn as_written(found: tf_config::Pin, file: &File, lines: &mut Lines<'_>, scanned: Arc<Scanned>) -> Self {
        let target = Target::of(found.kind);
        let name = if target.has_names() { found.name } else { target.to_string() };
        let raw = |value: &Value| match value.span.len() {
            ..=MAX_EXPRESSION => String::from_utf8_lossy(&file.bytes[value.span.clone()]),
            _ => "…".into(),
        };
        // With escapes, or with bytes that are not UTF-8, offsets in the text would not match offsets in the file.
        let plain =
            |value: &Value| value.text.clone().filter(|text| *text.as_bytes() == file.bytes[value.span.clone()]);
        let holder = found.version.as_ref().or(found.source.as_ref());
        let written = match (holder, holder.and_then(plain)) {
            (None, _) => Written::Missing,
            (Some(value), None) => Written::Computed(value.text.clone().unwrap_or_else(|| raw(value).into())),
            (Some(value), Some(text)) => {
                let in_source = || ModuleSource::version_span(&text).map(|span| (span, !text.starts_with("tfr:")));
                let own = || Some((spelling::version_span(&text), false));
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
            source: found.source.as_ref().map(|value| value.text.clone().unwrap_or_else(|| raw(value).into())),
            is_source_computed: found.source.as_ref().is_some_and(|value| value.text.is_none()),
            commit: holder.and_then(|value| Commit::labelled(&written, value.end, found.code.end, file)),
            written,
            comment: holder.map(|value| Comment::of(value.end, found.code.end, file)).unwrap_or_default(),
            form: if found.kind == Kind::Language { Form::Indirect } else { Form::Plain },
            tool: (found.kind == Kind::Language).then_some(Tool::OpenTofu),
            ..Self::new(target, name, scanned, found.code, line)
        }
    }

    /// Equal for pins that differ only in their units.
    pub fn identity(&self) -> impl Hash + Eq + use<> {
        let span = if let Written::Text { span, .. } = &self.written { span } else { &self.code };
        let place = (self.file.path.clone().into_os_string(), span.clone(), self.echo.clone());
        let constraint = self.comment.candidate.as_ref().map(|comment| comment.text.clone());
        let texts = (self.name.clone(), self.source.clone(), self.version_text().map(String::from), constraint);
        (place, texts, self.target, self.tool, self.obstacle.clone())
    }

    /// Returns whether `--recursive` lists the pin, which is true unless the source is local. If tfmesh cannot list the
    /// source's versions, this also sets `obstacle`.
    pub fn account_for(&mut self) -> bool {
        let Some(source) = self.source.as_deref() else { return self.obstacle.is_some() || self.is_remote() };
        if self.is_local() {
            // A stack may hand a version to a local unit that makes no known use of it.
            return self.obstacle.is_some() && self.version_text().is_some();
        }
        if self.is_unversioned() {
            self.obstacle = Some(match source.starts_with("oci://") {
                true => "the source is in an OCI registry, whose tags tfmesh does not read".into(),
                false => "the source is an archive, a bucket or another kind whose versions tfmesh cannot list".into(),
            });
        }
        true
    }

    /// Whether the pin has, or could have, versions to choose from. A local module has none.
    pub fn is_remote(&self) -> bool {
        match (&self.written, self.source.as_deref()) {
            // Such as "${get_repo_root()}/modules/network".
            (Written::Computed(_), Some(template)) if template.starts_with('"') => {
                template.contains('=') || template.ends_with("}\"")
            }
            (_, Some(_)) if self.is_source_computed => true,
            (_, Some(_)) if self.is_local() || self.is_unversioned() => false,
            (Written::Missing, None) => self.target == Target::Provider,
            _ => true,
        }
    }

    /// The version, the range or the ref, as it is written in the file.
    pub fn version_text(&self) -> Option<&str> {
        match &self.written {
            Written::Missing => None,
            Written::Computed(text) | Written::Text { text, .. } => Some(text),
        }
    }

    /// The version, or why this pin is to be left alone.
    pub fn version(&self) -> Result<Spelled, &str> {
        match &self.written {
            Written::Missing => Err(self.obstacle.as_deref().unwrap_or("the pin names no version")),
            Written::Computed(_) => {
                Err(self.obstacle.as_deref().unwrap_or("the value is computed, or holds escape sequences"))
            }
            Written::Text { .. } if matches!(self.commit.as_deref(), Some(Commit::Labelled(_))) => {
                Err("the ref is a commit; `apply --commit-pins` moves it together with the tag in its comment")
            }
            Written::Text { text, is_ref: true, .. } => Spelled::tag(text).ok_or("the ref is a branch or a commit"),
            Written::Text { text, .. } => Spelled::plain(text).ok_or("the value is a range, or is not a version"),
        }
    }

    /// The constraint, if the pin is a range.
    pub fn range(&self) -> Option<Constraint> {
        let Written::Text { text, is_ref: false, .. } = &self.written else { return None };
        let is_a_range = !self.is_version_file && self.version().is_err();
        Constraint::parse(text, self.range_rules()).ok().filter(|_| is_a_range)
    }

    /// The rules by which the pin's own text is interpreted.
    pub fn range_rules(&self) -> Rules {
        if self.target == Target::Terraform { Rules::Core } else { self.rules() }
    }

    /// The real folders that the pin applies to: its file's own, and those of its units.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.units.iter().chain([&self.file]).map(|file| file.real_folder())
    }

    /// The tool by whose releases and registry the pin is judged.
    pub fn tool_in_use(&self) -> Tool {
        self.tool.unwrap_or(self.folder_tool)
    }

    /// The rules by which the pin's constraint comment is interpreted.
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

impl Target {
    fn of(kind: Kind) -> Self {
        match kind {
            Kind::Core | Kind::Language => Self::Terraform,
            Kind::Engine => Self::Engine,
            Kind::Provider | Kind::ProviderBlock => Self::Provider,
            _ => Self::Module,
        }
    }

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
        formatter.write_str(match self {
            Self::Terraform => "terraform",
            Self::Provider => "provider",
            Self::Module => "module",
            Self::Engine => "engine",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_that_is_not_utf8_has_no_span_to_edit() {
        let file = File { path: "main.tf".into(), bytes: b"module a{source=\"\xff?ref=1\"}".into() };
        let scanned = || Scanned::new(file.path.clone(), file.path.clone(), file.path.clone(), &[], false).into();
        assert!(matches!(Pin::of_module(&file, scanned).unwrap()[0].written, Written::Computed(_)));
    }
}
